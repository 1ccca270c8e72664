"""Searches the log, in either direction, for the next place to stop at. A live program only makes
the log longer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby

import numpy as np
from msgspec.structs import replace

from ascdbg.debugger.breakpoints import Breakpoint
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError, Interrupted, OutOfScope
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.finding_places import place_inside
from ascdbg.debugger.messages import text_of
from ascdbg.debugger.sifting import Sieve
from ascdbg.debugger.stops import Reason, Stop, after, before, cursor_at, position_of, stop_inside
from ascdbg.debugger.thread_filters import ThreadFilter
from ascdbg.debugger.threads import missing_lines
from emulator.history import moments
from emulator.history.inner_threads import OPENING
from emulator.history.inside import Inside
from emulator.history.recording import SegmentEntry, untrusted
from emulator.isa.simt import LACKS_LINES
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
        thread: int | None = None,
    ) -> None:
        """With a goal, only the focused core's breakpoints count, and findings do not. With a SIMT
        thread, only its own do."""
        self._debugger, self._timeline = debugger, debugger.timeline
        self._backwards, self._goal, self._thread = backwards, goal, thread
        self._left = {} if backwards else debugger.stepped_through
        self._from, self._moment = debugger.stop.order if origin is None else (origin, 0)
        self._reached: Stop | int = debugger.stop if self._moment else self._from
        self._breakpoints = [
            one for one in debugger.breakpoints.values() if breaks and one.settings.enabled
        ]
        conditional = (one for one in self._breakpoints if one.settings.condition and not goal)
        self._sieves = {one: Sieve(self._timeline, one) for one in conditional}
        self._untested: dict[Breakpoint, OutOfScope | None] = {}
        """Why a condition has not had a value yet; None once it has."""
        self._filters = {one: ThreadFilter(one.settings) for one in self._breakpoints}
        self._blind: dict[Breakpoint, None] = {}
        """Those that needed lines which the recording lacks."""

    def run(self) -> Stop:
        stop = self._run()
        is_said = bool(stop.breakpoints and missing_lines(self._viewpoint(stop)))
        blind = [
            one for one in self._blind if not is_said or one.settings.number not in stop.breakpoints
        ]
        if not blind or self._goal:
            return stop
        remark = (
            f"{', '.join(one.title for one in blind)} may have been passed unseen: a long "
            "launch keeps lines and variables only for each block's first warp and for "
            "`--keep-threads`"
        )
        return replace(stop, details="\n".join(filter(None, [stop.details, remark])))

    def _run(self) -> Stop:
        debugger, lacks_lines = self._debugger, False
        try:
            for entry in self._segments():
                lacks_lines |= LACKS_LINES in entry.summary.tags
                with untrusted():
                    stop = self._in_segment(entry)
                if stop:
                    return stop
                self._reached = cursor_at(entry.start + 1 if self._backwards else entry.end)
                debugger.progress = entry.end_tick
                debugger.on_passing(position_of(self._reached))
        except Interrupted:
            return self._paused()
        stop = debugger.first_stop if self._backwards else _run_out(debugger)
        for one in self._breakpoints if lacks_lines else ():
            if one.settings.line and not one.hits:  # Perhaps only such threads reach its line.
                self._blind[one] = None
        remarks = [
            f"the condition of {one.title} could never be tested: {error}"
            for one, error in self._untested.items()
            if error and not one.hits
        ]
        return replace(stop, details="\n".join(filter(None, [stop.details, *remarks])))

    def within(self, inside: Inside, arrival: int | None = None) -> Stop | None:
        """Only in one execution, wherever in the run that lies, and no further than a moment."""
        entry = self._debugger.recording.segment_at(inside.index + 1)
        if self._from != before(inside.index):
            self._from, self._moment = before(inside.index), moments.NEVER * self._backwards
        try:
            with untrusted():
                found = self._findings_inside(entry).get(inside.index, [])
                places = self._inside(inside, self._armed(entry), found, arrival)
                return self._first_stop(places)
        except Interrupted:
            return self._paused()

    def _paused(self) -> Stop:
        debugger, reached = self._debugger, self._reached
        if isinstance(reached, Stop):
            return Stop(
                "interrupt",
                reached.cursor,
                reached.core,
                "paused",
                reached.subject,
                moment=reached.moment,
            )
        return paused_at(debugger, max(reached, debugger.first_stop.cursor))

    @property
    def _last_behind(self) -> int:
        """Going back, the position before which the events are searched."""
        return position_of(self._from) + bool(self._moment)

    def _segments(self) -> Iterator[SegmentEntry]:
        recording = self._debugger.recording
        index = recording.segment_at(self._last_behind).index
        while index >= 0 and (index < len(recording.segments) or self._debugger.grow()):
            self._debugger.poll()
            if recording.segments[index].summary.events:
                yield recording.segments[index]
            index += -1 if self._backwards else 1

    def _is_ahead(self, stop: Stop) -> bool:
        origin = self._from, self._moment
        if not self._backwards:
            return stop.order > origin
        if stop.order != origin:
            return self._debugger.first_stop.cursor <= stop.cursor and stop.order < origin
        # Going back undoes the event just passed, so what it did counts, unless it is on show.
        here = self._debugger.stop
        is_on_show = here.subject or here.finding or here.reason == "watchpoint"
        return stop.reason != "breakpoint" and not is_on_show and not self._goal

    def _in_segment(self, entry: SegmentEntry) -> Stop | None:
        start, end = entry.start, entry.end
        if self._backwards:
            end = min(end, self._last_behind)
        else:
            start = max(start, position_of(self._from))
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
        in_order = chain.from_iterable(reversed(list(places)) if self._backwards else places)
        return self._first_stop(in_order, arrival)

    def _first_stop(self, places: Iterable[list[Hit]], arrival: Stop | None = None) -> Stop | None:
        for hits in places:
            here = hits[0][0].order
            if arrival and (here < arrival.order if self._backwards else here > arrival.order):
                break
            if stopping := [hit for hit in hits if self._stops_at(*hit)]:
                return self._worded(stopping)
            # Going on after a pause must not count or print these hits again.
            self._reached = hits[0][0] if hits[0][0].moment else hits[0][0].cursor
            self._debugger.poll()
        return arrival

    def _armed(self, entry: SegmentEntry) -> list[Breakpoint]:
        return [one for one in self._breakpoints if one.trigger.may_fire(self._timeline, entry)]

    def _sifted(self, entry: SegmentEntry) -> list[Breakpoint]:
        """Those that are armed, less those whose condition certainly fails all through it."""
        kept = []
        for one in self._armed(entry):
            sieve = self._sieves.get(one)
            if sieve is None or sieve.may_hold(entry):
                kept.append(one)
            elif sieve.has_tested:
                self._untested[one] = None
        return kept

    def _catches(self, finding: Finding) -> bool:
        debugger = self._debugger
        caught = {"error": debugger.catches, "warning": debugger.catches_warnings}
        return bool(caught.get(finding.severity)) and not finding.knock_on and not self._goal

    def _findings_inside(self, entry: SegmentEntry) -> dict[int, list[Stop]]:
        """Those that show at a step, by the index of the execution. The log has them after it."""
        found = defaultdict(list)
        for number, at in entry.summary.reports.items():
            finding = self._debugger.recording.findings[number]
            is_caught = self._catches(finding) and self._shows_inside(finding, entry.start + at)
            if stop := is_caught and stop_at_step_of(self._debugger, finding):
                found[position_of(stop.cursor)].append(stop)
        return found

    def _shows_inside(self, finding: Finding, index: int) -> bool:
        first = finding.sites[0] if finding.sites else None
        if first is None or not (first.step or first.thread is not None):
            return False
        if first.tick != first.issued:
            return first.tick == self._timeline.event(index)[1]
        # Threads that never end are reported some time after their last slice.
        stop, entry = (
            stop_at_step_of(self._debugger, finding),
            self._debugger.recording.segment_at(index + 1),
        )
        return stop is not None and position_of(stop.cursor) >= entry.start

    def _places(self, entry: SegmentEntry, start: int, end: int) -> Iterator[Iterable[list[Hit]]]:
        """What is hit at each cursor, and at each moment there in the direction of travel."""
        debugger, timeline, armed = self._debugger, self._timeline, self._sifted(entry)
        catches = any(self._catches(debugger.recording.findings[n]) for n in entry.summary.reports)
        at_steps = self._findings_inside(entry)
        passed = [issued for issued, order in self._left.items() if self._goal or not order]
        for index, event, tick in timeline.events(start, end) if armed or catches else ():
            if catches and type(event) is Report:
                finding = debugger.recording.findings[event.finding]
                if self._catches(finding) and not self._shows_inside(finding, index):
                    stop = stop_at_finding(debugger, finding, after(index))
                    if self._is_ahead(stop):
                        yield [[(stop, None)]]
            hits: list[Hit] = [
                (accepted, one)
                for one in armed
                if (fired := one.trigger.fires(timeline, index, event, tick))
                and (accepted := self._accepted(fired, one))
            ]
            if type(event) is Instruction and event.op.sites and event.issued != tick:
                own = [] if event.issued in passed else armed
                if own and (first := [hit for hit in hits if hit[0].cursor == before(index)]):
                    yield [first]
                yield self._inside(timeline.inside(index), own, at_steps.get(index, []))
                hits = [hit for hit in hits if hit[0].cursor != before(index)]
            if hits:
                hits.sort(key=_cursor_of)
                yield from [[list(group)] for _, group in groupby(hits, _cursor_of)]

    def _inside(
        self,
        inside: Inside,
        armed: list[Breakpoint],
        findings: list[Stop],
        arrival: int | None = None,
    ) -> Iterator[list[Hit]]:
        """Conditions are tested only as far as the search gets."""
        if self._goal and inside.instruction.task.core != self._debugger.core:
            return
        triggered = defaultdict[int, list[Breakpoint]](list)
        for one in armed:
            for moment in set(self._moments_of(one, inside)):
                triggered[moment].append(one)
        is_here = self._from == before(inside.index)
        low, high = (arrival, self._moment) if self._backwards else (self._moment, arrival)
        if not is_here:
            low = high = None
        for moment in sorted(
            {*triggered, *(stop.moment for stop in findings)}, reverse=self._backwards
        ):
            if moment < (low or 0) or (high is not None and moment > high):
                continue
            for stop in findings:
                if stop.moment == moment and self._is_ahead(stop):
                    yield [(stop, None)]
            stops = (
                (stop_inside(one.trigger.reason, inside, moment), one) for one in triggered[moment]
            )
            hits: list[Hit] = [
                (accepted, one)
                for stop, one in stops
                if one.trigger.holds(self._timeline, stop)
                and (accepted := self._accepted(stop, one))
            ]
            if hits:
                yield hits
            self._debugger.poll()

    def _moments_of(self, one: Breakpoint, inside: Inside) -> Iterable[int]:
        timeline, threads = self._timeline, inside.threads
        if threads is None:
            return one.trigger.moments_in(timeline, inside)
        opening = self._viewpoint(stop_inside("step", inside, OPENING))
        chosen = self._filters[one].chosen(opening, threads)
        if self._thread is not None:
            chosen &= np.arange(threads.count) == self._thread
        if not chosen.any() or one.settings.core not in (None, opening.core):
            return ()
        needs_lines = threads.op.lacks_lines and one.trigger.needs_lines(timeline, inside)
        if needs_lines and threads.lack_lines(chosen):
            self._blind[one] = None
        places = threads.among([*one.trigger.moments_in(timeline, inside)], chosen)
        places = self._filters[one].sifted(opening, threads, places)
        if self._filters[one].has_missed:
            self._blind[one] = None
        return places

    def _accepted(self, stop: Stop, breakpoint: Breakpoint) -> Stop | None:
        own = breakpoint.settings
        is_elsewhere = self._goal and stop.core != self._debugger.core
        if is_elsewhere or own.core not in (None, stop.core) or not self._is_ahead(stop):
            return None
        if (
            stop.subject
            and stop.order <= (self._left.get(stop.subject.issued) or (-1, 0))
            and stop.moment
        ):
            return None
        if own.thread is not None and own.thread != self._viewpoint(stop).thread:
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
        return Viewpoint(self._timeline, stop.position, stop.core, stop.subject)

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


def stop_at_step_of(debugger: Debugger, finding: Finding, side: int = 0) -> Stop | None:
    """At the inner step or the thread that a finding's site names, if it names one."""
    site = finding.sites[side]
    with untrusted():
        place = place_inside(debugger.timeline, site)
    if place is None:
        return None
    inside, moment = place
    stop = stop_at_finding(debugger, finding, before(inside.index), side)
    return replace(stop, subject=inside.instruction, moment=moment, thread=site.thread)


def last_stop(debugger: Debugger) -> Stop:
    recording = debugger.recording
    end = recording.end
    if end is None:
        why = "end of the partial recording"
    elif debugger.trunk:
        why = end.message or "end of the branch"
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
            in_thread = finding.sites and finding.sites[0].thread is not None
            if in_thread and here.finding == finding:
                return stop
            inside = stop_at_step_of(debugger, finding) if in_thread else None
            return inside or stop_at_finding(debugger, finding, stop.cursor)
    return stop
