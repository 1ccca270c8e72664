"""Races of threads with pipes and with the scalar unit, and what a DCache does to their bytes.

The checks of other instructions get a stand-in for some threads' accesses, but only when such an
instruction comes near them: a million scattered accesses are too many for a shadow.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec import structs

from emulator.checks.cells import READS, Cell, Role
from emulator.checks.coherence import Coherence
from emulator.checks.ordering import Ordering
from emulator.checks.race_reports import RaceReports
from emulator.checks.races import Races
from emulator.checks.shadow import Shadow
from emulator.checks.stream_races import StreamRaces
from emulator.checks.threads.handovers import Handovers
from emulator.checks.threads.older_pairs import report_uncompared
from emulator.checks.threads.stamps import SLICE_SHIFT, row_of, thread_of
from emulator.checks.threads.witnesses import Histories, History, Line, by_slice
from emulator.isa.simt import WRITES, Part, access_of
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import DTYPES, UINT8, Array
from emulator.machine.instruction import Access, Instruction, Kind, Operation, Task
from emulator.machine.layout import Layout, Scattered, Strided, packed
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory
from emulator.machine.profiles import Pipe, Space
from emulator.machine.scalar_runs import RunObserver, Series

_KINDS = Kind.DATA, Kind.SCALAR


class Footprint(Operation):
    """Some of the accesses that one site of one slice made."""

    pipe = Pipe.V

    def __init__(self, access: Access) -> None:
        assert access.site is not None
        self.sites = (access.site,)
        self.declare(access)


def _stand_in(slice_: Instruction, access: Access, buffer: Buffer, address: int) -> Instruction:
    return structs.replace(slice_, op=Footprint(access), operands=((buffer, address),), lines=None)


class Others(NamedTuple):
    """The checks of other instructions."""

    ordering: Ordering
    races: Races
    reports: RaceReports
    coherence: Coherence
    stream_races: StreamRaces


class OtherUnits(RunObserver):
    def __init__(
        self, machine: Machine, others: Others, histories: Histories, handovers: Handovers
    ) -> None:
        self._handovers = handovers
        self._machine, self._others, self._histories = machine, others, histories
        self._shadows = others.races.shadows
        self._awaited: dict[Task, int] = {}
        """The stamp of the latest signal from its threads that each task's scalar unit has read."""
        for kind in _KINDS:
            machine.on_execute[kind].insert(0, self._before)

    def close(self) -> None:
        for kind in _KINDS:
            self._machine.on_execute[kind].remove(self._before)

    def take_signals(self, instruction: Instruction, memory: Memory, parts: list[Part]) -> None:
        if memory.space is Space.GM and self._is_used(memory):
            for part in parts:
                self._handovers.to_threads(instruction, self._shadows[memory], part)

    def _is_used(self, memory: Memory) -> bool:
        return memory in self._shadows or memory in self._shadows.backlog.logs

    def check(self, instruction: Instruction, history: History, parts: list[Part]) -> None:
        """Compares a slice with what other instructions have done."""
        memory, others = history.memory, self._others
        if memory.space is Space.GM:
            writes = any(line.role.writes for line in history.earlier)
            others.stream_races.of_threads[memory] = _Footprints(history, self._histories), writes
        if not self._is_used(memory):
            return
        for part in parts:
            rivals = list(self._rivals(instruction, self._shadows[memory], part))
            if rivals or others.coherence.has_dirtied(memory):
                access = access_of(part)
                access.operand, buffer = 0, instruction.operands[part.stream.operand][0]
                stand_in = _stand_in(instruction, access, buffer, 0)
                for earlier, cell, wrote in rivals:
                    others.reports.race(earlier, cell, wrote, stand_in, access)
                others.coherence.bypassed(stand_in)

    def _rivals(
        self, instruction: Instruction, shadow: Shadow, part: Part
    ) -> Iterator[tuple[Instruction, Cell, bool]]:
        """The accesses within a part's reach that nothing orders before it."""
        action, writes = part.stream.action, part.stream.action in WRITES
        if not (writes or shadow.is_written):
            return
        low, high = int(part.offsets.min()), int(part.offsets.max()) + part.stream.size
        reach = Access(part.stream.operand, _Hull(low, high), writes=writes)
        if shadow.deferred and shadow.deferred.may_meet(instruction, reach):
            shadow.enter_deferred()
        for cell, role, earlier in _accesses_in(shadow, reach):
            commutes = role.atomic == "scalar" and action == "atomic"
            if commutes or isinstance(earlier.op, Footprint) or _is_signal(earlier, action):
                continue
            if _is_awaited(earlier, part.stream.use):
                continue
            if self._others.races.races_with(earlier, cell, role.writes, instruction, reach):
                yield earlier, cell, role.writes

    def vouches_for(self, run: Sequence[Series]) -> bool:
        for each in run:
            if history := self._histories.by_memory.get(each.buffer.memory):
                first = each.instruction(each.low, each.ticks[0], 0, b"")
                if each.site.polls or each.site.volatile:
                    return False
                self._approach(first, history, each.low, each.high, each.writes)
        return True

    def _before(self, instruction: Instruction) -> None:
        for access in instruction.op.accesses:
            (buffer, _), start, end = instruction.placed(access)
            if history := self._histories.by_memory.get(buffer.memory):
                if instruction.op.pipe is Pipe.S and access in instruction.op.reads:
                    self._handovers.from_threads(instruction, buffer.memory, start)
                self._approach(instruction, history, start, end, access.writes)

    def _approach(
        self, other: Instruction, history: History, start: int, end: int, writes: bool
    ) -> None:
        """Gives the shadow whatever threads have done to the bytes that an instruction uses."""
        is_cached = getattr(other.op, "cached", False)
        if is_cached:
            start, end = start - start % LINE, end + -end % LINE
        span = history.cells_in(start, end)
        for line in [each for each in history.earlier if writes or each.role.writes]:
            history.settle()
            if line.high <= span.start or span.stop <= max(line.low, span.start):
                continue
            if _is_awaited(other, line.role.use):
                continue
            if is_cached or not _is_signal(other, line.role.action):
                self._tell(history, line, span, other)
            elif line.role.writes and not writes:
                stamp = int(line.last[span].max())
                if self._histories.task_of(np.array(stamp)) == other.task.id:
                    self._awaited[other.task] = max(stamp, self._awaited.get(other.task, 0))

    def _tell(self, history: History, line: Line, span: slice, other: Instruction) -> None:
        task = other.task
        if line.is_told is None:
            line.is_told = history.zeros(np.bool_)
        if line.is_told[span].all():
            return
        untold = np.flatnonzero(~line.is_told[span] & (line.last[span] != 0)) + span.start
        line.is_told[span] = True
        for cells, stamps in self._users(line, untold, other):
            is_news = stamps != 0
            if awaited := self._awaited.get(task):
                is_news &= (stamps > awaited) | (self._histories.task_of(stamps) != task.id)
            is_known = self._handovers.are_known(task, stamps[is_news])
            line.is_told[cells[is_news][is_known]] = False  # Another task may not know.
            is_news[is_news] = ~is_known
            for stand_in in _stand_ins(
                history, self._histories, line, cells[is_news], stamps[is_news]
            ):
                _remember(self._shadows[history.memory], stand_in)

    def _users(self, line: Line, cells: Array, other: Instruction) -> Iterator[tuple[Array, Array]]:
        """Cells and stamps, the newest last. A slice has one stamp for each cell."""
        if not line.role.is_exclusive and len(shared := cells[line.other_block[cells] != 0]):
            if not self._handovers.follows(other, line.roster.forgotten):
                report_uncompared(self._machine.findings, other, line.site, other.site)
            used, stamps = line.roster.users(shared, 0, self._histories.tasks)
            order = np.lexsort((stamps, used))
            used, stamps = used[order], stamps[order]
            is_last = (np.diff(used, append=-1) | np.diff(stamps >> SLICE_SHIFT, append=0)) != 0
            yield used[is_last], stamps[is_last]
        yield cells, line.other_block[cells]
        yield cells, line.last[cells]


@dataclass
class _Footprints:
    """All that a launch's threads did to a memory."""

    history: History
    histories: Histories

    def __iter__(self) -> Iterator[Instruction]:
        self.history.settle()
        for line in self.history.earlier:
            cells = line.last[line.low : line.high].nonzero()[0] + line.low
            yield from _stand_ins(self.history, self.histories, line, cells, line.last[cells])


class _Hull(Strided):
    """A range of bytes, however long."""

    def __init__(self, low: int, high: int) -> None:
        super().__init__(UINT8, (1,), offset=low)
        self.high = high


def _stand_ins(
    history: History, histories: Histories, line: Line, cells: Array, stamps: Array
) -> Iterator[Instruction]:
    """One for each slice and site among the stamps. `cells` are sorted."""
    dtype = DTYPES[f"uint{8 * history.grain}"]
    for group in by_slice(stamps):
        own, first, stamp = cells[group], int(cells[group[0]]), int(stamps[group[0]])
        slice_, stream = histories.slice_of(stamp), line.stream_of(stamp)
        layout: Layout = packed(dtype, len(own))
        if own[-1] - first >= len(own):
            layout = Scattered(dtype, (own - first) * history.grain)
        access = Access(
            0,
            layout,
            writes=line.role.writes,
            atomic="scalar" if line.role.action == "atomic" else "",
            site=stream.site,
            steps=row_of(stamps[group]) + 1,
            threads=thread_of(stamps[group]),
        )
        yield _stand_in(slice_, access, slice_.operands[stream.operand][0], first * history.grain)


def _accesses_in(shadow: Shadow, reach: Access) -> Iterator[tuple[Cell, Role, Instruction]]:
    """Those that conflict with an access at address 0, as far as their kinds go."""
    if not reach.writes:
        cells = shadow.written.overlapping(0, reach.layout)
    else:
        cells = shadow.around(Cell(0, reach.layout))
        for (address, layout, _), read in shadow.early_reads.items():
            if address + layout.low < reach.high and reach.low < address + layout.high:
                yield Cell(address, layout), READS, read
    for cell in dict.fromkeys(cells):
        for role, accesses in cell.groups():
            if role.writes or reach.writes:
                yield from ((cell, role, each) for each in accesses.values())


def _remember(shadow: Shadow, stand_in: Instruction) -> None:
    """As `Races.enter` does, but the threads have been compared with all that came before."""
    (access,), address = stand_in.op.accesses, stand_in.operands[0][1]
    cell = shadow.cells.get((address, access.layout))
    if cell is None:
        if (cell := shadow.cell_for(stand_in, access, address)) is None:
            return
    elif access.writes and not any(cell.all_writes()):
        shadow.add_write(address, access.layout)
    accesses = cell.writes if access.writes else cell.reads
    if access.atomic:
        accesses = cell.extras().updates.setdefault(access.atomic, {})
    accesses[stand_in.site_of(access), stand_in.task, Pipe.V] = stand_in
    if shadow.crowd:
        shadow.crowd.add(stand_in, cell, Role(access.writes, access.atomic))


def _is_awaited(other: Instruction, use: str) -> bool:
    """Whether a scalar unit writes a flag in GM that a thread's loop waits for."""
    is_scalar = use == "waits" and other.op.pipe is Pipe.S
    return is_scalar and other.operands[0][0].memory.space is Space.GM


def _is_signal(other: Instruction, action: str) -> bool:
    """Whether the scalar unit and a thread talk through a flag, which is meant to be shared."""
    site = other.site
    is_flag = action in ("fresh load", "fresh store", "atomic", "publish")
    return is_flag and other.op.pipe is Pipe.S and (site.polls or site.volatile)
