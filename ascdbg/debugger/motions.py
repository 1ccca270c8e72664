"""Every way of moving, in both directions."""

from __future__ import annotations

from dataclasses import replace
from enum import Enum, auto

from ascdbg.debugger.breakpoints import Trigger
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError, Interrupted
from ascdbg.debugger.search import Search, last_stop, paused_at
from ascdbg.debugger.stops import Stop, after, cursor_at
from emulator.history.timeline import Timeline
from emulator.machine.events import Begin, Enter, Event, Leave, Line
from emulator.machine.instruction import Instruction


class Motion(Enum):
    CONTINUE = auto()
    STEP = auto()
    NEXT = auto()
    FINISH = auto()
    TICK = auto()


def move(debugger: Debugger, motion: Motion, *, backwards: bool = False, count: int = 1) -> Stop:
    """`count` times, unless something else stops it. Steps follow the focused core and frame."""
    if motion is Motion.TICK:
        return go_to_tick(debugger, debugger.tick + (-count if backwards else count))
    origin = debugger.position
    for _ in range(count):
        if motion is Motion.CONTINUE:
            goes_on = run(debugger, backwards=backwards).reason in ("breakpoint", "watchpoint")
        else:
            climb = {Motion.NEXT: debugger.frame, Motion.FINISH: debugger.frame + 1}.get(motion)
            goes_on = step_line(debugger, backwards=backwards, climb=climb).reason == "step"
        if not goes_on:
            break
    debugger.previous_position = origin
    return debugger.stop


def run(debugger: Debugger, *, backwards: bool = False) -> Stop:
    return debugger.arrive(Search(debugger, backwards=backwards).run())


def run_again(debugger: Debugger) -> Stop:
    """From before the first line, so that a breakpoint there stops too."""
    first = debugger.arrive(debugger.first_stop)
    return debugger.arrive(Search(debugger, origin=first.cursor - 1).run())


def run_to(debugger: Debugger, place: Trigger) -> Stop:
    core = debugger.core

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        stop = place.fires(debugger.timeline, index, event, tick)
        return replace(stop, reason="step") if stop and stop.core == core else None

    return debugger.arrive(Search(debugger, goal=goal).run())


def step_line(
    debugger: Debugger, *, backwards: bool = False, climb: int | None = None, past_line: int = 0
) -> Stop:
    """To the focused core's next line. With `climb`, skip lines in calls, and first leave that many
    frames. With `past_line`, stay out of that line and earlier ones of the same frame."""
    core, sites = debugger.core, debugger.recording.sites
    depth, floor = 0, -(climb or 0)
    deeper, shallower = (Leave, Enter) if backwards else (Enter, Leave)

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        nonlocal depth, floor, climb, past_line
        if type(event) is Begin and event.task.core == core:
            climb, past_line = None, 0
        if getattr(event, "core", None) != core:
            return None
        if type(event) is deeper:
            depth += 1
        elif type(event) is shallower:
            depth -= 1
            floor = min(floor, depth)
        elif type(event) is Line and (climb is None or depth <= floor):
            is_past = depth < 0 or sites[event.site].line > past_line
            return Stop("step", after(index), core) if is_past else None
        return None

    if not debugger.timeline.trace(core, debugger.position).frames:
        climb = None
    # The stack on show is the one that the instruction was issued with, so go back from there.
    subject = debugger.viewpoint.subject if backwards else None
    origin = cursor_at(debugger.timeline.position_after(subject.issued)) if subject else None
    return debugger.arrive(Search(debugger, backwards=backwards, goal=goal, origin=origin).run())


def go_to_tick(debugger: Debugger, tick: int) -> Stop:
    """Passes breakpoints and findings. Beyond either end, it stops there."""
    try:
        while tick > debugger.recording.ticks and debugger.grow():
            pass
    except Interrupted:
        return debugger.arrive(_paused_at_newest(debugger))
    if tick > debugger.recording.ticks:
        return debugger.arrive(last_stop(debugger))
    if tick <= 0:
        return debugger.arrive(debugger.first_stop)
    timeline = debugger.timeline
    last = timeline.instruction_at(tick)
    cursor = cursor_at(timeline.position_after(tick))
    return debugger.arrive(Stop("step", cursor, last.task.core, last=last))


def go_to_end(debugger: Debugger) -> Stop:
    try:
        while debugger.grow():
            pass
    except Interrupted:
        return debugger.arrive(_paused_at_newest(debugger))
    return debugger.arrive(last_stop(debugger))


def _paused_at_newest(debugger: Debugger) -> Stop:
    return paused_at(debugger, cursor_at(debugger.recording.events))


def go_to_instruction(debugger: Debugger, tick: int, why: str = "") -> Stop:
    """Just after a tick, stopped on its instruction."""
    timeline = debugger.timeline
    subject = timeline.instruction_at(tick)
    cursor = cursor_at(timeline.position_after(tick))
    return debugger.arrive(Stop("step", cursor, subject.task.core, why, subject))


def last_issued(timeline: Timeline, core: int, position: int) -> Instruction | None:
    start = timeline.launch_at(position).start
    for _, event, tick in timeline.events(
        start, position, backwards=True, wanted=lambda entry: core in entry.summary.activity
    ):
        if type(event) is Instruction and event.issued == tick and event.task.core == core:
            return event
    return None


def land(debugger: Debugger) -> Stop:
    timeline, core = debugger.settle(), debugger.core
    awaited = last_issued(timeline, core, debugger.position)
    if awaited is None:
        raise CommandError(f"core {core} has issued nothing yet")
    issued = awaited.issued
    if not any(one.issued == issued for one in timeline.core(core).queues[awaited.op.pipe]):
        why = f"`{awaited.op.title}` has already executed"
        return debugger.arrive(replace(debugger.stop, reason="step", why=why, details=""))

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Instruction and event.issued == issued:
            return Stop("step", after(index), core, "landed", event)
        return None

    # Other lines run before it lands; their breakpoints would keep it from ever being reached.
    return debugger.arrive(Search(debugger, goal=goal, breaks=False).run())
