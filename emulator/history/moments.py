"""Places inside one execution of an instruction.

A moment is a number that rises as the execution goes on. Its high bits count the steps that are
done, and the low ones tell apart what lies between two steps. 0 is no moment: outside.
"""

from __future__ import annotations

from typing import TypeVar

from emulator.machine.dtypes import Array

Numbers = TypeVar("Numbers", int, Array)

_BITS = 24
_AFTER_STEP, _RETURNED, _BEFORE_STEP = 0, (1 << _BITS) - 2, (1 << _BITS) - 1
NEVER = 1 << 62
"""Later than any."""


def after_step(step: Numbers) -> Numbers:
    return step * (1 << _BITS)


def before_step(step: Numbers) -> Numbers:
    return after_step(step) - 1


def at_row(row: Numbers, done: Numbers) -> Numbers:
    """At a row of the log of lines."""
    moment: Numbers = done << _BITS | row + 1
    return moment


def returned(done: int) -> int:
    """After the last step and the last line."""
    return done << _BITS | _RETURNED


def steps_done(moment: int) -> int:
    return moment >> _BITS


def step_of(moment: int) -> int | None:
    """The step that it is just before or just after."""
    between = moment % (1 << _BITS)
    return {_AFTER_STEP: moment >> _BITS, _BEFORE_STEP: (moment >> _BITS) + 1}.get(between)


def row_of(moment: int) -> int | None:
    between = moment % (1 << _BITS)
    return between - 1 if _AFTER_STEP < between < _RETURNED else None


def rows_and_steps(many: Array) -> tuple[Array, Array]:
    """`row_of` and `step_of` for each, with -1 and 0 for None."""
    done, between = many >> _BITS, many % (1 << _BITS)
    rows = between * (between < _RETURNED) - 1
    return rows, done * (between == _AFTER_STEP) + (done + 1) * (between == _BEFORE_STEP)


def has_returned(moment: int) -> bool:
    return moment % (1 << _BITS) == _RETURNED


class Within(int):
    """The position just before an execution, and a moment in it. Whoever only passes a position on
    to `Timeline.seek` need not know the difference."""

    moment: int

    def __new__(cls, position: int, moment: int) -> Within:
        made = super().__new__(cls, position)
        made.moment = moment
        return made


def moment_of(position: int) -> int:
    return position.moment if isinstance(position, Within) else 0
