"""`dcache-stale` for NDDMA, which reads GM through a cache that only `NdDmaDci` empties."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict

from emulator.checks.cells import Cell
from emulator.checks.clocks import knows
from emulator.checks.shadow import Shadow, Shadows
from emulator.isa.padded_copy import ArrayCopy
from emulator.isa.state import InvalidateArrayCache
from emulator.machine.core import Core
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.layout import common_bytes
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import DAV_3510


class ArrayCache(Observer):
    def __init__(self, machine: Machine, shadows: Shadows) -> None:
        self._findings, self._shadows = machine.findings, shadows
        self._fetched = defaultdict[int, Shadows](Shadows)
        """Per core, the copies that filled the cache, kept as if they were writes."""
        self._emptied = defaultdict[int, list[int]](list)
        """Per core, the ticks of its invalidations."""
        if machine.profile is DAV_3510:
            machine.on_execute[Kind.DATA].append(self._copy)
            machine.on_execute[Kind.REGISTERS].append(self._invalidation)

    def task_ended(self, core: Core) -> None:
        self._fetched.pop(core.index, None)
        self._emptied.pop(core.index, None)

    def _invalidation(self, instruction: Instruction) -> None:
        if isinstance(instruction.op, InvalidateArrayCache):
            self._emptied[instruction.task.core].append(instruction.issued)

    def _copy(self, copy: Instruction) -> None:
        if type(copy.op) is not ArrayCopy:
            return
        (buffer, address), layout = copy.operands[1], copy.op.reads[0].layout
        ticks, fetched = self._emptied[copy.task.core], self._fetched[copy.task.core][buffer.memory]
        emptied = ticks[before - 1] if (before := bisect(ticks, copy.issued)) else 0
        for cell in self._shadows[buffer.memory].written.overlapping(address, layout):
            self._compare(copy, cell, fetched, emptied)
        own = fetched.cells.get((address, layout)) or fetched.add_write(address, layout)
        who = copy.site, copy.task, copy.op.pipe
        if who not in own.writes or own.writes[who].issued < emptied:
            own.writes[who] = copy

    def _compare(self, copy: Instruction, cell: Cell, fetched: Shadow, emptied: int) -> None:
        """A write that is not ordered before the copy is a race instead."""
        address, layout = copy.operands[1][1], copy.op.reads[0].layout
        fetches = [
            fetch
            for each in fetched.written.overlapping(cell.address, cell.layout)
            if common_bytes(each.layout, each.address, layout, address)
            for fetch in each.writes.values()
            if fetch.issued > emptied
        ]
        for write in cell.all_writes():
            if knows(copy, write.task, write.op.pipe, write.issued):
                old = next((each for each in fetches if each.executed < write.executed), None)
                if old or (write.task is not copy.task and not emptied):
                    self._report(copy, write, old)

    def _report(self, copy: Instruction, write: Instruction, old: Instruction | None) -> None:
        """With no earlier copy of these bytes, only the vendor's rule is broken: a warning."""
        self._findings.report(
            "dcache-stale",
            f"`{copy.site.api}` may get old bytes of `{copy.operands[1][0].name}` "
            "from NDDMA's cache",
            [
                at_instruction(copy, "read here"),
                at_instruction(write, f"written here by core {write.task.core}"),
                *([at_instruction(old, "cached here")] if old else []),
            ],
            help="call NdDmaDci just before this copy",
            severity=None if old else "warning",
        )
