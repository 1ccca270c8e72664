"""The C API's cube calls, where they are more than a basic call's structure spread out."""

from __future__ import annotations

from typing import Any

from emulator.library.copies import bursts, nz, tables
from emulator.library.copies.blocks import copy_to_sub_block
from emulator.library.copies.moves import whole_memory
from emulator.library.copies.params import U12, U16, DataCopyParams, Dn2NzParams, Nd2NzParams
from emulator.library.cube import fixpipe, loads, mmad
from emulator.library.cube.common import pack, set_cube_registers, unpack
from emulator.library.cube.params import (
    DataCopyCO12DstParams,
    InitConstValueParams,
    LoadData2DParams,
    MmadParams,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.structure import Structure
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType, dtype_named
from emulator.machine.profiles import BLOCK, Space

_NZ_LAYOUT = 16, 16, 16, 16
"""The number of matrices, and the strides of their rows, their column blocks and themselves."""


def offset_in(address: int, unit: int = 1) -> int:
    """A program may make an address from a pointer, whose upper half names its buffer here."""
    return address % ((1 << 32) // unit)


def blocks_into_l1(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_stride: int,
    dst_stride: int,
) -> None:
    if n_burst > 1:
        kernel.assume("this copy's strides are taken as gaps, in data blocks")
    bursts.blocks_with_gaps(kernel, dst, src, n_burst, len_burst, src_stride, dst_stride)


def matrix_into_l1(kernel: Issuer, m_step: int, k_step: int, **_: Any) -> None:
    if m_step * k_step:
        raise Unsupported(f"the 2D form of `{kernel.api}`")


def set_nz_layout(
    kernel: Issuer,
    matrix_num: int,
    dst_nz_n_stride: int,
    dst_nz_c0_stride: int,
    dst_nz_matrix_stride: int,
) -> None:
    fields = matrix_num, dst_nz_n_stride, dst_nz_c0_stride, dst_nz_matrix_stride
    set_cube_registers(kernel, nz_layout=pack(fields, *_NZ_LAYOUT))


def into_nz(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    loop1_src_stride: int,
    n_value: int,
    d_value: int,
    loop4_src_stride: int,
    smallc0_en: bool,
    by_columns: bool,
) -> None:
    """dav-3510's form: source strides in bytes, and the destination's from a register."""
    line, matrix, size = loop1_src_stride, loop4_src_stride, src.dtype.size
    layout = kernel.registers.get("nz_layout")
    count, n_stride, c0_stride, matrix_stride = unpack(layout, *_NZ_LAYOUT)
    if not count and kernel.is_cube:
        raise BadArgument(
            "the number of matrices is 0, so this moves nothing",
            "set it first, with asc_set_gm2l1_nz_para",
        )
    if line % size or matrix % size:
        raise Unsupported("a stride that is no whole number of elements")
    fields = count, n_value, d_value, matrix // size, line // size, c0_stride, n_stride
    matrix_stride, small = matrix_stride * BLOCK // size, bool(smallc0_en) and d_value <= 4
    if by_columns:
        nz.dn_to_nz(kernel, dst, src, Dn2NzParams(*fields, matrix_stride), small)
    else:
        nz.nd_to_nz(kernel, dst, src, Nd2NzParams(*fields, matrix_stride), small)


def into_ub(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    sub_blockid: int,
    n_burst: int,
    len_burst: int,
    src_gap: int,
    dst_gap: int,
) -> None:
    params = DataCopyParams(n_burst, len_burst, src_gap, dst_gap)
    copy_to_sub_block(kernel, dst, src, params, int(sub_blockid), typed=False)


def into_table(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    n_burst: int,
    len_burst: int,
    src_gap: int,
    dst_gap: int,
    conv_control: int = 0,
) -> None:
    sizes = within("n_burst", n_burst, 0, U12), within("len_burst", len_burst, 0, U16)
    unit = tables.unit_of(kernel, dst.space, in_c_api=True)
    if conv_control and src.dtype.size != 2:
        src = src.at(dtype=FLOAT16)
    dst = dst.at(dtype=FLOAT32 if conv_control else src.dtype)
    tables.load_table(kernel, dst, src, DataCopyParams(*sizes, src_gap, dst_gap), unit)


def sparse_fractals(
    kernel: Kernel, dst: Tensor, src: Tensor, index: Tensor, start_index: int, repeat: int
) -> None:
    loads.load_data_with_sparse(kernel, dst, src, index, LoadData2DParams(start_index, repeat))


def result(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    unit_flag_mode: int,
    nz2dn_en: bool = False,
    dual_dst_ctl: int = 0,
    sub_blockid: int = 0,
    **fields: Any,
) -> None:
    """The instruction out of L0C, whose overloads differ only in which fields they have."""
    params = DataCopyCO12DstParams(unit_flag=unit_flag_mode, **fields)
    fixpipe.copy_result(
        kernel, dst, src, params, nz2dn=bool(nz2dn_en), dual=dual_dst_ctl, sub_block=sub_blockid
    )


def point_at_parameters(kernel: Issuer, quant_pre: int, enable_unit_flag: bool) -> None:
    """`quant_pre` counts 128 bytes of the fixpipe buffer."""
    address = within("quant_pre", offset_in(quant_pre, 128), 0, 255) * 128
    fixpipe.point_at_parameters(kernel, address, enable_unit_flag)


def product(
    kernel: Issuer,
    c_matrix: Tensor,
    a_matrix: Tensor,
    b_matrix: Tensor,
    left_height: int,
    n_dim: int,
    right_width: int,
    c_matrix_source: bool = False,
    c_matrix_init_val: bool = False,
    bias: int | None = None,
    variant: str = "",
    **fields: Any,
) -> None:
    """`n_dim` is K. `fields` are those that MmadParams has under the same name."""
    params = MmadParams(left_height, right_width, n_dim, **fields)
    params.cmatrix_source, params.cmatrix_init_val = c_matrix_source, c_matrix_init_val
    table = None
    if bias is not None:
        table = whole_memory(kernel, Space.BIAS, offset_in(bias), c_matrix.dtype)
    mmad.mmad(kernel, c_matrix, a_matrix, b_matrix, params, table, variant=variant)


def int4_product(kernel: Issuer, a_matrix: Tensor, b_matrix: Tensor, **rest: Any) -> None:
    left, right = (each.at(dtype=dtype_named("int4")) for each in (a_matrix, b_matrix))
    product(kernel, a_matrix=left, b_matrix=right, **rest)


def sparse_product(
    kernel: Kernel, c: Tensor, a: Tensor, b: Tensor, m: int, k: int, n: int, **modes: Any
) -> None:
    product(kernel, c, a, b, m, k, n, variant="sparse", **modes)


class FillConfig(Structure):
    repeat: int = 0
    blk_num: int = 0
    dst_gap: int = 0


def fill(
    kernel: Issuer, dst: Tensor, value: float, config: FillConfig, pattern: DType | None = None
) -> None:
    """`value` is a `pattern`, whatever `dst` points to. Python's floats take 16 bits."""
    pattern = pattern or (BFLOAT16 if dst.dtype is BFLOAT16 else FLOAT16)
    params = InitConstValueParams(config.repeat, config.blk_num, config.dst_gap, value)
    loads.init_const_value(kernel, dst.at(dtype=pattern), params)
