"""Checks for tensors that a declaration cannot see, as those in a list."""

from __future__ import annotations

from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space


def in_ub(*tensors: Tensor) -> None:
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise BadArgument(f"a vector operand must be a tensor, not {type(tensor).__name__}")
        if tensor.space is not Space.UB:
            raise BadArgument(
                f"a vector operand must be in UB, and `{tensor.buffer.name}` is in "
                f"{tensor.space.name}",
                "copy the data into a VECIN, VECCALC or VECOUT tensor first",
            )


def one_type(*tensors: Tensor) -> DType:
    """The element type of tensors that must share it, and be in UB."""
    in_ub(*tensors)
    first = tensors[0]
    for other in tensors:
        if other.dtype is not first.dtype:
            raise BadArgument(
                f"`{first.buffer.name}` is {first.dtype} and `{other.buffer.name}` is "
                f"{other.dtype}, but they must have one type",
                "convert one with a cast",
            )
    return first.dtype
