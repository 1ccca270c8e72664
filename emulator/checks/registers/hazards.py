"""Which accesses inside one function nothing orders.

Two are ordered by a `LocalMemBar` of their direction between them, by a chain of registers from
one to the other, or by moving the same register. Such orders add up.

Each access is in two *groups*: that of its kind, and that of its register's variable. What follows
an access is then every member of a group from some record on, and all that is computed from those.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from emulator.isa.register.ordering import Barrier, Traffic
from emulator.isa.register.plan import Plan, Shape
from emulator.isa.register.ports import Mask, Vector
from emulator.isa.register.unaligned import Finish
from emulator.machine.dtypes import Array

KINDS = (Traffic.VEC_LOAD, Traffic.VEC_STORE, Traffic.SCALAR_LOAD, Traffic.SCALAR_STORE)
NO_ACCESS = -1
_STORE = KINDS.index(Traffic.VEC_STORE)
_ALWAYS = [
    Barrier(Traffic.SCALAR_ALL, Traffic.SCALAR_ALL),
    Barrier(Traffic.SCALAR_LOAD, Traffic.VEC_STORE),
]
"""The scalar unit is taken to keep its own order, and to wait for what it loads."""


def kind_of(shape: Shape) -> int:
    """An index into KINDS."""
    if isinstance(shape.operation, Finish):
        return _STORE
    return 2 * shape.operation.is_scalar + shape.stores if shape.span else NO_ACCESS


def _holds(barrier: object, first: Traffic, second: Traffic) -> bool:
    return isinstance(barrier, Barrier) and bool(barrier.before & first and barrier.after & second)


class Order:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._never = plan, len(plan.sites)
        self._kinds = plan.each([kind_of(shape) for shape in plan.shapes])
        self._barriers = [[self._waits(first, second) for second in KINDS] for first in KINDS]

    def _waits(self, first: Traffic, second: Traffic) -> Array:
        """The records from which accesses of the second kind wait for earlier ones of the first."""
        if any(_holds(each, first, second) for each in _ALWAYS):
            return np.arange(self._never + 1)
        flags = self._plan.each([_holds(one.operation, first, second) for one in self._plan.shapes])
        return np.append(np.flatnonzero(flags), self._never)

    def _barrier_after(self, first: int, second: int, records: Array) -> Array:
        listed = self._barriers[first][second]
        found: Array = listed[
            np.minimum(np.searchsorted(listed, records, "right"), len(listed) - 1)
        ]
        return found

    def unordered(self, earlier: Array, later: Array) -> Array:
        """The indexes of such pairs. The cheaper tests come first, and settle most."""
        variables, is_open = self._plan.variables, np.ones(len(earlier), bool)
        for first, second in np.ndindex(len(KINDS), len(KINDS)):
            own = np.flatnonzero((self._kinds[earlier] == first) & (self._kinds[later] == second))
            is_open[own] = self._barrier_after(first, second, earlier[own]) > later[own]
        is_open &= (variables[earlier] != variables[later]) | (variables[earlier] == 0)
        pairs = np.flatnonzero(is_open)
        if len(pairs):
            group = self._variable_groups[earlier[pairs]]
            is_computed = self._last_before[later[pairs], group] >= earlier[pairs]
            pairs = pairs[~is_computed | (group == NO_ACCESS)]
        if len(pairs):
            distinct, which = np.unique(earlier[pairs], return_inverse=True)
            follows = self._last_before[later[pairs]] >= self._followers(distinct)[which]
            pairs = pairs[~follows.any(axis=1)]
        return pairs

    @cached_property
    def _variable_groups(self) -> Array:
        variables = self._plan.variables
        groups = len(KINDS) + np.searchsorted(np.unique(variables[variables != 0]), variables)
        return np.where((variables != 0) & (self._kinds != NO_ACCESS), groups, NO_ACCESS)

    def _memberships(self, otherwise: int) -> Array:
        """Each record's own number, in the columns of its groups. A last row is for no record."""
        columns = max(int(self._variable_groups.max()) + 1, len(KINDS))
        table = np.full((self._never + 1, columns), otherwise, np.int32)
        for groups in (self._kinds, self._variable_groups):
            members = np.flatnonzero(groups != NO_ACCESS)
            table[members, groups[members]] = members
        return table

    @cached_property
    def _parents(self) -> Array:
        """For each record, those that made its registers. -1 fills out a row."""
        plan = self._plan
        parents = np.full((self._never, max(shape.registers for shape in plan.shapes) or 1), -1)
        for records, port, words in plan.ports():
            if isinstance(port, Vector | Mask):
                steps = plan.words[words]
                made = plan.record_of(np.where(steps <= plan.steps, steps, 0))
                parents[records, words - plan.first_word[records]] = made
        return parents

    @cached_property
    def _last_before(self) -> Array:
        """For each record and group, the last member that it is, or is computed from."""
        last = self._memberships(-1)
        for batch in self._plan.batches:
            for parents in self._parents[batch.records, : batch.shape.registers].T:
                last[batch.records] = np.maximum(last[batch.records], last[parents])
            if batch.carried:
                rounds = batch.records.reshape(batch.rounds, -1)
                last[rounds] = np.maximum.accumulate(last[rounds])
        return last

    def _first_after(self) -> Array:
        """For each record and group, the first member that it is, or that is computed from it."""
        first = self._memberships(self._never)
        for batch in reversed(self._plan.batches):
            if batch.carried:
                rounds = batch.records.reshape(batch.rounds, -1)[::-1]
                first[rounds] = np.minimum.accumulate(first[rounds])
            for parents in self._parents[batch.records, : batch.shape.registers].T:
                np.minimum.at(first, parents, first[batch.records])
        first[-1] = self._never
        return first

    def _followers(self, records: Array) -> Array:
        """For each of these accesses and each group, from which record on its members follow."""
        first, count = self._first_after(), len(KINDS)
        groups = []
        for group in range(first.shape[1]):
            is_member = (self._kinds if group < count else self._variable_groups) == group
            members = np.append(np.flatnonzero(is_member), self._never)
            groups.append((members, np.minimum.accumulate(first[members][::-1])[::-1]))
        reached, before = first[records], None
        while before is None or (reached != before).any():
            before, starts = reached.copy(), reached.copy()
            for waiting in range(count):
                barriers = [
                    self._barrier_after(kind, waiting, reached[:, kind]) for kind in range(count)
                ]
                starts[:, waiting] = np.min(barriers, axis=0)
            for start, (members, reach) in zip(starts.T, groups, strict=True):
                np.minimum(reached, reach[np.searchsorted(members, start)], out=reached)
        return starts
