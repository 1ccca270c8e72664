"""`race` within the M pipe: a small product may not have landed when the next one adds to it."""

from __future__ import annotations

from emulator.checks.clocks import knows
from emulator.isa.cube.fractals import fractals_for
from emulator.isa.cube.mmad import Mmad
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.launch import Launch
from emulator.machine.layout import common_bytes
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import Pipe

ENOUGH_FRACTALS = 10
"""From this size of result on, the hardware itself orders two products."""


class SmallProducts(Observer):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._last: dict[int, tuple[Instruction, int]] = {}
        """Per core, its latest product, and the fractals in that one's result."""

    def launch_began(self, launch: Launch) -> None:
        hooks = self._machine.on_execute[Kind.DATA]
        if launch.cubes and self._check not in hooks:
            hooks.append(self._check)
        self._last.clear()

    def _check(self, later: Instruction) -> None:
        op, task = later.op, later.task
        if not isinstance(op, Mmad):
            return
        earlier, fractals = self._last.get(task.core, (later, ENOUGH_FRACTALS))
        self._last[task.core] = later, fractals_for(op.m) * fractals_for(op.n)
        if fractals >= ENOUGH_FRACTALS or op.start != "result" or earlier.task is not task:
            return
        (buffer, address), written = later.operands[0], earlier.op.writes[0].layout
        if knows(later, task, Pipe.M, earlier.issued) or not common_bytes(
            written, earlier.operands[0][1], op.writes[0].layout, address
        ):
            return
        self._machine.findings.report(
            "race",
            f"`{buffer.name}` is added to while the product before may still be writing it",
            [at_instruction(later, "M reads here"), at_instruction(earlier, "M writes here")],
            notes=[f"M keeps order from {ENOUGH_FRACTALS} fractals on, and this has {fractals}"],
            help="put a PIPE_M barrier between the two",
        )
