"""A window of ticks squeezed into columns: a lane per pipe of the focused core, or per core."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from msgspec import Struct, field

from ascdbg.debugger.breakpoints import AtNan
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.stops import position_of
from ascdbg.views.activity import Executed, Issued, entries_between, happenings
from ascdbg.views.rows import BAD, BUSY, CHANGED, GOOD, HEADING, QUIET, Part, Row, row
from emulator.history.recording import SegmentEntry, untrusted
from emulator.machine.instruction import Kind

DETAILED_TICKS = 8000
"""A wider window is drawn from the summaries of its segments, which know cores but not pipes."""
LABEL_WIDTH = 6
_COLUMNS_PER_NUMBER = 16


class Cell(IntEnum):
    """What a lane did during a column. The highest shows."""

    IDLE = 0
    STALL = 1
    ISSUE = 2
    SIGNAL = 3
    """A set or an unlock."""
    WAIT = 4
    """A wait, a lock or a barrier went through."""
    WORK = 5


class Flag(IntEnum):
    """What lies in a column. The highest shows."""

    NONE = 0
    BREAKPOINT = 1
    BOOKMARK = 2
    FINDING = 3


LOOKS: dict[Cell, tuple[str, str]] = {
    Cell.IDLE: (" ", ""),
    Cell.STALL: ("░", "dim red"),
    Cell.ISSUE: ("·", QUIET),
    Cell.SIGNAL: ("↑", GOOD),
    Cell.WAIT: ("↓", CHANGED),
    Cell.WORK: ("█", BUSY),
}
FLAG_LOOKS: dict[Flag, tuple[str, str]] = {
    Flag.NONE: ("─", QUIET),
    Flag.BREAKPOINT: ("●", "red"),
    Flag.BOOKMARK: ("◆", CHANGED),
    Flag.FINDING: ("!", BAD),
}

_CELLS = {
    **dict.fromkeys((Kind.SET_FLAG, Kind.UNLOCK, Kind.CROSS_SET), Cell.SIGNAL),
    **dict.fromkeys((Kind.WAIT_FLAG, Kind.LOCK, Kind.CROSS_WAIT, Kind.BARRIER), Cell.WAIT),
}


class Lane(NamedTuple):
    name: str
    core: int
    """The first, if the lane stands for several."""
    cells: list[Cell]


class Link(NamedTuple):
    """From a set to its wait, or from an unlock to the next lock. Lanes are indexes."""

    title: str
    from_lane: int
    from_tick: int
    to_lane: int
    to_tick: int


class Chart(Struct):
    first: int
    last: int
    """Ticks; both are inside."""
    columns: int
    now: int
    by_core: bool
    cores: int = 1
    """How many the lanes stand for."""
    lanes: list[Lane] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)

    def column_of(self, tick: int) -> int:
        """The first column of a tick. Ticks outside the window lie outside the columns."""
        return (tick - self.first) * self.columns // (self.last - self.first + 1)

    def tick_of(self, column: int) -> int:
        """The tick that a click on a column goes to."""
        length = self.last - self.first + 1
        return self.first + (((column + 1) * length - 1) // self.columns)

    def span(self, start: int, end: int) -> range:
        """The columns of the ticks from `start` to `end`."""
        start, end = max(start, self.first), min(end, self.last)
        low = self.column_of(start)
        high = max(self.column_of(end + 1), self.column_of(end) + 1)
        return range(low, high) if start <= end else range(0)

    def paint(self, lane: int, start: int, end: int, cell: Cell) -> None:
        cells = self.lanes[lane].cells
        # A tick may be several columns wide, and two arrows would read as two sets.
        for column in self.span(start, end)[: None if cell in (Cell.WORK, Cell.STALL) else 1]:
            cells[column] = max(cells[column], cell)

    def flag(self, tick: int, flag: Flag) -> None:
        for column in self.span(tick, tick)[:1]:
            self.flags[column] = max(self.flags[column], flag)


def chart(
    debugger: Debugger,
    first: int,
    last: int,
    columns: int,
    *,
    by_core: bool = False,
    most_lanes: int = 16,
) -> Chart:
    """A wide window is always by core. Beyond `most_lanes`, neighbouring cores share a lane."""
    recording, first, columns = debugger.recording, max(first, 1), max(columns, 1)
    last = max(last, first)
    is_wide = last - first >= DETAILED_TICKS
    made = Chart(first, last, columns, debugger.tick, by_core or is_wide)
    made.flags = [Flag.NONE] * columns
    entries = entries_between(recording, first, last)
    with untrusted():
        if made.by_core:
            _draw_cores(debugger, made, entries, max(most_lanes, 1), is_wide)
        else:
            _draw_pipes(debugger, made, entries)
        for tick in _breakpoint_ticks(debugger, made, entries, is_wide):
            made.flag(tick, Flag.BREAKPOINT)
    for mark in debugger.bookmarks.values():
        with suppress(IndexError):  # It may lie outside a branch.
            entry = recording.segment_at(position := position_of(mark.cursor))
            if first <= entry.end_tick and entry.start_tick <= last:
                tick = entry.end_tick if is_wide else debugger.timeline.tick_at(position)
                made.flag(min(tick, last) if is_wide else max(tick, 1), Flag.BOOKMARK)
    for finding in recording.findings.values():
        made.flag(max(finding.tick, 1), Flag.FINDING)
    return made


def _draw_pipes(debugger: Debugger, made: Chart, entries: list[SegmentEntry]) -> None:
    pipes = debugger.settle().core(debugger.core).pipes
    made.lanes = [Lane(pipe.name, debugger.core, [Cell.IDLE] * made.columns) for pipe in pipes]
    lane_of = {pipe: lane for lane, pipe in enumerate(pipes)}
    for happening in happenings(debugger, entries, debugger.core):
        one = happening.instruction
        lane = lane_of.get(one.op.pipe)
        if lane is None:
            continue
        if isinstance(happening, Issued):
            made.paint(0, one.issued, one.issued, Cell.ISSUE)
        elif isinstance(happening, Executed):
            made.paint(lane, one.executed, one.executed, _CELLS.get(one.op.kind, Cell.WORK))
            source = happening.supplier
            if source and source.executed <= made.last and made.first <= one.executed:
                title = f"{source.op.title} → {one.op.title}"
                ends = lane_of[source.op.pipe], source.executed, lane, one.executed
                made.links.append(Link(title, *ends))
        else:
            made.paint(lane, happening.start + 1, happening.end, Cell.STALL)


def _draw_cores(
    debugger: Debugger, made: Chart, entries: list[SegmentEntry], most_lanes: int, is_wide: bool
) -> None:
    cores = sorted(
        {*debugger.timeline.cores_of(debugger.launch)}.union(*(e.summary.activity for e in entries))
    )
    made.cores, size = len(cores), -(-len(cores) // most_lanes)
    groups = [cores[start : start + size] for start in range(0, len(cores), size)]
    made.lanes = [
        Lane(
            f"{group[0]}{f'-{group[-1]}' * (len(group) > 1)}", group[0], [Cell.IDLE] * made.columns
        )
        for group in groups
    ]
    lane_of = {core: lane for lane, group in enumerate(groups) for core in group}
    if is_wide:
        busy = defaultdict[range, set[int]](set)
        for entry in entries:
            busy[made.span(entry.start_tick + 1, entry.end_tick)].update(entry.summary.activity)
        for columns, active in busy.items():
            for lane in {lane_of[core] for core in active}:
                made.lanes[lane].cells[columns.start : columns.stop] = [Cell.WORK] * len(columns)
        return
    for happening in happenings(debugger, entries):
        one = happening.instruction
        lane = lane_of[one.task.core]
        if isinstance(happening, Issued):
            made.paint(lane, one.issued, one.issued, Cell.ISSUE)
        elif isinstance(happening, Executed):
            made.paint(lane, one.executed, one.executed, Cell.WORK)
        elif one.op.kind is Kind.CROSS_WAIT:
            made.paint(lane, happening.start + 1, happening.end, Cell.STALL)


def _breakpoint_ticks(
    debugger: Debugger, made: Chart, entries: list[SegmentEntry], is_wide: bool
) -> Iterator[int]:
    """Where a breakpoint may stop. Conditions and `nan` need a replay, so they are not tested."""
    timeline = debugger.timeline
    for one in debugger.breakpoints.values():
        trigger, core = one.trigger, one.settings.core
        if not one.settings.enabled or isinstance(trigger, AtNan):
            continue
        for entry in entries[:: max(len(entries) // (4 * made.columns), 1)]:
            if not trigger.may_fire(timeline, entry):
                continue
            if is_wide:
                yield max(entry.start_tick + 1, made.first)
                continue
            for index, event, tick in timeline.events(entry.start, entry.end):
                if made.first <= max(tick, 1) <= made.last:
                    stop = trigger.fires(timeline, index, event, tick)
                    is_shown = stop and (made.by_core or stop.core == debugger.core)
                    if stop and is_shown and core in (None, stop.core):
                        yield max(tick, 1)


def chart_rows(made: Chart) -> list[Row]:
    """A ruler, then the lanes, each `LABEL_WIDTH` + `columns` wide. `▼` is the current tick, and
    the link nearest to it is drawn as a line, and named in the last row."""
    rows = [row((("core" if made.by_core else "tick").ljust(LABEL_WIDTH), QUIET), *_ruler(made))]
    looks = [[LOOKS[cell] for cell in lane.cells] for lane in made.lanes]
    link = min(made.links, key=lambda one: abs(one.to_tick - made.now), default=None)
    if link:
        _draw_link(made, link, looks)
    for lane, parts in zip(made.lanes, looks, strict=True):
        command = f"core {lane.core}" if made.by_core else None
        label = lane.name[: LABEL_WIDTH - 1].ljust(LABEL_WIDTH)
        rows.append(row((label, HEADING), *parts, command=command))
    if link:
        label, ticks = "link".ljust(LABEL_WIDTH), f"ticks {link.from_tick} → {link.to_tick}"
        go = f"goto {link.from_tick}"
        rows.append(row((label, QUIET), (link.title, GOOD), command=go, asides=[ticks]))
    return rows


def _ruler(made: Chart) -> list[Part]:
    """Round ticks are numbered wherever nothing else lies."""
    ruler: list[Part] = [FLAG_LOOKS[flag] for flag in made.flags]
    for column in made.span(max(made.now, 1), max(made.now, 1))[:1]:
        ruler[column] = ("▼", "bold yellow")
    least = (made.last - made.first + 1) * _COLUMNS_PER_NUMBER / made.columns
    step = next(n * 10**power for power in count() for n in (1, 2, 5) if n * 10**power >= least)
    for tick in range(-(-made.first // step) * step, made.last + 1, step):
        label, start = f"┬{tick}", made.column_of(tick)
        if ruler[start : start + len(label)] == [FLAG_LOOKS[Flag.NONE]] * len(label):
            ruler[start : start + len(label)] = [(character, QUIET) for character in label]
    return ruler


def _draw_link(made: Chart, link: Link, looks: list[list[tuple[str, str]]]) -> None:
    """Across from the signal, then up or down to the wait, over cells that hold nothing."""
    low, high = sorted((link.from_lane, link.to_lane))
    path = {(link.from_lane, c): "─" for c in made.span(link.from_tick, link.to_tick - 1)}
    for column in made.span(link.to_tick, link.to_tick)[:1]:
        path |= {(lane, column): "│" for lane in range(low + 1, high)}
        path[link.from_lane, column] = "╮" if link.from_lane < link.to_lane else "╯"
    for (lane, column), glyph in path.items():
        if made.lanes[lane].cells[column] <= Cell.STALL:
            looks[lane][column] = (glyph, GOOD)
