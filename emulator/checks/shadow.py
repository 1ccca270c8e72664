"""Remembers who touched which bytes of a memory during a launch.

A kernel touches the same few footprints again and again, so each distinct footprint is one cell,
found by hashing however masked or strided it is, and linked once to the cells that it overlaps.
Where the links would be too many, a `Crowd` takes their place.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from emulator.checks.backlog import Backlog
from emulator.checks.cells import WRITES, Cell, Index, Role
from emulator.checks.crowd import Crowd, Judge, Rival
from emulator.checks.deferred import Deferred
from emulator.machine.instruction import Access, Instruction, Task
from emulator.machine.layout import Layout
from emulator.machine.memory import NEVER, Memory

MOST_NEIGHBOURS = 16
MOST_STEPS = 512
"""In the search for a new cell's neighbours."""
FIRST_STEPS = 64
MOST_EDGES = 4096


@dataclass
class NewWrites:
    """Picks the writes to some bytes that are not old. A line's older writes must be old too."""

    task: Task
    address: int
    layout: Layout
    is_old: Callable[[Instruction], bool]
    writes: bool = False

    def minds(self, role: Role) -> bool:
        return role.writes

    def follows_all_up_to(self, earlier: Instruction, role: Role) -> bool:
        return self.is_old(earlier)

    def is_rival(self, other: Rival) -> bool:
        return not self.is_old(other.instruction)

    def adds_nothing(self, rival: Rival, previous: Rival) -> bool:
        return False


class NewConflicts(NewWrites):
    """For an access that `writes`, the reads too."""

    def minds(self, role: Role) -> bool:
        return role.writes or self.writes


class Shadow:
    def __init__(self) -> None:
        self.cells: dict[tuple[int, Layout], Cell] = {}
        self._written, self._read = Index(), Index()
        self.is_written = False
        self.early_reads: dict[tuple[int, Layout, Hashable], Instruction] = {}
        """Reads before the first write. An input is never written, so they rarely need cells."""
        self._early_writes: list[tuple[Instruction, Access]] = []
        """The pipes' writes, until one meets another access. An output rarely needs cells."""
        self._edges = [-NEVER, -NEVER, NEVER, NEVER]
        """The starts and ends of what those have covered, in order."""
        self.crowd: Crowd | None = None
        self.deferred: Deferred | None = None
        self.defers = True
        """Until deferred accesses have had to be entered."""

    def __iter__(self) -> Iterator[Instruction]:
        """At least one access for each footprint and role."""
        yield from self.early_reads.values()
        yield from (write for write, _ in self._early_writes)
        for cell in self.cells.values():
            for _, accesses in cell.groups():
                yield from accesses.values()

    @property
    def written(self) -> Index:
        if self._early_writes:
            self._enter_early_writes()
        return self._written

    def cell_for(self, instruction: Instruction, access: Access, address: int) -> Cell | None:
        """For a footprint that is not among `cells`. None if it is kept as an early write."""
        if (
            access.writes
            and instruction.op.pipe
            and not (self.cells or self.early_reads or access.atomic)
            and self._covers_anew(address + access.low, address + access.high)
        ):
            self._early_writes.append((instruction, access))
            self.is_written = True
            return None
        if self._early_writes:
            self._enter_early_writes()
            if cell := self.cells.get((address, access.layout)):
                return cell
        return (self.add_write if access.writes else self.add_read)(address, access.layout)

    def _covers_anew(self, start: int, end: int) -> bool:
        edges = self._edges
        at = bisect(edges, start)
        if at % 2 or not start < end <= edges[at] or len(edges) > MOST_EDGES:
            return False
        if edges[at - 1] < start:
            edges[at:at] = start, end
        elif end < edges[at]:
            edges[at - 1] = end
        else:
            del edges[at - 1 : at + 1]
        return True

    def _enter_early_writes(self) -> None:
        writes, self._early_writes = self._early_writes, []
        for write, access in writes:
            cell = self.add_write(write.operands[access.operand][1], access.layout)
            cell.writes[write.site, write.task, write.op.pipe] = write
            if self.crowd:
                self.crowd.add(write, cell, WRITES)

    def add_read(self, address: int, layout: Layout) -> Cell:
        cell = self.cells[address, layout] = Cell(address, layout)
        self._link(cell, self._written)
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
            self._link(cell, self._written)
        if self._read:
            self._link(cell, self._read)
        self._written.bucket(cell).append(cell)
        return cell

    def around(self, cell: Cell) -> list[Cell]:
        """All cells that overlap one, and itself."""
        indexes = self.written, self._read
        return [one for index in indexes for one in index.overlapping(cell.address, cell.layout)]

    def cells_with(self, wanted: NewWrites) -> list[Cell]:
        """At least those cells that hold one of the writes."""
        if not self.crowd:
            return self.written.overlapping(wanted.address, wanted.layout)
        return list(dict.fromkeys(rival.cell for rival in self.rivals(self.crowd, wanted)))

    def has_rival(self, judge: Judge) -> bool:
        if not self.crowd:
            if (found := self._rivals_by_address(judge, MOST_STEPS)) is not None:
                return bool(found)
            self._become_crowded()
        assert self.crowd
        return bool(self.rivals(self.crowd, judge))

    def enter_deferred(self) -> None:
        deferred, self.deferred, self.defers = self.deferred, None, False
        for one in sorted(deferred or (), key=lambda one: one.issued):
            access, who = one.op.accesses[0], (one.site, one.task, one.op.pipe)
            place = one.operands[0][1], access.layout
            cell = self.cells.get(place)
            if access.writes and not (cell and cell.writes):
                cell = self.add_write(*place)
            cell = cell or self.add_read(*place)
            accesses = cell.writes if access.writes else cell.reads
            if accesses.get(who, one).issued <= one.issued:
                accesses[who] = one
        if self.crowd:
            self._become_crowded()  # Its trails are in the order of time.

    def rivals(self, crowd: Crowd, judge: Judge) -> list[Rival]:
        """Searches by time and by address in turns, and so takes about as long as the quicker."""
        steps = FIRST_STEPS
        while True:
            if (found := crowd.rivals(judge, steps)) is not None:
                return found
            if (found := self._rivals_by_address(judge, steps)) is not None:
                return found
            steps *= 4

    def _rivals_by_address(self, judge: Judge, steps: int) -> list[Rival] | None:
        cells: list[Cell] = []
        for index in (self.written, self._read) if judge.writes else (self.written,):
            if (steps := index.search(judge.address, judge.layout, cells, steps)) < 0:
                return None
        others = []
        for cell in dict.fromkeys(cells):
            for role, accesses in cell.groups():
                if judge.minds(role):
                    if (steps := steps - len(accesses)) < 0:
                        return None
                    others += [Rival(earlier, cell, role) for earlier in accesses.values()]
        return list(filter(judge.is_rival, others))

    def _link(self, cell: Cell, index: Index) -> None:
        if self.crowd or not index:
            return
        found: list[Cell] = []
        is_crowded = index.search(cell.address, cell.layout, found, MOST_STEPS) < 0
        if found:
            linked = {cell, *cell.neighbours}
            for other in found:
                if other not in linked:
                    cell.neighbours += (other,)
                    other.neighbours += (cell,)
                is_crowded |= len(other.neighbours) > MOST_NEIGHBOURS
        if is_crowded or len(cell.neighbours) > MOST_NEIGHBOURS:
            self._become_crowded()

    def _become_crowded(self) -> None:
        self.crowd, known = Crowd(), []
        for cell in self.cells.values():
            cell.neighbours = ()
            known += [
                Rival(one, cell, role) for role, all_ in cell.groups() for one in all_.values()
            ]
        for access in sorted(known, key=lambda access: access.instruction.executed):
            self.crowd.add(*access)


class Shadows(dict[Memory, Shadow]):
    """Made on first use. Until then, a memory's scalar accesses may wait in the backlog."""

    def __init__(self) -> None:
        self.backlog = Backlog()
        self.catch_up: Callable[[Memory], None] = lambda memory: None

    def __missing__(self, memory: Memory) -> Shadow:
        self.start(memory)
        return self[memory]

    def start(self, memory: Memory) -> None:
        """From now on, each access to the memory is checked as it happens."""
        if memory not in self:
            self[memory] = Shadow()
            if memory in self.backlog.logs:
                self.catch_up(memory)
