"""`race` between two vector cores whose Matmuls write the same bytes of GM.

Their cube core serves one after the other, so the clocks show an order. The program did not
choose it, unless the later core has heard from another core since the earlier write.
"""

from __future__ import annotations

from collections import defaultdict

from emulator.checks.cells import Cell, Index
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.scalar import Atomic
from emulator.isa.sync import CrossCoreWait
from emulator.machine.findings import at_instruction
from emulator.machine.instruction import Instruction, Kind, Task
from emulator.machine.launch import Launch
from emulator.machine.layout import shared_runs
from emulator.machine.machine import Machine
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.machine.scalar_runs import RunObserver


class _Writes:
    """One vector core's writes to one memory."""

    def __init__(self) -> None:
        self.index, self.cells = Index(), dict[object, Cell]()

    def add(self, instruction: Instruction) -> None:
        write = instruction.op.writes[0]
        place = instruction.operands[0][1], write.layout
        if place not in self.cells:
            cell = self.cells[place] = Cell(*place)
            self.index.bucket(cell).append(cell)
        self.cells[place].writes[write.atomic] = instruction


class ServedRaces(RunObserver):
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._writes = defaultdict[tuple[Task, int, Memory], _Writes](_Writes)
        self._heard: dict[tuple[int, int], int] = {}
        """By block and sub-block, when a vector core last waited for another or polled."""
        machine.on_execute[Kind.SCALAR].append(self._check)
        machine.on_execute[Kind.CROSS_WAIT].append(self._note_wait)

    def launch_began(self, launch: Launch) -> None:
        hooks = self._machine.on_execute[Kind.DATA]
        if launch.cubes and self._check not in hooks:
            hooks.append(self._check)

    def launch_ended(self, completed: bool) -> None:
        self._writes.clear()
        self._heard.clear()

    def _note_wait(self, instruction: Instruction) -> None:
        op, task = instruction.op, instruction.task
        is_service = isinstance(op, CrossCoreWait) and op.mode == 4
        if not is_service and not self._machine.cores[task.core].is_cube:
            self._heard[task.block, task.sub_block] = self._machine.tick

    def _check(self, later: Instruction) -> None:
        op = later.op
        if type(op) is not Fixpipe:
            if self._writes and (later.site.polls or type(op) is Atomic):
                self._note_wait(later)
            return
        if op.client is None or op.destination is not Space.GM:
            return
        (buffer, address), write = later.operands[0], op.writes[0]
        heard = self._heard.get((later.task.block, op.client), 0)
        others = self._writes[later.task, 1 - op.client, buffer.memory]
        for cell in others.index.overlapping(address, write.layout):
            for atomic, earlier in cell.writes.items():
                if earlier.executed > heard and not (atomic and atomic == write.atomic):
                    self._compare(earlier, cell, later, op.client, not atomic and not write.atomic)
        self._writes[later.task, op.client, buffer.memory].add(later)

    def _compare(
        self, earlier: Instruction, cell: Cell, later: Instruction, client: int, plain: bool
    ) -> None:
        (buffer, address), findings = later.operands[0], self._machine.findings
        starts, ends = shared_runs(later.op.writes[0].layout, cell.layout, cell.address - address)
        runs = zip((starts + address).tolist(), (ends + address).tolist(), strict=True)
        ranges = [each for run in runs if (each := buffer.memory.clip(*run))[0] < each[1]]

        def contents() -> bytes:
            return b"".join(buffer.memory.raw[start:end] for start, end in ranges)

        def report() -> None:
            equal = plain and before == contents()
            first, end = (edge - buffer.start for edge in ranges[0])
            findings.report(
                "race",
                f"both vector cores of a block have their Matmul write bytes {first}..{end} of "
                f"`{buffer.name}`, in no order" + ", with equal values" * equal,
                [
                    at_instruction(later, f"written here for sub-block {client}"),
                    at_instruction(earlier, f"written here for sub-block {1 - client}"),
                ],
                cause=(frozenset((earlier.site, later.site)), equal),
                help="give each vector core its own part of C: GetBlockIdx() differs between them",
                severity="warning" if equal else None,
            )

        if ranges:
            before = contents()
            self._machine.after_tick.append(report)
