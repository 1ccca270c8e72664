"""Happens-before among threads: barriers, and what fences, flags and groups pass on.

What a thread knows is a node of a graph, which costs little to extend. It is searched only for two
accesses that nothing simpler orders. Time is a stamp's slice and row.
"""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from emulator.checks.threads.stamps import ROW_BITS, SLICE_SHIFT, TIME_SHIFT, thread_of
from emulator.checks.threads.witnesses import Histories
from emulator.isa.simt import MAX_THREADS, READS, WARP, WRITES, Threads
from emulator.machine.dtypes import Array
from emulator.machine.findings import Findings, at_instruction
from emulator.machine.instruction import Instruction, Task
from emulator.machine.memory import NEVER, Memory

MOST_NODES = 1 << 20
MOST_SEARCHES, MOST_SHORTCUTS = 64, 1 << 14
EVERY_WARP, EVERY_LANE = -1, (1 << WARP) - 1

_LINKING = frozenset({"group barrier", "block fence", "device fence"})
_PLAIN = frozenset({"load", "store"})


class Known:
    """All that some lanes did before a time, and all that its parents stand for."""

    __slots__ = ("lanes", "parents", "task", "time", "warp")

    def __init__(
        self, time: int, parents: tuple[Known, ...], task: int = -1, warp: int = 0, lanes: int = 0
    ) -> None:
        self.time, self.parents, self.task, self.warp, self.lanes = time, parents, task, warp, lanes


Lanes = tuple[Known | None, ...]
_NOTHING: Lanes = (None,) * WARP


class Work(NamedTuple):
    """What some lanes of one warp did up to a time."""

    task: int
    warp: int
    lanes: int
    time: int


def works_of(
    histories: Histories, stamps: Array, keys: Array
) -> tuple[list[Work], list[int], Array]:
    """Groups accesses by key, slice and warp. The array says which group each is in."""
    threads = thread_of(stamps)
    warps = (stamps >> SLICE_SHIFT) * MAX_THREADS + threads // WARP
    order = np.lexsort((warps, keys))
    is_new = (np.diff(warps[order], prepend=-1) != 0) | (np.diff(keys[order], prepend=-1) != 0)
    starts, numbers = np.flatnonzero(is_new), np.empty_like(order)
    numbers[order] = np.cumsum(is_new) - 1
    lanes = np.bitwise_or.reduceat(1 << threads[order] % WARP, starts)
    latest = np.maximum.reduceat(stamps[order], starts)
    return as_works(histories, latest, lanes), keys[order[starts]].tolist(), numbers


def as_works(histories: Histories, latest: Array, lanes: Array) -> list[Work]:
    """From each warp's last stamp, and the lanes that took part."""
    columns = histories.task_of(latest), thread_of(latest) // WARP, lanes, latest >> TIME_SHIFT
    return list(map(Work, *(column.tolist() for column in columns)))


class _Search:
    """Goes back in time from one node, only as far as it is asked about."""

    def __init__(self, root: Known) -> None:
        self._pending, self._seen = [(-root.time, 0, root)], {root}
        self._found: dict[tuple[int, int], list[tuple[int, int]]] = {}
        """By task and warp, ever earlier times, with all the lanes that are known so far."""

    def covers(self, work: Work, shortcut: Known | None) -> bool:
        """`shortcut` is known to cover the work."""
        pending, seen = self._pending, self._seen
        is_covered = shortcut in seen or self._has(work)
        while not is_covered and pending and -pending[0][0] > work.time:
            node = heappop(pending)[2]
            for parent in node.parents:
                if parent not in seen:
                    seen.add(parent)
                    heappush(pending, (-parent.time, len(seen), parent))
            if node.lanes:
                found = self._found.setdefault((node.task, node.warp), [(NEVER, 0)])
                if node.lanes & ~found[-1][1]:
                    found.append((node.time, node.lanes | found[-1][1]))
            is_covered = shortcut in seen or (node.task == work.task and self._has(work))
        return is_covered

    def _has(self, work: Work) -> bool:
        return any(
            time > work.time and not work.lanes & ~lanes
            for warp in (work.warp, EVERY_WARP)
            for time, lanes in self._found.get((work.task, warp), ())
        )


class _Block:
    def __init__(self) -> None:
        self.since = 0
        """The time of its last barrier, or of its function's start."""
        self.shared: Known | None = None
        """What all its threads have learnt of other blocks."""
        self.past: Known | None = None
        """That, and all that they did before the barrier."""
        self.known: dict[int, Lanes] = {}
        """By warp, what each lane has learnt since."""
        self.fenced: dict[bool, dict[int, Lanes]] = {False: {}, True: {}}
        """What each would release to its block (False) and to the device (True)."""
        self.pooled: Known | None = None
        """What was fenced for the device before a barrier, so that any thread releases it."""


class Order:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._blocks = defaultdict[Task, _Block](_Block)
        self._flags: dict[tuple[Memory, int, int | None], Known] = {}
        """What a word releases: to one task, or to any."""
        self._searches: dict[Known, _Search] = {}
        self._shortcuts: dict[Work, Known] = {}
        """Each holder of a lock asks about the same old access, and finds the one before it."""
        self._nodes = self._horizon = 0
        self.has_links = False
        """Whether anything besides barriers has ordered threads in this launch."""
        self._start, self._task, self._block = 0, -1, _Block()
        self.barriers: Array = np.zeros(1, np.int64)
        """The time of the last before the current slice, and of each in it."""
        self._learnt: dict[int, tuple[list[int], list[Lanes]]] = {}
        """For the current slice: each warp's knowledge, from each time on."""

    def forget(self, task: Task) -> None:
        self._blocks.pop(task, None)

    def follow(self, instruction: Instruction, op: Threads, number: int) -> None:
        """Makes it the current slice."""
        if self._nodes > MOST_NODES:
            self._forget_links(instruction, number << ROW_BITS)
        start, block = number << ROW_BITS, self._blocks[instruction.task]
        self._start, self._task, self._block = start, instruction.task.id, block
        self.has_links |= any(stream.action in _LINKING for stream in op.streams)
        self._learnt = {warp: ([0], [lanes]) for warp, lanes in block.known.items()}
        self._learnt[EVERY_WARP] = [0], [(block.shared,) * WARP]
        if op.is_first:
            self._barrier(start)
        rows = [part.rows for part in op.parts if part.stream.action == "barrier"]
        self.barriers = np.array([block.since])
        if rows:
            self.barriers = np.append(self.barriers, np.sort(np.concatenate(rows)) + start)
        if self.has_links:
            self._follow_links(instruction, op)
        block.since = int(self.barriers[-1])

    def _forget_links(self, instruction: Instruction, now: int) -> None:
        self._flags.clear()
        self._searches.clear()
        self._shortcuts.clear()
        for block in self._blocks.values():
            block.known, block.fenced = {}, {False: {}, True: {}}
            block.shared = block.past = block.pooled = None
        self._nodes, self._horizon = 0, now
        self._findings.report(
            "assumption",
            "these threads synchronise so often that accesses before here are taken to be "
            "ordered before those that follow",
            [at_instruction(instruction, "")],
        )

    def _follow_links(self, instruction: Instruction, op: Threads) -> None:
        matters = [each.action not in _PLAIN and not each.is_outside for each in op.streams]
        rows = np.array(matters, bool)[op.stream_of].nonzero()[0]
        columns = op.stream_of, op.thread_of, op.offset_of, op.value_of
        for time, number, thread, offset, value in zip(
            (rows + self._start).tolist(), *(each[rows].tolist() for each in columns), strict=True
        ):
            stream = op.streams[number]
            action = stream.action
            if stream.size:
                memory = instruction.operands[stream.operand][0].memory
                if action in READS:
                    self._acquire(time, thread, memory, offset)
                if action in WRITES:
                    self._release(time, thread, memory, offset, keeps=action == "atomic")
            elif action == "exchange":
                self._exchange(time, offset // WARP, value)
            elif action == "barrier":
                self._barrier(time)
            elif action == "group barrier":
                self._meet(time, _warps_of(offset, value))
            else:
                self._fence(time, offset // WARP, value, action == "device fence")

    def _node(self, time: int, parents: Iterable[Known | None], warp: int, lanes: int) -> Known:
        self._nodes += 1
        return Known(time, tuple(dict.fromkeys(filter(None, parents))), self._task, warp, lanes)

    def _join(self, time: int, *parents: Known | None) -> Known | None:
        distinct = dict.fromkeys(filter(None, parents))
        for one in distinct if len(distinct) < 4 else ():
            if all(other is one or other in one.parents for other in distinct):
                return one
        return self._node(time, distinct, 0, 0) if distinct else None

    def _learn(self, time: int, warp: int, lanes: Lanes) -> None:
        if warp != EVERY_WARP:
            self._block.known[warp] = lanes
        times, states = self._learnt.setdefault(warp, ([], []))
        times.append(time)
        states.append(lanes)

    def _barrier(self, time: int) -> None:
        block = self._block
        block.since = time
        if block.known:
            learnt = (each for lanes in block.known.values() for each in lanes)
            block.shared = self._join(time, block.shared, *learnt)
            self._learn(time, EVERY_WARP, (block.shared,) * WARP)
            block.known.clear()
        fenced = (each for lanes in block.fenced[True].values() for each in lanes)
        block.pooled = self._join(time, block.pooled, *fenced)
        block.fenced = {False: {}, True: {}}

    def _exchange(self, time: int, warp: int, mask: int) -> None:
        """Lanes that exchange a value share what they have learnt, but not their own accesses."""
        lanes = self._block.known.get(warp, _NOTHING)
        if lanes.count(lanes[0]) < WARP:
            self._learn(time, warp, _with(lanes, mask, self._join(time, *_of(lanes, mask))))

    def _meet(self, time: int, masks: dict[int, int]) -> None:
        known = self._block.known
        nodes = [
            self._node(time, _of(known.get(warp, _NOTHING), mask), warp, mask)
            for warp, mask in masks.items()
        ]
        met = self._join(time, *nodes)
        for warp, mask in masks.items():
            self._learn(time, warp, _with(known.get(warp, _NOTHING), mask, met))

    def _fence(self, time: int, warp: int, mask: int, is_device: bool) -> None:
        block = self._block
        if not block.past or block.past.time != block.since:
            block.past = self._node(block.since, [block.shared], EVERY_WARP, EVERY_LANE)
        node = self._node(
            time, [block.past, *_of(block.known.get(warp, _NOTHING), mask)], warp, mask
        )
        fenced = block.fenced[is_device]
        fenced[warp] = _with(fenced.get(warp, _NOTHING), mask, node)

    def _release(self, time: int, thread: int, memory: Memory, offset: int, keeps: bool) -> None:
        """An atomic keeps what the word already released. A store replaces it."""
        block, (warp, lane) = self._block, divmod(thread, WARP)
        for task, is_device in ((None, True), (self._task, False)):
            key, fenced = (memory, offset, task), block.fenced[is_device].get(warp, _NOTHING)[lane]
            old, pooled = self._flags.pop(key, None), block.pooled if is_device else None
            if released := self._join(time, old if keeps else None, fenced, pooled):
                self._flags[key] = released
                self._nodes += old is None

    def _acquire(self, time: int, thread: int, memory: Memory, offset: int) -> None:
        released = [self._flags.get((memory, offset, task)) for task in (None, self._task)]
        if any(released):
            warp, lane = divmod(thread, WARP)
            lanes = self._block.known.get(warp, _NOTHING)
            if (node := self._join(time, lanes[lane], *released)) is not lanes[lane]:
                self._learn(time, warp, (*lanes[:lane], node, *lanes[lane + 1 :]))

    def precedes(self, work: Work, time: int, thread: int | None) -> bool:
        """Whether fences, signals or groups put it before a time in the current slice, for one
        thread or for all."""
        if work.time < self._horizon:
            return True
        for warp in (EVERY_WARP,) if thread is None else (thread // WARP, EVERY_WARP):
            times, states = self._learnt.get(warp, ([], []))
            index = bisect(times, time)
            root = states[index - 1][(thread or 0) % WARP] if index else None
            if root and self._search(root).covers(work, self._shortcuts.get(work)):
                if len(self._shortcuts) > MOST_SHORTCUTS:
                    self._shortcuts.clear()
                self._shortcuts[work] = root
                return True
        return False

    def hand_to(self, task: Task, memory: Memory, offset: int) -> None:
        """A task's scalar unit reads a word."""
        if released := self._flags.get((memory, offset, None)):
            block = self._blocks[task]
            now = max(each.time for each in (released, block.shared) if each)
            block.shared = self._join(now, block.shared, released)

    def precedes_task(self, work: Work, task: Task) -> bool:
        """Whether another task's scalar unit, or one of its threads, has learnt of it."""
        if work.task == task.id or task not in self._blocks:
            return False
        block = self._blocks[task]
        roots = {block.shared, *(each for lanes in block.known.values() for each in lanes)}
        return any(root and self._search(root).covers(work, None) for root in roots)

    def _search(self, root: Known) -> _Search:
        search = self._searches.pop(root) if root in self._searches else _Search(root)
        self._searches[root] = search
        if len(self._searches) > MOST_SEARCHES:
            del self._searches[next(iter(self._searches))]
        return search


def _of(lanes: Lanes, mask: int) -> Iterable[Known | None]:
    return lanes if mask == EVERY_LANE else [k for n, k in enumerate(lanes) if mask >> n & 1]


def _with(lanes: Lanes, mask: int, node: Known | None) -> Lanes:
    if mask == EVERY_LANE:
        return (node,) * WARP
    return tuple(node if mask >> lane & 1 else known for lane, known in enumerate(lanes))


def _warps_of(first: int, value: int) -> dict[int, int]:
    """A meeting's lanes, by warp."""
    count, mask = divmod(value, 1 << 32)
    threads = ((1 << count) - 1 if count else mask) << first
    warps = range(first // WARP, (first + (count or WARP) - 1) // WARP + 1)
    return {warp: threads >> warp * WARP & EVERY_LANE for warp in warps}
