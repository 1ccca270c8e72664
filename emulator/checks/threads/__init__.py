"""The checks of SIMT threads. They take a slice's log at once, a column at a time."""

from __future__ import annotations

from emulator.checks.threads.accesses import check_bounds, follow_definedness
from emulator.checks.threads.handovers import Handovers
from emulator.checks.threads.other_units import Others, OtherUnits
from emulator.checks.threads.races import ThreadRaces
from emulator.checks.threads.stale_loads import StaleLoads
from emulator.checks.threads.stamps import SLICE_SHIFT, stamps_of
from emulator.checks.threads.witnesses import Histories
from emulator.isa.simt import Part, Threads
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

__all__ = ["Others", "ThreadChecks"]


class ThreadChecks(Observer):
    """Lasts from a launch's first call of threads to its end."""

    def __init__(self, machine: Machine, others: Others) -> None:
        self._machine, self._ordering, self._histories = machine, others.ordering, Histories()
        self._races = ThreadRaces(machine.findings, self._histories)
        self._stale_loads = StaleLoads(machine.findings, self._histories, self._races)
        handovers = Handovers(others.ordering, self._races.order, self._histories)
        self._other_units = OtherUnits(machine, others, self._histories, handovers)
        machine.on_execute[Kind.THREADS].insert(0, self._check)
        machine.observers = [*machine.observers, self]

    def task_ended(self, core: Core) -> None:
        assert core.task
        self._histories.forget_core(core.index)
        self._races.order.forget(core.task)

    def launch_ended(self, completed: bool) -> None:
        machine = self._machine
        machine.observers = [each for each in machine.observers if each is not self]
        machine.on_execute[Kind.THREADS].remove(self._check)
        self._other_units.close()

    def _check(self, instruction: Instruction) -> None:
        op, machine = instruction.op, self._machine
        assert isinstance(op, Threads)
        instruction.clock = self._ordering.tasks[instruction.task.core].clock_of(instruction)
        check_bounds(machine, instruction, op)
        by_memory: dict[Memory, list[Part]] = {}
        for part in op.effective:
            memory = instruction.operands[part.stream.operand][0].memory
            by_memory.setdefault(memory, []).append(part)
        for memory, parts in by_memory.items():
            self._other_units.take_signals(instruction, memory, parts)
        number = self._histories.begin_slice(instruction)
        self._races.order.follow(instruction, op, number)
        stamps = stamps_of(op, number)
        if op.is_first:
            self._stale_loads.call_began(instruction, number << SLICE_SHIFT)
        for memory, parts in by_memory.items():
            history = self._histories.of(memory, parts)
            sightings = [history.sighting(part, stamps) for part in parts]
            self._races.check(instruction, history, sightings)
            # Only a fence can put another block's store between two loads of one call.
            if memory.space is Space.GM and self._races.order.has_links and not op.is_first:
                for each in sightings:
                    self._stale_loads.check(instruction, history, each)
            history.add(sightings)
            self._other_units.check(instruction, history, parts)
            follow_definedness(machine, instruction, memory, parts, self._races)
