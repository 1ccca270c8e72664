"""What belongs to the whole run or to the user, not to one core."""

from __future__ import annotations

from pathlib import Path

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.findings import number_of, numbered
from ascdbg.debugger.stops import position_of
from ascdbg.reports import SEVERITY_STYLES
from ascdbg.text import plural
from ascdbg.views.rows import BAD, BUSY, GOOD, HEADING, PLACE, QUIET, Part, Row, nothing, row
from emulator.history.moments import Within, steps_done
from emulator.machine.findings import Finding

LAUNCHES_AROUND = 50
_ENDINGS = {True: ("✓ completed", GOOD), False: ("✗ cut short", BAD), None: ("… under way", BUSY)}


def findings(debugger: Debugger) -> list[Row]:
    """Every finding of the run so far, with each of its sides."""
    rows, tick, current = [], debugger.tick, number_of(debugger, debugger.stop.finding)
    for number, finding in numbered(debugger).items():
        facts = f" tick {finding.tick}{' (ahead)' * (finding.tick > tick)}"
        facts += f", {finding.count:,} times" * (finding.count > 1)
        facts += ", a knock-on" * finding.knock_on
        label, go = f"{'>' if number == current else ' '}{number} ", f"goto finding {number}"
        rows.append(row((label, HEADING), title_of(finding), (facts, QUIET), command=go))
        rows.append(row(f"   {finding.message}", command=go))
        rows += sides(finding, number, "   ")
        rows += advice(finding, "   ") if number == current else []
    return rows or nothing(_no_findings(debugger))


def _no_findings(debugger: Debugger) -> str:
    end, header = debugger.recording.end, debugger.recording.header
    if end and end.could_not_run:
        return "no verdict: ascdbg could not finish the run"
    text = "no findings" if end and not end.cut_short else "no findings so far"
    if header and header.settings.ignore:
        return f"{text}, ignoring {', '.join(header.settings.ignore)}"
    return text


def title_of(finding: Finding) -> Part:
    return f"{finding.severity}[{finding.code}]", SEVERITY_STYLES[finding.severity]


def sides(finding: Finding, number: int, indent: str) -> list[Row]:
    return [
        row(
            (f"{indent}→ {Path(site.file).name}:{site.line} ", PLACE),
            site.label,
            command=f"goto finding {number} {side}",
            asides=[f"core {site.core}", f"tick {site.tick}"] * (site.core is not None),
        )
        for side, site in enumerate(finding.sites, 1)
    ]


def advice(finding: Finding, indent: str) -> list[Row]:
    remarks = [*(("note", note) for note in finding.notes), ("help", finding.help)]
    return [row((f"{indent}{kind}: ", HEADING), words) for kind, words in remarks if words]


def breakpoints(debugger: Debugger) -> list[Row]:
    """Breakpoints and watchpoints. Choosing one turns it off or on."""
    rows = []
    for number, one in debugger.breakpoints.items():
        own = one.settings
        verb = "dprintf" if own.message else own.command.replace("rwatch", "watch")
        facts = [f"hit {plural(one.hits, 'time')}", *["once only"] * own.temporary]
        facts += [f"passes the next {own.ignore}"] * (own.ignore > 0)
        rows.append(
            row(
                (f"{number:<2} ", HEADING),
                ("● on  ", BAD) if own.enabled else ("○ off ", QUIET),
                f"{verb} {one.description}",
                (f"  {', '.join(facts)}", QUIET),
                command=f"{'disable' if own.enabled else 'enable'} {number}",
            )
        )
    return rows or nothing("no breakpoints")


def bookmarks(debugger: Debugger) -> list[Row]:
    """Named points, in the order of the run."""
    rows = []
    for name, mark in sorted(
        debugger.bookmarks.items(), key=lambda item: (item[1].cursor, item[1].moment)
    ):
        position = position_of(mark.cursor)
        is_here = 0 < position <= debugger.recording.events
        when = "outside this branch"
        if is_here:
            when = f"tick {debugger.timeline.tick_at(Within(position, mark.moment))}"
            when += f", after step {steps_done(mark.moment)}" * bool(mark.moment)
        thread = "" if mark.thread is None else f", thread {mark.thread}"
        place = (f"  {when}, core {mark.core}{thread}  ", QUIET)
        rows.append(row((name, PLACE), place, mark.note, command=f"goto {name}"))
    return rows or nothing("no bookmarks")


def launches(debugger: Debugger) -> list[Row]:
    """The launches so far, around the current one."""
    recording, current = debugger.recording, debugger.launch.number
    shown = recording.launches[max(current - LAUNCHES_AROUND, 0) : current + LAUNCHES_AROUND + 1]
    rows = []
    for span in shown:
        first, last = (
            recording.segments[span.first_segment].start_tick,
            recording.segment_at(span.end).end_tick,
        )
        rows.append(
            row(
                (f"{'>' if span.number == current else ' '}{span.number + 1} ", HEADING),
                (span.launch.name, PLACE),
                f"  {plural(span.launch.blocks, 'block')}, ticks {first}-{last} ",
                _ENDINGS[span.completed],
                command=f"goto {first + 1}",
            )
        )
    hidden = len(recording.launches) - len(shown)
    return rows + nothing(f"… and {hidden:,} further away") * bool(hidden)
