"""The Timeline pane."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Size
from textual.strip import Strip

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.worker import Question
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes.base import Pane
from ascdbg.tui.panes.rows import lines_of
from ascdbg.views import Row
from ascdbg.views.timeline import LABEL_WIDTH, Chart, chart, chart_rows

ABOUT = """\
Logical time, left to right: a lane for each pipe of the focused core, or for each core when \
zoomed far out or while that core is idle. Click or drag to travel; the wheel zooms."""
_CLOSEST = -2
"""A zoom of N puts 2 ** N ticks in a column."""
_MOST_LANES = 8


def _draw(
    zoom: int, by_core: bool, first: int | None, size: Size, debugger: Debugger
) -> tuple[Chart, list[Row], int]:
    """Unless `first` holds it still, the window turns a half at a time as the tick leaves it."""
    columns, ticks = size.width - LABEL_WIDTH, debugger.recording.ticks
    length = max(min(int(columns * 2.0**zoom), ticks), 1)
    if first is None:
        half = max(length // 2, 1)
        first = max(min((debugger.tick - half // 2) // half * half, ticks - length), 0) + 1
    lanes = max(size.height - 1, 1)
    made = chart(debugger, first, first + length - 1, columns, by_core=by_core, most_lanes=lanes)
    if first <= ticks and not made.by_core and not any(any(lane.cells) for lane in made.lanes):
        made = chart(debugger, first, made.last, columns, by_core=True, most_lanes=lanes)
    return made, [Row(lines_of(one, size.width)[0], one.command) for one in chart_rows(made)], ticks


class TimelinePane(Pane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("left", "travel(-1)", "Back by a column", "earlier"),
        key("right", "travel(1)", "On by a column", "later"),
        key("pageup", "travel(-32)", "Back by 32 columns"),
        key("pagedown", "travel(32)", "On by 32 columns"),
        key("home", "app.command('goto start')", "To the start (`goto start`)"),
        key("end", "app.command('goto end')", "To the end (`goto end`)"),
        key("plus,equals_sign", "zoom(-1)", "Zoom in", "in"),
        key("minus", "zoom(1)", "Zoom out", "out"),
        key("a", "toggle_lanes", "A lane for each core, or for each pipe", "all cores"),
    ]
    legend: ClassVar[dict[str, str]] = {
        "▼": "The current tick",
        "█ ·": "A pipe works; the scalar unit issues an instruction",
        "↑ ↓": "A set or an unlock; a wait or a lock goes through",
        "─╮": "The nearest link from a set to its wait, or an unlock to a lock",
        "░": "A pipe is stalled",
        "● ◆ !": "A breakpoint, a bookmark, a finding",
    }

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Timeline", ABOUT)
        self.chart: Chart | None = None
        self.wanted_rows = 6  # A vector core's pipes, the ruler and the link.
        self._rows: list[Row] = []
        self._zoom, self._by_core, self._ticks = 0, False, 0
        self._held: Chart | None = None
        """While dragging: the chart that was under the mouse when it began."""
        self._wanted: int | None = None
        self._is_travelling = False

    def question(self) -> Question[tuple[Chart, list[Row], int]] | None:
        if self.room is None or self.room.width <= LABEL_WIDTH:
            return None
        first = self._held.first if self._held else None
        return partial(_draw, self._zoom, self._by_core, first, self.room)

    def show(self, answer: tuple[Chart, list[Row], int]) -> None:
        made, self._rows, self._ticks = answer
        self.chart = made
        lanes = "all cores" if made.by_core else f"core {made.lanes[0].core}"
        legend = "█ work ↑ set ↓ wait ░ stall"
        self.set_caption(f"{legend} · {lanes} · ticks {made.first:,}-{made.last:,}")
        self.want(min(made.cores, _MOST_LANES) + 1 if made.by_core else len(made.lanes) + 2)
        self.refresh()

    def show_refusal(self, message: str) -> None:
        self.chart, self._rows = None, [Row(line) for line in Text(message, "red").split()]
        self.refresh()

    def render_line(self, y: int) -> Strip:
        text = self._rows[y].text.copy() if y < len(self._rows) else Text()
        if (made := self.chart) and 0 < y <= len(made.lanes):
            text.set_length(LABEL_WIDTH + made.columns)
            for column in made.span(max(made.now, 1), max(made.now, 1))[:1]:
                tint = self.get_component_rich_style("pane--here").background_style
                text.stylize(tint, LABEL_WIDTH + column, LABEL_WIDTH + column + 1)
        return self.strip(text)

    def action_zoom(self, direction: int) -> None:
        columns = self.chart.columns if self.chart else 1
        widest = max((self._ticks // columns).bit_length(), _CLOSEST)
        self._zoom = max(min(min(self._zoom, widest) + direction, widest), _CLOSEST)
        self.ask_again()

    def action_toggle_lanes(self) -> None:
        self._by_core = not self._by_core
        self.ask_again()

    def action_travel(self, columns: int) -> None:
        if made := self.chart:
            ticks = columns * max((made.last - made.first + 1) // made.columns, 1)
            self.engine.run(lambda debugger: _goto(debugger.tick + ticks, debugger, made))

    def on_mouse_scroll_up(self) -> None:
        self.action_zoom(-1)

    def on_mouse_scroll_down(self) -> None:
        self.action_zoom(1)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        made = self.chart
        if made and event.x >= LABEL_WIDTH and event.y <= len(made.lanes):
            self._held = made
            self.capture_mouse()
            self.ask_again()
            self._drag_to(event.x)
        elif 0 <= event.y < len(self._rows) and (command := self._rows[event.y].command):
            self.engine.run(command)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._drag_to(event.x)

    def on_mouse_up(self) -> None:
        if self._held:
            self._held = None
            self.release_mouse()
            self.ask_again()

    def _drag_to(self, x: int) -> None:
        """One move at a time: those that the mouse has passed meanwhile are dropped."""
        if made := self._held:
            self._wanted = made.tick_of(max(min(x - LABEL_WIDTH, made.columns - 1), 0))
            if self.engine.is_idle or not self._is_travelling:
                self._travel_on()

    def _travel_on(self, reply: object = None) -> None:
        tick, self._wanted = self._wanted, None
        self._is_travelling = tick is not None
        if tick is not None and (made := self.chart):
            self.engine.run(lambda debugger: _goto(tick, debugger, made), then=self._travel_on)


def _goto(tick: int, debugger: Debugger, made: Chart) -> str:
    """Pipe lanes belong to one core, so travelling along them keeps it in focus."""
    return f"goto {max(tick, 0)}{'' if made.by_core else f' on core {debugger.core}'}"
