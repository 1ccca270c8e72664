"""The container of a recording: a header, then compressed chunks that are only ever appended."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import IO, NamedTuple

import zstandard

MAGIC = b"ASCREC\r\n"
VERSION = 2

_VERSION = struct.Struct("<II")
_FIELDS = struct.Struct("<BII")
_CHECKSUM = struct.Struct("<I")
FILE_HEADER = len(MAGIC) + _VERSION.size
CHUNK_HEADER = _FIELDS.size + _CHECKSUM.size


class RecordingError(Exception):
    """A recording cannot be read: it is damaged, too new, or no recording at all."""


class Kind(IntEnum):
    HEADER = 1
    PAGES = 2
    EVENTS = 3
    SUMMARY = 4
    OUTPUT = 5
    END = 6
    SESSION = 7
    RESULTS = 8
    LOG = 9


MAX_SIZES = {
    Kind.HEADER: 1 << 20,
    Kind.PAGES: 1 << 18,
    Kind.EVENTS: 1 << 25,
    Kind.SUMMARY: 1 << 25,
    Kind.OUTPUT: 1 << 24,
    Kind.END: 1 << 20,
    Kind.SESSION: 1 << 25,
    Kind.RESULTS: 1 << 29,
    Kind.LOG: 1 << 26,
}
"""Bytes in one chunk. MessagePack grows many times over when it is decoded; raw bytes do not."""
RAW_KINDS = (Kind.PAGES, Kind.RESULTS)
READ_ON_DEMAND = (Kind.EVENTS, Kind.LOG, *RAW_KINDS)
SMALL_FILE = 1 << 20
"""Up to this size, compressing numbers well takes no time worth saving."""


class Chunk(NamedTuple):
    kind: Kind
    offset: int
    stored: int
    size: int

    @property
    def end(self) -> int:
        return self.offset + CHUNK_HEADER + self.stored


def damaged(offset: int, what: str) -> RecordingError:
    return RecordingError(f"the recording is damaged at byte {offset:,}: {what}")


def _checksum(fields: bytes, offset: int) -> int:
    # The offset takes part, so that a chunk which has moved is noticed too.
    return zlib.crc32(fields + offset.to_bytes(8, "little"))


def file_header() -> bytes:
    return MAGIC + _VERSION.pack(VERSION, zlib.crc32(VERSION.to_bytes(4, "little")))


def is_recording(path: Path) -> bool:
    """Whether a file starts as a recording does."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


class ChunkWriter:
    def __init__(self, write: Callable[[bytes], object], offset: int = 0) -> None:
        """`offset` is how many bytes of the recording exist already."""
        self._write, self.offset = write, offset
        self._thorough = zstandard.ZstdCompressor(level=1, write_checksum=True)
        # Numbers barely compress, and a negative level gives up on them quickly.
        self._quick = zstandard.ZstdCompressor(level=-1000, write_checksum=True)
        if not offset:
            self._append(file_header())

    def _append(self, data: bytes) -> None:
        self._write(data)
        self.offset += len(data)

    def add(self, kind: Kind, payload: bytes | bytearray | memoryview) -> int:
        """Returns the chunk's offset."""
        if len(payload) > MAX_SIZES[kind]:
            raise OSError(f"the run needs a chunk of over {MAX_SIZES[kind]:,} bytes of {kind.name}")
        is_bulk = kind in RAW_KINDS and self.offset + len(payload) > SMALL_FILE
        stored = (self._quick if is_bulk else self._thorough).compress(payload)
        offset, fields = self.offset, _FIELDS.pack(kind, len(stored), len(payload))
        self._append(fields + _CHECKSUM.pack(_checksum(fields, offset)) + stored)
        return offset


class ChunkReader:
    """Reads a seekable file, which may still be growing."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.scanned = 0
        """The end of the last complete chunk seen."""
        self._decompressor = zstandard.ZstdDecompressor()

    def _read(self, offset: int, length: int) -> bytes:
        self.file.seek(offset)
        return self.file.read(length)

    def new_chunks(self) -> Iterator[Chunk]:
        size = self.file.seek(0, 2)
        if not self.scanned:
            self._check_file_header()
            self.scanned = FILE_HEADER
        while self.scanned + CHUNK_HEADER <= size:
            chunk = self._chunk_at(self.scanned)
            if chunk.end > size:
                return
            self.scanned = chunk.end
            yield chunk

    def _check_file_header(self) -> None:
        header = self._read(0, FILE_HEADER)
        if not MAGIC.startswith(header[: len(MAGIC)]):
            if header.startswith(MAGIC.strip()):
                raise damaged(len(MAGIC.strip()), "its line ends were changed; send it as binary")
            raise RecordingError("this is not an ascdbg recording, or its start is damaged")
        if not header:
            raise RecordingError("the file is empty, so it is not an ascdbg recording")
        if len(header) < FILE_HEADER:
            raise RecordingError("the recording is partial, and ends inside its header")
        version, checksum = _VERSION.unpack_from(header, len(MAGIC))
        intact = checksum == zlib.crc32(version.to_bytes(4, "little"))
        if version > VERSION:
            raise RecordingError(
                f"the recording has format version {version}, newer than this ascdbg's {VERSION}: "
                f"upgrade ascdbg{'' if intact else ', unless the file is damaged'}"
            )
        if not intact or not version:
            raise damaged(len(MAGIC), "its version is wrong")

    def _chunk_at(self, offset: int) -> Chunk:
        header = self._read(offset, CHUNK_HEADER) if FILE_HEADER <= offset <= self.scanned else b""
        fields, checksum = header[: _FIELDS.size], header[_FIELDS.size :]
        if len(header) < CHUNK_HEADER or _CHECKSUM.unpack(checksum)[0] != _checksum(fields, offset):
            raise damaged(offset, "a chunk's header fails its checksum")
        kind, stored, size = _FIELDS.unpack(fields)
        if kind not in MAX_SIZES:
            raise damaged(offset, f"a chunk is of the unknown kind {kind}")
        limit = MAX_SIZES[kind]
        # Compression can add a little.
        if size > limit or stored > limit + limit // 64:
            raise damaged(offset, f"a chunk claims more than the limit of {limit:,} bytes")
        return Chunk(Kind(kind), offset, stored, size)

    def size_of(self, offset: int) -> int:
        """Of a chunk's contents, without unpacking them."""
        return self._chunk_at(offset).size

    def payload(self, offset: int, kind: Kind) -> bytes:
        chunk = self._chunk_at(offset)
        stored = self._read(offset + CHUNK_HEADER, chunk.stored)
        try:
            frame = zstandard.get_frame_parameters(stored)
            if chunk.kind != kind or frame.content_size != chunk.size or not frame.has_checksum:
                raise damaged(offset, "a chunk is not what its header says")
            return self._decompressor.decompress(stored, allow_extra_data=False)
        except zstandard.ZstdError:
            raise damaged(offset, "a chunk's contents fail their checksum") from None
