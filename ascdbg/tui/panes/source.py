"""The Source pane."""

from __future__ import annotations

from collections import defaultdict
from functools import lru_cache, partial
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from pygments.token import Token, _TokenType
from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import BindingType

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.locations import location
from ascdbg.debugger.sources import resolve_line
from ascdbg.debugger.worker import Question
from ascdbg.reports import SEVERITY_STYLES
from ascdbg.text import safe
from ascdbg.tui.engine import Engine
from ascdbg.tui.keys import key
from ascdbg.tui.panes.rows import RowsPane
from ascdbg.views import Row
from ascdbg.views.pipes import scalar_site
from emulator.machine.findings import FindingSite
from emulator.machine.profiles import Pipe
from emulator.machine.sites import KERNEL_EXIT

ABOUT = """\
The kernel, as the focused core runs it. The scalar unit only issues instructions, so it is
usually ahead of the pipes: a pipe's name in the margin marks the line at the head of its queue,
in red while it is blocked."""

_TOKEN_STYLES = {
    Token.Comment: "italic bright_black",
    Token.Comment.Preproc: "magenta",
    Token.Keyword: "magenta",
    Token.Keyword.Type: "cyan",
    Token.Operator.Word: "magenta",
    Token.Name.Builtin: "cyan",
    Token.Name.Class: "bold yellow",
    Token.Name.Decorator: "yellow",
    Token.Name.Function: "bold blue",
    Token.Literal.Number: "yellow",
    Token.Literal.String: "green",
}
_PIPE_CELLS = 5
_MOST_REMARKS = 2
MAX_HIGHLIGHTED = 1 << 20
"""Characters. A longer file is shown plain."""


class Listing(Struct, frozen=True):
    file: str
    rows: list[Row]
    line: int
    visit: tuple[int, ...]
    """Differs after every move, and brings the cursor back to `line`."""
    caption: str
    pipes: dict[int, list[tuple[str, bool]]]
    """By line: the pipes that are there, and whether each is blocked."""
    breakpoints: dict[int, bool]
    findings: dict[int, str]
    files: list[str]
    remarks: list[tuple[FindingSite, str]]
    """The sites in this file of the finding stopped on, each with its style."""


def _style_of(token: _TokenType) -> str:
    return next((_TOKEN_STYLES[one] for one in token.split()[::-1] if one in _TOKEN_STYLES), "")


@lru_cache(maxsize=16)
def highlighted(source: str, is_python: bool, is_coloured: bool) -> list[Row]:
    source = safe(source).removesuffix("\n")
    if len(source) > MAX_HIGHLIGHTED or not is_coloured:
        return [Row(Text(line)) for line in source.split("\n")]
    from pygments.lexers import get_lexer_by_name

    lexer = get_lexer_by_name("python" if is_python else "cpp", stripnl=False)
    lines, tokens = [Text()], list(lexer.get_tokens(source + "\n"))
    for (token, value), (_, following) in zip(tokens, [*tokens[1:], (Token, "")], strict=True):
        style = "blue" if token is Token.Name and following[:1] == "(" else _style_of(token)
        first, *others = value.split("\n")
        lines[-1].append(first, style)
        lines += [Text().append(other, style) for other in others]
    return [Row(line) for line in lines[:-1]]


def listing_of(
    chosen: tuple[str, tuple[int, ...]] | None, is_coloured: bool, debugger: Debugger
) -> Listing:
    """`chosen` is another file that the user turned to, until the next move."""
    site, recording = location(debugger).site, debugger.recording
    visit = (*debugger.stop.order, debugger.core, debugger.frame, site.line)
    file = chosen[0] if chosen and chosen[1] == visit else site.file
    timeline, pipes = debugger.settle(), defaultdict(list)
    core = timeline.core(debugger.core)
    scalar = scalar_site(debugger, core)
    if scalar and scalar.file == file and not core.queues[Pipe.S]:
        pipes[scalar.line].append(("S", False))
    for pipe in Pipe:
        queue = core.queues[pipe]
        if (at := debugger.viewpoint).inside and at.subject and at.subject.op.pipe is pipe:
            if (running := at.stack()[0].site).file == file:
                pipes[running.line].append((pipe.name, False))
        elif queue and queue[0].site.file == file and queue[0].site.api != KERNEL_EXIT:
            pipes[queue[0].site.line].append((pipe.name, not queue[0].op.ready(core, queue[0])))
    settings = [one.settings for one in debugger.breakpoints.values()]
    settings.sort(key=lambda one: one.enabled)
    findings = sorted(recording.findings.values(), key=lambda one: one.severity == "error")
    function = f" · {site.function}" if site.function and file == site.file else ""
    missing = [Row(Text("the source of this file could not be read", "dim"))]
    source = debugger.source(file)
    return Listing(
        file,
        highlighted(source, file.endswith(".py"), is_coloured) if source else missing,
        site.line if file == site.file else 0,
        visit,
        safe(Path(file).name + function),
        dict(pipes),
        {one.line[1]: one.enabled for one in settings if one.line and one.line[0] == file},
        {at.line: one.severity for one in findings for at in one.sites if at.file == file},
        list(recording.sources),
        [
            (at, SEVERITY_STYLES[finding.severity])
            for finding in filter(None, [debugger.stop.finding])
            for at in finding.sites
            if at.file == file
        ],
    )


def _remarked(listing: Listing) -> list[Row]:
    """Each site is underlined, and its label stands below its line."""
    rows, said = list(listing.rows), defaultdict[int, set[str]](set)
    for site, style in listing.remarks:
        labels = said[site.line]
        if 0 < site.line <= len(rows) and site.label not in labels and len(labels) < _MOST_REMARKS:
            labels.add(site.label)
            text, code = rows[site.line - 1].text.copy(), listing.rows[site.line - 1].text.plain
            indent = code[: len(code) - len(code.lstrip())]
            start, end = site.columns or (len(indent), len(code))
            text.stylize("underline", max(start, 0), min(end, len(code)))
            if site.label:
                text.append(f"\n{indent}└ {safe(site.label)}", style)
            rows[site.line - 1] = Row(text)
    return rows


def _place(debugger: Debugger, file: str, line: int) -> str:
    names = [Path(one).name for one in debugger.recording.sources]
    return f"{Path(file).name if names.count(Path(file).name) == 1 else file}:{line}"


def _toggle(file: str, line: int, debugger: Debugger) -> str:
    place = resolve_line(debugger, file, line)[:2]
    numbers = [str(n) for n, one in debugger.breakpoints.items() if one.settings.line == place]
    return f"delete {' '.join(numbers)}" if numbers else f"break {_place(debugger, file, line)}"


class SourcePane(RowsPane):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("b,f9", "break", "Set or clear a breakpoint (or click the margin)", "break"),
        key("t,enter", "run_to", "Run to the cursor (`until`)", "to cursor"),
        key("slash", "search", "Search; an empty search finds the next"),
        key("g", "go_to", "Put the cursor on a line"),
        key("full_stop", "return", "Put the cursor back where the debugger is"),
        key("m", "turn_file", "Show the next source file"),
    ]
    legend: ClassVar[dict[str, str]] = {
        "▶": "Where the debugger stopped",
        "S V MTE2…": "Where each pipe is; … means blocked",
        "● ○": "A breakpoint, and a disabled one",
        "!": "A finding points here",
    }

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine, "Source", ABOUT)
        self.listing: Listing | None = None
        self._chosen: tuple[str, tuple[int, ...]] | None = None
        self._sought = ""
        self.wanted_columns = 0
        """For the longest line so far. Never shrinking keeps the boxes still."""
        self._is_coloured = False
        self.set_rows([Row(Text("Running the program up to its first kernel…", "dim"))])

    def question(self) -> Question[Listing]:
        return partial(listing_of, self._chosen, self._is_coloured)

    def colour(self) -> None:
        """A lexer takes long to build, so the first frame does without."""
        if not self._is_coloured:
            self._is_coloured = True
            self.ask_again()

    def show(self, listing: Listing) -> None:
        old, self.listing = self.listing, listing
        if old is None or old.rows is not listing.rows or old.remarks != listing.remarks:
            self.margin = _PIPE_CELLS + len(str(len(listing.rows))) + 4
            self.set_rows(_remarked(listing))
            longest = max(cell_len(one.text.plain.expandtabs(4)) for one in listing.rows)
            if (columns := self.margin + longest + 1) > self.wanted_columns:
                self.wanted_columns = columns
                self.post_message(self.Reshaped())
        if old is None or (old.visit, old.file) != (listing.visit, listing.file):
            self.cursor = max(min(listing.line, len(self.rows)) - 1, 0)
            self.resized()
        self.set_caption(listing.caption)
        self.refresh()

    def show_refusal(self, message: str) -> None:
        self.listing = None
        super().show_refusal(message)

    def resized(self) -> None:
        self.reveal(self.cursor, context=max(self.size.height // 5, 1))

    def tint(self, row: int) -> str:
        is_here = self.listing and row + 1 == self.listing.line
        return "pane--here" if is_here else super().tint(row)

    def decorate(self, row: int, part: int, text: Text) -> Text:
        listing, line = self.listing, row + 1
        if listing is None:
            return text
        if part:
            return Text.assemble(" " * self.margin, text)
        pipes = [
            one for one in listing.pipes.get(line, []) if (one[0], line) != ("S", listing.line)
        ]
        names = [Text(name + "…" * waits, "red" if waits else "green") for name, waits in pipes]
        if line in listing.breakpoints:
            mark = Text("●" if listing.breakpoints[line] else "○", "red")
        else:
            mark = Text(" ")
        severity = listing.findings.get(line)
        is_cursor = row == self.cursor and self.has_focus
        decorated = Text.assemble(
            Text(" " * (_PIPE_CELLS - (names[0].cell_len if names else 0))),
            *names[:1],
            mark,
            (f"{line:>{self.margin - _PIPE_CELLS - 4}}", "bold reverse" if is_cursor else "dim"),
            ("!", SEVERITY_STYLES[severity]) if severity else " ",
            ("▶ ", "bold yellow") if line == listing.line else "  ",
            text,
        )
        if names[1:]:
            others = Text.assemble("  ◀ ", Text(" ").join(names[1:]))
            decorated.truncate(self.size.width - 1 - others.cell_len, overflow="ellipsis")
            decorated.append_text(others)
        return decorated

    def clicked(self, event: events.Click) -> None:
        if event.x < self.margin:
            self.action_break()

    def action_break(self) -> None:
        if self.listing:
            self.engine.run(partial(_toggle, self.listing.file, self.cursor + 1))

    def action_run_to(self) -> None:
        if self.listing:
            file, line = self.listing.file, self.cursor + 1
            self.engine.run(lambda debugger: f"until {_place(debugger, file, line)}")

    def action_return(self) -> None:
        self._chosen = self.listing = None
        self.scroll_to_line(0)  # The stop then comes to the middle.
        self.ask_again()

    def action_turn_file(self) -> None:
        if (listing := self.listing) and listing.file in listing.files:
            following = listing.files[(listing.files.index(listing.file) + 1) % len(listing.files)]
            self._chosen = following, listing.visit
            self.ask_again()

    def action_go_to(self) -> None:
        def go(text: str) -> None:
            if text.isdecimal() and len(text) < 10:
                self.put_cursor(int(text) - 1)
                self.resized()
            elif text:
                self.complain(f"`{text}` is no line number")

        self.inquire("line", f"1 to {len(self.rows)}", go)

    def action_search(self) -> None:
        def search(text: str) -> None:
            self._sought = text.lower() or self._sought
            order = [*range(self.cursor + 1, len(self.rows)), *range(self.cursor + 1)]
            found = (row for row in order if self._sought in self.rows[row].text.plain.lower())
            if (row := next(found, None)) is None:
                self.complain(f"`{self._sought}` is not in this file")
            else:
                self.put_cursor(row)
                self.resized()

        self.inquire("search", self._sought or "text in this file", search)
