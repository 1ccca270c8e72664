"""The flags that a compiler inserts where tensor accesses on two pipes depend on each other."""

from __future__ import annotations

from collections import defaultdict, deque
from functools import cache

from emulator.isa.debugging import DebugBarrier
from emulator.isa.sync import AUTO_FLAG, PipeBarrier, SetFlag, WaitFlag
from emulator.machine.instruction import Instruction, Operation
from emulator.machine.memory import NEVER, Buffer, Memory, Operand
from emulator.machine.profiles import VECTOR_PIPES, Pipe, Space
from emulator.machine.scalar_unit import ScalarUnit

MEMORY = 2048
"""Instructions remembered between two scalar accesses. After more, every pipe is awaited."""

Hulls = dict[int, tuple[int, int]]
"""Per buffer, by its start, the first and the end address touched."""


@cache
def _flag_between(source: Pipe, target: Pipe) -> tuple[Operation, Operation]:
    return SetFlag(source, target, AUTO_FLAG), WaitFlag(source, target, AUTO_FLAG)


class AutoSync:
    """Pairs the scalar pipe with each other one; with `all_pipes`, pyasc's `insert_sync`, also
    the others among themselves in local memory."""

    def __init__(self, unit: ScalarUnit) -> None:
        self._unit = unit
        self._all_pipes = False
        self.is_watching = False
        """Whether `before` must see instructions of the other pipes. Most kernels make no scalar
        access, and pay only for `recent`."""
        self.recent: deque[Instruction] = deque(maxlen=MEMORY)
        self._unordered = defaultdict[tuple[Pipe, Pipe], dict[tuple[Memory, bool], Hulls]](dict)
        self._forgotten: set[tuple[Pipe, Pipe]] = set()
        """Pairs of pipes that must be ordered, since `recent` overflowed."""

    def cover_all_pipes(self) -> None:
        self._all_pipes = self.is_watching = True

    def before(self, op: Operation, operands: tuple[Operand, ...]) -> None:
        """Order an instruction that is about to be issued after those it depends on."""
        self._catch_up(op.pipe)
        for source in self._partners(op.pipe):
            if (source, op.pipe) in self._forgotten or self._depends(op, operands, source):
                self._order(source, op.pipe)

    def awaited(self, memory: Memory, writes: bool) -> list[tuple[int, int]]:
        """The ranges in which a scalar access would get a flag. It has made one before."""
        self._catch_up(Pipe.S)
        ranges: list[tuple[int, int]] = []
        for source in self._partners(Pipe.S):
            if (source, Pipe.S) in self._forgotten:
                return [(-NEVER, NEVER)]
            touched = self._unordered[source, Pipe.S]
            for wrote in (True, False) if writes else (True,):
                ranges += touched.get((memory, wrote), {}).values()
        return ranges

    def touched(self, op: Operation, buffer: Buffer, start: int, end: int) -> None:
        """The scalar unit has made accesses that needed no flag."""
        for target in self._partners(op.pipe):
            hulls = self._unordered[op.pipe, target].setdefault(
                (buffer.memory, bool(op.writes)), {}
            )
            low, high = hulls.get(buffer.start, (start, end))
            hulls[buffer.start] = min(low, start), max(high, end)

    def _catch_up(self, pipe: Pipe) -> None:
        if len(self.recent) == MEMORY:
            self._forgotten |= {(source, pipe) for source in self._partners(pipe)}
        while self.recent:
            self._remember(self.recent.popleft())
        self.is_watching = True

    def _partners(self, pipe: Pipe) -> tuple[Pipe, ...]:
        if pipe is Pipe.S:
            return VECTOR_PIPES[1:]
        return VECTOR_PIPES if self._all_pipes else (Pipe.S,)

    def _remember(self, instruction: Instruction) -> None:
        op = instruction.op
        if instruction.site.only_printed:
            return
        for target in self._partners(op.pipe):
            touched = self._unordered[op.pipe, target]
            for access in op.accesses:
                (buffer, _), start, end = instruction.placed(access)
                if buffer.memory.space is not Space.GM or Pipe.S in (op.pipe, target):
                    hulls = touched.setdefault((buffer.memory, access.writes), {})
                    low, high = hulls.get(buffer.start, (start, end))
                    hulls[buffer.start] = min(low, start), max(high, end)

    def _depends(self, op: Operation, operands: tuple[Operand, ...], source: Pipe) -> bool:
        touched = self._unordered[source, op.pipe]
        for access in op.accesses if touched else ():
            buffer, address = operands[access.operand]
            start, end = address + access.low, address + access.high
            if op.depends_on_data:
                start, end = buffer.start, buffer.end
            for wrote in (True, False) if access.writes else (True,):
                hulls = touched.get((buffer.memory, wrote), {})
                if any(low < end and start < high for low, high in hulls.values()):
                    return True
        return False

    def _order(self, source: Pipe, target: Pipe) -> None:
        unit = self._unit
        if unit.call.site.only_printed:
            # A flag would order the rest of the kernel too, for only as long as the print stays.
            unit.issue(DebugBarrier(source))
            return
        self._unordered[source, target].clear()
        self._forgotten.discard((source, target))
        if source is not target:
            for op in _flag_between(source, target):
                unit.issue(op)
        elif source is not Pipe.V or not unit.launch.auto_sync:
            unit.issue(PipeBarrier(source, implied=True))
