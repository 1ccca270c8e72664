"""Finds the other side of a race for one instruction. A finding names only two lines, and not
every instruction of those lines races."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct

from emulator.history.timeline import Timeline
from emulator.machine.dtypes import Array, DType
from emulator.machine.findings import Finding
from emulator.machine.instruction import Instruction
from emulator.machine.layout import Scattered, common_bytes
from emulator.machine.memory import Memory

MAX_SEGMENTS = 4
"""Of the segments that write the same bytes, so many are searched on each side."""


class Race(Struct):
    finding: Finding
    rival: Instruction
    """It writes the bytes in question."""
    has_overtaken: bool
    """Whether it ran first, though it was issued later or by another core."""


def race_of(
    timeline: Timeline,
    one: Instruction,
    position: int,
    memory: Memory,
    addresses: Array,
    dtype: DType,
) -> Race | None:
    """A race over some elements that an instruction, which ends at `position`, reads or writes."""
    sites = [one.site, *(timeline.recording.sites[site] for site in one.op.sites)]
    here = {(site.file, site.line) for site in sites}
    findings = [
        finding
        for finding in timeline.recording.findings.values()
        if finding.code == "race" and finding.severity == "error" and len(finding.sites) > 1
        if any((site.file, site.line) in here for site in finding.sites)
    ]
    if not findings:
        return None
    for rival in _writers(timeline, position, memory, Scattered(dtype, addresses)):
        for finding in findings:
            if rival.issued != one.issued and _are_sides(finding, one, rival):
                is_later = rival.issued > one.issued or rival.task.id != one.task.id
                return Race(finding, rival, is_later and rival.executed < one.executed)
    return None


def _are_sides(finding: Finding, one: Instruction, other: Instruction) -> bool:
    if not {(one.issued, other.issued), (other.issued, one.issued)}.isdisjoint(finding.pairs):
        return True
    named = [(site.file, site.line) for site in finding.sites[:2]]
    later, earlier = sorted((one, other), key=lambda side: -side.issued)
    places = [(side.site.file, side.site.line) for side in (later, earlier)]
    if finding.sites[0].core != finding.sites[1].core:
        return one.task.id != other.task.id and sorted(places) == sorted(named)
    if named[0] == named[1] and len(finding.pairs) >= finding.count:
        return False  # Any two rounds of that line would fit, and those that race are all known.
    # Within a core, a finding names first the instruction that was issued later.
    return one.task.id == other.task.id and places == named


def _writers(
    timeline: Timeline, position: int, memory: Memory, layout: Scattered
) -> Iterator[Instruction]:
    """Of the same launch: the earlier ones, newest first, then the later ones."""
    recording, span = timeline.recording, timeline.launch_at(position)
    here = recording.segment_at(position).index
    touching = sorted(recording.writes.segments(memory.id, layout.low, layout.high))
    near = {
        *[index for index in touching if index <= here][-MAX_SEGMENTS:],
        *[index for index in touching if index > here][:MAX_SEGMENTS],
    }
    for start, end, backwards in ((span.start, position, True), (position, span.end, False)):
        events = timeline.events(start, end, backwards=backwards, wanted=lambda e: e.index in near)
        for _, event, tick in events:
            if type(event) is Instruction and event.issued != tick:
                for access in event.op.writes:
                    buffer, address = event.operands[access.operand]
                    if buffer.memory is memory and common_bytes(access.layout, address, layout, 0):
                        yield event
