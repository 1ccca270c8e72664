"""What the program's pointers mean.

No device memory is mapped in the child: a pointer is only a number, and its top bits say what it
points at. include/ascdbg/language.h and compiler/runtime.cpp know the same ranges.

| Bits 44-46 | Pointer into | The rest |
|---|---|---|
| 1 | GM | Allocations, far apart; at the top, the constant `__gm__` arrays |
| 3 | Local memory | A buffer's handle, and a 32-bit offset in its memory |
| 2, 4 | The same, from a tensor's `operator()`, which the compiler synchronises | |
"""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs

from emulator.frontends.cpp.compiler.symbols import TABLES, Table
from emulator.library.allocators import StaticArrays, round_up
from emulator.library.handles import Handles
from emulator.library.kernel import Kernel
from emulator.library.refusals import Refusal
from emulator.machine.machine import FIRST_ALLOCATION, Machine
from emulator.machine.memory import Buffer, Operand
from emulator.machine.profiles import ALIGNMENT, Space
from emulator.machine.sites import Site

RANGE = 1 << 44
GLOBAL, LOCAL = 1 * RANGE, 3 * RANGE

_GAP, _NARROW_GAP = 1 << 27, 1 << 18
_SPREAD_OUT = RANGE // 4
"""Allocations lie `_GAP` apart until they fill this much. The rest has room for millions."""
_HANDLES = RANGE >> 32
_FIRST_HANDLE = 64
"""A lower handle is the number of a `Space`, and stands for that whole memory."""


class BadAddress(Refusal):
    code = "out-of-bounds"


def is_device(address: int) -> bool:
    return GLOBAL <= address < LOCAL + 2 * RANGE


def is_through_tensor(address: int) -> bool:
    return address // RANGE % 2 == 0


@dataclass
class Allocation:
    buffer: Buffer
    base: int
    """The address at which the buffer's memory starts."""
    made_at: Site
    freed_at: Site | None = None
    host_name: str = ""
    """What the host's code calls it."""
    kernel_name: str = ""
    """What the last kernel that took it called it."""

    def rename(self, name: str) -> None:
        memory = self.buffer.memory
        self.buffer.name, memory.info = name, structs.replace(memory.info, name=name)


class GlobalAddresses:
    """Every allocation that the host has made. Addresses are never used twice."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.allocations: list[Allocation] = []
        self._borders: list[int] = []
        """For each allocation, the middle of the gap before it."""
        # Past those of the machine's earlier programs, so that the debugger can tell them apart.
        earlier = machine.next_allocation - FIRST_ALLOCATION
        self._end = GLOBAL + _GAP + 4 * _GAP * earlier % (_SPREAD_OUT // 2)
        self._made_at = Counter[object]()
        self._renamed: list[Allocation] = []

    @contextmanager
    def with_tables(self, tables: Mapping[Table, bytes], site: Site) -> Iterator[None]:
        """For one launch, the program's constant `__gm__` arrays are its last allocations."""
        others = len(self.allocations)
        try:
            for (name, base), data in tables.items():
                buffer = self._machine.allocate(len(data), name, base)
                self._borders.append(base - _GAP // 2)
                self.allocations.append(Allocation(buffer, base, site, host_name=name))
                self._machine.upload(buffer.memory, 0, np.frombuffer(data, np.uint8))
            yield
        finally:
            for allocation in self.allocations[others:]:
                self._machine.free(allocation.buffer.memory)
            del self.allocations[others:], self._borders[others:]

    def allocate(self, size: int, name: str, site: Site) -> int:
        base = self.reserve(size)
        self.add(self._machine.allocate(size, name, base), base, site)
        return base

    def reserve(self, size: int) -> int:
        """Addresses for a memory, far from all others."""
        gap = _GAP if self._end < GLOBAL + _SPREAD_OUT else _NARROW_GAP
        base = round_up(self._end, gap) + gap
        if base + size > TABLES:
            raise MemoryError
        self._end = base + size
        return base

    def add(self, buffer: Buffer, base: int, site: Site) -> None:
        """Pointers near a reserved `base` now lead to `buffer`."""
        border = base - (_GAP if base <= GLOBAL + _SPREAD_OUT else _NARROW_GAP) // 2
        index = bisect.bisect(self._borders, border)
        self._borders.insert(index, border)
        self.allocations.insert(index, Allocation(buffer, base, site, host_name=buffer.name))
        self._made_at[site.written_at] += 1

    def use_names(self, names: Mapping[int, str]) -> None:
        """For one launch, by memory. The others go by the host's names."""
        for allocation in self._renamed:
            allocation.rename(allocation.host_name)
        self._renamed = []
        for memory, name in names.items():
            if found := self.nearest(self._machine.memories[memory].info.base):
                found[0].rename(name)
                found[0].kernel_name = name
                self._renamed.append(found[0])

    def name_on_host(self, allocation: Allocation) -> str:
        """A helper that makes many allocations has one name for them all, which says nothing."""
        is_shared = self._made_at[allocation.made_at.written_at] > 1
        return (is_shared and allocation.kernel_name) or allocation.host_name

    def nearest(self, address: int) -> tuple[Allocation, int] | None:
        """The allocation that a pointer was most likely derived from, and its offset there."""
        if not GLOBAL <= address < LOCAL or not self.allocations:
            return None
        address = GLOBAL + address % RANGE
        allocation = self.allocations[max(bisect.bisect(self._borders, address) - 1, 0)]
        return allocation, address - allocation.base

    def reach(self, address: int) -> tuple[int, int]:
        """The range of pointers that have the same nearest allocation."""
        shift = address // RANGE * RANGE - GLOBAL
        index = max(bisect.bisect(self._borders, address - shift), 1)
        low = self._borders[index - 1] if index > 1 else GLOBAL
        high = self._borders[index] if index < len(self._borders) else GLOBAL + RANGE
        return low + shift, high + shift

    def operand(self, address: int, what: str = "this pointer") -> Operand:
        found = self.nearest(address)
        if found is None:
            raise bad_pointer(address, what)
        allocation, offset = found
        if allocation.freed_at:
            name, place = self.name_on_host(allocation), allocation.freed_at.place
            raise BadAddress(f"`{name}` is used after it was freed at {place}", "free it later")
        return allocation.buffer, offset


def _local_pointer(handle: int, address: int) -> int:
    return LOCAL + (handle << 32) + address


class FileScopeArrays:
    """Arrays in local memory that are declared outside any function. The host fixes the pointer
    to each, and every core then allocates them before anything else, so that it fits them all."""

    def __init__(self) -> None:
        self._declared: list[tuple[Space, int, str]] = []
        self._ends: dict[Space, int] = {}
        self.dynamic: dict[Space, int] = {}
        """The pointer to the `extern` arrays, which must come last, as each launch sizes them."""

    def declare(self, space: Space, length: int, name: str) -> int:
        if length:
            return self._add(space, length, name)
        if space not in self.dynamic:
            self.dynamic[space] = self._add(space, 0, name)
        return self.dynamic[space]

    def _add(self, space: Space, length: int, name: str) -> int:
        start = round_up(self._ends.get(space, 0), ALIGNMENT[space])
        self._ends[space] = start + length
        self._declared.append((space, length, name))
        return _local_pointer(_FIRST_HANDLE + len(self._declared) - 1, start)

    def allocate(self, kernel: Kernel, addresses: Addresses) -> None:
        own = kernel.part(Handles)
        for key, (space, length, name) in enumerate(self._declared):
            buffer = kernel.part(StaticArrays).declare(
                key, space, length or own.dynamic_bytes, name
            )
            if not length:
                buffer.end = min(buffer.end, buffer.start + own.dynamic_bytes)
                if own.dynamic_bytes:
                    own.buffers["extern"] = buffer
            addresses.pointer_to(buffer, 0)


class Addresses:
    """What one core can point at."""

    def __init__(self, kernel: Kernel, global_addresses: GlobalAddresses) -> None:
        self._kernel, self._global = kernel, global_addresses
        self._buffers: dict[int, Buffer] = {}
        self._handles: dict[Buffer, int] = {}
        self._made = 0
        self.decoded: dict[Hashable, Any] = {}
        """What the bytes of arguments stood for. Emptied when a handle gets a new meaning."""

    def pointer_to(self, buffer: Buffer, address: int) -> int:
        if buffer not in self._handles:
            self._register(buffer)
        return _local_pointer(self._handles[buffer], address)

    def _register(self, buffer: Buffer) -> None:
        """Each allocation from a queue is a new buffer, so the handles of freed ones are reused."""
        for _ in range(_HANDLES):
            handle = _FIRST_HANDLE + self._made % (_HANDLES - _FIRST_HANDLE - 1)
            self._made += 1
            if (
                handle not in self._buffers
                or self._buffers[handle].released <= self._kernel.machine.tick
            ):
                break
        if handle in self._buffers:
            del self._handles[self._buffers[handle]]
            self.decoded.clear()
        self._buffers[handle], self._handles[buffer] = buffer, handle

    def whole(self, space: Space) -> Buffer:
        if space not in self._buffers:
            size = self._kernel.profile.sizes[space]
            self._buffers[space] = Buffer(self._kernel.memory(space), 0, size, space.name)
        return self._buffers[space]

    def reach(self, address: int) -> tuple[int, int]:
        """The range of pointers into the device that lead to the same buffer."""
        if address < LOCAL:
            return self._global.reach(address)
        middle = address + (1 << 31) >> 32 << 32
        return middle - (1 << 31), middle + (1 << 31)

    def operand(self, address: int, what: str = "this pointer") -> Operand:
        if LOCAL <= address < LOCAL + 2 * RANGE:
            handle, offset = divmod(address % RANGE + (1 << 31), 1 << 32)
            if handle in self._buffers:
                return self._buffers[handle], offset - (1 << 31)
            if handle != Space.GM and handle in list(Space):
                return self.whole(Space(handle)), offset - (1 << 31)
        return self._global.operand(address, what)


def bad_pointer(address: int, what: str) -> BadAddress:
    if address < 1 << 20:
        return BadAddress(
            f"{what} points at no memory: its address is {address:#x}",
            "give a GlobalTensor its memory with SetGlobalBuffer, and a LocalTensor from a queue; "
            "or see whether the launch passed a null pointer",
        )
    return BadAddress(
        f"{what} points outside the device's memory",
        "a kernel cannot reach the host's memory: copy the data to memory from aclrtMalloc",
    )
