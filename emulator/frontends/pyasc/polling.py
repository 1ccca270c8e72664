"""Finds the reads that poll: those whose value decides whether their loop goes on.

It must be read from the source, since a loop whose flag is already set reads it only once.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

Loop = ast.While | ast.For
Helpers = dict[str, ast.FunctionDef]

_HARMLESS_CALL = re.compile(r"(get_value|set_value|_barrier|\brange|\basc_sync)$")


def polling_reads(tree: ast.AST) -> dict[ast.AST, bool]:
    """Each polling read, and whether its loop certainly has no dcci."""
    found: dict[ast.AST, bool] = {}
    helpers = {node.name: node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    for parent in ast.walk(tree):
        for block in (getattr(parent, "body", None), getattr(parent, "orelse", None)):
            for index, statement in enumerate(block if isinstance(block, list) else ()):
                if isinstance(statement, Loop):
                    stale = not _may_invalidate(statement, helpers)
                    polls = [*_polls_of(statement, before=block[:index] if block else [])]
                    for read in (*polls, *_copies_behind(polls, helpers)):
                        found[read] = stale and found.get(read, True)
    return found


def tallies(loop: ast.While) -> set[str]:
    """Variables that a loop only counts in: nothing in it depends on them."""
    steps = [node for node in ast.walk(loop) if isinstance(node, ast.AugAssign)]
    return _assigned(step.target for step in steps) - _used([loop])


def _may_invalidate(code: ast.AST, helpers: Helpers) -> bool:
    """Any call may, unless it is known to be something else: it may hide a dcci."""
    for call in (node for node in ast.walk(code) if isinstance(node, ast.Call)):
        name = ast.unparse(call.func)
        if name in helpers:
            others = {other: helpers[other] for other in helpers if other != name}
            if any(_may_invalidate(statement, others) for statement in helpers[name].body):
                return True
        elif not _HARMLESS_CALL.search(name):
            return True
    return False


def _copies_behind(polls: list[ast.AST], helpers: Helpers) -> Iterator[ast.AST]:
    """In the helpers that polls call, the copies that fetch what the helper returns."""
    for poll in polls:
        if isinstance(poll, ast.Call) and (helper := helpers.get(ast.unparse(poll.func))):
            returned = _used(node for node in ast.walk(helper) if isinstance(node, ast.Return))
            returned |= _used(step for step in helper.body if _assigned([step]) & returned)
            for step in helper.body:
                if isinstance(step, ast.Expr) and _written([step]) & returned:
                    yield step.value


def _polls_of(loop: Loop, before: list[ast.stmt]) -> Iterator[ast.AST]:
    deciding = _deciding(loop)
    # A read through a variable that every round changes scans an array; it does not poll.
    steps = [s for s in loop.body if isinstance(s, ast.AugAssign | ast.Assign) and not _reads([s])]
    advancing = _assigned([loop.target] if isinstance(loop, ast.For) else [])
    advancing |= {n for s in steps for n in _assigned([s]) if _refers_to_itself(s, n)}
    # Nor does the bound that such a variable is compared with.
    bounds = _reads(n for n in _walk(deciding) if _compares(n, advancing))
    polls = [r for r in _reads(deciding) if not _used([r]) & advancing and r not in bounds]
    yield from polls
    # The first read may stand before the loop, as in `v = p[0]` and then `while v == 0`.
    refreshed = _written(s for s in deciding if any(read in polls for read in _reads([s])))
    yield from _reads(s for s in before if _written([s]) & refreshed and not isinstance(s, Loop))


def _compares(node: ast.AST, names: set[str]) -> bool:
    sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    return any(isinstance(side, ast.Name) and side.id in names for side in sides)


def _deciding(loop: Loop) -> list[ast.AST]:
    """The tests and statements of a loop that its exit depends on."""
    inside = [node for statement in loop.body for node in ast.walk(statement)]
    deciding: list[ast.AST] = [loop.test] if isinstance(loop, ast.While) else []
    exits = _exits(loop.body)
    while True:
        names = _used(deciding)
        simple = (n for n in inside if isinstance(n, ast.Assign | ast.AugAssign | ast.Expr))
        matters = [n for n in simple if _written([n]) & names]
        guards = [
            node.test
            for node in inside
            if isinstance(node, ast.If) and any(n in matters or n in exits for n in ast.walk(node))
        ]
        new = [node for node in (*matters, *guards) if node not in deciding]
        if not new:
            return deciding
        deciding += new


def _exits(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    found: list[ast.AST] = []
    for node in nodes:
        if isinstance(node, ast.Break | ast.Return):
            found.append(node)
        elif not isinstance(node, Loop):
            found += _exits(ast.iter_child_nodes(node))
    return found


def _refers_to_itself(statement: ast.stmt, name: str) -> bool:
    return isinstance(statement, ast.AugAssign) or name in _used([statement])


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def _reads(nodes: Iterable[ast.AST]) -> list[ast.AST]:
    return [node for node in _walk(nodes) if isinstance(node, ast.Call | ast.Subscript)]


def _names(nodes: Iterable[ast.AST], context: type[ast.AST]) -> set[str]:
    return {n.id for n in _walk(nodes) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _used(nodes: Iterable[ast.AST]) -> set[str]:
    return _names(nodes, ast.Load)


def _assigned(nodes: Iterable[ast.AST]) -> set[str]:
    return _names(nodes, ast.Store)


def _written(nodes: Iterable[ast.AST]) -> set[str]:
    """Assigned names, and the tensor that a call such as a copy writes: its first argument."""
    written: set[str] = set()
    for node in nodes:
        written |= _assigned([node])
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            first = [*node.value.args, *(keyword.value for keyword in node.value.keywords)][:1]
            written |= _used(
                getattr(argument, "value", argument)
                for argument in first
                if not isinstance(argument, ast.Constant)
            )
    return written
