"""How a finding names a call inside a register function."""

from __future__ import annotations

from typing import cast

from emulator.isa.register.function import RegisterFunction
from emulator.machine.findings import FindingSite, at_step
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Buffer
from emulator.machine.sites import LIVE_SITES, Site


def site_of(instruction: Instruction, record: int) -> Site:
    op = cast(RegisterFunction, instruction.op)
    return LIVE_SITES[op.sites[op.plan.sites[record]]]


def buffer_of(instruction: Instruction, record: int) -> Buffer:
    operand = int(cast(RegisterFunction, instruction.op).plan.operands[record])
    return instruction.operands[operand][0]


def at_record(instruction: Instruction, record: int, label: str) -> FindingSite:
    step = int(cast(RegisterFunction, instruction.op).plan.first_step[record])
    return at_step(instruction, label, site_of(instruction, record).id, step)
