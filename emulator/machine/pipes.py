"""One core's pipes: which queued instruction goes next, and its execution."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from itertools import islice, takewhile
from random import Random
from typing import NoReturn

from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine
from emulator.machine.profiles import Pipe

REORDER_WINDOW = 4

_RELEASING = frozenset({Kind.SET_FLAG, Kind.UNLOCK, Kind.CROSS_SET})


class Pipes:
    def __init__(
        self,
        machine: Machine,
        core: Core,
        random: Random | None,
        out_of_ticks: Callable[[], NoReturn],
    ) -> None:
        self._core, self._machine, self._random = core, machine, random
        self._queues = [core.queues[pipe] for pipe in core.pipes if pipe is not Pipe.S]
        self._max_ticks, self._out_of_ticks = machine.settings.max_ticks, out_of_ticks

    def run(self, most: int = -1) -> bool:
        """Execute ready instructions, the most recently issued first. True if any was."""
        completed, queues, started = self._core.completed, self._queues, self._machine.tick
        one_at_a_time = self._random is not None or most >= 0
        while most:
            chosen, newest = None, 0
            for queue in queues:
                if queue:
                    head = queue[0]
                    if head.issued > newest and (
                        not head.ticket or completed[head.op.counter] >= head.ticket
                    ):
                        chosen, newest = queue, head.issued
            if chosen is None:
                break
            if one_at_a_time:
                most -= 1
                self.execute(self._take_any(self._random) if self._random else chosen.popleft())
            else:
                self.execute(chosen.popleft(), chosen)
        return self._machine.tick > started

    def execute(self, instruction: Instruction, queue: deque[Instruction] | None = None) -> None:
        """With its `queue`, also the instructions behind it: the pipe stays the newest that is
        ready until it must wait, or releases another."""
        machine, core = self._machine, self._core
        while True:
            op, tick = instruction.op, machine.tick + 1
            if tick > self._max_ticks:
                self._out_of_ticks()
            machine.tick = instruction.executed = tick
            if op.depends_on_data:
                instruction = op.settle(instruction)
                op = instruction.op
            kind, log = op.kind, machine.log
            if log is not None:
                log.append(instruction)
            for hook in machine.on_execute[kind]:
                hook(instruction)
            op.execute(core, instruction)
            if log is not None and not op.portable:
                instruction.keep_result()
            while machine.after_tick:
                machine.after_tick.pop(0)()
            if not queue or kind in _RELEASING:
                return
            instruction = queue[0]
            if instruction.ticket and core.completed[instruction.op.counter] < instruction.ticket:
                return
            queue.popleft()

    def _take_any(self, random: Random) -> Instruction:
        ready = [q for q in self._queues if q and q[0].op.ready(self._core, q[0])]
        queue = random.choice(ready)
        window = list(takewhile(self._may_overtake, islice(queue, REORDER_WINDOW)))
        chosen = random.choice(window or [queue[0]])
        queue.remove(chosen)
        return chosen

    def _may_overtake(self, instruction: Instruction) -> bool:
        return instruction.op.kind is Kind.DATA and not self._machine.keeps_order(instruction)
