"""The first process's side: it gathers what the workers found, and ends when one cannot go on."""

from __future__ import annotations

import multiprocessing
import os
import select
import signal
import stat
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import util
from multiprocessing.process import BaseProcess
from typing import Any

from msgspec import json

from emulator.frontends.program import Exit
from emulator.frontends.pyasc import current
from emulator.machine.findings import Finding
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings
from emulator.machine.sites import Site
from emulator.running.own_faults import FaultInWorker
from emulator.running.workers.worker import (
    STOP_SIGNAL,
    Link,
    Report,
    as_forked_worker,
    passed_to_spawned_workers,
)

PATIENCE = 5.0
"""Seconds to wait for a process that the program left behind, and that launches nothing."""

_SEVERITIES = ("note", "warning", "error")


class Supervisor(ExitStack):
    """Serves the processes that are started until it is closed."""

    def __init__(self, settings: Settings, *, refuses: bool) -> None:
        super().__init__()
        self._file = self.enter_context(tempfile.TemporaryFile("a+b", buffering=0))  # noqa: SIM115
        self._workers_gone, self._lifeline = (
            self.enter_context(os.fdopen(end, mode, buffering=0))
            for end, mode in zip(os.pipe(), ("rb", "wb"), strict=True)
        )
        is_main = threading.current_thread() is threading.main_thread()
        self._link = Link(
            self._file.fileno(), self._lifeline.fileno(), os.getpid(), is_main, refuses, settings
        )
        self.enter_context(passed_to_spawned_workers(self._link))
        self.callback(self._mark_ended)
        if is_main:
            before = signal.signal(STOP_SIGNAL, lambda *_: self._stop_if_asked())
            self.callback(signal.signal, STOP_SIGNAL, before or signal.SIG_DFL)
        self._collected = 0
        """Bytes of the file."""
        self._is_interruptible = self._has_stopped = False

    @property
    def _is_home(self) -> bool:
        return os.getpid() == self._link.first_process

    def _mark_ended(self) -> None:
        if self._is_home:
            os.fchmod(self._link.reports, stat.S_IRUSR)

    def watch(self, machine: Machine) -> None:
        """A fork that launches on its copy of this machine becomes a worker."""
        current.supervisors[machine] = self._supervise

    @contextmanager
    def _supervise(self, site: Site) -> Iterator[None]:
        if not self._is_home:
            with as_forked_worker(self._link, site):
                yield
            return
        try:
            yield
        except LaunchEnded:
            self._has_stopped = True
            raise

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        """Raises `LaunchEnded` when a worker's launch cannot go on, wherever the block waits."""
        self._is_interruptible = True
        try:
            self._stop_if_asked()
            yield
            self._stop_if_asked()
        finally:
            self._is_interruptible = False

    @contextmanager
    def following(self, machine: Machine) -> Iterator[None]:
        """An interruptible block, after which the machine has what the workers found."""
        try:
            with self._interruptible():
                yield
        finally:
            self.collect(machine)

    def _stop_if_asked(self) -> None:
        if self._is_interruptible and self._is_home and any(r.stops for r in self._unread()[0]):
            self._is_interruptible, self._has_stopped = False, True
            raise LaunchEnded

    def _size(self) -> int:
        return os.fstat(self._link.reports).st_size

    def _unread(self) -> tuple[list[Report], int]:
        data = os.pread(self._link.reports, self._size() - self._collected, self._collected)
        whole = data[: data.rfind(b"\n") + 1]
        return [json.decode(line, type=Report) for line in whole.splitlines()], len(whole)

    def collect(self, machine: Machine) -> str | None:
        """Adds the workers' launches, ticks and findings so far. Returns their last product."""
        if self._file.closed or not self._is_home:
            return None
        reports, size = self._unread()
        self._collected += size
        findings = machine.findings
        known = {_cause(finding): finding for finding in (*findings.all, *findings.left_out)}
        for report in reports:
            machine.launches += report.launches
            machine.tick += report.ticks
            if report.own_fault:
                machine.own_fault = machine.own_fault or FaultInWorker(report.own_fault)
            for finding in report.findings:
                first = known.setdefault(_cause(finding), finding)
                if first is finding:
                    finding.notes.append("it happened in a worker process")
                    findings.add(finding, _cause(finding))
                else:
                    first.count += finding.count
                    first.severity = max(first.severity, finding.severity, key=_SEVERITIES.index)
        return next((report.product for report in reversed(reports) if report.launches), None)

    def run_program(self, machine: Machine, run: Callable[[], Exit]) -> Exit:
        """Runs a whole program, and then does with its processes what Python does at exit."""
        others, finalizers = set(multiprocessing.active_children()), set(_finalizers())

        def children() -> set[BaseProcess]:
            return set(multiprocessing.active_children()) - others

        try:
            with self._interruptible():
                outcome = run()
                if not self._has_stopped:
                    _close_pools(finalizers)
                    _end({child for child in children() if child.daemon})
                    for child in () if outcome.status else children():
                        child.join()
                    self._wait_for_strays(machine)
                return outcome
        except LaunchEnded:
            return Exit(1)
        finally:
            if self._is_home:
                _close_pools(finalizers)
                _end(children())
                own_launches, product = machine.launches, self.collect(machine)
                if product and not own_launches:
                    machine.select(product)

    def _wait_for_strays(self, machine: Machine) -> None:
        self._lifeline.close()
        size = self._size()
        while not select.select([self._workers_gone], [], [], PATIENCE)[0]:
            before, size = size, self._size()
            if size == before:
                machine.findings.report(
                    "assumption",
                    "a process that the program started is still running; "
                    "its later launches are not checked",
                    [],
                    help="wait for it before the program ends",
                    severity="warning",
                )
                return


def _cause(finding: Finding) -> Hashable:
    return finding.code, frozenset((site.file, site.line, site.label) for site in finding.sites)


def _finalizers() -> dict[tuple[int | None, int], Any]:
    """By priority and age: what multiprocessing calls at exit. There is no public list."""
    return dict(util._finalizer_registry)  # type: ignore[attr-defined]


def _close_pools(known: set[tuple[int | None, int]]) -> None:
    """And managers. Python does so before it waits for processes."""
    new = {key: call for key, call in _finalizers().items() if key not in known}
    for key in sorted((key for key in new if key[0] is not None and key[0] >= 0), reverse=True):
        new[key]()


def _end(processes: set[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(PATIENCE)
        process.kill()
