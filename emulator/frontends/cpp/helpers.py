"""Puts the other CPUs to work on a folder's targets, while the run takes them in their order.

Helpers are forks that start from the far end. The run then finds a target built, or run to its end
with everything that it printed and found. What a helper leaves unfinished, the run does itself.
"""

from __future__ import annotations

import io
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from emulator.frontends.cpp import processes
from emulator.frontends.cpp.compiler.cache import locked
from emulator.frontends.program import Exit, ProgramError, progress_stream
from emulator.machine.findings import Finding
from emulator.machine.machine import Machine

MOST_HELPERS = 7
"""Each compiler takes some hundred megabytes."""


@dataclass
class Transcript:
    """What running one target on a new machine came to."""

    outcome: Exit | ProgramError = field(default_factory=Exit)
    output: list[tuple[str, str]] = field(default_factory=list)
    """Each piece with the name of its stream."""
    findings: list[tuple[Hashable, Finding]] = field(default_factory=list)
    launches: int = 0
    ticks: int = 0

    def replay(self, machine: Machine) -> Exit:
        streams = {"out": sys.stdout, "err": sys.stderr, "ours": progress_stream.get(sys.stderr)}
        for name, text in self.output:
            print(text, end="", file=streams[name], flush=True)
        for cause, finding in self.findings:
            machine.findings.adopt(finding, cause, machine.tick)
        machine.launches += self.launches
        machine.tick += self.ticks
        if isinstance(self.outcome, ProgramError):
            raise self.outcome
        return self.outcome


class _Listener(io.TextIOBase):
    def __init__(self, name: str, output: list[tuple[str, str]]) -> None:
        self._name, self._output = name, output

    def write(self, text: str) -> int:
        self._output.append((self._name, text))
        return len(text)


Job = Callable[[], Exit | None]
"""Runs a target; or only builds it, and returns None."""


class Helpers:
    def __init__(self, machine: Machine, folder: Path) -> None:
        self._machine, self._folder = machine, folder

    @contextmanager
    def working(self, jobs: Sequence[Job]) -> Iterator[None]:
        """Before the machine has run anything. No process outlives the block."""
        started: list[int] = []
        try:
            for _ in range(min(processes.cpus() - 1, len(jobs) - 1, MOST_HELPERS)):
                started.append(_fork(partial(self._help, jobs)))
            yield
        finally:
            for process in started:
                os.kill(process, signal.SIGKILL)
                os.waitpid(process, 0)

    def take(self, number: int, waiting: Callable[[], None]) -> Transcript | None:
        """Waits for a helper that is at work on a job. None if the target is still to be run."""
        with locked(self._file(number, "lock"), waiting):
            self._file(number, "taken").touch()
        try:
            transcript: Transcript = pickle.loads(self._file(number, "done").read_bytes())
        except FileNotFoundError:
            return None
        machine = self._machine
        return transcript if machine.tick + transcript.ticks < machine.settings.max_ticks else None

    def _file(self, number: int, suffix: str) -> Path:
        return self._folder / f"job{number}.{suffix}"

    def _help(self, jobs: Sequence[Job]) -> None:
        os.setsid()  # An interrupt is for the run.
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in range(3):
            os.dup2(nowhere, descriptor)
        for number in range(len(jobs) - 1, 0, -1):
            with suppress(FileExistsError):
                self._file(number, "offered").touch(exist_ok=False)
                with locked(self._file(number, "lock")):
                    if not self._file(number, "taken").exists():
                        os.waitpid(_fork(partial(self._do, number, jobs[number])), 0)

    def _do(self, number: int, job: Job) -> None:
        machine, transcript = self._machine, Transcript()
        sys.stdout, sys.stderr, ours = (
            _Listener(name, transcript.output) for name in ("out", "err", "ours")
        )
        progress_stream.set(ours)  # type: ignore[arg-type]
        try:
            if (outcome := job()) is None:
                return
            transcript.outcome = outcome
        except ProgramError as error:
            transcript.outcome = error
        if not machine.own_fault:
            transcript.findings = machine.findings.with_causes()
            transcript.launches, transcript.ticks = machine.launches, machine.tick
            self._file(number, "draft").write_bytes(pickle.dumps(transcript))
            self._file(number, "draft").rename(self._file(number, "done"))


def _fork(work: Callable[[], None]) -> int:
    """A copy of this process, which dies with it and never returns into the program."""
    parent, mask = os.getpid(), signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The work needs none of the other threads.
        process = os.fork()
    if process:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return process
    try:
        processes.on_parents_death(signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if os.getppid() == parent:
            work()
    finally:
        os._exit(0)
