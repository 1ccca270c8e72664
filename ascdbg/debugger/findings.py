"""The findings of the run so far, by the numbers that users know them by."""

from __future__ import annotations

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.search import stop_at_finding, stop_at_step_of
from ascdbg.debugger.stops import Stop, after, cursor_at
from emulator.history.moments import steps_done
from emulator.machine.findings import Finding


def numbered(debugger: Debugger) -> dict[int, Finding]:
    return {index + 1: one for index, one in sorted(debugger.recording.findings.items())}


def passed(debugger: Debugger) -> dict[int, Finding]:
    """Those reported up to the current position; at the end, also those of host code."""
    recording, position = debugger.recording, debugger.position
    is_over = recording.end is not None and position == recording.events
    # Those of an instruction are logged after it, but show at their steps.
    tick, done = debugger.tick, steps_done(debugger.stop.moment)
    return {
        number: finding
        for number, finding in numbered(debugger).items()
        if is_over
        or recording.reports.get(number - 1, position) < position
        or any(site.tick == tick and 0 < (site.step or 0) <= done for site in finding.sites[:1])
    }


def number_of(debugger: Debugger, finding: Finding | None) -> int | None:
    for index, one in debugger.recording.findings.items():
        if finding and (one.code, one.sites) == (finding.code, finding.sites):
            return index + 1
    return None


def go_to_finding(debugger: Debugger, number: int, side: int) -> Stop:
    recording = debugger.recording
    while number - 1 not in recording.findings and debugger.grow():
        pass
    finding = recording.findings.get(number - 1)
    if finding is None or side > len(finding.sites):
        raise CommandError("there is no such finding or site: see `info findings`")
    site = finding.sites[side - 1]
    if stop := stop_at_step_of(debugger, finding, side - 1):
        return debugger.arrive(stop)
    if site.issued and 0 < site.tick <= recording.ticks and finding.code != "deadlock":
        cursor = cursor_at(debugger.timeline.position_after(site.tick))
    elif number - 1 in recording.reports:
        cursor = after(recording.reports[number - 1])
    else:
        raise CommandError("that finding is in host code, where there are no stops")
    return debugger.arrive(stop_at_finding(debugger, finding, cursor, side - 1))
