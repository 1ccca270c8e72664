"""The lines and variables that a debugged program passed inside one instruction."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from emulator.machine.dtypes import Array

POINTER_RANGE = 1 << 44
"""A pointer's higher bits say what it points at: see frontends/cpp/addresses.py."""
ROW = np.dtype([("kind", "<u2"), ("thread", "<u2"), ("subject", "<u4"), ("value", "<u8")])


class Row(IntEnum):
    """compiler/line_log.h writes them, and recordings store them."""

    LINE = 0
    """The line of the site `subject` begins, after `value` steps."""
    ENTER = 1
    """A function is called, after `value` steps. `subject` is the site of its start."""
    RESUME = 2
    """Likewise for one that was already running when the log began."""
    AT = 3
    """The innermost function is in the line of the site `subject`, after `value` steps."""
    LEAVE = 4
    """The innermost function returns, after `value` steps."""
    VARIABLE = 5
    """The local number `subject` of the innermost function lies at the address `value`."""
    WORD = 6
    """The 8 bytes at the address whose low half is `subject` now hold `value`."""
    CUT = 7
    """The log is full after `value` steps."""
    READY = 8
    """After `value` steps a thread stands at the site `subject`, and waits only for its turn."""
    AT_BARRIER = 9
    """Likewise, but it waits for its whole block."""
    AT_MEETING = 10
    """Or for other lanes of its warp, or for its group."""
    SPINNING = 11
    """Or for memory to change."""
    CRASHED = 12
    ENDED = 13
    """The thread has returned, after `value` steps."""
    MUTED = 14
    """From here, after `value` steps, only the threads that are always kept have lines."""
    ARGUMENTS = 15
    """What the threads were called with has `subject` bytes, at the address `value`. It begins
    their log, and its words follow as those of `ALL_THREADS`."""


ALL_THREADS = 0xFFFF


def names_site(kinds: Array) -> Array:
    found: Array = (kinds <= Row.AT) | ((kinds >= Row.READY) & (kinds <= Row.CRASHED))
    return found


Reach = tuple[int, int]
"""The id of a local memory, and the end of a buffer in it."""


Pointers = TypeVar("Pointers", int, Array)


def high_half(pointer: Pointers) -> Pointers:
    """The low half is a signed offset."""
    half: Pointers = pointer + (1 << 31) >> 32
    return half


def global_address(pointer: int) -> int:
    """Of a pointer into GM, as `MemoryInfo.base` counts. 0 for any other."""
    kind, rest = divmod(pointer, POINTER_RANGE)
    return POINTER_RANGE + rest if kind in (1, 2) else 0


class Lines(NamedTuple):
    rows: Callable[[], bytes]
    """A recording unpacks them only for a user who looks inside."""
    sites: tuple[int, ...]
    """Those that the rows name."""
    buffers: dict[int, Reach]
    """What pointers into local memory lead to, by their high half."""
    shares_frames: bool = False
    """Whether they begin in the frames that issue the instruction, which a thread's do not."""

    def has_gaps(self) -> bool:
        return bool(np.isin(np.frombuffer(self.rows(), ROW)["kind"], (Row.CUT, Row.MUTED)).any())

    def up_to(self, steps: int) -> Lines:
        """For an instruction that keeps only its first steps."""
        rows = np.frombuffer(self.rows(), ROW)
        is_later = (rows["kind"] <= Row.LEAVE) & (rows["value"] > steps)
        kept = rows[: np.append(is_later, True).argmax()].tobytes()
        return self._replace(rows=lambda: kept)
