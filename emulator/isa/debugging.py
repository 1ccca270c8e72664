"""What a dump or a print does so that it can show finished values."""

from __future__ import annotations

from dataclasses import dataclass

from emulator.isa.sync import BarrierAll
from emulator.machine.core import Core
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe


@dataclass(eq=False, repr=False)
class DebugBarrier(BarrierAll, code="debug_barrier"):
    """Holds the scalar unit until one pipe is empty, or all. The checks take it for no order,
    since it leaves the kernel together with its line."""

    awaited: Pipe | None = None
    is_for_print: bool = True
    """Otherwise the emulator needs what the pipe leaves in memory, and a device would not wait."""
    implied = True

    def ready(self, core: Core, instruction: Instruction) -> bool:
        if self.awaited is None:
            return super().ready(core, instruction)
        return not core.queues[self.awaited]

    @property
    def title(self) -> str:
        awaited = f"await {'ALL' if self.awaited is None else self.awaited.name}"
        return f"{awaited} to print" if self.is_for_print else awaited
