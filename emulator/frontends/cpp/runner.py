"""Builds a C++ program and runs it as a child process."""

from __future__ import annotations

import dataclasses
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from emulator.frontends.cpp import scripts
from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.cpp.child import Exited, running
from emulator.frontends.cpp.compiler.build import build
from emulator.frontends.cpp.compiler.toolchain import BuildError, Unsupported, find_toolchain
from emulator.frontends.cpp.compiler.units import Executable
from emulator.frontends.cpp.cores import Session
from emulator.frontends.cpp.failures import Crash
from emulator.frontends.cpp.helpers import Helpers
from emulator.frontends.cpp.projects.finding import targets_of
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.twin import Progress, TwinHost
from emulator.frontends.program import Exit, Program, ProgramError, tell_user
from emulator.library.api import all_apis
from emulator.machine.findings import at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.profiles import Space
from emulator.machine.reserves import either
from emulator.machine.sites import Site

MOST_NAMES = 12


def run(machine: Machine, program: Program) -> Exit:
    """The first failure of the program's targets, which all run."""
    if not Path(program.cwd or ".").is_dir():
        raise ProgramError(f"there is no directory called {program.cwd}")
    with TemporaryDirectory(prefix="ascdbg-", ignore_cleanup_errors=True) as scratch:
        waiting = partial(let_observers_work, machine)
        request = Request(program, machine.settings, Path(scratch), waiting)
        outcomes, errors = [], []
        try:
            targets = targets_of(request)
        except Unsupported as error:
            report_unsupported(machine, error)
            return Exit(1)
        helpers = Helpers(machine, request.scratch)
        with helpers.working([partial(_help_with, machine, request, each) for each in targets]):
            for number, target in enumerate(targets):
                _configure(machine, request, target)
                _tell_choices(machine, target)
                try:
                    done = helpers.take(number, waiting)
                    outcomes.append(
                        done.replay(machine) if done else _run_target(machine, request, target)
                    )
                except ProgramError as error:
                    errors.append(str(error))
    outcome = _first_failure(outcomes)
    if errors:
        raise ProgramError("\n".join([*errors, outcome.message]).rstrip())
    return outcome


def _help_with(machine: Machine, request: Request, target: Target) -> Exit | None:
    """In a fork. A history, and a seed's schedules, go on from one target to the next."""
    request = dataclasses.replace(request, waiting=lambda: None)
    is_followed = machine.log is not None or machine.before_launch
    if is_followed or request.settings.seed is not None or not target.is_isolated:
        machine = Machine(machine.settings)
        _configure(machine, request, target)
        with suppress(Unsupported, BuildError):
            _build(machine, request, target, lambda text: None)
        return None
    _configure(machine, request, target)
    return _run_target(machine, request, target, lambda text: None)


def _build(
    machine: Machine, request: Request, target: Target, progress: Callable[[str], None]
) -> Executable:
    units = [unit.with_freed_ub(machine.settings.freed_ub) for unit in target.units]
    return build(units, find_toolchain(request.program.compiler), machine.profile, progress)


def _run_target(
    machine: Machine, request: Request, target: Target, progress: Callable[[str], None] = tell_user
) -> Exit:
    try:
        executable = _build(machine, request, target, progress)
    except Unsupported as error:
        report_unsupported(machine, error)
        return Exit(1)
    except BuildError as error:
        raise ProgramError(str(error)) from None
    script = partial(
        scripts.run_script, cwd=target.cwd, environment=target.environment, waiting=request.waiting
    )
    if target.prepare and (failure := script(target.prepare)):
        raise ProgramError(failure.message)
    with scripts.logged(target.log):
        outcome = _execute(machine, request, target, executable)
    if target.verify and not outcome.status:
        return script(target.verify) or outcome
    return outcome


def _configure(machine: Machine, request: Request, target: Target) -> None:
    """Follows the project, as far as the user has left it open."""
    asked = request.settings
    machine.settings = replace(
        asked,
        auto_sync=target.auto_sync if asked.auto_sync is None else asked.auto_sync,
        no_dcache_flush=asked.no_dcache_flush or target.no_dcache_flush,
        freed_ub=either(asked.freed_ub, target.freed_ub),
    )
    if target.arch and not asked.arch:
        machine.select(target.arch)
    if target.is_isolated:
        machine.reset_cores()


def _tell_choices(machine: Machine, target: Target) -> None:
    if target.origin:
        sync = f"automatic synchronisation {'off' if machine.settings.auto_sync is False else 'on'}"
        tell_user(f"{target.origin}: {', '.join([machine.product.name, sync, *target.choices])}")


def let_observers_work(machine: Machine) -> None:
    for observer in machine.observers:
        observer.paused()


def pass_on(text: str, is_error: bool) -> None:
    stream = sys.stderr if is_error else sys.stdout
    stream.write(text)
    stream.flush()


def _execute(machine: Machine, request: Request, target: Target, executable: Executable) -> Exit:
    """A fault ends the program's process. If it has tests left, another process runs those."""
    if machine.before_launch:
        all_apis()  # Or each fork that tries a schedule would import them again.
    progress, outcomes = Progress(), []
    while True:
        outcome = _execute_once(machine, request, target, executable, progress)
        test, progress.running = progress.running, ""
        if test and outcome.message:
            outcome = replace(outcome, message=f"in the test {test}: {outcome.message}")
        outcomes.append(outcome)
        if test:
            pass_on(f"[  FAILED  ] {test}\n", is_error=False)
        if not (test and progress.left):
            return _first_failure(outcomes)
        for memory in [each for each in machine.memories.values() if each.space is Space.GM]:
            machine.free(memory)


def _first_failure(outcomes: list[Exit]) -> Exit:
    """With the messages of all, since each may have failed for a reason of its own."""
    failures = sorted((each for each in outcomes if each.status), key=lambda each: not each.message)
    messages = "\n".join(each.message for each in failures if each.message)
    return replace(failures[0], message=messages) if failures else Exit()


def _execute_once(
    machine: Machine,
    request: Request,
    target: Target,
    executable: Executable,
    progress: Progress,
) -> Exit:
    with running(
        [target.name, *(request.program.arguments or target.arguments)],
        executable.path,
        cwd=target.cwd,
        environment=target.environment,
        tracing=machine.log is not None,
        output=pass_on,
        waiting=request.waiting,
    ) as child:
        machine.after_fork.append(fork := lambda: child.fork(tracing=machine.log is not None))
        session = Session(child, Sites(executable), GlobalAddresses(machine))
        host = TwinHost(machine, session, progress, target.environment)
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
        finally:
            machine.after_fork.remove(fork)
            host.close()


def report_unsupported(machine: Machine, error: Unsupported) -> None:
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
