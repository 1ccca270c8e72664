"""Which of a frame's variables are worth listing, and in what order."""

from __future__ import annotations

from ascdbg.debugger.debugger import StackFrame
from emulator.machine.events import RecordValue, Value

RECEIVERS = ("this", "self")


def listed_variables(frame: StackFrame) -> list[tuple[str, Value]]:
    """Plain locals, then structs, then `this`, then template arguments and static constants.
    Members are left to `this`, and a variable whose block has ended is left out."""
    variables, line = frame.variables, frame.site.line
    this = variables.get("this")
    members = this.fields if isinstance(this, RecordValue) else {}
    if frame.declared is None:
        own, constants = [name for name in variables if name not in members], []
    else:
        declared = frame.declared.locals
        in_scope = (one for one in declared if one.first_line - 1 <= line <= one.last_line)
        own = [one.name for one in declared if one.is_parameter] + [one.name for one in in_scope]
        taken = {*members, *(one.name for one in declared)}
        constants = [name for name in variables if name not in taken]
    own = [name for name in dict.fromkeys(own) if name in variables]
    own.sort(key=lambda name: (name in RECEIVERS, bool(getattr(variables[name], "fields", None))))
    return [(name, variables[name]) for name in (*own, *constants)]
