"""Every way of moving, in both directions."""

from __future__ import annotations

from enum import Enum, auto
from itertools import chain

import numpy as np
from msgspec.structs import replace

from ascdbg.debugger.breakpoints import Trigger
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError, Interrupted
from ascdbg.debugger.inner_motions import (
    InnerStep,
    back_to_call,
    may_have_steps,
    slices_beyond,
    still_queued,
    walk,
)
from ascdbg.debugger.search import Search, last_stop, paused_at
from ascdbg.debugger.stops import Stop, after, cursor_at, stop_inside
from emulator.history import moments
from emulator.history.inside import Inside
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
    if motion is Motion.TICK and debugger.viewpoint.inside:
        return _by_inner_steps(debugger, debugger.viewpoint.inside, -count if backwards else count)
    if motion is Motion.TICK:
        return go_to_tick(debugger, debugger.tick + (-count if backwards else count))
    origin = debugger.position
    for _ in range(count):
        if motion is Motion.CONTINUE:
            goes_on = run(debugger, backwards=backwards).reason in ("breakpoint", "watchpoint")
        else:
            climb = {Motion.NEXT: debugger.frame, Motion.FINISH: debugger.frame + 1}.get(motion)
            finishes = motion is Motion.FINISH and not backwards
            stop = step_line(debugger, backwards=backwards, climb=climb, stops_on_return=finishes)
            goes_on = stop.reason == "step"
        if not goes_on:
            break
    debugger.previous_position = origin
    return debugger.stop


def _by_inner_steps(debugger: Debugger, inside: Inside, count: int) -> Stop:
    """Past the last step or before the first, ticks count again."""
    calls = inside.calls()
    done = int(calls.searchsorted(moments.steps_done(debugger.stop.moment), "right")) + count
    if 0 < done <= len(calls):
        stop = stop_inside("step", inside, moments.after_step(int(calls[done - 1])))
        return debugger.arrive(replace(stop, is_ahead_of_program=debugger.stop.is_ahead_of_program))
    return go_to_tick(debugger, debugger.tick - 1 + (done if done <= 0 else done - len(calls)))


def run(debugger: Debugger, *, backwards: bool = False) -> Stop:
    if not debugger.stop.is_ahead_of_program:
        return debugger.arrive(Search(debugger, backwards=backwards).run())
    inside = debugger.timeline.inside(int(debugger.position))
    for each in chain([inside], slices_beyond(debugger, inside, backwards=backwards)):
        if stop := Search(debugger, backwards=backwards).within(each):
            return debugger.arrive(replace(stop, is_ahead_of_program=True))
    origin = back_to_call(debugger, inside, backwards=backwards, by_steps=False)
    stop = Search(debugger, backwards=backwards, origin=origin).run()
    return debugger.arrive(stop, goes_on=not backwards)


def run_again(debugger: Debugger) -> Stop:
    """From before the first line, so that a breakpoint there stops too."""
    first = debugger.arrive(debugger.first_stop)
    return debugger.arrive(Search(debugger, origin=first.cursor - 1).run())


def _follow_focus(debugger: Debugger) -> int | None:
    thread = debugger.viewpoint.thread
    if thread is not None:
        debugger.stepped_thread = thread
    return thread


def run_to(debugger: Debugger, place: Trigger) -> Stop:
    core, timeline, origin = debugger.core, debugger.timeline, None
    thread = _follow_focus(debugger)

    def first_in(inside: Inside, behind: int = 0) -> int | None:
        ahead = sorted(each for each in place.moments_in(timeline, inside) if each > behind)
        if inside.threads and thread is not None:
            ahead = inside.threads.among(ahead, np.arange(inside.threads.count) == thread)
        return next(
            (at for at in ahead if place.holds(timeline, stop_inside("step", inside, at))), None
        )

    if inside := debugger.viewpoint.inside:
        for each in chain([inside], slices_beyond(debugger, inside, backwards=False)):
            moment = first_in(each, debugger.stop.moment * (each is inside))
            if stop := walk(debugger, each, moment, backwards=False):
                return debugger.arrive(stop)
        origin = back_to_call(debugger, inside, backwards=False)

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Instruction and event.op.sites and event.issued != tick:
            is_own = event.task.core == core and event.issued not in debugger.stepped_through
            if is_own and (moment := first_in(timeline.inside(index))):
                return stop_inside("step", timeline.inside(index), moment)
        stop = place.fires(timeline, index, event, tick)
        return replace(stop, reason="step") if stop and stop.core == core else None

    return debugger.arrive(Search(debugger, goal=goal, origin=origin).run(), goes_on=True)


def step_line(
    debugger: Debugger,
    *,
    backwards: bool = False,
    climb: int | None = None,
    past_line: int = 0,
    stops_on_return: bool = False,
) -> Stop:
    """To the focused core's next line. With `climb`, skip lines in calls, and first leave that many
    frames. With `past_line`, stay out of that line and earlier ones of the same frame."""
    core, sites, viewpoint = debugger.core, debugger.recording.sites, debugger.viewpoint
    has_begun = bool(viewpoint.trace().frames)
    if _follow_focus(debugger) is None and not has_begun:
        climb = None
    depth, floor, origin = 0, None if climb is None else -climb, None
    deeper, shallower = (Leave, Enter) if backwards else (Enter, Leave)
    entered: dict[int, tuple[Inside, int]] = {}
    if inside := viewpoint.inside:
        inner = InnerStep(debugger, backwards=backwards, floor=floor, past_line=past_line)
        if stop := inner.from_here(inside, stops_on_return=stops_on_return):
            return debugger.arrive(stop)
        floor, past_line = (inner.floor, inner.past_line) if has_begun else (None, 0)
        origin = back_to_call(debugger, inside, backwards=backwards)
    elif backwards and viewpoint.subject:
        # The stack on show is the one that the instruction was issued with, so go back from there.
        origin = cursor_at(debugger.timeline.position_after(viewpoint.subject.issued))
    elif viewpoint.subject and viewpoint.subject.op.sites and not debugger.stop.cursor % 2:
        inner = InnerStep(debugger, backwards=False, floor=floor, past_line=past_line)
        if found := inner.first_of([debugger.timeline.inside(debugger.position)]):
            return debugger.arrive(walk(debugger, *found, backwards=False) or debugger.stop)

    start = debugger.stop.cursor if origin is None else origin

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        nonlocal depth, floor, past_line
        if type(event) is Begin and event.task.core == core:
            floor, past_line = None, 0
        if type(event) is Instruction and event.task.core == core and may_have_steps(event, tick):
            if floor is None or depth <= floor:
                own = None if floor is None else floor - depth
                inner = InnerStep(
                    debugger, backwards=backwards, floor=own, past_line=past_line * (depth >= 0)
                )
                if after(index) != start and (line := inner.into(event)):
                    entered[after(index)] = line
                    return Stop("step", after(index), core)
            return None
        if getattr(event, "core", None) != core:
            return None
        if type(event) is deeper:
            depth += 1
        elif type(event) is shallower:
            depth -= 1
            floor = None if floor is None else min(floor, depth)
        elif type(event) is Line and (floor is None or depth <= floor):
            is_past = depth < 0 or sites[event.site].line > past_line
            return Stop("step", after(index), core) if is_past else None
        return None

    stop = Search(debugger, backwards=backwards, goal=goal, origin=origin).run()
    if stop.cursor in entered and stop.reason == "step":
        stop = walk(debugger, *entered[stop.cursor], backwards=backwards) or stop
        stop = replace(stop, is_ahead_of_program=True)
    elif (
        inside
        and has_begun
        and not backwards
        and stop.cursor < debugger.stop.cursor
        and not stop.details
    ):
        stop = replace(stop, details=still_queued(inside.instruction))
    return debugger.arrive(stop, goes_on=not backwards)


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


def go_to_step(debugger: Debugger, tick: int, step: int) -> Stop:
    """Just after an inner step of the instruction that executes in a tick."""
    timeline = debugger.timeline
    subject = timeline.instruction_at(tick) if 0 < tick <= debugger.recording.ticks else None
    if subject is None or subject.issued == tick or not subject.op.sites:
        raise CommandError(f"no function executes in tick {tick}")
    inside = timeline.inside(timeline.position_after(tick) - 1)
    if not 0 < step <= inside.count:
        raise CommandError(f"the function of tick {tick} has steps 1 to {inside.count:,}")
    return debugger.arrive(stop_inside("step", inside, moments.after_step(step)))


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
    inside = debugger.viewpoint.inside
    awaited = inside.instruction if inside else last_issued(timeline, core, debugger.position)
    if awaited is None:
        raise CommandError(f"core {core} has issued nothing yet")
    issued = awaited.issued
    if not any(one.issued == issued for one in timeline.core(core).queues[awaited.op.pipe]):
        why = f"`{awaited.op.title}` has already executed"
        return debugger.arrive(replace(debugger.stop, reason="step", why=why, details=""))

    def goal(index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Instruction and event.issued == issued and not event.op.unfinished:
            return Stop("step", after(index), core, "landed", event)
        return None

    # Other lines run before it lands; their breakpoints would keep it from ever being reached.
    return debugger.arrive(Search(debugger, goal=goal, breaks=False).run())
