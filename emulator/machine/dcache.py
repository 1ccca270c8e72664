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
        data = b"".join(self._use(key).data for key in lines_of(memory, address, length))
        return data[address % LINE :][:length]

    def as_if_flushed(self, memory: Memory, address: int, length: int) -> bytes:
        """What memory would hold once the dirty lines were written back. Changes nothing."""
        data = bytearray()
        for key in lines_of(memory, address, length):
            line = self.lines.get(key)
            data += line.data if line and line.dirty else memory.read(key[1], LINE)
        return bytes(data[address % LINE :][:length])

    def write(self, memory: Memory, address: int, data: bytes) -> None:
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
