"""The expressions that `display` has set."""

from __future__ import annotations

from msgspec.structs import replace

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.displays import Reading, readings
from ascdbg.views.rows import HEADING, PLACE, QUIET, Row, nothing, row


def displays(debugger: Debugger) -> list[Row]:
    """The expressions that are shown at every stop."""
    rows = [display_row(reading) for reading in readings(debugger)]
    return rows or nothing("no displays: `display EXPR` adds one")


def display_row(reading: Reading) -> Row:
    value = reading.text if reading.has_value else (f"<{reading.text}>", QUIET)
    parts = (f"{reading.display.number}: ", HEADING), (reading.label, PLACE), " = ", value
    return replace(row(*parts, command=f"print {reading.label}"), may_fold=True)
