"""Records that each take the result of the one before, as a running sum does.

They share a level, so that all which follows from them is still one batch.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from emulator.isa.vector.reduce import neutral
from emulator.machine.dtypes import Array, DType

_RUNNING = {"add": np.add, "max": np.maximum, "min": np.minimum}
_WIDE = 256
"""From this many lanes, a call for each round beats `accumulate`, which goes lane by lane."""


def firsts_of(previous: Array) -> Array:
    """The index at which each one's chain begins. A first has itself for the one before it."""
    firsts = previous
    for _ in range(len(previous).bit_length()):
        firsts = firsts[firsts]
    return firsts


def chains_of(previous: Array) -> Iterator[Array]:
    """For each length, a table of indexes with a column for each chain."""
    firsts = firsts_of(previous)
    order = np.argsort(firsts, kind="stable")
    lengths = np.bincount(firsts)[firsts[order]]
    for length in np.unique(lengths):
        yield order[lengths == length].reshape(-1, length).T


def needed_earlier(wanted: Array, passes: Array) -> Array:
    """Adds to each round's wanted lanes those that later rounds want of it. `passes` has the
    lanes that a round takes from the one before."""
    if passes[1:].all():
        return np.logical_or.accumulate(wanted[::-1])[::-1]
    wanted, passes, distance = wanted.copy(), passes[1:], 1
    while len(passes):
        wanted[:-distance] |= wanted[distance:] & passes
        passes, distance = passes[:-distance] & passes[distance:], 2 * distance
    return wanted


def running(
    function: str, dtype: DType, first: Array, terms: Array, mask: Array, *, merging: bool
) -> Array | None:
    """Each round's result, or None if they must be computed one by one. The first axis of `terms`
    and `mask` is the rounds."""
    if function not in _RUNNING or not (merging or (mask[1:] <= mask[:-1]).all()):
        return None
    values = np.concatenate([first[None], np.broadcast_to(terms, mask.shape)])
    if merging:
        values[1:][~mask] = dtype.scalar(-0.0) if function == "add" else neutral(function, dtype)
    bits = values.view(f"u{dtype.size}")
    if function != "add" and dtype.is_float() and (bits == 1 << dtype.bits - 1).any():
        return None  # NumPy takes -0 for 0.
    step = _RUNNING[function]
    if first.size < _WIDE:
        step.accumulate(values, dtype=values.dtype, out=values)
    else:
        for before, after in pairwise(values):
            step(before, after, out=after)
    return values[1:]
