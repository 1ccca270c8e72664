"""Every way of moving, in both directions. Each is a search of the log; a live program only
makes the log longer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ascdbg.debugger.breakpoints import AtLine, Breakpoint
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError, Interrupted, OutOfScope
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.stops import Reason, Stop, after, cursor_at, position_of
from emulator.history.recording import SegmentEntry, untrusted
from emulator.history.timeline import Timeline
from emulator.machine.events import Begin, Enter, Event, Leave, Line, Report
from emulator.machine.findings import INCOMPLETE, Finding
from emulator.machine.instruction import Instruction

Goal = Callable[[int, Event, int], Stop | None]
"""Sees each event of the focused core's segments in the direction of travel."""


class _Search:
    def __init__(
        self,
        debugger: Debugger,
        backwards: bool,
        goal: Goal | None,
        stepping: bool,
        breaks: bool = True,
    ) -> None:
        """While `stepping`, only the focused core's breakpoints count, and findings do not."""
        self._debugger, self._timeline = debugger, debugger.timeline
        self._backwards, self._goal, self._stepping = backwards, goal, stepping
        self._from = self._reached = debugger.stop.cursor
        self._breakpoints = [
            b for b in debugger.breakpoints.values() if breaks and b.settings.enabled
        ]

    def run(self) -> Stop:
        debugger = self._debugger
        try:
            for entry in self._segments():
                with untrusted():
                    stop = self._in_segment(entry)
                if stop:
                    return stop
                self._reached = cursor_at(entry.start + 1 if self._backwards else entry.end)
                debugger.progress = entry.end_tick
        except Interrupted:
            cursor = max(self._reached, debugger.first_stop.cursor)
            return Stop("interrupt", cursor, core_at(debugger, position_of(cursor)), "paused")
        return debugger.first_stop if self._backwards else _run_out(debugger)

    def _segments(self) -> Iterator[SegmentEntry]:
        recording = self._debugger.recording
        index = recording.segment_at(position_of(self._from)).index
        while index >= 0 and (index < len(recording.segments) or self._debugger.grow()):
            self._debugger.poll()
            if recording.segments[index].summary.events:
                yield recording.segments[index]
            index += -1 if self._backwards else 1

    def _is_ahead(self, cursor: int) -> bool:
        if self._backwards:
            return self._debugger.first_stop.cursor <= cursor < self._from
        return cursor > self._from

    def _in_segment(self, entry: SegmentEntry) -> Stop | None:
        start, end, here = entry.start, entry.end, position_of(self._from)
        start, end = (start, min(end, here)) if self._backwards else (max(start, here), end)
        arrival = None
        if self._goal and self._debugger.core in entry.summary.activity:
            for index, event, tick in self._timeline.events(start, end, backwards=self._backwards):
                arrival = self._goal(index, event, tick)
                if arrival and self._is_ahead(arrival.cursor):
                    start, end = (index, end) if self._backwards else (start, index + 1)
                    break
                arrival = None
        # Conditions may read memory, which is cheap only in the order of the run.
        hits = self._hits(entry, start, end + self._backwards)
        for stop, breakpoint in reversed(list(hits)) if self._backwards else hits:
            if arrival and self._backwards and stop.cursor < arrival.cursor:
                break
            if breakpoint is None or self._counts(breakpoint):
                return self._worded(stop, breakpoint) if breakpoint else stop
        return arrival

    def _hits(
        self, entry: SegmentEntry, start: int, end: int
    ) -> Iterator[tuple[Stop, Breakpoint | None]]:
        debugger, timeline = self._debugger, self._timeline
        armed = [one for one in self._breakpoints if one.trigger.may_fire(timeline, entry)]
        catches = debugger.catches and not self._stepping and bool(entry.summary.reports)
        events = timeline.events(start, min(end, entry.end)) if armed or catches else ()
        for index, event, tick in events:
            if catches and type(event) is Report and self._is_ahead(after(index)):
                finding = debugger.recording.findings[event.finding]
                if finding.severity == "error":
                    yield stop_at_finding(debugger, finding, after(index)), None
            stops = [
                (s, one) for one in armed if (s := one.trigger.fires(timeline, index, event, tick))
            ]
            for stop, breakpoint in sorted(stops, key=lambda hit: hit[0].cursor) if stops else ():
                if self._is_ahead(stop.cursor) and (accepted := self._accepted(stop, breakpoint)):
                    yield accepted, breakpoint

    def _accepted(self, stop: Stop, breakpoint: Breakpoint) -> Stop | None:
        own = breakpoint.settings
        if own.core not in (None, stop.core) or (
            self._stepping and stop.core != self._debugger.core
        ):
            return None
        if not own.condition:
            return stop
        self._debugger.poll()
        viewpoint = Viewpoint(self._timeline, position_of(stop.cursor), stop.core, stop.subject)
        try:
            return stop if Evaluator(viewpoint).is_true(own.condition) else None
        except OutOfScope:
            return None
        except CommandError as error:
            return replace(stop, details=f"its condition could not be tested: {error}")

    def _counts(self, breakpoint: Breakpoint) -> bool:
        breakpoint.hits += 1
        if breakpoint.settings.ignore > 0:
            breakpoint.settings.ignore -= 1
            return False
        if breakpoint.settings.temporary:
            del self._debugger.breakpoints[breakpoint.settings.number]
        return True

    def _worded(self, stop: Stop, breakpoint: Breakpoint) -> Stop:
        details = stop.details or breakpoint.trigger.details(self._timeline, stop)
        return replace(stop, why=f"{breakpoint.title}: {breakpoint.description}", details=details)


def core_at(debugger: Debugger, position: int) -> int:
    """The core that moved last."""
    for _, event, _ in debugger.timeline.events(position - 64, position, backwards=True):
        if isinstance(event, Instruction):
            return event.task.core
        if isinstance(event, Line):
            return event.core
    return debugger.core


def stop_at_finding(debugger: Debugger, finding: Finding, cursor: int, side: int = 0) -> Stop:
    site = finding.sites[side] if side < len(finding.sites) else None
    subject = debugger.timeline.instruction_at(site.issued) if site and site.issued else None
    core = debugger.core if site is None or site.core is None else site.core
    reason: Reason = "deadlock" if finding.code == "deadlock" else "finding"
    why = f"{finding.severity}[{finding.code}]: {finding.message}"
    return Stop(reason, cursor, core, why, subject, finding=finding)


def last_stop(debugger: Debugger) -> Stop:
    recording = debugger.recording
    end = recording.end
    if end is None:
        why = "end of the partial recording"
    elif debugger.trunk:
        why = "end of the branch"
    else:
        why = f"end; the program exited with status {end.status}" if end.status else "end"
    return Stop("end", cursor_at(recording.events), debugger.core, why)


def _run_out(debugger: Debugger) -> Stop:
    """The end, or what cut the run short if the user has not just seen that."""
    recording, stop = debugger.recording, last_stop(debugger)
    if debugger.stop.cursor == stop.cursor and debugger.stop.reason in (
        "deadlock",
        "error",
        "finding",
    ):
        return stop
    if recording.end and recording.end.message:
        message = recording.end.message
        core = (
            stop.core if recording.launches[-1].completed else core_at(debugger, recording.events)
        )
        first, _, rest = message.partition("\n")
        return Stop("error", stop.cursor, core, first, details=rest)
    for finding in reversed(recording.findings.values()):
        is_hang = finding.code == "deadlock" and recording.launches[-1].completed is False
        if is_hang or finding.code in INCOMPLETE:
            return stop_at_finding(debugger, finding, stop.cursor)
    return stop


def run(debugger: Debugger, *, backwards: bool = False) -> Stop:
    return debugger.arrive(_Search(debugger, backwards, None, stepping=False).run())


def run_to_line(debugger: Debugger, file: str, line: int) -> Stop:
    place, core = AtLine(file, line), debugger.core

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        stop = place.fires(debugger.timeline, index, event, tick)
        return Stop("step", stop.cursor, core) if stop and stop.core == core else None

    return debugger.arrive(_Search(debugger, False, goal, stepping=True).run())


def step_line(
    debugger: Debugger, *, backwards: bool = False, climb: int | None = None, past_line: int = 0
) -> Stop:
    """To the focused core's next line. With `climb`, skip lines in calls, and first leave that many
    frames. With `past_line`, stay out of that line and earlier ones of the same frame."""
    core, sites = debugger.core, debugger.recording.sites
    depth, floor = 0, -(climb or 0)
    deeper, shallower = (Leave, Enter) if backwards else (Enter, Leave)

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        nonlocal depth, floor, climb, past_line
        if type(event) is Begin and event.task.core == core:
            climb, past_line = None, 0
        if getattr(event, "core", None) != core:
            return None
        if type(event) is deeper:
            depth += 1
        elif type(event) is shallower:
            depth -= 1
            floor = min(floor, depth)
        elif type(event) is Line and (climb is None or depth <= floor):
            is_past = depth < 0 or sites[event.site].line > past_line
            return Stop("step", after(index), core) if is_past else None
        return None

    if not debugger.timeline.trace(core, debugger.position).frames:
        climb = None
    return debugger.arrive(_Search(debugger, backwards, goal, stepping=True).run())


def go_to_tick(debugger: Debugger, tick: int) -> Stop:
    """Passes breakpoints and findings. Beyond either end, it stops there."""
    try:
        while tick > debugger.recording.ticks and debugger.grow():
            pass
    except Interrupted:
        return debugger.arrive(_paused_at_newest(debugger))
    if tick > debugger.recording.ticks:
        return debugger.arrive(last_stop(debugger))
    if tick <= 0:
        return debugger.arrive(debugger.first_stop)
    timeline = debugger.timeline
    last = timeline.instruction_at(tick)
    cursor = cursor_at(timeline.position_after(tick))
    return debugger.arrive(Stop("step", cursor, last.task.core, last=last))


def go_to_end(debugger: Debugger) -> Stop:
    try:
        while debugger.grow():
            pass
    except Interrupted:
        return debugger.arrive(_paused_at_newest(debugger))
    return debugger.arrive(last_stop(debugger))


def _paused_at_newest(debugger: Debugger) -> Stop:
    newest = debugger.recording.events
    return Stop("interrupt", cursor_at(newest), core_at(debugger, newest), "paused")


def go_to_instruction(debugger: Debugger, tick: int, why: str = "") -> Stop:
    """Just after a tick, stopped on its instruction."""
    timeline = debugger.timeline
    subject = timeline.instruction_at(tick)
    cursor = cursor_at(timeline.position_after(tick))
    return debugger.arrive(Stop("step", cursor, subject.task.core, why, subject))


def last_issued(timeline: Timeline, core: int, position: int) -> Instruction | None:
    start = timeline.launch_at(position).start
    for _, event, tick in timeline.events(
        start, position, backwards=True, wanted=lambda entry: core in entry.summary.activity
    ):
        if type(event) is Instruction and event.issued == tick and event.task.core == core:
            return event
    return None


def land(debugger: Debugger) -> Stop:
    timeline, core = debugger.settle(), debugger.core
    awaited = last_issued(timeline, core, debugger.position)
    if awaited is None:
        raise CommandError(f"core {core} has issued nothing yet")
    issued = awaited.issued
    if not any(one.issued == issued for one in timeline.core(core).queues[awaited.op.pipe]):
        why = f"`{awaited.op.title}` has already executed"
        return debugger.arrive(replace(debugger.stop, reason="step", why=why, details=""))

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Instruction and event.issued == issued:
            return Stop("step", after(index), core, "landed", event)
        return None

    # Other lines run before it lands; their breakpoints would keep it from ever being reached.
    return debugger.arrive(_Search(debugger, False, goal, stepping=True, breaks=False).run())
