"""LOG chunks: what is too large for a segment's events, stored once however often it recurs."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from xxhash import xxh3_128_digest as digest_of

from emulator.history.chunks import ChunkWriter, Kind
from emulator.machine.instruction import Operation

LONG = 1 << 12
"""From so many bytes, an operation's fields, a value or a log of lines gets a chunk."""


class LogStore:
    def __init__(self, writer: ChunkWriter) -> None:
        self._writer = writer
        self._offsets: dict[bytes, int] = {}
        self.operations = WeakKeyDictionary[Operation, int]()
        """Where the fields of large ones lie."""

    def add(self, data: bytes) -> int:
        """The offset of a chunk that holds the data."""
        digest = digest_of(data)
        if digest not in self._offsets:
            self._offsets[digest] = self._writer.add(Kind.LOG, data)
        return self._offsets[digest]
