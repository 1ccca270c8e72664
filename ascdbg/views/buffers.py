"""Queues, and the map of the focused core's local memory."""

from __future__ import annotations

from typing import NamedTuple

from ascdbg.debugger.debugger import Debugger
from ascdbg.views.recent import last_notes
from ascdbg.views.rows import BUSY, CHANGED, GOOD, HEADING, PLACE, QUIET, Row, nothing, row
from emulator.machine.events import TensorValue, Value
from emulator.machine.profiles import Space

_SLOT_STATES = {
    "free": ("○ free", GOOD),
    "allocated": ("◐ allocated", BUSY),
    "queued": ("● queued", CHANGED),
    "dequeued": ("◑ dequeued", BUSY),
}
_BAR = 24


class NamedRange(NamedTuple):
    space: Space
    start: int
    end: int
    name: str


def _notes(debugger: Debugger, topic: str) -> dict[str, Value]:
    return dict(debugger.timeline.trace(debugger.core, debugger.position).notes.get(topic, {}))


def local_buffers(debugger: Debugger) -> list[NamedRange]:
    """What the focused block has named in its local memories, by address."""
    memories = debugger.recording.memories
    return sorted(
        NamedRange(
            memories[value.memory].space,
            value.address,
            value.address + value.count,
            key.rpartition("@")[0],
        )
        for key, value in _notes(debugger, "buffer").items()
        if isinstance(value, TensorValue) and value.memory in memories
    )


def _examine(space: Space, address: int) -> str:
    return f"x/16xw ${space.name.lower()}[{address:#x}:]"


def queues(debugger: Debugger) -> list[Row]:
    """Each queue's slots: their state, the line that put them in it, and who holds them."""
    declared, slots = _notes(debugger, "queue"), _notes(debugger, "slot")
    if not declared:
        return nothing("no queue has buffers")
    changes, buffers = last_notes(debugger, "slot"), {b.name: b for b in local_buffers(debugger)}
    mutex_of = {
        owner: number
        for number, owner in _notes(debugger, "mutex").items()
        if isinstance(owner, str)
    }
    variables = debugger.viewpoint.variables()
    rows = []
    for queue, description in declared.items():
        rows.append(row((queue, HEADING), (f"  {description}", QUIET)))
        producer, _, consumer = str(description).partition(",")[0].partition("→")
        for slot, state in slots.items():
            if slot.rpartition("[")[0] != queue:
                continue
            word, style = _SLOT_STATES.get(str(state), (str(state), ""))
            _, line, command = changes.get(slot, (None, 0, None))
            facts = []
            if pipe := {"allocated": producer, "dequeued": consumer}.get(str(state)):
                holder = _holder(debugger, variables, buffers.get(slot))
                facts += [f"`{holder}`" * bool(holder), f"held by {pipe}"]
            facts += [f"mutex {mutex_of[slot]}"] if slot in mutex_of else []
            rows.append(
                row(
                    f"  {slot.removeprefix(queue)} ",
                    (f"{word:<12}", style),
                    (f"line {line}  " if line else "", PLACE),
                    command=command,
                    asides=facts,
                )
            )
    return rows


def _holder(debugger: Debugger, variables: dict[str, Value], buffer: NamedRange | None) -> str:
    for name, value in reversed(variables.items()):
        if buffer and isinstance(value, TensorValue) and value.address == buffer.start:
            info = debugger.recording.memories.get(value.memory)
            if info and info.space is buffer.space:
                return name
    return ""


def ub(debugger: Debugger) -> list[Row]:
    """Buffers, queue slots and free space, by address. For a cube core: its own memories."""
    buffers, slots, profile = (
        local_buffers(debugger),
        _notes(debugger, "slot"),
        debugger.launch.profile,
    )
    is_cube = debugger.core >= debugger.launch.product.vector_cores
    rows = []
    for space in sorted({one.space for one in buffers}) or [Space.L1 if is_cube else Space.UB]:
        size = profile.usable(space, debugger.launch.launch.freed_ub)
        reached, free, own = 0, 0, []
        for one in (*(b for b in buffers if b.space is space), NamedRange(space, size, size, "")):
            if one.start > reached:
                free += one.start - reached
                own.append(row((f"{reached:#07x} {one.start - reached:>7,} B  free", QUIET)))
            if one.name:
                state = _SLOT_STATES.get(str(slots.get(one.name)), ("", ""))
                own.append(
                    row(
                        (f"{one.start:#07x} ", PLACE),
                        f"{max(one.end - one.start, 0):>7,} B  {one.name} ",
                        state,
                        (" overlaps" * (one.start < reached), CHANGED),
                        command=_examine(space, one.start),
                    )
                )
            reached = max(reached, one.end)
        used = max(size - free, 0)
        filled = min(-(-used * _BAR // size), _BAR)
        bar = ("█" * filled, BUSY), ("░" * (_BAR - filled), QUIET)
        rows += [row((f"{space.name:<7} ", HEADING), *bar, f" {used:,} of {size:,} B used"), *own]
    return rows
