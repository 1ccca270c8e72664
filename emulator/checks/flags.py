"""`flag-misuse` and `flag-left-set`, and the recent sets and waits that other reports cite."""

from __future__ import annotations

from collections import defaultdict, deque

from emulator.isa.sync import FIRST_SIGNAL_COUNTER, CrossCoreSet, Flag
from emulator.machine.core import FIRST_MUTEX_COUNTER, Core
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine, Observer

MAX_SIGNALS = 15
REMEMBERED = 256


def _unconsumed(core: Core, counter: int) -> int:
    """A wait takes its signal when it executes, not when it is issued."""
    queued = sum(one.op.counter == counter for queue in core.queues for one in queue)
    return core.completed[counter] - core.tickets[counter] + queued


class Flags(Observer):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._recent = defaultdict[int, deque[Instruction]](lambda: deque(maxlen=REMEMBERED))
        self._last_sets = defaultdict[int, dict[int, Instruction]](dict)
        """Per core and counter. They outlive a launch, as flags do."""
        machine.on_issue[Kind.SET_FLAG].append(self._set)
        for kind in (Kind.WAIT_FLAG, Kind.CROSS_SET, Kind.CROSS_WAIT):
            machine.on_issue[kind].append(self._remember)
        machine.on_execute[Kind.CROSS_SET].append(self._cross_set)

    def recent(self, core: int) -> deque[Instruction]:
        """Sets and waits in issue order."""
        return self._recent[core]

    def last_set(self, core: int, counter: int) -> Instruction | None:
        return self._last_sets[core].get(counter)

    def task_began(self, core: Core) -> None:
        self._recent[core.index].clear()

    def _remember(self, instruction: Instruction) -> None:
        self._recent[instruction.task.core].append(instruction)

    def _set(self, instruction: Instruction) -> None:
        core, counter = instruction.task.core, instruction.op.counter
        self._recent[core].append(instruction)
        if instruction.ordinal:
            self._last_sets[core][counter] = instruction
            return
        first = self._last_sets[core][counter]
        when = "first set here" if first.task is instruction.task else "an earlier run left it set"
        self._machine.findings.report(
            "flag-misuse",
            f"flag {Flag.of_counter(counter)} is set twice with no wait between",
            [at_instruction(instruction, "set again here"), at_instruction(first, when)],
            notes=["a flag is one bit, so the second set is lost"],
            help="wait for the first set before the second, or use another id: "
            "beside a TPipe, one from AllocEventID",
        )

    def _cross_set(self, instruction: Instruction) -> None:
        op, cores = instruction.op, self._machine.cores
        assert isinstance(op, CrossCoreSet)
        _, receivers, counter = op.parties(cores[instruction.task.core])

        def check_overflow() -> None:
            for index in receivers:
                self._last_sets[index][counter] = instruction
                if _unconsumed(cores[index], counter) > MAX_SIGNALS:
                    self._machine.findings.report(
                        "flag-misuse",
                        f"cross-core flag {op.id} is set over {MAX_SIGNALS} times with no wait",
                        [at_instruction(instruction, "overflows the counter here")],
                        help="make the sender wait for an answer before it runs that far ahead",
                    )
                    return

        self._machine.after_tick.append(check_overflow)

    def task_ended(self, core: Core) -> None:
        for counter in self._unawaited(core):
            last = self._last_sets[core.index][counter]
            if counter < FIRST_MUTEX_COUNTER and last.task is core.task:
                self._left_set(f"flag {Flag.of_counter(counter)}", core, counter)

    def launch_ended(self, completed: bool) -> None:
        for core in self._machine.cores.values() if completed else ():
            for counter in self._unawaited(core) if core.task else ():
                if counter >= FIRST_SIGNAL_COUNTER:
                    self._left_set(f"cross-core flag {counter % 32}", core, counter)

    def _unawaited(self, core: Core) -> list[int]:
        known = self._last_sets[core.index]
        return [c for c, done in core.completed.items() if c in known and done > core.tickets[c]]

    def _left_set(self, name: str, core: Core, counter: int) -> None:
        sets, waits = core.completed[counter], core.tickets[counter]
        last = self._last_sets[core.index][counter]
        by_queue = last.site.api in ("EnQue", "enque")
        self._machine.findings.report(
            "flag-left-set",
            f"{name} is still set when the kernel ends",
            [at_instruction(last, "this set is never awaited")],
            notes=[f"on core {core.index}, sets: {sets}, waits: {waits}"],
            help=f"{'dequeue this tensor' if by_queue else 'wait for it'} before returning, "
            "or the next kernel's first wait will not wait",
        )
