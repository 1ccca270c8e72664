"""Masks, repeats and strides: which elements a vector instruction touches, and where they lie."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from emulator.machine.dtypes import Array, DType
from emulator.machine.instruction import Access, Operation
from emulator.machine.layout import MAX_ELEMENTS, Layout, Scattered, TooLargeError, packed
from emulator.machine.profiles import BLOCK, Pipe

BLOCKS = 8
"""Data blocks in one repeat."""
REPEAT = BLOCKS * BLOCK


@dataclass(frozen=True)
class Lanes:
    """A repeat has `width` lanes, and a lane's position counts on through the repeats."""

    width: int
    end: int
    """The position after the last lane."""
    mask: tuple[int, int] | None = None
    """The low and the high word, if they switch off some lanes of every repeat."""

    @classmethod
    def masked(cls, width: int, repeats: int, bits: int) -> Lanes:
        """Normal mode. Equal sets of lanes give equal results, however they were asked for."""
        full = (1 << width) - 1
        bits &= full
        if not bits or not repeats:
            return cls(width, 0)
        if bits == full or (repeats == 1 and not bits & bits + 1):
            return cls(width, (repeats - 1) * width + bits.bit_length())
        return cls(width, repeats * width, (bits & (1 << 64) - 1, bits >> 64))

    @property
    def repeats(self) -> int:
        return -(-self.end // self.width)

    def positions(self) -> Array:
        """The positions of the lanes that take part, in order."""
        if self.end > MAX_ELEMENTS:
            raise TooLargeError(self.end)
        if self.mask is None:
            return np.arange(self.end)
        words = np.array(self.mask, "<u8").view(np.uint8)
        enabled = np.unpackbits(words, count=self.width, bitorder="little")
        return np.flatnonzero(np.tile(enabled, self.repeats))

    def grouped(self, size: int) -> Array:
        """Whole repeats in rows of `size` lanes: each lane's number among those that take part,
        or -1."""
        positions = self.positions()
        numbers = np.full(self.repeats * self.width, -1)
        numbers[positions] = np.arange(len(positions))
        return numbers.reshape(-1, size)


@dataclass(frozen=True)
class Stride:
    """How one operand advances, in data blocks."""

    block: int = 1
    repeat: int = BLOCKS
    half: int | None = None
    """The half of each block that holds elements, if only one does."""
    single: bool = False
    """Whether all lanes share the operand's first element."""


SINGLE = Stride(single=True)


@lru_cache(maxsize=512)
def layout_of(lanes: Lanes, dtype: DType, stride: Stride | None = None) -> Layout:
    """One element per lane that takes part. Without a stride, lanes lie side by side."""
    if stride is None and lanes.mask is None:
        return packed(dtype, lanes.end)
    positions = lanes.positions()
    if stride is None or stride.single:
        return listed(dtype, positions * (0 if stride else dtype.size))
    repeat, lane = np.divmod(positions, lanes.width)
    used = BLOCK if stride.half is None else BLOCK // 2
    block, byte = np.divmod(lane * dtype.size, used)
    blocks = repeat * stride.repeat + block * stride.block
    return listed(dtype, blocks * BLOCK + byte + (stride.half or 0) * used)


def listed(dtype: DType, offsets: Array) -> Layout:
    """A flat layout, in the cheapest form that holds these byte offsets."""
    offsets = offsets.reshape(-1)
    if np.array_equal(offsets, np.arange(len(offsets)) * dtype.size):
        return packed(dtype, len(offsets))
    return Scattered(dtype, offsets)


def lane_access(
    operand: int, lanes: Lanes, dtype: DType, stride: Stride | None, *, writes: bool = False
) -> Access:
    grid = dtype.size if stride and stride.single else BLOCK
    return Access(operand, layout_of(lanes, dtype, stride), writes=writes, grid=grid)


class Repeating(NamedTuple):
    layout: Layout
    repeats: Array
    """For each element, the repeat that touches it."""


class VectorOperation(Operation):
    pipe = Pipe.V
    misalignment = ""
    """What is wrong with the offsets that the operation was given or found in memory."""

    def by_repeat(self, access: Access) -> Repeating | None:
        """None if the access does not follow the repeats."""
        lanes: Lanes | None = getattr(self, "lanes", None)
        if lanes is None:
            return None
        repeats = lanes.positions() // lanes.width
        # Two 4-bit lanes are one element.
        for each in (repeats, repeats[::2]):
            if len(each) == access.layout.count > 0:
                return Repeating(access.layout, each)
        return None


def offset_fault(offsets: Array, grid: int) -> str:
    """What is wrong with byte offsets that must be multiples of `grid`, if anything."""
    wrong = offsets[offsets % grid != 0]
    return f"an offset of {wrong[0]} bytes is no multiple of {grid}" if len(wrong) else ""
