"""The queues of the focused core, and a line for every core."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.motions import last_issued
from ascdbg.text import ranges
from ascdbg.views.recent import has_returned
from ascdbg.views.rows import (
    BAD,
    BUSY,
    GOOD,
    HEADING,
    PLACE,
    QUIET,
    Part,
    Row,
    go_to_issue,
    origin,
    row,
)
from ascdbg.views.waits import is_blocked, need_of
from emulator.history.timeline import Timeline
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe
from emulator.machine.sites import KERNEL_EXIT, Site

_ORIGIN_WIDTH = 11


def pipes(debugger: Debugger, most: int = 3) -> list[Row]:
    """Each pipe's queue, head first, and what a blocked head waits for."""
    timeline = debugger.settle()
    core, subject = timeline.core(debugger.core), debugger.stop.subject
    if most < 2:
        return [one for pipe in core.pipes for one in _head_rows(debugger, core, pipe, most > 0)]
    rows = []
    for pipe in core.pipes:
        queue = _shown_queue(core, pipe)
        rows.append(row((f"{pipe.name:<5}", HEADING), *_pipe_state(debugger, core, pipe)))
        hidden = 0
        for place, instruction in enumerate(queue):
            is_subject = subject is not None and subject.issued == instruction.issued
            if place >= most and not is_subject and len(queue) > most + 1:
                hidden += 1
                continue
            rows.append(_queued_row(instruction, is_subject))
            if not place and is_blocked(core, instruction):
                rows += _need_rows(timeline, core, instruction)
        rows += [row((f"   … {hidden} more", QUIET))] * bool(hidden)
    return rows


def _is_exiting(core: Core) -> bool:
    """Whether the scalar unit has run the whole kernel, and only waits for the other pipes."""
    queue = core.queues[Pipe.S]
    return bool(queue) and queue[0].site.api == KERNEL_EXIT


def _shown_queue(core: Core, pipe: Pipe) -> Sequence[Instruction]:
    return () if pipe is Pipe.S and _is_exiting(core) else core.queues[pipe]


def _head_rows(debugger: Debugger, core: Core, pipe: Pipe, has_room: bool) -> Iterator[Row]:
    """The head alone, for a pane with two or three rows to a pipe."""
    name, queue = (f"{pipe.name:<5}", HEADING), _shown_queue(core, pipe)
    if not queue:
        yield row(name, *_pipe_state(debugger, core, pipe))
        return
    head, blocked = queue[0], is_blocked(core, queue[0])
    yield row(
        name,
        ("■ ", BAD) if blocked else ("▶ ", GOOD),
        (f"{origin(head):<{_ORIGIN_WIDTH}} ", PLACE),
        head.op.title,
        command=go_to_issue(head),
        asides=[f"+{len(queue) - 1} queued" * (len(queue) > 1)],
    )
    if blocked:
        yield from _need_rows(debugger.timeline, core, head, has_room)


def _pipe_state(debugger: Debugger, core: Core, pipe: Pipe) -> list[Part]:
    queue = _shown_queue(core, pipe)
    if not queue and pipe is Pipe.S:
        if site := scalar_site(debugger, core):
            return [("▶ at ", GOOD), (site.place, PLACE)]
        return [
            _outside_state(debugger, core),
            (", until the pipes drain" * any(core.queues), QUIET),
        ]
    if not queue:
        return [("○ idle", QUIET)]
    state = ("■ blocked", BAD) if is_blocked(core, queue[0]) else ("▶ ready", GOOD)
    depth = core.machine.profile.queue_depths[pipe]
    return [state] if pipe is Pipe.S else [state, (f"  {len(queue)}/{depth} queued", QUIET)]


def scalar_site(debugger: Debugger, core: Core) -> Site | None:
    """None unless the scalar unit is inside the kernel."""
    frames = debugger.timeline.trace(core.index, debugger.position).frames
    if not frames or has_returned(debugger, core.index) or _is_exiting(core):
        return None
    return debugger.recording.sites[frames[-1].line]


def has_issued(debugger: Debugger, core: Core) -> bool:
    """Anything for its present block."""
    last = core.task and last_issued(debugger.timeline, core.index, debugger.position)
    return bool(last and core.task and last.task.id == core.task.id)


def _outside_state(debugger: Debugger, core: Core) -> Part:
    # In a launch of SIMT threads, the scalar unit runs no line.
    if not debugger.timeline.trace(core.index, debugger.position).has_run:
        if core.queues[Pipe.V]:
            return "… in its threads", BUSY
        if not has_issued(debugger, core):
            return "○ not begun", QUIET
    return ("… at exit", BUSY) if any(core.queues) else ("✓ finished", QUIET)


def _queued_row(instruction: Instruction, is_subject: bool) -> Row:
    return row(
        (" > " if is_subject else "   ", HEADING),
        (f"{origin(instruction):<{_ORIGIN_WIDTH}} ", PLACE),
        (instruction.op.title, HEADING if is_subject else ""),
        command=go_to_issue(instruction),
    )


def _need_rows(
    timeline: Timeline, core: Core, blocked: Instruction, has_room: bool = True
) -> list[Row]:
    need = need_of(timeline, core, blocked)
    command = go_to_issue(need.supplier) if need.supplier else None
    what = f"     waits for {need.what}", "red"
    if not has_room:
        return [row(what, command=command, asides=[need.why, need.delay])]
    why = f"     └ {need.why}", QUIET if need.supplier else "red"
    return [row(what, command=command), row(why, command=command, asides=[need.delay])]


def cores(debugger: Debugger) -> list[Row]:
    """Every core of the launch. Neighbours in the same state share a row."""
    timeline = debugger.settle()
    states = [
        (timeline.core(index), list(_core_state(debugger, timeline.core(index))))
        for index in timeline.active_cores()
    ]
    rows, has_cubes = [], any(core.is_cube for core, _ in states)
    for (is_focused, is_cube, state), same in groupby(
        states, lambda pair: (pair[0].index == debugger.core, pair[0].is_cube, pair[1])
    ):
        members = [core for core, _ in same]
        blocks = ranges({core.task.block for core in members if core.task})
        name = f"{'>' if is_focused else ' '}core {ranges(core.index for core in members):<5}"
        rows.append(
            row(
                (name, HEADING if is_focused else ""),
                (" AIC " if is_cube else " AIV " if has_cubes else " ", QUIET),
                *state,
                command=f"core {members[0].index}",
                asides=[f"block {blocks}" * bool(blocks)],
            )
        )
    return rows


def _core_state(debugger: Debugger, core: Core) -> Iterator[Part]:
    site = scalar_site(debugger, core)
    yield (f"line {site.line}", PLACE) if site else _outside_state(debugger, core)
    for pipe in core.pipes:
        if queue := _shown_queue(core, pipe):
            blocked = is_blocked(core, queue[0])
            yield (f" ■{pipe.name}", BAD) if blocked else (f" ▶{pipe.name}", GOOD)
