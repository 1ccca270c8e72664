"""Gives each test its own device, fails it on an error finding, and keeps its recording."""

from __future__ import annotations

import hashlib
import re
import shutil
import tempfile
from collections.abc import Generator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import pytest

from ascdbg import reports
from ascdbg.configuration import settings_for
from ascdbg.text import ignored_tally
from emulator.frontends.program import Exit
from emulator.frontends.pyasc.config import keep_platform
from emulator.frontends.pyasc.failures import failure
from emulator.frontends.pyasc.modules import installed
from emulator.machine.findings import Finding
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.sites import read_source
from emulator.running.live import DEFAULT_HISTORY_LIMIT
from emulator.running.own_faults import internal_error
from emulator.running.run import Run
from emulator.running.workers.supervisor import Supervisor

_RECORDING, _IGNORED = "ascdbg recording", "ascdbg ignored"


class EmulatedTests:
    def __init__(self, config: pytest.Config) -> None:
        options = config.known_args_namespace
        try:
            self._settings = settings_for(
                config.rootpath,
                options.ascdbg_arch,
                options.ascdbg_ignore,
                seed=options.ascdbg_seed,
            )
        except ValueError as error:
            raise pytest.UsageError(str(error)) from None
        self._folder: Path = config.invocation_params.dir / options.ascdbg_dir
        self._run = Run(self._settings)
        """Until the first test, it serves what modules do when they are imported."""
        self._file: IO[bytes] | None = None
        self._in_workers = Machine(self._settings)
        """Gathers what worker processes found, which the test's recording cannot hold."""
        self._reported: set[int] = set()
        self._recordings: list[str] = []
        self._ignored: list[str] = []
        stack = ExitStack()
        stack.enter_context(installed(self._run.machine))
        # One for all tests, since a fixture's pool may serve several.
        self._supervisor = stack.enter_context(Supervisor(self._settings, refuses=False))
        self._supervisor.watch(self._run.machine)
        config.add_cleanup(stack.close)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        previous, self._run, self._reported = self._run, Run(self._settings), set()
        self._in_workers = Machine(self._settings)
        self._supervisor.watch(self._run.machine)
        # A platform chosen at import, or by a wider fixture, holds for later tests too.
        keep_platform(previous.machine, self._run.machine)
        with tempfile.SpooledTemporaryFile(DEFAULT_HISTORY_LIMIT) as self._file:
            self._run.record(item.name, self._file.write)
            with installed(self._run.machine):
                return (yield)

    def _phase(self) -> Generator[None, None, None]:
        try:
            with self._supervisor.following(self._in_workers):
                try:
                    yield
                finally:
                    self._run.machine.end_host()
        except LaunchEnded:
            self._fail_on_errors("a launch ended early")
        except Exception as error:
            failure(self._run.machine, error)  # Turns a missing API into a finding.
            self._fail_on_errors(cause=error)
            raise
        self._fail_on_errors()

    @property
    def _findings(self) -> list[Finding]:
        return self._run.machine.findings.all + self._in_workers.findings.all

    def _fail_on_errors(self, otherwise: str = "", cause: Exception | None = None) -> None:
        for machine in (self._run.machine, self._in_workers):
            if fault := machine.own_fault:  # The test may have caught it.
                machine.own_fault = None
                raise pytest.fail.Exception(internal_error(fault), pytrace=False) from None
        new = [one for one in self._findings if id(one) not in self._reported]
        errors = [one for one in new if one.severity == "error"]
        self._reported.update(map(id, new))
        if errors or otherwise:
            also = [f"The test also raised {type(cause).__name__}: {cause}"] if cause else []
            text = "\n\n".join([*map(_rendered, errors), *also]) or otherwise
            raise pytest.fail.Exception(text, pytrace=False) from None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        yield from self._phase()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        yield from self._phase()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_teardown(self) -> Generator[None, None, None]:
        yield from self._phase()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        milder = [one for one in self._findings if one.severity != "error"]
        if milder and report.when == "call":
            report.sections.append(("ascdbg findings", "\n\n".join(map(_rendered, milder))))
        if report.when == "teardown":
            ignored = self._run.machine.findings.left_out + self._in_workers.findings.left_out
            report.sections += [(_IGNORED, finding.code) for finding in ignored]
        if report.failed and self._run.machine.launches and self._file:
            try:
                path = self._keep_recording(item, self._file)
            except OSError as error:
                report.sections.append((_RECORDING, f"it could not be saved: {error}"))
            else:
                report.sections.append(
                    (_RECORDING, f"ascdbg replay {reports.shown_path(str(path))}")
                )
        return report

    def _keep_recording(self, item: pytest.Item, file: IO[bytes]) -> Path:
        self._run.finish(Exit(1))
        name = re.sub(r"[^\w.-]+", "-", item.name).strip("-")[:60]
        path = (
            self._folder / f"{name}-{hashlib.sha256(item.nodeid.encode()).hexdigest()[:8]}.ascrec"
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        file.seek(0)
        with path.open("wb") as target:
            shutil.copyfileobj(file, target)
        return path

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Under xdist this runs in the controller, which is the one that prints."""
        self._recordings += [text for title, text in report.sections if title == _RECORDING]
        self._ignored += [text for title, text in report.sections if title == _IGNORED]

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ignored:
            terminalreporter.write_line(f"ascdbg: {ignored_tally(self._ignored)}")
        if self._recordings:
            terminalreporter.section("recordings of the failed tests")
            terminalreporter.write_line("\n".join(self._recordings))


def _rendered(finding: Finding) -> str:
    return reports.render(finding, read_source).plain
