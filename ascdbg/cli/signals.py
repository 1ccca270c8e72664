"""Ctrl+C, SIGTERM and SIGHUP leave through every `finally`, so that children die and recordings
are kept."""

from __future__ import annotations

import _thread
import os
import signal
import time
from types import FrameType

GRACE_SECONDS = 10
"""How long a program that catches every exception outlives SIGTERM."""
_RETRY_SECONDS = 0.002
_USUAL = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
}


def handle() -> None:
    for number in _USUAL:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    os.register_at_fork(after_in_child=_leave_to_python)


def _leave_to_python() -> None:
    for number, handler in _USUAL.items():
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler)  # type: ignore[arg-type]


def die_of_the_next() -> None:
    """For when all is done, and an exception could only be printed."""
    for number in _USUAL:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def _stop(number: int, frame: FrameType | None) -> None:
    if not _is_in_own_import(frame):
        if number != signal.SIGINT:
            signal.alarm(GRACE_SECONDS)
        raise KeyboardInterrupt
    # An import may turn the exception into another, or print it and go on.
    _thread.start_new_thread(_send_again, (_thread.get_ident(), number))


def _send_again(thread: int, number: int) -> None:
    time.sleep(_RETRY_SECONDS)
    signal.pthread_kill(thread, number)


def _is_in_own_import(frame: FrameType | None) -> bool:
    """Whether imports are under way, and ascdbg began the outermost."""
    importer = ""
    while frame and frame.f_back:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            importer = "importlib"
        elif importer == "importlib":
            importer = str(frame.f_globals.get("__name__")).partition(".")[0]
        frame = frame.f_back
    return importer in ("ascdbg", "emulator")
