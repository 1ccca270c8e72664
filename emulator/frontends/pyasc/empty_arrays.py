"""Arrays from `np.empty` and `torch.empty` hold a pattern, which stands for "never written".

So the host's own writes, views and copies need no bookkeeping.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import numpy as np

from emulator.frontends.outputs import runs_of
from emulator.machine.dtypes import DTYPES, Array, DType

PATTERN = np.array([0xA7, 0xFF, 0xB3, 0xFF], np.uint8)
"""A NaN that no arithmetic gives, as float32, float16 and bfloat16."""
WORD = len(PATTERN)
LARGEST = 1 << 28
"""A larger array is left as it is: filling it would take the memory that it may never need."""

_NOT_THE_PROGRAM = ("emulator", "ascdbg", "numpy")
_has_filled = False
"""Until then, no argument need be searched for the pattern."""


def _pattern(length: int, address: int) -> Array:
    return np.tile(PATTERN, length // WORD + 2)[address % WORD :][:length]


def fill(data: Array) -> None:
    """`data` are the bytes of a new allocation."""
    global _has_filled
    if len(data) <= LARGEST:
        _has_filled = True
        whole = len(data) // WORD * WORD
        data[:whole].view(np.uint32)[:] = PATTERN.view(np.uint32)
        data[whole:] = PATTERN[: len(data) - whole]


def matches(data: Array, address: int) -> Array:
    """Which bytes hold their part of the pattern. On the host, the first lies at `address`."""
    found: Array = data == _pattern(len(data), address)
    return found


def undefined_in(data: Array, address: int, dtype: DType) -> Array | None:
    """A flag for each byte, if any is undefined. Where data could look so, it counts as data."""
    head = -address % WORD
    words = data[head:][: max(len(data) - head, 0) // WORD * WORD].view(np.uint32)
    if not _has_filled or len(data) < 2:
        return None
    if len(words) and not (words == PATTERN.view(np.uint32)).any():
        return None
    found = matches(data, address)
    if found.all():
        return found
    starts, ends = runs_of(found)
    # A byte matches by chance once in 256 times, so it must have a word of neighbours.
    margin = WORD if dtype.size == 1 else 0
    starts = np.where(starts > 0, starts + margin, 0)
    ends = np.where(ends < len(data), ends - margin, ends)
    starts, ends = starts + -starts % dtype.size, ends - ends % dtype.size
    is_long = ends - starts >= (WORD if dtype.is_float() else 2 * WORD)
    if not is_long.any():
        return None
    edges = np.zeros(len(data) + 1, bool)
    edges[starts[is_long]] = edges[ends[is_long]] = True
    return np.logical_xor.accumulate(edges[:-1])


def _filling(make: Callable[..., Array]) -> Callable[..., Array]:
    @wraps(make)
    def empty(*args: Any, **kwargs: Any) -> Array:
        array = make(*args, **kwargs)
        caller = str(sys._getframe(1).f_globals.get("__name__"))
        if caller.partition(".")[0] in _NOT_THE_PROGRAM or type(array) is not np.ndarray:
            return array
        if array.size and array.dtype.name in DTYPES:
            fill(array.ravel("K").view(np.uint8))
        return array

    return empty


@contextmanager
def numpy_filling() -> Iterator[None]:
    originals = {name: getattr(np, name) for name in ("empty", "empty_like")}
    if not hasattr(np.empty, "fills_pattern"):
        for name, original in originals.items():
            setattr(np, name, wrapper := _filling(original))
            vars(wrapper)["fills_pattern"] = True
    try:
        yield
    finally:
        for name, original in originals.items():
            setattr(np, name, original)
