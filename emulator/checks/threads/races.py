"""`race` between two threads, of one block or of two."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain

import numpy as np

from emulator.checks.clocks import REMOTE
from emulator.checks.threads.older_pairs import OlderPairs
from emulator.checks.threads.order import Order
from emulator.checks.threads.pairs import Pairs, Precedence, can_race
from emulator.checks.threads.stamps import (
    ROW_BITS,
    SLICE_SHIFT,
    THREAD_SHIFT,
    TIME_SHIFT,
    row_of,
    thread_of,
)
from emulator.checks.threads.witnesses import Histories, History, Line, Sighting
from emulator.isa.simt import STALE_SPIN, WARP, Threads, name_threads
from emulator.machine.dtypes import Array
from emulator.machine.findings import Finding, Findings, FindingSite, at_step
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

_THREAD_BITS = TIME_SHIFT - THREAD_SHIFT
_CELL_BITS = 35
_EQUAL = "both wrote equal bytes, so this run's result does not show it"
_VOLATILE = "`volatile` is no barrier, and makes no update atomic"
_ONE_WARP = "a warp's lanes keep in step here only where they use `volatile`, shuffles or barriers"


class ThreadRaces:
    def __init__(self, findings: Findings, histories: Histories) -> None:
        self._findings, self._histories, self.order = findings, histories, Order(findings)
        self._precedence = Precedence(self.order, histories)
        self._older = OlderPairs(findings, histories, self.order, self._precedence)
        self.racing: set[tuple[Memory, tuple[str, int]]] = set()
        """The lines that have raced, by memory."""
        self.unset_loads: dict[tuple[Memory, tuple[str, int]], Finding] = {}
        """Should such a line race with a later block, that is the cause."""
        self._found: dict[object, bool] = {}
        """The pairs of lines that have raced, and whether that was an error."""

    def check(self, instruction: Instruction, history: History, sightings: list[Sighting]) -> None:
        assert isinstance(instruction.op, Threads)
        candidates = [*self._within_slice(sightings)]
        # Only a block's own threads reach its UB, and its earlier functions have ended.
        if history.memory.space is Space.GM or not instruction.op.is_first:
            candidates += self._with_history(instruction, history, sightings)
        counted: set[object] = set()
        for pairs in chain(candidates, self._older_pairs(instruction, history, sightings)):
            cause = frozenset((pairs.first.place, pairs.second.place))
            if cause in counted or any(self._is_stale_spin(line) for line in pairs[:2]):
                continue
            if self._judge(instruction, history, sightings, pairs, cause) and self._found[cause]:
                counted.add(cause)

    def _older_pairs(
        self, instruction: Instruction, history: History, sightings: list[Sighting]
    ) -> Iterator[Pairs]:
        """Of lines that are not yet known to race."""

        def may_hide(first: Line, second: Line) -> bool:
            is_known = frozenset((first.place, second.place)) in self._found
            return not (first.role.is_exclusive or is_known) and can_race(first, second)

        assert isinstance(instruction.op, Threads)
        has_links, in_gm = self.order.has_links, history.memory.space is Space.GM
        if not (has_links or (in_gm and instruction.clock[REMOTE])):
            return
        for second in sightings:
            for each in sightings if has_links else ():
                if may_hide(each.line, second.line):
                    yield from self._older.in_slice(instruction, each, second)
            for first in history.earlier if in_gm or not instruction.op.is_first else ():
                if may_hide(first, second.line) and first.may_have(second.cells):
                    history.settle()
                    yield from self._older.with_history(instruction, history, first, second)

    def _is_stale_spin(self, line: Line) -> bool:
        """That has a finding of its own."""
        return not line.role.writes and self._findings.knows("deadlock", (STALE_SPIN, *line.place))

    def _within_slice(self, sightings: list[Sighting]) -> Iterator[Pairs]:
        """Sorts the accesses by their barrier and their cell, and looks only at shared cells."""
        rivals = [one for one in sightings if any(can_race(one.line, o.line) for o in sightings)]
        if not rivals or (len(rivals) == 1 and _rises(rivals[0].cells)):
            return
        barriers, words = self.order.barriers, [each.cells for each in rivals]
        if len(barriers) > 1:
            words = [
                np.searchsorted(barriers[1:], each.stamps >> TIME_SHIFT) << _CELL_BITS | each.cells
                for each in rivals
            ]
        keys = np.concatenate(
            [w << _THREAD_BITS | thread_of(r.stamps) for w, r in zip(words, rivals, strict=True)]
        )
        keys.sort()
        steps = keys[1:] ^ keys[:-1]
        shared = keys[1:][(steps > 0) & (steps < 1 << _THREAD_BITS)] >> _THREAD_BITS
        if not len(shared):
            return
        written = [w for w, each in zip(words, rivals, strict=True) if each.line.role.writes]
        suspects = np.concatenate(written)
        suspects = np.unique(suspects[_find(shared, suspects)[1]])
        if not len(suspects):
            return
        involved = []
        for own, each in zip(words, rivals, strict=True):
            numbers, is_suspect = _find(suspects, own)
            if is_suspect.any():
                involved.append(_Suspects(each, numbers, is_suspect))
        for first in involved:
            for second in involved:
                if can_race(first.line, second.line):
                    yield from first.before(second)

    def _with_history(
        self, instruction: Instruction, history: History, sightings: list[Sighting]
    ) -> Iterator[Pairs]:
        for line, _, cells, stamps in sightings:
            for first in [each for each in history.earlier if can_race(each, line)]:
                if not first.may_have(cells):
                    continue
                history.settle()
                if not len(used := first.last[cells].nonzero()[0]):
                    continue
                for witnesses in first.witnesses:
                    pairs = Pairs(first, line, cells[used], witnesses[cells[used]], stamps[used])
                    pairs = pairs.where(pairs.earlier.nonzero()[0])
                    is_ordered = self._precedence.are_plain(instruction, pairs.earlier, pairs.later)
                    if not is_ordered.all():
                        yield pairs.where(~is_ordered)

    def _are_in_step(self, pairs: Pairs) -> Array:
        """A warp makes its volatile accesses in order, unless one instruction stores twice."""
        if pairs.second.role.collides and pairs.first.place == pairs.second.place:
            return np.zeros(len(pairs.cells), bool)
        in_step: Array = thread_of(pairs.earlier) // WARP == thread_of(pairs.later) // WARP
        in_step &= self._histories.task_of(pairs.earlier) == self._histories.task_of(pairs.later)
        return in_step

    def _unobserved(
        self, instruction: Instruction, history: History, sightings: list[Sighting], pairs: Pairs
    ) -> Pairs:
        """A flag's own signals precede whatever follows a later look at it: the thread that draws
        the last ticket may reset the counter."""
        is_look = partial(_looks, must_wait=pairs.second.role.signals)
        looks = [each for each in sightings if is_look(each.line)]
        cells, stamps = [each.cells for each in looks], [each.stamps for each in looks]
        for line in filter(is_look, history.earlier):
            history.settle()
            cells += [pairs.cells] * 2
            stamps += [line.last[pairs.cells], line.other_thread[pairs.cells]]
        if not cells:
            return pairs
        cell, stamp = np.concatenate(cells), np.concatenate(stamps)
        is_own = self._histories.task_of(stamp) == instruction.task.id
        cell, stamp = cell[is_own], stamp[is_own]
        since = self._precedence.last_barrier(pairs.later)
        # The thread's own last look, the block's last before its barrier, and the last of all.
        looker = cell << _THREAD_BITS | thread_of(stamp)
        user = pairs.cells << _THREAD_BITS | thread_of(pairs.later)
        is_seen = _latest(looker, stamp, user, pairs.later) > pairs.earlier
        is_seen |= _latest(cell, stamp, pairs.cells, since << TIME_SHIFT) > pairs.earlier
        last = _latest(cell, stamp, pairs.cells, pairs.later)
        for index in np.flatnonzero(~is_seen & (last > pairs.earlier)).tolist():
            is_seen[index] = self._precedence.is_linked(int(last[index]), int(pairs.later[index]))
        return pairs.where(~is_seen)

    def _judge(
        self,
        instruction: Instruction,
        history: History,
        sightings: list[Sighting],
        pairs: Pairs,
        cause: object,
    ) -> bool:
        """Whether any of the pairs race."""
        role, later_role = pairs.first.role, pairs.second.role
        are_fresh = role.is_fresh and later_role.is_fresh
        if are_fresh:
            pairs = pairs.where(~self._are_in_step(pairs))
        if self.order.has_links and len(pairs.cells) > WARP:
            pairs = pairs.where(~self._precedence.are_linked_for_block(pairs.earlier, pairs.later))
        may_be_flag = role.signals or role.action == "publish"
        is_reset = role.action == "atomic" and later_role.writes
        is_handed_on = self.order.has_links and (role.writes or role.use == "waits")
        if is_reset or (may_be_flag and (is_handed_on or later_role.signals)):
            pairs = self._unobserved(instruction, history, sightings, pairs)
        differs = _differ(instruction, history, pairs)
        if are_fresh:  # Many threads may raise one flag.
            pairs, differs = pairs.where(differs), differs[differs]
        order = np.lexsort((pairs.later, ~differs))
        for index, earlier, later in zip(
            order, pairs.earlier[order].tolist(), pairs.later[order].tolist(), strict=True
        ):
            if not self._precedence.is_linked(earlier, later):
                self._report(history, pairs, index, cause, bool(differs[index]))
                return True
        return False

    def _report(
        self, history: History, pairs: Pairs, index: int, cause: object, is_error: bool
    ) -> None:
        for line in (pairs.first, pairs.second):
            self.racing.add((history.memory, line.place))
            if unset := self.unset_loads.get((history.memory, line.place)):
                unset.knock_on = True
        known = self._findings.recurs("race", cause)
        if not known:
            self._findings.add(self._word(history, pairs, index, is_error), cause)
        elif is_error and known.severity != "error":
            worded = self._word(history, pairs, index, is_error)
            known.severity, known.message, known.help = "error", worded.message, worded.help
            known.sites, known.notes = worded.sites, worded.notes
            self._findings.announce_again(known)
        self._found[cause] = is_error or self._found.get(cause, False)

    def _word(self, history: History, pairs: Pairs, index: int, is_error: bool) -> Finding:
        sides = (pairs.second, int(pairs.later[index])), (pairs.first, int(pairs.earlier[index]))
        second, first = (self._histories.slice_of(stamp) for _, stamp in sides)
        sites = [self.site(line, stamp) for line, stamp in sides]
        is_one_block = first.task is second.task
        one, other = (
            f"thread {site.thread}" + ("" if is_one_block else f" of block {site.block}")
            for site in sites
        )
        name = second.operands[pairs.second.stream_of(sides[0][1]).operand][0].name
        start = int(pairs.cells[index]) * history.grain
        place = history.memory.place(start, start + history.grain)
        notes = [f"block {second.task.block}, {place}" if is_one_block else place]
        threads = thread_of(pairs.later)
        if np.ptp(threads) and not self.order.has_links:
            notes.append(f"in block {second.task.block}, {name_threads(threads)} race like this")
        if pairs.first.role.signals and pairs.second.role.signals:
            notes.append(_VOLATILE)
        elif is_one_block and len({(site.thread or 0) // WARP for site in sites}) == 1:
            notes.append(_ONE_WARP)
        verb = "written" if pairs.second.role.writes else "read"
        still = "writing" if pairs.first.role.writes else "reading"
        return Finding(
            "race",
            "error" if is_error else "warning",
            f"`{name}` is {verb} by {one} while {other} may still be {still} it",
            second.executed,
            sites,
            notes + [_EQUAL] * (not is_error),
            _help(pairs.first, pairs.second, is_one_block),
        )

    def site(self, line: Line, stamp: int) -> FindingSite:
        instruction, stamps = self._histories.slice_of(stamp), np.array(stamp)
        thread, step = int(thread_of(stamps)), int(row_of(stamps)) + 1
        verb = (
            "updates" if line.role.action == "atomic" else "writes" if line.role.writes else "reads"
        )
        label = f"thread {thread} of block {instruction.task.block} {verb} here"
        return at_step(instruction, label, line.stream_of(stamp).site, step, thread)


class _Suspects:
    """One sighting's accesses to the suspect words, sorted by word and then by row."""

    def __init__(self, sighting: Sighting, numbers: Array, is_suspect: Array) -> None:
        keys = numbers[is_suspect] << ROW_BITS | row_of(sighting.stamps[is_suspect])
        order = np.argsort(keys, kind="stable")
        self.line, self._keys = sighting.line, keys[order]
        self._cells = sighting.cells[is_suspect][order]
        self._stamps = sighting.stamps[is_suspect][order]
        threads = thread_of(self._stamps)
        begins_run = np.append(True, threads[1:] != threads[:-1])
        self._before_run = np.maximum.accumulate(np.arange(len(keys)) * begins_run) - 1
        """For each access, the nearest earlier one by another thread."""

    def before(self, other: _Suspects) -> Iterator[Pairs]:
        """For each of the other's accesses: the last of these, and the last by a second thread."""
        last = np.searchsorted(self._keys, other._keys) - 1
        for earlier in (last, np.where(last < 0, -1, self._before_run[last])):
            is_pair = (earlier >= 0) & (self._keys[earlier] >> ROW_BITS == other._keys >> ROW_BITS)
            is_pair &= thread_of(self._stamps[earlier]) != thread_of(other._stamps)
            if is_pair.any():
                pairs = Pairs(
                    self.line, other.line, other._cells, self._stamps[earlier], other._stamps
                )
                yield pairs.where(is_pair)


def _rises(cells: Array) -> bool:
    return not np.count_nonzero(cells[1:] <= cells[:-1])


def _find(ordered: Array, wanted: Array) -> tuple[Array, Array]:
    """Where each is, and whether it is there."""
    indexes: Array = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return indexes, ordered[indexes] == wanted


def _latest(keys: Array, stamps: Array, wanted: Array, limits: Array) -> Array:
    """For each wanted key, its greatest stamp below the limit; 0 if it has none."""
    all_keys, all_stamps = np.append(wanted, keys), np.append(limits, stamps)
    order = np.lexsort((all_stamps, all_keys))
    is_given = order >= len(wanted)
    nearest = order[np.maximum.accumulate(np.arange(len(order)) * is_given)]
    found = (nearest >= len(wanted)) & (all_keys[nearest] == all_keys[order])
    latest: Array = np.zeros(len(wanted), np.int64)
    latest[order[~is_given]] = (all_stamps[nearest] * found)[~is_given]
    return latest


def _looks(line: Line, must_wait: bool) -> bool:
    """A load that is only a part of an update sees another thread's store by chance."""
    if must_wait and line.role.action == "fresh load":
        return line.role.use == "waits"
    return line.role.action in ("fresh load", "atomic") and not line.site.discards


def _differ(instruction: Instruction, history: History, pairs: Pairs) -> Array:
    """False where two stores write equal bytes. Memory still holds what earlier slices wrote."""
    op, grain, roles = instruction.op, history.grain, (pairs.first.role, pairs.second.role)
    assert isinstance(op, Threads)
    if not all(role.writes and role.action != "atomic" for role in roles):
        return np.ones(len(pairs.cells), bool)

    def stored(stamps: Array) -> Array:
        rows = row_of(stamps)
        shifts = (8 * (pairs.cells * grain - op.offset_of[rows])).astype(np.uint64)
        return np.asarray(op.value_of[rows] >> shifts, f"<u{grain}")

    if len(pairs.cells) and pairs.earlier[0] >> SLICE_SHIFT == pairs.later[0] >> SLICE_SHIFT:
        before = stored(pairs.earlier)
    else:
        before = history.memory.data[: history.memory.size // grain * grain].view(f"<u{grain}")
        before = before[pairs.cells]
    differs: Array = before != stored(pairs.later)
    return differs


def _help(first: Line, second: Line, is_one_block: bool) -> str:
    order = "put `asc_syncthreads()` between the two"
    if not is_one_block:
        order = (
            "a barrier does not order blocks: use a second launch, "
            "or `asc_threadfence()` and then an atomic or volatile flag"
        )
    if first.place == second.place:
        apart = "give each thread its own element, or update it with an atomic"
        is_update = first.role.writes and second.role.writes
        return apart if is_update or not is_one_block else f"{apart}; or else {order}"
    if is_one_block or not (first.role.writes and second.role.writes):
        return order
    return f"give each block its own range, or update it with atomics; {order}"
