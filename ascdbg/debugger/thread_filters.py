"""Rules out threads and lines at which a breakpoint's condition fails. A launch may have a million
threads, so this tests all of a slice at once. The search tests whatever is left, as usual."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial

import numpy as np

from ascdbg.debugger.cpp.evaluator import CppEvaluator
from ascdbg.debugger.cpp.scopes import SIMT_NAMES, Scope
from ascdbg.debugger.cpp.tree import Binary, Field, Literal, Name, Node, Unary
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.declared.arithmetic import OPERATORS
from ascdbg.debugger.declared.program import program_of
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import evaluating, parsed
from ascdbg.debugger.operations import Operations
from emulator.history import moments
from emulator.history.inner_threads import InnerThreads
from emulator.history.schema import SavedBreakpoint
from emulator.machine.dtypes import Array
from emulator.machine.lines import Row
from emulator.machine.sites import Site

_INT_MAX = (1 << 31) - 1
"""From 0 up to here, all of C's integer types compute alike."""

Lookup = Callable[[str], Array | int | None]
"""The values of a name such as `i` or `threadIdx.x`; None if they are not at hand."""


class ThreadFilter:
    def __init__(self, settings: SavedBreakpoint) -> None:
        self._thread, self._text = settings.thread, settings.condition
        self._trees: dict[int, Node | None] = {}
        """By launch, since each may have its own macros."""
        self.has_missed = False
        """Whether it has ruled out a place only for want of its variables."""

    def _tree(self, at: Viewpoint) -> Node | None:
        launch = at.launch.number
        if self._text and launch not in self._trees:
            self._trees[launch] = None
            with suppress(CommandError), evaluating(self._text):
                tree = parsed(CppEvaluator(Operations(at), Scope.at(at)), self._text)
                self._trees[launch] = tree if isinstance(tree, Node) else None
        return self._trees.get(launch)

    def chosen(self, at: Viewpoint, threads: InnerThreads) -> Array:
        """For each thread of the execution that a viewpoint is in. It needs no lines."""
        numbers = np.arange(threads.count)
        chosen: Array = (numbers == self._thread) | (self._thread is None)
        if tree := self._tree(at):
            chosen &= _may_hold(tree, partial(_identity, at, threads, numbers))
        return chosen

    def sifted(self, at: Viewpoint, threads: InnerThreads, places: list[int]) -> list[int]:
        """Some moments, less those whose variables rule them out, or were not kept."""
        tree, every = self._tree(at), np.array(places, np.int64)
        if tree is None or at.inside is None:
            return places
        (rows, steps), kept = moments.rows_and_steps(every), np.ones(len(every), bool)
        sites, lines = at.timeline.recording.sites, np.flatnonzero(rows > 0)
        if len(lines):
            log = at.inside.lines.rows
            lines = lines[log["kind"][rows[lines]] == Row.LINE]
            subjects = log["subject"][rows[lines]]
            for site in np.unique(subjects).tolist():
                own = rows[lines[subjects == site]]
                who = partial(_identity, at, threads, log["thread"][own].astype(np.int64))
                local = cache(partial(_local, at, sites[site], own))
                kept[lines[subjects == site]] = _may_hold(tree, partial(_either, who, local))
        if threads.op.lacks_lines:
            lost = np.flatnonzero((steps > 0) & threads.are_without_lines(every))
            needs = [self._needs_locals(at, sites[each.site]) for each in threads.op.streams]
            kept[lost] = ~np.array(needs, bool)[threads.op.stream_of[steps[lost] - 1]]
            self.has_missed |= not kept[lost].all()
        sifted: list[int] = every[kept].tolist()
        return sifted

    def _needs_locals(self, at: Viewpoint, site: Site) -> bool:
        """Whether the condition cannot hold at a site without the variables of its function."""
        functions = program_of(at.launch.declarations).functions_at(site.file, site.line)
        names = {*re.findall(r"(?<![\w.$>:])[A-Za-z_]\w*", self._text)}
        return not re.search(r"\|\||\?|\bor\b|\bsizeof\b", self._text) and any(
            local.name in names
            and not local.is_parameter
            and local.first_line <= site.line <= local.last_line
            for function in functions
            for local in function.locals
        )


def _either(first: Lookup, second: Lookup, name: str) -> Array | int | None:
    return second(name) if (found := first(name)) is None else found


def _identity(
    at: Viewpoint, threads: InnerThreads, numbers: Array, name: str
) -> Array | int | None:
    op, (base, _, axis) = threads.op, name.partition(".")
    if base in SIMT_NAMES and axis in ("x", "y", "z"):
        index = np.unravel_index(numbers, op.block, order="F")
        sizes: list[Sequence[Array | int]] = [index, op.index, op.block, op.grid]
        return sizes[SIMT_NAMES.index(base)]["xyz".index(axis)]
    block = at.subject.task.block if at.subject else None
    return numbers if name == "$thread" else {"$core": at.core, "$block": block}.get(name)


def _local(at: Viewpoint, site: Site, rows: Array, name: str) -> Array | None:
    """A whole number of the function that some rows are in."""
    assert at.inside is not None
    lines, sites = at.inside.lines, at.timeline.recording.sites
    program = program_of(at.launch.declarations)
    entries = [sites[each] for each in lines.functions() if sites[each].function == site.function]
    declared = program.functions.get(entries[0].declaration or 0) if len(entries) == 1 else None
    if declared is None or entries[0].declaration is None:
        return None
    above = declared, *program.callers(declared)
    if any(program.functions.get(callee) in above for callee in declared.calls):
        return None  # In a recursion, the latest call may have returned.
    for number, local in reversed(list(enumerate(declared.locals))):
        in_scope = local.is_parameter or local.first_line <= site.line <= local.last_line
        if local.name == name and in_scope:
            type_ = program.types[local.type]
            while type_.kind == "alias":
                type_ = type_.target
            dtype = type_.dtype if type_.kind in ("signed", "unsigned") else None
            return lines.numbers(entries[0].id, number, dtype, rows) if dtype else None
    return None


def _may_hold(node: Node, lookup: Lookup) -> Array:
    if isinstance(node, Binary) and node.op in ("&&", "||"):
        left, right = _may_hold(node.left, lookup), _may_hold(node.right, lookup)
        return left & right if node.op == "&&" else left | right
    value = _value(node, lookup)
    return np.asarray(value is None or value != 0)


def _value(node: Node, lookup: Lookup) -> Array | None:
    found: Array | int | None = None
    match node:
        case Literal(int(number)) if number <= _INT_MAX:
            found = number
        case Name():
            found = lookup(str(node))
        case Field(Name() as base, part):
            found = lookup(f"{base}.{part.name}")
        case Unary("!", operand) if (value := _value(operand, lookup)) is not None:
            found = value == 0
        case Binary(op, left, right) if op in OPERATORS and op not in ("<<", ">>"):
            first, second = _value(left, lookup), _value(right, lookup)
            if first is not None and second is not None and (op not in "/%" or second.all()):
                found = OPERATORS[op](first, second)
    values = None if found is None else np.asarray(found).astype(np.int64)
    return values if values is not None and ((values >= 0) & (values <= _INT_MAX)).all() else None
