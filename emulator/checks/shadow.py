"""Remembers who touched which bytes of a memory during a launch.

A kernel touches the same few footprints again and again, so each distinct footprint is one cell,
found by hashing however masked or strided it is, and linked once to the cells that it overlaps.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator

from emulator.checks.clocks import NOTHING
from emulator.machine.instruction import Instruction, Task
from emulator.machine.layout import Layout, common_bytes

Accesses = dict[Hashable, Instruction]
"""The newest access of each site, task and pipe: whatever follows it follows the older ones."""

NARROW = 8
"""A footprint whose pitch is this many times its width is looked up by column."""


class Cell:
    __slots__ = ("address", "layout", "neighbours", "rare", "reads", "watchers", "writes")

    def __init__(self, address: int, layout: Layout) -> None:
        self.address, self.layout = address, layout
        self.reads: Accesses = {}
        self.writes: Accesses = {}
        self.neighbours: tuple[Cell, ...] | list[Cell] = ()
        """Overlapping cells. Two that are only ever read are not linked."""
        self.watchers: list[Cell] | None = None
        """Neighbours whose `settled` rests on this cell staying untouched."""
        self.rare: Rare | None = None

    def extras(self) -> Rare:
        if self.rare is None:
            self.rare = Rare()
        return self.rare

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
        self.settled: set[Hashable] = set()
        """Kinds of access known to be ordered after everything in the neighbours."""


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
        found, low, high = [], address + layout.low, address + layout.high
        for level, buckets in self.levels.items():
            near = range((low >> level) - 1, (high - 1 >> level) + 1)
            for number in near if len(near) <= len(buckets) else buckets:
                for cell in buckets.get(number, ()):
                    at, other = cell.address, cell.layout
                    hulls_meet = at + other.low < high and low < at + other.high
                    if hulls_meet and common_bytes(layout, address, other, at):
                        found.append(cell)
        for (pitch, level), columns in self.columns.items():
            reach = layout.reach_within(pitch)
            for number in _columns_near(low, reach, pitch, level, columns):
                if number in columns:
                    found += columns[number].overlapping(address, layout)
        return found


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


class Shadow:
    def __init__(self) -> None:
        self.cells: dict[tuple[int, Layout], Cell] = {}
        self.written = Index()
        self._read = Index()
        self.is_written = False
        self.early_reads: dict[tuple[int, Layout, Hashable], Instruction] = {}
        """Reads before the first write. An input is never written, so they rarely need cells."""

    def add_read(self, address: int, layout: Layout) -> Cell:
        cell = self.cells[address, layout] = Cell(address, layout)
        self._link(cell, self.written.overlapping(address, layout))
        self._read.bucket(cell).append(cell)
        return cell

    def add_write(self, address: int, layout: Layout) -> Cell:
        """The cell for a footprint that is written for the first time."""
        if not self.is_written:
            self.is_written = True
            for (at, shape, who), read in self.early_reads.items():
                (self.cells.get((at, shape)) or self.add_read(at, shape)).reads[who] = read
            self.early_reads.clear()
        cell = self.cells.get((address, layout))
        if cell is None:
            cell = self.cells[address, layout] = Cell(address, layout)
            if found := self.written.overlapping(address, layout):
                self._link(cell, found)
        if self._read:
            linked = {cell, *cell.neighbours}
            self._link(
                cell, [c for c in self._read.overlapping(address, layout) if c not in linked]
            )
        self.written.bucket(cell).append(cell)
        return cell

    def forget_covered(self, cell: Cell) -> None:
        """Drop the cells inside one that was just written and compared with them. Whatever could
        race with their accesses now races with that write, or follows both."""
        layout, kept = cell.layout, []
        low, high = cell.address + layout.low, cell.address + layout.high
        for other in cell.neighbours:
            at, shape = other.address, other.layout
            if not (layout.dense and low <= at + shape.low and at + shape.high <= high):
                kept.append(other)
                continue
            del self.cells[at, shape]
            for index in (self.written, self._read):
                if other in (bucket := index.bucket(other)):
                    bucket.remove(other)
            for third in other.neighbours:
                if third is not cell:
                    third.neighbours = [one for one in third.neighbours if one is not other]
        cell.neighbours = kept

    def _link(self, cell: Cell, others: list[Cell]) -> None:
        for other in others:
            for one, another in ((cell, other), (other, cell)):
                if isinstance(one.neighbours, list):
                    one.neighbours.append(another)
                else:
                    one.neighbours = [another]
                if one.rare:
                    one.rare.settled.clear()
