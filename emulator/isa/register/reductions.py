"""Register operations in which many lanes make one result."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from emulator.isa.register.lanewise import OnLanes, evaluated, masked
from emulator.isa.register.operation import Flow, RegisterOperation
from emulator.isa.register.ports import Mask, Port, Settings, Vector
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.reduce import neutral, tree
from emulator.machine.dtypes import UINT8, UINT16, Array, dtype_named


@dataclass(frozen=True)
class Reduce(OnLanes, code="reduce"):
    """The groups' results go to the lowest lanes, and the rest become 0. The extreme of a whole
    vector is followed by the bits of its index. Inputs: the settings, the mask and the source."""

    function: str
    result: str
    group: int

    @property
    def _is_indexed(self) -> bool:
        return self.function != "sum" and self.group == self.vector.lanes

    def inputs(self) -> tuple[Port, ...]:
        return Settings(), self.mask, self.vector

    def outputs(self) -> tuple[Vector]:
        return (Vector(dtype_named(self.result), self.count),)

    def compute(self, *inputs: Any) -> Array:
        registers, mask, source = inputs
        (output,) = self.outputs()
        result = output.dtype
        values = masked(mask, source.astype(result.numpy), neutral(self.function, result))
        groups = values.reshape(-1, self.group)
        if self.function == "sum":
            found = best = tree(lambda a, b: evaluated("add", (a, b), result, registers), groups)
        else:
            best = tree(FUNCTIONS[self.function].apply, groups)
            found = evaluated("cast", [best], result, registers)
        lanes = np.zeros((len(source), output.lanes), result.numpy)
        lanes[:, : self.vector.lanes // self.group] = found.reshape(len(source), -1)
        if self._is_indexed:
            is_best = (values == best[:, None]) | (values != values)
            lanes.view(f"u{result.size}")[:, 1] = (is_best & mask).argmax(axis=1)
        return lanes

    @cached_property
    def _table(self) -> Array:
        groups = np.arange(self.vector.lanes).reshape(-1, self.group)
        table = np.full((self.outputs()[0].lanes, self.group), -1)
        table[: len(groups) + self._is_indexed] = groups
        return table

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return Flow(1, self._table), Flow(2, self._table, of=steering[1])


@dataclass(frozen=True)
class PrefixCount(OnLanes, code="prefix_count"):
    """In each lane, how many of the mask's lanes below it are set."""

    def inputs(self) -> tuple[Port, ...]:
        return (Mask(self.vector.lanes, steers=False),)

    def compute(self, *inputs: Any) -> Array:
        return self.lanes_of(inputs[0].cumsum(axis=1) - inputs[0])

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return (Flow(0, np.arange(self.vector.lanes)[:, None] - 1, with_lower=True),)


@dataclass(frozen=True)
class Histogram(RegisterOperation, code="histogram"):
    """Adds to 128 counts of a source's bytes. Inputs: the mask, the source and the counts."""

    half: int
    cumulative: bool

    def inputs(self) -> tuple[Port, ...]:
        return Mask(), Vector(UINT8), Vector(UINT16)

    def outputs(self) -> tuple[Port, ...]:
        return (Vector(UINT16),)

    def compute(self, *inputs: Any) -> Array:
        mask, source, old = inputs
        bins = source + 256 * np.arange(len(source))[:, None]
        counts = np.bincount(bins[mask], minlength=source.size).reshape(-1, 256)
        counts = counts.cumsum(axis=1) if self.cumulative else counts
        total: Array = old + counts.reshape(-1, 2, 128)[:, self.half].astype(np.uint16)
        return total

    def flows(self, *steering: Any) -> Iterable[Flow]:
        every = np.broadcast_to(np.arange(256), (128, 256))
        return Flow(0, every), Flow(1, every, of=steering[0]), Flow(2)
