"""Softmax and RMS normalisation: each result depends on one whole row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.composite.scratch import Composite
from emulator.isa.vector.rounding import convert
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Lineage
from emulator.machine.layout import Strided
from emulator.machine.profiles import BLOCK

FRACTAL = 16


@dataclass(eq=False, repr=False)
class RowOperation(Composite):
    """Operands 0 and 1 are the destination and the source. Only `valid` of a row's `columns`
    take part; the rest of the destination's row becomes 0."""

    dtype: str
    rows: int
    columns: int
    valid: int
    saturates: bool
    portable = False
    uses = ("keep_inf_nan",)

    def matrix(self, operand: int, *, writes: bool = False, nz: bool = False) -> Access:
        dtype = dtype_named(self.dtype)
        size, rows = dtype.size, self.rows
        if nz:
            strides = FRACTAL * size, rows * FRACTAL * size, size
            layout = Strided(dtype, (rows, self.columns // FRACTAL, FRACTAL), strides)
        else:
            width = self.columns if writes else self.valid
            layout = Strided(dtype, (rows, width), (self.columns * size, size))
        return Access(operand, layout, writes=writes, grid=BLOCK)

    def as_rows(self, values: Array) -> Array:
        return values.astype(np.float64).reshape(self.rows, -1)

    def result(self, values: Array) -> Array:
        layout = self.writes[0].layout
        padded = np.pad(values, ((0, 0), (0, self.columns - self.valid)))
        return convert(padded, layout.dtype, saturates=self.saturates).reshape(layout.shape)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        row, column = np.divmod(elements[:, None], write.layout.count // self.rows)
        is_padding = column >= self.valid if write.operand == 0 else False
        lineage = []
        for read in self.reads:
            width = read.layout.count // self.rows
            sources = column if len(read.layout.shape) == 1 else row * width + np.arange(width)
            lineage.append((read, np.where(is_padding, -1, sources)))
        return lineage

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        spread = np.zeros((self.rows, write.layout.count // self.rows), np.int32)
        computed = spread[:, : self.valid] if write.operand == 0 else spread
        for read, marked in marks.items():
            if len(read.layout.shape) > 1:
                marked = marked.reshape(self.rows, -1).max(axis=1, keepdims=True)
            np.maximum(computed, marked, out=computed)
        return spread.reshape(-1)

    @property
    def title(self) -> str:
        return f"{self.code} {self.rows} × {self.valid} {self.dtype}"


@dataclass(eq=False, repr=False)
class RmsNorm(RowOperation, code="rmsnorm"):
    """Operand 2 is gamma, one factor per column."""

    epsilon: float
    reciprocal: float
    """What a row's sum of squares is multiplied by to give their mean."""

    def __post_init__(self) -> None:
        gamma = Access(2, Strided(dtype_named(self.dtype), (self.valid,)), grid=BLOCK)
        self.declare(self.matrix(1), gamma, self.matrix(0, writes=True))

    def compute(self, *inputs: Array) -> Array:
        x, gamma = self.as_rows(inputs[0]), inputs[1].astype(np.float64)
        mean = np.square(x).sum(axis=1, keepdims=True) * self.reciprocal
        return self.result(x / np.sqrt(mean + self.epsilon) * gamma)


@dataclass(eq=False, repr=False)
class Softmax(RowOperation, code="softmax"):
    """Further operands, each with one value per row, as far as `statistics` goes: the sum and
    the maximum; for an update, the factor that rescales earlier results, the earlier sum and
    the earlier maximum; and the maximum of this source alone."""

    statistics: tuple[str, ...] = ()
    """The element types of those operands."""
    divides: bool = True
    """False for the flash form, which leaves the division by the sum to its caller."""
    broadcasts: bool = True
    """Whether each row's value fills a 32-byte block."""
    nz: bool = False

    def __post_init__(self) -> None:
        accesses = [self.matrix(1, nz=self.nz), self.matrix(0, writes=True, nz=self.nz)]
        for operand, name in enumerate(self.statistics, 2):
            dtype, writes = dtype_named(name), operand not in (5, 6)
            step = BLOCK if self.broadcasts else dtype.size
            shape = self.rows, step // dtype.size if writes else 1
            layout = Strided(dtype, shape, (step, dtype.size))
            accesses.append(Access(operand, layout, writes=writes, grid=BLOCK))
        self.declare(*accesses)

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        x, *earlier = map(self.as_rows, inputs)
        own_peak = x.max(axis=1, keepdims=True)
        peak = np.maximum(own_peak, earlier[1]) if earlier else own_peak
        powers = np.exp(x - peak)
        total = powers.sum(axis=1, keepdims=True)
        statistics = [total, peak]
        if earlier:
            factor = np.exp(earlier[1] - peak)
            statistics = [total + factor * earlier[0], peak, factor, own_peak]
        per_row = (
            convert(
                values,
                write.layout.dtype,
                saturates=self.saturates and write.layout.dtype.size == 2,
            )
            for write, values in zip(self.results[1:], statistics, strict=False)
        )
        return self.result(powers / total if self.divides else powers), *per_row
