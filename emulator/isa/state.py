"""Writing registers."""

from __future__ import annotations

from dataclasses import dataclass, field

from emulator.machine.core import Core
from emulator.machine.instruction import Instruction, Kind, Operation
from emulator.machine.registers import CTRL_FIELDS, Number, Registers


@dataclass(eq=False, repr=False)
class WriteRegisters(Operation, code="write_registers"):
    values: dict[str, Number]
    """By name of register or of CTRL field."""
    kept: tuple[str, ...] = ()
    """Fields of CTRL that keep their value although `values` writes the whole of it."""
    implied: bool = False
    kind = Kind.REGISTERS

    def __post_init__(self) -> None:
        fields = CTRL_FIELDS if "ctrl" in self.values else ()
        self.written = (*self.values, *(name for name in fields if name not in self.kept))

    def applied_to(self, registers: Registers) -> Registers:
        return registers.changed(self.values | {name: registers.field(name) for name in self.kept})

    def execute(self, core: Core, instruction: Instruction) -> None:
        core.registers = self.applied_to(core.registers)

    @property
    def title(self) -> str:
        names = list(self.values)
        return f"set {', '.join(names[:2])}{', …' if len(names) > 2 else ''}"


@dataclass(eq=False, repr=False)
class InvalidateArrayCache(WriteRegisters, code="nddma_dci"):
    """Only the checks model NDDMA's cache: a copy always gets what GM holds."""

    values: dict[str, Number] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return "dci NDDMA"
