"""UB as a function that is still being traced has left it so far, for the function's own scalar
loads. Each part of the trace runs once."""

from __future__ import annotations

import numpy as np

from emulator.isa.register.plan import Plan, Trace
from emulator.isa.register.ports import WIDTH
from emulator.isa.register.run import Given, Run
from emulator.machine.dtypes import Array
from emulator.machine.memory import POISON
from emulator.machine.registers import Registers


class Preview:
    def __init__(self, memory: Array, ar: bytes) -> None:
        self.memory, self._ar = memory, ar
        self._steps, self._values = 0, np.empty((0, WIDTH), np.uint8)

    def register(self, step: int) -> Array:
        """Step 0 stands for a register that nothing wrote."""
        return self._values[step] if step else np.full(WIDTH, POISON, np.uint8)

    def go_on(
        self, part: Trace, addresses: tuple[int, ...], numbers: bytes, registers: Registers
    ) -> None:
        plan = Plan(part, steps_before=self._steps)
        if plan.has_places:
            plan = Plan(part, steps_before=self._steps, one_at_a_time=True)
        if plan.rows > len(self._values):
            room = np.empty((plan.rows, WIDTH), np.uint8)
            self._values = np.concatenate([self._values, room])
        run = Run(plan, Given(self.memory, addresses, numbers, registers, self._ar), self._values)
        self.memory, self._steps = run.memory.inside, plan.steps
