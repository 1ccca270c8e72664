"""Sorting and merging, from the highest score down. Equal scores keep their order.

A record is a pair, 8 bytes with the score first and a 32-bit index last, or a region proposal,
8 elements with the score fifth.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from emulator.isa.vector.lanes import listed
from emulator.isa.vector.rearrange import Routing
from emulator.machine.dtypes import UINT16, Array, dtype_named
from emulator.machine.instruction import Access, Lineage, Operation
from emulator.machine.layout import packed
from emulator.machine.memory import Operand
from emulator.machine.profiles import BLOCK

PAIR_BYTES = 8
PROPOSAL_ELEMENTS = 8
PROPOSAL_SCORE = 4


@dataclass(eq=False, repr=False)
class Ordering(Routing):
    """Puts the records of each group in order. Operand 0 is the destination."""

    dtype: str
    proposals: bool
    depends_on_data = True

    def _arrange(self, sources: list[Access], records: Array, *more: Access) -> None:
        """`records` numbers the sources' elements by group, record and place in the record."""
        self._records, self._more = records, more
        self._scores = records[:, :, PROPOSAL_SCORE if self.proposals else 0]
        self._sources = sources
        self._store(records)

    def _store(self, records: Array) -> None:
        layout = packed(dtype_named(self.dtype), records.size)
        grid = min(records.shape[2] * layout.dtype.size, BLOCK) if self.proposals else BLOCK
        write = Access(0, layout, writes=True, grid=grid)
        self._group_length = max(records[0].size, 1)
        self.route(self._sources, {write: records.reshape(-1)}, *self._more)

    @property
    def _record_length(self) -> int:
        return PROPOSAL_ELEMENTS if self.proposals else PAIR_BYTES // dtype_named(self.dtype).size

    def _order(self, scores: Array) -> Array:
        return np.argsort(-scores, axis=1, kind="stable")

    def resolve(self, operands: tuple[Operand, ...]) -> Operation:
        resolved = copy(self)
        pool = np.concatenate([source.load(operands) for source in self._sources])
        scores = pool[self._scores].astype(np.float64)
        order = resolved._order(np.nan_to_num(scores, nan=np.inf))
        resolved._store(np.take_along_axis(self._records, order[:, :, None], axis=1))
        return resolved

    def lineage(self, write: Access, elements: Array) -> Lineage:
        """The element that was moved, then the scores that decided its place."""
        scores = self._scores[elements // self._group_length]
        if write not in self._routes:
            return self.by_source(self._scores[np.zeros_like(elements)])
        return self.by_source(np.hstack([self._routes[write][elements, None], scores]))

    def spread(self, write: Access, marks: dict[Access, Array]) -> Array:
        if write not in self._routes:
            return super().spread(write, marks)
        parts = [marks.get(read, np.zeros(read.layout.count, np.int32)) for read in self._sources]
        pool = np.append(np.concatenate(parts), 0)
        groups = np.repeat(pool[self._scores].max(axis=1), self._group_length)
        spread: Array = np.maximum(pool[self._routes[write]], groups).astype(np.int32)
        return spread


@dataclass(eq=False, repr=False)
class Sort(Ordering, code="sort"):
    """Operands: destination, then the proposals, or the scores and the indices."""

    groups: int
    size: int

    def __post_init__(self) -> None:
        dtype, count, length = dtype_named(self.dtype), self.groups * self.size, self._record_length
        if self.proposals:
            counts, records = [count * length], np.arange(count * length)
        else:
            per_index = length // 2
            counts, records = [count, count * per_index], np.full((count, length), -1)
            records[:, 0] = np.arange(count)
            records[:, per_index:] = count + np.arange(counts[1]).reshape(count, per_index)
        sources = [Access(n, packed(dtype, size), grid=BLOCK) for n, size in enumerate(counts, 1)]
        self._arrange(sources, records.reshape(self.groups, self.size, length))

    @property
    def title(self) -> str:
        return f"sort {self.groups} × {self.size} {self.dtype} scores"


@dataclass(eq=False, repr=False)
class Merge(Ordering, code="merge"):
    """Operands: destination, the register for how many records each list gave, then the lists."""

    lengths: tuple[int, ...]
    repeats: int = 1
    stops: bool = False
    """Whether it ends as soon as one list is used up."""

    def __post_init__(self) -> None:
        dtype, length = dtype_named(self.dtype), self._record_length
        starts = np.arange(self.repeats)[:, None] * sum(self.lengths) * length
        sources, records, first = [], [], 0
        for operand, count in enumerate(self.lengths, 2):
            layout = listed(dtype, (starts + np.arange(count * length)) * dtype.size)
            sources.append(Access(operand, layout, grid=length * dtype.size))
            records.append(first + np.arange(layout.count).reshape(self.repeats, count, length))
            first += layout.count
        register = [Access(1, packed(UINT16, 4), writes=True, atomic="count")] if self.stops else []
        self._taken = np.zeros(4, np.uint16)
        self._arrange(sources, np.concatenate(records, axis=1), *register)

    def _order(self, scores: Array) -> Array:
        # A record waits for those before it in its list, even if the list is not sorted.
        ends = np.cumsum(self.lengths)
        lists = np.split(scores, ends[:-1], axis=1)
        order = super()._order(np.hstack([np.minimum.accumulate(part, axis=1) for part in lists]))
        if self.stops:
            order = order[:, : np.isin(order[0], ends - 1).argmax() + 1]
            from_list = np.searchsorted(ends, order[0], side="right")
            self._taken = np.bincount(from_list, minlength=4).astype(np.uint16)
        return order

    def compute(self, *inputs: Array) -> tuple[Array, ...]:
        return (*super().compute(*inputs), *([self._taken] if self.stops else []))

    @property
    def title(self) -> str:
        return f"merge {' + '.join(map(str, self.lengths))} {self.dtype} scores"
