"""The scalar reads that a variable's value was computed from."""

from __future__ import annotations

import re

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.parts import part_named
from emulator.machine.events import Bind, Enter, Leave, Origins

_EVENTS_PER_POLL = 1 << 14


def origins_of(debugger: Debugger, evaluator: Evaluator, text: str) -> tuple[int, ...]:
    """`text` is a variable, or a member or an item of one. See `Instruction.origins`."""
    part = part_named(evaluator, text.strip())
    if part is None:
        raise CommandError(
            f"`why` cannot follow `{text}`: name an element, a slice, a variable or a part of one"
        )
    name, path = part
    ticks = {
        tick
        for known, origins in _latest(debugger, name).items()
        if re.match(rf"{re.escape(path)}(?!\w)", known) or not path
        for tick in origins
    }
    return tuple(sorted(ticks))


def _latest(debugger: Debugger, name: str) -> Origins:
    """Those with which the selected frame's variable was last logged."""
    up, position, at = debugger.frame, debugger.position, debugger.viewpoint
    if at.inside and at.subject:  # Only the frames that issued it have origins.
        up -= len(at.stack()) - len(at.trace().frames)
        position = debugger.timeline.position_after(at.subject.issued) if up >= 0 else 0
    for index, event, _ in debugger.timeline.events(0, position, backwards=True):
        if not index % _EVENTS_PER_POLL:
            debugger.poll()
        if getattr(event, "core", None) != debugger.core:
            continue
        if type(event) is Bind and (event.name, event.up) == (name, up):
            return event.origins or {}
        up += (type(event) is Leave) - (type(event) is Enter)
        if up < 0:
            break
    return {}
