"""The element types that NumPy lacks: the value of each code, and the code for a value."""

from __future__ import annotations

import numpy as np

from emulator.isa.vector.rounding import RoundMode, convert, rounds_away
from emulator.machine.dtypes import BFLOAT16, INT32, Array

_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
_E1M2 = np.arange(8) / 4
NIBBLES = {"int4": np.r_[0:8, -8:0], "e2m1": np.r_[_E2M1, -_E2M1], "e1m2": np.r_[_E1M2, -_E1M2]}
"""The value of each code of the 4-bit types."""


def nibble_values(name: str, packed_bytes: Array) -> Array:
    """The two elements of each byte, along a new last axis."""
    values: Array = NIBBLES[name][np.stack([packed_bytes & 15, packed_bytes >> 4], axis=-1)]
    return values


def nibble_codes(name: str, values: Array, mode: int, saturates: bool) -> Array:
    """A byte for each pair along the last axis. The 4-bit floats always saturate."""
    if name == "int4":
        whole = convert(values, INT32, mode, saturates=True)
        codes = whole.clip(-8, 7) if saturates else convert(values, INT32, mode)
        codes = np.where(np.isinf(values), whole.clip(-8, 7), codes) & 15
    else:
        wide = values.astype(np.float64)
        below, fraction = _between(NIBBLES[name][:8], wide)
        codes = np.minimum(below + rounds_away(mode, below, fraction, wide < 0), 7)
        codes = np.where(np.isnan(wide), 0, codes + 8 * np.signbit(wide))
    pairs: Array = (codes[..., 0::2] | codes[..., 1::2] << 4).astype(np.uint8)
    return pairs


def _between(grid: Array, values: Array) -> tuple[Array, Array]:
    """For each magnitude, the step of `grid` that it has reached, and how far on it is."""
    magnitudes = np.minimum(np.nan_to_num(np.abs(values)), grid[-1])
    below = np.searchsorted(grid, magnitudes, side="right") - 1
    return below, (magnitudes - grid[below]) / np.r_[np.diff(grid), 1][below]


_HIFLOAT8_INFINITY, _HIFLOAT8_NAN = 111, 128


def _hifloat8_magnitudes() -> Array:
    """After the sign, a prefix says how many bits the exponent takes; the fraction has the rest.
    An exponent has its own sign, and a magnitude whose leading 1 is left out."""
    values = np.zeros(128)
    values[1:8] = 2.0 ** np.arange(-22, -15)
    for first, width, fraction_bits in ((8, 0, 3), (16, 1, 3), (32, 2, 3), (64, 3, 2), (96, 4, 1)):
        magnitudes = np.arange(1 << width >> 1, 1 << width)
        exponents = np.r_[magnitudes, -magnitudes] if width else magnitudes
        fractions = 1 + np.arange(1 << fraction_bits) / (1 << fraction_bits)
        group = np.outer(2.0**exponents, fractions).ravel()
        values[first : first + group.size] = group
    return values


_MAGNITUDES = _hifloat8_magnitudes()
_ASCENDING = np.argsort(_MAGNITUDES)
"""The codes by size. Infinity has the code of the largest magnitude."""
HIFLOAT8 = np.r_[_MAGNITUDES, -_MAGNITUDES]
HIFLOAT8[[_HIFLOAT8_INFINITY, _HIFLOAT8_NAN, 128 + _HIFLOAT8_INFINITY]] = np.inf, np.nan, -np.inf


def hifloat8_codes(values: Array, mode: int, saturates: bool) -> Array:
    """From float16 or float32."""
    wide = values.astype(np.float64)
    below, fraction = _between(_MAGNITUDES[_ASCENDING], wide)
    grows = rounds_away(RoundMode.CAST_ROUND, below, fraction, wide < 0)
    if mode == RoundMode.CAST_HYBRID:
        # Away from 1, the source's lowest bits stand in for a random threshold.
        bits = values.view(f"u{values.itemsize}")
        threshold = (bits & 0x3FFF) / 0x4000 if values.itemsize == 4 else (bits & 1) / 2 + 0.25
        is_random = (abs(wide) >= 16) | (abs(wide) < 2**-3) & (abs(wide) >= 2**-23)
        grows = np.where(is_random, fraction >= threshold, grows)
    codes = _ASCENDING[np.minimum(below + grows, 126 if saturates else 127)]
    codes = np.where((wide < 0) & (codes > 0), codes + 128, codes)
    return np.where(np.isnan(wide), 0 if saturates else _HIFLOAT8_NAN, codes).astype(np.uint8)


def scale_codes(values: Array) -> Array:
    """bfloat16 as float8_e8m0, which is its exponent."""
    codes: Array = (values.view(np.uint16) >> 7).astype(np.uint8)
    return codes


def scale_values(codes: Array) -> Array:
    return np.where(codes == 255, 0x7FC0, codes.astype(np.uint16) << 7).view(BFLOAT16.numpy)
