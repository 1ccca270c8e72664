"""Reductions: of pairs, of data blocks, of repeats, and of everything."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Literal, NamedTuple, cast

from msgspec import structs

from emulator.isa.vector.lanes import BLOCKS, Lanes, Stride
from emulator.isa.vector.reduce import Across, Function, Output, ReduceAll, ReduceGroups
from emulator.library.allocators import round_up
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import Extent
from emulator.library.vector.listed import one_type
from emulator.library.vector.params import ReduceOrder, ReduceType
from emulator.machine.dtypes import INT64, UINT32, DType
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


def _outputs(kernel: Issuer, order: object) -> tuple[Output, ...]:
    known = ReduceOrder(extents.whole("order", order, 0, max(ReduceOrder)))
    if known not in _ORDERS_OF_OLDER.get(kernel.profile.name, _OUTPUTS):
        kernel.lacks(f"a reduction with {known.name}")
    return _OUTPUTS[known]


def strides(dst_repeat: int, src_block: int, src_repeat: int) -> tuple[Stride, ...]:
    """The destination's repeat stride counts the results of a repeat, not data blocks."""
    return extents.stride(1, dst_repeat, "dst", (16, 16)), extents.stride(
        src_block, src_repeat, "src", (16, 16)
    )


def reduce_groups(
    kernel: Issuer,
    group: Group,
    reduce_type: int,
    dst: Tensor,
    src: Tensor,
    extent: Extent,
    order: int = ReduceOrder.ORDER_VALUE_INDEX,
) -> None:
    function, arch = _function(reduce_type), kernel.profile.name
    if group == "pair" and function != "sum":
        raise BadArgument(f"pairs can only be summed, not reduced by {function}")
    if (group, function) != ("whole", "sum"):
        one_type(dst, src)
    has_index = group == "whole" and function != "sum"
    outputs = _outputs(kernel, order) if has_index else _OUTPUTS[ReduceOrder.ORDER_ONLY_VALUE]
    lanes, uses = extents.lanes_of(kernel, extent, src.dtype.size)
    is_normal = extent.count is None and not kernel.registers.field("mask_mode")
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
            extent.strides[0].repeat if extent.strides else 1,
            is_normal and arch in ("dav-3510", "dav-3002"),
        )
        kernel.run(op, dst.operand, src.operand, results.register(kernel, results.EXTREME).operand)
    extents.after_count(kernel, extent)


def _summation(kernel: Issuer, lanes: Lanes, dtype: DType, extent: Extent) -> Across:
    if kernel.profile is DAV_2201 and not extent.strides:
        return "serial"
    is_counter = extent.count is not None or kernel.registers.field("mask_mode")
    if kernel.profile is DAV_3510 and (dtype.size == 8 or (is_counter and lanes.repeats <= 4)):
        return "columns"
    return "tree"


class _Rounds(NamedTuple):
    """Before dav-3510, the library reduces the repeats' results again, in the work buffer. A
    maximum or minimum is a pair of a value and an index there."""

    width: int
    repeats: int
    is_sum: bool
    has_index: bool

    @property
    def second(self) -> int:
        """How many results the second round has."""
        return -(-self.repeats * (1 if self.is_sum else 2) // self.width)

    @property
    def ends_on_vector(self) -> bool:
        return self.second > 1 if self.is_sum else self.has_index and self.repeats == 1

    @property
    def last_mask(self) -> int:
        if self.is_sum:  # The second round counts its elements in Counter mode.
            return (1 << min(self.second, self.width)) - 1 if self.second > 1 else self.repeats
        pairs = self.repeats if self.has_index and self.second == 1 else self.second
        return ((1 << 2 * min(pairs, self.width // 2)) - 1) // 3

    def later_results(self, has_tail: bool) -> tuple[int, ...]:
        """The elements of the work buffer at which results start, beside those of the first of
        several repeats. With an index, each round starts a new data block."""
        if self.repeats == 1:
            return () if self.has_index and not has_tail else (0,)
        starts: list[int] = []
        end, count = 0, self.repeats
        while self.has_index and count > 1:
            end = round_up(end + 2 * count, self.width // BLOCKS)
            count = -(-2 * count // self.width)
            starts += range(end, end + 2 * count, 2)
        return tuple(starts)


def reduce_all(
    kernel: Issuer,
    function: Function,
    dst: Tensor,
    src: Tensor,
    shared_tmp_buffer: Tensor,
    extent: Extent,
    cal_index: bool = False,
) -> None:
    dtype, extent = src.dtype, structs.replace(extent, most_repeats=extents.MAX_COUNT // 32)
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    is_sum = function == "sum"
    across = _summation(kernel, lanes, dtype, extent) if is_sum else "tree"
    in_rounds = kernel.profile is not DAV_3510 and across == "tree"
    if not lanes.end:
        return
    repeats = max(lanes.end // lanes.width, 1) if extent.count else lanes.repeats
    has_tail = bool(extent.count and extent.count > lanes.width and extent.count % lanes.width)
    rounds = _Rounds(lanes.width, repeats, is_sum, cal_index)
    step = extent.stride(1)
    op = _all_of(
        function,
        dtype.name,
        dtype.name,
        lanes,
        step,
        ("value", "index") if cal_index else ("value",),
        not extent.strides if is_sum else kernel.profile.name in _KEEP_EXTREME,
        extents.saturation_of(kernel, dtype),
        uses,
        across,
        repeats if in_rounds and repeats > 1 else 0,
        rounds.later_results(has_tail) if in_rounds else (),
        step.repeat * lanes.width // BLOCKS if step and step.repeat != BLOCKS else None,
    )
    ends_on_vector = in_rounds and not has_tail and rounds.ends_on_vector
    if ends_on_vector and repeats > 1:
        results.first_step(kernel, src)
    register = results.register(kernel, results.SUM if is_sum else results.EXTREME)
    kernel.run(op, dst.operand, src.operand, register.operand, shared_tmp_buffer.operand)
    if not in_rounds or kernel.profile is not DAV_2201:
        extents.after_count(kernel, extent)
    elif has_tail or repeats > 1:
        extents.leave_mask(kernel, 0b11 if has_tail else rounds.last_mask, normal_mode=is_sum)
    elif extent.count:
        extents.leave_mask(kernel, (1 << extent.count) - 1)
    if kernel.profile is DAV_2201 and not ends_on_vector:
        # The vendor's library waits here, and stores the result from the scalar unit.
        kernel.with_kernel(results.await_results)


def sum_counted(kernel: Issuer, count: int, is_set_mask: bool, **tensors: Any) -> None:
    extent, is_serial = extents.counted(count), kernel.profile is DAV_2201
    reduce_all(
        kernel, "sum", extent=Extent() if is_serial and not is_set_mask else extent, **tensors
    )


def get_sum(kernel: Kernel, dtype: DType = INT64) -> Any:
    """The last result of `sum_counted`. Without a type, all the bits of its register."""
    return results.read(kernel, results.SUM, dtype)


def get_extreme_value(kernel: Kernel, dtype: DType) -> Any:
    """The last maximum or minimum over all repeats."""
    return results.read(kernel, results.EXTREME, dtype)


def get_extreme(kernel: Kernel, dtype: DType) -> tuple[Any, int]:
    """With its index."""
    return get_extreme_value(kernel, dtype), results.read(kernel, results.EXTREME, UINT32, 1)
