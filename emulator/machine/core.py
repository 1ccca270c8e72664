"""One physical core's state."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Protocol

from emulator.machine.dcache import DCache
from emulator.machine.instruction import Instruction, Task
from emulator.machine.launch import Launch
from emulator.machine.memory import Memory
from emulator.machine.products import Product
from emulator.machine.profiles import VECTOR_PIPES, Pipe, Profile, Space
from emulator.machine.registers import Registers
from emulator.machine.sites import Site

FIRST_MUTEX_COUNTER = 1 << 12
"""Counters below this belong to flags, which alone survive the end of a block."""


class Chip(Protocol):
    """What a core, and an instruction on it, can see of the machine."""

    product: Product
    profile: Profile
    launch: Launch | None
    cores: dict[int, Core]

    def local_memory(self, core: int, space: Space) -> Memory: ...


class Core:
    """Flags, mutexes and cross-core signals are all counters: a set or an unlock advances one,
    and a wait or a lock takes a ticket, in issue order, for the count that it needs."""

    def __init__(self, machine: Chip, index: int, registers: Registers) -> None:
        profile = machine.profile
        self.machine = machine
        self.index = index
        self.is_cube = index >= machine.product.vector_cores
        self.pipes = profile.cube_pipes if self.is_cube else VECTOR_PIPES
        self.task: Task | None = None
        self.registers = registers
        self.dcache = DCache(profile.cube_dcache if self.is_cube else profile.vector_dcache)
        self.queues = [deque[Instruction]() for _ in Pipe]
        self.promised = defaultdict[int, int](int)
        """Per counter, the advances issued."""
        self.completed = defaultdict[int, int](int)
        """Per counter, the advances executed."""
        self.tickets = defaultdict[int, int](int)
        """Per counter, the waits or locks issued."""
        self.early_unlocks: set[tuple[int, int]] = set()
        """Unlocks, by counter and ordinal, that ran before an earlier-issued one."""
        self.holders: dict[int, Instruction] = {}
        """The executed lock of each mutex id that has not been unlocked."""
        self.arrivals = defaultdict[int, int](int)
        """Cross-core sets that still await those of other senders."""
        self.skipped: Site | None = None
        """This block's first call that was refused, and so wrote nothing."""

    @property
    def name(self) -> str:
        return f"core {self.index}"

    def memory(self, space: Space) -> Memory:
        return self.machine.local_memory(self.index, space)

    def begin(self, task: Task) -> None:
        self.task, self.skipped = task, None
        self.early_unlocks.clear()
        self.holders.clear()
        self.arrivals.clear()
        self.dcache.touched_by_atomics.clear()
        flags = [key for key in self.completed if key < FIRST_MUTEX_COUNTER]
        left_set = {key: 1 for key in flags if self.completed[key] > self.tickets[key]}
        for counters in (self.promised, self.completed, self.tickets):
            counters.clear()
        self.promised.update(left_set)
        self.completed.update(left_set)

    def abandon(self) -> None:
        """Forget the work of a launch that ended early."""
        for queue in self.queues:
            queue.clear()
        self.completed.clear()
        self.dcache.lines.clear()
