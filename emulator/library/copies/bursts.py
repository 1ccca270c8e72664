"""The C API's copies of rows. dav-3510 often counts bytes where dav-2201 counts blocks."""

from __future__ import annotations

from emulator.library.copies.blocks import copy_blocks
from emulator.library.copies.moves import move, whole_blocks
from emulator.library.copies.padded import Rows, load_rows, local_pitch, store_rows
from emulator.library.copies.params import (
    U12,
    U21,
    U32,
    U40,
    DataCopyParams,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8
from emulator.machine.profiles import BLOCK, Space


def _fitting(src: Tensor, length: int) -> Tensor:
    """These calls take `void*`: the pointer's type only words what the debugger shows."""
    return src.at(dtype=UINT8) if length % src.dtype.size else src


def first_blocks(kernel: Issuer, dst: Tensor, src: Tensor, size: int) -> None:
    if length := whole_blocks(kernel, within("size", size, 0, U32)):
        move(kernel, dst, src, (length // src.dtype.size,), typed=False)


def blocks_with_gaps(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    copy_blocks(kernel, dst, src, DataCopyParams(n_burst, len_burst, src_gap, dst_gap), typed=False)


def checked_rows(kernel: Issuer, dst: Tensor, rows: Rows) -> Rows:
    within("n_burst", rows.number, 0, U12)
    within("len_burst", rows.length, 0, U21)
    within("dst_stride", rows.dst_pitch, 0, U40)
    within("src_stride", rows.src_pitch, 0, U40)
    local = rows.src_pitch if dst.space is Space.GM else rows.dst_pitch
    if rows.number > 1 and local % BLOCK and local != rows.length:
        kernel.report(
            "misaligned",
            f"rows lie {local} bytes apart in local memory, which is no multiple of {BLOCK}",
            help="round the stride up, or make it the length of a row",
        )
    return rows


def _move_rows(kernel: Issuer, dst: Tensor, src: Tensor, rows: Rows) -> None:
    checked_rows(kernel, dst, rows)
    if dst.space is Space.GM:
        store_rows(kernel, dst, _fitting(src, rows.length), rows, typed=False)
    else:
        load_rows(kernel, dst, _fitting(src, rows.length), rows)


def first_bytes(kernel: Issuer, dst: Tensor, src: Tensor, size: int) -> None:
    if size % BLOCK or not 0 < size <= U21:
        _move_rows(kernel, dst, src, Rows(1, size, 0, 0))
    else:
        move(kernel, dst, src, (size // src.dtype.size,), typed=False, unaligned=True)


def rows_with_strides(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_stride: int,
    dst_stride: int,
) -> None:
    _move_rows(kernel, dst, src, Rows(n_burst, len_burst, dst_stride, src_stride))


def padded_with_gaps(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    left_padding_num: int,
    right_padding_num: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    """As in DataCopyPad, which is the same instruction, a gap in GM counts bytes."""
    left, right = left_padding_num, right_padding_num
    padded = len_burst + (left + right) * src.dtype.size
    if dst.space is Space.GM:
        rows = Rows(n_burst, len_burst, len_burst + dst_gap, local_pitch(padded, src_gap))
        _move_rows(kernel, dst, src, rows)
        if left or right:
            kernel.assume("padding on a copy into GM only widens the rows in UB")
    else:
        rows = Rows(n_burst, len_burst, local_pitch(padded, dst_gap), len_burst + src_gap)
        load_rows(kernel, dst, src, checked_rows(kernel, dst, rows), left, right)


def padded_with_strides(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    left_padding_num: int,
    right_padding_num: int,
    enable_constant_pad: bool,
    src_stride: int,
    dst_stride: int,
) -> None:
    rows = checked_rows(kernel, dst, Rows(n_burst, len_burst, dst_stride, src_stride))
    left, right = left_padding_num, right_padding_num
    load_rows(kernel, dst, src, rows, left, right, constant=bool(enable_constant_pad))
