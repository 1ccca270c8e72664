"""The two accesses of a race."""

from __future__ import annotations

from typing import NamedTuple

from emulator.machine.findings import FindingSite, at_instruction
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Buffer
from emulator.machine.profiles import Pipe


class Side(NamedTuple):
    instruction: Instruction
    buffer: Buffer
    writes: bool
    atomic: bool

    @property
    def pipe(self) -> Pipe:
        return self.instruction.op.pipe

    @property
    def is_freed(self) -> bool:
        return self.buffer.released < self.instruction.issued

    def site(self, other: Side) -> FindingSite:
        verb = "accumulates" if self.atomic else "writes" if self.writes else "reads"
        task = self.instruction.task
        who = "" if task is other.instruction.task else f" of core {task.core}"
        return at_instruction(self.instruction, f"{self.pipe.name}{who} {verb} here")


class Race(NamedTuple):
    """Within one block's stay on a core, `first` was issued first."""

    first: Side
    second: Side

    @property
    def is_within_core(self) -> bool:
        return self.first.instruction.task is self.second.instruction.task

    def line_of(self, instruction: Instruction) -> str:
        """With its file, unless the whole race is in that one."""
        site = instruction.site
        is_plain = all(side.instruction.site.file == site.file for side in self)
        return f"line {site.line}" if is_plain else site.place
