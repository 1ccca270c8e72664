"""Elementwise vector calls.

After its operands each takes `count`, or `mask, repeat_times, repeat_params`; a mask given by
position therefore arrives as `count`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

from emulator.isa.vector.elementwise import Chained, Elementwise
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.lanes import SINGLE
from emulator.isa.vector.saturation import Saturation
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import Extent, Mask
from emulator.library.vector.params import CopyRepeatParams, RoundMode
from emulator.library.vector.support import check_types, in_ub, one_type, packed_scalar, types_of
from emulator.machine.dtypes import FLOAT16, INT32, UINT16, DType, dtype_named
from emulator.machine.layout import packed
from emulator.machine.profiles import DAV_2201, DAV_3510

CACHED = 4096
NO_SCALAR = object()

_op_of = lru_cache(maxsize=CACHED)(Elementwise)
_ready: dict[Hashable, Elementwise] = {}
"""Count forms that need nothing but their instruction, by everything that decides it."""


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    """Its row in the table of types."""
    function: str
    rounding: RoundMode = RoundMode.CAST_NONE
    scalar_first: bool = False


def apply(
    kernel: Kernel,
    call: Call,
    tensors: tuple[Tensor, ...],
    extent: Extent,
    scalar: object = NO_SCALAR,
    key: Hashable = None,
) -> None:
    """Carry out any elementwise call. `tensors` are the destination and the sources; a tensor as
    `scalar` stands for its first element."""
    strides = [extent.stride(operand) for operand in range(len(tensors))]
    if isinstance(scalar, Tensor):
        place = 1 if call.scalar_first else len(tensors)
        tensors, key = (*tensors[:place], scalar, *tensors[place:]), None
        strides.insert(place, SINGLE)
        scalar = NO_SCALAR
        if kernel.profile is not DAV_3510:
            kernel.lacks(f"`{kernel.call.site.api}` with its scalar in a tensor")
    dst, *sources = tensors
    in_ub(*tensors)
    source = one_type(*(sources[:1] if call.name.endswith("_by") else sources or [dst]))
    if kernel.profile is DAV_2201 and _works_on_halves(call, extent, source):
        return apply(kernel, call, tuple(t.at(dtype=UINT16) for t in tensors), extent)
    if all(a == b for a, b in types_of(call.name, DAV_3510.name)):
        one_type(dst, *sources[:1])
    is_supported = check_types(kernel, call.name, source, dst.dtype)
    function = _function_of(kernel, call, source, dst.dtype)
    uses: tuple[str, ...] = ()
    if FUNCTIONS[function].scalar_dtype:
        scalar, uses = kernel.core.registers.get("deq_scale", 1.0), ("deq_scale",)
    scalar_bytes = b"" if scalar is NO_SCALAR else _packed(kernel, function, source, scalar)

    registers = kernel.core.registers
    lanes, mask_uses = extents.lanes_of(kernel, extent, max(source.size, dst.dtype.size))
    extents.check_destination(lanes, dst.dtype, strides[0])
    saturation = Saturation()
    if not FUNCTIONS[function].on_bits and call.name != "truncate":
        saturation = extents.saturation_of(kernel, dst.dtype, converts=source is not dst.dtype)
    op = _op_of(
        function,
        tuple(tensor.dtype.name for tensor in tensors),
        lanes,
        tuple(strides),
        scalar_bytes,
        call.scalar_first and bool(scalar_bytes),
        call.rounding,
        saturation,
        mask_uses + uses,
    )
    if lanes.repeats > 1:
        op = _in_order(op, tuple(tensor.address - dst.address for tensor in tensors))
    if lanes.end:
        kernel.run(op, *(tensor.operand for tensor in tensors))
    extents.after_count(kernel, extent)
    is_plain = is_supported and lanes.end and kernel.core.registers is registers
    if key and is_plain and extent.count and not kernel.is_cube:
        if len(_ready) >= CACHED:
            _ready.clear()
        _ready[key] = op


def _works_on_halves(call: Call, extent: Extent, source: DType) -> bool:
    """dav-2201 lets And and Or take 32-bit tensors, but still counts 16-bit elements."""
    is_logic = call.name in ("bitwise_and", "bitwise_or") and extent.count is not None
    return is_logic and source.is_int() and source.size == 4


def _function_of(kernel: Kernel, call: Call, source: DType, result: DType) -> str:
    if call.function != "cast":
        return call.function
    if (source, result) == (INT32, FLOAT16) and kernel.profile.name != "dav-3002":
        return "deq"
    mode, is_whole = call.rounding, result.is_int() or source is result
    if mode == RoundMode.CAST_ODD:
        is_allowed = (source.name, result.name) == ("float32", "float16")
    elif source.is_int() == result.is_int() and not (
        source.is_float() and result.size <= source.size
    ):
        is_allowed = mode == RoundMode.CAST_NONE
    elif source.is_int():
        is_allowed = mode == RoundMode.CAST_NONE or result.size <= source.size
    else:
        is_allowed = mode != RoundMode.CAST_NONE or not is_whole or result.size == 1
    if not is_allowed:
        raise BadArgument(
            f"there is no cast from {source} to {result} with {mode.name}",
            "a cast that loses nothing takes CAST_NONE, and one to whole numbers must name a mode",
        )
    return "cast"


def _packed(kernel: Kernel, function: str, source: DType, scalar: Any) -> bytes:
    data = packed_scalar(scalar, dtype_named(FUNCTIONS[function].scalar_dtype or source.name))
    if function.startswith("shift"):
        most = (1 << 8 * source.size - 1) - 1 if kernel.profile is DAV_3510 else 8 * source.size
        extents.whole("the shift", int(scalar), 0, most)
    return data


def _in_order(op: Elementwise, shifts: tuple[int, ...]) -> Elementwise:
    """The operation, as one that goes repeat by repeat if that can change its result."""
    write = op.writes[0]
    is_packed = write.layout is packed(write.layout.dtype, write.layout.count)
    apart = 1 << 40
    near = [0] + [apart] * (len(shifts) - 1)
    for read in op.reads:
        shift = shifts[read.operand]
        is_behind = is_packed and read.layout is write.layout and shift >= 0
        if not is_behind and shift + read.low < write.high and write.low < shift + read.high:
            near[read.operand] = shift
    if is_packed and all(shift == apart for shift in near[1:]):
        return op
    return _chained(op, tuple(near))


@lru_cache(maxsize=256)
def _chained(op: Elementwise, shifts: tuple[int, ...]) -> Elementwise:
    settings: dict[str, Any] = {field.name: getattr(op, field.name) for field in fields(op)}
    chained = Chained(**settings, shifts=shifts)
    return chained if chained.is_needed else op


def _named(function: Callable[..., None], call: Call) -> Callable[..., None]:
    function.__name__ = function.__qualname__ = call.name
    return function


def _binary(name: str, function: str = "") -> Callable[..., None]:
    call = Call(name, function or name)

    def binary(
        kernel: Kernel,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        count: Any = None,
        repeat_times: int | None = None,
        repeat_params: object = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        key = op = None
        if repeat_params is None:
            try:
                to, a, b = dst.operand, src0.operand, src1.operand
                key = (
                    call, count, kernel.core.registers, kernel.profile, a[1] - to[1], b[1] - to[1],
                    dst.dtype, src0.dtype, src1.dtype, dst.space, src0.space, src1.space,
                )  # fmt: skip
                op = _ready.get(key)
            except (AttributeError, TypeError):
                key = None
        if op:
            kernel.run(op, to, a, b)
        else:
            extent = extents.either(count, mask, repeat_times, repeat_params, is_set_mask, 2)
            apply(kernel, call, (dst, src0, src1), extent, key=key)

    return _named(binary, call)


def _one_source(
    kernel: Kernel,
    call: Call,
    dst: Tensor,
    src: Tensor,
    scalar: Any,
    count: Any,
    repeat_times: int | None,
    repeat_params: object,
    is_set_mask: bool,
    mask: Mask | None,
) -> None:
    key = op = None
    if repeat_params is None and repeat_times is None and is_set_mask:
        try:
            to, a = dst.operand, src.operand
            # 0.0 and -0.0 are equal as keys.
            key = (
                call, count, kernel.core.registers, kernel.profile, scalar or repr(scalar),
                a[1] - to[1], dst.dtype, src.dtype, dst.space, src.space,
            )  # fmt: skip
            op = _ready.get(key)
        except (AttributeError, TypeError):
            key = None
    if op:
        kernel.run(op, to, a)
        return
    extent = extents.either(count, mask, repeat_times, repeat_params, is_set_mask, 1)
    obeys_registers = not is_set_mask or repeat_times is False
    ignores_flag = kernel.profile.name in ("dav-3510", "dav-3002")
    if extent.count is not None and obeys_registers and not ignores_flag:
        extent = Extent()
    apply(kernel, call, (dst, src), extent, scalar, key)


def _unary(name: str, function: str = "") -> Callable[..., None]:
    call = Call(name, function or name)

    def unary(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        count: Any = None,
        repeat_times: int | None = None,
        repeat_params: object = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
    ) -> None:
        _one_source(
            kernel, call, dst, src, NO_SCALAR, count, repeat_times, repeat_params, is_set_mask, mask
        )

    return _named(unary, call)


def _with_scalar(name: str, function: str = "", **options: Any) -> Callable[..., None]:
    """On dav-3510 the scalar may come before the source, and may be a tensor's first element."""
    call = Call(name, function or name, **options)
    reversed_call = Call(name, call.function, call.rounding, scalar_first=True)

    def with_scalar(
        kernel: Kernel,
        dst: Tensor,
        src: Any,
        scalar: Any,
        count: Any = None,
        repeat_times: int | None = None,
        repeat_params: object = None,
        is_set_mask: bool = True,
        *,
        mask: Mask | None = None,
        scalar_first: bool = False,
    ) -> None:
        form = call
        if scalar_first or (isinstance(scalar, Tensor) and not isinstance(src, Tensor)):
            form, src, scalar = reversed_call, scalar, src
            if kernel.profile is not DAV_3510:
                kernel.lacks(f"`{kernel.call.site.api}` with its scalar first")
        _one_source(
            kernel, form, dst, src, scalar, count, repeat_times, repeat_params, is_set_mask, mask
        )

    return _named(with_scalar, call)


add, sub, mul, div = map(_binary, ("add", "sub", "mul", "div"))
maximum, minimum = _binary("max"), _binary("min")
bitwise_and, bitwise_or = _binary("bitwise_and", "and"), _binary("bitwise_or", "or")
add_relu, sub_relu, add_deq_relu = map(_binary, ("add_relu", "sub_relu", "add_deq_relu"))
add_relu_cast = _binary("add_relu_cast", "add_relu")
sub_relu_cast = _binary("sub_relu_cast", "sub_relu")
mul_cast, mul_add_dst = _binary("mul_cast", "mul"), _binary("mul_add_dst")
fused_mul_add, fused_mul_add_relu = _binary("fused_mul_add"), _binary("fused_mul_add_relu")
abs_sub, exp_sub, prelu = _binary("abs_sub"), _binary("exp_sub"), _binary("prelu", "leaky_relu")
shift_left_by = _binary("shift_left_by", "shift_left")
shift_right_by = _binary("shift_right_by", "shift_right")
_mul_low, _mul_high = _binary("mull", "mul_low"), _binary("mull", "mul_high")

absolute, neg, relu, exp, ln = map(_unary, ("abs", "neg", "relu", "exp", "ln"))
sqrt, rsqrt, reciprocal = map(_unary, ("sqrt", "rsqrt", "reciprocal"))
bitwise_not = _unary("bitwise_not", "not")

adds, subs, muls, divs, maxs, mins, ands, ors = (
    _with_scalar(f"{name}s", name) for name in "add sub mul div max min and or".split()
)
leaky_relu, axpy = _with_scalar("leaky_relu"), _with_scalar("axpy", "mul_add_dst")
shift_left, shift_right = _with_scalar("shift_left"), _with_scalar("shift_right")
shift_right_rounding = _with_scalar("shift_right", "shift_right_rounding")
muls_cast = _with_scalar("muls_cast", "mul", rounding=RoundMode.CAST_ROUND)

CASTS = {mode: Call("cast", "cast", mode) for mode in RoundMode}
COPY, DUPLICATE = Call("copy", "copy"), Call("duplicate", "duplicate")


def _round_mode(mode: object) -> RoundMode:
    return RoundMode(extents.whole("round_mode", mode, 0, max(RoundMode)))


def cast(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    round_mode: RoundMode,
    count: Any = None,
    repeat_times: int | None = None,
    repeat_params: object = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    call = CASTS.get(round_mode) or CASTS[_round_mode(round_mode)]
    _one_source(
        kernel, call, dst, src, NO_SCALAR, count, repeat_times, repeat_params, is_set_mask, mask
    )


def truncate(kernel: Kernel, dst: Tensor, src: Tensor, round_mode: int, count: int) -> None:
    """Rounds floats to whole numbers of the same type."""
    call = Call("truncate", "cast", _round_mode(round_mode))
    apply(kernel, call, (dst, src), extents.counted(count))


def mull(
    kernel: Kernel, dst0: Tensor, dst1: Tensor, src0: Tensor, src1: Tensor, count: int
) -> None:
    """The low and the high words of each product."""
    halves = [(_mul_low, dst0), (_mul_high, dst1)]
    in_place = dst0.address in (src0.address, src1.address)
    for function, dst in halves[::-1] if in_place else halves:
        function(kernel, dst, src0, src1, count)


def duplicate(
    kernel: Kernel,
    dst: Tensor,
    scalar: Any,
    count: Any = None,
    repeat_times: int | None = None,
    dst_block_stride: int | None = None,
    dst_repeat_stride: int = 8,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    if dst_block_stride is not None:
        strides = (extents.stride(dst_block_stride, dst_repeat_stride, "dst"),)
        extent = extents.repeated(
            count if mask is None else mask, repeat_times, strides, is_set_mask
        )
        return apply(kernel, DUPLICATE, (dst,), extent, scalar)
    try:
        state = kernel.core.registers, kernel.profile
        key = (DUPLICATE, count, *state, scalar or repr(scalar), dst.dtype, dst.space)
        op = _ready.get(key)
    except (AttributeError, TypeError):
        return apply(kernel, DUPLICATE, (dst,), extents.counted(count), scalar)
    if op:
        kernel.run(op, dst.operand)
    else:
        apply(kernel, DUPLICATE, (dst,), extents.counted(count), scalar, key)


def copy(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    mask: Mask,
    repeat_time: int | None = None,
    repeat_params: CopyRepeatParams | None = None,
    is_set_mask: bool = True,
) -> None:
    """Without repeats, `mask` is a count."""
    if repeat_params is None:
        if kernel.profile is not DAV_3510:
            kernel.lacks(f"`{kernel.call.site.api}` with a count")
        return apply(kernel, COPY, (dst, src), extents.counted(mask))
    strides = (
        extents.stride(repeat_params.dst_stride, repeat_params.dst_repeat_size, "dst", (16, 12)),
        extents.stride(repeat_params.src_stride, repeat_params.src_repeat_size, "src", (16, 12)),
    )
    apply(kernel, COPY, (dst, src), extents.repeated(mask, repeat_time, strides, is_set_mask))
