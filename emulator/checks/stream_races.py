"""`race` between launches, copies and the host, which only streams and events order."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from emulator.checks.cells import Cell, Index
from emulator.checks.shadow import Shadows
from emulator.machine.findings import FindingSite, Severity, at_instruction, at_site
from emulator.machine.instruction import Access, Instruction
from emulator.machine.layout import Layout, common_bytes
from emulator.machine.machine import Machine, Observer
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.machine.streams import NULL_STREAM, Job, Touch


class Use(NamedTuple):
    address: int
    layout: Layout
    writes: bool
    atomic: str
    job: Job
    tick: int
    instruction: Instruction | None = None
    access: Access | None = None


class Unfinished:
    """What one stream's jobs may still be doing to one memory."""

    def __init__(self, last: Job) -> None:
        self.last, self.writes = last, False
        self._latest: Iterable[Use] = ()
        """Not yet looked at, since the host usually waits next."""
        self._packed: list[Iterable[Use]] = []
        self._uses: dict[tuple[int, Layout], dict[tuple[bool, str], Use]] = {}
        """The newest of each kind: what does not overlap it, overlaps no older one."""
        self._index, self._unindexed = Index(), list[tuple[int, Layout]]()

    def add(self, job: Job, uses: Iterable[Use], writes: bool, is_packed: bool) -> None:
        self._enter(self._latest)
        self.last, self.writes, self._latest = job, self.writes or writes, () if is_packed else uses
        if is_packed:
            self._packed.append(uses)

    def _enter(self, uses: Iterable[Use]) -> None:
        for use in uses:
            if use[:2] not in self._uses:
                self._unindexed.append(use[:2])
            kinds = self._uses.setdefault(use[:2], {})
            if use.job.number >= kinds.get(use[2:4], use).job.number:
                kinds[use[2:4]] = use

    def conflicts(self, use: Use) -> Iterator[Use]:
        self._enter(chain(self._latest, *self._packed))
        self._latest, self._packed = (), []
        while self._unindexed:
            cell = Cell(*self._unindexed.pop())
            self._index.bucket(cell).append(cell)
        for cell in self._index.overlapping(use.address, use.layout):
            for other in self._uses[cell.address, cell.layout].values():
                if (use.writes or other.writes) and not (use.atomic and use.atomic == other.atomic):
                    yield other


class StreamRaces(Observer):
    """It reads a launch's shadows at the end, so it must come before `Races`."""

    def __init__(self, machine: Machine, shadows: Shadows) -> None:
        self._machine, self._streams, self._shadows = machine, machine.streams, shadows
        self._unfinished: dict[Hashable, dict[Hashable, Unfinished]] = {}
        """By memory, then by stream."""
        self.of_threads: dict[Memory, tuple[Iterable[Instruction], bool]] = {}
        """What this launch's SIMT threads did to each memory, and whether they wrote to it."""
        self._streams.on_touch.append(self._touched)
        self._streams.on_await.append(self._drop_ended)
        self._streams.on_forget.append(self.freed)

    def freed(self, memory: Hashable) -> None:
        self._unfinished.pop(memory, None)

    def _drop_ended(self) -> None:
        for home, streams in list(self._unfinished.items()):
            for stream in [s for s, each in streams.items() if self._streams.has_ended(each.last)]:
                del streams[stream]
            if not streams:
                self._unfinished.pop(home, None)

    def _touched(self, job: Job, touch: Touch) -> None:
        use = Use(touch.address, touch.layout, touch.writes, "", job, self._machine.tick)
        self._note(job, touch.home, touch.name, [use], touch.writes)

    def launch_ended(self, completed: bool) -> None:
        of_threads, self.of_threads = self.of_threads, {}
        if (job := self._streams.launching) is None or not completed:
            return
        for memory, (footprints, writes) in of_threads.items():
            if (home := memory if job.homes is None else job.homes.get(memory)) is not None:
                self._note(job, home, memory.info.name, _InKernel(job, memory, footprints), writes)
        logs = self._shadows.backlog.logs
        for memory in chain(self._shadows, logs):
            home = memory if job.homes is None else job.homes.get(memory)
            if memory.space is not Space.GM or home is None:
                continue
            name = memory.info.name
            if log := logs.get(memory):
                uses = _InKernel(job, memory, log)
                self._note(job, home, name, uses, True, log.is_packed)
            else:
                shadow = self._shadows[memory]
                self._note(job, home, name, _InKernel(job, memory, shadow), shadow.is_written)

    def _note(
        self,
        job: Job,
        home: Hashable,
        name: str,
        uses: Iterable[Use],
        writes: bool,
        is_packed: bool = False,
    ) -> None:
        for other in list(self._unfinished.get(home, {}).values()):
            if (writes or other.writes) and self._streams.may_overlap(other.last, job):
                for use in uses:
                    for earlier in other.conflicts(use):
                        if self._streams.may_overlap(earlier.job, job):
                            self._report(earlier, use, name)
        if job.number:
            streams = self._unfinished.setdefault(home, {})
            own = streams.get(job.stream) or streams.setdefault(job.stream, Unfinished(job))
            own.add(job, uses, writes, is_packed)

    def _report(self, earlier: Use, later: Use, name: str) -> None:
        findings, first, second = self._machine.findings, earlier.job, later.job
        severity: Severity = "error"
        if first.stream == NULL_STREAM and earlier.instruction and not second.number:
            # Small programs often launch on no stream and never wait.
            severity = "note" if second.frees else "warning"
        cause = severity, *((job.site.file, job.site.line) for job in (first, second))
        if findings.recurs("race", cause):
            return
        shared = common_bytes(earlier.layout, earlier.address, later.layout, later.address)
        assert shared
        why = (
            "the two are on different streams, and no event orders them"
            if second.number
            else f"{first.title} is only queued, and the host has not waited for it"
        )
        findings.report(
            "race",
            f"{second.title} {_verb(later)} `{name}` while {first.title} may still "
            f"{'write' if earlier.writes else 'read'} it",
            [*_sites(later, shared[0]), *_sites(earlier, shared[0])],
            cause=cause,
            notes=[f"they meet at bytes {shared[0]}..{shared[1]}", why],
            help=self._streams.help_between if second.number else self._streams.help_on_host,
            severity=severity,
        )


class _InKernel:
    """A launch's uses of one memory. A poll is meant to overlap the write that it awaits."""

    def __init__(self, job: Job, memory: Memory, record: Iterable[Instruction]) -> None:
        self._job, self._memory, self._record = job, memory, record

    def __iter__(self) -> Iterator[Use]:
        for instruction in self._record:
            for access in instruction.op.accesses:
                buffer, address = instruction.operands[access.operand]
                if buffer.memory is self._memory and not instruction.site.polls:
                    kind = access.layout, access.writes, access.atomic
                    yield Use(address, *kind, self._job, instruction.executed, instruction, access)


def _verb(use: Use) -> str:
    return "frees" if use.job.frees else "writes" if use.writes else "reads"


def _sites(use: Use, address: int) -> list[FindingSite]:
    job = use.job
    if use.instruction is None:
        return [at_site(job.site, f"{job.title} {_verb(use)} here", use.tick)]
    return [
        at_site(job.site, f"{job.title} is launched here", use.tick),
        at_instruction(use.instruction, f"{job.title} {_verb(use)} here", use.access, address),
    ]
