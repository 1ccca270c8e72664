"""Walks back from some bytes, through every instruction that they were computed from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from msgspec import Struct, field

from emulator.history import moments
from emulator.history.inner_trail import InnerTrail, Link
from emulator.history.recording import SegmentEntry
from emulator.history.rivals import Race, race_of
from emulator.history.timeline import Timeline
from emulator.history.unwritten import may_start_blocks
from emulator.isa.scalar import ScalarAccess
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import DTYPES, Array, DType
from emulator.machine.events import Begin, TensorValue
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.machine.sites import KERNEL_EXIT

MAX_ELEMENTS = 4096
"""Elements of one instruction that are followed further."""

Place = tuple[Memory, int | None]
"""A memory, and the core whose DCache holds the bytes, if one does."""


class Elements(Struct):
    """Some elements of a named buffer."""

    memory: Memory
    name: str
    start: int
    """The address of the buffer's first byte."""
    dtype: DType
    addresses: Array

    def byte_addresses(self) -> Array:
        return (self.addresses[:, None] + np.arange(self.dtype.size)).reshape(-1)


class Step(Struct):
    position: int
    """Just after it happened."""
    instruction: Instruction | None = None
    """None where the trail ends: at the host, or at bytes that nothing wrote."""
    written: Elements | None = None
    read: list[Elements] = field(default_factory=list)
    scalars: list[int] = field(default_factory=list)
    """The ticks of the scalar reads that its operands were computed from."""
    remark: str = ""
    race: Race | None = None
    is_implicit: bool = False
    """It only moved a DCache line, as a side effect."""
    link: Link | None = None
    """If it is inside the instruction."""


class Trail:
    """One sweep back in time, carrying the set of bytes whose writer is still to be found."""

    def __init__(
        self,
        timeline: Timeline,
        position: int,
        start: Elements | tuple[int, ...],
        poll: Callable[[], None],
    ) -> None:
        """`start` is some memory, or a scalar's origins."""
        self._timeline, self._position, self._poll = timeline, position, poll
        self._wanted: dict[Place, Array] = {}
        self._described = defaultdict[Memory, list[Elements]](list)
        self._reads: set[int] = set()
        """Scalar reads that are wanted, by the tick in which they executed."""
        self._winners: set[int] = set()
        """Writes that overtook a read on the trail, by tick of issue."""
        self._index: dict[Place, set[int]] = {}
        self._execution_of = cache(self._find_execution)
        self._register: Elements | None = None
        if isinstance(start, Elements) and start.memory.id < 0:
            self._register = start
        elif isinstance(start, Elements):
            self._want((start.memory, None), start)
        else:
            self._want_reads(start)

    def _want_reads(self, origins: tuple[int, ...]) -> list[int]:
        ticks = sorted(filter(None, map(self._execution_of, filter(None, origins))))
        self._reads.update(ticks)
        return ticks

    def _want(self, place: Place, elements: Elements) -> None:
        addresses = elements.byte_addresses()
        self._described[place[0]].append(elements)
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
            # A block starts with its local memories undefined.
            if memory.info.core in entry.summary.activity and may_start_blocks(entry):
                return True
        return any(entry.start_tick < tick <= entry.end_tick for tick in self._reads)

    def steps(self) -> Iterator[Step]:
        """Newest first."""
        timeline, recording = self._timeline, self._timeline.recording
        if moment := moments.moment_of(self._position):
            yield from self._visit_inside(int(self._position), moments.steps_done(moment))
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
                    if event.op.sites:
                        yield from self._visit_inside(index) if self._is_wanted(event) else ()
                    elif touches_memory and (step := self._visit(event, index)):
                        yield step
        yield from self._unwritten(list(self._wanted), 1)

    def _by_buffer(self, memory: Memory, addresses: Array) -> list[Elements]:
        """Wanted bytes, as elements of the buffers through which they were read."""
        buffers = defaultdict[tuple[str, int, DType], list[Array]](list)
        for known in reversed(self._described[memory]):
            is_own = np.isin(addresses, known.byte_addresses())
            if is_own.any():
                own, addresses = addresses[is_own], addresses[~is_own]
                starts = own - (own - known.start) % known.dtype.size
                buffers[known.name, known.start, known.dtype].append(starts)
        return [
            Elements(memory, *buffer, np.unique(np.concatenate(starts)))
            for buffer, starts in buffers.items()
        ]

    def _elements(self, memory: Memory, addresses: Array) -> Elements:
        return self._by_buffer(memory, addresses)[0]

    def _unwritten(self, places: list[Place], position: int) -> Iterator[Step]:
        for place in places:
            for elements in self._by_buffer(place[0], self._wanted.pop(place)):
                yield Step(position, written=elements, remark="never written: undefined")

    def _host(self, entry: SegmentEntry) -> Iterator[Step]:
        timeline = self._timeline
        for write in reversed(entry.summary.host_writes):
            memory = timeline.memory(write.memory)
            taken = self._take((memory, None), partial(_within, write.start, write.end))
            if not len(taken):
                continue
            written, remark = self._elements(memory, taken), "the host's input"
            if write.origin and entry.start:
                source, shift = timeline.memory(write.origin[0]), write.origin[1] - write.start
                given = self._bytes(memory, taken, entry.start + 1)
                if given == self._bytes(source, taken + shift, entry.start):
                    name = source.info.name
                    remark = f"an earlier launch's `{name}`, passed on by the host"
                    earlier = Elements(source, name, 0, written.dtype, written.addresses + shift)
                    self._want((source, None), earlier)
            yield Step(entry.start + 1, written=written, remark=remark)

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
        if instruction.executed in self._reads:
            self._reads.remove(instruction.executed)
            lineage += [(access, np.arange(access.layout.count)) for access in op.reads]
        for access in op.writes:
            elements = self._written_elements(instruction, access, cache)
            if len(elements):
                step.written = _named(instruction, access, elements)
                if len(elements) > MAX_ELEMENTS:
                    step.remark = f"only the first {MAX_ELEMENTS} elements are followed"
                if access in op.spoils:
                    step.remark = "used as working space: undefined"
                else:
                    lineage += op.lineage(access, elements[:MAX_ELEMENTS])
        is_step = bool(step.written or lineage)
        for access, rows in lineage:
            read = _named(instruction, access, np.unique(rows[rows >= 0]))
            if len(read.addresses) and not any(_same(read, known) for known in step.read):
                step.read.append(read)
        if is_step and self._goes_on(step, instruction):
            step.scalars = self._want_reads(instruction.origins)
            for read in step.read:
                self._want((read.memory, cache), read)
        return self._through_cache(instruction, step) if not is_step or cache is not None else step

    def _is_wanted(self, instruction: Instruction) -> bool:
        for access in instruction.op.writes:
            (buffer, _), start, end = instruction.placed(access)
            wanted = self._wanted.get((buffer.memory, None))
            if wanted is not None and _within(start, end, wanted).any():
                return True
        return False

    def _visit_inside(self, index: int, done: int | None = None) -> Iterator[Step]:
        """The steps of an execution, or its first ones."""
        inside = self._timeline.inside(index)
        trail, instruction = InnerTrail(inside), inside.instruction
        if start := self._register:
            self._register = None
            trail.want_lanes(start.memory, start.byte_addresses())
        last = inside.count if done is None else done
        for memory, cache_of in list(self._wanted):
            if cache_of is None:
                self._take((memory, None), partial(trail.want_memory, memory, done=last))
        for link in trail.links(self._poll):
            step = Step(
                moments.Within(index, moments.after_step(link.step)), instruction, link=link
            )
            step.written = link.stored and _named(instruction, *link.stored)
            step.read = [_named(instruction, *loaded) for loaded in link.sources.memory]
            reads = [
                _at(instruction, access, np.unique(np.hstack(own)))
                for access, own in link.from_outside.items()
            ]
            for elements in (step.written, *step.read, *reads) if inside.threads else ():
                self._guess_type(elements, index)
            whole = Step(index + 1, instruction, step.written, reads)
            if self._goes_on(whole, instruction):
                step.scalars = self._want_reads(tuple(link.origins))
                for read in reads:
                    self._want((read.memory, None), read)
            step.race = whole.race
            yield step

    def _guess_type(self, elements: Elements | None, index: int) -> None:
        """A thread's log tells only floats from other bits. An argument may tell more."""
        if elements and not elements.dtype.is_float():
            size = elements.dtype.size
            arguments = self._timeline.launch_at(index + 1).launch.arguments.values()
            given = (
                DTYPES[each.dtype]
                for each in arguments
                if isinstance(each, TensorValue) and each.memory == elements.memory.id
            )
            signed = DTYPES[f"int{8 * size}"] if size > 1 else elements.dtype
            elements.dtype = next((each for each in given if each.size == size), signed)

    def _find_execution(self, issued: int) -> int:
        timeline = self._timeline
        for _, event, tick in timeline.events(timeline.position_after(issued), self._position):
            if type(event) is Instruction and event.issued == issued:
                return tick
        return 0

    def _goes_on(self, step: Step, instruction: Instruction) -> bool:
        """Behind a race, values are a matter of luck. Only a write that won it is worth a step."""
        if instruction.issued in self._winners:
            return False
        for elements, writes in [*((read, False) for read in step.read), (step.written, True)]:
            if elements and not step.race:
                where = elements.memory, elements.addresses, elements.dtype
                step.race = race_of(self._timeline, instruction, step.position, *where)
                if step.race and not writes and step.race.has_overtaken:
                    self._winners.add(step.race.rival.issued)
                    self._want((elements.memory, None), elements)
        return step.race is None

    def _through_cache(self, instruction: Instruction, step: Step) -> Step | None:
        """Going back, a fetch takes wanted bytes out of the DCache, and a write-back into it."""
        core, is_step = instruction.task.core, bool(step.written or step.read)
        asked_for = instruction.op.kind is Kind.CACHE and instruction.site.api != KERNEL_EXIT
        step.is_implicit = not is_step and not asked_for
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
            taken = self._take((memory, None), partial(_within, line, line + LINE))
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


def _within(start: int, end: int, addresses: Array) -> Array:
    return (addresses >= start) & (addresses < end)


def _same(one: Elements, other: Elements) -> bool:
    return one.memory is other.memory and np.array_equal(one.addresses, other.addresses)


def _named(instruction: Instruction, access: Access, elements: Array) -> Elements:
    address = instruction.operands[access.operand][1]
    return _at(instruction, access, access.layout.offsets()[elements] + address)


def _at(instruction: Instruction, access: Access, addresses: Array) -> Elements:
    buffer, _ = instruction.operands[access.operand]
    start = 0 if buffer.memory.space is Space.GM else buffer.start
    return Elements(buffer.memory, buffer.name, start, access.layout.dtype, addresses)
