"""Turns one segment's events into the plain data of an EVENTS chunk."""

from __future__ import annotations

from collections import Counter
from typing import Any, TypeVar

from msgspec import Raw

from emulator.history import traces
from emulator.history.footprints import Footprints
from emulator.history.schema import Body, Issue, Trace
from emulator.machine.events import Begin, Enter, Event, Line, Note, Report
from emulator.machine.instruction import Instruction, Operation, Task
from emulator.machine.memory import Buffer
from emulator.machine.registers import Registers
from emulator.machine.sites import Site

Item = TypeVar("Item")


class Table(dict[Item, int]):
    """Numbers things in the order in which they are first looked up."""

    def __missing__(self, item: Item) -> int:
        index = self[item] = len(self)
        return index


class Encoder:
    def __init__(self) -> None:
        self.operations, self.tasks = Table[Operation](), Table[Task]()
        self.registers, self.buffers = Table[Registers](), Table[Buffer]()
        self.footprints = Footprints()
        self.instruction_sites: set[Site] = set()
        self.mark_sites: set[int] = set()
        self.reports: dict[int, int] = {}
        self.activity = Counter[int]()
        self._events: list[Any] = []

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
        return record

    def add(self, events: list[Event], tick: int, stacks: dict[int, Trace]) -> None:
        """`tick` is the time before the first event. `stacks` are brought up to date."""
        store, cores, touch = self._events.append, [], self.footprints.add
        for event in events:
            if type(event) is Instruction:
                tick += 1
                cores.append(event.task.core)
                if event.issued == tick:
                    store(self.issue(event))
                    continue
                store(tick - event.issued)
                if event.operands or event.written_back:
                    touch(event)
                continue
            store(event)
            if type(event) is Line:
                self.mark_sites.add(event.site)
                core = event.core
            elif type(event) is Report:
                self.reports[event.finding] = len(self._events) - 1
                continue
            elif type(event) is Begin:
                core = event.task.core
            else:
                core = event.core  # type: ignore[union-attr]
                if isinstance(event, (Enter, Note)):
                    self.mark_sites.add(event.site)
            cores.append(core)
            traces.apply(stacks[core], event)  # type: ignore[arg-type]
        self.activity.update(cores)

    def body(
        self,
        cores: dict[int, tuple[Raw, Raw]],
        queued: list[Instruction],
        holding: list[Instruction],
    ) -> Body:
        in_queues, locks = ({i.issued: self.issue(i) for i in held} for held in (queued, holding))
        return Body(
            [(op.code, op) for op in self.operations],
            list(self.tasks),
            list(self.registers),
            [(buffer.memory.id, buffer.start, buffer.end, buffer.name) for buffer in self.buffers],
            cores,
            in_queues,
            locks,
            self._events,
        )
