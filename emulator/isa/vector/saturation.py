"""Instructions whose results CTRL can clamp."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

from emulator.isa.vector.lanes import VectorOperation
from emulator.machine.dtypes import BFLOAT16, FLOAT16, DType
from emulator.machine.instruction import Operation
from emulator.machine.memory import Operand
from emulator.machine.registers import Registers


@dataclass(frozen=True)
class Saturation:
    """What CTRL says about results that do not fit."""

    clamps: bool = False
    changed_by: tuple[str, ...] = ()
    """The fields of CTRL that made this differ from the default."""
    keeps_nan: bool = False


PLAIN = Saturation()
SATURATION_FIELDS = (
    "keep_inf_nan", "fp8_keeps_nan", "int_saturation", "cast_truncates", "global_saturation",
)  # fmt: skip


def saturation_under(
    registers: Registers,
    result: DType,
    converts: bool = False,
    is_3510: bool = True,
    *,
    starts_clamping: bool = False,
    asked: bool = True,
) -> Saturation:
    """How CTRL treats a result of this type that does not fit. `asked` is the instruction's own
    mode, which counts only while dav-3510's global one is off."""
    if result.name == "hifloat8":  # It is kept as plain bytes.
        result = FLOAT16
    if result.is_int() and not converts:
        clamps = bool(registers.field("int_saturation"))
        return Saturation(clamps, ("int_saturation",) if clamps else ())
    covered = result is FLOAT16 or (result is BFLOAT16 and not is_3510)
    if not covered and not (converts and (result.is_int() or result.size <= 2)):
        return PLAIN
    is_global = not is_3510 or registers.field("global_saturation")
    if not is_global and not asked:
        return PLAIN
    if result.is_int():
        truncates = is_global and registers.field("cast_truncates")
        return Saturation(False, ("cast_truncates",)) if truncates else Saturation(True)
    if is_global and registers.field("keep_inf_nan"):
        return PLAIN
    if starts_clamping:
        return Saturation(True)
    field = "global_saturation" if registers.field("keep_inf_nan") else "keep_inf_nan"
    if result.size == 1 and registers.field("fp8_keeps_nan"):
        return Saturation(True, (field, "fp8_keeps_nan"), keeps_nan=True)
    return Saturation(True, (field,))


class Saturating(VectorOperation):
    """Once resolved, `uses` names a field of CTRL only if a result would differ without it."""

    saturation: Saturation
    registers: tuple[str, ...]
    keeps_resolution = True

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
