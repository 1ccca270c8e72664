"""`deadlock`: who waits for what, who should have supplied it, and why that did not happen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from emulator.checks.flags import Flags
from emulator.checks.races import Races
from emulator.isa.sync import CrossCoreSet, CrossCoreWait, Lock, SetFlag, WaitFlag
from emulator.machine.core import Core
from emulator.machine.dcache import LINE
from emulator.machine.findings import FindingSite, at_instruction, at_step
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine
from emulator.machine.profiles import Pipe, Space
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.scheduler import HangObserver
from emulator.machine.sites import KERNEL_EXIT

ROOT, LATE, CYCLE, KNOCK_ON = range(4)
LEDGER = 3


class Stall(NamedTuple):
    rank: int
    """Causes come before their consequences."""
    site: FindingSite
    message: str
    notes: tuple[str, ...] = ()
    help: str = ""


class Deadlock(HangObserver):
    def __init__(self, machine: Machine, flags: Flags, races: Races) -> None:
        self._machine, self._flags, self._races = machine, flags, races
        self._units: dict[int, ScalarUnit] = {}

    def stuck(self, units: list[ScalarUnit]) -> None:
        self._units = {unit.core.index: unit for unit in units}
        stalls = [stall for unit in units for stall in self._stalls(unit)]
        stalls.sort(key=lambda stall: (stall.rank, stall.site.tick))
        groups: dict[object, list[Stall]] = {}
        for stall in stalls:
            groups.setdefault((stall.site.file, stall.site.line, stall.site.pipe), []).append(stall)
        firsts = [group[0] for group in groups.values()]
        notes = [note for s in firsts if s.rank in (stalls[0].rank, CYCLE) for note in s.notes]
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
        if unit.turn.repeats:
            yield self._polling(unit)
        for head in (queue[0] for queue in core.queues if queue):
            op = head.op
            if isinstance(op, WaitFlag):
                stall = self._flag(unit, head, op)
                if stall.rank != KNOCK_ON or head.site.api != KERNEL_EXIT:
                    yield stall
            elif isinstance(op, CrossCoreWait):
                yield self._signal(core, head, op)
            elif isinstance(op, Lock):
                yield self._lock(core, head, op)
            elif op.kind is Kind.THREADS:
                yield from self._spins(head)
            elif head.site.api != KERNEL_EXIT:
                site = at_instruction(head, "the scalar unit waits for every pipe")
                yield Stall(KNOCK_ON, site, "a barrier waits for a pipe that cannot move")

    def _spins(self, call: Instruction) -> Iterator[Stall]:
        from emulator.isa.simt import ThreadCall, name_threads

        assert isinstance(call.op, ThreadCall)
        for site, threads, reads_memory in call.op.stalls:
            verb = ("spin" if reads_memory else "loop") + "s" * (len(threads) == 1)
            label = f"{name_threads(threads)} of block {call.task.block} {verb} here"
            where = at_step(call, label, site, None, int(threads[0]))
            if not reads_memory:
                message = "this loop repeats with the same variables, so it never ends"
                yield Stall(ROOT, where, message, help="make its condition change")
                continue
            message = "this loop polls memory that can no longer change"
            note = "every other thread has ended, spins too, or waits for these"
            remedy = (
                "check who writes it, and what value; "
                "no thread may wait for one that is at a barrier, or in its own warp's shuffle"
            )
            yield Stall(ROOT, where, message, *(self._too_many_blocks() or ((note,), remedy)))

    def _flag(self, unit: ScalarUnit, wait: Instruction, op: WaitFlag) -> Stall:
        core, flag, source, target = unit.core, op.flag, op.source.name, op.target.name
        label = f"{target} waits for {flag}"
        this = f"this is wait {wait.ticket} for {flag} on core {core.index}"
        queue = core.queues[op.source]
        paired = next(
            (s for s in queue if s.op.counter == op.counter and s.ordinal == wait.ticket), None
        )
        if paired and paired.issued < wait.issued:
            label += f", whose set is stuck behind line {queue[0].site.line}"
            return Stall(KNOCK_ON, at_instruction(wait, label), f"{target} waits for {source}")
        notes = list(self._ledger(wait, op))
        remedy = "sets and waits are out of step: check the priming sets, and every branch"
        if wait.ticket == 1:
            remedy = f"set {flag} first; before a loop, prime it once for each buffer"
        if paired:
            notes.append(
                f"{this}; set {wait.ticket} is issued later, at {_place(paired)}, "
                f"and {source} cannot get past line {queue[0].site.line} to reach it"
            )
            message = f"{target} waits for flag {flag}, which can be set only after this wait"
        else:
            sets = core.promised[op.counter]
            last = self._flags.last_set(core.index, op.counter)
            notes.append(
                f"{this}, and the last set was number {sets}, at {_place(last)}"
                if sets and last
                else f"{this}, and {source} was never told to set it"
            )
            if unit.call.site.api != KERNEL_EXIT:
                notes.append(_why_held(unit))
            message = f"{target} waits for flag {flag}, which is never set"
            message += " again" if sets else ""
        if other := self._lookalike(core, op):
            notes.append(f"`{other.op.title}` at line {other.site.line} is never awaited")
            remedy = f"a set and its wait name the same pipes and id; otherwise, {remedy}"
        site = at_instruction(wait, label)
        return Stall(LATE if paired else ROOT, site, message, tuple(notes), remedy)

    def _ledger(self, blocked: Instruction, op: WaitFlag) -> Iterator[str]:
        """The last few waits for the same flag, each with the set that it consumed."""
        recent = [i for i in self._flags.recent(blocked.task.core) if i.op.counter == op.counter]
        sets = {one.ordinal: one for one in recent if one.ordinal}
        for wait in recent:
            if blocked.ticket - LEDGER <= wait.ticket < blocked.ticket and wait.ticket in sets:
                yield (
                    f"wait {wait.ticket} for {op.flag}, at {_place(wait)}, "
                    f"took the set from {_place(sets[wait.ticket])}"
                )

    def _lookalike(self, core: Core, op: WaitFlag) -> Instruction | None:
        """An unawaited set that differs from a flag in just its id, or in just one pipe."""
        for other in reversed(self._flags.recent(core.index)):
            if isinstance(other.op, SetFlag) and other.ordinal > core.tickets[other.op.counter]:
                same = sum(a == b for a, b in zip(other.op.flag, op.flag, strict=True))
                if same == 2 or other.op.flag == (op.target, op.source, op.id):
                    return other
        return None

    def _lock(self, core: Core, lock: Instruction, op: Lock) -> Stall:
        queued = (one for queue in core.queues for one in queue if one.op.counter == op.counter)
        unlock = min((one for one in queued if one.ordinal), key=lambda one: one.ordinal)
        line, pipe = unlock.site.line, unlock.op.pipe.name
        label = f"{op.pipe.name} waits for mutex {op.id}; {pipe} cannot reach line {line}'s unlock"
        return Stall(KNOCK_ON, at_instruction(lock, label), f"mutex {op.id} is never unlocked")

    def _signal(self, core: Core, wait: Instruction, op: CrossCoreWait) -> Stall:
        machine = self._machine
        assert machine.launch is not None
        is_barrier = wait.site.role == "all_cores"
        flag = f"cross-core flag {op.id}"
        site = at_instruction(wait, f"waits for {'the others' if is_barrier else flag}")
        message = f"`{wait.site.api}` waits for cores that never arrive"
        if op.mode == 0 and (too_many := self._too_many_blocks()):
            return Stall(ROOT, site, message, *too_many)
        missing = set()
        for other in (c for c in machine.cores.values() if c.task):
            for number in {op.id, op.id % 16, op.id % 16 + 16}:
                parties = CrossCoreSet(op.on, op.mode, number).parties(other)
                supplies = core.index in parties.receivers and parties.counter == op.counter
                if supplies and not other.arrivals[op.mode * 64 + number]:
                    missing.add(other.index)
        ended = sorted(missing - self._units.keys())
        held = sorted(missing & self._units.keys())
        act = "reaching it" if is_barrier else f"setting {flag}"
        notes = [f"{_cores(ended)} ended without {act}"] if ended else []
        if held:
            line = self._units[held[0]].call.site.line
            notes.append(f"{_cores(held)} stopped at line {line} before {act}")
        remedy = "every core that takes part must make the same calls, in the same order"
        if not missing:
            notes.append(f"this launch has no core that could answer in mode {op.mode}")
            remedy = "that needs a kernel type with both cube and vector cores"
        return Stall(CYCLE if held else ROOT, site, message, tuple(notes), remedy)

    def _too_many_blocks(self) -> tuple[tuple[str], str] | None:
        """A note and a remedy, if some blocks cannot start until others end."""
        launch = self._machine.launch
        assert launch is not None
        slots = launch.slots(self._machine.product)
        note = f"{launch.blocks} blocks were launched, but only {slots} run at once"
        return ((note,), f"launch at most {slots} blocks") if launch.blocks > slots else None

    def _polling(self, unit: ScalarUnit) -> Stall:
        read = unit.last_read
        if read is None or not unit.loops.polled:
            message = "this loop repeats with the same variables, so it never ends"
            return Stall(ROOT, unit.here("loops here"), message, help="make its condition change")
        poll = self._races.last_polls.get(unit.core.index)
        if poll and poll.task is unit.task and read.operands[0][0].memory.space is not Space.GM:
            read = poll  # The copy that fetches what the scalar unit looks at.
        buffer, address = read.operands[read.op.reads[0].operand]
        site, key = at_instruction(read, "polls here"), (buffer.memory, address - address % LINE)
        in_memory = buffer.memory.read(address, len(read.result or b""))
        is_cached = getattr(read.op, "cached", False) and key in unit.core.dcache.lines
        if is_cached and in_memory != read.result:
            return Stall(
                ROOT,
                site,
                f"this loop polls a stale copy of `{buffer.name}` in the DCache: it lacks a dcci",
                ("memory already holds a newer value",),
                "dcci the flag's line before each load, or read it past the DCache",
            )
        who = "this loop" if is_cached else f"`{read.site.api}`"
        message = f"{who} polls `{buffer.name}`, which can no longer change"
        remedy = "dcci the line after the store"
        if is_cached and read.site.never_invalidates:
            remedy += ", and before each load"
        for other in self._machine.cores.values():
            line = other.dcache.lines.get(key)
            if other is not unit.core and line and line.dirty:
                note = f"core {other.index} stored to it, but the line is still in its DCache"
                return Stall(ROOT, site, message, (note,), remedy)
        if too_many := self._too_many_blocks():
            return Stall(ROOT, site, message, *too_many)
        note = "every other core has ended or is blocked"
        return Stall(CYCLE, site, message, (note,), "check which core writes it, and what value")


def _why_held(unit: ScalarUnit) -> str:
    depths, queues = unit.profile.queue_depths, unit.core.queues
    full = [pipe.name for pipe in unit.core.pipes[1:] if len(queues[pipe]) >= depths[pipe]]
    why = f", since the queue of {full[0]} is full" if full and not queues[Pipe.S] else ""
    return f"the scalar unit is held at line {unit.call.site.line}{why}, and issues no later set"


def _place(instruction: Instruction) -> str:
    iteration = f" (iteration {instruction.iteration})" if instruction.iteration else ""
    return f"line {instruction.site.line}{iteration}"


def _cores(indexes: list[int]) -> str:
    if len(indexes) == 1:
        return f"core {indexes[0]}"
    if len(indexes) > 2 and indexes[-1] - indexes[0] == len(indexes) - 1:
        return f"cores {indexes[0]} to {indexes[-1]}"
    return f"cores {', '.join(map(str, indexes[:8]))}{', …' if len(indexes) > 8 else ''}"
