"""Runs the app on a real terminal, and gives the terminal back however it ends."""

from __future__ import annotations

import signal
import sys
from contextlib import ExitStack
from types import FrameType

from textual.events import Callback

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.rescue import rescue
from ascdbg.text import safe
from ascdbg.tui.app import DebuggerApp
from emulator.running.own_faults import internal_error


def run_tui(debugger: Debugger, script: list[str]) -> str | None:
    """Returns the failure that ended the session, if any, for the caller to print."""
    app, endings = DebuggerApp(debugger, script), []

    def on_signal(number: int, frame: FrameType | None) -> None:
        # An exception raised here would unwind the event loop with the terminal still raw.
        if number == signal.SIGINT:
            app.engine.pause()
        else:
            endings.append(number)
            app.post_message(Callback(app.exit))

    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, on_signal))
        stack.callback(app.engine.close)
        # Textual draws on standard error, which the user may have sent to a file.
        stack.callback(setattr, sys, "__stderr__", sys.__stderr__)
        sys.__stderr__ = sys.__stdout__  # type: ignore[misc]
        app.run()
    if endings:
        raise KeyboardInterrupt
    if app.crash:
        return f"{internal_error(app.crash)}{rescue(debugger)}"
    if app.farewell:
        print(safe(app.farewell))
    return app.failure
