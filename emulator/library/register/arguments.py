"""The modes of register calls, and the checks that their lowerings share."""

from __future__ import annotations

from enum import IntEnum

from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.register.declaring import Argument, enumeration
from emulator.machine.dtypes import UNSIGNED, DType


@enumeration
class MaskMergeMode(IntEnum):
    UNKNOWN = 0
    MERGING = 1
    ZEROING = 2


@enumeration
class HighLowPart(IntEnum):
    LOWEST = 0
    HIGHEST = 1


@enumeration
class RegLayout(IntEnum):
    UNKNOWN = -1
    ZERO = 0
    ONE = 1
    TWO = 2
    THREE = 3


ZEROING = MaskMergeMode.ZEROING
MODE = "MaskMergeMode mode = MaskMergeMode::ZEROING"
T, U = "class T = DefaultType", "class U = DefaultType"


def merges(mode: MaskMergeMode, can: bool = False) -> bool:
    if mode is MaskMergeMode.MERGING and not can:
        raise BadArgument(
            "this call has no MERGING mode",
            "compute into another register, then `Move` under the mask",
        )
    return mode is MaskMergeMode.MERGING


def shape(vector: Argument) -> tuple[str, int]:
    """The first fields of most operations."""
    return vector.dtype.name, vector.count


def real_shape(vector: Argument) -> tuple[str, int]:
    if vector.element.startswith("complex"):
        raise Unsupported(f"arithmetic on registers of {vector.element}")
    return shape(vector)


def sized(dtype: DType, size: int) -> str:
    """The type in which to move lanes of `size` bytes."""
    return (dtype if dtype.size == size else UNSIGNED[size]).name
