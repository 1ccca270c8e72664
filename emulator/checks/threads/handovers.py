"""Order through flags in GM, between threads and the scalar unit of any core."""

from __future__ import annotations

import numpy as np

from emulator.checks.clocks import NOTHING, REMOTE, exported, merge
from emulator.checks.ordering import Ordering
from emulator.checks.shadow import Shadow
from emulator.checks.threads.order import Order, as_works, works_of
from emulator.checks.threads.roster import Warps
from emulator.checks.threads.witnesses import Histories, Role
from emulator.isa.scalar import Atomic
from emulator.isa.simt import Part
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Instruction, Task
from emulator.machine.layout import packed
from emulator.machine.memory import Memory
from emulator.machine.profiles import Pipe

MOST_FLAGS = 256
"""That one line reads in one slice. More are a table."""


class Handovers:
    def __init__(self, ordering: Ordering, order: Order, histories: Histories) -> None:
        self._ordering, self._order, self._histories = ordering, order, histories

    def to_threads(self, slice_: Instruction, shadow: Shadow, part: Part) -> None:
        """A block learns what a scalar unit knew when it wrote a flag that the threads read."""
        role = Role.of(part.stream)
        waits = role.use == "waits"
        if not shadow.is_written or not (waits or (role.action == "atomic" and not role.use)):
            return
        offsets, released = np.unique(part.offsets), NOTHING
        for offset in offsets.tolist() if len(offsets) <= MOST_FLAGS else ():
            for cell in shadow.written.overlapping(offset, packed(part.stream.dtype, 1)):
                stores = (each for each in cell.all_writes() if waits and each.op.pipe is Pipe.S)
                released = merge(released, exported((each.task, each.clock) for each in stores))
                released = merge(released, cell.rare.released if cell.rare else NOTHING)
        self._ordering.acquire(slice_, released)

    def from_threads(self, read: Instruction, memory: Memory, offset: int) -> None:
        """A scalar unit learns what threads had fenced when they wrote a flag that it reads."""
        site = read.site
        if site.polls or site.volatile or (type(read.op) is Atomic and not site.discards):
            self._order.hand_to(read.task, memory, offset)

    def follows(self, other: Instruction, warps: Warps) -> bool:
        """Whether an instruction comes after all that some warps of other tasks did."""
        clock, task = self._ordering.tasks[other.task.core].clock_of(other), other.task
        slices = map(self._histories.slice_of, warps.stamps.tolist())
        return all(
            each.task is task
            or clock[REMOTE].stamps_of(each.task)[Pipe.V] >= each.issued
            or self._order.precedes_task(work, task)
            for each, work in zip(slices, as_works(self._histories, *warps), strict=True)
        )

    def are_known(self, task: Task, stamps: Array) -> Array:
        """Which of some threads' accesses a task has learnt of through flags."""
        if not self._order.has_links or not len(stamps):
            return np.zeros(len(stamps), bool)
        works, _, numbers = works_of(self._histories, stamps, np.zeros_like(stamps))
        are_known: Array = np.array([self._order.precedes_task(each, task) for each in works])
        return are_known[numbers]
