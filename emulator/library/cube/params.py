"""The parameter structures and enumerations of the cube's calls, with pyasc's field names."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from emulator.library.structure import Structure

QuantModes = IntEnum(
    "QuantModes",
    """NoQuant F322F16 F322BF16 DEQF16 VDEQF16 QF322B8_PRE VQF322B8_PRE REQ8 VREQ8
    QF322FP8_PRE VQF322FP8_PRE QF322HIF8_PRE VQF322HIF8_PRE QF322HIF8_PRE_HYBRID
    VQF322HIF8_PRE_HYBRID QS322BF16_PRE VQS322BF16_PRE QF322F16_PRE VQF322F16_PRE
    QF322BF16_PRE VQF322BF16_PRE QF322F32_PRE VQF322F32_PRE""",
    start=0,
)
"""pyasc's numbers, which end at VREQ8; dav-3510's further modes follow."""


class CO2Layout(IntEnum):
    NZ = 0
    ROW_MAJOR = 1
    COLUMN_MAJOR = 2


class FmatrixMode(IntEnum):
    FMATRIX_LEFT = 0
    FMATRIX_RIGHT = 1


class InitConstValueParams(Structure):
    repeat_times: int = 0
    block_num: int = 0
    dst_gap: int = 0
    init_value: float = 0


class LoadData2DParams(Structure):
    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    sid: int = 0
    dst_gap: int = 0
    if_transpose: bool = False
    addr_mode: int = 0


class LoadData2DParamsV2(Structure):
    m_start_position: int = 0
    k_start_position: int = 0
    m_step: int = 0
    k_step: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    if_transpose: bool = False
    sid: int = 0


class LoadData2DMxParams(Structure):
    x_start_position: int = 0
    y_start_position: int = 0
    x_step: int = 0
    y_step: int = 0
    src_stride: int = 0
    dst_stride: int = 0


class LoadData2dTransposeParams(Structure):
    start_index: int = 0
    repeat_times: int = 1
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    addr_mode: int = 0


class LoadData2dTransposeParamsV2(Structure):
    start_index: int = 0
    repeat_times: int = 0
    src_stride: int = 0
    dst_gap: int = 0
    dst_frac_gap: int = 0
    src_frac_gap: int = 0
    addr_mode: int = 0


class LoadData3DParamsV2(Structure):
    pad_list: Sequence[int] = (0, 0, 0, 0)
    """Left, right, top, bottom."""
    l1_h: int = 1
    l1_w: int = 1
    channel_size: int = 1
    k_extension: int = 1
    m_extension: int = 1
    k_start_pt: int = 0
    m_start_pt: int = 0
    stride_w: int = 1
    stride_h: int = 1
    filter_w: int = 1
    filter_h: int = 1
    dilation_filter_w: int = 1
    dilation_filter_h: int = 1
    en_transpose: bool = False
    pad_value: float = 0
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False
    en_small_k: bool = False


class LoadData3DParamsV2Pro(Structure):
    channel_size: int = 0
    en_transpose: bool = False
    en_small_k: bool = False
    filter_size_w: bool = False
    filter_size_h: bool = False
    f_matrix_ctrl: bool = False
    ext_config: int = 0
    filter_config: int = 0x10101010101


class IsResetLoad3dConfig(Structure):
    is_set_f_matrix: bool = True
    is_set_padding: bool = True


class LoadDataRepeatParam(Structure):
    repeat_time: int = 1
    repeat_stride: int = 0
    repeat_mode: int = 0
    dst_stride: int = 0


class MmadParams(Structure):
    m: int = 0
    n: int = 0
    k: int = 0
    is_bias: bool = False
    fm_offset: int = 0
    en_ssparse: bool = False
    en_winograd_a: bool = False
    en_winograd_b: bool = False
    """The vendor's library ignores this field and the three before it."""
    unit_flag: int = 0
    cmatrix_source: bool = False
    cmatrix_init_val: bool = True
    k_direction_align: bool = False
    disable_gemv: bool = False


class FixpipeConfig(Structure):
    layout: int = CO2Layout.ROW_MAJOR
    is_to_ub: bool = False

    @classmethod
    def cfg_nz(cls) -> FixpipeConfig:
        return cls(CO2Layout.NZ)

    @classmethod
    def cfg_row_major(cls) -> FixpipeConfig:
        return cls(CO2Layout.ROW_MAJOR)

    @classmethod
    def cfg_column_major(cls) -> FixpipeConfig:
        return cls(CO2Layout.COLUMN_MAJOR)


class FixpipeParamsV220(Structure):
    n_size: int = 0
    m_size: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    quant_pre: int = 0
    deq_scalar: int = 0
    nd_num: int = 1
    src_nd_stride: int = 0
    dst_nd_stride: int = 0
    relu_en: bool = False
    unit_flag: int = 0
    is_channel_split: bool = False


class Nz2NdParams(Structure):
    nd_num: int = 1
    src_nd_stride: int = 0
    dst_nd_stride: int = 0


class Nz2DnParams(Structure):
    dn_num: int = 1
    src_nz_matrix_stride: int = 0
    dst_dn_matrix_stride: int = 0
    src_nz_c0_stride: int = 0


class FixpipeParamsArch3510(Structure):
    n_size: int = 0
    m_size: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    quant_pre: int = 0
    deq_scalar: int = 0
    relu_en: bool = False
    unit_flag: int = 0
    params: Nz2NdParams | Nz2DnParams | None = None
    dual_dst_ctl: int = 0
    sub_block_id: int = 0
    is_channel_split: bool = False


class DataCopyCO12DstParams(Structure):
    n_size: int = 0
    m_size: int = 0
    dst_stride: int = 0
    src_stride: int = 0
    quant_pre: int = 0
    relu_pre: int = 0
    channel_split: bool = False
    nz2nd_en: bool = False
    unit_flag: int = 0
    clip_relu_pre: int = 0
    elt_wise_op: int = 0
