"""The element types that each high-level call takes on each architecture."""

from __future__ import annotations

from emulator.library.forms.types import FLOATS, INTS_16, MIXED, MOVED, Types
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space

_F = FLOATS
_QUANT = "f16>i8 f32>i8"
_ADVANCED_MATHS = " ".join(
    f"adv.{name}"
    for name in """acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc frac lgamma log
    round sin sinh tan tanh trunc swiglu rmsnorm concat extract""".split()
)

_TABLE: dict[str, tuple[str, ...]] = {
    _ADVANCED_MATHS: (_F, _F, "", _F),
    "adv.floor adv.softmax": (_F,) * 4,
    "adv.exp": (_F, _F),
    "adv.sign": (f"{_F} i64", _F, "", _F),
    "adv.power": (f"{MOVED} i8 u8 b16", f"{_F} i32", "", f"{_F} i32"),
    "adv.xor": (INTS_16,) * 4,
    "adv.axpy": (MIXED, MIXED, "", MIXED),
    "adv.quant": (_QUANT, _QUANT, "", _QUANT, _QUANT),
}
_ROWS = {name: Types(*row) for names, row in _TABLE.items() for name in names.split()}


def check_types(kernel: Kernel, call: str, source: DType, result: DType | None = None) -> None:
    _ROWS[call].check(kernel, source, result)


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


def shared_type(kernel: Kernel, call: str, *tensors: Tensor) -> DType:
    """The one element type of a call's tensors, checked against the table."""
    dtype = one_type(*tensors)
    check_types(kernel, call, dtype)
    return dtype
