"""Memory-based vector operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.cpp.values import snake_case
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.library.vector import elementwise

Function = Callable[..., Any]


def _flexible(function: Function) -> Function:
    """Of two tensor operands, the template argument says which stands for a scalar."""

    def call(
        kernel: Kernel,
        dst: Tensor,
        left: Any,
        right: Any,
        *rest: Any,
        is_set_mask: bool,
        scalar_tensor_index: int = 1,
    ) -> None:
        first = scalar_tensor_index == 0 and isinstance(left, Tensor)
        function(kernel, dst, left, right, *rest, is_set_mask=is_set_mask, scalar_first=first)

    return call


def _shift(by_scalar: Function, by_tensor: Function) -> Function:
    def call(
        kernel: Kernel, dst: Tensor, src: Tensor, by: Any, *rest: Any, is_set_mask: bool = True
    ) -> None:
        function = by_tensor if isinstance(by, Tensor) else by_scalar
        if rest[3:] == (True,):
            function = elementwise.shift_right_rounding
        function(kernel, dst, src, by, *rest[:3], is_set_mask=is_set_mask)

    return call


def _same_names(module: object, names: str) -> dict[str, Function]:
    return {name: getattr(module, snake_case(name)) for name in names.split()}


_ELEMENTWISE = """Add Sub Mul Div AddRelu SubRelu AddDeqRelu AddReluCast SubReluCast MulCast
    MulAddDst FusedMulAdd FusedMulAddRelu AbsSub ExpSub Prelu Neg Relu Exp Ln Sqrt Rsqrt Reciprocal
    LeakyRelu Axpy Cast Truncate Duplicate Copy Mull MulsCast"""

CALLS: dict[str, Function] = {
    **_same_names(elementwise, _ELEMENTWISE),
    **{
        name: _flexible(function)
        for name, function in _same_names(
            elementwise, "Adds Subs Muls Divs Maxs Mins Ands Ors"
        ).items()
    },
    "Max": elementwise.maximum,
    "Min": elementwise.minimum,
    "And": elementwise.bitwise_and,
    "Or": elementwise.bitwise_or,
    "Not": elementwise.bitwise_not,
    "Abs": elementwise.absolute,
    "MulAddRelu": elementwise.fused_mul_add_relu,
    "FusedAbsSub": elementwise.abs_sub,
    "FusedExpSub": elementwise.exp_sub,
    "ShiftLeft": _shift(elementwise.shift_left, elementwise.shift_left_by),
    "ShiftRight": _shift(elementwise.shift_right, elementwise.shift_right_by),
}
