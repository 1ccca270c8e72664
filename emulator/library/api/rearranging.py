"""Broadcasting blocks, transposing and interleaving."""

from __future__ import annotations

from functools import partial

from emulator.isa.overlap import Overlap
from emulator.isa.vector.rearrange import ROWS
from emulator.library.api.shapes import (
    REPEATS,
    c_vector,
    ub_pointer,
)
from emulator.library.forms.declaring import api, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    U8,
    U16,
    U64,
    Parameter,
    T,
    array,
    choice,
    dtype_of,
    in_ub,
    structure,
)
from emulator.library.forms.types import (
    ALL,
    INTS_16,
    MOVED,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import rearrange
from emulator.library.vector.params import (
    BrcbRepeatParams,
    TransDataTo5HDParams,
    TransposeParamsExt,
)
from emulator.machine.dtypes import UNSIGNED, DType

_BRCB = Types(ALL, f"{MOVED} b16", "", MOVED)
api(
    "Brcb",
    form(
        rearrange.brcb,
        in_ub("dst"),
        in_ub("src0"),
        REPEATS,
        structure("repeat_params", BrcbRepeatParams).by_reference,
        templates=(T,),
    ),
    py=True,
    types=_BRCB,
    overlap=Overlap.APART,
    core="vector",
)


def _c_brcb(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    dst_block_stride: int,
    dst_repeat_stride: int,
    repeat: int,
) -> None:
    params = BrcbRepeatParams(dst_block_stride, dst_repeat_stride)
    rearrange.brcb(kernel, dst, src, repeat, params, resets_mask=False)


_POINTERS = ub_pointer("dst"), ub_pointer("src")
c_vector(
    "asc_brcb",
    form(_c_brcb, *_POINTERS, *U16.each("dst_block_stride dst_repeat_stride"), U8("repeat")),
    types=_BRCB,
    overlap=Overlap.APART,
    core="vector",
)

_HALVES, _TENSORS = f"{INTS_16} f16", (in_ub("dst"), in_ub("src"))
api(
    "Transpose",
    form(rearrange.transpose, *_TENSORS, types=Types.everywhere(_HALVES)),
    form(
        rearrange.transpose_as,
        *_TENSORS,
        in_ub("shared_tmp_buffer", U8).optional(None).ignored,
        structure("params", TransposeParamsExt).by_reference,
        types=Types(*[f"{MOVED} i8 u8"] * 4, _HALVES),
    ),
    py=True,
    templates=(T,),
    overlap=Overlap.IN_PLACE,
    core="vector",
)
c_api(
    "asc_transpose",
    form(rearrange.transpose, *_POINTERS, overlap=Overlap.IN_PLACE),
    synced=True,
    types=Types.everywhere(_HALVES),
    core="vector",
)

_LISTS = "dst_or_list", "src_or_list"
_PARAMS, _POINTEE = (
    structure("params", TransDataTo5HDParams).by_reference,
    dtype_of().optional(None),
)
_TENSORS_OR_ADDRESSES = (array(Parameter(name, "", "object"), ROWS) for name in _LISTS)
api(
    "TransDataTo5HD",
    form(
        rearrange.trans_data_to_5hd,
        *(array(in_ub(name), ROWS) for name in _LISTS),
        _PARAMS,
        python=False,
    ),
    form(
        rearrange.trans_data_to_5hd,
        *(array(U64(name), ROWS) for name in _LISTS),
        _PARAMS,
        python=(*_TENSORS_OR_ADDRESSES, _PARAMS, _POINTEE),
    ),
    form(rearrange.trans_data_to_5hd, *(in_ub(name, U64) for name in _LISTS), _PARAMS),
    py="trans_data_to_5hd",
    templates=(_POINTEE,),
    core="vector",
    direct=True,
)


def _register(name: str) -> Parameter:
    return choice(name, None, "ub_addr8_t")


def _c_transpose_blocks(
    kernel: Kernel,
    dst: int,
    src: int,
    repeat: int,
    dst_stride: int,
    src_stride: int,
    dtype: DType,
    dst_high_half: bool = False,
    src_high_half: bool = False,
) -> None:
    blocks = kernel.part(rearrange.AddressRegisters)
    params = TransDataTo5HDParams(dst_high_half, src_high_half, repeat, dst_stride, src_stride)
    rearrange.trans_data_to_5hd(kernel, blocks.pair(dst), blocks.pair(src), params, dtype)


c_api(
    "asc_set_va_reg",
    form(rearrange.set_address_register, _register("addr"), array(ub_pointer("src_array"), 8)),
    direct=True,
)
for _size in 1, 2, 4:
    _halves = BOOL.each("dst_high_half src_high_half") if _size == 1 else ()
    c_api(
        f"asc_transto5hd_b{8 * _size}",
        form(
            partial(_c_transpose_blocks, dtype=UNSIGNED[_size]),
            _register("dst"),
            _register("src"),
            U8("repeat"),
            *U16.each("dst_stride src_stride"),
            *(each.optional_in_python(False) for each in _halves),
        ),
        synced=True,
        core="vector",
        direct=True,
    )

_DESTINATIONS = in_ub("dst0"), in_ub("dst1")
_TWO_SOURCES = *_DESTINATIONS, in_ub("src0"), in_ub("src1"), I32("count")
api(
    "Interleave",
    form(rearrange.interleave, *_TWO_SOURCES),
    templates=(T,),
    overlap=Overlap.APART,
    types=Types(ALL),
    core="vector",
)
api(
    "DeInterleave",
    form(rearrange.de_interleave, *_TWO_SOURCES),
    form(rearrange.de_interleave_halves, *_DESTINATIONS, in_ub("src"), I32("count")),
    templates=(T,),
    overlap=Overlap.APART,
    types=Types(ALL),
    core="vector",
)
