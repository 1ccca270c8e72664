"""Operations in which a register's values say where lanes go: gathers, scatters and squeezes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from emulator.isa.register.operation import Flow, RegisterOperation, only_if
from emulator.isa.register.ports import AR, WIDTH, Mask, Port, Vector, Window
from emulator.isa.register.unaligned import SQUEEZED, VALUE, ar_holding, into_ar
from emulator.machine.dtypes import UINT32, UNSIGNED, Array, dtype_named
from emulator.machine.profiles import BLOCK


def _bits(values: Array) -> Array:
    return values.view(f"u{values.dtype.itemsize}")


@dataclass(frozen=True)
class Indexed(RegisterOperation):
    """Inputs: the indices, the mask and the data. An element that is narrower than its index
    lies in the low bytes of a lane as wide as that."""

    dtype: str
    count: int
    index: str
    index_count: int

    @property
    def _indices(self) -> Vector:
        return Vector(UNSIGNED[dtype_named(self.index).size], self.index_count, steers=True)

    @property
    def window(self) -> Window:
        dtype = dtype_named(self.dtype)
        lanes = min(self._indices.lanes, Vector(dtype, self.count).lanes)
        return Window(dtype, lanes, dtype.size)

    @property
    def vector(self) -> Vector:
        dtype, size = self.window.dtype, self.count * WIDTH // self.window.lanes
        return Vector(dtype if dtype.size == size else UNSIGNED[size], self.count)

    def places(self, *steering: Any) -> Array:
        window = self.window
        indices: Array = np.minimum(steering[0][:, : window.lanes].astype(np.uint64), 1 << 32)
        return indices.astype(np.int64) * window.dtype.size

    def enabled(self, *steering: Any) -> Array:
        mask: Array = steering[1]
        return mask

    def flows(self, *steering: Any) -> Iterable[Flow]:
        lanes = self.window.lanes
        first = None if lanes == self._indices.lanes else np.arange(lanes)[:, None]
        mask = Flow(1, enables=self.window in self.outputs())
        return Flow(0, first, to=steering[1]), mask, Flow(2, to=steering[1])


@dataclass(frozen=True)
class Gather(Indexed, code="gather_from_ub"):
    def inputs(self) -> tuple[Port, ...]:
        return self._indices, Mask(self.window.lanes), self.window

    def outputs(self) -> tuple[Port, ...]:
        return (self.vector,)

    def compute(self, *inputs: Any) -> Array:
        dtype = self.vector.dtype
        lanes: Array = (_bits(inputs[2]) * inputs[1]).astype(UNSIGNED[dtype.size].numpy, copy=False)
        return lanes.view(dtype.numpy)


@dataclass(frozen=True)
class Scatter(Indexed, code="scatter_to_ub"):
    def inputs(self) -> tuple[Port, ...]:
        return self._indices, Mask(self.window.lanes), self.vector

    def outputs(self) -> tuple[Port, ...]:
        return (self.window,)

    def compute(self, *inputs: Any) -> Array:
        dtype = self.window.dtype
        return _bits(inputs[2]).astype(UNSIGNED[dtype.size].numpy).view(dtype.numpy)


@dataclass(frozen=True)
class GatherBlocks(RegisterOperation, code="gather_blocks"):
    """Inputs: the offset of each block in bytes, the data, and perhaps a mask of the offsets."""

    dtype: str
    is_masked: bool

    @property
    def _block_and_byte(self) -> tuple[Array, Array]:
        return np.divmod(np.arange(0, WIDTH, dtype_named(self.dtype).size), BLOCK)

    def inputs(self) -> tuple[Port, ...]:
        vector, offsets = Vector(dtype_named(self.dtype)), Vector(UINT32, steers=True)
        return (
            offsets,
            Window(vector.dtype, vector.lanes),
            *only_if(self.is_masked, Mask(offsets.lanes)),
        )

    def outputs(self) -> tuple[Port, ...]:
        return (Vector(dtype_named(self.dtype)),)

    def places(self, *steering: Any) -> Array:
        block, byte = self._block_and_byte
        places: Array = steering[0][:, block] + byte
        return places

    def enabled(self, *steering: Any) -> Array | None:
        return steering[2][:, self._block_and_byte[0]] if self.is_masked else None

    def compute(self, *inputs: Any) -> Array:
        lanes: Array = inputs[1]
        enabled = self.enabled(*inputs)
        return lanes if enabled is None else (_bits(lanes) * enabled).view(lanes.dtype)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        blocks, enabled = self._block_and_byte[0][:, None], self.enabled(*steering)
        return (
            Flow(0, blocks, enabled),
            Flow(1, to=enabled),
            *only_if(self.is_masked, Flow(2, blocks)),
        )


@dataclass(frozen=True)
class Squeeze(RegisterOperation, code="squeeze"):
    """Moves the enabled lanes to the front. If it `counts`, the next store takes just those."""

    dtype: str
    count: int
    counts: bool

    @property
    def vector(self) -> Vector:
        return Vector(dtype_named(self.dtype), self.count)

    def inputs(self) -> tuple[Port, ...]:
        return Mask(self.vector.lanes), self.vector, *only_if(self.counts, AR)

    def outputs(self) -> tuple[Port, ...]:
        return self.vector, *only_if(self.counts, AR)

    def _origins(self, mask: Array) -> tuple[Array, Array]:
        """For each lane of the result, that of the source, and whether it has one."""
        is_filled = np.arange(mask.shape[1]) < mask.sum(axis=1, keepdims=True)
        return np.argsort(~mask, axis=1, kind="stable"), is_filled

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        mask, source = inputs[:2]
        origins, is_filled = self._origins(mask)
        lanes = (np.take_along_axis(_bits(source), origins, 1) * is_filled).view(source.dtype)
        if not self.counts:
            return (lanes,)
        kept = mask.sum(axis=1, keepdims=True) * source.dtype.itemsize
        return lanes, ar_holding(inputs[2][:, :1], kept)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        """A lane's place depends on all of the mask before it. Each lane that is off might
        have filled an empty one, and would fill the first."""
        origins, is_filled = self._origins(steering[0])
        last = origins.shape[1] - 1
        is_reached = np.arange(last + 1) <= is_filled.sum(axis=1, keepdims=True)
        yield Flow(0, np.where(is_filled, origins, last)[..., None], is_reached, with_lower=True)
        yield Flow(0, origins[..., None], ~is_filled)
        yield Flow(1, origins[..., None], is_filled)
        if self.counts:
            yield Flow(2, into_ar(VALUE, VALUE), output=1)
            yield Flow(0, into_ar(SQUEEZED, last), output=1, with_lower=True)
