"""Commands that show values as the run goes by."""

from __future__ import annotations

from rich.text import Text

from ascdbg.commands.table import Reply, command, numbers_of, say
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.displays import add_display
from ascdbg.debugger.messages import parse_dprintf
from ascdbg.debugger.printing import form_and_expression
from ascdbg.debugger.specs import add_breakpoint, read_breakpoint
from ascdbg.text import plural
from ascdbg.views.displays import display_row, displays


@command("display[/FMT] [EXPR]", "Looking", "disp")
def display(debugger: Debugger, argument: str) -> Reply:
    """Show an expression at every stop, and in the Displays pane. Alone, show them all now.
    EXPR and FMT are as for `print`. A stop leaves out the displays that are not in scope there."""
    if not argument:
        return Reply(Text("\n").join(one.text for one in displays(debugger)))
    form, expression = form_and_expression(argument)
    return Reply(display_row(add_display(debugger, expression, form)).text)


@command("undisplay [N ...]", "Looking")
def undisplay(debugger: Debugger, argument: str) -> Reply:
    """Remove some displays, or all."""
    chosen = numbers_of(argument, debugger.displays, "display")
    for number in chosen:
        del debugger.displays[number]
    return say(f"deleted {plural(len(chosen), 'display')}")


@command('dprintf SPEC, "FORMAT", EXPR, ...', "Breakpoints")
def dprintf(debugger: Debugger, argument: str) -> Reply:
    """Print a line each time that the run passes a place, in either direction, without stopping.
    SPEC is as for `break`, with `on core N` and `if EXPR`. FORMAT is printf's, and %s shows any
    value as `print` does. `delete`, `disable`, `ignore` and `condition` work on it."""
    spec, message = parse_dprintf(argument)
    settings = read_breakpoint(debugger, "break", spec)
    settings.message = message
    made, remark = add_breakpoint(debugger, settings)
    return say(f"{made.title}: {made.description}{f' ({remark})' if remark else ''}")
