"""Keeping the run when ascdbg itself fails."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ascdbg.debugger.debugger import Debugger
from emulator.history.chunks import RecordingError
from emulator.history.schema import Session


def rescue(debugger: Debugger) -> str:
    """Saves the run with the commands typed. Returns a line to add to the error's message."""
    if not debugger.recording.events:
        return ""
    session = Session(debugger.stop.cursor if debugger.is_started else 1, debugger.core)
    session.commands = debugger.commands[-1000:]
    try:
        path = Path(tempfile.mkdtemp(prefix="ascdbg-")) / "crash.ascrec"
        debugger.recording.save(path, session)
    except (OSError, RecordingError) as error:
        return f"\n  the run could not be saved: {error}"
    return f"\n  the run is saved in {path}"
