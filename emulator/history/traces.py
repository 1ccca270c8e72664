"""Keeps a core's stack, variables and library state up to date with its events."""

from __future__ import annotations

from emulator.history.schema import Frame, Trace
from emulator.machine.events import Begin, Bind, Enter, Leave, Line, Mark, Note, RecordValue, Value

RECEIVERS = ("this", "self")


def apply(trace: Trace, mark: Mark) -> None:
    if type(mark) is Line:
        if trace.frames:
            trace.frames[-1].line = mark.site
    elif type(mark) is Bind:
        if 0 <= mark.up < len(trace.frames):
            variables = trace.frames[-1 - mark.up].variables
            is_receiver = mark.name in RECEIVERS and not mark.up
            if is_receiver and isinstance(old := variables.get(mark.name), RecordValue):
                _update_callers(trace, old, mark.value)
            variables[mark.name] = mark.value
    elif type(mark) is Enter:
        trace.frames.append(Frame(mark.site, mark.site, {}))
        trace.has_run = True
    elif type(mark) is Leave:
        del trace.frames[-1:]
    elif type(mark) is Note:
        entries = trace.notes.setdefault(mark.topic, {})
        if mark.value is None:
            entries.pop(mark.name, None)
        else:
            entries[mark.name] = mark.value
    elif type(mark) is Begin:
        trace.frames, trace.notes, trace.has_run = [], {}, False


def _update_callers(trace: Trace, old: RecordValue, new: Value) -> None:
    """A method has changed its object. The log has values and no identities, so a caller's
    variable is taken to be that object if it alone had the same value."""
    for frame in reversed(trace.frames[:-1]):
        names = [name for name, value in frame.variables.items() if value == old]
        if len(names) != 1:
            return
        frame.variables[names[0]] = new


def core_of(mark: Mark) -> int | None:
    return mark.task.core if type(mark) is Begin else getattr(mark, "core", None)
