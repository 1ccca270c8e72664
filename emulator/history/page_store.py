"""Writes the contents of memory into a recording. Bytes that it already holds are referred to."""

from __future__ import annotations

from array import array
from itertools import repeat

from xxhash import xxh3_128_digest as digest_of

from emulator.history.chunks import MAX_SIZES, ChunkWriter, Kind
from emulator.history.footprints import Ranges, merged
from emulator.history.schema import PAGE

BLOB = MAX_SIZES[Kind.PAGES]
MOST_ROWS = 8
"""A piece that lies in more parts than this is stored again, to keep the table of pages short."""

Place = tuple[int, int]
"""The offset of a PAGES chunk, and an offset in its contents."""
Part = tuple[int, int, Place | None]
"""A range of a piece, and where the recording holds those bytes, if it does."""


class PageStore:
    def __init__(self, writer: ChunkWriter) -> None:
        self._writer = writer
        self._pieces: dict[bytes, list[tuple[int, int, Place]]] = {}
        self._pages: dict[bytes, Place] = {}
        """Both by the digest of their bytes."""
        self._unwritten: list[memoryview] = []
        self._size = 0

    def write(self, ranges: Ranges, segment: int) -> dict[int, bytes]:
        """Store the pages that hold these ranges. Returns the rows of `Summary.pages`."""
        tables = {}
        for memory, own in ranges.items():
            rows = array("q")
            for first, last in merged(memory, own, PAGE):
                for at in range(first, last, BLOB):
                    for start, end, place in self._store(memory.raw[at : min(at + BLOB, last)]):
                        rows.extend((segment, at + start, at + end, *place))
            if rows:
                tables[memory.id] = rows.tobytes()
        self._flush()
        return tables

    def _store(self, piece: memoryview) -> list[tuple[int, int, Place]]:
        digests = [digest_of(piece[at : at + PAGE]) for at in range(0, len(piece), PAGE)]
        key = digest_of(b"".join(digests))
        if key not in self._pieces:
            parts = self._known_parts(digests, len(piece))
            if len(parts) > MOST_ROWS:
                parts = [(0, len(piece), None)]
            self._pieces[key] = [
                (start, end, place or self._append(piece[start:end], digests[start // PAGE :]))
                for start, end, place in parts
            ]
        return self._pieces[key]

    def _known_parts(self, digests: list[bytes], length: int) -> list[Part]:
        """Joins pages that are all new, or that lie one after another in the recording."""
        if self._pages.keys().isdisjoint(digests):
            return [(0, length, None)]
        parts: list[Part] = []
        expected = None
        for at, digest in zip(range(0, length, PAGE), digests, strict=True):
            start, place = at, self._pages.get(digest)
            following = place and (place[0], place[1] + PAGE)
            if parts and place == expected:
                start, _, place = parts.pop()
            parts.append((start, min(at + PAGE, length), place))
            expected = following
        return parts

    def _append(self, data: memoryview, digests: list[bytes]) -> Place:
        """Chunks stay small enough to read singly."""
        if self._size + len(data) > BLOB:
            self._flush()
        chunk, skip = self._writer.offset, self._size
        self._unwritten.append(data)
        self._size += len(data)
        places = zip(repeat(chunk), range(skip, self._size, PAGE))
        self._pages.update(zip(digests, places, strict=False))
        return chunk, skip

    def _flush(self) -> None:
        pieces, self._unwritten, self._size = self._unwritten, [], 0
        if pieces:
            self._writer.add(Kind.PAGES, pieces[0] if len(pieces) == 1 else b"".join(pieces))
