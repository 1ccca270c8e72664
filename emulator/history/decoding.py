"""Reads one segment's EVENTS chunk, and makes sure that it is safe to replay."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, cast

from msgspec import Raw, msgpack

from emulator.history.chunks import Kind, RecordingError
from emulator.history.recording import Recording, SegmentEntry
from emulator.history.schema import Body, Issue, Trace
from emulator.history.validation import (
    MAX_LOCAL_MEMORY,
    check_cores,
    check_touched,
    check_values,
    require,
    untrusted,
)
from emulator.isa import all_operations
from emulator.machine.events import Begin, Bind, Enter, Leave, Line, Note, Report
from emulator.machine.instruction import OPERATIONS, Operation

MAX_ELEMENTS = 1 << 28
"""In a segment: those of its distinct operations, and of instructions too large for any core."""
MAX_OPERATION = 1 << 14
"""Bytes of one operation's fields among the events."""
MAX_STRUCTURED = 1 << 20
"""Bytes of those in a LOG chunk that are not plain bytes, and so grow when they are decoded."""
MAX_LOGS = 1 << 29
"""Bytes of the LOG chunks with a segment's operations and values."""
_BINARY = (b"\xc4", b"\xc5", b"\xc6")
"""How MessagePack starts plain bytes."""


def read_body(recording: Recording, entry: SegmentEntry) -> tuple[Body, list[Operation]]:
    """The body, with every result in place, and its table of operations."""
    body = recording.decode(entry.summary.body, Kind.EVENTS, Body)
    with untrusted():
        issues = [*body.queued.values(), *body.holding.values(), *_checked(recording, entry, body)]
        _put_logs(recording, body, [issue for issue in issues if issue.logs])
        operations = _operations(recording, body, issues)
        if body.results:
            results = recording.chunks.payload(body.results, Kind.RESULTS)
            _put_results(results, issues)
    return body, operations


def read_trace(recording: Recording, stored: Any) -> Trace:
    with untrusted():
        trace = msgpack.decode(stored, type=Trace)
    for frame in trace.frames:
        require({frame.function, frame.line} <= recording.sites.keys(), "a line of no source")
        check_values(frame.variables.values(), recording.memories)
    for entries in trace.notes.values():
        check_values(entries.values(), recording.memories)
    return trace


def _checked(recording: Recording, entry: SegmentEntry, body: Body) -> list[Issue]:
    """The instructions that the events issue."""
    by_kind: dict[type, list[Any]] = {
        kind: [] for kind in (int, Issue, Enter, Line, Bind, Leave, Note, Begin, Report)
    }
    for event in body.events:
        by_kind[type(event)].append(event)
    summary = entry.summary
    ticks = len(by_kind[int]) + len(by_kind[Issue])
    require((len(body.events), ticks) == (summary.events, summary.ticks), "a segment cut wrongly")
    check_touched(summary.reads)
    check_touched(summary.writes)
    placed = [*by_kind[Enter], *by_kind[Line], *by_kind[Note]]
    valued = [*by_kind[Bind], *by_kind[Note]]
    tasks = [*body.tasks, *(begin.task for begin in by_kind[Begin])]
    cores = {one.core for one in (*placed, *valued, *by_kind[Leave], *tasks)}
    assert entry.launch is not None
    check_cores(cores | body.cores.keys(), entry.launch.product)
    check_values([mark.value for mark in valued], recording.memories)
    require({mark.site for mark in placed} <= recording.sites.keys(), "a line of no source")
    reported = {report.finding for report in by_kind[Report]}
    require(reported <= recording.findings.keys(), "a report of no finding")
    return by_kind[Issue]


def _log_of(fields: Raw) -> int | None:
    """The offset of the chunk that holds an operation's fields, if one does."""
    decoded = msgpack.decode(fields) if len(fields) <= 9 else None
    return decoded if type(decoded) is int else None


def _put_logs(recording: Recording, body: Body, issues: list[Issue]) -> None:
    values = {issue.logs.value for issue in issues if issue.logs and issue.logs.value}
    offsets = [*values, *filter(None, (_log_of(fields) for _, fields in body.operations))]
    if sum(map(recording.chunks.size_of, offsets)) > MAX_LOGS:
        raise RecordingError(f"a part of the recording passes the limit of {MAX_LOGS:,} log bytes")
    loaded = {offset: recording.chunks.payload(offset, Kind.LOG) for offset in values}
    for issue in issues:
        assert issue.logs is not None
        issue.value = loaded.get(issue.logs.value, issue.value)
        if lines := issue.logs.lines:
            require(all(site in recording.sites for site in lines.sites), "a line of no source")
            known = all(memory in recording.memories for memory, _ in lines.buffers.values())
            require(known, "a pointer into a memory that does not exist")


def _operations(recording: Recording, body: Body, issues: Iterable[Issue]) -> list[Operation]:
    operations: list[Operation] = []
    left = MAX_ELEMENTS
    excess: dict[int, int] = {}
    for code, fields in body.operations:
        require(len(fields) <= MAX_OPERATION, f"an operation of over {MAX_OPERATION:,} bytes")
        offset = _log_of(fields)
        operation = _large(recording, code, offset) if offset else _small(code, bytes(fields))
        require(all(site in recording.sites for site in operation.sites), "a step of no source")
        counts = [access.layout.count for access in operation.accesses]
        if max(counts, default=0) > MAX_LOCAL_MEMORY:
            excess[len(operations)] = sum(counts)
        operations.append(operation)
        left -= sum(counts)
        if left < 0:
            break
    if excess:
        left -= sum(excess.get(issue.op, 0) for issue in issues)
    if left < 0:
        raise RecordingError(
            f"a part of the recording passes the limit of {MAX_ELEMENTS:,} elements"
        )
    return operations


def _large(recording: Recording, code: str, offset: int) -> Operation:
    operation = recording.large_operations.get((code, offset))
    if operation is None:
        fields = recording.chunks.payload(offset, Kind.LOG)
        require(fields[:1] != b"\xdf", "an operation of too many fields")
        parts = [
            memoryview(cast(bytes, raw))
            for raw in msgpack.decode(fields, type=dict[str, Raw]).values()
        ]
        plain = sum(len(part) for part in parts if part[:1] in _BINARY)
        limit = f"an operation with over {MAX_STRUCTURED:,} bytes besides its logs"
        require(len(fields) - plain <= MAX_STRUCTURED, limit)
        operation = recording.large_operations[code, offset] = _operation(code, fields)
    return operation


@lru_cache(maxsize=1024)
def _small(code: str, fields: bytes) -> Operation:
    return _operation(code, fields)


def _operation(code: str, fields: bytes) -> Operation:
    kind = OPERATIONS.get(code) or all_operations().get(code)
    require(kind, f"an unknown instruction `{code[:40]}`; a newer ascdbg may know it")
    operation: Operation = msgpack.decode(fields, type=kind)
    return operation


def _put_results(results: bytes, issues: Iterable[Issue]) -> None:
    left = len(results)
    for issue in issues:
        if issue.result_at:
            start, end = issue.result_at
            left -= end - start
            require(0 <= start <= end <= len(results) and left >= 0, "a result out of place")
            issue.result = results[start:end]
