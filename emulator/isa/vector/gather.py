"""Instructions that take their addresses, or their choice of elements, from memory.

Until one is resolved, it claims the `reach` bytes that it might touch.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.lanes import (
    BLOCKS,
    Lanes,
    Repeating,
    Stride,
    VectorOperation,
    lane_access,
    layout_of,
    listed,
    offset_fault,
)
from emulator.isa.vector.rounding import convert
from emulator.machine.dtypes import FLOAT16, UINT8, UINT32, UINT64, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import packed
from emulator.machine.memory import Operand
from emulator.machine.profiles import BLOCK

PATTERNS = {1: 0x55, 2: 0xAA, 3: 0x11, 4: 0x22, 5: 0x44, 6: 0x88, 7: 0xFF}
"""The built-in choices of `Compact`, as the bits of eight elements."""


@dataclass(eq=False, repr=False)
class Gather(VectorOperation, code="gather"):
    """Operands: the lanes, the tensor that the byte offsets point into, and the offsets."""

    dtype: str
    lanes: Lanes
    stride: Stride | None
    reach: int
    base: int = 0
    by_block: bool = False
    """Whether an offset stands for a whole data block."""
    scatters: bool = False
    """Whether the lanes are the source."""
    registers: tuple[str, ...] = ()
    depends_on_data = True

    def __post_init__(self) -> None:
        dtype, self.uses = dtype_named(self.dtype), self.registers
        self._unit = BLOCK if self.by_block else dtype.size
        numbers, self._within = np.divmod(self.lanes.positions() * dtype.size, self._unit)
        numbers, self._number = np.unique(numbers, return_inverse=True)
        self._offsets = Access(2, listed(UINT32, numbers * 4), grid=BLOCK)
        self._lanes = lane_access(0, self.lanes, dtype, self.stride, writes=not self.scatters)
        self._point(Access(1, packed(UINT8, self.reach), writes=self.scatters))

    def _point(self, pointed: Access) -> None:
        self._source, to = (self._lanes, pointed) if self.scatters else (pointed, self._lanes)
        self.declare(self._source, self._offsets, to)

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        offsets = self._offsets.load(operands).astype(np.int64) + self.base
        layout = listed(dtype_named(self.dtype), offsets[self._number] + self._within)
        resolved._point(Access(1, layout, writes=self.scatters, grid=BLOCK))
        resolved.misalignment = offset_fault(offsets, self._unit)
        return resolved

    def compute(self, *inputs: Array) -> Array:
        return inputs[0]

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [(self._source, elements[:, None]), (self._offsets, self._number[elements, None])]

    @property
    def title(self) -> str:
        verb = "scatter" if self.scatters else "gather"
        return f"{verb} {self._lanes.layout.count} × {self.dtype}"


@dataclass(eq=False, repr=False)
class Compact(VectorOperation, code="compact"):
    """Packs the chosen lanes together. Operands: destination, source, the register for their
    number and, for pattern 0, the bits that choose."""

    dtype: str
    lanes: Lanes
    stride: Stride
    pattern: int
    bits_stride: int = 0
    """Data blocks between the bits of two repeats."""
    registers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.uses, self.depends_on_data = self.registers, not self.pattern
        repeat, lane = np.divmod(self.lanes.positions(), self.lanes.width)
        bytes_, self._byte = np.unique(
            repeat * self.bits_stride * BLOCK + lane // 8, return_inverse=True
        )
        self._bit = lane % 8
        self._bits = [] if self.pattern else [Access(3, listed(UINT8, bytes_), grid=BLOCK)]
        self._choose(np.full(len(bytes_), PATTERNS[self.pattern or 7]))

    def _choose(self, bits: Array) -> None:
        dtype = dtype_named(self.dtype)
        self._chosen = np.flatnonzero(bits[self._byte] >> self._bit & 1)
        offsets = layout_of(self.lanes, dtype, self.stride).offsets()[self._chosen]
        self.declare(
            Access(1, listed(dtype, offsets), grid=BLOCK),
            *self._bits,
            Access(0, packed(dtype, len(offsets)), writes=True, grid=BLOCK),
            Access(2, packed(UINT64, 1), writes=True, atomic="count"),
        )

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        for bits in self._bits:
            resolved._choose(bits.load(operands))
        return resolved

    def by_repeat(self, access: Access) -> Repeating | None:
        repeats = self.lanes.positions() // self.lanes.width
        if access is self.reads[0]:
            return Repeating(layout_of(self.lanes, access.layout.dtype, self.stride), repeats)
        return Repeating(access.layout, repeats[self._chosen]) if access is self.writes[0] else None

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        return inputs[0], np.array([len(inputs[0])], np.uint64)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        if write is self.writes[1]:
            return [(bits, np.arange(bits.layout.count)[None][elements]) for bits in self._bits]
        own_bit = self._byte[self._chosen[elements], None]
        return [(self.reads[0], elements[:, None]), *((bits, own_bit) for bits in self._bits)]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        # Every earlier bit helps to decide an element's place; `lineage` lists only its own.
        onward = {bits: np.maximum.accumulate(marks[bits]) for bits in self._bits if bits in marks}
        return super().spread(write, marks | onward)

    @property
    def title(self) -> str:
        return f"gather by mask from {len(self._bit)} × {self.dtype}"


@dataclass(eq=False, repr=False)
class Interpolate(VectorOperation, code="interpolate"):
    """Each lane is a weighted sum of `terms` gathered float16 elements.
    Operands: destination, source, the offsets of its data blocks, and the weights."""

    lanes: Lanes
    stride: Stride
    terms: int
    weight_per_block: bool
    reach: int
    saturates: bool = False
    registers: tuple[str, ...] = ()
    depends_on_data = True

    def __post_init__(self) -> None:
        self.uses = self.registers
        repeat, lane = np.divmod(self.lanes.positions()[:, None], self.lanes.width)
        term = repeat * self.terms + np.arange(self.terms)
        block, self._within = np.divmod(lane * FLOAT16.size, BLOCK)
        block = term * BLOCKS + block
        weights = listed(FLOAT16, (block if self.weight_per_block else term) * FLOAT16.size)
        self.declare(
            Access(1, packed(UINT8, self.reach)),
            Access(2, listed(UINT32, block * 4), grid=BLOCK),
            Access(3, weights, grid=BLOCK),
            lane_access(0, self.lanes, FLOAT16, self.stride, writes=True),
        )

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        offsets = self.reads[1].load(operands).reshape(-1, self.terms).astype(np.int64)
        source = Access(1, listed(FLOAT16, offsets + self._within), grid=BLOCK)
        resolved.declare(source, *self.accesses[1:])
        resolved.misalignment = offset_fault(offsets, BLOCK)
        return resolved

    def compute(self, *inputs: Array) -> Array:
        products = convert(inputs[0] * inputs[2], FLOAT16, saturates=self.saturates)
        total: Array
        total, *others = products.reshape(-1, self.terms).T
        for product in others:
            total = convert(total + product, FLOAT16, saturates=self.saturates)
        return total

    def lineage(self, write: Access, elements: Array) -> Lineage:
        rows = elements[:, None] * self.terms + np.arange(self.terms)
        return [(read, rows) for read in self.reads]

    @property
    def title(self) -> str:
        return f"interpolate {self.writes[0].layout.count} × float16 from {self.terms} terms"
