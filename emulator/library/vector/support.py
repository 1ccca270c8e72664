"""The element types that each high-level call takes on each architecture."""

from __future__ import annotations

from functools import cache

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space

ARCHS = ("dav-3510", "dav-2201", "dav-3002", "dav-2002", "dav-1001")

_NAMES = {"b16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}
_NAMES |= {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}
_NAMES |= {
    f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}

_F = "f16 f32"
_16 = "i16 u16"
_16_32 = "i16 u16 i32 u32"
_MOVED = f"{_16_32} {_F}"
_MIXED = "f16 f32 f16>f32"
_QUANT = "f16>i8 f32>i8"
_ADVANCED_MATHS = " ".join(
    f"adv.{name}"
    for name in """acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc frac lgamma log
    round sin sinh tan tanh trunc swiglu rmsnorm concat extract""".split()
)

# One column per architecture, in the order of ARCHS; those left off lack the call.
# `a>b` is a source of type a with a destination of type b.
_TABLE: dict[str, tuple[str, ...]] = {
    _ADVANCED_MATHS: (_F, _F, "", _F),
    "adv.floor adv.softmax": (_F,) * 4,
    "adv.exp": (_F, _F),
    "adv.sign": (f"{_F} i64", _F, "", _F),
    "adv.power": (f"{_MOVED} i8 u8 b16", f"{_F} i32", "", f"{_F} i32"),
    "adv.xor": (_16,) * 4,
    "adv.axpy": (_MIXED, _MIXED, "", _MIXED),
    "adv.quant": (_QUANT, _QUANT, "", _QUANT, _QUANT),
}
_ROWS = {name: row for names, row in _TABLE.items() for name in names.split()}


@cache
def types_of(call: str, arch: str) -> frozenset[tuple[str, str]]:
    """The pairs of source and destination type. Empty if the architecture lacks the call."""
    cell = dict(zip(ARCHS, _ROWS[call], strict=False)).get(arch.removesuffix("-vec"), "")
    pairs = (word.split(">") for word in cell.split())
    return frozenset((_NAMES[pair[0]], _NAMES[pair[-1]]) for pair in pairs)


def _described(source: str, result: str) -> str:
    return source if source == result else f"{source} to {result}"


def check_types(kernel: Kernel, call: str, source: DType, result: DType | None = None) -> bool:
    """Refuses types that no product takes. Those that only another one takes are reported, and
    give False: the call is carried out anyway."""
    pair = source.name, (result or source).name
    here = types_of(call, kernel.profile.name)
    if pair in here:
        return True
    name = f"`{kernel.call.site.api}`"
    if not any(pair in types_of(call, arch) for arch in ARCHS):
        taken = ", ".join(sorted(_described(*other) for other in here))
        advice = f"on {kernel.profile.name} it takes {taken}" if taken else ""
        raise BadArgument(f"{name} cannot take {_described(*pair)}", advice)
    kernel.lacks(f"{name} of {_described(*pair)}" if here else name)
    return False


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
