"""Conversions, and functions that make and take apart short vectors."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from emulator.frontends.cpp.simt_library.function import SHORT_FLOATS, Function, arguments, rows

_INTEGERS = {"int": "int", "uint": "unsigned", "ll": "long long", "ull": "unsigned long long"}
_FLOATS = {"float": "float", "half": "half", "bfloat16": "bfloat16_t"}
_MODES = ("rn", "rz", "rd", "ru", "rna")
_WITH_SAT = ("float2half", "float2bfloat16", "bfloat162half", "int2half", "uint2half")
_ELEMENTS = {
    "char": "signed char",
    **{name: name for name in ("short", "int", "long", "float")},
    **{f"u{name}": f"unsigned {name}" for name in ("char", "short", "int", "long")},
    "longlong": "long long",
    "ulonglong": "unsigned long long",
}

_OTHERS = """
float __int_as_float(int x) = __builtin_bit_cast(float, x)
float __uint_as_float(unsigned x) = __builtin_bit_cast(float, x)
int __float_as_int(float x) = __builtin_bit_cast(int, x)
unsigned __float_as_uint(float x) = __builtin_bit_cast(unsigned, x)
bfloat16x2_t __bfloat162bfloat162(bfloat16_t x) = {x, x}
bfloat16x2_t __float2bfloat162_rn(float x) = __floats2bfloat162_rn(x, x)
float2 __e4m3x22float2(float8_e4m3x2_t x) = {$value_of(x.x), $value_of(x.y)}
float2 __e5m2x22float2(float8_e5m2x2_t x) = {$value_of(x.x), $value_of(x.y)}
float2 __hif822float2(hifloat8x2_t x) = {$value_of(x.x), $value_of(x.y)}
half2 __hif822half2(hifloat8x2_t x) = {$narrowed<half>($value_of(x.x)), $narrowed<half>($value_of(x.y))}
"""  # noqa: E501


def functions() -> Iterator[Function]:
    types = _INTEGERS | _FLOATS
    for source, result in product(types, repeat=2):
        is_exact = result == "float" and source in ("half", "bfloat16")
        if not is_exact and (source in _FLOATS or result in _FLOATS):
            for suffix, mode in _suffixes(f"{source}2{result}"):
                value = f"$convert<{types[result]}, {mode}>(x)"
                name = f"__{source}2{result}{suffix}"
                yield Function(types[result], name, f"{types[source]} x", value)
    for short, pair, word in SHORT_FLOATS:
        yield from _pairs(short, pair, word)
    yield from rows(_OTHERS)
    yield from _to_eight_bits()
    for (name, element), count in product(_ELEMENTS.items(), (2, 3, 4)):
        vector, parts = f"{name}{count}", ", ".join(f"{element} {x}" for x in "xyzw"[:count])
        yield Function(vector, f"make_{vector}", parts, f"{{{arguments(parts)}}}")


def _suffixes(conversion: str) -> Iterator[tuple[str, str]]:
    """Each with the template arguments that it stands for."""
    for mode in (*_MODES, "ro") if conversion == "float2half" else _MODES:
        yield f"_{mode}", f"$Round::{mode}"
        if conversion in _WITH_SAT:
            yield f"_{mode}_sat", f"$Round::{mode}, true"


def _pairs(short: str, pair: str, word: str) -> Iterator[Function]:
    for suffix, _ in _suffixes(f"float2{word}"):
        one = f"__float2{word}{suffix}"
        yield Function(pair, f"__float22{word}2{suffix}", "float2 x", f"{{{one}(x.x), {one}(x.y)}}")
    yield from rows(f"""
        {short} __float2{word}(float x) = __float2{word}_rn(x)
        float __{word}2float({short} x) = x
        float2 __{word}22float2({pair} x) = {{x.x, x.y}}
        {short} __ushort_as_{word}(unsigned short x) = __builtin_bit_cast({short}, x)
        {pair} __floats2{word}2_rn(float x, float y) = {{__float2{word}(x), __float2{word}(y)}}
        {pair} make_{word}2({short} x, {short} y) = {{x, y}}
        {pair} __halves2{word}2({short} x, {short} y) = {{x, y}}
        {pair} __lowhigh2highlow({pair} x) = {{x.y, x.x}}
    """)
    for half, part in (("low", "x"), ("high", "y")):
        yield from rows(f"""
            float __{half}2float({pair} x) = x.{part}
            {short} __{half}2{word}({pair} x) = x.{part}
            {pair} __{half}2{word}2({pair} x) = {{x.{part}, x.{part}}}
            {pair} __{half}s2{word}2({pair} x, {pair} y) = {{x.{part}, y.{part}}}
        """)


def _to_eight_bits() -> Iterator[Function]:
    for source, mode, sat in product(("float2", "half2"), ("rna", "rh"), ("", "_sat")):
        low, high = (f"$hif8<$Round::{mode}>(x.{part}, {bool(sat):d})" for part in "xy")
        name = f"__{source}2hif82_{mode}{sat}"
        yield Function("hifloat8x2_t", name, f"{source} x", f"{{{low}, {high}}}")
    e4m3, e5m2 = (
        f"$fp8_bits<{type_}>(x.x, sat) | $fp8_bits<{type_}>(x.y, sat) << 8"
        for type_ in ("float8_e4m3_t", "float8_e5m2_t")
    )
    yield Function(
        "__asc_fp8x2_storage_t",
        "__asc_cvt_float2_to_fp8x2",
        "float2 x, __asc_saturation_t sat, __asc_fp8_interpretation_t format",
        f"format == __ASC_E4M3 ? {e4m3} : {e5m2}",
    )
