"""Comparisons, which give one bit per lane, and selection by such bits."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.lanes import Lanes, Repeating, Stride, VectorOperation, lane_access, listed
from emulator.machine.dtypes import UINT8, UINT32, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import packed
from emulator.machine.memory import Operand
from emulator.machine.profiles import BLOCK

CLEAN_BITS = 1 << 22
"""The mark on a byte of truths holds, times this, which of its bits came from unmarked elements."""

RELATIONS = {
    "lt": np.less,
    "gt": np.greater,
    "eq": np.equal,
    "le": np.less_equal,
    "ge": np.greater_equal,
    "ne": np.not_equal,
}


def _sides(op: Compare | Select, sources: tuple[Array, ...]) -> tuple[Array, ...]:
    """The two operands, of which one may be the scalar."""
    if not op.scalar:
        return sources
    scalar = np.frombuffer(op.scalar, sources[0].dtype)
    return (scalar, *sources) if op.scalar_first else (*sources, scalar)


@dataclass(eq=False, repr=False)
class Compare(VectorOperation, code="compare"):
    """Operands: the bits, then a source for each stride. A masked lane's bit is 0."""

    relation: str
    dtype: str
    lanes: Lanes
    strides: tuple[Stride | None, ...]
    length: int
    """Bytes written."""
    scalar: bytes = b""
    scalar_first: bool = False
    registers: tuple[str, ...] = ()
    wanted: Lanes | None = None
    """The lanes that the call's mask names, if the product ignores it and takes more."""

    def __post_init__(self) -> None:
        dtype, self.uses = dtype_named(self.dtype), self.registers
        self._relation = RELATIONS[self.relation]
        bytes_ = self.lanes.grouped(8)[: self.length]
        self._rows = np.pad(bytes_, ((0, self.length - len(bytes_)), (0, 0)), constant_values=-1)
        self.declare(
            *(lane_access(n, self.lanes, dtype, step) for n, step in enumerate(self.strides, 1)),
            Access(0, packed(UINT8, self.length), writes=True, grid=BLOCK),
        )

    def by_repeat(self, access: Access) -> Repeating | None:
        if access.writes:
            return Repeating(access.layout, np.arange(self.length) * 8 // self.lanes.width)
        return super().by_repeat(access)

    def compute(self, *inputs: Array) -> Array:
        truths = np.append(self._relation(*_sides(self, inputs)), False)
        return np.packbits(truths[self._rows], bitorder="little")

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [(read, self._rows[elements]) for read in self.reads]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        unmarked = np.ones(self._rows.shape, bool)
        for of_read in marks.values():
            unmarked &= np.append(of_read, 0)[self._rows] == 0
        clean_bits = np.packbits(unmarked, bitorder="little").astype(np.int32)
        spread = super().spread(write, marks) % CLEAN_BITS
        return np.where(spread > 0, spread + clean_bits * CLEAN_BITS, 0)

    @property
    def title(self) -> str:
        return f"compare {self.relation} {self.reads[0].layout.count} × {self.dtype}"


@dataclass(eq=False, repr=False)
class Select(VectorOperation, code="select"):
    """Operands: the destination, a source for each further stride, the bits and, if `indirect`,
    a word that holds the bits' offset. A set bit takes the first side."""

    dtype: str
    lanes: Lanes
    strides: tuple[Stride | None, ...]
    reuses_bits: bool = False
    """Whether every repeat takes the first repeat's bits."""
    scalar: bytes = b""
    scalar_first: bool = False
    indirect: bool = False
    registers: tuple[str, ...] = ()
    depends_on_data = True

    def __post_init__(self) -> None:
        dtype, self.uses = dtype_named(self.dtype), self.registers
        positions = self.lanes.positions()
        bytes_, self._bit = np.divmod(
            positions % self.lanes.width if self.reuses_bits else positions, 8
        )
        self._offsets, self._byte = np.unique(bytes_, return_inverse=True)
        self._destination, *self._sources = (
            lane_access(n, self.lanes, dtype, step, writes=not n)
            for n, step in enumerate(self.strides)
        )
        self._pointer = [Access(len(self.strides) + 1, packed(UINT32, 1))] if self.indirect else []
        self._takes_first: Array | None = None
        self._place_bits(0)

    def _place_bits(self, offset: int) -> None:
        self._bits = Access(len(self.strides), listed(UINT8, self._offsets + offset), grid=BLOCK)
        self.declare(self._bits, *self._sources, *self._pointer, self._destination)

    def _chosen(self, bits: Array) -> Array:
        chosen: Array = bits[self._byte] >> self._bit & 1 == 1
        return chosen

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        for pointer in self._pointer:
            resolved._place_bits(int(pointer.load(operands)[0]))
        resolved._takes_first = self._chosen(resolved._bits.load(operands))
        return resolved

    def compute(self, *inputs: Array) -> Array:
        return np.where(self._chosen(inputs[0]), *_sides(self, inputs[1 : len(self.strides)]))

    def lineage(self, write: Access, elements: Array) -> Lineage:
        lineage = [(self._bits, self._byte[elements, None])]
        sides = [not self.scalar_first] if self.scalar else [True, False]
        for source, is_first in zip(self._sources, sides, strict=True):
            taken = True if self._takes_first is None else self._takes_first[elements] == is_first
            lineage.append((source, np.where(taken, elements, -1)[:, None]))
        return lineage + [(word, np.zeros((len(elements), 1), int)) for word in self._pointer]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        others = dict(marks)
        if (bits := others.pop(self._bits, None)) is None:
            return super().spread(write, marks)
        is_clean = self._chosen(bits // CLEAN_BITS)
        deciding = np.where(is_clean, 0, bits[self._byte] % CLEAN_BITS)
        spread: Array = np.maximum(super().spread(write, others), deciding)
        return spread

    @property
    def title(self) -> str:
        return f"select {self._destination.layout.count} × {self.dtype}"
