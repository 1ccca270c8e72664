"""Copies between the ND, DN and NZ arrangements of a matrix."""

from __future__ import annotations

from functools import partial
from math import prod

from emulator.isa.cube.loads import Fill
from emulator.isa.padded_copy import Padding
from emulator.isa.sync import AUTO_FLAG
from emulator.isa.vector.rearrange import Rearrange
from emulator.library.allocators import round_up
from emulator.library.copies.moves import (
    Side,
    ceil_div,
    move,
    move_padded,
    only_paths,
)
from emulator.library.copies.params import (
    U8,
    U12,
    U16,
    U21,
    U40,
    DataCopyExtParams,
    DataCopyParams,
    Dn2NzParams,
    Nd2NzParams,
    Nz2NdParamsFull,
    check_fields,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.library.tpipe import TPipe
from emulator.machine.dtypes import FLOAT32
from emulator.machine.profiles import BLOCK, DAV_3510, Pipe, Space

_MOST_ROWS = 16384
_SMALL_C0 = 4


def nd_to_nz(
    kernel: Issuer, dst: Tensor, src: Tensor, params: Nd2NzParams, enable_small_c0: bool = False
) -> None:
    paths = (Space.GM, Space.L1), (Space.GM, Space.UB), (Space.UB, Space.L1)
    only_paths(dst, src, "an ND→NZ copy", *paths)
    widest = U40 if kernel.profile is DAV_3510 else U16
    check_fields(
        params, nd_num=U12, d_value=widest & U21, src_nd_matrix_stride=widest, src_d_value=widest
    )
    size = src.dtype.size
    read = Side(
        (params.nd_num, params.n_value, params.d_value),
        (params.src_nd_matrix_stride * size, params.src_d_value * size, size),
    )
    if dst.space is Space.UB and not enable_small_c0:
        _into_ub(kernel, dst, src, params)
    elif src.space is Space.UB and kernel.profile is DAV_3510 and not kernel.is_cube:
        kernel.with_kernel(partial(_from_ub, params, read), dst, src)
    else:
        _to_nz(kernel, dst, src, read, params, "ND→NZ", enable_small_c0)


def _into_ub(kernel: Issuer, dst: Tensor, src: Tensor, params: Nd2NzParams) -> None:
    """No instruction does this: the library makes a padded copy of each column of blocks."""
    check_fields(
        params, n_value=_MOST_ROWS, dst_nz_c0_stride=_MOST_ROWS, dst_nz_n_stride=_MOST_ROWS
    )
    rows, columns, size = params.n_value, params.d_value, src.dtype.size
    if not params.nd_num * rows * columns:
        return
    is_wide = src.dtype is FLOAT32 and kernel.profile is not DAV_3510
    c0, step = 16 if is_wide else BLOCK // size, params.dst_nz_n_stride
    if is_wide and step < 2 and columns >= c0 and rows > 1:
        raise BadArgument(
            f"`dst_nz_n_stride` is {step}, but rows of float32 in UB take 2 blocks on this product",
            "pass 2, and count `dst_nz_c0_stride` for columns of 16 elements",
        )
    blocks = step if is_wide else max(step // BLOCK, 1)
    for differs, how in (
        (params.nd_num > 1, "moves only one matrix"),
        (params.src_nd_matrix_stride or params.dst_nz_matrix_stride, "starts a matrix stride in"),
        (is_wide, "cuts rows of float32 into 16 elements, not 8"),
        (blocks != step and rows > 1, f"puts rows {blocks} blocks apart, not {step}"),
        (columns % (BLOCK // size), "pads with the first element of a block, not with 0"),
        (rows > U8 and params.src_d_value != columns, "ignores `src_d_value` every 255 rows"),
    ):
        if differs:
            kernel.follows_source(f"an ND→NZ copy into UB {how}")
    dst, src = dst.at(params.dst_nz_matrix_stride), src.at(params.src_nd_matrix_stride)
    whole, tail = divmod(columns, c0)
    column_pitch, src_pitch = params.dst_nz_c0_stride * BLOCK, params.src_d_value * size
    for first in range(0, rows, U8):
        count, into, out_of = min(rows - first, U8), dst.at(first * c0), src.at(first * columns)
        if whole:
            strides = (blocks * BLOCK, column_pitch, size), (src_pitch, c0 * size, size)
            move(kernel, into, out_of, (count, whole, c0), *strides, unaligned=True, form="ND→NZ")
        if tail:
            width = round_up(tail, BLOCK // size)
            spare = (c0 - tail) * size // BLOCK * BLOCK
            pitch = width * size + spare if is_wide else blocks * BLOCK
            sides = Side((count, width), (pitch, size)), Side((count, tail), (src_pitch, size))
            into, out_of = into.at(whole * column_pitch // size), out_of.at(whole * c0)
            move_padded(kernel, into, out_of, *sides, tail, Padding("first"), "ND→NZ")


def _from_ub(params: Nd2NzParams, read: Side, kernel: Kernel, dst: Tensor, src: Tensor) -> None:
    """V packs the matrix into the UB that the TPipe has left, and MTE3 moves that in one piece."""
    pipe, size = kernel.part(TPipe), src.dtype.size
    rows, c0 = params.n_value, BLOCK // size
    columns = ceil_div(params.d_value, c0)
    if not pipe.is_open or not rows * columns:
        return _to_nz(kernel, dst, src, read, params, "ND→NZ", False)
    strides = params.src_d_value, params.dst_nz_n_stride, params.dst_nz_c0_stride
    if (params.nd_num, params.d_value, *strides) != (1, columns * c0, columns * c0, 1, rows):
        kernel.follows_source("an ND→NZ copy out of UB packs one matrix, whatever its strides say")
    arena = pipe.arena(Space.UB)
    free = kernel.buffer(Space.UB, arena.next, arena.end - arena.next, "the free UB")
    packed = Tensor(free, free.start, src.dtype)
    steps = None, (BLOCK, columns * BLOCK, size)
    op = Rearrange("ND→NZ", src.dtype.name, (columns, rows, c0), steps)
    kernel.run(op, packed.operand, src.operand)
    order(kernel, Pipe.V, Pipe.MTE3, pipe.events.lowest_free((Pipe.V, Pipe.MTE3)))
    last = (params.d_value // c0 - 1) * params.dst_nz_c0_stride + (rows - 1) * strides[1]
    move(kernel, dst, packed, (max(last + 1, 0) * c0,))


def dn_to_nz(
    kernel: Issuer, dst: Tensor, src: Tensor, params: Dn2NzParams, enable_small_c0: bool = False
) -> None:
    """The source holds the matrix column by column."""
    only_paths(dst, src, "a DN→NZ copy", (Space.GM, Space.L1))
    check_fields(params, dn_num=U12, d_value=U21, src_dn_matrix_stride=U40, src_d_value=U40)
    size = src.dtype.size
    read = Side(
        (params.dn_num, params.n_value, params.d_value),
        (params.src_dn_matrix_stride * size, size, params.src_d_value * size),
    )
    _to_nz(kernel, dst, src, read, params, "DN→NZ", enable_small_c0)


def _to_nz(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    read: Side,
    params: Nd2NzParams | Dn2NzParams,
    form: str,
    small_c0: bool,
) -> None:
    """Cuts each row into data blocks, and fills the last with zeros."""
    check_fields(
        params, n_value=_MOST_ROWS, dst_nz_c0_stride=_MOST_ROWS, dst_nz_n_stride=_MOST_ROWS
    )
    matrices, rows, columns = read.shape
    if not matrices * rows * columns:
        return
    size = src.dtype.size
    c0, matrix_step = BLOCK // size, params.dst_nz_matrix_stride * size
    if small_c0:
        within("d_value", columns, 1, _SMALL_C0)
        _to_small_c0(kernel, dst, src, read, matrix_step, form)
        return
    written = Side(
        (matrices, rows, ceil_div(columns, c0), c0),
        (matrix_step, params.dst_nz_n_stride * BLOCK, params.dst_nz_c0_stride * BLOCK, size),
    )
    if columns % c0:
        move_padded(kernel, dst, src, written, read, columns, Padding(), form)
    else:
        *outer, step = read.strides
        move(kernel, dst, src, *written, (*outer, c0 * step, step), unaligned=True, form=form)


def _to_small_c0(
    kernel: Issuer, dst: Tensor, src: Tensor, read: Side, matrix_step: int, form: str
) -> None:
    size, (matrices, rows, columns) = src.dtype.size, read.shape
    row = _SMALL_C0 * size
    written = Side((matrices, rows, _SMALL_C0), (matrix_step, row, size))
    move_padded(kernel, dst, src, written, read, columns, Padding(), form)
    if (rest := -rows * row % BLOCK) and dst.space is Space.L1 and kernel.is_cube:
        zeros = Fill(Space.L1, src.dtype.name, matrices, rest // size, matrix_step, 0, rows * row)
        kernel.run(zeros, dst.operand)


def staged_nd_to_nz(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    rows: DataCopyExtParams | DataCopyParams,
    params: Nd2NzParams,
) -> None:
    """DataCopyPad from UB to L1. The vendor's library writes `rows` to a workspace in GM and
    converts from there; one copy does the same when the matrix's rows are those rows."""
    only_paths(dst, src, "a padded ND→NZ copy", (Space.UB, Space.L1))
    size = src.dtype.size
    pitch = params.src_d_value * size
    if rows.block_count > 1:
        if pitch != rows.block_len + rows.dst_stride:
            raise Unsupported("a padded ND→NZ copy that cuts its blocks into other rows")
        pitch = round_up(rows.block_len, BLOCK) + rows.src_stride * BLOCK
    shape = (within("nd_num", params.nd_num, 1, 1), params.n_value, params.d_value)
    if not kernel.is_cube:
        order(kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
    _to_nz(kernel, dst, src, Side(shape, (0, pitch, size)), params, "ND→NZ", False)


def nz_to_nd(kernel: Issuer, dst: Tensor, src: Tensor, params: Nz2NdParamsFull) -> None:
    """The source's columns come in groups of 16, whatever the element type."""
    only_paths(dst, src, "an NZ→ND copy", (Space.UB, Space.GM))
    check_fields(params, nd_num=U12, n_value=8192, d_value=8192, src_n_stride=4096)
    size = src.dtype.size
    group = 16 * size
    shape = (params.nd_num, params.n_value, params.d_value // 16, 16)
    written = (params.dst_nd_matrix_stride * size, params.dst_d_stride * size, group, size)
    read = (params.src_nd_matrix_stride * 16 * group, group, params.src_n_stride * group, size)
    if prod(shape):
        move(kernel, dst, src, shape, written, read, form="NZ→ND")
    if (tail := params.d_value % 16) and params.nd_num * params.n_value:
        # dav-2201 steps over the rows of the last group as if they were no wider than the tail.
        pitch = group if kernel.profile is DAV_3510 else round_up(tail * size, BLOCK)
        kernel.follows_source(f"the last {tail} columns are copied too, from rows of {pitch} bytes")
        dst, src = dst.at(shape[2] * 16), src.at(shape[2] * params.src_n_stride * 16)
        strides = (*written[:2], size), (read[0], pitch, size)
        move(kernel, dst, src, (*shape[:2], tail), *strides, unaligned=True, form="NZ→ND")
