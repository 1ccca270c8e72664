"""Copies between UB and L0C on dav-2002, whose one core has both and moves them on pipe V."""

from __future__ import annotations

from emulator.isa.copy import Copy
from emulator.library.copies.params import BlockMode, DataCopyEnhancedParams, DataCopyParams
from emulator.library.issuer import Issuer
from emulator.library.refusals import Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK, Pipe, Space

SIDE = 16
"""Of a fractal, in elements."""


def broadcast(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    block_count: int,
    block_len: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    """Each 16 elements become every row of a fractal."""
    size = src.dtype.size
    row, fractal = SIDE * size, SIDE * SIDE * size
    shape = within("block_count", block_count, 1, 255), within("block_len", block_len, 1, 255)
    written = (block_len + dst_gap) * fractal, fractal, row, size
    read = block_len * row + src_gap * BLOCK, row, 0, size
    op = Copy(Pipe.V, Space.L0C, Space.UB, src.dtype.name, (*shape, SIDE, SIDE), written, read)
    kernel.run(op, dst.operand, src.operand)


def copy_fractals(
    kernel: Issuer, dst: Tensor, src: Tensor, params: DataCopyParams, how: DataCopyEnhancedParams
) -> None:
    """Out of L0C. The length and the source's gap count fractals."""
    converts = how.deq_scale or how.is_relu_in or dst.dtype is not src.dtype
    is_plain = how.block_mode == BlockMode.BLOCK_MODE_MATRIX and not converts
    if not is_plain or (src.space, dst.space) != (Space.L0C, Space.UB):
        raise Unsupported("this copy of L0C", "only whole fractals into UB, unconverted, work")
    size = src.dtype.size
    length, fractal = params.block_len * SIDE * SIDE, SIDE * SIDE * size
    written = length * size + params.dst_stride * BLOCK, size
    read = length * size + params.src_stride * fractal, size
    if params.block_count * length:
        shape = params.block_count, length
        op = Copy(Pipe.V, Space.UB, Space.L0C, src.dtype.name, shape, written, read)
        kernel.run(op, dst.operand, src.operand)
