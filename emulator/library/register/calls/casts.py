"""Register calls that change the type of lanes, or round them."""

from __future__ import annotations

from functools import partial
from itertools import product

from emulator.isa.register.casts import Cast, ExpOfDifference, ScaledCast
from emulator.isa.vector.rounding import RoundMode
from emulator.library.refusals import BadArgument
from emulator.library.register.arguments import (
    MODE,
    ZEROING,
    MaskMergeMode,
    RegLayout,
    T,
    U,
    merges,
)
from emulator.library.register.declaring import Argument, Use, c_reg, reg
from emulator.machine.dtypes import DType, dtype_named

_TYPES = {
    f"{kind}{bits}": (f"{kind}{bits}", f"{kind}{bits}_t")
    for kind in ("int", "uint")
    for bits in (8, 16, 32, 64)
}
_TYPES |= {
    "half": ("float16", "half"),
    "float": ("float32", "float"),
    "bfloat16": ("bfloat16", "bfloat16_t"),
    "hif8": ("hifloat8", "hifloat8_t"),
    "e4m3": ("float8_e4m3fn", "fp8_e4m3fn_t"),
    "e5m2": ("float8_e5m2", "fp8_e5m2_t"),
    "e8m0": ("float8_e8m0", "fp8_e8m0_t"),
    "int4x2": ("int4", "int4x2_t"),
    "e2m1x2": ("e2m1", "fp4x2_e2m1_t"),
    "e1m2x2": ("e1m2", "fp4x2_e1m2_t"),
}
"""By the word in the C API's names: our name for the type, and the one in C++."""

_ROUNDINGS = {
    "": RoundMode.CAST_NONE,
    "rn": RoundMode.CAST_RINT,
    "rd": RoundMode.CAST_FLOOR,
    "ru": RoundMode.CAST_CEIL,
    "rna": RoundMode.CAST_ROUND,
    "rz": RoundMode.CAST_TRUNC,
    "ro": RoundMode.CAST_ODD,
    "rh": RoundMode.CAST_HYBRID,
}
_USUAL = "rn rd ru rna rz"
_GROUPS = (
    ("", False, "half>float bfloat16>float hif8>half hif8>float e4m3>float e5m2>float"),
    ("", False, "e2m1x2>bfloat16 e1m2x2>bfloat16 int4x2>bfloat16 int4x2>half int4x2>int16"),
    ("", False, "int8>half int8>int16 int8>int32 uint8>half uint8>uint16 uint8>uint32"),
    ("", False, "int16>float int16>int32 int16>uint32 uint16>uint32 int32>int64"),
    ("", False, "bfloat16>e8m0 e8m0>bfloat16"),
    ("", True, "int16>uint8 uint16>uint8 int32>uint8 int32>int16 int32>uint16 int64>int32"),
    ("", True, "uint32>uint8 uint32>int16 uint32>uint16 int16>int4x2"),
    (_USUAL, False, "int16>half int32>float int64>float half>bfloat16 half>int32"),
    (_USUAL, False, "bfloat16>e2m1x2 bfloat16>e1m2x2"),
    (_USUAL, True, "half>int4x2 half>int8 half>uint8 half>int16 bfloat16>half bfloat16>int32"),
    (_USUAL, True, "float>int16 float>int32 float>int64 float>bfloat16"),
    (f"{_USUAL} ro", True, "float>half"),
    ("rn", True, "float>e4m3 float>e5m2"),
    ("rna rh", True, "half>hif8 float>hif8"),
)
"""Conversions by their rounding modes, and by whether they have a choice about saturation."""
_NOT_IN_C = {"bfloat16>e8m0", "e8m0>bfloat16", "int16>int4x2"}


def _dtypes(pair: str) -> tuple[DType, ...]:
    return tuple(dtype_named(_TYPES[word][0]) for word in pair.split(">"))


_CONVERSIONS = {
    _dtypes(pair): (modes.split(), saturates)
    for modes, saturates, pairs in _GROUPS
    for pair in pairs.split()
}


def _places(source: DType, result: DType) -> int:
    return max(source.bits, result.bits) // min(source.bits, result.bits)


def _place(layout: int, src: Argument, dst: Argument) -> int:
    places = _places(src.dtype, dst.dtype) if src.count == dst.count == 1 else 1
    if places > 1 and not 0 <= layout < places:
        choices = ", ".join(RegLayout(place).name for place in range(places))
        raise BadArgument(
            f"from {src.dtype} to {dst.dtype}, the layout cannot be {RegLayout(layout).name}",
            f"it is one of {choices}",
        )
    return layout if places > 1 else 0


def _cast(
    dst: Argument,
    src: Argument,
    mask: Argument,
    layout: int,
    saturates: bool,
    rounding: int,
    mode: MaskMergeMode = ZEROING,
) -> Use:
    if (src.dtype, dst.dtype) not in _CONVERSIONS:
        reached = ", ".join(result.name for source, result in _CONVERSIONS if source is src.dtype)
        advice = f"{src.dtype} converts to {reached}" if reached else ""
        raise BadArgument(f"registers have no conversion from {src.dtype} to {dst.dtype}", advice)
    modes, has_choice = _CONVERSIONS[src.dtype, dst.dtype]
    if not modes:
        rounding = RoundMode.CAST_NONE
    elif (rounding or RoundMode.CAST_RINT) not in [_ROUNDINGS[each] for each in modes]:
        raise BadArgument(
            f"the conversion from {src.dtype} to {dst.dtype} lacks this rounding mode",
            f"it takes {', '.join(_ROUNDINGS[each].name for each in modes)}",
        )
    merging = merges(mode, can=4 not in (src.dtype.bits, dst.dtype.bits))
    op = Cast(
        src.dtype.name,
        dst.dtype.name,
        _place(layout, src, dst),
        int(rounding),
        saturates and has_choice,
        merging,
        src.count,
        dst.count,
    )
    return Use(op, (mask, src, *[mask, dst] * merging), (dst,))


reg(
    "Cast",
    f"<{T}, {U}, const CastTrait& trait = castTrait, class S, class V>"
    " void(S& dst, V& src, MaskReg& mask)",
    _cast,
    constants={
        "layout": "RegLayout trait.layoutMode",
        "saturates": "bool trait.satMode == SatMode::SAT",
        "mode": "MaskMergeMode trait.mrgMode",
        "rounding": "int static_cast<int>(trait.roundMode)",
    },
)


def _in_c(pair: str, modes: str, has_choice: bool) -> None:
    source, result = pair.split(">")
    signature = (
        f"void(vector_{_TYPES[result][1]}& dst, vector_{_TYPES[source][1]} src, vector_bool mask)"
    )
    places = range(_places(*_dtypes(pair)))
    for mode, saturates, place in product(modes.split(" "), range(1 + has_choice), places):
        words = f"asc_{source}2{result}", mode, "sat" * saturates, f"v{place + 1}" * (place > 0)
        lowering = partial(
            _cast, layout=place, saturates=bool(saturates), rounding=_ROUNDINGS[mode]
        )
        c_reg("_".join(filter(None, words)), signature, lowering)


for _modes, _has_choice, _pairs in _GROUPS:
    for _pair in _pairs.split():
        if _pair not in _NOT_IN_C:
            _in_c(_pair, _modes, _has_choice)


def _truncate(
    dst: Argument, src: Argument, mask: Argument, rounding: int, mode: MaskMergeMode = ZEROING
) -> Use:
    if rounding > RoundMode.CAST_TRUNC:
        raise BadArgument("`Truncate` lacks this rounding mode")
    op = Cast(src.dtype.name, src.dtype.name, 0, int(rounding), False, merges(mode))
    return Use(op, (mask, src), (dst,))


reg(
    "Truncate",
    f"<{T}, RoundMode round = RoundMode::CAST_NONE, {MODE}, class S>"
    " void(S& dst, S& src, MaskReg& mask)",
    _truncate,
    types="f16 f32 b16",
    constants={"rounding": "int static_cast<int>(round)"},
)
for _word in ("rint", "floor", "ceil", "round", "trunc"):
    _whole = partial(_truncate, rounding=RoundMode[f"CAST_{_word.upper()}"])
    c_reg(
        f"asc_{_word}",
        "<class S> void(S& dst, S src, vector_bool mask)",
        _whole,
        types="f16 f32 b16",
    )


def _exp_sub(
    dst: Argument,
    a: Argument,
    b: Argument,
    mask: Argument,
    layout: int,
    mode: MaskMergeMode = ZEROING,
) -> Use:
    merges(mode)
    if a.dtype.name not in ("float16", "float32"):
        raise BadArgument(f"the sources cannot be {a.dtype}", "they are float16 or float32")
    op = ExpOfDifference(a.dtype.name, dst.dtype.name, _place(layout, a, dst))
    return Use(op, (mask, a, b), (dst,))


def _muls_cast(dst: Argument, src: Argument, value: Argument, mask: Argument, layout: int) -> Use:
    if (src.dtype.name, value.dtype.name) != ("float32", "float32"):
        raise BadArgument("the source and the scalar must be float32")
    op = ScaledCast(src.dtype.name, dst.dtype.name, _place(layout, src, dst))
    return Use(op, (mask, src, value), (dst,))


_LAYOUT = "RegLayout layout = RegLayout::ZERO"
reg(
    "ExpSub",
    f"<{T}, {U}, {_LAYOUT}, {MODE}, class S, class V> void(S& dst, V& a, V& b, MaskReg& mask)",
    _exp_sub,
    types="f32",
    also=("FusedExpSub",),
)
reg(
    "MulsCast",
    f"<{T}, {U}, class W, {_LAYOUT}, class S, class V>"
    " void(S& dst, V& src, W value, MaskReg& mask)",
    _muls_cast,
    types="f16",
    also=("FusedMulsCast",),
)
for _layout, _end in enumerate(("", "_v2")):
    _signature = "<class V> void(vector_float& dst, V a, V b, vector_bool mask)"
    c_reg(f"asc_exp_sub{_end}", _signature, partial(_exp_sub, layout=_layout))
    _signature = "void(vector_half& dst, vector_float src, float value, vector_bool mask)"
    c_reg(f"asc_muls{_end}", _signature, partial(_muls_cast, layout=_layout))
