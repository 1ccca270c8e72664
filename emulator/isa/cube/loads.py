"""What brings data to the cube and is more than a copy: fills, the bias, and image to column."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.cube.fractals import SIDE, Axis, layout_of
from emulator.isa.padded_copy import Rearrangement, element_of
from emulator.machine.dtypes import FLOAT32, UINT8, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Scattered, Strided
from emulator.machine.profiles import ALIGNMENT, BLOCK, Pipe, Space


@dataclass(eq=False, repr=False)
class Fill(Operation, code="fill"):
    """Operand: the destination, whose rows of `length` elements lie `pitch` bytes apart."""

    destination: Space
    dtype: str
    rows: int
    length: int
    pitch: int
    bits: int
    offset: int = 0

    def __post_init__(self) -> None:
        self.pipe = Pipe.MTE2 if self.destination is Space.L1 else Pipe.MTE1
        dtype = dtype_named(self.dtype)
        self._value = element_of(self.bits, dtype)
        layout = Strided(dtype, (self.rows, self.length), (self.pitch, dtype.size), self.offset)
        self.declare(Access(0, layout, writes=True, grid=ALIGNMENT[self.destination]))

    def compute(self, *inputs: Array) -> Array:
        return self._value

    @property
    def title(self) -> str:
        count = self.rows * self.length
        return f"fill {self.destination.name} {count} × {self.dtype} with {self._value}"


@dataclass(eq=False, repr=False)
class WidenBias(Operation, code="widen_bias"):
    """Operands: float32 in the bias table, 16-bit floats in L1. Pitches are in bytes."""

    dtype: str
    rows: int
    length: int
    destination_pitch: int
    source_pitch: int
    pipe = Pipe.MTE1

    def __post_init__(self) -> None:
        shape = self.rows, self.length
        read = Strided(dtype_named(self.dtype), shape, (self.source_pitch, 2))
        written = Strided(FLOAT32, shape, (self.destination_pitch, 4))
        self.declare(
            Access(1, read, grid=BLOCK), Access(0, written, writes=True, grid=ALIGNMENT[Space.BIAS])
        )

    def compute(self, *inputs: Array) -> Array:
        return inputs[0].astype(np.float32)

    @property
    def title(self) -> str:
        return f"copy L1→BIAS {self.rows * self.length} × {self.dtype} as float32"


@dataclass(eq=False, repr=False)
class TransposeNibbles(Operation, code="transpose_nibbles"):
    """Operands: destination in L0A or L0B, source in L1. The last two axes of each side are a
    matrix of bytes, which hold two elements each, the earlier in the low half."""

    destination: Space
    written: tuple[Axis, ...]
    read: tuple[Axis, ...]
    pipe = Pipe.MTE1

    def __post_init__(self) -> None:
        self._pairs, self._bytes = self.read[-2].length // 2, self.read[-1].length
        self.declare(
            Access(1, layout_of(UINT8, self.read), grid=BLOCK),
            Access(0, layout_of(UINT8, self.written), writes=True, grid=SIDE * BLOCK),
        )

    def compute(self, *inputs: Array) -> Array:
        upper, lower = inputs[0].reshape(-1, self._pairs, 2, self._bytes).transpose(2, 0, 3, 1)
        rows = np.stack([upper & 15 | lower << 4, upper >> 4 | lower & 0xF0], axis=2)
        return rows.reshape(self.writes[0].layout.shape)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        matrix, rest = np.divmod(elements[:, None], 2 * self._bytes * self._pairs)
        row, pair = np.divmod(rest, self._pairs)
        source_rows = 2 * (matrix * self._pairs + pair) + np.arange(2)
        return [(self.reads[0], source_rows * self._bytes + row // 2)]

    @property
    def title(self) -> str:
        length = self.reads[0].layout.count
        return f"copy L1→{self.destination.name} {length} B transposed by 4 bits"


@dataclass(frozen=True)
class Sweep:
    """How a filter moves along one dimension of a feature map."""

    extent: int
    before: int
    after: int
    """Padding."""
    filter: int
    stride: int
    dilation: int

    @property
    def stops(self) -> int:
        room = self.before + self.extent + self.after - (self.filter - 1) * self.dilation - 1
        return max(room // max(self.stride, 1) + 1, 0)

    def position(self, stop: Array, tap: Array) -> tuple[Array, Array]:
        """Where a tap of the filter falls, and whether that is on the map."""
        at = stop * self.stride + tap * self.dilation - self.before
        return at, (at >= 0) & (at < self.extent)


@dataclass(eq=False, repr=False)
class ImageToColumns(Rearrangement, code="image_to_columns"):
    """Operands: destination in L0A or L0B, a C1HWC0 feature map in L1.

    The unfolded map has a row per stop of the filter and a column per (C1, tap, C0). `rows` and
    `columns` select from it, and `written` places the selection, rows first."""

    destination: Space
    dtype: str
    vertical: Sweep
    horizontal: Sweep
    channels: int
    first_row: int
    rows: Axis
    first_column: int
    columns: Axis
    written: tuple[Axis, ...]
    bits: int
    registers: tuple[str, ...] = ()
    wrap: tuple[int, int] | None = None
    """Bytes from the first offset on are read the second number of bytes earlier."""
    pipe = Pipe.MTE1

    def __post_init__(self) -> None:
        dtype, self.uses = dtype_named(self.dtype), self.registers
        written = layout_of(dtype, self.written)
        offsets, on_map = self._unfold(dtype.size)
        if self.wrap:
            offsets = np.where(offsets >= self.wrap[0], offsets - self.wrap[1], offsets)
        needed, places = np.unique(offsets[on_map], return_inverse=True)
        self.sources = np.full(offsets.size, -1, np.int32)
        self.sources[on_map.reshape(-1)] = places
        self.fill = element_of(self.bits, dtype)
        self.declare(
            Access(1, Scattered(dtype, needed), grid=BLOCK),
            Access(0, written, writes=True, grid=SIDE * BLOCK),
        )

    def _unfold(self, size: int) -> tuple[Array, Array]:
        down, across, c0 = self.vertical, self.horizontal, BLOCK // size
        row = self.first_row + self.rows.offsets()[:, None]
        column = self.first_column + self.columns.offsets()
        taps = down.filter * across.filter
        c1, rest = np.divmod(column, taps * c0)
        # The last group of channels may be narrower, and is then packed more tightly.
        width = np.clip(self.channels - c1 * c0, 1, c0)
        tap, channel = np.divmod(rest, width)
        stop_y, stop_x = np.divmod(row, max(across.stops, 1))
        y, y_on_map = down.position(stop_y, tap // across.filter)
        x, x_on_map = across.position(stop_x, tap % across.filter)
        exists = (row < down.stops * across.stops) & (column < taps * self.channels)
        element = c1 * down.extent * across.extent * c0 + (y * across.extent + x) * width + channel
        return element * size, y_on_map & x_on_map & exists

    @property
    def title(self) -> str:
        size = f"{self.rows.length}×{self.columns.length}"
        return f"image to column L1→{self.destination.name} {size} {self.dtype}"
