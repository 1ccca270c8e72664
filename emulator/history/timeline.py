"""Goes to any position of a recording: restores a checkpoint, then replays the log."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from typing import cast

import numpy as np

from emulator.history.checkpoints import restore
from emulator.history.inside import Inside, register_of
from emulator.history.moments import moment_of, steps_done
from emulator.history.pages import PagedMemories
from emulator.history.recording import LaunchSpan, Recording, SegmentEntry, untrusted
from emulator.history.schema import PAGE, Trace
from emulator.history.segment import Segment
from emulator.history.unwritten import written_bytes
from emulator.machine.core import Core
from emulator.machine.dtypes import Array
from emulator.machine.events import Begin, Event
from emulator.machine.instruction import Access, Instruction, Operation
from emulator.machine.machine import Machine, local_memory_info
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space
from emulator.machine.steps import Steps

CACHED_SEGMENTS = 12
CACHED_INSIDES = 4


class _Cores(dict[int, Core]):
    """Restores a core from the checkpoint when it is first needed."""

    def __init__(self, machine: Machine, segment: Segment, memories: PagedMemories) -> None:
        self._machine, self._segment, self._memories = machine, segment, memories

    def __missing__(self, index: int) -> Core:
        core = self[index] = Core(self._machine, index, self._machine.power_on_registers(index))
        with untrusted():
            if state := self._segment.core_state(index):
                restore(core, state, self._memories.memory)
            for instruction in self._segment.queued:
                if instruction.task.core == index:
                    core.queues[instruction.op.pipe].append(instruction)
            for lock in self._segment.holding:
                if lock.task.core == index:
                    core.holders[lock.op.id] = lock  # type: ignore[attr-defined]
        return core


class _Begun:
    """An execution whose first steps have changed memory, for a position inside it."""

    def __init__(self, inside: Inside, stores: list[Access]) -> None:
        self.inside, self.done = inside, 0
        self._before = [(each, each.load(inside.instruction.operands).copy()) for each in stores]

    def go_on(self, done: int) -> None:
        self.inside.store(self.done, done)
        self.done = done

    def undo(self) -> None:
        for access, values in self._before:
            access.store(self.inside.instruction.operands, values)


class Timeline:
    """The machine at one position of a recording. Positions run from 1 to `recording.events`."""

    def __init__(self, recording: Recording) -> None:
        assert recording.header is not None
        self.recording = recording
        with untrusted():
            self.machine = Machine(recording.header.settings)
        self.memories = PagedMemories(recording, self.machine.settings.garbage & 0xFF)
        self.position = 0
        self.divergences: list[str] = []
        """Where this release computes something other than the one that made the recording."""
        self._current: Segment | None = None
        self._verified: set[int] = set()
        self.segment: Callable[[int], Segment] = lru_cache(CACHED_SEGMENTS)(self._segment)
        self.inside: Callable[[int], Inside] = lru_cache(CACHED_INSIDES)(self._inside)
        """By the index of an execution that has inner steps."""
        self._begun: _Begun | None = None

    def _segment(self, index: int) -> Segment:
        segment = self._decoded(index)
        if segment.unresolved:
            for place, op in self._aside.resolutions(index):
                cast(Instruction, segment.events[place]).op = op
        return segment

    def _decoded(self, index: int) -> Segment:
        return Segment(self.recording, self.recording.segments[index], self.memories.memory)

    @cached_property
    def _aside(self) -> Timeline:
        """A search reads segments without leaving its position."""
        return Timeline(self.recording)

    def resolutions(self, index: int) -> list[tuple[int, Operation]]:
        """Replays a segment for the operations of its `unresolved`. The position is then lost."""
        segment, reached, found = self._decoded(index), 0, []
        with untrusted(), np.errstate(all="ignore"):
            self.enter(segment)
            for place in segment.unresolved:
                self._replay(segment, reached, place)
                instruction, reached = cast(Instruction, segment.events[place]), place
                instruction.op = instruction.op.resolve_for(instruction)
                found.append((place, instruction.op))
        return found

    def _inside(self, index: int) -> Inside:
        instruction, tick = self.event(index)
        assert isinstance(instruction, Instruction) and instruction.op.sites
        assert instruction.issued != tick

        def take_apart() -> Steps:
            assert isinstance(instruction, Instruction)
            self._seek_to_execution(index, instruction)
            written = cache(
                lambda memory: written_bytes(self.recording, self.segment, index, memory)
            )
            steps: Steps = instruction.op.steps(instruction, written)
            return steps

        return Inside(index, instruction, take_apart, self.machine.settings)

    def _seek_to_execution(self, index: int, instruction: Instruction) -> None:
        """It may begin a segment, and a register may hold bytes that no access declares."""
        self.seek(index)
        for memory in {buffer.memory for buffer, _ in instruction.operands}:
            if memory.space is not Space.GM:
                self.memories.load(memory, 0, memory.size)
        summary = self.recording.segment_at(index + 1).summary
        for rows in (summary.reads, summary.writes):
            for memory, start, end in self.memories.ranges(rows):
                self.memories.load(memory, start, end)

    def segment_at(self, position: int) -> Segment:
        return self.segment(self.recording.segment_at(position).index)

    def event(self, index: int) -> tuple[Event, int]:
        """An event, and the time after it."""
        segment = self.segment_at(index + 1)
        return segment.events[index - segment.start], segment.ticks[index - segment.start]

    def tick_at(self, position: int) -> int:
        """Inside an execution, that is its own tick."""
        return self.event(position - (not moment_of(position)))[1]

    def position_after(self, tick: int) -> int:
        """The position just after a tick, from 1 to `recording.ticks`."""
        return self.segment(self.recording.segment_of_tick(tick).index).position_after(tick)

    def instruction_at(self, tick: int) -> Instruction:
        """The instruction that is issued or executed in a tick."""
        with untrusted():
            event, _ = self.event(self.position_after(tick) - 1)
            assert isinstance(event, Instruction)
        return event

    def launch_at(self, position: int) -> LaunchSpan:
        launch = self.recording.segment_at(position).launch
        assert launch is not None
        return launch

    def trace(self, core: int, position: int) -> Trace:
        return self.segment_at(position).trace(core, position)

    def events(
        self,
        start: int,
        end: int,
        *,
        backwards: bool = False,
        wanted: Callable[[SegmentEntry], bool] = lambda entry: True,
    ) -> Iterator[tuple[int, Event, int]]:
        """Index, event and time for the indexes from `start` up to `end`, skipping segments that
        are not wanted without decoding them."""
        start, end = max(start, 0), min(end, self.recording.events)
        if start >= end:
            return
        first, last = (self.recording.segment_at(p).index for p in (start + 1, end))
        for number in range(last, first - 1, -1) if backwards else range(first, last + 1):
            entry = self.recording.segments[number]
            if entry.summary.events and wanted(entry):
                segment = self.segment(number)
                indexes = range(max(start, entry.start), min(end, entry.end))
                for index in reversed(indexes) if backwards else indexes:
                    yield (
                        index,
                        segment.events[index - entry.start],
                        segment.ticks[index - entry.start],
                    )

    def begun(self) -> tuple[Inside, int] | None:
        """The execution that the current position is inside, and how many steps it has done."""
        return (self._begun.inside, self._begun.done) if self._begun else None

    def core(self, index: int) -> Core:
        """A core at the current position. Its `task` is None if it has no block of this launch."""
        return self.machine.cores[index]

    def active_cores(self) -> list[int]:
        """The cores that the current launch uses."""
        return self.cores_of(self.launch_at(self.position))

    @staticmethod
    def cores_of(span: LaunchSpan) -> list[int]:
        blocks = range(min(span.launch.blocks, span.launch.slots(span.product)))
        return sorted(
            core for block in blocks for core in span.launch.cores_of(block, span.product)
        )

    def memory(self, key: int) -> Memory:
        with untrusted():
            if key < 0:
                index, number = register_of(key)
                return self.inside(index).register_memory(number)
            return self.memories.memory(key)

    def local_memory(self, core: int, space: Space) -> Memory:
        info = local_memory_info(self.machine.profile, core, space)
        return self.memories.memory(info.id, info)

    def read(self, memory: Memory, address: int, length: int) -> bytes:
        """The memory itself at the current position, never a cached copy."""
        with untrusted():
            self.memories.load(memory, address, address + length)
        return memory.read(address, length)

    def seek(self, position: int) -> None:
        done, begun = steps_done(moment_of(position)), self._begun
        if begun and (begun.inside.index != position or begun.done > done):
            begun.undo()
            self._begun = None
        if not done:
            self._seek_between_events(int(position))
            return
        with untrusted():
            if self._begun is None:
                inside = self.inside(int(position))
                stores = [touch.access for touch in inside.steps.touches if touch.access.writes]
                self._seek_to_execution(inside.index, inside.instruction)
                self._begun = _Begun(inside, stores)
            self._begun.go_on(done)

    def _seek_between_events(self, position: int) -> None:
        if position == self.position:
            return
        segment, current = self.segment_at(position), self._current
        with untrusted(), np.errstate(all="ignore"):
            # Should the replay fail half way, the next seek starts afresh.
            reached, self._current, self.position = self.position, None, 0
            if segment is not current or position < reached:
                self.enter(segment, current)
                reached = segment.start
            self._replay(segment, reached - segment.start, position - segment.start)
            self._current, self.position = segment, position
            if position == segment.entry.end and segment.entry.index not in self._verified:
                self._verify(segment.entry)

    def enter(self, segment: Segment, previous: Segment | None = None) -> None:
        """Restore a segment's checkpoint."""
        entry, memories = segment.entry, self.memories
        if previous and abs(previous.entry.index - entry.index) <= 1:
            memories.forget(previous.entry.summary.writes)
            memories.forget(entry.summary.writes)
        else:
            memories.forget_all()
        memories.segment = entry.index
        # Weakly held memories must outlive the segment's changes to them.
        self._touched = [
            *memories.ranges(entry.summary.reads),
            *memories.ranges(entry.summary.writes),
        ]
        for memory, start, end in self._touched:
            memories.load(memory, start, end)
        assert entry.launch is not None
        machine = self.machine
        machine.product, machine.profile = entry.launch.product, entry.launch.profile
        machine.launch = entry.launch.launch
        memories.use_names(machine.launch.memory_names)
        machine.cores = _Cores(machine, segment, memories)

    def _replay(self, segment: Segment, start: int, end: int) -> None:
        cores = self.machine.cores
        for event, tick in zip(segment.events[start:end], segment.ticks[start:end], strict=True):
            if type(event) is not Instruction:
                if type(event) is Begin:
                    cores[event.task.core].begin(event.task)
                continue
            op, core = event.op, cores[event.task.core]
            if event.issued == tick:
                if op.counter:
                    op.admit(core, event)
                core.queues[op.pipe].append(event)
                continue
            if not op.unfinished:
                core.queues[op.pipe].remove(event)
            if event.result is None:
                op.execute(core, event)
            else:
                self._repeat(core, event, event.result)
        self.machine.tick = segment.ticks[end - 1]

    def _repeat(self, core: Core, instruction: Instruction, logged: bytes) -> None:
        if instruction.op.portable:
            instruction.op.execute(core, instruction)
            if instruction.result != logged:
                self._diverged(
                    f"the scalar read at {instruction.site.place}, tick {instruction.executed}"
                )
            instruction.result = logged
            return
        skip = 0
        for access in instruction.op.writes:
            layout = access.layout
            values = np.frombuffer(logged, layout.dtype.numpy, layout.count, skip)
            access.store(instruction.operands, values.reshape(layout.shape))
            skip += values.nbytes

    def _verify(self, entry: SegmentEntry) -> None:
        """Compare what the replay wrote with what the run wrote."""
        self._verified.add(entry.index)
        if entry.summary.completed is False:
            return  # It may have been interrupted inside an instruction.
        for memory, start, end in self.memories.ranges(entry.summary.writes):
            first, pages = start // PAGE, -(-end // PAGE) - start // PAGE
            stored: Array = np.zeros(pages * PAGE, np.uint8)
            wanted = np.ones(pages, bool)
            self.memories.paint(stored, memory, first, wanted, entry.index + 1, first * PAGE)
            differing = np.flatnonzero(
                stored[start % PAGE :][: end - start] != memory.data[start:end]
            )
            if len(differing):
                place = memory.place(start + int(differing[0]), start + int(differing[-1]) + 1)
                self._diverged(f"{place}, in ticks {entry.start_tick} to {entry.end_tick}")

    def _diverged(self, where: str) -> None:
        assert self.recording.header is not None
        release = self.recording.header.release
        message = f"this replay differs from what ascdbg {release} recorded: {where}"
        if message not in self.divergences:
            self.divergences.append(message)
