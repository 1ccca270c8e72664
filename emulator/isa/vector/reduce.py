"""Sums, maxima and minima over groups of lanes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from emulator.isa.vector.lanes import Lanes, Repeating, Stride, lane_access, listed
from emulator.isa.vector.rounding import convert
from emulator.isa.vector.saturation import Saturating, Saturation
from emulator.machine.dtypes import UINT32, UNSIGNED, Array, DType, dtype_named
from emulator.machine.instruction import Access, Lineage
from emulator.machine.layout import packed
from emulator.machine.profiles import BLOCK

Function = Literal["sum", "max", "min"]
Output = Literal["value", "index"]
Across = Literal["tree", "serial", "columns"]

DESTINATION, SOURCE, REGISTER, SCRATCH = range(4)
"""The operands of every reduction."""


def neutral(function: str, dtype: DType) -> Array:
    """What stands in for a masked lane."""
    if function == "sum":
        return dtype.scalar(0)
    if dtype.is_float():
        return dtype.scalar(-np.inf if function == "max" else np.inf)
    limits = np.iinfo(dtype.numpy)
    return dtype.scalar(limits.min if function == "max" else limits.max)


def tree(combine: Callable[[Array, Array], Array], rows: Array) -> Array:
    """Each row's result: neighbours first, then neighbouring results. Zeros fill a level out."""
    while rows.shape[1] > 1:
        if rows.shape[1] % 2:
            rows = np.hstack([rows, np.zeros((len(rows), 1), rows.dtype)])
        rows = combine(rows[:, 0::2], rows[:, 1::2])
    return rows[:, 0]


@dataclass(eq=False, repr=False)
class Reduction(Saturating):
    function: Function
    dtype: str
    result: str
    lanes: Lanes
    stride: Stride | None
    outputs: tuple[Output, ...]
    """What is stored for each group, in order."""
    fills_register: bool
    """Whether the result over all lanes, and its index, also go to a register."""
    saturation: Saturation
    registers: tuple[str, ...]

    def __post_init__(self) -> None:
        self._type = dtype_named(self.result)
        self._source = lane_access(SOURCE, self.lanes, dtype_named(self.dtype), self.stride)
        self._by_repeat = self.lanes.grouped(self.lanes.width)
        self._rows: dict[Access, Array] = {}
        """Per write, the lanes behind each element. Absent when that is all of them."""
        self.note_registers()

    def _stores(self, operand: int, starts: Array, grid: int, rows: Array | None) -> list[Access]:
        """The writes of each output, for groups whose results start at these bytes."""
        writes = []
        for place, output in enumerate(self.outputs):
            layout = listed(self._type_of(output), starts + place * self._type.size)
            writes.append(Access(operand, layout, writes=True, grid=grid))
            if rows is not None:
                self._rows[writes[-1]] = rows
        return writes

    def _type_of(self, output: Output) -> DType:
        if output == "value":
            return self._type
        return UINT32 if len(self.outputs) == 1 else UNSIGNED[self._type.size]

    def _register_stores(self) -> list[Access]:
        # Every reduction overwrites the register; that alone is no race between two of them.
        layouts = packed(self._type, 1), listed(UINT32, np.array([4]))
        kept = layouts[: 1 if self.function == "sum" else 2] if self.fills_register else ()
        return [Access(REGISTER, layout, writes=True, atomic="reduction") for layout in kept]

    def _spread_out(self, values: Array, rows: Array) -> Array:
        """Lanes in their groups, with a value that changes nothing where one is masked."""
        unused = neutral(self.function, self._type)
        grouped: Array = np.append(values.astype(self._type.numpy), unused)[rows]
        return grouped

    def _add(self, a: Array, b: Array) -> Array:
        return convert(a + b, self._type, saturates=self.saturation.clamps)

    def _tree(self, rows: Array) -> Array:
        return tree(self._add, rows)

    def _reduced(self, values: Array, rows: Array) -> dict[Output, Array]:
        grouped = self._spread_out(values, rows)
        if self.function == "sum":
            return {"value": self._tree(grouped)}
        best = (grouped.max if self.function == "max" else grouped.min)(axis=1)
        is_best = (grouped == best[:, None]) | (grouped != grouped)
        clamped = convert(best, self._type, saturates=self.saturation.clamps)
        value = np.where((rows >= 0).any(axis=1), clamped, best)
        return {"value": value, "index": (is_best & (rows >= 0)).argmax(axis=1)}

    def _stored(self, results: dict[Output, Array]) -> list[Array]:
        return [results[output].astype(self._type_of(output).numpy) for output in self.outputs]

    def lineage(self, write: Access, elements: Array) -> Lineage:
        if write in self._rows:
            return [(self._source, self._rows[write][elements])]
        count = self._source.layout.count
        return [(self._source, np.broadcast_to(np.arange(count), (len(elements), count)))]

    @property
    def title(self) -> str:
        counts = self._source.layout.count, self.writes[0].layout.count
        return f"reduce {self.function} {counts[0]}→{counts[1]} × {self.dtype}"


@dataclass(eq=False, repr=False)
class ReduceGroups(Reduction, code="reduce_groups"):
    """One result for each pair, data block or repeat."""

    group: int
    """Lanes in a group."""
    repeat_stride: int
    """Of the destination, in the results of one repeat."""
    fills_empty: bool = False
    """Whether a group whose lanes are all masked is stored too."""

    def __post_init__(self) -> None:
        super().__post_init__()
        rows, per_repeat = self.lanes.grouped(self.group), self.lanes.width // self.group
        kept = np.flatnonzero((rows >= 0).any(axis=1) | self.fills_empty)
        self._groups = rows[kept]
        size = sum(self._type_of(output).size for output in self.outputs)
        repeat, place = np.divmod(kept, per_repeat)
        starts = (repeat * self.repeat_stride * per_repeat + place) * size
        stores = self._stores(DESTINATION, starts, min(size * per_repeat, BLOCK), self._groups)
        self.declare(self._source, *stores, *self._register_stores())
        self._repeats = repeat

    def by_repeat(self, access: Access) -> Repeating | None:
        if access in self._rows:
            return Repeating(access.layout, self._repeats)
        return super().by_repeat(access)

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        results = self._stored(self._reduced(inputs[0], self._groups))
        if self.fills_register:
            results += self._reduced(inputs[0], self._by_repeat.reshape(1, -1)).values()
        return tuple(results)


@dataclass(eq=False, repr=False)
class ReduceAll(Reduction, code="reduce_all"):
    """One result for all repeats."""

    across: Across = "tree"
    """A sum adds the repeats' sums as a tree or one by one, or first adds the repeats lanewise."""
    scratch: int = 0
    """How many repeats leave their own result in the work buffer."""
    later_results: tuple[int, ...] = ()
    """Where later rounds leave theirs, in elements. Each holds the result over all."""
    index_step: int | None = None
    """The elements from one repeat to the next, if the index is not to count lanes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        size = self._type.size
        partial = np.arange(self.scratch) * size * (1 if self.function == "sum" else 2)
        rows, later = self._by_repeat[: self.scratch], np.array(self.later_results) * size
        self.declare(
            self._source,
            *(self._stores(SCRATCH, partial, size, rows) if self.scratch else ()),
            *(self._stores(SCRATCH, later, size, None) if len(later) else ()),
            *self._stores(DESTINATION, np.array([0]), size * len(self.outputs), None),
            *self._register_stores(),
        )

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        values = inputs[0]
        if self.function == "sum":
            total: dict[Output, Array] = {"value": self._sum(values)}
        else:
            total = self._reduced(values, self._by_repeat.reshape(1, -1))
            if self.index_step is not None:
                repeat, lane = np.divmod(total["index"], self.lanes.width)
                total["index"] = repeat * self.index_step + lane
        partial, copies = self._by_repeat[: self.scratch], len(self.later_results)
        return (
            *(self._stored(self._reduced(values, partial)) if self.scratch else ()),
            *(each.repeat(copies) for each in self._stored(total) if copies),
            *self._stored(total),
            *(total.values() if self.fills_register else ()),
        )

    def _sum(self, values: Array) -> Array:
        repeats = self._spread_out(values, self._by_repeat)
        if self.across == "columns":
            return self._tree(self._serial(repeats)[None])
        sums = self._tree(repeats)
        return self._tree(sums[None]) if self.across == "tree" else self._serial(sums[:, None])

    def _serial(self, rows: Array) -> Array:
        total: Array = rows[0]
        for row in rows[1:]:
            total = self._add(total, row)
        return total

    @property
    def title(self) -> str:
        return f"reduce {self.function} {self._source.layout.count}→1 × {self.dtype}"
