"""Breakpoints: which events of the log each kind stops at."""

from __future__ import annotations

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ascdbg.debugger.inner_watches import (
    first_not_finite,
    made_by_thread,
    steps_not_finite,
    stores_not_finite,
)
from ascdbg.debugger.stops import Reason, Stop, after, before
from emulator.history import moments
from emulator.history.inner_threads import OPENING, is_launch_of_threads
from emulator.history.inside import Inside
from emulator.history.recording import SegmentEntry
from emulator.history.schema import SavedBreakpoint
from emulator.history.timeline import Timeline
from emulator.isa.simt import Threads
from emulator.isa.vector.elementwise import Elementwise
from emulator.machine.dtypes import Array
from emulator.machine.events import Bind, Enter, Event, Line, Note
from emulator.machine.instruction import Access, Instruction, Operation
from emulator.machine.profiles import Pipe
from emulator.machine.sites import KERNEL_EXIT, Site, source_line

MAX_LINE = 1000

_QUERIES = re.compile(
    r"get(sub)?block(idx|id|num)|get(taskr|saturation|system|sys)\w+|getctrl(spr)?"
    r"|get(coreid|size|length|phyaddr|storeatomicconfig)|setglobalbuffer|reinterpretcast"
)
_SYNONYMS = {"setatomicnone": "disabledmaatomic", "datacachecleanandinvalid": "dcci"}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """One spelling for `SetAtomicAdd`, `set_atomic_add` and `asc_set_atomic_add_int`."""
    name = re.split(r"::|\.", name.lower().partition("<")[0])[-1].removeprefix("asc_")
    name = re.sub(r"^(set_atomic_(?:add|max|min))_\w+", r"\1", name).replace("_", "")
    return _SYNONYMS.get(name, name)


class Places(NamedTuple):
    """Sites at which a trigger fires."""

    lines: Collection[int] = ()
    calls: Collection[int] = ()


class Trigger(ABC):
    reason: Reason = "breakpoint"

    @abstractmethod
    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        """From a segment's summary alone."""

    def places(self, timeline: Timeline, entry: SegmentEntry) -> Places | None:
        """None if, between the segment's instructions, it may fire elsewhere too."""
        return None

    @abstractmethod
    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        """It depends on no later segment, so a live run and its replay stop alike."""

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        """Where it may fire inside an execution, in any order."""
        return ()

    def needs_lines(self, timeline: Timeline, inside: Inside) -> bool:
        """Whether it would look for a place in an execution's lines."""
        return False

    def holds(self, timeline: Timeline, stop: Stop) -> bool:
        """At one of those moments."""
        return True

    def details(self, timeline: Timeline, stop: Stop) -> str:
        return ""


@dataclass(eq=False)
class Breakpoint:
    settings: SavedBreakpoint
    trigger: Trigger
    hits: int = 0

    @property
    def title(self) -> str:
        own = self.settings
        if own.message:
            return f"dprintf {own.number}"
        kind = "breakpoint" if own.command == "break" else "watchpoint"
        return f"{'temporary ' * own.temporary}{kind} {own.number}"

    @property
    def description(self) -> str:
        own = self.settings
        core = "" if own.core is None else f" on core {own.core}"
        core += "" if own.thread is None else f" thread {own.thread}"
        reads = "read of " * (own.command == "rwatch")
        place = f"{reads}{own.spec}{core}{f' if {own.condition}' if own.condition else ''}"
        if own.message is None:
            return place
        quoted = json.dumps(own.message.format, ensure_ascii=False)
        return ", ".join([place, quoted, *own.message.arguments])


def _sites(timeline: Timeline, entry: SegmentEntry) -> list[Site]:
    return [timeline.recording.sites[site] for site in entry.summary.visited]


def _inner_lines(timeline: Timeline, inside: Inside) -> list[Site]:
    lines = inside.instruction.lines
    return [timeline.recording.sites[site] for site in (lines.sites if lines else ())]


def inner_sites(timeline: Timeline, inside: Inside) -> list[Site]:
    """Of its lines and of its steps."""
    steps = (timeline.recording.sites[site] for site in inside.instruction.op.sites)
    return [*_inner_lines(timeline, inside), *steps]


def _steps_at(inside: Inside, sites: list[int]) -> Array:
    return np.flatnonzero(np.isin(inside.steps.sites, sites)) + 1 if sites else np.zeros(0, int)


@dataclass
class AtLine(Trigger):
    file: str
    line: int

    def _is_here(self, site: Site | None) -> bool:
        """A file that is not loaded yet may be known only by the end of its path."""
        if site is None or site.line != self.line:
            return False
        return site.file == self.file or site.file.endswith(f"/{self.file}")

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return any(map(self._is_here, _sites(timeline, entry)))

    def places(self, timeline: Timeline, entry: SegmentEntry) -> Places | None:
        return Places(lines={site.id for site in _sites(timeline, entry) if self._is_here(site)})

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Line and self._is_here(timeline.recording.sites.get(event.site)):
            return Stop("breakpoint", after(index), event.core)
        return None

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        """Where the log of lines has ended, a line's steps stand for it."""
        if lines := [site.id for site in _inner_lines(timeline, inside) if self._is_here(site)]:
            yield from inside.at_rows(inside.lines.at_sites(lines))
        sites = timeline.recording.sites
        calls = [site for site in inside.instruction.op.sites if self._is_here(sites[site])]
        if calls and inside.threads:
            steps = inside.threads.stand_ins(sites)
            if len(steps):
                yield from moments.before_step(
                    np.intersect1d(steps, _steps_at(inside, calls))
                ).tolist()
        elif calls and inside.lines.cut_after is not None:
            steps = _steps_at(inside, calls)
            yield from moments.before_step(steps[steps > inside.lines.cut_after]).tolist()

    def needs_lines(self, timeline: Timeline, inside: Inside) -> bool:
        return any(map(self._is_here, inner_sites(timeline, inside)))


class AtLaunch(Trigger):
    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return entry.summary.launch is not None

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Line:
            return None
        earlier = timeline.events(timeline.launch_at(index + 1).start, index, backwards=True)
        if any(type(one) is Line for _, one, _ in earlier):
            return None
        return Stop("breakpoint", after(index), event.core)

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        events = timeline.events(timeline.launch_at(inside.index + 1).start, inside.index + 1)
        for index, event, tick in events if inside.threads else ():
            if type(event) is Line:
                break
            if type(event) is Instruction and is_launch_of_threads(event, tick):
                return [OPENING] if index == inside.index else []
        return ()


@dataclass
class AtName(Trigger):
    """A function of the program, an API, or a family of operations such as `lock 3`.
    A name that is several of these stops at each."""

    name: str
    at_issue: bool = False

    def __post_init__(self) -> None:
        self._plain = plain_name(self.name)
        self._path = _path_of(self.name)
        self._is_query = bool(_QUERIES.fullmatch(self._plain))

    def _is_api(self, site: Site) -> bool:
        return bool(site.api) and plain_name(site.api) == self._plain

    def _is_function(self, site: Site | None) -> bool:
        if site is None or self.at_issue or self._path[0] in ("asc", "AscendC"):
            return False
        # A C++ method's site names its class, and a Python one's does not.
        path = _path_of(site.function)
        shared = min(len(path), len(self._path))
        return path[-shared:] == self._path[-shared:]

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return self._plain in map(plain_name, entry.summary.tags) or any(
            self._is_api(site)
            or self._is_function(site)
            or self._asks(timeline, site)
            or (Threads.code in entry.summary.tags and self._is_called(timeline, site))
            for site in _sites(timeline, entry)
        )

    def places(self, timeline: Timeline, entry: SegmentEntry) -> Places | None:
        sites = _sites(timeline, entry)
        if self._is_query or self._plain in map(plain_name, entry.summary.tags):
            return None
        lines = {site.id for site in sites if self._is_function(site)}
        return None if lines else Places(calls={site.id for site in sites if self._is_api(site)})

    def _asks(self, timeline: Timeline, site: Site) -> bool:
        """A query such as GetBlockIdx leaves nothing in the log, so its line stands for it."""
        return self._is_query and self._is_called(timeline, site)

    def _is_called(self, timeline: Timeline, site: Site) -> bool:
        return self._plain in _calls(timeline.recording.sources.get(site.file, ""), site.line)

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Instruction:
            if (event.issued == tick) == self.at_issue and self._matches(event):
                cursor = after(index) if self.at_issue else before(index)
                return Stop("breakpoint", cursor, event.task.core, subject=event)
        elif type(event) is Line:
            site = timeline.recording.sites[event.site]
            if self._is_function(_entered(timeline, index)) or self._asks(timeline, site):
                return Stop("breakpoint", after(index), event.core)
        elif type(event) is Note and self._is_silent_call(timeline, index, event):
            return Stop("breakpoint", after(index), event.core)
        return None

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        op, sites = inside.instruction.op, timeline.recording.sites
        entries = [site.id for site in _inner_lines(timeline, inside) if self._is_function(site)]
        if entries:
            yield from inside.at_rows(inside.lines.first_lines(entries))
        steps = _steps_at(inside, [site for site in op.sites if self._is_api(sites[site])])
        if inside.threads:
            # Only one step stands for all who meet, so each thread's arrival is the place instead.
            waits = [
                site.id
                for site in _inner_lines(timeline, inside)
                if self._is_called(timeline, site)
            ]
            if waits and (arrivals := inside.threads.arrivals(waits)):
                yield from arrivals
                steps = steps[inside.threads.are_accesses(steps)]
        if self._plain == "atomic" and any(access.atomic for access in op.accesses):
            touches = zip(inside.steps.touches, inside.touched, strict=True)
            steps = np.concatenate(
                [steps, *(own.steps for each, own in touches if each.access.atomic)]
            )
        yield from moments.before_step(steps).tolist()

    def needs_lines(self, timeline: Timeline, inside: Inside) -> bool:
        return any(map(self._is_function, inner_sites(timeline, inside)))

    def _matches(self, instruction: Instruction) -> bool:
        op, site = instruction.op, instruction.site
        if op.implied or site.api == KERNEL_EXIT:
            return False
        is_tagged = not op.sites and self._plain in map(plain_name, op.tags)
        return is_tagged or self._is_api(site)

    def _is_silent_call(self, timeline: Timeline, index: int, note: Note) -> bool:
        """A call such as AllocMutexID issues nothing, so its first note stands for it."""
        site, entry = timeline.recording.sites[note.site], timeline.recording.segment_at(index + 1)
        if not self._is_api(site):
            return False
        for _, event, tick in timeline.events(entry.start, index, backwards=True):
            if _is_of_call(event, tick, note):
                return False
            if type(event) is Line and event.core == note.core:
                break
        for _, event, tick in timeline.events(index + 1, entry.end):
            if type(event) is Instruction and _is_of_call(event, tick, note):
                return False
            if type(event) is Line and event.core == note.core:
                break
        return True


@lru_cache(maxsize=4096)
def _calls(text: str, line: int) -> set[str]:
    code = re.split("#|//", source_line(text, line)[:MAX_LINE])[0]
    return set(map(plain_name, re.findall(r"\b(\w+) *(?:<[^<>()]*>)?\(", code)))


@lru_cache(maxsize=4096)
def _path_of(function: str) -> list[str]:
    return re.split(r"::|\.", re.sub(r"<[^:]*>", "", function))


def _is_of_call(event: Event, tick: int, note: Note) -> bool:
    if type(event) is Instruction:
        is_own = event.site.id == note.site and event.task.core == note.core
        return is_own and event.issued == tick and not event.op.implied
    return type(event) is Note and (event.site, event.core) == (note.site, note.core)


def _entered(timeline: Timeline, index: int) -> Site | None:
    """The function whose first line a `Line` event is."""
    while index:
        index -= 1
        event, _ = timeline.event(index)
        if type(event) is not Bind:
            return timeline.recording.sites.get(event.site) if type(event) is Enter else None
    return None


class AtNan(Trigger):
    """Just after an operation makes a NaN or an infinity from finite inputs."""

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return bool(entry.summary.writes)

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Instruction or event.issued == tick or not _computes(event.op):
            return None
        op = event.op
        if op.sites:
            return None
        writes = [access for access in op.writes if access.layout.dtype.is_float()]
        if not writes:
            return None
        reads = [access for access in op.reads if access.layout.dtype.is_float()]
        given = {read: _not_finite(timeline, event, read, index) for read in reads}
        for write in writes:
            made = _not_finite(timeline, event, write, index + 1)
            if made.any():
                made &= op.spread(write, {read: bad * 1 for read, bad in given.items()}) == 0
            if made.any():
                details = _first_made(timeline, event, write, made)
                return Stop(
                    "breakpoint", after(index), event.task.core, subject=event, details=details
                )
        return None

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        steps = stores_not_finite(inside) if inside.threads else steps_not_finite(inside)
        return map(moments.after_step, steps)

    def holds(self, timeline: Timeline, stop: Stop) -> bool:
        return bool(self.details(timeline, stop))

    def details(self, timeline: Timeline, stop: Stop) -> str:
        inside = timeline.inside(int(stop.position))
        if inside.threads:
            return made_by_thread(timeline, inside, moments.steps_done(stop.moment))
        found = first_not_finite(inside, moments.steps_done(stop.moment))
        if found is None:
            return ""
        register, lanes = inside.register(found[0]), found[1]
        value = float(register.data.view(register.dtype.numpy)[lanes[0]])
        return f"lane {lanes[0]} = {value}; it makes {len(lanes)} such from finite inputs"


def _computes(op: Operation) -> bool:
    """Whether it does arithmetic, with no infinite constant."""
    if isinstance(op, Elementwise) and not all(map(np.isfinite, op.scalars)):
        return False
    accumulates = any(access.atomic for access in op.writes)
    return bool(op.reads) and (accumulates or op.pipe in (Pipe.V, Pipe.M, Pipe.FIX))


def _not_finite(timeline: Timeline, one: Instruction, access: Access, position: int) -> Array:
    timeline.seek(position)
    finite: Array = np.isfinite(access.load(one.operands))
    return ~finite.reshape(-1)


def _first_made(timeline: Timeline, one: Instruction, write: Access, made: Array) -> str:
    buffer, address = one.operands[write.operand]
    first, layout = int(made.argmax()), write.layout
    index = (address + int(layout.offsets()[first]) - buffer.start) // layout.dtype.size
    value = float(write.load(one.operands).reshape(-1)[first])
    return f"{buffer.name}[{index}] = {value}; it makes {made.sum()} such from finite inputs"
