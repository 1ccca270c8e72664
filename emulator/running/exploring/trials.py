"""One rerun of one launch. It changes the machine, so it belongs in a copy of the process."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from emulator.checks.definedness import Definedness
from emulator.frontends.cpp.failures import Crash
from emulator.frontends.program import Exit
from emulator.frontends.pyasc.failures import failure, is_our_fault
from emulator.machine.findings import Finding, at_site
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.launch import Launch, LaunchEnded
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.running.own_faults import internal_error

Ending = Literal["ends", "hangs", "fails", "is stopped", "breaks"]
"""A finding stops a launch; `breaks` is a fault of ours."""


class Variation(Struct, frozen=True):
    """How a run differs from the program's own. None keeps that one's."""

    seed: int | None = None
    garbage: int | None = None
    """The byte that fills local memory, and GM that nothing has written."""
    registers: Literal["clean", "dirty"] | None = None

    def __str__(self) -> str:
        parts = [
            f"--seed {self.seed}" if self.seed is not None else "",
            f"unwritten memory full of {self.garbage:#04x}" if self.garbage is not None else "",
            {"clean": "default registers", "dirty": "--dirty-state", None: ""}[self.registers],
        ]
        return " and ".join(filter(None, parts)) or "the program's own run"


class Trial(Struct):
    """How a rerun went."""

    ending: Ending
    exit: Exit = Exit()
    ticks: int = 0
    digests: dict[int, bytes] = {}
    """For each allocation that the launch wrote."""
    findings: list[Finding] = []
    """Those that occurred in this launch."""
    ignored: list[Finding] = []
    summed: set[int] = set()
    """The allocations that floats were added to atomically."""
    uses_scalar_atomics: bool = False
    """Not counting sums of floats."""
    uses_c_api: bool = False


def digest_of(memory: Memory) -> bytes:
    return hashlib.sha1(memory.raw, usedforsecurity=False).digest()


def vary(machine: Machine, launch: Launch, variation: Variation) -> list[Memory]:
    """Prepares the machine. Returns the memories that it changed."""
    product, settings = machine.product, machine.settings
    blocks = range(min(launch.blocks, launch.slots(product)))
    cores = [machine.core(index) for block in blocks for index in launch.cores_of(block, product)]
    if variation.seed is not None:
        machine.settings = structs.replace(settings, seed=variation.seed)
    if variation.registers:
        machine.settings = structs.replace(settings, dirty_state=variation.registers == "dirty")
        for core in cores:
            core.registers = machine.power_on_registers(core.index)
    if variation.garbage is None:
        return []
    local = [
        core.memory(space)
        for core in cores
        for space in machine.profile.sizes
        if space not in (Space.GM, Space.SPR) and (space is not Space.UB) == core.is_cube
    ]
    for memory in local:
        memory.data[:] = variation.garbage
    return local + _fill_unwritten_gm(machine, variation.garbage)


def _fill_unwritten_gm(machine: Machine, byte: int) -> list[Memory]:
    filled = []
    for memory in machine.memories.values():
        if memory.space is Space.GM:
            written = machine.observer(Definedness).written(memory)
            if written is not None and not written.all():
                np.putmask(memory.data, ~written, byte)
                filled.append(memory)
    return filled


class Rerun(Observer):
    def __init__(self, machine: Machine, launch: Launch, patience: int | None) -> None:
        """After `patience` ticks the launch is taken to be endless."""
        self._machine, self._launch, self._patience = machine, launch, patience
        self._began, self._trial = machine.tick, Trial("ends")
        self._counts = [finding.count for finding in machine.findings.all]
        self._ignored = len(machine.findings.left_out)
        self._written: set[Memory] = set()
        machine.observers.append(self)
        machine.on_execute[Kind.DATA].append(self._executed)
        machine.on_execute[Kind.SCALAR].append(self._executed)
        machine.on_execute[Kind.THREADS].append(self._executed)

    def _executed(self, instruction: Instruction) -> None:
        op, trial = instruction.op, self._trial
        trial.uses_c_api |= instruction.site.raw and op.kind is Kind.DATA
        for access in op.writes:
            memory = instruction.operands[access.operand][0].memory
            if memory.space is Space.GM:
                self._written.add(memory)
                if access.atomic and access.layout.dtype.is_float():
                    trial.summed.add(memory.id)
                elif access.atomic and op.kind is not Kind.DATA:
                    trial.uses_scalar_atomics = True

    def paused(self) -> None:
        machine = self._machine
        if self._patience and machine.tick - self._began > self._patience:
            machine.findings.report(
                "tick-limit",
                f"`{self._launch.name}` was still running after {self._patience:,} ticks, "
                "far longer than the program's own run of it took",
                [at_site(self._launch.site, "", machine.tick)],
                help="look for a loop that never ends, or give --max-ticks to wait longer",
            )
            raise LaunchEnded

    def run(self, run_launch: Callable[[], None]) -> Trial:
        machine, trial = self._machine, self._trial
        try:
            run_launch()
        except LaunchEnded:
            trial.ending, trial.exit = "is stopped", Exit(1)
        except Crash as crash:
            trial.ending, trial.exit = "fails", crash.as_exit()
        except (Exception, SystemExit) as error:
            if is_our_fault(error):
                return Trial("breaks", Exit(2, internal_error(error)))
            trial.ending, trial.exit = "fails", failure(machine, error)
        trial.ticks = machine.tick - self._began
        trial.findings = [
            finding
            for index, finding in enumerate(machine.findings.all)
            if self._counts[index : index + 1] != [finding.count]
        ]
        trial.ignored = machine.findings.left_out[self._ignored :]
        if any(finding.code == "deadlock" for finding in trial.findings):
            trial.ending = "hangs"
        # What is still unwritten is no output.
        _fill_unwritten_gm(machine, machine.settings.garbage)
        for memory in self._written:
            if memory.id in machine.memories:
                trial.digests[memory.id] = digest_of(memory)
        return trial
