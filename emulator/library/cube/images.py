"""The 3D form of LoadData, image to column, and the registers that describe its feature map."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from msgspec.structs import replace

from emulator.isa.cube.fractals import FRACTAL, SIDE, Axes, Axis, nz, zz
from emulator.isa.cube.loads import ImageToColumns, Sweep
from emulator.isa.padded_copy import bits_of
from emulator.library.allocators import round_up
from emulator.library.copies.moves import only_paths, whole_memory
from emulator.library.copies.params import U8, U16, U32, check_fields
from emulator.library.cube.common import (
    TO_OPERANDS,
    move_axes,
    on_cube,
    pack,
    set_cube_registers,
    unpack,
)
from emulator.library.cube.params import (
    IsResetLoad3dConfig,
    LoadData3DParamsV2,
    LoadData3DParamsV2Pro,
    LoadDataRepeatParam,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, DAV_3510, Space

FMATRIX_REGISTERS = "fmatrix", "fmatrix_b"
_FMATRIX = 16, 16, 8, 8, 8, 8
"""Width, height, and the padding: left, right, top, bottom."""
_REPEAT = 16, 8, 8, 16
"""Stride, count, direction, and the destination's stride."""
_ONCE = 1 << 16
_unfolding_of = lru_cache(maxsize=256)(ImageToColumns)


def _fmatrix(l1_h: int, l1_w: int, pad_list: Sequence[int]) -> int:
    if len(pad_list) != 4:
        raise BadArgument("`pad_list` takes four numbers: left, right, top and bottom")
    sizes = within("l1_w", l1_w, 0, U16 >> 1), within("l1_h", l1_h, 0, U16 >> 1)
    return pack([*sizes, *(within("pad_list", pad, 0, U8) for pad in pad_list)], *_FMATRIX)


def set_fmatrix(
    kernel: Issuer, l1_h: int, l1_w: int, pad_list: Sequence[int], fmatrix_mode: int
) -> None:
    register = FMATRIX_REGISTERS[within("fmatrix_mode", fmatrix_mode, 0, 1)]
    set_cube_registers(kernel, **{register: _fmatrix(l1_h, l1_w, pad_list)})


def set_load_data_padding_value(kernel: Issuer, pad_value: float, dtype: DType) -> None:
    set_cube_registers(kernel, load3d_pad_value=bits_of(pad_value, dtype) & U32)


def set_load_data_repeat(kernel: Issuer, param: LoadDataRepeatParam) -> None:
    check_fields(param, repeat_stride=U16, repeat_time=U8, repeat_mode=1, dst_stride=U16)
    fields = param.repeat_stride, param.repeat_time, param.repeat_mode, param.dst_stride
    set_cube_registers(kernel, load3d_repeat=pack(fields, *_REPEAT))


def set_load_data_boundary(kernel: Issuer, boundary: int) -> None:
    set_cube_registers(kernel, l1_boundary=within("boundary", boundary, 0, U32))


def load_image(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: LoadData3DParamsV2,
    config: IsResetLoad3dConfig,
    *,
    with_stride: bool = False,
) -> None:
    """Sets the registers that `config` allows, then loads."""
    values = {}
    if config.is_set_f_matrix:
        values["fmatrix"] = _fmatrix(params.l1_h, params.l1_w, params.pad_list)
    if config.is_set_padding:
        values["load3d_pad_value"] = bits_of(params.pad_value, src.dtype) & U32
    if values:
        set_cube_registers(kernel, **values)
    unfold(kernel, dst, src, params, with_stride=with_stride)


def load_image_pro(kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData3DParamsV2Pro) -> None:
    packed = unpack(params.ext_config, *[16] * 4) + unpack(params.filter_config, *[8] * 6)
    plain = LoadData3DParamsV2((), 0, 0, params.channel_size, *packed)  # type: ignore[arg-type]
    for name in ("en_transpose", "en_small_k", "filter_size_w", "filter_size_h", "f_matrix_ctrl"):
        setattr(plain, name, getattr(params, name))
    unfold(kernel, dst, src, plain, with_stride=True)


def unfold(
    kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData3DParamsV2, *, with_stride: bool
) -> None:
    """The instruction itself: the feature map and the padding come from the registers."""
    only_paths(dst, src, "a 3D load", *TO_OPERANDS)
    if params.en_small_k:
        raise Unsupported("`en_small_k`")
    extents = "channel_size k_extension m_extension k_start_pt m_start_pt".split()
    check_fields(params, **dict.fromkeys(extents, U16), stride_w=63, stride_h=63)
    check_fields(params, filter_w=U8, filter_h=U8, dilation_filter_w=U8, dilation_filter_h=U8)
    size, registers = within("the element size", src.dtype.size, 1, 4), kernel.registers
    c0, transposes = BLOCK // size, bool(params.en_transpose) or dst.space is Space.L0B
    fill = registers.load3d_pad_value
    if src.dtype.bits == 4:
        if transposes:
            raise Unsupported("a transposing 3D load of 4-bit elements")
        halved = ("channel_size", "k_extension", "k_start_pt")
        in_bytes: dict[str, Any] = {name: -(-getattr(params, name) // 2) for name in halved}
        params, fill = replace(params, **in_bytes), (fill & 15) * 0x11
    if params.k_start_pt % c0:
        raise BadArgument(f"`k_start_pt` is {params.k_start_pt}, which is no multiple of {c0}")
    if transposes and size == 1 and kernel.profile is not DAV_3510:
        kernel.lacks("a transposing 3D load of 8-bit elements")
    if not on_cube(kernel, dst.space):
        return
    fmatrix = FMATRIX_REGISTERS[bool(params.f_matrix_ctrl)]
    down, across = _sweeps(params, *unpack(registers.get(fmatrix), *_FMATRIX))
    step, times, sideways, dst_stride = unpack(registers.get("load3d_repeat", _ONCE), *_REPEAT)
    rows = _selection(params.m_extension, SIDE, 1 if sideways else times, step)
    columns = _selection(params.k_extension, c0, times if sideways else 1, step)
    counts = down.extent, across.extent, down.filter, across.filter, params.channel_size
    if 0 in (*counts, rows.length, columns.length):
        return
    pitch = dst_stride * FRACTAL if with_stride and dst_stride else None
    written = _placement(kernel, dst, rows.length, columns.length, transposes, pitch)
    first_row, first_column = params.m_start_pt, params.k_start_pt
    pixels, boundary = down.extent * across.extent, int(registers.get("l1_boundary"))
    is_matrix = all(s.filter == s.stride == 1 and not s.before + s.after for s in (down, across))
    inside = first_row + rows.length <= pixels
    inside &= first_column + columns.length <= params.channel_size // c0 * c0
    if is_matrix and inside and times == 1 and not boundary:
        read = nz(rows.length, columns.length, size, pixels * BLOCK)
        corner = src.at(first_column * pixels + first_row * c0)
        if move_axes(kernel, dst, corner, written, read, "transposed" if transposes else ""):
            return
    used = (fmatrix, "load3d_repeat", "l1_boundary")
    used += ("load3d_pad_value",) * bool(down.before + down.after + across.before + across.after)  # type: ignore[assignment]
    selection = first_row, rows, first_column, columns
    image = src.dtype.name, down, across, params.channel_size
    unfolding = partial(_unfolding_of, dst.space, *image, *selection, written, fill, used)
    if boundary:
        kernel.with_kernel(partial(_run_wrapping, unfolding, boundary), dst, src)
    else:
        kernel.run(unfolding(None), dst.operand, src.operand)


def _run_wrapping(
    unfolding: Callable[..., ImageToColumns],
    boundary: int,
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
) -> None:
    """Where reads wrap round depends on the source's address, which a plan does not know."""
    whole = whole_memory(kernel, Space.L1, src.address, src.dtype)
    kernel.run(unfolding((boundary - src.address, boundary)), dst.operand, whole.operand)


def _sweeps(params: LoadData3DParamsV2, width: int, height: int, *pads: int) -> tuple[Sweep, Sweep]:
    left, right, top, bottom = pads
    tall = params.filter_h + 256 * bool(params.filter_size_h)
    wide = params.filter_w + 256 * bool(params.filter_size_w)
    return (
        Sweep(height, top, bottom, tall, params.stride_h, params.dilation_filter_h),
        Sweep(width, left, right, wide, params.stride_w, params.dilation_filter_w),
    )


def _selection(length: int, unit: int, times: int, step: int) -> Axis:
    """The rows or the columns that a load takes. Repeats join into one larger matrix."""
    if times == 1:
        return Axis(length, 1)
    length = round_up(length, unit)
    return Axis(length * times, 1, length, step * unit)


def _placement(
    kernel: Issuer, dst: Tensor, rows: int, columns: int, transposes: bool, pitch: int | None
) -> Axes:
    """Where the selection's rows and columns go."""
    stored = columns
    if transposes:
        rows, columns, stored = columns, rows, round_up(rows, SIDE)
    if dst.space is Space.L0A and kernel.profile is not DAV_3510:
        axes = zz(rows, columns, dst.dtype.size, stored)
    else:
        axes = nz(rows, columns, dst.dtype.size, pitch)
    return axes[::-1] if transposes else axes
