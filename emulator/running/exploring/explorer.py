"""The program runs once. Just before each launch, copies of the process rerun that launch, so
their inputs are identical whatever the host does, and nothing that the host does happens twice."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO

import msgspec

from emulator.frontends.program import Exit, Program
from emulator.history.schema import End
from emulator.machine.findings import SEVERITIES, Finding
from emulator.machine.launch import Launch
from emulator.machine.settings import DEFAULT_MAX_TICKS
from emulator.running.exploring.causes import EVIDENCE, Difference, Result, differences, plan
from emulator.running.exploring.forks import run_in_forks
from emulator.running.exploring.trials import Rerun, Trial, Variation, digest_of, vary
from emulator.running.own_faults import internal_error
from emulator.running.run import Run

PATIENCE, LEAST_PATIENCE = 50, 500_000
"""A rerun may take so many times the ticks of the program's own run, and at least so many."""

Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Takes a number of runs; what it gives is called after each run."""


class ExplorationError(Exception):
    """The reruns could not be made."""


@dataclass
class ExploredLaunch:
    number: int
    """From 1."""
    kernel: str
    outcomes: int
    differences: list[Difference]
    names: dict[int, str]
    """Of the allocations that vary."""
    endings: list[str]


@dataclass
class RecordedPair:
    launch: ExploredLaunch
    difference: Difference
    files: list[IO[bytes]]


@dataclass
class Exploration:
    runs: int
    varying: list[ExploredLaunch] = field(default_factory=list)
    histories: list[int] = field(default_factory=list)
    """For each run a number, equal for the runs that have agreed on every launch."""
    findings: dict[object, Finding] = field(default_factory=dict)
    ignored: dict[object, Finding] = field(default_factory=dict)
    failure: Exit | None = None
    """How a kernel failed that did not in the program's own run."""
    unguarded: set[str] = field(default_factory=set)
    """Kernels in pyasc's style that dirty registers would change."""
    pair: RecordedPair | None = None
    error: str = ""

    @property
    def outcomes(self) -> int:
        return len(set(self.histories))


class Explorer:
    def __init__(
        self, run: Run, program: Program, runs: int, workers: int, progress: Progress
    ) -> None:
        """Attaches to a run that has not begun. Close it after using the recordings."""
        self._run, self._machine = run, run.machine
        self._workers, self._progress, self._process = workers, progress, os.getpid()
        self._files = ExitStack()
        self._file = self._new_file()
        self._recorder = run.record(os.path.basename(program.path), self._write)
        self.exploration = Exploration(runs)
        run.machine.before_launch.append(self._before_launch)

    def close(self) -> None:
        self._files.close()

    def _new_file(self) -> IO[bytes]:
        return self._files.enter_context(tempfile.TemporaryFile())

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()

    def _before_launch(self, launch: Launch, run_launch: Callable[[], None]) -> None:
        if self.exploration.error or os.getpid() != self._process:
            return
        # An exception would go to the program, which may swallow it.
        try:
            self._explore(launch, partial(self._rerun, launch, run_launch))
        except (ExplorationError, OSError) as error:
            self.exploration.error = f"cannot rerun `{launch.name}`: {error}"
        except Exception as error:
            self.exploration.error = internal_error(error)

    def _explore(
        self, launch: Launch, rerun: Callable[[int | None, Variation, IO[bytes] | None], bytes]
    ) -> None:
        machine, exploration = self._machine, self.exploration
        settings, number = machine.settings, machine.launches + 1
        variations = plan(exploration.runs, settings.seed, settings.dirty_state or number > 1)
        with self._progress(len(variations)) as advance:
            (own,) = self._trials([partial(rerun, None, variations[0], None)], advance)
            if own.ending == "is stopped":
                return
            patience = None
            if settings.max_ticks == DEFAULT_MAX_TICKS:
                patience = max(PATIENCE * own.ticks, LEAST_PATIENCE)
            others = self._trials(
                [partial(rerun, patience, v, None) for v in variations[1:]], advance
            )
            explored = self._judge(
                number, launch, self._results(launch, variations, [own, *others])
            )
            if explored and self._is_gravest(explored.differences[0]):
                difference, files = explored.differences[0], [self._new_file(), self._new_file()]
                pairs = zip(difference.runs, files, strict=True)
                self._trials([partial(rerun, patience, r.variation, f) for r, f in pairs], advance)
                exploration.pair = RecordedPair(explored, difference, files)

    def _is_gravest(self, difference: Difference) -> bool:
        pair, order = self.exploration.pair, list(EVIDENCE)
        return not pair or order.index(difference.cause) < order.index(pair.difference.cause)

    def _trials(
        self, jobs: Sequence[Callable[[], bytes]], advance: Callable[[], None]
    ) -> list[Trial]:
        try:
            answers = run_in_forks(jobs, self._workers, advance)
            trials = [msgspec.msgpack.decode(answer, type=Trial) for answer in answers]
        except msgspec.DecodeError:
            raise ExplorationError("a rerun died; if memory ran out, try --jobs 1") from None
        for trial in trials:
            if trial.ending == "breaks":
                raise ExplorationError(trial.exit.message)
        return trials

    def _rerun(
        self,
        launch: Launch,
        run_launch: Callable[[], None],
        patience: int | None,
        variation: Variation,
        file: IO[bytes] | None,
    ) -> bytes:
        """In a copy of the process. `file` gets the run so far, and then this rerun."""
        machine, recorder = self._machine, self._recorder
        try:
            changed = vary(machine, launch, variation)
            if file:
                self._continue_in(file)
                recorder.resume_in_fork(changed)
                recorder.output(f"[explore: `{launch.name}` with {variation}]\n", True)
            else:
                machine.observers.remove(recorder)
                machine.log = None
            for hook in machine.after_fork:
                hook()
            with self._run.streams(passes_on=False):
                trial = Rerun(machine, launch, patience).run(run_launch)
            exit = trial.exit
            recorder.finish(End(exit.status, exit.message, exit.file, exit.line))
        except Exception as error:
            trial = Trial("breaks", Exit(2, internal_error(error)))
        return msgspec.msgpack.encode(trial)

    def _continue_in(self, file: IO[bytes]) -> None:
        # The position in the old file is shared with the other processes.
        source, self._file = self._file.fileno(), file
        while block := os.pread(source, 1 << 20, file.tell()):
            self._write(block)

    def _results(
        self, launch: Launch, variations: list[Variation], trials: list[Trial]
    ) -> list[Result]:
        before = cache(lambda key: digest_of(self._machine.memories[key]))
        results: list[Result] = []
        for variation, trial in zip(variations, trials, strict=True):
            digests = trial.digests.items() if trial.ending == "ends" else ()
            changes = frozenset((key, digest) for key, digest in digests if digest != before(key))
            result = Result(variation, trial, (trial.ending, changes))
            if variation.registers == "dirty" and not (launch.stops or trial.uses_c_api):
                # pyasc's own examples never reset the registers, so that is no fault here.
                if result.outcome != results[0].outcome:
                    self.exploration.unguarded.add(launch.name)
                result = Result(variation, results[0].trial, results[0].outcome)
            results.append(result)
        return results

    def _judge(self, number: int, launch: Launch, results: list[Result]) -> ExploredLaunch | None:
        exploration, numbers = self.exploration, dict[object, int]()
        exploration.histories = [
            numbers.setdefault((history, result.outcome), len(numbers))
            for history, result in zip(
                exploration.histories or [0] * len(results), results, strict=True
            )
        ]
        for result in results[1:]:
            self._take_findings(result, results[0].trial)
        if not (found := differences(results)):
            return None
        keys = sorted({key for difference in found for key in difference.memories})
        explored = ExploredLaunch(
            number,
            launch.name,
            len({result.outcome for result in results}),
            found,
            {key: self._machine.memories[key].info.name for key in keys},
            [result.trial.ending for result in results],
        )
        exploration.varying.append(explored)
        return explored

    def _take_findings(self, result: Result, own: Trial) -> None:
        exploration, variation, trial = self.exploration, result.variation, result.trial
        # What goes wrong after garbage or a stray register took effect only follows from that.
        roots = ["state-inherited"] * bool(variation.registers)
        roots += ["uninit-read"] * (variation.garbage is not None)
        at_root = [finding for finding in trial.findings if finding.code in roots]
        hangs_anyway = own.ending == "hangs"
        for finding in at_root or trial.findings:
            if not (hangs_anyway and finding.code == "deadlock"):
                finding.notes.append(f"found in the rerun with {variation}")
                _keep_graver(exploration.findings, finding)
        for finding in trial.ignored:
            _keep_graver(exploration.ignored, finding)
        if trial.ending == "fails" != own.ending and not exploration.failure:
            message = f"with {variation}: {trial.exit.message}"
            exploration.failure = msgspec.structs.replace(trial.exit, message=message)


def _keep_graver(findings: dict[object, Finding], finding: Finding) -> None:
    lines = frozenset((site.file, site.line) for site in finding.sites)
    if finding.code in ("state-inherited", "deadlock", "dcache-stale"):
        # The other sites of these change with the run.
        lines = frozenset((site.file, site.line) for site in finding.sites[:1])
    known = findings.setdefault((finding.code, lines), finding)
    if finding.severity != known.severity == "warning" != SEVERITIES[finding.code]:
        findings[finding.code, lines] = finding


def union_of(own: Sequence[Finding], of_reruns: dict[object, Finding]) -> list[Finding]:
    """The findings of the program's own run, then those that only a rerun made."""
    merged: dict[object, Finding] = {}
    for finding in own:
        _keep_graver(merged, finding)
    known = {id(finding) for finding in own}
    for finding in of_reruns.values():
        _keep_graver(merged, finding)
    return [*own, *(finding for finding in merged.values() if id(finding) not in known)]
