import math
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emulator.library.api import declared
from emulator.machine.dtypes import NARROW_TYPES, dtype_named

MODES = ["RINT", "FLOOR", "CEIL", "ROUND", "TRUNC"]
DIGITS = {
    "float16": (11, -24),
    "bfloat16": (8, -133),
    "float32": (24, -149),
    "float64": (53, -1074),
}
DIGITS |= {"float8_e4m3fn": (4, -9), "float8_e5m2": (3, -16)}
LARGEST = {"float16": 65504, "bfloat16": 255 * 2**120, "float8_e4m3fn": 448, "float8_e5m2": 57344}


def whole(x, mode):
    if mode == "ROUND":
        return math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1)
    return {"FLOOR": math.floor, "CEIL": math.ceil, "TRUNC": math.trunc}.get(mode, round)(x)


def exactly(x, source, result, mode):
    """One conversion, in rational arithmetic, with saturation."""
    if "int" in result:
        return min(max(whole(x, mode), np.iinfo(result).min), np.iinfo(result).max)
    if source == result:
        return whole(x, mode)
    digits, least = DIGITS[result]
    exponent = x.numerator.bit_length() - x.denominator.bit_length() + 1
    step = Fraction(2) ** max(exponent - digits, least)
    largest = LARGEST.get(result, math.inf)
    return min(max(whole(x / step, mode) * step, -largest), largest)


def modes_of(source, result):
    """As the vendor's table for dav-3510 has them."""
    grows = dtype_named(result).size > dtype_named(source).size
    if ("int" in source and "int" in result) or (grows and "float" in result):
        return ["NONE"]
    return (
        ["RINT"]
        if "float8" in result
        else ["TRUNC"]
        if source == "float64" and "int" in result
        else MODES
    )


PAIRS = [
    pair
    for pair in sorted(declared("Cast").forms[0].types.on("dav-3510"))
    if pair != ("int32", "float16") and NARROW_TYPES.keys().isdisjoint(pair)
]


@pytest.mark.parametrize(("source", "result"), PAIRS)
def test_every_pair_in_every_mode(asc, bench, numbers, source, result):
    x, modes = numbers(source, 128), modes_of(source, result)
    if "int" in source:
        x[64:] >>= np.arange(64).astype(source) % (8 * x.itemsize)
        x[:2] = np.iinfo(source).min, np.iinfo(source).max
    else:
        scales = 2.0 ** np.arange(-28, 36).clip(
            None, 5 if x.itemsize == 1 else 12 if source == "float16" else 36
        )
        x[64:] = x[64:].astype(np.float64) * scales
        x[:12] = np.arange(-6, 6) / 2

    def body(src, *results):
        asc.set_ctrl_spr(48, 48, 0)
        for dst, mode in zip(results, modes, strict=True):
            asc.cast(dst, src, asc.RoundMode[f"CAST_{mode}"], 128)

    _, *results = bench(body, x, *[numbers(result, 128)] * len(modes))
    for found, mode in zip(results, modes, strict=True):
        expected = [exactly(Fraction(value), source, result, mode) for value in x.tolist()]
        assert found.tolist() == expected, mode


@pytest.mark.parametrize(
    ("value", "source", "result", "base", "steps"),
    [
        (2**12 + 2, "int16", "float16", 2**12, [0, 0, 4, 4, 0]),
        (2**25 + 3, "int32", "float32", 2**25, [4, 0, 4, 4, 0]),
        (2**35 + 2**12 + 2**11, "int64", "float32", 2**35, [2**13, 2**12, 2**13, 2**13, 2**12]),
        (0.5 + 2**-12, "float32", "float16", 0.5, [0, 0, 2**-11, 2**-11, 0, 2**-11]),
        (0.5 + 2**-9 + 2**-11, "float32", "bfloat16", 0.5, [2**-8, 0, 2**-8, 2**-8, 0]),
        (2**22 + 0.5, "float32", "int32", 2**22, [0, 0, 1, 1, 0]),
        (2**22 + 0.5, "float32", "int16", 2**15 - 1, [0] * 5),
        (0.5, "float32", "float32", 0, [0, 0, 1, 1, 0]),
        (2**7 - 0.5, "float16", "int8", 2**7 - 1, [0] * 5),
    ],
)
def test_the_vendors_worked_numbers(asc, bench, numbers, value, source, result, base, steps):
    def body(src, *results):
        for mode, dst in enumerate(results, 1):
            asc.cast(dst, src, asc.RoundMode(mode), 1)

    _, *results = bench(body, np.array([value], source), *[numbers(result, 1)] * len(steps))
    assert [found.item() for found in results] == [base + step for step in steps]


def test_ctrl_turns_saturation_off(asc, bench):
    x = np.float32([70000.0, -70000.0, np.nan, np.inf])

    def body(src, half, short, unclamped_half, unclamped_short):
        asc.set_ctrl_spr(48, 48, 0)
        for to_half, to_short in ((half, short), (unclamped_half, unclamped_short)):
            asc.cast(to_half, src, asc.RoundMode.CAST_NONE, 4)
            asc.cast(to_short, src, asc.RoundMode.CAST_RINT, 4)
            asc.set_ctrl_spr(48, 48, 1)
            asc.set_ctrl_spr(59, 59, 1)

    _, *results = bench(body, x, *[np.zeros(4, np.float16), np.zeros(4, np.int16)] * 2)
    assert_array_equal(results[0], [65504, -65504, 0, 65504])
    assert_array_equal(results[1], [32767, -32768, 0, 32767])
    assert_array_equal(results[2], [np.inf, -np.inf, np.nan, np.inf])
    assert_array_equal(results[3][:2], [70000 - 65536, 65536 - 70000])


def test_the_wider_type_decides_the_lanes(asc, bench, numbers):
    x, old = numbers("float16", 128), numbers("int32", 128)
    params = asc.UnaryRepeatParams(1, 1, 8, 4)
    new, _ = bench(lambda d, s: asc.cast(d, s, asc.RoundMode.CAST_CEIL, 32, 2, params), old, x)
    assert_array_equal(new, np.where(np.arange(128) % 64 < 32, np.ceil(x).astype(int), old))


@pytest.mark.parametrize("half_block", [False, True])
@pytest.mark.parametrize("by_table", [False, True])
def test_cast_deq_fills_half_of_each_block(asc, bench, by_table, half_block):
    x = np.arange(-300, 340, 5, dtype=np.int16)
    scales, offsets = (np.arange(1, 17) / 8, np.arange(-8, 8)) if by_table else (0.75, -3)

    def body(dst, src, table):
        if by_table:
            asc.set_deq_scale(table, asc.VdeqInfo(list(scales), list(offsets), [True] * 16))
        else:
            asc.set_deq_scale(scales, offsets, True)
        asc.cast_deq(dst, src, count=128, is_vec_deq=by_table, half_block=half_block)

    result, *_ = bench(body, np.zeros((8, 2, 16), np.int8), x, np.zeros(16, np.uint64))
    expected = np.rint(x.reshape(8, 16) * scales + offsets).clip(-128, 127)
    assert_array_equal(result[:, int(half_block)], expected)
    assert not result[:, 1 - half_block].any()


def test_int4_there_and_back(asc, bench, numbers):
    x = numbers("float16", 512) * 1.5

    def body(nibbles, back, src):
        params = asc.UnaryRepeatParams(1, 1, 2, 8)
        nibbles = nibbles.reinterpret_cast(dtype_named("int4"))
        asc.cast(nibbles, src, asc.RoundMode.CAST_CEIL, 128, 4, params)
        asc.cast(back, nibbles, asc.RoundMode.CAST_NONE, 512)

    nibbles, back, _ = bench(body, np.zeros(256, np.uint8), x, x)
    expected = np.ceil(x).clip(-8, 7).astype(int)
    assert_array_equal(nibbles, expected[::2] % 16 + expected[1::2] % 16 * 16)
    assert_array_equal(back, expected)


def test_scalar_helpers(asc, bench):
    def body(_):
        return [
            asc.scalar_get_sff_value(0x1000000000000100, 1),
            asc.scalar_get_sff_value(2**64 - 1, 0),
            asc.scalar_count_leading_zero(0x0100000000000020),
            asc.scalar_count_leading_zero(0),
            asc.count_bits_cnt_same_as_sign_bit(0x0100000000000020),
            asc.count_bits_cnt_same_as_sign_bit(-1),
            asc.scalar_get_count_of_value(value_in=0xFF, count_value=0),
            asc.scalar_cast(-2.5, asc.int32, asc.RoundMode.CAST_ROUND),
            asc.get_sort_len(100),
        ]

    bench(body, np.zeros(8, np.int32))
    assert list(map(int, bench.returned)) == [8, -1, 7, 64, 6, -1, 56, -3, 200]


@pytest.mark.parametrize(
    ("name", "wide", "mode", "values", "codes", "rounded"),
    [
        ("hifloat8", "float32", "CAST_ROUND", [1, -1.0625], [8, 0x89], [1, -1.125]),
        ("hifloat8", "float16", "CAST_HYBRID", [16.5, 17], [0x40, 0x41], [16, 20]),
        ("e2m1", "bfloat16", "CAST_RINT", [2.5, -100], [0xF4], [2, -6]),
        ("e1m2", "bfloat16", "CAST_CEIL", [0.3, -0.3], [0x92], [0.5, -0.25]),
    ],
)
def test_narrow_floats_there_and_back(asc, bench, name, wide, mode, values, codes, rounded):
    x = np.tile(values, 64).astype(dtype_named(wide).numpy)

    def body(narrow, back, src):
        narrow = narrow.reinterpret_cast(dtype_named(name))
        asc.cast(narrow, src, asc.RoundMode[mode], 128)
        asc.cast(back, narrow, asc.RoundMode.CAST_NONE, 128)

    narrow, back, _ = bench(body, np.zeros(64 * len(codes), np.uint8), x, x)
    assert_array_equal(narrow, np.tile(codes, 64))
    assert_array_equal(back.astype(float), np.tile(rounded, 64))
