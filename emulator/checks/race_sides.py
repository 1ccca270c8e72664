"""The two accesses of a race."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Access, Instruction
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Pipe
from emulator.machine.sites import Site


class Side(NamedTuple):
    instruction: Instruction
    buffer: Buffer
    writes: bool
    atomic: bool
    access: Access | None = None

    @property
    def pipe(self) -> Pipe:
        return self.instruction.op.pipe

    @property
    def is_freed(self) -> bool:
        return self.buffer.released < self.instruction.issued

    @property
    def leaves_buffer(self) -> bool:
        if self.access is None:
            return False
        _, start, end = self.instruction.placed(self.access)
        return start < self.buffer.start or end > self.buffer.end

    def site(self, other: Side, address: int) -> FindingSite:
        verb = "accumulates" if self.atomic else "writes" if self.writes else "reads"
        task, other_task = self.instruction.task, other.instruction.task
        unit = f"block {task.block}" if task.core == other_task.core else f"core {task.core}"
        who = "" if task is other_task else f" of {unit}"
        site = at_instruction(self.instruction, "", self.access, address)
        actor = self.pipe.name if site.thread is None else f"thread {site.thread}"
        return replace(site, label=f"{actor}{who} {verb} here")


Direction = tuple[Site, Site] | None
"""The earlier and the later site of a race within one core; None between cores."""


def direction_of(one: Instruction, other: Instruction) -> Direction:
    if one.task is not other.task:
        return None
    return (one.site, other.site) if one.issued < other.issued else (other.site, one.site)


class Race(NamedTuple):
    """Within one block's stay on a core, `first` was issued first."""

    first: Side
    second: Side

    @property
    def is_within_core(self) -> bool:
        return self.first.instruction.task is self.second.instruction.task

    def line_of(self, instruction: Instruction) -> str:
        """With its file, unless the whole race is in that one. Where both sides are one line of
        a helper, a side is named by the call that tells it from the other."""
        site = instruction.site
        one, other = (side.instruction.site for side in self)
        if (one.file, one.line) == (other.file, other.line) and site in (one, other):
            for calls in zip(one.stack[::-1], other.stack[::-1], strict=False):
                if calls[0] != calls[1]:
                    call = calls[site is other]
                    return f"{Path(call.file).name}:{call.line}"
        is_plain = all(side.instruction.site.file == site.file for side in self)
        return f"line {site.line}" if is_plain else site.place
