"""Element types, shared by every layer and front end."""

from __future__ import annotations

import struct
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_FROM_ML_DTYPES = {"bfloat16": 2, "float8_e4m3fn": 1, "float8_e5m2": 1}
_FROM_NUMPY = {f"{kind}{8 * size}": size for kind in ("int", "uint") for size in (1, 2, 4, 8)}
_FROM_NUMPY |= {"float16": 2, "float32": 4, "float64": 8}
_FORMATS = dict(zip(_FROM_NUMPY, "bhiqBHIQefd", strict=True))


class DType:
    """One element type. There is a single instance of each: compare with `is`."""

    def __init__(self, name: str, size: int, bits: int = 0, stored_as: str = "") -> None:
        self.name = name
        self.size = size
        """The bytes of one unit of storage, which holds two elements if they have 4 `bits`."""
        self.bits = bits or 8 * size
        self._stored_as = stored = stored_as or name
        self._format = struct.Struct(f"<{_FORMATS[stored]}") if stored in _FORMATS else None

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.name in _FROM_ML_DTYPES:
            import ml_dtypes  # Slow to import, and most kernels never need it.

            found: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
            return found
        return np.dtype(self._stored_as)

    def bytes_of(self, count: int) -> int:
        return count * self.bits // 8

    def sizeof(self) -> int:
        return self.size

    def is_float(self) -> bool:
        return "float" in self._stored_as

    def is_int(self) -> bool:
        return "int" in self._stored_as

    def is_numeric(self) -> bool:
        return True

    def is_void(self) -> bool:
        return False

    def is_signed(self) -> bool:
        return self._stored_as.startswith("int")

    def is_unsigned(self) -> bool:
        return self._stored_as.startswith("uint")

    def wrap(self, value: int) -> int:
        """The integer that this type's bits hold after `value` is stored in them."""
        span = 1 << 8 * self.size
        low = -(span >> 1) if self.is_signed() else 0
        return (value - low) % span + low

    def scalar(self, value: float) -> Array:
        """`value` converted as a C cast would, as a 0-d array."""
        if self.is_float():
            with np.errstate(all="ignore"):
                return np.array(float(value)).astype(self.numpy)
        whole = int(value) if isinstance(value, int) or np.isfinite(value) else 0
        return np.array(self.wrap(whole), self.numpy)

    def pack(self, value: float) -> bytes:
        if self._format:
            # Several times faster than NumPy, but only for values that fit.
            try:
                return self._format.pack(value)
            except (struct.error, OverflowError):
                pass
        return self.scalar(value).tobytes()

    def unpack(self, data: bytes) -> Any:
        """The Python int or float that `data` holds."""
        if self._format:
            return self._format.unpack_from(data)[0]
        return float(np.frombuffer(data, self.numpy)[0])

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_named, (self.name,)


DTYPES = {name: DType(name, size) for name, size in (_FROM_NUMPY | _FROM_ML_DTYPES).items()}
NARROW_TYPES = {
    name: DType(name, 1, bits, "int8" if name == "int4" else "uint8")
    for name, bits in {"int4": 4, "e2m1": 4, "e1m2": 4, "float8_e8m0": 8, "hifloat8": 8}.items()
}
"""Types that only casts and the cube interpret. Everything else sees their bytes."""


def dtype_named(name: str) -> DType:
    found = DTYPES.get(name) or NARROW_TYPES.get(name)
    if found is None:
        raise ValueError(f"there is no element type called {name}")
    return found


INT8, INT16, INT32, INT64 = (DTYPES[f"int{bits}"] for bits in (8, 16, 32, 64))
UINT8, UINT16, UINT32, UINT64 = (DTYPES[f"uint{bits}"] for bits in (8, 16, 32, 64))
FLOAT16, FLOAT32, FLOAT64 = (DTYPES[f"float{bits}"] for bits in (16, 32, 64))
BFLOAT16 = DTYPES["bfloat16"]
UNSIGNED = {1: UINT8, 2: UINT16, 4: UINT32, 8: UINT64}
"""The type that moves elements of each size without interpreting them."""
