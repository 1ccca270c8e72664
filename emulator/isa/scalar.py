"""The scalar unit's own memory instructions: loads, stores, atomics and cache control."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from emulator.machine.core import Core
from emulator.machine.dcache import LINE, LineKey, lines_of
from emulator.machine.dtypes import Array, dtype_named
from emulator.machine.instruction import Access, Instruction, Kind, Operation
from emulator.machine.layout import packed
from emulator.machine.profiles import Space


def _note_cache_traffic(core: Core, instruction: Instruction) -> None:
    instruction.missed, core.dcache.missed = core.dcache.missed, False
    if core.dcache.written_back:
        instruction.written_back = tuple(core.dcache.written_back)
        core.dcache.written_back.clear()


@dataclass(eq=False, repr=False)
class ScalarAccess(Operation):
    dtype: str
    cached: bool
    count: int = 1
    kind = Kind.SCALAR

    def __post_init__(self) -> None:
        dtype = dtype_named(self.dtype)
        self.length = dtype.size * self.count
        layout = packed(dtype, self.count)
        self.declare(Access(0, layout, writes=isinstance(self, Store), grid=dtype.size))

    @property
    def title(self) -> str:
        return f"{self.code} {self.dtype}{'' if self.count == 1 else f' × {self.count}'}"


class Load(ScalarAccess, code="load"):
    def execute(self, core: Core, instruction: Instruction) -> None:
        buffer, address = instruction.operands[0]
        if self.cached:
            instruction.result = core.dcache.read(buffer.memory, address, self.length)
            _note_cache_traffic(core, instruction)
        else:
            instruction.result = buffer.memory.read(address, self.length)


class Store(ScalarAccess, code="store"):
    def execute(self, core: Core, instruction: Instruction) -> None:
        buffer, address = instruction.operands[0]
        assert isinstance(instruction.value, bytes)
        if self.cached:
            core.dcache.write(buffer.memory, address, instruction.value)
            _note_cache_traffic(core, instruction)
        else:
            buffer.memory.write(address, instruction.value)


ATOMIC_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
    "inc": lambda old, limit: np.where(old >= limit, np.zeros_like(old), old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
}


@dataclass(eq=False, repr=False)
class Atomic(Operation, code="atomic"):
    """Reads, changes and writes one element of GM at once, past the DCache."""

    function: str
    dtype: str
    kind = Kind.SCALAR
    tags = ("atomic",)

    def __post_init__(self) -> None:
        self._dtype, self._function = dtype_named(self.dtype), ATOMIC_FUNCTIONS[self.function]
        layout = packed(self._dtype, 1)
        self.declare(Access(0, layout, writes=True, grid=self._dtype.size, atomic="scalar"))

    def execute(self, core: Core, instruction: Instruction) -> None:
        buffer, address = instruction.operands[0]
        assert isinstance(instruction.value, bytes)
        old = instruction.result = buffer.memory.read(address, self._dtype.size)
        values: Array = np.frombuffer(old + instruction.value, self._dtype.numpy)
        buffer.memory.write(address, self._function(*values[:, None]).tobytes())
        core.dcache.touched_by_atomics.add((buffer.memory, address - address % LINE))

    @property
    def title(self) -> str:
        return f"atomic {self.function} {self.dtype}"


CacheScope = Literal["line", "gm", "ub", "all", "atomic"]


@dataclass(eq=False, repr=False)
class CacheFlush(Operation, code="dcci"):
    """Writes dirty lines back, unless it discards them, and invalidates."""

    scope: CacheScope
    discards: bool = False
    kind = Kind.CACHE
    tags = ("dcci",)

    def lines(self, core: Core, instruction: Instruction) -> list[LineKey]:
        """The lines in scope, whether or not they are cached now."""
        if self.scope == "line":
            buffer, address = instruction.operands[0]
            return list(lines_of(buffer.memory, address, 1))
        return [key for key in core.dcache.lines if self.covers(core, key)]

    def covers(self, core: Core, key: LineKey) -> bool:
        """For the scopes that name no address."""
        if self.scope == "atomic":
            return key in core.dcache.touched_by_atomics
        return self.scope == "all" or (key[0].space is Space.GM) == (self.scope == "gm")

    def execute(self, core: Core, instruction: Instruction) -> None:
        core.dcache.flush(self.lines(core, instruction), discard=self.discards)
        _note_cache_traffic(core, instruction)

    @property
    def title(self) -> str:
        return f"{'dci' if self.discards else 'dcci'} {self.scope}"


@dataclass(eq=False, repr=False)
class Preload(Operation, code="preload"):
    """Brings one line into the DCache."""

    kind = Kind.CACHE

    def execute(self, core: Core, instruction: Instruction) -> None:
        buffer, address = instruction.operands[0]
        core.dcache.read(buffer.memory, address, 1)
        _note_cache_traffic(core, instruction)
