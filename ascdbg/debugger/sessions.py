"""Opening, saving and branching a session."""

from __future__ import annotations

import tempfile
from pathlib import Path

from msgspec import structs
from msgspec.structs import replace

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.displays import MAX_DISPLAYS
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.motions import go_to_tick
from ascdbg.debugger.specs import restore_breakpoint
from ascdbg.debugger.stops import Reason, Stop, cursor_at, position_of, stop_inside
from emulator.history.branch import BranchError, branch
from emulator.history.recording import untrusted
from emulator.history.schema import Bookmark, Session
from emulator.history.timeline import Timeline
from emulator.machine.profiles import Pipe

MAX_SAVED = 10_000
"""Breakpoints, bookmarks or commands in a session."""
_BRANCH_IN_MEMORY = 16 << 20


def begin(debugger: Debugger) -> None:
    """Start, and in a replay go on to where the author stopped."""
    debugger.start()
    session = debugger.recording.session
    if session is None:
        return
    with untrusted():
        if max(map(len, (session.breakpoints, session.bookmarks, session.commands))) > MAX_SAVED:
            raise ValueError(f"over {MAX_SAVED:,} breakpoints, bookmarks or commands")
        for cursor in (session.cursor, *(mark.cursor for mark in session.bookmarks.values())):
            if not cursor_at(1) <= cursor <= cursor_at(debugger.recording.events):
                raise ValueError("a position outside the run")
        for settings in session.breakpoints:
            restore_breakpoint(debugger, structs.replace(settings))
        debugger.bookmarks, debugger.catches = dict(session.bookmarks), session.catches
        debugger.commands = list(session.commands)
        if len(session.displays) > MAX_DISPLAYS:
            raise ValueError(f"over {MAX_DISPLAYS} displays")
        debugger.displays = {display.number: display for display in session.displays}
        debugger.displays_made = max(debugger.displays, default=0)
    saved_at = Bookmark(
        session.cursor, session.core, "", session.subject, session.moment, session.thread
    )
    _arrive_at(debugger, saved_at, "start", "where it was saved")


def _arrive_at(debugger: Debugger, mark: Bookmark, reason: Reason, why: str) -> Stop:
    if mark.moment:
        with untrusted():
            inside = debugger.timeline.inside(position_of(mark.cursor))
            if not inside.has(mark.moment):
                raise ValueError("a position outside its instruction")
            if mark.thread not in (None, *range(inside.threads.count if inside.threads else 0)):
                raise ValueError("a thread outside its block")
        return debugger.arrive(
            replace(
                stop_inside(reason, inside, mark.moment, why), core=mark.core, thread=mark.thread
            )
        )
    subject = debugger.timeline.instruction_at(mark.subject) if mark.subject else None
    return debugger.arrive(Stop(reason, mark.cursor, mark.core, why, subject))


def go_to_bookmark(debugger: Debugger, name: str) -> Stop:
    if name not in debugger.bookmarks:
        leave_branch(debugger)
    mark = debugger.bookmarks[name]
    why = f"bookmark {name}{f': {mark.note}' if mark.note else ''}"
    return _arrive_at(debugger, mark, "step", why)


def save(debugger: Debugger, path: Path) -> None:
    here = debugger.bookmark()
    session = Session(
        here.cursor,
        here.core,
        [breakpoint.settings for breakpoint in debugger.breakpoints.values()],
        debugger.bookmarks,
        debugger.commands[-MAX_SAVED:],
        debugger.catches,
        here.subject,
        list(debugger.displays.values()),
        here.moment,
        here.thread,
    )
    debugger.recording.save(path, session)
    debugger.has_unsaved_run = False


def run_pipe_first(debugger: Debugger, pipe: Pipe) -> Stop:
    """Execute the head of a pipe of the focused core now. If the log did not, that is a branch."""
    if debugger.stop.moment:
        raise CommandError("no other pipe moves inside a function: `land` or `goto` leaves it")
    timeline, tick = debugger.settle(), debugger.tick
    core = timeline.core(debugger.core)
    queue = core.queues[pipe]
    if queue and not queue[0].op.ready(core, queue[0]):
        raise CommandError(f"{pipe.name} is blocked on `{queue[0].op.title}`")
    if tick < debugger.recording.ticks or debugger.grow():
        following = timeline.instruction_at(tick + 1) if tick < debugger.recording.ticks else None
        if following and following.task.core == core.index:
            acts = Pipe.S if following.issued == tick + 1 else following.op.pipe
            if acts is pipe:
                return go_to_tick(debugger, tick + 1)
    if not queue:
        busy = ", ".join(one.name for one in Pipe if one and core.queues[one]) or "none"
        raise CommandError(
            f"{pipe.name} of core {core.index} has nothing queued; busy pipes: {busy}"
        )
    first, span = queue[0], debugger.launch
    while span.completed is None and debugger.grow():
        pass
    file = tempfile.SpooledTemporaryFile(_BRANCH_IN_MEMORY)  # noqa: SIM115 - the recording's own
    try:
        branched = branch(timeline, debugger.position, first, file)
    except BranchError as error:
        raise CommandError(str(error)) from None
    if debugger.trunk:
        debugger.recording.close()
    else:
        debugger.trunk, debugger.trunk_bookmarks = (timeline, debugger.stop), debugger.bookmarks
    marks = debugger.bookmarks.items()
    debugger.bookmarks = {k: v for k, v in marks if position_of(v.cursor) <= debugger.position}
    debugger.recording, debugger.timeline = branched, Timeline(branched)
    return go_to_tick(debugger, tick + 1)


def leave_branch(debugger: Debugger) -> Stop:
    if debugger.trunk is None:
        raise CommandError("this is the original run; `stepi PIPE` starts a branch")
    debugger.recording.close()
    (debugger.timeline, stop), debugger.trunk = debugger.trunk, None
    debugger.recording = debugger.timeline.recording
    debugger.bookmarks, debugger.trunk_bookmarks = debugger.trunk_bookmarks, {}
    debugger.stop = stop
    return debugger.arrive(stop)
