"""The rows that views are made of, and the styles that they share."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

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


@dataclass(frozen=True)
class Row:
    """One line. It may be wider than its pane."""

    text: Text
    command: str | None = None
    """What Enter on it runs."""


def row(*parts: Part, command: str | None = None) -> Row:
    """A part is text, or text and its style. Any of it may come from the user."""
    text = Text()
    for part in parts:
        words, style = (part, "") if isinstance(part, str) else part
        text.append(safe(words).replace("\n", " ").replace("\t", " "), style or None)
    text.rstrip()
    return Row(text, command)


def nothing(message: str) -> list[Row]:
    return [row((message, QUIET))]


def origin(instruction: Instruction) -> str:
    """Such as `line 25 #3`, for the fourth time that the block reached line 25."""
    if instruction.site.api == KERNEL_EXIT:
        return KERNEL_EXIT
    return f"line {instruction.site.line} #{instruction.iteration}"


def go_to_issue(instruction: Instruction) -> str:
    return f"goto instruction {instruction.issued}"


def ranges(numbers: Iterable[int]) -> str:
    """Such as `0-3, 7`."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
