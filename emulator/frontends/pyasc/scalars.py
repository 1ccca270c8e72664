"""Run-time scalars: numbers with C's widths and division."""

from __future__ import annotations

import ast
import operator
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np
from msgspec import Struct

from emulator.frontends.overflows import NEGATIVE_HELP, Overflow, Overflows
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.sources import is_ours, site_of, use_of, with_callers
from emulator.machine.dtypes import DTYPES, FLOAT32, INT8, INT32, DType, dtype_named
from emulator.machine.instruction import MAX_ORIGINS
from emulator.machine.sites import Site

_WIDEN = "widen the left operand first, as in `x.cast(asc.int64)`"
_KEEP_WIDE = "keep the value in a wider type, or split the work if a call takes no more"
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


def _merged(origins: tuple[int, ...], others: tuple[int, ...]) -> tuple[int, ...]:
    both = (*dict.fromkeys(origins + others),)
    return both if len(both) <= MAX_ORIGINS else (0, *sorted(both)[-MAX_ORIGINS:])


def _arithmetic(
    function: Callable[[Any, Any], Any], *, reflected: bool = False
) -> Callable[[Scalar, Any], Scalar]:
    def method(self: Scalar, other: Any) -> Any:
        dtype, origins, given = self.dtype, self.origins, other
        limits, is_plain = _RANGES.get(dtype), type(self) is Scalar
        if isinstance(other, Scalar):
            if other.origins:
                origins = _merged(origins, other.origins)
            other = other.value if other.dtype is dtype else cast(other.value, dtype)
            is_plain = is_plain and type(given) is Scalar and other == given.value
        elif not (type(other) is int and limits and limits[0] <= other <= limits[1]):
            if not isinstance(other, int | float | np.number):
                return NotImplemented
            other, is_plain = cast(other, dtype), False
        value = function(other, self.value) if reflected else function(self.value, other)
        if not limits:
            return Scalar(cast(value, dtype), dtype, origins)
        if is_plain and limits[0] <= value <= limits[1]:
            return Scalar(value, dtype, origins)
        operands = (given, self) if reflected else (self, given)
        return _followed(function, operands, Scalar(value, dtype, origins))

    def with_constant(self: Scalar, other: Any) -> Any:
        """Most arithmetic is an index and a literal, and stays far from the type's limits."""
        if type(other) is int and self.dtype is INT32 and 0 <= other <= _PLAIN:
            value = function(self.value, other)
            if 0 <= value <= _PLAIN and type(self) is Scalar:
                return Scalar(value, INT32, self.origins)
        return method(self, other)

    return method if reflected else with_constant


def _decides(scalar: Scalar) -> None:
    """A value that came from scalar reads decides a branch."""
    if kernel := KERNEL.get():
        kernel.use_read(max(scalar.origins))


def _comparison(function: Callable[[Any, Any], bool]) -> Callable[[Scalar, Any], bool]:
    def method(self: Scalar, other: Any) -> Any:
        if self.origins:
            _decides(self)
        if isinstance(other, Scalar) and other.origins:
            _decides(other)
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
    __lshift__ = _arithmetic(_shift_left)
    __rlshift__ = _arithmetic(_shift_left, reflected=True)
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
        negated = Scalar(-self.value, self.dtype, self.origins)
        return _followed(operator.neg, (self,), negated) if self.dtype in _RANGES else negated

    def __pos__(self) -> Scalar:
        return self

    def __abs__(self) -> Scalar:
        return -self if self.value < 0 else self

    def __invert__(self) -> Scalar:
        value = cast(~self.value, self.dtype)
        if value == ~self.value:
            return Scalar(value, self.dtype, self.origins)
        return Wrapped(value, self.dtype, self.origins, ~self.value)

    def ceildiv(self, other: Any) -> Scalar:
        quotient: Scalar = (self + other - 1) // other
        return quotient

    def cast(self, dtype: DType) -> Scalar:
        return number(self, dtype)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __bool__(self) -> bool:
        if self.origins:
            _decides(self)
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


class Wrapped(Scalar, eq=False, gc=False):
    """An integer that is not what a wider type would hold."""

    truth: int = 0
    overflow: Overflow | None = None
    """None for a negative constant or a complement in an unsigned type, which is no fault."""

    def __index__(self) -> int:
        self.goes_into("an offset or a count")
        return int(self.value)

    __int__ = __index__

    def goes_into(self, purpose: str) -> None:
        if self.overflow and (kernel := KERNEL.get()):
            values = f"{self.value} instead of {self.truth}"
            kernel.part(Overflows).used(self.overflow, _users_site(), purpose, values)


def _users_frame() -> FrameType:
    frame = sys._getframe()
    # A dataclass's constructor has no file.
    while frame.f_back and (is_ours(frame) or frame.f_code.co_filename == "<string>"):
        frame = frame.f_back
    return frame


def _users_site() -> Site:
    frame = _users_frame()
    return with_callers(site_of(frame, ""), frame)


def _extracts(dtype: DType) -> bool:
    """Whether the running cast takes bits from a hash, or a part of a packed word."""
    match use_of(_users_frame(), ""):
        case ast.Call(ast.Attribute(ast.BinOp(op=ast.RShift(), right=ast.Constant(int(count))))):
            return count >= dtype.bits and not count % 8
        case ast.Call(ast.Attribute(ast.BinOp(op=ast.RShift() | ast.BitXor()))):
            return True
    return False


def _overflow(truth: int, dtype: DType, *, is_narrowing: bool = False) -> Overflow:
    help = _KEEP_WIDE if is_narrowing else _WIDEN
    help = NEGATIVE_HELP if truth < 0 and not dtype.is_signed() else help
    return Overflow(_users_site(), truth, dtype.wrap(truth), str(dtype), is_narrowing, help)


def _truth(operand: Any, dtype: DType) -> int:
    value = operand.truth if type(operand) is Wrapped else plain(operand)
    return int(value if isinstance(value, int) else cast(value, dtype))


def _followed(function: Callable[..., int], operands: tuple[Any, ...], raw: Scalar) -> Scalar:
    """An integer result, where `raw` has left its type or an operand is not what it should be."""
    dtype, origins = raw.dtype, raw.origins
    value, kernel = dtype.wrap(raw.value), KERNEL.get()
    earlier = next((one.overflow for one in operands if getattr(one, "overflow", None)), None)
    overflows = dtype.is_signed() and value != raw.value and function is not _shift_left
    if kernel and overflows and not earlier:
        earlier = _overflow(raw.value, dtype)
        kernel.part(Overflows).happened(earlier)
    truths = [_truth(one, dtype) for one in operands]
    if function is operator.add and not dtype.is_signed():
        truths = [-1 if one == _RANGES[dtype][1] else one for one in truths]
    if not kernel or _is_meant(function, truths, dtype) or (truth := function(*truths)) == value:
        return Scalar(value, dtype, origins)
    # Only a hash goes round so many times, and `hash - hash // n * n` is a remainder.
    causes = [one.overflow.line for one in operands if getattr(one, "overflow", None)]
    if abs(truth) >> 120 or (function is operator.sub and len(causes) > len(set(causes))):
        return Scalar(value, dtype, origins)
    if not earlier and (truth >= 0 or not any(type(one) is Wrapped for one in operands)):
        earlier = _overflow(truth, dtype)
    return Wrapped(value, dtype, origins, truth, earlier)


def _is_meant(function: Callable[..., int], operands: list[int], dtype: DType) -> bool:
    """Whether an operation masks, reduces or scrambles, so that only its bits count."""
    if function is operator.and_:
        return max(operands) <= _RANGES[dtype][1] or min(operands) >= 0
    if function is operator.mul:
        return any(one & 1 and 1 << 24 <= one < 1 << dtype.bits for one in operands)
    if function is operator.rshift:
        return not 0 <= operands[1] < dtype.bits // 2
    if function is _shift_left:
        return min(operands) < 0
    if function is _divide:
        return not operands[1] or operands[1] >> dtype.bits // 2 > 0
    return function not in (operator.add, operator.sub, operator.neg, operator.pos)


def plain(value: Any) -> Any:
    """A value as the library takes it: without run-time scalars, in lists too."""
    if isinstance(value, Scalar):
        return value.value
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value.item() if isinstance(value, np.generic) else value


def at_run_time(value: Any) -> Any:
    """A number that passes through a parameter or a return becomes a run-time scalar."""
    kind = type(value)
    if kind is int:
        made = Scalar(value, INT32)
        return made if -(1 << 31) <= value < 1 << 31 else _followed(operator.pos, (value,), made)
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
    """`value`, converted. An integer that does not fit keeps its true value."""
    held, origins = cast(plain(value), dtype), getattr(value, "origins", ())
    truth = value.truth if type(value) is Wrapped else plain(value)
    if truth == held or not isinstance(truth, int) or dtype not in _RANGES or not KERNEL.get():
        return Scalar(held, dtype, origins)
    if _extracts(dtype):
        return Scalar(held, dtype, origins)
    overflow = getattr(value, "overflow", None)
    if not overflow and (truth >= 0 or type(value) is Scalar):
        overflow = _overflow(truth, dtype, is_narrowing=True)
    return Wrapped(held, dtype, origins, truth, overflow)
