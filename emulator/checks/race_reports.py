"""Words a race: both accesses, the bytes, and the synchronisation that is missing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from emulator.checks.flags import Flags
from emulator.checks.shadow import Cell
from emulator.isa.scalar import Store
from emulator.isa.sync import FlagOperation
from emulator.machine.findings import Finding, FindingSite, at_instruction
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.layout import shared_runs
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Memory
from emulator.machine.profiles import Pipe, Space

Ranges = list[tuple[int, int]]


class Side(NamedTuple):
    instruction: Instruction
    buffer: Buffer
    writes: bool
    atomic: bool

    @property
    def pipe(self) -> Pipe:
        return self.instruction.op.pipe

    def site(self, other: Side) -> FindingSite:
        verb = "accumulates" if self.atomic else "writes" if self.writes else "reads"
        task = self.instruction.task
        who = "" if task is other.instruction.task else f" of block {task.block}"
        return at_instruction(self.instruction, f"{self.pipe.name}{who} {verb} here")


class RaceReports:
    def __init__(self, machine: Machine, flags: Flags) -> None:
        self._machine, self._flags = machine, flags
        self._errors: set[object] = set()

    def race(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> None:
        buffer, address = later.operands[access.operand]
        memory = buffer.memory
        starts, ends = shared_runs(access.layout, cell.layout, cell.address - address)
        placed = (
            memory.clip(s + address, e + address)
            for s, e in zip(starts.tolist(), ends.tolist(), strict=True)
        )
        ranges = [(start, end) for start, end in placed if start < end]
        cause = frozenset((i.site.file, i.site.line) for i in (earlier, later))
        if not ranges or (cause in self._errors and self._machine.findings.recurs("race", cause)):
            return
        old = next(
            a
            for a in earlier.op.accesses
            if a.layout is cell.layout
            and a.writes == wrote
            and earlier.operands[a.operand][1] == cell.address
        )
        first = Side(earlier, earlier.operands[old.operand][0], wrote, bool(old.atomic))
        second = Side(later, buffer, access.writes, bool(access.atomic))
        if wrote and access.writes and not (first.atomic or second.atomic):
            before = _written(earlier, memory, ranges)

            def compare() -> None:
                equal = before == _written(later, memory, ranges)
                self._report(first, second, ranges[0], cause, equal)

            self._machine.after_tick.append(compare)
        else:
            self._report(first, second, ranges[0], cause, equal=False)

    def _report(
        self, first: Side, second: Side, shared: tuple[int, int], cause: object, equal: bool
    ) -> None:
        findings = self._machine.findings
        known = findings.recurs("race", cause)
        if not known or not equal:
            worded = self._word(first, second, shared, equal)
            if known:
                known.severity, known.message = worded.severity, worded.message
                known.sites, known.notes = worded.sites, worded.notes
            else:
                findings.add(worded, cause)
        if not equal:
            self._errors.add(cause)

    def _word(self, first: Side, second: Side, shared: tuple[int, int], equal: bool) -> Finding:
        same_task = first.instruction.task is second.instruction.task
        if same_task and first.instruction.issued > second.instruction.issued:
            first, second = second, first
        name, memory = second.buffer.name, second.buffer.memory
        if same_task:
            one, other, where = (
                second.pipe.name,
                first.pipe.name,
                f"core {first.instruction.task.core}, ",
            )
            other = f"an earlier {other} instruction" if one == other else other
        else:
            one, other = (_core_of(side.instruction) for side in (second, first))
            where = ""
        verb = "written" if second.writes else "read"
        still = "writing" if first.writes else "reading"
        notes = [f"{where}{memory.place(*shared)}"]
        if first.buffer.name != name:
            notes.append(f"`{first.buffer.name}` and `{name}` are the same bytes")
        if equal:
            notes.append("both wrote equal bytes, so this run's result does not show it")
        if same_task:
            notes += self._near_misses(first, second)
        return Finding(
            "race",
            "warning" if equal else "error",
            f"`{name}` is {verb} by {one} while {other} may still be {still} it",
            self._machine.tick,
            [second.site(first), first.site(second)],
            notes,
            self._help(first, second) if same_task else _help_between_cores(first, second),
        )

    def _near_misses(self, first: Side, second: Side) -> Iterator[str]:
        """The flag that was probably meant to order the two, and why it does not."""
        start, end = first.instruction.issued, second.instruction.issued
        for flag in reversed(self._flags.recent(first.instruction.task.core)):
            op, line = flag.op, flag.site.line
            if (
                not isinstance(op, FlagOperation)
                or flag.issued > end
                or op.target is not second.pipe
            ):
                continue
            if op.source is not first.pipe:
                if (
                    op.kind is Kind.WAIT_FLAG
                    and flag.issued > start
                    and flag.site.api.endswith(("wait", "flag", "Flag"))
                ):
                    yield f"line {line} awaits a flag from {op.source.name}, not {first.pipe.name}"
                    return
            elif op.kind is Kind.SET_FLAG:
                if flag.issued > start:
                    yield f"{op.flag} is set at line {line}, but not awaited in time"
                else:
                    yield f"the last {op.flag} was set at line {line}, before the first access"
                return

    def _help(self, first: Side, second: Side) -> str:
        source, target = first.pipe.name, second.pipe.name
        if first.pipe is second.pipe is Pipe.S:
            return "put a data sync barrier (DSB) between the two"
        if first.pipe is second.pipe:
            return f"a pipe may finish out of order: put a PIPE_{source} barrier between the two"
        has_mutex = "mutex" in self._machine.profile.features
        lock = ", or lock one mutex id on both pipes" if has_mutex else ""
        return f"set and wait for flag {source}_{target} between the two{lock}"

    def atomic_order(self, earlier: Instruction, later: Instruction, access: Access) -> None:
        findings = self._machine.findings
        cause = frozenset((i.site.file, i.site.line) for i in (earlier, later))
        if not findings.recurs("atomic-order", cause):
            name = later.operands[access.operand][0].name
            findings.report(
                "atomic-order",
                f"the float sum in `{name}` depends on the order of atomics",
                [
                    at_instruction(later, "adds here"),
                    at_instruction(earlier, "and here, in any order"),
                ],
                notes=["no update is lost, but rounding may differ from run to run"],
                help="for equal bits on every run, sum partial results in a fixed order",
            )


def _core_of(instruction: Instruction) -> str:
    task = instruction.task
    return (
        f"core {task.core}" if task.core == task.block else f"core {task.core} (block {task.block})"
    )


def _help_between_cores(first: Side, second: Side) -> str:
    order = "order them with SyncAll or a cross-core flag"
    if first.atomic != second.atomic and first.writes and second.writes:
        return (
            f"the plain write may land after the accumulation: {order}, or initialise on the host"
        )
    if first.writes and second.writes and first.buffer.memory.space is Space.GM:
        return f"give each core its own range, accumulate atomically, or {order}"
    return f"nothing orders two cores by itself: {order}"


def _written(write: Instruction, memory: Memory, ranges: Ranges) -> bytes:
    """What a write that has just executed, or that nothing has overwritten, put in some bytes."""
    if isinstance(write.op, Store) and isinstance(write.value, bytes):
        address = write.operands[0][1]
        return b"".join(write.value[start - address : end - address] for start, end in ranges)
    return b"".join(memory.raw[start:end] for start, end in ranges)
