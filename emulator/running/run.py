"""One run of a program in this process, with every check and optionally a recorder."""

from __future__ import annotations

import gc
import importlib
import io
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from msgspec import Struct

from emulator import __version__, checks
from emulator.frontends.program import CPP_SUFFIXES, Exit, Program, ProgramError
from emulator.machine.findings import INCOMPLETE, Finding
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.machine.settings import Settings

if TYPE_CHECKING:
    from emulator.history.recorder import Recorder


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

    def status(self, strict: bool = False) -> int:
        """The exit status of `ascdbg check`."""
        if self.could_not_run or any(finding.code in INCOMPLETE for finding in self.findings):
            return 2
        failing = ("error", "warning") if strict else ("error",)
        if any(finding.severity in failing for finding in self.findings):
            return 1
        return 3 if self.program_exit else 0


class _Tee(io.TextIOBase):
    """A standard stream that is also recorded."""

    def __init__(self, stream: TextIO, record: Callable[[str], None], passes_on: bool) -> None:
        self._stream, self._record, self._passes_on = stream, record, passes_on

    def write(self, text: str) -> int:
        self._record(text)
        return self._stream.write(text) if self._passes_on else len(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._passes_on and self._stream.isatty()

    def close(self) -> None:
        """The stream is not ours to close."""

    def __getattribute__(self, name: str) -> Any:
        if name in ("encoding", "errors", "buffer", "reconfigure", "line_buffering"):
            return getattr(self._stream, name)
        return super().__getattribute__(name)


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
        self.recorder: Recorder | None = None

    def record(
        self,
        name: str,
        write: Callable[[bytes], object],
        after_segment: Callable[[], None] = lambda: None,
    ) -> None:
        """From now on, pass the bytes of a recording to `write`."""
        from emulator.history import chunks, recorder, schema  # `check` starts sooner without.

        writer = chunks.ChunkWriter(write)
        header = schema.Header(__version__, name, self.machine.settings)
        writer.add(chunks.Kind.HEADER, recorder.encode(header))
        self.recorder = recorder.Recorder(self.machine, writer, after_segment)

    @contextmanager
    def recording_output(self, *, passes_on: bool = True) -> Iterator[None]:
        with ExitStack() as stack:
            if recorder := self.recorder:
                out = _Tee(sys.stdout, lambda text: recorder.output(text, False), passes_on)
                err = _Tee(sys.stderr, lambda text: recorder.output(text, True), passes_on)
                stack.enter_context(redirect_stdout(out))
                stack.enter_context(redirect_stderr(err))
            yield

    def execute(self, program: Program, *, passes_output_on: bool = True) -> Result:
        try:
            with self.recording_output(passes_on=passes_output_on):
                return self.finish(_front_end(program).run(self.machine, program))
        except ProgramError as error:
            return self.finish(Exit(2, str(error)), could_not_run=True)
        except Exception as error:
            return self.finish(Exit(2, internal_error(error)), could_not_run=True)

    def finish(self, exit: Exit, *, could_not_run: bool = False) -> Result:
        machine = self.machine
        if self.recorder:
            from emulator.history.schema import End

            self.recorder.finish(
                End(exit.status, exit.message, exit.file, exit.line, could_not_run)
            )
        return Result(
            machine.profile.name,
            machine.launches,
            machine.tick,
            machine.findings.all,
            exit.status,
            exit.message,
            could_not_run,
        )


def _front_end(program: Program) -> Any:
    path = Path(program.path)
    if not path.is_file():
        raise ProgramError(f"{path}: {'is a directory' if path.is_dir() else 'no such file'}")
    if not program.is_cpp and path.suffix.lower() != ".py":
        raise ProgramError(f"{path}: expected a program ending in .py, {', '.join(CPP_SUFFIXES)}")
    try:
        path.open("rb").close()
    except OSError as error:
        raise ProgramError(f"{path}: {error.strerror}") from None
    language = "cpp" if program.is_cpp else "pyasc"
    return importlib.import_module(f"emulator.frontends.{language}.runner")


def internal_error(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return (
        "internal error: this is a fault in ascdbg, not in your program\n"
        f"  {type(error).__name__}: {error} ({Path(frame.filename).name}:{frame.lineno})"
    )
