"""What the command palette offers: every command, pane and window action."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import ClassVar

from textual.app import App
from textual.binding import BindingType
from textual.command import CommandList, CommandPalette, DiscoveryHit, Hit, Hits, Provider
from textual.content import Content

from ascdbg.commands import COMMANDS
from ascdbg.tui.engine import Engine
from ascdbg.tui.prompt import Prompt
from ascdbg.tui.workspace import Workspace

_LINES_PER_ENTRY = 2
_ACTIONS = {
    "toggle_theme": ("Theme: light or dark", "T"),
    "maximise": ("Maximise or restore the pane", "z"),
    "reset_layout": ("Reset the sizes of the boxes", "R"),
    "help": ("Keys and help for the pane", "?"),
}


Entry = tuple[str, str, Callable[[], object]]
"""A title, its help, and what choosing it does."""


def entries(
    app: App[None], engine: Engine, prompt: Prompt, workspace: Workspace
) -> Iterator[Entry]:
    for one in COMMANDS.values():
        words = one.usage.split()
        if words[1:] and not words[1].startswith("["):
            start = "x/" if one.name == "x" else f"{one.name} "
            yield one.name, f"{one.usage}: {one.summary}", partial(prompt.open, start)
        else:
            yield one.name, one.summary, partial(engine.run, one.name, typed=True)
    for title, pane in workspace.panes.items():
        about = " ".join(pane.about.split()).partition(". ")[0]
        yield f"Show {title}", about, partial(workspace.go_to, pane)
    for action, (title, key) in _ACTIONS.items():
        yield title, f"Also the key {key}", partial(app.run_action, action)


class Everything(Provider):
    entries: ClassVar[list[Entry]]

    async def discover(self) -> Hits:
        for title, about, run in self.entries:
            yield DiscoveryHit(Content(title), run, title, _literal(about))

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for title, about, run in self.entries:
            if score := matcher.match(title):
                exact = 10 * (query.lower() in (title.lower(), title.lower().removeprefix("show ")))
                yield Hit(score + exact, matcher.highlight(title), run, title, _literal(about))


class Palette(CommandPalette):
    """Textual's own paging raises KeyError while the list is still being filled."""

    BINDINGS: ClassVar[list[BindingType]] = [("pagedown", "page(1)"), ("pageup", "page(-1)")]

    def __init__(self, offered: Iterable[Entry]) -> None:
        class Offered(Everything):  # Textual takes a class, and makes the provider itself.
            entries: ClassVar[list[Entry]] = list(offered)

        super().__init__([Offered], id="--command-palette")

    def action_page(self, direction: int) -> None:
        entries = self.query_one(CommandList)
        page = max(entries.size.height // _LINES_PER_ENTRY, 1)
        entries.highlighted = max((entries.highlighted or 0) + direction * page, 0)


def _literal(text: str) -> str:
    """The palette reads help as markup."""
    return text.replace("[", "\\[")
