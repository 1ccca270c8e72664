"""Turns one segment's events into the plain data of an EVENTS chunk."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from itertools import count
from typing import Any

import numpy as np
from msgspec import Raw, msgpack, to_builtins

from emulator.history import traces
from emulator.history.footprints import Footprints
from emulator.history.logs import LONG, LogStore
from emulator.history.schema import Body, Issue, Logs, StoredLines, Trace
from emulator.machine.events import (
    Begin,
    Bind,
    Enter,
    Event,
    Line,
    ListValue,
    Note,
    RecordValue,
    Report,
)
from emulator.machine.instruction import Instruction, Operation, Task
from emulator.machine.memory import Buffer
from emulator.machine.registers import Registers
from emulator.machine.sites import Site

LONG_RESULT = 256
_FAR = 1 << 62


def _plain(value: Any) -> Any:
    if isinstance(value, Raw):
        return msgpack.decode(value)
    return value.item() if isinstance(value, np.generic) else operator.index(value)


_encode = msgpack.Encoder(enc_hook=_plain).encode


def encode(value: Any) -> bytes:
    try:
        return _encode(value)
    except (UnicodeEncodeError, OverflowError):
        return _encode(_storable(to_builtins(value, builtin_types=(bytes,), enc_hook=_plain)))


def _storable(value: Any) -> Any:
    """MessagePack has no place for a file name that is not UTF-8, nor for a wild address."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, int) and not -(1 << 63) <= value < 1 << 64:
        return _FAR if value > 0 else -_FAR
    if isinstance(value, dict):
        return {_storable(key): _storable(item) for key, item in value.items()}
    return [*map(_storable, value)] if isinstance(value, list | tuple) else value


def _table() -> dict[Any, int]:
    """Numbers things in the order in which they are first looked up."""
    return defaultdict(count().__next__)


class Encoder:
    def __init__(self, logs: LogStore) -> None:
        self._logs = logs
        self.operations: dict[Operation, int] = _table()
        self.tasks: dict[Task, int] = _table()
        self.registers: dict[Registers, int] = _table()
        self.buffers: dict[Buffer, int] = _table()
        self.footprints = Footprints()
        self.instruction_sites: set[Site] = set()
        self.mark_sites: set[int] = set()
        self.reports: dict[int, int] = {}
        self.activity = Counter[int]()
        self.results = bytearray()
        self._events: list[Any] = []
        self.ticks = 0

    def issue(self, instruction: Instruction) -> Issue:
        buffers, site = self.buffers, instruction.site
        self.instruction_sites.add(site)
        operands = instruction.operands
        if operands:
            operands = tuple([(buffers[buffer], at) for buffer, at in operands])  # type: ignore[misc]
        record = Issue(
            self.operations[instruction.op],
            self.tasks[instruction.task],
            site.id,
            instruction.iteration,
            self.registers[instruction.registers],
            operands,  # type: ignore[arg-type]
            instruction.ordinal,
            instruction.ticket,
            instruction.value,
            instruction.origins,
            instruction.result,
            (),
            instruction.missed,
        )
        if instruction.written_back:
            record.written_back = tuple((m.id, at) for m, at in instruction.written_back)
        if record.result and len(record.result) >= LONG_RESULT:
            start = len(self.results)
            self.results += record.result
            record.result, record.result_at = None, (start, len(self.results))
        if instruction.op.sites:
            record.logs = self._logs_of(instruction, record)
        return record

    def _logs_of(self, instruction: Instruction, record: Issue) -> Logs:
        logs = Logs()
        if isinstance(record.value, bytes) and len(record.value) >= LONG:
            logs.value, record.value = self._logs.add(record.value), None
        if lines := instruction.lines:
            rows = lines.rows()
            stored = self._logs.add(rows) if len(rows) >= LONG else rows
            logs.lines = StoredLines(stored, lines.sites, lines.buffers, lines.shares_frames)
            self.mark_sites.update(lines.sites)
        return logs

    def _slice(self, instruction: Instruction, tick: int) -> Issue:
        record = self.issue(instruction)
        record.logs = record.logs or Logs()
        record.logs.slice_of = tick - instruction.issued
        return record

    def _fields(self, op: Operation) -> Raw:
        self.mark_sites.update(op.sites)
        known = self._logs.operations
        if op not in known:
            fields = encode(op)
            if len(fields) < LONG:
                return Raw(fields)
            known[op] = self._logs.add(fields)
        return Raw(encode(known[op]))

    def add(self, events: list[Event], tick: int, stacks: dict[int, Trace]) -> None:
        """`tick` is the time before the first event. `stacks` are brought up to date."""
        store, cores, touch = self._events.append, [], self.footprints.add
        start, lines = tick, dict[int, Line]()
        for event in events:
            if type(event) is Instruction:
                tick += 1
                cores.append(event.task.core)
                if event.issued == tick:
                    store(self.issue(event))
                    continue
                store(self._slice(event, tick) if event.op.unfinished else tick - event.issued)
                if event.operands or event.written_back:
                    touch(event)
                continue
            store(event)
            if type(event) is Line:
                # Of a run of lines, only the last changes the stack.
                self.mark_sites.add(event.site)
                cores.append(event.core)
                lines[event.core] = event
                continue
            if type(event) is Report:
                self.reports[event.finding] = len(self._events) - 1
                continue
            if type(event) is Begin:
                core = event.task.core
            else:
                core = event.core  # type: ignore[union-attr]
                if isinstance(event, (Enter, Note)):
                    self.mark_sites.add(event.site)
            cores.append(core)
            if core in lines and type(event) is not Bind:
                traces.apply(stacks[core], lines.pop(core))
            traces.apply(stacks[core], event)  # type: ignore[arg-type]
        for core, line in lines.items():
            traces.apply(stacks[core], line)
        self.activity.update(cores)
        self.ticks += tick - start

    def shed_values(self) -> None:
        """For a segment that would be too large: keep only the names of records and lists."""
        for index, event in enumerate(self._events):
            if type(event) is Bind and isinstance(event.value, RecordValue | ListValue):
                self._events[index] = Bind(event.core, event.name, "(too much to record)", event.up)

    def body(
        self,
        cores: dict[int, tuple[Raw, Raw]],
        queued: list[Instruction],
        holding: list[Instruction],
    ) -> Body:
        in_queues, locks = ({i.issued: self.issue(i) for i in held} for held in (queued, holding))
        return Body(
            [(op.code, self._fields(op)) for op in self.operations],
            list(self.tasks),
            list(self.registers),
            [(buffer.memory.id, buffer.start, buffer.end, buffer.name) for buffer in self.buffers],
            cores,
            in_queues,
            locks,
            self._events,
        )
