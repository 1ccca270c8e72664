"""What a cube core does for a Matmul: MTE2 fills L1, M multiplies into L0C, FIX writes C.

The steps take the top of L1 and of L0C, above whatever the kernel's TPipe has handed out.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Literal, NamedTuple

from emulator.isa.composite.matmul import BlockProduct
from emulator.isa.copy import Copy
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.cube.fractals import SIDE, Axes, Axis, fractals_for, nz
from emulator.isa.cube.mmad import Rounding
from emulator.isa.sync import AUTO_FLAG
from emulator.library import state
from emulator.library.advanced import matmul_types
from emulator.library.allocators import round_up
from emulator.library.copies.moves import accumulation
from emulator.library.kernel import Kernel
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.library.tpipe import TPipe
from emulator.machine.dtypes import FLOAT32, INT32, UINT64, DType
from emulator.machine.memory import Buffer
from emulator.machine.profiles import ALIGNMENT, BLOCK, DAV_3510, KB, Pipe, Space

SCALES = 32 * KB
"""The part of L1 for a block's quantisation parameters and its bias."""
LEAST_L1 = 256 * KB
WIDEST_BLOCK = 256

_copy_of = lru_cache(maxsize=1024)(Copy)
_product_of = lru_cache(maxsize=256)(BlockProduct)
_fixpipe_of = lru_cache(maxsize=256)(Fixpipe)


class Matrix(NamedTuple):
    """Part of a matrix, as it is stored."""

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
        if not nz:
            return Matrix(tensor.at(), *share, whole[1], transposed=transposed)
        fractal = fractal or BLOCK // tensor.dtype.size
        return Matrix(tensor.at(), *share, round_up(whole[0], SIDE), fractal, transposed)

    def in_batch(self, axes: matmul_types.Axes, layout: int, index: int) -> Matrix:
        if self.fractal:
            rows = round_up(self.rows, SIDE)
            first = index * rows * round_up(self.columns, self.fractal)
            return self._replace(tensor=self.tensor.at(first), pitch=rows)
        first, pitch = axes.place(layout, index, self.rows, self.columns)
        return self._replace(tensor=self.tensor.at(first), pitch=pitch)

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
        return self._replace(tensor=self.tensor.at(first), rows=rows, columns=columns, skip=skip)

    def grid(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The shape and the byte strides of a copy. In NZ it takes the whole of each row of a
        fractal."""
        size, fractal = self.tensor.dtype.size, self.fractal
        if not fractal:
            return (self.rows, self.columns), (self.pitch * size, size)
        shape = self.rows, fractals_for(self.skip + self.columns, fractal), fractal
        return shape, (fractal * size, self.pitch * fractal * size, size)

    @property
    def span(self) -> int:
        """The elements from the first to the last that a copy touches."""
        last = sum((count - 1) * stride for count, stride in zip(*self.grid(), strict=True))
        return last // self.tensor.dtype.size + 1


class Product(NamedTuple):
    a: Matrix
    b: Matrix
    bias: Matrix | None
    hf32: int | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.a.shape[0], self.b.shape[1]

    def block(self, row: int, column: int, height: int, width: int) -> Product:
        depth = self.a.shape[1]
        a, b = self.a.window(row, 0, height, depth), self.b.window(0, column, depth, width)
        return Product(a, b, self.bias and self.bias.window(0, column, 1, width), self.hf32)


class Output(NamedTuple):
    c: Matrix
    sum_type: DType
    atomic: str
    scale: int | Tensor | None
    """A quantisation parameter for all, or one per column."""


def sum_type(inputs: DType) -> DType:
    return FLOAT32 if inputs.is_float() else INT32


def _room(kernel: Kernel, space: Space) -> int:
    return kernel.profile.usable(space) - kernel.part(TPipe).arena(space).next


def _at_top(kernel: Kernel, space: Space, depth: int, dtype: DType, name: str) -> Tensor:
    """A tensor that starts `depth` bytes below the top of a memory."""
    top = kernel.profile.usable(space)
    start = (top - depth) // ALIGNMENT[space] * ALIGNMENT[space]
    return Tensor(Buffer(kernel.memory(space), start, top, f"the Matmul's {name}"), start, dtype)


def _sums(kernel: Kernel, rows: int, columns: int, dtype: DType) -> Tensor:
    length = round_up(rows, SIDE) * round_up(columns, SIDE) * dtype.size
    return _at_top(kernel, Space.L0C, length, dtype, "block of C")


def largest_block(kernel: Kernel, rows: int, columns: int) -> tuple[int, int]:
    width = min(round_up(columns, BLOCK), WIDEST_BLOCK)
    height = _room(kernel, Space.L0C) // (4 * width) // BLOCK * BLOCK
    return min(max(height, BLOCK), WIDEST_BLOCK), width


def copy_matrix(kernel: Kernel, pipe: Pipe, target: Matrix, source: Matrix) -> None:
    """Between two places with the same arrangement. No register changes it."""
    dst, src, (shape, strides) = target.tensor, source.tensor, source.grid()
    op = _copy_of(pipe, dst.space, src.space, src.dtype.name, shape, strides, strides)
    kernel.run(op, dst.operand, src.operand)


def _load(kernel: Kernel, place: Tensor, matrix: Matrix) -> tuple[Tensor, Axes, Tensor]:
    """Pack a matrix into L1, row after row. Gives its first element, its axes as the product
    sees them, and the free place behind it."""
    src, (shape, strides) = matrix.tensor, matrix.grid()
    dtype, width = src.dtype, shape[1] * (matrix.fractal or 1)
    op = _copy_of(Pipe.MTE2, Space.L1, src.space, dtype.name, shape, None, strides)
    kernel.run(op, place.operand, src.operand)
    place = place.at(dtype=dtype)
    axes = Axis(matrix.rows, width * dtype.size), Axis(matrix.columns, dtype.size)
    behind = place.at(round_up(matrix.rows * width, BLOCK))
    return place.at(matrix.skip), axes[::-1] if matrix.transposed else axes, behind


def multiply(
    kernel: Kernel, product: Product, adds: bool = False, into: Tensor | None = None
) -> None:
    """One block of C, in L0C. `adds` sums it onto what is there."""
    (m, n), depth, dtype = product.shape, product.a.shape[1], product.a.tensor.dtype
    room = max(_room(kernel, Space.L1), LEAST_L1)
    # NZ parts are widened to whole fractals, hence the margin.
    step = max((room - SCALES) // ((m + n + 4 * BLOCK) * dtype.size) // BLOCK * BLOCK, BLOCK)
    place = _at_top(kernel, Space.L1, room, dtype, "tiles of A and B")
    c = into or _sums(kernel, m, n, sum_type(dtype))
    saturates, hf32 = not kernel.core.registers.field("keep_inf_nan"), None
    if dtype is FLOAT32 and product.hf32 is not None:
        hf32 = Rounding(10 if kernel.profile is DAV_3510 else 11, not product.hf32)
    for first in range(0, depth, step):
        order(kernel, Pipe.M, Pipe.MTE2, AUTO_FLAG)
        a, left, behind = _load(kernel, place, product.a.window(0, first, m, step))
        b, right, _ = _load(kernel, behind, product.b.window(first, 0, step, n))
        operands = [c, a, b]
        start: Literal["zero", "result", "bias"] = "result" if adds or first else "zero"
        if product.bias and start == "zero":
            table = _at_top(kernel, Space.L1, SCALES // 2, dtype, "bias")
            operands.append(_load(kernel, table, product.bias)[0])
            start = "bias"
        order(kernel, Pipe.MTE2, Pipe.M, AUTO_FLAG)
        if not first and into is None:
            order(kernel, Pipe.FIX, Pipe.M, AUTO_FLAG)
        op = _product_of(
            *(a.dtype.name, b.dtype.name, m, n, left[1].length, "NZ", start),
            result_grid=ALIGNMENT[Space.L0C],
            saturates=saturates,
            hf32=hf32,
            left=left,
            right=right[::-1],
            bias_type=operands[3].dtype.name if start == "bias" else "",
        )
        kernel.run(op, *(tensor.operand for tensor in operands))


def write_out(kernel: Kernel, output: Output) -> None:
    c, scale = output.c, output.scale
    dst, size = c.tensor, c.tensor.dtype.size
    operands = [dst, _sums(kernel, c.rows, c.columns, output.sum_type)]
    if isinstance(scale, Tensor):
        order(kernel, Pipe.M, Pipe.MTE2, AUTO_FLAG)
        table = _at_top(kernel, Space.L1, SCALES, UINT64, "scales")
        operands.append(_load(kernel, table, Matrix(scale, 1, c.columns, c.columns))[0])
        order(kernel, Pipe.MTE2, Pipe.FIX, AUTO_FLAG)
    order(kernel, Pipe.M, Pipe.FIX, AUTO_FLAG)
    if output.atomic:
        state.set_dma_atomic(kernel, output.atomic, dst.dtype)
    mode = accumulation(kernel, Space.L0C, dst.dtype) if dst.space is Space.GM else None
    written: Axes = Axis(c.rows, c.pitch * size), Axis(c.columns, size)
    if c.fractal:
        written = nz(c.rows, c.columns, size, c.pitch * c.fractal * size, c.fractal)
    op = _fixpipe_of(
        dst.space,
        dst.dtype.name,
        output.sum_type.name,
        (Axis(1, 0), *written),
        (Axis(1, 0), *nz(c.rows, c.columns, 4, width=SIDE)),
        "NZ" if c.fractal else "ND",
        parameter=scale if isinstance(scale, int) else None,
        per_column=isinstance(scale, Tensor),
        shifts=kernel.profile is not DAV_3510,
        saturates=not kernel.core.registers.field("keep_inf_nan"),
        accumulation=mode if mode and mode.dtype == dst.dtype.name else None,
    )
    kernel.run(op, *(tensor.operand for tensor in operands))
    if output.atomic:
        state.disable_dma_atomic(kernel)
