"""Memories whose pages are read from a recording only when they are needed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from msgspec import structs

from emulator.history.chunks import Kind
from emulator.history.recording import Recording
from emulator.history.schema import PAGE
from emulator.history.validation import require
from emulator.machine.dtypes import Array
from emulator.machine.memory import Memory, MemoryInfo

CACHED_CHUNKS = 192


class PagedMemories:
    """A page that is not loaded holds what it held when segment `segment` began."""

    def __init__(self, recording: Recording, garbage: int) -> None:
        self._recording, self._garbage = recording, garbage
        self.segment = 0
        self._names: Mapping[int, str] = {}
        self._memories = WeakValueDictionary[int, Memory]()
        self._loaded = WeakKeyDictionary[Memory, Array]()
        self._chunk = lru_cache(CACHED_CHUNKS)(
            lambda offset: recording.chunks.payload(offset, Kind.PAGES)
        )

    def memory(self, key: int, info: MemoryInfo | None = None) -> Memory:
        memory = self._memories.get(key)
        if memory is None:
            memory = self._memories[key] = Memory(info or self.info(key))
        return memory

    def info(self, key: int) -> MemoryInfo:
        """Under its name in the current launch."""
        info = self._recording.memories[key]
        return structs.replace(info, name=self._names[key]) if key in self._names else info

    def use_names(self, names: Mapping[int, str]) -> None:
        changed, self._names = {*self._names, *names}, names
        for key in changed:
            if memory := self._memories.get(key):
                memory.info = self.info(key)

    def forget_all(self) -> None:
        self._loaded.clear()

    def forget(self, rows: dict[int, bytes]) -> None:
        for memory, start, end in self.ranges(rows):
            if memory in self._loaded:
                self._loaded[memory][start // PAGE : -(-end // PAGE)] = False

    def ranges(self, rows: dict[int, bytes]) -> Iterator[tuple[Memory, int, int]]:
        for key, data in rows.items():
            memory = self.memory(key)
            for _, start, end in np.frombuffer(data, "<i8").reshape(-1, 3).tolist():
                require(0 <= start < end <= memory.size, "a range outside its memory")
                yield memory, start, end

    def load(self, memory: Memory, start: int, end: int) -> None:
        if memory.id < 0:  # A register.
            return
        start, end = memory.clip(start, end)
        if memory not in self._loaded:
            self._loaded[memory] = np.zeros(-(-memory.size // PAGE), bool)
        first = start // PAGE
        loaded = self._loaded[memory][first : -(-end // PAGE)]
        if start < end and not loaded.all():
            self.paint(memory.data, memory, first, ~loaded, self.segment)
            loaded[:] = True

    def paint(
        self, target: Array, memory: Memory, first: int, wanted: Array, segment: int, shift: int = 0
    ) -> None:
        """Put the wanted pages, counted from `first`, as they were before a segment, into
        `target`, whose first byte stands for address `shift`."""
        low, high = first * PAGE, (first + len(wanted)) * PAGE
        rows = self._recording.pages.overlapping(memory.id, low, high)
        left = int(wanted.sum())
        for _, start, end, chunk, skip in rows[rows[:, 0] < segment][::-1].tolist():
            require(0 <= start < end <= memory.size and not start % PAGE, "a page out of place")
            begin = max(start, low) // PAGE - first
            part = wanted[begin : -(-min(end, high) // PAGE) - first]
            for page, pages in _runs(part) if part.any() else ():
                at = (first + begin + page) * PAGE
                length = min(at + pages * PAGE, end) - at
                stored = np.frombuffer(self._chunk(chunk), np.uint8, length, skip + at - start)
                target[at - shift : at - shift + length] = stored
                left -= pages
            part[:] = False
            if not left:
                return
        for page, pages in _runs(wanted):
            at = (first + page) * PAGE - shift
            target[at : at + pages * PAGE] = self._garbage


def _runs(flags: Array) -> list[tuple[int, int]]:
    """The start and the length of each run of True."""
    if flags.all():
        return [(0, len(flags))]
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    return [(start, end - start) for start, end in edges.tolist()]
