"""What a register operation takes and gives. Each port is a row of lanes for each record."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.machine.dtypes import INT64, UNSIGNED, Array, DType

WIDTH = 256
"""The bytes of a register, and the bits of a mask. A mask is kept as a byte for each bit."""


@dataclass(frozen=True)
class Vector:
    """A register as lanes of `dtype`. Of a pair, the first holds each lane's low half."""

    dtype: DType
    count: int = 1
    steers: bool = False
    """Its values choose lanes or addresses, as a gather's indices do."""

    @property
    def lanes(self) -> int:
        return self.count * WIDTH // self.dtype.size

    def decode(self, rows: list[Array]) -> Array:
        return self.joined(rows).view(self.dtype.numpy)

    def encode(self, lanes: Array) -> list[Array]:
        return self.split(np.ascontiguousarray(lanes, self.dtype.numpy).view(np.uint8))

    def joined(self, rows: list[Array]) -> Array:
        """Anything that is kept for each byte of the registers, in the order of the lanes."""
        if self.count == 1:
            return rows[0]
        halves = [each.reshape(len(each), self.lanes, -1) for each in rows]
        return np.concatenate(halves, axis=2).reshape(-1, 2 * WIDTH)

    def split(self, each_byte: Array) -> list[Array]:
        if self.count == 1:
            return [each_byte]
        halves = each_byte.reshape(len(each_byte), self.lanes, 2, -1)
        return [halves[:, :, half].reshape(-1, WIDTH) for half in range(2)]

    def by_lane(self, rows: list[Array]) -> Array:
        """The largest of each lane's bytes' flags or marks."""
        joined = self.joined(rows)
        if joined.dtype == bool:
            flags: Array = joined.view(UNSIGNED[self.dtype.size].numpy) != 0
            return flags
        return np.asarray(joined.reshape(len(joined), self.lanes, -1).max(axis=2))

    def by_byte(self, lanes: Array) -> list[Array]:
        if lanes.dtype == bool:
            unsigned = UNSIGNED[self.dtype.size].numpy
            ones = np.ones(self.dtype.size, np.uint8).view(unsigned)
            wide = np.ascontiguousarray(lanes, unsigned)
            return self.split(np.multiply(wide, ones, out=wide).view(bool))
        return self.split(np.repeat(lanes, self.dtype.size, axis=1))


@dataclass(frozen=True)
class Mask:
    """A mask as booleans. A lane is the lowest of its bits; a result clears the others."""

    lanes: int = WIDTH
    steers: bool = True
    count = 1

    def decode(self, rows: list[Array]) -> Array:
        return self.by_lane(rows).view(bool)

    def encode(self, lanes: Array) -> list[Array]:
        return self.by_byte(lanes.astype(bool, copy=False))

    def by_lane(self, rows: list[Array]) -> Array:
        """Each entry is a byte, and a narrowing keeps the lowest of a lane's."""
        wide = rows[0].view(f"<u{WIDTH // self.lanes}")
        return wide.astype(np.uint8, copy=False).view(rows[0].dtype)

    def by_byte(self, lanes: Array) -> list[Array]:
        wide = np.ascontiguousarray(lanes.view(np.uint8), f"<u{WIDTH // self.lanes}")
        return [wide.view(lanes.dtype)]


@dataclass(frozen=True)
class Number:
    """A scalar argument, as a column. `dtype` is its type in the call."""

    dtype: DType
    steers: bool = False


@dataclass(frozen=True)
class Window:
    """Elements of UB: consecutive from the record's address, unless the operation has `places`."""

    dtype: DType
    lanes: int
    grid: int = 32
    """The address must be a multiple of this."""
    steers = False


@dataclass(frozen=True)
class Settings:
    """The core's `Registers` as the function was issued, for CTRL and the vector mask."""

    steers = True


@dataclass(frozen=True)
class Link:
    """An unaligned register. It joins the records of one run of accesses, and has no lanes."""

    steers = False
    count = 1


@dataclass(frozen=True)
class SpecialRegister(Vector):
    """AR, which outlasts the function. Lane 0 is its value, and lane 1 the bytes that a squeeze
    has left for the next store. It takes no argument."""

    dtype: DType = INT64
    steers: bool = True


AR = SpecialRegister()

Port = Vector | Mask | Number | Window | Settings | Link
