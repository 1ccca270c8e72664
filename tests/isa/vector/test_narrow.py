import math

import ml_dtypes
import numpy as np
import pytest

from emulator.isa.vector import narrow
from emulator.isa.vector.rounding import RoundMode


def nibbles(name, values, mode, saturates=False):
    pairs = narrow.nibble_codes(name, np.array(values, ml_dtypes.bfloat16), mode, saturates)
    return narrow.nibble_values(name, pairs).ravel().tolist()


def test_e2m1_rounds_to_nearest_as_ml_dtypes_does():
    values = np.arange(-128, 128) / 16
    expected = values.astype(ml_dtypes.float4_e2m1fn).astype(float)
    assert nibbles("e2m1", values, RoundMode.CAST_RINT) == expected.tolist()


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (RoundMode.CAST_RINT, [0.5, -0.5, 0.5, -0.75]),
        (RoundMode.CAST_ROUND, [0.75, -0.75, 0.5, -0.75]),
        (RoundMode.CAST_FLOOR, [0.5, -0.75, 0.5, -0.75]),
        (RoundMode.CAST_CEIL, [0.75, -0.5, 0.75, -0.5]),
        (RoundMode.CAST_TRUNC, [0.5, -0.5, 0.5, -0.5]),
    ],
)
def test_e1m2_rounds_by_mode_and_has_no_infinity(mode, expected):
    assert nibbles("e1m2", [0.625, -0.625, 0.5625, -0.6875], mode) == expected
    assert nibbles("e1m2", [math.inf, -9, math.nan, 1.75], mode) == [1.75, -1.75, 0, 1.75]


def test_int4_wraps_or_saturates():
    values = [9, -10, math.inf, -math.inf, math.nan, 2.5]
    assert nibbles("int4", values, RoundMode.CAST_RINT) == [-7, 6, 7, -8, 0, 2]
    assert nibbles("int4", values, RoundMode.CAST_ROUND, saturates=True) == [7, -8, 7, -8, 0, 3]


def hifloat8_by_the_page(value, hybrid):
    """Rounds a float32 by its bits, with as many fraction bits as its exponent leaves."""
    bits = int(np.float32(value).view(np.uint32))
    exponent, fraction = (bits >> 23 & 255) - 127, bits & 0x7FFFFF
    if exponent < -23:
        return 0
    kept = 3 if abs(exponent) <= 3 else 2 if abs(exponent) <= 7 else 1 if exponent >= -15 else 0
    kept -= exponent == -23
    whole, rest = divmod(fraction + (1 << 23), 1 << 23 - kept)
    threshold = bits & 0x3FFF if hybrid and abs(exponent) > 3 else 0x2000
    size = (whole + (rest >> 9 - kept >= threshold)) * 2.0 ** (exponent - kept)
    return math.copysign(size if size <= 2**15 else math.inf, value)


@pytest.mark.parametrize("mode", [RoundMode.CAST_ROUND, RoundMode.CAST_HYBRID])
def test_hifloat8_rounds_as_the_page_of_cast_says(mode):
    random = np.random.default_rng(1)
    values = (2 ** random.uniform(-26, 17, 3000) * random.choice([-1, 1], 3000)).astype("f4")
    values[:3] = 1.0625, -18, 2**-23
    found = narrow.HIFLOAT8[narrow.hifloat8_codes(values, mode, False)]
    assert found.tolist() == [
        hifloat8_by_the_page(v, mode == RoundMode.CAST_HYBRID) for v in values
    ]


def test_hifloat8_special_values():
    values = np.array([np.nan, np.inf, -np.inf, -0.0, 2**-22], "f4")
    assert narrow.hifloat8_codes(values, 4, False).tolist() == [0x80, 0x6F, 0xEF, 0, 1]
    assert narrow.hifloat8_codes(values, 4, True).tolist() == [0, 0x6E, 0xEE, 0, 1]
