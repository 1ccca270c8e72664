"""Finds the last writer of many elements in one sweep back through a launch."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from emulator.history.timeline import Timeline
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access, Instruction
from emulator.machine.memory import Memory


def writes_to(
    timeline: Timeline, position: int, memory: Memory, span: tuple[int, int]
) -> Iterator[tuple[Instruction, Access]]:
    """The launch's writes to a memory up to a position, newest first. Some may miss the span.
    A cached store counts when it executes, whenever its line is written back."""
    segments = timeline.recording.writes.segments(memory.id, *span)
    start = timeline.launch_at(position).start
    for _, event, tick in timeline.events(
        start, position, backwards=True, wanted=lambda entry: entry.index in segments
    ):
        if type(event) is Instruction and event.executed == tick:
            for access in event.op.writes:
                if event.operands[access.operand][0].memory is memory:
                    yield event, access


def last_writers(
    timeline: Timeline,
    position: int,
    memory: Memory,
    addresses: Array,
    size: int,
    poll: Callable[[], None],
) -> Iterator[tuple[Instruction | None, Array]]:
    """Each instruction that was the last to write any byte of some elements, with their indexes
    into `addresses`. None stands for those that the launch did not write."""
    order = np.argsort(addresses, kind="stable")
    starts, is_open, left = addresses[order], np.ones(len(order), bool), len(order)
    span = int(starts[0]), int(starts[-1]) + size
    for instruction, access in writes_to(timeline, position, memory, span):
        poll()
        (_, address), start, end = instruction.placed(access)
        low, high = np.searchsorted(starts, (start - size + 1, end))
        found = np.flatnonzero(is_open[low:high]) + low
        if len(found) and not access.layout.dense:
            run_starts, run_ends = access.layout.runs
            offsets = starts[found] - address
            found = found[run_starts[np.searchsorted(run_ends, offsets, "right")] < offsets + size]
        if len(found) and start < end:
            is_open[found] = False
            yield instruction, np.sort(order[found])
            left -= len(found)
            if not left:
                return
    yield None, np.sort(order[is_open])
