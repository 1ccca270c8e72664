"""Remembers which threads touched each cell of a memory, in room that does not grow with time.

For each cell, a line of the source keeps three stamps: its last access, the last one by another
thread, and the last one by another block. Whatever barriers order those, they order the older ones
too. Signals need not, so a line whose threads may share a cell keeps a roster of the others.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import structs

from emulator.checks.threads.roster import Roster
from emulator.checks.threads.stamps import SLICE_SHIFT, THREAD_SHIFT
from emulator.isa.simt import MAX_THREADS, WRITES, Part, Stream, cells_of, grain_of
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Instruction, Operation
from emulator.machine.memory import VAST, Memory, untouched_zeros
from emulator.machine.profiles import Pipe, Space
from emulator.machine.sites import LIVE_SITES

_SITES, _THREAD = 1 << THREAD_SHIFT, MAX_THREADS - 1 << THREAD_SHIFT
_MOST_PENDING = 1 << 17, 1 << 14
"""For UB and for GM. Accesses wait until somebody asks, or until they are so many."""
_COST_OF_PENDING = 64
MOST_ON_ROSTERS = 1 << 19


class Role(NamedTuple):
    """What decides whether two lines can race."""

    action: str
    is_cas: bool
    use: str
    """As for a stream. An atomic's is "data" if it only accumulates."""
    collides: bool

    @staticmethod
    def of(stream: Stream) -> Role:
        accumulates = stream.function not in ("", "cas", "exch")
        use = "data" if accumulates and LIVE_SITES[stream.site].discards else stream.use
        return Role(stream.action, stream.function == "cas", use, stream.collides)

    @property
    def is_fresh(self) -> bool:
        return self.action in ("fresh load", "fresh store")

    @property
    def writes(self) -> bool:
        return self.action in WRITES

    @property
    def is_exclusive(self) -> bool:
        """Two such accesses to a cell are in order, or they race."""
        return self.action in ("store", "publish")

    @property
    def signals(self) -> bool:
        """Such accesses may be meant to meet."""
        return self.action in ("fresh load", "fresh store", "atomic")


class _Executed(Operation):
    """Takes a slice's place once it has been checked, so that its log can go."""

    pipe = Pipe.V


_EXECUTED = _Executed()


class Line:
    """The accesses in one role that one line of the source makes to one memory."""

    def __init__(self, stream: Stream, role: Role) -> None:
        self.site, self.role = LIVE_SITES[stream.site], role
        self.place = self.site.file, self.site.line
        self.streams: list[Stream] = []
        self.last = self.other_thread = self.other_block = np.zeros(0, np.int64)
        self.pending: list[tuple[Array, Array]] = []
        """Cells and stamps that are not yet among the witnesses."""
        self.low, self.high = 1 << 62, 0
        self.measured = 0
        """The cells in use, with those of so many pending sightings."""
        self.roster = Roster()
        self.is_told: Array | None = None
        """Per cell, whether the checks of other instructions have its present witnesses."""

    def add_stream(self, stream: Stream) -> int:
        """Its number in a stamp. Past so many, the first stands for the rest."""
        if len(self.streams) == _SITES:
            return 0
        self.streams.append(stream)
        return len(self.streams) - 1

    def extend(self, cells: Array) -> None:
        self.low, self.high = min(self.low, int(cells.min())), max(self.high, int(cells.max()) + 1)

    def may_have(self, cells: Array) -> bool:
        """Blocks often take one range after another, and then need no search."""
        for own, _ in self.pending[self.measured :]:
            self.extend(own)
        self.measured = len(self.pending)
        return bool(cells.min() < self.high and self.low <= cells.max())

    def is_shared(self, cells: Array) -> Array:
        """Whether several threads have used each. After `History.settle`."""
        is_shared: Array = (self.other_thread[cells] | self.other_block[cells]) != 0
        return is_shared

    def stream_of(self, stamp: int) -> Stream:
        return self.streams[stamp % _SITES]

    @property
    def witnesses(self) -> tuple[Array, Array, Array]:
        return self.last, self.other_thread, self.other_block


class Sighting(NamedTuple):
    """A part of a slice, with an entry for each cell that it touches."""

    line: Line
    part: Part
    cells: Array
    stamps: Array


class History:
    def __init__(self, memory: Memory, grain: int, histories: Histories) -> None:
        self.memory, self.grain, self._histories = memory, grain, histories
        self._lines: dict[object, Line] = {}
        self.earlier: dict[Line, None] = {}
        """The lines that earlier slices have used."""
        self._streams: dict[Stream, tuple[Line, int]] = {}
        self._pending_cells = 0

    def sighting(self, part: Part, stamps: Array) -> Sighting:
        """`stamps` are those of the slice's rows, without their sites."""
        stream, known = part.stream, self._streams.get(part.stream)
        if known is None:
            site, role = LIVE_SITES[stream.site], Role.of(stream)
            line = self._lines.setdefault((site.file, site.line, role), Line(stream, role))
            known = self._streams[stream] = line, line.add_stream(stream)
        line, number = known
        stamps = stamps.take(part.rows)
        if number:
            stamps += number
        if stream.size > self.grain:
            stamps = stamps.repeat(stream.size // self.grain)
        return Sighting(line, part, cells_of(part, self.grain), stamps)

    def add(self, sightings: list[Sighting]) -> None:
        for line, _, cells, stamps in sightings:
            self.earlier[line] = None
            line.pending.append((cells, stamps))
            self._pending_cells += len(cells) + _COST_OF_PENDING
        if self._pending_cells > _MOST_PENDING[self.memory.space is Space.GM]:
            self.settle()

    def settle(self) -> None:
        """Brings the lines' witnesses up to date."""
        for line in self.earlier if self._pending_cells else ():
            if not len(line.last):
                line.last, line.other_thread, line.other_block = (
                    self.zeros(np.int64) for _ in range(3)
                )
            if line.pending:
                cells, stamps = map(np.concatenate, zip(*line.pending, strict=True))
                line.extend(cells)
                line.pending, line.measured = [], 0
                self._enter(line, cells, stamps)
        self._pending_cells = 0

    def zeros(self, dtype: type[np.generic]) -> Array:
        """One for each cell."""
        count = -(-self.memory.size // self.grain)
        if 8 * count < VAST // 2:
            return np.zeros(count, dtype)
        return np.frombuffer(untouched_zeros(8 * count), dtype, count)

    def _enter(self, line: Line, cells: Array, stamps: Array) -> None:
        """Where an index repeats, NumPy keeps the last value."""
        old, task_of = line.last.take(cells), self._histories.task_of
        line.last[cells] = stamps
        now = line.last.take(cells)
        if line.is_told is not None:
            line.is_told[cells] = False
        for replaced, is_there in ((old, old != 0), (stamps, stamps != now)):
            if len(used := is_there.nonzero()[0]):
                where, others, newest = cells.take(used), replaced.take(used), now.take(used)
                is_foreign = task_of(others) != task_of(newest)
                line.other_block[where[is_foreign]] = others[is_foreign]
                differs = ~is_foreign & ((others ^ newest) & _THREAD != 0)
                line.other_thread[where[differs]] = others[differs]
                if not line.role.is_exclusive and (is_other := is_foreign | differs).any():
                    self._histories.make_room(line.roster.add(where[is_other], others[is_other]))

    def refine(self, grain: int) -> None:
        """For an access that is smaller than the cells."""
        self.settle()
        times, self.grain = self.grain // grain, grain
        for line in self.earlier:
            low, high, finer = line.low * times, line.high * times, list[Array]()
            for coarse in line.witnesses:
                finer.append(self.zeros(np.int64))
                finer[-1][low:high] = coarse[line.low : line.high].repeat(times)
            line.last, line.other_thread, line.other_block = finer
            line.low, line.high, line.is_told = low, high, None
            self._histories.make_room(line.roster.refine(times))

    def cells_in(self, start: int, end: int) -> slice:
        start, end = self.memory.clip(start, end)
        return slice(start // self.grain, -(-end // self.grain))


class Histories:
    """Those of one launch, and its slices."""

    def __init__(self) -> None:
        self.by_memory: dict[Memory, History] = {}
        self._slices: list[Instruction] = []
        self.tasks = np.full(64, -1, np.int64)
        """By the slices' numbers, which start at 1."""
        self._on_rosters = 0
        """At most."""

    def begin_slice(self, instruction: Instruction) -> int:
        self._slices.append(structs.replace(instruction, op=_EXECUTED, lines=None))
        number = len(self._slices)
        if number == len(self.tasks):
            self.tasks = np.append(self.tasks, self.tasks)
        self.tasks[number] = instruction.task.id
        return number

    def slice_of(self, stamp: int) -> Instruction:
        return self._slices[(stamp >> SLICE_SHIFT) - 1]

    def task_of(self, stamps: Array) -> Array:
        """-1 for the stamp 0, which stands for no access."""
        tasks: Array = self.tasks[stamps >> SLICE_SHIFT]
        return tasks

    def of(self, memory: Memory, parts: list[Part]) -> History:
        grain, history = grain_of(parts), self.by_memory.get(memory)
        if history is None:
            history = self.by_memory[memory] = History(memory, grain, self)
        elif grain < history.grain:
            history.refine(grain)
        return history

    def make_room(self, growth: int) -> None:
        """A roster has grown. The longest go first: most are of tables that nobody writes."""
        self._on_rosters += growth
        if self._on_rosters > MOST_ON_ROSTERS:
            rosters = [line.roster for each in self.by_memory.values() for line in each.earlier]
            self._on_rosters = sum(each.size for each in rosters)
            rosters.sort(key=lambda each: each.size)
            while self._on_rosters > MOST_ON_ROSTERS * 3 // 4:
                self._on_rosters -= rosters[-1].size
                rosters.pop().forget(self.tasks)

    def forget_core(self, core: int) -> None:
        for memory in [each for each in self.by_memory if each.info.core == core]:
            del self.by_memory[memory]


def by_slice(stamps: Array) -> Iterator[Array]:
    """Indexes into the stamps: a group for each slice and site."""
    keys = stamps >> SLICE_SHIFT << THREAD_SHIFT | stamps % _SITES
    order = np.argsort(keys, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ()
