"""A core's state as plain data, and back."""

from __future__ import annotations

from collections.abc import Callable

from emulator.history.schema import CoreState
from emulator.machine.core import Core
from emulator.machine.dcache import CacheLine
from emulator.machine.memory import Memory


def state_of(core: Core) -> CoreState:
    """Everything but the instructions that the core holds."""
    counters = core.promised, core.completed, core.tickets, core.arrivals
    promised, completed, tickets, arrivals = (
        {key: count for key, count in sorted(counter.items()) if count} for counter in counters
    )
    lines = core.dcache.lines.items()
    return CoreState(
        core.task,
        core.registers,
        promised,
        completed,
        tickets,
        arrivals,
        sorted(core.early_unlocks),
        [(memory.id, at, bytes(line.data), line.dirty) for (memory, at), line in lines],
        sorted((memory.id, at) for memory, at in core.dcache.touched_by_atomics),
    )


def restore(core: Core, state: CoreState, memory_of: Callable[[int], Memory]) -> None:
    """Fills a new core."""
    core.task, core.registers = state.task, state.registers
    core.promised.update(state.promised)
    core.completed.update(state.completed)
    core.tickets.update(state.tickets)
    core.arrivals.update(state.arrivals)
    core.early_unlocks.update(state.early_unlocks)
    for memory, at, data, dirty in state.dcache:
        core.dcache.lines[memory_of(memory), at] = CacheLine(bytearray(data), dirty)
    core.dcache.touched_by_atomics = {(memory_of(m), at) for m, at in state.touched_by_atomics}
