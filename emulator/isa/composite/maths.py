"""Element-wise functions as format 1 recordings hold them, and the inverse of a sort's records."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.composite.functions import EXACT, FUNCTIONS
from emulator.isa.composite.scratch import Composite
from emulator.isa.vector.rounding import convert
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided, packed
from emulator.machine.profiles import BLOCK, Pipe

SORT_RECORD = 8
"""Bytes that sorting keeps per element: its value, and then its index from byte 4."""


@dataclass(eq=False, repr=False)
class Function(Operation, code="function"):
    """Operands: destination, then the sources. `dtypes` has one entry for each."""

    function: str
    dtypes: tuple[str, ...]
    count: int
    scalars: tuple[float, ...] = ()
    saturates: bool = False
    pipe = Pipe.V

    def __post_init__(self) -> None:
        self.portable = self.function in EXACT
        self._function = FUNCTIONS[self.function]
        if self.saturates and dtype_named(self.dtypes[0]).is_float():
            self.uses = ("keep_inf_nan",)
        result, *sources = (packed(dtype_named(name), self.count) for name in self.dtypes)
        reads = (Access(operand, layout, grid=BLOCK) for operand, layout in enumerate(sources, 1))
        self.declare(*reads, Access(0, result, writes=True, grid=BLOCK))

    def compute(self, *inputs: Array) -> Array:
        dtype = self.writes[0].layout.dtype
        if dtype.is_float():
            inputs = tuple(values.astype(np.float64) for values in inputs)
        result = self._function(*inputs, *self.scalars)
        return convert(result, dtype, saturates=self.saturates)

    @property
    def title(self) -> str:
        return f"{self.function} {self.count} × {self.dtypes[-1]}"


@dataclass(eq=False, repr=False)
class Extract(Composite, code="extract"):
    """Operands: values, indices, and the sorted records that they are taken from."""

    dtype: str
    count: int

    def __post_init__(self) -> None:
        parts = list(enumerate((dtype_named(self.dtype), dtype_named("uint32"))))
        self.declare(
            *(
                Access(2, Strided(dtype, (self.count,), (SORT_RECORD,), 4 * part), grid=BLOCK)
                for part, dtype in parts
            ),
            *(
                Access(part, packed(dtype, self.count), writes=True, grid=BLOCK)
                for part, dtype in parts
            ),
        )

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        return inputs

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [(self.reads[write.operand], elements[:, None])]

    @property
    def title(self) -> str:
        return f"extract {self.count} × {self.dtype}"
