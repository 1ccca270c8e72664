"""Finds the races that would go away with another's fix, so that one cause reads as one report."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct, field

from emulator.checks.race_sides import Direction, Race
from emulator.machine.findings import Finding, Findings
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Site

EXAMPLES = 6
"""Occurrences kept of each race. The first ones of two findings may be of different iterations."""
MOST_COMPARED = 200


class Reported(Struct, eq=False):
    finding: Finding
    shown: Race
    """The occurrence that the finding words."""
    examples: dict[Direction, list[Race]] = field(default_factory=dict)
    is_stray: bool = True
    """Whether the two only ever met where one had left its buffer."""


def _also_orders(fixed: Race, other: Race) -> bool:
    """Whether one flag between the accesses of `fixed` can order those of `other` too."""
    source, target = fixed.first.instruction, fixed.second.instruction
    before, after = other.first.instruction, other.second.instruction
    if before.task is not source.task or not (fixed.is_within_core and other.is_within_core):
        return False
    if before.op.pipe is source.op.pipe:
        is_covered = before.issued < target.issued
    else:
        is_covered = source.clock[before.op.pipe] >= before.issued
    if after.op.pipe is target.op.pipe or target.op.pipe is Pipe.S:
        is_held = after.issued > source.issued
    else:
        is_held = after.clock[target.op.pipe] >= target.issued
    return bool(is_covered and is_held)


def _explains(cause: Reported, effect: Reported) -> bool:
    if cause.finding.severity != "error" and effect.finding.severity == "error":
        return False
    fixed = [race for races in cause.examples.values() for race in races]
    return all(
        any(_also_orders(one, other) for one in fixed for other in races)
        for races in effect.examples.values()
    )


def _rank(reported: Reported) -> tuple[bool, bool, int]:
    """Likely causes first: errors, between two pipes, with the least in between."""
    first, second = reported.shown
    distance = second.instruction.issued - first.instruction.issued
    return reported.finding.severity != "error", first.pipe is second.pipe, distance


def condense(races: list[Reported], findings: Findings) -> None:
    """Marks the knock-on findings of one launch, and mentions each in that of its cause."""
    tells_of_frees = bool(races) and any(one.code == "queue-misuse" for one in findings.all)
    causes: list[Reported] = []
    for reported in sorted(races[:MOST_COMPARED], key=_rank):
        finding = reported.finding
        strays = (s.instruction.site_of(s.access) for s in reported.shown if s.leaves_buffer)
        if reported.is_stray and (overrun := overrun_at(strays, findings)):
            findings.fold(finding, overrun, _mention(reported.shown, reported.shown))
        elif cause := next((cause for cause in causes if _explains(cause, reported)), None):
            findings.fold(finding, cause.finding, _mention(cause.shown, reported.shown))
        else:
            causes.append(reported)
            finding.knock_on = tells_of_frees and any(side.is_freed for side in reported.shown)


def overrun_at(sites: Iterable[Site], findings: Findings) -> Finding | None:
    lines = {(site.file, site.line) for site in sites}
    for each in findings.all:
        is_overrun = (each.code, each.severity) == ("out-of-bounds", "error")
        if is_overrun and (each.sites[0].file, each.sites[0].line) in lines:
            return each
    return None


def _mention(cause: Race, race: Race) -> str:
    one, other = (cause.line_of(side.instruction) for side in race)
    where = f"between rounds of {one}" if one == other else f"between {one} and {other}"
    return f"the same fix ends a race for `{race.second.buffer.name}` {where}"
