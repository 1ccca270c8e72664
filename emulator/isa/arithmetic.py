"""Rules of arithmetic that several instructions share."""

from __future__ import annotations

import numpy as np

from emulator.machine.dtypes import BFLOAT16, FLOAT16, FLOAT32, Array, DType

_LARGEST = {FLOAT16: 65504.0, BFLOAT16: float.fromhex("0x1.FEp127")}
_LARGEST[FLOAT32] = float(np.finfo(np.float32).max)


def saturate_float(values: Array, dtype: DType) -> Array:
    """Saturation mode for a float: infinities become the extremes, NaN becomes 0."""
    values = values.astype(dtype.numpy, copy=False)
    if np.isfinite(values).all():
        return values
    largest = _LARGEST[dtype]
    clamped = np.nan_to_num(values.astype(np.float32), nan=0.0, posinf=largest, neginf=-largest)
    return clamped.astype(dtype.numpy)


def saturate_int(wide: Array, dtype: DType) -> Array:
    """Clamp results that were computed in a wider type."""
    limits = np.iinfo(dtype.numpy)
    clamped: Array = np.clip(wide, limits.min, limits.max).astype(dtype.numpy)
    return clamped


def maximum(a: Array, b: Array) -> Array:
    """NaN propagates, and -0 is less than +0."""
    if a.dtype.kind in "iu":
        return np.asarray(np.maximum(a, b))
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def minimum(a: Array, b: Array) -> Array:
    if a.dtype.kind in "iu":
        return np.asarray(np.minimum(a, b))
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))
