"""Searches the log, in either direction, for the next place to stop at. A live program only makes
the log longer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby

from ascdbg.debugger.breakpoints import Breakpoint
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError, Interrupted, OutOfScope
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.messages import text_of
from ascdbg.debugger.stops import Reason, Stop, after, cursor_at, position_of
from emulator.history.recording import SegmentEntry, untrusted
from emulator.machine.events import Event, Line, Report
from emulator.machine.findings import INCOMPLETE, Finding
from emulator.machine.instruction import Instruction

Goal = Callable[[int, Event, int], Stop | None]
"""Sees each event of the focused core's segments in the direction of travel."""

Hit = tuple[Stop, Breakpoint | None]


class Search:
    def __init__(
        self,
        debugger: Debugger,
        *,
        backwards: bool = False,
        goal: Goal | None = None,
        breaks: bool = True,
        origin: int | None = None,
    ) -> None:
        """With a goal, only the focused core's breakpoints count, and findings do not."""
        self._debugger, self._timeline = debugger, debugger.timeline
        self._backwards, self._goal = backwards, goal
        self._from = self._reached = debugger.stop.cursor if origin is None else origin
        self._breakpoints = [
            one for one in debugger.breakpoints.values() if breaks and one.settings.enabled
        ]
        self._untested: dict[Breakpoint, OutOfScope | None] = {}
        """Why a condition has not had a value yet; None once it has."""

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
                debugger.on_passing(position_of(self._reached))
        except Interrupted:
            return paused_at(debugger, max(self._reached, debugger.first_stop.cursor))
        stop = debugger.first_stop if self._backwards else _run_out(debugger)
        remarks = [
            f"the condition of {one.title} could never be tested: {error}"
            for one, error in self._untested.items()
            if error and not one.hits
        ]
        return replace(stop, details="\n".join(filter(None, [stop.details, *remarks])))

    def _segments(self) -> Iterator[SegmentEntry]:
        recording = self._debugger.recording
        index = recording.segment_at(position_of(self._from)).index
        while index >= 0 and (index < len(recording.segments) or self._debugger.grow()):
            self._debugger.poll()
            if recording.segments[index].summary.events:
                yield recording.segments[index]
            index += -1 if self._backwards else 1

    def _is_ahead(self, stop: Stop) -> bool:
        if not self._backwards:
            return stop.cursor > self._from
        if stop.cursor != self._from:
            return self._debugger.first_stop.cursor <= stop.cursor < self._from
        # Going back undoes the event just passed, so what it did counts, unless it is on show.
        here = self._debugger.stop
        is_on_show = here.subject or here.finding or here.reason == "watchpoint"
        return stop.reason != "breakpoint" and not is_on_show and not self._goal

    def _in_segment(self, entry: SegmentEntry) -> Stop | None:
        start, end, here = entry.start, entry.end, position_of(self._from)
        start, end = (start, min(end, here)) if self._backwards else (max(start, here), end)
        arrival = None
        if self._goal and self._debugger.core in entry.summary.activity:
            for index, event, tick in self._timeline.events(start, end, backwards=self._backwards):
                arrival = self._goal(index, event, tick)
                if arrival and self._is_ahead(arrival):
                    start, end = (index, end) if self._backwards else (start, index + 1)
                    break
                arrival = None
        # Conditions may read memory, which is cheap only in the order of the run.
        places = self._places(entry, start, end)
        for hits in reversed(list(places)) if self._backwards else places:
            if arrival and self._backwards and hits[0][0].cursor < arrival.cursor:
                break
            if stopping := [hit for hit in hits if self._stops_at(*hit)]:
                return self._worded(stopping)
            # Going on after a pause must not count or print these hits again.
            self._reached = hits[0][0].cursor
            self._debugger.poll()
        return arrival

    def _places(self, entry: SegmentEntry, start: int, end: int) -> Iterator[list[Hit]]:
        """What is hit at each cursor."""
        debugger, timeline = self._debugger, self._timeline
        armed = [one for one in self._breakpoints if one.trigger.may_fire(timeline, entry)]
        caught = {"error": debugger.catches, "warning": debugger.catches_warnings}
        catches = any(caught.values()) and not self._goal and bool(entry.summary.reports)
        for index, event, tick in timeline.events(start, end) if armed or catches else ():
            if catches and type(event) is Report:
                finding = debugger.recording.findings[event.finding]
                if caught.get(finding.severity) and not finding.knock_on:
                    stop = stop_at_finding(debugger, finding, after(index))
                    if self._is_ahead(stop):
                        yield [(stop, None)]
            hits: list[Hit] = [
                (accepted, one)
                for one in armed
                if (fired := one.trigger.fires(timeline, index, event, tick))
                and (accepted := self._accepted(fired, one))
            ]
            if hits:
                hits.sort(key=_cursor_of)
                yield from [list(group) for _, group in groupby(hits, _cursor_of)]

    def _accepted(self, stop: Stop, breakpoint: Breakpoint) -> Stop | None:
        own = breakpoint.settings
        is_elsewhere = self._goal and stop.core != self._debugger.core
        if is_elsewhere or own.core not in (None, stop.core) or not self._is_ahead(stop):
            return None
        if not own.condition:
            return stop
        self._debugger.poll()
        try:
            holds = Evaluator(self._viewpoint(stop)).is_true(own.condition)
        except OutOfScope as error:
            self._untested.setdefault(breakpoint, error)
            return None
        except CommandError as error:
            return replace(stop, details=f"its condition could not be tested: {error}")
        self._untested[breakpoint] = None
        return stop if holds else None

    def _viewpoint(self, stop: Stop) -> Viewpoint:
        return Viewpoint(self._timeline, position_of(stop.cursor), stop.core, stop.subject)

    def _stops_at(self, stop: Stop, breakpoint: Breakpoint | None) -> bool:
        if breakpoint is None:
            return True
        breakpoint.hits += 1
        if breakpoint.settings.ignore > 0:
            breakpoint.settings.ignore -= 1
            return False
        if breakpoint.settings.temporary:
            del self._debugger.breakpoints[breakpoint.settings.number]
        if message := breakpoint.settings.message:
            self._debugger.on_passing(position_of(stop.cursor))
            self._debugger.on_message(stop.details or text_of(message, self._viewpoint(stop)))
        return message is None

    def _worded(self, hits: list[Hit]) -> Stop:
        """The first hit's stop, with what each of them has to say."""
        lines = []
        for stop, one in hits:
            if one is None:
                return stop
            lines.append(f"{one.title}: {one.description}")
            lines.append(stop.details or one.trigger.details(self._timeline, stop))
        numbers = tuple(one.settings.number for _, one in hits if one)
        details = "\n".join(filter(None, lines[1:]))
        return replace(hits[0][0], why=lines[0], details=details, breakpoints=numbers)


def _cursor_of(hit: Hit) -> int:
    return hit[0].cursor


def _core_at(debugger: Debugger, position: int) -> int:
    """The core that moved last."""
    for _, event, _ in debugger.timeline.events(position - 64, position, backwards=True):
        if isinstance(event, Instruction):
            return event.task.core
        if isinstance(event, Line):
            return event.core
    return debugger.core


def paused_at(debugger: Debugger, cursor: int) -> Stop:
    return Stop("interrupt", cursor, _core_at(debugger, position_of(cursor)), "paused")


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
    elif not recording.launches[-1].completed:
        why = "end; the last launch did not finish"
    else:
        why = f"end; the program exited with status {end.status}" if end.status else "end"
    return Stop("end", cursor_at(recording.events), debugger.core, why)


def _run_out(debugger: Debugger) -> Stop:
    """The end, or what cut the run short if the user has not got that far before."""
    recording, stop, here = debugger.recording, last_stop(debugger), debugger.stop
    if here.cursor == stop.cursor and here.reason in ("deadlock", "error", "finding", "end"):
        return stop
    completed = recording.launches[-1].completed
    if recording.end and recording.end.message:
        core = stop.core if completed else _core_at(debugger, recording.events)
        first, _, rest = recording.end.message.partition("\n")
        return Stop("error", stop.cursor, core, first, details=rest)
    for finding in reversed(recording.findings.values()):
        if (finding.code == "deadlock" and completed is False) or finding.code in INCOMPLETE:
            return stop_at_finding(debugger, finding, stop.cursor)
    return stop
