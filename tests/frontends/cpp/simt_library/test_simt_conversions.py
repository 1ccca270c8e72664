"""SIMT's conversions, against exact arithmetic and the special values of their pages."""

import math
import re
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2
from numpy.testing import assert_array_equal

from emulator.frontends.cpp import simt_library
from emulator.isa.vector.narrow import HIFLOAT8

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COUNT = 256
DTYPES = {"float": np.float32, "half": np.float16, "bfloat16": bfloat16}
DTYPES |= {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}
WHOLE = {
    "rn": round,
    "rz": math.trunc,
    "rd": math.floor,
    "ru": math.ceil,
    "rna": lambda x: math.floor(abs(x) + Fraction(1, 2)) * (1 if x > 0 else -1),
    "ro": lambda x: x if x.denominator == 1 else math.floor(x) | 1,
}
SCALAR = re.compile(rf"__({'|'.join(DTYPES)})2({'|'.join(DTYPES)})_({'|'.join(WHOLE)})(_sat)?")
SCALARS = [found for name in sorted(simt_library.names()) if (found := SCALAR.fullmatch(name))]
EACH_CHOOSES, ALL_SATURATE = [60], [48]


@np.errstate(over="ignore")
def _inputs():
    rng = np.random.default_rng(0)
    special = [0.0, -0.0, np.nan, np.inf, -np.inf, 0.5, -0.5, 1.5, 2.5, -2.5, 65504, 65505, 65520]
    special += [-65536, 2**31, -(2**31), 2**32, 2**63, 2**64, 3.4e38, 1e-40, 2**-25, 464, 61440]
    special += [0.5 + 2**-12, 0.5 + 2**-9, 2**-23, -(2**-24), 40960, 40959]
    count = COUNT - len(special)
    # Few significant bits, so that many are ties.
    rest = rng.integers(-(2**13), 2**13, count) >> rng.integers(0, 10, count)
    floats = np.r_[special, rest * 2.0 ** rng.integers(-30, 10, count)].astype(np.float32)
    floats[-40:] *= rng.random(40, np.float32)
    words = rng.integers(-(2**63), 2**63, COUNT) >> rng.integers(0, 60, COUNT)
    words[:8] = 0, -1, 2**63 - 1, -(2**63), 2**25 + 2, 2049, 65505, 2**60 + 2**36 + 1
    inputs = {
        f"{name}_": (floats if name in ("float", "half", "bfloat16") else words).astype(dtype)
        for name, dtype in DTYPES.items()
    }
    return inputs | {"byte": np.arange(COUNT, dtype=np.uint8)}


INPUTS = _inputs()
FLOATS = INPUTS["float_"]
PAIRS = {
    "__float22half2_rd(make_float2(1, float_)).y": "__float2half_rd(float_)",
    "__float22bfloat162_ru(make_float2(float_, 1)).x": "__float2bfloat16_ru(float_)",
    "__high2half(__floats2half2_rn(1, float_))": "__float2half_rn(float_)",
    "__low2float(__lowhigh2highlow(__floats2bfloat162_rn(1, float_)))": "__float2bfloat16_rn(float_)",  # noqa: E501
    "__highs2half2(make_half2(1, 2), make_half2(3, half_)).y": "__float2half_rn(float_)",
    "Simt::Cast<half, float, RoundMode::CAST_EVEN>(float_)": "__float2half_rn(float_)",
    "Simt::Cast<float, int, RoundMode::CAST_CEIL>(int_)": "__int2float_ru(int_)",
}
TO_FP8 = "__asc_cvt_float2_to_fp8x2(make_float2(1, float_), __ASC_{}, __ASC_{})"
TO_HIF8 = "__{0}22hif82_{1}({0}2{{1, {0}_}}).y.bits"
FROM_BYTES = {
    "__e4m3x22float2({{0}, {byte}}).y": INPUTS["byte"].view(float8_e4m3fn),
    "__e5m2x22float2({{byte}, {0}}).x": INPUTS["byte"].view(float8_e5m2),
    "__hif822float2({{0}, {byte}}).y": HIFLOAT8,
    "__hif822half2({{byte}, {0}}).x": HIFLOAT8,
}
CASTS = {"int(float_)": "int", "unsigned(half_)": "uint", "int64_t(float_)": "ll"}


@pytest.fixture(scope="module")
def launch(compiled):
    expressions = [f"{found[0]}({found[1]}_)" for found in SCALARS]
    expressions += [TO_FP8.format(a, b) for a in ("NOSAT", "SATFINITE") for b in ("E4M3", "E5M2")]
    for source in ("float", "half"):
        expressions += [TO_HIF8.format(source, mode) for mode in ("rna", "rna_sat", "rh")]
    return compiled([*expressions, *PAIRS, *FROM_BYTES, *CASTS], INPUTS)


@pytest.fixture(scope="module")
def usual(launch):
    return launch()


@pytest.fixture(scope="module")
def chosen(launch):
    return launch(EACH_CHOOSES)


def to_integer(x, dtype, mode):
    limits = np.iinfo(dtype)
    whole = 0 if x != x else x if math.isinf(x) else WHOLE[mode](Fraction(x))
    return min(max(whole, limits.min), limits.max)


def to_float(x, dtype, mode, saturates):
    info = ml_dtypes.finfo(dtype)
    if x != x:
        return 0 if saturates else x
    if x and not math.isinf(x):
        exact = Fraction(x)
        exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
        unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
        x = float(WHOLE[mode](exact / unit) * unit)
    beyond = float(info.max) if saturates else math.inf
    return x if abs(x) <= float(info.max) else math.copysign(beyond, x)


def expected(source, result, mode, saturates):
    values, dtype = INPUTS[f"{source}_"], DTYPES[result]
    values = (values if values.dtype.kind in "iu" else values.astype(float)).tolist()
    if np.dtype(dtype).kind in "iu":
        return np.array([to_integer(x, dtype, mode) for x in values], dtype)
    if source == result:
        values = [WHOLE[mode](Fraction(x)) if math.isfinite(x) else x for x in values]
    if source in ("ll", "ull"):
        values = [to_float(x, np.float32, mode, False) for x in values]
    return np.array([to_float(x, dtype, mode, saturates and result != "float") for x in values])


def compare(results, found, saturates):
    want, expression = expected(*found.groups()[:3], saturates), f"{found[0]}({found[1]}_)"
    is_float = want.dtype.kind == "f"
    got = results.floats(expression) if is_float else results.integers(expression, want.dtype)
    assert_array_equal(got, want, expression)


def test_every_conversion_rounds_as_its_suffix_says(usual):
    assert len(SCALARS) > 180 and not usual.findings
    for found in SCALARS:
        compare(usual, found, saturates=False)


def test_sat_counts_once_ctrl_leaves_the_choice_to_each_instruction(chosen):
    for found in SCALARS:
        if found[2] in ("half", "bfloat16"):
            compare(chosen, found, saturates=bool(found[4]))


def test_ctrl_can_saturate_them_all(launch):
    results = launch(ALL_SATURATE)
    for found in SCALARS:
        if found[3] == "rn":
            compare(results, found, saturates=True)


def test_pairs_and_older_spellings_convert_as_single_numbers_do(usual):
    for pair, single in PAIRS.items():
        assert_array_equal(usual.floats(pair), usual.floats(single), pair)


def test_a_plain_cast_to_an_integer_saturates(usual):
    for cast, result in CASTS.items():
        want = expected("half" if "half" in cast else "float", result, "rz", True)
        assert_array_equal(usual.integers(cast, want.dtype), want, cast)


def test_eight_bit_floats_widen_exactly(usual):
    for expression, want in FROM_BYTES.items():
        assert_array_equal(usual.floats(expression), want.astype(float), expression)


@pytest.mark.parametrize(("name", "dtype"), [("E4M3", float8_e4m3fn), ("E5M2", float8_e5m2)])
def test_floats_narrow_to_fp8(chosen, name, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    clamped = np.clip(np.nan_to_num(FLOATS), -largest, largest)
    for mode, want in (("NOSAT", FLOATS), ("SATFINITE", clamped)):
        pairs = chosen.integers(TO_FP8.format(mode, name), np.uint16).view(dtype).astype(float)
        assert_array_equal(pairs[0::2], 1)
        assert_array_equal(pairs[1::2], want.astype(dtype).astype(float))


@pytest.mark.parametrize("source", ["float", "half"])
def test_floats_narrow_to_hifloat8(chosen, source):
    x = INPUTS[f"{source}_"].astype(float)
    steps = np.sort(np.where(np.isinf(HIFLOAT8), 49152, HIFLOAT8)[:128])
    at = np.searchsorted(steps, np.nan_to_num(abs(x)), "right") - 1
    below, above = steps[at], steps[np.minimum(at + 1, 127)]
    dropped = (abs(x) - below) / (above - below)
    last_bits = INPUTS["half_"].view(np.uint16) % 2 / 2 + 0.25
    threshold = FLOATS.view(np.uint32) % 2**14 / 2**14 if source == "float" else last_bits
    is_near_one = (abs(x) >= 2**-3) & (abs(x) < 16) | (abs(x) < 2**-23)
    for mode, limit in (("rna", 0.5), ("rh", np.where(is_near_one, 0.5, threshold))):
        size = np.where(dropped >= limit, above, below)
        want = np.sign(x) * np.where(size > 32768, np.inf, size)
        assert_array_equal(HIFLOAT8[chosen.integers(TO_HIF8.format(source, mode))], want, mode)
        if mode == "rna":
            got = HIFLOAT8[chosen.integers(TO_HIF8.format(source, "rna_sat"))]
            assert_array_equal(got, np.clip(np.nan_to_num(want), -32768, 32768))
