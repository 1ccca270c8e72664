"""A call of the high-level library as one instruction: a function of arrays that broadcast."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import prod
from typing import Literal

import numpy as np
from msgspec import Struct

from emulator.isa.composite.functions import AS_STORED, EXACT, FUNCTIONS
from emulator.isa.composite.scratch import Composite
from emulator.isa.vector.rounding import convert
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided
from emulator.machine.memory import Operand
from emulator.machine.profiles import BLOCK

Mixing = Literal["", "row", "prefix"]
"""Which elements of a source a result depends on: the one at its own place, all along the last two
axes, or those up to its own along the last."""


class View(Struct, frozen=True, omit_defaults=True):
    """Some elements of an operand. The views of one instruction have one rank."""

    operand: int
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In elements, as `offset` is."""
    offset: int = 0
    mixing: Mixing = ""
    spans: tuple[int, ...] = ()
    """For a source, how many results along each axis share one of its elements."""
    sources: tuple[int, ...] | None = None
    """For a result, the sources that it depends on, unless it is all of them."""
    aligned: bool = True

    def access(self, *, writes: bool) -> Access:
        dtype = dtype_named(self.dtype)
        strides = tuple(step * dtype.size for step in self.strides)
        layout = Strided(dtype, self.shape, strides, self.offset * dtype.size)
        return Access(self.operand, layout, writes=writes, grid=BLOCK if self.aligned else 1)


@dataclass(eq=False, repr=False)
class Formula(Composite, code="formula"):
    function: str
    outputs: tuple[View, ...]
    """Those for which the function gives nothing are padding, and get `fill`."""
    inputs: tuple[View, ...]
    numbers: tuple[tuple[int, int | float], ...] = ()
    """The function's other arguments, each with its position."""
    saturates: bool = False
    rounding: int = 0
    fill: int | float = 0

    def __post_init__(self) -> None:
        self.portable = self.function in EXACT
        self._function = FUNCTIONS[self.function]
        if self.saturates and dtype_named(self.outputs[0].dtype).is_float():
            self.uses = ("keep_inf_nan",)
        self.declare(
            *(view.access(writes=False) for view in self.inputs),
            *(view.access(writes=True) for view in self.outputs),
        )

    def _stretched(self, view: View, values: Array) -> Array:
        for axis, span in enumerate(view.spans):
            if span > 1:
                values = values.take(np.arange(self.outputs[0].shape[axis]) // span, axis)
        return values

    def _arguments(self, inputs: tuple[Array, ...]) -> list[Array | float]:
        arguments: list[Array | float] = []
        for view, values in zip(self.inputs, inputs, strict=True):
            widens = dtype_named(view.dtype).is_float() and self.function not in AS_STORED
            arguments.append(self._stretched(view, values.astype(float) if widens else values))
        for position, number in self.numbers:
            arguments.insert(position, number)
        return arguments

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        computed = self._function(*self._arguments(inputs))
        results = list(computed) if isinstance(computed, tuple) else [computed]
        results += [self.fill] * len(self.outputs)
        converted = []
        for values, write in zip(map(np.asarray, results), self.results, strict=False):
            dtype = write.layout.dtype
            values = values.astype(np.uint8) if values.dtype == bool else values
            saturates = self.saturates and dtype.name == self.outputs[0].dtype
            converted.append(convert(values, dtype, self.rounding, saturates))
        return tuple(converted)

    def _sources(self, write: Access) -> list[tuple[Access, View]]:
        if write in self.spoils:
            return []
        chosen = self.outputs[self.results.index(write)].sources
        pairs = list(zip(self.reads, self.inputs, strict=True))
        return pairs if chosen is None else [pairs[index] for index in chosen]

    def lineage(self, write: Access, elements: Array) -> Lineage:
        place, lineage = np.unravel_index(elements, write.layout.shape), []
        for read, view in self._sources(write):
            spans = view.spans or (1,) * len(place)
            own = [at // span % n for at, span, n in zip(place, spans, view.shape, strict=True)]
            rows = np.ravel_multi_index(own, view.shape)[:, None]
            if view.mixing:
                width = prod(view.shape[-2:]) if view.mixing == "row" else view.shape[-1]
                whole = rows // width * width + np.arange(width)
                rows = whole if view.mixing == "row" else np.where(whole <= rows, whole, -1)
            lineage.append((read, rows))
        return lineage

    def _carried(self, read: Access, view: View, marks: Array) -> Array:
        marks = marks.reshape(view.shape)
        if view.mixing == "row":
            marks = marks.max(axis=(-2, -1), keepdims=True)
        elif view.mixing == "prefix":
            marks = np.maximum.accumulate(marks, axis=-1)
        return self._stretched(view, marks)

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        spread = np.zeros(write.layout.shape, np.int32)
        for read, view in self._sources(write):
            if read in marks:
                np.maximum(spread, self._carried(read, view, marks[read]), out=spread)
        return spread.reshape(-1)

    @property
    def title(self) -> str:
        first = self.inputs[0] if self.inputs and self.inputs[0].mixing else self.outputs[0]
        shape = [length for length in first.shape if length > 1] or [1]
        return f"{self.function} {' × '.join(map(str, shape))} × {first.dtype}"


@dataclass(eq=False, repr=False)
class Choice(Formula, code="choice"):
    """The first input is a condition. It picks the second argument where it holds and the third
    elsewhere, and a result owes nothing to the one that was not picked."""

    picked: bytes = b""
    """Once resolved, a bit for each result."""
    depends_on_data = keeps_resolution = True

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        condition = self._stretched(self.inputs[0], self.reads[0].load(operands))
        holds = FUNCTIONS[self.function](condition, 1, 0, *(1 for at, _ in self.numbers if at > 2))
        return replace(self, picked=np.packbits(holds != 0).tobytes())

    def _is_taken(self, read: Access) -> Array:
        shape, index = self.outputs[0].shape, self.reads.index(read)
        if not index or not self.picked:
            return np.ones(shape, bool)
        holds = np.unpackbits(np.frombuffer(self.picked, np.uint8), count=prod(shape))
        is_second = index == 1 and 1 not in dict(self.numbers)
        return np.asarray(holds.reshape(shape) == is_second)

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return [
            (read, np.where(self._is_taken(read).reshape(-1, 1)[elements], rows, -1))
            for read, rows in super().lineage(write, elements)
        ]

    def _carried(self, read: Access, view: View, marks: Array) -> Array:
        return np.where(self._is_taken(read), super()._carried(read, view, marks), 0)
