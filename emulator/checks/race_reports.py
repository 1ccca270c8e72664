"""Words a race: both accesses, the bytes, and the synchronisation that is missing."""

from __future__ import annotations

from collections import deque
from functools import lru_cache

from emulator.checks.cells import Cell
from emulator.checks.knock_ons import EXAMPLES, Reported, condense
from emulator.checks.race_advice import Advice
from emulator.checks.race_sides import Race, Side, direction_of
from emulator.isa.scalar import Store
from emulator.machine.findings import Finding, at_instruction
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.layout import Layout, shared_runs
from emulator.machine.machine import Machine
from emulator.machine.memory import Constant, Memory
from emulator.machine.profiles import Pipe, Space

Ranges = list[tuple[int, int]]
MOST_PAIRS = 1000
REMEMBERED = 4096
_EQUAL = "both wrote equal bytes, so this run's result does not show it"


class RaceReports:
    def __init__(self, machine: Machine, advice: Advice) -> None:
        self._machine, self._advice = machine, advice
        self._errors: set[object] = set()
        self._new: dict[object, Reported] = {}
        """The findings that this launch made, by cause."""
        self._issued = deque[Instruction](maxlen=REMEMBERED)
        machine.on_issue[Kind.DATA].append(self._issued.append)

    def launch_ended(self) -> None:
        condense(list(self._new.values()), self._machine.findings)
        self._new.clear()
        self._issued.clear()

    def _rounds_around(
        self, overtaken: Instruction, newest: Instruction, operand: int
    ) -> tuple[Instruction | None, Instruction]:
        """The shadow keeps only a line's newest access. A reader expects to see its round right
        after the overtaken instruction, and the round right before may race too."""
        after, (buffer, address) = newest, newest.operands[operand]
        for one in reversed(self._issued):
            is_round = one.site is newest.site and one.task is newest.task and one.op is newest.op
            if not is_round or not one.executed or one.issued >= newest.issued:
                continue
            if one.operands[operand][1] != address:
                continue
            if one.operands[operand][0].memory is not buffer.memory:
                continue
            if one.issued < overtaken.issued:
                return one if overtaken.clock[one.op.pipe] < one.issued else None, after
            after = one
        return None, after

    def is_known_error(self, earlier: Instruction, later: Instruction) -> bool:
        return cause_of(earlier, later) in self._errors

    def race(
        self, earlier: Instruction, cell: Cell, wrote: bool, later: Instruction, access: Access
    ) -> None:
        buffer, address = later.operands[access.operand]
        memory = buffer.memory
        runs = _shared(access.layout, cell.layout, cell.address - address)
        placed = (memory.clip(start + address, end + address) for start, end in runs)
        ranges = [(start, end) for start, end in placed if start < end]
        if not ranges:
            return
        inner = _access_to(cell, memory, earlier, wrote) if earlier.op.sites else None
        cause = cause_of(earlier, later, inner, access)
        new = self._new.get(cause)
        is_wanted = new and len(new.examples.get(direction_of(earlier, later), ())) < EXAMPLES
        if cause in self._errors and not is_wanted:
            _add_pair(self._machine.findings.recurs("race", cause), earlier, later)
            return
        old = inner or _access_to(cell, memory, earlier, wrote)

        def side(one: Instruction) -> Side:
            return Side(one, one.operands[old.operand][0], wrote, bool(old.atomic), old)

        this = Side(later, buffer, access.writes, bool(access.atomic), access)
        races = [Race(side(earlier), this)]
        if earlier.task is later.task and earlier.issued > later.issued:
            previous, following = self._rounds_around(later, earlier, old.operand)
            races = [Race(this, side(following))]
            if previous and previous.op.pipe is not later.op.pipe:
                races.append(Race(side(previous), this))
        if wrote and access.writes and not (old.atomic or access.atomic):
            before = _written(earlier, memory, ranges)

            def compare() -> None:
                excuse = _EQUAL if before == _written(later, memory, ranges) else ""
                for race in races:
                    self._report(race, cell, ranges[0], cause, excuse)

            self._machine.after_tick.append(compare)
        else:
            for race in races:
                self._report(race, cell, ranges[0], cause, _excuse(race))

    def _report(
        self, race: Race, cell: Cell, shared: tuple[int, int], cause: object, excuse: str
    ) -> None:
        findings = self._machine.findings
        known, new = findings.recurs("race", cause), self._new.get(cause)
        direction = direction_of(race.first.instruction, race.second.instruction)
        is_worse = not excuse and cause not in self._errors
        if not known:
            known = self._word(race, cell, shared, excuse)
            if findings.add(known, cause):
                new = self._new[cause] = Reported(known, race)
        elif is_worse or (new and new.shown.is_within_core and not direction and not excuse):
            # What orders two cores also orders the pipes of one, so that fix is the one to name.
            worded = self._word(race, cell, shared, excuse)
            known.severity, known.message, known.help = "error", worded.message, worded.help
            known.sites, known.notes, known.knock_on = worded.sites, worded.notes, False
            if new:
                new.shown = race
            if is_worse:
                findings.announce_again(known)
        elif new and new.shown.is_within_core and direction and direction not in new.examples:
            also = self._advice.help(race, cell)
            if also != known.help:
                known.notes.append(f"they race the other way round too: {also}")
        _add_pair(known, race.first.instruction, race.second.instruction)
        if new and all(s.buffer.start < shared[1] and shared[0] < s.buffer.end for s in race):
            new.is_stray = False
        if new and len(examples := new.examples.setdefault(direction, [])) < EXAMPLES:
            examples.append(race)
        if not excuse:
            self._errors.add(cause)

    def _word(self, race: Race, cell: Cell, shared: tuple[int, int], excuse: str) -> Finding:
        first, second = race
        memory, names = second.buffer.memory, [second.buffer.name, first.buffer.name]
        # A bare address has only its memory's name.
        name, *others = [each for each in names if each != memory.space.name] or names
        place = memory.place(*shared)
        sites = [second.site(first, shared[0]), first.site(second, shared[0])]
        if race.is_within_core:
            one, other = (s.pipe.name if s.pipe else "the scalar unit" for s in (second, first))
            if one == other:
                other = f"an earlier {one} instruction" if first.pipe else "its earlier store"
            notes = [f"core {first.instruction.task.core}, {place}"]
        else:
            one, other = _core_of(second.instruction), _core_of(first.instruction)
            notes = [place]
        one, other = (
            unit if site.thread is None else f"thread {site.thread} on {unit}"
            for site, unit in zip(sites, (one, other), strict=True)
        )
        verb = "written" if second.writes else "read"
        still = "writing" if first.writes else "reading"
        notes += [f"`{each}` and `{name}` are the same bytes" for each in others if each != name]
        notes += filter(None, [excuse])
        return Finding(
            "race",
            "warning" if excuse else "error",
            f"`{name}` is {verb} by {one} while {other} may still be {still} it",
            self._machine.tick,
            sites,
            [*notes, *dict.fromkeys(self._advice.notes(race))],
            self._advice.help(race, cell),
        )

    def atomic_order(self, earlier: Instruction, later: Instruction, access: Access) -> None:
        findings = self._machine.findings
        cause = cause_of(earlier, later, new=access)
        if not findings.recurs("atomic-order", cause):
            name = later.operands[access.operand][0].name
            findings.report(
                "atomic-order",
                f"the float sum in `{name}` depends on the order of atomics",
                [
                    at_instruction(later, "adds here", access),
                    at_instruction(earlier, "and here, in any order"),
                ],
                notes=["no update is lost, but rounding may differ from run to run"],
                help="for equal bits on every run, sum partial results in a fixed order",
            )


@lru_cache(maxsize=16)
def _shared(one: Layout, other: Layout, shift: int) -> Ranges:
    """A race in a loop asks the same in each round."""
    starts, ends = shared_runs(one, other, shift)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _excuse(race: Race) -> str:
    """Why a race between a read and a write is only a warning, if it is."""
    first, second = race
    if isinstance(first.buffer, Constant) and first.buffer is second.buffer:
        return _EQUAL
    is_load = first.instruction.op.pipe is Pipe.S and not first.writes
    if is_load and race.is_within_core and first.buffer.memory.space is Space.UB:
        return "the read has finished if the scalar unit has used its value by then"
    return ""


def _access_to(cell: Cell, memory: Memory, instruction: Instruction, writes: bool) -> Access:
    return next(
        a
        for a in instruction.op.accesses
        if a.layout is cell.layout
        and a.writes == writes
        and instruction.operands[a.operand][1] == cell.address
        and instruction.operands[a.operand][0].memory is memory
    )


def cause_of(
    earlier: Instruction, later: Instruction, old: Access | None = None, new: Access | None = None
) -> object:
    return frozenset((site.file, site.line) for site in (earlier.site_of(old), later.site_of(new)))


def _add_pair(finding: Finding | None, one: Instruction, other: Instruction) -> None:
    if finding and len(finding.pairs) < MOST_PAIRS:
        finding.pairs.append((one.issued, other.issued))
        finding.in_loop |= bool(one.iteration or other.iteration)


def _core_of(instruction: Instruction) -> str:
    task = instruction.task
    return (
        f"core {task.core}" if task.core == task.block else f"core {task.core} (block {task.block})"
    )


def _written(write: Instruction, memory: Memory, ranges: Ranges) -> bytes:
    """What a write that has just executed, or that nothing has overwritten, put in some bytes."""
    if isinstance(write.op, Store) and isinstance(write.value, bytes):
        address = write.operands[0][1]
        return b"".join(write.value[start - address : end - address] for start, end in ranges)
    return b"".join(memory.raw[start:end] for start, end in ranges)
