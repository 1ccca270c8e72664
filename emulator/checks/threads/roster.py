"""Who used a cell from one line before its last user, for when a few do not stand for all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from emulator.checks.threads.stamps import SLICE_SHIFT, thread_of
from emulator.isa.simt import MAX_THREADS, WARP
from emulator.machine.dtypes import Array

_COST_OF_PART = 32


class _Run(NamedTuple):
    """Sorted by cell. A thread has one access to each, which is its last."""

    cells: Array
    stamps: Array
    newest: int


class Warps(NamedTuple):
    """For each, the last of some accesses, and the lanes that made any."""

    stamps: Array
    lanes: Array

    def merged(self, tasks: Array) -> Warps:
        """With each warp once."""
        numbers = _users(self.stamps, tasks) // WARP
        order = numbers.argsort()
        starts = np.flatnonzero(np.diff(numbers[order], prepend=-1))
        stamps, lanes = self.stamps[order], self.lanes[order]
        return Warps(np.maximum.reduceat(stamps, starts), np.bitwise_or.reduceat(lanes, starts))


def _users(stamps: Array, tasks: Array) -> Array:
    """A number for each thread of the launch."""
    users: Array = tasks[stamps >> SLICE_SHIFT] * MAX_THREADS + thread_of(stamps)
    return users


def spans(starts: Array, ends: Array) -> tuple[Array, Array]:
    """Every index in some ranges, and the number of its range."""
    counts = ends - starts
    numbers = np.repeat(np.arange(len(starts)), counts)
    return np.arange(len(numbers)) + (ends - np.cumsum(counts))[numbers], numbers


class Roster:
    """Most launches never ask, so nothing is sorted until one does."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, Array]] = []
        self._runs: list[_Run] = []
        """Ever newer, and each under half as long as the one before."""
        self.size = 0
        self.forgotten = Warps(np.zeros(0, np.int64), np.zeros(0, np.int64))

    def add(self, cells: Array, stamps: Array) -> int:
        """Returns by how much it has grown."""
        self._parts.append((cells, stamps))
        self.size += (growth := len(cells) + _COST_OF_PART)
        return growth

    def refine(self, times: int) -> int:
        """Each cell becomes so many. Returns by how much it has grown."""
        parts, before = [*(run[:2] for run in self._runs), *self._parts], self.size
        self._runs, self.size = [], before * times
        self._parts = [
            ((cells[:, None] * times + np.arange(times)).reshape(-1), stamps.repeat(times))
            for cells, stamps in parts
        ]
        return self.size - before

    def forget(self, tasks: Array) -> None:
        """Keeps only which warps were here. `tasks` is by slice."""
        parts = [run.stamps for run in self._runs] + [stamps for _, stamps in self._parts]
        warps = [Warps(each, 1 << thread_of(each) % WARP).merged(tasks) for each in parts]
        self._parts, self._runs, self.size = [], [], 0
        columns = zip(self.forgotten, *warps, strict=True)
        self.forgotten = Warps(*map(np.concatenate, columns)).merged(tasks)

    def users(self, cells: Array, since: int, tasks: Array) -> tuple[Array, Array]:
        """Cells and stamps of the accesses to some distinct cells, or at least of all that are
        newer than a stamp. `tasks` is by slice."""
        if self._parts:
            self._sort(tasks)
        found = [(cells[:0], cells[:0])]
        for run in [each for each in self._runs if each.newest > since]:
            where, _ = spans(run.cells.searchsorted(cells), run.cells.searchsorted(cells, "right"))
            found.append((run.cells[where], run.stamps[where]))
        used, stamps = map(np.concatenate, zip(*found, strict=True))
        return used, stamps

    def _sort(self, tasks: Array) -> None:
        parts, self._parts = self._parts, []
        length = sum(len(cells) for cells, _ in parts)
        while self._runs and len(self._runs[-1].cells) <= 2 * length:
            parts.append(self._runs.pop()[:2])
            length += len(parts[-1][0])
        cells, stamps = map(np.concatenate, zip(*parts, strict=True))
        users = _users(stamps, tasks)
        order = np.lexsort((stamps, users, cells))
        is_last = (np.diff(cells[order], append=-1) != 0) | (np.diff(users[order], append=-1) != 0)
        kept = order[is_last]
        self._runs.append(_Run(cells[kept], stamps[kept], int(stamps.max())))
        self.size = sum(len(each.cells) for each in self._runs)
