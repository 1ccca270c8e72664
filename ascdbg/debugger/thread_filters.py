"""The threads in which a breakpoint can stop. A launch may have a million, so the parts of a
condition that ask only which thread this is are tested first, and once."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ascdbg.debugger.cpp.evaluator import CppEvaluator
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import evaluating
from ascdbg.debugger.operations import Operations
from emulator.history.inner_threads import InnerThreads
from emulator.history.schema import SavedBreakpoint
from emulator.machine.dtypes import Array

_IDENTITY = re.compile(
    r"(?:(?:threadIdx|blockIdx|blockDim|gridDim)\.[xyz]\b|\$(?:thread|block|core)\b"
    r"|[0-9]+\b|[-+*/%<>=!&|^()\s])+"
)
_LOOSER_THAN_AND = re.compile(r"\|\||[?,'\"]|\b(?:or|if|not)\b")
_OF_THREAD, _OF_BLOCK = re.compile(r"thread"), re.compile(r"blockIdx|\$block|\$core")


def _clauses(condition: str) -> Iterator[str]:
    """Those that must hold for the whole to, and that need no variable."""
    parts = [condition] if _LOOSER_THAN_AND.search(condition) else condition.split("&&")
    depth = 0
    for part in parts:
        before, depth = depth, depth + sum(map(part.count, "([")) - sum(map(part.count, ")]"))
        if before == depth == 0 and _IDENTITY.fullmatch(part):
            yield part


class ThreadFilter:
    def __init__(self, settings: SavedBreakpoint) -> None:
        self._thread = settings.thread
        self._clauses = sorted(_clauses(settings.condition), key=lambda text: "thread" in text)
        self._known: dict[tuple[object, ...], Array] = {}

    def chosen(self, at: Viewpoint, threads: InnerThreads) -> Array:
        """For each thread of the execution that a viewpoint is in."""
        chosen: Array = np.full(threads.count, self._thread is None)
        chosen |= np.arange(threads.count) == self._thread
        for clause in self._clauses:
            key = clause, threads.op.block, threads.op.grid
            if not chosen.any():
                break
            if _OF_BLOCK.search(clause):
                chosen &= _tested(at, clause, threads.count)
                continue
            if key not in self._known:
                self._known[key] = _tested(at, clause, threads.count)
            chosen &= self._known[key]
        return chosen


def _tested(at: Viewpoint, clause: str, count: int) -> Array:
    threads = range(count if _OF_THREAD.search(clause) else 1)
    return np.array([_may_hold(replace(at, focus=thread), clause) for thread in threads])


def _may_hold(at: Viewpoint, clause: str) -> bool:
    evaluator = CppEvaluator(Operations(at), Scope.of_thread(at))
    try:
        with evaluating(clause):
            return bool(evaluator.objects.truth(evaluator.operand(evaluator.parse(clause))))
    except CommandError:
        return True  # The test of the whole condition says what is wrong with it.
