"""The order that dumps and prints add to a kernel, which goes away with their lines."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict

from emulator.checks.clocks import join, knows
from emulator.checks.ordering import Ordering
from emulator.isa.debugging import DebugBarrier
from emulator.machine.instruction import Instruction, Kind, Task
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import Pipe


class DebugOrder(Observer):
    def __init__(self, machine: Machine, ordering: Ordering) -> None:
        self._ordering = ordering
        self._barriers = defaultdict[Task, list[Instruction]](list)
        """The clock of each is what would be known if it and the earlier ones counted."""
        self._heard: dict[tuple[Task, Task], int] = {}
        """By a polling task and one that prints, the newest write of it that was seen."""
        machine.on_execute[Kind.BARRIER].append(self._barrier)

    def launch_began(self, launch: Launch) -> None:
        self._barriers.clear()
        self._heard.clear()

    def polled(self, poll: Instruction, writes: list[Instruction]) -> None:
        for write in writes:
            if self._barriers.get(write.task):
                pair = poll.task, write.task
                self._heard[pair] = max(write.issued, self._heard.get(pair, 0))

    def _barrier(self, barrier: Instruction) -> None:
        if not isinstance(barrier.op, DebugBarrier) or not barrier.op.is_for_print:
            return
        clocks, earlier = self._ordering.tasks[barrier.task.core], self._barriers[barrier.task]
        clock = earlier[-1].clock if earlier else clocks.clocks[Pipe.S]
        for pipe in Pipe if barrier.op.awaited is None else (barrier.op.awaited,):
            clock = join(clock, clocks.clocks[pipe])
            clock[pipe] = barrier.issued
        barrier.clock = clock
        earlier.append(barrier)

    def is_shown_after(self, earlier: Instruction, read: Instruction) -> bool:
        """Whether a read for a print has itself waited for an access."""
        barriers = self._barriers[read.task]
        own = bisect_left(barriers, read.issued, key=lambda barrier: barrier.issued) - 1
        return own >= 0 and barriers[own].site is read.site and _covers(barriers[own], earlier)

    def holding(self, first: Instruction, second: Instruction) -> Instruction | None:
        """A dump or a print that keeps two accesses in order."""
        before = self._first_covering(first, second.task)
        if before and before.issued < second.issued:
            return before
        after = self._first_covering(first, first.task)
        if after is None or first.task is second.task:
            return None
        # It holds back the signal that the other core waits for.
        if self._heard.get((second.task, first.task), 0) > after.issued:
            return after
        waiters = [second, *(b for b in self._barriers[second.task] if b.issued < second.issued)]
        is_known = any(knows(w, first.task, pipe, after.issued) for w in waiters for pipe in Pipe)
        return after if is_known else None

    def _first_covering(self, access: Instruction, task: Task) -> Instruction | None:
        barriers = self._barriers[task]
        index = bisect_left(barriers, True, key=lambda barrier: _covers(barrier, access))
        return barriers[index] if index < len(barriers) else None


def _covers(barrier: Instruction, access: Instruction) -> bool:
    return knows(barrier, access.task, access.op.pipe, access.issued)
