"""Conversion between element types, with the hardware's rounding modes and saturation."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from emulator.isa.arithmetic import saturate_float
from emulator.machine.dtypes import FLOAT16, FLOAT32, Array, DType


class RoundMode(IntEnum):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4
    CAST_TRUNC = 5
    CAST_ODD = 6
    CAST_HYBRID = 7
    """Only conversions to hifloat8 have it."""


_FORMATS = {
    "float8_e5m2": (3, -13, 57344.0),
    "float8_e4m3fn": (4, -5, 448.0),
    "float16": (11, -13, 65504.0),
    "bfloat16": (8, -125, float.fromhex("0x1.FEp127")),
    "float32": (24, -125, float(np.finfo(np.float32).max)),
    "float64": (53, -1021, float(np.finfo(np.float64).max)),
}
"""Significant bits, the `frexp` exponent of the smallest normal number, and the largest number."""

_WHOLE: dict[int, np.ufunc] = {
    RoundMode.CAST_NONE: np.rint,
    RoundMode.CAST_RINT: np.rint,
    RoundMode.CAST_FLOOR: np.floor,
    RoundMode.CAST_CEIL: np.ceil,
    RoundMode.CAST_TRUNC: np.trunc,
}


def is_integer(values: Array) -> bool:
    """Python integers stand in where 64 bits are too few."""
    return values.dtype.kind in "iuO"


def convert(values: Array, dtype: DType, mode: int = 0, saturates: bool = False) -> Array:
    """`values` as `dtype`. Without saturation, integers keep their low bits and floats overflow."""
    if dtype.is_int():
        if is_integer(values):
            return _narrow(values, dtype, saturates)
        return _from_whole_floats(to_whole(values, mode), dtype, saturates)
    if values.dtype != dtype.numpy:
        exact = values.dtype.itemsize <= 2 or values.dtype == np.float32
        if mode <= RoundMode.CAST_RINT and (exact or dtype in (FLOAT16, FLOAT32)):
            values = values.astype(np.float32) if exact else values
        else:
            values = _to_precision(values, dtype, mode)
    if saturates and dtype.size == 1:
        largest = _FORMATS[dtype.name][2]
        values = np.nan_to_num(values.astype(np.float64)).clip(-largest, largest)
    elif saturates and dtype.size == 2:
        return saturate_float(values, dtype)
    return values.astype(dtype.numpy, copy=False)


def to_whole(values: Array, mode: int) -> Array:
    """Floats rounded to whole numbers, as float64."""
    values = values.astype(np.float64)
    if mode in _WHOLE:
        return np.asarray(_WHOLE[mode](values))
    fraction, whole = np.modf(np.abs(values))
    rounded: Array = np.copysign(whole + rounds_away(mode, whole, fraction, values < 0), values)
    return rounded


def rounds_away(mode: int, whole: Array, fraction: Array, negative: Array) -> Array:
    """Whether rounding adds one to a magnitude of `whole + fraction`."""
    grows: Array
    if mode in (RoundMode.CAST_FLOOR, RoundMode.CAST_CEIL):
        grows = (fraction > 0) & (negative == (mode == RoundMode.CAST_FLOOR))
    elif mode == RoundMode.CAST_ROUND:
        grows = fraction >= 0.5
    elif mode == RoundMode.CAST_TRUNC:
        grows = np.zeros_like(negative)
    elif mode == RoundMode.CAST_ODD:
        grows = (fraction > 0) & (whole % 2 == 0)
    else:
        grows = (fraction > 0.5) | (fraction == 0.5) & (whole % 2 == 1)
    return grows


def _to_precision(values: Array, dtype: DType, mode: int) -> Array:
    """Numbers that `dtype` holds exactly, or infinities, as float64."""
    digits, least_exponent, largest = _FORMATS[dtype.name]
    wide = values.astype(np.float64)
    negative, exponent = wide < 0, np.frexp(wide)[1]
    if values.dtype.kind in "iu":
        # float64 cannot hold every integer, so the dropped bits are split off exactly.
        magnitude = np.abs(values.astype(np.int64)).view(np.uint64)
        exponent -= magnitude >> np.maximum(exponent - 1, 0).astype(np.uint64) == 0
        step = np.maximum(exponent - digits, 0)
        kept, dropped = np.divmod(magnitude, np.uint64(1) << step.astype(np.uint64))
        whole, fraction = kept.astype(np.float64), np.ldexp(dropped.astype(np.float64), -step)
    else:
        step = np.maximum(exponent, least_exponent) - digits
        fraction, whole = np.modf(np.ldexp(np.abs(wide), -step))
    rounded = np.ldexp(whole + rounds_away(mode, whole, fraction, negative), step)
    overflows = rounds_away(mode, np.ones_like(wide), np.full_like(wide, 0.75), negative)
    beyond = np.where(overflows | np.isinf(wide), np.inf, largest)
    signed: Array = np.copysign(np.where(rounded > largest, beyond, rounded), wide)
    return signed


def _narrow(values: Array, dtype: DType, saturates: bool) -> Array:
    if saturates and values.dtype != dtype.numpy:
        limits = np.iinfo(dtype.numpy)
        held = limits if values.dtype == object else np.iinfo(values.dtype)
        values = values.clip(max(limits.min, held.min), min(limits.max, held.max))
    return values.astype(dtype.numpy, copy=False)


def _from_whole_floats(whole: Array, dtype: DType, saturates: bool) -> Array:
    """NaN gives 0 in either mode."""
    if dtype.is_signed() and (np.abs(whole) < 2.0 ** (8 * dtype.size - 1)).all():
        return whole.astype(dtype.numpy)
    limits = np.iinfo(dtype.numpy)
    finite = np.nan_to_num(whole, posinf=0, neginf=0)
    magnitude = np.fmod(np.abs(finite), 2.0**64).astype(np.uint64)
    low_bits: Array = np.where(finite < 0, -magnitude, magnitude).astype(dtype.numpy)
    if saturates:
        low_bits[whole >= float(limits.max)] = limits.max
        low_bits[whole <= float(limits.min)] = limits.min
    return low_bits
