"""Instructions whose results CTRL can clamp."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

from emulator.isa.vector.lanes import VectorOperation
from emulator.machine.instruction import Operation
from emulator.machine.memory import Operand


@dataclass(frozen=True)
class Saturation:
    """What CTRL says about results that do not fit."""

    clamps: bool = False
    changed_by: tuple[str, ...] = ()
    """The fields of CTRL that made this differ from the default."""
    keeps_nan: bool = False


PLAIN = Saturation()


class Saturating(VectorOperation):
    """Once resolved, `uses` names a field of CTRL only if a result would differ without it."""

    saturation: Saturation
    registers: tuple[str, ...]

    def note_registers(self) -> None:
        self.uses = self.registers + self.saturation.changed_by
        self.depends_on_data = bool(self.saturation.changed_by)

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved, without, result = copy(self), copy(self), self._result_bytes(operands)
        resolved.uses = self.registers
        for field in self.saturation.changed_by:
            without.saturation = Saturation(field == "fp8_keeps_nan" or not self.saturation.clamps)
            if without._result_bytes(operands) != result:
                resolved.uses += (field,)
        return resolved

    def _result_bytes(self, operands: tuple[Operand, ...]) -> bytes:
        results = self.compute(*[access.load(operands) for access in self.reads])
        return (results[0] if isinstance(results, tuple) else results).tobytes()
