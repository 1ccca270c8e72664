"""The bytes that one site of a register function touches in one buffer, as an `Access`."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from emulator.machine.dtypes import UINT8, Array, DType
from emulator.machine.instruction import Access
from emulator.machine.layout import Layout, Scattered, Strided, merge_ranges


def counting(firsts: Array, counts: Array, step: int = 1) -> Array:
    """From each of `firsts` on, its count of numbers."""
    before = np.cumsum(counts) - counts
    numbers: Array = np.repeat(firsts - before * step, counts) + np.arange(counts.sum()) * step
    return numbers


class _Ranges(Scattered):
    """It lists its elements only for those who ask."""

    def __init__(self, dtype: DType, starts: Array, ends: Array) -> None:
        self.dtype, self.count = dtype, int((ends - starts).sum()) // dtype.size
        self.shape, self.dense, self.runs = (self.count,), False, (starts, ends)
        self.low, self.high = int(starts[0]), int(ends[-1])

    @cached_property
    def _offsets(self) -> Array:  # type: ignore[override]
        starts, ends = self.runs
        return counting(starts, (ends - starts) // self.dtype.size, self.dtype.size)


@lru_cache(maxsize=1024)
def _layout(dtype: DType, starts: bytes, ends: bytes) -> Layout:
    """Shared, so that equal footprints compare as identical."""
    first, last = np.frombuffer(starts, np.int64), np.frombuffer(ends, np.int64)
    lengths = last - first
    dtype = UINT8 if (lengths % dtype.size).any() else dtype
    row, offset = int(lengths[0]) // dtype.size, int(first[0])
    if len(first) == 1:
        return Strided(dtype, (row,), offset=offset)
    pitches = np.diff(first)
    if (lengths == lengths[0]).all() and (pitches == pitches[0]).all():
        return Strided(dtype, (len(first), row), (int(pitches[0]), dtype.size), offset)
    return _Ranges(dtype, first, last)


class Footprint(Access):
    """Each byte once, however many steps touch it."""

    __slots__ = ("_pieces",)

    def __init__(
        self, operand: int, dtype: DType, pieces: tuple[Array, ...], *, writes: bool, site: int
    ) -> None:
        """`pieces` has the step, the start and the end of each run of bytes, in order of steps."""
        starts, ends = merge_ranges(*pieces[1:])
        layout = _layout(dtype, starts.tobytes(), ends.tobytes())
        super().__init__(operand, layout, writes=writes, site=site)
        self._pieces = pieces

    @property
    def first_step(self) -> int:
        return int(self._pieces[0][0])

    @property
    def steps(self) -> Array:
        """The first that touches each element. Only a finding needs them."""
        low, distinct = (
            self.low,
            np.unique(np.stack(self._pieces[1:]), axis=1, return_index=True)[1],
        )
        steps, starts, ends = (column[distinct] for column in self._pieces)
        where, firsts = counting(starts - low, ends - starts), np.repeat(steps, ends - starts)
        order = np.lexsort((firsts, where))
        found: Array = firsts[order][np.searchsorted(where[order], self.layout.offsets() - low)]
        return found

    @steps.setter
    def steps(self, given: Array | int | None) -> None:
        """They follow from the pieces."""
