"""Reads one segment's EVENTS chunk, and makes sure that it is safe to replay."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from msgspec import msgpack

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
"""Bytes of one operation's fields."""


def read_body(recording: Recording, entry: SegmentEntry) -> tuple[Body, list[Operation]]:
    """The body, with every result in place, and its table of operations."""
    body = recording.decode(entry.summary.body, Kind.EVENTS, Body)
    with untrusted():
        issues = [*body.queued.values(), *body.holding.values(), *_checked(recording, entry, body)]
        operations = _operations(body, issues)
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


def _operations(body: Body, issues: Iterable[Issue]) -> list[Operation]:
    operations: list[Operation] = []
    left = MAX_ELEMENTS
    excess: dict[int, int] = {}
    for code, fields in body.operations:
        require(len(fields) <= MAX_OPERATION, f"an operation of over {MAX_OPERATION:,} bytes")
        operation = _operation(code, bytes(fields))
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


@lru_cache(maxsize=1024)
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
