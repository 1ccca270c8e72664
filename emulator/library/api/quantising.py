"""Casts that scale, and the scales that they use. The library keeps where their table is."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from emulator.library.api.shapes import (
    CONST_MASK_BITS,
    SET_MASK,
    SIGNED_MASK,
    UNARY_STRIDES,
    UNSIGNED_COUNT,
    c_forms,
    c_vector,
    counted,
    masked_in_reserve,
    ub_pointer,
)
from emulator.library.forms.declaring import api, form
from emulator.library.forms.parameters import (
    BOOL,
    FLOAT,
    HALF,
    I16,
    U64,
    R,
    T,
    array,
    in_ub,
    structure,
)
from emulator.library.forms.types import (
    Types,
)
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import special
from emulator.library.vector.params import (
    VdeqInfo,
)

_TO_BYTES = "i16>i8 i16>u8"
_TYPES = Types(f"{_TO_BYTES} i32>f16", f"{_TO_BYTES} i32>f16", "", _TO_BYTES)

_OPERANDS, _FLAGS = (
    (in_ub("dst", R), in_ub("src")),
    (BOOL("is_vec_deq", True), BOOL("half_block", True)),
)
_FORMS = (
    counted(special.quantise, *_OPERANDS, count=UNSIGNED_COUNT, templates=(R, T, *_FLAGS)),
    *masked_in_reserve(
        special.quantise,
        *_OPERANDS,
        after=UNARY_STRIDES,
        length=SIGNED_MASK,
        bits=CONST_MASK_BITS,
        templates=(R, T, SET_MASK, *_FLAGS),
    ),
)
api("CastDeq", _FORMS, py=True, types=_TYPES, direct=True)
api("CastDequant", _FORMS, types=_TYPES, direct=True)

for _kind in "deq", "vdeq":
    for _half in "hl":
        _lower = partial(special.quantise, is_vec_deq=_kind == "vdeq", half_block=_half == "h")
        c_vector(
            f"asc_{_kind}_int162b8_{_half}",
            c_forms(_lower, ub_pointer("dst", R), ub_pointer("src")),
            types=Types(_TO_BYTES, _TO_BYTES),
            direct=True,
        )


def _set_table(
    kernel: Kernel,
    tmp: Tensor,
    scale_arr: Sequence[float],
    offset_arr: Sequence[int],
    sign_mode_arr: Sequence[bool],
) -> None:
    special.set_deq_table(kernel, tmp, VdeqInfo(scale_arr, offset_arr, sign_mode_arr))


_ONE_SCALE = (
    form(special.set_deq_scale, HALF("scale")),
    form(
        special.set_deq_scale,
        FLOAT("scale"),
        I16("offset").optional_in_python(0),
        BOOL("sign_mode").optional_in_python(False),
    ),
)
_INFO = structure("vdeq_info", VdeqInfo).by_reference
api(
    "SetDeqScale",
    _ONE_SCALE,
    form(special.set_deq_table, in_ub("vdeq"), _INFO, templates=(T,)),
    py=True,
    direct=True,
)
_COLUMNS = FLOAT("scale_arr"), I16("offset_arr"), BOOL("sign_mode_arr")
c_vector(
    "asc_set_deq_scale",
    _ONE_SCALE,
    form(
        _set_table,
        ub_pointer("tmp", U64),
        *(array(each, special.TABLE_ENTRIES) for each in _COLUMNS),
    ),
    synced=False,
    direct=True,
)
