"""Conversions between the types of registers."""

import ml_dtypes
import numpy as np
import pytest

from tests.library.register.cases import TYPES, Case, woven

DECLARATIONS = """
template <int layout, RoundMode round = RoundMode::UNKNOWN, SatMode saturation = SatMode::UNKNOWN,
          MaskMergeMode merging = MaskMergeMode::ZEROING>
constexpr CastTrait as = {RegLayout(layout), saturation, merging, round};
constexpr auto RINT = RoundMode::CAST_RINT, ROUND = RoundMode::CAST_ROUND;
template <class T>
struct Traits {
    static constexpr CastTrait trait = {
        RegLayout::ONE, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
};
template <class T>
struct Widener : Traits<T> {
    static void widen(RegTensor<float>& dst, RegTensor<T>& src, MaskReg& mask);
};
template <class T>
void Widener<T>::widen(RegTensor<float>& dst, RegTensor<T>& src, MaskReg& mask)
{
    Cast<float, T, Traits<T>::trait>(dst, src, mask);
}
"""
OWN_MODE = "SetCtrlSpr<60, 60>(0);"
TIES = {"a": [0.5, 1.5, 2.5, -0.5, -1.5, 2.25, -2.75]}
WHOLE = {
    ("RINT", "rn"): np.rint,
    ("FLOOR", "rd"): np.floor,
    ("CEIL", "ru"): np.ceil,
    ("ROUND", "rna"): lambda a: np.copysign(np.floor(abs(a) + 0.5), a),
    ("TRUNC", "rz"): np.trunc,
}


def placed(place, convert=lambda a: a):
    """The layouts as the page of RegLayout has them."""

    def reference(a, d, m):
        values, lanes = (
            np.where(m, convert(a).astype(d.dtype), np.zeros((), d.dtype)),
            np.zeros_like(d),
        )
        if len(a) > len(d):
            return values[place :: len(a) // len(d)]
        lanes[place :: len(d) // len(a)] = values
        return lanes

    return reference


def cast(types, trait, *more, **named):
    return Case(types, f"Cast<R, T, as<{trait}>>(d, a, m)", *more, **named)


def clipped(word):
    limits = np.iinfo(TYPES[word][1])
    return lambda a: np.nan_to_num(np.rint(a.astype(float))).clip(limits.min, limits.max)


CASES = [
    *(
        cast(types, place, placed(place))
        for types in ("f16>f32", "b16>f32", "i32>i64", "u8>f16")
        for place in (0, 1)
    ),
    *(
        cast(types, place, placed(place))
        for types, place in (("i8>i32", 2), ("e4m3>f32", 3), ("e5m2>f32", 1))
    ),
    *(cast(types, "1, RINT", placed(1)) for types in ("f32>f16", "f32>b16", "i64>f32")),
    *(cast(types, "-1, RINT", placed(0)) for types in ("i32>f32", "f16>b16", "2i64>f32")),
    cast("f32>e4m3", "2, RINT", placed(2)),
    cast("f32>e5m2", "3, RINT", placed(3)),
    cast("i32>2i64", -1, placed(0)),
    cast("f32>2i64", "-1, RINT", placed(0, np.rint)),
    cast("2i64>i32", -1, placed(0, clipped("i32"))),
    cast("i16>u32", 0, placed(0, clipped("u32")), setup=OWN_MODE),
    cast(
        "f32>f16",
        "0, RoundMode::CAST_ODD",
        placed(0, lambda a: a * 0 + 1 + 2**-10),
        {"a": [1 + 2**-13]},
    ),
    Case("f16>f32", "Widener<T>::widen(d, a, m)", placed(1)),
    Case("f32>u32", "asc_copy(d, (vector_uint32_t)a, all)", lambda a: a.view("u4")),
    Case("f16>f32", "asc_half2float_v2(d, a, m)", placed(1)),
    Case("u8>u32", "asc_uint82uint32_v4(d, a, m)", placed(3)),
    Case("f32>e4m3", "asc_float2e4m3_rn_sat_v3(d, a, m)", placed(2)),
    Case(
        "f32>f16",
        "Cast<R, T, as<0, RINT, SatMode::NO_SAT, MaskMergeMode::MERGING>>(d, a, m)",
        lambda a, d, m, bits: np.where(bits[::2], placed(0)(a, d, m), d),
    ),
]
for (_mode, _ending), _whole in WHOLE.items():
    CASES += [
        cast("f32>i32", f"-1, RoundMode::CAST_{_mode}", placed(0, _whole), TIES),
        Case("f16>i8", f"asc_half2int8_{_ending}_v2(d, a, m)", placed(1, _whole), TIES),
        Case("f32", f"Truncate<T, RoundMode::CAST_{_mode}>(d, a, m)", placed(0, _whole), TIES),
        Case("b16", f"asc_{_mode.lower()}(d, a, m)", placed(0, _whole), TIES),
    ]

BEYOND = {"a": [257, -1, np.inf, -np.inf, np.nan]}
LOW_BITS = placed(0, lambda a: np.resize([1, 255, 255, 0, 0], len(a)))
HUGE = {"a": [1e6, -np.inf, np.nan]}


def repeating(*values):
    return placed(0, lambda a: np.resize(values, len(a)))


CASES += [
    cast("f16>u8", "0, RINT, SatMode::NO_SAT", placed(0, clipped("u8")), BEYOND),
    cast("f16>u8", "0, RINT, SatMode::NO_SAT", LOW_BITS, BEYOND, OWN_MODE),
    cast("f16>u8", "0, RINT, SatMode::SAT", placed(0, clipped("u8")), BEYOND, OWN_MODE),
    cast("f16>u8", "0, RINT, SatMode::SAT", LOW_BITS, BEYOND, "SetCtrlSpr<59, 59>(1);"),
    Case("i32>i16", "asc_int322int16(d, a, m)", placed(0), setup=OWN_MODE),
    Case("i32>i16", "asc_int322int16_sat(d, a, m)", placed(0, clipped("i16")), setup=OWN_MODE),
    cast("f32>f16", "0, RINT, SatMode::SAT", repeating(np.inf, -np.inf, np.nan), HUGE),
    cast("f32>f16", "0, RINT, SatMode::SAT", repeating(65504, -65504, 0), HUGE, OWN_MODE),
    cast("f32>e4m3", "0, RINT, SatMode::NO_SAT", repeating(np.nan), HUGE, OWN_MODE),
    cast("f32>e4m3", "0, RINT", repeating(448, -448, 0), HUGE, "SetCtrlSpr<48, 48>(0);"),
    cast(
        "f32>e4m3",
        "0, RINT, SatMode::SAT",
        repeating(448, -448, np.nan),
        HUGE,
        f"{OWN_MODE}SetCtrlSpr<50, 50>(1);",
    ),
    Case("f16", "Truncate(d, a, m)", placed(0), BEYOND, "SetCtrlSpr<48, 48>(0);"),
    cast("f32>hif8", "0, ROUND", repeating(8, 0x89, 0x6F), {"a": [1, -1.0625, 1e6]}),
    cast("hif8>f16", 0, repeating(1, -1.125, np.inf), {"a": [8, 0x89, 0x6F]}),
    cast("b16>e8m0", 0, repeating(127, 129, 255), {"a": [1, -7, np.nan]}),
    cast("e8m0>b16", 0, repeating(1, 4, np.nan), {"a": [127, 129, 255]}),
]


def from_nibbles(values):
    def reference(a, m):
        pairs = a[2::4]
        return np.where(m[2::4].repeat(2), values(woven(pairs & 15, pairs >> 4)).astype(float), 0)

    return reference


def to_nibbles(codes):
    def reference(a, m):
        each, lanes = codes(a) & 15, np.zeros(256, np.uint8)
        lanes[1::4] = (each[0::2] | each[1::2] << 4) * m[::2]
        return lanes

    return reference


def scaled(a, d, m):
    return placed(1, lambda a: np.resize([2050, -2050, 3], len(a)))(a, d, m)


def exp_of_difference(place):
    return lambda a, b, d, m: placed(place)(np.exp(a.astype(float) - b), d, m)


THIRDS = {"a": [683, -683, 1]}
CASES += [
    cast("e2m1>b16", 2, from_nibbles(lambda codes: codes.view(ml_dtypes.float4_e2m1fn))),
    cast("i4>f16", 2, from_nibbles(lambda codes: (codes.astype(int) ^ 8) - 8)),
    cast("b16>e2m1", "1, RINT", to_nibbles(lambda a: a.astype(ml_dtypes.float4_e2m1fn).view("u1"))),
    cast("f16>i4", "1, RINT", to_nibbles(lambda a: np.rint(a).clip(-8, 7).astype(int))),
    Case("f32", "ExpSub(d, a, b, m)", exp_of_difference(0), close=True),
    Case(
        "f16>f32", "FusedExpSub<R, T, RegLayout::ONE>(d, a, b, m)", exp_of_difference(1), close=True
    ),
    Case("f16>f32", "asc_exp_sub(d, a, b, m)", exp_of_difference(0), close=True),
    Case("f32>f16", "MulsCast<R, T, float, RegLayout::ONE>(d, a, 3.0f, m)", scaled, THIRDS),
    Case("f32>f16", "asc_muls_v2(d, a, 3, m)", scaled, THIRDS),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_result(outcome, case):
    outcome.check(case)


def test_nothing_is_reported(outcome):
    assert outcome.faults == []
