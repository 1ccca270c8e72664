"""`race` and `atomic-order`: accesses to the same bytes that nothing orders."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from emulator.checks.cells import Accesses, Cell, Role
from emulator.checks.clocks import exported, knows, merge
from emulator.checks.crowd import Crowd, Rival
from emulator.checks.debug_order import DebugOrder
from emulator.checks.deferred import Deferred
from emulator.checks.ordering import Ordering
from emulator.checks.race_reports import RaceReports
from emulator.checks.shadow import NewConflicts, Shadow, Shadows
from emulator.isa.scalar import Atomic, ScalarAccess, Store
from emulator.machine.core import Core
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import UINT8
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.layout import common_bytes, packed
from emulator.machine.machine import Machine
from emulator.machine.profiles import Pipe, Space
from emulator.machine.scalar_runs import RunObserver, Series
from emulator.machine.sites import Site


class Races(RunObserver):
    def __init__(
        self,
        machine: Machine,
        ordering: Ordering,
        reports: RaceReports,
        shadows: Shadows,
        debug_order: DebugOrder,
    ) -> None:
        self._machine, self._ordering = machine, ordering
        self._tasks = ordering.tasks
        self._reports, self._debug_order = reports, debug_order
        self.shadows = shadows
        self.last_polls: dict[int, Instruction] = {}
        """Per core, its latest polling read of GM."""
        self._contested: set[tuple[Cell, Site]] = set()
        """Where an access has turned out to race since a block last began."""
        machine.on_execute[Kind.DATA].append(self._check)
        machine.on_execute[Kind.SCALAR].append(self._check_scalar)

    def task_began(self, core: Core) -> None:
        for memory in [memory for memory in self.shadows if memory.info.core == core.index]:
            del self.shadows[memory]
        if self._contested:
            running = {each.task for each in self._machine.cores.values() if each.task}
            for cell, site in self._contested:
                cell.thin(site, running)
            self._contested.clear()

    def launch_ended(self, completed: bool) -> None:
        self.shadows.clear()
        self.shadows.backlog.clear()
        self._contested.clear()
        self._reports.launch_ended()

    def vouches_for(self, run: Sequence[Series]) -> bool:
        shadow = self.shadows[run[0].buffer.memory]
        if not shadow.is_written or not shadow.defers:
            return False
        for each in run:
            first = each.instruction(each.low, each.ticks[0], 0, b"")
            first.clock = self._tasks[each.task.core].clock_of(first)
            is_old = partial(self.precedes_anywhere, later=first, wrote=True)
            span = packed(UINT8, each.high - each.low)
            if shadow.has_rival(NewConflicts(each.task, each.low, span, is_old, each.writes)):
                return False
        return True

    def skipped(self, run: Sequence[Series]) -> None:
        memory, task = run[0].buffer.memory, run[0].task
        shadow, ended = self.shadows[memory], max(each.ticks[-1] for each in run)
        shadow.deferred = shadow.deferred or Deferred(memory, task)
        for each in run:
            shadow.deferred.add(each, self._tasks[task.core].clocks[Pipe.S], ended)

    def _check_scalar(self, instruction: Instruction) -> None:
        memory = instruction.operands[0][0].memory
        if memory.space is Space.GM and memory not in self.shadows and not instruction.site.polls:
            instruction.clock = self._tasks[instruction.task.core].clock_of(instruction)
            if self.shadows.backlog.takes(instruction):
                return
        self._check(instruction)

    def enter(self, instruction: Instruction) -> None:
        """Compare an instruction that has its clock with the shadows, and add it to them."""
        self._check(instruction, has_clock=True)

    def _check(self, instruction: Instruction, has_clock: bool = False) -> None:
        op, task, operands = instruction.op, instruction.task, instruction.operands
        site, pipe = instruction.site, op.pipe
        if not has_clock:
            clocks = self._tasks[task.core]
            is_simple = not (clocks.inherits or clocks.derives)
            instruction.clock = clocks.clocks[pipe] if is_simple else clocks.clock_of(instruction)
            if site.polls or type(op) is Atomic:
                self._observe(instruction)
        clock, who = instruction.clock, (site, task, pipe)
        for access in op.accesses:
            buffer, address = operands[access.operand]
            shadow = self.shadows[buffer.memory]
            if not (shadow.is_written or access.writes):
                shadow.early_reads[address, access.layout, who] = instruction
                continue
            if shadow.deferred and shadow.deferred.may_meet(instruction, access):
                shadow.enter_deferred()
            cell = shadow.cells.get((address, access.layout))
            if cell is None:
                if (cell := shadow.cell_for(instruction, access, address)) is None:
                    continue
            elif access.writes and not (cell.writes or (cell.rare and cell.rare.updates)):
                shadow.add_write(address, access.layout)
            if cell.neighbours or cell.rare or access.atomic or shadow.crowd:
                if shadow.crowd:
                    self._compare_in_crowd(instruction, access, cell, shadow, shadow.crowd)
                else:
                    for each in (cell, *cell.neighbours):
                        self._compare(instruction, access, each)
                if access.atomic:
                    cell.extras().updates.setdefault(access.atomic, {})[who] = instruction
                else:
                    (cell.writes if access.writes else cell.reads)[who] = instruction
                continue
            # The common case, spelt out for speed: one plain cell that only this core uses.
            for earlier in cell.writes.values():
                if earlier.task is not task or clock[earlier.op.pipe] < earlier.issued:
                    self._examine(earlier, cell, True, instruction, access)
            if access.writes:
                for earlier in cell.reads.values():
                    if earlier.task is not task or clock[earlier.op.pipe] < earlier.issued:
                        self._examine(earlier, cell, False, instruction, access)
                cell.writes[who] = instruction
                if len(cell.writes) + len(cell.reads) > cell.most:
                    cell.forget_old_lines()
            else:
                cell.reads[who] = instruction

    def _compare_in_crowd(
        self, later: Instruction, access: Access, cell: Cell, shadow: Shadow, crowd: Crowd
    ) -> None:
        rivals = shadow.rivals(crowd, _Judge(self, self._reports, later, access))
        for earlier, where, role in sorted(rivals, key=lambda rival: rival.instruction.executed):
            if role.atomic and role.atomic == access.atomic:
                self._reports.atomic_order(earlier, later, access)
            else:
                self._report(earlier, where, role.writes, later, access)
        crowd.add(later, cell, Role(access.writes, access.atomic))

    def _compare(self, instruction: Instruction, access: Access, cell: Cell) -> None:
        if len(cell.writes) + len(cell.reads) > cell.most:
            cell.forget_old_lines()
        groups = [(cell.writes, True)]
        if access.writes:
            groups.append((cell.reads, False))
        for name, updates in cell.rare.updates.items() if cell.rare else ():
            if name != access.atomic:
                groups.append((updates, True))
            elif _sums_floats(instruction, access):
                self._note_order(updates, cell, instruction, access)
        task, clock = instruction.task, instruction.clock
        for accesses, wrote in groups:
            for earlier in accesses.values():
                if earlier.task is not task or clock[earlier.op.pipe] < earlier.issued:
                    self._examine(earlier, cell, wrote, instruction, access)

    def _examine(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> None:
        if self.races_with(earlier, cell, wrote, later, access):
            self._report(earlier, cell, wrote, later, access)

    def _report(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> None:
        self._contested.add((cell, earlier.site))
        self._reports.race(earlier, cell, wrote, later, access)

    def races_with(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> bool:
        if earlier is later or self.precedes(earlier, later, cell, wrote):
            return False
        in_gm = later.operands[access.operand][0].memory.space is Space.GM
        return not (in_gm and (_polls(earlier, wrote) or _polls(later, access.writes)))

    def precedes_anywhere(self, earlier: Instruction, later: Instruction, wrote: bool) -> bool:
        """Whether it precedes `later` whatever the bytes, as its line's older accesses then do."""
        pipe = earlier.op.pipe
        if earlier.task is later.task:
            if pipe is later.op.pipe and self._machine.keeps_order(later):
                if pipe is not Pipe.S or not wrote or not _may_need_data_barrier(earlier, later):
                    return True
            elif pipe is Pipe.S and self._ordering.ub_barrier_between(earlier, later):
                return True
        return knows(later, earlier.task, pipe, earlier.issued)

    def precedes(self, earlier: Instruction, later: Instruction, cell: Cell, wrote: bool) -> bool:
        """Whether an access to a cell has certainly finished when `later` begins."""
        pipe = earlier.op.pipe
        if earlier.task is later.task:
            if pipe is later.op.pipe and self._machine.keeps_order(later):
                if pipe is not Pipe.S or not wrote or not _needs_data_barrier(earlier, later, cell):
                    return earlier.issued < later.issued
            elif pipe is Pipe.S and not wrote and (earlier.site.polls or earlier.site.only_printed):
                # The program branched on the value, or printed it, before it issued anything more.
                return earlier.issued < later.issued
            elif pipe is Pipe.S and not wrote and earlier.operands[0][0].memory.space is Space.SPR:
                return earlier.issued < later.issued  # Reading a register takes no time.
            elif pipe is Pipe.S and not wrote and earlier.issued <= later.used_read:
                return True  # Scalar reads finish in order, and this or a later one gave its value.
            elif pipe is Pipe.S and self._ordering.ub_barrier_between(earlier, later):
                return True
        if knows(later, earlier.task, pipe, earlier.issued):
            return True
        if later.site.only_printed and self._debug_order.is_shown_after(earlier, later):
            return True
        observers = cell.rare.observers.values() if wrote and cell.rare else ()
        is_atomic = type(earlier.op) is Atomic
        return any(
            seen.executed > earlier.executed
            and (is_atomic or _awaits(seen))
            and _follows(later, seen)
            for seen in observers
        )

    def _observe(self, instruction: Instruction) -> None:
        """A poll, or an atomic whose result steers, learns what the writers it sees knew."""
        is_atomic, polls = isinstance(instruction.op, Atomic), _awaits(instruction)
        for access in instruction.op.reads:
            buffer, address = instruction.operands[access.operand]
            if buffer.memory.space is not Space.GM:
                continue
            if instruction.site.polls:
                self.last_polls[instruction.task.core] = instruction
            shadow = self.shadows[buffer.memory]
            cells = shadow.written.overlapping(address, access.layout)
            steers = not (instruction.site.discards or instruction.site.only_printed)
            for cell in cells if polls or steers else ():
                rare = cell.extras()
                rare.observers[instruction.task] = instruction
                if not polls:
                    self._ordering.acquire(instruction, rare.released)
                    continue
                seen = [write for write in cell.all_writes() if type(write.op) is not Atomic]
                self._debug_order.polled(instruction, seen)
                released = exported((write.task, write.clock) for write in seen)
                self._ordering.acquire(instruction, merge(rare.released, released))
                for store in filter(_is_cached_store, seen):
                    _observe_line(instruction, store, shadow)
            if is_atomic:
                own = shadow.cells.get((address, access.layout))
                if own is None or own not in cells:
                    own = shadow.add_write(address, access.layout)
                rare = own.extras()
                rare.updates.setdefault(access.atomic, {})
                rare.released = merge(
                    rare.released, exported([(instruction.task, instruction.clock)])
                )

    def _note_order(self, sums: Accesses, cell: Cell, later: Instruction, access: Access) -> None:
        for earlier in sums.values():
            if _in_any_order(earlier, later):
                self._reports.atomic_order(earlier, later, access)
                return


class _Judge:
    """What a crowd needs to know about one access."""

    def __init__(
        self, races: Races, reports: RaceReports, later: Instruction, access: Access
    ) -> None:
        self._races, self._reports, self._later, self._access = races, reports, later, access
        self.task, self.address = later.task, later.operands[access.operand][1]
        self.layout, self.writes = access.layout, access.writes

    def _commutes(self, role: Role) -> bool:
        return bool(role.atomic) and role.atomic == self._access.atomic

    def minds(self, role: Role) -> bool:
        if self._commutes(role):
            return _sums_floats(self._later, self._access)
        return role.writes or self.writes

    def follows_all_up_to(self, earlier: Instruction, role: Role) -> bool:
        return self._races.precedes_anywhere(earlier, self._later, role.writes)

    def is_rival(self, other: Rival) -> bool:
        earlier, cell, role = other
        if self._commutes(role):
            return _in_any_order(earlier, self._later)
        return self._races.races_with(earlier, cell, role.writes, self._later, self._access)

    def adds_nothing(self, rival: Rival, previous: Rival) -> bool:
        """Two writes are an error only where their bytes differ, so other bytes are news."""
        if not (self.writes and rival.role.writes) or self._commutes(rival.role):
            return True
        one, other = rival.cell, previous.cell
        return self._reports.is_known_error(rival.instruction, self._later) or bool(
            common_bytes(one.layout, one.address, other.layout, other.address)
        )


def _in_any_order(earlier: Instruction, later: Instruction) -> bool:
    same_unit = earlier.task is later.task and later.op.pipe is Pipe.S
    return not same_unit and not knows(later, earlier.task, earlier.op.pipe, earlier.issued)


def _awaits(instruction: Instruction) -> bool:
    """Whether it polls. An atomic that counts, as when it draws the next tile, awaits no write."""
    op, value = instruction.op, instruction.value
    if isinstance(op, Atomic) and op.function in ("add", "sub", "inc", "dec"):
        return instruction.site.polls and not (isinstance(value, bytes) and any(value))
    return instruction.site.polls


def _polls(instruction: Instruction, writes: bool) -> bool:
    return _awaits(instruction) and (not writes or isinstance(instruction.op, Atomic))


def _is_cached_store(write: Instruction) -> bool:
    return isinstance(write.op, Store) and write.op.cached


def _observe_line(poll: Instruction, store: Instruction, shadow: Shadow) -> None:
    """A line is written back whole, so a flag brings along the earlier stores beside it."""
    address = store.operands[0][1]
    for cell in shadow.written.overlapping(address - address % LINE, packed(UINT8, LINE)):
        if all(
            _is_cached_store(write) and write.task is store.task and write.issued < store.issued
            for write in cell.all_writes()
        ):
            cell.extras().observers[poll.task] = poll


def _follows(later: Instruction, read: Instruction) -> bool:
    if later is read or knows(later, read.task, read.op.pipe, read.issued):
        return True
    return later.task is read.task and read.op.pipe is Pipe.S and read.issued < later.issued


def _may_need_data_barrier(earlier: Instruction, later: Instruction) -> bool:
    first, second = earlier.op, later.op
    if not isinstance(first, ScalarAccess) or not isinstance(second, ScalarAccess):
        return False
    return not (first.cached and second.cached) and later.operands[0][0].memory.space is Space.GM


def _needs_data_barrier(earlier: Instruction, later: Instruction, cell: Cell) -> bool:
    """Scalar accesses to GM keep their order only within the DCache, or through an atomic."""
    if not _may_need_data_barrier(earlier, later):
        return False
    atomics = cell.rare.updates.get("scalar", {}).values() if cell.rare else ()
    return not any(one.task is later.task and one.issued > earlier.issued for one in atomics)


def _sums_floats(instruction: Instruction, access: Access) -> bool:
    function = (
        getattr(instruction.op, "function", "") if access.atomic == "scalar" else access.atomic
    )
    return function.startswith(("add", "sub")) and access.layout.dtype.is_float()
