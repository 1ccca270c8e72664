"""What the steps of the high-level library share: they leave their working space undefined."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from emulator.machine.dtypes import UINT8, Array
from emulator.machine.instruction import Access, AnyCore, Instruction, Operation
from emulator.machine.layout import packed
from emulator.machine.memory import POISON
from emulator.machine.profiles import BLOCK, Pipe


@dataclass(eq=False, repr=False)
class Composite(Operation):
    scratch: tuple[tuple[int, int], ...] = field(default=(), kw_only=True)
    """Operands that it uses as working space, each with the number of bytes."""
    pipe = Pipe.V

    def declare(self, *accesses: Access) -> None:
        self.spoils = tuple(
            Access(operand, packed(UINT8, length), writes=True, grid=BLOCK)
            for operand, length in self.scratch
        )
        super().declare(*accesses, *self.spoils)
        self.results = tuple(access for access in accesses if access.writes)

    def execute(self, core: AnyCore, instruction: Instruction) -> None:
        operands = instruction.operands
        computed = self.compute(*[access.load(operands) for access in self.reads])
        results: list[Array] = [
            np.array(each) for each in (computed if isinstance(computed, tuple) else [computed])
        ]
        for access in self.spoils:
            access.store(operands, np.array(POISON, np.uint8))
        for access, values in zip(self.results, results, strict=True):
            access.store(operands, values)
