"""How the thread that reads requests gets through to a motion on the worker."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ascdbg.debugger.debugger import Debugger


class Interrupter:
    """`pause` ends any motion. A request that cuts in, such as a new breakpoint, only suspends a
    `continue`. Each counts from when it is read until the worker has served it."""

    def __init__(self, debugger: Debugger) -> None:
        self._debugger, self._lock = debugger, threading.Lock()
        self._pauses = self._cutting_in = 0
        self._is_working = self._gives_way = False

    @property
    def is_pausing(self) -> bool:
        return self._pauses > 0

    def count(self, *, pauses: int = 0, cutting_in: int = 0) -> None:
        with self._lock:
            self._pauses += pauses
            self._cutting_in += cutting_in
            self._interrupt_if_wanted()

    @contextmanager
    def working(self, *, gives_way: bool = False) -> Iterator[None]:
        with self._lock:
            self._is_working, self._gives_way = True, gives_way
            self._interrupt_if_wanted()
        try:
            yield
        finally:
            with self._lock:
                self._is_working = False
                self._debugger.forget_interrupt()

    def _interrupt_if_wanted(self) -> None:
        if self._is_working and (self._pauses or (self._gives_way and self._cutting_in > 0)):
            self._debugger.interrupt()
