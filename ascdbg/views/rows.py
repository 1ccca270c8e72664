"""The rows that views are made of, and the styles that they share."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct
from rich.text import Text

from ascdbg.text import safe
from emulator.machine.instruction import Instruction
from emulator.machine.sites import KERNEL_EXIT

HEADING = "bold"
QUIET = "dim"
PLACE = "cyan"
GOOD = "green"
BAD = "bold red"
BUSY = "blue"
CHANGED = "bold magenta"

Part = str | tuple[str, str]


class Row(Struct, frozen=True):
    """One line. It may be wider than its pane."""

    text: Text
    command: str | None = None
    """What Enter on it runs."""
    cuts: tuple[int, ...] = ()
    """Where each aside starts. A narrow pane leaves asides out, the last first."""
    may_fold: bool = False
    """A pane may show only its start, since `command` shows it all."""
    branch: str | None = None
    """In a tree, the expression whose children the row can show or hide."""


def row(*parts: Part, command: str | None = None, asides: Iterable[str] = ()) -> Row:
    """A part is text, or text and its style. Any of it may come from the user."""
    text, cuts = Text(), []
    for part in parts:
        words, style = (part, "") if isinstance(part, str) else part
        text.append(_on_one_line(words), style or None)
    for aside in filter(None, asides):
        cuts.append(len(text.plain.rstrip()))
        gap = ", " if cuts[1:] else "  "[len(text) - cuts[0] :]
        text.append(gap + _on_one_line(aside), QUIET)
    text.rstrip()
    return Row(text, command, tuple(cuts))


def _on_one_line(words: str) -> str:
    return safe(words).replace("\n", " ").replace("\t", " ")


def nothing(message: str) -> list[Row]:
    return [row((message, QUIET))]


def origin(instruction: Instruction) -> str:
    """Such as `line 25 #3`, for the fourth time that the block reached line 25."""
    if instruction.site.api == KERNEL_EXIT:
        return KERNEL_EXIT
    return f"line {instruction.site.line} #{instruction.iteration}"


def go_to_issue(instruction: Instruction) -> str:
    return f"goto instruction {instruction.issued}"
