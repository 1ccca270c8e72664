"""Scalar accesses to UB that raced with nothing before them, kept out of the shadow.

They are entered only if a later instruction touches their blocks and is not known to follow them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from emulator.checks.clocks import Clock, knows
from emulator.machine.instruction import Access, Instruction, Operation, Task
from emulator.machine.memory import Memory
from emulator.machine.profiles import BLOCK, Pipe
from emulator.machine.scalar_runs import Series
from emulator.machine.sites import Site


def _blocks(start: int, end: int) -> slice:
    return slice(max(start, 0) // BLOCK, max(-(-end // BLOCK), 0))


class Deferred:
    def __init__(self, memory: Memory, task: Task) -> None:
        self._task, self._newest = task, 0
        self._latest = defaultdict[tuple[Site, Operation], dict[int, tuple[Series, Clock]]](dict)
        """By address. As in a cell, a line's newest access stands for its older ones."""
        self._stored, self._used = np.zeros((2, memory.size // BLOCK + 1), np.int64)
        """For each block, a tick by which the scalar unit had done so for the last time."""

    def add(self, series: Series, clock: Clock, ended: int) -> None:
        self._latest[series.site, series.op] |= dict.fromkeys(series.addresses, (series, clock))
        blocks = _blocks(series.low, series.high)
        self._newest = self._used[blocks] = ended
        if series.writes:
            self._stored[blocks] = ended

    def may_meet(self, later: Instruction, access: Access) -> bool:
        """Whether any check might have to compare an access with one of these."""
        if later.task is self._task and later.op.pipe is Pipe.S:
            return bool(getattr(later.op, "cached", False))
        if knows(later, self._task, Pipe.S, self._newest):
            return False
        _, start, end = later.placed(access)
        ticks = (self._used if access.writes else self._stored)[_blocks(start, end)]
        return not knows(later, self._task, Pipe.S, ticks.max(initial=0))

    def __iter__(self) -> Iterator[Instruction]:
        for latest in self._latest.values():
            for series, clock in dict(latest.values()).items():
                for instruction in series.executed():
                    if latest[instruction.operands[0][1]][0] is series:
                        instruction.clock = clock
                        yield instruction
