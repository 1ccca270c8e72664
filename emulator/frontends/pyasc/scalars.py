"""Run-time scalars: numbers with C's widths and division."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.sources import is_ours, site_of
from emulator.machine.dtypes import DTYPES, FLOAT32, INT8, INT32, DType, dtype_named
from emulator.machine.findings import at_site

MAX_ORIGINS = 64
_PLAIN = (1 << 30) - 1

_RANGES = {
    dtype: (int(np.iinfo(dtype.numpy).min), int(np.iinfo(dtype.numpy).max))
    for dtype in DTYPES.values()
    if dtype.is_int()
}


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, float):
        return float(np.divide(a, b))
    quotient = a // b
    return quotient + 1 if quotient < 0 and quotient * b != a else quotient


def _remainder(a: Any, b: Any) -> Any:
    if a >= 0 and b > 0:
        return a % b
    return float(np.fmod(a, b)) if isinstance(a, float) else a - _divide(a, b) * b


def _arithmetic(
    function: Callable[[Any, Any], Any], *, reflected: bool = False, warns: bool = True
) -> Callable[[Scalar, Any], Scalar]:
    def method(self: Scalar, other: Any) -> Any:
        dtype, origins = self.dtype, self.origins
        limits = _RANGES.get(dtype)
        if type(other) is Scalar:
            if other.origins:
                origins = (*dict.fromkeys(origins + other.origins),)[-MAX_ORIGINS:]
            other = other.value if other.dtype is dtype else cast(other.value, dtype)
        elif not (type(other) is int and limits and limits[0] <= other <= limits[1]):
            if not isinstance(other, int | float | np.number):
                return NotImplemented
            other = cast(other, dtype)
        value = function(other, self.value) if reflected else function(self.value, other)
        if not (limits and limits[0] <= value <= limits[1]):
            value = checked(value, dtype) if warns else cast(value, dtype)
        return Scalar(value, dtype, origins)

    def with_constant(self: Scalar, other: Any) -> Any:
        """Most arithmetic is an index and a literal, and stays far from the type's limits."""
        if type(other) is int and self.dtype is INT32 and 0 <= other <= _PLAIN:
            value = function(self.value, other)
            if 0 <= value <= _PLAIN:
                return Scalar(value, INT32, self.origins)
        return method(self, other)

    return method if reflected else with_constant


def _comparison(function: Callable[[Any, Any], bool]) -> Callable[[Scalar, Any], bool]:
    def method(self: Scalar, other: Any) -> Any:
        other = plain(other)
        if not isinstance(other, int | float | np.number):
            return NotImplemented
        return function(self.value, cast(other, self.dtype))

    return method


def _shift_left(value: int, bits: int) -> int:
    return value << min(bits, 64)


class Scalar(Struct, eq=False, gc=False):
    """There is no promotion: the leftmost run-time operand's type wins."""

    value: Any
    dtype: DType
    origins: tuple[int, ...] = ()
    """The scalar reads that the value was computed from, for `why`."""

    __array_ufunc__ = None

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__ = _arithmetic(operator.sub)
    __rsub__ = _arithmetic(operator.sub, reflected=True)
    __floordiv__ = __truediv__ = _arithmetic(_divide)
    __rfloordiv__ = __rtruediv__ = _arithmetic(_divide, reflected=True)
    __mod__ = _arithmetic(_remainder)
    __rmod__ = _arithmetic(_remainder, reflected=True)
    __lshift__ = _arithmetic(_shift_left, warns=False)
    __rlshift__ = _arithmetic(_shift_left, reflected=True, warns=False)
    __rshift__ = _arithmetic(operator.rshift)
    __rrshift__ = _arithmetic(operator.rshift, reflected=True)
    __and__ = __rand__ = _arithmetic(operator.and_)
    __or__ = __ror__ = _arithmetic(operator.or_)
    __xor__ = __rxor__ = _arithmetic(operator.xor)
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    min = _arithmetic(min)
    max = _arithmetic(max)

    def __neg__(self) -> Scalar:
        return Scalar(checked(-self.value, self.dtype), self.dtype, self.origins)

    def __pos__(self) -> Scalar:
        return self

    def __abs__(self) -> Scalar:
        return -self if self.value < 0 else self

    def __invert__(self) -> Scalar:
        return Scalar(cast(~self.value, self.dtype), self.dtype, self.origins)

    def ceildiv(self, other: Any) -> Scalar:
        quotient: Scalar = (self + other - 1) // other
        return quotient

    def cast(self, dtype: DType) -> Scalar:
        return Scalar(cast(self.value, dtype), dtype, self.origins)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __repr__(self) -> str:
        return repr(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec)


def cast(value: Any, dtype: DType) -> Any:
    """A plain number as `dtype` would hold it."""
    if isinstance(value, int | np.integer) and dtype in _RANGES:
        return dtype.wrap(int(value))
    return dtype.unpack(dtype.pack(value))


def checked(value: Any, dtype: DType) -> Any:
    """`cast`, with a warning if a signed integer wraps."""
    wrapped, kernel = cast(value, dtype), KERNEL.get()
    if kernel and dtype.is_signed() and wrapped != value:
        frame = sys._getframe()
        while frame.f_back and is_ours(frame):
            frame = frame.f_back
        machine = kernel.machine
        machine.findings.report(
            "int-overflow",
            f"{value} does not fit in {dtype} and wraps to {wrapped}",
            [at_site(site_of(frame, ""), "", machine.tick, kernel.task)],
            help="widen the left operand first, as in `x.cast(asc.int64)`",
        )
    return wrapped


def plain(value: Any) -> Any:
    """A value as the library takes it: without run-time scalars, in lists too."""
    if type(value) is Scalar:
        return value.value
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def at_run_time(value: Any) -> Any:
    """A number that passes through a parameter or a return becomes a run-time scalar."""
    kind = type(value)
    if kind is int:
        return Scalar(value if -(1 << 31) <= value < 1 << 31 else checked(value, INT32), INT32)
    if kind is float:
        return Scalar(cast(value, FLOAT32), FLOAT32)
    if kind is bool or kind is np.bool_:
        return Scalar(int(value), INT8)
    if kind is tuple:
        return tuple(map(at_run_time, value))
    if isinstance(value, np.generic):
        return Scalar(value.item(), dtype_named(value.dtype.name))
    return value


def number(value: Any, dtype: DType) -> Scalar:
    return Scalar(cast(plain(value), dtype), dtype, getattr(value, "origins", ()))
