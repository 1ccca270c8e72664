"""Looks things up in the `Lines` of one instruction: a thread's stack, and its variables' bytes."""

from __future__ import annotations

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from emulator.history.validation import require
from emulator.machine.dtypes import Array, DType
from emulator.machine.lines import ALL_THREADS, ROW, Lines, Row, names_site

MAX_DEPTH = 64
_ROW_BITS = 23
"""A log is cut before it has so many rows."""


class InnerFrame(NamedTuple):
    function: int
    line: int
    """Both are sites."""
    addresses: dict[int, int]
    """By the number of each of the function's locals."""
    is_resumed: bool


class InnerLines:
    """A row's number orders it among those of all threads."""

    def __init__(self, lines: Lines | None) -> None:
        self.rows = rows = np.frombuffer(lines.rows() if lines else b"", ROW)
        self.buffers = lines.buffers if lines else {}
        named = rows["subject"][names_site(rows["kind"])]
        require(np.isin(named, lines.sites if lines else ()).all(), "a line of no source")
        self.cut_after = None if len(rows) else 0
        """The number of steps after which the log has no more lines."""
        if len(rows) and rows[-1]["kind"] == Row.CUT:
            self.cut_after = int(rows[-1]["value"])
        self.arguments = range(0)
        """The addresses of what threads were called with."""
        if len(rows) and rows[0]["kind"] == Row.ARGUMENTS:
            start = int(rows[0]["value"])
            self.arguments = range(start, start + int(rows[0]["subject"]))
        self.of_thread = cache(self._of_thread)

    @cached_property
    def _by_thread(self) -> tuple[Array, Array]:
        order = np.argsort(self.rows["thread"], kind="stable")
        return order, self.rows["thread"][order].astype(np.int64)

    def _of_thread(self, thread: int) -> ThreadLines:
        order, threads = self._by_thread
        low, high = np.searchsorted(threads, (thread, thread + 1))
        return ThreadLines(self.rows, order[low:high])

    def entry(self) -> int | None:
        """The site at which the outermost function starts."""
        return int(self.rows["subject"][self._enters[0]]) if len(self._enters) else None

    @cached_property
    def _enters(self) -> Array:
        return np.flatnonzero(np.isin(self.rows["kind"], (Row.ENTER, Row.RESUME)))

    def functions(self) -> list[int]:
        """The sites at which they start."""
        found: list[int] = np.unique(self.rows["subject"][self._enters]).tolist()
        return found

    def numbers(self, function: int, local: int, dtype: DType, at: Array) -> Array | None:
        """A local's value at each of some rows, in its thread's latest call of a function. None
        unless the log has them all."""
        rows, enters = self.rows, self._enters
        listed = np.flatnonzero((rows["kind"] == Row.VARIABLE) & (rows["subject"] == local))
        listed = listed[rows["subject"][enters[enters.searchsorted(listed) - 1]] == function]
        threads = rows["thread"].astype(np.int64)
        listing = _latest(threads[listed], listed, threads[at], at)
        if listing is None:
            return None
        addresses = rows["value"][listing].astype(np.int64) & 0xFFFFFFFF
        words = np.flatnonzero((rows["kind"] == Row.WORD) & (threads != ALL_THREADS))
        places = threads[words] << 29 | rows["subject"][words] >> 3
        latest = _latest(places, words, threads[at] << 29 | addresses >> 3, at)
        if latest is None:
            return None
        bits = rows["value"][latest] >> (addresses % 8 * 8).astype(np.uint64)
        values: Array = bits.astype(f"<u{dtype.size}").view(dtype.numpy)
        return values

    def at_sites(self, sites: list[int]) -> Array:
        """The rows at which one of some lines begins."""
        return np.flatnonzero(
            (self.rows["kind"] == Row.LINE) & np.isin(self.rows["subject"], sites)
        )

    def first_lines(self, functions: list[int]) -> Array:
        """The rows at which a call of one of some functions runs its first line."""
        rows = self.rows
        calls = np.flatnonzero((rows["kind"] == Row.ENTER) & np.isin(rows["subject"], functions))
        lines = np.flatnonzero(rows["kind"] == Row.LINE)
        following = np.unique(np.searchsorted(lines, calls))
        firsts: Array = lines[following[following < len(lines)]]
        return firsts


def _latest(keys: Array, rows: Array, wanted: Array, before: Array) -> Array | None:
    """For each wanted key, the last of its rows before another. None if one has none."""
    table = np.sort(keys << _ROW_BITS | rows)
    found = table.searchsorted(wanted << _ROW_BITS | before) - 1
    if (found < 0).any() or (table[found] >> _ROW_BITS != wanted).any():
        return None
    latest: Array = table[found] % (1 << _ROW_BITS)
    return latest


class ThreadLines:
    def __init__(self, rows: Array, own: Array) -> None:
        self._rows, self._own, self._kinds = rows, own, rows["kind"][own]
        self.marks = own[self._kinds <= Row.LEAVE]
        """The rows that move the thread, or change its stack."""
        self.kinds, self.steps = (
            rows["kind"][self.marks],
            rows["value"][self.marks].astype(np.int64),
        )
        self._enters = np.isin(self.kinds, (Row.ENTER, Row.RESUME))
        self.depths = np.cumsum(self._enters.astype(np.int64) - (self.kinds == Row.LEAVE))
        """After each mark."""
        is_nested = self.depths.min(initial=0) >= 0 and self.depths.max(initial=0) <= MAX_DEPTH
        require(is_nested, "calls that do not nest")
        is_own = (self.kinds != Row.RESUME) & (self.kinds != Row.AT)
        self.resumed = int((self.kinds[: np.append(is_own, True).argmax()] == Row.RESUME).sum())
        """The frames that were running when the log began."""
        self.first_mark = min(2 * self.resumed, len(self.marks))
        """Those before it only say where they stood."""
        self.first_row = int(self.marks[self.first_mark - 1]) if self.resumed else 0
        self._level, self._addresses = cache(self._marks_of_level), cache(self._variables_from)

    def function_at_start(self) -> int:
        return int(self._rows["subject"][self.marks[0]])

    def row_before(self, step: int) -> int:
        """The last mark before a step begins; -1 if there is none."""
        count = int(np.searchsorted(self.steps, step))
        return int(self.marks[count - 1]) if count else -1

    def row_after(self, row: int) -> int:
        """The next mark, or the same if there is none."""
        index = int(np.searchsorted(self.marks, row, "right"))
        return int(self.marks[index]) if index < len(self.marks) else row

    def depth_at(self, row: int) -> int:
        count = int(np.searchsorted(self.marks, row, "right"))
        return int(self.depths[count - 1]) if count else 0

    def nearest_in_frame(self, row: int) -> int:
        """Before a thread begins, its first line; after it has ended, the last row before that."""
        if self.depth_at(row) or not len(self.marks):
            return row
        if count := int(np.searchsorted(self.marks, row, "right")):
            return int(self.marks[count - 1]) - 1
        return int(self.marks[(self.kinds == Row.LINE).argmax()])

    def _marks_of_level(self, depth: int) -> tuple[Array, Array]:
        """The rows that enter a frame so deep, and those that move it."""
        here = self.depths == depth
        moves = (self.kinds == Row.LINE) | (self.kinds == Row.AT)
        return self.marks[here & self._enters], self.marks[here & moves]

    def _variables_from(self, entering: int) -> dict[int, int]:
        start = int(np.searchsorted(self._own, entering)) + 1
        kinds = self._kinds[start : start + (1 << 12)]
        count = int(np.append(kinds != Row.VARIABLE, True).argmax())
        listed = self._rows[self._own[start : start + count]]
        return dict(zip(listed["subject"].tolist(), listed["value"].tolist(), strict=True))

    def frames(self, row: int) -> list[InnerFrame]:
        """Just after a row, the outermost first."""
        frames = []
        for depth in range(1, self.depth_at(row) + 1):
            enters, moves = self._level(depth)
            entering = int(enters[enters.searchsorted(row, "right") - 1])
            count = int(moves.searchsorted(row, "right"))
            latest = max(int(moves[count - 1]), entering) if count else entering
            function, line = self._rows["subject"][[entering, latest]].tolist()
            is_resumed = self._rows["kind"][entering] == Row.RESUME
            frames.append(InnerFrame(function, line, self._addresses(entering), is_resumed))
        return frames

    @cached_property
    def _words(self) -> tuple[Array, Array]:
        """Keys of an address and a row, sorted, and the word at each."""
        rows = self._own[self._kinds == Row.WORD]
        keys = np.sort(self._rows["subject"][rows].astype(np.int64) << _ROW_BITS | rows)
        return keys, self._rows["value"][keys & (1 << _ROW_BITS) - 1]

    def read(self, row: int, address: int, size: int) -> bytes:
        """Just after a row. It ends early at bytes that the log does not have."""
        keys, values = self._words
        low = address & 0xFFFFFFFF
        wanted = np.arange(low & ~7, low + size, 8)
        found = keys.searchsorted(wanted << _ROW_BITS | row, "right") - 1
        is_known = (found >= 0) & (keys[found] >> _ROW_BITS == wanted) if len(keys) else found >= 0
        count = len(wanted) if is_known.all() else int(is_known.argmin())
        data: bytes = values[found[:count]].tobytes()
        return data[low % 8 :][:size]
