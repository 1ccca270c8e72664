"""Places to stop at.

A position counts the events that have happened. A cursor is finer: "after event i" and "before
event i + 1" show the same state, yet a watchpoint on one and a breakpoint on the other both stop.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from emulator.machine.findings import Finding
from emulator.machine.instruction import Instruction

Reason = Literal[
    "breakpoint", "watchpoint", "step", "finding", "deadlock", "error", "interrupt", "start", "end"
]


def before(index: int) -> int:
    return 2 * index


def after(index: int) -> int:
    return 2 * index + 1


def position_of(cursor: int) -> int:
    return (cursor + 1) // 2


def cursor_at(position: int) -> int:
    return after(position - 1)


@dataclass(frozen=True)
class Stop:
    reason: Reason
    cursor: int
    core: int
    why: str = ""
    """A few words for the status line."""
    subject: Instruction | None = None
    """The instruction stopped on: the line, stack and locals are those it was issued with."""
    last: Instruction | None = None
    """After a move by ticks, the instruction of the tick just passed."""
    finding: Finding | None = None
    details: str = ""
    breakpoints: tuple[int, ...] = ()
    """The numbers of those that stopped it."""
