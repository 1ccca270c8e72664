"""Reductions: of pairs, of data blocks, of repeats, and of everything."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Literal, cast

from emulator.isa.vector.lanes import BLOCKS, Lanes, Stride
from emulator.isa.vector.reduce import Across, Function, Output, ReduceAll, ReduceGroups
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import Extent, Mask
from emulator.library.vector.params import ReduceOrder, ReduceType
from emulator.library.vector.support import check_types, in_ub, one_type, shared_type
from emulator.machine.dtypes import UINT32, DType
from emulator.machine.profiles import DAV_2201, DAV_3510

Group = Literal["pair", "block", "whole"]

_groups_of = lru_cache(maxsize=256)(ReduceGroups)
_all_of = lru_cache(maxsize=256)(ReduceAll)

_OUTPUTS: dict[int, tuple[Output, ...]] = {
    ReduceOrder.ORDER_VALUE_INDEX: ("value", "index"),
    ReduceOrder.ORDER_INDEX_VALUE: ("index", "value"),
    ReduceOrder.ORDER_ONLY_VALUE: ("value",),
    ReduceOrder.ORDER_ONLY_INDEX: ("index",),
}
_ORDERS_OF_OLDER = {"dav-3002": (0, 2), "dav-2002": (0, 1), "dav-1001": (0,)}
_KEEP_EXTREME = ("dav-2201", "dav-2002")


def _function(reduce_type: object) -> Function:
    known = ReduceType(extents.whole("reduce_type", reduce_type, 0, max(ReduceType)))
    return cast(Function, known.name.lower())


def _outputs(kernel: Kernel, order: object) -> tuple[Output, ...]:
    known = ReduceOrder(extents.whole("order", order, 0, max(ReduceOrder)))
    if known not in _ORDERS_OF_OLDER.get(kernel.profile.name, _OUTPUTS):
        kernel.lacks(f"a reduction with {known.name}")
    return _OUTPUTS[known]


def source_strides(block: int, repeat: int) -> tuple[Stride, ...]:
    return Stride(), extents.stride(block, repeat, "src", (16, 16))


def reduce_groups(
    kernel: Kernel,
    group: Group,
    reduce_type: int,
    dst: Tensor,
    src: Tensor,
    extent: Extent,
    dst_rep_stride: int = 1,
    order: int = ReduceOrder.ORDER_VALUE_INDEX,
) -> None:
    function, arch = _function(reduce_type), kernel.profile.name
    if group == "pair" and function != "sum":
        raise BadArgument(f"pairs can only be summed, not reduced by {function}")
    in_ub(dst, src)
    if (group, function) != ("whole", "sum"):
        one_type(dst, src)
    check_types(kernel, f"{group}_reduce", src.dtype, dst.dtype)
    has_index = group == "whole" and function != "sum"
    outputs = _outputs(kernel, order) if has_index else _OUTPUTS[ReduceOrder.ORDER_ONLY_VALUE]
    extents.whole("dst_rep_stride", dst_rep_stride, 0, 0xFFFF)
    lanes, uses = extents.lanes_of(kernel, extent, src.dtype.size)
    is_normal = extent.count is None and not kernel.core.registers.field("mask_mode")
    if lanes.end:
        op = _groups_of(
            function,
            src.dtype.name,
            dst.dtype.name,
            lanes,
            extent.stride(1),
            outputs,
            has_index and arch in _KEEP_EXTREME,
            extents.saturation_of(kernel, dst.dtype),
            uses,
            {"pair": 2, "block": lanes.width // BLOCKS, "whole": lanes.width}[group],
            dst_rep_stride,
            is_normal and arch in ("dav-3510", "dav-3002"),
        )
        kernel.run(op, dst.operand, src.operand, results.register(kernel, results.EXTREME).operand)
    extents.after_count(kernel, extent)


def reduce_repeats(
    kernel: Kernel,
    group: Group,
    reduce_type: int,
    dst: Tensor,
    src: Tensor,
    mask: Mask,
    repeat_time: int,
    dst_rep_stride: int,
    src_blk_stride: int,
    src_rep_stride: int,
    order: int = ReduceOrder.ORDER_VALUE_INDEX,
    is_set_mask: bool = True,
) -> None:
    """ReducePairElem, ReduceDataBlock or, for the group `whole`, ReduceRepeat."""
    strides = source_strides(src_blk_stride, src_rep_stride)
    extent = extents.repeated(mask, repeat_time, strides, is_set_mask)
    reduce_groups(kernel, group, reduce_type, dst, src, extent, dst_rep_stride, order)


def _summation(kernel: Kernel, lanes: Lanes, dtype: DType, extent: Extent) -> Across:
    if kernel.profile is DAV_2201 and not extent.strides:
        return "serial"
    is_counter = extent.count is not None or kernel.core.registers.field("mask_mode")
    if kernel.profile is DAV_3510 and (dtype.size == 8 or (is_counter and lanes.repeats <= 4)):
        return "columns"
    return "tree"


def _reduce_all(
    kernel: Kernel,
    function: Function,
    tensors: tuple[Tensor, Tensor, Tensor],
    extent: Extent,
    with_index: bool,
) -> None:
    dst, src, work = tensors
    dtype = shared_type(kernel, f"reduce_{function}", dst, src)
    in_ub(work)
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    is_sum = function == "sum"
    across = _summation(kernel, lanes, dtype, extent) if is_sum else "tree"
    needs_work = kernel.profile is not DAV_3510 and across == "tree" and lanes.repeats > 1
    if lanes.end:
        op = _all_of(
            function,
            dtype.name,
            dtype.name,
            lanes,
            extent.stride(1),
            ("value", "index") if with_index else ("value",),
            not extent.strides if is_sum else kernel.profile.name in _KEEP_EXTREME,
            extents.saturation_of(kernel, dtype),
            uses,
            across,
            lanes.end // lanes.width if needs_work else 0,
        )
        register = results.register(kernel, results.SUM if is_sum else results.EXTREME)
        kernel.run(op, dst.operand, src.operand, register.operand, work.operand)
    extents.after_count(kernel, extent)
    if kernel.profile is DAV_2201 and (lanes.repeats > 1 or not with_index):
        # The vendor's library waits here, and stores the result from the scalar unit.
        results.await_results(kernel)


def _extent(count: Any, mask: Mask | None, repeats: Any, src_rep_stride: int | None) -> Extent:
    if src_rep_stride is None and mask is None:
        return extents.counted(count)
    strides = source_strides(1, -1 if src_rep_stride is None else src_rep_stride)
    first = count if mask is None else mask
    return extents.repeated(first, repeats, strides, most_repeats=extents.MAX_COUNT // 32)


def reduce_sum(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    shared_tmp_buffer: Tensor,
    count: Any = None,
    repeat_time: int | None = None,
    src_rep_stride: int | None = None,
    *,
    mask: Mask | None = None,
    is_set_mask: bool = True,
) -> None:
    extent = _extent(count, mask, repeat_time, src_rep_stride)
    is_serial = kernel.profile is DAV_2201 and extent.count is not None
    extent = Extent() if is_serial and not is_set_mask else extent
    _reduce_all(kernel, "sum", (dst, src, shared_tmp_buffer), extent, False)


def _extreme(function: Function) -> Any:
    def reduce(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        shared_tmp_buffer: Tensor,
        count: Any = None,
        repeat_time: int | None = None,
        src_rep_stride: int | None = None,
        cal_index: bool = False,
        *,
        mask: Mask | None = None,
    ) -> None:
        extent = _extent(count, mask, repeat_time, src_rep_stride)
        # By position, the count form's `cal_index` stands where the mask form has its repeats.
        with_index = bool(cal_index or (extent.count is not None and repeat_time))
        _reduce_all(kernel, function, (dst, src, shared_tmp_buffer), extent, with_index)

    reduce.__name__ = reduce.__qualname__ = f"reduce_{function}"
    return reduce


reduce_max, reduce_min = _extreme("max"), _extreme("min")


def get_sum(kernel: Kernel, dtype: DType) -> Any:
    """GetReduceRepeatSumSpr: the last result of `reduce_sum` with a count."""
    if kernel.profile not in (DAV_3510, DAV_2201):
        kernel.lacks(f"`{kernel.call.site.api}`")
    return results.read(kernel, results.SUM, dtype)


def get_extreme(kernel: Kernel, dtype: DType) -> tuple[Any, int]:
    """GetReduceRepeatMaxMinSpr: the last maximum or minimum over all repeats, and its index."""
    if kernel.profile.name not in _KEEP_EXTREME:
        kernel.lacks(f"`{kernel.call.site.api}`")
    value = results.read(kernel, results.EXTREME, dtype)
    return value, results.read(kernel, results.EXTREME, UINT32, 1)
