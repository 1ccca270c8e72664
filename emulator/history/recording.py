"""A recording's table of contents: everything that is known without replaying anything."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from emulator.history.chunks import (
    READ_ON_DEMAND,
    Chunk,
    ChunkReader,
    ChunkWriter,
    Kind,
    RecordingError,
    damaged,
    file_header,
)
from emulator.history.drafts import Draft
from emulator.history.encoding import encode
from emulator.history.schema import End, Header, Output, Session, Summary
from emulator.history.validation import check_summary, require
from emulator.history.validation import untrusted as untrusted
from emulator.machine.declarations import Declarations
from emulator.machine.dtypes import Array
from emulator.machine.findings import Finding
from emulator.machine.instruction import Operation
from emulator.machine.launch import Launch
from emulator.machine.memory import MemoryInfo
from emulator.machine.products import Product
from emulator.machine.profiles import Profile
from emulator.machine.sites import Site

Item = TypeVar("Item")

MAX_CONTENTS, MAX_GROWTH = 1 << 26, 32
"""Opening a recording unpacks at most so many bytes, plus so many for each byte of the file."""
CHECKED_AT_ONCE = 1 << 25
"""Bytes of events and pages whose checksums are tested on opening. The rest is tested when read."""


class RangeIndex:
    """Per memory, rows that start with (segment, start, end), in the order of the run."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rows = defaultdict[int, bytearray](bytearray)

    def add(self, rows: dict[int, bytes]) -> None:
        for memory, data in rows.items():
            require(len(data) % (8 * self._width) == 0, "a broken table of ranges")
            self._rows[memory] += data

    def overlapping(self, memory: int, start: int, end: int) -> Array:
        rows = np.frombuffer(self._rows.get(memory, b""), "<i8").reshape(-1, self._width)
        found: Array = rows[(rows[:, 1] < end) & (rows[:, 2] > start)]
        return found

    def segments(self, memory: int, start: int, end: int) -> set[int]:
        return set(self.overlapping(memory, start, end)[:, 0].tolist())


@dataclass(eq=False)
class LaunchSpan:
    number: int
    launch: Launch
    product: Product
    start: int
    end: int
    """Positions. A position counts the events that have happened."""
    first_segment: int
    completed: bool | None = None
    """None while more of it is to come."""
    declarations: Declarations | None = None
    """None for a Python kernel, and in a recording of release 0.1.0."""

    @property
    def profile(self) -> Profile:
        return self.product.profile


@dataclass(eq=False, slots=True)
class SegmentEntry:
    index: int
    summary: Summary
    offset: int
    """Where its first chunk starts."""
    start: int
    start_tick: int
    launch: LaunchSpan | None

    @property
    def end(self) -> int:
        return self.start + self.summary.events

    @property
    def end_tick(self) -> int:
        return self.start_tick + self.summary.ticks


class Recording:
    def __init__(self, file: IO[bytes]) -> None:
        self.chunks = ChunkReader(file)
        self.header: Header | None = None
        self.end: End | None = None
        self.session: Session | None = None
        self.segments: list[SegmentEntry] = []
        self.launches: list[LaunchSpan] = []
        self.sites: dict[int, Site] = {}
        self.sources: dict[str, str] = {}
        self.memories: dict[int, MemoryInfo] = {}
        self.findings: dict[int, Finding] = {}
        self.reports: dict[int, int] = {}
        """The index of the event at which each finding in a kernel first occurs."""
        self.outputs: list[Output] = []
        self.reads, self.writes, self.pages = RangeIndex(3), RangeIndex(3), RangeIndex(5)
        self.large_operations = WeakValueDictionary[tuple[str, int], Operation]()
        """Those that a decoded segment uses, by their code and their LOG chunk."""
        self._declarations: Declarations | None = None
        self.events = self.ticks = 0
        self._run_ends = self._segment_starts = self._unpacked = 0
        """The offsets after the last chunk of the run, and after the last summary."""

    @classmethod
    def open(cls, path: str | Path) -> Recording:
        recording = cls(Path(path).open("rb"))  # noqa: SIM115 - read lazily, until `close`
        try:
            recording.scan(CHECKED_AT_ONCE)
            if recording.header is None:
                raise RecordingError("the recording is partial, and ends before its first launch")
            if recording.end and recording.chunks.scanned < recording.chunks.file.seek(0, 2):
                raise damaged(recording.chunks.scanned, "something follows its end")
        except BaseException:
            recording.close()
            raise
        return recording

    @property
    def is_partial(self) -> bool:
        """Whether it stops short of the program's end: in a launch, or by a signal, or because
        the rest was never written."""
        if self.end is None or self.end.cut_short:
            return True
        return bool(self.launches) and not self.launches[-1].completed

    def close(self) -> None:
        self.chunks.file.close()

    def decode(self, offset: int, kind: Kind, schema: type[Item]) -> Item:
        with untrusted():
            return msgspec.msgpack.decode(self.chunks.payload(offset, kind), type=schema)

    def scan(self, to_check: int = 0) -> None:
        """Take in the chunks that have arrived since the last call."""
        for chunk in self.chunks.new_chunks():
            if self.end or (self.session and chunk.kind is not Kind.END):
                raise damaged(chunk.offset, "something follows its end")
            if (self.header is None) != (chunk.kind is Kind.HEADER):
                raise damaged(chunk.offset, "its header is missing or repeated")
            if chunk.kind not in READ_ON_DEMAND:
                self._take(chunk)
            elif (to_check := to_check - chunk.size) >= 0:
                self.chunks.payload(chunk.offset, chunk.kind)

    def _take(self, chunk: Chunk) -> None:
        self._unpacked += chunk.size
        if self._unpacked > (limit := MAX_CONTENTS + MAX_GROWTH * chunk.end):
            raise damaged(chunk.offset, f"it unpacks to more than the limit of {limit:,} bytes")
        if chunk.kind is Kind.SESSION:
            self.session = self.decode(chunk.offset, Kind.SESSION, Session)
            return
        if chunk.kind is Kind.END:
            self.end = self.decode(chunk.offset, Kind.END, End)
            return
        if chunk.kind is Kind.HEADER:
            self.header = self.decode(chunk.offset, Kind.HEADER, Header)
        elif chunk.kind is Kind.OUTPUT:
            self.outputs.append(self.decode(chunk.offset, Kind.OUTPUT, Output))
        else:
            with untrusted():
                self._add_segment(self.decode(chunk.offset, Kind.SUMMARY, Summary))
            self._segment_starts = chunk.end
        self._run_ends = chunk.end

    def _add_segment(self, summary: Summary) -> None:
        index, product = len(self.segments), summary.ran_on()
        self.memories |= {memory.id: memory for memory in summary.memories}
        check_summary(summary, self.memories)
        if launch := summary.launch:
            span = LaunchSpan(len(self.launches), launch, product, self.events, self.events, index)
            self._declarations = launch.declarations or self._declarations
            span.declarations = self._declarations if launch.stops else None
            self.launches.append(span)
        current = self.launches[-1] if summary.body else None
        if current:
            is_open = current.completed is None and current.product == product
            require(is_open, "events outside a launch")
            current.end, current.completed = self.events + summary.events, summary.completed
        offset = self._segment_starts or self._run_ends
        self.segments.append(SegmentEntry(index, summary, offset, self.events, self.ticks, current))
        self.reports |= {number: self.events + at for number, at in summary.reports.items()}
        self.events += summary.events
        self.ticks += summary.ticks
        self.sites |= {site.id: site for site in summary.sites}
        self.sources |= summary.sources
        self.findings |= summary.findings
        self.reads.add(summary.reads)
        self.writes.add(summary.writes)
        self.pages.add(summary.pages)
        require(summary.visited <= self.sites.keys(), "a line of no source")
        require(summary.reports.keys() <= self.findings.keys(), "a report of no finding")

    def segment_at(self, position: int) -> SegmentEntry:
        """The segment whose event brought the run to a position, which is at least 1."""
        return self.segments[bisect_left(self.segments, position, key=lambda entry: entry.end)]

    def segment_of_tick(self, tick: int) -> SegmentEntry:
        return self.segments[bisect_left(self.segments, tick, key=lambda entry: entry.end_tick)]

    def copy_to(self, target: IO[bytes], length: int) -> None:
        """As a file of the current version, which more can be added to."""
        source = self.chunks.file
        length -= source.seek(target.write(file_header()))
        while length:
            block = source.read(min(length, 1 << 20))
            if not block:
                raise RecordingError("the recording's file has shrunk since it was opened")
            length -= target.write(block)

    def save(self, path: Path, session: Session) -> None:
        """Write the run so far, with a session. `path` is replaced only once all is written."""
        with Draft(path) as draft:
            self.copy_to(draft.file, self._run_ends)
            writer = ChunkWriter(draft.file.write, self._run_ends)
            writer.add(Kind.SESSION, encode(session))
            if self.end:
                writer.add(Kind.END, encode(self.end))
            draft.publish()
