"""The matrix product."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulator.isa.arithmetic import saturate_float, saturate_int
from emulator.isa.cube.fractals import SIDE, Axis, fractals_for, layout_of, nz, zz
from emulator.machine.dtypes import FLOAT32, INT32, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import packed
from emulator.machine.profiles import ALIGNMENT, Pipe, Space


@dataclass(frozen=True)
class Rounding:
    """HF32: float32 operands keep fewer bits of their fraction."""

    fraction_bits: int
    ties_to_even: bool

    def apply(self, values: Array) -> Array:
        dropped = 23 - self.fraction_bits
        bits = values.view(np.uint32)
        carry = (1 << dropped - 1) - 1 + (bits >> dropped & 1 if self.ties_to_even else 0)
        rounded = (bits + carry >> dropped << dropped).view(np.float32)
        return np.where(np.isfinite(values), rounded, values)


@dataclass(eq=False)
class Mmad(Operation, code="mmad"):
    """Operands: C in L0C, A in L0A, B in L0B, and the bias if C starts from it. It computes whole
    fractals of C, but sums exactly `k` terms."""

    left_type: str
    right_type: str
    m: int
    n: int
    k: int
    left_format: Literal["NZ", "ZZ", "row"]
    start: Literal["zero", "result", "bias"]
    result_grid: int
    saturates: bool = True
    k_in_sixteens: bool = False
    """ZZ rows of fractals are padded to 16 columns, as a transposed float32 A comes."""
    hf32: Rounding | None = None
    int4: bool = False
    """Each byte of A and B holds two elements, the earlier in its low half."""
    pipe = Pipe.M

    def __post_init__(self) -> None:
        left, right = dtype_named(self.left_type), dtype_named(self.right_type)
        self._type = FLOAT32 if left.is_float() else INT32
        if left.is_float():
            self.portable = False
            self.uses = ("keep_inf_nan", "hf32") if left is FLOAT32 else ("keep_inf_nan",)
            self.uses += ("hf32_ties_to_zero",) if self.hf32 else ()
        rows = self._rows = 1 if self.left_format == "row" else fractals_for(self.m) * SIDE
        columns = self._columns = fractals_for(self.n) * SIDE
        depth = self._depth = self.k // 2 if self.int4 else self.k
        stored = fractals_for(depth) * SIDE if self.k_in_sixteens else depth
        a = {
            "NZ": nz(rows, depth, left.size),
            "ZZ": zz(rows, depth, left.size, stored),
            "row": (Axis(depth, left.size),),
        }[self.left_format]
        c = layout_of(self._type, nz(rows, columns, 4, width=SIDE))
        initial = {
            "zero": [],
            "result": [Access(0, c)],
            "bias": [Access(3, packed(self._type, columns), grid=ALIGNMENT[Space.BIAS])],
        }[self.start]
        self.declare(
            Access(1, layout_of(left, a), grid=ALIGNMENT[Space.L0A]),
            Access(2, layout_of(right, nz(columns, depth, right.size)), grid=ALIGNMENT[Space.L0B]),
            *initial,
            Access(0, c, writes=True, grid=self.result_grid),
        )

    def _matrix(self, values: Array, rows: int) -> Array:
        if self.int4:
            signed = values.view(np.int8)
            values = np.stack([signed << 4 >> 4, signed >> 4], axis=-1)
        # float64 holds every sum of 8-bit products exactly, and has a fast product.
        wide = np.float32 if self._type is FLOAT32 else np.float64
        matrix = values.astype(wide, order="C").reshape(rows, -1)
        return self.hf32.apply(matrix) if self.hf32 else matrix

    def compute(self, *inputs: Array) -> Array:
        a, b = self._matrix(inputs[0], self._rows), self._matrix(inputs[1], self._columns)
        product: Array = a @ b.T
        if self.start == "bias":
            product += inputs[2]
        product = product.reshape(self.writes[0].layout.shape)
        if self.start == "result":
            product += inputs[2]
        if self._type is INT32:
            return saturate_int(product, INT32)
        return saturate_float(product, FLOAT32) if self.saturates else product

    def lineage(self, write: Access, elements: Array) -> Lineage:
        row, column = np.divmod(elements[:, None], self._columns)
        terms = np.arange(self._depth)
        initial = column if self.start == "bias" else elements[:, None]
        sources = row * self._depth + terms, column * self._depth + terms, initial
        return list(zip(self.reads, sources, strict=False))

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        spread = np.zeros((self._rows, self._columns), np.int32)
        a, b, *initial = self.reads
        if a in marks:
            np.maximum(spread, marks[a].reshape(self._rows, -1).max(1)[:, None], out=spread)
        if b in marks:
            np.maximum(spread, marks[b].reshape(self._columns, -1).max(1), out=spread)
        if initial and initial[0] in marks:
            np.maximum(spread, marks[initial[0]].reshape(-1, self._columns), out=spread)
        return spread.reshape(-1)

    @property
    def title(self) -> str:
        start = {"zero": "", "result": ", accumulating", "bias": ", with bias"}[self.start]
        dtype = "int4" if self.int4 else self.left_type
        return f"mmad {self.m}×{self.k} by {self.k}×{self.n} {dtype}{start}"
