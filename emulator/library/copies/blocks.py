"""Copies of whole data blocks."""

from __future__ import annotations

from emulator.library.copies import accumulator, tables
from emulator.library.copies.moves import (
    in_sub_block,
    move,
    no_such_vector_core,
    same_type,
    whole_blocks,
)
from emulator.library.copies.params import (
    U12,
    U16,
    DataCopyEnhancedParams,
    DataCopyParams,
    check_fields,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK, Space


def _length(kernel: Issuer, dst: Tensor, count: int) -> int:
    """The bytes that a copy of so many elements moves."""
    length = dst.dtype.bytes_of(within("count", count, 0, 1 << 31))
    return whole_blocks(kernel, length, tables.unit_of(kernel, dst.space))


def copy_elements(kernel: Issuer, dst: Tensor, src: Tensor, count: int) -> None:
    if length := _length(kernel, dst, count):
        move(kernel, dst, src, (length // src.dtype.size,))


def copy_blocks(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: DataCopyParams,
    enhanced_params: DataCopyEnhancedParams | None = None,
    *,
    typed: bool = True,
) -> None:
    """Rows of whole data blocks, with gaps between them."""
    check_fields(params, block_count=U12, block_len=U16, src_stride=U16, dst_stride=U16)
    if enhanced_params and Space.L0C in (dst.space, src.space):
        if kernel.profile.name != "dav-2002":
            raise Unsupported("a copy of L0C with `DataCopyEnhancedParams`", "use `fixpipe`")
        return accumulator.copy_fractals(kernel, dst, src, params, enhanced_params)
    if dst.space in (Space.BIAS, Space.FIXBUF):
        tables.load_table(kernel, dst, src, params, tables.unit_of(kernel, dst.space))
        return
    if typed:
        same_type(dst, src)
    is_alone = kernel.is_cube and not kernel.context.has_both_kinds
    if is_alone and (src.space, dst.space) == (Space.L1, Space.UB):
        raise no_such_vector_core(0, 0)
    rows, length, size = params.block_count, params.block_len * BLOCK, src.dtype.size
    if not rows * length:
        return
    if rows == 1 or not (params.src_stride or params.dst_stride):
        move(kernel, dst, src, (rows * length // size,), typed=typed)
    else:
        written = (length + params.dst_stride * BLOCK, size)
        read = (length + params.src_stride * BLOCK, size)
        move(kernel, dst, src, (rows, length // size), written, read, typed=typed)


def copy_to_sub_block(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    params: DataCopyParams,
    sub_block_id: int,
    *,
    typed: bool = True,
) -> None:
    """From L1 into the UB of one of the block's vector cores."""
    if kernel.is_cube and dst.space is Space.UB:
        dst = in_sub_block(kernel, dst, sub_block_id)
    copy_blocks(kernel, dst, src, params, typed=typed)


def copy_elements_to_sub_block(
    kernel: Kernel, dst: Tensor, src: Tensor, count: int, sub_block_id: int
) -> None:
    params = DataCopyParams(1, _length(kernel, dst, count) // BLOCK)
    copy_to_sub_block(kernel, dst, src, params, sub_block_id)
