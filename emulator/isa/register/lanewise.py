"""Register operations that compute each lane from the same lane of their sources."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from emulator.isa.register.chains import running
from emulator.isa.register.operation import Flow, RegisterOperation, flows_of_bits
from emulator.isa.register.ports import Mask, Number, Port, Settings, Vector
from emulator.isa.vector.compare import RELATIONS
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.rounding import convert
from emulator.isa.vector.saturation import saturation_under
from emulator.machine.dtypes import UINT32, Array, DType, dtype_named
from emulator.machine.registers import Registers


def masked(mask: Array, values: Array, old: Array | None = None) -> Array:
    """Lanes that are masked off become 0, or keep their `old` values."""
    if np.count_nonzero(mask) == mask.size:
        return values
    # Several times faster than np.where.
    bits = values.view(f"u{values.dtype.itemsize}")
    if old is None:
        return np.asarray(bits * mask).view(values.dtype)
    kept = np.asarray(old, values.dtype).view(bits.dtype)
    return np.asarray((bits ^ kept) * mask ^ kept).view(values.dtype)


def evaluated(name: str, arguments: Iterable[Array], result: DType, registers: Registers) -> Array:
    """One of `FUNCTIONS`, rounded and saturated as CTRL says."""
    function = FUNCTIONS[name]
    clamps = not function.on_bits and saturation_under(registers, result).clamps
    if not clamps and not function.fused:
        return function.apply(*arguments)
    values = function.apply(*(function.widened(each, result, clamps) for each in arguments))
    return convert(values, result, saturates=clamps)


@cache
def _smallest_normal(dtype: np.dtype[Any]) -> Any:
    return np.finfo(dtype).smallest_normal


def _flushed(values: Array) -> Array:
    magnitudes = np.abs(values)
    subnormal = magnitudes < _smallest_normal(values.dtype)
    # Masks leave many zeros, and those need no work.
    if not np.count_nonzero(subnormal) or not np.count_nonzero(subnormal & (magnitudes > 0)):
        return values
    return np.where(subnormal, values * 0, values)


@dataclass(frozen=True)
class OnLanes(RegisterOperation):
    dtype: str
    count: int
    """The registers of each vector."""

    @property
    def vector(self) -> Vector:
        return Vector(dtype_named(self.dtype), self.count)

    @property
    def mask(self) -> Mask:
        return Mask(self.vector.lanes)

    def outputs(self) -> tuple[Port, ...]:
        return (self.vector,)

    def lanes_of(self, number: Array) -> Array:
        """A scalar argument, converted as C++ would."""
        return number.astype(dtype_named(self.dtype).numpy, copy=False)


@dataclass(frozen=True)
class Lanewise(OnLanes, code="lanewise"):
    """Inputs: the settings, the mask, the sources, any scalar, and perhaps the destination."""

    function: str
    sources: int
    scalar: str = ""
    """The type of the scalar that follows the sources, if there is one."""
    merging: bool = False
    flushes: bool = False
    """Subnormal sources and results become 0."""

    @property
    def reads_destination(self) -> bool:
        return self.merging or FUNCTIONS[self.function].reads_destination

    def inputs(self) -> tuple[Port, ...]:
        scalar = [Number(dtype_named(self.scalar))] if self.scalar else []
        old = [self.vector] * self.reads_destination
        return Settings(), self.mask, *[self.vector] * self.sources, *scalar, *old

    def compute(self, *inputs: Any) -> Array:
        registers, mask, *arguments = inputs
        old = arguments.pop() if self.merging else None
        if self.scalar:
            scalar = arguments[self.sources]
            if self.function.startswith("shift"):  # The amount may not fit in a lane.
                scalar = np.where((scalar < 0) | (scalar > 64), 64, scalar)
            arguments[self.sources] = self.lanes_of(scalar)
        if self.flushes:
            arguments = [_flushed(each) for each in arguments]
        values = evaluated(self.function, arguments, dtype_named(self.dtype), registers)
        return masked(mask, _flushed(values) if self.flushes else values, old)

    def can_chain(self) -> bool:
        return self.count == 1

    def compute_chain(self, carried: tuple[int, ...], rounds: int, *inputs: Any) -> Array | None:
        registers, mask, *arguments = inputs
        dtype, total = dtype_named(self.dtype), carried[0] - 2
        expected = (carried[0], 4) if self.merging else carried[:1]
        if len(arguments) != 2 + self.merging or total > 1 or carried != expected:
            return None
        if self.flushes or saturation_under(registers, dtype).clamps:
            return None
        first, terms, by_round = (
            each.reshape(rounds, -1, each.shape[1])
            for each in (arguments[total], self.lanes_of(arguments[1 - total]), mask)
        )
        totals = running(self.function, dtype, first[0], terms, by_round, merging=self.merging)
        if totals is None:
            return None
        return (
            totals.reshape(mask.shape) if self.merging else masked(mask, totals.reshape(mask.shape))
        )

    def flows(self, *steering: Any) -> Iterable[Flow]:
        mask = steering[1]
        yield Flow(1)
        yield from (Flow(2 + source, to=mask) for source in range(self.sources))
        if self.reads_destination:
            yield Flow(len(steering) - 1, to=~mask if self.merging else mask)

    def is_portable(self) -> bool:
        return FUNCTIONS[self.function].portable


@dataclass(frozen=True)
class Fill(OnLanes, code="fill"):
    """A scalar in each lane, plus `step` for each lane above the one with the least."""

    scalar: str
    step: int = 0

    def inputs(self) -> tuple[Port, ...]:
        return (Number(dtype_named(self.scalar)),)

    def compute(self, *inputs: Any) -> Array:
        start = self.lanes_of(inputs[0])
        if not self.step:
            return start
        lanes: Array = start + np.arange(self.vector.lanes)[:: self.step].astype(start.dtype)
        return lanes


@dataclass(frozen=True)
class Comparison(OnLanes, code="comparison"):
    """Inputs: the mask and the two sides."""

    relation: str
    scalar: str = ""
    outcome_steers = True

    def inputs(self) -> tuple[Port, ...]:
        right = Number(dtype_named(self.scalar)) if self.scalar else self.vector
        return self.mask, self.vector, right

    def outputs(self) -> tuple[Port, ...]:
        return (self.mask,)

    def compute(self, *inputs: Any) -> Array:
        mask, left, right = inputs
        truths: Array = RELATIONS[self.relation](left, self.lanes_of(right)) & mask
        return truths

    def flows(self, *steering: Any) -> Iterable[Flow]:
        """As for `And`: where the relation fails, the mask has no say."""
        mask, holds = steering[0], steering[-1]
        yield Flow(0, to=holds)
        for side in (1,) if self.scalar else (1, 2):
            yield Flow(side, to=mask)
            yield Flow(0, to=~(mask | holds), tied_with=(side,))


@dataclass(frozen=True)
class Choice(OnLanes, code="choice"):
    """Inputs: the mask, the lanes where it is set, and the others."""

    of_masks: bool = False

    def inputs(self) -> tuple[Port, ...]:
        return self.mask, *self.outputs() * 2

    def outputs(self) -> tuple[Port, ...]:
        return (Mask() if self.of_masks else self.vector,)

    def compute(self, *inputs: Any) -> Array:
        return masked(*inputs)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        if self.of_masks:
            return flows_of_bits(np.where, steering)
        return Flow(0), Flow(1, to=steering[0]), Flow(2, to=~steering[0])


@dataclass(frozen=True)
class WideProduct(OnLanes, code="wide_product"):
    """Inputs: the mask and the factors. Outputs: the low and the high halves."""

    def inputs(self) -> tuple[Port, ...]:
        return self.mask, self.vector, self.vector

    def outputs(self) -> tuple[Port, ...]:
        return self.vector, self.vector

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        mask, *factors = inputs
        return tuple(masked(mask, FUNCTIONS[f].apply(*factors)) for f in ("mul_low", "mul_high"))

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return _to_both(steering[0], 2)


@dataclass(frozen=True)
class Carrying(OnLanes, code="carrying"):
    """Inputs: the mask, two 32-bit sources and perhaps a carry. Outputs: the carry and the sum.
    A subtraction adds the complement, so its carry is set where nothing was borrowed."""

    subtracts: bool
    takes_carry: bool

    def inputs(self) -> tuple[Port, ...]:
        return self.mask, self.vector, self.vector, *[Mask(64, steers=False)] * self.takes_carry

    def outputs(self) -> tuple[Port, ...]:
        return self.mask, self.vector

    def compute(self, *inputs: Any) -> tuple[Array, ...]:
        mask, a, b = inputs[:3]
        carry = inputs[3] if self.takes_carry else int(self.subtracts)
        added = (~b if self.subtracts else b).view(UINT32.numpy)
        total = masked(mask, a.view(UINT32.numpy).astype(np.int64) + added + carry)
        return total >> 32 != 0, total.astype(a.dtype)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return _to_both(steering[0], 2 + self.takes_carry)


def _to_both(mask: Array, sources: int) -> Iterable[Flow]:
    for output in range(2):
        yield Flow(0, output=output)
        yield from (Flow(1 + source, to=mask, output=output) for source in range(sources))
