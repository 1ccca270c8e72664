"""Takes recordings apart and puts them together, from docs/recordings.md alone.

It shares no code with the reader, so it tests that page too, and it can make wrong files that have
right checksums.
"""

import copy
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import zstandard
from msgspec import msgpack

VERSION = 2
FROZEN, FROZEN_2 = (Path(__file__).with_name(f"format_{version}") for version in (1, 2))
HEADER, PAGES, EVENTS, SUMMARY, OUTPUT, END, SESSION, RESULTS, LOG = range(1, 10)
FILE_HEADER, CHUNK_HEADER = 16, 13
OPERATIONS, QUEUED, EVENT_LIST, RESULTS_OFFSET = 0, 5, 7, 8
"""Fields of an EVENTS chunk."""
LOGS = 15
"""A field of an instruction."""


@dataclass
class Chunk:
    kind: int
    value: object
    """Bytes for pages, results and logs, and decoded MessagePack for the rest."""
    offset: int = 0
    end: int = 0


def file_header(version=VERSION):
    number = struct.pack("<I", version)
    return b"ASCREC\r\n" + number + struct.pack("<I", zlib.crc32(number))


def chunk_header(kind, stored, size, offset):
    fields = struct.pack("<BII", kind, stored, size)
    return fields + struct.pack("<I", zlib.crc32(fields + struct.pack("<Q", offset)))


def chunk_bytes(kind, payload, offset):
    stored = zstandard.ZstdCompressor(write_checksum=True).compress(payload)
    return chunk_header(kind, len(stored), len(payload), offset) + stored


def taken_apart(data):
    assert data.startswith((file_header(1), file_header(2)))
    chunks, offset = [], FILE_HEADER
    while offset < len(data):
        kind, stored = struct.unpack_from("<BI", data, offset)
        end = offset + CHUNK_HEADER + stored
        payload = zstandard.decompress(data[offset + CHUNK_HEADER : end])
        value = payload if kind in (PAGES, RESULTS, LOG) else msgpack.decode(payload)
        chunks.append(Chunk(kind, value, offset, end))
        offset = end
    return chunks


def put_together(chunks):
    """Offsets that point at other chunks follow them to their new places."""
    data, moved = bytearray(file_header()), {}
    for chunk in chunks:
        moved[chunk.offset] = len(data)
        value = _relocated(chunk, moved)
        payload = value if isinstance(value, bytes) else msgpack.encode(value)
        data += chunk_bytes(chunk.kind, payload, len(data))
    return bytes(data)


def _relocated(chunk, moved):
    def follow(offset):
        return moved.get(offset, offset) if type(offset) is int and offset else offset

    def pages(table):
        if not isinstance(table, bytes) or len(table) % 40:
            return table
        rows = np.frombuffer(table, "<i8").reshape(-1, 5).copy()
        rows[:, 3] = [follow(offset) for offset in rows[:, 3].tolist()]
        return rows.tobytes()

    value = copy.copy(chunk.value)
    if chunk.kind == EVENTS and isinstance(value, list) and len(value) > RESULTS_OFFSET:
        value = copy.deepcopy(value)
        value[RESULTS_OFFSET] = follow(value[RESULTS_OFFSET])
        for holder, index in _log_offsets(value):
            holder[index] = follow(holder[index])
    if chunk.kind == SUMMARY and isinstance(value, dict):
        if "body" in value:
            value["body"] = follow(value["body"])
        if isinstance(value.get("pages"), dict):
            value["pages"] = {memory: pages(table) for memory, table in value["pages"].items()}
    return value


def _log_offsets(body):
    """Each list that may hold one, with its index there. The body may be of any wrong shape."""

    def lists(items, length):
        items = items.values() if isinstance(items, dict) else items
        is_listed = not isinstance(items, int | float | None)
        return (
            [one for one in items if isinstance(one, list) and len(one) > length]
            if is_listed
            else []
        )

    yield from ((operation, 1) for operation in lists(body[OPERATIONS], 1))
    issues = lists(body[QUEUED], LOGS) + lists(body[EVENT_LIST], LOGS)
    for logs in lists([issue[LOGS] for issue in issues], 1):
        yield logs, 0
        yield from ((lines, 0) for lines in lists([logs[1]], 0))


def with_texts(value, change):
    """A copy in which every string, keys included, has gone through `change`."""
    if isinstance(value, dict):
        return {with_texts(key, change): with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def frozen(name):
    return (FROZEN / f"{name}.ascrec").read_bytes()


def first(chunks, kind, key=None):
    """The value of the first chunk of a kind, or of the first that has a key."""
    return next(one.value for one in chunks if one.kind == kind and (not key or key in one.value))
