"""Scalar accesses to GM that cannot be at fault yet, put aside in a few bytes each.

While a memory sees only loads and stores, and no line of it is written by one task and used by
another, no check has anything to compare. The first other access makes the checks catch up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import zstandard
from msgspec import msgpack

from emulator.checks.clocks import REMOTE
from emulator.isa.scalar import ScalarAccess
from emulator.machine.dcache import LINE
from emulator.machine.instruction import Instruction, Task
from emulator.machine.memory import Memory, untouched_zeros

BATCH = 1024
SMALL = 1 << 20
"""A smaller table of lines is allocated outright."""

# A line's state is one of these, or a task's number: positive if it only read, negative if not.
UNUSED, READ_BY_MANY, STORED_PAST_THE_CACHE, FIRST_TASK = range(4)


class Batch(NamedTuple):
    """Instructions, packed."""

    forms: list[tuple[Any, ...]]
    """What many of them have in common."""
    numbers: bytes
    """Each column as differences, which a loop makes nearly constant."""
    values: bytes
    length: int


def _pack(instructions: list[Instruction]) -> Batch:
    forms: dict[tuple[Any, ...], int] = {}
    rows, values = [], []
    for one in instructions:
        buffer, address = one.operands[0] if one.operands else (None, 0)
        *stamps, remote = one.clock or [0] * REMOTE + [None]
        form = forms.setdefault(
            (one.op, buffer, one.task, one.site, one.registers, remote), len(forms)
        )
        rows.append((form, address, one.iteration, one.issued, one.executed, *stamps))
        values.append((one.value, one.origins))
    steps = np.diff(np.array(rows, np.int64).T, prepend=0)
    numbers, packed = (zstandard.compress(data, 1) for data in (steps.tobytes(), _encode(values)))
    # Each copy is no longer than its contents, unlike the compressor's buffer.
    return Batch(list(forms), bytes(memoryview(numbers)), bytes(memoryview(packed)), len(rows))


def _unpack(batch: Batch) -> Iterator[Instruction]:
    steps = np.frombuffer(zstandard.decompress(batch.numbers), np.int64).reshape(-1, batch.length)
    values = msgpack.decode(zstandard.decompress(batch.values))
    clock: list[Any] = []
    for row, (value, origins) in zip(steps.cumsum(axis=1).T.tolist(), values, strict=True):
        form, address, iteration, issued, executed, *stamps = row
        op, buffer, task, site, registers, remote = batch.forms[form]
        if clock[:REMOTE] != stamps or clock[REMOTE] is not remote:
            clock = [*stamps, remote]
        operands = ((buffer, address),) if buffer else ()
        yield Instruction(
            op,
            operands,
            task,
            site,
            iteration,
            issued,
            registers,
            value,
            tuple(origins),
            executed,
            clock=clock,
        )


_encode = msgpack.Encoder().encode


def _table(memory: Memory) -> memoryview:
    """A number for each line."""
    size = 8 * (memory.size // LINE + 1)
    return memoryview(bytearray(size) if size < SMALL else untouched_zeros(size))


class Log:
    """One memory's instructions, in the order of their execution."""

    def __init__(self, memory: Memory) -> None:
        self._states, self._stored_bytes = _table(memory).cast("q"), _table(memory).cast("Q")
        self._batches: list[Batch] = []
        self._latest: list[Instruction] = []

    @property
    def is_packed(self) -> bool:
        return bool(self._batches)

    def append(self, instruction: Instruction) -> None:
        self._latest.append(instruction)
        if len(self._latest) == BATCH:
            self._batches.append(_pack(self._latest))
            self._latest = []

    def __iter__(self) -> Iterator[Instruction]:
        for batch in self._batches:
            yield from _unpack(batch)
        yield from self._latest

    def claim(self, op: ScalarAccess, task: Task, address: int) -> bool:
        """Note an access. False if some check would have to compare it with an earlier one."""
        own, end = FIRST_TASK + task.id, address + op.length
        for line in range(address // LINE, (end - 1) // LINE + 1):
            state = self._states[line]
            if op.writes and not op.cached:
                first, last = max(address - line * LINE, 0), min(end - line * LINE, LINE)
                mask = (1 << last) - (1 << first)
                if state not in (UNUSED, STORED_PAST_THE_CACHE) or self._stored_bytes[line] & mask:
                    return False
                self._stored_bytes[line] |= mask
                self._states[line] = STORED_PAST_THE_CACHE
            elif op.cached and state in (UNUSED, own, -own):
                self._states[line] = -own if op.writes or state == -own else own
            elif op.writes or state < 0 or state == STORED_PAST_THE_CACHE:
                return False
            else:
                self._states[line] = READ_BY_MANY
        return True


class Backlog:
    def __init__(self) -> None:
        self.logs: dict[Memory, Log] = {}
        self.cached = defaultdict[Task, dict[Memory, None]](dict)
        """The memories that each task has reached through its DCache."""
        self._flushed = defaultdict[Task, dict[Memory, None]](dict)
        """Those that it has flushed since its last barrier."""

    def clear(self) -> None:
        self.logs.clear()
        self.cached.clear()
        self._flushed.clear()

    def takes(self, instruction: Instruction) -> bool:
        """For an access to a memory in GM that the checks have not looked at in this launch."""
        op, (buffer, address) = instruction.op, instruction.operands[0]
        memory = buffer.memory
        if (
            not isinstance(op, ScalarAccess)
            or not 0 <= address < address + op.length <= memory.size
        ):
            return False
        log = self.logs.get(memory) or self.logs.setdefault(memory, Log(memory))
        if not log.claim(op, instruction.task, address):
            return False
        log.append(instruction)
        if op.cached:
            self.cached[instruction.task][memory] = None
        return True

    def add_flush(self, flush: Instruction, only: Memory | None) -> None:
        """A dcci of one line, or of all."""
        for memory in self.cached.get(flush.task, ()):
            if memory in self.logs and only in (None, memory):
                self.logs[memory].append(flush)
                self._flushed[flush.task][memory] = None

    def add_barrier(self, barrier: Instruction) -> None:
        for memory in self._flushed.pop(barrier.task, ()):
            if memory in self.logs:
                self.logs[memory].append(barrier)
