"""Writes a run down as it happens, one segment at a time."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

from msgspec import Raw, structs

from emulator.history.checkpoints import state_of
from emulator.history.chunks import MAX_SIZES, ChunkWriter, Kind
from emulator.history.encoding import Encoder, encode
from emulator.history.footprints import Footprints, rows_of
from emulator.history.logs import LogStore
from emulator.history.page_store import PageStore
from emulator.history.schema import End, HostWrite, Output, RecordedLaunch, Summary, Trace
from emulator.machine.declarations import Declarations
from emulator.machine.events import Event
from emulator.machine.instruction import Instruction
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer, Origin
from emulator.machine.memory import Memory, MemoryInfo
from emulator.machine.sites import LIVE_SITES, Site, read_source

SEGMENT_TICKS = 1800
SEGMENT_EVENTS = 1 << 14
SEGMENT_LOGS = 1 << 23
MAX_OUTPUT = 1 << 23
"""Bytes of the program's output that are kept."""
WRITE_COST = 32
"""What each write counts besides its text, since it takes a chunk."""


class Recorder(Observer):
    def __init__(
        self,
        machine: Machine,
        writer: ChunkWriter,
        after_segment: Callable[[], None] = lambda: None,
        sites: Mapping[int, Site] = LIVE_SITES,
        source_of: Callable[[str], str] = read_source,
    ) -> None:
        """`after_segment` is called after each segment of a launch, and may hold the run."""
        self._machine, self._writer, self._after_segment = machine, writer, after_segment
        self._sites, self._source_of = sites, source_of
        self._pages, self._logs = PageStore(writer), LogStore(writer)
        self._log: list[Event] = []
        machine.log = self._log
        machine.observers.append(self)
        self.error: OSError | None = None
        """Why recording stopped early. The run itself goes on."""
        self.segments = self.position = 0
        self.stacks = defaultdict[int, Trace](Trace)
        self.new_launch: Launch | None = None
        self._declarations: Declarations | None = None
        self._tick = machine.tick
        self._lock, self._is_open, self._process = threading.RLock(), True, os.getpid()
        self._known_sites: set[int] = set()
        self._known_files: set[str] = set()
        self._known_findings: list[bytes] = []
        self.new_memories: list[MemoryInfo] = []
        self._host, self._host_writes = Footprints(), list[HostWrite]()
        self._output = 0
        self._in_launch = False
        self._cores: dict[int, tuple[Raw, Raw]] = {}
        self._queued: list[Instruction] = []
        self._holding: list[Instruction] = []

    def _write(self, step: Callable[[], object]) -> None:
        """After an interrupt or an error in the middle of a step, nothing more may follow it.
        A forked process shares the file, and must not touch it."""
        if os.getpid() != self._process:
            return
        with self._lock:
            if self._is_open:
                self._is_open = False
                try:
                    step()
                    self._is_open = True
                except OSError as error:
                    self.error = error

    def resume_in_fork(self, changed: Iterable[Memory]) -> None:
        """Between launches, go on in a forked process that has its own copy of the file, and has
        changed some memories behind the program's back."""
        self._lock, self._process = threading.RLock(), os.getpid()
        for memory in changed:
            self._host.writes[memory].add((0, memory.size))

    def allocated(self, memory: Memory) -> None:
        self.new_memories.append(memory.info)

    def host_wrote(self, memory: Memory, start: int, end: int, origin: Origin | None) -> None:
        self._host.writes[memory].add((start, end))
        self._host_writes.append(HostWrite(memory.id, start, end, origin))

    def freed(self, memory: Memory) -> None:
        self._host.writes.pop(memory, None)

    def launch_began(self, launch: Launch) -> None:
        self._seal_host()
        if launch.declarations is self._declarations:
            launch = structs.replace(launch, declarations=None)
        self._declarations = launch.declarations or self._declarations
        self.new_launch, self._in_launch = launch, True
        self.checkpoint(set(self._machine.cores))

    def paused(self) -> None:
        machine = self._machine
        is_long = machine.tick - self._tick >= SEGMENT_TICKS or len(self._log) >= SEGMENT_EVENTS
        if is_long or machine.log_size >= SEGMENT_LOGS:
            self._seal(None)

    def launch_ended(self, completed: bool) -> None:
        self._seal(completed)

    def output(self, text: str, is_error: bool) -> None:
        if text and self._output < MAX_OUTPUT:
            data = text[:MAX_OUTPUT].encode(errors="replace")[: MAX_OUTPUT - self._output]
            self._output += len(data) + WRITE_COST
            if self._output >= MAX_OUTPUT:
                data += b"\n[further output is not kept]\n"
            position = self.position + (len(self._log) if self._in_launch else 0)
            output = Output(position, data.decode(errors="replace"), is_error)
            self._write(lambda: self._writer.add(Kind.OUTPUT, encode(output)))

    def finish(self, end: End) -> None:
        """Nothing is written after this."""
        self._host.writes.clear()
        self._host_writes.clear()
        if self._in_launch:
            self._write(lambda: self._write_segment(False))
        self._seal_host()
        with self._lock:
            self._write(lambda: self._writer.add(Kind.END, encode(end)))
            self._is_open = False

    def checkpoint(self, changed: set[int]) -> None:
        """Note the state from which the next segment starts."""
        cores = self._machine.cores
        self._cores = {index: state for index, state in self._cores.items() if index in cores}
        for index in changed:
            state, stack = state_of(cores[index]), self.stacks[index]
            self._cores[index] = Raw(encode(state)), Raw(encode(stack))
        self._queued = [i for core in cores.values() for queue in core.queues for i in queue]
        self._holding = [lock for core in cores.values() for lock in core.holders.values()]

    def _seal_host(self) -> None:
        # Between launches, only the host's findings are logged; they belong to no tick.
        self._log.clear()
        summary = Summary(self._machine.profile.name, host_writes=self._host_writes)
        self._write(lambda: self._close(summary, self._host, set()))
        self._host, self._host_writes = Footprints(), []

    def _seal(self, completed: bool | None) -> None:
        try:
            self._write(lambda: self._write_segment(completed))
        finally:
            self._log.clear()
            self._machine.log_size = 0
            self._tick, self._in_launch = self._machine.tick, completed is None
        if self._is_open and self.position and os.getpid() == self._process:
            try:
                self._after_segment()
            except OSError as error:
                self.error, self._is_open = error, False

    def _write_segment(self, completed: bool | None) -> None:
        events = self._log.copy()  # After an interrupt, another thread may still be adding.
        if self.new_launch and not events:
            return
        machine, encoder = self._machine, Encoder(self._logs)
        encoder.add(events, self._tick, self.stacks)
        body = encoder.body(self._cores, self._queued, self._holding)
        if encoder.results:
            body.results = self._writer.add(Kind.RESULTS, encoder.results)
        if len(stored := encode(body)) > MAX_SIZES[Kind.EVENTS]:
            encoder.shed_values()
            stored = encode(body)
        summary = Summary(
            machine.profile.name,
            encoder.ticks,
            len(events),
            self._writer.add(Kind.EVENTS, stored),
            cast(RecordedLaunch, self.new_launch),
            completed,
            reports=encoder.reports,
            tags=frozenset(tag for op in encoder.operations for tag in (op.code, *op.tags)),
            activity=encoder.activity,
        )
        sites = encoder.instruction_sites | {self._sites[site] for site in encoder.mark_sites}
        summary.visited = frozenset(site.id for site in sites)
        if self.new_launch:
            sites.add(self.new_launch.site)
        self._close(summary, encoder.footprints, sites)
        self.new_launch = None
        self.position += len(events)
        self._log.clear()
        # A cross-core set changes the counters of cores that did nothing themselves.
        self.checkpoint(set(machine.cores if "cross_set" in summary.tags else encoder.activity))

    def _close(self, summary: Summary, footprints: Footprints, sites: set[Site]) -> None:
        summary.product = self._machine.product
        summary.reads = rows_of(footprints.reads, self.segments)
        summary.writes = rows_of(footprints.writes, self.segments)
        summary.pages = self._pages.write(footprints.writes, self.segments)
        summary.memories, self.new_memories = self.new_memories, []
        new_sites = [site for site in sites if site.id not in self._known_sites]
        summary.sites = cast(Any, new_sites)
        self._known_sites.update(site.id for site in new_sites)
        states = [encode(finding) for finding in self._machine.findings.all]
        summary.findings = {
            index: self._machine.findings.all[index]
            for index, state in enumerate(states)
            if self._known_findings[index : index + 1] != [state]
        }
        self._known_findings = states
        files = {site.file for site in new_sites}
        files.update(site.file for finding in summary.findings.values() for site in finding.sites)
        summary.sources = {file: self._source_of(file) for file in files - self._known_files}
        self._known_files |= files
        self._writer.add(Kind.SUMMARY, encode(summary))
        self.segments += 1
