"""One segment of a recording, decoded: its checkpoint, and its events with their ticks."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec

from emulator.history import traces
from emulator.history.chunks import Kind
from emulator.history.decoding import read_body, read_trace
from emulator.history.recording import Recording, SegmentEntry, untrusted
from emulator.history.schema import Body, CoreState, Issue, StoredLines, Trace
from emulator.machine.events import Event, Mark
from emulator.machine.instruction import Instruction, Operation
from emulator.machine.lines import Lines
from emulator.machine.memory import Buffer, Memory


def _lines(recording: Recording, stored: StoredLines) -> Lines:
    def rows() -> bytes:
        rows = stored.rows
        return rows if isinstance(rows, bytes) else recording.chunks.payload(rows, Kind.LOG)

    return Lines(rows, stored.sites, stored.buffers, stored.shares_frames)


class Segment:
    def __init__(
        self, recording: Recording, entry: SegmentEntry, memory_of: Callable[[int], Memory]
    ) -> None:
        self.entry, self.start = entry, entry.start
        self.events: list[Event] = []
        self.ticks: list[int] = []
        """The time after each event. An instruction's event is its issue if that is `issued`."""
        self._stacks: dict[int, tuple[int, Trace]] = {}
        self._recording = recording
        body, operations = read_body(recording, entry)
        with untrusted():
            self._decode(body, operations, memory_of)
        self._cores = body.cores
        self.unresolved: list[int] = []
        """The executions whose bytes only memory can tell, as a gather's, by place in `events`."""
        if lacking := {op for op in operations if op.depends_on_data and not op.keeps_resolution}:
            self.unresolved = [
                place
                for place, (event, tick) in enumerate(zip(self.events, self.ticks, strict=True))
                if type(event) is Instruction and event.op in lacking and event.issued != tick
            ]

    def _decode(
        self, body: Body, operations: list[Operation], memory_of: Callable[[int], Memory]
    ) -> None:
        buffers = [Buffer(memory_of(memory), *rest) for memory, *rest in body.buffers]  # type: ignore[arg-type]
        tasks, sites, registers = body.tasks, self._recording.sites, body.registers

        def instruction(stored: Issue, issued: int) -> Instruction:
            operands: Any = stored.operands
            if operands:
                operands = tuple([(buffers[buffer], at) for buffer, at in operands])
            lines = stored.written_back
            made = Instruction(
                operations[stored.op],
                operands,
                tasks[stored.task],
                sites[stored.site],
                stored.iteration,
                issued,
                registers[stored.registers],
                stored.value,
                stored.origins,
                0,
                stored.ordinal,
                stored.ticket,
                stored.result,
                tuple([(memory_of(memory), at) for memory, at in lines]) if lines else (),
                stored.missed,
            )
            if stored.logs and stored.logs.lines:
                made.lines = _lines(self._recording, stored.logs.lines)
            return made

        self.queued = [instruction(stored, tick) for tick, stored in sorted(body.queued.items())]
        self.holding = [instruction(stored, tick) for tick, stored in body.holding.items()]
        pending, tick = {one.issued: one for one in self.queued}, self.entry.start_tick
        add_event, add_tick = self.events.append, self.ticks.append
        for stored in body.events:
            if type(stored) is int:
                tick += 1
                executing = pending.pop(tick - stored)
                executing.executed = tick
                add_event(executing)
            elif type(stored) is Issue:
                tick += 1
                if stored.logs and stored.logs.slice_of:
                    part = instruction(stored, pending[tick - stored.logs.slice_of].issued)
                    part.executed = tick
                    add_event(part)
                    add_tick(tick)
                    continue
                pending[tick] = issuing = instruction(stored, tick)
                add_event(issuing)
            else:
                add_event(stored)  # type: ignore[arg-type]
            add_tick(tick)

    @cached_property
    def cores(self) -> list[int]:
        return sorted({*self._cores, *self.entry.summary.activity})

    def core_state(self, core: int) -> CoreState | None:
        stored = self._cores.get(core)
        return msgspec.msgpack.decode(stored[0], type=CoreState) if stored else None

    def first_trace(self, core: int) -> Trace:
        stored = self._cores.get(core)
        return read_trace(self._recording, stored[1]) if stored else Trace()

    def position_after(self, tick: int) -> int:
        return self.start + bisect_left(self.ticks, tick) + 1

    @cached_property
    def _marks(self) -> dict[int | None, list[tuple[int, Mark]]]:
        marks = defaultdict(list)
        for index, event in enumerate(self.events, self.start):
            if not isinstance(event, Instruction):
                marks[traces.core_of(event)].append((index, event))
        return marks

    def trace(self, core: int, position: int) -> Trace:
        """A core's stack at a position. It is valid only until the next call for that core."""
        marks = self._marks.get(core, [])
        wanted = bisect_left(marks, position, key=lambda mark: mark[0])
        applied, trace = self._stacks.get(core, (wanted + 1, Trace()))
        if applied > wanted:
            applied, trace = 0, self.first_trace(core)
        for _, mark in marks[applied:wanted]:
            traces.apply(trace, mark)
        self._stacks[core] = wanted, trace
        return trace
