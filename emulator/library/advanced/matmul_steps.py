"""What a cube core does for a Matmul: MTE2 fills L1, M multiplies into L0C, FIX writes C.

The steps take the top of L1 and of L0C, above whatever the kernel's TPipe has handed out.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Literal, NamedTuple

from emulator.isa.composite.matmul import BlockProduct, nibbles
from emulator.isa.copy import Copy
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.cube.fractals import SIDE, Axes, Axis, nz
from emulator.isa.cube.mmad import SCALE_SPAN, Rounding
from emulator.isa.sync import AUTO_FLAG
from emulator.library import state
from emulator.library.advanced.matmul_matrices import Matrix, Product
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
LEAST_L1 = 128 * KB
WIDEST_BLOCK = 256
_VARIANTS = {(1, 1): "", (2, 2): "mx", (1, 2): "sparse"}
"""By the number of matrices on each side."""

_copy_of = lru_cache(maxsize=1024)(Copy)
_product_of = lru_cache(maxsize=256)(BlockProduct)
_fixpipe_of = lru_cache(maxsize=256)(Fixpipe)


class Output(NamedTuple):
    c: Matrix
    sum_type: DType
    atomic: str
    scale: int | Tensor | None
    """A quantisation parameter for all, or one per column."""
    relu: bool = False
    client: int | None = None
    """The sub-block of the vector core that asked for it, if it did so alone."""


def sum_type(inputs: DType) -> DType:
    return INT32 if "int" in inputs.name else FLOAT32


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


class _Loaded(NamedTuple):
    first: Tensor
    axes: Axes
    """As the product sees them."""
    behind: Tensor


def _load(kernel: Kernel, place: Tensor, matrix: Matrix) -> _Loaded:
    """Pack a matrix into L1, row after row."""
    src, (shape, strides) = matrix.tensor, matrix.grid()
    dtype, width = src.dtype, prod(shape[1:])
    op = _copy_of(Pipe.MTE2, Space.L1, src.space, dtype.name, shape, None, strides)
    kernel.run(op, place.operand, src.operand)
    place = place.at(dtype=dtype)
    along = Axis(matrix.columns, dtype.size) if matrix.packing == 1 else nibbles(matrix.columns)
    axes = Axis(matrix.rows, width * dtype.size), along
    return _Loaded(
        place.at(matrix.skip // matrix.packing),
        axes[::-1] if matrix.transposed else axes,
        place.at(round_up(matrix.rows * width, BLOCK)),
    )


def multiply(
    kernel: Kernel, product: Product, adds: bool = False, into: Tensor | None = None
) -> None:
    """One block of C, in L0C. `adds` sums it onto what is there."""
    (m, n), dtype = product.shape, product.left[0].tensor.dtype
    room = max(kernel.profile.usable(Space.L1) - product.l1_in_use, LEAST_L1)
    variant = _VARIANTS[len(product.left), len(product.right)]
    unit = 2 * SCALE_SPAN if variant else BLOCK
    # NZ parts are widened to whole fractals, hence the margin.
    step = max((room - SCALES) // ((m + n + 4 * BLOCK) * dtype.size) // unit * unit, unit)
    c = into or _sums(kernel, m, n, sum_type(dtype))
    saturates, hf32 = not kernel.core.registers.field("keep_inf_nan"), None
    if dtype is FLOAT32 and product.hf32 is not None:
        hf32 = Rounding(10 if kernel.profile is DAV_3510 else 11, not product.hf32)
    for first in range(0, product.depth, step):
        order(kernel, Pipe.M, Pipe.MTE2, AUTO_FLAG)
        part, loaded = product.terms(first, step), list[_Loaded]()
        place = _at_top(kernel, Space.L1, room, dtype, "tiles of A and B")
        for matrix in (part.left[0], part.right[0], *part.left[1:], *part.right[1:]):
            loaded.append(_load(kernel, loaded[-1].behind if loaded else place, matrix))
        operands = [c, *(each.first for each in loaded)]
        start: Literal["zero", "result", "bias"] = "result" if adds or first else "zero"
        if part.bias and start == "zero":
            table = _at_top(kernel, Space.L1, SCALES // 2, dtype, "bias")
            operands.append(_load(kernel, table, part.bias).first)
            start = "bias"
        order(kernel, Pipe.MTE2, Pipe.M, AUTO_FLAG)
        if not first and into is None:
            order(kernel, Pipe.FIX, Pipe.M, AUTO_FLAG)
        op = _product_of(
            *(dtype.name, operands[2].dtype.name, m, n, part.depth, "NZ", start),
            result_grid=ALIGNMENT[Space.L0C],
            saturates=saturates,
            hf32=hf32,
            variant=variant,
            left=loaded[0].axes,
            right=loaded[1].axes[::-1],
            bias_type=operands[-1].dtype.name if start == "bias" else "",
            left_extra=loaded[2].axes if variant == "mx" else (),
            right_extra=loaded[-1].axes[::-1] if variant else (),
        )
        kernel.run(op, *(tensor.operand for tensor in operands))


def write_out(kernel: Kernel, output: Output) -> None:
    c, scale = output.c, output.scale
    dst, (rows, columns) = c.tensor, c.shape
    operands = [dst, _sums(kernel, rows, columns, output.sum_type)]
    if isinstance(scale, Tensor):
        order(kernel, Pipe.M, Pipe.MTE2, AUTO_FLAG)
        table = _at_top(kernel, Space.L1, SCALES, UINT64, "scales")
        operands.append(_load(kernel, table, Matrix(scale, 1, columns, columns)).first)
        order(kernel, Pipe.MTE2, Pipe.FIX, AUTO_FLAG)
    order(kernel, Pipe.M, Pipe.FIX, AUTO_FLAG)
    if output.atomic:
        state.set_dma_atomic(kernel, output.atomic, dst.dtype)
    mode = accumulation(kernel, Space.L0C, dst.dtype) if dst.space is Space.GM else None
    op = _fixpipe_of(
        dst.space,
        dst.dtype.name,
        output.sum_type.name,
        (Axis(1, 0), *c.axes()),
        (Axis(1, 0), *nz(rows, columns, 4, width=SIDE)),
        "NZ" if c.fractal else "ND",
        relu=output.relu,
        client=output.client,
        parameter=scale if isinstance(scale, int) else None,
        per_column=isinstance(scale, Tensor),
        shifts=kernel.profile is not DAV_3510,
        saturates=not kernel.core.registers.field("keep_inf_nan"),
        accumulation=mode if mode and mode.dtype == dst.dtype.name else None,
    )
    kernel.run(op, *(tensor.operand for tensor in operands))
    if output.atomic:
        state.disable_dma_atomic(kernel)
