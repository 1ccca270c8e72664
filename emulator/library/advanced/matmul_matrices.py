"""Where the elements of a Matmul's matrices lie."""

from __future__ import annotations

from typing import NamedTuple

from emulator.isa.cube.fractals import SIDE, Axes, Axis, fractals_for, nz
from emulator.library.advanced import matmul_types
from emulator.library.allocators import round_up
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK


class Matrix(NamedTuple):
    """Part of a matrix, as it is stored. Sizes count elements, of which a byte may hold two."""

    tensor: Tensor
    rows: int
    columns: int
    pitch: int
    """In ND, the elements from one row to the next. In NZ, the rows of the whole matrix."""
    fractal: int = 0
    """The columns of an NZ fractal; 0 for ND."""
    transposed: bool = False
    skip: int = 0
    """In NZ, the columns of the first fractal that come before this part."""
    thinning: int = 1
    """How many steps along K one element stands for, as an MX scale or in a sparse B."""

    @staticmethod
    def of(
        tensor: Tensor,
        share: tuple[int, int],
        whole: tuple[int, int],
        *,
        nz: bool = False,
        fractal: int = 0,
        transposed: bool = False,
    ) -> Matrix:
        """`share` and `whole` are as the product sees them."""
        if transposed:
            share, whole = share[::-1], whole[::-1]
        if (length := whole[0 if nz else 1]) <= 0:
            raise BadArgument(
                f"the original shape gives `{tensor.buffer.name}` a side of {length}",
                "set M, N, Ka and Kb in the tiling, or call SetOrgShape",
            )
        if nz:
            fractal = fractal or 8 * BLOCK // tensor.dtype.bits
            return Matrix(tensor.at(), *share, round_up(length, SIDE), fractal, transposed)
        if tensor.dtype.bits == 4 and length % 2:
            raise BadArgument(f"a row of {tensor.dtype} needs an even length, not {length}")
        return Matrix(tensor.at(), *share, length, transposed=transposed)

    @property
    def packing(self) -> int:
        """The elements in one unit of storage."""
        return 2 if self.tensor.dtype.bits == 4 else 1

    def _from(self, element: int) -> Tensor:
        return self.tensor.at(element // self.packing)

    def in_batch(self, axes: matmul_types.Axes, layout: int, index: int, unit: int = 1) -> Matrix:
        """In ND, rows are padded to a multiple of `unit`."""
        if self.fractal:
            rows = round_up(self.rows, SIDE)
            first = index * rows * round_up(self.columns, self.fractal)
            return self._replace(tensor=self._from(first), pitch=rows)
        padded = axes._replace(d=round_up(axes.d, unit))
        first, pitch = padded.place(layout, index, self.rows, round_up(self.columns, unit))
        return self._replace(tensor=self._from(first), pitch=pitch)

    @property
    def shape(self) -> tuple[int, int]:
        """As the product sees it."""
        return (self.columns, self.rows) if self.transposed else (self.rows, self.columns)

    def window(self, row: int, column: int, height: int, width: int) -> Matrix:
        """A part, as the product sees it, cut short at the edges."""
        if self.transposed:
            row, column, height, width = column, row, width, height
        first, skip = row * self.pitch + column, 0
        if self.fractal:
            fractals, skip = divmod(column + self.skip, self.fractal)
            first = (fractals * self.pitch + row) * self.fractal
        rows, columns = min(height, self.rows - row), min(width, self.columns - column)
        return self._replace(tensor=self._from(first), rows=rows, columns=columns, skip=skip)

    def grid(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape and the byte strides of a copy. In NZ it takes the whole of each row of a
        fractal."""
        size, packing = self.tensor.dtype.size, self.packing
        if not self.fractal:
            units = fractals_for(self.columns, packing)
            return (self.rows, units), (self.pitch * size // packing, size)
        units = self.fractal // packing
        shape = self.rows, fractals_for(self.skip + self.columns, self.fractal), units
        return shape, (units * size, self.pitch * units * size, size)

    def axes(self) -> Axes:
        """Of a result, as the product sees it."""
        size = self.tensor.dtype.size
        axes: Axes = Axis(self.rows, self.pitch * size), Axis(self.columns, size)
        if self.fractal:
            axes = nz(self.rows, self.columns, size, self.pitch * self.fractal * size, self.fractal)
        return axes[::-1] if self.transposed else axes

    @property
    def span(self) -> int:
        """The units of storage from the first to the last that a copy touches."""
        last = sum((count - 1) * stride for count, stride in zip(*self.grid(), strict=True))
        return last // self.tensor.dtype.size + 1


class Product(NamedTuple):
    left: tuple[Matrix, ...]
    """A, and its MX scales if it has any."""
    right: tuple[Matrix, ...]
    """B, and its MX scales or its sparse indices."""
    bias: Matrix | None
    hf32: int | None
    l1_in_use: int = 0
    """The bytes of L1 that the requesting core's TPipe has handed out."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.left[0].shape[0], self.right[0].shape[1]

    @property
    def depth(self) -> int:
        return self.left[0].shape[1]

    def block(self, row: int, column: int, height: int, width: int) -> Product:
        return self._replace(
            left=tuple(each.window(row, 0, height, each.shape[1]) for each in self.left),
            right=tuple(each.window(0, column, each.shape[0], width) for each in self.right),
            bias=self.bias and self.bias.window(0, column, 1, width),
        )

    def terms(self, first: int, count: int) -> Product:
        """A part along K. The bias belongs to the first."""
        m, n = self.shape
        return self._replace(
            left=tuple(a.window(0, first // a.thinning, m, count // a.thinning) for a in self.left),
            right=tuple(
                b.window(first // b.thinning, 0, count // b.thinning, n) for b in self.right
            ),
            bias=None if first else self.bias,
        )
