"""What every pane has: a title, help, and a standing question to the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ascdbg.debugger.worker import Question, Refusal
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.prompt import Inquiry, Prompt


class Pane(ScrollView, can_focus=True, inherit_bindings=False):
    DEFAULT_CSS = """
    Pane {
        overflow: hidden auto;
        scrollbar-size-vertical: 1;
        scrollbar-background: $background;
        scrollbar-color: $foreground 20%;
        background: $background;
    }
    Pane > .pane--cursor { background: $foreground 8%; }
    Pane:focus > .pane--cursor { background: $primary 28%; }
    Pane > .pane--here { background: $accent 22%; }
    """
    COMPONENT_CLASSES: ClassVar[set[str]] = {"pane--cursor", "pane--here"}
    ALLOW_SELECT = False

    class Retitled(Message):
        pass

    class Reshaped(Message):
        """It needs another amount of room."""

    @dataclass
    class TensorChosen(Message):
        expression: str

    legend: ClassVar[dict[str, str]] = {}
    """For help: what each sign means."""

    def __init__(self, engine: Engine, title: str, about: str) -> None:
        super().__init__()
        self.engine, self.title, self.about = engine, title, about
        self.caption = ""
        """Shown in the lower border."""
        self.room: Size | None = None
        """Its size while it is shown. Asking need not wait until Textual has laid it out."""
        self.wanted_rows = 0

    def question(self) -> Question[Any] | None:
        """What to ask after every command, with the pane's present settings bound into it."""
        return None

    def show(self, answer: Any) -> None: ...

    def show_refusal(self, message: str) -> None: ...

    @property
    def is_shown(self) -> bool:
        return self.room is not None

    def set_room(self, room: Size | None) -> None:
        if room != self.room:
            self.room = room
            self.ask_again()

    def ask_again(self) -> None:
        if self.is_shown and (question := self.question()):
            self.engine.subscribe(self, question, self._answered)
        else:
            self.engine.unsubscribe(self)

    def _answered(self, answer: Any) -> None:
        if isinstance(answer, Refusal):
            self.show_refusal(answer.message)
        else:
            self.show(answer)

    def inquire(self, label: str, hint: str, then: Callable[[str], None]) -> None:
        self.screen.query_one(Prompt).open("", Inquiry(label, hint, then))

    def complain(self, message: str) -> None:
        self.notify(safe(message), severity="warning", markup=False)

    def set_caption(self, caption: str) -> None:
        if caption != self.caption:
            self.caption = caption
            self.post_message(self.Retitled())

    def want(self, rows: int) -> None:
        if rows != self.wanted_rows:
            self.wanted_rows = rows
            self.post_message(self.Reshaped())

    def want_at_least(self, rows: int) -> None:
        """Never shrinking keeps the boxes still while the user steps."""
        self.want(max(rows, self.wanted_rows))

    def strip(self, text: Text, tint: str = "") -> Strip:
        """A full row. `tint` names a component class whose background it gets."""
        style = self.visual_style.rich_style  # Unlike `self.rich_style`, this one is cached.
        if not text and not tint:
            return Strip.blank(self.size.width, style)
        if tint:
            style += Style(bgcolor=self.get_component_rich_style(tint).bgcolor)
        segments = Text().append_text(text).render(self.app.console)
        return Strip(segments).apply_style(style).adjust_cell_length(self.size.width, style)
