"""Moving data between memories, with optional accumulation into GM."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np

from emulator.isa.arithmetic import maximum, minimum, saturate_float, saturate_int
from emulator.machine.core import Core
from emulator.machine.dtypes import Array, DType, dtype_named
from emulator.machine.instruction import Access, Instruction, Operation
from emulator.machine.layout import Layout, Strided, packed
from emulator.machine.profiles import ALIGNMENT, Pipe, Space


@dataclass(frozen=True)
class Accumulation:
    """The DMA atomic mode that a copy into GM was issued with."""

    function: Literal["add", "max", "min"]
    dtype: str
    saturates: bool = False

    def combine(self, old: Array, new: Array) -> Array:
        dtype = dtype_named(self.dtype)
        if self.saturates and dtype.is_int():
            old, new = old.astype(np.int64), new.astype(np.int64)
        function = {"max": maximum, "min": minimum}.get(self.function)
        combined: Array = function(old, new) if function else old + new
        if not self.saturates:
            return combined
        return (saturate_int if dtype.is_int() else saturate_float)(combined, dtype)

    def __str__(self) -> str:
        return f"{self.function} {self.dtype}"


class Transfer(Operation):
    """Any operation whose result may go to GM, and so may accumulate there."""

    accumulation: Accumulation | None
    unaligned: bool = False
    """Whether an address in GM may lie between elements."""

    def grid(self, space: Space, dtype: DType) -> int:
        return 1 if self.unaligned and space is Space.GM else grid_of(space, dtype)

    def destination_access(self, space: Space, layout: Layout) -> Access:
        """The write to operand 0. When it accumulates, it is also the last input of `compute`."""
        mode = self.accumulation
        if space is Space.GM:
            self.uses += ("atomic_type", "atomic_op") if mode else ("atomic_type",)
        if mode:
            self.tags = ("atomic",)
            self.uses += ("keep_inf_nan",) if mode.dtype == "float16" else ()
        grid = self.grid(space, layout.dtype)
        return Access(0, layout, writes=True, grid=grid, atomic=str(mode or ""))


def grid_of(space: Space, dtype: DType) -> int:
    """The alignment that a copy's address needs."""
    return dtype.size if space is Space.GM else ALIGNMENT[space]


@dataclass(eq=False, repr=False)
class Copy(Transfer, code="copy"):
    """Operands: destination, source. Strides are in bytes; without them the data is packed."""

    on: Pipe
    destination: Space
    source: Space
    dtype: str
    shape: tuple[int, ...]
    destination_strides: tuple[int, ...] | None = None
    source_strides: tuple[int, ...] | None = None
    accumulation: Accumulation | None = None
    registers: tuple[str, ...] = ()
    """Registers that shaped this copy, such as the loop sizes."""
    unaligned: bool = False
    source_shape: tuple[int, ...] | None = None
    """Given when the source divides the same elements differently."""
    form: str = ""
    """The change of layout, in words."""

    def __post_init__(self) -> None:
        self.pipe, self.uses = self.on, self.registers
        dtype = dtype_named(self.dtype)
        source, destination = (
            packed(dtype, shape[0])
            if strides is None and len(shape) == 1
            else Strided(dtype, shape, strides)
            for shape, strides in (
                (self.source_shape or self.shape, self.source_strides),
                (self.shape, self.destination_strides),
            )
        )
        if source.count != destination.count:
            raise ValueError("a copy's two sides differ in length")
        self.declare(
            Access(1, source, grid=self.grid(self.source, dtype)),
            self.destination_access(self.destination, destination),
        )
        plain = not (self.source_strides or self.destination_strides or self.accumulation)
        self._plain_length = source.high if plain else 0

    def execute(self, core: Core, instruction: Instruction) -> None:
        (target, to), (source, start) = instruction.operands
        length, into, out_of = self._plain_length, target.memory, source.memory
        if length and 0 <= to <= into.size - length and 0 <= start <= out_of.size - length:
            into.raw[to : to + length] = out_of.raw[start : start + length]
        else:
            super().execute(core, instruction)

    def compute(self, *inputs: Array) -> Array:
        moved = inputs[0].reshape(self.shape)
        return self.accumulation.combine(inputs[1], moved) if self.accumulation else moved

    @property
    def title(self) -> str:
        length = prod(self.shape) * dtype_named(self.dtype).size
        verb = f"atomic {self.accumulation.function}" if self.accumulation else "copy"
        return f"{verb} {self.source.name}→{self.destination.name} {length} B {self.form}".rstrip()
