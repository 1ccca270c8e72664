"""All the boxes: which panes each holds, which are on screen, and which has the focus."""

from __future__ import annotations

from rich.style import Style
from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.geometry import Offset, Region
from textual.widget import Widget

from ascdbg.debugger.worker import Refusal
from ascdbg.text import safe
from ascdbg.tui import layout
from ascdbg.tui.deck import Deck
from ascdbg.tui.engine import Engine
from ascdbg.tui.panes.base import Pane
from ascdbg.tui.panes.console import ConsolePane, StepsPane
from ascdbg.tui.panes.memory import MemoryPane
from ascdbg.tui.panes.output import OutputPane
from ascdbg.tui.panes.source import SourcePane
from ascdbg.tui.panes.state import (
    LocalsPane,
    StatePane,
    ThreadsPane,
    VregsPane,
    pane_of_function,
    synchronisation_in_use,
)
from ascdbg.tui.panes.tensor import TensorPane
from ascdbg.tui.panes.timeline import TimelinePane
from ascdbg.tui.saved_layout import layout_file, load_shares, save_shares

_UB_BESIDE_VREGS = 5


class Workspace(Widget):
    """While some boxes are hidden, its last row lists them all."""

    DEFAULT_CSS = "Workspace { height: 1fr; overflow: hidden hidden; content-align: left bottom; }"
    auto_links = False

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.source, self.timeline = SourcePane(engine), TimelinePane(engine)
        self.console_pane, self.steps = ConsolePane(engine), StepsPane(engine)
        self.gm, self.ub = MemoryPane(engine, is_global=True), MemoryPane(engine, is_global=False)
        self.tensor, self.vregs = TensorPane(engine), VregsPane(engine)

        def state(titles: str) -> list[Pane]:
            return [StatePane(engine, title) for title in titles.split()]

        decks = [
            Deck(layout.SOURCE, self.source),
            Deck(layout.PIPES, *state("Pipes Cores Instruction"), ThreadsPane(engine)),
            Deck(layout.REGISTERS, *state("Registers")),
            Deck(layout.MUTEXES, *state("Mutexes Flags Queues")),
            Deck(layout.DCACHE, *state("DCache")),
            Deck(layout.GM, self.gm, self.tensor, self.vregs),
            Deck(layout.UB, self.ub, *state("Buffers")),
            Deck(layout.LOCALS, LocalsPane(engine), *state("Tensors Stack Displays")),
            Deck(layout.TIMELINE, self.timeline, *state("Launches")),
            Deck(
                layout.CONSOLE,
                self.console_pane,
                self.steps,
                *state("Findings"),
                OutputPane(engine),
                *state("Breakpoints Bookmarks"),
            ),
        ]
        self.decks = {deck.digit: deck for deck in decks}
        self.panes = {pane.title: pane for deck in decks for pane in deck.panes}
        self.current: Pane = self.source
        """The pane that has the focus, or had it before the prompt took it."""
        self.is_maximised = False
        self._second = layout.CONSOLE
        """The box that a small terminal shows beside Source."""
        self._chosen_second = layout.PIPES
        """The one that returns once the console has been read."""
        self._before_function: tuple[Pane, Pane, str] | None = None
        """Inside a function: its pane, and the pane and second box that this took the place of."""
        self._engine = engine
        self._placed: dict[str, Region] = {}
        self._is_revealed = False
        self._shares = load_shares()
        self._arrangement: layout.Arrangement | None = None
        """None while a pane is maximised."""
        self._dragged: tuple[layout.Divider, Offset] | None = None
        """The divider under the mouse when its button went down, and where that was."""

    def compose(self) -> ComposeResult:
        for deck in self.decks.values():
            deck.display = False
            yield deck

    def reveal(self) -> None:
        """Drawing the boxes while they are still empty would only delay the first frame."""
        if not self._is_revealed:
            self._is_revealed = True
            self.call_later(self.rearrange)

    def on_mount(self) -> None:
        self._engine.subscribe(self, synchronisation_in_use, self._follow_synchronisation)
        self._engine.subscribe(self.decks[layout.GM], pane_of_function, self._follow_function)

    def _follow_function(self, title: str | Refusal) -> None:
        """Vregs or Threads comes forward in its function, unless the user is working in its box."""
        if not isinstance(title, str):
            return
        wanted, before = self.panes.get(title), self._before_function
        if wanted is (before[0] if before else None):
            return
        if before:
            (pane, covered, second), self._before_function = before, None
            deck = self.deck_of(pane)
            if deck.pane is pane and self.current is not pane:
                deck.turn_to(covered)
                if self._chosen_second == deck.digit:
                    self._chosen_second = second
        if wanted and self.current not in (deck := self.deck_of(wanted)).panes:
            self._before_function = wanted, deck.pane, self._chosen_second
            self._chosen_second = deck.digit
            deck.turn_to(wanted)
        if self._second != layout.CONSOLE and self.current is self.source:
            self._second = self._chosen_second
        self.rearrange()

    def _follow_synchronisation(self, title: str | Refusal) -> None:
        """Until the user turns to one of that box's panes."""
        deck = self.decks[layout.MUTEXES]
        if isinstance(title, str) and deck.pane.title != title and self.current not in deck.panes:
            deck.turn_to(self.panes[title])
            self.rearrange()

    def deck_of(self, pane: Pane) -> Deck:
        return next(deck for deck in self.decks.values() if pane in deck.panes)

    def glance_at(self, pane: Pane) -> None:
        """Bring a pane on screen, and leave the focus where it is unless that is now hidden."""
        deck, had_focus = self.deck_of(pane), self.screen.focused is self.current
        deck.turn_to(pane)
        if deck.digit not in (layout.SOURCE, *(() if self.is_maximised else self._placed)):
            self._second = deck.digit
        if self.is_maximised and self.deck_of(self.current) is not deck:
            self.is_maximised = False
        self.rearrange()
        if not self.current.is_shown:
            self.current = self.deck_of(self.current).pane if self.is_maximised else self.source
            if had_focus:
                self.screen.set_focus(self.current)

    def go_to(self, pane: Pane) -> None:
        deck = self.deck_of(pane)
        if deck.digit == layout.MUTEXES and pane is not deck.pane:
            self._engine.unsubscribe(self)
        if deck.digit != layout.SOURCE and pane is not self.steps:
            self._chosen_second = deck.digit
        self.current = pane
        self.glance_at(pane)
        self.screen.set_focus(pane)

    def end_glance(self) -> None:
        is_console = self.decks[self._second].pane is self.console_pane
        if is_console and self._second != self._chosen_second:
            self._second = self._chosen_second
            self.rearrange()

    def toggle_maximised(self) -> None:
        self.is_maximised = not self.is_maximised
        self.go_to(self.current)

    def rearrange(self) -> None:
        is_partial = self.is_maximised or not layout.is_wide(self.size)
        size = self.size.with_height(max(self.size.height - is_partial, 0))
        if self.is_maximised:
            self._placed = {self.deck_of(self.current).digit: size.region}
            self._arrangement = None
        else:
            wanted = {d: deck.wanted_rows() + layout.BORDER for d, deck in self.decks.items()}
            if self.current is self.timeline:
                wanted[layout.CONSOLE] = 0
            if self.decks[layout.GM].pane is self.vregs and self.current is not self.ub:
                wanted[layout.UB] = _UB_BESIDE_VREGS
            width = self.source.wanted_columns + layout.BORDER
            self._arrangement = layout.Arrangement(size, self._second, wanted, self._shares, width)
            self._placed = self._arrangement.boxes
        for digit, deck in self.decks.items():
            region = self._placed.get(digit)
            deck.display = self._is_revealed and region is not None
            if region is not None:
                deck.styles.offset = region.x, region.y
                deck.styles.width, deck.styles.height = region.size
            room = None if region is None else region.shrink((1, 1, 1, 1)).size
            for pane in deck.panes:
                pane.set_room(room if pane is deck.pane else None)
        self.refresh()

    def grow(self, is_width: bool, cells: int) -> None:
        """Resizes the current box."""
        box = self.deck_of(self.current).digit
        if move := self._arrangement and self._arrangement.grown(box, is_width, cells):
            self._move(*move)
            self._remember()

    def reset_layout(self) -> None:
        self._shares = {}
        self.rearrange()
        self._remember()

    def _move(self, divider: layout.Divider, at: int) -> None:
        self._shares[divider.name] = divider.allowed(at) / max(divider.extent, 1)
        self.rearrange()

    def _remember(self) -> None:
        try:
            save_shares(self._shares)
        except OSError as error:
            self.app.clear_notifications()
            message = f"The layout cannot be saved in {layout_file()}: {error.strerror}"
            self.notify(safe(message), severity="warning", markup=False)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        point = event.screen_offset - self.region.offset
        dividers = self._arrangement.dividers if self._arrangement else []
        self._dragged = next(((one, point) for one in dividers if one.touches(point)), None)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        """The mouse is captured only once it moves, so that a click on a title still works."""
        if self._dragged and event.button:
            divider, start = self._dragged
            cells = divider.cells_to(event.screen_offset - self.region.offset) - divider.cells_to(
                start
            )
            if cells or self.app.mouse_captured is self:
                self.capture_mouse()
                self._move(divider, divider.at + cells)

    def on_mouse_up(self) -> None:
        self._dragged = None
        if self.app.mouse_captured is self:
            self.release_mouse()
            self._remember()

    def render(self) -> Text:
        text = Text(no_wrap=True)
        if self._is_revealed and len(self._placed) < len(self.decks):
            for digit, deck in self.decks.items():
                if digit != layout.SOURCE or (self.is_maximised and self.size.width > 90):
                    press = Style(meta={"@click": f"app.show_deck({digit!r})"})
                    tone = "bold reverse" if digit in self._placed else ""
                    title = deck.panes[0].title
                    text.append_text(
                        Text.assemble((digit, "blue"), " ", (title, tone), style=press)
                    )
                    text.append(" ")
            text.rstrip()
        return text

    def on_resize(self) -> None:
        self._placed = {}
        self.glance_at(self.current)

    def on_pane_reshaped(self) -> None:
        self.rearrange()

    def on_pane_tensor_chosen(self, message: Pane.TensorChosen) -> None:
        self.tensor.open(message.expression)
        self.go_to(self.tensor)

    def on_deck_chosen(self, message: Deck.Chosen) -> None:
        self.go_to(message.pane)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if isinstance(event.widget, Pane) and event.widget is self.screen.focused:
            self.current = event.widget
