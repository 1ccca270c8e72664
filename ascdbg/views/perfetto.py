"""The timeline in the Trace Event format, which Perfetto opens."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.stops import position_of
from ascdbg.views.activity import Executed, Issued, entries_between, happenings
from emulator.history.recording import untrusted
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import Pipe

Event = dict[str, Any]

_RUN = {"pid": 0, "tid": 0}
"""The track of launches, findings and bookmarks. Viewers treat id 0 specially, so cores and pipes
count from 1."""


def write_trace(debugger: Debugger, file: IO[bytes], first: int, last: int) -> None:
    """Tick N lasts from microsecond N - 1 to N."""
    separator = b'{"traceEvents": [\n'
    with untrusted():
        for event in chain(_of_run(debugger, first, last), _of_pipes(debugger, first, last)):
            file.write(separator + json.dumps(event).encode())
            separator = b",\n"
    file.write(b"\n]}\n")


def _of_run(debugger: Debugger, first: int, last: int) -> Iterator[Event]:
    recording = debugger.recording
    yield {"ph": "M", "name": "process_name", **_RUN, "args": {"name": "run"}}
    for span in recording.launches:
        start = max(recording.segments[span.first_segment].start_tick, first - 1)
        end = min(recording.segment_at(span.end).end_tick, last)
        if start < end:
            facts = {"cat": "launch", "ts": start, "dur": end - start}
            yield {"ph": "X", "name": span.launch.name, **_RUN, **facts}
    moments = [(one.tick, f"{one.code}: {one.message}") for one in recording.findings.values()]
    for name, mark in debugger.bookmarks.items():
        if (position := position_of(mark.cursor)) <= recording.events:
            moments.append((debugger.timeline.tick_at(position), f"bookmark {name}"))
    for tick, name in moments:
        if first <= max(tick, 1) <= last:
            yield {"ph": "i", "s": "g", "name": name, **_RUN, "ts": tick}


def _track(core: int, pipe: Pipe) -> Event:
    return {"pid": core + 1, "tid": (core + 1) * 10 + pipe}


def _slice(one: Instruction, category: str, start: int, end: int) -> Event:
    pipe = Pipe.S if category == "issue" else one.op.pipe
    name = one.op.title if category == "execute" else f"{category}: {one.op.title}"
    facts = {"source": one.site.place, "api": one.site.api, "iteration": one.iteration}
    return _track(one.task.core, pipe) | {
        "ph": "X",
        "cat": category,
        "name": name,
        "ts": start,
        "dur": end - start,
        "args": facts | {"block": one.task.block},
    }


def _of_pipes(debugger: Debugger, first: int, last: int) -> Iterator[Event]:
    tracks: set[tuple[int, Pipe]] = set()
    for happening in happenings(debugger, entries_between(debugger.recording, first, last)):
        debugger.poll()
        one = happening.instruction
        if isinstance(happening, Issued):
            category, start, end = "issue", one.issued - 1, one.issued
        elif isinstance(happening, Executed):
            category, start, end = "execute", one.executed - 1, one.executed
        else:
            category, start, end = "stall", happening.start, happening.end
        start, end = max(start, first - 1), min(end, last)
        if start >= end:
            continue
        tracks.update(((one.task.core, Pipe.S), (one.task.core, one.op.pipe)))
        yield _slice(one, category, start, end)
        source = happening.supplier if isinstance(happening, Executed) else None
        if source and source.executed >= first:
            flow = {"cat": "sync", "name": source.op.title, "id": one.executed, "bp": "e"}
            for phase, side in (("s", source), ("f", one)):
                track = _track(side.task.core, side.op.pipe)
                yield flow | track | {"ph": phase, "ts": side.executed - 0.5}
    for core, pipe in sorted(tracks):
        names = {"thread_name": pipe.name} | ({} if pipe else {"process_name": f"core {core}"})
        for kind, name in names.items():
            yield {"ph": "M", "name": kind, **_track(core, pipe), "args": {"name": name}}
