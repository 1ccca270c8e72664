"""The findings of the run so far, by the numbers that users know them by."""

from __future__ import annotations

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.search import stop_at_finding
from ascdbg.debugger.stops import Stop, after, cursor_at


def go_to_finding(debugger: Debugger, number: int, side: int) -> Stop:
    recording = debugger.recording
    while number - 1 not in recording.findings and debugger.grow():
        pass
    finding = recording.findings.get(number - 1)
    if finding is None or side > len(finding.sites):
        raise CommandError("there is no such finding or site: see `info findings`")
    site = finding.sites[side - 1]
    if site.issued and 0 < site.tick <= recording.ticks and finding.code != "deadlock":
        cursor = cursor_at(debugger.timeline.position_after(site.tick))
    elif number - 1 in recording.reports:
        cursor = after(recording.reports[number - 1])
    else:
        raise CommandError("that finding is in host code, where there are no stops")
    return debugger.arrive(stop_at_finding(debugger, finding, cursor, side - 1))
