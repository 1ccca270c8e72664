"""`state-inherited` through a register function: it runs again without what was left in CTRL."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from emulator.checks.registers.places import at_record, site_of
from emulator.checks.state import Culprit
from emulator.isa.register.function import RegisterFunction
from emulator.isa.register.liveness import live_values
from emulator.isa.register.run import Run
from emulator.machine.instruction import Instruction
from emulator.machine.registers import Number


def first_changed(instruction: Instruction, usual: Mapping[str, Number]) -> Culprit | None:
    """If the function would leave anything else with these fields of CTRL: the first call
    whose live lanes would differ."""
    op = instruction.op
    assert isinstance(op, RegisterFunction) and op.execution
    run = op.execution.run
    other = op.run(instruction.operands, instruction.value, instruction.registers.changed(usual))
    if _same_effect(run, other):
        return None
    differs = (run.values != other.values) & live_values(run)
    record = int(run.plan.record_of(max(differs.any(axis=1).argmax(), 1)))
    return site_of(instruction, record), at_record(instruction, record, "depends on it here")


def _same_effect(one: Run, other: Run) -> bool:
    return one.ar == other.ar and np.array_equal(one.memory.inside, other.memory.inside)
