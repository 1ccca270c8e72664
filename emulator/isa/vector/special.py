"""Lanewise instructions that need more than a lane's own inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.lanes import Lanes, Stride, VectorOperation, lane_access, listed
from emulator.isa.vector.narrow import nibble_codes, nibble_values
from emulator.isa.vector.rounding import RoundMode, convert
from emulator.machine.dtypes import INT8, INT16, INT64, UINT8, UINT64, Array, dtype_named
from emulator.machine.instruction import Access, Lineage
from emulator.machine.profiles import BLOCK

_OFFSET_BIT, _SIGN_BIT = 37, 46


def quantisation_word(scale: float, offset: int, is_signed: bool) -> int:
    """The format of the DEQSCALE register, and of a table's entries."""
    bits = int(np.array(scale, np.float32).view(np.uint32))
    return bits | (offset & 0x1FF) << _OFFSET_BIT | bool(is_signed) << _SIGN_BIT


@dataclass(eq=False, repr=False)
class Count(VectorOperation, code="count_up"):
    """Gives each lane `first` plus its position. Operand: the destination."""

    dtype: str
    lanes: Lanes
    stride: Stride | None
    first: bytes
    registers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._type, self.uses = dtype_named(self.dtype), self.registers
        self.declare(lane_access(0, self.lanes, self._type, self.stride, writes=True))

    def compute(self, *inputs: Array) -> Array:
        return convert(self.lanes.positions() + self._type.unpack(self.first), self._type)

    @property
    def title(self) -> str:
        count, first = self.writes[0].layout.count, self._type.unpack(self.first)
        return f"count {count} × {self.dtype} up from {first:g}"


@dataclass(eq=False, repr=False)
class Quantise(VectorOperation, code="quantise"):
    """Scales int16 to 8 bits. Operands: destination, source and, without a `word`, a table of
    one word for each element of a data block."""

    dtype: str
    lanes: Lanes
    strides: tuple[Stride, Stride | None]
    word: int | None
    registers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.uses = self.registers
        entries = listed(UINT64, self.lanes.positions() % (BLOCK // INT16.size) * UINT64.size)
        self.declare(
            lane_access(1, self.lanes, INT16, self.strides[1]),
            *([Access(2, entries, grid=BLOCK)] if self.word is None else []),
            lane_access(0, self.lanes, dtype_named(self.dtype), self.strides[0], writes=True),
        )

    def compute(self, *inputs: Array) -> Array:
        words = (inputs[1] if self.word is None else np.array([self.word])).astype(np.int64)
        # The hardware keeps 10 bits of the scale's mantissa.
        scale = (words & 0xFFFFE000).astype(np.uint32).view(np.float32)
        offset = ((words >> _OFFSET_BIT & 0x1FF) ^ 0x100) - 0x100
        scaled = inputs[0] * scale.astype(np.float64) + offset
        signed, unsigned = (convert(scaled, dtype, saturates=True) for dtype in (INT8, UINT8))
        bits = np.where(words >> _SIGN_BIT & 1, signed.view(np.uint8), unsigned)
        return bits.view(self.dtype)

    @property
    def title(self) -> str:
        return f"quantise {self.writes[0].layout.count} × int16→{self.dtype}"


@dataclass(eq=False, repr=False)
class CastInt4(VectorOperation, code="cast_int4"):
    """Converts to or from a 4-bit type, two to a byte with the first in the low bits.
    Operands: destination, source."""

    dtype: str
    """The type on the other side."""
    packs: bool
    lanes: Lanes
    strides: tuple[Stride | None, Stride | None]
    rounding: RoundMode = RoundMode.CAST_NONE
    saturates: bool = True
    registers: tuple[str, ...] = ()
    nibble: str = "int4"

    def __post_init__(self) -> None:
        self._type, self.uses = dtype_named(self.dtype), self.registers
        narrow, wide = (0, 1) if self.packs else (1, 0)
        repeat, lane = np.divmod(self.lanes.positions()[::2], self.lanes.width)
        block, byte = np.divmod(lane // 2, BLOCK)
        step = self.strides[narrow] or Stride(1, self.lanes.width // 2 // BLOCK)
        offsets = (repeat * step.repeat + block * step.block) * BLOCK + byte
        self.declare(
            Access(narrow, listed(UINT8, offsets), writes=self.packs, grid=BLOCK),
            lane_access(wide, self.lanes, self._type, self.strides[wide], writes=not self.packs),
        )

    def compute(self, *inputs: Array) -> Array:
        if not self.packs:
            return convert(nibble_values(self.nibble, inputs[0]).reshape(-1), self._type)
        if self.nibble != "int4":
            return nibble_codes(self.nibble, inputs[0], self.rounding, self.saturates)
        whole = convert(inputs[0], INT64, self.rounding, self.saturates)
        nibbles = (whole.clip(-8, 7) if self.saturates else whole) & 15
        packed: Array = (nibbles[::2] | nibbles[1::2] << 4).astype(np.uint8)
        return packed

    def lineage(self, write: Access, elements: Array) -> Lineage:
        column = elements[:, None]
        return [(self.reads[0], 2 * column + np.arange(2) if self.packs else column // 2)]

    @property
    def title(self) -> str:
        types = f"{self.dtype}→{self.nibble}" if self.packs else f"{self.nibble}→{self.dtype}"
        return f"cast {len(self.lanes.positions())} × {types}"
