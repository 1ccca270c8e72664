"""The line at the bottom: commands, and the short questions that panes ask."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import ClassVar

from msgspec import Struct
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Static

from ascdbg.commands.completion import Vocabulary, completions
from ascdbg.commands.table import MAX_COMMAND
from ascdbg.text import safe
from ascdbg.tui.keys import key

_LABEL = "(ascdbg)"
_IDLE_HINT = "press : to type a command, ? for help"


class Inquiry(Struct, frozen=True):
    label: str
    hint: str
    then: Callable[[str], None]


class Prompt(Input):
    DEFAULT_CSS = """
    Prompt, Prompt:focus { width: 1fr; background: transparent; background-tint: transparent; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "submit", "Run the command; on an empty line, repeat a move", "run"),
        key("tab", "complete", "Complete a command, API, variable or file", "complete"),
        key("up", "recall(-1)", "The previous command", "history"),
        key("down", "recall(1)", "The next command"),
        key("pageup", "app.scroll_console(-1)", "Scroll the console up", "scroll"),
        key("pagedown", "app.scroll_console(1)", "Scroll the console down"),
        key("escape", "app.back", "Return to the panes", "panes"),
        key("ctrl+d", "delete_or_quit", "Delete a character; on an empty line, quit"),
    ]
    title = "the prompt"
    about = """\
Commands follow gdb: `break`, `watch`, `continue`, `print`, `x`, `info`, `reverse-continue`. A \
unique prefix is enough. `help` lists them all, and `help why` explains one."""
    legend: ClassVar[dict[str, str]] = {}

    def __init__(self, enter: Callable[[str], None], offer: Callable[[list[str]], None]) -> None:
        """`offer` shows the choices of an ambiguous completion."""
        super().__init__(
            placeholder=_IDLE_HINT, select_on_focus=False, compact=True, max_length=MAX_COMMAND
        )
        self._enter, self._offer = enter, offer
        self.cursor_blink = False
        self.vocabulary = Vocabulary()
        self.label = Static(_LABEL, markup=False)
        self.inquiry: Inquiry | None = None
        self._history: list[str] = []
        self._recalled, self._draft = 0, ""

    def open(self, text: str | None = None, inquiry: Inquiry | None = None) -> None:
        self.inquiry = inquiry
        self.label.update(inquiry.label if inquiry else _LABEL)
        self.placeholder = inquiry.hint if inquiry else "Tab completes; `help` lists the commands"
        if text is not None:
            self._put(text)
        self.screen.set_focus(self)

    def on_blur(self) -> None:
        if self.screen.focused is not self:
            if self.inquiry:
                self.inquiry = None
                self.clear()
            self.label.update(_LABEL)
            self.placeholder = _IDLE_HINT

    def type_in(self, character: str) -> None:
        if self.value or self.inquiry or character not in ":?":
            self.replace(character, *self.selection)
        elif character == "?":
            self.call_next(self.app.run_action, "help")

    async def action_submit(self) -> None:
        line, inquiry = self.value.strip(), self.inquiry
        self.clear()
        if inquiry:
            await self.app.run_action("back")
            inquiry.then(line)
            return
        if line and [line] != self._history[-1:]:
            self._history.append(line)
        self._recalled = len(self._history)
        self._enter(line)

    async def action_delete_or_quit(self) -> None:
        if self.value:
            self.action_delete_right()
        else:
            await self.app.run_action("quit")

    def replace(self, text: str, start: int, end: int) -> None:
        """Pasted text comes this way too, and may hold escape sequences."""
        super().replace(safe(text).replace("\t", " "), start, end)

    def action_recall(self, direction: int) -> None:
        if self._recalled == len(self._history):
            self._draft = self.value
        self._recalled = min(max(self._recalled + direction, 0), len(self._history))
        self._put([*self._history, self._draft][self._recalled])

    def action_complete(self) -> None:
        lead = "print " if self.inquiry else ""
        start, choices = completions(lead + self.value[: self.cursor_position], self.vocabulary)
        start -= len(lead)
        word = os.path.commonprefix(choices)  # noqa: RUF071 - these are words
        if len(choices) == 1 and not self.value[:start].strip() and not self.inquiry:
            word += "/" if word == "x" else " "
        if len(word) > self.cursor_position - start or len(choices) == 1:
            self.replace(word, start, self.cursor_position)
        if len(choices) > 1:
            self._offer(choices)

    def _put(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(text)


class PromptLine(Horizontal):
    DEFAULT_CSS = """
    PromptLine { height: 1; }
    PromptLine > Static { width: auto; padding: 0 1; color: $text-muted; }
    PromptLine:focus-within { background: $primary 15%; }
    PromptLine:focus-within > Static { color: $primary; text-style: bold; }
    """

    def __init__(self, prompt: Prompt) -> None:
        super().__init__()
        self._prompt = prompt

    def compose(self) -> ComposeResult:
        yield self._prompt.label
        yield self._prompt
