"""The app: turns keys into commands for the engine, and its replies into what is on screen."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.screen import Screen

from ascdbg.commands import Reply
from ascdbg.commands.completion import Vocabulary, vocabulary_of
from ascdbg.commands.table import split
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.worker import Refusal
from ascdbg.text import safe
from ascdbg.tui import keys, layout, themes
from ascdbg.tui.deck import Deck
from ascdbg.tui.engine import Engine
from ascdbg.tui.panes.output import printed
from ascdbg.tui.prompt import Prompt, PromptLine
from ascdbg.tui.status import KeyBar, Status, StatusLine, status_of
from ascdbg.tui.workspace import Workspace
from ascdbg.views import Row

PROGRESS_SECONDS = 0.15
SLOW_START_SECONDS = 1
MAX_CHOICES = 60


class MainScreen(Screen[None], inherit_bindings=False):
    """Without Textual's own bindings, which would take Tab and Ctrl+C."""


class DebuggerApp(App[None], inherit_bindings=False):
    TITLE = "ascdbg"
    CSS = """
    CommandPalette > Vertical { width: 100; max-width: 100%; margin-top: 1; }
    CommandPalette #--input { border: round $primary; }
    CommandPalette SearchIcon { display: none; }
    CommandPalette CommandList { border: round $primary; scrollbar-size-vertical: 1; }
    ToastRack { margin-bottom: 3; }
    """
    AUTO_FOCUS = "SourcePane"
    ALLOW_SELECT = False
    COMMAND_PALETTE_BINDING = "ctrl+p"
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.MOVING,
        *keys.WINDOW,
        *keys.RESIZING,
        *keys.DIGITS,
    ]

    def __init__(self, debugger: Debugger, script: list[str]) -> None:
        super().__init__()
        self.animation_level = "none"
        self.engine = Engine(debugger, self)
        self.workspace, self.prompt = Workspace(self.engine), Prompt(self._entered, self._offer)
        self.status_line, self.key_bar = StatusLine(), KeyBar()
        self.failure: str | None = None
        self.crash: Exception | None = None
        self.farewell = ""
        self._script, self._has_begun = script, False
        self._stem = Path(debugger.program or "run").stem
        self._repeated = ""
        self._has_new_steps = False
        self._printed_until = -1
        if debugger.live:
            debugger.live.on_progress = lambda line: self.deliver(partial(self._note, line))
        self.ansi_theme_dark = themes.terminal_colours(themes.DARK)
        self.ansi_theme_light = themes.terminal_colours(themes.LIGHT)
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.theme = themes.preferred().name

    def get_default_screen(self) -> Screen[None]:
        return MainScreen(id="_default")

    def compose(self) -> ComposeResult:
        yield self.status_line
        yield self.workspace
        yield PromptLine(self.prompt)
        yield self.key_bar

    def on_mount(self) -> None:
        self.engine.subscribe(self.status_line, status_of, self._show_status)
        self.engine.subscribe(self.prompt, vocabulary_of, self._take_vocabulary)
        self.engine.subscribe(self, self._new_output, self._show_output)
        for line in self._script:
            self.engine.run(line, typed=True, then=self._obey_quit)
        self.set_interval(PROGRESS_SECONDS, self._show_progress)
        self._show_progress()
        self.call_after_refresh(self.engine.start)

    def on_unmount(self) -> None:
        self.engine.close()

    def _handle_exception(self, error: Exception) -> None:
        """In place of Textual's traceback; `run_tui` reports it."""
        self.crash = self.crash or error
        self.panic()

    # What the engine reports.

    def deliver(self, call: Callable[[], object]) -> None:
        def unless_leaving() -> None:
            if self.is_running and self.workspace.is_attached:
                call()

        with suppress(RuntimeError):  # The event loop has closed.
            self.call_later(unless_leaving)

    def _note(self, line: str) -> None:
        self.workspace.console_pane.append([Row(Text(safe(line), "dim"))])

    def rested(self) -> None:
        self._show_progress()
        if self.workspace.source.size.width:
            self.call_after_refresh(self.workspace.source.colour)

    def began(self, refusal: Refusal | None) -> None:
        self._has_begun = refusal is None
        if refusal:
            self.failure = refusal.message
            self.exit()

    def replied(self, line: str, reply: Reply, rows: list[Row], typed: bool) -> None:
        workspace, stop = self.workspace, reply.stop
        workspace.console_pane.add(line, rows)
        self._has_new_steps = bool(reply.links) and reply.sites is not None
        is_alarm = stop and (stop.finding or stop.details or stop.reason == "error")
        # A row that was chosen in the console's own box leaves its list on screen.
        is_browsing = not typed and workspace.current in workspace.decks[layout.CONSOLE].panes
        if self._has_new_steps:
            workspace.steps.take(line, rows)
            (workspace.glance_at if typed else workspace.go_to)(workspace.steps)
        elif reply.quits:
            self.action_quit()
        elif not reply.ok and not typed and not workspace.console_pane.is_shown:
            self.notify(reply.text.plain, severity="error", markup=False)
        elif is_browsing:
            pass
        elif is_alarm or (typed and not stop) or line.startswith(("print", "x/", "play")):
            workspace.glance_at(workspace.console_pane)
        elif stop:
            workspace.end_glance()

    def ask_to_replace(self, path: Path, answer: Callable[[bool | None], None]) -> None:
        from ascdbg.tui.dialogs import ReplaceScreen

        self.push_screen(ReplaceScreen(path), answer)

    def _obey_quit(self, reply: Reply) -> None:
        if reply.quits:
            self.exit()

    def _show_status(self, status: Status | Refusal) -> None:
        self.workspace.reveal()
        if isinstance(status, Status):
            self.status_line.show(status)
            self.status_line.show_progress("")

    def _take_vocabulary(self, vocabulary: Vocabulary | Refusal) -> None:
        if isinstance(vocabulary, Vocabulary):
            self.prompt.vocabulary = vocabulary

    def _new_output(self, debugger: Debugger) -> Text:
        since, self._printed_until = (
            self._printed_until,
            max(self._printed_until, debugger.position),
        )
        return printed(debugger, since)

    def _show_output(self, text: Text | Refusal) -> None:
        if isinstance(text, Text) and text:
            lines = [Row(Text.assemble(("│ ", "green"), line)) for line in text.split()]
            self.workspace.console_pane.append(lines)

    def _show_progress(self) -> None:
        since, tick = self.engine.busy_since, self.engine.progress()
        seconds = 0.0 if since is None else time.monotonic() - since
        if seconds > SLOW_START_SECONDS:
            self.workspace.reveal()
        if not self._has_begun:
            progress = f"the program, up to its first kernel ({seconds:.0f} s) · q quits"
        elif seconds > PROGRESS_SECONDS:
            progress = f"{f'tick {tick} · ' * bool(tick)}{seconds:.0f} s · Ctrl+C pauses"
        else:
            progress = ""
        self.status_line.show_progress(progress)

    # What widgets report.

    def on_descendant_focus(self) -> None:
        focused = self.workspace.screen.focused
        own = keys.bindings_of(type(focused))
        self.key_bar.show(
            own if focused is self.prompt else [*keys.MOVING, *own, *keys.WINDOW], own
        )

    def _entered(self, line: str) -> None:
        if line:
            self._repeated = ""
            with suppress(CommandError):
                self._repeated = line * split(line)[0].repeats
            self.engine.run(line, typed=True)
        elif self._has_new_steps:
            self.workspace.go_to(self.workspace.steps)
            self.workspace.steps.action_choose()
        elif self._repeated:
            self.engine.run(self._repeated, typed=True)

    def _offer(self, choices: list[str]) -> None:
        shown = "  ".join(choices[:MAX_CHOICES]) + "  …" * (len(choices) > MAX_CHOICES)
        self.workspace.console_pane.add("", [Row(Text(safe(shown), "cyan"))])
        self.workspace.glance_at(self.workspace.console_pane)

    # Keys.

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key) or event.is_forwarded:
            await super().on_event(event)
        elif event.key.startswith("alt+") and event.is_printable and event.character:
            # A terminal sends the same bytes for Alt+X as for Esc and then, quickly, X.
            await self.on_event(events.Key("escape", None))
            await self.on_event(events.Key(event.character, event.character))
        elif self._is_main:
            # Textual routes a key when it arrives, so keys typed ahead would go to the widget
            # that had the focus before the earlier ones took effect.
            await self._press(event)
        else:
            await super().on_event(event)

    @property
    def _is_main(self) -> bool:
        return len(self.screen_stack) == 1

    async def _press(self, event: events.Key) -> None:
        self.app_focus = True
        if self.focused is self.prompt and event.is_printable and event.character:
            self.prompt.type_in(event.character)
        elif active := self.active_bindings.get(event.key):
            await self.run_action(active.binding.action, active.node)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._is_main or action == "pause"

    def action_command(self, line: str) -> None:
        self.engine.run(line)

    def action_turn_core(self, direction: int) -> None:
        def line(debugger: Debugger) -> str:
            cores = debugger.settle().active_cores()
            return f"core {cores[(cores.index(debugger.core) + direction) % len(cores)]}"

        self.engine.run(line)

    def action_pause(self) -> None:
        if self.engine.pause() or not self._is_main:
            return
        if self.focused is self.prompt and self.prompt.value:
            self.prompt.clear()
        else:
            self.notify("Nothing is running. `q` quits.", markup=False)

    def action_show_deck(self, digit: str) -> None:
        deck = self.workspace.decks[digit]
        self.workspace.go_to(deck.neighbour(1) if deck.pane is self.focused else deck.pane)

    @property
    def _deck(self) -> Deck:
        return self.workspace.deck_of(self.workspace.current)

    def action_turn_deck(self, direction: int) -> None:
        decks = list(self.workspace.decks.values())
        self.workspace.go_to(decks[(decks.index(self._deck) + direction) % len(decks)].pane)

    def action_turn_pane(self, direction: int) -> None:
        self.workspace.go_to(self._deck.neighbour(direction))

    def action_maximise(self) -> None:
        self.workspace.toggle_maximised()

    def action_grow(self, is_width: bool, cells: int) -> None:
        self.workspace.grow(is_width, cells)

    def action_reset_layout(self) -> None:
        self.workspace.reset_layout()

    async def action_back(self) -> None:
        workspace = self.workspace
        if self.focused is self.prompt:
            takes_steps = self._has_new_steps and not self.prompt.inquiry
            workspace.go_to(workspace.steps if takes_steps else workspace.current)
        elif workspace.is_maximised:
            workspace.toggle_maximised()
        else:
            workspace.go_to(workspace.source)

    def action_prompt(self) -> None:
        self.prompt.open()

    def action_scroll_console(self, direction: int) -> None:
        pane = self.workspace.decks[layout.CONSOLE].pane
        self.workspace.glance_at(pane)
        pane.action_page(direction)  # type: ignore[attr-defined]

    def action_toggle_theme(self) -> None:
        self.theme = (themes.LIGHT if self.current_theme.dark else themes.DARK).name

    def action_command_palette(self) -> None:
        from ascdbg.tui.palette import Palette, entries

        self.push_screen(Palette(entries(self, self.engine, self.prompt, self.workspace)))

    def action_help(self) -> None:
        from ascdbg.tui.dialogs import HelpScreen

        topic = self.prompt if self.focused is self.prompt else self.workspace.current
        bindings = keys.bindings_of(type(topic))
        self.push_screen(HelpScreen(topic.title, topic.about, topic.legend, bindings))

    def action_quit(self) -> None:  # type: ignore[override]
        from ascdbg.tui.dialogs import QuitScreen

        def leave(farewell: str | None) -> None:
            if farewell is not None:
                self.farewell = farewell
                self.exit()

        self.engine.pause()
        if not self._has_begun or not self.engine.has_unsaved_run:
            self.exit()
        elif self._is_main:
            self.push_screen(QuitScreen(self.engine, self._stem), leave)
