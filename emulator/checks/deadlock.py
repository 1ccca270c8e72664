"""`deadlock`: who waits for what, who should have supplied it, and why that did not happen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from emulator.checks.flags import Flags
from emulator.isa.sync import CrossCoreSet, CrossCoreWait, Lock, WaitFlag
from emulator.machine.core import Core
from emulator.machine.dcache import LINE
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine, Observer
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.sites import KERNEL_EXIT

ROOT, CYCLE, KNOCK_ON = range(3)


class Stall(NamedTuple):
    rank: int
    """Causes come before their consequences."""
    site: FindingSite
    message: str
    notes: tuple[str, ...] = ()
    help: str = ""


class Deadlock(Observer):
    def __init__(self, machine: Machine, flags: Flags) -> None:
        self._machine, self._flags = machine, flags
        self._units: dict[int, ScalarUnit] = {}

    def stuck(self, units: list[ScalarUnit]) -> None:
        self._units = {unit.core.index: unit for unit in units}
        stalls = sorted((s for unit in units for s in self._stalls(unit)), key=lambda s: s.rank)
        groups: dict[object, list[Stall]] = {}
        for stall in stalls:
            groups.setdefault((stall.site.file, stall.site.line, stall.site.pipe), []).append(stall)
        firsts = [group[0] for group in groups.values()]
        notes = [note for stall in firsts for note in stall.notes]
        cores = sorted(self._units)
        if len(cores) > 1:
            notes.append(f"{_cores(cores)} cannot move")
        self._machine.findings.report(
            "deadlock",
            stalls[0].message,
            [stall.site for stall in firsts],
            cause=self._machine.tick,
            notes=list(dict.fromkeys(notes)),
            help=stalls[0].help,
        )
        self._units = {}

    def _stalls(self, unit: ScalarUnit) -> Iterator[Stall]:
        core = unit.core
        if unit.repeats:
            yield self._polling(unit)
        for head in (queue[0] for queue in core.queues if queue):
            op = head.op
            if isinstance(op, WaitFlag):
                yield self._flag(unit, head, op)
            elif isinstance(op, CrossCoreWait):
                yield self._signal(core, head, op)
            elif isinstance(op, Lock):
                yield self._lock(core, head, op)
            elif head.site.api != KERNEL_EXIT:
                site = at_instruction(head, "the scalar unit waits for every pipe")
                yield Stall(KNOCK_ON, site, "a barrier waits for a pipe that cannot move")

    def _flag(self, unit: ScalarUnit, wait: Instruction, op: WaitFlag) -> Stall:
        core, flag = unit.core, op.flag
        site = at_instruction(wait, f"{op.target.name} waits for {flag}")
        sets = core.promised[op.counter]
        if sets >= wait.ticket:
            blocker = core.queues[op.source][0]
            note = (
                f"the set of {flag} is queued on {op.source.name}, "
                f"behind `{blocker.op.title}` from line {blocker.site.line}"
            )
            message = f"{op.target.name} and {op.source.name} wait for each other"
            return Stall(
                CYCLE,
                site,
                message,
                (note,),
                "issue each set before the wait that its pipe blocks on",
            )
        last = self._flags.last_set(core.index, op.counter)
        if sets and last:
            ledger = f"only {sets} sets were issued, the last at line {last.site.line}"
            remedy = "sets and waits are out of step: check the priming sets, and every branch"
        else:
            ledger = f"{op.source.name} was never told to set it"
            remedy = f"set {flag} first; before a loop, prime it once for each buffer"
        notes = [f"this is wait {wait.ticket} for {flag} on core {core.index}, and {ledger}"]
        notes += self._lookalike(core, op)
        if unit.call.site.api != KERNEL_EXIT:
            notes.append(
                f"the scalar unit is held at line {unit.call.site.line} and issues no more"
            )
        message = f"{op.target.name} waits for flag {flag}, which is never set"
        return Stall(ROOT, site, message, tuple(notes), remedy)

    def _lookalike(self, core: Core, op: WaitFlag) -> Iterator[str]:
        for other in reversed(self._flags.recent(core.index)):
            counter = other.op.counter
            unused = other.ordinal > core.tickets[counter] and counter != op.counter
            if other.op.kind is Kind.SET_FLAG and unused:
                yield f"`{other.op.title}` at line {other.site.line} is never awaited"
                return

    def _lock(self, core: Core, lock: Instruction, op: Lock) -> Stall:
        site = at_instruction(lock, f"{op.pipe.name} waits for mutex {op.id}")
        queued = (one for queue in core.queues for one in queue if one.op.counter == op.counter)
        unlock = min((one for one in queued if one.ordinal), key=lambda one: one.ordinal)
        line, pipe = unlock.site.line, unlock.op.pipe.name
        note = f"mutex {op.id} awaits the unlock from line {line}, and {pipe} is blocked"
        return Stall(KNOCK_ON, site, f"mutex {op.id} is never unlocked", (note,))

    def _signal(self, core: Core, wait: Instruction, op: CrossCoreWait) -> Stall:
        machine = self._machine
        assert machine.launch is not None
        site = at_instruction(wait, f"waits for cross-core flag {op.id}")
        message = f"`{wait.site.api}` waits for cores that never arrive"
        slots = machine.launch.slots(machine.profile)
        if op.mode == 0 and machine.launch.blocks > slots:
            note = f"{machine.launch.blocks} blocks were launched, but only {slots} run at once"
            return Stall(ROOT, site, message, (note,), f"launch at most {slots} blocks")
        missing = set()
        for other in (c for c in machine.cores.values() if c.task):
            for number in {op.id, op.id % 16, op.id % 16 + 16}:
                parties = CrossCoreSet(op.on, op.mode, number).parties(other)
                supplies = core.index in parties.receivers and parties.counter == op.counter
                if supplies and not other.arrivals[op.mode * 64 + number]:
                    missing.add(other.index)
        ended = sorted(missing - self._units.keys())
        held = sorted(missing & self._units.keys())
        notes = [f"{_cores(ended)} ended without setting cross-core flag {op.id}"] if ended else []
        if held:
            line = self._units[held[0]].call.site.line
            notes.append(
                f"{_cores(held)} should set cross-core flag {op.id}, but stopped at line {line}"
            )
        if not missing:
            notes.append(f"this launch has no core that could set it in mode {op.mode}")
        remedy = "every core that takes part must make the same calls, in the same order"
        return Stall(CYCLE if held else ROOT, site, message, tuple(notes), remedy)

    def _polling(self, unit: ScalarUnit) -> Stall:
        read = unit.last_read
        if read is None or not unit.polled:
            message = "this loop repeats with the same variables, so it never ends"
            return Stall(ROOT, unit.here("loops here"), message, help="make its condition change")
        buffer, address = read.operands[0]
        site, key = at_instruction(read, "polls here"), (buffer.memory, address - address % LINE)
        in_memory = buffer.memory.read(address, len(read.result or b""))
        if key in unit.core.dcache.lines and in_memory != read.result:
            return Stall(
                ROOT,
                site,
                f"this loop polls a stale copy of `{buffer.name}` in the DCache: it lacks a dcci",
                ("memory already holds a newer value",),
                "dcci the flag's line before each load, or read it past the DCache",
            )
        message = f"this loop polls `{buffer.name}`, which can no longer change"
        for other in self._machine.cores.values():
            line = other.dcache.lines.get(key)
            if other is not unit.core and line and line.dirty:
                note = f"core {other.index} stored to it, but the line is still in its DCache"
                return Stall(ROOT, site, message, (note,), "dcci the line after the store")
        note = "every other core has ended or is blocked"
        return Stall(CYCLE, site, message, (note,), "check which core writes it, and what value")


def _cores(indexes: list[int]) -> str:
    if len(indexes) == 1:
        return f"core {indexes[0]}"
    if len(indexes) > 2 and indexes[-1] - indexes[0] == len(indexes) - 1:
        return f"cores {indexes[0]} to {indexes[-1]}"
    return f"cores {', '.join(map(str, indexes[:8]))}{', …' if len(indexes) > 8 else ''}"
