"""Copies that widen each row to whole data blocks."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulator.machine.dtypes import UNSIGNED, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided
from emulator.machine.profiles import ALIGNMENT, Pipe, Space


@dataclass(frozen=True)
class Padding:
    """What surrounds each row. The right side takes whatever the row has left over."""

    source: Literal["constant", "register", "first", "unspecified"] = "constant"
    """`first` repeats the row's first element. `unspecified` is a value that nobody promised."""
    bits: int = 0
    left: int = 0
    """In elements."""


@dataclass(eq=False)
class PaddedCopy(Operation, code="padded_copy"):
    """Operands: destination, source. Both sides, flattened, are the same number of rows, and a
    row of the source has `length` elements. Strides are in bytes."""

    on: Pipe
    destination: Space
    source: Space
    dtype: str
    destination_shape: tuple[int, ...]
    destination_strides: tuple[int, ...]
    source_shape: tuple[int, ...]
    source_strides: tuple[int, ...]
    length: int
    padding: Padding
    registers: tuple[str, ...] = ()
    form: str = ""

    def __post_init__(self) -> None:
        self.pipe, self.uses = self.on, self.registers
        dtype = dtype_named(self.dtype)
        read = Strided(dtype, self.source_shape, self.source_strides)
        written = Strided(dtype, self.destination_shape, self.destination_strides)
        self.declare(
            Access(1, read, grid=ALIGNMENT[self.source]),
            Access(0, written, writes=True, grid=ALIGNMENT[self.destination]),
        )
        self._rows = read.count // self.length
        self._width = written.count // self._rows
        bits = UNSIGNED[dtype.size].scalar(self.padding.bits)
        self._fill = bits.view(dtype.numpy)

    def _widened(self, values: Array, fill: Array | int) -> Array:
        rows = values.reshape(self._rows, self.length)
        wide = np.empty((self._rows, self._width), values.dtype)
        wide[...] = rows[:, :1] if self.padding.source == "first" else fill
        wide[:, self.padding.left : self.padding.left + self.length] = rows
        return wide

    def compute(self, *inputs: Array) -> Array:
        return self._widened(inputs[0], self._fill).reshape(self.destination_shape)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        row, column = np.divmod(elements, self._width)
        column = column - self.padding.left
        first = row * self.length
        in_row = (column >= 0) & (column < self.length)
        sources = np.where(in_row, first + column, first if self.padding.source == "first" else -1)
        return [(self.reads[0], sources[:, None])]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        if self.reads[0] not in marks:
            return np.zeros(write.layout.count, np.int32)
        return self._widened(marks[self.reads[0]], 0).reshape(-1)

    @property
    def title(self) -> str:
        length = self._rows * self.length * dtype_named(self.dtype).size
        return f"copy {self.source.name}→{self.destination.name} {length} B {self.form or 'padded'}"
