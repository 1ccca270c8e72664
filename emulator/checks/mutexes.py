"""`mutex-misuse` and `mutex-no-effect`."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from emulator.isa.sync import MutexOperation
from emulator.machine.core import Core
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.layout import common_bytes
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import Pipe

MAX_WORK = 64
"""Instructions remembered from the end of a locked section."""
REMEMBERED_PAIRS = 256


class Section(Struct, eq=False):
    """What one pipe executes between a lock and its unlock."""

    lock: Instruction
    before: Sequence[Instruction]
    """The work of the id's previous section, if that was on the same pipe."""
    work: list[Instruction]


class Mutexes(Observer):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._held = defaultdict[int, dict[int, Instruction]](dict)
        """Per core and id, the lock issued and not yet unlocked."""
        self._reported = defaultdict[int, Counter[tuple[Kind, int, Pipe]]](Counter)
        """Per core, the locks and unlocks reported as unpaired. Their partners are not to blame."""
        self._last = defaultdict[int, dict[int, Section]](dict)
        self._open = defaultdict[tuple[int, Pipe], dict[int, Section]](dict)
        self._pairs = defaultdict[int, deque[tuple[Instruction, int]]](
            lambda: deque(maxlen=REMEMBERED_PAIRS)
        )
        """Per core, the latest locks, each with the tick at which its unlock was issued."""
        machine.watch_mutexes = self._watch

    def _watch(self) -> None:
        """Queues lock round nothing, so only programs that lock by hand pay for this."""
        machine = self._machine
        machine.watch_mutexes = lambda: None
        machine.on_issue[Kind.LOCK].append(self._lock_issued)
        machine.on_issue[Kind.UNLOCK].append(self._unlock_issued)
        machine.on_execute[Kind.LOCK].append(self._lock)
        machine.on_execute[Kind.UNLOCK].append(self._unlock)
        machine.on_execute[Kind.DATA].append(self._work)

    def locks_around(self, work: Instruction) -> list[Instruction]:
        """The user's locks that were held when an instruction was issued."""
        core = work.task.core
        closed = [lock for lock, unlocked in self._pairs[core] if unlocked > work.issued]
        return [lock for lock in (*closed, *self._held[core].values()) if lock.issued < work.issued]

    def task_began(self, core: Core) -> None:
        self._pairs[core.index].clear()
        self._held[core.index].clear()
        self._reported[core.index].clear()
        self._last[core.index].clear()
        for pipe in core.pipes:
            self._open[core.index, pipe].clear()

    def task_ended(self, core: Core) -> None:
        for lock in self._held[core.index].values():
            if not self._is_partner(lock, Kind.UNLOCK):
                self._misuse(lock, "is still locked when the kernel ends", "locked here")

    def _is_partner(self, instruction: Instruction, reported_kind: Kind) -> bool:
        reported = self._reported[instruction.task.core]
        key = reported_kind, instruction.op.counter, instruction.op.pipe
        found = reported[key] > 0
        reported[key] -= found
        return found

    def _lock_issued(self, lock: Instruction) -> None:
        held, counter = self._held[lock.task.core], lock.op.counter
        if counter in held and not self._is_partner(first := held[counter], Kind.UNLOCK):
            self._misuse(lock, "is locked again before it is unlocked", "locked again here", first)
            self._reported[lock.task.core][Kind.LOCK, counter, first.op.pipe] += 1
        held[counter] = lock

    def _unlock_issued(self, unlock: Instruction) -> None:
        op: Any = unlock.op
        core = unlock.task.core
        held = self._held[core]
        lock: Any = held.get(op.counter)
        is_on_one_pipe = lock is not None and lock.op.pipe is op.pipe
        if not is_on_one_pipe and self._is_partner(unlock, Kind.LOCK):
            return
        if lock is None and unlock.site.role != "mutex":
            return  # A queue's, whose lock was issued before the watch began.
        if lock is None:
            self._misuse(unlock, "is unlocked without being locked", "unlocked here")
            self._reported[core][Kind.UNLOCK, op.counter, op.pipe] += 1
            return
        del held[op.counter]
        self._pairs[core].append((lock, unlock.issued))
        if not is_on_one_pipe:
            fault = f"is locked on {lock.op.pipe.name} but unlocked on {op.pipe.name}"
            self._misuse(unlock, fault, "unlocked here", lock)
        elif lock.op.blocking != op.blocking:
            self._misuse(unlock, "is unlocked in another mode than its lock", "unlocked here", lock)

    def _misuse(
        self, instruction: Instruction, fault: str, label: str, lock: Instruction | None = None
    ) -> None:
        assert isinstance(instruction.op, MutexOperation)
        related = [at_instruction(lock, "locked here")] if lock else []
        self._machine.findings.report(
            "mutex-misuse",
            f"mutex {instruction.op.id} {fault}",
            [at_instruction(instruction, label), *related],
            help="follow each lock with one unlock of the same id, pipe and mode",
        )

    def _lock(self, lock: Instruction) -> None:
        core, counter, pipe = lock.task.core, lock.op.counter, lock.op.pipe
        latest = self._last[core]
        last = latest.get(counter)
        before = last.work[-MAX_WORK:] if last and last.lock.op.pipe is pipe else ()
        latest[counter] = self._open[core, pipe][counter] = Section(lock, before, [])

    def _unlock(self, unlock: Instruction) -> None:
        self._open[unlock.task.core, unlock.op.pipe].pop(unlock.op.counter, None)

    def _work(self, instruction: Instruction) -> None:
        pipe = instruction.op.pipe
        sections = self._open[instruction.task.core, pipe].values()
        # With a lock for each operand, the locks guard buffers, and the pipe needs no more order.
        if len(sections) > 1 and self._machine.keeps_order(instruction):
            return
        for section in sections:
            section.work.append(instruction)
            for earlier in section.before:
                if instruction.clock[pipe] < earlier.issued and _conflict(earlier, instruction):
                    self._no_effect(section, earlier, instruction)
                    section.before = ()
                    break

    def _no_effect(self, section: Section, earlier: Instruction, later: Instruction) -> None:
        pipe, lines = later.op.pipe.name, (earlier.site.line, later.site.line)
        who = "two rounds of line {}" if lines[0] == lines[1] else "lines {} and {}"
        self._machine.findings.report(
            "mutex-no-effect",
            f"this lock does not wait for the work before it, which is on {pipe} too",
            [at_instruction(section.lock, "does not block")],
            notes=[f"{who.format(*lines)} touch the same bytes"],
            help=f"a mutex orders different pipes; within one, use a PIPE_{pipe} barrier",
        )


def _conflict(first: Instruction, second: Instruction) -> bool:
    for one in first.op.accesses:
        buffer, address = first.operands[one.operand]
        for other in second.op.accesses:
            other_buffer, other_address = second.operands[other.operand]
            commute = bool(one.atomic) and one.atomic == other.atomic
            if (
                (one.writes or other.writes)
                and not commute
                and buffer.memory is other_buffer.memory
                and common_bytes(one.layout, address, other.layout, other_address)
            ):
                return True
    return False
