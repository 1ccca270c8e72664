"""The Output pane."""

from __future__ import annotations

from bisect import bisect_right

from rich.text import Text

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.worker import Question
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.panes.rows import RowsPane
from ascdbg.views import Row

MAX_CHARACTERS = 100_000
_MOST_WANTED = 12


def printed(debugger: Debugger, since: int = -1) -> Text:
    """The end of what the program printed after a position, up to the current one."""
    outputs, pieces, room = debugger.recording.outputs, [], MAX_CHARACTERS
    until = debugger.position if debugger.is_started else debugger.recording.events
    start, end = (bisect_right(outputs, at, key=lambda one: one.position) for at in (since, until))
    for index in range(end - 1, start - 1, -1):
        output = outputs[index]
        pieces.append((safe(output.text[-room:].replace("\r\n", "\n")), "red" * output.is_error))
        room -= len(output.text)
        if room <= 0:
            pieces.append(("… earlier output is left out\n", "dim"))
            break
    return Text.assemble(*reversed(pieces))


class OutputPane(RowsPane):
    def __init__(self, engine: Engine) -> None:
        about = "What the program and its kernels have printed up to this tick; stderr is red."
        super().__init__(engine, "Output", about)
        self._text: Text | None = None

    def question(self) -> Question[Text]:
        return printed

    def show(self, text: Text) -> None:
        if text != self._text:
            self._text = text
            lines = text.split() if text else [Text("nothing printed so far", "dim")]
            self.set_rows([Row(line) for line in lines])
            self.action_edge(1)
            self.want_at_least(min(self.line_count, _MOST_WANTED))
