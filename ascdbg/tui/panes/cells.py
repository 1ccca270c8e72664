"""What the hex views and the tensor grid share: a cursor on one element of a memory.

The engine draws a page of the visible rows alone, so the size of the memory does not matter.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from msgspec import Struct, field
from msgspec.structs import replace
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Size
from textual.strip import Strip

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.worker import Question
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes.base import Pane
from ascdbg.tui.panes.elements import LEGEND
from ascdbg.tui.panes.rows import wrapped

WHEEL_ROWS = 3
_MOST_WANTED = 100


class Sight(Struct, frozen=True):
    """What a pane looks at. While it `follows`, the engine chooses that after every move."""

    follows: bool = True
    subject: Any = None
    cursor: int = 0
    top: int = 0
    """Both count elements."""


class Page(Struct):
    sight: Sight
    count: int
    columns: int
    height: int = 1
    """The lines that all of it would take."""
    caption: str = ""
    element: str = ""
    """An expression for the element under the cursor."""
    lines: list[Text] = field(default_factory=list)
    cells: list[tuple[int, range, int]] = field(default_factory=list)
    """The line, the columns and the element of each cell."""

    def add_cell(self, line: Text, cell: Text, element: int, sign: Text | str = "") -> None:
        """`line` is the one that will be added next."""
        start = len(line)
        line.append_text(cell)
        self.cells.append((len(self.lines), range(start, len(line)), element))
        line.append(sign)


def settled(sight: Sight, count: int, columns: int, rows: int) -> Sight:
    """With the cursor on an element, and the top at the start of a row that keeps it in view."""
    cursor = max(min(sight.cursor, count - 1), 0)
    row, last = cursor // columns, (count - 1) // columns
    top = max(min(sight.top // columns, row, last - rows + 1), row - rows + 1, 0)
    return replace(sight, cursor=cursor, top=top * columns)


class CellsPane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("w,enter", "on_element('why')", "Where the value under the cursor came from", "why"),
        key("W", "on_element('watch')", "Stop when it is written (`watch`)", "watch"),
        key("equals_sign", "on_element('print')", "Print it in full"),
        key("full_stop", "follow", "Follow the selected instruction again", "follow"),
        key("left", "move(-1, 0)", "The previous element"),
        key("right", "move(1, 0)", "The next element"),
        key("down,j", "move(0, 1)", "Down"),
        key("up,k", "move(0, -1)", "Up"),
        key("pagedown", "page(1)", "A page down"),
        key("pageup", "page(-1)", "A page up"),
        key("home", "edge(0)", "The first element"),
        key("end", "edge(1)", "The last element"),
    ]

    legend = LEGEND

    def __init__(self, engine: Engine, title: str, about: str) -> None:
        super().__init__(engine, title, about)
        self.sight = Sight()
        self.page = Page(self.sight, 0, 1)
        self._asked: Sight | None = None

    def page_of(self, sight: Sight, size: Size, debugger: Debugger) -> Page:
        """Runs on the engine's thread."""
        raise NotImplementedError

    def question(self) -> Question[tuple[Sight, Page]]:
        width, height = self.room or (0, 0)
        sight, size = self.sight, Size(max(width, 20), max(height, 1))
        return lambda debugger: (sight, self.page_of(sight, size, debugger))

    def show(self, answer: tuple[Sight, Page]) -> None:
        old, (self._asked, self.page) = self.page, answer
        self.set_caption(self.page.caption)
        self.want_at_least(min(self.page.height, _MOST_WANTED))
        if self.page != old:
            self.refresh()

    def show_refusal(self, message: str) -> None:
        lines = wrapped(Text(message, "dim"), max((self.room or self.size).width, 20))
        self.show((self.sight, Page(self.sight, 0, 1, len(lines), lines=lines)))

    @property
    def seen(self) -> Sight:
        """The sight as the engine settled it, unless keys have changed it since."""
        return self.page.sight if self._asked is self.sight else self.sight

    def look(self, **changes: Any) -> None:
        self.take(replace(self.seen, **changes))

    def seek(self, question: Callable[[Sight, Debugger], Sight]) -> None:
        """Have the engine work out, from the settled sight, where to look next."""
        draw = self.question()
        self.engine.ask(lambda debugger: question(draw(debugger)[1].sight, debugger), self.take)

    def take(self, sight: Sight) -> None:
        self.sight = replace(sight, follows=False)
        self.ask_again()

    def render_line(self, y: int) -> Strip:
        page = self.page
        line = page.lines[y].copy() if y < len(page.lines) else Text()
        if self.has_focus:
            for at, columns, element in page.cells:
                if at == y and element == page.sight.cursor:
                    line.stylize("not dim reverse", columns.start, columns.stop)
        return self.strip(line)

    def _shift(self, cursor: int, top: int = 0) -> None:
        seen, last = self.seen, self.page.count - 1
        if last >= 0 and seen.subject:
            self.look(cursor=max(min(seen.cursor + cursor, last), 0), top=max(seen.top + top, 0))

    def action_move(self, elements: int, rows: int) -> None:
        self._shift(elements + rows * self.page.columns)

    def _scroll_rows(self, rows: int) -> None:
        self._shift(rows * self.page.columns, rows * self.page.columns)

    def action_page(self, direction: int) -> None:
        self._scroll_rows(direction * max(self.size.height - 1, 1))

    def action_edge(self, end: int) -> None:
        self._shift(self.page.count * (1 if end else -1))

    def action_follow(self) -> None:
        self.sight = Sight()
        self.ask_again()

    def action_on_element(self, command: str) -> None:
        self.engine.run(partial(self._command_on, command, self.question()))

    @staticmethod
    def _command_on(command: str, draw: Question[tuple[Sight, Page]], debugger: Debugger) -> str:
        if element := draw(debugger)[1].element:
            return f"{command} {element}"
        raise CommandError("no variable in scope points at these bytes")

    def on_click(self, event: events.Click) -> None:
        for y, columns, element in self.page.cells:
            if y == event.y and event.x in columns:
                self.look(cursor=element)
                if event.chain == 2:
                    self.action_on_element("why")

    def on_mouse_scroll_down(self) -> None:
        self._scroll_rows(WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self._scroll_rows(-WHEEL_ROWS)
