"""Where inside an instruction a side of a finding lies."""

from __future__ import annotations

import numpy as np

from emulator.history import moments
from emulator.history.inner_threads import OPENING, InnerThreads, State
from emulator.history.inside import Inside
from emulator.history.timeline import Timeline
from emulator.machine.findings import FindingSite
from emulator.machine.instruction import Instruction
from emulator.machine.lines import Row, names_site


def place_inside(timeline: Timeline, site: FindingSite) -> tuple[Inside, int] | None:
    """An execution and a moment in it, if the site names a step or a thread."""
    if not (site.step or site.thread is not None) or not 0 < site.tick <= timeline.recording.ticks:
        return None
    index, done = timeline.position_after(site.tick) - 1, site.step
    if site.tick == site.issued:  # The threads never ended.
        slices = timeline.events(index + 1, timeline.launch_at(index + 1).end, backwards=True)
        own = (n for n, one, _ in slices if type(one) is Instruction and one.issued == site.issued)
        if (last := next(own, None)) is None:
            return None
        inside = timeline.inside(last)
        threads = inside.threads
        return (inside, threads.last_change()) if threads else None
    inside = timeline.inside(index)
    done = done and min(done, inside.count)
    if inside.threads is None or site.thread is None:
        return (inside, moments.after_step(done)) if done else None
    if not 0 <= site.thread < inside.threads.count:
        raise ValueError("a thread outside its block")
    known = timeline.recording.sites
    lines = inside.instruction.lines
    named = (*inside.instruction.op.sites, *(lines.sites if lines else ()))
    here = [
        each for each in named if (known[each].file, known[each].line) == (site.file, site.line)
    ]
    return inside, _moment_of_thread(inside, inside.threads, site.thread, here, done)


def _moment_of_thread(
    inside: Inside, threads: InnerThreads, thread: int, here: list[int], done: int | None
) -> int:
    """A crash or a barrier is no step of the thread's: `done` counts those of all threads by then.
    `here` are the sites of the line."""
    op = threads.op
    if done:
        stream = op.streams[op.stream_of[done - 1]]
        if stream.size and stream.site in here and op.thread_of[done - 1] == thread:
            return moments.after_step(done)
    following = (done or 0) + 1
    if following <= len(op.stream_of):
        states, sites = threads.states(moments.before_step(following))
        if states[thread] in (State.AT_BARRIER, State.AT_MEETING) and sites[thread] in here:
            return moments.before_step(following)
    rows = inside.lines.rows
    is_place = names_site(rows["kind"]) & (rows["kind"] != Row.ENTER) & (rows["kind"] != Row.RESUME)
    own = np.flatnonzero(is_place & (rows["thread"] == thread) & np.isin(rows["subject"], here))
    behind = own[rows["value"][own] < following]
    nearest = behind[-1:] if len(behind) or done else own[:1]
    return max([OPENING, moments.after_step(done or 0), *inside.at_rows(nearest)])
