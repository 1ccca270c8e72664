"""`race` where several pipes set or await one cross-core id, and so no wait has a set of its own.

A run pairs them as they happen to come. Afterwards, the launch is gone through again with only
what holds in every pairing. Whatever follows n waits follows some n sets of each sender, and so
all that fewer than n of those sets can precede.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from itertools import count
from typing import Any

import numpy as np

from emulator.checks.cells import Cell
from emulator.checks.clocks import REMOTE, Clock, Remote, exported, imported, merge
from emulator.checks.debug_order import DebugOrder
from emulator.checks.ordering import Ordering, TaskClocks
from emulator.checks.race_advice import Advice
from emulator.checks.race_reports import RaceReports, cause_of
from emulator.checks.races import Races
from emulator.checks.shadow import Shadows
from emulator.isa.sync import CrossCoreOperation, CrossCoreSet
from emulator.machine.core import Core
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Access, Instruction, Kind, Task
from emulator.machine.launch import Launch
from emulator.machine.machine import Hook, Machine
from emulator.machine.profiles import Pipe
from emulator.machine.scalar_runs import RunObserver, Series

MOST_INSTRUCTIONS = 100_000
MOST_PASSES = 16
_FIRST_TALLY = 1 << 40
"""From this id on, a task stands for a counter, and its stamps count the waits on each pipe."""

Source = tuple[tuple[Task, ...], int, int]
"""The senders, the mode and the id that advance a counter."""
Sets = dict[tuple[Task, int, int], list[Remote]]
"""What each set knew, by its task, mode and id."""


class SharedSignals(RunObserver):
    def __init__(self, machine: Machine, advice: Advice, debug_order: DebugOrder) -> None:
        self._machine, self._advice, self._debug_order = machine, advice, debug_order
        self._log: list[Instruction | Core] = []
        self._is_logging = False
        self._first: dict[Hashable, Instruction] = {}
        self._rivals: tuple[Instruction, Instruction] | None = None
        """Two sets, or two waits, that share an id."""
        machine.on_execute[Kind.CROSS_SET].append(self._note)
        machine.on_execute[Kind.CROSS_WAIT].append(self._note)

    def launch_began(self, launch: Launch) -> None:
        self._launch, self._is_logging = launch, launch.mixed
        for hooks, hook in self._hooks() if launch.mixed else ():
            hooks.append(hook)

    def _hooks(self) -> Iterator[tuple[list[Hook], Hook]]:
        for kind in Kind:
            hook = self._log_access if kind is Kind.SCALAR else self._log.append
            yield self._machine.on_execute[kind], hook

    def _log_access(self, instruction: Instruction) -> None:
        self._log.append(instruction)

    def skipped(self, run: Sequence[Series]) -> None:
        accesses = (each for series in run for each in series.executed())
        self._log += sorted(accesses, key=lambda each: each.issued)

    def task_began(self, core: Core) -> None:
        if self._is_logging:
            self._log.append(began := copy(core))
            began.completed = core.completed.copy()

    def paused(self) -> None:
        if len(self._log) > MOST_INSTRUCTIONS:
            self._stop_logging()

    def _stop_logging(self) -> None:
        for hooks, hook in self._hooks() if self._is_logging else ():
            hooks.remove(hook)
        self._is_logging = False
        self._log.clear()

    def _note(self, instruction: Instruction) -> None:
        op = instruction.op
        assert isinstance(op, CrossCoreOperation)
        first = self._first.setdefault((instruction.task, op.kind, op.signal), instruction)
        if first.op.pipe is not op.pipe and not self._rivals:
            self._rivals = first, instruction

    def launch_ended(self, completed: bool) -> None:
        if self._rivals and completed:
            if self._is_logging:
                self._judge(self._rivals)
            else:
                self._machine.findings.report(
                    "assumption",
                    "several pipes share this id, and each wait is taken to get the next signal",
                    [at_instruction(each, f"on {each.op.pipe.name}") for each in self._rivals],
                    notes=["this launch is too long, or not mixed, to try other pairings"],
                )
        self._stop_logging()
        self._first.clear()
        self._rivals = None

    def _judge(self, rivals: tuple[Instruction, Instruction]) -> None:
        """Each pass weakens what the sets knew, until that follows from itself."""
        sets: Sets | None = None
        for _ in range(MOST_PASSES):
            machine = copy(self._machine)
            machine.launch, machine.cores = self._launch, {}
            machine.on_execute, machine.on_issue = [[] for _ in Kind], [[] for _ in Kind]
            ordering = _EveryPairing(machine, self._log, sets)
            reports = _Reports(machine, self._advice, rivals)
            races = Races(machine, ordering, reports, Shadows(), self._debug_order)
            machine.on_execute[Kind.SCALAR] = machine.on_execute[Kind.DATA]  # No backlog.
            for event in ordering.replayed():
                if isinstance(event, Core):
                    races.task_began(event)
                else:
                    for hook in machine.on_execute[event.op.kind]:
                        hook(event)
            if sets == ordering.sets:
                return
            sets = ordering.sets


class _Reports(RaceReports):
    """Only the races that the run's own pairing hid."""

    def __init__(self, machine: Machine, advice: Advice, rivals: tuple[Instruction, ...]) -> None:
        super().__init__(machine, advice)
        self._rivals = rivals

    def race(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> None:
        findings, cause = self._machine.findings, cause_of(earlier, later)
        if findings.knows("race", cause):
            return
        name = later.operands[access.operand][0].name
        places = " and ".join(f"{each.op.pipe.name} at {each.site.place}" for each in self._rivals)
        verb = "set" if self._rivals[0].op.kind is Kind.CROSS_SET else "await"
        finding = findings.report(
            "race",
            f"`{name}` is {'written' if access.writes else 'read'} by core {later.task.core} while "
            f"core {earlier.task.core} may still be {'writing' if wrote else 'reading'} it",
            [
                at_instruction(later, f"{later.op.pipe.name} of core {later.task.core}"),
                at_instruction(earlier, f"{earlier.op.pipe.name} of core {earlier.task.core}"),
            ],
            cause=cause,
            notes=[f"{places} {verb} one cross-core id, so a wait may take another's signal"],
            help="give each pipe's signal an id of its own",
        )
        finding.pairs.append((earlier.issued, later.issued))

    def atomic_order(self, earlier: Instruction, later: Instruction, access: Access) -> None:
        """Only a note, which the run has given for its own pairing."""


class _Clocks(TaskClocks):
    def __init__(self, core: Core, ordering: _EveryPairing) -> None:
        super().__init__(core)
        self._ordering, self.derives = ordering, True

    def clock_of(self, instruction: Instruction) -> Clock:
        return self._ordering.completed(super().clock_of(instruction), instruction.task)


class _EveryPairing(Ordering):
    def __init__(
        self, machine: Machine, log: list[Instruction | Core], before: Sets | None
    ) -> None:
        """`before` is from the pass before. Without it, signals pair as they did in the run."""
        super().__init__(machine)
        self._machine, self._log, self._before = machine, log, before
        self.sets: Sets = defaultdict(list)
        self._sources = defaultdict[tuple[Task, int], set[Source]](set)
        self._waits = Counter[tuple[Task, int, Pipe]]()
        self._certain: dict[Source, list[Remote]] = {}
        pipes = defaultdict[tuple[Task, int], set[Pipe]](set)
        for each in log:
            if isinstance(each, Instruction) and each.op.kind is Kind.CROSS_WAIT:
                pipes[each.task, each.op.counter].add(each.op.pipe)
        shared = zip((key for key in pipes if len(pipes[key]) > 1), count(_FIRST_TALLY))
        self._tallies = {key: Task(number, -1, -1) for key, number in shared}

    def replayed(self) -> Iterator[Instruction | Core]:
        """The log, with each core's queues holding all that it has yet to execute."""
        queues = defaultdict[Task | None, list[deque[Instruction]]](lambda: [deque() for _ in Pipe])
        instructions = (each for each in self._log if isinstance(each, Instruction))
        for instruction in sorted(instructions, key=lambda each: each.issued):
            queues[instruction.task][instruction.op.pipe].append(instruction)
        for event in self._log:
            if isinstance(event, Core):
                event.machine, event.queues = self._machine, queues[event.task]
                self._machine.cores[event.index] = event
                self.tasks[event.index] = _Clocks(event, self)
            else:
                queues[event.task][event.op.pipe].remove(event)
            yield event

    def completed(self, clock: Clock, task: Task) -> Clock:
        """With what follows from the number of waits that it knows to have finished."""
        known = None
        while self._before is not None and known != (known := clock[REMOTE]):
            for key, tally in self._tallies.items():
                if waits := sum(clock[REMOTE].stamps_of(tally)):
                    clock = imported(clock, task, self._after(key, waits) or clock[REMOTE])
        return clock

    def _cross_set(self, instruction: Instruction) -> None:
        task, op = self.tasks[instruction.task.core], instruction.op
        assert isinstance(op, CrossCoreSet)
        knew = exported([(instruction.task, task.finished(instruction))])
        self.sets[instruction.task, op.mode, op.id].append(knew)
        super()._cross_set(instruction)
        senders, receivers, counter = op.parties(task.core)
        cores: Any = self._machine.cores
        source = tuple(cores[each].task for each in senders), op.mode, op.id
        for receiver in receivers:
            self._sources[cores[receiver].task, counter].add(source)

    def _cross_wait(self, instruction: Instruction) -> None:
        task, pipe, counter = instruction.task, instruction.op.pipe, instruction.op.counter
        signal = self.tasks[task.core].signals[counter].popleft()
        self._waits[task, counter, pipe] += 1
        waits, tally = self._waits[task, counter, pipe], self._tallies.get((task, counter))
        if (certain := self._after((task, counter), waits)) is not None:
            signal = certain
        if tally:
            own = Remote()
            own.put(tally, tuple(waits if each is pipe else 0 for each in Pipe))
            signal = merge(signal, own)
        self.acquire(instruction, signal)

    def _after(self, key: tuple[Task, int], waits: int) -> Remote | None:
        """What is certain after so many waits. None if it is left as the run paired them."""
        if self._before is None or len(self._sources[key]) != 1:
            return None
        (source,) = self._sources[key]
        if source not in self._certain:
            senders, mode, id = source
            ranked = zip(*(_ranked(self._before[each, mode, id]) for each in senders), strict=False)
            self._certain[source] = [_union(parts) for parts in ranked]
        return self._certain[source][waits - 1]


def _ranked(sets: list[Remote]) -> list[dict[int, tuple[int, ...]]]:
    """By task id, the least of each stamp that the sets knew, then the next, and so on."""
    stamps = defaultdict[int, Any](lambda: np.zeros((len(sets), REMOTE), np.int64))
    for number, remote in enumerate(sets):
        for top in remote.values():
            for middle in top.values():
                for task, known in middle.items():
                    stamps[task][number] = known
    rows = {task: np.sort(table, axis=0).tolist() for task, table in stamps.items()}
    return [{task: tuple(table[n]) for task, table in rows.items()} for n in range(len(sets))]


def _union(parts: tuple[dict[int, tuple[int, ...]], ...]) -> Remote:
    remote = Remote()
    for part in parts:
        for number, stamps in part.items():
            if any(stamps):
                task = Task(number, -1, -1)
                remote.put(task, tuple(map(max, stamps, remote.stamps_of(task))))
    return remote
