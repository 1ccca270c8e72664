"""Register operations that make masks, or compute with their bits."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any

import numpy as np

from emulator.isa.register.operation import Flow, RegisterOperation, flows_of_bits
from emulator.isa.register.ports import WIDTH, Mask, Number, Port, Settings, Vector
from emulator.isa.vector.functions import FUNCTIONS
from emulator.machine.dtypes import INT16, INT32, UINT8, UINT32, Array

AT_RUN_TIME = -1
"""In place of a constant that the call passes as a number."""


class MaskPattern(IntEnum):
    ALL = 0
    VL1 = 1
    VL2 = 2
    VL3 = 3
    VL4 = 4
    VL8 = 5
    VL16 = 6
    VL32 = 7
    VL64 = 8
    VL128 = 9
    M3 = 10
    M4 = 11
    H = 12
    Q = 13
    ALLF = 15


@cache
def _patterns(lanes: int) -> Array:
    lane = np.arange(lanes)
    lowest = np.array([lanes, 1, 2, 3, 4, 8, 16, 32, 64, 128, 0, 0, lanes // 2, lanes // 4, 0, 0])
    patterns: Array = lane < lowest[:, None]
    patterns[[MaskPattern.M3, MaskPattern.M4]] = lane % 3 == 0, lane % 4 == 0
    return patterns


@dataclass(frozen=True)
class MakesMask(RegisterOperation):
    lanes: int

    def outputs(self) -> tuple[Port, ...]:
        return (Mask(self.lanes),)


@dataclass(frozen=True)
class Pattern(MakesMask, code="pattern"):
    pattern: int

    def inputs(self) -> tuple[Port, ...]:
        return (Number(INT32),) if self.pattern == AT_RUN_TIME else ()

    def compute(self, *inputs: Any) -> Array:
        return _patterns(self.lanes).take(
            inputs[0][:, 0] if inputs else [self.pattern], 0, mode="clip"
        )


@dataclass(frozen=True)
class Lowest(MakesMask, code="lowest"):
    """As many lanes as a number says."""

    def inputs(self) -> tuple[Port, ...]:
        return (Number(UINT32),)

    def compute(self, *inputs: Any) -> Array:
        enabled: Array = np.arange(self.lanes, dtype=np.uint32) < inputs[0]
        return enabled


def _widened_bits(data: Array, lanes: int) -> Array:
    """A mask with a lane for each bit of `data`, in which every bit of a lane is alike."""
    bits = np.unpackbits(data, axis=1, count=lanes, bitorder="little")
    return bits.repeat(WIDTH // lanes, axis=1).view(bool)


@dataclass(frozen=True)
class FromVectorMask(MakesMask, code="from_vector_mask"):
    """The mask of the memory forms."""

    def inputs(self) -> tuple[Port, ...]:
        return (Settings(),)

    def outputs(self) -> tuple[Port, ...]:
        return (Mask(),)

    def compute(self, *inputs: Any) -> Array:
        halves = np.array([[inputs[0].mask_low, inputs[0].mask_high]], np.uint64)
        return _widened_bits(halves.view(np.uint8), self.lanes)

    def uses(self) -> tuple[str, ...]:
        return ("mask_low", "mask_high")[: self.lanes // 64]


@dataclass(frozen=True)
class FromBits(MakesMask, code="from_bits"):
    """A register is cut into parts with a bit for each lane, and one of them becomes the mask."""

    part: int

    def inputs(self) -> tuple[Port, ...]:
        return Vector(UINT8), *[Number(INT16, steers=True)] * (self.part == AT_RUN_TIME)

    def outputs(self) -> tuple[Port, ...]:
        return (Mask(),)

    def _bytes(self, inputs: tuple[Any, ...]) -> Array:
        part = inputs[1].astype(int) if self.part == AT_RUN_TIME else np.array([[self.part]])
        places: Array = (part * (self.lanes // 8) + np.arange(self.lanes // 8)) % WIDTH
        return places

    def compute(self, *inputs: Any) -> Array:
        return _widened_bits(np.take_along_axis(inputs[0], self._bytes(inputs), 1), self.lanes)

    def flows(self, *steering: Any) -> Iterable[Flow]:
        table = self._bytes(steering).repeat(8 * WIDTH // self.lanes, axis=1)[..., None]
        return (Flow(0, table if self.part == AT_RUN_TIME else table[0]),)


@dataclass(frozen=True)
class MaskLogic(RegisterOperation, code="mask_logic"):
    """Inputs: the mask that enables bits, then the sources."""

    function: str
    sources: int

    def inputs(self) -> tuple[Port, ...]:
        return (Mask(),) * (1 + self.sources)

    def outputs(self) -> tuple[Port, ...]:
        return (Mask(),)

    def compute(self, *inputs: Any) -> Array:
        mask, *sources = inputs
        bits: Array = (
            ~sources[0] if self.function == "not" else FUNCTIONS[self.function].apply(*sources)
        )
        return bits & mask  # type: ignore[no-any-return]

    def flows(self, *steering: Any) -> Iterable[Flow]:
        return flows_of_bits(self.compute, steering)
