"""The last things that a core's block did. The machine keeps only counts of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ascdbg.debugger.debugger import Debugger
from emulator.history.segment import Segment
from emulator.machine.events import Begin, Note, Value
from emulator.machine.instruction import Instruction
from emulator.machine.sites import KERNEL_EXIT

SEGMENTS = 4
"""How many of the core's segments are searched."""

_Kept = Instruction | Note | Begin
_indexes = WeakKeyDictionary[Segment, dict[int, list[tuple[int, _Kept]]]]()


def _index(segment: Segment) -> dict[int, list[tuple[int, _Kept]]]:
    if segment not in _indexes:
        found = defaultdict[int, list[tuple[int, _Kept]]](list)
        for at, (event, tick) in enumerate(zip(segment.events, segment.ticks, strict=True)):
            if type(event) is Note:
                found[event.core].append((segment.start + at, event))
            elif type(event) is Begin or (
                type(event) is Instruction and event.issued == tick and not event.operands
            ):
                found[event.task.core].append((segment.start + at, event))
        _indexes[segment] = found
    return _indexes[segment]


def recent(debugger: Debugger) -> Iterator[tuple[int, Instruction | Note]]:
    """The focused block's notes and issued synchronisation, newest first, with their indexes."""
    recording, position, searched = debugger.recording, debugger.position, 0
    for number in range(
        recording.segment_at(position).index, debugger.launch.first_segment - 1, -1
    ):
        if debugger.core not in recording.segments[number].summary.activity:
            continue
        for index, event in reversed(_index(debugger.timeline.segment(number))[debugger.core]):
            if index < position:
                if isinstance(event, Begin):
                    return
                yield index, event
        searched += 1
        if searched == SEGMENTS:
            return


def has_returned(debugger: Debugger, core: int) -> bool:
    """Whether a core has left the kernel. Its outermost frame stays, to keep its variables."""
    recording, position, launch = debugger.recording, debugger.position, debugger.launch
    entry = recording.segment_at(position)
    if core in entry.summary.activity:
        for index, event in reversed(_index(debugger.timeline.segment(entry.index))[core]):
            if index < position:
                return isinstance(event, Instruction) and event.site.api == KERNEL_EXIT
        return False
    later = recording.segments[entry.index : recording.segment_at(launch.end).index + 1]
    return bool(launch.completed) and all(core not in one.summary.activity for one in later)


class Noted(NamedTuple):
    value: Value
    line: int
    command: str
    """Goes to when it was noted."""


def last_notes(debugger: Debugger, topic: str) -> dict[str, Noted]:
    """The newest value of each entry of a topic, even if the entry has since been removed."""
    found: dict[str, Noted] = {}
    for index, event in recent(debugger):
        if not isinstance(event, Note) or event.topic != topic or event.value is None:
            continue
        if event.name not in found:
            site, tick = debugger.recording.sites[event.site], debugger.timeline.event(index)[1]
            found[event.name] = Noted(event.value, site.line, f"goto {tick}")
    return found
