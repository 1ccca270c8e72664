"""Compares the last launch of two recordings: where they first part, and what comes of it."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from emulator.history.timeline import Timeline
from emulator.history.writers import last_writers, writes_to
from emulator.isa.simt import Threads
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access, Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.machine.sites import Site
from emulator.running.exploring.thread_reads import (
    Load,
    Step,
    first_differing_load,
    last_store,
    step_at,
)

Line = tuple[str, int]


class _Key(NamedTuple):
    """The same read in either run. Ticks, cores and sites' ids differ between them."""

    block: tuple[int, int, bool]
    line: Line
    columns: tuple[int, int] | None
    operand: int
    round: int


class _Read(NamedTuple):
    checksum: int
    executed: int
    is_atomic: bool


@dataclass
class Sighting:
    """One element, as one run has it."""

    name: str
    value: int | float | None
    """None if this run does not touch it."""
    instruction: Instruction | None
    """What read it; for an output, what wrote it last."""
    writer: Instruction | None = None
    """What had written the element that was read."""
    step: Step | None = None
    writers_step: Step | None = None
    """Where each of the two is a slice of threads."""


def _position_before(timeline: Timeline, instruction: Instruction) -> int:
    return timeline.position_after(instruction.executed) - 1


def _values(timeline: Timeline, instruction: Instruction, access: Access) -> Array:
    if instruction.op.portable and instruction.result is not None:  # It may be from the DCache.
        return np.frombuffer(instruction.result, access.layout.dtype.numpy)
    timeline.seek(position := _position_before(timeline, instruction))
    if position == timeline.segment_at(position).entry.end:
        (buffer, _), start, end = instruction.placed(access)
        timeline.memories.load(buffer.memory, start, end)
    return access.load(instruction.operands).reshape(-1).copy()


def _reads(timeline: Timeline) -> dict[_Key, _Read]:
    """In the order of their execution."""
    span, reads = timeline.recording.launches[-1], {}
    rounds, keys = Counter[_Key](), dict[tuple[int, int], _Key]()
    for _, one, tick in timeline.events(span.start, span.end):
        if type(one) is Instruction and not isinstance(one.op, Threads):
            task, site = one.task, one.site
            for access in one.op.reads:
                if one.issued == tick:
                    block, line = (task.block, task.sub_block, task.is_cube), (site.file, site.line)
                    call = _Key(block, line, site.columns, access.operand, 0)
                    keys[tick, access.operand] = call._replace(round=rounds[call])
                    rounds[call] += 1
                elif key := keys.pop((one.issued, access.operand), None):
                    checksum = zlib.crc32(_values(timeline, one, access).tobytes())
                    reads[key] = _Read(checksum, tick, bool(access.atomic))
    return reads


def first_differing_read(
    timelines: list[Timeline], suspects: Collection[Line], counts_atomics: bool
) -> list[Sighting] | None:
    """Polling loops, and atomics that only accumulate, see other values in a correct program too.
    So a read on a suspect line comes first, and those come last."""

    def matters(site: Site, action: str) -> bool:
        return (site.file, site.line) in suspects or (counts_atomics and action == "atomic")

    if loads := first_differing_load(timelines, matters):
        return list(map(_thread_sighting, timelines, loads))
    one, other = reads = [_reads(timeline) for timeline in timelines]
    differing = [key for key in one if key in other and one[key].checksum != other[key].checksum]
    uneven = {key._replace(round=0) for key in one.keys() ^ other.keys()}
    unmatched = sorted(
        (read.executed, key)
        for own in reads
        for key, read in own.items()
        if key.line in suspects and not (key in one and key in other)
    )

    def candidates() -> Iterator[_Key]:
        yield from (key for key in differing if key.line in suspects)
        for key in differing:
            if key._replace(round=0) not in uneven and (counts_atomics or not one[key].is_atomic):
                yield key
        if counts_atomics:
            yield from differing
        yield from (key for _, key in unmatched if key.round == 0)

    key = next(candidates(), None)
    if key is None:
        return None
    found = [
        (timeline, timeline.instruction_at(own[key].executed) if key in own else None)
        for timeline, own in zip(timelines, reads, strict=True)
    ]
    accesses = [
        next(a for a in reader.op.reads if a.operand == key.operand) if reader else None
        for _, reader in found
    ]
    values = [
        _values(timeline, reader, access) if reader and access else np.zeros(0)
        for (timeline, reader), access in zip(found, accesses, strict=True)
    ]
    index = _first_difference(*values)
    return [
        _sighting(timeline, reader, access, own, index)
        if reader and access and len(own)
        else Sighting("", None, None)
        for (timeline, reader), access, own in zip(found, accesses, values, strict=True)
    ]


def _first_difference(one: Array, other: Array) -> int:
    common = min(one.nbytes, other.nbytes)
    differing = np.flatnonzero(one.view(np.uint8)[:common] != other.view(np.uint8)[:common])
    return int(differing[0]) // one.itemsize if len(differing) else 0


def _sighting(
    timeline: Timeline, reader: Instruction, access: Access, values: Array, index: int
) -> Sighting:
    buffer, address = reader.operands[access.operand]
    index = min(index, len(values) - 1)
    address += int(access.layout.offsets()[index])
    start = 0 if buffer.memory.space is Space.GM else buffer.start
    position = _position_before(timeline, reader)
    writer, _ = next(
        last_writers(
            timeline, position, buffer.memory, np.array([address]), values.itemsize, lambda: None
        )
    )
    name = f"{buffer.name}[{(address - start) // values.itemsize}]"
    stored = last_store(timeline, writer, buffer.memory, address)
    return Sighting(name, values[index].item(), reader, writer, writers_step=stored)


def _thread_sighting(timeline: Timeline, load: Load) -> Sighting:
    reader, op = load.instruction, load.instruction.op
    assert isinstance(op, Threads)
    stream, address = op.streams[op.stream_of[load.row]], int(op.offset_of[load.row])
    buffer, position = reader.operands[stream.operand][0], _position_before(timeline, reader)
    writer: Instruction | None = reader
    if not (stored := last_store(timeline, reader, buffer.memory, address, load.row)):
        writers = last_writers(
            timeline, position, buffer.memory, np.array([address]), 1, lambda: None
        )
        writer, _ = next(writers)
        stored = last_store(timeline, writer, buffer.memory, address)
    start = 0 if buffer.memory.space is Space.GM else buffer.start
    value = np.array([load.value]).view(stream.dtype.numpy)[0].item()
    name = f"{buffer.name}[{(address - start) // stream.size}]"
    return Sighting(name, value, reader, writer, step_at(timeline, op, load.row), stored)


@dataclass
class OutputDifference:
    first: list[Sighting]
    count: int
    largest: float
    """The largest difference between two of the elements."""


def differing_output(timelines: list[Timeline], key: int) -> OutputDifference | None:
    """An allocation as the two runs leave it, in the type that it was written with."""
    ends = [(t, t.recording.launches[-1].end, t.memory(key)) for t in timelines]
    writes = (write for t, end, m in ends for write in writes_to(t, end, m, (0, m.size)))
    dtype = next((access.layout.dtype for _, access in writes), None)
    if dtype is None:
        return None
    contents = [_contents(*end, dtype.size) for end in ends]
    elements = np.flatnonzero((contents[0] != contents[1]).any(axis=1))
    if not len(elements):
        return None
    writers = [
        list(last_writers(t, end, memory, elements * dtype.size, dtype.size, lambda: None))
        for t, end, memory in ends
    ]
    # Garbage that neither run overwrote is no output.
    parts = [at for own in writers for writer, at in own if writer and len(at)]
    if not parts:
        return None
    written = np.unique(np.concatenate(parts))
    shown = elements[written]
    one, other = values = [own[shown].view(dtype.numpy).reshape(-1) for own in contents]
    first = [
        Sighting(
            f"{ends[0][2].info.name}[{shown[0]}]",
            own[0].item(),
            next(writer for writer, at in groups if written[0] in at),
        )
        for own, groups in zip(values, writers, strict=True)
    ]
    for (timeline, _, memory), each in zip(ends, first, strict=True):
        each.step = last_store(timeline, each.instruction, memory, int(shown[0]) * dtype.size)
    with np.errstate(all="ignore"):
        largest = float(np.abs(one.astype(float) - other.astype(float)).max())
    return OutputDifference(first, len(shown), largest)


def _contents(timeline: Timeline, position: int, memory: Memory, size: int) -> Array:
    """One row of bytes for each element."""
    timeline.seek(position)
    data = timeline.read(memory, 0, -(-memory.size // size) * size)
    return np.frombuffer(data, np.uint8).reshape(-1, size)
