"""Where a block's program stands, and findings at that place."""

from __future__ import annotations

from typing import NoReturn

from emulator.machine.findings import FindingSite, Severity, at_site
from emulator.machine.instruction import Task
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.sites import Call, Site


class Reporter:
    def __init__(self, machine: Machine, task: Task, site: Site) -> None:
        self.machine, self.task = machine, task
        self.call = Call(site)
        """The user's call being carried out. The front end keeps it current."""
        self.calls: dict[Site, Call] = {}
        self.frame: object = None
        self.calls_in_frame: dict[int, Call] = {}
        """A front end's shortcut to the calls of the function that made the latest."""

    def at(self, site: Site) -> None:
        """The program reaches a call."""
        call = self.calls.get(site)
        if call is None:
            call = self.calls[site] = Call(site)
        else:
            call.count += 1
        self.call = call

    def here(self, label: str = "") -> FindingSite:
        return at_site(self.call.site, label, self.machine.tick, self.task, self.call.count)

    def report(
        self,
        code: str,
        message: str,
        *,
        label: str = "",
        notes: tuple[str, ...] = (),
        help: str = "",
        related: tuple[FindingSite, ...] = (),
        severity: Severity | None = None,
    ) -> None:
        """A finding at the current call. The kernel goes on."""
        sites = (self.here(label), *related)
        self.machine.findings.report(
            code, message, sites, notes=notes, help=help, severity=severity
        )

    def stop(
        self, code: str, message: str, *, help: str = "", related: tuple[FindingSite, ...] = ()
    ) -> NoReturn:
        """A finding at the current call that ends the launch."""
        self.report(code, message, help=help, related=related)
        raise LaunchEnded

    def out_of_ticks(self) -> NoReturn:
        self.stop(
            "tick-limit",
            f"the run reached its limit of {self.machine.settings.max_ticks:,} ticks here",
            help="look for a loop that never ends, or raise --max-ticks",
        )
