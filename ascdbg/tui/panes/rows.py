"""A scrolling list of rows with a cursor. Long rows wrap, and only visible ones are drawn."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import ClassVar

from rich.console import Console
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Size
from textual.strip import Strip

from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes.base import Pane
from ascdbg.views import Row

_PLAIN = Console()
_FOLDED_LINES = 2


def lines_of(row: Row, width: int) -> list[Text]:
    text = row.text
    for cut in reversed(row.cuts):
        if text.cell_len > width:
            text = text[:cut]
    if row.may_fold and len(lines := wrapped(text[: 3 * width], width)) > _FOLDED_LINES:
        last = lines[_FOLDED_LINES - 1]
        last.rstrip()
        last.truncate(width - 2)
        return [*lines[: _FOLDED_LINES - 1], last.append(" …", "dim")]
    return wrapped(text, width)


def wrapped(text: Text, width: int) -> list[Text]:
    """Continuation lines hang under the start of their line."""
    plain = text.plain
    if "\n" in plain:
        return [part for line in text.split(allow_blank=True) for part in wrapped(line, width)]
    if "\t" in plain:
        text = text.copy()
        text.expand_tabs(4)
        plain = text.plain
    if text.cell_len <= width:
        return [text]
    indent = min(len(plain) - len(plain.lstrip()) + 2, width // 2)
    parts = text[indent:].wrap(_PLAIN, max(width - indent, 2), overflow="fold", no_wrap=False)
    margins = [text[:indent], *[Text(" " * indent)] * (len(parts) - 1)]
    return [Text.assemble(margin, part) for margin, part in zip(margins, parts, strict=True)]


class RowsPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", "Go where this row leads (or click it)"),
        key("down,j", "move(1)", "Down"),
        key("up,k", "move(-1)", "Up"),
        key("pagedown", "page(1)", "A page down"),
        key("pageup", "page(-1)", "A page up"),
        key("home", "edge(0)", "The first row"),
        key("end", "edge(1)", "The last row"),
    ]

    margin = 0
    """Cells that `decorate` puts before each line."""

    def __init__(self, engine: Engine, title: str, about: str) -> None:
        super().__init__(engine, title, about)
        self.rows: list[Row] = []
        self.cursor = 0
        self._lines: list[list[Text]] = []
        self._starts = [0]
        self._width = 0

    def set_rows(self, rows: Sequence[Row], keep: slice = slice(0)) -> None:
        """Replace the rows, or with `keep`, add to some of them."""
        self.rows = [*self.rows[keep], *rows]
        self._lines = [*self._lines[keep], *map(self._wrap, rows)]
        self._measure()

    def show_refusal(self, message: str) -> None:
        self.set_rows([Row(Text(message, "red"))])

    def _wrap(self, row: Row) -> list[Text]:
        # One column is the scrollbar's.
        return lines_of(row, self._width - self.margin - 1) if self._width else [row.text]

    @property
    def line_count(self) -> int:
        return self._starts[-1]

    def _measure(self) -> None:
        self._starts = [0, *accumulate(map(len, self._lines))]
        self.cursor = max(min(self.cursor, len(self.rows) - 1), 0)
        self.virtual_size = Size(0, self.line_count)
        self.refresh()

    def on_resize(self) -> None:
        if self.size.width and self.outer_size.width != self._width:
            self._width = self.outer_size.width
            self.set_rows(self.rows)
        self.resized()

    def resized(self) -> None:
        self.reveal(self.cursor)

    def scroll_to_line(self, line: int) -> None:
        top = max(min(line, self.line_count - self.size.height), 0)
        self.scroll_target_y = self.scroll_y = top

    def top_of(self, row: int) -> int:
        return self._starts[max(min(row, len(self.rows)), 0)]

    def reveal(self, row: int, context: int = 0) -> None:
        """Scroll as little as shows a row; with `context`, centre it if it is near an edge."""
        top, height = self.scroll_offset.y, self.size.height
        first, end = self.top_of(row), self.top_of(row + 1)
        if context and not top + context <= first <= top + height - context - (end - first):
            self.scroll_to_line(first - (height - 1) // 2)
        elif height:
            self.scroll_to_line(min(max(top, end - height), first))

    def row_at(self, line: int) -> int:
        return bisect_right(self._starts, line) - 1

    def render_line(self, y: int) -> Strip:
        line = self.scroll_offset.y + y
        row = self.row_at(line)
        if row >= len(self.rows):
            return self.strip(Text())
        part = line - self._starts[row]
        return self.strip(self.decorate(row, part, self._lines[row][part]), self.tint(row))

    def decorate(self, row: int, part: int, text: Text) -> Text:
        if self.app.no_color and self.has_focus and row == self.cursor:
            return Text.assemble(text, style="reverse")
        return text

    def tint(self, row: int) -> str:
        return "pane--cursor" if row == self.cursor and self.has_focus else ""

    def put_cursor(self, row: int) -> None:
        self.cursor = max(min(row, len(self.rows) - 1), 0)
        self.reveal(self.cursor)
        self.refresh()

    def action_move(self, rows: int) -> None:
        self.put_cursor(self.cursor + rows)

    def action_page(self, direction: int) -> None:
        lines = direction * max(self.size.height - 1, 1)
        self.scroll_to_line(self.scroll_offset.y + lines)
        row = self.row_at(max(self.top_of(self.cursor) + lines, 0))
        self.cursor = max(min(row, len(self.rows) - 1), 0)
        self.refresh()

    def action_edge(self, end: int) -> None:
        self.put_cursor(end * len(self.rows))

    def action_choose(self) -> None:
        if self.rows and (command := self.rows[self.cursor].command):
            self.engine.run(command)

    def on_click(self, event: events.Click) -> None:
        row = self.row_at(self.scroll_offset.y + event.y)
        if 0 <= row < len(self.rows):
            self.put_cursor(row)
            self.clicked(event)

    def clicked(self, event: events.Click) -> None:
        self.action_choose()
