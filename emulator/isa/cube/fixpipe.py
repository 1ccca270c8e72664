"""Taking results out of L0C, with ReLU, quantisation and a change of layout on the way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.arithmetic import saturate_float
from emulator.isa.copy import Accumulation, Transfer
from emulator.isa.cube.fractals import Axis, layout_of
from emulator.machine.dtypes import UINT64, Array, DType, dtype_named
from emulator.machine.instruction import Access, Lineage
from emulator.machine.layout import packed
from emulator.machine.profiles import ALIGNMENT, BLOCK, Pipe, Space

_LARGEST_FLOAT8 = 448


def quantise(values: Array, words: Array, dtype: DType, *, shifts: bool = False) -> Array:
    """Scale by 64-bit quantisation parameters, one for all or one per column. A result for an
    8-bit integer type is final; any other is still float32. `shifts` heeds dav-2201's bit 36."""
    words = words.view(np.int64)
    if shifts and values.dtype.kind == "i":
        narrowed = np.clip(values >> (words >> 32 & 15) + 1, -(1 << 15), (1 << 15) - 1)
        values = np.where(words >> 36 & 1, narrowed, values)
    scale = np.asarray(words & 0xFFFFE000).astype(np.uint32).view(np.float32)
    scaled: Array = values.astype(np.float32) * scale
    if dtype.is_float():
        return scaled
    offset = ((words >> 37 & 0x1FF) ^ 0x100) - 0x100
    lowest = -128 * (words >> 46 & 1)
    whole = np.rint(np.clip(np.nan_to_num(scaled), -256, 255)).astype(np.int16) + offset
    result: Array = np.clip(whole, lowest, lowest + 255).astype(dtype.numpy)
    return result


@dataclass(eq=False, repr=False)
class Fixpipe(Transfer, code="fixpipe"):
    """Operands: destination, source in L0C, and with `per_column` the quantisation parameters.
    Both sides' axes are matrices, rows and columns."""

    destination: Space
    dtype: str
    source_type: str
    written: tuple[Axis, ...]
    read: tuple[Axis, ...]
    form: str
    relu: bool = False
    parameter: int | None = None
    """The quantisation parameter of every element."""
    per_column: bool = False
    shifts: bool = False
    saturates: bool = True
    accumulation: Accumulation | None = None
    registers: tuple[str, ...] = ()
    client: int | None = None
    """The sub-block of the vector core whose Matmul asked for it."""
    pipe = Pipe.FIX
    unaligned = True

    def __post_init__(self) -> None:
        self._type, self.uses = dtype_named(self.dtype), self.registers
        self._columns = self.read[-1].length
        self._rounds = self._type.is_float() and self.dtype != self.source_type
        if self._rounds:
            self.uses += ("keep_inf_nan",)
        source = layout_of(dtype_named(self.source_type), self.read)
        parameters = Access(2, packed(UINT64, self._columns), grid=BLOCK)
        self.declare(
            Access(1, source, grid=ALIGNMENT[Space.L0C]),
            *([parameters] if self.per_column else []),
            self.destination_access(self.destination, layout_of(self._type, self.written)),
        )

    def compute(self, *inputs: Array) -> Array:
        values = inputs[0].reshape(-1, self._columns)
        if self.relu:
            values = np.maximum(values, 0)
        if self.per_column or self.parameter is not None:
            words = inputs[1] if self.per_column else np.array(self.parameter, np.uint64)
            values = quantise(values, words, self._type, shifts=self.shifts)
        if self._rounds:
            values = self._rounded(values)
        values = values.reshape(self.writes[0].layout.shape)
        return self.accumulation.combine(inputs[-1], values) if self.accumulation else values

    def _rounded(self, values: Array) -> Array:
        if self.saturates and self._type.size == 1:
            values = np.clip(np.nan_to_num(values), -_LARGEST_FLOAT8, _LARGEST_FLOAT8)
        elif self.saturates:
            return saturate_float(values, self._type)
        return values.astype(self._type.numpy)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        same = elements[:, None]
        return [(read, same % self._columns if read.operand == 2 else same) for read in self.reads]

    @property
    def title(self) -> str:
        sizes = "×".join(str(axis.length) for axis in self.read[self.read[0].length == 1 :])
        steps = [f"fixpipe L0C→{self.destination.name} {sizes} {self.dtype} {self.form}"]
        steps += ["relu"] * self.relu
        steps += ["quantised"] * (self.per_column or self.parameter is not None)
        steps += [f"atomic {self.accumulation.function}"] if self.accumulation else []
        return ", ".join(steps)
