"""Vector operations that compute each element on its own."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Operation
from emulator.machine.layout import packed
from emulator.machine.profiles import BLOCK, Pipe

FUNCTIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


@dataclass(eq=False)
class Elementwise(Operation, code="elementwise"):
    """Operands: destination, then the sources."""

    function: str
    dtype: str
    count: int
    pipe = Pipe.V

    def __post_init__(self) -> None:
        layout = packed(dtype_named(self.dtype), self.count)
        self._function = FUNCTIONS[self.function]
        sources = (Access(operand, layout, grid=BLOCK) for operand in (1, 2))
        self.declare(*sources, Access(0, layout, writes=True, grid=BLOCK))

    def compute(self, *inputs: Array) -> Array:
        result: Array = self._function(*inputs)
        return result

    @property
    def title(self) -> str:
        return f"{self.function} {self.count} × {self.dtype}"
