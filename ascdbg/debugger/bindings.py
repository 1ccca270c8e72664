"""The element type of each GM_ADDR argument: the one that the kernel binds it as."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from msgspec import structs

from ascdbg.debugger.declared.inner_variables import InnerStack
from emulator.history.inner_threads import OPENING
from emulator.history.recording import LaunchSpan
from emulator.history.timeline import Timeline
from emulator.isa.simt import Threads
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.events import Bind, ListValue, RecordValue, TensorValue, Value
from emulator.machine.instruction import Instruction

Bindings = dict[TensorValue, TensorValue]
Use = tuple[int, str]
"""An address, and the type of what lies there."""

_known = WeakKeyDictionary[LaunchSpan, tuple[int, Bindings]]()
"""With the end of the launch at that time, since a live one grows."""


def bindings_of(timeline: Timeline, span: LaunchSpan) -> Bindings:
    """For each argument that is a pointer to bytes, the same with its real type. It holds for the
    whole launch, also before the kernel gets to `SetGlobalBuffer`."""
    if span.declarations is None:
        return {}
    if span not in _known or _known[span][0] != span.end:
        _known[span] = span.end, dict(_bindings(timeline, span))
    return _known[span][1]


def bound(value: Value, bindings: Bindings) -> Value:
    return bindings.get(value, value) if isinstance(value, TensorValue) else value


def _bindings(timeline: Timeline, span: LaunchSpan) -> Iterator[tuple[TensorValue, TensorValue]]:
    tensors = [one for one in span.launch.arguments.values() if isinstance(one, TensorValue)]
    pointers = [one for one in tensors if _is_bytes(one)]
    declared, accessed = _uses(timeline, _telling_segments(timeline, span, pointers))
    for pointer in pointers:
        later = (one.address for one in tensors if one.memory == pointer.memory)
        start = pointer.address
        end = min((at for at in later if at > start), default=start + pointer.count)
        own, touched = (
            [use for use in uses[pointer.memory] if start <= use[0] < end]
            for uses in (declared, accessed)
        )
        at_start = [dtype for address, dtype in own if address == start]
        candidates = set(at_start[:1] or (dtype for _, dtype in own or touched))
        if len(candidates) == 1:
            dtype = DTYPES.get(candidates.pop(), UINT8)
            count = pointer.count // dtype.size
            yield pointer, structs.replace(pointer, dtype=dtype.name, count=count)


def _is_bytes(value: TensorValue) -> bool:
    return value.is_pointer and value.dtype == UINT8.name and not value.shape


def _telling_segments(
    timeline: Timeline, span: LaunchSpan, pointers: list[TensorValue]
) -> set[int]:
    """The launch's first, and the first that touches each pointer's memory."""
    recording = timeline.recording
    first, last = (recording.segment_at(position).index for position in (span.start + 1, span.end))
    found = {first} if pointers else set()
    for pointer in pointers:
        place = pointer.memory, pointer.address, pointer.address + pointer.count
        touching = recording.reads.segments(*place) | recording.writes.segments(*place)
        found.add(min((index for index in touching if first <= index <= last), default=first))
    return found


def _uses(
    timeline: Timeline, segments: set[int]
) -> tuple[dict[int, list[Use]], dict[int, list[Use]]]:
    """By memory: what variables point at, and what instructions touch."""
    declared, accessed = defaultdict[int, list[Use]](list), defaultdict[int, list[Use]](list)
    calls: set[int] = set()
    for index in sorted(segments):
        segment = timeline.segment(index)
        for at, (event, tick) in enumerate(
            zip(segment.events, segment.ticks, strict=True), segment.start
        ):
            if type(event) is Bind:
                for tensor in _typed_pointers(event.value):
                    declared[tensor.memory].append((tensor.address, tensor.dtype))
            elif type(event) is Instruction:
                is_execution = isinstance(event.op, Threads) and event.issued != tick
                if is_execution and event.site.id not in calls:
                    calls.add(event.site.id)
                    for tensor in _given_to_threads(timeline, at):
                        declared[tensor.memory].append((tensor.address, tensor.dtype))
                for access in (*event.op.reads, *event.op.writes):
                    buffer, address = event.operands[access.operand]
                    accessed[buffer.memory.id].append((address, access.layout.dtype.name))
    return declared, accessed


def _given_to_threads(timeline: Timeline, index: int) -> Iterator[TensorValue]:
    """Their accesses do not tell signed numbers from unsigned, but their parameters do."""
    stack = InnerStack(timeline, timeline.inside(index), OPENING)
    for frame in stack.frames[:1]:
        for value in stack.variables(frame, {}).values():
            yield from _typed_pointers(value)


def _typed_pointers(value: Value) -> Iterator[TensorValue]:
    if isinstance(value, TensorValue) and not _is_bytes(value):
        yield value
    elif isinstance(value, RecordValue) and value.places:
        # Its members have several types, so a struct's memory stays bytes.
        for member in _typed_pointers(next(iter(value.places.values()))):
            yield structs.replace(member, dtype=UINT8.name)
    elif isinstance(value, RecordValue | ListValue):
        for item in value.fields.values() if isinstance(value, RecordValue) else value.items:
            yield from _typed_pointers(item)
