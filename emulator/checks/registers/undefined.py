"""`uninit-read` through a register function: undefined lanes stay so in what they are stored to."""

from __future__ import annotations

import numpy as np

from emulator.checks.definedness import MIXED, Definedness, Source
from emulator.checks.registers.places import at_record
from emulator.isa.register import marks
from emulator.isa.register.footprint import Footprint, counting
from emulator.isa.register.function import Execution, RegisterFunction, once_for
from emulator.isa.register.liveness import Pieces
from emulator.isa.register.plan import UNWRITTEN
from emulator.isa.register.ports import Mask, Vector
from emulator.isa.vector.compare import CLEAN_BITS
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access, Instruction


def follow(definedness: Definedness, instruction: Instruction, read: dict[Access, Array]) -> bool:
    """False if it has nothing undefined to carry."""
    op = instruction.op
    if not isinstance(op, RegisterFunction) or op.execution is None:
        return False
    run, liveness = op.execution.run, op.execution.liveness
    if liveness.has_ties:
        loads = liveness.touched.where(~run.plan.stores[liveness.touched.records])
        for access in once_for(run, "loads", lambda: op.accesses_of(loads)):
            if (found := definedness.marks_of(instruction, access)) is not None:
                read = read | {access: found}
    if not read and not liveness.reads_unwritten:
        return False
    _Follower(definedness, op.execution).follow(read)
    return True


class _Follower:
    """Each of the lanes' small marks stands for one of `Definedness`."""

    def __init__(self, definedness: Definedness, execution: Execution) -> None:
        self._definedness, self._execution = definedness, execution
        self._instruction, self._size = execution.instruction, len(execution.run.given.memory)
        self._marks = [0]

    def follow(self, read: dict[Access, Array]) -> None:
        run, operands = self._execution.run, self._instruction.operands
        loads = {access: own for access, own in read.items() if isinstance(access, Footprint)}
        ar = sum(self._small(int(read[access][0])) for access in read.keys() - loads.keys())
        memory, unwritten = self._in_memory(loads), self._unwritten()
        clean_bits = (np.array(self._marks) // CLEAN_BITS).astype(np.uint8)[memory % marks.MIXED]
        carried = marks.Marks(run, memory, unwritten, ar, clean_bits)
        for record, mark in sorted(carried.scalar_loads.items()):
            here = at_record(self._instruction, record, "they reach the scalar unit here")
            self._definedness.report_at(
                here, self._large(np.array([mark])), "reach the scalar unit"
            )
        for access in self._instruction.op.results:
            self._definedness.define(self._instruction, access)
        self._mark_stored(carried)
        if run.plan.uses_ar and (ar := carried.values[run.plan.last_ar, 0]):
            buffer = operands[-1][0]
            self._definedness.mark(buffer.memory, slice(buffer.start, buffer.end), self._large(ar))

    def _bytes_of(self, access: Access) -> Array:
        where = access.layout.byte_addresses(self._instruction.operands[access.operand][1])
        return np.clip(where, 0, self._size - 1)

    def _small(self, mark: int) -> int:
        """When they run out, the last stands for all others."""
        plain = mark & ~MIXED
        if plain not in self._marks and len(self._marks) < marks.MIXED:
            self._marks.append(plain)
        small = self._marks.index(plain) if plain in self._marks else marks.MIXED - 1
        return small | (marks.MIXED if mark & MIXED else 0)

    def _large(self, small: Array) -> Array:
        table = np.zeros((2, marks.MIXED), np.int32)
        table[:, : len(self._marks)] = self._marks
        table[1] |= MIXED
        large: Array = table.reshape(-1)[small]
        return large

    def _in_memory(self, read: dict[Footprint, Array]) -> Array:
        """Only the first load of a byte is sure to precede the function's own stores."""
        memory = np.zeros(self._size, np.uint8)
        for access in sorted(read, key=lambda access: -access.first_step):
            is_marked = read[access] > 0
            distinct, which = np.unique(read[access][is_marked], return_inverse=True)
            small = np.array([self._small(int(each)) for each in distinct])[which]
            memory[self._bytes_of(access)[is_marked]] = small[:, None]
        return memory

    def _unwritten(self) -> Array:
        plan = self._execution.run.plan
        by_site = np.zeros((len(plan.shapes), 2), np.uint8)
        for records, port, words in plan.ports():
            if isinstance(port, Vector | Mask) and len(
                own := records[plan.words[words] == UNWRITTEN]
            ):
                is_mask = isinstance(port, Mask)
                what = "a mask" if is_mask else "a register"
                here = at_record(self._instruction, int(own[0]), f"takes {what} that nothing wrote")
                source = Source(here, what, "", is_register=True)
                number = self._definedness.number((here.file, here.line, what), source)
                by_site[plan.sites[own[0]], int(is_mask)] = self._small(number)
        return by_site

    def _mark_stored(self, carried: marks.Marks) -> None:
        """A mark also notes its store, whose mask is the usual cause."""
        run, small = self._execution.run, carried.memory.inside
        pieces = Pieces.joined([self._execution.liveness.pieces, *carried.doubtful])
        stores = pieces.where(run.plan.stores[pieces.records]).placed(run)
        stores = stores.where(np.argsort(-stores.records, kind="stable"))
        stores = stores.where(np.unique(stores.starts << 32 | stores.ends - stores.starts, True)[1])
        starts, ends = (np.clip(each, 0, self._size) for each in stores[1:])
        where = counting(starts, ends - starts)
        records, is_marked = np.repeat(stores.records, ends - starts), small[where] > 0
        if not is_marked.any():
            return
        last = np.full(self._size, -1)
        np.maximum.at(last, where[is_marked], records[is_marked])
        where = np.flatnonzero(last >= 0)
        causes = run.plan.sites[last[where]].astype(np.int64) << 8 | small[where]
        memory = self._instruction.operands[0][0].memory
        for cause in np.unique(causes):
            own = where[causes == cause]
            here = at_record(self._instruction, int(last[own].min()), "stores undefined lanes")
            mark = int(self._large(small[own[0]]))
            number = mark % CLEAN_BITS
            mark += self._definedness.by_way_of(number, here) - number
            if carried.clean_bits:
                clean = carried.clean_bits.inside[own].astype(np.int32) * CLEAN_BITS
                self._definedness.mark(memory, own, mark & MIXED | mark % CLEAN_BITS | clean)
            else:
                self._definedness.mark(memory, own, mark)
