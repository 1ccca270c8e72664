"""Pairs of threads' accesses: which could race, and what orders them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from emulator.checks.clocks import REMOTE, knows
from emulator.checks.threads.order import Order, Work, works_of
from emulator.checks.threads.stamps import SLICE_SHIFT, THREAD_SHIFT, TIME_SHIFT, thread_of
from emulator.checks.threads.witnesses import Histories, Line, Role
from emulator.isa.simt import MAX_THREADS, WARP
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe


def can_race(one: Line, other: Line) -> bool:
    if not (one.role.writes or other.role.writes):
        return False
    for a, b in ((one, other), (other, one)):
        if a.role.signals and (b.role.signals or b.role.action == "publish"):
            return _moves_data(a.role, b.role) or _moves_data(b.role, a.role)
        # The guess that a compare-and-swap starts from may be old.
        is_guess = b.role.action == "load" and b.place <= a.place
        if a.role.is_cas and is_guess and a.site.function == b.site.function:
            return False
    return True


def _moves_data(one: Role, other: Role) -> bool:
    """Whether two accesses that could be a flag's cannot be taken for that."""
    if one.action == "fresh load":
        return one.use == "data"
    return one.action == "fresh store" and (other.action == "fresh store" or other.use == "data")


class Pairs(NamedTuple):
    """Accesses to the same cells, of which the later are the current slice's."""

    first: Line
    second: Line
    cells: Array
    earlier: Array
    later: Array

    def where(self, chosen: Array) -> Pairs:
        columns = self.cells, self.earlier, self.later
        return Pairs(self.first, self.second, *(each[chosen] for each in columns))


class Precedence:
    """Each `later` is in the current slice, which is `instruction`."""

    def __init__(self, order: Order, histories: Histories) -> None:
        self._order, self._histories = order, histories

    def last_barrier(self, stamps: Array) -> Array:
        barriers = self._order.barriers
        times: Array = barriers[np.searchsorted(barriers[1:], stamps >> TIME_SHIFT)]
        return times

    def are_plain(self, instruction: Instruction, earlier: Array, later: Array) -> Array:
        """Ordered by the program, by a barrier, or by what orders the two instructions."""
        is_own = self._histories.task_of(earlier) == instruction.task.id
        is_same_thread: Array = is_own & (thread_of(earlier) == thread_of(later))
        return is_same_thread | self.are_plain_for_block(instruction, earlier, later)

    def are_plain_for_block(self, instruction: Instruction, earlier: Array, later: Array) -> Array:
        is_own = self._histories.task_of(earlier) == instruction.task.id
        is_ordered: Array = is_own & (earlier >> TIME_SHIFT < self.last_barrier(later))
        if instruction.clock[REMOTE] and not is_own.all():
            numbers, inverse = np.unique(earlier >> SLICE_SHIFT, return_inverse=True)
            slices = (self._histories.slice_of(each << SLICE_SHIFT) for each in numbers.tolist())
            are_known = [knows(instruction, each.task, Pipe.V, each.issued) for each in slices]
            is_ordered |= ~is_own & np.array(are_known)[inverse]
        return is_ordered

    def is_linked(self, earlier: int, later: int) -> bool:
        if not self._order.has_links:
            return False
        warp, lane = divmod(earlier >> THREAD_SHIFT & MAX_THREADS - 1, WARP)
        work = Work(
            self._histories.slice_of(earlier).task.id, warp, 1 << lane, earlier >> TIME_SHIFT
        )
        return self._order.precedes(
            work, later >> TIME_SHIFT, later >> THREAD_SHIFT & MAX_THREADS - 1
        )

    def are_linked_for_block(self, earlier: Array, later: Array) -> Array:
        """Most of what other blocks did is known a warp at a time, and to the whole block."""
        works, times, numbers = works_of(self._histories, earlier, self.last_barrier(later))
        are_known = [self._order.precedes(*each, None) for each in zip(works, times, strict=True)]
        return np.array(are_known, bool)[numbers]
