"""A box that shows one of its panes, and has their titles as tabs in its border."""

from __future__ import annotations

from dataclasses import dataclass

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.message import Message
from textual.widget import Widget

from ascdbg.tui.panes.base import Pane

_SEPARATOR = " · "
_TITLE_STARTS = 3
"""The corner, a dash and a space come before a border's title."""


class Deck(Widget):
    DEFAULT_CSS = """
    Deck {
        position: absolute;
        border: round $foreground 25%;
        border-title-color: $foreground;
        border-subtitle-color: $foreground 65%;
    }
    Deck:focus-within { border: round $primary; border-title-color: $primary; }
    Deck:focus-within:nocolor { border: heavy $primary; }
    """

    @dataclass
    class Chosen(Message):
        pane: Pane

    def __init__(self, digit: str, *panes: Pane) -> None:
        super().__init__()
        self.digit, self.panes, self.pane = digit, panes, panes[0]
        self._tabs: list[tuple[range, Pane]] = []
        self._rows = 1

    def compose(self) -> ComposeResult:
        yield self.pane

    def turn_to(self, pane: Pane) -> None:
        """A pane is mounted when it is first needed."""
        if pane is not self.pane:
            self.pane.display = False
            self.pane, pane.display = pane, True
            if pane.parent is None:
                self.mount(pane)
            self.retitle()

    def wanted_rows(self) -> int:
        """The box keeps its height until a new pane knows its own."""
        self._rows = self.pane.wanted_rows or self._rows
        return self._rows

    def neighbour(self, direction: int) -> Pane:
        return self.panes[(self.panes.index(self.pane) + direction) % len(self.panes)]

    def retitle(self) -> None:
        shown, room = list(self.panes), (self.outer_size.width or 999) - 2 * _TITLE_STARTS - 2
        while len(_SEPARATOR.join(pane.title for pane in shown)) > room and len(shown) > 1:
            # The first pane names the box, so it goes last.
            shown.remove([pane for pane in shown if pane is not self.pane][-1])
        title, self._tabs = Text.assemble((f"{self.digit} ", "dim")), []
        for pane in shown:
            title.append(_SEPARATOR * (pane is not shown[0]), "dim")
            start = _TITLE_STARTS + title.cell_len
            self._tabs.append((range(start - 1, start + len(pane.title) + 1), pane))
            title.append(pane.title, "bold" if pane is self.pane else "dim")
        self.border_title, self.border_subtitle = title, Text(self.pane.caption)

    def on_resize(self) -> None:
        self.retitle()

    def on_pane_retitled(self) -> None:
        self.retitle()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            x, y = event.screen_offset - self.region.offset
            tabs = (pane for cells, pane in self._tabs if y == 0 and x in cells)
            self.post_message(self.Chosen(next(tabs, self.pane)))
