"""Runs a Python program as `python PROGRAM` would."""

from __future__ import annotations

import codecs
import gc
import os
import sys
import threading
import tokenize
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import SourceFileLoader
from io import BytesIO
from pathlib import Path
from types import CodeType, ModuleType
from typing import NoReturn

from emulator.frontends.program import Exit, OutputClosed, Program, ProgramError
from emulator.frontends.pyasc.failures import failure, headline, is_our_fault
from emulator.frontends.pyasc.modules import exports, installed
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine


class _HardExit(SystemExit):
    """`os._exit`, which would take the findings and the recording with it."""


def load() -> None:
    """Imports what every program needs."""
    exports()


def run(machine: Machine, program: Program) -> Exit:
    path = Path(os.path.abspath(program.path))
    code, process, known = _compile(path), os.getpid(), set(threading.enumerate())
    with installed(machine), _as_main(path, program) as main, _endings() as errors:
        try:
            exec(code, vars(main))
        except (KeyboardInterrupt, OutputClosed):
            raise
        except BaseException as error:
            errors.insert(0, error)
        if os.getpid() != process:
            _end_forked_process(_outcome(machine, errors))
        if not any(isinstance(error, _HardExit | LaunchEnded) for error in errors):
            _join_threads(known)
        return _outcome(machine, errors)


def _outcome(machine: Machine, errors: list[BaseException]) -> Exit:
    """The first failure among the ways in which the program's threads ended."""
    for error in errors:
        if is_our_fault(error):
            raise error
    outcomes = [_exit_for(machine, error) for error in errors]
    return next((outcome for outcome in outcomes if outcome.status), Exit())


def _exit_for(machine: Machine, error: BaseException) -> Exit:
    if isinstance(error, LaunchEnded):
        return Exit(1)
    if not isinstance(error, SystemExit):
        return failure(machine, error)
    if error.code is None or isinstance(error.code, int):
        return Exit((error.code or 0) & 0xFF)
    return Exit(1, headline(error).removeprefix("SystemExit: "))


def _end_forked_process(outcome: Exit) -> NoReturn:
    """Only the process that was started reports."""
    with suppress(OutputClosed, OSError, ValueError):
        print(outcome.message, end="\n" * bool(outcome.message), file=sys.stderr)
        sys.stdout.flush()
    os._exit(outcome.status)


def _compile(path: Path) -> CodeType:
    source = path.read_bytes()
    if source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ProgramError(f"{path.name}: this is UTF-16 text; save it as UTF-8")
    try:
        # Some versions of `compile` let wrong bytes in a comment pass, which Python itself refuses.
        source.decode(tokenize.detect_encoding(BytesIO(source).readline)[0])
    except (SyntaxError, UnicodeError) as error:
        line = source.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ProgramError(
            f"{path.name}:{line}: {error}; save the file as UTF-8, "
            "or name its encoding in a first line such as `# coding: gbk`"
        ) from None
    try:
        return compile(source, str(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        is_placed = isinstance(error, SyntaxError) and error.filename
        raise ProgramError(f"{'' if is_placed else f'{path.name}: '}{headline(error)}") from None


@contextmanager
def _as_main(path: Path, program: Program) -> Iterator[ModuleType]:
    main, folder = ModuleType("__main__"), path.resolve().parent
    main.__file__, main.__loader__ = str(path), SourceFileLoader("__main__", str(path))
    saved = sys.argv, sys.path.copy(), sys.modules["__main__"], Path.cwd()
    known = set(sys.modules)
    sys.argv = [program.path, *program.arguments]
    sys.path.insert(0, str(folder))
    # A spawned worker knows the program by the second name, and pickles its classes under it.
    sys.modules["__main__"] = sys.modules["__mp_main__"] = main
    try:
        os.chdir(program.cwd or ".")
        yield main
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"], directory = saved
        sys.modules["__mp_main__"] = sys.modules["__main__"]
        os.chdir(directory)
        # A later program in this process may have siblings with the same names.
        for name in set(sys.modules) - known:
            if _is_sibling(name, folder):
                del sys.modules[name]


def _is_sibling(name: str, folder: Path) -> bool:
    module, top = getattr(sys.modules[name], "__dict__", {}), name.split(".")[0]
    if top in ("ascdbg", "emulator"):
        return False
    places = [module.get("__file__"), *getattr(module.get("__path__"), "_path", ())]
    return any(isinstance(place, str) and place.startswith(str(folder / top)) for place in places)


@contextmanager
def _endings() -> Iterator[list[BaseException]]:
    """Collects the exceptions that end the program's threads, and holds back `os._exit`."""
    errors: list[BaseException] = []
    home = os.getpid(), threading.get_ident()
    saved: tuple[Callable[..., object], Callable[[int], NoReturn]] = threading.excepthook, os._exit

    def collect(ended: threading.ExceptHookArgs) -> None:
        if ended.exc_value and not isinstance(ended.exc_value, SystemExit):
            errors.append(ended.exc_value)
            # Now, since other threads may wait for this one for ever.
            if not isinstance(ended.exc_value, LaunchEnded):
                print(f"a thread ended on {headline(ended.exc_value)}", file=sys.stderr)

    def hard_exit(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) == home:
            raise _HardExit(status)
        saved[1](status)

    threading.excepthook, os._exit = collect, hard_exit
    try:
        yield errors
    finally:
        threading.excepthook, os._exit = saved  # type: ignore[assignment]


def _join_threads(known: set[threading.Thread]) -> None:
    while threads := {t for t in threading.enumerate() if not t.daemon} - known:
        _shut_down_pools(threads)
        for thread in threads:
            thread.join(0.5)


def _shut_down_pools(threads: set[threading.Thread]) -> None:
    """An executor's threads wait for work until Python exits; there is no public list of them."""
    if futures := sys.modules.get("concurrent.futures"):
        owners = {
            pool: {*getattr(pool, "_threads", ()), getattr(pool, "_executor_manager_thread", None)}
            for pool in gc.get_objects()
            if issubclass(type(pool), futures.Executor)
        }
        # While another thread runs, it may still hand out work.
        if not threads.difference(*owners.values()):
            for pool in (pool for pool, own in owners.items() if own & threads):
                pool.shutdown()
