"""A branch: the rest of a launch's logged instructions, under another schedule."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import IO

import numpy as np
from msgspec import structs

from emulator.history.chunks import ChunkWriter
from emulator.history.recorder import Recorder
from emulator.history.recording import Recording, untrusted
from emulator.history.schema import End
from emulator.history.timeline import Timeline
from emulator.history.traces import core_of
from emulator.machine.core import Core
from emulator.machine.events import Begin, Event, Mark, Report
from emulator.machine.findings import Finding
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe

MAX_EVENTS = 2_000_000


class BranchError(Exception):
    pass


def branch(timeline: Timeline, position: int, first: Instruction, file: IO[bytes]) -> Recording:
    """A new recording in `file` that equals the old up to a position, executes `first` there, and
    then keeps as close to the old order as it can."""
    recording = timeline.recording
    entry, span = recording.segment_at(position), timeline.launch_at(position)
    if span.end - entry.start > MAX_EVENTS:
        raise BranchError(f"a branch reschedules at most {MAX_EVENTS:,} events; this needs more")
    recording.copy_to(file, entry.offset)
    with untrusted(), np.errstate(all="ignore"):
        _Branch(recording, position, ChunkWriter(file.write, entry.offset)).run(first)
    branched = Recording(file)
    branched.scan()
    branched.outputs = [output for output in recording.outputs if output.position <= position]
    return branched


class _Branch:
    def __init__(self, recording: Recording, position: int, writer: ChunkWriter) -> None:
        self._position = position
        self._timeline = timeline = Timeline(recording)
        segment, self._span = timeline.segment_at(position), timeline.launch_at(position)
        self._machine = machine = timeline.machine
        self._start = segment.start
        timeline.enter(segment)
        machine.tick = segment.entry.start_tick
        self._memories = []
        for entry in recording.segments[segment.entry.index :]:
            for rows in (
                (entry.summary.reads, entry.summary.writes) if entry.launch is self._span else ()
            ):
                for memory, start, end in timeline.memories.ranges(rows):
                    timeline.memories.load(memory, start, end)
                    self._memories.append(memory)
        known = [n for n, at in recording.reports.items() if at < position]
        self._findings = {
            n: f for n, f in recording.findings.items() if n <= max(known, default=-1)
        }
        machine.findings.all = list[Finding](self._findings.values())
        self._recorder = recorder = Recorder(
            machine, writer, sites=recording.sites, source_of=lambda file: recording.sources[file]
        )
        recorder.segments, recorder.position = segment.entry.index, segment.start
        recorder.new_launch = segment.entry.summary.launch
        recorder.new_memories = list(recording.memories.values())
        for core in {*segment.cores, *timeline.cores_of(self._span)}:
            recorder.stacks[core] = segment.first_trace(machine.cores[core].index)
        recorder.checkpoint(set(machine.cores))
        self._renamed: dict[int, Instruction] = {one.issued: one for one in segment.queued}
        """Each instruction of the branch, by the tick at which the original was issued."""
        self._original: dict[Instruction, Instruction] = {one: one for one in segment.queued}
        self._executions = defaultdict[int, deque[tuple[int, Instruction]]](deque)
        """By tick of issue, the events in the original run that are still to be repeated."""
        self._trunk = Timeline(recording)
        self._programs = defaultdict[int, deque[tuple[int, Event]]](deque)
        self._failure = ""

    def run(self, first: Instruction) -> None:
        for index, event, tick in self._timeline.events(self._start, self._span.end):
            is_execution = isinstance(event, Instruction) and event.issued != tick
            if index < self._position:
                if isinstance(event, Instruction) and is_execution:
                    self._executions[event.issued].append((index, event))
                    self._execute(self._renamed[event.issued])
                else:
                    self._step_program(event)
            elif isinstance(event, Instruction):
                if is_execution:
                    self._executions[event.issued].append((index, event))
                else:
                    self._programs[event.task.core].append((index, event))
            elif (core := core_of(event)) is not None:
                self._programs[core].append((index, event))
        self._execute(self._renamed[first.issued])
        while not self._failure and self._take_earliest():
            self._recorder.paused()
        is_stuck = any(self._programs.values()) or any(
            any(c.queues) for c in self._machine.cores.values()
        )
        if is_stuck and not self._failure:
            self._failure = "the branch stops here: nothing that was logged can move"
        self._recorder.launch_ended(not self._failure)
        self._recorder.finish(End(message=self._failure))

    def _take_earliest(self) -> bool:
        """Of all that could happen now, do what happened first in the original run."""
        choices: list[tuple[int, int, Instruction | None]] = []
        for core in self._machine.cores.values():
            program = self._programs[core.index]
            if program and self._may_go_on(core, program[0][1]):
                choices.append((program[0][0], core.index, None))
            for queue in core.queues:
                if queue and queue[0].op.ready(core, queue[0]):
                    executions = self._executions[self._original[queue[0]].issued]
                    was = executions[0][0] if executions else self._span.end
                    choices.append((was, core.index, queue[0]))
        if not choices:
            return False
        _, index, instruction = min(choices, key=lambda choice: choice[:2])
        if instruction:
            self._execute(instruction)
        else:
            self._step_program(self._programs[index].popleft()[1])
        return True

    def _may_go_on(self, core: Core, event: Event) -> bool:
        if isinstance(event, Begin):
            return not any(core.queues)
        if core.queues[Pipe.S]:
            return False
        pipe = event.op.pipe if isinstance(event, Instruction) else Pipe.S
        return len(core.queues[pipe]) < self._machine.profile.queue_depths[pipe]

    def _step_program(self, event: Event) -> None:
        machine = self._machine
        assert machine.log is not None
        if not isinstance(event, Instruction):
            self._mark(event)
            return
        machine.tick += 1
        origins = tuple(self._renamed[o].issued if o in self._renamed else o for o in event.origins)
        own = structs.replace(
            event, issued=machine.tick, origins=origins, executed=0, ordinal=0, written_back=()
        )
        self._renamed[event.issued], self._original[own] = own, event
        core = machine.cores[own.task.core]
        if own.op.counter:
            own.op.admit(core, own)
        core.queues[own.op.pipe].append(own)
        machine.log.append(own)

    def _mark(self, mark: Mark) -> None:
        assert self._machine.log is not None
        if isinstance(mark, Begin):
            self._machine.cores[mark.task.core].begin(mark.task)
        if not isinstance(mark, Report) or mark.finding in self._findings:
            self._machine.log.append(mark)

    def _reads_the_same(self, index: int, original: Instruction) -> bool:
        if index < self._position:
            return True
        self._trunk.seek(index)
        then, _ = self._trunk.event(index)
        assert isinstance(then, Instruction)
        for buffer, _ in then.operands:
            self._trunk.memories.load(buffer.memory, buffer.start, buffer.end)
        return all(
            access.load(original.operands).tobytes() == access.load(then.operands).tobytes()
            for access in original.op.reads
        )

    def _execute(self, instruction: Instruction) -> None:
        machine, executions = self._machine, self._executions[self._original[instruction].issued]
        assert machine.log is not None
        index, was = executions.popleft() if executions else (None, instruction)
        if not was.op.reruns:
            if index is None or not self._reads_the_same(index, was):
                self._failure = (
                    f"the branch stops here: the code at {was.site.place} reads other values than "
                    "in the original run, and what it does with them is not logged"
                )
                return
            instruction = structs.replace(instruction) if was.op.unfinished else instruction
            instruction.op, instruction.operands = was.op, was.operands
            instruction.value, instruction.lines = was.value, was.lines
        core, logged, op = machine.cores[instruction.task.core], instruction.result, instruction.op
        if not op.unfinished:
            core.queues[op.pipe].remove(instruction)
        machine.tick += 1
        instruction.executed, instruction.result = machine.tick, None
        machine.log.append(instruction)
        if op.depends_on_data and op.reruns:
            op = instruction.op = op.resolve_for(instruction)
        op.execute(core, instruction)
        if not op.portable:
            instruction.keep_result()
        elif logged is not None and instruction.result != logged:
            self._failure = (
                f"the branch stops here: the scalar read at {instruction.site.place} sees another "
                "value than in the original run, and the program's response to it is not logged"
            )
