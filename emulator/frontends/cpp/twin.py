"""Serves what kernel tests add to a host: include/tikicpulib.h and the events of gtest."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from emulator.frontends.cpp.addresses import Allocation
from emulator.frontends.cpp.child import Message
from emulator.frontends.cpp.cores import Session
from emulator.frontends.cpp.host import Host
from emulator.frontends.cpp.shared_memory import Shared
from emulator.frontends.cpp.shell_commands import Failure, script_failures
from emulator.frontends.cpp.sites import qualified_name
from emulator.machine.instruction import Instruction, Kind
from emulator.machine.machine import Machine

SYSTEM_WORKSPACE = 16 << 20


@dataclass
class Progress:
    """How far a program has got through its tests. It outlasts a process that a fault ends."""

    begun: int = 0
    left: int = 0
    running: str = ""


class TwinHost(Host):
    def __init__(
        self, machine: Machine, session: Session, progress: Progress, environment: Mapping[str, str]
    ) -> None:
        super().__init__(machine, session)
        self._progress, self._environment = progress, environment
        self._shared: dict[int, Shared] = {}
        self._file: int | None = None
        self._system_workspace: Allocation | None = None
        self._has_failed_command = False

    def close(self) -> None:
        self._machine.findings.test = ""
        if self._file is not None:
            os.close(self._file)

    def _on_tests_done(self) -> int:
        return self._progress.begun

    def _on_test_began(self, left: int, _: int, name: memoryview) -> None:
        progress = self._progress
        progress.begun, progress.left = progress.begun + 1, left
        progress.running = self._machine.findings.test = str(name, "utf-8", "replace")
        self._has_failed_command = False

    def _on_test_ended(self) -> None:
        self._progress.running = self._machine.findings.test = ""

    def _on_gm_alloc(self, size: int, process: int, file: int, offset: int) -> int:
        if self._file is None:
            self._file = os.open(f"/proc/{process}/fd/{file}", os.O_RDWR)
        if address := self._on_allocate(size):
            allocation = self._addresses.allocations[-1]
            self._shared[address] = Shared(allocation, self._file, offset, self._progress.running)
            # As under the twin, it starts as zeros. Many tests never fill their inputs.
            memory = allocation.buffer.memory
            self._machine.upload(memory, 0, np.broadcast_to(np.uint8(0), size))
        return address

    def _on_gm_free(self, address: int) -> int:
        """How many bytes the host is to unmap."""
        if self._addresses.nearest(address) is None:
            self._report("bad-free", "this pointer is not from `GmAlloc`")
            return 0
        if shared := self._shared.pop(address, None):
            self._check_end(shared)
        self._on_free(address, on_host=False)
        return shared.mapped_bytes if shared else 0

    def _check_end(self, shared: Shared) -> None:
        allocation = shared.allocation
        if beyond := shared.overrun():
            name, size = self._addresses.name_on_host(allocation), allocation.buffer.end
            self._machine.findings.report(
                "out-of-bounds",
                f"the host wrote up to byte {size + beyond:,} of `{name}`, which has {size:,}",
                [
                    self._at(allocation.made_at, "allocated here"),
                    self._at(self._site, "noticed here"),
                ],
            )

    def _on_configure_twin_launch(self, blocks: int, key: int) -> int:
        """The address of the library's own workspace, which the twin provides."""
        self._on_configure_launch(blocks, 0, None)
        self._tiling_key = key
        if not self._system_workspace:
            self._addresses.allocate(SYSTEM_WORKSPACE, "the system workspace", self._site)
            self._system_workspace = self._addresses.allocations[-1]
        return self._system_workspace.buffer.memory.info.base

    def _launch(self, message: Message) -> None:
        machine, launches = self._machine, self._machine.launches
        key = self._tiling_key
        for shared in self._shared.values():
            self._check_end(shared)
            shared.upload(machine)
        hooks, is_idle = machine.on_issue[Kind.DATA], True

        def note_work(instruction: Instruction) -> None:
            nonlocal is_idle
            is_idle = False

        hooks.append(note_work)
        try:
            super()._launch(message)
        finally:
            self._tiling_key = None
            hooks.remove(note_work)
        changes = [shared.download() for shared in self._shared.values()]
        if key is not None and is_idle and not any(changes) and machine.launches > launches:
            kernel = qualified_name(self._session.sites.symbols.functions[message.number])
            machine.findings.report(
                "assumption",
                f"`{kernel}` copied and computed nothing, so this launch checks little",
                [self._at(self._site, f"launched with tiling key {key}")],
                cause=kernel,
                help="check the tiling key and data, and the macros that the kernel tests with #if",
            )

    def _on_command_ended(self, status: int, _: int, command: memoryview) -> None:
        failures = list(script_failures(self._environment))
        # One failed `cp` or `cd` makes the test's later commands fail too.
        if status and not failures and not self._has_failed_command:
            text = " ".join(str(command, "utf-8", "replace").split())
            code = status if status < 0 else os.waitstatus_to_exitcode(status)
            failures.append(Failure(f"`{text}` failed with status {code}", (text,)))
            self._has_failed_command = True
        for failure in failures:
            self._machine.findings.report(
                "command-failed",
                failure.message,
                [self._at(self._site)],
                cause=failure.cause,
                notes=failure.output,
                help=failure.help,
            )

    def report_leaks(self) -> None:
        """Tests are short-lived, so what they leave of `GmAlloc` is one note."""
        findings = self._machine.findings
        for shared in self._shared.values():
            allocation, findings.test = shared.allocation, shared.test
            name = self._addresses.name_on_host(allocation)
            self._site = allocation.freed_at = allocation.made_at
            self._check_end(shared)
            findings.report(
                "leak",
                f"`{name}` ({allocation.buffer.end:,} bytes) is never freed",
                [self._at(allocation.made_at)],
                cause="GmAlloc",
                help="pass it to GmFree",
                severity="note",
            )
        if self._system_workspace:
            self._system_workspace.freed_at = self._site
        findings.test = ""
        super().report_leaks()
