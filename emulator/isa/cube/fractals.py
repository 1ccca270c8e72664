"""How matrices lie in the cube's memories.

A fractal is 16 rows of one data block each (in L0C, of 16 elements). NZ stores a matrix one column
of fractals after another, and ZZ one row after another. L0B's ZN is NZ of the transpose.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from emulator.machine.dtypes import Array, DType
from emulator.machine.layout import MAX_ELEMENTS, Layout, Scattered, Strided, TooLargeError
from emulator.machine.profiles import BLOCK, Space

SIDE = 16
FRACTAL = SIDE * BLOCK
"""Bytes in a fractal of L1, L0A or L0B."""
RESULT_ROW = SIDE * 4
"""Bytes in one row of a fractal of L0C."""


class Axis(NamedTuple):
    """One dimension of an array. Steps are in bytes. With a `group`, only that many elements
    follow each other by `step`, and then the next group begins."""

    length: int
    step: int
    group: int = 0
    group_step: int = 0

    def offsets(self) -> Array:
        groups, within = np.divmod(np.arange(self.length), self.group or self.length or 1)
        offsets: Array = groups * self.group_step + within * self.step
        return offsets


Axes = tuple[Axis, ...]


def fractals_for(length: int, side: int = SIDE) -> int:
    return -(-length // side)


def nz(rows: int, columns: int, size: int, pitch: int | None = None, width: int = 0) -> Axes:
    """`pitch` is the bytes from one column of fractals to the next, and `width` a fractal's
    columns where they are not one data block."""
    width = width or BLOCK // size
    if pitch is None:
        pitch = fractals_for(rows) * SIDE * width * size
    return Axis(rows, width * size), Axis(columns, size, width, pitch)


def zz(rows: int, columns: int, size: int, stored_columns: int) -> Axes:
    width = BLOCK // size
    pitch = fractals_for(stored_columns, width) * FRACTAL
    return Axis(rows, BLOCK, SIDE, pitch), Axis(columns, size, width, FRACTAL)


def as_grid(axes: Sequence[Axis]) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """A shape and strides with the same elements in the same order. None if a group is partial."""
    grid = []
    for length, step, group, group_step in axes:
        if not 0 < group < length:
            grid.append((length, step))
        elif length % group:
            return None
        else:
            grid += [(length // group, group_step), (group, step)]
    shape, strides = zip(*grid, strict=True)
    return shape, strides


def offsets_of(axes: Sequence[Axis]) -> Array:
    if (count := prod(axis.length for axis in axes)) > MAX_ELEMENTS:
        raise TooLargeError(count)
    offsets: Array = np.zeros((), np.int64)
    for axis in axes:
        offsets = np.add.outer(offsets, axis.offsets())
    return offsets


def layout_of(dtype: DType, axes: Sequence[Axis]) -> Layout:
    grid = as_grid(axes)
    return Strided(dtype, *grid) if grid else Scattered(dtype, offsets_of(axes))


def nz_offsets(
    rows: int, columns: int, element_size: int, space: Space, *, zigzag: bool = False
) -> Array:
    """The byte offset of each element of a rows × columns matrix that is packed into fractals as
    `space` holds it. In L0B the rows are K. `zigzag` asks for ZZ, which is dav-2201's L0A."""
    if space is Space.L0B:
        return offsets_of(nz(columns, rows, element_size)[::-1])
    if zigzag and space is Space.L0A:
        return offsets_of(zz(rows, columns, element_size, columns))
    return offsets_of(nz(rows, columns, element_size, width=SIDE if space is Space.L0C else 0))
