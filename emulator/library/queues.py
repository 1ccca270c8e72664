"""TQue: buffers that pass between a producing and a consuming pipe."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable
from typing import NoReturn

from msgspec import Struct

from emulator.isa.sync import AUTO_FLAG, FLAG_IDS, MUTEX_IDS
from emulator.library.enums import TPosition, space_of
from emulator.library.kernel import Kernel
from emulator.library.mutex import lock_of, unlock_of
from emulator.library.refusals import BadArgument, Refusal
from emulator.library.sync import barrier_of, set_of, wait_of
from emulator.machine.findings import FindingSite, at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.memory import NEVER, Buffer, Lease, Memory
from emulator.machine.profiles import DAV_3510, Pipe, Space
from emulator.machine.sites import Site

Pair = tuple[Pipe, Pipe]
Step = tuple[Site, int, int]
"""A call's site, its iteration and its tick."""

MOST_NOTES = 8
_HOME_OF_QUEUE = {
    **dict.fromkeys((TPosition.VECIN, TPosition.A1, TPosition.B1, TPosition.C1), TPosition.GM),
    TPosition.TSCM: TPosition.GM,
    TPosition.A2: TPosition.A1,
    TPosition.B2: TPosition.B1,
    TPosition.C2: TPosition.C1,
    TPosition.C2PIPE2GM: TPosition.C1,
}
"""Where the data of a TQue at each position comes from. At the others it leaves for GM."""

_PIPES: dict[tuple[Space, Space], Pair] = {
    (Space.GM, Space.UB): (Pipe.MTE2, Pipe.V),
    (Space.GM, Space.L1): (Pipe.MTE2, Pipe.MTE1),
    (Space.GM, Space.L0A): (Pipe.MTE2, Pipe.M),
    (Space.GM, Space.L0B): (Pipe.MTE2, Pipe.M),
    (Space.UB, Space.GM): (Pipe.V, Pipe.MTE3),
    (Space.UB, Space.UB): (Pipe.MTE2, Pipe.MTE3),
    (Space.UB, Space.L1): (Pipe.MTE3, Pipe.MTE1),
    (Space.L1, Space.L0A): (Pipe.MTE1, Pipe.M),
    (Space.L1, Space.L0B): (Pipe.MTE1, Pipe.M),
    (Space.L1, Space.BIAS): (Pipe.MTE1, Pipe.M),
    (Space.L1, Space.FIXBUF): (Pipe.MTE1, Pipe.FIX),
    (Space.L0C, Space.GM): (Pipe.M, Pipe.FIX),
    (Space.L0C, Space.L1): (Pipe.M, Pipe.FIX),
    (Space.L0C, Space.UB): (Pipe.M, Pipe.FIX),
}


class QueueMisuse(Refusal):
    code = "queue-misuse"


def pipes_between(source: int, destination: int) -> Pair:
    """The producer and the consumer of a queue that binds two positions."""
    spaces = space_of(source), space_of(destination)
    if spaces not in _PIPES:
        raise BadArgument(f"no queue leads from {spaces[0].name} to {spaces[1].name}")
    return _PIPES[spaces]


def positions_of(position: int) -> tuple[int, int]:
    """The source and the destination that `TQue(position)` binds."""
    if position in _HOME_OF_QUEUE:
        return _HOME_OF_QUEUE[TPosition(position)], position
    return position, TPosition.GM


class Slot(Struct, eq=False):
    """One buffer of a queue."""

    name: str
    lease: Buffer
    """Made anew by each allocation, so that a tensor from an earlier one can be told apart."""
    mutex: int | None = None
    taken_at: Step | None = None
    """None while it is free."""
    queued_at: Step | None = None
    filled: tuple[Pair, int] | None = None
    emptied: tuple[Pair, int] | None = None
    """The flags that are set for it and not yet awaited."""


class Events:
    """The flag ids of one core that queues and AllocEventID have taken, and every queue's slots."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self.taken = defaultdict[Pair, int](int)
        self.slots: dict[tuple[Memory, int], Slot] = {}

    def lowest_free(self, pair: Pair) -> int:
        taken = self.taken[pair]
        number = (~taken & taken + 1).bit_length() - 1
        if number >= FLAG_IDS:
            self._kernel.report(
                "queue-misuse",
                f"all {FLAG_IDS} event ids of {pair[0].name}_{pair[1].name} are in use",
                help="use fewer buffers at this position, or release events that are done with",
            )
        return min(number, AUTO_FLAG - 2)

    def take(self, pair: Pair) -> int:
        number = self.lowest_free(pair)
        self.taken[pair] |= 1 << number
        return number

    def release(self, pair: Pair, number: int) -> None:
        self.taken[pair] &= ~(1 << number)

    def signal(self, pair: Pair) -> tuple[Pair, int]:
        number = self.take(pair)
        self._kernel.issue(set_of(*pair, number))
        return pair, number

    def consume(self, flag: tuple[Pair, int]) -> None:
        pair, number = flag
        self._kernel.issue(wait_of(*pair, number))
        self.release(pair, number)


def pass_mutex(kernel: Kernel, mutex: int, pipe: Pipe, *, blocking: bool) -> None:
    kernel.issue(lock_of(pipe, mutex, blocking))
    kernel.issue(unlock_of(pipe, mutex, blocking))


class Queue:
    def __init__(self, kernel: Kernel, source: int, destination: int, depth: int) -> None:
        self._kernel, self._events = kernel, kernel.part(Events)
        self.name = kernel.call.site.target or f"the queue from {kernel.call.site.place}"
        self.depth = depth
        self.pair = pipes_between(source, destination)
        holds_source = space_of(destination) is Space.GM or space_of(source) is Space.L0C
        self.position = source if holds_source else destination
        self.slots: list[Slot] = []
        self.fifo = deque[Slot]()
        self.rejoins: list[Queue] | None = None
        """After a reset, the list in which it must be again once it is used."""
        self._cursor = 0
        self._uses_mutexes = kernel.profile is DAV_3510 and not kernel.is_cube
        self._is_here = all(pipe in kernel.core.pipes for pipe in self.pair)
        """False on the other kind of core of a mixed kernel, where nothing is issued."""

    def provide(self, buffers: list[Buffer], mutex_for: Callable[[str], int]) -> None:
        """InitBuffer."""
        self.slots, self._cursor = [Slot(buffer.name, buffer) for buffer in buffers], 0
        self.fifo.clear()
        producer, consumer = self.pair
        self._kernel.note(
            "queue", self.name, f"{producer.name}→{consumer.name}, depth {self.depth}"
        )
        for slot in self.slots:
            self._events.slots[slot.lease.memory, slot.lease.start] = slot
            if self._uses_mutexes and self._is_here:
                slot.mutex = mutex_for(slot.name) % MUTEX_IDS
            self._kernel.note("slot", slot.name, "free")

    def allocate(self) -> Buffer:
        kernel, count = self._kernel, len(self.slots)
        for step in range(count):
            slot = self.slots[(self._cursor + step) % count]
            if slot.taken_at is None:
                break
        else:
            self._starve()
        self._cursor = (self._cursor + step + 1) % count
        if self.rejoins is not None:
            self.rejoins.append(self)
            self.rejoins = None
        site, old = kernel.call.site, slot.lease
        slot.taken_at = self._now()
        name = site.target or slot.name
        slot.lease = Lease(old.memory, old.start, old.end, name, NEVER, self.pair)
        if slot.mutex is not None:
            pass_mutex(self._kernel, slot.mutex, self.pair[0], blocking=True)
        elif slot.emptied:
            self._events.consume(slot.emptied)
            slot.emptied = None
        kernel.note("slot", slot.name, "allocated")
        return slot.lease

    def enqueue(self, buffer: Buffer, pair: Pair | None = None) -> None:
        slot, pair = self._slot_of(buffer, "enqueued"), pair or self.pair
        if slot in self.fifo:
            raise QueueMisuse(f"`{buffer.name}` is enqueued twice", "dequeue it first")
        if len(self.fifo) >= self.depth > 0:
            self._kernel.report(
                "queue-misuse",
                f"`{self.name}` has depth {self.depth} and is already full",
                help="dequeue first, or declare the queue deeper",
            )
        self.fifo.append(slot)
        slot.queued_at = self._now()
        if slot.mutex is not None:
            pass_mutex(self._kernel, slot.mutex, pair[0], blocking=False)
        elif pair[0] is pair[1]:
            self._kernel.issue(barrier_of(pair[0]))
        elif self._is_here:
            slot.filled = self._events.signal(pair)
        self._kernel.note("slot", slot.name, "queued")

    def dequeue(self, pair: Pair | None = None) -> Buffer:
        if not self.fifo:
            self._kernel.report(
                "queue-misuse",
                f"`{self.name}` is empty, so there is nothing to dequeue",
                help="enqueue a tensor first, on every path",
            )
            if not self.slots:
                self._starve()
            slot = self.slots[self._cursor - 1]
            if slot.taken_at is None:
                return self.allocate()
            return slot.lease
        return self._await(self.fifo.popleft(), pair)

    def dequeue_in_place(self, buffer: Buffer) -> None:
        """Waits for this very tensor, wherever it stands in the queue."""
        slot = self._slot_of(buffer, "dequeued")
        if slot not in self.fifo:
            raise QueueMisuse(
                f"`{buffer.name}` is dequeued in place, but is not in `{self.name}`",
                "enqueue this tensor first, on every path",
            )
        self.fifo.remove(slot)
        self._await(slot, None)

    def _await(self, slot: Slot, pair: Pair | None) -> Buffer:
        if slot.mutex is not None:
            pass_mutex(self._kernel, slot.mutex, (pair or self.pair)[1], blocking=True)
        elif slot.filled:
            self._events.consume(slot.filled)
            slot.filled = None
        self._kernel.note("slot", slot.name, "dequeued")
        return slot.lease

    def free(self, buffer: Buffer) -> None:
        slot = self._slot_of(buffer, "freed")
        buffer.released, slot.taken_at = self._kernel.machine.tick, None
        if isinstance(buffer, Lease):
            buffer.freed_at = self._kernel.call.site
        if slot.mutex is not None:
            pass_mutex(self._kernel, slot.mutex, self.pair[1], blocking=False)
        elif self._is_here:
            slot.emptied = self._events.signal(self.pair[::-1])
        self._kernel.note("slot", slot.name, "free")

    def free_all_events(self) -> None:
        for slot in self.slots:
            if slot.emptied:
                self._events.consume(slot.emptied)
                slot.emptied = None

    def has_idle_buffer(self) -> bool:
        return any(slot.taken_at is None for slot in self.slots)

    def _slot_of(self, buffer: Buffer, verb: str) -> Slot:
        if buffer.released != NEVER:
            raise QueueMisuse(
                f"`{buffer.name}` is {verb}, but was already freed", "free a tensor once, and last"
            )
        key = buffer.memory, buffer.start
        for slot in self.slots:
            if slot.lease is buffer:
                return slot
        # The library works on any buffer's handle, even another queue's or a TBuf's.
        return self._events.slots.setdefault(key, Slot(buffer.name, buffer))

    def _now(self) -> Step:
        call = self._kernel.call
        return call.site, call.count, self._kernel.machine.tick

    def _held(self, step: Step, label: str) -> FindingSite:
        site, iteration, tick = step
        return at_site(site, label, tick, self._kernel.task, iteration)

    def _starve(self) -> NoReturn:
        kernel = self._kernel
        if not self.slots:
            kernel.stop(
                "queue-misuse", f"`{self.name}` has no buffers", help="call InitBuffer first"
            )
        notes: list[str] = []
        sites: dict[Site, FindingSite] = {}
        for slot in self.slots:
            is_queued = slot in self.fifo
            if step := slot.queued_at if is_queued else slot.taken_at:
                fate = "enqueued, and never dequeued" if is_queued else "allocated, and never freed"
                notes.append(f"`{slot.name}` was {fate}: {step[0].place}, iteration {step[1]}")
                sites.setdefault(step[0], self._held(step, fate))
        sites.pop(kernel.call.site, None)
        remedy = "dequeue and free" if self.fifo else "free"
        kernel.report(
            "deadlock",
            f"`{self.name}` has no free buffer, and waits for one for ever",
            notes=tuple(notes[:MOST_NOTES]),
            related=tuple(sites.values()),
            help=f"{remedy} each tensor after its last use, also on a path that skips the work",
        )
        raise LaunchEnded
