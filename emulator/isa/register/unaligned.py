"""Loads and stores at any address.

On the device an unaligned register carries the part of a 32-byte block from one access to the
next. Here each access moves its own bytes, so that a loop of them is one batch, and streams.py
looks at how they follow each other.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from emulator.isa.register.lanewise import OnLanes
from emulator.isa.register.operation import Flow, RegisterOperation, only_if
from emulator.isa.register.ports import AR, WIDTH, Link, Mask, Number, Port, Vector, Window
from emulator.machine.dtypes import UINT8, UINT32, Array, dtype_named

_COUNT = Number(UINT32, steers=True)
VALUE, SQUEEZED = 0, 1
"""The lanes of AR."""


@dataclass(frozen=True)
class Unaligned(RegisterOperation):
    """If it has an unaligned register, that is its last input and its last output."""

    def span(self, *steering: Any) -> tuple[Array | int, Array | int]:
        """From the record's address: where it begins, and where the next access should."""
        return 0, 0


@dataclass(frozen=True)
class Prime(Unaligned, code="prime_unaligned"):
    moves_data = False

    def inputs(self) -> tuple[Port, ...]:
        return (Window(UINT8, 1, 1),)

    def outputs(self) -> tuple[Port, ...]:
        return (Link(),)

    def enabled(self, *steering: Any) -> Array:
        return np.zeros((1, 1), bool)


@dataclass(frozen=True)
class Finish(Unaligned, code="finish_unaligned"):
    """Writes what the unaligned register holds. `address` is "exact", "ar" or "unchecked"."""

    address: str
    moves_data = False

    def inputs(self) -> tuple[Port, ...]:
        return Window(UINT8, 1, 1), *only_if(self.address == "ar", AR), Link()

    def outputs(self) -> tuple[Port, ...]:
        return (Link(),)

    def enabled(self, *steering: Any) -> Array:
        return np.zeros((1, 1), bool)

    def span(self, *steering: Any) -> tuple[Array | int, Array | int]:
        offset = steering[1][:, :1] if self.address == "ar" else 0
        return offset, offset


@dataclass(frozen=True)
class OfVector(OnLanes, Unaligned):
    is_linked: bool
    is_counted: bool
    """A number says by how many elements the address moves on; otherwise by a whole register."""

    @property
    def window(self) -> Window:
        return Window(self.vector.dtype, self.vector.lanes, self.vector.dtype.size)

    def _others(self) -> list[Port]:
        return [*only_if(self.is_counted, _COUNT), *only_if(self.is_linked, Link())]

    def compute(self, *inputs: Any) -> Array:
        lanes: Array = inputs[0]
        return lanes

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0),)

    def span(self, *steering: Any) -> tuple[Array | int, Array | int]:
        elements = steering[1].astype(np.int32) if self.is_counted else self.vector.lanes
        return 0, elements * self.vector.dtype.size


@dataclass(frozen=True)
class LoadUnaligned(OfVector, code="load_unaligned"):
    def inputs(self) -> tuple[Port, ...]:
        return self.window, *self._others()

    def outputs(self) -> tuple[Port, ...]:
        return self.vector, *only_if(self.is_linked, Link())


@dataclass(frozen=True)
class StoreUnaligned(OfVector, code="store_unaligned"):
    def inputs(self) -> tuple[Port, ...]:
        return self.vector, *self._others()

    def outputs(self) -> tuple[Port, ...]:
        return self.window, *only_if(self.is_linked, Link())

    def enabled(self, *steering: Any) -> Array | None:
        return np.arange(self.vector.lanes) < steering[1] if self.is_counted else None


@dataclass(frozen=True)
class StoreMaskUnaligned(Unaligned, code="store_mask_unaligned"):
    """A bit for each lane."""

    lanes: int
    moves_bits = True

    def inputs(self) -> tuple[Port, ...]:
        return Mask(self.lanes, steers=False), Link()

    def outputs(self) -> tuple[Port, ...]:
        return Window(UINT8, self.lanes // 8, self.lanes // 8), Link()

    def compute(self, *inputs: Any) -> Array:
        return np.packbits(inputs[0], axis=1, bitorder="little")

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, np.arange(self.lanes).reshape(-1, 8)),)

    def span(self, *steering: Any) -> tuple[Array | int, Array | int]:
        return 0, self.lanes // 8


def ar_holding(value: Array | int, squeezed: Array | int) -> Array:
    lanes = np.zeros((np.broadcast(value, squeezed).size, AR.lanes), np.int64)
    lanes[:, :1], lanes[:, 1:2] = value, squeezed
    return lanes


@cache
def into_ar(lane: int, origin: int) -> Array:
    """The lane map in which one lane of AR comes from one of an input."""
    return np.where(np.arange(AR.lanes)[:, None] == lane, origin, -1)


@dataclass(frozen=True)
class StoreSqueezed(Unaligned, code="store_squeezed"):
    """What the last squeeze kept, AR bytes past the address."""

    dtype: str
    advances: bool

    def inputs(self) -> tuple[Port, ...]:
        return Vector(dtype_named(self.dtype)), AR, Link()

    def outputs(self) -> tuple[Port, ...]:
        dtype = dtype_named(self.dtype)
        return Window(dtype, WIDTH // dtype.size, dtype.size), AR, Link()

    @property
    def _bytes(self) -> Array:
        return np.arange(0, WIDTH, dtype_named(self.dtype).size)

    def places(self, *steering: Any) -> Array:
        places: Array = steering[1][:, :1] + self._bytes
        return places

    def enabled(self, *steering: Any) -> Array:
        enabled: Array = self._bytes < steering[1][:, 1:2]
        return enabled

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        start, end = self.span(*inputs)
        return inputs[0], ar_holding(end if self.advances else start, 0)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        each_lane = np.zeros((len(self._bytes), 1), int)
        yield Flow(0)
        yield Flow(1, each_lane + VALUE)
        yield Flow(1, each_lane + SQUEEZED, self._bytes == steering[1][:, 1:2], enables=True)
        yield Flow(
            1, into_ar(VALUE, SQUEEZED if self.advances else VALUE), output=1, with_lower=True
        )

    def span(self, *steering: Any) -> tuple[Array | int, Array | int]:
        start = steering[1][:, :1]
        return start, start + steering[1][:, 1:2]


@dataclass(frozen=True)
class ClearAr(RegisterOperation, code="clear_ar"):
    def outputs(self) -> tuple[Port, ...]:
        return (AR,)

    def compute(self, *inputs: Any) -> Array:
        return ar_holding(0, 0)
