"""Runs the program that launches one loaded kernel; see include/ascdbg/loaded.h.

Each launch has a process of its own. So none outlives its launch, whichever thread or worker makes
it, and a crash leaves nothing behind for the next.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, NoReturn

from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.cpp.child import Exited, Message, running
from emulator.frontends.cpp.compiler.units import Executable
from emulator.frontends.cpp.cores import Forwards, Session
from emulator.frontends.cpp.failures import Crash
from emulator.frontends.cpp.host import Host
from emulator.frontends.cpp.runner import let_observers_work, pass_on
from emulator.frontends.cpp.sites import Sites
from emulator.machine.machine import Machine


class Call(NamedTuple):
    blocks: int
    dynamic_bytes: int
    system_workspace: int = 0
    tiling_key: int = 0
    arguments: Sequence[bytes] = ()


class _Finished(Exception):
    def __init__(self, function: int) -> None:
        self.function = function


class _Host(Host):
    """Without a call, it goes only as far as to learn which function the kernel is."""

    def __init__(self, machine: Machine, session: Session, call: Call | None) -> None:
        super().__init__(machine, session)
        self._request = call
        words = (call.system_workspace, call.tiling_key) if call else ()
        self._answers = iter(
            [*map(struct.Struct("<Q").pack, words), *(call.arguments if call else ())]
        )

    def _on_fetch(self, address: int, size: int) -> bytes:
        return next(self._answers, b"").ljust(size, b"\0")[:size]

    def _on_configure_loaded_launch(self) -> None:
        if self._request:
            self._on_configure_launch(self._request.blocks, self._request.dynamic_bytes, None)
            self._tiling_key = self._request.tiling_key

    def _launch(self, message: Message) -> NoReturn:
        if self._request:
            super()._launch(message)
        raise _Finished(message.number)


class Launcher:
    def __init__(self, executable: Executable) -> None:
        self.path, self.sites = executable.path, Sites(executable)
        self._forwards = Forwards(executable.symbols)

    def kernel_function(self, machine: Machine) -> int:
        """Its number in the symbols."""
        return self.launch(machine, GlobalAddresses(machine), None)

    def launch(self, machine: Machine, addresses: GlobalAddresses, call: Call | None) -> int:
        """Raises `LaunchEnded`, or RuntimeError if the kernel crashes."""
        try:
            with self._session(machine, addresses, is_dry=call is None) as session:
                _Host(machine, session, call).serve()
        except _Finished as finished:
            return finished.function
        except Crash as crash:
            raise RuntimeError(crash.as_exit().message) from None
        except Exited as exited:
            raise RuntimeError(f"the kernel's process ended with status {exited.status}") from None

    @contextmanager
    def _session(
        self, machine: Machine, addresses: GlobalAddresses, is_dry: bool
    ) -> Iterator[Session]:
        with running(
            [self.path.name],
            self.path,
            cwd=None,
            environment={},
            tracing=machine.log is not None,
            output=(lambda text, is_error: None) if is_dry else pass_on,
            waiting=partial(let_observers_work, machine),
        ) as child:
            machine.after_fork.append(fork := lambda: child.fork(tracing=machine.log is not None))
            try:
                yield Session(child, self.sites, addresses, self._forwards)
            finally:
                machine.after_fork.remove(fork)
