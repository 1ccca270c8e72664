"""A recording's table of contents: everything that is known without replaying anything."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

import msgspec
import numpy as np

from emulator.history.chunks import Chunk, ChunkReader, ChunkWriter, Kind, RecordingError
from emulator.history.schema import End, Header, Output, Session, Summary
from emulator.machine.dtypes import Array
from emulator.machine.findings import Finding
from emulator.machine.launch import MAX_BLOCKS, Launch
from emulator.machine.memory import MAX_ALLOCATION, MemoryInfo
from emulator.machine.profiles import PROFILES, Profile
from emulator.machine.sites import Site

Item = TypeVar("Item")

MAX_CONTENTS = 1 << 30
"""Bytes of summaries, output and session that opening a recording may unpack."""

_CONTRADICTIONS = (
    msgspec.MsgspecError,
    LookupError,
    ValueError,
    TypeError,
    ArithmeticError,
    AssertionError,
    AttributeError,
    MemoryError,
    RecursionError,
    NotImplementedError,
)


@contextmanager
def untrusted() -> Iterator[None]:
    """Checksums catch accidents; this catches a file that was made to contradict itself."""
    try:
        yield
    except _CONTRADICTIONS as error:
        detail = f"{type(error).__name__}: {error}"[:200]
        raise RecordingError(
            f"the recording is damaged: it contradicts itself ({detail})"
        ) from error


class RangeIndex:
    """Per memory, rows that start with (segment, start, end), in the order of the run."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rows = defaultdict[int, bytearray](bytearray)

    def add(self, rows: dict[int, bytes]) -> None:
        for memory, data in rows.items():
            self._rows[memory] += data

    def overlapping(self, memory: int, start: int, end: int) -> Array:
        with untrusted():
            rows = np.frombuffer(self._rows.get(memory, b""), "<i8").reshape(-1, self._width)
        found: Array = rows[(rows[:, 1] < end) & (rows[:, 2] > start)]
        return found

    def segments(self, memory: int, start: int, end: int) -> set[int]:
        return set(self.overlapping(memory, start, end)[:, 0].tolist())


@dataclass(eq=False)
class LaunchSpan:
    number: int
    launch: Launch
    profile: Profile
    start: int
    end: int
    """Positions. A position counts the events that have happened."""
    first_segment: int
    completed: bool | None = None
    """None while more of it is to come."""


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
        self.events = self.ticks = 0
        self._run_ends = self._segment_starts = self._unpacked = 0
        """The offsets after the last chunk of the run, and after the last summary."""

    @classmethod
    def open(cls, path: str | Path) -> Recording:
        recording = cls(Path(path).open("rb"))  # noqa: SIM115 - read lazily, until `close`
        try:
            recording.scan()
            if recording.header is None:
                raise RecordingError("the recording is partial, and ends before its first launch")
        except BaseException:
            recording.close()
            raise
        return recording

    def close(self) -> None:
        self.chunks.file.close()

    def decode(self, offset: int, kind: Kind, schema: type[Item]) -> Item:
        with untrusted():
            return msgspec.msgpack.decode(self.chunks.payload(offset, kind), type=schema)

    def scan(self) -> None:
        """Take in the chunks that have arrived since the last call."""
        for chunk in self.chunks.new_chunks():
            if chunk.kind not in (Kind.PAGES, Kind.EVENTS):
                self._take(chunk)

    def _take(self, chunk: Chunk) -> None:
        self._unpacked += chunk.size
        if self._unpacked > MAX_CONTENTS:
            raise RecordingError(
                f"the recording's contents pass the limit of {MAX_CONTENTS:,} bytes"
            )
        if chunk.kind == Kind.SESSION:
            self.session = self.decode(chunk.offset, Kind.SESSION, Session)
            return
        if chunk.kind == Kind.HEADER:
            self.header = self.decode(chunk.offset, Kind.HEADER, Header)
        elif chunk.kind == Kind.OUTPUT:
            self.outputs.append(self.decode(chunk.offset, Kind.OUTPUT, Output))
        elif chunk.kind == Kind.END:
            self.end = self.decode(chunk.offset, Kind.END, End)
        else:
            with untrusted():
                self._add_segment(self.decode(chunk.offset, Kind.SUMMARY, Summary))
            self._segment_starts = chunk.end
        self._run_ends = chunk.end

    def _add_segment(self, summary: Summary) -> None:
        index, profile = len(self.segments), PROFILES[summary.arch]
        if launch := summary.launch:
            if not (0 < launch.blocks <= MAX_BLOCKS and launch.cubes + launch.vectors):
                raise ValueError(f"a launch of {launch.blocks} blocks")
            span = LaunchSpan(len(self.launches), launch, profile, self.events, self.events, index)
            self.launches.append(span)
        current = self.launches[-1] if summary.body else None
        offset = self._segment_starts or self._run_ends
        self.segments.append(SegmentEntry(index, summary, offset, self.events, self.ticks, current))
        self.reports |= {number: self.events + at for number, at in summary.reports.items()}
        self.events += summary.events
        self.ticks += summary.ticks
        if current:
            current.end, current.completed = self.events, summary.completed
        elif summary.events or summary.ticks:
            raise ValueError("events outside a launch")
        for memory in summary.memories:
            if not 0 <= memory.size <= MAX_ALLOCATION:
                raise ValueError(f"a memory of {memory.size:,} bytes")
            self.memories[memory.id] = memory
        self.sites |= {site.id: site for site in summary.sites}
        self.sources |= summary.sources
        self.findings |= summary.findings
        self.reads.add(summary.reads)
        self.writes.add(summary.writes)
        self.pages.add(summary.pages)
        if (
            not summary.visited <= self.sites.keys()
            or not self.reports.keys() <= self.findings.keys()
        ):
            raise ValueError("a site or a finding is missing")

    def segment_at(self, position: int) -> SegmentEntry:
        """The segment whose event brought the run to a position, which is at least 1."""
        return self.segments[bisect_left(self.segments, position, key=lambda entry: entry.end)]

    def segment_of_tick(self, tick: int) -> SegmentEntry:
        return self.segments[bisect_left(self.segments, tick, key=lambda entry: entry.end_tick)]

    def copy_to(self, target: IO[bytes], length: int) -> None:
        source = self.chunks.file
        source.seek(0)
        while length and (block := source.read(min(length, 1 << 20))):
            length -= target.write(block)

    def save(self, path: Path, session: Session) -> None:
        """Write the run so far, with a session. `path` is replaced only once all is written."""
        draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
        try:
            with draft.open("wb") as file:
                self.copy_to(file, self._run_ends)
                writer = ChunkWriter(file.write, self._run_ends)
                writer.add(Kind.SESSION, msgspec.msgpack.encode(session))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
