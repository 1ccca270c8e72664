"""The public Python API: run kernels, get their findings, and query a recording."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral
from os import fspath
from os.path import realpath
from pathlib import Path
from typing import Any

from ascdbg.commands import execute
from ascdbg.configuration import settings_for
from ascdbg.debugger import motions
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator
from ascdbg.debugger.threads import ThreadGroup, focus_thread, groups
from ascdbg.debugger.vector_registers import VectorRegister, vector_registers
from ascdbg.inputs import AnyPath, Inputs
from emulator.frontends.loaded import kernels
from emulator.frontends.program import Exit, Program
from emulator.frontends.pyasc.failures import failure
from emulator.frontends.pyasc.modules import installed
from emulator.history.chunks import RecordingError
from emulator.history.recording import Recording
from emulator.isa.simt import MAX_THREADS
from emulator.machine.findings import Finding, FindingSite
from emulator.machine.launch import LaunchEnded
from emulator.machine.settings import DEFAULT_MAX_TICKS
from emulator.running.files import recorded_to
from emulator.running.own_faults import internal_error
from emulator.running.run import Result, Run
from emulator.running.workers.supervisor import Supervisor

__all__ = [
    "Emulation",
    "Finding",
    "FindingSite",
    "LaunchError",
    "RecordingError",
    "Replay",
    "Result",
    "ThreadGroup",
    "VectorRegister",
    "check",
    "emulate",
    "load",
    "open_recording",
]


def check(
    program: AnyPath,
    arguments: Iterable[AnyPath] = (),
    *,
    arch: str | None = None,
    seed: int | None = None,
    ignore: Iterable[str] = (),
    max_ticks: int = DEFAULT_MAX_TICKS,
    record: AnyPath | None = None,
    cce_auto_sync: bool | None = None,
    cce_no_dcache_flush: bool | None = None,
    cce_disable_asc_reserved_ubuf: bool | None = None,
    cce_disable_vf_stack_reserved_ubuf: bool | None = None,
    enable_simt: bool = False,
    keep_threads: Iterable[int] = (),
    include: AnyPath | Iterable[AnyPath] = (),
) -> Result:
    """Run a whole Python or C++ program with every check, as `ascdbg check` does."""
    if isinstance(arguments, str):
        raise TypeError("`arguments` is a list of words, not one string")
    path = Path(program)
    whole = Program(fspath(program), tuple(fspath(word) for word in arguments))
    run = Run(
        settings_for(
            Path(realpath(path)).parent,
            arch,
            ignore,
            seed=seed,
            max_ticks=max_ticks,
            cce_auto_sync=cce_auto_sync,
            cce_no_dcache_flush=cce_no_dcache_flush,
            cce_disable_asc_reserved_ubuf=cce_disable_asc_reserved_ubuf,
            cce_disable_vf_stack_reserved_ubuf=cce_disable_vf_stack_reserved_ubuf,
            enable_simt=enable_simt,
            keep_threads=_threads(keep_threads),
            include=include,
        )
    )
    with ExitStack() as stack:
        if record is not None:
            if role := Inputs(whole).role_of(record, or_named=False):
                raise FileExistsError(f"the recording would overwrite {role}: {fspath(record)}")
            stack.enter_context(_recorded(run, path.name, Path(record)))
        return run.execute(whole)


def _threads(given: Iterable[int]) -> tuple[int, ...]:
    threads = tuple(given)
    if not all(isinstance(each, Integral) and 0 <= each < MAX_THREADS for each in threads):
        raise ValueError(f"`keep_threads` takes numbers from 0 to {MAX_THREADS - 1}")
    return tuple(sorted(map(int, set(threads))))


@contextmanager
def _recorded(run: Run, name: str, path: Path) -> Iterator[None]:
    try:
        with recorded_to(run, name, path):
            yield
    finally:
        if run.saved_in and run.saved_in != Path(realpath(path)):
            print(f"ascdbg: {path} is kept; the partial run is in {run.saved_in}", file=sys.stderr)


def _callers_folder() -> Path:
    """Of the script that called into this file; at a prompt, the current one."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") not in (__name__, "contextlib"):
            return Path(realpath(frame.f_globals.get("__file__") or "prompt")).parent
    return Path.cwd()


class LaunchError(Exception):
    """A launch could not finish, as in a deadlock. The findings say why."""


class Emulation:
    """The launches made so far inside `emulate`."""

    def __init__(self, run: Run, supervisor: Supervisor) -> None:
        self._machine, self._supervisor = run.machine, supervisor

    @property
    def findings(self) -> list[Finding]:
        self._supervisor.collect(self._machine)
        return list(self._machine.findings.all)

    @property
    def ticks(self) -> int:
        self._supervisor.collect(self._machine)
        return self._machine.tick


@contextmanager
def emulate(
    *,
    arch: str | None = None,
    seed: int | None = None,
    ignore: Iterable[str] = (),
    max_ticks: int = DEFAULT_MAX_TICKS,
    record: AnyPath | None = None,
    cce_auto_sync: bool | None = None,
    cce_no_dcache_flush: bool | None = None,
    cce_disable_asc_reserved_ubuf: bool | None = None,
    cce_disable_vf_stack_reserved_ubuf: bool | None = None,
    enable_simt: bool = False,
    keep_threads: Iterable[int] = (),
    include: AnyPath | Iterable[AnyPath] = (),
) -> Iterator[Emulation]:
    """Within the block, `import asc` works and launches run on the emulator. A launch that cannot
    go on ends the block, which then raises LaunchError."""
    run = Run(
        settings_for(
            _callers_folder(),
            arch,
            ignore,
            seed=seed,
            max_ticks=max_ticks,
            cce_auto_sync=cce_auto_sync,
            cce_no_dcache_flush=cce_no_dcache_flush,
            cce_disable_asc_reserved_ubuf=cce_disable_asc_reserved_ubuf,
            cce_disable_vf_stack_reserved_ubuf=cce_disable_vf_stack_reserved_ubuf,
            enable_simt=enable_simt,
            keep_threads=_threads(keep_threads),
            include=include,
        )
    )
    with ExitStack() as stack:
        if record is not None:
            stack.enter_context(_recorded(run, "script", Path(record)))
            stack.enter_context(run.streams())
        stack.enter_context(installed(run.machine))
        supervisor = stack.enter_context(run.supervisor())
        try:
            with supervisor.following(run.machine):
                yield Emulation(run, supervisor)
        except LaunchEnded:
            result = run.finish(Exit(1))
            errors = [f"{f.code}: {f.message}" for f in result.findings if f.severity == "error"]
            why = errors[-1] if errors else "a launch ended early"
            raise LaunchError(result.message or why) from None
        except Exception as error:
            run.finish(failure(run.machine, error))
            raise
        run.finish(Exit())
        if run.machine.own_fault:  # The block caught it, and its findings are not all there are.
            raise LaunchError(internal_error(run.machine.own_fault)) from run.machine.own_fault


def load(
    path: AnyPath,
    *,
    defines: Mapping[str, Any] | Iterable[str] = (),
    includes: AnyPath | Iterable[AnyPath] = (),
    sources: AnyPath | Iterable[AnyPath] = (),
) -> kernels.Kernels:
    """The kernels of a C++ file, to launch as `kernels.NAME[BLOCKS](...)` on the current device."""
    return kernels.load(path, defines, includes, sources)


class Replay:
    """An open recording. It runs none of the recorded program's code."""

    def __init__(self, recording: Recording) -> None:
        self._debugger = Debugger(recording)
        try:
            self._debugger.start()
        except (CommandError, RecordingError) as error:
            self.close()
            raise RecordingError(str(error)) from None

    @property
    def ticks(self) -> int:
        return self._debugger.recording.ticks

    @property
    def findings(self) -> list[Finding]:
        return list(self._debugger.recording.findings.values())

    @property
    def is_partial(self) -> bool:
        return self._debugger.is_partial

    def evaluate(
        self,
        expression: str,
        *,
        tick: int | None = None,
        core: int | None = None,
        step: int | None = None,
        thread: int | None = None,
    ) -> Any:
        """A debugger expression's value after a tick, by default the last: a number, or a NumPy
        array for a tensor or a register. With `step`, it is after that step of the function that
        executes in the tick, and `thread` focuses one of its SIMT threads. Raises ValueError if it
        has none."""
        debugger = self._debugger
        if tick is not None and not 0 <= tick <= self.ticks:
            raise ValueError(f"the recording has ticks 0 to {self.ticks}, not {tick}")
        try:
            if step is None:
                motions.go_to_tick(debugger, self.ticks + 1 if tick is None else tick)
            else:
                motions.go_to_step(debugger, tick or 0, step)
            if core is not None:
                self.command(f"core {core}")
            if thread is not None:
                focus_thread(debugger, str(thread))
            evaluator = Evaluator(debugger.viewpoint)
            return evaluator.loaded(evaluator.evaluate(expression))
        except CommandError as error:
            raise ValueError(str(error)) from None

    def vector_registers(self) -> dict[str, VectorRegister]:
        """What `info vregs` shows where the last `command` or `evaluate` has gone."""
        return {each.name: each for each in vector_registers(self._debugger)}

    def threads(self) -> list[ThreadGroup]:
        """What `info threads` shows there. Empty outside a SIMT function."""
        at = self._debugger.viewpoint
        return groups(at) if at.threads else []

    def command(self, line: str) -> str:
        """Run a debugger command and return its text. Raises ValueError if it fails."""
        reply = execute(self._debugger, line)
        if not reply.ok:
            raise ValueError(reply.text.plain)
        return reply.text.plain

    def close(self) -> None:
        self._debugger.close()

    def __enter__(self) -> Replay:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_recording(path: AnyPath) -> Replay:
    """Raises RecordingError if the file is damaged, too new, or no recording."""
    return Replay(Recording.open(Path(path)))
