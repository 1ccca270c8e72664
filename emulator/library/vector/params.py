"""The enumerations and parameter structures of vector calls, with the vendor's values."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum

from emulator.isa.vector.rounding import RoundMode as RoundMode
from emulator.library.structure import Structure
from emulator.library.tensor import Tensor


class CMPMODE(IntEnum):
    LT = 0
    GT = 1
    EQ = 2
    LE = 3
    GE = 4
    NE = 5


class SelMode(IntEnum):
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class ReduceOrder(IntEnum):
    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class ReduceType(IntEnum):
    SUM = 0
    MAX = 1
    MIN = 2


class GatherMaskMode(IntEnum):
    DEFAULT = 0


class TransposeType(IntEnum):
    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12


class BinaryRepeatParams(Structure):
    dst_blk_stride: int = 1
    src0_blk_stride: int = 1
    src1_blk_stride: int = 1
    dst_rep_stride: int = 8
    src0_rep_stride: int = 8
    src1_rep_stride: int = 8


class UnaryRepeatParams(Structure):
    dst_blk_stride: int = 1
    src_blk_stride: int = 1
    dst_rep_stride: int = 8
    src_rep_stride: int = 8


class BinaryConfig(Structure):
    scalar_tensor_index: int = 1
    """Which of two tensors stands for a scalar."""


class CopyRepeatParams(Structure):
    dst_stride: int = 0
    src_stride: int = 0
    dst_repeat_size: int = 0
    src_repeat_size: int = 0


class BrcbRepeatParams(Structure):
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


class GatherRepeatParams(Structure):
    dst_blk_stride: int = 1
    dst_rep_stride: int = 8


class GatherMaskParams(Structure):
    src0_block_stride: int = 1
    repeat_times: int = 1
    src0_repeat_stride: int = 0
    src1_repeat_stride: int = 0


class TransDataTo5HDParams(Structure):
    dst_high_half: bool = False
    src_high_half: bool = False
    repeat_times: int = 1
    dst_rep_stride: int = 0
    src_rep_stride: int = 0


class TransposeParamsExt(Structure):
    n_size: int = 0
    c_size: int = 0
    h_size: int = 0
    w_size: int = 0
    transpose_type: int = TransposeType.TRANSPOSE_ND2ND_B16


class VdeqInfo(Structure):
    scale: Sequence[float]
    offset: Sequence[int]
    sign_mode: Sequence[bool]


class MrgSort4Info(Structure):
    element_lengths: Sequence[int]
    if_exhausted_suspension: bool = False
    valid_bit: int = 15
    repeat_times: int = 1


class MrgSortSrcList(Structure):
    src1: Tensor
    src2: Tensor
    src3: Tensor | None = None
    src4: Tensor | None = None
