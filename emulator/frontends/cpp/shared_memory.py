"""Memory from the CPU twin's `GmAlloc`, which the host and the kernels both reach."""

from __future__ import annotations

import mmap
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from emulator.frontends.cpp.addresses import Allocation
from emulator.machine.dtypes import Array
from emulator.machine.machine import Machine

_CHUNK = 1 << 20


@dataclass
class Shared:
    """The host's side is a part of a file. The sides are made equal before and after each launch,
    so what differs was written by whichever ran last."""

    allocation: Allocation
    file: int
    offset: int
    test: str
    """The one that allocated it."""

    @property
    def mapped_bytes(self) -> int:
        """As include/tikicpulib.h rounds it."""
        return (self.allocation.buffer.end // mmap.PAGESIZE + 1) * mmap.PAGESIZE

    def upload(self, machine: Machine) -> None:
        for start, on_host in self._differences():
            machine.upload(self.allocation.buffer.memory, start, on_host)

    def download(self) -> bool:
        """Whether anything has changed."""
        data, has_changed = self.allocation.buffer.memory.data, False
        for start, on_host in self._differences():
            os.pwrite(self.file, data[start : start + len(on_host)].data, self.offset + start)
            has_changed = True
        return has_changed

    def overrun(self) -> int:
        """How far the host has written past the end, into the rest of its page. Told only once."""
        end = self.offset + self.allocation.buffer.end
        rest = os.pread(self.file, self.offset + self.mapped_bytes - end, end).rstrip(b"\0")
        os.pwrite(self.file, bytes(len(rest)), end)
        return len(rest)

    def _differences(self) -> Iterator[tuple[int, Array]]:
        data = self.allocation.buffer.memory.data
        for start in range(0, len(data), _CHUNK):
            on_device = data[start : start + _CHUNK]
            on_host = np.frombuffer(os.pread(self.file, len(on_device), self.offset + start), "u1")
            differs = on_host != on_device
            if differs.any():
                first, end = int(differs.argmax()), len(differs) - int(differs[::-1].argmax())
                yield start + first, on_host[first:end]
