"""`dcache-stale` for threads: a block loads again what another block has changed meanwhile."""

from __future__ import annotations

import numpy as np

from emulator.checks.threads.races import ThreadRaces
from emulator.checks.threads.witnesses import Histories, History, Line, Sighting
from emulator.machine.dtypes import Array
from emulator.machine.findings import Findings
from emulator.machine.instruction import Instruction


class StaleLoads:
    def __init__(self, findings: Findings, histories: Histories, races: ThreadRaces) -> None:
        self._findings, self._histories, self._races = findings, histories, races
        self._began: dict[int, int] = {}
        """By core: a stamp below all those of its present call."""

    def call_began(self, instruction: Instruction, stamp: int) -> None:
        self._began[instruction.task.core] = stamp

    def check(self, instruction: Instruction, history: History, sighting: Sighting) -> None:
        line, part, cells, stamps = sighting
        is_cached = line.role.action == "load" and not part.stream.follows_dcci
        if not is_cached or (history.memory, line.place) in self._races.racing:
            return
        history.settle()
        writers = [each for each in history.earlier if each.role.writes and each.may_have(cells)]
        readers = [each for each in history.earlier if each.role.action == "load"]
        if not (writers and readers):
            return
        written = np.array([each.last[cells] for each in writers])
        loaded = np.array([self._own(instruction, each, cells) for each in readers])
        stored = np.max([self._own(instruction, each, cells) for each in writers], axis=0)
        latest = loaded.max(axis=0)
        # The pages do not say whether a block's own store takes the line out of its cache.
        is_stale = (latest > stored) & (written.max(axis=0) > latest)
        if not is_stale.any() or self._findings.recurs("dcache-stale", line.place):
            return
        at = int(is_stale.argmax())
        sides = (
            (line, stamps[at]),
            (writers[written[:, at].argmax()], written[:, at].max()),
            (readers[loaded[:, at].argmax()], latest[at]),
        )
        sites = [self._races.site(each, int(stamp)) for each, stamp in sides]
        name = instruction.operands[part.stream.operand][0].name
        self._findings.report(
            "dcache-stale",
            f"thread {sites[0].thread} of block {sites[0].block} may load old bytes of `{name}`: "
            f"its block had loaded them before block {sites[1].block} wrote them",
            sites,
            cause=line.place,
            notes=["the load gives the new bytes here; a core's data cache may keep the old ones"],
            help="load through a `volatile` pointer or with `asc_ldcg`, or call `asc_dcci_single`",
        )

    def _own(self, instruction: Instruction, line: Line, cells: Array) -> Array:
        """For each cell, the line's latest witness from the present call, or 0."""
        task, stamps = instruction.task, np.array([each[cells] for each in line.witnesses])
        is_own = (self._histories.task_of(stamps) == task.id) & (stamps >= self._began[task.core])
        latest: Array = (stamps * is_own).max(axis=0)
        return latest
