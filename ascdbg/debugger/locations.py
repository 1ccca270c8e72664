"""Where the focused core stands, and what it is doing there."""

from __future__ import annotations

from typing import NamedTuple

from ascdbg.debugger import threads
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.stops import Stop
from emulator.history import moments
from emulator.machine.instruction import Instruction
from emulator.machine.sites import Site


class Location(NamedTuple):
    core: int
    pipe: str
    site: Site


def location(debugger: Debugger) -> Location:
    stop = debugger.stop
    instruction = stop.subject or stop.last
    if instruction and debugger.viewpoint.moment:
        return Location(debugger.core, instruction.op.pipe.name, debugger.viewpoint.site())
    is_own = instruction and instruction.task.core == debugger.core and not debugger.frame
    if instruction and is_own and not is_finding_further_in(stop):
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
    return Location(
        debugger.core, instruction.op.pipe.name if instruction and is_own else "S", site
    )


def is_finding_further_in(stop: Stop) -> bool:
    """Whether it stops for a finding that only showed some time after its inner step."""
    if stop.moment or not (stop.subject and stop.finding and stop.finding.sites):
        return False
    first = stop.finding.sites[0]
    return bool(first.step) and first.issued == stop.subject.issued


def activity(debugger: Debugger) -> str:
    """What the instruction of this stop has done or is about to do; empty at a line."""
    stop = debugger.stop
    instruction = stop.subject or stop.last
    if instruction is None:
        return ""
    if stop.moment:
        return _inner_activity(debugger, instruction, stop.moment)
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


def _inner_activity(debugger: Debugger, instruction: Instruction, moment: int) -> str:
    inside, pipe = debugger.timeline.inside(int(debugger.position)), instruction.op.pipe.name
    if moments.has_returned(moment):
        return f"{pipe} has done all of `{instruction.op.title}`"
    step, done, at = moments.step_of(moment), moments.steps_done(moment), debugger.viewpoint
    who = pipe if inside.threads is None else f"thread {inside.thread_at(moment)}"
    if at.threads:
        who = threads.who(at)
        if (state := threads.doing(at)) or not at.step_site():
            return f"{who} {state}".strip()
    if step is None:
        return f"{pipe} has done {done:,} of {inside.count:,} steps"
    api = debugger.recording.sites[inside.site_of(step)].api
    verb = "executed" if step == done else "is about to execute"
    return f"{who} {verb} `{api}`, step {step:,} of {inside.count:,}"
