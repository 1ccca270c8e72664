"""One core's scalar unit: it issues instructions, and waits where it must."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from random import Random

from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Kind, Operation, Payload, Task
from emulator.machine.launch import Launch
from emulator.machine.lines import Lines
from emulator.machine.loops import Loop, LoopWatch
from emulator.machine.machine import Machine
from emulator.machine.memory import Operand
from emulator.machine.pipes import Pipes
from emulator.machine.profiles import Pipe, Space
from emulator.machine.reporter import Reporter
from emulator.machine.scalar_runs import (
    Series,
    count_iterations,
    in_order,
    store_all,
    values_loaded,
    vouchers,
)
from emulator.machine.turns import Turn


class ScalarUnit(Reporter):
    """The program calls `issue`; whenever that must wait, pipes and other cores run."""

    def __init__(
        self, machine: Machine, core: Core, task: Task, launch: Launch, random: Random | None
    ) -> None:
        super().__init__(machine, task, launch.site)
        self.core, self.launch = core, launch
        self.profile = machine.profile
        self.origins: tuple[int, ...] = ()
        """Set by the front end at each call, for its instructions: see `Instruction.origins`."""
        self.lines: Lines | None = None
        """Set by the front end, for the next instruction with inner steps."""
        self.last_read: Instruction | None = None
        self._used_read = 0
        self.turn, self.loops = Turn(), LoopWatch(self)
        self._pipes = Pipes(machine, core, random, self.out_of_ticks)
        self._random = random
        self._queues = core.queues
        self._depths = self.profile.queue_depths
        self._max_ticks = machine.settings.max_ticks

    def issue(
        self, op: Operation, operands: tuple[Operand, ...] = (), value: Payload = None
    ) -> Instruction:
        """Queue an instruction. One for the scalar pipe has executed when this returns."""
        pipe = op.pipe
        queue = self._queues[pipe]
        if len(queue) >= self._depths[pipe]:
            self._make_room(queue)
        machine, core, call = self.machine, self.core, self.call
        tick = machine.tick + 1
        if tick > self._max_ticks:
            self.out_of_ticks()
        machine.tick = tick
        instruction = Instruction(
            op, operands, self.task, call.site, call.count, tick, core.registers, value
        )
        if self.origins and not op.implied:
            instruction.origins = self.origins
            self.use_read(max(self.origins))
        if self._used_read:
            instruction.used_read = self._used_read
        if op.counter:
            op.admit(core, instruction)
        queue.append(instruction)
        if machine.log is not None:
            machine.log.append(instruction)
            if op.sites:
                instruction.lines, self.lines = self.lines, None
        for hook in machine.on_issue[op.kind]:
            hook(instruction)
        if self._random:
            self._shuffle(self._random)
        if not pipe:
            self._run_scalar(instruction)
        return instruction

    def use_read(self, tick: int) -> None:
        """The value of a scalar read decides a branch, or goes into an instruction."""
        if tick > self._used_read:
            self._used_read = tick

    def accesses_left(self) -> int:
        """How many scalar accesses can follow before anything else may run."""
        if self._random or self.machine.log is not None:
            return 0
        tick = self.machine.tick
        return min(max((self.turn.ends - tick + 1) // 2, 1), (self._max_ticks - tick) // 2)

    def issue_run(self, run: Sequence[Series]) -> None:
        """As `issue` for each access in turn. Their values are known, and their origins are not."""
        machine = self.machine
        count_iterations(run, self.calls)
        in_ub = [each for each in run if each.buffer.memory.space is Space.UB]
        singly = run
        if in_ub and (observers := vouchers(machine, in_ub)) is not None:
            singly = [each for each in run if each not in in_ub]
            store_all(in_ub)
            for observer in observers:
                observer.skipped(in_ub)
        on_issue, execute = machine.on_issue[Kind.SCALAR], self._pipes.execute
        for tick, address, value, iteration, series in in_order(singly):
            machine.tick = tick
            instruction = series.instruction(address, tick, iteration, value)
            for hook in on_issue:
                hook(instruction)
            execute(instruction)
        self.loops.values_read += values_loaded(run)
        last = max(run, key=lambda each: each.ticks[-1])
        self.call, machine.tick = self.calls[last.site], last.ticks[-1] + 1
        if machine.tick >= self.turn.ends:
            self._pipes.run()
            self.turn.give_way()

    def _make_room(self, queue: deque[Instruction]) -> None:
        full = len(queue)
        self._pipes.run()
        while len(queue) == full:
            self.turn.give_way(stalled=True)
            self._pipes.run()
        if self.machine.tick >= self.turn.ends:
            self.turn.give_way()

    def _run_scalar(self, instruction: Instruction) -> None:
        op = instruction.op
        while not op.ready(self.core, instruction):
            if not self._pipes.run(1):
                self.turn.give_way(stalled=True)
        self._queues[Pipe.S].clear()
        self._pipes.execute(instruction)
        if instruction.result is not None:
            self.last_read = instruction
            self.loops.values_read.append(instruction.result)
        if self.machine.tick >= self.turn.ends:
            self._pipes.run()
            self.turn.give_way()

    def _shuffle(self, random: Random) -> None:
        """Under a seed, pipes and other cores may get ahead after any issue."""
        self._pipes.run(random.choice((0, 0, 0, 0, 0, 1, 2, 8)))
        if not self.turn.repeats and random.random() < 0.1:
            self.turn.give_way()

    def went_round(self, loop: Loop, variables: object) -> None:
        """The program starts a loop's body again, with `variables` as its whole state."""
        self.turn.repeats = 0
        if repeats := self.loops.count_repeats(loop, variables):
            self._pipes.run()
            self.turn.give_way(repeats=repeats)

    def count_round(self) -> None:
        """The program goes round a loop whose variables are not watched."""
        self.loops.count_round()

    def idle(self) -> None:
        """Let the pipes and the other cores run, while library code waits for one of them."""
        self._pipes.run()
        self.turn.give_way(stalled=True)

    def pause(self) -> None:
        """Let observers work in the middle of a turn. The schedule is not affected."""
        for observer in self.machine.observers:
            observer.paused()
