"""What the program printed, for an interface that shows each piece once."""

from __future__ import annotations

from collections.abc import Iterator

from ascdbg.debugger.debugger import Debugger
from emulator.history.schema import Output


class UnreadOutput:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger, self._outputs, self._taken = debugger, debugger.recording.outputs, 0

    def take(self, position: int | None = None) -> Iterator[Output]:
        """Up to a position, by default the current one. All of it if no kernel was reached."""
        if position is None and self._debugger.is_started:
            position = self._debugger.position
        while self._taken < len(self._outputs):
            output = self._outputs[self._taken]
            if position is not None and output.position > position:
                break
            self._taken += 1
            yield output
