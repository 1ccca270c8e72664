"""One segment of a recording, decoded: its checkpoint, and its events with their ticks."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any

import msgspec

from emulator.history import traces
from emulator.history.chunks import Kind
from emulator.history.recording import Recording, SegmentEntry, untrusted
from emulator.history.schema import Body, CoreState, Issue, Trace
from emulator.isa import all_operations
from emulator.machine.events import Event, Mark
from emulator.machine.instruction import OPERATIONS, Instruction, Operation
from emulator.machine.memory import Buffer, Memory

MAX_CORES = 256


def _operation(code: str, fields: Any) -> Operation:
    return _decoded_operation(code, msgspec.msgpack.encode(fields))


@lru_cache(maxsize=1024)
def _decoded_operation(code: str, fields: bytes) -> Operation:
    return msgspec.msgpack.decode(fields, type=OPERATIONS.get(code) or all_operations()[code])


class Segment:
    def __init__(
        self, recording: Recording, entry: SegmentEntry, memory_of: Callable[[int], Memory]
    ) -> None:
        self.entry, self.start = entry, entry.start
        self.events: list[Event] = []
        self.ticks: list[int] = []
        """The time after each event. An instruction's event is its issue if that is `issued`."""
        self._stacks: dict[int, tuple[int, Trace]] = {}
        body = recording.decode(entry.summary.body, Kind.EVENTS, Body)
        with untrusted():
            self._decode(body, recording, memory_of)
        self._cores = body.cores

    def _decode(self, body: Body, recording: Recording, memory_of: Callable[[int], Memory]) -> None:
        operations = [_operation(*stored) for stored in body.operations]
        buffers = [Buffer(memory_of(memory), *rest) for memory, *rest in body.buffers]  # type: ignore[arg-type]
        tasks, sites, registers = body.tasks, recording.sites, body.registers

        def instruction(stored: Issue, issued: int) -> Instruction:
            operands: Any = stored.operands
            if operands:
                operands = tuple([(buffers[buffer], at) for buffer, at in operands])
            lines = stored.written_back
            return Instruction(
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
                pending[tick] = issuing = instruction(stored, tick)
                add_event(issuing)
            else:
                add_event(stored)  # type: ignore[arg-type]
            add_tick(tick)
        cores = {*body.cores, *self.entry.summary.activity, *(task.core for task in tasks)}
        if len(self.events) != self.entry.summary.events or tick != self.entry.end_tick:
            raise ValueError("a segment is not as long as its summary says")
        if not all(0 <= core < MAX_CORES for core in cores):
            raise ValueError("a core that does not exist")

    @cached_property
    def cores(self) -> list[int]:
        return sorted({*self._cores, *self.entry.summary.activity})

    def core_state(self, core: int) -> CoreState | None:
        stored = self._cores.get(core)
        return msgspec.msgpack.decode(stored[0], type=CoreState) if stored else None

    def first_trace(self, core: int) -> Trace:
        stored = self._cores.get(core)
        with untrusted():
            return msgspec.msgpack.decode(stored[1], type=Trace) if stored else Trace()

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
