"""The lines and variables that a debugged program passed inside one instruction."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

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
    """That function is somewhere in the line of the site `subject`."""
    LEAVE = 4
    """The innermost function returns, after `value` steps."""
    VARIABLE = 5
    """The local number `subject` of the innermost function lies at the address `value`."""
    WORD = 6
    """The 8 bytes at the address whose low half is `subject` now hold `value`."""
    CUT = 7
    """The log is full after `value` steps."""


Reach = tuple[int, int]
"""The id of a local memory, and the end of a buffer in it."""


class Lines(NamedTuple):
    rows: Callable[[], bytes]
    """A recording unpacks them only for a user who looks inside."""
    sites: tuple[int, ...]
    """Those that the rows name."""
    buffers: dict[int, Reach]
    """What pointers into local memory lead to, by their high half."""
