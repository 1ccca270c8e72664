"""Vector operations, under upstream's names, keywords and overloads."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.pyasc.calls import api, params, reading
from emulator.frontends.pyasc.scalars import Scalar
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import (
    gather,
    rearrange,
    reduce,
    sort,
    special,
)
from emulator.library.vector import params as structures
from emulator.library.vector.extent import Mask
from emulator.library.vector.params import MrgSortSrcList, ReduceType
from emulator.machine.dtypes import UINT16, UINT32, UINT64, DType


def _block_reduce(kind: ReduceType) -> Callable[..., None]:
    def call(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        repeat: int,
        mask: Mask,
        dst_rep_stride: int,
        src_blk_stride: int,
        src_rep_stride: int,
    ) -> None:
        strides = dst_rep_stride, src_blk_stride, src_rep_stride
        reduce.reduce_repeats(kernel, "block", kind, dst, src, mask, repeat, *strides)

    return call


def _whole_reduce(kind: ReduceType) -> Callable[..., None]:
    def call(kernel: Kernel, *args: Any, **kwargs: Any) -> None:
        if kind == ReduceType.SUM and len(args) > 7:
            args, kwargs["is_set_mask"] = args[:7], args[7]
        reduce.reduce_repeats(kernel, "whole", kind, *args, **kwargs)

    return call


def pair_reduce_sum(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    repeat_time: int,
    mask: Mask,
    dst_rep_stride: int,
    src_blk_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    operands = dst, src, mask, repeat_time, dst_rep_stride, src_blk_stride, src_rep_stride
    reduce.reduce_repeats(kernel, "pair", ReduceType.SUM, *operands, is_set_mask=is_set_mask)


def repeat_reduce_sum(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    repeat_time: int,
    mask: int,
    dst_blk_stride: int,
    src_blk_stride: int,
    dst_rep_stride: int,
    src_rep_stride: int,
    is_set_mask: bool = True,
) -> None:
    operands = dst, src, mask, repeat_time, dst_rep_stride, src_blk_stride, src_rep_stride
    reduce.reduce_repeats(kernel, "whole", ReduceType.SUM, *operands, is_set_mask=is_set_mask)


def gather_mask(kernel: Kernel, *args: Any, **kwargs: Any) -> Scalar:
    return reading(kernel, UINT64, lambda: gather.gather_mask(kernel, *args, **kwargs))


def get_gather_mask_remain_count(kernel: Kernel) -> Scalar:
    return reading(kernel, UINT64, lambda: gather.get_gather_mask_remain_count(kernel))


def set_deq_scale(kernel: Kernel, *args: Any, **kwargs: Any) -> None:
    has_table = "vdeq" in kwargs or any(isinstance(value, Tensor) for value in args)
    form: Callable[..., None] = special.set_deq_table if has_table else special.set_deq_scale
    form(kernel, *args, **kwargs)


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
    gather: "gather gatherb scatter bilinear_interpolation",
    rearrange: "brcb transpose trans_data_to_5hd",
    reduce: "reduce_sum reduce_max reduce_min",
    sort: "sort sort32 rp_sort16 mrg_sort4 proposal_concat proposal_extract",
    special: "cast_deq",
}
_SPELLED_HERE: tuple[Callable[..., Any], ...] = (
    pair_reduce_sum,
    repeat_reduce_sum,
    gather_mask,
    get_gather_mask_remain_count,
    set_deq_scale,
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
    *(api(_block_reduce(kind), f"block_reduce_{kind.name.lower()}") for kind in ReduceType),
    *(api(_whole_reduce(kind), f"whole_reduce_{kind.name.lower()}") for kind in ReduceType),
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
