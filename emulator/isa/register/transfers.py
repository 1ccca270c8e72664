"""Aligned loads and stores of registers, in each distribution."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emulator.isa.register.lanewise import OnLanes, masked
from emulator.isa.register.moves import arrangement, taken
from emulator.isa.register.operation import Flow, RegisterOperation
from emulator.isa.register.ports import WIDTH, Mask, Number, Port, Window
from emulator.machine.dtypes import UINT8, Array, dtype_named
from emulator.machine.profiles import BLOCK


@dataclass(frozen=True)
class Load(OnLanes, code="load"):
    """`distribution` is the vendor's name for it, without the width, which is that of `dtype`."""

    distribution: str

    @cached_property
    def _tables(self) -> Array:
        """For each register and lane, an element of the window, or -1 for 0."""
        lanes, per_block = self.vector.lanes, BLOCK // self.vector.dtype.size
        lane = np.arange(lanes)
        tables: dict[str, Array] = {
            "NORM": lane,
            "BRC": lane * 0,
            "US": lane // 2,
            "DS": lane * 2,
            "UNPACK": np.where(lane % 2, -1, lane // 2),
            "UNPACK4": np.where(lane % 4, -1, lane // 4),
            "BLK": lane % per_block,
            "E2B": lane // per_block,
            "DINTLV": arrangement("deinterleave", lanes),
        }
        return tables[self.distribution].reshape(-1, lanes)

    def inputs(self) -> tuple[Port, ...]:
        dtype, elements = self.vector.dtype, int(self._tables.max()) + 1
        return (Window(dtype, elements, min(BLOCK, elements * dtype.size)),)

    def outputs(self) -> tuple[Port, ...]:
        return (self.vector,) * len(self._tables)

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        if self.distribution == "NORM":
            return inputs
        return tuple(taken(inputs[0], table) for table in self._tables)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        if self.distribution == "NORM":
            return (Flow(0),)
        return (Flow(0, table[:, None], output=n) for n, table in enumerate(self._tables))


@dataclass(frozen=True)
class Store(OnLanes, code="store"):
    """Every `step`th lane, side by side. Inputs: the mask and the source."""

    step: int
    mask_lanes: int
    """Fewer than the elements stored, if one lane of the mask covers several."""

    @cached_property
    def _elements(self) -> Array:
        return np.arange(self.vector.lanes // self.step)

    @cached_property
    def _deciding(self) -> Array:
        return np.arange(self.mask_lanes).repeat(len(self._elements) // self.mask_lanes)

    def inputs(self) -> tuple[Port, ...]:
        return Mask(self.mask_lanes), self.vector

    def outputs(self) -> tuple[Port, ...]:
        return (Window(self.vector.dtype, len(self._elements)),)

    def compute(self, *inputs: Any) -> Array:
        lanes: Array = inputs[1][:, :: self.step]
        return lanes

    def enabled(self, *steering: Any) -> Array:
        mask: Array = steering[0]
        return mask if self.mask_lanes == len(self._elements) else mask[:, self._deciding]

    def flows(self, *steering: Any) -> Iterable[Flow]:
        alike = self.mask_lanes == len(self._elements)
        mask = Flow(0, None if alike else self._deciding[:, None], enables=True)
        return mask, Flow(1, None if self.step == 1 else self._elements[:, None] * self.step)


@dataclass(frozen=True)
class StoreFirst(OnLanes, code="store_first"):
    def inputs(self) -> tuple[Port, ...]:
        return (self.vector,)

    def outputs(self) -> tuple[Port, ...]:
        return (Window(self.vector.dtype, 1, self.vector.dtype.size),)

    def compute(self, *inputs: Any) -> Array:
        first: Array = inputs[0][:, :1]
        return first

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, np.zeros((1, 1), int)),)


@dataclass(frozen=True)
class StoreInterleaved(OnLanes, code="store_interleaved"):
    def inputs(self) -> tuple[Port, ...]:
        return self.vector, self.vector

    def outputs(self) -> tuple[Port, ...]:
        return (Window(self.vector.dtype, 2 * self.vector.lanes),)

    def compute(self, *inputs: Any) -> Array:
        return np.stack(inputs, axis=2).reshape(len(inputs[0]), -1)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        lane, origin = np.divmod(np.arange(2 * self.vector.lanes)[:, None], 2)
        return (Flow(each, np.where(origin == each, lane, -1)) for each in range(2))


@dataclass(frozen=True)
class ByBlocks(OnLanes):
    """A register's eight blocks, a stride apart. Inputs: the stride, the mask and the data."""

    stride: str
    """Its type. Only its lowest 16 bits count."""

    @property
    def window(self) -> Window:
        return Window(self.vector.dtype, self.vector.lanes)

    @property
    def steering(self) -> tuple[Port, ...]:
        return Number(dtype_named(self.stride), steers=True), self.mask

    def places(self, *steering: Any) -> Array:
        block, byte = np.divmod(np.arange(0, WIDTH, self.vector.dtype.size), BLOCK)
        places: Array = (steering[0].astype(np.int64) & 0xFFFF) * BLOCK * block + byte
        return places


@dataclass(frozen=True)
class LoadBlocks(ByBlocks, code="load_blocks"):
    """A block is loaded whole if any of its lanes is enabled, and is 0 otherwise."""

    def inputs(self) -> tuple[Port, ...]:
        return *self.steering, self.window

    def enabled(self, *steering: Any) -> Array:
        blocks = steering[1].reshape(-1, WIDTH // BLOCK, BLOCK // self.vector.dtype.size)
        lanes: Array = blocks.any(axis=2).repeat(blocks.shape[2], axis=1)
        return lanes

    def compute(self, *inputs: Any) -> Array:
        return masked(self.enabled(*inputs), inputs[2])

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return Flow(1), Flow(2, to=self.enabled(*steering))


@dataclass(frozen=True)
class StoreBlocks(ByBlocks, code="store_blocks"):
    def inputs(self) -> tuple[Port, ...]:
        return *self.steering, self.vector

    def outputs(self) -> tuple[Port, ...]:
        return (self.window,)

    def enabled(self, *steering: Any) -> Array:
        mask: Array = steering[1]
        return mask

    def compute(self, *inputs: Any) -> Array:
        lanes: Array = inputs[2]
        return lanes

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return Flow(1, enables=True), Flow(2)


@dataclass(frozen=True)
class LoadMask(RegisterOperation, code="load_mask"):
    """The bits of `length` bytes, repeated or thinned to fill a mask."""

    length: int
    moves_bits = True

    @property
    def _bits(self) -> Array:
        return np.arange(WIDTH) * 8 * self.length // WIDTH

    def inputs(self) -> tuple[Port, ...]:
        return (Window(UINT8, self.length, min(BLOCK, self.length)),)

    def outputs(self) -> tuple[Port, ...]:
        return (Mask(),)

    def compute(self, *inputs: Any) -> Array:
        return np.unpackbits(inputs[0], axis=1, bitorder="little")[:, self._bits].view(bool)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, self._bits[:, None] // 8),)


@dataclass(frozen=True)
class StoreMask(RegisterOperation, code="store_mask"):
    """A mask's bits, thinned to fill `length` bytes."""

    length: int
    moves_bits = True

    def inputs(self) -> tuple[Port, ...]:
        return (Mask(8 * self.length, steers=False),)

    def outputs(self) -> tuple[Port, ...]:
        return (Window(UINT8, self.length, self.length),)

    def compute(self, *inputs: Any) -> Array:
        return np.packbits(inputs[0], axis=1, bitorder="little")

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, np.arange(8 * self.length).reshape(-1, 8)),)
