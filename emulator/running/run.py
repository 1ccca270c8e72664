"""One run of a program in this process, with every check and optionally a recorder."""

from __future__ import annotations

import gc
import importlib
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from emulator import __version__, checks
from emulator.frontends.program import (
    CPP_SUFFIXES,
    INTERRUPTED,
    OUTPUT_CLOSED,
    Exit,
    OutputClosed,
    Program,
    ProgramError,
)
from emulator.machine.findings import INCOMPLETE, Finding
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.settings import Settings
from emulator.running.own_faults import internal_error
from emulator.running.streams import program_streams

if TYPE_CHECKING:
    from emulator.history.recorder import Recorder
    from emulator.running.workers.supervisor import Supervisor


class Result(Struct):
    """How a run ended."""

    arch: str
    launches: int
    ticks: int
    findings: list[Finding]
    program_exit: int
    message: str = ""
    """Why the program failed or could not run, if it did."""
    could_not_run: bool = False
    ignored: list[Finding] = []

    def status(self, strict: bool = False) -> int:
        """The exit status of `ascdbg check`."""
        if self.could_not_run or any(finding.code in INCOMPLETE for finding in self.findings):
            return 2
        failing = ("error", "warning") if strict else ("error",)
        if any(finding.severity in failing for finding in self.findings):
            return 1
        if self.program_exit:
            return 3
        return 1 if strict and not self.launches else 0


class _NoCollection(Observer):
    """The checks keep many objects and no cycles, so collecting during a launch is wasted."""

    def launch_began(self, launch: Launch) -> None:
        self._thresholds = gc.get_threshold()
        gc.set_threshold(200_000, 50, 1000)

    def launch_ended(self, completed: bool) -> None:
        gc.set_threshold(*self._thresholds)


class Run:
    def __init__(self, settings: Settings) -> None:
        self.machine = Machine(settings)
        checks.watch(self.machine)
        self.machine.observers.append(_NoCollection())
        self.on_loaded: Callable[[], None] = lambda: None
        """Called between ascdbg's own imports and the program."""
        self.recorder: Recorder | None = None
        self.result: Result | None = None
        self.is_whole = False
        """Whether it has ended, and neither a signal nor a failure of ours cut it short."""
        self.saved_in: Path | None = None
        self.before_output: Callable[[], None] = lambda: None

    def record(
        self,
        name: str,
        write: Callable[[bytes], object],
        after_segment: Callable[[], None] = lambda: None,
    ) -> Recorder:
        """From now on, pass the bytes of a recording to `write`."""
        # `check` starts sooner without these.
        from emulator.history import chunks, encoding, recorder, schema

        writer = chunks.ChunkWriter(write)
        header = schema.Header(__version__, name, self.machine.settings)
        writer.add(chunks.Kind.HEADER, encoding.encode(header))
        self.recorder = recorder.Recorder(self.machine, writer, after_segment)
        return self.recorder

    def streams(self, *, passes_on: bool = True) -> AbstractContextManager[None]:
        def listen(text: str, is_error: bool) -> None:
            self.before_output()
            if self.recorder:
                self.recorder.output(text, is_error)

        return program_streams(listen, passes_on=passes_on)

    def execute(self, program: Program, *, passes_output_on: bool = True) -> Result:
        """KeyboardInterrupt and `OutputClosed` pass, after the run has been finished."""
        try:
            with self.streams(passes_on=passes_output_on):
                outcome = self._run(program)
        except ProgramError as error:
            return self.finish(Exit(2, str(error)), could_not_run=True)
        except Exception as error:
            return self.finish(Exit(2, internal_error(error)), could_not_run=True)
        except OutputClosed:
            self.finish(Exit(OUTPUT_CLOSED, "the output was closed"), could_not_run=True)
            raise
        except KeyboardInterrupt as interrupt:
            from emulator.frontends.pyasc.failures import stack_lines

            message = "\n".join(
                ["interrupted", *([] if program.is_cpp else stack_lines(interrupt))]
            )
            self.finish(Exit(INTERRUPTED, message), could_not_run=True)
            raise
        return self.finish(outcome)

    def _run(self, program: Program) -> Exit:
        front_end = _front_end(program)
        if not program.is_cpp:
            front_end.load()
        self.on_loaded()
        run: Callable[[], Exit] = partial(front_end.run, self.machine, program)
        if program.is_cpp:
            return run()
        with self.supervisor() as supervisor:
            return supervisor.run_program(self.machine, run)

    def supervisor(self) -> Supervisor:
        """For the worker processes of Python code. One recording cannot hold their launches."""
        from emulator.running.workers.supervisor import Supervisor  # C++ starts sooner without it.

        supervisor = Supervisor(self.machine.settings, refuses=self.recorder is not None)
        supervisor.watch(self.machine)
        return supervisor

    def finish(self, exit: Exit, *, could_not_run: bool = False) -> Result:
        machine = self.machine
        if machine.own_fault and not could_not_run:
            exit, could_not_run = Exit(2, internal_error(machine.own_fault)), True
        if not could_not_run:
            machine.end_host()
        # A front end words a crash, and gives it the status that a shell would.
        cut_short = could_not_run or (exit.status > 128 and bool(exit.message))
        self.result = Result(
            machine.profile.name,
            machine.launches,
            machine.tick,
            machine.findings.all,
            exit.status,
            exit.message,
            could_not_run,
            machine.findings.left_out,
        )
        if self.recorder:
            from emulator.history.schema import End

            self.recorder.finish(
                End(exit.status, exit.message, exit.file, exit.line, could_not_run, cut_short)
            )
        self.is_whole = not cut_short
        return self.result


def _front_end(program: Program) -> Any:
    path = Path(program.path)
    try:
        if path.is_dir():
            os.scandir(path).close()
        elif path.is_file():
            path.open("rb").close()
        else:
            raise ProgramError(f"{path}: no such file")
    except OSError as error:
        raise ProgramError(f"{path}: {error.strerror}") from None
    if not program.is_cpp and path.suffix.lower() != ".py":
        hint = "; `ascdbg replay` opens a recording" * (path.suffix == ".ascrec")
        suffixes = ", ".join(CPP_SUFFIXES)
        raise ProgramError(f"{path}: expected a program ending in .py, {suffixes}{hint}")
    language = "cpp" if program.is_cpp else "pyasc"
    return importlib.import_module(f"emulator.frontends.{language}.runner")
