"""The pairs that three witnesses miss: a signal can order a cell's last users and not the first."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from emulator.checks.threads.order import Order, as_works
from emulator.checks.threads.pairs import Pairs, Precedence
from emulator.checks.threads.roster import Warps, spans
from emulator.checks.threads.stamps import TIME_SHIFT, thread_of
from emulator.checks.threads.witnesses import Histories, History, Line, Sighting
from emulator.isa.simt import MAX_THREADS
from emulator.machine.dtypes import Array
from emulator.machine.findings import Findings, at_instruction
from emulator.machine.instruction import Instruction
from emulator.machine.sites import Site

MOST_EXTRA_PAIRS = 1 << 17
"""For two lines in one slice, beyond one for each access."""


class OlderPairs:
    """An access meets all of a rival line's, except those that an access before it has met."""

    def __init__(
        self, findings: Findings, histories: Histories, order: Order, precedence: Precedence
    ) -> None:
        self._findings, self._histories = findings, histories
        self._order, self._precedence = order, precedence

    def in_slice(self, slice_: Instruction, first: Sighting, second: Sighting) -> Iterator[Pairs]:
        is_shared = np.isin(second.cells, first.cells)
        if is_shared.any():
            cells, later = _in_order(second.cells[is_shared], second.stamps[is_shared])
            since = self._precedence.last_barrier(later) << TIME_SHIFT
            ranges = Pairs(first.line, second.line, cells, since, later)
            yield from self._all_in(slice_, ranges, *_in_order(first.cells, first.stamps))

    def with_history(
        self, slice_: Instruction, history: History, first: Line, second: Sighting
    ) -> Iterator[Pairs]:
        is_shared = first.is_shared(second.cells)
        if not is_shared.any():
            return
        cells, later = _in_order(second.cells[is_shared], second.stamps[is_shared])
        distinct, starts = np.unique(cells, return_index=True)
        soonest = later[starts]
        met = (
            second.line.last[distinct]
            if second.line in history.earlier
            else np.zeros_like(distinct)
        )
        met[met != 0] *= self._are_ordered(slice_, met[met != 0], soonest[met != 0])
        if not self._follows(slice_, first.roster.forgotten, int(met.min()), int(soonest.min())):
            report_uncompared(self._findings, slice_, first.site, second.line.site)
        used, earlier = first.roster.users(distinct, int(met.min()), self._histories.tasks)
        at = distinct.searchsorted(used)
        is_open = earlier > met[at]
        is_open &= ~self._precedence.are_plain_for_block(slice_, earlier, soonest[at])
        if self._order.has_links and is_open.any():
            known = self._precedence.are_linked_for_block(earlier[is_open], soonest[at][is_open])
            is_open[is_open] = ~known
        if is_open.any():
            ranges = Pairs(first, second.line, cells, np.zeros_like(later), later)
            yield from self._all_in(slice_, ranges, *_in_order(used[is_open], earlier[is_open]))

    def _all_in(
        self, slice_: Instruction, ranges: Pairs, cells: Array, stamps: Array
    ) -> Iterator[Pairs]:
        """Pairs each later access with those to its cell since its `earlier` stamp."""
        later, rank = ranges.later, partial(_ranks, cells, stamps, ranges.cells)
        users, own = ranges.cells * MAX_THREADS + thread_of(later), np.zeros_like(later)
        by_user = np.argsort(users, kind="stable")
        own[by_user] = _before(users[by_user], later[by_user])
        previous = _before(ranges.cells, later)
        starts, ends, fewer = rank(np.maximum(ranges.earlier, own)), rank(later), rank(previous)
        saves = np.flatnonzero(fewer > starts)
        saves = saves[self._are_ordered(slice_, previous[saves], later[saves])]
        starts[saves] = fewer[saves]
        if (ends - starts).sum() > len(stamps) + MOST_EXTRA_PAIRS:
            report_uncompared(self._findings, slice_, ranges.first.site, ranges.second.site)
            starts = np.maximum(starts, fewer)
        where, numbers = spans(starts, ends)
        pairs = ranges.where(numbers)._replace(earlier=stamps[where])
        is_plain = self._precedence.are_plain(slice_, pairs.earlier, pairs.later)
        if not is_plain.all():
            yield pairs.where(~is_plain)

    def _are_ordered(self, slice_: Instruction, earlier: Array, later: Array) -> Array:
        are_ordered = self._precedence.are_plain(slice_, earlier, later)
        if self._order.has_links:
            others = earlier[~are_ordered].tolist(), later[~are_ordered].tolist()
            are_ordered[~are_ordered] = list(map(self._precedence.is_linked, *others))
        return are_ordered

    def _follows(self, slice_: Instruction, warps: Warps, met: int, now: int) -> bool:
        """Whether the whole block comes after all that they did since `met`."""
        stamps, lanes = (each[warps.stamps > met] for each in warps)
        is_open = ~self._precedence.are_plain_for_block(slice_, stamps, np.full_like(stamps, now))
        works = as_works(self._histories, stamps[is_open], lanes[is_open])
        return all(self._order.precedes(work, now >> TIME_SHIFT, None) for work in works)


def report_uncompared(findings: Findings, later: Instruction, *sites: Site) -> None:
    lines = " and ".join(dict.fromkeys(each.place for each in sites))
    findings.report(
        "assumption",
        f"so many threads share elements at {lines} that not every pair was compared",
        [at_instruction(later, "")],
        cause=frozenset((each.file, each.line) for each in sites),
    )


def _in_order(cells: Array, stamps: Array) -> tuple[Array, Array]:
    order = np.lexsort((stamps, cells))
    return cells[order], stamps[order]


def _before(keys: Array, stamps: Array) -> Array:
    """For each stamp, the one before it if that has the same key, or else 0."""
    before: Array = np.append(0, stamps[:-1] * (keys[1:] == keys[:-1]))
    return before


def _ranks(cells: Array, stamps: Array, wanted: Array, limits: Array) -> Array:
    """`searchsorted` by cell and then by stamp."""
    order = np.lexsort((np.append(limits, stamps), np.append(wanted, cells)))
    is_given, ranks = order >= len(wanted), np.empty_like(wanted)
    ranks[order[~is_given]] = np.cumsum(is_given)[~is_given]
    return ranks
