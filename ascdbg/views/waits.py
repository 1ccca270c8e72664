"""What a blocked instruction waits for, and who should supply it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ascdbg.text import ranges
from ascdbg.views.rows import origin
from emulator.history.timeline import Timeline
from emulator.isa.sync import CrossCoreSet, CrossCoreWait, Lock, WaitFlag
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe


class Need(NamedTuple):
    what: str
    why: str
    supplier: Instruction | None = None
    """The queued instruction that will meet it."""
    delay: str = ""
    """What keeps the supplier."""


def queued(core: Core) -> Iterator[Instruction]:
    return (instruction for queue in core.queues for instruction in queue)


def is_blocked(core: Core, instruction: Instruction) -> bool:
    return not instruction.op.ready(core, instruction)


def need_of(timeline: Timeline, core: Core, blocked: Instruction) -> Need:
    op = blocked.op
    if isinstance(op, CrossCoreWait):
        senders = _silent_senders(timeline, core, op)
        why = f"not yet set by core {ranges(senders)}" if senders else "no core can set it"
        return Need(f"signal {blocked.ticket} of cross-core flag {op.id}", why)
    if not isinstance(op, WaitFlag | Lock):
        busy = [pipe.name for pipe in Pipe if pipe is not Pipe.S and core.queues[pipe]]
        return Need("every pipe to drain", f"still busy: {', '.join(busy)}")
    suppliers = (
        one
        for one in queued(core)
        if one.op.counter == op.counter and 0 < one.ordinal <= blocked.ticket
    )
    supplier = max(suppliers, key=lambda one: one.ordinal, default=None)
    if isinstance(op, WaitFlag):
        what = f"set {blocked.ticket} from {op.source.name}"
    else:
        what = f"unlock {op.id}" + (f" from {supplier.op.pipe.name}" if supplier else "")
    if supplier is None:
        return Need(what, f"not issued: only {core.promised[op.counter]} so far")
    head = core.queues[supplier.op.pipe][0]
    behind = "next to run" if head is supplier else f"behind {head.op.title}"
    return Need(what, f"at {origin(supplier)}", supplier, behind)


def _silent_senders(timeline: Timeline, core: Core, op: CrossCoreWait) -> list[int]:
    others = (timeline.core(index) for index in timeline.active_cores())
    return [
        other.index
        for other in others
        if other.task
        for number in {op.id, op.id % 16, op.id % 16 + 16}
        for _, receivers, counter in [CrossCoreSet(op.on, op.mode, number).parties(other)]
        if core.index in receivers and counter == op.counter
        if not other.arrivals.get(op.mode * 64 + number)
    ]
