"""`out-of-bounds`, `misaligned` and `uninit-read` for threads, and use of a freed tensor."""

from __future__ import annotations

import numpy as np

from emulator.checks.threads.races import ThreadRaces
from emulator.isa.simt import READS, WRITES, Part, Threads, cells_of, grain_of, name_threads
from emulator.machine.dtypes import Array
from emulator.machine.findings import Finding, FindingSite, at_site, at_step
from emulator.machine.instruction import Instruction
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Lease, Memory
from emulator.machine.sites import LIVE_SITES

_ALL_DEFINED = {grain: int.from_bytes(b"\1" * grain, "little") for grain in (1, 2, 4, 8)}


def _verb(part: Part) -> str:
    action = part.stream.action
    return "updates" if action == "atomic" else "writes" if action in WRITES else "reads"


def _at(instruction: Instruction, part: Part, index: int = 0) -> FindingSite:
    thread = int(part.threads[index])
    label = f"thread {thread} of block {instruction.task.block} {_verb(part)} here"
    return at_step(instruction, label, part.stream.site, int(part.rows[index]) + 1, thread)


def _line(part: Part) -> tuple[str, int]:
    site = LIVE_SITES[part.stream.site]
    return site.file, site.line


def _also(threads: Array) -> list[str]:
    return [f"in this block, {name_threads(threads)} do so"] if np.ptp(threads) else []


def check_bounds(machine: Machine, instruction: Instruction, op: Threads) -> None:
    for part in op.parts:
        stream = part.stream
        if stream.size:
            buffer = instruction.operands[stream.operand][0]
            if stream.is_outside:
                _outside(machine, instruction, part, buffer)
            if stream.is_misaligned:
                _misaligned(machine, instruction, part, buffer)
            if buffer.released < instruction.issued:
                _after_free(machine, instruction, part, buffer)


def _outside(machine: Machine, instruction: Instruction, part: Part, buffer: Buffer) -> None:
    memory, stream = buffer.memory, part.stream
    starts, size = part.offsets[:: stream.pieces], stream.size * stream.pieces
    is_far = (starts < 0) | (starts + size > memory.size + memory.slack) | (not memory.slack)
    is_in_slack, index = not is_far.any(), int(is_far.argmax())
    cause = *_line(part), stream.action in WRITES, is_in_slack
    if machine.findings.recurs("out-of-bounds", cause):
        return
    start, site = int(starts[index]), _at(instruction, part, index * stream.pieces)
    if start < buffer.start:
        where = f"{buffer.start - start:,} bytes before the start of `{buffer.name}`"
    else:
        where = f"{start + size - buffer.end:,} bytes past the end of `{buffer.name}`"
    offset, length = start - buffer.start, max(buffer.end - buffer.start, 0)
    notes = [
        f"it {_verb(part)} bytes {offset}..{offset + size} of {length:,}",
        *_also(part.threads),
    ]
    if is_in_slack:
        rounded = memory.size + memory.slack
        notes.append(f"aclrtMalloc rounds it up to {rounded:,} bytes, and the rest is garbage")
    machine.findings.report(
        "out-of-bounds",
        f"thread {site.thread} {_verb(part)} {where}",
        [site],
        cause=cause,
        notes=notes,
        help="compare the index with the length first: there are often more threads than elements"
        if site.thread or instruction.task.block
        else f"check the index, and that `{buffer.name}` is large enough",
        severity="warning" if is_in_slack else "error",
    )


def _misaligned(machine: Machine, instruction: Instruction, part: Part, buffer: Buffer) -> None:
    if machine.findings.recurs("misaligned", _line(part)):
        return
    grid, offset = part.stream.grid, int(part.offsets[0])
    machine.findings.report(
        "misaligned",
        f"the address in `{buffer.name}` must be a multiple of {grid} bytes",
        [_at(instruction, part)],
        cause=_line(part),
        notes=[
            f"it is {buffer.memory.space.name} offset {offset:#x}, {offset % grid} bytes off",
            *_also(part.threads),
        ],
        help="a pointer must be aligned for the type that it is cast to",
    )


def _after_free(machine: Machine, instruction: Instruction, part: Part, buffer: Buffer) -> None:
    sites = [_at(instruction, part)]
    if isinstance(buffer, Lease) and buffer.freed_at:
        task, iteration = instruction.task, instruction.iteration
        sites.append(at_site(buffer.freed_at, "freed here", buffer.released, task, iteration))
    machine.findings.report(
        "queue-misuse",
        f"`{buffer.name}` is used after it was freed",
        sites,
        help="free a tensor after the call whose threads use it",
    )


def follow_definedness(
    machine: Machine,
    instruction: Instruction,
    memory: Memory,
    parts: list[Part],
    races: ThreadRaces,
) -> None:
    """Native arithmetic carries no marks, so a load is reported where it happens, and whatever a
    thread stores is defined. A load that races is only early."""
    written = machine.written(memory)
    if written is None:
        return
    grain = grain_of(parts)
    flags, defined = written[: memory.size // grain * grain].view(f"u{grain}"), _ALL_DEFINED[grain]
    stores = [(part, cells_of(part, grain)) for part in parts if part.stream.action in WRITES]
    first_stores = None
    for part in parts:
        if part.stream.action not in READS:
            continue
        cells = cells_of(part, grain)
        is_unset = flags[cells] != defined
        if not is_unset.any():
            continue
        per_row = part.stream.size // grain
        if stores:
            first_stores = first_stores or _first_stores(stores, grain)
            stored, rows = first_stores
            nearest = np.minimum(np.searchsorted(stored, cells), len(stored) - 1)
            is_unset &= (stored[nearest] != cells) | (rows[nearest] >= part.rows.repeat(per_row))
        # A whole struct may be loaded with its padding, and a bit-field with its neighbours.
        is_unset &= flags[cells] == 0
        is_unset = is_unset.reshape(-1, per_row * part.stream.pieces).all(axis=1)
        if is_unset.any() and (memory, _line(part)) not in races.racing:
            indexes = np.flatnonzero(is_unset) * part.stream.pieces
            if finding := _unset(machine, instruction, part, indexes):
                races.unset_loads[memory, _line(part)] = finding
    for _, cells in stores:
        flags[cells] = defined


def _first_stores(stores: list[tuple[Part, Array]], grain: int) -> tuple[Array, Array]:
    """Sorted cells, each with the rows that store to it in their order."""
    keys = np.concatenate(
        [cells << 18 | part.rows.repeat(part.stream.size // grain) for part, cells in stores]
    )
    keys.sort()
    return keys >> 18, keys & (1 << 18) - 1


def _unset(
    machine: Machine, instruction: Instruction, part: Part, indexes: Array
) -> Finding | None:
    buffer, start = instruction.operands[part.stream.operand][0], int(part.offsets[indexes[0]])
    end = start + part.stream.size * part.stream.pieces
    if _has_overtaken_write(machine, instruction, buffer.memory, start):
        return None
    if machine.findings.recurs("uninit-read", cause := (*_line(part), buffer.name)):
        return None
    site, is_atomic = _at(instruction, part, indexes[0]), part.stream.action == "atomic"
    return machine.findings.report(
        "uninit-read",
        f"an atomic update starts from never-written bytes of `{buffer.name}`"
        if is_atomic
        else f"thread {site.thread} loads never-written bytes of `{buffer.name}`",
        [site],
        cause=cause,
        notes=[
            f"nothing had written {buffer.memory.place(start, end)}",
            *_also(part.threads[indexes]),
        ],
        help=f"nothing clears memory for an atomic: give `{buffer.name}` its first value beforehand"
        if is_atomic
        else f"write all of `{buffer.name}` first, or keep threads from its unwritten part",
    )


def _has_overtaken_write(machine: Machine, load: Instruction, memory: Memory, at: int) -> bool:
    """That is a `race`."""
    for queue in machine.cores[load.task.core].queues:
        for queued in queue:
            for write in queued.op.writes if queued.issued < load.issued else ():
                (buffer, _), start, end = queued.placed(write)
                if buffer.memory is memory and start <= at < end:
                    return True
    return False
