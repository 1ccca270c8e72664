"""One footprint's accesses, and an index that finds footprints by address."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from emulator.checks.clocks import NOTHING
from emulator.machine.instruction import Instruction, Task
from emulator.machine.layout import Layout, common_bytes
from emulator.machine.memory import NEVER
from emulator.machine.sites import Site

Accesses = dict[Hashable, Instruction]
"""The newest access of each site, task and pipe: whatever follows it follows the older ones."""

NARROW = 8
"""A footprint whose pitch is this many times its width is looked up by column."""
WITNESSES = 4
"""How many of the first, and of the last, blocks that have ended stand for a line that raced."""
NEWEST_LINES = 16
"""Of very many lines that touch one footprint from one pipe, so many are kept."""


class Role(NamedTuple):
    writes: bool
    atomic: str = ""


READS, WRITES = Role(False), Role(True)


class Cell:
    __slots__ = ("address", "layout", "most", "neighbours", "rare", "reads", "writes")

    def __init__(self, address: int, layout: Layout) -> None:
        self.address, self.layout = address, layout
        self.reads: Accesses = {}
        self.writes: Accesses = {}
        self.neighbours: tuple[Cell, ...] = ()
        """Overlapping cells. Two that are only ever read are not linked."""
        self.rare: Rare | None = None
        self.most = 4 * NEWEST_LINES
        """With more accesses than this, it is time to forget some."""

    def extras(self) -> Rare:
        if self.rare is None:
            self.rare = Rare()
        return self.rare

    def groups(self) -> list[tuple[Role, Accesses]]:
        groups = [(WRITES, self.writes), (READS, self.reads)]
        if self.rare:
            groups += [(Role(True, name), updates) for name, updates in self.rare.updates.items()]
        return groups

    def thin(self, site: Site, running: Collection[Task]) -> None:
        """Forget most ended blocks' accesses from a line that is known to race here. Otherwise
        each further block would be compared with all before it."""
        for _, accesses in self.groups():
            ended = [who for who, a in accesses.items() if a.site is site and a.task not in running]
            for who in ended[WITNESSES:-WITNESSES]:
                del accesses[who]

    def forget_old_lines(self) -> None:
        """What races with an older line of a pipe races with its newest too, so no race is lost,
        only more reports of it. Otherwise each line would be compared with all before it."""
        for accesses in (self.writes, self.reads):
            newer = Counter[Hashable]()
            for who, each in sorted(accesses.items(), key=lambda item: -item[1].issued):
                kind = each.task, each.op.pipe, getattr(each.op, "cached", False), each.site.polls
                newer[kind] += 1
                if newer[kind] > NEWEST_LINES:
                    del accesses[who]
        self.most = max(2 * (len(self.writes) + len(self.reads)), 4 * NEWEST_LINES)

    def all_writes(self) -> Iterator[Instruction]:
        yield from self.writes.values()
        for updates in self.rare.updates.values() if self.rare else ():
            yield from updates.values()


class Rare:
    """What only few cells need."""

    def __init__(self) -> None:
        self.updates: dict[str, Accesses] = {}
        """Atomic accesses, by the name under which they commute."""
        self.released = NOTHING
        """All that the scalar atomics on this cell knew."""
        self.observers: dict[Task, Instruction] = {}
        """Each task's latest poll or atomic, which saw every write before it."""


class Index:
    """Cells by address, in buckets as wide as the cells are long."""

    def __init__(self) -> None:
        self.levels: dict[int, dict[int, list[Cell]]] = {}
        self.columns: dict[tuple[int, int], dict[int, Index]] = {}
        """Tiles of a matrix all reach across the same addresses, so they are sorted by column
        first. The key is the pitch, and the power of two that bounds their width."""

    def __bool__(self) -> bool:
        return bool(self.levels or self.columns)

    def bucket(self, cell: Cell) -> list[Cell]:
        """The list in which a cell belongs."""
        index, layout = self, cell.layout
        low = cell.address + layout.low
        if layout.pitch > NARROW * layout.width:
            level = layout.width.bit_length()
            columns = self.columns.setdefault((layout.pitch, level), defaultdict(Index))
            index = columns[low % layout.pitch >> level]
        level = (layout.high - layout.low).bit_length()
        return index.levels.setdefault(level, {}).setdefault(low >> level, [])

    def overlapping(self, address: int, layout: Layout) -> list[Cell]:
        found: list[Cell] = []
        self.search(address, layout, found, NEVER)
        return found

    def search(self, address: int, layout: Layout, found: list[Cell], steps: int) -> int:
        """Adds the overlapping cells to `found`. Returns how many steps are left: if fewer than
        none, it gave up."""
        low, high = address + layout.low, address + layout.high
        for level, buckets in self.levels.items():
            near = range((low >> level) - 1, (high - 1 >> level) + 1)
            for number in near if len(near) <= len(buckets) else buckets:
                bucket = buckets.get(number, ())
                if (steps := steps - 1 - len(bucket)) < 0:
                    return steps
                for cell in bucket:
                    at, other = cell.address, cell.layout
                    hulls_meet = at + other.low < high and low < at + other.high
                    if hulls_meet and common_bytes(layout, address, other, at):
                        found.append(cell)
        for (pitch, level), columns in self.columns.items():
            reach = layout.reach_within(pitch)
            for number in _columns_near(low, reach, pitch, level, columns):
                if number in columns:
                    steps = columns[number].search(address, layout, found, steps)
                if (steps := steps - 1) < 0:
                    return steps
        return steps


def _columns_near(
    low: int, reach: int, pitch: int, level: int, used: Collection[int]
) -> Iterable[int]:
    """The columns in which a tile can start, and still meet `reach` bytes from `low`."""
    reach += 1 << level
    if reach >= pitch or reach >> level > len(used):
        return used
    first = (low - (1 << level)) % pitch
    last = (first + reach) % pitch
    if first <= last:
        return range(first >> level, (last >> level) + 1)
    return {*range(first >> level, (pitch >> level) + 1), *range((last >> level) + 1)}
