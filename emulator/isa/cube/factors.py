"""A product's operands as float32, and the product itself. Large kernels spend most time here."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from emulator.isa.vector.narrow import HIFLOAT8, NIBBLES, nibble_values
from emulator.machine.dtypes import UNSIGNED, Array, dtype_named

if TYPE_CHECKING:
    from threadpoolctl import LibController


@cache
def _values_of(name: str) -> Array:
    """By code. For a 4-bit type, both values in a byte, as one item."""
    if name in NIBBLES:
        pairs = nibble_values(name, np.arange(256)).astype(np.float32)
        return pairs.view(np.uint64).reshape(-1)
    if name == "hifloat8":
        return np.asarray(HIFLOAT8, np.float32)
    dtype = dtype_named(name)
    codes = np.arange(1 << dtype.bits, dtype=UNSIGNED[dtype.size].numpy)
    with np.errstate(invalid="ignore"):
        return codes.view(dtype.numpy).astype(np.float32)


def widened(name: str, stored: Array) -> Array:
    """The elements in their order. It may be `stored` itself."""
    if name in ("float32", "int8", "uint8"):
        return stored.astype(np.float32, order="K" if stored.ndim == 2 else "C", copy=False)
    if stored.ndim == 2 and stored.strides[0] < stored.strides[1] and name not in NIBBLES:
        return widened(name, stored.T).T
    return _values_of(name).take(stored.view(f"u{stored.itemsize}")).view(np.float32)


@cache
def _blas_libraries() -> list[LibController]:
    from threadpoolctl import ThreadpoolController  # Most runs multiply no matrices.

    libraries: list[LibController] = ThreadpoolController().select(user_api="blas").lib_controllers
    return libraries


def product_of(a: Array, b: Array) -> Array:
    """On blocks this small, BLAS threads only spin, several times over on a busy host."""
    threaded = [(each, count) for each in _blas_libraries() if (count := each.num_threads) != 1]
    for library, _ in threaded:
        library.set_num_threads(1)
    try:
        product: Array = a @ b
    finally:
        for library, count in threaded:
            library.set_num_threads(count)
    return product
