"""LoadData, LoadDataWithTranspose and Fill: moving and making whole fractals."""

from __future__ import annotations

from functools import lru_cache

from msgspec.structs import replace

from emulator.isa.cube.fractals import FRACTAL, SIDE, Axes, Axis, nz
from emulator.isa.cube.loads import Fill, TransposeNibbles
from emulator.isa.padded_copy import bits_of
from emulator.library.copies.moves import move, only_paths, same_type
from emulator.library.copies.params import U8, U16, U32, check_fields
from emulator.library.cube.common import TO_OPERANDS, companion, move_axes, on_cube
from emulator.library.cube.params import (
    InitConstValueParams,
    LoadData2DMxParams,
    LoadData2DParams,
    LoadData2DParamsV2,
    LoadData2dTransposeParams,
    LoadData2dTransposeParamsV2,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8
from emulator.machine.profiles import ALIGNMENT, BLOCK, DAV_3510, Space

_FROM_GM = (Space.GM, Space.L1), (Space.GM, Space.L0A), (Space.GM, Space.L0B)
_fill_of = lru_cache(maxsize=256)(Fill)
_nibbles_of = lru_cache(maxsize=256)(TransposeNibbles)


def _from_fractal(src: Tensor, index: int) -> Tensor:
    return src.at(index * FRACTAL // src.dtype.size) if index else src


def _square_side(src: Tensor) -> int:
    """The rows of the smallest square that is made of whole fractals."""
    return 2 * BLOCK if src.dtype.bits == 4 else max(SIDE, BLOCK // src.dtype.size)


def _transpose(
    kernel: Issuer, dst: Tensor, src: Tensor, written: Axes, read: Axes, *, in_nibbles: bool
) -> None:
    """Exchanges the last two axes of `read`."""
    if not in_nibbles:
        move_axes(kernel, dst, src, written, (*read[:-2], read[-1], read[-2]), "transposed")
    elif on_cube(kernel, dst.space):
        kernel.run(_nibbles_of(dst.space, written, read), dst.operand, src.operand)


def _as_issued(
    kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2DParams
) -> LoadData2DParams:
    """What the library makes of the fields. On dav-3510 it recasts them for a load of columns."""
    newer, issued = kernel.profile is DAV_3510, replace(params)
    if newer or dst.space is not Space.L1:
        issued.addr_mode = _counting_up(kernel, params.addr_mode)
    if newer:
        transposes_into = dst.space if params.if_transpose and src.space is Space.L1 else None
        issued.start_index *= 0 if transposes_into is Space.L0B else params.src_stride
        issued.dst_gap *= transposes_into is not Space.L0A or params.repeat_times < 2
        if issued.start_index != params.start_index:
            kernel.follows_source(
                f"`start_index` is {params.start_index}, "
                f"yet on dav-3510 this load starts at fractal {issued.start_index}"
            )
        if issued.dst_gap != params.dst_gap:
            kernel.follows_source("on dav-3510 a transposing load into L0A ignores `dst_gap`")
    return issued


def _counting_up(kernel: Issuer, addr_mode: int) -> bool:
    if addr_mode:
        kernel.follows_source("this load ignores `addr_mode`, and counts its fractals upwards")
    return False


def _load_columns(kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2DParams) -> None:
    stride, count = params.src_stride, params.repeat_times
    kernel.follows_source(f"on dav-3510 each repeat from GM moves `src_stride` fractals: {stride}")
    columns = LoadData2DParamsV2(0, params.start_index, stride, count, stride, params.dst_gap + 1)
    load_matrix(kernel, dst, src, columns)


def load_fractals(kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2DParams) -> None:
    """A series of fractals, each optionally transposed."""
    only_paths(dst, src, "a 2D load", *TO_OPERANDS, *_FROM_GM)
    check_fields(params, start_index=U16, repeat_times=U8, src_stride=U16, dst_gap=U16)
    if kernel.profile is DAV_3510 and src.space is Space.GM and params.src_stride != 1:
        return _load_columns(kernel, dst, src, params)
    params = _as_issued(kernel, dst, src, params)
    size, count = src.dtype.size, params.repeat_times
    src_step = params.src_stride * (-FRACTAL if params.addr_mode else FRACTAL)
    dst_step, src = (params.dst_gap + 1) * FRACTAL, _from_fractal(src, params.start_index)
    if not count:
        return
    if params.if_transpose and src.space is Space.L1:
        if size != 2:
            raise BadArgument(
                f"`if_transpose` takes 16-bit elements, not {src.dtype}",
                "use `load_data_with_transpose`",
            )
        strides = (dst_step, BLOCK, size), (src_step, size, BLOCK)
        move(kernel, dst, src, (count, SIDE, SIDE), *strides, form="transposed")
    else:
        shape = count, FRACTAL // size
        move(kernel, dst, src, shape, (dst_step, size), (src_step, size), unaligned=True)


def load_matrix(kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2DParamsV2) -> None:
    """A rectangle of an NZ matrix, optionally transposed as a whole."""
    only_paths(dst, src, "a 2D load", *TO_OPERANDS, _FROM_GM[0])
    check_fields(
        params, m_start_position=U32, k_start_position=U32, m_step=U8, k_step=U8, dst_stride=U16
    )
    size, transposes = src.dtype.size, params.if_transpose and src.space is Space.L1
    rows, columns = params.m_step * SIDE, params.k_step * BLOCK // size
    if not rows * columns:
        return
    side, in_nibbles = _square_side(src), src.dtype.bits == 4
    src = _from_fractal(
        src, params.k_start_position * abs(params.src_stride) + params.m_start_position
    )
    dst_pitch, src_pitch = params.dst_stride * FRACTAL, params.src_stride * FRACTAL
    if not transposes:
        shape = params.k_step, rows * BLOCK // size
        move(kernel, dst, src, shape, (dst_pitch, size), (src_pitch, size), unaligned=True)
        return
    if rows % side or columns % SIDE:
        name, unit = ("m_step", side // SIDE) if size == 1 else ("k_step", 2)
        raise BadArgument(f"`{name}` must be a multiple of {unit} to transpose these elements")
    turned = (2 * columns, rows // 2) if in_nibbles else (columns, rows)
    written, read = nz(*turned, size, dst_pitch), nz(rows, columns, size, src_pitch)
    _transpose(kernel, dst, src, written, read, in_nibbles=in_nibbles)


def load_scales(kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2DMxParams) -> None:
    """MX scales, whose fractals are one data block."""
    check_fields(params, x_start_position=U16, y_start_position=U16, x_step=U8, y_step=U8)
    check_fields(params, src_stride=U16, dst_stride=U16)
    first = params.x_start_position * params.src_stride + params.y_start_position
    strides = (params.dst_stride * BLOCK, 1), (params.src_stride * BLOCK, 1)
    if params.x_step * params.y_step:
        shape = params.x_step, params.y_step * BLOCK
        move(kernel, dst, src.at(dtype=UINT8).at(first * BLOCK), shape, *strides)


def load_data_mx(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    src_mx: Tensor,
    params: LoadData2DParamsV2,
    mx_params: LoadData2DMxParams,
) -> None:
    only_paths(dst, src, "an MX load", *TO_OPERANDS)
    same_type(dst, src)
    load_matrix(kernel, dst, src, params)
    space = Space.L0A_MX if dst.space is Space.L0A else Space.L0B_MX
    load_scales(kernel, companion(kernel, dst, space), src_mx, mx_params)


def load_data_with_sparse(
    kernel: Kernel, dst: Tensor, src: Tensor, idx: Tensor, load_data_params: LoadData2DParams
) -> None:
    """Consecutive fractals of B, and two bits of index for each of their elements."""
    first, count = load_data_params.start_index, load_data_params.repeat_times
    load_fractals(kernel, dst, src, LoadData2DParams(first, count, 1))
    if count:
        indices = idx.at(dtype=UINT8).at(first * FRACTAL // 4)
        move(kernel, companion(kernel, dst, Space.L0B_INDEX), indices, (count * FRACTAL // 4,))


def load_squares(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: LoadData2dTransposeParams,
    obeys_addr_mode: bool = False,
) -> None:
    """The source is counted in squares."""
    fractals = src.dtype.bytes_of(_square_side(src) ** 2) // FRACTAL
    _load_squares(kernel, dst, src, params, fractals, 0, obeys_addr_mode)


def load_squares_by_fractals(
    kernel: Issuer, dst: Tensor, src: Tensor, params: LoadData2dTransposeParamsV2
) -> None:
    _load_squares(kernel, dst, src, params, 1, within("src_frac_gap", params.src_frac_gap, 0, U16))


def _load_squares(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    params: LoadData2dTransposeParams | LoadData2dTransposeParamsV2,
    unit: int,
    src_frac_gap: int,
    obeys_addr_mode: bool = False,
) -> None:
    """A series of squares, each transposed. A square of 4-bit or 8-bit elements is four or two
    fractals, one above the other; one of 32-bit elements is two side by side."""
    only_paths(dst, src, "a transposing load", *TO_OPERANDS)
    check_fields(
        params, start_index=U16, repeat_times=U8, src_stride=U16, dst_gap=U16, dst_frac_gap=U16
    )
    size = within("the element size", src.dtype.size, 1, 4)
    if kernel.profile is DAV_3510 and dst.space is Space.L0A:
        kernel.lacks("a transposing load into L0A")
    side, in_nibbles = _square_side(src), src.dtype.bits == 4
    width = side // 2 if in_nibbles else side

    def squares(step: int, gap: int) -> tuple[Axis, Axis, Axis]:
        second = (gap + 1) * FRACTAL
        rows, columns = Axis(side, BLOCK, SIDE, second), Axis(width, size, BLOCK // size, second)
        return Axis(params.repeat_times, step * FRACTAL), rows, columns

    if params.repeat_times:
        descends = params.addr_mode if obeys_addr_mode else _counting_up(kernel, params.addr_mode)
        step = params.src_stride * (-unit if descends else unit)
        written, read = (
            squares(params.dst_gap + 1, params.dst_frac_gap),
            squares(step, src_frac_gap),
        )
        src = _from_fractal(src, params.start_index * unit)
        _transpose(kernel, dst, src, written, read, in_nibbles=in_nibbles)


def init_const_value(
    kernel: Issuer, dst: Tensor, init_const_value_params: InitConstValueParams
) -> None:
    """Fill. Its blocks are data blocks in L1, and fractals in L0A and L0B."""
    params, dtype = init_const_value_params, dst.dtype
    if dst.space not in (Space.L1, Space.L0A, Space.L0B):
        raise BadArgument(f"only L1, L0A and L0B can be filled, not {dst.space.name}")
    if dst.space is not Space.L1 and kernel.profile is DAV_3510:
        kernel.lacks(f"a fill of {dst.space.name}")
    check_fields(params, repeat_times=U16 >> 1, block_num=U16 >> 1, dst_gap=U16 >> 1)
    block = ALIGNMENT[dst.space]
    length, pitch = params.block_num * block, (params.block_num + params.dst_gap) * block
    if params.repeat_times * length and on_cube(kernel, dst.space):
        rows = params.repeat_times, length // dtype.size, pitch
        op = _fill_of(dst.space, dtype.name, *rows, bits_of(params.init_value, dtype))
        kernel.run(op, dst.operand)
