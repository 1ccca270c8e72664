"""Rules out segments in which a breakpoint's condition never holds, without decoding their
instructions. Whatever is left, the search looks at as usual."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NoReturn

from msgspec import msgpack, structs

from ascdbg.debugger.bindings import bindings_of
from ascdbg.debugger.breakpoints import Breakpoint
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from emulator.history import traces
from emulator.history.decoding import read_body, read_trace
from emulator.history.recording import LaunchSpan, Recording, SegmentEntry
from emulator.history.schema import Frame, Issue, Trace
from emulator.history.timeline import Timeline
from emulator.machine.declarations import GLOBALS
from emulator.machine.events import Line, Note, RecordValue, Value
from emulator.machine.sites import Site

MOST_KNOWN = 1 << 16

_WORD = re.compile(r"\w+")
_encode = msgpack.Encoder().encode


class _NeedsMore(Exception):
    """The condition reads more than variables: memory, for example."""


class _StandIn:
    def __getattr__(self, name: str) -> NoReturn:
        raise _NeedsMore


@dataclass
class _Variables(_StandIn):
    """Stands for the timeline, and knows only one stack."""

    recording: Recording
    launch: LaunchSpan
    stack: Trace

    def launch_at(self, position: int) -> LaunchSpan:
        return self.launch

    def position_after(self, tick: int) -> int:
        return 0

    def trace(self, core: int, position: int) -> Trace:
        return self.stack


@dataclass
class _Subject(_StandIn):
    """Stands for an instruction."""

    site: Site
    iteration: int
    issued: int = 0


class Sieve:
    """A condition sees only the variables that it names, so equal values give equal answers."""

    def __init__(self, timeline: Timeline, breakpoint: Breakpoint) -> None:
        self._timeline, self._breakpoint = timeline, breakpoint
        self._condition = breakpoint.settings.condition
        self.has_tested = False
        self._is_of_use = True
        self._launch: LaunchSpan | None = None
        self._names: list[str] = []
        self._false: set[bytes] = set()
        self._verdicts: dict[int, tuple[bool, list[int]]] = {}

    def may_hold(self, entry: SegmentEntry) -> bool:
        """An instruction sees the variables of its issue, which may lie in an earlier segment."""
        try:
            holds, queued = self._verdict(entry) if self._is_of_use else (True, [])
            earlier = map(self._timeline.recording.segment_of_tick, queued)
            return holds or any(self._verdict(each)[0] for each in earlier)
        except _NeedsMore:
            self._is_of_use = False
            return True

    def _verdict(self, entry: SegmentEntry) -> tuple[bool, list[int]]:
        """Whether it may hold at a line or an issue, and the calls that are queued at the start."""
        if entry.index not in self._verdicts:
            self._verdicts[entry.index] = self._sift(entry)
        return self._verdicts[entry.index]

    def _sift(self, entry: SegmentEntry) -> tuple[bool, list[int]]:
        recording = self._timeline.recording
        places = self._breakpoint.trigger.places(self._timeline, entry)
        if places is None:
            return True, []
        body, operations = read_body(recording, entry)
        if any(op.sites for op in operations):
            return True, []
        if entry.launch is not self._launch:
            assert entry.launch is not None
            self._begin(entry.launch)
        stacks = defaultdict[int, Trace](Trace)
        for core in entry.summary.activity.keys() & body.cores.keys():
            stacks[core] = read_trace(recording, body.cores[core][1])
        lines, calls = places
        event: Any
        for event in body.events:
            kind = type(event)
            if kind is int:
                continue
            if kind is Issue:
                if event.site in calls:
                    core = body.tasks[event.task].core
                    if self._holds(core, stacks[core], event):
                        return True, []
            elif kind is Line:
                if frames := stacks[event.core].frames:
                    frames[-1].line = event.site
                if event.site in lines and self._holds(event.core, stacks[event.core]):
                    return True, []
            elif (own := traces.core_of(event)) is not None:
                traces.apply(stacks[own], event)
                if kind is Note and event.site in calls and self._holds(own, stacks[own]):
                    return True, []
        return False, [tick for tick, queued in body.queued.items() if queued.site in calls]

    def _begin(self, launch: LaunchSpan) -> None:
        self._launch, self._false = launch, set()
        bindings_of(self._timeline, launch)  # While the whole timeline is at hand.
        macros = launch.declarations.macros if launch.declarations else {}
        self._names = [*dict.fromkeys(_WORD.findall(self._condition))]
        for name in self._names:
            self._names += {*_WORD.findall(macros.get(name, ""))}.difference(self._names)

    def _holds(self, core: int, stack: Trace, issue: Issue | None = None) -> bool:
        if self._breakpoint.settings.core not in (None, core):
            return False
        names, sites = self._names, self._timeline.recording.sites
        frames = [Frame(each.function, each.line, _named(each, names)) for each in stack.frames]
        logged = stack.notes.get(GLOBALS)
        named = logged and {k: v for k, v in logged.items() if k.partition(":")[2] in names}
        core = core if "core" in names else 0
        iteration = issue.iteration if issue and "iteration" in names else 0
        key = _encode((frames, named, core, issue and issue.site, iteration))
        if key in self._false:
            return False
        assert self._launch is not None
        timeline: Any = _Variables(
            self._timeline.recording, self._launch, Trace(frames, {GLOBALS: named or {}})
        )
        subject: Any = issue and _Subject(sites[issue.site], iteration)
        try:
            if Evaluator(Viewpoint(timeline, 0, core, subject)).is_true(self._condition):
                return True
        except CommandError:
            return True
        self.has_tested = True
        if len(self._false) < MOST_KNOWN:
            self._false.add(key)
        return False


def _named(frame: Frame, names: list[str]) -> dict[str, Value]:
    variables, kept = frame.variables, {}
    if "this" in variables:
        kept["this"] = _with_members(variables["this"], names)
    for name in names:
        if name in variables:
            kept[name] = variables[name]
    return kept


def _with_members(this: Value, names: list[str]) -> Value:
    """In a method, a name may be that of a member. A lambda's object holds the method's."""
    if not isinstance(this, RecordValue):
        return this
    fields = {name: this.fields[name] for name in names if name in this.fields}
    for outer in this.fields.keys() & {"this", "__this"}:
        fields[outer] = _with_members(this.fields[outer], names)
    return structs.replace(this, fields=fields)
