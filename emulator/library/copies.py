"""DataCopy in all its forms, and the loop registers."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from emulator.isa.copy import Copy
from emulator.library import format_copies, state
from emulator.library.copy_params import (
    U12,
    U16,
    DataCopyEnhancedParams,
    DataCopyMVType,
    DataCopyParams,
    Dn2NzParams,
    LoopModeParams,
    Nd2NzParams,
    NdDmaParams,
    Nz2NdParamsFull,
    check_fields,
)
from emulator.library.cube import fixpipe, tables
from emulator.library.cube.params import DataCopyCO12DstParams
from emulator.library.kernel import Kernel
from emulator.library.moves import in_sub_block, move, same_type, whole_blocks
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, Profile, Space
from emulator.machine.registers import ATOMIC_TYPE_BITS

_GM_AND_UB = {Space.GM, Space.UB}


def data_copy(kernel: Kernel, dst: Tensor, src: Tensor, how: Any, *more: Any, **named: Any) -> None:
    """`how` is a count of elements, a parameter structure, or the destination's slices."""
    if isinstance(how, int):  # Quicker than a class pattern, and the commonest call of all.
        return copy_elements(kernel, dst, src, how)
    match how:
        case DataCopyParams():
            copy_blocks(kernel, dst, src, how, *more, **named)
        case Nd2NzParams():
            format_copies.nd_to_nz(kernel, dst, src, how, *more, **named)
        case Dn2NzParams():
            format_copies.dn_to_nz(kernel, dst, src, how, *more, **named)
        case Nz2NdParamsFull():
            format_copies.nz_to_nd(kernel, dst, src, how)
        case NdDmaParams():
            format_copies.copy_array(kernel, dst, src, how, *more, **named)
        case DataCopyCO12DstParams():
            fixpipe.data_copy(kernel, dst, src, how)
        case list() | tuple():
            format_copies.copy_slices(kernel, dst, src, how, *more, **named)
        case _:
            raise BadArgument(
                f"a copy cannot be described by a {type(how).__name__}",
                "give a whole number of elements, or a structure such as DataCopyParams",
            )


@lru_cache(maxsize=4096)
def _plain_copy(
    profile: Profile, destination: Space, source: Space, dtype: DType, count: int
) -> Copy | None:
    """The commonest copy: whole blocks, by a vector core, with no register that alters it."""
    pipe = profile.paths.get((source, destination))
    whole = 0 < count < 1 << 31 and not count * dtype.size % BLOCK
    if pipe is None or not whole or not {source, destination} <= _GM_AND_UB:
        return None
    return Copy(pipe, destination, source, dtype.name, (count,))


def copy_elements(kernel: Kernel, dst: Tensor, src: Tensor, count: int) -> None:
    dtype, registers = src.dtype, kernel.core.registers
    op = _plain_copy(kernel.profile, dst.space, src.space, dtype, count)
    altered = registers.ctrl & ATOMIC_TYPE_BITS or registers.has_loops
    if op and dst.dtype is dtype and not (altered or kernel.is_cube):
        kernel.run(op, dst.operand, src.operand)
        return
    same_type(dst, src)
    length = within("count", count, 0, 1 << 31) * dtype.size
    if length := whole_blocks(kernel, length, tables.unit_of(kernel, dst.space)):
        move(kernel, dst, src, (length // dtype.size,))


def copy_blocks(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    params: DataCopyParams,
    enhanced_params: DataCopyEnhancedParams | None = None,
    *,
    typed: bool = True,
    sub_block_id: int = 0,
) -> None:
    """Rows of whole data blocks, with gaps between them. From L1, `sub_block_id` picks the UB."""
    if enhanced_params and Space.L0C in (dst.space, src.space):
        raise Unsupported("a copy of L0C with `DataCopyEnhancedParams`", "use `fixpipe`")
    check_fields(params, block_count=U12, block_len=U16, src_stride=U16, dst_stride=U16)
    if dst.space in (Space.BIAS, Space.FIXBUF):
        tables.load_table(kernel, dst, src, params, tables.unit_of(kernel, dst.space))
        return
    if typed:
        same_type(dst, src)
    if kernel.is_cube and (src.space, dst.space) == (Space.L1, Space.UB):
        dst = in_sub_block(kernel, dst, sub_block_id)
    rows, length, size = params.block_count, params.block_len * BLOCK, src.dtype.size
    if not rows * length:
        return
    if rows == 1 or not (params.src_stride or params.dst_stride):
        move(kernel, dst, src, (rows * length // size,), typed=typed)
    else:
        written = (length + params.dst_stride * BLOCK, size)
        read = (length + params.src_stride * BLOCK, size)
        move(kernel, dst, src, (rows, length // size), written, read, typed=typed)


def _direction(type: int) -> state.Direction:
    return "gm2ub" if within("type", type, 0, 1) == DataCopyMVType.OUT_TO_UB else "ub2gm"


def set_loop_mode_para(kernel: Kernel, loop_params: LoopModeParams, type: int) -> None:
    direction, loops = _direction(type), loop_params
    state.set_loop_sizes(kernel, direction, loops.loop1_size, loops.loop2_size)
    state.set_loop_strides(kernel, direction, 1, loops.loop1_src_stride, loops.loop1_dst_stride)
    state.set_loop_strides(kernel, direction, 2, loops.loop2_src_stride, loops.loop2_dst_stride)


def reset_loop_mode_para(kernel: Kernel, type: int) -> None:
    state.set_loop_sizes(kernel, _direction(type), 1, 1)
