"""Runs the app on a real terminal, and gives the terminal back however it ends."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from types import FrameType
from typing import Any

from textual.events import Callback

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.rescue import rescue
from ascdbg.debugger.worker import CLOSE_SECONDS
from ascdbg.text import safe
from ascdbg.tui.app import DebuggerApp
from emulator.running.own_faults import internal_error

GRACE_SECONDS = CLOSE_SECONDS + 2
"""How long the app outlives SIGTERM if it cannot leave, as when nobody reads its terminal."""
_WATCH_SECONDS = 0.25


class _Screen(io.FileIO):
    """If a write failed, Textual's writing thread would die and the app wait for it for ever."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


def _hang_up_with_terminal(terminal: int, is_over: threading.Event) -> None:
    """Only a session's leader is sure to get SIGHUP."""
    while not is_over.wait(_WATCH_SECONDS):
        if not os.isatty(terminal):
            os.kill(os.getpid(), signal.SIGHUP)
            return


def run_tui(debugger: Debugger, script: list[str]) -> str | None:
    """Returns the failure that ended the session, if any, for the caller to print."""
    app, endings = DebuggerApp(debugger, script), list[int]()
    terminal = sys.stdout.fileno()

    def on_signal(number: int, frame: FrameType | None) -> None:
        # An exception raised here would unwind the event loop with the terminal still raw.
        if number == signal.SIGINT:
            app.engine.pause()
        else:
            if not endings:
                signal.alarm(GRACE_SECONDS)
            endings.append(number)
            app.post_message(Callback(app.exit))

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, on_signal))
        stack.callback(app.engine.close)
        # Textual draws on standard error, which the user may have sent to a file.
        stack.callback(setattr, sys, "__stderr__", sys.__stderr__)
        screen = io.BufferedWriter(_Screen(terminal, "w", closefd=False))
        sys.__stderr__ = io.TextIOWrapper(screen, sys.stdout.encoding, "backslashreplace")  # type: ignore[misc]
        stack.callback((is_over := threading.Event()).set)
        threading.Thread(
            target=_hang_up_with_terminal, args=(terminal, is_over), daemon=True
        ).start()
        app.run()
    if endings or not os.isatty(terminal):
        raise KeyboardInterrupt
    if app.crash:
        return f"{internal_error(app.crash)}{rescue(debugger)}"
    if app.farewell:
        print(safe(app.farewell))
    return app.failure
