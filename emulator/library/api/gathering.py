"""Gathering and scattering, index vectors and bilinear interpolation."""

from __future__ import annotations

from typing import Any

from emulator.isa.overlap import Overlap
from emulator.isa.vector.lanes import Stride
from emulator.library.api.shapes import (
    CONST_MASK_BITS,
    MASK,
    MASK_BITS,
    REPEATS,
    UNSIGNED_COUNT,
    c_counted,
    c_repeated,
    c_vector,
    counted,
    destination_strides,
    masked,
    ub_pointer,
)
from emulator.library.forms.declaring import Form, Lowering, api, form
from emulator.library.forms.parameters import (
    BOOL,
    I64,
    U8,
    U16,
    U32,
    U64,
    Parameter,
    T,
    U,
    choice,
    in_ub,
    scalar,
    structure,
)
from emulator.library.forms.types import (
    ALL,
    FLOATS,
    MOVED,
    NUMBERS,
    ON_3510,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import gather, special
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import (
    GatherMaskParams,
    GatherRepeatParams,
)

_GATHER = Types(ALL, f"{MOVED} b16", f"{MOVED} i8 u8", MOVED)
_GATHERB = Types(ALL, "u16 u32", f"{MOVED} b16 i8 u8 i64")
_GATHER_MASK = Types(f"{MOVED} b16 i8 u8", f"{MOVED} b16", MOVED, MOVED)


def _by_offsets(lower: Lowering, side: str, stride: Parameter, bits: int) -> list[Form]:
    """They are direct, since an offset may reach to the end of its tensor's buffer."""

    def repeats(number: int, step: int) -> tuple[int, tuple[Stride, ...]]:
        return number, (extents.stride(1, step, "the", (16, bits)),)

    operands = in_ub("dst"), in_ub("src"), in_ub(f"{side}_offset", U32), U32(f"{side}_base")
    return [
        counted(lower, *operands, count=UNSIGNED_COUNT, direct=True),
        *masked(
            lower,
            *operands,
            after=(REPEATS, stride),
            repeats=repeats,
            bits=CONST_MASK_BITS,
            templates=(T,),
            direct=True,
        ),
    ]


api(
    "Gather",
    _by_offsets(gather.gather, "src", U16("dst_rep_stride"), 16),
    py=True,
    types=_GATHER,
    overlap=Overlap.APART,
)
api(
    "Scatter",
    _by_offsets(gather.scatter, "dst", U8("src_rep_stride"), 8),
    py=True,
    types=Types(ALL, "", f"{MOVED} i8 u8", f"{FLOATS} u16 u32"),
    overlap=Overlap.IN_PLACE | Overlap.WRITES_APART,
)
api(
    "Gatherb",
    form(
        gather.gatherb,
        in_ub("dst"),
        in_ub("src0"),
        in_ub("offset", U32),
        REPEATS,
        structure("repeat_params", GatherRepeatParams).by_reference,
        templates=(T,),
    ),
    py=True,
    types=_GATHERB,
    overlap=Overlap.APART,
    core="vector",
    direct=True,
)


def _c_gather(kernel: Kernel, dst_repeat_stride: int, repeat: int, **pointers: Any) -> None:
    strides = (extents.stride(1, dst_repeat_stride, "dst", (16, 16)),)
    gather.gather(kernel, extent=Extent(repeats=repeat, strides=strides), **pointers)


def _c_gather_blocks(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    src_offset: Tensor,
    dst_repeat_stride: int,
    dst_block_stride: int,
    repeat: int,
) -> None:
    params = GatherRepeatParams(dst_block_stride, dst_repeat_stride)
    gather.gatherb(kernel, dst, src, src_offset, repeat, params, resets_mask=False)


_POINTERS = ub_pointer("dst"), ub_pointer("src"), ub_pointer("src_offset", U32)
c_vector(
    "asc_gather",
    c_counted(gather.gather, *_POINTERS),
    form(_c_gather, *_POINTERS, U16("dst_repeat_stride"), U8("repeat"), core="vector"),
    types=_GATHER,
    overlap=Overlap.IN_PLACE,
    direct=True,
)
c_vector(
    "asc_gather_datablock",
    form(
        _c_gather_blocks, *_POINTERS, U16("dst_repeat_stride"), U8("dst_block_stride"), U8("repeat")
    ),
    types=_GATHERB,
    overlap=Overlap.IN_PLACE,
    core="vector",
    direct=True,
)


def _gather_mask(pattern: Parameter, *elements: str) -> Form:
    version = choice("gather_mask_mode", None, "GatherMaskMode")
    return form(
        gather.gather_mask,
        in_ub("dst"),
        in_ub("src0"),
        pattern,
        BOOL("reduce_mode"),
        U32("mask"),
        structure("params", GatherMaskParams).by_reference,
        U64("kept").output,
        templates=(*elements, version.optional(0, "GatherMaskMode::VERSION_V2").ignored),
    )


api(
    "GatherMask",
    _gather_mask(in_ub("src1_pattern", U), T, U),
    _gather_mask(U8("src1_pattern"), T).but(reserve=ON_3510),
    py=True,
    types=_GATHER_MASK,
    core="vector",
    reads=True,
)
_KEPT = form(gather.get_gather_mask_remain_count, returns=I64, reads=True)
api("GetGatherMaskRemainCount", _KEPT.but(python_returns=U64), py=True)
c_vector("asc_get_rsvd_count", _KEPT, synced=False)


def _compact_counted(
    kernel: Issuer, dst: Tensor, src0: Tensor, src1: Tensor, extent: Extent
) -> None:
    gather.compact(kernel, dst, src0, src1, extent.count, GatherMaskParams())
    extents.after_count(kernel, extent)


def _compact_repeated(
    kernel: Issuer,
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    repeat: int,
    src0_block_stride: int,
    pattern_mode: int,
    src0_repeat_stride: int,
    src1_repeat_stride: int,
) -> None:
    params = GatherMaskParams(src0_block_stride, repeat, src0_repeat_stride, src1_repeat_stride)
    registers, pattern = kernel.registers, pattern_mode or src1
    if registers.field("mask_mode"):
        length = registers.mask_low & 0xFFFFFFFF
        gather.compact(kernel, dst, src0, pattern, length, params, ("mask_mode", "mask_low"))
    else:
        gather.compact(kernel, dst, src0, pattern, None, params)


def _squeeze(kernel: Issuer, dst: Tensor, src0: Tensor, src1: Tensor, extent: Extent) -> None:
    _, source, bits = extent.strides
    params = GatherMaskParams(source.block, extent.repeats, source.repeat, bits.repeat)
    gather.compact(kernel, dst, src0, src1, None, params)


_WITH_BITS = ub_pointer("dst"), ub_pointer("src0"), ub_pointer("src1", U)
c_vector(
    "asc_reduce",
    c_counted(_compact_counted, *_WITH_BITS),
    form(
        _compact_repeated,
        *_WITH_BITS,
        U16("repeat"),
        U8("src0_block_stride"),
        U8("pattern_mode").optional_in_python(0),
        U16("src0_repeat_stride").optional_in_python(8),
        U8("src1_repeat_stride").optional_in_python(8),
        core="vector",
    ),
    types=_GATHER_MASK,
)
c_vector("asc_squeeze", c_repeated(_squeeze, *_WITH_BITS), types=_GATHER_MASK)

_FIRST = scalar("first_value").by_reference
api(
    "CreateVecIndex",
    counted(special.create_vec_index, in_ub("dst"), _FIRST, count=UNSIGNED_COUNT),
    masked(
        special.create_vec_index,
        in_ub("dst").mutable,
        _FIRST,
        after=(REPEATS, U16("dst_blk_stride"), U8("dst_rep_stride")),
        repeats=destination_strides,
        templates=(T,),
    ),
    types=Types(f"{NUMBERS} i8 i64", NUMBERS, NUMBERS, NUMBERS),
)

api(
    "BilinearInterpolation",
    (
        form(
            gather.bilinear_interpolation,
            in_ub("dst"),
            in_ub("src0"),
            in_ub("src0_offset", U32),
            in_ub("src1"),
            mask,
            U8("h_repeat"),
            BOOL("repeat_mode"),
            U16("dst_blk_stride"),
            U16("v_r_offset"),
            U8("v_repeat"),
            in_ub("shared_tmp_buffer", U8).ignored,
            templates=(T,),
        )
        for mask in (MASK, MASK_BITS)
    ),
    py=True,
    types=Types("f16", "f16", "", "f16"),
    overlap=Overlap.SOURCES_APART | Overlap.WRITES_APART,
    core="vector",
    direct=True,
)
