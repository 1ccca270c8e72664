"""The status line and the key bar."""

from __future__ import annotations

from msgspec import Struct
from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from ascdbg import reports
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.locations import activity, location
from ascdbg.debugger.threads import missing_lines, who
from ascdbg.text import safe
from ascdbg.tui.keys import key_names

_ALARMS = ("finding", "deadlock", "error")
_FIRST_SHOWN = ("command", "help", "quit", "next", "continue", "back")
"""By label. The pane's own keys come next, and then the rest."""
_GAP = "  "


class Status(Struct, frozen=True):
    tick: int
    ticks: int
    can_grow: bool
    core: int
    thread: int | None
    place: str
    why: tuple[str, ...]
    """From the fullest wording to the shortest."""
    is_alarm: bool
    warnings: tuple[str, ...]
    findings: str
    chip: str


def status_of(debugger: Debugger) -> Status:
    stop, where, recording = debugger.stop, location(debugger), debugger.recording
    findings = reports.causes(list(recording.findings.values()))
    at = debugger.viewpoint
    doing = activity(debugger).removeprefix(who(at) if at.threads else "").strip()
    facts = [*filter(None, [stop.why, doing])] or [stop.reason]
    wordings = " · ".join(facts), facts[0], facts[0].partition(": ")[0]
    return Status(
        debugger.tick,
        recording.ticks,
        debugger.can_grow,
        where.core,
        at.thread,
        safe(where.site.place),
        tuple(safe(words).replace("\n", " ") for words in wordings),
        stop.reason in _ALARMS,
        ("partial",) * debugger.is_partial
        + ("branch",) * bool(debugger.trunk)
        + ("no lines",) * bool(missing_lines(at)),
        reports.tally(findings) if findings else "",
        debugger.launch.profile.name + ("" if debugger.live else " replay"),
    )


class StatusLine(Widget):
    DEFAULT_CSS = "StatusLine { height: 1; background: $panel; }"

    status: Status | None = None
    _progress = ""

    def show(self, status: Status) -> None:
        self.status = status
        self.refresh()

    def show_progress(self, progress: str) -> None:
        if progress != self._progress:
            self._progress = progress
            self.refresh()

    def render(self) -> Text:
        status, width = self.status, self.size.width
        if status is None or self._progress:
            return Text.assemble((" running ", "bold reverse yellow"), " ", self._progress)
        colour = "red" if status.is_alarm else "blue"
        text = Text.assemble((f" tick {status.tick} ", f"bold reverse {colour}"))
        for warning in status.warnings:
            text.append(f" {warning} ", "bold reverse yellow")
        thread = "" if status.thread is None else f" thread {status.thread}"
        text.append(f" core {status.core}{thread}{_GAP}", "bold")
        text.append(status.place + _GAP, "cyan")
        fitting = (words for words in status.why if text.cell_len + cell_len(words) < width)
        text.append(next(fitting, status.why[-1]), "bold red" if status.is_alarm else "")
        length = f"{status.ticks:,}{'+' * status.can_grow} ticks"
        extras = [Text(status.findings, "yellow"), Text(length, "dim"), Text(status.chip, "dim")]
        right = Text()
        for extra in filter(None, extras):
            if text.cell_len + right.cell_len + extra.cell_len + 3 <= width:
                right.append(_GAP).append_text(extra)
        text.truncate(max(width - right.cell_len - 1, 1), overflow="ellipsis", pad=True)
        return text.append_text(right)


class KeyBar(Widget):
    """As many of the keys that work now as fit. Clicking one presses it."""

    DEFAULT_CSS = """
    KeyBar { height: 1; link-style: none; link-style-hover: reverse; }
    """
    auto_links = False

    _keys: tuple[Binding, ...] = ()
    _own: tuple[Binding, ...] = ()

    def show(self, bindings: list[Binding], own: list[Binding]) -> None:
        self._keys, self._own = tuple(one for one in bindings if one.show), tuple(own)
        self.refresh()

    def _rank(self, binding: Binding) -> tuple[bool, bool]:
        return binding.description not in _FIRST_SHOWN, binding not in self._own

    def render(self) -> Text:
        entries = {one: _entry(one) for one in self._keys}
        room = self.size.width
        for one in sorted(self._keys, key=self._rank):
            if entries[one].cell_len <= room:
                room -= entries[one].cell_len
            else:
                del entries[one]
        return Text().join(entries.values())


def _entry(binding: Binding) -> Text:
    press = Style(meta={"@click": f"app.simulate_key({binding.key.split(',')[0]!r})"})
    return Text.assemble(
        (f" {key_names(binding)[0]}", "bold blue"), f" {binding.description} ", style=press
    )
