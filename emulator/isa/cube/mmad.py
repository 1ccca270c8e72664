"""The matrix product: plain, with MX scales, or with a sparse B."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulator.isa.arithmetic import saturate_float, saturate_int
from emulator.isa.cube.factors import product_of, widened
from emulator.isa.cube.fractals import SIDE, Axis, fractals_for, layout_of, nz, zz
from emulator.isa.vector.narrow import NIBBLES
from emulator.machine.dtypes import FLOAT32, INT32, UINT8, Array, DType, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Layout, assign, packed
from emulator.machine.profiles import ALIGNMENT, BLOCK, Pipe, Space

SCALE_SPAN = 32
"""Elements along K that share an MX scale."""
_SCALES = np.append(2.0 ** np.arange(-127, 128), np.nan).astype(np.float32)
_EXACT_TERMS = 256
"""float32 holds every sum of so many 8-bit products exactly, and float64 every longer one."""


@dataclass(frozen=True)
class Rounding:
    """HF32: float32 operands keep fewer bits of their fraction."""

    fraction_bits: int
    ties_to_even: bool
    """Otherwise away from zero."""

    def apply(self, values: Array) -> Array:
        dropped = 23 - self.fraction_bits
        bits = values.view(np.uint32)
        carry = (1 << dropped - 1) - 1 + (bits >> dropped & 1 if self.ties_to_even else 1)
        rounded = (bits + carry >> dropped << dropped).view(np.float32)
        return np.where(np.isfinite(values), rounded, values)


@dataclass(eq=False, repr=False)
class Mmad(Operation, code="mmad"):
    """Operands: C in L0C, A in L0A, B in L0B, A's and B's scales or B's indices if it has them,
    and the bias if C starts from it. It computes whole fractals of C, but sums just `k` terms."""

    left_type: str
    right_type: str
    """Element types, `hifloat8`, or names in `NIBBLES`: two to a byte, the earlier lower."""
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
    variant: Literal["", "mx", "sparse"] = ""
    pipe = Pipe.M

    def __post_init__(self) -> None:
        self._type = INT32 if "int" in self.left_type else FLOAT32
        if self._type is FLOAT32:
            self.portable = False
            self.uses = ("keep_inf_nan", *["hf32"] * (self.left_type == "float32"))
            self.uses += ("hf32_ties_away",) if self.hf32 else ()
        rows = self._rows = 1 if self.left_format == "row" else fractals_for(self.m) * SIDE
        columns = self._columns = fractals_for(self.n) * SIDE
        # Each row of C needs one row of each read in the first list; likewise for the columns.
        self._by_row = [Access(1, self._left(), grid=ALIGNMENT[Space.L0A])]
        self._by_column = [Access(2, self._right(), grid=ALIGNMENT[Space.L0B])]
        if self.variant == "mx":
            self._by_row.append(Access(3, self._scales(rows)))
            self._by_column.append(Access(4, self._scales(columns)))
        elif self.variant == "sparse":
            indices = nz(columns, fractals_for(self.k, 8), 1, width=8)
            self._by_column.append(Access(3, layout_of(UINT8, indices)))
        factors = [*self._by_row, *self._by_column]
        c = layout_of(self._type, nz(rows, columns, 4, width=SIDE))
        bias = Access(len(factors) + 1, packed(self._type, columns), grid=ALIGNMENT[Space.BIAS])
        self._initial = {"zero": [], "result": [Access(0, c)], "bias": [bias]}[self.start]
        self.declare(*factors, *self._initial, Access(0, c, writes=True, grid=self.result_grid))

    def _stored(self, name: str) -> tuple[DType, int]:
        """The type that an operand is read as, and how many of that make `k` elements."""
        if name in NIBBLES:
            return UINT8, self.k // 2
        return UINT8 if name == "hifloat8" else dtype_named(name), self.k

    def _left(self) -> Layout:
        dtype, depth = self._stored(self.left_type)
        if self.left_format == "row":
            return packed(dtype, depth)
        if self.left_format == "NZ":
            return layout_of(dtype, nz(self._rows, depth, dtype.size))
        padded = fractals_for(depth) * SIDE if self.k_in_sixteens else depth
        return layout_of(dtype, zz(self._rows, depth, dtype.size, padded))

    def _right(self) -> Layout:
        dtype, depth = self._stored(self.right_type)
        depth = fractals_for(depth, 2) if self.variant == "sparse" else depth
        return layout_of(dtype, nz(self._columns, depth, dtype.size))

    def _scales(self, rows: int) -> Layout:
        """Fractals of 16 × 2, one row of them after another."""
        count = self.k // SCALE_SPAN
        if rows == 1:
            return packed(UINT8, count)
        return layout_of(UINT8, (Axis(rows, 2, SIDE, count * SIDE), Axis(count, 1, 2, BLOCK)))

    def _matrix(self, name: str, rows: int, values: Array, extra: Array | None = None) -> Array:
        matrix = widened(name, values).reshape(rows, -1)
        if self._type is INT32 and self.k > _EXACT_TERMS:
            matrix = matrix.astype(np.float64)
        if extra is not None and self.variant == "mx":
            scales = _SCALES.take(extra).reshape(rows, -1, 1)
            scaled: Array = matrix.reshape(rows, -1, SCALE_SPAN) * scales
            return scaled.reshape(rows, -1)
        if extra is not None:
            return self._expanded(matrix, extra.reshape(rows, -1))
        return self.hf32.apply(matrix) if self.hf32 else matrix

    def _factor(self, side: int, values: Array, extra: Array | None = None) -> Array:
        """A for side 0, and the transpose of B for side 1."""
        name, rows = (self.right_type, self._columns) if side else (self.left_type, self._rows)
        return self._matrix(name, rows, values, extra)

    def _expanded(self, kept: Array, indices: Array) -> Array:
        """Two of every four elements are kept. The later one's index starts one further on."""
        rows, count = kept.shape
        codes = (indices[..., None] >> np.arange(0, 8, 2) & 3).reshape(rows, -1)[:, :count]
        pair, second = np.divmod(np.arange(count), 2)
        whole = np.zeros((rows, self.k + 4))
        np.add.at(whole, (np.arange(rows)[:, None], 4 * pair + second + codes), kept)
        return whole[:, : self.k]

    def compute(self, *inputs: Array) -> Array:
        left, right = len(self._by_row), len(self._by_column)
        a = self._factor(0, *inputs[:left])
        b = self._factor(1, *inputs[left : left + right])
        product = product_of(a, b.T)
        if self._type is INT32:
            product = product.astype(np.float64, copy=False)
        if self.start == "bias":
            product += inputs[-1]
        product = product.reshape(self.writes[0].layout.shape)
        if self.start == "result":
            total = np.empty_like(inputs[-1], product.dtype)  # In the order of L0C's fractals.
            assign(total, product)
            product = np.add(total, inputs[-1], out=total)
        if self._type is INT32:
            return saturate_int(product, INT32)
        return saturate_float(product, FLOAT32) if self.saturates else product

    def lineage(self, write: Access, elements: Array) -> Lineage:
        row, column = np.divmod(elements[:, None], self._columns)
        lineage = []
        for reads, lines, line in (
            (self._by_row, self._rows, row),
            (self._by_column, self._columns, column),
        ):
            for read in reads:
                depth = read.layout.count // lines
                lineage.append((read, line * depth + np.arange(depth)))
        initial = column if self.start == "bias" else elements[:, None]
        return lineage + [(read, initial) for read in self._initial]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        spread = np.zeros((self._rows, self._columns), np.int32)
        for read, marked in marks.items():
            if read in self._by_row:
                np.maximum(spread, marked.reshape(self._rows, -1).max(1)[:, None], out=spread)
            elif read in self._by_column:
                np.maximum(spread, marked.reshape(self._columns, -1).max(1), out=spread)
            else:
                np.maximum(spread, marked.reshape(-1, self._columns), out=spread)
        return spread.reshape(-1)

    @property
    def title(self) -> str:
        start = {"zero": "", "result": ", accumulating", "bias": ", with bias"}[self.start]
        shapes = f"{self.m}×{self.k} by {self.k}×{self.n}"
        return f"{self.variant} mmad {shapes} {self.left_type}{start}".lstrip()
