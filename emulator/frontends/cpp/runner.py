"""Builds a C++ program and runs it as a child process."""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from emulator.frontends.cpp import scripts
from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.cpp.child import Exited, running
from emulator.frontends.cpp.compiler.build import Executable, Unit, build
from emulator.frontends.cpp.compiler.diagnostics import Unsupported
from emulator.frontends.cpp.compiler.toolchain import BuildError, find_toolchain
from emulator.frontends.cpp.cores import Session
from emulator.frontends.cpp.failures import Crash
from emulator.frontends.cpp.host import Host
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.program import Exit, Program, ProgramError
from emulator.machine.findings import at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

MOST_NAMES = 12


def run(machine: Machine, program: Program) -> Exit:
    if not Path(program.cwd or ".").is_dir():
        raise ProgramError(f"there is no directory called {program.cwd}")
    prepare, verify = (
        None if arguments is None else scripts.command_for(script, arguments, program)
        for script, arguments in (
            (scripts.GEN_DATA, program.gen_data),
            (scripts.VERIFY, program.verify),
        )
    )
    try:
        executable = build(
            _units(program, machine.settings.forced_includes),
            find_toolchain(program.compiler),
            machine.profile,
            progress=lambda note: print(f"ascdbg: {note}", file=sys.stderr, flush=True),
        )
    except Unsupported as error:
        _report_unsupported(machine, error)
        return Exit(1)
    except BuildError as error:
        raise ProgramError(str(error)) from None
    waiting = partial(_let_observers_work, machine)
    if prepare and (status := scripts.run_script(prepare, program, waiting)):
        raise ProgramError(f"{scripts.GEN_DATA} failed with status {status}")
    outcome = _execute(machine, program, executable, waiting)
    if verify and not outcome.status and (status := scripts.run_script(verify, program, waiting)):
        return Exit(status, f"{scripts.VERIFY} failed with status {status}")
    return outcome


def _units(program: Program, forced_includes: Sequence[str]) -> list[Unit]:
    folders, forced = [*map(Path, program.includes)], [*map(Path, forced_includes)]
    files = program.path, *program.sources
    return [Unit(Path(file), program.defines, folders, forced) for file in files]


def _let_observers_work(machine: Machine) -> None:
    for observer in machine.observers:
        observer.paused()


def _pass_on(text: str, is_error: bool) -> None:
    stream = sys.stderr if is_error else sys.stdout
    stream.write(text)
    stream.flush()


def _execute(
    machine: Machine, program: Program, executable: Executable, waiting: Callable[[], None]
) -> Exit:
    with running(
        [program.path, *program.arguments],
        executable.path,
        cwd=Path(program.cwd) if program.cwd else None,
        tracing=machine.log is not None,
        output=_pass_on,
        waiting=waiting,
    ) as child:
        machine.after_fork.append(lambda: child.fork(tracing=machine.log is not None))
        host = Host(machine, Session(child, Sites(executable), GlobalAddresses(machine)))
        try:
            host.serve()
        except Exited as exited:
            if exited.status < 0:
                return Exit(
                    128 - exited.status,
                    f"the program was killed by {signal.Signals(-exited.status).name}",
                )
            host.report_leaks()
            return Exit(exited.status)
        except Crash as crash:
            return crash.as_exit()
        except LaunchEnded:
            return Exit(1)


def _report_unsupported(machine: Machine, error: Unsupported) -> None:
    for family in dict.fromkeys(use.family for use in error.uses):
        own = [use for use in error.uses if use.family == family]
        names = ", ".join(f"`{use.name}`" for use in own[:MOST_NAMES])
        more = f" and {len(own) - MOST_NAMES} more" if len(own) > MOST_NAMES else ""
        machine.findings.report(
            "unsupported",
            f"ascdbg does not support {names}{more} ({family})",
            [at_site(Site(own[0].file, own[0].line), "first used here", machine.tick)],
            cause=family,
            help=error.help,
        )
