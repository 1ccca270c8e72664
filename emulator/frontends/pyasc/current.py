"""What the running Python code is part of."""

from __future__ import annotations

from contextvars import ContextVar

from emulator.library.kernel import Kernel
from emulator.machine.machine import Machine

KERNEL: ContextVar[Kernel | None] = ContextVar("kernel", default=None)
"""Each core runs in its own greenlet, and so has its own value. None on the host."""

machines: list[Machine] = []
"""The last one receives launches, from any of the program's threads."""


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
