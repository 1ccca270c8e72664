"""Elementwise vector calls.

After its operands each takes `count`, or `mask, repeat_times, repeat_params`; a mask given by
position therefore arrives as `count`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from msgspec import structs

from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import Extent, Mask
from emulator.library.vector.params import CopyRepeatParams, RoundMode
from emulator.library.vector.planning import NO_SCALAR, READY, Call, apply
from emulator.machine.profiles import DAV_3510


def _mask_form(
    kernel: Kernel, first: Any, mask: Any, repeats: object, params: object, is_set_mask: bool
) -> Hashable:
    """Stands for the count in a key. It holds the task, since each claims the mask once."""
    mask = first if mask is None else mask
    words = tuple(mask) if isinstance(mask, list) else mask
    return kernel.task, words, repeats, is_set_mask, *vars(params).values()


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
        form = count
        try:
            if repeat_times is not None or mask is not None:
                form = _mask_form(kernel, count, mask, repeat_times, repeat_params, is_set_mask)
            to, a, b = dst.operand, src0.operand, src1.operand
            key: Hashable = (
                call, form, kernel.core.registers, kernel.profile, a[1] - to[1], b[1] - to[1],
                dst.dtype, src0.dtype, src1.dtype, dst.space, src0.space, src1.space,
            )  # fmt: skip
            op = READY.get(key)
        except (AttributeError, TypeError):  # `apply` says what is wrong with the arguments.
            key = op = None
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
    form = count
    try:
        if repeat_times is not None or mask is not None or not is_set_mask:
            form = _mask_form(kernel, count, mask, repeat_times, repeat_params, is_set_mask)
        to, a = dst.operand, src.operand
        # 0.0 and -0.0 are equal as keys.
        key: Hashable = (
            call, form, kernel.core.registers, kernel.profile, scalar or repr(scalar),
            a[1] - to[1], dst.dtype, src.dtype, dst.space, src.space,
        )  # fmt: skip
        op = READY.get(key)
    except (AttributeError, TypeError):
        key = op = None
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
        op = READY.get(key)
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
    extent = extents.repeated(mask, repeat_time, strides, is_set_mask)
    apply(kernel, COPY, (dst, src), structs.replace(extent, counts_each_repeat=True))
