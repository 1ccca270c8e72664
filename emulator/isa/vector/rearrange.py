"""Instructions that move elements about without looking at them."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.lanes import Repeating, VectorOperation, listed, offset_fault
from emulator.machine.dtypes import UINT8, UINT64, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import Strided, packed
from emulator.machine.memory import Operand
from emulator.machine.profiles import BLOCK

ROWS = 16
"""Data blocks that one repeat of a transposition takes."""


@dataclass(eq=False, repr=False)
class Rearrange(VectorOperation, code="rearrange"):
    """Operands: destination, source. One array, in two sets of byte strides and offsets."""

    name: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[tuple[int, ...] | None, tuple[int, ...] | None]
    offsets: tuple[int, int] = (0, 0)
    grid: int = BLOCK

    def __post_init__(self) -> None:
        to, source = (
            Strided(dtype_named(self.dtype), self.shape, strides, offset)
            for strides, offset in zip(self.strides, self.offsets, strict=True)
        )
        self.declare(Access(1, source, grid=self.grid), Access(0, to, writes=True, grid=self.grid))

    def compute(self, *inputs: Array) -> Array:
        return inputs[0]

    @property
    def title(self) -> str:
        return f"{self.name} {self.writes[0].layout.count} × {self.dtype}"


class Routing(VectorOperation):
    """Each written element is one of the sources' elements, which are numbered on through all
    the sources. Number -1 is a zero."""

    def route(self, sources: list[Access], routes: dict[Access, Array], *more: Access) -> None:
        self._sources, self._routes = sources, routes
        self.declare(*sources, *routes, *more)

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        pool = np.concatenate([*inputs[: len(self._sources)], np.zeros(1, inputs[0].dtype)])
        return tuple(pool[route] for route in self._routes.values())

    def by_source(self, rows: Array) -> Lineage:
        lineage, first = [], 0
        for source in self._sources:
            end = first + source.layout.count
            lineage.append((source, np.where((rows >= first) & (rows < end), rows - first, -1)))
            first = end
        return lineage

    def lineage(self, write: Access, elements: Array) -> Lineage:
        return self.by_source(self._routes[write][elements, None])


@dataclass(eq=False, repr=False)
class Interleave(Routing, code="interleave"):
    """Operands: two destinations and two sources, of `count` elements each."""

    dtype: str
    count: int
    undoes: bool = False

    def __post_init__(self) -> None:
        layout = packed(dtype_named(self.dtype), self.count)
        numbers = np.arange(2 * self.count).reshape((-1, 2) if self.undoes else (2, -1))
        writes = [Access(n, layout, writes=True, grid=BLOCK) for n in (0, 1)]
        sources = [Access(n, layout, grid=layout.dtype.size if n == 3 else BLOCK) for n in (2, 3)]
        self.route(sources, dict(zip(writes, numbers.T.reshape(2, -1), strict=True)))

    @property
    def title(self) -> str:
        return f"{'de' if self.undoes else ''}interleave {2 * self.count} × {self.dtype}"


@dataclass(eq=False, repr=False)
class TransposeBlocks(Routing, code="transpose_blocks"):
    """Transposes 16 data blocks into 16 others. Pairs are the destination's and the source's."""

    dtype: str
    repeats: int
    repeat_strides: tuple[int, int]
    high_halves: tuple[bool, bool]
    rows: tuple[tuple[int, int], ...] = ()
    """The operand and byte offset of each block written, then of each block read. If absent,
    operand 0 is UB, and operands 1 and 2 are tables of these offsets."""
    reach: int = 0
    """With tables, the size of UB."""

    def __post_init__(self) -> None:
        self._tables = [Access(n, packed(UINT64, ROWS), grid=BLOCK) for n in (1, 2)]
        self.depends_on_data = not self.rows
        if self.rows:
            self._tables = []
            self._place(np.array(self.rows))
        else:
            anywhere = packed(UINT8, self.reach)
            self.declare(Access(0, anywhere), *self._tables, Access(0, anywhere, writes=True))

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        if self._tables:
            addresses = np.concatenate([table.load(operands) for table in self._tables])
            offsets = addresses.astype(np.uint32).astype(np.int64)
            resolved._place(np.stack([np.zeros_like(offsets), offsets], axis=1))
        return resolved

    def _place(self, rows: Array) -> None:
        dtype = dtype_named(self.dtype)
        columns = min(BLOCK // dtype.size, ROWS)
        # A single repeat starts one stride on, as the vendor's page says.
        steps = np.arange(self.repeats) + (self.repeats == 1)
        self.misalignment = offset_fault(rows[:, 1], BLOCK)

        def accesses(side: int) -> list[tuple[Access, Array]]:
            operands, starts = rows[side * ROWS :][:ROWS].T
            first = BLOCK // 2 if self.high_halves[side] and dtype.size == 1 else 0
            blocks = steps[:, None] * self.repeat_strides[side] * BLOCK + starts
            offsets = blocks[:, :, None] + first + np.arange(columns) * dtype.size
            parts = [(int(n), operands == n) for n in np.unique(operands)]
            return [
                (Access(n, listed(dtype, offsets[:, part]), writes=not side, grid=BLOCK), part)
                for n, part in parts
            ]

        numbers, first = np.zeros((self.repeats, ROWS, columns), int), 0
        sources = accesses(1)
        for source, part in sources:
            count = source.layout.count
            numbers[:, part] = np.arange(first, first + count).reshape(self.repeats, -1, columns)
            first += count
        turned = numbers.transpose(0, 2, 1).reshape(numbers.shape)
        routes = {write: turned[:, part].reshape(-1) for write, part in accesses(0)}
        self.route([source for source, _ in sources], routes, *self._tables)

    def by_repeat(self, access: Access) -> Repeating | None:
        if access in self._tables:
            return None
        each = access.layout.count // self.repeats
        return Repeating(access.layout, np.repeat(np.arange(self.repeats), each))

    def lineage(self, write: Access, elements: Array) -> Lineage:
        every_row = np.broadcast_to(np.arange(ROWS), (len(elements), ROWS))
        return super().lineage(write, elements) + [(table, every_row) for table in self._tables]

    @property
    def title(self) -> str:
        return f"transpose {self.repeats * ROWS} blocks of {self.dtype}"
