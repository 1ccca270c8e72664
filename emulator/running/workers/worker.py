"""The worker's side: it checks its launches on a machine of its own, and appends reports to a file
that the first process reads."""

from __future__ import annotations

import os
import signal
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NoReturn

from msgspec import Struct, json, structs

from emulator import checks
from emulator.frontends.pyasc import config, current
from emulator.frontends.pyasc.failures import failure
from emulator.frontends.pyasc.modules import installed
from emulator.frontends.pyasc.namespaces import MissingName
from emulator.library.refusals import Unsupported
from emulator.machine.findings import Finding, at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine, Observer
from emulator.machine.products import DEFAULT_PRODUCT
from emulator.machine.settings import Settings
from emulator.machine.sites import Site
from emulator.running.own_faults import internal_error

STOP_SIGNAL = signal.SIGURG
"""A process that no longer listens for it ignores it."""
SECONDS_BETWEEN_REPORTS = 0.5

_for_life = ExitStack()


class Link(Struct, frozen=True):
    """What each worker inherits from the first process."""

    reports: int
    """A file to append to. It is made read-only when the run ends."""
    lifeline: int
    """The end of a pipe, which is only held open."""
    first_process: int
    can_be_stopped: bool
    refuses: bool
    """Whether the run needs one history, so that a worker may not launch."""
    settings: Settings


class Report(Struct):
    """What has happened since the worker's last report."""

    product: str
    launches: int
    ticks: int
    findings: list[Finding]
    stops: bool
    """Whether a launch could not go on, which ends the program."""
    own_fault: str


class Worker(Observer):
    def __init__(self, link: Link, product: str) -> None:
        self._link, self._process = link, os.getpid()
        self.machine = machine = Machine(link.settings)
        machine.select(product)
        checks.watch(machine)
        machine.observers.append(self)
        current.supervisors[machine] = self._supervise
        self._launches = self._ticks = 0
        self._sent: dict[int, tuple[int, str]] = {}
        """The count and the severity of each finding, by its id."""
        self._due = 0.0

    def paused(self) -> None:
        """A worker may be killed at any time, and a long launch must not look idle."""
        findings = self.machine.findings
        is_news = len(findings.all) + len(findings.left_out) > len(self._sent)
        if is_news or time.monotonic() > self._due:
            self._send()

    @contextmanager
    def _supervise(self, site: Site) -> Iterator[None]:
        if os.getpid() != self._process:
            with as_forked_worker(self._link, site):
                yield
            return
        if not os.fstat(self._link.reports).st_mode & stat.S_IWUSR:
            raise RuntimeError(
                "this worker process was started by a run that has ended, so nothing would "
                "check its launches: start it inside the run that uses it"
            )
        if self._link.refuses:
            self._refuse(site)
        try:
            yield
        except LaunchEnded:
            self._stop()
        except Exception as error:
            if self.machine.own_fault:
                self._stop()
            if isinstance(error, MissingName | Unsupported):
                failure(self.machine, error)
                self._stop()
            raise
        finally:
            self._send()

    def _refuse(self, site: Site) -> NoReturn:
        self.machine.findings.report(
            "unsupported",
            "a launch in a worker process cannot be part of this run's history",
            [at_site(site, "launched in a worker", 0)],
            notes=["recording, debugging, exploring and --expect follow one process"],
            help="plain `ascdbg check` checks every process; or launch from the first one",
        )
        self._stop()

    def _stop(self) -> NoReturn:
        self._send(stops=True)
        if not self._link.can_be_stopped:
            # An ordinary error, since a pool waits for ever for a worker that has died.
            raise RuntimeError("a launch in a worker process ended early: see the findings")
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        with suppress(OSError):
            # Python can miss a signal that comes just as its main thread begins to wait.
            for seconds in (0.05, 0.2, 0.5, 0):
                os.kill(self._link.first_process, STOP_SIGNAL)
                time.sleep(seconds)
        os._exit(1)

    def _send(self, *, stops: bool = False) -> None:
        machine, changed = self.machine, []
        for finding in (*machine.findings.all, *machine.findings.left_out):
            count, severity = self._sent.get(id(finding), (0, ""))
            if (count, severity) != (finding.count, finding.severity):
                changed.append(structs.replace(finding, count=finding.count - count))
                self._sent[id(finding)] = finding.count, finding.severity
        report = Report(
            machine.product.name,
            machine.launches - self._launches,
            machine.tick - self._ticks,
            changed,
            stops,
            internal_error(machine.own_fault) if machine.own_fault else "",
        )
        self._launches, self._ticks = machine.launches, machine.tick
        self._due = time.monotonic() + SECONDS_BETWEEN_REPORTS
        os.write(self._link.reports, json.encode(report) + b"\n")


@contextmanager
def as_forked_worker(link: Link, site: Site) -> Iterator[None]:
    """Around a fork's first launch. Its copy of the machine may be in the middle of another."""
    inherited = current.machine()
    machine = current.machines[-1] = Worker(link, inherited.product.name).machine
    config.keep_platform(inherited, machine)
    with current.launching(site):
        yield


@contextmanager
def passed_to_spawned_workers(link: Link) -> Iterator[None]:
    """A spawned process unpickles its preparation data before it imports the program."""
    from multiprocessing import spawn

    original = spawn.get_preparation_data

    def with_link(name: str) -> dict[str, Any]:
        data = original(name)
        if name == "ignore":  # For the fork server, which has no `asc` to import the program with.
            data.pop("init_main_from_path", None)
        return data | {"ascdbg": _Start(link)}

    spawn.get_preparation_data = with_link
    try:
        yield
    finally:
        spawn.get_preparation_data = original


class _Start:
    def __init__(self, link: Link) -> None:
        self._link = link

    def __reduce__(self) -> tuple[Any, ...]:
        from multiprocessing.reduction import DupFd

        link = self._link
        product = (current.machine().product if current.machines else DEFAULT_PRODUCT).name
        return _start_spawned, (link, DupFd(link.reports), DupFd(link.lifeline), product)


def _start_spawned(link: Link, reports: Any, lifeline: Any, product: str) -> None:
    link = structs.replace(link, reports=reports.detach(), lifeline=lifeline.detach())
    for descriptor in (link.reports, link.lifeline):
        os.set_inheritable(descriptor, False)
    _for_life.enter_context(installed(Worker(link, product).machine))
    _for_life.enter_context(passed_to_spawned_workers(link))
