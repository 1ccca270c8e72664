"""The bytes that pass to and from compiler/threads.cpp."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from emulator.machine.dtypes import Array

THREADS = 1 << 29
"""In place of a fiber's id: run a slice."""
PAGE_BITS = 16

SIZES = struct.Struct("<6I")
"""A call's block and grid."""
REQUEST = struct.Struct("<4IQ")
"""The core, whether the launch is new, whether a call follows, the stale pages, the clock."""
STALE_PAGE = struct.Struct("<2I")
CALL = struct.Struct("<Q10I2Q256s")
"""The entry, the block, the grid, the block's index, the closure's size, the seed, CTRL, and a bit
for each thread whose lines are always kept."""
TARGET = struct.Struct("<3Q2qQ2I")

_SUMMARY = struct.Struct("<2I3Q3I")
_MANNER = struct.Struct("<4BH2B")
_NOTICE = struct.Struct("<4Iq")
_NUMBER = struct.Struct("<I")
_COLUMN_WIDTHS = 2, 2, 8, 8

ATOMICS = ("add", "sub", "exch", "max", "min", "inc", "dec", "cas", "and", "or", "xor")


class Ending(IntEnum):
    FINISHED = 1
    FULL = 2
    POLLING = 3
    """Some threads may be waiting for another core, or for the scalar unit."""
    WAITING = 4
    """None can go on until memory changes."""
    CRASHED = 5


class Event(IntEnum):
    RUNNING = 0
    SPINNING = 1
    LOOPING = 2
    AT_BARRIER = 3
    RETURNED = 4
    DIVERGED = 5
    STALE_SPIN = 6
    INACTIVE_LANE = 7
    BAD_ARGUMENT = 8
    WILD_POINTER = 9
    SIGNAL = 10
    STACK_OVERFLOW = 11
    TRAP = 12
    ASSERTION = 13
    SCALAR = 14
    """What label_hooks.h finds."""


class Manner(NamedTuple):
    action: int
    size: int
    grid: int
    function: int
    pieces: int
    is_float: int
    flags: int


OUTSIDE, MISALIGNED, COLLIDES, FOLLOWS_DCCI = 1, 2, 4, 8


class Notice(NamedTuple):
    event: int
    thread: int
    row: int
    """How many rows the log had by then."""
    detail: int
    places: bytes
    """The innermost first."""
    extra: bytes

    @property
    def members(self) -> Array:
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.extra, np.uint8), bitorder="little"))

    @property
    def text(self) -> str:
        return self.extra.decode(errors="replace")


class Slice:
    def __init__(self, body: bytes) -> None:
        self.ending, self.limit, self.rounds, self.changes, self.clock, self.rows, *sizes = (
            _SUMMARY.unpack_from(body)
        )
        parts, start = [], _SUMMARY.size
        for size in (*sizes, *(width * self.rows for width in _COLUMN_WIDTHS)):
            parts.append(body[start : start + size])
            start += size
        self.stream_table, notices, streams, threads, offsets, values = parts
        self.columns = streams, threads, offsets, values
        self.notices = list(_notices(notices))

    def streams(self) -> Iterator[tuple[Manner, int, bytes]]:
        """Each with its target and its places."""
        data, start = self.stream_table, 0
        while start < len(data):
            manner = Manner._make(_MANNER.unpack_from(data, start))
            (target,) = _NUMBER.unpack_from(data, start + _MANNER.size)
            places, start = _places(data, start + _MANNER.size + _NUMBER.size)
            yield manner, target, places


def _places(data: bytes, start: int) -> tuple[bytes, int]:
    end = start + 4 * (1 + _NUMBER.unpack_from(data, start)[0])
    return data[start + 4 : end], end


def _notices(data: bytes) -> Iterator[Notice]:
    start = 0
    while start < len(data):
        event, thread, row, size, detail = _NOTICE.unpack_from(data, start)
        places, start = _places(data, start + _NOTICE.size)
        yield Notice(event, thread, row, detail, places, data[start : start + size])
        start += size
