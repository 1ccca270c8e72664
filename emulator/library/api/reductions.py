"""Reductions, and the registers in which they leave results."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from emulator.isa.vector.lanes import Stride
from emulator.library.api.shapes import (
    CONST_MASK_BITS,
    SET_MASK,
    SIGNED_MASK,
    c_counted,
    c_vector,
    masked,
    masked_in_reserve,
    ub_pointer,
)
from emulator.library.forms.declaring import Form, Lowering, api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    I64,
    U8,
    U16,
    U32,
    Parameter,
    R,
    T,
    choice,
    dtype_of,
    in_ub,
    scalar,
)
from emulator.library.forms.types import (
    FLOATS,
    MOVED,
    ON_2201,
    ON_3510,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import reduce
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import (
    ReduceOrder,
    ReduceType,
)
from emulator.machine.dtypes import FLOAT32, UNSIGNED, DType

F = FLOATS


def _on_3510(types: str) -> Types:
    return Types(types, F, F, F, "f16")


_GROUPS, _EXTREMES, _SUMS = map(_on_3510, (F, MOVED, f"{MOVED} i16>i32 u16>u32"))

_REPEAT_TIME = I32("repeat_time")
_STRIDES = I32.each("dst_rep_stride src_blk_stride src_rep_stride")
_ORDER = choice("order", ReduceOrder).optional(ReduceOrder.ORDER_VALUE_INDEX)
_MASKS: dict[str, Any] = {"length": SIGNED_MASK, "bits": CONST_MASK_BITS}


def _repeats(repeats: int, *strides: int) -> tuple[int, tuple[Stride, ...]]:
    return repeats, reduce.strides(*strides)


def _by_groups(
    lower: Lowering,
    result: str = T,
    *,
    after: Sequence[Parameter] = (_REPEAT_TIME, *_STRIDES),
    **options: Any,
) -> list[Form]:
    return masked_in_reserve(
        lower,
        in_ub("dst", result),
        in_ub("src"),
        after=after,
        repeats=_repeats,
        **_MASKS,
        **options,
    )


def _reducing(group: reduce.Group, **fixed: Any) -> Lowering:
    return partial(reduce.reduce_groups, group=group, **fixed)


_TYPED = choice("reduce_type", ReduceType), R, T, SET_MASK
api("ReducePairElem", _by_groups(_reducing("pair"), R, templates=_TYPED), types=_GROUPS)
api("ReduceDataBlock", _by_groups(_reducing("block"), R, templates=_TYPED), types=_GROUPS)
api(
    "ReduceRepeat", _by_groups(_reducing("whole"), R, last=(_ORDER,), templates=_TYPED), types=_SUMS
)


def _c_reduction(name: str, lower: Lowering, types: Types) -> None:
    def by_repeats(
        kernel: Issuer,
        dst: Tensor,
        src: Tensor,
        repeat: int,
        dst_repeat_stride: int,
        src_block_stride: int,
        src_repeat_stride: int,
    ) -> None:
        strides = reduce.strides(dst_repeat_stride, src_block_stride, src_repeat_stride)
        lower(kernel, dst=dst, src=src, extent=Extent(repeats=repeat, strides=strides))

    pointers = ub_pointer("dst", R), ub_pointer("src")
    strides = (
        U16("dst_repeat_stride"),
        U16("src_block_stride").optional_in_python(1),
        U16("src_repeat_stride").optional_in_python(8),
    )
    repeated = form(by_repeats, *pointers, U8("repeat"), *strides, core="vector")
    c_vector(name, c_counted(lower, *pointers), repeated, types=types)


for _type in ReduceType:
    _lower = _reducing("block", reduce_type=_type)
    _forms = _by_groups(_lower, before=(I32("repeat"),), after=_STRIDES)
    api(f"BlockReduce{_type.name.title()}", _forms, py=True, types=_GROUPS)
    _c_reduction(f"asc_datablock_reduce_{_type.name.lower()}", _lower, _GROUPS)

for _type in ReduceType.MAX, ReduceType.MIN:
    _lower = _reducing("whole", reduce_type=_type)
    api(
        f"WholeReduce{_type.name.title()}",
        _by_groups(_lower, last=(_ORDER,)),
        py=True,
        types=_EXTREMES,
    )
    for _order in ReduceOrder:
        _name = f"asc_repeat_reduce_{_type.name}{_order.name.removeprefix('ORDER')}".lower()
        _c_reduction(_name, partial(_lower, order=_order), _EXTREMES)

_pairs = _reducing("pair", reduce_type=ReduceType.SUM)
api(
    "PairReduceSum",
    _by_groups(_pairs, before=(_REPEAT_TIME,), after=_STRIDES),
    py=True,
    types=_GROUPS,
)
_c_reduction("asc_pair_reduce_sum", _pairs, _GROUPS)

_sums = _reducing("whole", reduce_type=ReduceType.SUM)
api("WholeReduceSum", _by_groups(_sums, R, templates=(T, SET_MASK, R)), py=True, types=_SUMS)
_c_reduction("asc_repeat_reduce_sum", _sums, _SUMS)
_BY_LENGTH, _BY_BITS = masked_in_reserve(
    _sums,
    in_ub("dst", R),
    in_ub("src"),
    before=(_REPEAT_TIME,),
    after=I32.each("dst_blk_stride src_blk_stride dst_rep_stride src_rep_stride"),
    repeats=lambda repeats, _, block, dst, src: _repeats(repeats, dst, block, src),
    templates=(T, SET_MASK, R),
    **_MASKS,
)
api("RepeatReduceSum", _BY_LENGTH, _BY_BITS.but(cpp=False), py=True, types=_SUMS)

_TENSORS = in_ub("dst"), in_ub("src"), in_ub("shared_tmp_buffer")


def _all_masked(lower: Lowering, *last: Parameter) -> list[Form]:
    return masked(
        lower,
        *_TENSORS,
        after=(_REPEAT_TIME, I32("src_rep_stride")),
        repeats=lambda repeats, stride: _repeats(repeats, 1, 1, stride),
        last=last,
        templates=(T,),
        **_MASKS,
    )


def _extreme_counted(lower: Lowering, kernel: Issuer, count: int, **rest: Any) -> None:
    lower(kernel, extent=extents.counted(count), **rest)


api(
    "ReduceSum",
    form(reduce.sum_counted, *_TENSORS, I32("count"), templates=(T, SET_MASK), core="vector"),
    _all_masked(partial(reduce.reduce_all, function="sum")),
    py=True,
    types=_on_3510(f"{F} i32 u32 i64 u64"),
)
_INDEX = BOOL("cal_index", False)
for _name, _lower in (
    ("Max", partial(reduce.reduce_all, function="max")),
    ("Min", partial(reduce.reduce_all, function="min")),
):
    api(
        f"Reduce{_name}",
        form(
            partial(_extreme_counted, _lower),
            *_TENSORS,
            I32("count"),
            _INDEX,
            templates=(T,),
            core="vector",
        ),
        _all_masked(_lower, _INDEX),
        py=True,
        types=_on_3510(f"{MOVED} i64 u64"),
    )

_SUM_BITS = form(reduce.get_sum, returns=I64, reads=True)
for _name in "GetReduceRepeatSumSpr", "GetAccVal":
    api(_name, _SUM_BITS.but(templates=(dtype_of(),), returns=T), _SUM_BITS, on=ON_3510 | ON_2201)
c_vector("asc_get_acc_val", _SUM_BITS, synced=False)


def _extreme_as_elements(kernel: Kernel, dtype: DType) -> tuple[Any, bytes]:
    """The index comes back as the bits of an element."""
    value, index = reduce.get_extreme(kernel, dtype)
    return value, index.to_bytes(8, "little")[: dtype.size]


def _extreme_as_bits(lower: Lowering, kernel: Kernel, dtype: DType) -> Any:
    return lower(kernel, UNSIGNED[dtype.size])


_VALUE, _ON_2002 = scalar("value", deduces=True).output, frozenset({"dav-2002"})
_BITS, _POSITION = U32("value").output, U32("index").output
for _name in "GetReduceRepeatMaxMinSpr", "GetReduceMaxMinCount":
    api(
        _name,
        form(_extreme_as_elements, _VALUE, _VALUE.named("index"), on=ON_2201),
        form(partial(_extreme_as_bits, reduce.get_extreme), _BITS, _POSITION, on=ON_2201),
        form(reduce.get_extreme_value, _VALUE, on=_ON_2002),
        form(partial(_extreme_as_bits, reduce.get_extreme_value), _BITS, on=_ON_2002),
        templates=(dtype_of(),),
    )
for _name in "max", "min":
    c_vector(
        f"asc_get_reduce_{_name}_cnt",
        form(
            reduce.get_extreme,
            _VALUE,
            _POSITION,
            templates=(dtype_of().optional(FLOAT32),),
            on=ON_2201,
        ),
        synced=False,
    )
