"""Where the focused core stands, and what it is doing there."""

from __future__ import annotations

from typing import NamedTuple

from ascdbg.debugger.debugger import Debugger
from emulator.machine.sites import Site


class Location(NamedTuple):
    core: int
    pipe: str
    site: Site


def location(debugger: Debugger) -> Location:
    stop = debugger.stop
    instruction = stop.subject or stop.last
    if instruction and instruction.task.core == debugger.core and not debugger.frame:
        is_issue = instruction.issued == debugger.tick and stop.cursor % 2
        return Location(
            debugger.core, "S" if is_issue else instruction.op.pipe.name, instruction.site
        )
    site = debugger.viewpoint.site()
    shown = stop.finding.sites[0] if stop.finding and stop.finding.sites else None
    if shown and shown.core in (None, debugger.core) and not debugger.frame:
        site = next(
            (
                s
                for s in debugger.recording.sites.values()
                if (s.file, s.line) == (shown.file, shown.line)
            ),
            site,
        )
    return Location(debugger.core, "S", site)


def activity(debugger: Debugger) -> str:
    """What the instruction of this stop has done or is about to do; empty at a line."""
    stop = debugger.stop
    instruction = stop.subject or stop.last
    if instruction is None:
        return ""
    op, core = instruction.op, debugger.settle().core(instruction.task.core)
    if not any(one.issued == instruction.issued for one in core.queues[op.pipe]):
        is_earlier = 0 < instruction.executed < debugger.tick
        return (
            f"{op.pipe.name} executed `{op.title}`"
            + f" at tick {instruction.executed}" * is_earlier
        )
    if stop.cursor % 2 == 0:
        return f"{op.pipe.name} is about to execute `{op.title}`"
    return f"`{op.title}` is queued on {op.pipe.name}"
