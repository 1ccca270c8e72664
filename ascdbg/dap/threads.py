"""An editor's threads: the cores, and the SIMT threads of the one that is stopped in a function."""

from __future__ import annotations

from ascdbg.dap.wire import Body
from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.threads import groups
from emulator.isa.simt import WARP

MOST_GROUPS = 32
"""Besides the focused thread's warp."""
_CORE_BITS = 12


def id_of(core: int, thread: int | None = None) -> int:
    """Editors take 0 for no thread."""
    return core + 1 if thread is None else core + 1 << _CORE_BITS | thread


def named_by(thread_id: int) -> tuple[int, int | None]:
    """A core, and perhaps one of its SIMT threads, listed or not."""
    high, low = divmod(thread_id, 1 << _CORE_BITS)
    return (high - 1, low) if high else (low - 1, None)


def focused_id(debugger: Debugger) -> int:
    return id_of(debugger.core, debugger.viewpoint.thread)


def threads(debugger: Debugger) -> list[Body]:
    launch, listed = debugger.launch, list[Body]()
    for core in debugger.timeline.cores_of(launch):
        is_cube = core >= launch.product.vector_cores
        listed.append({"id": id_of(core), "name": f"core {core}{' (cube)' if is_cube else ''}"})
        with debugger.looking_at(core) as at:
            listed += _simt_threads(at)
    return listed


def _simt_threads(at: Viewpoint) -> list[Body]:
    """Editors ask each thread for its stack, so a group of like ones is listed as its first."""
    if at.thread is None:
        return []
    first = at.thread // WARP * WARP
    warp = range(first, first + WARP)
    every = groups(at, warp)
    others = [group for group in every if group.threads[0] not in warp][:MOST_GROUPS]
    return [
        {
            "id": id_of(at.core, group.threads[0]),
            "name": f"core {at.core}, thread{'s' * bool(group.threads[1:])} {group.numbers}: "
            + group.state,
        }
        for group in every
        if group.threads[0] in warp or group in others
    ]
