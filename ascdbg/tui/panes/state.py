"""The panes that show a view of `ascdbg.views`, as `info` does."""

from __future__ import annotations

import inspect
from dataclasses import dataclass
from functools import partial

from textual.message import Message

from ascdbg.commands.inspecting import backtrace
from ascdbg.debugger.debugger import Debugger
from ascdbg.tui.engine import Engine, Question
from ascdbg.tui.panes.rows import RowsPane, wrapped
from ascdbg.views import VIEWS, Row, View

_LENGTHS = (32, 16, 8, 6, 4, 3, 2, 1)
"""How many entries of each list to try, until the view fits its pane."""
_TENSOR_COMMAND = "info tensors "


def _stack(debugger: Debugger) -> list[Row]:
    lines = backtrace(debugger, "").text.split()
    return [Row(line, f"frame {number}") for number, line in enumerate(lines)]


_PANES: dict[str, tuple[View, str]] = {
    "Pipes": (
        VIEWS["pipes"],
        "The queue of each pipe of the focused core, head first, and what a blocked head waits "
        "for. `line 25 #3` is the fourth pass over line 25. Enter goes to where it was issued.",
    ),
    "Cores": (
        VIEWS["cores"],
        "Every core of the launch: its line, and its pipes that are ready (▶) or blocked (■). "
        "Enter focuses a core.",
    ),
    "Instruction": (
        VIEWS["instruction"],
        "The instruction stopped on, or else the last one issued, with the bytes of each burst "
        "or repeat. GM and UB highlight those bytes.",
    ),
    "Registers": (
        VIEWS["registers"],
        "The focused core's registers, field by field. * marks what the last move changed, and ◂ "
        "what the instruction stopped on was issued with.",
    ),
    "Mutexes": (
        VIEWS["mutex"],
        "Each mutex id in use: its holder, then its waiters in the order of granting.",
    ),
    "Flags": (VIEWS["flags"], "The ledger of each flag: the Nth wait consumes the Nth set."),
    "Queues": (VIEWS["queues"], "The slots of each TQue: their state, and who holds them."),
    "DCache": (
        VIEWS["dcache"],
        "The scalar unit's cached lines. A dirty line holds stores that memory lacks; a stale one "
        "is older than memory.",
    ),
    "Buffers": (VIEWS["ub"], "A map of local memory: buffers, queue slots and free space."),
    "Locals": (VIEWS["locals"], "The variables of the selected frame. Enter prints one."),
    "Tensors": (VIEWS["tensors"], "Every tensor in scope. Enter opens one as a grid."),
    "Stack": (_stack, "The focused core's calls, innermost first. Enter selects a frame."),
    "Launches": (VIEWS["launches"], "The kernel launches so far. Enter goes to the start of one."),
    "Findings": (
        VIEWS["findings"],
        "What the checks have found so far. Enter goes to a finding, or to either of its sides.",
    ),
    "Breakpoints": (
        VIEWS["breakpoints"],
        "Breakpoints and watchpoints. Enter turns one off or on.",
    ),
    "Bookmarks": (VIEWS["bookmarks"], "Points named with `bookmark NAME NOTE`. Enter goes to one."),
}


def _fitted(view: View, width: int, height: int, debugger: Debugger) -> list[Row]:
    if "most" not in inspect.signature(view).parameters:
        return view(debugger)
    for most in _LENGTHS:
        rows: list[Row] = view(debugger, most=most)  # type: ignore[call-arg]
        if len(rows) <= height and sum(len(wrapped(row.text, width)) for row in rows) <= height:
            break
    return rows


class StatePane(RowsPane):
    @dataclass
    class TensorChosen(Message):
        name: str

    def __init__(self, engine: Engine, title: str) -> None:
        self._view, about = _PANES[title]
        super().__init__(engine, title, about)
        self.is_blank = True

    def question(self) -> Question[list[Row]]:
        width, height = self.outer_size
        return partial(_fitted, self._view, max(width - 1, 20), height)

    def show(self, rows: list[Row]) -> None:
        self.set_rows(rows)
        if not self.has_focus:
            self._follow()
        if self.is_blank and self.top_of(len(rows)) > 1:
            self.is_blank = False
            self.post_message(self.Reshaped())

    def _follow(self) -> None:
        """Keep in sight what is selected or has changed; of the variables, the newest."""
        marks = (n for n, row in enumerate(self.rows) if row.text.plain.lstrip()[:1] in (">", "*"))
        self.scroll_to_line(0)
        self.put_cursor(next(marks, len(self.rows) if self.title == "Locals" else 0))

    def resized(self) -> None:
        self.ask_again()

    def action_choose(self) -> None:
        command = (self.rows[self.cursor].command if self.rows else None) or ""
        if command.startswith(_TENSOR_COMMAND):
            self.post_message(self.TensorChosen(command.removeprefix(_TENSOR_COMMAND)))
        else:
            super().action_choose()
