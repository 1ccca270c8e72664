"""`dcache-stale` and `dcache-lost-write`, judged as if eviction could come at any time or never."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct, field

from emulator.checks.cells import Cell
from emulator.checks.clocks import knows
from emulator.checks.races import Races
from emulator.checks.shadow import NewWrites
from emulator.isa.debugging import DebugBarrier
from emulator.isa.scalar import CacheFlush, ScalarAccess, Store
from emulator.isa.sync import BarrierAll, DataBarrier
from emulator.machine.core import Core
from emulator.machine.dcache import LINE, LineKey, lines_of
from emulator.machine.dtypes import UINT8
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Access, Instruction, Kind, Task
from emulator.machine.launch import LaunchEnded
from emulator.machine.layout import Layout, common_bytes, packed
from emulator.machine.machine import Machine
from emulator.machine.memory import NEVER, Memory
from emulator.machine.profiles import Pipe
from emulator.machine.scalar_runs import RunObserver, Series
from emulator.machine.sites import KERNEL_EXIT

WHOLE_LINE = packed(UINT8, LINE)
MOST_STALE_POLLS = 2000
"""After so many, a loop counts as hung even if its variables still change."""
MOST_DIRTIERS = 128
"""More blocks than run at once. A store to the same line has been compared with older ones."""


class Stay(Struct, eq=False):
    """A line's time in one DCache, from the access that fetched it to the dcci that drops it."""

    fetched: Instruction
    stores: dict[int, Instruction] = field(default_factory=dict)
    """The last store to each address."""
    stale_polls: int = 0
    flushed: Instruction | None = None
    landed: int = NEVER
    """When the barrier after the dcci was issued; only then is the line known to be in memory."""

    def is_visible_to(self, later: Instruction) -> bool:
        return knows(later, self.fetched.task, Pipe.S, self.landed)

    def remedy(self) -> str:
        if self.flushed is None or self.flushed.site.api == KERNEL_EXIT:
            return "after the store, dcci its line and then issue a data sync barrier (DSB)"
        if self.landed == NEVER:
            return f"the dcci at line {self.flushed.site.line} needs a DSB after it"
        return (
            f"synchronise after the dcci at line {self.flushed.site.line} and its DSB, not before"
        )


class Cache(Struct):
    """One task's view of its DCache."""

    lines: dict[LineKey, Stay] = field(default_factory=dict)
    in_flight: list[Stay] = field(default_factory=list)
    """Dirty lines between their dcci and the next barrier."""

    def fetch(self, instruction: Instruction, key: LineKey) -> Stay:
        if key not in self.lines:
            self.lines[key] = Stay(instruction)
        return self.lines[key]

    def land(self, barrier: Instruction) -> None:
        for stay in self.in_flight:
            stay.landed = barrier.issued
        self.in_flight.clear()


class Coherence(RunObserver):
    def __init__(self, machine: Machine, races: Races) -> None:
        self._machine, self._races = machine, races
        self._shadows, self._backlog = races.shadows, races.shadows.backlog
        self._shadows.catch_up = self._catch_up
        self._caches = defaultdict[int, Cache](Cache)
        self._dirtied: dict[Memory, dict[int, dict[Task, Stay]]] = {}
        """For each line that a cached store has reached, each task's latest stay with one."""
        machine.on_execute[Kind.SCALAR].append(self._scalar)
        machine.on_execute[Kind.CACHE].append(self._cache)
        machine.on_execute[Kind.BARRIER].append(self._barrier)

    def task_began(self, core: Core) -> None:
        self._caches.pop(core.index, None)

    def launch_ended(self, completed: bool) -> None:
        if self._dirtied:
            self._machine.on_execute[Kind.DATA].remove(self.bypassed)
        self._dirtied.clear()
        self._caches.clear()

    def vouches_for(self, run: Sequence[Series]) -> bool:
        return run[0].buffer.memory not in self._dirtied

    def _catch_up(self, memory: Memory) -> None:
        """Go through a memory's backlog, in which nothing is at fault."""
        caches = defaultdict[Task, Cache](Cache)
        for instruction in self._backlog.logs.pop(memory):
            op, cache = instruction.op, caches[instruction.task]
            if isinstance(op, ScalarAccess):
                self._races.enter(instruction)
                if op.cached:
                    self._cached(instruction, op, cache)
            elif isinstance(op, CacheFlush):
                self._flush(instruction, op, cache)
            else:
                cache.land(instruction)
        for task, cache in caches.items():
            if self._machine.cores[task.core].task is task:
                self._caches[task.core].lines |= cache.lines
                self._caches[task.core].in_flight += cache.in_flight

    def _scalar(self, instruction: Instruction) -> None:
        op = instruction.op
        if not isinstance(op, ScalarAccess) or not op.cached:
            self.bypassed(instruction)
        elif instruction.operands[0][0].memory not in self._backlog.logs:
            self._cached(instruction, op, self._caches[instruction.task.core])

    def _cached(self, instruction: Instruction, op: ScalarAccess, cache: Cache) -> None:
        buffer, address = instruction.operands[0]
        for key in lines_of(buffer.memory, address, op.length):
            if 0 <= key[1] < buffer.memory.size:
                stay = cache.fetch(instruction, key)
                (self._store if isinstance(op, Store) else self._load)(instruction, key, stay)

    def _cache(self, instruction: Instruction) -> None:
        op, cache = instruction.op, self._caches[instruction.task.core]
        if not isinstance(op, CacheFlush):
            buffer, address = instruction.operands[0]
            self._shadows.start(buffer.memory)
            cache.fetch(instruction, next(lines_of(buffer.memory, address, 1)))
            return
        if op.discards:
            for memory in self._backlog.cached.get(instruction.task, ()):
                self._shadows.start(memory)
        self._backlog.add_flush(
            instruction, instruction.operands[0][0].memory if op.scope == "line" else None
        )
        self._flush(instruction, op, cache)

    def _flush(self, instruction: Instruction, op: CacheFlush, cache: Cache) -> None:
        core, cached = self._machine.cores[instruction.task.core], cache.lines
        if op.scope == "line":
            keys = [key for key in op.lines(core, instruction) if key in cached]
        else:
            keys = [key for key in cached if op.covers(core, key)]
        if op.discards:
            keys.sort(key=lambda key: cached[key].fetched.executed)
        if keys and op.scope == "atomic":
            message = "this dcci is taken to reach the lines that this core's atomics touched"
            self._machine.findings.report("assumption", message, [at_instruction(instruction, "")])
        for key in keys:
            stay = cached.pop(key)
            stay.flushed = instruction
            if stay.stores:
                cache.in_flight.append(stay)
            if op.discards and stay.stores:
                self._machine.findings.report(
                    "dcache-lost-write",
                    f"a store to `{key[0].info.name}` is discarded before it reaches memory",
                    [
                        at_instruction(
                            next(iter(stay.stores.values())), "stored in the DCache here"
                        ),
                        at_instruction(instruction, "invalidated here, with no write-back"),
                    ],
                    help="use a dcci, which writes dirty lines back",
                )

    def _barrier(self, instruction: Instruction) -> None:
        op = instruction.op
        if isinstance(op, DebugBarrier):
            return
        if isinstance(op, BarrierAll) or (isinstance(op, DataBarrier) and op.scope != "UB"):
            self._backlog.add_barrier(instruction)
            self._caches[instruction.task.core].land(instruction)

    def _other_writes(
        self, instruction: Instruction, key: LineKey, cells: list[Cell]
    ) -> Iterator[tuple[Instruction, Cell, Stay | None]]:
        """Writes that do not go through this core's DCache, each with its stay in another's."""
        stays = self._dirtied.get(key[0], {}).get(key[1], {})
        for cell in cells:
            for write in cell.all_writes():
                if not (isinstance(write.op, Store) and write.op.cached):
                    yield write, cell, None
                elif write.task is not instruction.task and write.task in stays:
                    yield write, cell, stays[write.task]

    def _is_held_by(self, stay: Stay, write: Instruction) -> bool:
        """Whether the cached line plainly has what a write put there, as most have."""
        fetched = stay.fetched
        if isinstance(write.op, Store) and write.op.cached:
            return write.task is fetched.task
        is_earlier = write.executed < fetched.executed
        return is_earlier and self._races.precedes_anywhere(write, fetched, wrote=True)

    def _was_fetched_after(
        self, stay: Stay, write: Instruction, cell: Cell, theirs: Stay | None
    ) -> bool:
        fetched = stay.fetched
        if write.executed > fetched.executed:
            return False
        if theirs and not theirs.is_visible_to(fetched):
            # A poll that saw the store also saw that its line was written back.
            seen = cell.rare.observers.get(fetched.task) if cell.rare else None
            flushed = theirs.flushed
            return bool(seen and flushed and flushed.executed < seen.executed)
        return theirs is not None or self._races.precedes(write, fetched, cell, wrote=True)

    def _load(self, load: Instruction, key: LineKey, stay: Stay) -> None:
        (buffer, address), access = load.operands[0], load.op.accesses[0]
        shadow = self._shadows[buffer.memory]
        if not shadow.is_written or address in stay.stores:
            return
        if load.site.polls:
            cells = shadow.written.overlapping(address, access.layout)
        else:
            is_old = partial(self._is_held_by, stay)
            cells = shadow.cells_with(NewWrites(load.task, address, access.layout, is_old))
        for write, cell, theirs in self._other_writes(load, key, cells):
            if load.site.polls and not (load.site.never_invalidates and _follows(load, write)):
                self._poll(load, write, stay, theirs)
            elif self._races.precedes(write, load, cell, wrote=True):
                if self._was_fetched_after(stay, write, cell, theirs):
                    continue
                if theirs and not theirs.is_visible_to(load):
                    self._report_unflushed(load, write, theirs, buffer.name)
                    continue
                self._machine.findings.report(
                    "dcache-stale",
                    f"this load of `{buffer.name}` may see an old copy in the DCache",
                    [
                        at_instruction(load, "loads here"),
                        at_instruction(
                            write,
                            f"{_who(write)} wrote past this cache here",
                            _write_to(write, buffer.memory, address, access.layout),
                            address,
                        ),
                        at_instruction(stay.fetched, "the line was cached here"),
                    ],
                    help="dcci the line after the write has finished, then load",
                )

    def _poll(self, load: Instruction, write: Instruction, stay: Stay, theirs: Stay | None) -> None:
        """A loop without dcci ends only if its first read is late enough. One that hangs in this
        run is reported when it does."""
        landed = theirs.flushed if theirs else write
        in_time = landed is not None and landed.executed < stay.fetched.executed
        if not load.site.never_invalidates or (in_time and write.task is load.task):
            return
        name = load.operands[0][0].name
        stay.stale_polls += not in_time
        if in_time:
            message = f"this loop never ends if `{name}` is written any later: it lacks a dcci"
        elif stay.stale_polls == MOST_STALE_POLLS:
            message = f"this loop polls a stale copy of `{name}` in the DCache: it lacks a dcci"
            self._machine.after_tick.append(_end_launch)
        else:
            return
        when = "happened to write first" if in_time else "wrote here"
        self._machine.findings.report(
            "deadlock",
            message,
            [at_instruction(load, "polls here"), at_instruction(write, f"{_who(write)} {when}")],
            help="dcci the flag's line before each load, or read it past the DCache",
        )

    def _store(self, store: Instruction, key: LineKey, stay: Stay) -> None:
        (memory, line), address = key, store.operands[0][1]
        is_first = not stay.stores
        stay.stores[address] = store
        if not is_first:
            return
        layout = store.op.accesses[0].layout
        wanted = NewWrites(store.task, line, WHOLE_LINE, partial(self._is_held_by, stay))
        cells = self._shadows[memory].cells_with(wanted)
        for write, cell, theirs in self._other_writes(store, key, cells):
            if self._was_fetched_after(stay, write, cell, theirs):
                continue
            if common_bytes(layout, address, cell.layout, cell.address):
                is_race = not self._races.precedes(write, store, cell, wrote=True)
                start, end = cell.address + cell.layout.low, cell.address + cell.layout.high
                overwrites = address <= start and end <= address + layout.high
                if is_race or (overwrites and (theirs is None or theirs.is_visible_to(store))):
                    continue
            self._report_lost(
                store, write, key, _write_to(write, memory, cell.address, cell.layout)
            )
        if not self._dirtied:
            self._machine.on_execute[Kind.DATA].append(self.bypassed)
        stays = self._dirtied.setdefault(memory, {}).setdefault(line, {})
        stays[store.task] = stay
        if len(stays) > MOST_DIRTIERS:
            del stays[next(iter(stays))]

    def has_dirtied(self, memory: Memory) -> bool:
        return memory in self._dirtied

    def bypassed(self, instruction: Instruction) -> None:
        """An instruction reaches memory past the DCaches."""
        for access in instruction.op.accesses:
            (buffer, _), start, end = instruction.placed(access)
            lines = self._dirtied.get(buffer.memory)
            if not lines:
                continue
            span = range(start - start % LINE, end, LINE)
            for line in span if len(span) < len(lines) else [n for n in lines if n in span]:
                for stay in lines.get(line, {}).values():
                    if not stay.is_visible_to(instruction):
                        self._behind_dirty_line(instruction, access, (buffer.memory, line), stay)

    def _behind_dirty_line(
        self, instruction: Instruction, access: Access, key: LineKey, stay: Stay
    ) -> None:
        buffer, address = instruction.operands[access.operand]
        if not common_bytes(access.layout, address, WHOLE_LINE, key[1]):
            return
        cells, shared = self._shadows[key[0]].cells, None
        for at, store in stay.stores.items():
            layout = store.op.accesses[0].layout
            if common_bytes(access.layout, address, layout, at):
                if not self._races.precedes(store, instruction, cells[at, layout], wrote=True):
                    return  # A race, and reported as one.
                shared = store
        if shared and access in instruction.op.reads and not instruction.site.polls:
            self._report_unflushed(instruction, shared, stay, buffer.name, access)
        if access.writes and not instruction.site.polls:
            self._report_lost(shared or next(iter(stay.stores.values())), instruction, key, access)

    def _report_unflushed(
        self,
        read: Instruction,
        store: Instruction,
        stay: Stay,
        name: str,
        access: Access | None = None,
    ) -> None:
        self._machine.findings.report(
            "dcache-stale",
            f"`{name}` is read while a store to it may still be in core {store.task.core}'s DCache",
            [
                at_instruction(read, f"{_who(read)} reads here", access, store.operands[0][1]),
                at_instruction(store, "stored in the DCache here"),
            ],
            help=stay.remedy(),
        )

    def _report_lost(
        self, store: Instruction, other: Instruction, key: LineKey, access: Access | None = None
    ) -> None:
        memory, line = key
        both_cached = isinstance(other.op, Store) and other.op.cached
        self._machine.findings.report(
            "dcache-lost-write",
            f"writing back a DCache line of `{memory.info.name}` can erase another write to it",
            [
                at_instruction(store, f"core {store.task.core} dirties the line here"),
                at_instruction(other, f"{_who(other)} writes to the same line here", access, line),
            ],
            notes=[f"a dirty line reaches memory whole: all of {memory.place(line, line + LINE)}"],
            help=f"keep each core's stores {LINE} bytes apart, or store past the DCache"
            if both_cached
            else "keep the two in different lines, or put a dcci and a DSB between them",
        )


def _write_to(write: Instruction, memory: Memory, at: int, layout: Layout) -> Access | None:
    """Which of an instruction's writes reaches these bytes."""
    for access in write.op.writes:
        target, address = write.operands[access.operand]
        if target.memory is memory and common_bytes(access.layout, address, layout, at):
            return access
    return None


def _end_launch() -> None:
    raise LaunchEnded


def _follows(load: Instruction, write: Instruction) -> bool:
    """Polling never teaches that the flag's own write has finished, so such a load awaits nothing:
    it reads a loop's bound, say."""
    in_order = write.task is load.task and write.op.pipe is Pipe.S
    return in_order or knows(load, write.task, write.op.pipe, write.issued)


def _who(instruction: Instruction) -> str:
    pipe, core = instruction.op.pipe, f"core {instruction.task.core}"
    return core if pipe is Pipe.S else f"{pipe.name} of {core}"
