"""The size that a program gives a tensor, which may be less than its buffer's, or missing."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec import structs

from emulator.library.kernel import Kernel
from emulator.library.structure import Structure
from emulator.library.tensor import Tensor
from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import BLOCK, Space


def never_given(kernel: Kernel) -> None:
    report_never_given(kernel, kernel.api, [kernel.here("")])


def report_never_given(kernel: Kernel, api: str, sites: Sequence[FindingSite]) -> None:
    """The last site is the call that asked for the size."""
    kernel.machine.findings.report(
        "uninit-read",
        f"`{api}` reads the size of a global tensor that was given none",
        sites,
        cause=(sites[-1].file, sites[-1].line, "no size"),
        notes=["it is 0 here, as its page says; but on a device, nothing sets that field"],
        help="pass the number of elements too, where the tensor gets its address",
    )


class _Bounds(dict[tuple[Memory, int], int]):
    """From where a tensor's size ends, as that of its views does too, to where it may be used."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()


def _end_of(tensor: Tensor) -> tuple[Memory, int]:
    return tensor.buffer.memory, tensor.address + tensor.size * tensor.dtype.size


def allow(kernel: Kernel, tensor: Tensor, elements: int) -> None:
    """SetBufferLen gives a size in bytes, but bounds the accesses by as many elements."""
    kernel.part(_Bounds)[_end_of(tensor)] = tensor.address + elements * tensor.dtype.size


def check_call(kernel: Kernel, arguments: Sequence[Any], issued: Sequence[Instruction]) -> None:
    """For a direct call, whose instructions no plan has measured."""
    tensors = list(_tensors_in(arguments))
    if all(_end_of(each)[1] >= each.buffer.end for each in tensors):
        return
    for instruction in issued:
        if instruction.op.depends_on_data and not instruction.executed:
            as_now = [each.at() for each in tensors]  # A program may resize them meanwhile.
            kernel.machine.when_executed(instruction, partial(_check, kernel, as_now))
        else:
            _check(kernel, tensors, instruction)


def _tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, Structure):
            yield from _tensors_in(structs.astuple(value))
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


def _check(kernel: Kernel, tensors: Sequence[Tensor], instruction: Instruction) -> None:
    """Several tensors may share a buffer. An access may use the one that reaches farthest."""
    for access in instruction.op.accesses:
        (buffer, _), _, end = instruction.placed(access)
        own = [each for each in tensors if each.buffer is buffer and each.address < end]
        if own and access.layout.count:
            tensor = max(own, key=lambda each: _end_of(each)[1])
            if end > _end_of(tensor)[1]:
                reach = end - tensor.address
                exceeded(kernel, tensor, reach, access.writes, by_block=True, by=instruction)


def exceeded(
    kernel: Kernel,
    tensor: Tensor,
    reach: int,
    writes: bool,
    *,
    by_block: bool,
    by: Instruction | None = None,
) -> None:
    """An instruction, or else the current call, touches `reach` bytes from the tensor's address. If
    it works `by_block`, filling out the last block is harmless, except where that overwrites GM."""
    buffer, address = tensor.operand
    end = _end_of(tensor)
    given = kernel.part(_Bounds).get(end, end[1]) - address
    is_lenient = by_block and not (writes and tensor.space is Space.GM)
    allowed = given + -given % BLOCK if is_lenient else given
    site = by.site if by else kernel.call.site
    # A pointer has no size, and leaving the buffer is an error that the checks report.
    if reach <= allowed or site.raw or address + reach > buffer.end:
        return
    findings, cause = kernel.machine.findings, (site.file, site.line, "given size")
    if findings.recurs("out-of-bounds", cause):
        return
    verb, start = "writes" if writes else "reads", address - buffer.start
    finding = findings.report(
        "out-of-bounds",
        f"`{site.api}` {verb} {reach - given:,} bytes past the size given to a tensor "
        f"in `{buffer.name}`",
        [at_instruction(by, f"{verb} here") if by else kernel.here(f"{verb} here")],
        cause=cause,
        notes=[
            f"the tensor ends at byte {start + given:,} of `{buffer.name}`, and this call "
            f"{verb} up to byte {start + reach:,}, on core {kernel.task.core}"
        ],
        help="check the offset, the length and the strides; if they are right, the size is wrong",
        severity="warning",
    )
    findings.share_fix(finding, ("larger size", end), f"{site.place} {verb} past that size too")
