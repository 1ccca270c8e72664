"""Which accesses inside one function nothing orders.

Two are ordered by a `LocalMemBar` of their direction between them, by a chain of registers from
one to the other, or by moving the same register. Such orders add up.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from emulator.isa.register.ordering import Barrier, Traffic
from emulator.isa.register.plan import Plan, Shape
from emulator.isa.register.ports import Number
from emulator.isa.register.unaligned import Finish
from emulator.machine.dtypes import Array

KINDS = (Traffic.VEC_LOAD, Traffic.VEC_STORE, Traffic.SCALAR_LOAD, Traffic.SCALAR_STORE)
_LOAD, _STORE, _SCALAR_LOAD, _NO_ACCESS = 0, 1, 2, len(KINDS)


def _kind(shape: Shape) -> int:
    if isinstance(shape.operation, Finish):
        return _STORE
    if not shape.window or not shape.operation.moves_data:
        return _NO_ACCESS
    return 2 * shape.operation.is_scalar + shape.stores


def _next(records: Array, after: Array) -> Array:
    """`records` ends with a number that stands for never."""
    found: Array = records[np.minimum(np.searchsorted(records, after, "right"), len(records) - 1)]
    return found


class Order:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._never = plan, len(plan.sites)
        self.kinds = plan.each([_kind(shape) for shape in plan.shapes])
        """For each record, an index into KINDS."""
        operations = [shape.operation for shape in plan.shapes]
        barriers = [each if isinstance(each, Barrier) else Barrier(0, 0) for each in operations]
        before, after = (
            plan.each([getattr(each, side) for each in barriers]) for side in ("before", "after")
        )
        self._barriers = [
            [self._listed((before & first > 0) & (after & second > 0)) for second in KINDS]
            for first in KINDS
        ]

    def _listed(self, flags: Array) -> Array:
        return np.append(np.flatnonzero(flags), self._never)

    def unordered(self, earlier: Array, later: Array) -> Array:
        """The indexes of such pairs. The scalar unit is taken to wait for what it loads."""
        kinds = self.kinds
        is_open = (kinds[earlier] != _SCALAR_LOAD) & (np.minimum(kinds[earlier], kinds[later]) < 2)
        pairs = np.flatnonzero(is_open)
        barred = self._barred(earlier[pairs])
        is_open = ~self._follows(later[pairs], earlier[pairs], barred)
        pairs, barred = pairs[is_open], barred[is_open]
        if not len(pairs):
            return pairs
        self._add_indirect(barred, earlier[pairs])
        unordered: Array = pairs[~self._has_ordered_ancestor(earlier[pairs], later[pairs], barred)]
        return unordered

    def _barred(self, records: Array) -> Array:
        """For each record and kind, the barrier from which accesses of that kind wait for it."""
        barred = np.full((len(records), len(KINDS) + 1), self._never)
        for kind, barriers in enumerate(self._barriers):
            own = self.kinds[records] == kind
            for waiting, listed in enumerate(barriers):
                barred[own, waiting] = _next(listed, records[own])
        return barred

    def _follows(self, later: Array, earlier: Array, barred: Array) -> Array:
        variables = self._plan.variables
        is_same = (variables[later] == variables[earlier]) & (variables[later] != 0)
        is_barred = barred[np.arange(len(later)), self.kinds[later]] < later
        follows: Array = is_same | is_barred | (later == earlier)
        return follows

    def _add_indirect(self, barred: Array, records: Array) -> None:
        """A barrier that waits for an access also waits for all which that one follows."""

        def through(kind: int, accesses: Array) -> None:
            for waiting, listed in enumerate(self._barriers[kind]):
                barred[:, waiting] = np.minimum(barred[:, waiting], _next(listed, accesses))

        fed = self._first_store_fed
        through(_STORE, fed[records])
        loads = np.where(self.kinds == _LOAD, fed, self._never)
        fed_by_later_load = np.append(np.minimum.accumulate(loads[::-1])[::-1], self._never)
        for _ in range(2):
            for kind in range(len(KINDS)):
                through(kind, _next(self._listed(self.kinds == kind), barred[:, kind]))
            through(_STORE, fed_by_later_load[barred[:, _LOAD]])

    @cached_property
    def _parents(self) -> Array:
        """For each record, those that made its registers. -1 fills out a row."""
        plan = self._plan
        parents = np.full((self._never, max(shape.registers for shape in plan.shapes) or 1), -1)
        for records, port, words in plan.ports():
            if not isinstance(port, Number):
                steps = plan.words[words]
                made = plan.record_of(np.where(steps <= plan.steps, steps, 0))
                parents[records, words - plan.first_word[records]] = made
        return parents

    @cached_property
    def _first_store_fed(self) -> Array:
        """For each record, the first store that depends on it."""
        stores = np.where(self.kinds == _STORE, np.arange(self._never), self._never)
        first = np.append(stores, self._never)
        for batch in reversed(self._plan.batches):
            if batch.carried:
                rounds = batch.records.reshape(batch.rounds, -1)[::-1]
                first[rounds] = np.minimum.accumulate(first[rounds])
            np.minimum.at(first, self._parents[batch.records], first[batch.records, None])
        return first[:-1]

    def _has_ordered_ancestor(self, earlier: Array, later: Array, barred: Array) -> Array:
        """Walks back from all the later accesses at once, as far as the earlier ones."""
        found = np.zeros(len(later), bool)
        pairs, records = np.arange(len(later)), later
        while len(pairs):
            found[pairs[self._follows(records, earlier[pairs], barred[pairs])]] = True
            parents = self._parents[records]
            goes_on = (parents >= earlier[pairs, None]) & ~found[pairs, None]
            listed = np.unique((pairs[:, None] << 32 | parents)[goes_on])
            pairs, records = listed >> 32, listed & 0xFFFFFFFF
        return found
