"""Register operations that move lanes to other places."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emulator.isa.register.lanewise import OnLanes, masked
from emulator.isa.register.operation import Flow, RegisterOperation
from emulator.isa.register.ports import WIDTH, Mask, Port, Vector
from emulator.machine.dtypes import UNSIGNED, Array, dtype_named


def taken(lanes: Array, table: Array) -> Array:
    """The lanes that `table` lists, and 0 for -1."""
    return masked(table >= 0, lanes.take(table, axis=1))


def arrangement(name: str, lanes: int) -> Array:
    """For each output and lane, a lane of the inputs laid end to end, or -1."""
    one, two, none = np.arange(lanes), np.arange(2 * lanes), np.full(lanes // 2, -1)
    low, high = one.reshape(2, -1)
    tables: dict[str, Array] = {
        "copy": one,
        "interleave": two.reshape(2, -1).T,
        "deinterleave": two.reshape(-1, 2).T,
        "pack_low": np.r_[one[::2], none],
        "pack_high": np.r_[none, one[::2]],
        "unpack_low": np.c_[low, none],
        "unpack_high": np.c_[high, none],
    }
    return tables[name].reshape(-1, lanes)


@dataclass(frozen=True)
class Shuffle(OnLanes, code="shuffle"):
    """One of the fixed arrangements. In a mask, a lane has a bit for each byte of `dtype`."""

    name: str
    of_masks: bool = False

    @cached_property
    def _tables(self) -> Array:
        tables, bits = arrangement(self.name, self.vector.lanes), self.vector.dtype.size
        if not self.of_masks:
            return tables
        each_bit: Array = np.maximum(tables[..., None] * bits + np.arange(bits), -1)
        return each_bit.reshape(-1, WIDTH)

    def inputs(self) -> tuple[Port, ...]:
        return (Mask(steers=False) if self.of_masks else self.vector,) * len(self._tables)

    def outputs(self) -> tuple[Port, ...]:
        return self.inputs()

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        lanes = np.concatenate(inputs, axis=1)
        return tuple(taken(lanes, table) for table in self._tables)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        for output, table in enumerate(self._tables):
            origin, lane = np.divmod(table[:, None], len(table))
            for each in range(len(self._tables)):
                yield Flow(each, np.where(origin == each, lane, -1), output=output)


@dataclass(frozen=True)
class Resize(RegisterOperation, code="resize"):
    """Integers extended or cut, lane by lane, from the source's lane `first` on."""

    source: str
    result: str
    source_count: int
    result_count: int
    first: int

    def inputs(self) -> tuple[Port, ...]:
        return (Vector(dtype_named(self.source), self.source_count),)

    def outputs(self) -> tuple[Vector]:
        return (Vector(dtype_named(self.result), self.result_count),)

    def compute(self, *inputs: Any) -> Array:
        (result,) = self.outputs()
        lanes: Array = inputs[0][:, self.first : self.first + result.lanes]
        return lanes.astype(result.dtype.numpy)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, self.first + np.arange(self.outputs()[0].lanes)[:, None]),)


@dataclass(frozen=True)
class Broadcast(OnLanes, code="broadcast"):
    """The source's lowest lane. Inputs: the mask, the source, and the destination to merge with."""

    merging: bool = False

    def inputs(self) -> tuple[Port, ...]:
        return self.mask, *[self.vector] * (1 + self.merging)

    def compute(self, *inputs: Any) -> Array:
        mask, source, *old = inputs
        return masked(mask, source[:, :1], *old)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        mask, lowest = steering[0], np.zeros((self.vector.lanes, 1), int)
        return Flow(0), Flow(1, lowest, to=mask), *[Flow(2, to=~mask)] * self.merging


@dataclass(frozen=True)
class Permute(OnLanes, code="permute"):
    """Inputs: the source, and the lane of it that each lane takes. Indices wrap around."""

    def inputs(self) -> tuple[Port, ...]:
        return self.vector, Vector(UNSIGNED[self.vector.dtype.size], steers=True)

    def _chosen(self, indices: Array) -> Array:
        return indices.astype(np.intp) % self.vector.lanes

    def compute(self, *inputs: Any) -> Array:
        return np.take_along_axis(inputs[0], self._chosen(inputs[1]), axis=1)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return Flow(0, self._chosen(steering[1])[..., None]), Flow(1)
