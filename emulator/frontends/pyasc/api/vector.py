"""Vector operations, under upstream's names, keywords and overloads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.pyasc.calls import api, params
from emulator.frontends.pyasc.scalars import Scalar
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import params as structures
from emulator.library.vector import (
    rearrange,
    sort,
)
from emulator.library.vector.params import MrgSortSrcList
from emulator.machine.dtypes import UINT16, UINT32, DType


def mrg_sort(kernel: Kernel, *args: Any, **kwargs: Any) -> None:
    has_params = len(args) + len(kwargs) == 3
    form: Callable[..., Any] = sort.mrg_sort if has_params else sort.mrg_sort_counting
    form(kernel, *args, **kwargs)


def get_mrg_sort_result(kernel: Kernel) -> tuple[Scalar, ...]:
    return tuple(Scalar(count, UINT16) for count in sort.get_mrg_sort_result(kernel))


def get_sort_offset(kernel: Kernel, elem_offset: int) -> Scalar:
    return Scalar(sort.get_sort_len(kernel, elem_offset), UINT32)


def _source_list(
    dtype: DType, src1: Tensor, src2: Tensor, src3: Any = None, src4: Any = None
) -> MrgSortSrcList:
    return MrgSortSrcList(src1, src2, src3, src4)


_AS_THEY_ARE = {
    rearrange: "brcb transpose trans_data_to_5hd",
    sort: "sort sort32 rp_sort16 mrg_sort4 proposal_concat proposal_extract",
}
_SPELLED_HERE: tuple[Callable[..., Any], ...] = (
    mrg_sort,
    get_mrg_sort_result,
    get_sort_offset,
)
_ENUMS = "CMPMODE GatherMaskMode ReduceOrder RoundMode SelMode TransposeType"
_STRUCTURES = """BinaryRepeatParams BrcbRepeatParams CopyRepeatParams GatherMaskParams
    GatherRepeatParams MrgSort4Info TransDataTo5HDParams TransposeParamsExt UnaryRepeatParams
    VdeqInfo"""

_CALLS = [
    *(
        api(getattr(module, name))
        for module, names in _AS_THEY_ARE.items()
        for name in names.split()
    ),
    *map(api, _SPELLED_HERE),
    api(sort.get_sort_len, returns=UINT32),
]

EXPORTS = {
    "asc": {
        **{call.__name__: call for call in _CALLS},
        **{name: getattr(structures, name) for name in _ENUMS.split()},
        **{name: params(getattr(structures, name)) for name in _STRUCTURES.split()},
        "MrgSortSrcList": _source_list,
    },
    "asc.c_api": {f"VA{number}": number for number in range(8)},
}
