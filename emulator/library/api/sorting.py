"""Sorting, merging and region proposals. A merge is direct, since its tensors come in a list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from emulator.isa.overlap import Overlap
from emulator.library.api.shapes import (
    c_vector,
    ub_pointer,
)
from emulator.library.forms.declaring import Form, api, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    U8,
    U16,
    U32,
    T,
    array,
    dtype_of,
    in_ub,
    structure,
)
from emulator.library.forms.types import (
    FLOATS,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import sort
from emulator.library.vector.params import (
    MrgSort4Info,
    MrgSortSrcList,
)
from emulator.machine.dtypes import FLOAT32, DType

F = FLOATS
_PAIRS, _PROPOSALS = Types(F, F, F), Types("", "", "", F, "f16")
_REPEAT_TIME = I32("repeat_time")


def _sorting(name: str, *forms: Form, types: Types, **shared: Any) -> None:
    api(name, forms, py=True, types=types, templates=(T,), core="vector", **shared)


_sorting(
    "Sort32",
    form(sort.sort32, in_ub("dst"), in_ub("src0"), in_ub("src1", U32), _REPEAT_TIME),
    types=_PAIRS,
)
_sorting(
    "Sort",
    form(
        sort.sort,
        in_ub("dst"),
        in_ub("concat"),
        in_ub("index", U32),
        in_ub("tmp").mutable,
        _REPEAT_TIME,
        templates=(T, BOOL("is_full_sort").optional_in_python(False)),
    ),
    types=Types(F, F, F, F),
    overlap=Overlap.APART,
)
_TENSORS = in_ub("dst"), in_ub("src"), _REPEAT_TIME
_sorting("RpSort16", form(sort.rp_sort16, *_TENSORS), types=_PROPOSALS)
_sorting(
    "ProposalConcat", form(sort.proposal_concat, *_TENSORS, I32("mode_number")), types=_PROPOSALS
)
_sorting(
    "ProposalExtract", form(sort.proposal_extract, *_TENSORS, I32("mode_number")), types=_PROPOSALS
)

_LISTS = structure("sort_list", MrgSortSrcList, "MrgSortSrcList<T>").by_reference.may_point_nowhere
_INFO = structure("params", MrgSort4Info).by_reference
_sorting(
    "MrgSort",
    form(sort.mrg_sort, in_ub("dst"), _LISTS, _INFO),
    # C++ has this one in shorthands.h, since it may leave `sorted_num` as it is.
    form(
        sort.mrg_sort_counting,
        in_ub("dst"),
        _LISTS,
        array(U16("element_count_list"), 4),
        array(U32("sorted_num"), 4).optional(None).ignored,
        U16("valid_bit"),
        _REPEAT_TIME,
        BOOL("is_exhausted_suspension", False),
        types=_PAIRS | _PROPOSALS,
        cpp=False,
    ),
    types=_PAIRS,
    overlap=Overlap.APART,
    direct=True,
)
_sorting(
    "MrgSort4",
    form(sort.mrg_sort4, in_ub("dst"), _LISTS.named("src"), _INFO),
    types=_PROPOSALS,
    overlap=Overlap.APART,
    direct=True,
)
api(
    "GetMrgSortResult",
    form(sort.get_mrg_sort_result, *(U16(f"list{n}").output for n in (1, 2, 3, 4))),
    py=True,
)


def _sort_offset(kernel: Issuer, elem_offset: int, dtype: DType) -> int:
    return sort.get_sort_len(kernel, elem_offset, dtype)


_RECORDS = (dtype_of().optional(FLOAT32),)
api(
    "GetSortLen",
    form(sort.get_sort_len, U32("elem_count"), templates=_RECORDS, returns=U32),
    py=True,
)
api(
    "GetSortOffset",
    form(_sort_offset, U32("elem_offset"), templates=_RECORDS, returns=U32),
    py=True,
)


def _c_sort(kernel: Issuer, repeat: int, **pointers: Tensor) -> None:
    sort.sort32(kernel, repeat_time=repeat, **pointers)


_LENGTHS = [U16(f"element_length_{n}") for n in range(4)]


def _c_merge(
    kernel: Kernel,
    dst: Tensor,
    src: Sequence[Any],
    repeat: int,
    if_exhausted_suspension: bool,
    valid_bit: int,
    **lengths: int,
) -> None:
    in_order = [lengths[each.name] for each in _LENGTHS]
    params = MrgSort4Info(in_order, if_exhausted_suspension, valid_bit, repeat)
    lists: list[Any] = [*src, *[None] * 4]
    sort.mrg_sort(kernel, dst, MrgSortSrcList(*lists[:4]), params)


c_api(
    "asc_bitsort",
    form(_c_sort, ub_pointer("dst"), ub_pointer("src0"), ub_pointer("src1", U32), I32("repeat")),
    synced=True,
    types=_PAIRS,
    core="vector",
)
c_api(
    "asc_mrgsort4",
    form(
        _c_merge,
        ub_pointer("dst"),
        array(ub_pointer("src").optional(None), 4).may_point_nowhere,
        U8("repeat"),
        *_LENGTHS,
        BOOL("if_exhausted_suspension"),
        U8("valid_bit"),
    ),
    synced=True,
    types=_PAIRS,
    core="vector",
    overlap=Overlap.APART,
    direct=True,
)
c_vector(
    "asc_get_vms4_sr",
    form(sort.get_mrg_sort_result, array(U16("sorted_num"), 4).output),
    synced=False,
)
