"""The cube: loads into L1 and L0, the product, and the way out of L0C."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.c_api.copies import (
    Form,
    export_copy,
    export_sync_twin,
    overload,
    padded_with_strides,
)
from emulator.library.copies import nz, padded, tables
from emulator.library.copies.blocks import copy_to_sub_block
from emulator.library.copies.bursts import blocks_with_gaps, first_blocks
from emulator.library.copies.moves import whole_memory
from emulator.library.copies.params import U12, U16, DataCopyParams, Dn2NzParams, Nd2NzParams
from emulator.library.cube import fixpipe, images, loads, mmad
from emulator.library.cube.common import set_cube_registers, unpack
from emulator.library.cube.params import (
    DataCopyCO12DstParams,
    InitConstValueParams,
    LoadData2DMxParams,
    LoadData2DParams,
    LoadData2DParamsV2,
    LoadData2dTransposeParams,
    LoadData2dTransposeParamsV2,
    LoadData3DParamsV2,
    MmadParams,
)
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import FLOAT16, FLOAT32, UINT32
from emulator.machine.profiles import BLOCK, DAV_3510, Space
from emulator.machine.registers import ALL_ONES


def _blocks_into_l1(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    n_burst, len_burst, pad_func_mode, src_stride, dst_stride = numbers
    if pad_func_mode:
        raise Unsupported("`pad_func_mode`")
    if n_burst > 1:
        kernel.assume("this copy's strides are taken as gaps, in data blocks")
    blocks_with_gaps(kernel, dst, src, n_burst, len_burst, src_stride, dst_stride)


def _into_nz(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int, by_columns: bool) -> None:
    """dav-3510's form: source strides in bytes, and the destination's from a register."""
    line, _, rows, columns, matrix, small_c0 = numbers
    size, layout = src.dtype.size, kernel.core.registers.get("nz_layout")
    count, n_stride, c0_stride, matrix_stride = unpack(layout, 16, 16, 16, 16)
    if not count and kernel.is_cube:
        raise BadArgument(
            "the number of matrices is 0, so this moves nothing",
            "set it first, with asc_set_gm2l1_nz_para",
        )
    if line % size or matrix % size:
        raise Unsupported("a stride that is no whole number of elements")
    fields = count, rows, columns, matrix // size, line // size, c0_stride, n_stride
    matrix_stride, small = matrix_stride * BLOCK // size, bool(small_c0) and columns <= 4
    if by_columns:
        nz.dn_to_nz(kernel, dst, src, Dn2NzParams(*fields, matrix_stride), small)
    else:
        nz.nd_to_nz(kernel, dst, src, Nd2NzParams(*fields, matrix_stride), small)


def _nd_to_nz(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    nz.nd_to_nz(kernel, dst, src, Nd2NzParams(*numbers))


def _fractals(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    start, repeat, src_stride, dst_gap = numbers
    loads.load_fractals(kernel, dst, src, LoadData2DParams(start, repeat, src_stride, 0, dst_gap))


def _matrix(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: Any) -> None:
    loads.load_matrix(kernel, dst, src, LoadData2DParamsV2(*numbers))


def _transposed_matrix(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    _matrix(kernel, dst, src, *numbers, True)


def _squares(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    start, repeat, src_stride, dst_gap, backwards, dst_frac_gap = numbers
    params = LoadData2dTransposeParams(start, repeat, src_stride, dst_gap, dst_frac_gap, backwards)
    loads.load_data_with_transpose(kernel, dst, src, params)


def _squares_v2(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    loads.load_data_with_transpose(kernel, dst, src, LoadData2dTransposeParamsV2(*numbers))


def _image(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: Any) -> None:
    *window, filter_size_w, filter_size_h, transpose, f_matrix_ctrl, channel_size = numbers
    params = LoadData3DParamsV2((), 0, 0, channel_size, *window)
    params.filter_size_w, params.filter_size_h = filter_size_w, filter_size_h
    params.en_transpose, params.f_matrix_ctrl = transpose, f_matrix_ctrl
    images.unfold(kernel, dst, src, params, with_stride=True)


def _into_ub(kernel: Kernel, dst: Tensor, src: Tensor, sub_blockid: int, *numbers: int) -> None:
    params = DataCopyParams(*numbers)
    copy_to_sub_block(kernel, dst, src, params, int(sub_blockid), typed=False)


def _table(kernel: Kernel, dst: Tensor, src: Tensor, converts: int, *numbers: int) -> None:
    params = DataCopyParams(*numbers)
    within("n_burst", params.block_count, 0, U12)
    within("len_burst", params.block_len, 0, U16)
    unit = tables.unit_of(kernel, dst.space, in_c_api=True)
    if converts and src.dtype.size != 2:
        src = src.at(dtype=FLOAT16)
    tables.load_table(kernel, dst.at(dtype=FLOAT32 if converts else src.dtype), src, params, unit)


def _plain_table(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    _table(kernel, dst, src, 0, *numbers)


def _result_form(names: str) -> Form:
    """The instruction out of L0C, whose overloads differ only in which fields they have."""

    def carry_out(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: Any) -> None:
        given = dict(zip(names.split(), numbers, strict=True))
        for name in _POST_STAGE.split():
            if given.get(name):
                raise Unsupported(f"`{name}`")
        stage = "quant_pre relu_pre channel_split nz2nd_en unit_flag_mode clip_relu_pre".split()
        params = DataCopyCO12DstParams(*numbers[:4], *(given.get(name, 0) for name in stage))
        nz2dn, dual, sub = (
            given.get(key, 0) for key in ("nz2dn_en", "dual_dst_ctl", "sub_blockid")
        )
        fixpipe.copy_result(kernel, dst, src, params, nz2dn=bool(nz2dn), dual=dual, sub_block=sub)

    return overload(names, carry_out)


_GAPS = "n_burst len_burst src_gap dst_gap"
_FRACTALS = overload("start_index repeat src_stride dst_gap", _fractals)
_GM_FRACTALS = overload("base_idx repeat src_stride dst_gap", _fractals)
_MATRIX = "m_start_position k_start_position m_step k_step src_stride dst_stride"
_NZ = "loop1_src_stride l2_cache_ctl n_value d_value loop4_src_stride smallc0_en"
_ND = """nd_num n_value d_value src_nd_matrix_stride src_d_value dst_nz_c0_stride dst_nz_n_stride
    dst_nz_matrix_stride"""
_SQUARES = overload(
    "index_id repeat src_stride dst_gap enable_addr_decrement dst_frac_gap", _squares
)
_SQUARES_V2 = overload("index_id repeat src_stride dst_gap dst_frac_gap src_frac_gap", _squares_v2)
_IMAGE = overload(
    """k_extension m_extension k_start_pt m_start_pt stride_w stride_h filter_w filter_h
    dilation_filter_w dilation_filter_h filter_size_w filter_size_h transpose f_matrix_ctrl
    channel_size""",
    _image,
)
_SIZES = "n_size m_size dst_stride src_stride"
_PRE_STAGE = "unit_flag_mode quant_pre relu_pre channel_split nz2nd_en"
_POST_STAGE = (
    "quant_post relu_post clip_relu_post eltwise_op eltwise_antq_en c0_pad_en broadcast_en"
)
_STAGES = f"clip_relu_pre {_PRE_STAGE} {_POST_STAGE} nz2dn_en"
_SHORT_STAGES = f"{_PRE_STAGE} nz2dn_en clip_relu_pre"


def _lacking(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    raise Unsupported(f"`{kernel.call.site.api}` with {len(numbers) + 2} arguments")


_GM_MATRIX = "m_start_position k_start_position dst_stride m_step k_step decomp_mode l2_cache_ctl"
export_copy(
    "gm2l1",
    [first_blocks, blocks_with_gaps],
    [
        overload("n_burst len_burst pad_func_mode src_stride dst_stride", _blocks_into_l1),
        overload(_GM_MATRIX, _lacking),
    ],
)
export_copy("gm2l1_align", [], [padded_with_strides])
export_copy(
    "gm2l1_nd2nz", [overload(_ND, _nd_to_nz)], [overload(_NZ, partial(_into_nz, by_columns=False))]
)
export_copy("gm2l1_dn2nz", [], [overload(_NZ, partial(_into_nz, by_columns=True))])
export_copy("l12gm", [blocks_with_gaps], [])
export_copy("l12ub", [], [overload(f"sub_blockid {_GAPS}", _into_ub)])
export_copy("l12bt", [first_blocks, overload(f"conv_control {_GAPS}", _table)])
export_copy("l12fb", [first_blocks, overload(_GAPS, _plain_table)])
export_copy("l12l0a_trans", [_SQUARES], [])
export_copy("l12l0b_trans", [_SQUARES], [_SQUARES_V2])
for _operand in ("l0a", "l0b"):
    export_copy(f"gm2{_operand}", [_GM_FRACTALS], [])
    export_copy(f"l12{_operand}", [_FRACTALS, _IMAGE], [overload(_MATRIX, _matrix), _IMAGE])
    export_copy(f"l12{_operand}_transpose", [], [overload(_MATRIX, _transposed_matrix)])
for _target, _cache in (("gm", "l2_cache_ctl"), ("l1", "")):
    export_copy(
        f"l0c2{_target}",
        [_result_form(f"{_SIZES} {_PRE_STAGE}")],
        [
            _result_form(f"{_SIZES} l2_cache_ctl {_STAGES}"),
            _result_form(f"{_SIZES} {_cache} {_SHORT_STAGES}"),
        ],
    )
export_copy(
    "l0c2ub",
    [],
    [
        _result_form(f"{_SIZES} dual_dst_ctl sub_blockid {_STAGES}"),
        _result_form(f"{_SIZES} sub_blockid dual_dst_ctl {_SHORT_STAGES}"),
    ],
)


def _taking_an_address(name: str, space: Space, copy: Form) -> None:
    """Some memories have no pointer type: a destination in them is a number."""

    def call(kernel: Kernel, dst: Tensor | int, src: Tensor, *args: Any, **named: Any) -> None:
        if not isinstance(dst, Tensor):
            dst = whole_memory(kernel, space, dst, src.dtype)
        copy(kernel, dst, src, *args, **named)

    FUNCTIONS[name] = call
    export_sync_twin(name)


def _scales(kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int) -> None:
    loads.load_scales(kernel, dst, src, LoadData2DMxParams(*numbers))


_SCALES = overload("x_start_pos y_start_pos x_step y_step src_stride dst_stride", _scales)
_taking_an_address("asc_copy_l12bt", Space.BIAS, FUNCTIONS["asc_copy_l12bt"])
_taking_an_address("asc_copy_l12l0a_mx", Space.L0A_MX, _SCALES)
_taking_an_address("asc_copy_l12l0b_mx", Space.L0B_MX, _SCALES)


@exported
def asc_copy_l12l0b_sparse(
    kernel: Kernel, dst: Tensor, src: Tensor, index: Tensor, start_index: int, repeat: int
) -> None:
    loads.load_data_with_sparse(kernel, dst, src, index, LoadData2DParams(start_index, repeat))


@exported
def asc_mmad_sparse(
    kernel: Kernel,
    c: Tensor,
    a: Tensor,
    b: Tensor,
    m: int,
    k: int,
    n: int,
    unit_flag: int,
    c_matrix_source: bool,
    c_matrix_init_val: bool,
) -> None:
    modes = unit_flag, False, c_matrix_source, c_matrix_init_val
    asc_mmad(kernel, c, a, b, m, k, n, *modes, variant="sparse")


@exported
def asc_mmad(
    kernel: Kernel,
    c_matrix: Tensor,
    a_matrix: Tensor,
    b_matrix: Tensor,
    left_height: int,
    n_dim: int,
    right_width: int,
    *modes: Any,
    **kind: Any,
) -> None:
    """`modes` are `unit_flag`, `k_direction_align` (on dav-3510 `disable_gemv`), `c_matrix_source`
    and `c_matrix_init_val`. dav-2201's longer overload adds three that have no effect."""
    if len(modes) == 7:
        modes = modes[2:4] + modes[5:]
    if len(modes) != 4:
        raise BadArgument(f"`asc_mmad` takes 10 or 13 arguments, not {len(modes) + 6}")
    params = MmadParams(left_height, right_width, n_dim)
    params.unit_flag, switch, params.cmatrix_source, params.cmatrix_init_val = modes
    setattr(params, "disable_gemv" if kernel.profile is DAV_3510 else "k_direction_align", switch)
    mmad.mmad(kernel, c_matrix, a_matrix, b_matrix, params, **kind)


@dataclass
class FillConfig:
    repeat: int = 0
    blk_num: int = 0
    dst_gap: int = 0


def _fill(kernel: Kernel, dst: Tensor, value: float, config: FillConfig, *, space: Space) -> None:
    """An integer is a pattern of 32 bits, and a float one of 16, whatever `dst` points to."""
    if dst.space is not space:
        raise BadArgument(f"`dst` is in {dst.space.name}, and must be in {space.name}")
    pattern = (
        UINT32 if isinstance(value, int) else dst.dtype if "bfloat" in dst.dtype.name else FLOAT16
    )
    params = InitConstValueParams(config.repeat, config.blk_num, config.dst_gap, value)
    loads.init_const_value(kernel, dst.at(dtype=pattern), params)


def _register_setter(name: str) -> Form:
    def write(kernel: Kernel, config: int) -> None:
        set_cube_registers(kernel, **{name: config & ALL_ONES})

    return write


@exported
def asc_set_l0c2gm_config(
    kernel: Kernel, relu_pre: int, quant_pre: int, enable_unit_flag: bool
) -> None:
    """`quant_pre` counts 128 bytes of the fixpipe buffer."""
    fixpipe.point_at_parameters(
        kernel, within("quant_pre", quant_pre, 0, 255) * 128, enable_unit_flag
    )


@exported
def asc_set_hf32_round_mode(kernel: Kernel, hf32_round_mode: int) -> None:
    """0 rounds ties away from zero, and 1 to even."""
    mmad.set_hf32_trans_mode(kernel, not hf32_round_mode)


FUNCTIONS.update(
    asc_mmad_s4=partial(asc_mmad, int4=True),
    asc_mmad_mx=partial(asc_mmad, variant="mx"),
    asc_fill_l1=partial(_fill, space=Space.L1),
    asc_fill_l0a=partial(_fill, space=Space.L0A),
    asc_fill_l0b=partial(_fill, space=Space.L0B),
    asc_set_gm2l1_nz_para=_register_setter("nz_layout"),
    asc_set_gm2l1_pad=partial(padded.set_pad_value, dtype=UINT32),
    asc_set_l13d_fmatrix=_register_setter("fmatrix"),
    asc_set_l13d_fmatrix_b=_register_setter("fmatrix_b"),
    asc_set_l13d_rpt=_register_setter("load3d_repeat"),
    asc_set_l13d_padding=partial(images.set_load_data_padding_value, dtype=UINT32),
    asc_set_l13d_size=images.set_load_data_boundary,
    asc_set_l0c2gm_nz2nd=fixpipe.set_fixpipe_nz2nd_flag,
    asc_set_l0c_copy_nz_para=fixpipe.set_fixpipe_nz2nd_flag,
    asc_set_l0c_copy_params=fixpipe.set_fixpipe_nz2nd_flag,
    asc_set_l0c_copy_prequant=fixpipe.set_fix_pipe_pre_quant_flag,
    asc_enable_hf32=partial(mmad.set_hf32_mode, hf32_mode=True),
    asc_set_fp32_mode=partial(mmad.set_hf32_mode, hf32_mode=False),
    asc_disable_hf32=partial(mmad.set_hf32_mode, hf32_mode=False),
    asc_disable_hif8=partial(set_cube_registers, hifloat8=0),
    asc_enable_hf32_trans=mmad.set_hf32_trans_mode,
    asc_set_mmad_direction_m=partial(mmad.set_mm_layout_transform, mm_layout_mode=False),
    asc_set_mmad_direction_n=partial(mmad.set_mm_layout_transform, mm_layout_mode=True),
    asc_enable_hif8=partial(set_cube_registers, hifloat8=1),
    asc_enable_fp8=partial(set_cube_registers, hifloat8=0),
)
for (
    _name
) in "mmad mmad_s4 mmad_mx mmad_sparse copy_l12l0b_sparse fill_l1 fill_l0a fill_l0b".split():
    export_sync_twin(f"asc_{_name}")
