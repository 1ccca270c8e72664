"""Where each thread is in one slice of a SIMT function."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import IntEnum
from functools import cached_property
from math import prod

import numpy as np

from emulator.history import moments
from emulator.history.inner_lines import InnerLines
from emulator.history.validation import require, untrusted
from emulator.isa.simt import Dim3, Threads
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Instruction
from emulator.machine.lines import Row
from emulator.machine.sites import Site

NO_SITE = -1
OPENING = moments.at_row(0, 0)
"""The moment before any thread of a slice has moved."""


class State(IntEnum):
    RUNNING = 0
    NOT_BEGUN = 1
    UNKNOWN = 2
    """The log of lines was full."""
    READY = Row.READY
    AT_BARRIER = Row.AT_BARRIER
    AT_MEETING = Row.AT_MEETING
    SPINNING = Row.SPINNING
    CRASHED = Row.CRASHED
    ENDED = Row.ENDED


def is_launch_of_threads(instruction: Instruction, tick: int) -> bool:
    """Whether a tick executes threads that are a kernel themselves, and have no caller."""
    is_execution = isinstance(instruction.op, Threads) and instruction.issued != tick
    return is_execution and instruction.site.api == "launch"


class InnerThreads:
    def __init__(self, op: Threads, lines: Callable[[], InnerLines], kept: Array) -> None:
        """`lines` is slow, and a search often needs none."""
        self.op, self.count, self._get_lines = op, prod(op.block), lines
        self.kept = kept[: self.count]
        require(op.thread_of.max(initial=0) < self.count, "a thread outside its block")
        require((op.stream_of < len(op.streams)).all(), "a step of no source")

    @property
    def _rows(self) -> Array:
        return self._get_lines().rows

    def index_of(self, thread: int) -> Dim3:
        """`threadIdx`."""
        width, height, _ = self.op.block
        return thread % width, thread // width % height, thread // width // height

    def runner(self, moment: int) -> int:
        """The thread that a moment belongs to."""
        return int(self._runners(np.array([moment]))[0])

    def among(self, places: list[int], chosen: Array) -> list[int]:
        """Those of some moments that belong to chosen threads."""
        every = np.array(places, np.int64)
        own: list[int] = every[chosen[self._runners(every)]].tolist()
        return own

    def _runners(self, places: Array) -> Array:
        rows, steps = moments.rows_and_steps(places)
        found = np.zeros(len(places), np.int64)
        with untrusted():
            found[steps > 0] = self.op.thread_of[steps[steps > 0] - 1]
            if (rows > 0).any():
                found[rows > 0] = self._rows["thread"][rows[rows > 0]]
            require(found.max(initial=0) < self.count, "a thread outside its block")
        return found

    @cached_property
    def _changes(self) -> Array:
        """The rows that give a thread a state."""
        kinds = self._rows["kind"]
        return np.flatnonzero((kinds >= Row.READY) & (kinds <= Row.ENDED))

    def _moments_of(self, rows: Array) -> Array:
        return moments.at_row(rows, self._rows["value"][rows].astype(np.int64))

    def changes_of(self, thread: int, *states: State) -> list[int]:
        """The moments at which a thread gets into one of some states."""
        rows = self._rows[self._changes]
        own = (rows["thread"] == thread) & np.isin(rows["kind"], states)
        found: list[int] = self._moments_of(self._changes[own]).tolist()
        return found

    def arrivals(self, sites: list[int]) -> list[int]:
        """The moments at which threads begin to wait for others, at some sites."""
        rows = self._rows[self._changes]
        own = np.isin(rows["kind"], (Row.AT_BARRIER, Row.AT_MEETING)) & np.isin(
            rows["subject"], sites
        )
        # A later slice first repeats where each thread stood.
        found: list[int] = self._change_moments[
            own & ((rows["value"] > 0) | self.op.is_first)
        ].tolist()
        return found

    def are_accesses(self, steps: Array) -> Array:
        """As opposed to meetings."""
        of_streams = np.array([bool(stream.size) for stream in self.op.streams], bool)
        found: Array = of_streams[self.op.stream_of[steps - 1]]
        return found

    @cached_property
    def _change_moments(self) -> Array:
        return self._moments_of(self._changes)

    def last_change(self) -> int:
        """The moment at which the slice ends."""
        return int(self._change_moments.max(initial=OPENING))

    def states(self, moment: int) -> tuple[Array, Array]:
        """Each thread's `State`, and the id of the site at which it stands."""
        states, sites = np.full(self.count, State.NOT_BEGUN), np.full(self.count, NO_SITE)
        rows = self._rows[self._changes[: self._change_moments.searchsorted(moment, "right")]]
        with untrusted():
            # Where an index repeats, NumPy keeps the last value.
            states[rows["thread"]], sites[rows["thread"]] = rows["kind"], rows["subject"]
        if moment > self._gaps[1]:
            states[states != State.ENDED] = State.UNKNOWN
        sites[np.isin(states, (State.ENDED, State.UNKNOWN))] = NO_SITE
        if (site := self._running_at(moment)) is not None:
            runner = self.runner(moment)
            states[runner], sites[runner] = State.RUNNING, site
        return states, sites

    def _running_at(self, moment: int) -> int | None:
        """None between two threads' turns."""
        row, step = moments.row_of(moment), moments.step_of(moment)
        if step:
            stream = self.op.streams[self.op.stream_of[step - 1]]
            return stream.site if stream.size else None
        if not row or self._rows["kind"][row] > Row.LEAVE:
            return None
        lines = self._get_lines().of_thread(self.runner(moment))
        return next((frame.line for frame in lines.frames(lines.nearest_in_frame(row))[-1:]), None)

    @cached_property
    def _gaps(self) -> tuple[int, int]:
        """The moment from which only kept threads have lines, and that from which none has."""
        if not self.op.lacks_lines and len(self._rows):
            return moments.NEVER, moments.NEVER
        kinds = self._rows["kind"]
        muted, cut = (
            int(self._moments_of(np.flatnonzero(kinds == kind)).min(initial=moments.NEVER))
            for kind in (Row.MUTED, Row.CUT)
        )
        return (min(muted, cut), cut) if len(kinds) else (0, 0)

    def lines_end(self, thread: int) -> int:
        """The moment after which the slice has no lines of a thread."""
        return self._gaps[int(self.kept[thread])]

    def are_without_lines(self, places: Array) -> Array:
        """For some moments, whether their own threads' lines have ended by then."""
        found: Array = places > np.where(self.kept, *self._gaps[::-1])[self._runners(places)]
        return found

    def lack_lines(self, chosen: Array) -> bool:
        """Whether any of some threads does, somewhere in the slice."""
        return bool(np.where(self.kept, *self._gaps[::-1])[chosen].min() < moments.NEVER)

    def lacks_lines(self, thread: int, moment: int) -> bool:
        end = self.lines_end(thread)
        if moment <= end:
            return False
        # One that had ended by then lost nothing.
        return not any(at < end for at in self.changes_of(thread, State.ENDED))

    def stand_ins(self, sites: Mapping[int, Site], thread: int | None = None) -> Array:
        """Where a thread's lines are missing, its first access in each line stands for that line.
        Returns those steps, by thread and then in order."""
        op, (muted, cut) = self.op, self._gaps
        if muted == moments.NEVER:
            return np.zeros(0, np.int64)
        ends = np.where(self.kept, cut, muted)[op.thread_of]
        every = np.arange(len(ends)) + 1
        rows = np.flatnonzero(self.are_accesses(every) & (moments.before_step(every) > ends))
        rows = rows if thread is None else rows[op.thread_of[rows] == thread]
        rows = rows[np.argsort(op.thread_of[rows], kind="stable")]
        numbers: dict[tuple[str, int], int] = {}
        places = [(sites[each.site].file, sites[each.site].line) for each in op.streams]
        line_of = np.array([numbers.setdefault(each, len(numbers)) for each in places], np.int64)
        streams = op.stream_of[rows]
        runs = op.thread_of[rows].astype(np.int64) * len(numbers) + line_of[streams]
        begins = np.diff(runs, prepend=-1) != 0
        # A line that repeats begins again with the same access. A struct's takes several rows.
        first = np.flatnonzero(begins)[np.cumsum(begins) - 1]
        repeats = streams == streams[first]
        before = np.cumsum(repeats) - 1
        pieces = np.array([max(stream.pieces, 1) for stream in op.streams], np.int64)[streams]
        steps: Array = rows[repeats & ((before - before[first]) % pieces == 0)] + 1
        return steps
