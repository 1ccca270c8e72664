"""Memory-based vector operations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from emulator.library.forms.declaring import snake_case
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import (
    gather,
    rearrange,
    reduce,
    sort,
    special,
)
from emulator.library.vector.params import ReduceType
from emulator.machine.dtypes import DType

Function = Callable[..., Any]


def _reduction(
    group: Any, fixed_type: ReduceType | None = None, *, repeats_first: bool = False
) -> Function:
    """The older names fix the function, and some of them put the repeats before the mask."""

    def call(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        *rest: Any,
        is_set_mask: bool,
        reduce_type: int = 0,
    ) -> None:
        arguments = (rest[1], rest[0], *rest[2:]) if repeats_first else rest
        function = ReduceType(reduce_type) if fixed_type is None else fixed_type
        reduce_repeats = partial(reduce.reduce_repeats, is_set_mask=is_set_mask)
        reduce_repeats(kernel, group, function, dst, src, *arguments)

    return call


def _repeat_reduce_sum(
    kernel: Kernel, dst: Tensor, src: Tensor, *rest: Any, is_set_mask: bool
) -> None:
    repeats, mask, _, src_block, dst_repeat, src_repeat = rest
    _reduction("whole")(
        kernel, dst, src, mask, repeats, dst_repeat, src_block, src_repeat, is_set_mask=is_set_mask
    )


def _get_extreme(kernel: Kernel, dtype: DType) -> list[Any]:
    """The index comes back as the bits of an element."""
    value, index = reduce.get_extreme(kernel, dtype)
    return [value, index.to_bytes(4, "little")[: dtype.size]]


def _set_deq_scale(kernel: Kernel, first: Any, *rest: Any) -> None:
    function: Function = (
        special.set_deq_table if isinstance(first, Tensor) else special.set_deq_scale
    )
    function(kernel, first, *rest)


def _de_interleave(kernel: Kernel, *arguments: Any) -> None:
    dst0, dst1, src0, *src1, count = arguments
    rearrange.de_interleave(kernel, dst0, dst1, src0, src1[0] if src1 else None, count)


def _same_names(module: object, names: str) -> dict[str, Function]:
    return {name: getattr(module, snake_case(name)) for name in names.split()}


CALLS: dict[str, Function] = {
    "CastDeq": special.cast_deq,
    "CastDequant": special.cast_deq,
    "SetDeqScale": _set_deq_scale,
    "CreateVecIndex": special.create_vec_index,
    **_same_names(reduce, "ReduceSum ReduceMax ReduceMin"),
    "ReduceDataBlock": _reduction("block"),
    "ReducePairElem": _reduction("pair"),
    "ReduceRepeat": _reduction("whole"),
    **{f"WholeReduce{kind.name.title()}": _reduction("whole", kind) for kind in ReduceType},
    **{
        f"BlockReduce{kind.name.title()}": _reduction("block", kind, repeats_first=True)
        for kind in ReduceType
    },
    "PairReduceSum": _reduction("pair", ReduceType.SUM, repeats_first=True),
    "RepeatReduceSum": _repeat_reduce_sum,
    "GetAccVal": reduce.get_sum,
    "GetReduceRepeatSumSpr": reduce.get_sum,
    "GetReduceMaxMinCount": _get_extreme,
    **_same_names(gather, "Gather Gatherb Scatter GatherMask BilinearInterpolation"),
    **_same_names(rearrange, "Brcb Transpose Interleave"),
    "Merge_": sort.mrg_sort,
    "DeInterleave": _de_interleave,
    "TransDataTo5HD": rearrange.trans_data_to_5hd,
    **_same_names(
        sort, "Sort Sort32 RpSort16 MrgSort4 GetMrgSortResult ProposalConcat ProposalExtract"
    ),
}
