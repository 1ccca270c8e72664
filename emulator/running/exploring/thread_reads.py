"""What SIMT threads load, so that two runs can be compared thread by thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from emulator.history.timeline import Timeline
from emulator.isa.simt import READS, WRITES, Part, Threads, cells_of
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Memory
from emulator.machine.sites import Site

MOST_LOADS = 1 << 22
_ROW_BITS = 18


class Step(NamedTuple):
    """Inside a slice."""

    site: Site
    thread: int
    number: int


class Load(NamedTuple):
    instruction: Instruction
    row: int
    value: int


_Loads = dict[tuple[object, ...], list[Array]]
"""By block and place: tables whose rows are threads, values, ticks and rows of logs."""


def _stores(instruction: Instruction, memory: Memory) -> list[Part]:
    assert isinstance(instruction.op, Threads)
    return [
        part
        for part in instruction.op.effective
        if part.stream.action in WRITES
        and instruction.operands[part.stream.operand][0].memory is memory
    ]


def _loaded(instruction: Instruction, part: Part) -> Array:
    """Memory is as it was before the slice, whose own earlier stores count too."""
    op, size = instruction.op, part.stream.size
    assert isinstance(op, Threads)
    memory, wanted = instruction.operands[part.stream.operand][0].memory, cells_of(part, 1)
    data = memory.data[wanted]
    if stores := _stores(instruction, memory):
        keys = np.concatenate(
            [cells_of(each, 1) << _ROW_BITS | each.rows.repeat(each.stream.size) for each in stores]
        )
        order = np.argsort(keys)
        last = np.searchsorted(keys[order], wanted << _ROW_BITS | part.rows.repeat(size)) - 1
        is_stored = (last >= 0) & (keys[order[last]] >> _ROW_BITS == wanted)
        stored = np.concatenate([op.stored(each).view(np.uint8) for each in stores])
        data[is_stored] = stored[order[last[is_stored]]]
    return data.view(f"<u{size}").astype(np.int64)


def _loads(timeline: Timeline, matters: Callable[[Site, str], bool]) -> _Loads:
    span, left, loads = timeline.recording.launches[-1], MOST_LOADS, _Loads()
    for index, one, tick in timeline.events(span.start, span.end):
        if type(one) is not Instruction or one.issued == tick or not isinstance(one.op, Threads):
            continue
        for part in one.op.effective:
            site, action = timeline.recording.sites[part.stream.site], part.stream.action
            if action in READS and matters(site, action) and left > 0:
                timeline.seek(index)
                memory = one.operands[part.stream.operand][0].memory
                timeline.memories.load(memory, int(part.offsets.min()), int(part.offsets.max()) + 8)
                columns = part.threads, _loaded(one, part), np.full(len(part.rows), tick), part.rows
                key = one.task.block, one.task.sub_block, site.file, site.line, site.columns, action
                loads.setdefault((*key, one.operands[part.stream.operand][0].name), []).append(
                    np.array(columns)
                )
                left -= len(part.rows)
    return loads


def _by_thread(tables: list[Array]) -> tuple[Array, Array]:
    """One table in the threads' order, and for each load a key: its thread, and its turn there."""
    table = np.concatenate(tables, axis=1)
    table = table[:, np.lexsort((table[3], table[2], table[0]))]
    return table, table[0] << 32 | np.arange(table.shape[1]) - np.searchsorted(table[0], table[0])


def first_differing_load(
    timelines: list[Timeline], matters: Callable[[Site, str], bool]
) -> list[Load] | None:
    """In each run. `matters` takes a site and what is done there."""
    one, other = (_loads(timeline, matters) for timeline in timelines)
    firsts = []
    for key in one.keys() & other.keys():
        (ours, our_keys), (theirs, their_keys) = _by_thread(one[key]), _by_thread(other[key])
        _, here, there = np.intersect1d(our_keys, their_keys, return_indices=True)
        ours, theirs = ours[:, here], theirs[:, there]
        if len(differing := np.flatnonzero(ours[1] != theirs[1])):
            first = differing[np.lexsort(ours[:1:-1, differing])[0]]
            firsts.append(
                [(int(t[2, first]), int(t[3, first]), int(t[1, first])) for t in (ours, theirs)]
            )
    if not firsts:
        return None
    return [
        Load(timeline.instruction_at(tick), row, value)
        for timeline, (tick, row, value) in zip(timelines, min(firsts), strict=True)
    ]


def step_at(timeline: Timeline, op: Threads, row: int) -> Step:
    site = timeline.recording.sites[op.streams[op.stream_of[row]].site]
    return Step(site, int(op.thread_of[row]), row + 1)


def last_store(
    timeline: Timeline,
    writer: Instruction | None,
    memory: Memory,
    address: int,
    before: int = 1 << _ROW_BITS,
) -> Step | None:
    """If the writer is a slice of threads: the last of its stores to a byte, before a row."""
    if writer is None or not isinstance(writer.op, Threads):
        return None
    rows = [
        int(part.rows[covers & (part.rows < before)].max(initial=-1))
        for part in _stores(writer, memory)
        for covers in [(part.offsets <= address) & (address < part.offsets + part.stream.size)]
    ]
    return step_at(timeline, writer.op, max(rows)) if max(rows, default=-1) >= 0 else None
