"""A window of a memory, with what is worth knowing about each byte."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from enum import IntFlag
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import Struct

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.lanes import marks_of
from ascdbg.debugger.regions import Region, pending_writes
from ascdbg.debugger.variables import tensors_in
from ascdbg.views.instruction import selected
from emulator.history.moments import moment_of, step_of
from emulator.history.recording import untrusted
from emulator.history.segment import Segment
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import UINT8, Array
from emulator.machine.instruction import Access, Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

MAX_WINDOW = 1 << 20


class Mark(IntFlag):
    CHANGED = 1
    """It differs from what it was at the previous stop."""
    PENDING = 2
    """A queued instruction will write it."""
    UNWRITTEN = 4
    """This launch has not written it so far."""
    UNDEFINED = 8
    """Unwritten, and in GM not written by the host or an earlier launch either."""
    READ = 16
    WRITTEN = 32
    """Both by the selected instruction."""
    DIRTY = 64
    """It lies in a dirty line of some core's DCache."""


class Window(Struct, frozen=True):
    start: int
    data: bytes
    marks: bytes
    """The `Mark` bits of each byte."""


def allocations(debugger: Debugger) -> list[Memory]:
    """The allocations in GM that the launch's arguments and the variables in scope point into."""
    variables = [*debugger.viewpoint.arguments().items(), *debugger.viewpoint.variables().items()]
    keys = [tensor.memory for name, value in variables for _, tensor in tensors_in(name, value)]
    known = debugger.recording.memories
    in_gm = (key for key in dict.fromkeys(keys) if key in known and known[key].space is Space.GM)
    return [debugger.timeline.memory(key) for key in in_gm]


def window(debugger: Debugger, memory: Memory, start: int, length: int) -> Window:
    """Clipped to the memory. For a local one, see `Timeline.local_memory`."""
    start, end = memory.clip(start, start + min(length, MAX_WINDOW))
    if memory.id < 0:
        region = Region.over(memory, start, UINT8, end - start)
        flags = marks_of(debugger.timeline, region).undefined * np.uint8(Mark.UNDEFINED)
        return Window(start, memory.read(start, end - start), flags.tobytes())
    earlier = _earlier(debugger, memory, start, end)
    timeline = debugger.settle()
    data = timeline.read(memory, start, end - start)
    marks = np.zeros(end - start, np.uint8)

    def mark(bit: Mark, where: Array) -> None:
        marks[where] |= int(bit)

    with untrusted():
        if earlier is not None:
            mark(Mark.CHANGED, np.frombuffer(earlier, np.uint8) != np.frombuffer(data, np.uint8))
        pending = pending_writes(timeline, memory, start, end)
        inside, done = timeline.begun() or (None, 0)
        if inside and inside.instruction in pending:
            pending.remove(inside.instruction)
            mark(
                Mark.PENDING, _covered(start, end, inside.stored_ranges(memory, done, inside.count))
            )
        mark(Mark.PENDING, _touched(memory, start, end, pending))
        by_launch, ever = _written(debugger, memory, start, end)
        if inside:
            stored = _covered(start, end, inside.stored_ranges(memory, 0, done))
            by_launch, ever = by_launch | stored, ever | stored
        mark(Mark.UNWRITTEN, ~by_launch)
        mark(Mark.UNDEFINED, ~(ever if memory.space is Space.GM else by_launch))
        if running := debugger.viewpoint.inside:
            step = step_of(debugger.stop.moment)
            for each in running.touched:
                if each.memory is memory and step:
                    own = each.ranges(step - 1, step)
                    mark(
                        Mark.READ if each.values is None else Mark.WRITTEN,
                        _covered(start, end, own),
                    )
        elif one := selected(debugger):
            mark(Mark.READ, _touched(memory, start, end, [one], reads=True))
            mark(Mark.WRITTEN, _touched(memory, start, end, [one]))
        dirty = [
            (at, at + LINE)
            for core in debugger.settle().active_cores()
            for (cached, at), line in timeline.core(core).dcache.lines.items()
            if cached is memory and line.dirty
        ]
        mark(Mark.DIRTY, _covered(start, end, np.array(dirty, np.int64).reshape(-1, 2)))
    return Window(start, data, marks.tobytes())


def _earlier(debugger: Debugger, memory: Memory, start: int, end: int) -> bytes | None:
    """The bytes at the previous stop, unless nothing can have written them since."""
    recording, previous = debugger.recording, debugger.previous_position
    if previous is None or not 0 < previous <= recording.events:
        return None
    ends = (position + bool(moment_of(position)) for position in (previous, debugger.position))
    low, high = sorted(recording.segment_at(position).index for position in ends)
    segments = recording.writes.overlapping(memory.id, start, end)[:, 0]
    if not ((low <= segments) & (segments <= high)).any():
        return None
    debugger.timeline.seek(previous)
    return debugger.timeline.read(memory, start, end - start)


def _covered(start: int, end: int, ranges: Array) -> Array:
    """Which bytes of a window lie in some row (first, end)."""
    edges, size = np.clip(ranges, start, end) - start, end - start + 1
    steps = np.bincount(edges[:, 0], minlength=size) - np.bincount(edges[:, 1], minlength=size)
    covered: Array = np.cumsum(steps)[:-1] > 0
    return covered


def _touched(
    memory: Memory, start: int, end: int, instructions: Iterable[Instruction], reads: bool = False
) -> Array:
    placed: set[tuple[Access, int]] = set()
    for one in instructions:
        for access in one.op.reads if reads else one.op.writes:
            (buffer, address), low, high = one.placed(access)
            if buffer.memory is memory and low < end and start < high:
                placed.add((access, address))
    runs = [np.stack(access.layout.runs, axis=1) + address for access, address in placed]
    return _covered(start, end, np.concatenate([np.zeros((0, 2), np.int64), *runs]))


_writers = WeakKeyDictionary[Segment, dict[int, list[Instruction]]]()


def _writers_in(segment: Segment) -> dict[int, list[Instruction]]:
    if segment not in _writers:
        found = _writers[segment] = defaultdict(list)
        for event, tick in zip(segment.events, segment.ticks, strict=True):
            if type(event) is Instruction and event.executed == tick:
                for access in event.op.writes:
                    found[event.operands[access.operand][0].memory.id].append(event)
    return _writers[segment]


def _written(debugger: Debugger, memory: Memory, start: int, end: int) -> tuple[Array, Array]:
    """By this launch, and by anything. Earlier segments are judged from their summaries, which
    count the gaps of a strided write as written."""
    timeline, position = debugger.timeline, int(debugger.position)
    segment, tick = timeline.segment_at(position), timeline.tick_at(position)
    rows = debugger.recording.writes.overlapping(memory.id, start, end)
    rows = rows[rows[:, 0] < segment.entry.index]
    done = (one for one in _writers_in(segment)[memory.id] if one.executed <= tick)
    own = rows[rows[:, 0] >= debugger.launch.first_segment]
    by_launch = _touched(memory, start, end, done) | _covered(start, end, own[:, 1:])
    return by_launch, by_launch | _covered(start, end, rows[:, 1:])
