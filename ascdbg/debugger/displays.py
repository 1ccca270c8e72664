"""Expressions that are shown at every stop."""

from __future__ import annotations

from msgspec import Struct

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError, OutOfScope
from ascdbg.debugger.printing import printed
from emulator.history.schema import Display

MAX_DISPLAYS = 100


class Reading(Struct, frozen=True):
    """A display at the current stop."""

    display: Display
    text: str
    """The value, or why there is none."""
    has_value: bool = True
    is_in_scope: bool = True

    @property
    def label(self) -> str:
        own = self.display
        return f"/{own.form} {own.expression}" if own.form else own.expression


def add_display(debugger: Debugger, expression: str, form: str = "") -> Reading:
    """As in gdb, the expression must have a value here."""
    if len(debugger.displays) >= MAX_DISPLAYS:
        raise CommandError(f"there can be at most {MAX_DISPLAYS} displays")
    text = printed(debugger.viewpoint, expression, form).text
    debugger.displays_made += 1
    made = Display(debugger.displays_made, expression, form)
    debugger.displays[made.number] = made
    return Reading(made, text)


def readings(debugger: Debugger) -> list[Reading]:
    found = [_read(debugger, display) for display in debugger.displays.values()]
    debugger.settle()
    return found


def _read(debugger: Debugger, display: Display) -> Reading:
    try:
        return Reading(display, printed(debugger.viewpoint, display.expression, display.form).text)
    except OutOfScope:
        return Reading(display, "not in scope", has_value=False, is_in_scope=False)
    except CommandError as error:
        return Reading(display, str(error), has_value=False)
