"""Register operations whose sources and result may differ in width."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emulator.isa.register.lanewise import evaluated, masked
from emulator.isa.register.operation import Flow, RegisterOperation
from emulator.isa.register.ports import Mask, Number, Port, Settings, Vector
from emulator.isa.vector import narrow
from emulator.isa.vector.rounding import RoundMode, convert, to_whole
from emulator.isa.vector.saturation import saturation_under
from emulator.machine.dtypes import DTYPES, Array, DType, dtype_named
from emulator.machine.registers import Registers


@dataclass(frozen=True)
class Resizing(RegisterOperation):
    """The wider type fills its register. Of each group of the narrower type's lanes, the one at
    `place` takes part. A byte of a 4-bit type goes with two lanes of the other.
    Inputs: the settings, the mask, and the sources. A mask's lane is the source's."""

    source: str
    result: str
    place: int

    @property
    def counts(self) -> tuple[int, int]:
        return 1, 1

    @cached_property
    def vectors(self) -> tuple[Vector, Vector]:
        source, result = self.counts
        return Vector(dtype_named(self.source), source), Vector(dtype_named(self.result), result)

    @cached_property
    def _used(self) -> tuple[slice, ...]:
        """The lanes that take part, of the source and of the result."""
        elements = [
            vector.lanes * 8 * vector.dtype.size // vector.dtype.bits for vector in self.vectors
        ]
        steps = (each // min(elements) for each in elements)
        return tuple(slice(self.place % step, None, step) for step in steps)

    @cached_property
    def _origins(self) -> tuple[Array, Array]:
        """For each lane of the result, the source's lanes, and the one whose mask decides."""
        source, result = self.vectors
        taken = np.arange(source.lanes)[self._used[0]]
        if source.dtype.bits == 4:
            taken = taken.repeat(2)
        table = np.full((result.lanes, 2 if result.dtype.bits == 4 else 1), -1)
        table[self._used[1]] = taken.reshape(-1, table.shape[1])
        return table, table[:, :1]

    def outputs(self) -> tuple[Port, ...]:
        return (self.vectors[1],)

    def taken(self, lanes: Array) -> Array:
        return lanes[:, self._used[0]]

    def placed(self, mask: Array, values: Array) -> Array:
        result = self.vectors[1]
        values = masked(mask[:, self._origins[1][self._used[1], 0]], values)
        if values.shape[1] == result.lanes:
            return values
        lanes = np.zeros((len(values), result.lanes), values.dtype)
        lanes[:, self._used[1]] = values
        return lanes

    def carried(self, mask: Array, sources: int = 1) -> list[Flow]:
        table, deciding = self._origins
        enabled = mask[:, deciding[:, 0]]
        return [Flow(1, deciding), *(Flow(2 + n, table, to=enabled) for n in range(sources))]


@dataclass(frozen=True)
class Cast(Resizing, code="cast"):
    """Between equal types, it rounds to whole numbers. To merge, it also takes the mask with the
    result's lanes, and the destination."""

    rounding: int
    saturates: bool
    """Counts only while CTRL's global mode is off."""
    merging: bool = False
    source_count: int = 1
    result_count: int = 1

    @property
    def counts(self) -> tuple[int, int]:
        return self.source_count, self.result_count

    def inputs(self) -> tuple[Port, ...]:
        source, result = self.vectors
        merged = (Mask(result.lanes), result) if self.merging else ()
        return Settings(), Mask(source.lanes), source, *merged

    def compute(self, *inputs: Any) -> Array:
        registers, mask, source = inputs[:3]
        lanes = self.placed(mask, self._converted(self._decoded(self.taken(source)), registers))
        return masked(inputs[3], lanes, inputs[4]) if self.merging else lanes

    def flows(self, *steering: Any) -> Iterable[Flow]:
        flows = self.carried(steering[1])
        if not self.merging:
            return flows
        replaced = steering[3]
        kept = (
            flow._replace(to=replaced if flow.to is None else flow.to & replaced) for flow in flows
        )
        return *kept, Flow(3), Flow(4, to=~replaced)

    def _decoded(self, lanes: Array) -> Array:
        if self.source in narrow.NIBBLES:
            return narrow.nibble_values(self.source, lanes.view(np.uint8)).reshape(len(lanes), -1)
        if self.source == "float8_e8m0":
            return narrow.scale_values(lanes)
        return narrow.HIFLOAT8[lanes] if self.source == "hifloat8" else lanes

    def _converted(self, values: Array, registers: Registers) -> Array:
        result = dtype_named(self.result)
        if self.result == "float8_e8m0":
            return narrow.scale_codes(values)
        if self.source == self.result:
            return to_whole(values, self.rounding).astype(values.dtype)
        saturation = saturation_under(registers, result, converts=True, asked=self.saturates)
        if self.result in narrow.NIBBLES:
            codes = narrow.nibble_codes(self.result, values, self.rounding, saturation.clamps)
            return codes.view(result.numpy)
        if self.result == "hifloat8":
            return narrow.hifloat8_codes(values, self.rounding, saturation.clamps)
        widens = (
            self.source in DTYPES and result.size > values.itemsize and values.dtype.kind in "iu"
        )
        lanes = convert(values, result, self.rounding, saturation.clamps or widens)
        if saturation.keeps_nan:
            return np.where(np.isnan(values), values.astype(lanes.dtype), lanes)
        if result.is_int() and not saturation.clamps and values.dtype.kind not in "iu":
            return np.where(np.isinf(values), convert(values, result, saturates=True), lanes)
        return lanes


@dataclass(frozen=True)
class ExpOfDifference(Resizing, code="exp_of_difference"):
    def inputs(self) -> tuple[Port, ...]:
        source = self.vectors[0]
        return Settings(), Mask(source.lanes), source, source

    def compute(self, *inputs: Any) -> Array:
        registers, mask, *sources = inputs
        result = dtype_named(self.result)
        return self.placed(mask, evaluated("exp_sub", map(self.taken, sources), result, registers))

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return self.carried(steering[1], 2)

    def is_portable(self) -> bool:
        return False


@dataclass(frozen=True)
class ScaledCast(Resizing, code="scaled_cast"):
    """The product with a scalar is rounded once, with ties away from 0."""

    def inputs(self) -> tuple[Port, ...]:
        source = self.vectors[0]
        return Settings(), Mask(source.lanes), source, Number(source.dtype)

    def compute(self, *inputs: Any) -> Array:
        registers, mask, source, scale = inputs
        result: DType = dtype_named(self.result)
        clamps = saturation_under(registers, result).clamps
        product = source.astype(np.float64) * scale
        return self.placed(mask, convert(product, result, RoundMode.CAST_ROUND, clamps))

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return self.carried(steering[1])
