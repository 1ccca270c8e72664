"""Watchpoints on memory, registers and variables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from ascdbg.debugger.breakpoints import Trigger, inner_sites
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.declared.program import program_of
from ascdbg.debugger.inner_watches import rows_changing, touching
from ascdbg.debugger.parts import Part
from ascdbg.debugger.regions import Region
from ascdbg.debugger.stops import Stop, after
from ascdbg.debugger.values import numbers, summary
from emulator.history import moments
from emulator.history.inner_lines import InnerLines
from emulator.history.inside import Inside
from emulator.history.recording import LaunchSpan, Recording, SegmentEntry
from emulator.history.timeline import Timeline
from emulator.history.traces import RECEIVERS
from emulator.isa.scalar import CacheFlush, Store
from emulator.isa.state import WriteRegisters
from emulator.machine.dcache import LINE, LineKey
from emulator.machine.dtypes import UINT8, Array
from emulator.machine.events import Bind, Event, Line, TensorValue, Value
from emulator.machine.instruction import Access, Instruction
from emulator.machine.layout import Layout, Scattered, common_bytes, packed
from emulator.machine.memory import Memory
from emulator.machine.registers import CTRL_FIELDS
from emulator.machine.sites import KERNEL_EXIT

SHOWN_VALUES = 8


class _Copies:
    """A Python launch gets a new allocation for each array. This finds those that a user means by
    one: the same host array, or the argument of the same name."""

    def __init__(self, recording: Recording, memory: int) -> None:
        self._memory = memory
        self._roots: dict[int, tuple[int, int]] = {}
        """Per allocation, the first one of its host array, and its own address in that."""
        self._segments = 0
        self._by_launch: dict[LaunchSpan, dict[int, int]] = {}
        arguments = (pair for span in recording.launches for pair in _pointers(span))
        self._argument = next((pair for pair in arguments if pair[1].memory == memory), None)

    def shifts(self, recording: Recording, span: LaunchSpan) -> dict[int, int]:
        """Per memory of a launch, what to add to an address of the original."""
        if span not in self._by_launch:
            self._by_launch[span] = self._find(recording, span) | {self._memory: 0}
        return self._by_launch[span]

    def _root(self, memory: int) -> tuple[int, int]:
        return self._roots.get(memory, (memory, 0))

    def _find(self, recording: Recording, span: LaunchSpan) -> dict[int, int]:
        for entry in recording.segments[self._segments :]:
            for write in entry.summary.host_writes:
                if write.origin:
                    root, address = self._root(write.origin[0])
                    self._roots[write.memory] = root, address + write.origin[1] - write.start
        self._segments = len(recording.segments)
        shifts, (own_root, own_address) = {}, self._root(self._memory)
        for name, pointer in _pointers(span):
            root, address = self._root(pointer.memory)
            if root == own_root:
                shifts[pointer.memory] = own_address - address
            elif self._argument and name == self._argument[0]:
                shifts[pointer.memory] = pointer.address - self._argument[1].address
        return shifts


def _pointers(span: LaunchSpan) -> list[tuple[str, TensorValue]]:
    return [(k, v) for k, v in span.launch.arguments.items() if isinstance(v, TensorValue)]


class OnMemory(Trigger):
    reason = "watchpoint"

    def __init__(
        self, recording: Recording, memory: int, address: int, layout: Layout, *, reads: bool
    ) -> None:
        self._address, self._layout, self._reads = address, layout, reads
        self._copies = _Copies(recording, memory)

    def _places(self, timeline: Timeline, span: LaunchSpan) -> dict[int, int]:
        """The address of the watched elements in each memory that has them."""
        shifts = self._copies.shifts(timeline.recording, span)
        return {memory: self._address + shift for memory, shift in shifts.items()}

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        summary, layout = entry.summary, self._layout
        # An atomic reads too, but is indexed as a write.
        indexes = (summary.reads, summary.writes) if self._reads else (summary.writes,)
        for memory, at in self._places(timeline, entry.launch).items() if entry.launch else ():
            for index in indexes:
                rows = np.frombuffer(index.get(memory, b""), "<i8").reshape(-1, 3)
                if ((rows[:, 1] < at + layout.high) & (rows[:, 2] > at + layout.low)).any():
                    return True
        return False

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Instruction or event.issued == tick:
            return None
        if event.op.sites or not (event.operands or event.written_back):
            return None
        touch = self._touch(timeline, index, event)
        if touch is None:
            return None
        return Stop("watchpoint", after(index), event.task.core, subject=touch.subject)

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        one, places = (
            inside.instruction,
            self._places(timeline, timeline.launch_at(inside.index + 1)),
        )
        # A load of what the instruction itself stored is not among its reads.
        if any(self._shared(places, one, access) for access in one.op.accesses):
            for touched, is_hit in touching(inside, places, self._layout, reads=self._reads):
                yield from moments.after_step(np.unique(touched.steps[is_hit])).tolist()

    def _inner_touch(self, timeline: Timeline, inside: Inside, step: int) -> _Touch | None:
        places = self._places(timeline, timeline.launch_at(inside.index + 1))
        for touched, is_hit in touching(inside, places, self._layout, reads=self._reads):
            part = touched.between(step - 1, step)
            if len(addresses := touched.addresses[part][is_hit[part]]):
                at, hit = places[touched.memory.id], Scattered(touched.dtype, addresses)
                shared = common_bytes(hit, 0, self._layout, at)
                return shared and _Touch(inside.instruction, touched.memory, at, *shared)
        return None

    def _touch(self, timeline: Timeline, index: int, one: Instruction) -> _Touch | None:
        places = self._places(timeline, timeline.launch_at(index + 1))
        # A cached store changes memory only when its line is written back.
        is_delayed = isinstance(one.op, Store) and one.op.cached
        for access in one.op.reads if self._reads else () if is_delayed else one.op.writes:
            if touch := self._shared(places, one, access):
                return touch
        for line in () if self._reads else one.written_back:
            if touch := self._written_back(timeline, index, places, one, line):
                return touch
        return None

    def _shared(self, places: dict[int, int], one: Instruction, access: Access) -> _Touch | None:
        buffer, address = one.operands[access.operand]
        at = places.get(buffer.memory.id)
        shared = at is not None and common_bytes(access.layout, address, self._layout, at)
        return _Touch(one, buffer.memory, at or 0, *shared) if shared else None

    def _written_back(
        self,
        timeline: Timeline,
        index: int,
        places: dict[int, int],
        one: Instruction,
        line: LineKey,
    ) -> _Touch | None:
        """A line is written back whole. That counts if it carries a store to the watched bytes,
        which is then what the user is looking for, or if it changes them."""
        memory, start = line
        at = places.get(memory.id)
        shared = at is not None and common_bytes(packed(UINT8, LINE), start, self._layout, at)
        if at is None or not shared:
            return None
        history = timeline.events(
            timeline.launch_at(index + 1).start,
            index,
            backwards=True,
            wanted=lambda entry: one.task.core in entry.summary.activity,
        )
        for _, event, tick in history:
            if type(event) is Instruction and event.issued != tick and event.task.id == one.task.id:
                if isinstance(event.op, Store) and event.op.cached:
                    touch = self._shared(places, event, event.op.writes[0])
                    if touch and touch.memory is memory and 0 <= touch.start - start < LINE:
                        return touch
                if event.missed and _line_of(event) == line:
                    break
        touch = _Touch(one, memory, at, *shared)
        old, new = (self._values(timeline, touch, position) for position in (index, index + 1))
        return None if old == new else touch

    def _values(self, timeline: Timeline, touch: _Touch, position: int) -> bytes:
        """The watched elements that some bytes belong to."""
        size = self._layout.dtype.size
        start = touch.start - (touch.start - touch.at) % size
        timeline.seek(position)
        return timeline.read(touch.memory, start, min(-((start - touch.end) // size), 1024) * size)

    def details(self, timeline: Timeline, stop: Stop) -> str:
        index, dtype = stop.cursor // 2, self._layout.dtype
        event, _ = timeline.event(index)
        if type(event) is not Instruction:
            return ""
        positions: tuple[int, int] = index, index + 1
        if step := moments.steps_done(stop.moment):
            touch = self._inner_touch(timeline, timeline.inside(index), step)
            positions = moments.Within(index, moments.before_step(step)), stop.position
        else:
            touch = self._touch(timeline, index, event)
        if touch is None:
            return ""
        old, new = (
            np.frombuffer(self._values(timeline, touch, position), dtype.numpy)
            for position in positions
        )
        shown = [numbers(values, SHOWN_VALUES) for values in (old, new)]
        before, now = (text[1:-1] if len(new) == 1 else text for text in shown)
        lines = [f"value = {before}"] if self._reads else [f"old = {before}", f"new = {now}"]
        if self._layout.count > 1:
            lines.insert(0, f"at {touch.memory.place(touch.start, touch.end)}")
        if event.written_back and not self._reads:
            lines.append(f"the DCache line reached memory {_occasion(event)}")
        return "\n".join(lines)


@dataclass
class _Touch:
    """An instruction's first run of watched bytes, in a memory that has them at `at`."""

    subject: Instruction
    memory: Memory
    at: int
    start: int
    end: int


def _line_of(one: Instruction) -> LineKey:
    buffer, address = one.operands[0]
    return buffer.memory, address - address % LINE


def _occasion(write_back: Instruction) -> str:
    if write_back.site.api == KERNEL_EXIT:
        return "at the kernel's exit"
    how = "through the dcci" if isinstance(write_back.op, CacheFlush) else "when evicted"
    return f"{how} at {write_back.site.place}"


@dataclass
class OnRegister(Trigger):
    name: str

    def __post_init__(self) -> None:
        groups = {"ctrl": {"ctrl", *CTRL_FIELDS}, "mask": {"mask_high", "mask_low"}}
        self._names = groups.get(self.name, {self.name})

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return WriteRegisters.code in entry.summary.tags

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Instruction or event.issued == tick:
            return None
        if not isinstance(event.op, WriteRegisters) or self._names.isdisjoint(event.op.written):
            return None
        return Stop("watchpoint", after(index), event.task.core, subject=event)

    def details(self, timeline: Timeline, stop: Stop) -> str:
        assert stop.subject is not None
        timeline.seek(stop.cursor // 2 + 1)
        old, new = (
            int(r.mask_high << 64 | r.mask_low if self.name == "mask" else r.get(self.name))
            for r in (stop.subject.registers, timeline.core(stop.core).registers)
        )
        return f"old = {old:#x}\nnew = {new:#x}"


@dataclass
class OnVariable(Trigger):
    """Fires when a variable of a function, or a part of one, gets another value."""

    part: Part
    function: str
    reason = "watchpoint"

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return True

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Bind or event.name not in (self.part.variable, *RECEIVERS):
            return None
        # A method's change to its object shows in the frame of the object's maker too.
        if event.name != self.part.variable and not self.part.path:
            return None
        before, now = (self._values(timeline, event.core, at) for at in (index, index + 1))
        details = self._change(timeline, index, before, now)
        if not details or self._was_changed_inside(timeline, index, event.core):
            return None
        return Stop("watchpoint", after(index), event.core, details=details)

    def _change(self, timeline: Timeline, index: int, before: list[Any], now: list[Any]) -> str:
        for old, new in zip(before, now, strict=False):
            # NaN equals nothing, but its text does.
            if repr(old) != repr(new) and not (old is None and self._is_of_class):
                values = [("new", new)] if old is None else [("old", old), ("new", new)]
                in_cpp = bool(timeline.launch_at(index + 1).launch.stops)
                return "\n".join(f"{k} = {summary(v, timeline, in_cpp=in_cpp)}" for k, v in values)
        return ""

    def _was_changed_inside(self, timeline: Timeline, index: int, core: int) -> bool:
        """Whether the line has run a register function, in which the change shows step by step."""
        start = timeline.launch_at(index + 1).start
        for at, event, tick in timeline.events(start, index, backwards=True):
            if type(event) is Line and event.core == core:
                break
            if type(event) is not Instruction or (event.issued, event.task.core) != (tick, core):
                continue
            if event.lines and len(self._rows(timeline, at, InnerLines(event.lines))):
                return True
        return False

    def _rows(self, timeline: Timeline, index: int, lines: InnerLines) -> Array:
        program, sites = (
            program_of(timeline.launch_at(index + 1).declarations),
            timeline.recording.sites,
        )
        rows = rows_changing(lines, program, sites, self._is_own, self.part.variable)
        return rows[rows > lines.of_thread(0).first_row]

    def moments_in(self, timeline: Timeline, inside: Inside) -> Iterable[int]:
        lines, sites = inside.instruction.lines, timeline.recording.sites
        if not lines or not any(self._is_own(sites[site].function) for site in lines.sites):
            return ()
        return inside.at_rows(self._rows(timeline, inside.index, inside.lines))

    def needs_lines(self, timeline: Timeline, inside: Inside) -> bool:
        return any(self._is_own(site.function) for site in inner_sites(timeline, inside))

    def holds(self, timeline: Timeline, stop: Stop) -> bool:
        return bool(self.details(timeline, stop))

    def details(self, timeline: Timeline, stop: Stop) -> str:
        inside = timeline.inside(int(stop.position))
        lines, row = inside.place_in_lines(stop.moment)
        if inside.threads and row <= lines.first_row:  # It only says where the thread stood.
            return ""
        earlier = lines.marks[lines.marks < row][-1:]
        before, now = (
            self._inner_values(timeline, replace(stop, moment=moment))
            for moment in (*(inside.at_rows(earlier) or [stop.moment]), stop.moment)
        )
        is_set = now and now[0] is not None
        return self._change(timeline, int(stop.position), before, now) if is_set else ""

    def _inner_values(self, timeline: Timeline, stop: Stop) -> list[Any]:
        stack = Viewpoint(timeline, stop.position, stop.core, stop.subject).stack()
        own = (frame.variables for frame in reversed(stack) if self._is_own(frame.function))
        return [self._lanes(timeline, variables, stop.position) for variables in own]

    def _lanes(self, timeline: Timeline, variables: Mapping[str, Value], position: int) -> Any:
        """A register counts by what it holds."""
        whole, lane = re.fullmatch(r"(.*?)(?:\[(\d+)\])?", self.part.path).groups()  # type: ignore[union-attr]
        for path, index in ((self.part.path, slice(None)), (whole, int(lane or 0))):
            value = Part(self.part.variable, path).among(variables)
            if isinstance(value, TensorValue) and value.memory < 0:
                lanes = Region.of(timeline, value).read(timeline, position)
                return tuple(lanes.tolist()) if isinstance(index, slice) else lanes[index].item()
        return self.part.among(variables)

    def _values(self, timeline: Timeline, core: int, position: int) -> list[Value]:
        """In each running call of the function."""
        return [
            self.part.among(frame.variables)
            for frame in timeline.trace(core, position).frames
            if self._is_own(timeline.recording.sites[frame.function].function)
        ]

    @property
    def _is_of_class(self) -> bool:
        """No variable is known to hold the object, as in a kernel that a macro defines."""
        return self.part.variable == "this"

    def _is_own(self, function: str) -> bool:
        if self._is_of_class:
            return function.rpartition("::")[0] == self.function.rpartition("::")[0]
        return function == self.function
