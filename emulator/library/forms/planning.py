"""Turns a pure lowering into a plan: steps that serve every call with the same key.

The lowering sees stand-ins that hold nothing but the key, so a kept plan cannot differ from a
fresh one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import structs

from emulator.isa.overlap import Overlap, clash_in
from emulator.isa.state import WriteRegisters
from emulator.library.issuer import Context, Fact, Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import Refusal
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.instruction import Operation, Payload
from emulator.machine.memory import Buffer, Memory, MemoryInfo, Operand
from emulator.machine.profiles import Space
from emulator.machine.registers import Registers

Step = Operation | Callable[[Kernel, Sequence[Tensor]], object]
"""An operation on the call's tensors as they are, or a function of the kernel and those tensors."""

_API_MARK = 0xE000
"""In a planned message this character stands for the call's name, and the next ones for those of
its tensors."""

_MEMORIES = {space: Memory(MemoryInfo(-1, space, 0, space.name)) for space in Space}


class _StandIn(Tensor):
    """It has no size. Its address counts from the call's first tensor, if they share a memory."""

    __slots__ = ()

    def __init__(self, buffer: Buffer, address: int, dtype: DType) -> None:
        self.operand, self.space, self.dtype = (buffer, address), buffer.memory.space, dtype

    def at(self, elements: int = 0, dtype: DType | None = None) -> Tensor:
        return _StandIn(self.buffer, self.address + elements * self.dtype.size, dtype or self.dtype)


def _worded(text: str, kernel: Kernel, tensors: Sequence[Tensor]) -> str:
    names = (kernel.api, *(tensor.buffer.name for tensor in tensors))
    return text.translate(dict(enumerate(names, _API_MARK)))


def watch_overlap(kernel: Kernel, rule: Overlap) -> None:
    """Have the checks judge the current call's instructions as they execute."""
    kernel.machine.watch_overlap(kernel.call.site, rule.value)


class Planner(Issuer):
    def __init__(self, context: Context, registers: Registers, overlap: Overlap) -> None:
        self.context, self.profile, self.is_cube = context, context.product.profile, context.is_cube
        self.steps: list[Step] = []
        self.reaches: dict[int, tuple[int, bool]] = {}
        """By tensor: how far from its address it is touched, and whether that is a write."""
        self._registers, self._overlap = registers, overlap
        self._tensors: list[Tensor] = []

    def stand_in(self, dtype: DType, space: Space, shift: int) -> Tensor:
        name = chr(_API_MARK + 1 + len(self._tensors))
        self._tensors.append(_StandIn(Buffer(_MEMORIES[space], 0, 0, name), shift, dtype))
        return self._tensors[-1]

    @property
    def registers(self) -> Registers:
        return self._registers

    @property
    def api(self) -> str:
        return chr(_API_MARK)

    def memory(self, space: Space) -> Memory:
        return _MEMORIES[space]

    def run(self, op: Operation, *operands: Operand, value: Payload = None) -> None:
        self._note_reach(op, operands)
        rule = self._overlap
        if (op.depends_on_data and rule & ~Overlap.BY_REPEAT) or clash_in(op, operands, rule):
            self.steps.append(lambda kernel, _: watch_overlap(kernel, rule))
        if (
            operands
            and value is None
            and operands == tuple(tensor.operand for tensor in self._tensors)
        ):
            self.steps.append(op)
            return
        finders = [self._finder(*operand) for operand in operands]
        self.steps.append(
            lambda kernel, tensors: kernel.run(
                op, *[find(kernel, tensors) for find in finders], value=value
            )
        )

    def _note_reach(self, op: Operation, operands: tuple[Operand, ...]) -> None:
        for access in op.accesses:
            buffer, address = operands[access.operand]
            for index, tensor in enumerate(self._tensors):
                if tensor.buffer is buffer and access.layout.count:
                    reach = address + access.high - tensor.address, access.writes
                    self.reaches[index] = max(reach, self.reaches.get(index, reach))

    def _finder(
        self, buffer: Buffer, address: int
    ) -> Callable[[Kernel, Sequence[Tensor]], Operand]:
        """What finds the real operand: in one of the call's tensors, or at a fixed place."""
        index = next((n for n, each in enumerate(self._tensors) if each.buffer is buffer), None)
        if index is None:
            space = buffer.memory.space
            return lambda kernel, _: (structs.replace(buffer, memory=kernel.memory(space)), address)
        offset = address - self._tensors[index].address
        return lambda _, tensors: (tensors[index].buffer, tensors[index].address + offset)

    def issue(self, op: Operation) -> None:
        if isinstance(op, WriteRegisters):
            self._registers = op.applied_to(self._registers)
        self.steps.append((lambda kernel, _: kernel.issue(op)) if self._tensors else op)

    def report(
        self, code: str, message: str, *, notes: tuple[str, ...] = (), help: str = ""
    ) -> None:
        def report(kernel: Kernel, tensors: Sequence[Tensor]) -> None:
            said, advice, *more = (_worded(t, kernel, tensors) for t in (message, help, *notes))
            kernel.report(code, said, notes=tuple(more), help=advice)

        self.steps.append(report)

    def refuse(self, refusal: Refusal) -> None:
        kind, message, help = type(refusal), str(refusal), refusal.help
        self.steps.append(
            lambda kernel, tensors: kernel.refuse(
                kind.worded(_worded(message, kernel, tensors), _worded(help, kernel, tensors))
            )
        )

    def with_kernel(self, step: Callable[..., object], *tensors: Tensor) -> None:
        finders = [(self._finder(*each.operand), each.dtype) for each in tensors]
        self.steps.append(
            lambda kernel, given: step(
                kernel, *[Tensor(*find(kernel, given), dtype) for find, dtype in finders]
            )
        )

    def remember(self, fact: Fact) -> None:
        if not self.knows(fact):
            self.context = self.context.knowing(fact)
            self.with_kernel(lambda kernel: kernel.remember(fact))
