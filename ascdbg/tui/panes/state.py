"""The panes that show a view of `ascdbg.views`, as `info` does."""

from __future__ import annotations

import inspect
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from ascdbg.commands.inspecting import backtrace
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.worker import Question
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes.rows import RowsPane, lines_of
from ascdbg.views import VIEWS, Row, View
from ascdbg.views.flags import counters_in_use
from ascdbg.views.rows import QUIET, row
from ascdbg.views.threads import LEGEND as THREADS_LEGEND
from ascdbg.views.trees import CLOSED, OPEN, locals_
from ascdbg.views.vregs import LEGEND, vregs
from emulator.isa.sync import MUTEX_IDS, CrossCoreOperation, FlagOperation, MutexOperation
from emulator.machine.core import FIRST_MUTEX_COUNTER

_LENGTHS = (32, 16, 8, 6, 4, 3, 2, 1, 0)
"""How many entries of each list to try, until the view fits its pane."""
_MOST_WANTED = 60
_FILLERS = {"Pipes": ("Cores", "Instruction"), "Locals": ("Stack",)}
"""What a pane shows in the rows that it has to spare."""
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
    "Threads": (
        VIEWS["threads"],
        "The SIMT threads of the focused core. Those in the same state at the same line share a "
        "row. Enter focuses the first of a row, and steps then follow it.",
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
    "Vregs": (
        VIEWS["vregs"],
        "The vector and mask registers of the current register function, by their variables' "
        "names. Short of room, it shows the lanes around the first marked one. Enter on a name "
        "prints all lanes, and on a row asks `why`.",
    ),
    "Mutexes": (
        VIEWS["mutex"],
        "Each mutex id in use: its holder, then its waiters in the order of granting.",
    ),
    "Flags": (
        VIEWS["flags"],
        "The ledger of each flag: the Nth wait consumes the Nth set. A wait has passed (✓), is "
        "blocked (■) or is still queued (…). Enter goes to where it was issued.",
    ),
    "Queues": (VIEWS["queues"], "The slots of each TQue: their state, and who holds them."),
    "DCache": (
        VIEWS["dcache"],
        "The scalar unit's cached lines. A dirty line holds stores that memory lacks; a stale one "
        "is older than memory.",
    ),
    "Buffers": (VIEWS["ub"], "A map of local memory: buffers, queue slots and free space."),
    "Locals": (
        VIEWS["locals"],
        "The variables of the selected frame: plain ones, then structs and `this` as trees, then "
        "template arguments. Enter opens a branch (▸), closes it (▾), or prints a value.",
    ),
    "Displays": (
        VIEWS["displays"],
        "The expressions that `display EXPR` has added, at this stop. `undisplay N` removes one.",
    ),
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


def _height(rows: list[Row], width: int) -> int:
    return sum(len(lines_of(one, width)) for one in rows)


def _fitted(
    title: str, view: View, width: int, height: int, debugger: Debugger
) -> tuple[list[Row], int]:
    """The rows to show, and the height that the view would like."""
    rows = view(debugger)
    wanted = _height(rows[:_MOST_WANTED], width)
    if "most" in inspect.signature(view).parameters:
        for most in _LENGTHS:
            rows = view(debugger, most=most)  # type: ignore[call-arg]
            if len(rows) <= height and _height(rows, width) <= height:
                break
    for other in _FILLERS.get(title, ()):
        if len(rows) + 3 <= height and len(filler := _PANES[other][0](debugger)) > 1:
            longer = [*rows, row((f"─ {other} ".ljust(width, "─"), QUIET)), *filler]
            rows = longer if _height(longer, width) <= height else rows
    return rows, wanted


def synchronisation_in_use(debugger: Debugger) -> str:
    """Which of Mutexes, Flags and Queues says most about this stop."""
    subject, core = debugger.viewpoint.subject, debugger.settle().core(debugger.core)
    if subject and isinstance(subject.op, MutexOperation):
        return "Mutexes"
    if subject and isinstance(subject.op, FlagOperation | CrossCoreOperation):
        return "Flags"
    notes = debugger.timeline.trace(debugger.core, debugger.position).notes
    if notes.get("queue"):
        return "Queues"
    has_mutexes = notes.get("mutex") or any(
        core.promised.get(FIRST_MUTEX_COUNTER + number) for number in range(MUTEX_IDS)
    )
    return "Flags" if counters_in_use(core) and not has_mutexes else "Mutexes"


class StatePane(RowsPane):
    def __init__(self, engine: Engine, title: str) -> None:
        super().__init__(engine, title, _PANES[title][1])

    def view(self) -> View:
        return _PANES[self.title][0]

    def question(self) -> Question[tuple[list[Row], int]] | None:
        width, height = self.room or (0, 0)
        return (
            partial(_fitted, self.title, self.view(), max(width - 1, 20), height) if width else None
        )

    def show(self, answer: tuple[list[Row], int]) -> None:
        rows, wanted = answer
        if rows != self.rows:
            is_first = not self.rows
            self.set_rows(rows)
            if is_first or not self.has_focus:
                self._follow()
        self.want_at_least(wanted)

    def _follow(self) -> None:
        """Keep in sight what is selected or has changed."""
        marks = (n for n, one in enumerate(self.rows) if one.text.plain.lstrip()[:1] in (">", "*"))
        target = next(marks, 0)
        self.scroll_to_line(self.top_of(target) if self.title == "Findings" else 0)
        self.put_cursor(target)

    def action_choose(self) -> None:
        command = (self.rows[self.cursor].command if self.rows else None) or ""
        if command.startswith(_TENSOR_COMMAND):
            self.post_message(self.TensorChosen(command.removeprefix(_TENSOR_COMMAND)))
        else:
            super().action_choose()


def pane_of_function(debugger: Debugger) -> str:
    """The title of the one that shows the inside of a register or SIMT function, if in one."""
    at = debugger.viewpoint
    return "Threads" if at.threads else "Vregs" if at.inside else ""


class ThreadsPane(StatePane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", "Focus this row's first thread (or click it)", "focus"),
        key("right", "neighbour('+')", "Focus the next thread", "thread"),
        key("left", "neighbour('-')", "Focus the previous thread"),
    ]
    legend = THREADS_LEGEND

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Threads")

    def action_neighbour(self, sign: str) -> None:
        self.engine.run(f"thread {sign}")

    def show(self, answer: tuple[list[Row], int]) -> None:
        """Rows split and join as the focus moves, so the cursor goes with it."""
        has_changed = answer[0] != self.rows
        super().show(answer)
        if has_changed:
            self._follow()


class VregsPane(StatePane):
    legend = LEGEND

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Vregs")

    def view(self) -> View:
        width, height = self.room or (0, 0)
        return partial(vregs, height=height, width=max(width - 1, 20))

    def show(self, answer: tuple[list[Row], int]) -> None:
        """Its view fills any height."""
        super().show((answer[0], _MOST_WANTED))


class LocalsPane(StatePane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key(
            "enter,space",
            "choose",
            "Open or close a branch, or print a value (or click it)",
            "open",
        ),
        key("right", f"unfold({CLOSED!r})", "Open a branch"),
        key("left", f"unfold({OPEN!r})", "Close a branch"),
        key("equals_sign", "run('print')", "Print it"),
        key("plus", "run('display')", "Show it at every stop (`display`)", "display"),
    ]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Locals")
        self._toggled = frozenset[str]()

    def view(self) -> View:
        return partial(locals_, toggled=self._toggled)

    def _follow(self) -> None:
        """Keep the newest plain variable in sight. They come first."""
        trees = (n for n, one in enumerate(self.rows) if one.text.plain[:1] in (OPEN, "─"))
        self.scroll_to_line(0)
        self.put_cursor(next(trees, len(self.rows)) - 1)

    def action_choose(self) -> None:
        if self.rows and (branch := self.rows[self.cursor].branch):
            self._toggled ^= {branch}
            self.ask_again()
        else:
            super().action_choose()

    def action_unfold(self, sign: str) -> None:
        if self.rows and self.rows[self.cursor].text.plain.lstrip().startswith(sign):
            self.action_choose()

    def action_run(self, verb: str) -> None:
        command = (self.rows[self.cursor].command if self.rows else None) or ""
        if command.startswith("print "):
            self.engine.run(command.replace("print", verb, 1))
