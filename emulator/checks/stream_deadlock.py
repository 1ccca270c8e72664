"""`deadlock` between launches that overlap: each holds some cores, and waits for the rest."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from emulator.checks.races import Races
from emulator.isa.sync import CrossCoreSet
from emulator.machine.findings import at_instruction, at_site
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.streams import Job


class Gathering(NamedTuple):
    """A launch whose blocks must all run at once."""

    job: Job
    cores: tuple[int, int]
    """Vector cores and cube cores."""
    meeting: Instruction


class StreamDeadlock(Observer):
    def __init__(self, machine: Machine, races: Races) -> None:
        self._machine, self._streams, self._polls = machine, machine.streams, races.last_polls
        self._latest: dict[tuple[Hashable, tuple[int, int]], Gathering] = {}
        """By stream and size."""
        self._meeting: Instruction | None = None
        machine.on_execute[Kind.CROSS_SET].append(self._signalled)

    def launch_began(self, launch: Launch) -> None:
        self._launch, self._began, self._meeting = launch, self._machine.tick, None

    def _signalled(self, instruction: Instruction) -> None:
        op = instruction.op
        if not self._meeting and isinstance(op, CrossCoreSet) and op.mode == 0:
            self._meeting = instruction

    def launch_ended(self, completed: bool) -> None:
        job, launch = self._streams.launching, self._launch
        if job is None or job.is_batch or launch.blocks == 1:
            return
        polls = (each for each in self._polls.values() if each.issued > self._began)
        meeting = self._meeting or next((p for p in polls if p.site.role == "all_cores"), None)
        if meeting is None:
            return
        cores = launch.blocks * launch.vectors, launch.blocks * launch.cubes
        self._latest = {
            key: each for key, each in self._latest.items() if not self._streams.has_ended(each.job)
        }
        group = [Gathering(job, cores, meeting)]
        for other in sorted(self._latest.values(), key=lambda each: each.cores, reverse=True):
            if all(self._are_unordered(other.job, each.job) for each in group):
                group.append(other)
        self._latest[job.stream, cores] = group[0]
        product = self._machine.product
        for kind, has in enumerate((product.vector_cores, product.cube_cores)):
            rivals = [each for each in group if each.cores[kind]]
            if cores[kind] and len(rivals) > 1 and sum(each.cores[kind] for each in rivals) > has:
                return self._report(rivals, kind, has)

    def _are_unordered(self, one: Job, other: Job) -> bool:
        return self._streams.may_overlap(one, other) and self._streams.may_overlap(other, one)

    def _report(self, rivals: list[Gathering], kind: int, has: int) -> None:
        meetings = {(each.meeting.site.file, each.meeting.site.line): each for each in rivals}
        needs = " + ".join(str(each.cores[kind]) for each in rivals)
        self._machine.findings.report(
            "deadlock",
            f"{len(rivals)} launches on different streams can each start only some of their "
            "blocks, and wait for ever for the rest",
            [
                *(at_instruction(e.meeting, "waits for all its blocks") for e in meetings.values()),
                *(at_site(e.job.site, "launched here", e.meeting.executed) for e in rivals),
            ],
            notes=[f"they need {needs} {('vector', 'cube')[kind]} cores, and there are {has}"],
            help="declare each kernel `__schedmode__(1)`, or order the launches with an event",
        )
