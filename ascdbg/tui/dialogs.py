"""Help, and the questions asked on quitting and before replacing a file."""

from __future__ import annotations

from itertools import count
from pathlib import Path
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ascdbg.commands import Reply
from ascdbg.text import safe
from ascdbg.tui import keys
from ascdbg.tui.engine import Engine

_DIALOG_CSS = """
{name} {{ align: center middle; background: $background 60%; }}
{name} > .dialog {{
    width: {width}; max-width: 100%; height: auto; max-height: 100%;
    padding: 0 1; border: round $primary; background: $surface;
    border-title-style: bold; scrollbar-size-vertical: 1; scrollbar-gutter: stable;
}}
"""
_TWO_COLUMNS = 130
_INVESTIGATIONS = [
    ("Any fault", "`c` runs to the first error, and the Console explains it"),
    (
        "Wrong value",
        "`:expect out golden.npy` goes to what wrote it; `:why out[3]` traces it back to the "
        "input, and Enter goes to a step",
    ),
    ("A hang", "`c` stops on it. Pipes (`2`) and Flags (`4`) show who waits"),
    ("A race", "In the Console (`0`), Enter goes to either side. `:stepi V` tries another order"),
    ("A NaN", "`:break nan`, then `c`"),
]


def _prose(words: str) -> Text:
    text = Text()
    for number, part in enumerate(words.split("`")):
        text.append(part, "cyan" if number % 2 else "")
    return text


def _section(heading: str, rows: list[tuple[str, str]]) -> RenderableType:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="bold blue", width=11)
    table.add_column()
    for names, meaning in rows:
        table.add_row(Text(names), _prose(meaning))
    return Group(Text(f"\n{heading}", "bold"), table)


def _rows(bindings: list[Binding]) -> list[tuple[str, str]]:
    return [(" ".join(keys.key_names(one)), one.tooltip) for one in bindings]


class HelpScreen(ModalScreen[None]):
    DEFAULT_CSS = _DIALOG_CSS.format(name="HelpScreen", width=150)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark,f1,enter", "dismiss")]

    def __init__(
        self, title: str, about: str, legend: dict[str, str], bindings: list[Binding]
    ) -> None:
        super().__init__()
        self._topic, self._about, self._legend, self._own = title, about, legend, bindings

    def compose(self) -> ComposeResult:
        digits = [("1 … 0", "The box with that digit; again for its next pane")]
        own = _section(f"Keys in {self._topic}", _rows(self._own))
        moving = _section("Moving: a capital letter goes backwards", _rows(keys.MOVING))
        window = _section("Everywhere", digits + _rows(keys.WINDOW))
        resizing = _section("Resizing", _rows(keys.RESIZING))
        signs = [_section("Signs", list(self._legend.items()))] * bool(self._legend)
        faults = _section("Finding a fault", _INVESTIGATIONS)
        sections: RenderableType = Group(*signs, own, faults, moving, window, resizing)
        if self.app.size.width >= _TWO_COLUMNS:
            sections = Table.grid(Column(ratio=1), Column(ratio=1), padding=(0, 2), expand=True)
            sections.add_row(Group(*signs, own, window), Group(faults, moving, resizing))
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title = f"Help: {self._topic}"
            dialog.border_subtitle = "↑ ↓ scroll · Esc closes"
            yield Static(Group(_prose(" ".join(self._about.split())), sections))

    def on_click(self) -> None:
        self.dismiss()


class ReplaceScreen(ModalScreen[bool]):
    DEFAULT_CSS = _DIALOG_CSS.format(name="ReplaceScreen", width=68)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y", "dismiss(True)"),
        Binding("n,N,escape", "dismiss(False)"),
    ]

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Replace"
            yield Static(Text(safe(f"{self._path} exists. Replace it?\n")))
            yield Static(
                "[@click=screen.dismiss(True)]y replace[/]   "
                "[@click=screen.dismiss(False)]n keep it[/]"
            )


def unused_name(stem: str) -> str:
    names = (f"{stem}{f'-{number}' * (number > 1)}.ascrec" for number in count(1))
    return next(name for name in names if not Path(name).exists())


class QuitScreen(ModalScreen[str]):
    """Its result is what to print on leaving, or None to stay."""

    DEFAULT_CSS = _DIALOG_CSS.format(name="QuitScreen", width=68)
    DEFAULT_CSS += "QuitScreen Input { margin: 1 0; background: $panel; }"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y,enter", "save"),
        Binding("n,N", "dismiss('')"),
        Binding("escape", "dismiss"),
    ]

    def __init__(self, engine: Engine, stem: str) -> None:
        super().__init__()
        self._engine = engine
        self._file = Input(unused_name(stem), compact=True, select_on_focus=False)
        self._problem = Static()

    def compose(self) -> ComposeResult:
        self._problem.display = False
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Quit"
            yield Static("Save this run first? It keeps your breakpoints and commands too.")
            yield self._file
            yield self._problem
            yield Static(
                "[@click=screen.save]y save[/]   "
                "[@click=screen.dismiss('')]n quit without saving[/]"
                "   Tab rename   [@click=screen.dismiss]Esc stay[/]"
            )

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        self._engine.run(f"save {self._file.value}", then=self._saved)

    def _saved(self, reply: Reply) -> None:
        if not self.is_current:
            return
        if reply.ok:
            self.dismiss(reply.text.plain)
        else:
            self._problem.update(reply.text)
            self._problem.display = True
