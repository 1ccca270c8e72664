"""Saving two runs that differ, so that each opens where they part."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from ascdbg.debugger.stops import cursor_at
from emulator.history.recording import Recording
from emulator.history.schema import Bookmark, Session
from emulator.history.timeline import Timeline
from emulator.machine.instruction import Instruction
from emulator.running.exploring.causes import EVIDENCE, Difference
from emulator.running.exploring.explorer import RecordedPair
from emulator.running.exploring.parting import (
    OutputDifference,
    Sighting,
    differing_output,
    first_differing_read,
)

LETTERS = "ab"


@dataclass
class SavedPair:
    launch: int
    difference: Difference
    paths: list[Path] = field(default_factory=list)
    read: list[Sighting] | None = None
    output: OutputDifference | None = None
    problem: str = ""
    """Why there are no paths."""


def save_pair(pair: RecordedPair, folder: Path, stem: str) -> SavedPair:
    difference, recordings = pair.difference, [Recording(file) for file in pair.files]
    saved = SavedPair(pair.launch.number, difference)
    for recording in recordings:
        recording.scan()
    if any(recording.end is None for recording in recordings):
        saved.problem = "cannot record the two runs: is the temporary folder full?"
        return saved
    timelines = [Timeline(recording) for recording in recordings]
    suspects = {
        (site.file, site.line)
        for run in difference.runs
        for finding in run.trial.findings
        if finding.code in EVIDENCE[difference.cause]
        for site in finding.sites
    }
    saved.read = first_differing_read(timelines, suspects, difference.cause != "race")
    if all(run.trial.ending == "ends" for run in difference.runs):
        outputs = (differing_output(timelines, key) for key in sorted(difference.memories))
        saved.output = next(filter(None, outputs), None)
    sightings = saved.read or (saved.output and saved.output.first)
    try:
        saved.paths = _new_files(folder, stem)
        for index, (timeline, path) in enumerate(zip(timelines, saved.paths, strict=True)):
            subject = sightings[index].instruction if sightings else None
            timeline.recording.save(path, _session(timeline, subject))
    except OSError as error:
        for path in saved.paths:
            path.unlink()
        saved.paths = []
        saved.problem = (
            f"cannot save the two runs in {folder}: {error.strerror}; choose with -o DIR"
        )
    return saved


def _session(timeline: Timeline, subject: Instruction | None) -> Session:
    span = timeline.recording.launches[-1]
    if subject is None:
        return Session(cursor_at(span.start + 1), timeline.cores_of(span)[0])
    cursor, core = cursor_at(timeline.position_after(subject.executed)), subject.task.core
    mark = Bookmark(cursor, core, "where the two runs part", subject.issued)
    return Session(cursor, core, bookmarks={"parting": mark}, subject=subject.issued)


def _new_files(folder: Path, stem: str) -> list[Path]:
    """Takes the first pair of names that is free."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        number, made = next(numbers), []
        try:
            for letter in LETTERS:
                path = folder / f"{stem}.{number}{letter}.ascrec"
                path.touch(exist_ok=False)
                made.append(path)
            return made
        except OSError as error:
            for path in made:
                path.unlink()
            if not isinstance(error, FileExistsError):
                raise
