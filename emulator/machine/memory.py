"""Memories, and the named buffers that operands point into."""

from __future__ import annotations

import numpy as np
from msgspec import Struct

from emulator.machine.profiles import Pipe, Space
from emulator.machine.sites import Site

POISON = 0xFF
"""What a read outside a memory returns: NaN as any float, -1 as any signed integer."""

NEVER = 1 << 62
MAX_ALLOCATION = 1 << 35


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

    __slots__ = ("__weakref__", "data", "id", "info", "raw", "size", "space")

    def __init__(self, info: MemoryInfo, fill: int = 0) -> None:
        self.info = info
        self.id = info.id
        self.space = info.space
        self.size = info.size
        # Zeroed pages cost nothing until they are touched.
        self.data = np.full(info.size, fill, np.uint8) if fill else np.zeros(info.size, np.uint8)
        self.raw = self.data.data

    def clip(self, start: int, end: int) -> tuple[int, int]:
        """The part of a range that exists; empty when none does."""
        start = min(max(start, 0), self.size)
        return start, max(min(end, self.size), start)

    def read(self, address: int, length: int) -> bytes:
        start, end = self.clip(address, address + length)
        before = min(max(start - address, 0), length)
        poison = bytes([POISON])
        return (poison * before + self.raw[start:end]).ljust(length, poison)

    def write(self, address: int, data: bytes | bytearray) -> None:
        start, end = self.clip(address, address + len(data))
        if start < end:
            self.raw[start:end] = data[start - address : end - address]

    def place(self, start: int, end: int) -> str:
        """A range of bytes as reports show it."""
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


Operand = tuple[Buffer, int]
"""A buffer, and an address in that buffer's memory."""
