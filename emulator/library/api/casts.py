"""Conversions between element types."""

from __future__ import annotations

from functools import partial
from typing import Any

from emulator.library.api.shapes import (
    CONST_MASK_BITS,
    SET_MASK,
    UNARY_STRIDES,
    c_forms,
    c_vector,
    counted,
    masked_in_reserve,
    ub_pointer,
)
from emulator.library.forms.declaring import api, form
from emulator.library.forms.parameters import (
    FLOAT,
    U32,
    R,
    T,
    choice,
    dtype_of,
    in_ub,
)
from emulator.library.forms.types import FLOATS, Types
from emulator.library.issuer import Issuer
from emulator.library.tensor import Tensor
from emulator.library.vector import elementwise, scalars, special
from emulator.library.vector.params import RoundMode

_OLDEST = "i8>f16 u8>f16 i16>f16 f16>i8 f16>u8 f16>i32 f16>f32 i32>f32 f32>f16 f32>i32 f32>i64"
_2002 = f"{_OLDEST} f16>i16 i32>i16 i32>f16"
_3002 = f"{_2002} i16>f32 b16>i32 b16>f32 i32>i64 f32>i16 f32>b16 f32 i64>i32 i64>f32"
_2201 = f"{_3002} f16>i4 i4>f16"
_3510 = f"""{_2201} i8>i16 i8>i32 u8>u16 u8>u32 e5m2>f32 e4m3>f32 i16>u8 i16>i32 i16>u32
    u16>u8 u16>u32 f16>b16 b16>f16 i32>u8 i32>u16 u32>u8 u32>i16 u32>u16 f32>e5m2 f32>e4m3 i64>f64
    f64>b16 f64>i32 f64>f32 f64>i64 i16>i4 i4>i16 i4>b16
    f16>hif8 f32>hif8 hif8>f16 hif8>f32 b16>e2m1 b16>e1m2 e2m1>b16 e1m2>b16"""
_CASTS = Types(_3510, _2201, _3002, f"{_2002} f16>i4", _OLDEST)

_ROUND_MODE = choice("round_mode", RoundMode)
_COUNT = U32("count")


def _cast(kernel: Issuer, dst: Tensor, src: Tensor, **rest: Any) -> None:
    if 4 in (dst.dtype.bits, src.dtype.bits):
        special.convert_int4(kernel, dst, src, **rest)
    else:
        elementwise.cast(kernel, dst, src, **rest)


_OPERANDS = in_ub("dst", R), in_ub("src"), _ROUND_MODE.by_reference
_ONE_NUMBER = form(
    scalars.scalar_cast,
    FLOAT("value_in"),
    templates=("class", dtype_of(R), _ROUND_MODE),
    returns=R,
)
api(
    "Cast",
    counted(_cast, *_OPERANDS, count=_COUNT, templates=(R, T), types=_CASTS),
    masked_in_reserve(
        _cast,
        *_OPERANDS,
        after=UNARY_STRIDES,
        bits=CONST_MASK_BITS,
        templates=(R, T, SET_MASK),
        types=_CASTS,
    ),
    _ONE_NUMBER.but(python=False),
    py=True,
)
api("ScalarCast", _ONE_NUMBER, py=True)
api(
    "Truncate",
    counted(
        elementwise.truncate, in_ub("dst"), in_ub("src"), count=_COUNT, templates=(T, _ROUND_MODE)
    ),
    types=Types(f"{FLOATS} b16"),
)

_C_NAMES = {"b16": "bfloat16", "f16": "half", "f32": "float", "i4": "int4", "u8": "uint8"}
_C_NAMES |= {f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)}
_SUFFIXES = list(zip(("", "_rn", "_rd", "_ru", "_rna", "_rz", "_ro"), RoundMode, strict=False))
_C_CASTS = {
    "b16>f32 f16>f32 i4>f16 i8>f16 u8>f16 i16>f32 i32>i16 i32>i64 i64>i32": _SUFFIXES[:1],
    "b16>i32 f32>b16 f32>f32 f32>i16 f32>i32 f32>i64 f16>i16 f16>i32 i64>f32": _SUFFIXES[1:6],
    "f16>i4 f16>i8 f16>u8 i16>f16 i32>f32": _SUFFIXES[:6],
    "f32>f16": _SUFFIXES,
}


def _c_cast(pair: str, suffix: str, mode: RoundMode) -> None:
    lower = partial(special.convert_int4 if "i4" in pair else elementwise.cast, round_mode=mode)
    forms = c_forms(lower, ub_pointer("dst", R), ub_pointer("src"), types=Types.everywhere(pair))
    if "i4" in pair:  # Python has no 4-bit type, and passes bytes.
        in_bytes = Types.everywhere(f"{pair.replace('i4', 'i8')} {pair.replace('i4', 'u8')}")
        in_python = [each.but(types=in_bytes, cpp=False) for each in forms]
        forms = [*(each.but(python=False) for each in forms), *in_python]
    c_vector(f"asc_{'2'.join(_C_NAMES[each] for each in pair.split('>'))}{suffix}", forms)


for _pairs, _modes in _C_CASTS.items():
    for _pair in _pairs.split():
        for _suffix, _mode in _modes:
            _c_cast(_pair, _suffix, _mode)

c_vector(
    "asc_deq_int322half",
    c_forms(elementwise.computing("deq"), ub_pointer("dst", R), ub_pointer("src")),
    types=Types.everywhere("i32>f16"),
)
