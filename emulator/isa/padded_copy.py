"""Copies that surround their data with padding."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulator.machine.dtypes import UNSIGNED, Array, DType, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided
from emulator.machine.profiles import ALIGNMENT, Pipe, Space


def element_of(bits: int, dtype: DType) -> Array:
    return UNSIGNED[dtype.size].scalar(bits).view(dtype.numpy)


def bits_of(value: float, dtype: DType) -> int:
    return int.from_bytes(dtype.pack(value), "little")


@dataclass(frozen=True)
class Padding:
    """What surrounds each row. The right side takes whatever the row has left over."""

    source: Literal["constant", "register", "first", "unspecified"] = "constant"
    """`first` repeats the row's first element. `unspecified` is a value that nobody promised."""
    bits: int = 0
    left: int = 0
    """In elements."""


@dataclass(eq=False, repr=False)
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
        self._fill = element_of(self.padding.bits, dtype)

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


class Rearrangement(Operation):
    """Each written element is one element of the only read, or a constant."""

    sources: Array
    """Flat. -1 stands for the constant."""
    fill: Array

    def compute(self, *inputs: Array) -> Array:
        chosen: Array = np.append(inputs[0], self.fill)[self.sources]
        return chosen.reshape(self.writes[0].layout.shape)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [(self.reads[0], self.sources[elements, None])]


@dataclass(eq=False, repr=False)
class ArrayCopy(Rearrangement, code="array_copy"):
    """Operands: destination in UB, source in GM. NDDMA: any strides, in bytes, and padding before
    and after each axis, which repeats the nearest element unless there are `bits`."""

    dtype: str
    shape: tuple[int, ...]
    destination_strides: tuple[int, ...]
    source_strides: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]
    bits: int | None
    pipe = Pipe.MTE2

    def __post_init__(self) -> None:
        dtype = dtype_named(self.dtype)
        padded = tuple(n + sum(both) for n, both in zip(self.shape, self.padding, strict=True))
        read = Strided(dtype, self.shape, self.source_strides)
        written = Strided(dtype, padded, self.destination_strides)
        self.declare(Access(1, read), Access(0, written, writes=True, grid=dtype.size))
        order = np.arange(read.count, dtype=np.int32).reshape(self.shape)
        if self.bits is None:
            self.sources = np.pad(order, self.padding, "edge").reshape(-1)
        else:
            self.sources = np.pad(order, self.padding, constant_values=-1).reshape(-1)
        self.fill = element_of(self.bits or 0, dtype)

    @property
    def title(self) -> str:
        return f"copy GM→UB {'×'.join(map(str, self.shape))} {self.dtype}"
