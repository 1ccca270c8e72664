"""The parameter structures of copies, with pyasc's field names."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import ClassVar

from msgspec import defstruct, field

from emulator.library.refusals import within
from emulator.library.structure import Structure
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK

U8, U12, U16, U21, U32, U40 = ((1 << bits) - 1 for bits in (8, 12, 16, 21, 32, 40))
"""The largest value of a field of so many bits."""


def check_fields(params: object, **largest: int) -> None:
    """Refuse a structure with a field that is negative or above its limit."""
    for name, limit in largest.items():
        within(name, getattr(params, name), 0, limit)


class PaddingMode(IntEnum):
    Normal = 0
    Compact = 1


class DataCopyMVType(IntEnum):
    UB_TO_OUT = 0
    OUT_TO_UB = 1


class BlockMode(IntEnum):
    BLOCK_MODE_NORMAL = 0
    BLOCK_MODE_MATRIX = 1
    BLOCK_MODE_VECTOR = 2
    BLOCK_MODE_SMALL_CHANNEL = 3
    BLOCK_MODE_DEPTHWISE = 4


DeqScale = IntEnum("DeqScale", "DEQ_NONE DEQ VDEQ DEQ8 VDEQ8 DEQ16 VDEQ16", start=0)
pad_t = IntEnum("pad_t", ["PAD_NONE", *(f"PAD_MODE{n}" for n in range(1, 9))], start=0)  # type: ignore[misc]


class DataCopyParams(Structure):
    """The two strides are gaps, from the end of one block to the start of the next."""

    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0


class DataCopyExtParams(Structure):
    block_count: int = 1
    block_len: int = 0
    src_stride: int = 0
    dst_stride: int = 0
    rsv: int = 0


class DataCopyPadParams(Structure):
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: int = 0
    """The element's bits."""


class DataCopyPadExtParams(Structure):
    dtype: DType | None = None
    is_pad: bool = False
    left_padding: int = 0
    right_padding: int = 0
    padding_value: float = 0


class DataCopyEnhancedParams(Structure):
    block_mode: int = 0
    deq_scale: int = 0
    deq_value_in: int = 0
    sid_store_mode_in: int = 0
    is_relu_in: bool = False
    pad_mode_in: int = 0
    pad_value_in: int = 0


class Nd2NzParams(Structure):
    nd_num: int = 0
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 0
    src_d_value: int = 0
    dst_nz_c0_stride: int = 0
    dst_nz_n_stride: int = 0
    dst_nz_matrix_stride: int = 0


class Dn2NzParams(Structure):
    dn_num: int = 0
    n_value: int = 0
    d_value: int = 0
    src_dn_matrix_stride: int = 0
    src_d_value: int = 0
    dst_nz_c0_stride: int = 0
    dst_nz_n_stride: int = 0
    dst_nz_matrix_stride: int = 0


class Nz2NdParamsFull(Structure):
    nd_num: int = 1
    n_value: int = 0
    d_value: int = 0
    src_nd_matrix_stride: int = 1
    src_n_stride: int = 0
    dst_d_stride: int = 0
    dst_nd_matrix_stride: int = 1


class SliceInfo(Structure):
    start_index: int = 0
    end_index: int = BLOCK - 1
    stride: int = 0
    burst_len: int = BLOCK
    shape_value: int = 0


class LoopModeParams(Structure):
    loop1_size: int = 0
    loop2_size: int = 0
    loop1_src_stride: int = 0
    loop1_dst_stride: int = 0
    loop2_src_stride: int = 0
    loop2_dst_stride: int = 0


class NdDmaLoopInfo(Structure):
    loop_src_stride: Sequence[int] = ()
    loop_dst_stride: Sequence[int] = ()
    loop_size: Sequence[int] = ()
    loop_lp_size: Sequence[int] = ()
    loop_rp_size: Sequence[int] = ()


class NdDmaParams(Structure):
    loop_info: NdDmaLoopInfo = field(default_factory=NdDmaLoopInfo)
    constant_value: float = 0


class NdDmaConfig(Structure):
    UNSET: ClassVar[int] = U16
    is_nearest_value_mode: bool = False
    loop_lp_size: int = U16
    loop_rp_size: int = U16
    """Unless `UNSET`, the padding of every dimension."""
    asc_optimize: bool = False


PadCounts = defstruct(
    "asc_ndim_pad_count_config",
    [(f"loop{level}_{side}_count", int, 0) for level in range(1, 5) for side in ("lp", "rp")],
    bases=(Structure,),
    module=__name__,
)
