"""Commands that show types."""

from __future__ import annotations

from ascdbg.commands.table import Reply, command, say
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.expressions import Evaluator


@command("ptype EXPR", "Looking")
def ptype(debugger: Debugger, argument: str) -> Reply:
    """Show the type of an expression, or a C++ type, with its members or enumerators."""
    return say(f"type = {Evaluator(debugger.viewpoint).type_of(argument, in_full=True)}")


@command("whatis EXPR", "Looking")
def whatis(debugger: Debugger, argument: str) -> Reply:
    """Show the name of an expression's type, as it was declared."""
    return say(f"type = {Evaluator(debugger.viewpoint).type_of(argument)}")
