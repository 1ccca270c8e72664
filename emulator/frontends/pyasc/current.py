"""What the running Python code is part of."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from weakref import WeakKeyDictionary

from emulator.library.kernel import Kernel
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

KERNEL: ContextVar[Kernel | None] = ContextVar("kernel", default=None)
"""Each core runs in its own greenlet, and so has its own value. None on the host."""

machines: list[Machine] = []
"""The last one receives launches, from any of the program's threads."""

Supervise = Callable[[Site], AbstractContextManager[None]]
supervisors: WeakKeyDictionary[Machine, Supervise] = WeakKeyDictionary()
"""What surrounds each launch on a machine. In a forked process, it changes the machine."""

_device = threading.RLock()


def _unlock_in_fork() -> None:
    """The thread that held the device may not exist here."""
    global _device
    _device = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_fork)


@contextmanager
def launching(site: Site) -> Iterator[Machine]:
    """One launch at a time, whichever thread makes it."""
    with _device, supervisors.get(machine(), nullcontext)(site):
        yield machine()


def machine() -> Machine:
    if not machines:
        raise RuntimeError("this `asc` works only in a program that ascdbg runs")
    return machines[-1]


def kernel(api: str = "this call") -> Kernel:
    running = KERNEL.get()
    if running is None:
        raise RuntimeError(
            f"`{api}` works only inside a kernel: launch one with `kernel[cores](...)`"
        )
    return running
