"""The Console and Steps panes, which show what commands replied."""

from __future__ import annotations

from rich.text import Text

from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.panes.rows import RowsPane
from ascdbg.views import Row
from ascdbg.views.rows import QUIET, row

MAX_ROWS = 5000

_USUAL_ROWS = 6
_WELCOME = (
    ("n N", "run a line, or take it back"),
    ("c C", "run to a breakpoint or a fault, forwards or backwards"),
    ("b", "set a breakpoint at the cursor"),
    (":", "type a command: `break lock`, `print x[0:8]`, `why z[3]`, `help`"),
    ("?", "explain this pane, list the keys, show how to find a fault"),
)


class ConsolePane(RowsPane):
    def __init__(self, engine: Engine) -> None:
        about = "Every command, whether typed or run by a key or a click, with its reply."
        super().__init__(engine, "Console", about)
        self._newest = 0
        self.wanted_rows = _USUAL_ROWS
        self.set_rows([row((f" {keys:<4}", "bold blue"), (use, QUIET)) for keys, use in _WELCOME])

    def add(self, line: str, rows: list[Row]) -> None:
        """After a link, the list that it is in stays in view, so that the next can be tried."""
        echo = [Row(Text.assemble(("› ", "blue"), (safe(line), "bold")))] if line else []
        is_link = self.has_focus and line == self.rows[self.cursor].command
        if is_link and line.startswith("goto"):
            return
        self._newest = len(self.rows)
        self.append([*echo, *rows])

    def append(self, rows: list[Row]) -> None:
        """Add to the newest reply."""
        dropped = max(len(self.rows) + len(rows) - MAX_ROWS, 0)
        self.set_rows(rows[-MAX_ROWS:], keep=slice(dropped, None))
        self._newest = max(self._newest - dropped, 0)
        self.resized()

    def resized(self) -> None:
        """A long reply is read from its start."""
        links = (n for n in range(self._newest, len(self.rows)) if self.rows[n].command)
        self.cursor = next(links, min(self._newest, len(self.rows) - 1))
        self.scroll_to_line(self.top_of(self._newest))
        self.want(max(self.line_count - self.top_of(self._newest), _USUAL_ROWS))


class StepsPane(RowsPane):
    def __init__(self, engine: Engine) -> None:
        about = """\
The last answer of `why` or `expect`, kept while you travel. Enter goes to the instruction of a
step, with the stack and locals that it was issued with."""
        super().__init__(engine, "Steps", about)
        hint = "`why out[3]` traces a value back to the input, and lists the steps here"
        self.set_rows([Row(Text(hint, "dim"))])

    def take(self, line: str, rows: list[Row]) -> None:
        self.set_rows(rows)
        self.scroll_to_line(0)
        self.cursor = next((number for number, one in enumerate(rows) if one.command), 0)
        self.set_caption(f"{safe(line)} · Enter goes to a step")
        self.want(self.line_count)

    def resized(self) -> None:
        self.scroll_to_line(self.scroll_offset.y)
        super().resized()
        self.want(self.line_count)
