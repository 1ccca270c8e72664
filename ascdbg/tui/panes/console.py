"""The Console and Steps panes, which show what commands replied."""

from __future__ import annotations

from rich.text import Text

from ascdbg.commands import Reply
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.panes.rows import RowsPane
from ascdbg.views import Row

MAX_ROWS = 5000

_WELCOME = (
    ("n", "runs a line and N takes it back; c and C run to a breakpoint, either way"),
    ("b", "sets a breakpoint at the cursor"),
    (":", "takes gdb's commands, and more: `break lock`, `print x[0:8]`, `why out[3]`, `help`"),
    ("?", "explains the pane you are in, and lists every key"),
)


def rows_of(reply: Reply) -> list[Row]:
    """A reply's lines, with the lines of each link joined into a row that leads there."""
    text, plain, done = reply.text, reply.text.plain, 0
    rows: list[Row] = []

    def add_lines(end: int) -> None:
        if plain[done:end].strip("\n"):
            start = done + plain.startswith("\n", done)
            rows.extend(map(Row, text[start:end].split()))

    for link in reply.links:
        if (start := plain.find(link.text.plain, done)) >= 0:
            add_lines(start)
            rows.append(Row(link.text, link.command))
            done = start + len(link.text)
    add_lines(len(plain))
    return rows


class ConsolePane(RowsPane):
    def __init__(self, engine: Engine) -> None:
        about = "Every command, whether typed or run by a key or a click, with its reply."
        super().__init__(engine, "Console", about)
        self._newest = 0
        self.set_rows(
            [Row(Text.assemble((f" {k} ", "bold blue"), (w, "dim"))) for k, w in _WELCOME]
        )

    def add(self, line: str, rows: list[Row]) -> None:
        echo = [Row(Text.assemble(("› ", "blue"), (safe(line), "bold")))] if line else []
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
        self.cursor = min(self._newest, len(self.rows) - 1)
        self.scroll_to_line(self.top_of(self._newest))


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
        self.cursor = next((number for number, row in enumerate(rows) if row.command), 0)
        self.set_caption(f"{safe(line)} · Enter goes to a step")
