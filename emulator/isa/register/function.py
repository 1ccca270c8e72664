"""A whole register function, as one instruction of the vector pipe."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from emulator.isa.register.conflicts import conflicts_in
from emulator.isa.register.footprint import Footprint
from emulator.isa.register.liveness import Liveness, Pieces, touched
from emulator.isa.register.marks import Marks
from emulator.isa.register.plan import MAX_STEPS, Plan, Trace
from emulator.isa.register.ports import WIDTH
from emulator.isa.register.run import Given, Run
from emulator.isa.register.steps import RegisterSteps
from emulator.isa.register.streams import Streams
from emulator.isa.vector.saturation import SATURATION_FIELDS
from emulator.machine.core import Core
from emulator.machine.dtypes import INT64
from emulator.machine.instruction import Access, Instruction, Operation
from emulator.machine.layout import packed
from emulator.machine.memory import Operand
from emulator.machine.profiles import Pipe
from emulator.machine.registers import Registers
from emulator.machine.steps import Steps, Written

_PLANS = WeakValueDictionary[Trace, Plan]()
_AR = packed(INT64, 1)

Kept = TypeVar("Kept")


class Recent(dict[Any, Kept], Generic[Kept]):
    """A cache that starts afresh when it is full."""

    def __init__(self, room: int) -> None:
        self._room = self._left = room

    def keep(self, key: Any, value: Kept, size: int) -> Kept:
        """`size` is about how many bytes it holds on to, beside its objects."""
        size += 1 << 11
        if size > self._left:
            self.clear()
            self._left = self._room
        self._left -= size
        self[key] = value
        return value


_KNOWN = Recent[Any](1 << 26)


def once_for(run: Run, topic: str, work_out: Callable[[], Kept]) -> Kept:
    """Something that follows from a run's addresses and masks, whatever its data."""
    key = run.plan, run.steering_key, run.given.addresses, topic
    known: Kept = _KNOWN[key] if key in _KNOWN else _KNOWN.keep(key, work_out(), len(key[1]))
    return known


class Execution(NamedTuple):
    """A function that has run on its copy of UB, and has yet to take effect."""

    instruction: Instruction
    run: Run
    liveness: Liveness


def _whole_windows(plan: Plan) -> Pieces:
    """What a function that is still queued is taken to touch."""
    spans = plan.each([shape.span for shape in plan.shapes])
    records = np.flatnonzero(spans)
    return Pieces(records, plan.offsets[records], plan.offsets[records] + spans[records])


@dataclass(eq=False, repr=False)
class RegisterFunction(Operation, code="register_function"):
    """Operands: for each site that loads or stores, and each of its buffers, its first address;
    then AR, if it is used. The instruction's value has the scalar arguments, in 8 bytes each."""

    operations: tuple[str, ...]
    sites: tuple[int, ...] = field()
    records: bytes
    words: bytes
    """plan.py describes these."""
    is_cut_off: bool = False
    """The function did not end."""
    is_resolved: bool = False
    pieces: bytes = b""
    """Once it is resolved, its live `Pieces`, as three columns of int32."""
    pipe = Pipe.V
    depends_on_data = keeps_resolution = True

    def __post_init__(self) -> None:
        trace = Trace(self.operations, self.records, self.words)
        self.plan = plan = _PLANS.get(trace) or _PLANS.setdefault(trace, Plan(trace))
        operations = [shape.operation for shape in plan.shapes]
        self.portable = all(each.is_portable() for each in operations)
        self.uses = tuple(sorted({name for each in operations for name in each.uses()}))
        self.uses += SATURATION_FIELDS * plan.has_settings
        self.reruns = not any(each.is_scalar for each in operations)
        self.execution: Execution | None = None
        listed = self.pieces if self.is_resolved else self._packed(_whole_windows(plan))
        accesses = self._footprints(listed)
        if plan.uses_ar:
            accesses += [Access(plan.operand_count, _AR, writes=each) for each in (False, True)]
        self.declare(*accesses)

    def accesses_of(self, pieces: Pieces) -> list[Access]:
        return self._footprints(self._packed(pieces))

    def _footprints(self, listed: bytes) -> list[Access]:
        plan = self.plan
        pieces = Pieces(*np.frombuffer(listed, np.int32).reshape(3, -1).astype(np.int64))
        lengths = pieces.ends - pieces.starts
        if ((lengths <= 0) | (lengths > 2 * WIDTH)).any() or lengths.sum() > MAX_STEPS * 2 * WIDTH:
            raise ValueError("a register function touches more than its registers hold")
        operands = plan.operands[pieces.records]
        borders = np.flatnonzero(np.diff(operands, prepend=-1, append=-1))
        footprints: list[Access] = []
        for first, end in pairwise(borders.tolist()):
            records, starts, ends = (column[first:end] for column in pieces)
            site = plan.sites[records[0]]
            if (shape := plan.shapes[site]).window is None:
                raise ValueError("a register operation with no window touches memory")
            own = plan.first_step[records], starts, ends
            operand, dtype = int(operands[first]), shape.window.dtype
            footprints.append(
                Footprint(operand, dtype, own, writes=shape.stores, site=self.sites[site])
            )
        return footprints

    @property
    def title(self) -> str:
        return f"register function of {len(self.plan.sites):,} calls"

    def run(self, operands: tuple[Operand, ...], value: Any, registers: Registers) -> Run:
        """Every value that it makes from what memory holds now. The machine does not change."""
        plan = self.plan
        addresses = tuple(address for _, address in operands[: plan.operand_count])
        memory = operands[0][0].memory.data if addresses else np.zeros(0, np.uint8)
        ar = operands[-1][0].memory.read(operands[-1][1], 8) if plan.uses_ar else b""
        run = Run(plan, Given(memory, addresses, value or b"", registers, ar))
        if plan.has_places and not once_for(run, "order", lambda: self._kept_order(run)):
            run = Run(plan.serial, run.given)
        if plan.has_unaligned and not self.is_cut_off:
            for _, start, end in once_for(run, "tails", lambda: Streams(run).lost_tails()):
                run.memory.inside[max(start, 0) : max(end, 0)] = memory[max(start, 0) : max(end, 0)]
        return run

    def _kept_order(self, run: Run) -> bool:
        """Nobody knew where a gather or a scatter would go when the batches were made."""
        pairs, ranks = conflicts_in(run, touched(run)), run.plan.ranks
        return bool((ranks[pairs.earlier] < ranks[pairs.later]).all())

    def resolve_for(self, instruction: Instruction) -> Operation:
        run = self.run(instruction.operands, instruction.value, instruction.registers)
        key = self, run.steering_key
        resolved, liveness = _KNOWN.get(key) or self._work_out(run, key)
        resolved.execution = Execution(instruction, run, liveness)
        return resolved

    def _work_out(self, run: Run, key: object) -> tuple[RegisterFunction, Liveness]:
        """Masks that differ often leave the same bytes live, and those share an operation."""
        liveness = Liveness(run)
        pieces = self._packed(liveness.pieces)
        resolved = _KNOWN.get((self, pieces, "live")) or _KNOWN.keep(
            (self, pieces, "live"), replace(self, pieces=pieces, is_resolved=True), 4 * len(pieces)
        )
        size = (
            len(run.steering_key)
            + 24 * len(liveness.pieces.records)
            + 24 * len(liveness.touched.records)
        )
        outcome: tuple[RegisterFunction, Liveness] = _KNOWN.keep(key, (resolved, liveness), size)
        return outcome

    def _packed(self, pieces: Pieces) -> bytes:
        order = np.lexsort((pieces.records, self.plan.operands[pieces.records]))
        return np.array(pieces.where(order), np.int32).tobytes()

    def steps(self, instruction: Instruction, written: Written) -> Steps:
        run = self.run(instruction.operands, instruction.value, instruction.registers)
        defined = written(instruction.operands[0][0].memory) if self.plan.operand_count else None
        undefined = np.zeros(len(run.given.memory), bool) if defined is None else ~defined
        marks = partial(Marks, run, undefined.view(np.uint8))
        return RegisterSteps(run, self.sites, instruction.origins, lambda: marks().values != 0)

    def execute(self, core: Core, instruction: Instruction) -> None:
        operands, execution, self.execution = instruction.operands, self.execution, None
        if execution and execution.instruction is instruction:
            run = execution.run
        else:
            run = self.run(operands, instruction.value, instruction.registers)
        for access in self.writes:
            (buffer, address), start, end = instruction.placed(access)
            if access.layout is _AR:
                buffer.memory.write(address, run.ar)
            else:
                start, end = buffer.memory.clip(start, end)
                buffer.memory.data[start:end] = run.memory.inside[start:end]
