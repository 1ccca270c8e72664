"""The focused core's mutexes."""

from __future__ import annotations

from ascdbg.debugger.debugger import Debugger
from ascdbg.views.recent import last_notes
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
    nothing,
    origin,
    row,
)
from ascdbg.views.waits import is_blocked, queued
from emulator.isa.sync import MUTEX_IDS, Lock
from emulator.machine.core import FIRST_MUTEX_COUNTER, Core
from emulator.machine.instruction import Instruction


def mutexes(debugger: Debugger, most: int = 3) -> list[Row]:
    """Each id in use: who allocated it, who holds it, and who waits, in the order of granting."""
    timeline = debugger.settle()
    core = timeline.core(debugger.core)
    owners = dict(timeline.trace(debugger.core, debugger.position).notes.get("mutex", {}))
    allocations = last_notes(debugger, "mutex")
    locks = sorted(
        (one for one in queued(core) if isinstance(one.op, Lock) and one.op.blocking),
        key=lambda one: one.issued,
    )
    rows = []
    for number in range(MUTEX_IDS):
        counter, holder = FIRST_MUTEX_COUNTER + number, core.holders.get(number)
        waiters = [one for one in locks if one.op.counter == counter]
        if not (holder or waiters or core.promised.get(counter) or str(number) in owners):
            continue
        state: list[Part] = [("○ free", GOOD)]
        if holder:
            state = [(f"● held by {holder.op.pipe.name} ", BUSY), (origin(holder), PLACE)]
        noted, owner = allocations.get(str(number)), owners.get(str(number))
        name = noted.value if noted else owner
        release = "id given back" if holder or waiters else "released"
        facts = [
            f"{len(waiters)} waiting" * bool(waiters and not most),
            f"`{name}`" * bool(name),
            # The scalar unit runs ahead, and may release an id whose locks are still queued.
            release if noted and not owner else "",
            f"from line {noted.line}" if noted else "",
        ]
        command = go_to_issue(holder) if holder else noted.command if noted else None
        rows.append(row((f"mutex {number:<2} ", HEADING), *state, command=command, asides=facts))
        shown = waiters[:most]
        rows += [_waiter(core, one, len(waiters[most:]) * (one is shown[-1])) for one in shown]
    if rows or "mutex" in debugger.launch.profile.features:
        return rows or nothing("no mutex is in use")
    return nothing(f"{debugger.launch.profile.name} has no mutexes: see `info flags`")


def _waiter(core: Core, lock: Instruction, more: int) -> Row:
    pipe = lock.op.pipe
    if core.queues[pipe][0] is not lock:
        state = (f"· {pipe.name} queued", QUIET)
    else:
        state = (
            (f"■ {pipe.name} waits", BAD)
            if is_blocked(core, lock)
            else (f"▶ {pipe.name} is next", GOOD)
        )
    place, rest = (origin(lock), PLACE), f"  +{more} more" * bool(more)
    return row("   ", state, " ", place, (rest, QUIET), command=go_to_issue(lock))
