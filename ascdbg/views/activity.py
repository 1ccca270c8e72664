"""What the pipes did over some ticks, worked out from the log alone: nothing is replayed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ascdbg.debugger.debugger import Debugger
from emulator.history.recording import Recording, SegmentEntry
from emulator.history.segment import Segment
from emulator.isa.sync import BarrierAll, CrossCoreWait
from emulator.machine.events import Begin
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe


class Issued(NamedTuple):
    instruction: Instruction


class Executed(NamedTuple):
    instruction: Instruction
    supplier: Instruction | None
    """For a wait or a lock: the set or the unlock that let it go, if that was seen."""


class Stalled(NamedTuple):
    """The head of a pipe was blocked after tick `start`, up to tick `end`."""

    instruction: Instruction
    start: int
    end: int


Happening = Issued | Executed | Stalled


class _CoreActivity:
    def __init__(self, segment: Segment, core: int) -> None:
        state, start = segment.core_state(core), segment.entry.start_tick
        self.completed = defaultdict(int, state.completed if state else {})
        self.suppliers: dict[tuple[int, int], Instruction] = {}
        self.queues = [list[Instruction]() for _ in Pipe]
        self.head_since = [start] * len(Pipe)
        for one in segment.queued:
            if one.task.core == core:
                self.queues[one.op.pipe].append(one)

    def issue(self, one: Instruction) -> None:
        if not self.queues[one.op.pipe]:
            self.head_since[one.op.pipe] = one.issued
        self.queues[one.op.pipe].append(one)

    def execute(self, one: Instruction) -> Iterator[Happening]:
        op, since = one.op, self.head_since[one.op.pipe]
        if not op.unfinished:
            self.queues[op.pipe] = [o for o in self.queues[op.pipe] if o.issued != one.issued]
        self.head_since[op.pipe] = one.executed
        supplier = self.suppliers.pop((op.counter, one.ticket), None) if one.ticket else None
        if one.ordinal:
            self.suppliers[op.counter, one.ordinal] = one
            self.completed[op.counter] = max(self.completed[op.counter], one.ordinal)
        released = supplier.executed if supplier else since
        if isinstance(op, BarrierAll | CrossCoreWait):
            released = one.executed - 1
        if released > since:
            yield Stalled(one, since, released)
        yield Executed(one, supplier)

    def open_stalls(self, now: int) -> Iterator[Stalled]:
        for head in (queue[0] for queue in self.queues if queue):
            op, since = head.op, self.head_since[head.op.pipe]
            supplier = self.suppliers.get((op.counter, head.ticket))
            if supplier and supplier.executed > since:
                yield Stalled(head, since, supplier.executed)
            elif isinstance(op, BarrierAll) or head.ticket > self.completed[op.counter]:
                yield Stalled(head, since, now)


class _Activity:
    """Follows consecutive segments of one launch, for one core or for all."""

    def __init__(self, first: Segment, core: int | None = None) -> None:
        self._first, self._only, self._now = first, core, first.entry.start_tick
        self._cores: dict[int, _CoreActivity] = {}
        for index in {one.task.core for one in first.queued}:
            if core in (None, index):
                self._of(index)

    def _of(self, core: int) -> _CoreActivity:
        if core not in self._cores:
            self._cores[core] = _CoreActivity(self._first, core)
        return self._cores[core]

    def follow(self, segment: Segment) -> Iterator[Happening]:
        for event, tick in zip(segment.events, segment.ticks, strict=True):
            if not isinstance(event, Instruction | Begin):
                continue
            if self._only not in (None, event.task.core):
                continue
            core = self._of(event.task.core)
            if isinstance(event, Begin):
                core.suppliers.clear()
                core.completed.clear()
            elif event.issued == tick:
                core.issue(event)
                yield Issued(event)
            else:
                yield from core.execute(event)
        self._now = segment.entry.end_tick

    def open_stalls(self) -> Iterator[Stalled]:
        """Those of instructions that are still queued after the last segment."""
        for core in self._cores.values():
            yield from core.open_stalls(self._now)


def entries_between(recording: Recording, first: int, last: int) -> list[SegmentEntry]:
    """The segments that hold some ticks."""
    if first > recording.ticks:
        return []
    low, high = (recording.segment_of_tick(t).index for t in (first, min(last, recording.ticks)))
    return [entry for entry in recording.segments[low : high + 1] if entry.summary.events]


def happenings(
    debugger: Debugger, entries: list[SegmentEntry], core: int | None = None
) -> Iterator[Happening]:
    """Of consecutive segments. A stall comes when it ends, or last if it does not."""
    for _, same_launch in groupby(entries, lambda entry: entry.launch):
        indexes = [entry.index for entry in same_launch]
        activity = _Activity(debugger.timeline.segment(indexes[0]), core)
        for index in indexes:
            yield from activity.follow(debugger.timeline.segment(index))
        yield from activity.open_stalls()
