"""The user's Python files as syntax trees, and the site of a running frame."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np
from msgspec import structs

from emulator.machine.sites import MOST_CALLERS, Caller, Role, Site

_OUR_FOLDER = str(Path(__file__).parents[2]) + "/"
_NOT_THE_USERS = (_OUR_FOLDER, *(f"{Path(each.__file__ or '').parent}/" for each in (ast, np)))

_sites: dict[tuple[int, int, str], tuple[Site, CodeType]] = {}
"""Keeps each code object alive, so that its id stays its own."""
_uses: dict[tuple[int, int, str], tuple[ast.expr | None, CodeType]] = {}

Definition = ast.FunctionDef | ast.Lambda


class SourceFile:
    def __init__(self, text: str, file: str) -> None:
        self.lines = text.split("\n")
        self.tree = ast.parse(text, file)
        self._positions_in: dict[int, tuple[CodeType, list[tuple[Any, ...]]]] = {}
        self.statement_of: dict[ast.AST, ast.stmt] = {}
        self.target_of: dict[ast.AST, ast.expr] = {}
        self.uses: list[ast.Call | ast.Subscript] = []
        self.definitions: dict[tuple[str, int], Definition] = {}
        """By name and first line, with and without decorators."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.FunctionDef):
                for line in (node.lineno, *(first.lineno for first in node.decorator_list[:1])):
                    self.definitions[node.name, line] = node
            elif isinstance(node, ast.Lambda):
                self.definitions["<lambda>", node.lineno] = node
            if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign) and node.value:
                self.statement_of[node.value] = node
            elif isinstance(node, ast.Call | ast.Subscript):
                self.uses.append(node)
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                self._note_targets(target, node.value)
        self._ending_at = {(n.end_lineno, n.end_col_offset): n for n in reversed(self.uses)}

    def _note_targets(self, target: ast.expr, value: ast.expr) -> None:
        self.target_of[value] = target
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            for pair in zip(target.elts, value.elts, strict=False):
                self._note_targets(*pair)

    def function(self, code: CodeType) -> ast.FunctionDef | None:
        found = self.definitions.get((code.co_name, code.co_firstlineno))
        return found if isinstance(found, ast.FunctionDef) else None

    def _positions(self, code: Any) -> list[tuple[Any, ...]]:
        """Kept by identity, since hashing a code object reads all of it."""
        if id(code) not in self._positions_in:
            self._positions_in[id(code)] = code, list(code.co_positions())
        return self._positions_in[id(code)][1]

    def use_at(self, frame: FrameType, api: str) -> ast.Call | ast.Subscript | None:
        """The call or subscript that a frame is evaluating."""
        if hasattr(frame.f_code, "co_positions"):
            _, line, _, column = self._positions(frame.f_code)[frame.f_lasti // 2]
            return self._ending_at.get((line, column))
        # Python 3.10 knows only the line.
        here = [n for n in self.uses if n.lineno <= frame.f_lineno <= (n.end_lineno or 0)]
        if api in ("load", "store"):
            context = ast.Load if api == "load" else ast.Store
            named = [n for n in here if isinstance(getattr(n, "ctx", None), context)]
        else:
            name = api.rpartition(".")[2]
            named = [n for n in here if ast.unparse(getattr(n, "func", n)).endswith(name)]
        return next(iter(named or here), None)

    def columns(self, node: ast.expr) -> tuple[int, int]:
        """In characters; the tree counts UTF-8 bytes."""
        line = self.lines[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
        return len(line[: node.col_offset].decode()), len(line[:end].decode())


def source_file(file: str) -> SourceFile:
    linecache.checkcache(file)
    return _parsed("".join(linecache.getlines(file)), file)


_parsed = lru_cache(maxsize=64)(SourceFile)


def is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith(_OUR_FOLDER)


def definition_of(code: CodeType) -> Definition | None:
    """None for our own functions, and for those of Python and NumPy."""
    if code.co_filename.startswith(_NOT_THE_USERS):
        return None
    return source_file(code.co_filename).definitions.get((code.co_name, code.co_firstlineno))


def use_of(frame: FrameType, api: str) -> ast.expr | None:
    code = frame.f_code
    key = id(code), frame.f_lasti, api
    if key not in _uses:
        _uses[key] = source_file(code.co_filename).use_at(frame, api), code
    return _uses[key][0]


def users_frames(frame: FrameType | None) -> Iterator[FrameType]:
    """In a kernel they end with its own, as each core has a stack to itself."""
    while frame:
        if not is_ours(frame):
            yield frame
        frame = frame.f_back


def with_callers(site: Site, frame: FrameType) -> Site:
    frames = islice(users_frames(frame.f_back), MOST_CALLERS)
    stack = tuple(Caller(f.f_code.co_name, f.f_code.co_filename, f.f_lineno) for f in frames)
    return _called_from(site, stack) if stack else site


@cache
def _called_from(site: Site, stack: tuple[Caller, ...]) -> Site:
    return structs.replace(site, stack=stack, id=Site("", 0).id)


def site_of(frame: FrameType, api: str, *, raw: bool = False, role: Role = "") -> Site:
    code = frame.f_code
    key = id(code), frame.f_lasti, api
    if key not in _sites:
        _sites[key] = _make_site(frame, api, raw, role), code
    return _sites[key][0]


def _make_site(frame: FrameType, api: str, raw: bool, role: Role) -> Site:
    file, function = frame.f_code.co_filename, frame.f_code.co_name
    source = source_file(file)
    use = use_of(frame, api)
    if use is None:
        return Site(file, frame.f_lineno, function, api, raw=raw, role=role)
    statement, assigned = source.statement_of.get(use), source.target_of.get(use)
    return Site(
        file,
        use.lineno,
        function,
        api,
        source.columns(use),
        ast.unparse(assigned) if assigned else "",
        discards=isinstance(statement, ast.Expr),
        raw=raw,
        role=role,
    )
