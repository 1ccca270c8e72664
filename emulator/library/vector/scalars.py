"""Counting bits and rounding on the scalar unit. These touch no memory."""

from __future__ import annotations

import numpy as np

from emulator.isa.vector.rounding import convert
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.vector.extent import whole
from emulator.library.vector.params import RoundMode
from emulator.machine.dtypes import FLOAT16, INT32, INT64, DType
from emulator.machine.registers import ALL_ONES


def _matching(value_in: int, count_value: int) -> int:
    """The bits that equal `count_value`."""
    return (value_in if whole("count_value", count_value, 0, 1) else ~value_in) & ALL_ONES


def bit_count(kernel: Kernel, value_in: int, count_value: int) -> int:
    return _matching(value_in, count_value).bit_count()


def first_bit(kernel: Kernel, value_in: int, count_value: int) -> int:
    """The lowest bit that equals `count_value`, or -1."""
    bits = _matching(value_in, count_value)
    return (bits & -bits).bit_length() - 1


def leading_zeros(kernel: Kernel, value_in: int) -> int:
    return 64 - (value_in & ALL_ONES).bit_length()


def sign_bits(kernel: Kernel, value_in: int) -> int:
    """-1 if all bits are alike."""
    value = INT64.wrap(value_in)
    differing = ~value if value < 0 else value
    return 63 - differing.bit_length() if differing else -1


def scalar_cast(kernel: Kernel, value_in: float, dtype: DType, round_mode: int) -> float:
    """From float32."""
    if dtype not in (FLOAT16, INT32):
        raise BadArgument(f"a scalar can be cast to float16 or int32, not {dtype}")
    mode = whole("round_mode", round_mode, 0, RoundMode.CAST_ODD)
    result: float = convert(np.array([value_in], np.float32), dtype, mode, dtype is INT32).item()
    return result
