"""Where an access's elements lie, relative to its operand's address."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property, lru_cache
from math import prod

import numpy as np

from emulator.machine.dtypes import Array, DType
from emulator.machine.memory import POISON, Memory

MAX_ELEMENTS = 1 << 26
"""No instruction touches more; a larger request is a wrong argument or a damaged recording."""
MOST_VIEWS = 256
MANY = 4096
"""From so many elements, how they are copied matters."""


class TooLargeError(ValueError):
    def __init__(self, count: int) -> None:
        super().__init__(f"{count:,} elements in one instruction; the limit is {MAX_ELEMENTS:,}")


class Layout(ABC):
    """An array of elements. Its shape gives their logical order, which `lineage` counts in."""

    dtype: DType
    shape: tuple[int, ...]
    count: int
    low: int
    high: int
    dense: bool
    """Whether every byte from `low` to `high` belongs to an element."""
    pitch = 0
    """If set, the bytes lie in rows this far apart, like a tile of a matrix."""
    width = 0
    """How far each of those rows reaches."""

    @abstractmethod
    def offsets(self) -> Array:
        """Each element's byte offset, flat, in logical order."""

    @abstractmethod
    def _read_inside(self, memory: Memory, address: int) -> Array: ...

    @abstractmethod
    def _write_inside(self, memory: Memory, address: int, values: Array) -> None: ...

    @cached_property
    def runs(self) -> tuple[Array, Array]:
        """Starts and ends of the touched byte ranges, sorted and merged."""
        if self.dense:
            return np.array([self.low]), np.array([self.high])
        return merge_ranges(*self._pieces())

    def _pieces(self) -> tuple[Array, Array]:
        starts = self.offsets()
        return starts, starts + self.dtype.size

    def repeated_byte(self) -> int | None:
        """The first byte that belongs to two elements."""
        starts, ends = self.runs
        if (ends - starts).sum() == self.count * self.dtype.size:
            return None
        offsets = np.sort(self.offsets())
        return int(offsets[1:][np.diff(offsets) < self.dtype.size][0])

    def reach_within(self, pitch: int) -> int:
        """How many columns it spans, from that of `low`, if memory is cut into rows."""
        return self.width if self.pitch and not self.pitch % pitch else self.high - self.low

    def byte_addresses(self, address: int) -> Array:
        """One row of addresses per element."""
        return self.offsets()[:, None] + np.arange(address, address + self.dtype.size)

    def read(self, memory: Memory, address: int) -> Array:
        """The elements, possibly as a view. Bytes outside the memory read as poison."""
        if address + self.low >= 0 and address + self.high <= memory.size:
            return self._read_inside(memory, address)
        where = self.byte_addresses(address)
        inside = (where >= 0) & (where < memory.size)
        data = np.full(where.shape, POISON, np.uint8)
        data[inside] = memory.data[where[inside]]
        return data.view(self.dtype.numpy).reshape(self.shape)

    def write(self, memory: Memory, address: int, values: Array) -> None:
        """Store `values`, broadcast to the shape. Bytes outside the memory are dropped."""
        if address + self.low >= 0 and address + self.high <= memory.size:
            self._write_inside(memory, address, values)
            return
        where = self.byte_addresses(address)
        inside = (where >= 0) & (where < memory.size)
        whole = np.broadcast_to(values, self.shape).astype(self.dtype.numpy, order="C")
        memory.data[where[inside]] = whole.reshape(-1, 1).view(np.uint8)[inside]


class Strided(Layout):
    """Elements on a grid. Strides are in bytes and default to a packed array's."""

    def __init__(
        self,
        dtype: DType,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None = None,
        offset: int = 0,
    ) -> None:
        if strides is None:
            strides = tuple(dtype.size * prod(shape[axis + 1 :]) for axis in range(len(shape)))
        if min(shape, default=0) < 0:
            raise ValueError(f"a negative size in the shape {shape}")
        self.dtype, self.shape, self.strides, self.offset = dtype, shape, strides, offset
        self.count = prod(shape)
        if self.count > MAX_ELEMENTS:
            raise TooLargeError(self.count)
        self._numpy = dtype.numpy
        axes = [(abs(step), n) for step, n in zip(strides, shape, strict=True) if n > 1 and step]
        # Axes that continue or overlap the run so far only lengthen it.
        self._run, self._outer = dtype.size, list[tuple[int, int]]()
        for step, n in sorted(axes):
            if step <= self._run and not self._outer:
                self._run += step * (n - 1)
            else:
                self._outer.append((step, n))
        backwards = sum(min(step, 0) * (n - 1) for step, n in zip(strides, shape, strict=True))
        self.low = offset + backwards if self.count else 0
        span = dtype.size + sum(step * (n - 1) for step, n in axes)
        self.high = self.low + span if self.count else 0
        self.dense = not self._outer or not self.count
        if not self.dense:
            self.pitch, rows = self._outer[-1]
            self.width = span - self.pitch * (rows - 1)

    def offsets(self) -> Array:
        return _grid(self.offset, list(zip(self.strides, self.shape, strict=True)))

    def _pieces(self) -> tuple[Array, Array]:
        starts = _grid(self.low, self._outer[::-1])
        return starts, starts + self._run

    def _read_inside(self, memory: Memory, address: int) -> Array:
        if not self.count:
            return np.empty(self.shape, self._numpy)
        return self.view(memory, address)

    def view(self, memory: Memory, address: int) -> Array:
        """The elements in place. All must lie inside the memory."""
        view = memory.views.get((address, self))
        if view is None:
            start = address + self.offset
            view = np.ndarray(self.shape, self._numpy, memory.raw, start, self.strides)
            if memory.info.core is not None:
                if len(memory.views) >= MOST_VIEWS:
                    memory.views.clear()
                memory.views[address, self] = view
        return view

    def _write_inside(self, memory: Memory, address: int, values: Array) -> None:
        if self.count < MANY:
            self._read_inside(memory, address)[...] = values
        else:
            assign(self._read_inside(memory, address), values)


class Scattered(Layout):
    """Elements at listed byte offsets, as masks and gathers need."""

    def __init__(self, dtype: DType, offsets: Array) -> None:
        self.dtype, self.shape, self.count = dtype, offsets.shape, offsets.size
        if self.count > MAX_ELEMENTS:
            raise TooLargeError(self.count)
        self._offsets = offsets.astype(np.int64)
        self.low = int(offsets.min()) if self.count else 0
        self.high = int(offsets.max()) + dtype.size if self.count else 0
        self.dense = not self.count
        self.dense = len(self.runs[0]) == 1

    def offsets(self) -> Array:
        return self._offsets.reshape(-1)

    def _at_every_byte(self, memory: Memory, address: int) -> Array:
        starts = max(self.high - self.low - self.dtype.size + 1, 0)
        return np.ndarray((starts,), self.dtype.numpy, memory.raw, address + self.low, (1,))

    def _read_inside(self, memory: Memory, address: int) -> Array:
        values: Array = self._at_every_byte(memory, address)[self._offsets - self.low]
        return values

    def _write_inside(self, memory: Memory, address: int, values: Array) -> None:
        self._at_every_byte(memory, address)[self._offsets - self.low] = values


def assign(target: Array, values: Array) -> None:
    """`target[...] = values`. NumPy is slow on a fractal's short rows, unless each is an item."""
    size = target.itemsize
    if (
        isinstance(values, np.ndarray)
        and (values.dtype, values.shape) == (target.dtype, target.shape)
        and values.strides[-1] == target.strides[-1] == size
        and 0 < (row := size * target.shape[-1]) <= 64
    ):
        target, values = target.view(f"V{row}"), values.view(f"V{row}")
    target[...] = values


def _grid(first: int, axes: list[tuple[int, int]]) -> Array:
    offsets = np.array([first], np.int64)
    for step, n in axes:
        offsets = (offsets[:, None] + np.arange(n) * step).reshape(-1)
    return offsets


def merge_ranges(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Sort byte ranges, and join those that touch."""
    if not len(starts):
        return starts, ends
    order = np.argsort(starts, kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    gaps = starts[1:] > reach[:-1]
    return starts[np.append(True, gaps)], reach[np.append(gaps, True)]


def common_bytes(a: Layout, a_at: int, b: Layout, b_at: int) -> tuple[int, int] | None:
    """The first range of bytes that two placed layouts share."""
    start, end = max(a_at + a.low, b_at + b.low), min(a_at + a.high, b_at + b.high)
    if start >= end:
        return None
    if a.dense and b.dense:
        return start, end
    if pitch := a.pitch or b.pitch:
        ahead = (b_at + b.low - a_at - a.low) % pitch
        if a.reach_within(pitch) <= ahead <= pitch - b.reach_within(pitch):
            return None
    shared = _first_shared_run(a, b, b_at - a_at)
    return shared and (shared[0] + a_at, shared[1] + a_at)


@lru_cache(maxsize=4096)
def _first_shared_run(a: Layout, b: Layout, shift: int) -> tuple[int, int] | None:
    starts, ends = shared_runs(a, b, shift)
    return (int(starts[0]), int(ends[0])) if len(starts) else None


def shared_runs(a: Layout, b: Layout, shift: int) -> tuple[Array, Array]:
    """Every range of bytes in both `a` and `b`, which lies `shift` bytes further on."""
    (a_starts, a_ends), (b_starts, b_ends) = a.runs, b.runs
    b_starts, b_ends = b_starts + shift, b_ends + shift
    first = np.searchsorted(b_ends, a_starts, side="right")
    counts = np.maximum(np.searchsorted(b_starts, a_ends) - first, 0)
    in_a = np.repeat(np.arange(len(counts)), counts)
    in_b = np.arange(len(in_a)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    return np.maximum(a_starts[in_a], b_starts[in_b]), np.minimum(a_ends[in_a], b_ends[in_b])


@lru_cache(maxsize=4096)
def packed(dtype: DType, count: int) -> Strided:
    """`count` consecutive elements. Shared, so that equal footprints compare as identical."""
    return Strided(dtype, (count,))
