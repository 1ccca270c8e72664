"""How the accesses that share an unaligned register follow each other.

A store leaves the bytes past its last 32-byte border in the register. They reach UB only with a
store that begins where it ended, or with the call that finishes it there.
"""

from __future__ import annotations

import numpy as np

from emulator.isa.register.chains import firsts_of
from emulator.isa.register.ports import Link
from emulator.isa.register.run import Run
from emulator.isa.register.unaligned import Finish, LoadUnaligned, Prime, Unaligned
from emulator.machine.dtypes import Array
from emulator.machine.profiles import BLOCK

NONE = -1


class Streams:
    """Each array has an entry for each record."""

    def __init__(self, run: Run) -> None:
        plan = self._plan = run.plan
        self.starts, self.ends = run.addresses.copy(), run.addresses.copy()
        for batch in plan.batches:
            if isinstance(operation := batch.shape.operation, Unaligned):
                start, end = operation.span(*run.steering(batch))
                self.starts[batch.records] += np.ravel(start)
                self.ends[batch.records] += np.ravel(end)
        self.previous = np.full(len(plan.sites), NONE)
        for records, port, words in plan.ports():
            if isinstance(port, Link):
                self.previous[records] = plan.record_of(plan.words[words])
        self.holds_tail = plan.stores & plan.each([Link() in one.outputs for one in plan.shapes])
        self.finishes = self._are(Finish)
        self.following = self._following()
        """For a store, the record that takes its tail over."""

    def _are(self, *kinds: type) -> Array:
        return self._plan.each([isinstance(one.operation, kinds) for one in self._plan.shapes])

    def _following(self) -> Array:
        plan, following = self._plan, np.full(len(self.previous), NONE)
        later = np.flatnonzero((self.previous != NONE) & (self.holds_tail | self.finishes))[::-1]
        earlier = self.previous[later]
        start, end = self.starts[later], self.ends[earlier]
        unchecked = plan.each([one.operation == Finish("unchecked") for one in plan.shapes])
        fits = np.where(self.finishes[later], start // BLOCK == end // BLOCK, start == end)
        fits |= unchecked[later]
        following[earlier[fits]] = later[fits]
        return following

    def are_linked(self, some: Array, others: Array) -> Array:
        """Whether an unaligned register leads through both, which keeps them in order."""
        firsts = firsts_of(
            np.where(self.previous == NONE, np.arange(len(self.previous)), self.previous)
        )
        linked: Array = firsts[some] == firsts[others]
        return linked

    def lost_tails(self) -> list[tuple[int, int, int]]:
        """For each store that nothing finishes: its record, and the bytes that never reach UB."""
        lost = []
        is_open = self.holds_tail & (self.following == NONE) & (self.ends % BLOCK != 0)
        for record in np.flatnonzero(is_open).tolist():
            end, first = int(self.ends[record]), record
            while self.starts[first] > end - end % BLOCK:
                earlier = self.previous[first]
                if (
                    earlier == NONE
                    or not self.holds_tail[earlier]
                    or self.following[earlier] != first
                ):
                    break
                first = earlier
            if (start := max(int(self.starts[first]), end - end % BLOCK)) < end:
                lost.append((record, start, end))
        return lost

    def writers(self, stores: Array, ends: Array) -> Array:
        """The record with which a store's byte before each of `ends` really reaches UB."""
        writers = stores.copy()
        waiting = np.arange(len(stores))
        while len(waiting):
            now = writers[waiting]
            is_held = self.holds_tail[now] & (self.ends[now] // BLOCK * BLOCK < ends[waiting])
            waiting = waiting[is_held & (self.following[now] != NONE)]
            writers[waiting] = self.following[writers[waiting]]
        return writers

    def unprimed_loads(self) -> Array:
        """Those whose register does not hold the block in which they begin."""
        plan = self._plan
        is_linked = plan.each([Link() in one.inputs for one in plan.shapes])
        loads = np.flatnonzero(self._are(LoadUnaligned) & is_linked & (self.starts % BLOCK != 0))
        earlier = self.previous[loads]
        is_primed = (earlier != NONE) & self._are(Prime, LoadUnaligned)[earlier]
        is_primed &= self.ends[earlier] // BLOCK == self.starts[loads] // BLOCK
        unprimed: Array = loads[~is_primed]
        return unprimed
