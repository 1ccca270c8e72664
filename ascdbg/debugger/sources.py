"""What the program's source text says: its functions, its names, and the lines that are stops."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from ascdbg.debugger import loading
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.text import suggestion
from emulator.machine.sites import read_source

MAX_NEIGHBOURS = 500
MAX_PARSED = 1 << 20
"""Characters. In a longer Python file, any line is taken to be a stop."""
_DECLARATIONS = (ast.FunctionDef, ast.ClassDef, ast.Global, ast.Nonlocal)


def sources(debugger: Debugger) -> Iterator[tuple[str, str]]:
    """The files that have run, then those beside a live program, which may run later."""
    yield from debugger.recording.sources.items()
    for path in loading.named_files(debugger):
        if str(path) not in debugger.recording.sources and path.is_file():
            yield str(path), read_source(str(path))
    if program := debugger.program:
        is_script = program.suffix == ".py"
        suffixes = [".py"] if is_script else []
        suffixes += loading.CPP_FILES if not is_script or loading.may_load(debugger) else ()
        folder = program.resolve() if program.is_dir() else program.resolve().parent
        for pattern in ("*", "*/*"):
            for path in islice(folder.glob(pattern), MAX_NEIGHBOURS):
                is_new = path.suffix in suffixes and str(path) not in debugger.recording.sources
                if is_new and path.is_file():
                    text = read_source(str(path))
                    if path.suffix != ".py" or "jit" in text:
                        yield str(path), text


def python_names(debugger: Debugger, place: tuple[str, int] | None, function: str) -> set[str]:
    """The variables that a stop can see: those of the module, and of its function and the callers
    of that. If neither a line nor a function is given, it may be in any."""
    names: set[str] = set()
    every: list[ast.FunctionDef] = []
    own: list[ast.FunctionDef] = []
    for file, text in sources(debugger):
        found = _device_functions(text)
        if not found:
            names.update(re.findall(r"\w+", text) if file in debugger.recording.sources else ())
            continue
        every += found
        names.update(_module_names(ast.parse(text)))
        if place and place[0] == file:
            own += [one for one in found if one.lineno <= place[1] <= (one.end_lineno or 0)]
    if place is None:
        own = [one for one in every if one.name == function]
    reaching = list(own) if own and not any(one.name.startswith("__") for one in own) else every
    for callee in reaching:
        reaching += [one for one in every if one not in reaching and callee.name in _mentioned(one)]
    return names.union(*map(_bound_in, reaching))


def _module_names(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.alias):
        yield node.asname or node.name
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.FunctionDef):
        for child in ast.iter_child_nodes(node):
            yield from _module_names(child)


@lru_cache(maxsize=4096)
def _mentioned(function: ast.FunctionDef) -> set[str]:
    return {getattr(node, "id", getattr(node, "attr", "")) for node in ast.walk(function)}


def _bound_in(function: ast.FunctionDef) -> set[str]:
    """With the names that it only reads, which may be a closure's."""
    nodes = list(ast.walk(function))
    return {node.id for node in nodes if isinstance(node, ast.Name)} | {
        node.arg for node in nodes if isinstance(node, ast.arg)
    }


def functions(debugger: Debugger) -> Iterator[str]:
    """The functions that have run on a core, then those that may."""
    for site in debugger.recording.sites.values():
        yield re.split(r"::", site.function.partition("<")[0])[-1]
    for file, text in sources(debugger):
        if file.endswith(".py"):
            yield from (function.name for function in _device_functions(text) or ())
        else:
            yield from set(re.findall(r"\b(\w+) ?[(<]", text)) - {"main"}


def resolve_line(debugger: Debugger, name: str | None, line: int) -> tuple[str, int, str]:
    """The file, the line that is a stop, and a remark if that is another line."""
    file, text = _file_named(debugger, name) if name else _current_file(debugger)
    short = Path(file).name
    if text is None:
        return file, line, f"pending, since no file called {file} is loaded yet"
    if not 0 < line <= len(text.rstrip("\n").split("\n")):
        raise CommandError(f"{short} has no line {line}")
    find = _python_stop if file.endswith(".py") else _cpp_stop
    stop = find(debugger, file, text, line)
    if stop is None:
        raise CommandError(f"{short}:{line} is not in a kernel; host code has no stops")
    return file, stop, "" if stop == line else f"line {line} is no stop, so it moved to line {stop}"


def _current_file(debugger: Debugger) -> tuple[str, str]:
    file = debugger.viewpoint.site().file
    return file, debugger.source(file)


def _file_named(debugger: Debugger, name: str) -> tuple[str, str | None]:
    """Without its text, if it is only a name that a file may have later."""
    wanted = Path(name.strip("'\""))
    # Only a live session may look at the disk: a stranger's saved command could name any path.
    is_on_disk = debugger.program is not None and wanted.is_file()
    whole = str(wanted.resolve()) if is_on_disk else None
    for file, text in sources(debugger):
        if file == whole or Path(file).parts[-len(wanted.parts) :] == wanted.parts:
            return file, text
    if whole:
        return whole, read_source(whole)
    if (
        wanted.suffix in loading.CPP_FILES
        and not wanted.is_absolute()
        and loading.may_load(debugger)
    ):
        return str(wanted), None
    names = (Path(file).name for file in debugger.recording.sources)
    raise CommandError(f"no kernel source is called {wanted}{suggestion(str(wanted), names)}")


@lru_cache(maxsize=64)
def _device_functions(text: str) -> list[ast.FunctionDef] | None:
    """None if the text cannot be parsed."""
    if len(text) > MAX_PARSED:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = [
                node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.FunctionDef)
            ]
        wrapped = set(re.findall(r"jit\(\s*(\w+)", text))
        return [
            inner
            for function in found
            if function.name in wrapped
            or any("jit" in ast.unparse(one) for one in function.decorator_list)
            for inner in ast.walk(function)
            if isinstance(inner, ast.FunctionDef)
        ]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _python_stop(debugger: Debugger, file: str, text: str, line: int) -> int | None:
    found = _device_functions(text)
    if found is None:
        return line
    for function in found:
        first = min([function.lineno, *(node.lineno for node in function.decorator_list)])
        if first <= line <= (function.end_lineno or 0):
            return _statement_at(function, line)
    # The decorator may go by another name.
    sites = debugger.recording.sites.values()
    has_run = any((site.file, site.line, site.api) == (file, line, "") for site in sites)
    return line if has_run else None


def _statement_at(function: ast.FunctionDef, line: int) -> int | None:
    """The first line of the statement that a line belongs to, or else of the next."""
    body = function.body[bool(ast.get_docstring(function)) :] or function.body
    statements = [n for top in body for n in ast.walk(top) if isinstance(n, ast.stmt)]
    statements = [one for one in statements if not isinstance(one, _DECLARATIONS)]
    for statement in statements:
        inner = getattr(statement, "body", None)
        head = (n for n in ast.iter_child_nodes(statement) if isinstance(n, ast.expr))
        ends = [n.end_lineno or 0 for n in (head if inner else [statement])]
        if statement.lineno <= line <= max(ends, default=statement.lineno):
            return statement.lineno
    return min((one.lineno for one in statements if one.lineno > line), default=None)


def _cpp_stop(debugger: Debugger, file: str, text: str, line: int) -> int | None:
    launches = debugger.recording.launches
    if not launches:
        return line if debugger.can_grow else None
    programs = {span.declarations: span.launch for span in launches if span.launch.stops}
    stops = {stop for launch in programs.values() for stop in launch.stops.get(file, ())}
    if line not in stops and loading.may_load(debugger) and not _is_compiled(debugger, file, line):
        return loading.likely_stop(file, line)
    return min((stop for stop in stops if stop >= line), default=None)


def _is_compiled(debugger: Debugger, file: str, line: int) -> bool:
    """Whether the line is in a function of a kernel that has been launched."""
    programs = {span.declarations for span in debugger.recording.launches if span.declarations}
    return any(
        function.file == file and function.lines[0] <= line <= function.lines[-1]
        for program in programs
        for function in program.functions.values()
        if function.lines
    )
