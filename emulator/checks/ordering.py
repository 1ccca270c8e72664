"""Happens-before: follows every synchronising instruction and keeps each pipe's clock."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict, deque

from emulator.checks.clocks import REMOTE, START, Clock, Remote, exported, imported, join
from emulator.isa.debugging import DebugBarrier
from emulator.isa.sync import BarrierAll, CrossCoreSet, DataBarrier
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Kind, Task
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import Pipe, Space

Release = tuple[int, Pipe, Clock]
"""An executed unlock: its ordinal, its pipe and what it knew."""


def _is_relayed(own: Release, unlocks: list[Release], ticket: int) -> bool:
    """A pipe gains nothing from its own unlock, unless another pipe's unlock waited for it."""
    return any(own[0] < other[0] <= ticket and other[1] is not own[1] for other in unlocks)


class TaskClocks:
    derives = False
    """Whether `clock_of` always adds to a pipe's clock, so that nothing may bypass it."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.clocks: list[Clock] = [START] * len(Pipe)
        self.inherits: dict[Pipe, deque[tuple[int, Clock]]] = {}
        """What the scalar unit learnt, and when, while a pipe still had older work queued."""
        self.sets = defaultdict[int, deque[Clock]](deque)
        self.unlocks = defaultdict[int, list[Release]](list)
        self.arrivals = defaultdict[tuple[int, int], deque[tuple[Task, Clock]]](deque)
        self.signals = defaultdict[int, deque[Remote]](deque)
        self.ub_barriers: list[int] = []
        """When the scalar unit waited for its accesses to UB alone."""
        for counter in core.completed:
            # A flag that an earlier kernel left set orders nothing.
            self.sets[counter].append(START)

    def clock_of(self, instruction: Instruction) -> Clock:
        """What is known when an instruction starts: by its pipe, and by the scalar unit when it
        was issued."""
        pipe = instruction.op.pipe
        clock = self.clocks[pipe]
        if pipe not in self.inherits:
            return clock
        lessons, queue = self.inherits[pipe], self.core.queues[pipe]
        oldest = min(instruction.issued, queue[0].issued) if queue else instruction.issued
        while lessons and lessons[0][0] < oldest:
            clock = self.clocks[pipe] = join(clock, lessons.popleft()[1])
        for tick, lesson in lessons:
            if tick > instruction.issued:
                break
            # It overtook an older copy, which must not learn this.
            clock = join(clock, lesson)
        if not lessons:
            del self.inherits[pipe]
        return clock

    def finished(self, instruction: Instruction) -> Clock:
        """The clock of a release, which waits for its own pipe's earlier work."""
        pipe = instruction.op.pipe
        clock = (
            self.clock_of(instruction) if self.inherits or self.derives else self.clocks[pipe]
        ).copy()
        clock[pipe] = instruction.issued
        return clock

    def learn(self, instruction: Instruction, clock: Clock) -> None:
        pipe = instruction.op.pipe
        clock = self.clocks[pipe] = join(self.clocks[pipe], clock)
        if pipe:
            return
        for other in self.core.pipes[1:]:
            if self.core.queues[other]:
                self.inherits.setdefault(other, deque()).append((instruction.issued, clock))
            else:
                self.clocks[other] = join(self.clocks[other], clock)
                self.inherits.pop(other, None)


class Ordering(Observer):
    def __init__(self, machine: Machine) -> None:
        self.tasks: dict[int, TaskClocks] = {}
        """By core."""
        hooks = {
            Kind.SET_FLAG: self._set,
            Kind.WAIT_FLAG: self._wait,
            Kind.LOCK: self._lock,
            Kind.UNLOCK: self._unlock,
            Kind.BARRIER: self._barrier,
            Kind.CROSS_SET: self._cross_set,
            Kind.CROSS_WAIT: self._cross_wait,
            Kind.CACHE: self._stamp,
        }
        for kind, hook in hooks.items():
            machine.on_execute[kind].append(hook)

    def task_began(self, core: Core) -> None:
        self.tasks[core.index] = TaskClocks(core)

    def acquire(self, instruction: Instruction, remote: Remote) -> None:
        """An instruction finds out, through another core, what has finished."""
        task = self.tasks[instruction.task.core]
        clock = task.clock_of(instruction)
        if remote and remote is not clock[REMOTE]:
            clock = imported(clock, instruction.task, remote)
            task.learn(instruction, clock)
        instruction.clock = clock

    def ub_barrier_between(self, scalar: Instruction, later: Instruction) -> bool:
        ticks = self.tasks[later.task.core].ub_barriers
        in_ub = scalar.operands[0][0].memory.space is Space.UB
        return in_ub and bisect(ticks, scalar.issued) < bisect(ticks, later.issued)

    def _stamp(self, instruction: Instruction) -> None:
        instruction.clock = self.tasks[instruction.task.core].clock_of(instruction)

    def _set(self, instruction: Instruction) -> None:
        if instruction.ordinal:
            task = self.tasks[instruction.task.core]
            task.sets[instruction.op.counter].append(task.finished(instruction))

    def _wait(self, instruction: Instruction) -> None:
        task = self.tasks[instruction.task.core]
        task.learn(instruction, task.sets[instruction.op.counter].popleft())

    def _unlock(self, instruction: Instruction) -> None:
        task, op = self.tasks[instruction.task.core], instruction.op
        task.unlocks[op.counter].append((instruction.ordinal, op.pipe, task.finished(instruction)))

    def _lock(self, instruction: Instruction) -> None:
        ticket = instruction.ticket
        if not ticket:
            return
        task, op = self.tasks[instruction.task.core], instruction.op
        later, unlocks = [], task.unlocks[op.counter]
        for unlock in unlocks:
            if unlock[0] > ticket:
                later.append(unlock)
            elif unlock[1] is not op.pipe or _is_relayed(unlock, unlocks, ticket):
                task.learn(instruction, unlock[2])
        task.unlocks[op.counter] = later

    def _barrier(self, instruction: Instruction) -> None:
        task, op = self.tasks[instruction.task.core], instruction.op
        if isinstance(op, DebugBarrier):
            return
        if isinstance(op, BarrierAll):
            clock = [*[instruction.issued] * REMOTE, START[REMOTE]]
            for known in task.clocks:
                clock = join(clock, known)
            task.clocks = [clock] * len(Pipe)
            task.inherits.clear()
        elif isinstance(op, DataBarrier) and op.scope == "UB":
            task.ub_barriers.append(instruction.issued)
        else:
            task.learn(instruction, task.finished(instruction))

    def _cross_set(self, instruction: Instruction) -> None:
        task, op = self.tasks[instruction.task.core], instruction.op
        assert isinstance(op, CrossCoreSet)
        key = op.mode, op.id
        task.arrivals[key].append((instruction.task, task.finished(instruction)))
        senders, receivers, counter = op.parties(task.core)
        arrivals = [self.tasks[sender].arrivals[key] for sender in senders]
        if all(arrivals):
            remote = exported([arrived.popleft() for arrived in arrivals])
            for receiver in receivers:
                self.tasks[receiver].signals[counter].append(remote)

    def _cross_wait(self, instruction: Instruction) -> None:
        signals = self.tasks[instruction.task.core].signals[instruction.op.counter]
        self.acquire(instruction, signals.popleft())
