"""Walks back from some bytes, through every instruction that they were computed from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from emulator.history.recording import SegmentEntry
from emulator.history.timeline import Timeline
from emulator.isa.scalar import ScalarAccess
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import UINT8, Array, DType
from emulator.machine.events import Begin
from emulator.machine.findings import Finding
from emulator.machine.instruction import Access, Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

MAX_ELEMENTS = 4096
"""Elements of one instruction that are followed further."""

Place = tuple[Memory, int | None]
"""A memory, and the core whose DCache holds the bytes, if one does."""


@dataclass
class Elements:
    """Some elements of a named buffer."""

    memory: Memory
    name: str
    start: int
    """The address of the buffer's first byte."""
    dtype: DType
    addresses: Array


@dataclass
class Step:
    position: int
    """Just after it happened."""
    instruction: Instruction | None = None
    """None where the trail ends: at the host, or at bytes that nothing wrote."""
    written: Elements | None = None
    read: list[Elements] = field(default_factory=list)
    remark: str = ""
    race: Finding | None = None


class Trail:
    """One sweep back in time, carrying the set of bytes whose writer is still to be found."""

    def __init__(
        self, timeline: Timeline, position: int, start: Elements, poll: Callable[[], None]
    ) -> None:
        self._timeline, self._position, self._poll = timeline, position, poll
        self._wanted: dict[Place, Array] = {}
        self._described: dict[Memory, Elements] = {}
        self._reads: set[int] = set()
        """Scalar reads that are wanted, by tick of issue."""
        self._index: dict[Place, set[int]] = {}
        self._want((start.memory, None), start)

    def _want(self, place: Place, elements: Elements) -> None:
        addresses = (elements.addresses[:, None] + np.arange(elements.dtype.size)).reshape(-1)
        self._described[place[0]] = elements
        self._add(place, addresses[(addresses >= 0) & (addresses < place[0].size)])

    def _add(self, place: Place, addresses: Array) -> None:
        if len(addresses):
            self._wanted[place] = np.union1d(self._wanted.get(place, addresses), addresses)
            self._index.pop(place, None)

    def _take(self, place: Place, which: Callable[[Array], Array]) -> Array:
        """Remove and return the wanted addresses that `which` marks."""
        wanted = self._wanted.get(place)
        if wanted is None:
            return np.zeros(0, np.int64)
        marked = which(wanted)
        if marked.all():
            del self._wanted[place]
        elif marked.any():
            self._wanted[place] = wanted[~marked]
        taken: Array = wanted[marked]
        return taken

    def _matters(self, entry: SegmentEntry) -> bool:
        recording = self._timeline.recording
        for place, wanted in self._wanted.items():
            memory, core = place
            if place not in self._index:
                span = memory.id, int(wanted[0]) // LINE * LINE, int(wanted[-1]) + LINE
                reads = recording.reads.segments(*span) if core is not None else set()
                self._index[place] = recording.writes.segments(*span) | reads
            if entry.index in self._index[place]:
                return True
        starts_blocks = entry.launch is not None and entry.index == entry.launch.first_segment
        return starts_blocks or any(entry.start_tick < t + 1 <= entry.end_tick for t in self._reads)

    def steps(self) -> Iterator[Step]:
        """Newest first."""
        timeline, recording = self._timeline, self._timeline.recording
        for entry in reversed(recording.segments[: recording.segment_at(self._position).index + 1]):
            if not self._wanted and not self._reads:
                return
            self._poll()
            yield from self._host(entry)
            if not entry.summary.events or not self._matters(entry):
                continue
            end = min(entry.end, self._position)
            for index, event, tick in timeline.events(entry.start, end, backwards=True):
                if isinstance(event, Begin):
                    local = [p for p in self._wanted if p[0].info.core == event.task.core]
                    yield from self._unwritten(local, index + 1)
                elif isinstance(event, Instruction) and event.executed == tick:
                    touches_memory = event.operands or event.written_back
                    if touches_memory and (step := self._visit(event, index)):
                        yield step
        yield from self._unwritten(list(self._wanted), 1)

    def _elements(self, memory: Memory, addresses: Array) -> Elements:
        known = self._described.get(memory) or Elements(
            memory, memory.info.name, 0, UINT8, addresses
        )
        size = known.dtype.size
        starts = np.unique((addresses - known.start) // size * size + known.start)
        return Elements(memory, known.name, known.start, known.dtype, starts)

    def _unwritten(self, places: list[Place], position: int) -> Iterator[Step]:
        for place in places:
            elements = self._elements(place[0], self._wanted.pop(place))
            yield Step(position, written=elements, remark="never written: undefined")

    def _host(self, entry: SegmentEntry) -> Iterator[Step]:
        timeline = self._timeline
        for write in reversed(entry.summary.host_writes):
            memory = timeline.memory(write.memory)
            taken = self._take((memory, None), lambda a, w=write: (a >= w.start) & (a < w.end))  # type: ignore[misc]
            if not len(taken):
                continue
            step = Step(
                entry.start + 1, None, self._elements(memory, taken), remark="the host's input"
            )
            if write.origin and entry.start and step.written:
                source, moved = (
                    timeline.memory(write.origin[0]),
                    taken - write.start + write.origin[1],
                )
                if self._bytes(memory, taken, entry.start + 1) == self._bytes(
                    source, moved, entry.start
                ):
                    step.remark = f"an earlier launch's `{source.info.name}`, passed on by the host"
                    shifted = step.written.addresses - write.start + write.origin[1]
                    self._want(
                        (source, None),
                        Elements(source, source.info.name, 0, step.written.dtype, shifted),
                    )
            yield step

    def _bytes(self, memory: Memory, addresses: Array, position: int) -> bytes:
        self._timeline.seek(position)
        low = int(addresses[0])
        data = self._timeline.read(memory, low, int(addresses[-1]) + 1 - low)
        return bytes(np.frombuffer(data, np.uint8)[addresses - low])

    def _visit(self, instruction: Instruction, index: int) -> Step | None:
        op, core = instruction.op, instruction.task.core
        cache = core if isinstance(op, ScalarAccess) and op.cached else None
        step = Step(index + 1, instruction)
        lineage: list[tuple[Access, Array]] = []
        if instruction.issued in self._reads:
            self._reads.remove(instruction.issued)
            lineage += [(access, np.arange(access.layout.count)) for access in op.reads]
        for access in op.writes:
            elements = self._written_elements(instruction, access, cache)
            if len(elements):
                step.written = _named(instruction, access, elements)
                if len(elements) > MAX_ELEMENTS:
                    step.remark = f"only the first {MAX_ELEMENTS} elements are followed"
                lineage += op.lineage(access, elements[:MAX_ELEMENTS])
        is_step = bool(step.written or lineage)
        step.race = self._race_at(instruction) if is_step else None
        # Behind a read that may have come too early there is nothing to find. A later write that
        # may have overtaken it is worth seeing.
        ends = step.race is not None and " reads " in step.race.sites[0].label
        if is_step and not ends:
            self._reads.update(instruction.origins)
        for access, rows in lineage:
            read = _named(instruction, access, np.unique(rows[rows >= 0]))
            if len(read.addresses):
                step.read.append(read)
                if not ends:
                    self._want((read.memory, cache), read)
        return self._through_cache(instruction, step) if not is_step or cache is not None else step

    def _through_cache(self, instruction: Instruction, step: Step) -> Step | None:
        """Going back, a fetch takes wanted bytes out of the DCache, and a write-back into it."""
        core, is_step = instruction.task.core, bool(step.written or step.read)
        if instruction.missed:
            buffer, address = instruction.operands[0]
            low, high = address // LINE * LINE, address + getattr(instruction.op, "length", 1)
            fetched = self._take(
                (buffer.memory, core), lambda a: (a >= low) & (a // LINE * LINE < high)
            )
            self._add((buffer.memory, None), fetched)
            if len(fetched) and not is_step:
                step.read = [self._elements(buffer.memory, fetched)]
                step.remark, is_step = "fetched the line into the DCache", True
        for memory, line in instruction.written_back:
            taken = self._take((memory, None), lambda a, at=line: (a >= at) & (a < at + LINE))  # type: ignore[misc]
            self._add((memory, core), taken)
            if len(taken):
                step.written = step.written or self._elements(memory, taken)
                step.remark, is_step = "wrote the DCache line back", True
        return step if is_step else None

    def _written_elements(
        self, instruction: Instruction, access: Access, cache: int | None
    ) -> Array:
        (buffer, address), start, end = instruction.placed(access)
        wanted = self._wanted.get((buffer.memory, cache))
        if wanted is None or wanted[0] >= end or wanted[-1] < start or start == end:
            return np.zeros(0, np.int64)
        offsets = access.layout.offsets() + address
        # Of elements written to one place the last counts, and a stable sort keeps it last.
        order = np.argsort(offsets, kind="stable")

        def holder(addresses: Array) -> Array:
            return order[np.maximum(np.searchsorted(offsets[order], addresses, "right") - 1, 0)]

        def is_written(addresses: Array) -> Array:
            within: Array = addresses - offsets[holder(addresses)]
            return (within >= 0) & (within < access.layout.dtype.size)

        return np.unique(holder(self._take((buffer.memory, cache), is_written)))

    def _race_at(self, instruction: Instruction) -> Finding | None:
        """A race that makes this line's result a matter of luck."""
        here = instruction.site.file, instruction.site.line
        races = [
            finding
            for finding in self._timeline.recording.findings.values()
            if finding.code == "race" and finding.severity == "error"
            for site in [s for s in finding.sites if " reads " in s.label] or finding.sites
            if (site.file, site.line) == here
        ]
        return max(races, key=lambda race: " reads " in race.sites[0].label, default=None)


def _named(instruction: Instruction, access: Access, elements: Array) -> Elements:
    buffer, address = instruction.operands[access.operand]
    start = 0 if buffer.memory.space is Space.GM else buffer.start
    addresses = access.layout.offsets()[elements] + address
    return Elements(buffer.memory, buffer.name, start, access.layout.dtype, addresses)
