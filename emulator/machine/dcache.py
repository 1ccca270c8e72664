"""A core's private data cache: write-back, least recently used, coherent with nothing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from emulator.machine.memory import Memory

LINE = 64

LineKey = tuple[Memory, int]
"""A memory, and the address in it at which a line starts."""


@dataclass(slots=True)
class CacheLine:
    data: bytearray
    dirty: bool = False


def lines_of(memory: Memory, address: int, length: int) -> Iterator[LineKey]:
    for start in range(address - address % LINE, address + length, LINE):
        yield memory, start


class DCache:
    def __init__(self, size: int) -> None:
        self.capacity = size // LINE
        self.lines: dict[LineKey, CacheLine] = {}
        """Least recently used first."""
        self.touched_by_atomics: set[LineKey] = set()
        self.written_back: list[LineKey] = []
        """The lines that the current instruction has written to memory."""
        self.missed = False
        """Whether it has fetched one."""

    def _use(self, key: LineKey) -> CacheLine:
        line = self.lines.pop(key, None)
        if line is None:
            if len(self.lines) >= self.capacity:
                self.flush([next(iter(self.lines))])
            line, self.missed = CacheLine(bytearray(key[0].read(key[1], LINE))), True
        self.lines[key] = line
        return line

    def read(self, memory: Memory, address: int, length: int) -> bytes:
        if 0 < length <= LINE - (skip := address % LINE):
            return bytes(self._use((memory, address - skip)).data[skip : skip + length])
        data = b"".join(self._use(key).data for key in lines_of(memory, address, length))
        return data[address % LINE :][:length]

    def as_if_flushed(self, memory: Memory, address: int, length: int) -> bytes:
        """What memory would hold once the dirty lines were written back. Changes nothing."""
        first = address - address % LINE
        data = bytearray(memory.read(first, address + length - first))
        for start, line in self._holding(memory, range(address, address + length)):
            if line.dirty:
                data[start - first : start - first + LINE] = line.data
        return bytes(data[address - first :][:length])

    def stale(self, memory: Memory, span: range) -> list[tuple[int, int]]:
        """The bounds of the clean lines that differ from memory."""
        return [
            (start, start + LINE)
            for start, line in self._holding(memory, span)
            if not line.dirty and not line.data.startswith(memory.raw[start : start + LINE])
        ]

    def _holding(self, memory: Memory, span: range) -> list[tuple[int, CacheLine]]:
        starts, lines = range(span.start - span.start % LINE, span.stop, LINE), self.lines
        if len(starts) < len(lines):
            return [(start, line) for start in starts if (line := lines.get((memory, start)))]
        return [(key[1], lines[key]) for key in lines if key[0] is memory and key[1] in starts]

    def write(self, memory: Memory, address: int, data: bytes) -> None:
        if 0 < len(data) <= LINE - (skip := address % LINE):
            line = self._use((memory, address - skip))
            line.data[skip : skip + len(data)], line.dirty = data, True
            return
        for key in lines_of(memory, address, len(data)):
            start, end = max(address, key[1]), min(address + len(data), key[1] + LINE)
            line = self._use(key)
            line.data[start - key[1] : end - key[1]] = data[start - address : end - address]
            line.dirty = True

    def flush(self, keys: Iterable[LineKey], *, discard: bool = False) -> None:
        """Drop lines, first writing each dirty one back, whole."""
        for key in keys:
            line = self.lines.pop(key, None)
            if line and line.dirty and not discard:
                key[0].write(key[1], line.data)
                self.written_back.append(key)
