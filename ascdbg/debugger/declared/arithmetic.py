"""C's conversions and operators, on single numbers."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ascdbg.debugger.declared.types import (
    BOOL,
    DOUBLE,
    FLOAT,
    HALF,
    INT,
    LONG,
    UNSIGNED_LONG,
    WIDE,
    Type,
)
from ascdbg.debugger.errors import CommandError

Number = int | float

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}
_OF_WHOLE_NUMBERS = ("%", "&", "|", "^", *_SHIFTS)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int) or np.asarray(value).dtype.kind in "biu"


def _remainder(left: Any, right: Any) -> Any:
    """It has the sign of `left`."""
    if not np.all(right != 0) and _is_whole(left) and _is_whole(right):
        raise CommandError("division by zero")
    if isinstance(left, int) and isinstance(right, int):
        return abs(left) % abs(right) * (-1 if left < 0 else 1)
    return np.fmod(left, right)


def _quotient(left: Any, right: Any) -> Any:
    """Whole numbers round towards zero."""
    if _is_whole(left) and _is_whole(right):
        return (left - _remainder(left, right)) // right
    return np.divide(left, right)


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": _remainder,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    **_SHIFTS,
    **COMPARISONS,
}
"""They take arrays too."""
SIGNS: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}


def converted(value: Number, to: Type) -> Number:
    if to.kind == "enum":
        return converted(value, to.target.bare)
    if to.kind == "bool":
        return bool(value)
    if to.kind == "float":
        return float((to.dtype or DOUBLE.dtype).scalar(value))  # type: ignore[union-attr]
    if isinstance(value, float) and not math.isfinite(value):
        raise CommandError(f"{value} has no value as `{to.name}`")
    span = 1 << 8 * min(to.size, WIDE.size)
    low = -(span >> 1) if to.kind == "signed" else 0
    return (int(value) - low) % span + low


def type_of(value: Number, *candidates: Type) -> Type:
    """The first type that holds a number unchanged."""
    if isinstance(value, bool):
        return BOOL
    usual = (FLOAT, DOUBLE) if isinstance(value, float) else (INT, LONG, UNSIGNED_LONG, WIDE)
    for each in candidates or usual:
        if converted(value, each) == value or value != value:
            return each
    raise CommandError(f"{value} fits no integer type")


def promoted(type_: Type) -> Type:
    if type_.kind == "enum":
        # An enumeration with no stated type is stored as unsigned, and computes as `int`.
        stored = type_.target.bare
        return INT if stored.size <= INT.size and type_.keyword == "enum" else promoted(stored)
    if type_.kind == "float":
        return type_ if type_.size >= FLOAT.size or type_.dtype is HALF.dtype else FLOAT
    return INT if type_.size < INT.size else type_


def common_type(left: Type, right: Type) -> Type:
    """The usual arithmetic conversions."""
    return max(
        promoted(left),
        promoted(right),
        key=lambda each: (each.kind == "float", each.size, each.kind == "unsigned"),
    )


def result_type(op: str, left: Type, right: Type) -> Type:
    if op in _OF_WHOLE_NUMBERS and not (left.is_whole and right.is_whole):
        raise CommandError(f"`{op}` takes whole numbers, not `{left.name}` and `{right.name}`")
    if op in COMPARISONS:
        return BOOL
    return promoted(left) if op in _SHIFTS else common_type(left, right)


def computed(op: str, left: Number, left_type: Type, right: Number, right_type: Type) -> Number:
    result = result_type(op, left_type, right_type)
    if op in _SHIFTS:
        if not 0 <= right < 8 * WIDE.size:
            raise CommandError(f"cannot shift by {right}")
        # C++ leaves a count beyond the type's width undefined, and `$ctrl & 1 << 48` is useful.
        shifted: int = _SHIFTS[op](int(left), int(right))
        return shifted if right >= 8 * result.size else converted(shifted, result)
    both = common_type(left_type, right_type)
    return converted(OPERATORS[op](converted(left, both), converted(right, both)), result)
