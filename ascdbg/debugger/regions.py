"""A tensor in an expression: typed bytes of a memory, read only when their value is needed."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np
from msgspec import Struct

from ascdbg.debugger.errors import CommandError
from emulator.history.recording import untrusted
from emulator.history.timeline import Timeline
from emulator.machine.dtypes import UINT8, Array, DType, dtype_named
from emulator.machine.events import TensorValue
from emulator.machine.instruction import Instruction
from emulator.machine.layout import common_bytes, packed
from emulator.machine.memory import Memory


class Region(Struct, frozen=True):
    memory: Memory
    dtype: DType
    view: Array
    """Lies over the memory, so NumPy does the indexing. Its contents are valid only in `read`."""
    is_pointer: bool = False

    @classmethod
    def over(
        cls, memory: Memory, address: int, dtype: DType, count: int, shape: tuple[int, ...] = ()
    ) -> Region:
        """Elements past the end of the memory are left off."""
        if not 0 <= address <= memory.size:
            raise CommandError(f"offset {address} lies outside `{memory.info.name}`")
        count = max(min(count, (memory.size - address) // dtype.size), 0)
        fits = shape and min(shape) > 0 and prod(shape) <= count and len(shape) <= 8
        return cls(
            memory, dtype, np.ndarray(shape if fits else count, dtype.numpy, memory.raw, address)
        )

    @classmethod
    def of(cls, timeline: Timeline, tensor: TensorValue) -> Region:
        with untrusted():
            memory, dtype = timeline.memory(tensor.memory), dtype_named(tensor.dtype)
        region = cls.over(memory, tensor.address, dtype, tensor.count, tensor.shape)
        return cls(memory, dtype, region.view, tensor.is_pointer)

    def index(self, key: Any) -> Region:
        keys = key if isinstance(key, tuple) else (key,)
        if not all(type(one) in (int, slice) for one in keys):
            raise CommandError("a tensor is indexed with whole numbers and slices")
        return Region(self.memory, self.dtype, self.view[(*keys, ...)])

    def viewed_as(self, dtype: DType) -> Region:
        self._require_consecutive()
        return Region.over(self.memory, self.address, dtype, self.view.nbytes // dtype.size)

    def reshaped(self, *shape: Any) -> Region:
        self._require_consecutive()
        return Region(self.memory, self.dtype, self.view.reshape(*shape))

    def _require_consecutive(self) -> None:
        if not self.view.size or not self.view.flags.c_contiguous:
            raise CommandError(".view and .reshape take one or more consecutive elements")

    @property
    def is_register(self) -> bool:
        return self.memory.id < 0

    @property
    def address(self) -> int:
        return int(self.view.ctypes.data - self.memory.data.ctypes.data) if self.view.size else 0

    @property
    def span(self) -> tuple[int, int]:
        """The first and the end address."""
        if not self.view.size:
            return 0, 0
        reach = [step * (n - 1) for step, n in zip(self.view.strides, self.view.shape, strict=True)]
        low, high = sum(min(r, 0) for r in reach), sum(max(r, 0) for r in reach)
        return self.address + low, self.address + high + self.dtype.size

    def addresses(self, elements: Array) -> Array:
        """Of elements counted in C order."""
        addresses = np.full(len(elements), self.address)
        if self.view.ndim:
            indexes = np.unravel_index(elements, self.view.shape)
            for index, step in zip(indexes, self.view.strides, strict=True):
                addresses += index * step
        return addresses

    def read(self, timeline: Timeline, position: int) -> Array:
        """A copy of the memory itself, never of a cached line."""
        timeline.seek(position)
        with untrusted():
            timeline.memories.load(self.memory, *self.span)
        return self.view.copy()


def pending_writes(timeline: Timeline, memory: Memory, start: int, end: int) -> list[Instruction]:
    """Instructions that are queued now, and will write some of these bytes."""
    found, wanted = [], packed(UINT8, min(end - start, 1 << 26))
    inside, done = timeline.begun() or (None, 0)
    for core in timeline.active_cores():
        for instruction in (one for queue in timeline.core(core).queues for one in queue):
            if inside and instruction.issued == inside.instruction.issued:
                starts, ends = inside.stored_ranges(memory, done, inside.count).T
                found += [inside.instruction] * bool(((starts < end) & (ends > start)).any())
                continue
            for access in instruction.op.writes:
                buffer, address = instruction.operands[access.operand]
                if buffer.memory is memory and common_bytes(access.layout, address, wanted, start):
                    found.append(instruction)
    return found
