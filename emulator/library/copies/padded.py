"""DataCopyPad: copies whose rows need not be whole data blocks."""

from __future__ import annotations

from typing import NamedTuple

from emulator.isa.padded_copy import Padding, bits_of
from emulator.library.allocators import round_up
from emulator.library.copies import nz
from emulator.library.copies.moves import Side, move, move_padded, only_paths
from emulator.library.copies.params import (
    U12,
    U21,
    U32,
    U40,
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    Nd2NzParams,
    PaddingMode,
    check_fields,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, DAV_3510, Space

RowParams = DataCopyExtParams | DataCopyParams


class Rows(NamedTuple):
    """In bytes. A pitch runs from the start of one row to the start of the next."""

    number: int
    length: int
    dst_pitch: int
    src_pitch: int


def set_pad_value(kernel: Issuer, padding_value: float, dtype: DType) -> None:
    """The fill of padded copies from GM, kept as the element's bits."""
    kernel.set_registers(copy_pad_value=int.from_bytes(dtype.pack(padding_value), "little"))
    kernel.remember("set_pad_value")


def _elements(rows: Rows, dtype: DType) -> int:
    if rows.length % dtype.size:
        raise BadArgument(
            f"a row of {rows.length} bytes is no whole number of {dtype} elements",
            "the length of a padded copy's row is in bytes, not in elements",
        )
    return rows.length // dtype.size


def padding_from_register(kernel: Issuer, dtype: DType, left: int, *, wanted: bool) -> Padding:
    """Unless the kernel asked for a constant, one that it never set is promised to nobody."""
    bits = kernel.registers.copy_pad_value & U32
    promised = wanted or kernel.knows("set_pad_value")
    bits = bits << 32 | bits if dtype.size == 8 else bits
    return Padding("register" if promised else "unspecified", bits, left)


def load_rows(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    rows: Rows,
    left: int = 0,
    right: int = 0,
    *,
    constant: bool = False,
) -> None:
    """From GM, with each row padded by `left` and `right` elements and then to whole blocks.
    Rows that follow each other without room for that are padded once, at the very end."""
    dtype, size = src.dtype, src.dtype.size
    within("left_padding", left, 0, BLOCK // size)
    within("right_padding", right, 0, BLOCK // size)
    length = _elements(rows, dtype)
    if not rows.number * length:
        return
    read = Side((rows.number, length), (rows.src_pitch, size))
    if rows.dst_pitch == rows.length and not left + right:
        length *= rows.number
        width = round_up(length, BLOCK // size)
        written = Side((width,), (size,))
    else:
        width = round_up(left + length + right, BLOCK // size)
        written = Side((rows.number, width), (rows.dst_pitch, size))
    if width == length:
        strides = (rows.dst_pitch, size)
        move(kernel, dst, src, read.shape, strides, read.strides, unaligned=True)
        return
    padding = Padding("first")
    if left or right or constant:
        padding = padding_from_register(kernel, dtype, left, wanted=constant)
    if padding.source == "unspecified" and kernel.owns(dst.space):
        kernel.assume("nothing chose this padding's value, so it may hold anything")
    move_padded(kernel, dst, src, written, read, length, padding)


def store_rows(kernel: Issuer, dst: Tensor, src: Tensor, rows: Rows, *, typed: bool = True) -> None:
    """Into GM, which receives exactly the rows' bytes."""
    size, length = src.dtype.size, _elements(rows, src.dtype)
    if rows.number == 1 and length:
        move(kernel, dst, src, (length,), typed=typed, unaligned=True)
    elif rows.number * length:
        strides = (rows.dst_pitch, size), (rows.src_pitch, size)
        move(kernel, dst, src, (rows.number, length), *strides, typed=typed, unaligned=True)


def local_pitch(length: int, gap: int) -> int:
    """In local memory a row takes whole blocks, and its gap counts blocks."""
    return round_up(length, BLOCK) + gap * BLOCK


def _check_rows(kernel: Issuer, src: Tensor, params: RowParams) -> None:
    newer = kernel.profile is DAV_3510
    widest = U40 if newer else U32
    check_fields(params, block_count=U12, block_len=U21, dst_stride=widest)
    repeats_row = newer and src.space is Space.GM
    within("src_stride", params.src_stride, -params.block_len if repeats_row else 0, widest)


def _is_compact(kernel: Issuer, mode: int) -> bool:
    if mode == PaddingMode.Compact and kernel.profile is not DAV_3510:
        kernel.lacks("the compact padding mode")
    return mode == PaddingMode.Compact


def load(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: RowParams,
    pad_params: DataCopyPadExtParams | DataCopyPadParams,
    mode: int,
) -> None:
    compact, newer = _is_compact(kernel, mode), kernel.profile is DAV_3510
    _check_rows(kernel, src, params)
    paths = (Space.GM, Space.UB), (Space.GM, Space.L1)
    only_paths(dst, src, "a copy with padding parameters", *paths)
    if dst.space is Space.L1 and not newer:
        kernel.lacks("a padded copy into L1")
    length = params.block_len
    left, right = (0, 0) if compact else (pad_params.left_padding, pad_params.right_padding)
    padded = length + (left + right) * src.dtype.size
    pitch = length if compact else local_pitch(padded, params.dst_stride)
    if pad_params.is_pad and kernel.owns(dst.space):
        _set_fill(kernel, pad_params, src.dtype)
    # dav-2201 takes the constant only where the parameters ask for some padding.
    constant = bool(pad_params.is_pad and (newer or left or right))
    rows = Rows(params.block_count, length, pitch, length + params.src_stride)
    load_rows(kernel, dst, src, rows, left, right, constant=constant)


def store(kernel: Issuer, dst: Tensor, src: Tensor, params: RowParams, mode: int) -> None:
    compact, length = _is_compact(kernel, mode), params.block_len
    _check_rows(kernel, src, params)
    only_paths(dst, src, "a padded copy without padding parameters", (Space.UB, Space.GM))
    pitch = length if compact else local_pitch(length, params.src_stride)
    store_rows(
        kernel, dst, src, Rows(params.block_count, length, length + params.dst_stride, pitch)
    )


def into_nz(
    kernel: Issuer, dst: Tensor, src: Tensor, params: RowParams, nd2nz_params: Nd2NzParams
) -> None:
    _check_rows(kernel, src, params)
    nz.staged_nd_to_nz(kernel, dst, src, params, nd2nz_params)


def _set_fill(
    kernel: Issuer, params: DataCopyPadExtParams | DataCopyPadParams, dtype: DType
) -> None:
    value = params.padding_value
    if value and dtype.size == 8:
        raise BadArgument(f"`padding_value` is {value}, but {dtype} can only be padded with 0")
    # C++, whose structure has no `dtype`, keeps a one-byte float as its bits too.
    is_byte = dtype.size == 1 and dtype.is_float()
    is_bits = isinstance(params, DataCopyPadParams) or (is_byte and params.dtype is None)
    bits = int(value) if is_bits else bits_of(value, dtype)
    kernel.set_registers(copy_pad_value=bits & U32)
    kernel.remember("set_pad_value")
