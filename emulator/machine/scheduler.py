"""Runs a launch: gives the cores turns, starts blocks in waves, and notices when all are stuck."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from random import Random
from typing import Generic, TypeVar

import numpy as np
from greenlet import greenlet
from msgspec import Struct

from emulator.machine.core import Core
from emulator.machine.events import Begin
from emulator.machine.instruction import Task
from emulator.machine.launch import MAX_BLOCKS, Launch, LaunchEnded
from emulator.machine.machine import Machine, Observer
from emulator.machine.profiles import Space
from emulator.machine.scalar_unit import ScalarUnit
from emulator.machine.turns import TURN

Unit = TypeVar("Unit", bound=ScalarUnit)

IDLE_ROUNDS = 3
"""Rounds of fruitless polling after which memory is compared, to rule out slow progress."""


class HangObserver(Observer):
    def stuck(self, units: list[ScalarUnit]) -> None:
        """Nothing can move. `units` are those that have not finished."""


class _Running(Struct, eq=False):
    unit: ScalarUnit
    program: greenlet


class Scheduler(Generic[Unit]):
    def __init__(
        self,
        machine: Machine,
        launch: Launch,
        make_unit: Callable[[Machine, Core, Task, Launch, Random | None], Unit],
        body: Callable[[Unit], None],
    ) -> None:
        """`body` is the kernel. It must end by draining its core's pipes."""
        if not 0 < launch.blocks <= MAX_BLOCKS:
            raise ValueError(f"a launch takes 1 to {MAX_BLOCKS} cores, not {launch.blocks}")
        self._machine, self._launch, self._make_unit, self._body = machine, launch, make_unit, body
        seed = machine.settings.seed
        self._random = None if seed is None else Random(f"{seed}/{machine.launches}")
        self._running: list[_Running] = []
        self._idle_rounds = 0
        self._idle_checksum: int | None = None

    def run(self) -> None:
        machine, launch = self._machine, self._launch
        for core in machine.cores.values():
            core.task = None
        machine.launch = launch
        machine.launches += 1
        machine.findings.first_by_fix.clear()
        for observer in machine.observers:
            observer.launch_began(launch)
        completed = False
        try:
            for block in range(min(launch.blocks, launch.slots(machine.product))):
                self._start(block)
            while self._running:
                self._round()
            completed = True
        finally:
            for observer in machine.observers:
                observer.launch_ended(completed)
            self._abandon()

    def _start(self, block: int) -> None:
        machine = self._machine
        for place, index in enumerate(self._launch.cores_of(block, machine.product)):
            core = machine.core(index)
            sub_block = 0 if core.is_cube else place
            task = Task(next(machine.task_ids), index, block, sub_block, core.is_cube)
            core.begin(task)
            if machine.log is not None:
                machine.log.append(Begin(task))
            for observer in machine.observers:
                observer.task_began(core)
            unit = self._make_unit(machine, core, task, self._launch, self._random)
            self._running.append(_Running(unit, greenlet(lambda unit=unit: self._run_body(unit))))

    def _run_body(self, unit: Unit) -> None:
        # A device overflows silently. The setting is private to this core's greenlet.
        with np.errstate(all="ignore"):
            self._body(unit)

    def _round(self) -> None:
        machine, turns = self._machine, self._running.copy()
        if self._random:
            self._random.shuffle(turns)
        moved = False
        for running in turns:
            unit, started = running.unit, machine.tick
            unit.turn.ends = started + TURN
            running.program.switch()
            if running.program.dead:
                self._finish(running)
                moved = True
            elif unit.turn.repeats < 2 and (machine.tick > started or not unit.turn.is_stalled):
                moved = True
            unit.pause()
        self._idle_rounds = 0 if moved else self._idle_rounds + 1
        if moved:
            self._idle_checksum = None
        elif self._idle_rounds % IDLE_ROUNDS == 0:
            self._stop_if_stuck()

    def _finish(self, running: _Running) -> None:
        self._running.remove(running)
        for observer in self._machine.observers:
            observer.task_ended(running.unit.core)
        block = running.unit.task.block
        following = block + self._launch.slots(self._machine.product)
        is_alone = self._launch.cubes + self._launch.vectors == 1
        if following < self._launch.blocks and (
            is_alone or all(other.unit.task.block != block for other in self._running)
        ):
            self._start(following)

    def _stop_if_stuck(self) -> None:
        polling = [running.unit for running in self._running if running.unit.turn.repeats]
        checksum = 0
        for unit in polling:
            checksum = zlib.crc32(unit.core.memory(Space.UB).raw, checksum)
        if checksum == self._idle_checksum:
            for observer in self._machine.observers:
                if isinstance(observer, HangObserver):
                    observer.stuck([running.unit for running in self._running])
            raise LaunchEnded
        self._idle_checksum = checksum

    def _abandon(self) -> None:
        log, self._machine.log = self._machine.log, None
        for running in self._running:
            if running.program:
                running.program.throw()
            running.unit.core.abandon()
        self._machine.log = log
