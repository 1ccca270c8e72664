"""What each elementwise operation computes for one lane."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from emulator.isa import arithmetic
from emulator.isa.vector.rounding import is_integer
from emulator.machine.dtypes import Array, DType


class Function(Struct, frozen=True):
    apply: Callable[..., Array]
    """Takes the sources, then the scalar, then the destination if it reads that."""
    reads_destination: bool = False
    fused: bool = False
    """Several steps with one rounding: floats are computed as float64."""
    on_bits: bool = False
    """Never rounds or saturates."""
    portable: bool = True
    scalar_dtype: str = ""
    """If that is not the first source's."""

    def widened(self, values: Array, result: DType, clamps: bool) -> Array:
        """An input in a type that lets the result be rounded, or clamped, once."""
        if not is_integer(values):
            converts = values.dtype != result.numpy
            return values.astype(np.float64) if self.fused or converts else values
        if result.is_float():
            return values.astype(np.int64)
        if clamps:
            narrow = values.dtype.itemsize < 4 or values.dtype == np.int32
            return values.astype(np.int64 if narrow else object)
        return values


def _of_bits(function: np.ufunc) -> Callable[..., Array]:
    def apply(*inputs: Array) -> Array:
        bits = f"u{inputs[0].dtype.itemsize}"
        result: Array = function(*(values.view(bits) for values in inputs))
        return result.view(inputs[0].dtype)

    return apply


def _extreme(floats: Callable[[Array, Array], Array], plain: np.ufunc) -> Callable[..., Array]:
    def apply(a: Array, b: Array) -> Array:
        result: Array = plain(a, b)
        # Only a zero needs the slower rule about signs.
        has_no_zero = np.count_nonzero(result) == result.size
        return result if has_no_zero or is_integer(result) else floats(a, b)

    return apply


maximum = _extreme(arithmetic.maximum, np.maximum)
minimum = _extreme(arithmetic.minimum, np.minimum)


def _relu(x: Array) -> Array:
    return np.asarray(np.absolute(np.maximum(x, np.zeros((), x.dtype))))  # Never -0.


def _divide(a: Array, b: Array) -> Array:
    """Integers divide as in C; by zero they give all ones."""
    quotient: Array
    if not is_integer(b):
        quotient = a / b
        return quotient
    divisor = np.where(b == 0, 1, b)
    quotient = a // divisor + ((a % divisor != 0) & ((a < 0) != (b < 0)))
    return np.asarray(np.where(b == 0, ~np.zeros_like(quotient), quotient))


def _shift_left(x: Array, amount: Array) -> Array:
    shifted: Array = x << amount.astype(x.dtype)
    return shifted


def _shift_right(x: Array, amount: Array) -> Array:
    shifted: Array = x >> amount.astype(x.dtype)
    return shifted


def _shift_right_rounding(x: Array, amount: Array) -> Array:
    rounded: Array = (x >> amount) + (x >> amount - 1 & 1) if amount else x
    return rounded


def _high_product(a: Array, b: Array) -> Array:
    wide = f"{a.dtype.kind}8"
    high: Array = (a.astype(wide) * b.astype(wide) >> 32).astype(a.dtype)
    return high


FUNCTIONS = {
    "add": Function(np.add),
    "sub": Function(np.subtract),
    "mul": Function(np.multiply),
    "mul_low": Function(np.multiply, on_bits=True),
    "mul_high": Function(_high_product, on_bits=True),
    "div": Function(_divide),
    "max": Function(maximum),
    "min": Function(minimum),
    "abs": Function(np.absolute),
    "neg": Function(np.negative),
    "relu": Function(_relu),
    "leaky_relu": Function(lambda x, slope: np.where(x < 0, x * slope, x)),
    "prelu": Function(lambda x, slope: np.where(np.signbit(x), x * slope, x)),
    "sqrt": Function(np.sqrt),
    "rsqrt": Function(lambda x: 1 / np.sqrt(x), fused=True),
    "reciprocal": Function(lambda x: _divide(np.ones((), x.dtype), x)),
    "exp": Function(np.exp, portable=False),
    "ln": Function(np.log, portable=False),
    "log2": Function(np.log2, fused=True, portable=False),
    "log10": Function(np.log10, fused=True, portable=False),
    "and": Function(np.bitwise_and, on_bits=True),
    "or": Function(np.bitwise_or, on_bits=True),
    "xor": Function(np.bitwise_xor, on_bits=True),
    "not": Function(_of_bits(np.invert), on_bits=True),
    "shift_left": Function(_shift_left, on_bits=True),
    "shift_right": Function(_shift_right, on_bits=True),
    "shift_right_rounding": Function(_shift_right_rounding, on_bits=True),
    "copy": Function(lambda x: x, on_bits=True),
    "duplicate": Function(lambda x: x, on_bits=True),
    "cast": Function(lambda x: x),
    "add_relu": Function(lambda a, b: _relu(a + b)),
    "sub_relu": Function(lambda a, b: _relu(a - b)),
    "abs_sub": Function(lambda a, b: np.abs(a - b)),
    "exp_sub": Function(lambda a, b: np.exp(a - b), fused=True, portable=False),
    "mul_add_dst": Function(lambda a, b, dst: a * b + dst, reads_destination=True, fused=True),
    "fused_mul_add": Function(lambda a, b, dst: a * dst + b, reads_destination=True, fused=True),
    "fused_mul_add_relu": Function(
        lambda a, b, dst: _relu(a * dst + b), reads_destination=True, fused=True
    ),
    "deq": Function(lambda x, scale: x * scale, scalar_dtype="float16"),
    "add_deq_relu": Function(lambda a, b, scale: _relu((a + b) * scale), scalar_dtype="float16"),
}
