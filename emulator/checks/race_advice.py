"""What was probably meant to order a race's two accesses, and what would."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from emulator.checks.cells import Cell
from emulator.checks.debug_order import DebugOrder
from emulator.checks.flags import Flags
from emulator.checks.mutexes import Mutexes
from emulator.checks.race_sides import Race, Side
from emulator.checks.shadow import Shadows
from emulator.isa.composite.matmul import MATMUL_ANSWER
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.scalar import Store
from emulator.isa.sync import AUTO_FLAG, CrossCoreOperation, FlagOperation, MutexOperation
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.layout import common_bytes
from emulator.machine.machine import Machine
from emulator.machine.memory import Lease
from emulator.machine.profiles import Pipe, Space


class Advice:
    def __init__(
        self,
        machine: Machine,
        flags: Flags,
        mutexes: Mutexes,
        shadows: Shadows,
        debug_order: DebugOrder,
    ) -> None:
        self._shadows, self._debug_order = shadows, debug_order
        self._machine, self._flags, self._mutexes = machine, flags, mutexes

    def notes(self, race: Race) -> Iterator[str]:
        if barrier := self._debug_order.holding(race.first.instruction, race.second.instruction):
            what = "print" if barrier.site.only_printed else f"`{barrier.site.api}`"
            yield (
                f"only the debugging {what} at {race.line_of(barrier)} holds the two in order: "
                "the race returns when that line is removed"
            )
        if race.is_within_core:
            yield from self._near_flag(race)
        else:
            for side in race:
                yield from self._near_signal(race, side)

    def help(self, race: Race, cell: Cell) -> str:
        if advice := _for_matmul(race):
            return advice
        if not race.is_within_core:
            advice, nearer = _between_cores(race), self._for_signal(race)
            return f"{nearer}, if that flag is to order them; {advice}" if nearer else advice
        first, second = race
        if first.pipe is second.pipe and (reader := self._reader_between(race, cell)):
            # Once the reader is awaited, so is the write that it read.
            return self._between_pipes(Race(reader, second))
        barrier = f"a PIPE_{first.pipe.name} barrier" if first.pipe else "a data sync barrier (DSB)"
        advice = f"one pipe's work may finish out of order: put {barrier} between the two"
        if first.pipe is not second.pipe:
            advice = self._between_pipes(race)
        elif first.pipe is Pipe.V and self._lacks_auto_sync(race):
            advice += ", or turn on the compiler's automatic synchronisation"
        if _is_plain_overwrite(race) and not self._reader_between(race, cell):
            # Order would silence the finding, and still lose what the first one wrote.
            return f"keep their bytes apart, or if the second is to overwrite the first, {advice}"
        return advice

    def _lacks_auto_sync(self, race: Race) -> bool:
        launch = self._machine.launch
        is_off = launch is not None and not launch.auto_sync
        return is_off and not any(side.instruction.site.raw for side in race)

    def _for_signal(self, race: Race) -> str:
        for side in race:
            for signal in self._misplaced_signals(side):
                return f"name PIPE_{side.pipe.name} in the call at {race.line_of(signal)}"
        return ""

    def _between_pipes(self, race: Race) -> str:
        first, second = race
        if advice := _for_queue(race) or self._for_mutex(race):
            return advice
        after, before = (race.line_of(side.instruction) for side in race)
        one, other = first.instruction.site, second.instruction.site
        if one.function == other.function and other.line < one.line:
            before += " reuses the bytes"
        elif after == before:
            before = "that line runs again"
        advice = f"set flag {first.pipe.name}_{second.pipe.name} after {after}, "
        advice += f"and wait for it before {before}"
        if isinstance(first.instruction.op, Store) and first.instruction.op.cached:
            return f"dcci the line and issue a data sync barrier (DSB); then {advice}"
        has_mutex = "mutex" in self._machine.profile.features
        return f"{advice}; or lock one mutex id around both" if has_mutex else advice

    def _for_mutex(self, race: Race) -> str:
        """For a kernel that locks around at least one of the two."""
        locks = [self._mutexes.locks_around(side.instruction) for side in race]
        own = [
            next((lock for lock in around if lock.op.pipe is side.pipe), None)
            for side, around in zip(race, locks, strict=True)
        ]
        model = next((lock for lock in (*own, *locks[0], *locks[1]) if lock), None)
        if model is None:
            return ""
        number = _mutex(model).id
        for side, lock in zip(race, own, strict=True):
            wanted = f"{race.line_of(side.instruction)} needs mutex {number}"
            if lock is None:
                return f"{wanted}: lock it on {side.pipe.name} before, and unlock it after"
            if _mutex(lock).id != number:
                return f"{wanted} too, but is under mutex {_mutex(lock).id}: use one id per buffer"
        lock = own[1]
        if lock and not _mutex(lock).blocking:
            return f"the lock at {race.line_of(lock)} does not block: use ASC_LOCK_BLOCK"
        return ""

    def _reader_between(self, race: Race, cell: Cell) -> Side | None:
        """Another pipe's read of what the first of two writes put there, if it races too."""
        first, second = race.first.instruction, race.second.instruction
        queued = chain(*self._machine.cores[first.task.core].queues)
        cells = self._shadows[race.first.buffer.memory].around(cell)
        done = (read for each in cells for read in each.reads.values())
        for read in sorted(chain(queued, done), key=lambda read: -read.issued):
            pipe = read.op.pipe
            is_between = read.task is first.task and first.issued < read.issued < second.issued
            if not is_between or pipe is first.op.pipe or second.clock[pipe] >= read.issued:
                continue
            for access in read.op.reads:
                buffer, address = read.operands[access.operand]
                is_here = buffer.memory is race.first.buffer.memory
                if is_here and common_bytes(access.layout, address, cell.layout, cell.address):
                    return Side(read, buffer, writes=False, atomic=False)
        return None

    def _near_flag(self, race: Race) -> Iterator[str]:
        first, second = race
        start, end = first.instruction.issued, second.instruction.issued
        wrong_pipes = []
        for flag in reversed(self._flags.recent(first.instruction.task.core)):
            op, line = flag.op, race.line_of(flag)
            if not isinstance(op, FlagOperation) or op.id == AUTO_FLAG or flag.issued > end:
                continue
            if (op.source, op.target) == (first.pipe, second.pipe):
                if op.kind is Kind.WAIT_FLAG:
                    continue
                early = f"too early: before {race.line_of(first.instruction)}"
                fault = "but not awaited in time" if flag.issued > start else early
                yield f"{op.flag} is set at {line}, {fault}"
                return
            by_hand = flag.site.role == "flag"
            if by_hand and op.kind is Kind.WAIT_FLAG and flag.issued > start:
                if op.target is second.pipe:
                    fault = f"awaits a flag from {op.source.name}, not {first.pipe.name}"
                    wrong_pipes.append(f"{line} {fault}")
                elif op.source is first.pipe:
                    wrong_pipes.append(
                        f"{line} holds back {op.target.name}, not {second.pipe.name}"
                    )
        if first.pipe is not second.pipe:
            yield from wrong_pipes[:1]

    def _near_signal(self, race: Race, side: Side) -> Iterator[str]:
        for signal in self._misplaced_signals(side):
            verb = "is set from" if signal.op.kind is Kind.CROSS_SET else "holds back"
            yield (
                f"the cross-core flag at {race.line_of(signal)} {verb} "
                f"{signal.op.pipe.name}, not {side.pipe.name}"
            )

    def _misplaced_signals(self, side: Side) -> Iterator[Instruction]:
        """The set just after an access, or the wait just before it, if it is on another pipe."""
        access = side.instruction
        signals = [
            one
            for one in self._flags.recent(access.task.core)
            if one.task is access.task and isinstance(one.op, CrossCoreOperation)
        ]
        after = next((one for one in signals if one.issued > access.issued), None)
        before = next((one for one in reversed(signals) if one.issued < access.issued), None)
        for signal, kind in ((after, Kind.CROSS_SET), (before, Kind.CROSS_WAIT)):
            is_users = signal and signal.op.kind is kind and not _is_of_matmul(signal)
            if signal and is_users and signal.op.pipe not in (side.pipe, Pipe.S):
                yield signal


def _is_of_matmul(signal: Instruction) -> bool:
    """The requests and answers of a Matmul's cube core, whose pipes are not the user's choice."""
    op = signal.op
    return isinstance(op, CrossCoreOperation) and op.mode == 4 and op.id % 16 >= MATMUL_ANSWER


def _for_matmul(race: Race) -> str:
    """A vector core uses C while the product that it asked for is under way."""
    for write, use in (race, race[::-1]):
        op, cube, user = write.instruction.op, write.instruction.task, use.instruction.task
        is_client = isinstance(op, Fixpipe) and op.client == user.sub_block and user is not cube
        if is_client and user.block == cube.block:
            return (
                f"if the Matmul at {race.line_of(write.instruction)} is asynchronous, ask for its "
                f"answer and wait for it (WaitIterateAll) before {race.line_of(use.instruction)}; "
                f"if {use.pipe.name} is to go first, set flag {use.pipe.name}_MTE3 between the two"
            )
    return ""


def _is_plain_overwrite(race: Race) -> bool:
    """Whether two lines write the bytes, and neither reads what its memory held."""
    first, second = (side.instruction for side in race)
    memory = race.second.buffer.memory
    reads_it = any(second.operands[each.operand][0].memory is memory for each in second.op.reads)
    both_write = race.first.writes and race.second.writes
    return both_write and first.site is not second.site and not reads_it


def _mutex(lock: Instruction) -> MutexOperation:
    assert isinstance(lock.op, MutexOperation)
    return lock.op


def _for_queue(race: Race) -> str:
    first, second = race
    if freed := next((side for side in race if side.is_freed), None):
        return f"free `{freed.buffer.name}` only after {race.line_of(freed.instruction)}"
    if not isinstance(first.buffer, Lease) or not isinstance(second.buffer, Lease):
        return ""
    after, before = (race.line_of(side.instruction) for side in race)
    pipes = first.buffer.pipes
    if (first.pipe, second.pipe) == pipes and first.buffer is second.buffer:
        return f"enqueue `{first.buffer.name}` after {after}, and dequeue it before {before}"
    if {first.pipe, second.pipe} <= {*pipes} or second.buffer.pipes != pipes:
        return ""
    # No queue orders the scalar unit.
    other = "" if Pipe.S in (first.pipe, second.pipe) else "use a queue of another position, or "
    return (
        f"its queue orders only {pipes[0].name} with {pipes[1].name}: {other}set flag "
        f"{first.pipe.name}_{second.pipe.name} after {after} and wait for it before {before}"
    )


def _between_cores(race: Race) -> str:
    first, second = race
    order = "order them with SyncAll or a cross-core flag"
    if first.instruction.task.block == second.instruction.task.block:
        order = "set a cross-core flag on the pipe that must go first, and wait for it on the other"
    if first.atomic != second.atomic and first.writes and second.writes:
        return (
            f"the plain write may land after the accumulation: {order}, or initialise on the host"
        )
    if first.atomic and second.atomic:
        return f"only atomics of one kind, operation and type commute: {order}"
    if first.writes and second.writes and first.buffer.memory.space is Space.GM:
        return f"give each core its own range, accumulate atomically, or {order}"
    return f"nothing orders two cores by itself: {order}"
