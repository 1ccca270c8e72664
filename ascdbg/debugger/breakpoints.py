"""Breakpoints and watchpoints: which events of the log each one stops at."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ascdbg.debugger.stops import Reason, Stop, after, before
from ascdbg.debugger.values import numbers
from emulator.history.recording import SegmentEntry
from emulator.history.schema import SavedBreakpoint
from emulator.history.timeline import Timeline
from emulator.isa.state import WriteRegisters
from emulator.isa.sync import AUTO_FLAG, FlagOperation
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import UINT8, Array, DType
from emulator.machine.events import Bind, Enter, Event, Line, Note
from emulator.machine.instruction import Access, Instruction, Kind
from emulator.machine.layout import common_bytes, packed
from emulator.machine.memory import MemoryInfo
from emulator.machine.profiles import Space
from emulator.machine.registers import CTRL_FIELDS
from emulator.machine.sites import KERNEL_EXIT, Site

_SYNONYMS = {"setatomicnone": "disabledmaatomic", "datacachecleanandinvalid": "dcci"}


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """One spelling for `SetAtomicAdd`, `set_atomic_add` and `asc_set_atomic_add`."""
    name = re.sub(r"^(ascendc::|asc\.c_api\.|asc[._])+", "", name.lower())
    name = re.split(r"::|\.", name.partition("<")[0])[-1].replace("_", "")
    return _SYNONYMS.get(name, name)


class Trigger(ABC):
    reason: Reason = "breakpoint"

    @abstractmethod
    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        """From a segment's summary alone."""

    @abstractmethod
    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None: ...

    def details(self, timeline: Timeline, stop: Stop) -> str:
        return ""


@dataclass(eq=False)
class Breakpoint:
    settings: SavedBreakpoint
    trigger: Trigger
    hits: int = 0

    @property
    def title(self) -> str:
        own = self.settings
        kind = "breakpoint" if own.command == "break" else "watchpoint"
        return f"{'temporary ' * own.temporary}{kind} {own.number}"

    @property
    def description(self) -> str:
        own = self.settings
        core = "" if own.core is None else f" on core {own.core}"
        reads = "read of " * (own.command == "rwatch")
        return f"{reads}{own.spec}{core}{f' if {own.condition}' if own.condition else ''}"


def _sites(timeline: Timeline, entry: SegmentEntry) -> list[Site]:
    return [timeline.recording.sites[site] for site in entry.summary.visited]


@dataclass
class AtLine(Trigger):
    file: str
    line: int

    def _is_here(self, site: Site | None) -> bool:
        return site is not None and site.line == self.line and site.file == self.file

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return any(map(self._is_here, _sites(timeline, entry)))

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is Line and self._is_here(timeline.recording.sites.get(event.site)):
            return Stop("breakpoint", after(index), event.core)
        return None


def _entered(timeline: Timeline, index: int) -> Site | None:
    """The function whose first line a `Line` event is."""
    while index:
        index -= 1
        event, _ = timeline.event(index)
        if type(event) is not Bind:
            return timeline.recording.sites.get(event.site) if type(event) is Enter else None
    return None


class AtLaunch(Trigger):
    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return entry.summary.launch is not None

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Line:
            return None
        earlier = timeline.events(timeline.launch_at(index + 1).start, index, backwards=True)
        if any(type(one) is Line for _, one, _ in earlier):
            return None
        return Stop("breakpoint", after(index), event.core)


@dataclass
class AtName(Trigger):
    """A function of the program, an API, or a family of operations such as `lock 3`."""

    name: str
    is_function: bool = False
    at_issue: bool = False

    def __post_init__(self) -> None:
        self._plain = plain_name(self.name)

    def _is_api(self, site: Site) -> bool:
        name = plain_name(site.api)
        # The C API spells the type into the name, as in asc_set_atomic_add_int.
        has_type = self._plain.startswith("setatomic") and name.startswith(self._plain)
        return name == self._plain or has_type

    def _is_function(self, site: Site | None) -> bool:
        full = site.function.partition("<")[0] if site else ""
        return full == self.name or full.endswith((f"::{self.name}", f".{self.name}"))

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        if self.is_function:
            return any(map(self._is_function, _sites(timeline, entry)))
        tags = map(plain_name, entry.summary.tags)
        return self._plain in tags or any(map(self._is_api, _sites(timeline, entry)))

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if self.is_function:
            if type(event) is Line and self._is_function(_entered(timeline, index)):
                return Stop("breakpoint", after(index), event.core)
        elif type(event) is Instruction:
            if (event.issued == tick) == self.at_issue and self._matches(event):
                cursor = after(index) if self.at_issue else before(index)
                return Stop("breakpoint", cursor, event.task.core, subject=event)
        elif type(event) is Note and self._is_silent_call(timeline, index, event):
            return Stop("breakpoint", after(index), event.core)
        return None

    def _matches(self, instruction: Instruction) -> bool:
        op, site = instruction.op, instruction.site
        if site.api == KERNEL_EXIT:
            return False
        if self._plain in map(plain_name, op.tags):
            return True
        return self._is_api(site) and not (isinstance(op, FlagOperation) and op.id == AUTO_FLAG)

    def _is_silent_call(self, timeline: Timeline, index: int, note: Note) -> bool:
        """A call such as AllocMutexID issues nothing, so its first note stands for it."""
        site = timeline.recording.sites.get(note.site)
        if site is None or not self._is_api(site):
            return False
        previous = getattr(timeline.event(max(index - 1, 0))[0], "site", None)
        return previous is not site and previous != note.site


def _values(timeline: Timeline, instruction: Instruction, access: Access, position: int) -> Array:
    timeline.seek(position)
    return access.load(instruction.operands).copy()


class AtNan(Trigger):
    """Just after an operation makes a NaN or an infinity from finite inputs."""

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return bool(entry.summary.writes)

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Instruction or event.issued == tick or not event.op.reads:
            return None
        op = event.op
        writes = [access for access in op.writes if access.layout.dtype.is_float()]
        if not writes or (op.code == "copy" and not writes[0].atomic):
            return None
        marks = {}
        for read in op.reads:
            if read.layout.dtype.is_float():
                marks[read] = ~np.isfinite(_values(timeline, event, read, index)).reshape(-1) * 1
        for write in writes:
            made = ~np.isfinite(_values(timeline, event, write, index + 1)).reshape(-1)
            if made.any():
                made &= op.spread(write, marks) == 0
            if made.any():
                name = event.operands[write.operand][0].name
                details = f"it makes {made.sum()} of them in `{name}`, from element {made.argmax()}"
                return Stop(
                    "breakpoint", after(index), event.task.core, subject=event, details=details
                )
        return None


@dataclass
class OnMemory(Trigger):
    """An argument's allocation is new in each launch, so GM is watched by name."""

    info: MemoryInfo
    start: int
    end: int
    dtype: DType = UINT8
    reads: bool = False
    reason = "watchpoint"

    def _is_watched(self, info: MemoryInfo | None) -> bool:
        own = self.info
        return info is not None and (
            info.id == own.id or (own.space is info.space is Space.GM and info.name == own.name)
        )

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        summary = entry.summary
        # An atomic reads too, but is indexed as a write.
        for index in (summary.reads, summary.writes) if self.reads else (summary.writes,):
            for memory, data in index.items():
                if self._is_watched(timeline.recording.memories.get(memory)):
                    rows = np.frombuffer(data, "<i8").reshape(-1, 3)
                    if ((rows[:, 1] < self.end) & (rows[:, 2] > self.start)).any():
                        return True
        return False

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Instruction or event.issued == tick:
            return None
        subject = event
        if self._memory_touched(event) is None:
            return None
        if event.written_back and (event.site.api == KERNEL_EXIT or event.op.kind is Kind.SCALAR):
            subject = self._store_behind(timeline, index, event) or event
        return Stop("watchpoint", after(index), event.task.core, subject=subject)

    def _memory_touched(self, instruction: Instruction) -> int | None:
        op = instruction.op
        # A cached store changes memory only when its line is written back.
        stays_cached = getattr(op, "cached", False) and not self.reads
        for access in () if stays_cached else op.reads if self.reads else op.writes:
            if self._overlaps(instruction, access):
                return instruction.operands[access.operand][0].memory.id
        for memory, line in () if self.reads else instruction.written_back:
            if self._is_watched(memory.info) and line < self.end and self.start < line + LINE:
                return memory.id
        return None

    def _overlaps(self, instruction: Instruction, access: Access) -> bool:
        (buffer, address), low, high = instruction.placed(access)
        start, end = max(low, self.start), min(high, self.end)
        if start >= end or not self._is_watched(buffer.memory.info):
            return False
        window = packed(UINT8, min(end - start, 1 << 26))
        return common_bytes(access.layout, address, window, start) is not None

    def _store_behind(
        self, timeline: Timeline, index: int, eviction: Instruction
    ) -> Instruction | None:
        """No line of the program asked for this write-back, so the store is what users look for."""
        start = timeline.launch_at(index + 1).start
        wanted = lambda entry: self.may_fire(timeline, entry)  # noqa: E731
        for _, event, _ in timeline.events(start, index, backwards=True, wanted=wanted):
            if type(event) is Instruction and event.task.id == eviction.task.id:
                stores = event.op.writes if getattr(event.op, "cached", False) else ()
                if any(self._overlaps(event, access) for access in stores):
                    return event
        return None

    def details(self, timeline: Timeline, stop: Stop) -> str:
        index = stop.cursor // 2
        event, _ = timeline.event(index)
        key = self._memory_touched(event) if type(event) is Instruction else None
        if key is None:
            return ""
        count = min((self.end - self.start) // self.dtype.size, 1024)
        shown = []
        for position in (index, index + 1):
            timeline.seek(position)
            data = timeline.read(timeline.memory(key), self.start, count * self.dtype.size)
            text = numbers(np.frombuffer(data, self.dtype.numpy), 8)
            shown.append(text[1:-1] if count == 1 else text)
        via = " (written back from the DCache)" * bool(getattr(event, "written_back", ()))
        return f"value = {shown[1]}" if self.reads else f"old = {shown[0]}\nnew = {shown[1]}{via}"


@dataclass
class OnRegister(Trigger):
    name: str
    reason = "watchpoint"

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
    name: str
    reason = "watchpoint"

    def may_fire(self, timeline: Timeline, entry: SegmentEntry) -> bool:
        return True

    def fires(self, timeline: Timeline, index: int, event: Event, tick: int) -> Stop | None:
        if type(event) is not Bind or event.name != self.name:
            return None
        frames = timeline.trace(event.core, index).frames
        if frames and frames[-1].variables.get(self.name, event) == event.value:
            return None
        return Stop("watchpoint", after(index), event.core)
