"""Places to stop at.

A position counts the events that have happened. A cursor is finer: "after event i" and "before
event i + 1" show the same state, yet a watchpoint on one and a breakpoint on the other both stop.
Inside an instruction that has inner steps, the cursor is before its execution, with a moment.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from emulator.history.inside import Inside
from emulator.history.moments import Within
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


class Stop(Struct, frozen=True):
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
    moment: int = 0
    """Inside the execution of `subject`: see emulator/history/moments.py."""
    is_ahead_of_program: bool = False
    """Steps led here from the call, so the lines between it and the execution are yet to come."""
    thread: int | None = None
    """The SIMT thread to focus, if not the one that the moment belongs to."""

    @property
    def order(self) -> tuple[int, int]:
        return self.cursor, self.moment

    @property
    def position(self) -> int:
        position = position_of(self.cursor)
        return Within(position, self.moment) if self.moment else position


def stop_inside(reason: Reason, inside: Inside, moment: int, why: str = "") -> Stop:
    subject = inside.instruction
    return Stop(reason, before(inside.index), subject.task.core, why, subject, moment=moment)
