"""`out-of-bounds`, `misaligned`, and use of a buffer after its queue took it back."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd

from emulator.isa.vector.compare import Compare
from emulator.isa.vector.lanes import VectorOperation, lane_access
from emulator.machine.findings import at_instruction, at_site
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Lease
from emulator.machine.profiles import BLOCK, Space
from emulator.machine.scalar_runs import RunObserver, Series


class Bounds(RunObserver):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        machine.on_execute[Kind.DATA].append(self._check)
        machine.on_execute[Kind.SCALAR].append(self._check)

    def vouches_for(self, run: Sequence[Series]) -> bool:
        return all(
            each.buffer.start <= each.low
            and each.high <= each.buffer.end
            and each.ticks[-1] <= each.buffer.released
            and not gcd(*each.addresses) % each.op.accesses[0].grid
            for each in run
        )

    def _check(self, instruction: Instruction) -> None:
        op, operands, freed = instruction.op, instruction.operands, None
        if op.depends_on_data and isinstance(op, VectorOperation) and op.misalignment:
            self._machine.findings.report(
                "misaligned",
                f"in the offsets of `{instruction.site.api}`, {op.misalignment}",
                [at_instruction(instruction, "used here")],
                help="offsets count bytes, not elements",
            )
        for access in op.accesses:
            buffer, address = operands[access.operand]
            if address + access.low < buffer.start or address + access.high > buffer.end:
                self._outside(instruction, access)
            if address % access.grid:
                self._misaligned(instruction, access)
            if buffer.released < instruction.issued and buffer is not freed:
                freed = buffer
                self._after_free(instruction, access, buffer)

    def _after_free(self, instruction: Instruction, access: Access, buffer: Buffer) -> None:
        sites = [at_instruction(instruction, "used here", access)]
        freed_at = buffer.freed_at if isinstance(buffer, Lease) else None
        if freed_at:
            task, iteration = instruction.task, instruction.iteration
            sites.append(at_site(freed_at, "freed here", buffer.released, task, iteration))
        finding = self._machine.findings.report(
            "queue-misuse",
            f"`{buffer.name}` is used after it was freed",
            sites,
            help="free a tensor after its last use, or use the one that the next allocation gave",
        )
        if freed_at:
            mention = f"it is used at {instruction.site_of(access).place} too"
            self._machine.findings.share_fix(finding, ("free later", freed_at), mention)

    def _outside(self, instruction: Instruction, access: Access) -> None:
        findings, site = self._machine.findings, instruction.site_of(access)
        (buffer, _), start, end = instruction.placed(access)
        memory, profile = buffer.memory, self._machine.profile
        is_in_slack = bool(memory.slack) and start >= 0 and end <= memory.size + memory.slack
        is_masked_off = _is_masked_off(instruction, access)
        cause = site.file, site.line, access.writes, is_in_slack or is_masked_off
        if not access.layout.count or findings.recurs("out-of-bounds", cause):
            return
        verb = "writes" if access.writes else "reads"
        if start < buffer.start:
            where = f"{buffer.start - start:,} bytes before the start of `{buffer.name}`"
        else:
            where = f"{end - buffer.end:,} bytes past the end of `{buffer.name}`"
        size = max(buffer.end - buffer.start, 0)
        notes = [
            f"it {verb} bytes {start - buffer.start}..{end - buffer.start} of {size:,}, "
            f"on core {instruction.task.core}"
        ]
        freed = self._machine.launch.freed_ub if self._machine.launch else ()
        if memory.space is not Space.GM and end > (usable := profile.usable(memory.space, freed)):
            notes.append(f"{memory.space.name} has {usable:,} usable bytes on {profile.name}")
        if is_in_slack:
            rounded = memory.size + memory.slack
            notes.append(f"aclrtMalloc rounds it up to {rounded:,} bytes, and the rest is garbage")
        help = "check the offset and the length: the last tile is often shorter than the others"
        help += "; if they are right, enlarge the buffer" * (start >= buffer.start)
        if site.api in ("DataCopy", "data_copy") and end - start == BLOCK * (buffer.end - start):
            help = "it is 32 times too long: `DataCopyParams` counts 32-byte blocks, not bytes"
        if is_masked_off:
            notes.append(f"{profile.name} ignores a comparison's mask, and reads whole repeats")
            help = "only the masked lanes lie outside: make the buffer a multiple of 256 bytes long"
        label, stray = (
            f"{instruction.op.pipe.name} {verb} here",
            _first_outside(instruction, access),
        )
        finding = findings.report(
            "out-of-bounds",
            f"`{site.api}` {verb} {where}",
            [at_instruction(instruction, label, access, stray)],
            cause=cause,
            notes=notes,
            help=help,
            severity="warning" if is_in_slack or is_masked_off else "error",
        )
        # A buffer that does not fit is cut off where its memory ends.
        overflow = findings.first_by_fix.get(("more room", memory))
        if overflow and end > buffer.end == profile.limit(memory.space):
            findings.fold(finding, overflow, f"so {site.place} {verb} past the end of the memory")

    def _misaligned(self, instruction: Instruction, access: Access) -> None:
        buffer, address = instruction.operands[access.operand]
        grid = access.grid
        self._machine.findings.report(
            "misaligned",
            f"the address in `{buffer.name}` must be a multiple of {grid} bytes",
            [at_instruction(instruction, f"{address % grid} bytes off", access)],
            notes=[f"it is {buffer.memory.space.name} offset {address:#x}"],
            help=f"offset by multiples of {elements} elements"
            if (elements := grid // access.layout.dtype.size) > 1
            else f"offset by multiples of {grid} bytes",
        )


def _is_masked_off(instruction: Instruction, access: Access) -> bool:
    """Whether a comparison leaves its buffer only in lanes that its ignored mask leaves out."""
    op, (buffer, address) = instruction.op, instruction.operands[access.operand]
    if not isinstance(op, Compare) or op.wanted is None or access.writes:
        return False
    wanted = lane_access(0, op.wanted, access.layout.dtype, op.strides[access.operand - 1])
    is_inside = buffer.start <= address + wanted.low and address + wanted.high <= buffer.end
    return is_inside and address + access.high <= buffer.memory.size


def _first_outside(instruction: Instruction, access: Access) -> int | None:
    """Where an inner step first leaves the buffer."""
    if access.site is None:
        return None
    buffer, address = instruction.operands[access.operand]
    starts = access.layout.offsets() + address
    outside = (starts < buffer.start) | (starts + access.layout.dtype.size > buffer.end)
    order = starts if access.steps is None else access.for_each_element(access.steps)
    return int(starts[outside][order[outside].argmin()])
