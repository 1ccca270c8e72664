"""Which bytes of a local memory the running block has written."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from emulator.history.recording import Recording, SegmentEntry
from emulator.history.segment import Segment
from emulator.machine.dtypes import Array
from emulator.machine.events import Begin
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space


def may_start_blocks(entry: SegmentEntry) -> bool:
    span = entry.launch
    assert span is not None
    return entry.index == span.first_segment or span.launch.blocks > span.launch.slots(span.product)


def written_bytes(
    recording: Recording, segment_of: Callable[[int], Segment], position: int, memory: Memory
) -> Array | None:
    """None for GM. Only segments that may write further bytes, or start the block, are read."""
    if memory.space is Space.GM:
        return None
    written, seen = np.zeros(memory.size, bool), set[object]()
    last = recording.segment_at(position)
    assert last.launch is not None
    for entry in reversed(recording.segments[last.launch.first_segment : last.index + 1]):
        rows = np.frombuffer(entry.summary.writes.get(memory.id, b""), "<i8").reshape(-1, 3)
        is_news = not all(written[start:end].all() for _, start, end in rows.tolist())
        if not is_news and not (
            memory.info.core in entry.summary.activity and may_start_blocks(entry)
        ):
            continue
        segment, count = segment_of(entry.index), position - entry.start
        for event, tick in reversed([*zip(segment.events[:count], segment.ticks, strict=False)]):
            if type(event) is Begin and event.task.core == memory.info.core:
                return written
            if type(event) is not Instruction or event.issued == tick:
                continue
            for access in event.op.results:
                buffer, address = event.operands[access.operand]
                if buffer.memory is memory and (access, address) not in seen:
                    seen.add((access, address))
                    for start, end in zip(*access.layout.runs, strict=True):
                        written[slice(*memory.clip(start + address, end + address))] = True
    return written
