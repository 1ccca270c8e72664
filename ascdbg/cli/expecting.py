"""`check --expect`: golden data as findings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ascdbg.commands.expect import argument_of, totals
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.golden import Comparison, Tolerance, compare
from ascdbg.text import suggestion
from emulator.history.recording import LaunchSpan, Recording
from emulator.history.timeline import Timeline
from emulator.machine.findings import Findings, at_instruction, at_site

SHOWN_SITES = 4


def judge(
    recording: Recording,
    expectations: Sequence[tuple[str, Path]],
    tolerance: Tolerance,
    findings: Findings,
) -> list[str]:
    """Compares each with the last launch that has an argument of that name. Mismatches become
    findings; what there is to say of the others is returned."""
    matches = []
    timeline = Timeline(recording)
    for name, path in expectations:
        found = argument_of(timeline, reversed(recording.launches), name)
        if found is None:
            known = {own for span in recording.launches for own in span.launch.arguments}
            hint = suggestion(name, known) or f"; there is {', '.join(sorted(known)) or 'none'}"
            raise CommandError(f"no kernel has an argument `{name}`{hint}")
        launch, region = found
        result = compare(timeline, launch, name, region, path, tolerance)
        if result.groups:
            _report(findings, result, launch, timeline.tick_at(launch.end))
        else:
            matches.append("; ".join([result.headline, *result.remarks]))
    return matches


def _report(findings: Findings, result: Comparison, launch: LaunchSpan, tick: int) -> None:
    sites = [
        at_instruction(
            group.writer, f"core {group.writer.task.core} wrote {result.describe(group)}"
        )
        if group.writer
        else at_site(launch.launch.site, f"nothing wrote {result.describe(group)}", tick)
        for group in result.groups[:SHOWN_SITES]
    ]
    first = result.element(int(result.groups[0].elements[0]))
    findings.report(
        "mismatch",
        result.headline,
        sites,
        cause=(result.name, result.path),
        notes=[*totals(result.groups), f"compared {result.tolerance}", *result.remarks],
        help=f"in the debugger, `expect` goes to the writer, and `why {first}` traces it back",
    )
