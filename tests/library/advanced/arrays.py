"""Inputs for the high-level calls, and the comparison of their results."""

import numpy as np
from ml_dtypes import bfloat16

NEW = "dav-3510"
FLOATS = [np.float16, np.float32]
WIDE = [*FLOATS, bfloat16]
INTEGERS = [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]


def random(dtype, *shape, seed=0):
    values = np.random.default_rng([seed, *shape]).normal(0, 3, shape)
    return (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def blank(dtype, *shape):
    return np.full(shape, 7, dtype)


def padded(length, dtype):
    per_block = 32 // np.dtype(dtype).itemsize
    return length + -length % per_block


def assert_close(found, expected):
    """To within the rounding of what was found."""
    tolerance = {"float16": 1.5e-3, "bfloat16": 1e-2, "float32": 2e-5}.get(found.dtype.name, 0)
    expected = np.broadcast_to(np.asarray(expected, float), found.shape)
    np.testing.assert_allclose(found.astype(float), expected, rtol=tolerance, atol=tolerance / 10)
