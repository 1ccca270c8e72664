"""Memories, and the named buffers that operands point into."""

from __future__ import annotations

import mmap
import sys

import numpy as np
from msgspec import Struct

from emulator.machine.dtypes import Array
from emulator.machine.profiles import Pipe, Space
from emulator.machine.sites import Site

POISON = 0xFF
"""What a read outside a memory returns: NaN as any float, -1 as any signed integer."""

NEVER = 1 << 62
MAX_ALLOCATION = 1 << 35
VAST = 1 << 30
"""From this size, NumPy's huge pages would make each touched byte cost 2 MB."""
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0
"""Linux's MAP_NORESERVE, without which it refuses a mapping larger than the host's memory."""


def untouched_zeros(size: int) -> mmap.mmap:
    """Bytes that cost nothing until they are written, and then one small page at a time."""
    try:
        return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
    except OSError as error:
        raise MemoryError(f"cannot allocate {size:,} bytes: {error.strerror}") from None


class MemoryInfo(Struct, frozen=True, array_like=True):
    id: int
    space: Space
    size: int
    name: str
    core: int | None = None
    base: int = 0
    """The address of the first byte, as the program sees it."""


class Memory:
    """One core's local memory, or one allocation in GM. Addresses count from its start."""

    __slots__ = ("__weakref__", "data", "id", "info", "raw", "size", "slack", "space", "views")

    def __init__(self, info: MemoryInfo, fill: int = 0) -> None:
        self.info = info
        self.id = info.id
        self.space = info.space
        self.size = info.size
        self.slack = 0
        """Bytes that the allocator adds after the end, and that belong to nobody else."""
        if info.size < VAST:
            self.data = np.zeros(info.size, np.uint8)
        else:
            self.data = np.frombuffer(untouched_zeros(info.size), np.uint8)
        if fill:
            self.data[:] = fill
        self.raw = self.data.data
        self.views: dict[tuple[int, object], Array] = {}
        """By address and layout, since an array takes long to make. Only local memory has any."""

    def release(self) -> None:
        """Give the bytes back now: old instructions and pointers may name a memory for long."""
        self.size, self.data = 0, np.zeros(0, np.uint8)
        self.raw, self.views = self.data.data, {}

    def clip(self, start: int, end: int) -> tuple[int, int]:
        """The part of a range that exists; empty when none does."""
        start = min(max(start, 0), self.size)
        return start, max(min(end, self.size), start)

    def read(self, address: int, length: int) -> bytes:
        if 0 <= address <= address + length <= self.size:
            return self.raw[address : address + length].tobytes()
        start, end = self.clip(address, address + length)
        before = min(max(start - address, 0), length)
        poison = bytes([POISON])
        return (poison * before + self.raw[start:end]).ljust(length, poison)

    def write(self, address: int, data: bytes | bytearray) -> None:
        if 0 <= address <= self.size - len(data):
            self.raw[address : address + len(data)] = data
            return
        start, end = self.clip(address, address + len(data))
        if start < end:
            self.raw[start:end] = data[start - address : end - address]

    def place(self, start: int, end: int) -> str:
        """A range of bytes as reports show it."""
        if self.id < 0:
            return f"bytes {start}..{end} of a register"
        if self.space is Space.GM:
            return f"bytes {start}..{end} of `{self.info.name}`"
        return f"{self.space.name} {start:#x}..{end:#x}"


class Buffer(Struct, eq=False, gc=False):
    """The bytes that a tensor may touch, under the user's name for them."""

    memory: Memory
    start: int
    end: int
    name: str
    released: int = NEVER
    """The tick at which a queue took this buffer back; using it later is a fault."""


class Lease(Buffer):
    """A queue's buffer, from one allocation until it is freed."""

    pipes: tuple[Pipe, Pipe] = (Pipe.S, Pipe.S)
    """The producer and the consumer that the queue orders."""
    freed_at: Site | None = None


class Constant(Buffer):
    """A buffer of the library's own, which gets the same bytes each time that it is written."""


Operand = tuple[Buffer, int]
"""A buffer, and an address in that buffer's memory."""
