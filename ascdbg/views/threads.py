"""The SIMT threads of the focused core."""

from __future__ import annotations

from pathlib import Path

from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.threads import (
    WORDS,
    ThreadGroup,
    groups,
    missing_lines,
    thread_named,
    threads_at,
)
from ascdbg.text import plural
from ascdbg.views.rows import BAD, BUSY, GOOD, HEADING, PLACE, QUIET, Row, nothing, row
from emulator.history.inner_threads import State

_WAITING = "yellow"
_LOOKS = {
    WORDS[State.RUNNING]: ("▶", GOOD),
    WORDS[State.READY]: ("▷", BUSY),
    WORDS[State.AT_BARRIER]: ("■", _WAITING),
    WORDS[State.AT_MEETING]: ("□", _WAITING),
    WORDS[State.SPINNING]: ("↻", _WAITING),
    WORDS[State.CRASHED]: ("✗", BAD),
    WORDS[State.NOT_BEGUN]: ("·", QUIET),
    WORDS[State.ENDED]: ("✓", QUIET),
    WORDS[State.UNKNOWN]: ("?", QUIET),
}
LEGEND = {sign: words for words, (sign, _) in _LOOKS.items()} | {">": "has the focus"}
_WIDEST_NUMBERS = 12


def threads(debugger: Debugger) -> list[Row]:
    """The SIMT threads of the focused core, with like ones folded."""
    at = debugger.viewpoint
    if at.thread is None:
        return nothing(f"core {at.core} is not in a SIMT function; `info cores` lists the cores")
    rows = _rows(at, groups(at, range(at.thread, at.thread + 1)))
    return rows + (nothing(remark) if (remark := missing_lines(at)) else [])


def some_threads(debugger: Debugger, text: str) -> list[Row]:
    """One row for each of `all`, `N` or `FIRST-LAST`."""
    at = debugger.viewpoint
    chosen = range(threads_at(at).count)
    if text != "all":
        ends = (
            [thread_named(at, each.strip()) for each in text.split("-", 1)]
            if text[0] != "-"
            else []
        )
        chosen = range(ends[0], ends[-1] + 1) if ends else range(0)
    if not chosen:
        raise CommandError(f"`{text}` names no threads: give a number, FIRST-LAST or `all`")
    return _rows(at, [group for group in groups(at, chosen) if group.threads[0] in chosen])


def _rows(at: Viewpoint, shown: list[ThreadGroup]) -> list[Row]:
    own = threads_at(at)
    shape = " × ".join(map(str, own.op.block)) * (own.op.block[0] != own.count)
    title = f"block {own.op.block_number}: {plural(own.count, 'thread')}"
    width = min(max(len(group.numbers) for group in shown), _WIDEST_NUMBERS)
    heading = row((title, HEADING), asides=[shape, f"core {at.core}"])
    return [heading, *(_row(at, group, width) for group in shown)]


def _row(at: Viewpoint, group: ThreadGroup, width: int) -> Row:
    sign, style = _LOOKS[group.state]
    is_focused, count = at.thread in group.threads, len(group.threads)
    is_here = group.file == at.site().file
    place = f"line {group.line}" if is_here else f"{Path(group.file or '').name}:{group.line}"
    return row(
        (f"{'>' if is_focused else ' '} {group.numbers:<{width}} ", HEADING if is_focused else ""),
        (f"{sign} {group.state}", style),
        (f", {place}" if group.file else "", PLACE),
        command=f"thread {group.threads[0]}",
        asides=[f"{count:,} threads" * (count > 1), f"in {group.function}" * bool(group.function)],
    )
