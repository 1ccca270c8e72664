"""What the threads of one launch share: the child's copies of the memories."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import count

from emulator.frontends.cpp.threads.messages import PAGE_BITS, STALE_PAGE
from emulator.isa.simt import Stream
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory, Operand
from emulator.machine.scalar_runs import RunObserver, Series

_WRITING_KINDS = Kind.DATA, Kind.SCALAR, Kind.CACHE

Streams = tuple[tuple[Stream, ...], tuple[Operand, ...]]


class Copies(RunObserver):
    """Lasts from a launch's first call of threads to its end."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.is_new = True
        self.in_gm: dict[int, Buffer] = {}
        """By the numbers that `targets` gave them."""
        self.targets = count(1)
        self.changes = 0
        """The child's count of changes to its copies."""
        self.idle_work = 0
        """What threads have done since the last change, while they waited for one."""
        self.last_streams: dict[object, Streams] = {}
        self._numbers: dict[Memory, int] = {}
        self._memories: list[Memory] = []
        self._fetched: dict[Memory, set[int]] = {}
        self._stale: list[bytes] = []
        machine.watch_threads()
        machine.observers = [*machine.observers, self]
        for kind in _WRITING_KINDS:
            machine.on_execute[kind].append(self._outdate)

    @classmethod
    def of(cls, machine: Machine) -> Copies:
        known = (each for each in reversed(machine.observers) if isinstance(each, cls))
        return next(known, None) or cls(machine)

    def launch_ended(self, completed: bool) -> None:
        self._machine.observers = [each for each in self._machine.observers if each is not self]
        for kind in _WRITING_KINDS:
            self._machine.on_execute[kind].remove(self._outdate)

    def number_of(self, memory: Memory) -> int:
        if memory not in self._numbers:
            self._numbers[memory] = len(self._memories)
            self._memories.append(memory)
        return self._numbers[memory]

    def fetch(self, number: int, page: int) -> bytes:
        memory = self._memories[number]
        self._fetched.setdefault(memory, set()).add(page)
        return bytes(memory.raw[page << PAGE_BITS : page + 1 << PAGE_BITS])

    def have_changed_since(self, changes: int) -> bool:
        return bool(self._stale) or changes != self.changes

    def take_stale(self) -> list[bytes]:
        stale, self._stale = self._stale, []
        return stale

    def skipped(self, run: Sequence[Series]) -> None:
        for each in run:
            if each.writes:
                self._drop(each.buffer.memory, each.low, each.high)

    def _outdate(self, instruction: Instruction) -> None:
        for access in instruction.op.writes:
            self.idle_work = 0
            (buffer, _), start, end = instruction.placed(access)
            self._drop(buffer.memory, start, end)
        if instruction.op.kind is not Kind.DATA:
            self._machine.after_tick.append(partial(self._drop_written_back, instruction))

    def _drop_written_back(self, instruction: Instruction) -> None:
        for memory, line in instruction.written_back:
            self._drop(memory, line, line + 1)

    def _drop(self, memory: Memory, start: int, end: int) -> None:
        if pages := self._fetched.get(memory):
            start, end = memory.clip(start, end)
            for page in pages.intersection(range(start >> PAGE_BITS, (end - 1 >> PAGE_BITS) + 1)):
                pages.remove(page)
                self._stale.append(STALE_PAGE.pack(self._numbers[memory], page))
