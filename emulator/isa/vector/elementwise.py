"""Vector operations that compute each lane on its own."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from emulator.isa.arithmetic import saturate_float
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.lanes import Lanes, Repeating, Stride, lane_access
from emulator.isa.vector.narrow import HIFLOAT8, hifloat8_codes
from emulator.isa.vector.rounding import RoundMode, convert, to_whole
from emulator.isa.vector.saturation import PLAIN, Saturating, Saturation
from emulator.machine.core import Core
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Instruction, Lineage
from emulator.machine.layout import Layout, Scattered, packed


@dataclass(eq=False, repr=False)
class Elementwise(Saturating, code="elementwise"):
    """Operands: destination, then the sources. Each has a type and a stride."""

    function: str
    dtypes: tuple[str, ...]
    lanes: Lanes
    strides: tuple[Stride | None, ...]
    scalar: bytes = b""
    scalar_first: bool = False
    rounding: RoundMode = RoundMode.CAST_NONE
    saturation: Saturation = PLAIN
    registers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        function = self._function = FUNCTIONS[self.function]
        types = [dtype_named(name) for name in self.dtypes]
        self._result, source = types[0], types[min(1, len(types) - 1)]
        read = [*range(1, len(types)), *([0] if function.reads_destination else [])]
        self.declare(
            *(lane_access(n, self.lanes, types[n], self.strides[n]) for n in read),
            lane_access(0, self.lanes, types[0], self.strides[0], writes=True),
        )
        self.note_registers()
        self.portable = function.portable
        scalar_type = dtype_named(function.scalar_dtype or source.name).numpy
        self.scalars = [np.frombuffer(self.scalar, scalar_type).reshape(())] if self.scalar else []
        self._converts = source is not self._result

        count, clamps = self.writes[0].layout.count, self.saturation.clamps
        plain = all(access.layout is packed(source, count) for access in self.accesses)
        divides = self.function == "div" and source.is_float()
        ufunc: Callable[..., object] = np.divide if divides else function.apply
        direct = plain and isinstance(ufunc, np.ufunc) and not (clamps and source.is_int())
        self._direct = (ufunc, packed(source, count)) if direct and not self.scalar_first else None
        self._rounds = self._converts or function.fused or self.function == "cast"
        self._clamps_halves = clamps and source.size == 2

    def execute(self, core: Core, instruction: Instruction) -> None:
        if self._direct is None:
            return super().execute(core, instruction)
        (ufunc, layout), views = self._direct, []
        for buffer, address in instruction.operands:
            if address < 0 or address + layout.high > buffer.memory.size:
                return super().execute(core, instruction)
            views.append(layout.view(buffer.memory, address))
        out, *sources = views
        ufunc(*sources, *self.scalars, out)
        if self._clamps_halves:
            out[...] = saturate_float(out, self._result)

    def compute(self, *inputs: Array) -> Array:
        function, sources = self._function, len(self.dtypes) - 1
        at = 0 if self.scalar_first else sources
        arguments = [*inputs[:at], *self.scalars, *inputs[at:]]
        if function.on_bits or not (self._rounds or self.saturation.clamps):
            return function.apply(*arguments)
        if self.function != "cast":
            wide = (function.widened(a, self._result, self.saturation.clamps) for a in arguments)
            values = function.apply(*wide)
        elif self._result.name == "hifloat8":
            return hifloat8_codes(inputs[0], self.rounding, self.saturation.clamps)
        elif self.dtypes[1] == "hifloat8":
            values = HIFLOAT8[inputs[0]]
        elif self._converts or self.rounding == RoundMode.CAST_NONE:
            values = inputs[0]
        else:
            values = to_whole(inputs[0], self.rounding)
        result = convert(values, self._result, self.rounding, self.saturation.clamps)
        if self.saturation.keeps_nan:
            return np.where(np.isnan(values), values.astype(result.dtype), result)
        return result

    @property
    def title(self) -> str:
        types = f"{self.dtypes[1]}→{self.dtypes[0]}" if self._converts else self.dtypes[0]
        scalar = "".join(f", scalar {value.item():g}" for value in self.scalars)
        return f"{self.function} {self.writes[0].layout.count} × {types}{scalar}"


@dataclass(eq=False, repr=False)
class Chained(Elementwise, code="elementwise_chained"):
    """An operation whose repeats read, or overwrite, what earlier ones wrote."""

    shifts: tuple[int, ...] = ()
    """Each operand's address less the destination's."""

    def __post_init__(self) -> None:
        super().__post_init__()
        positions = self.lanes.positions()
        bounds = np.searchsorted(positions, np.arange(self.lanes.repeats + 1) * self.lanes.width)
        self._repeats = [slice(start, end) for start, end in pairwise(bounds)]
        self._written = written = self.writes[0].layout
        self._feeders = {read: self._feeders_of(read, positions) for read in self.reads}
        offsets = written.offsets()
        last = np.unique(offsets[::-1], return_index=True)[1]
        self._survivors = np.sort(len(offsets) - 1 - last)
        final = Scattered(written.dtype, offsets[self._survivors])
        self.declare(*self.reads, Access(0, final, writes=True, grid=self.writes[0].grid))
        self.depends_on_data = False

    @property
    def is_needed(self) -> bool:
        fed = any((feeders >= 0).any() for feeders in self._feeders.values())
        return fed or len(self._survivors) < self._written.count

    def by_repeat(self, access: Access) -> Repeating | None:
        return super().by_repeat(Access(0, self._written) if access.writes else access)

    def _feeders_of(self, read: Access, positions: Array) -> Array:
        """Per lane, the lane of an earlier repeat whose result it reads, or -1."""
        size, repeats = self._written.dtype.size, self.lanes.repeats
        repeat = positions // self.lanes.width
        stores = self._written.offsets() // size * repeats + repeat
        order = np.argsort(stores, kind="stable")
        slots = (read.layout.offsets() + self.shifts[read.operand]) // size
        before = np.searchsorted(stores[order], slots * repeats + repeat) - 1
        found = (before >= 0) & (stores[order[before]] // repeats == slots)
        return np.where(found, order[before], -1)

    def execute(self, core: Core, instruction: Instruction) -> None:
        def part(layout: Layout, operand: int, lanes: slice) -> Access:
            return Access(operand, Scattered(layout.dtype, layout.offsets()[lanes]))

        operands = instruction.operands
        for lanes in self._repeats:
            inputs = [part(read.layout, read.operand, lanes).load(operands) for read in self.reads]
            part(self._written, 0, lanes).store(operands, self.compute(*inputs))

    def lineage(self, write: Access, elements: Array) -> Lineage:
        columns: dict[Access, list[Array]] = {read: [] for read in self.reads}
        lanes = self._survivors[elements][:, None]
        while lanes.size and self.reads:
            earlier = []
            for read, feeders in self._feeders.items():
                fed_by = np.where(lanes >= 0, feeders[lanes], -1)
                columns[read].append(np.where(fed_by < 0, lanes, -1))
                earlier.append(fed_by)
            lanes = _distinct(np.hstack(earlier))
        return [(read, _distinct(np.hstack(parts))) for read, parts in columns.items() if parts]

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        spread = np.zeros(self._written.count, np.int32)
        for lanes in self._repeats:
            for read, feeders in self._feeders.items():
                own = marks[read][lanes] if read in marks else 0
                carried = np.where(feeders[lanes] < 0, own, spread[feeders[lanes]])
                np.maximum(spread[lanes], carried, out=spread[lanes])
        kept: Array = spread[self._survivors]
        return kept


def _distinct(rows: Array) -> Array:
    """Each row without its repetitions, in as few columns as that takes."""
    rows = np.sort(rows, axis=1)
    rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    rows = -np.sort(-rows, axis=1)
    return rows[:, : (rows >= 0).sum(axis=1).max(initial=0)]
