"""Colours. Panes and commands name only the terminal's sixteen, and each theme tunes those."""

from __future__ import annotations

import os

from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

DARK = Theme(
    "ascdbg-dark",
    primary="#6cb6ff",
    secondary="#dcbdfb",
    accent="#f0b72f",
    warning="#e3b341",
    error="#ff7b72",
    success="#7ee787",
    foreground="#d5dce5",
    background="#14181f",
    surface="#1b212b",
    panel="#283140",
)
LIGHT = Theme(
    "ascdbg-light",
    primary="#0757ba",
    secondary="#7a3fd1",
    accent="#b36b00",
    warning="#8a5a00",
    error="#c4222e",
    success="#14702e",
    foreground="#1f2630",
    background="#fcfcfa",
    surface="#f0f2f4",
    panel="#dde3ea",
    dark=False,
)


def preferred() -> Theme:
    return LIGHT if os.environ.get("ASCDBG_THEME", "").lower() == "light" else DARK


def terminal_colours(theme: Theme) -> TerminalTheme:
    cyan, grey = ("#6bd6dd", "#8793a3") if theme.dark else ("#0b7380", "#66707c")
    hues = [theme.error, theme.success, theme.warning, theme.primary, theme.secondary, cyan]
    paper, ink, bright_black, *colours = (
        (int(code[1:3], 16), int(code[3:5], 16), int(code[5:], 16))
        for code in map(str, (theme.background, theme.foreground, grey, *hues))
    )
    return TerminalTheme(paper, ink, [paper, *colours, ink], [bright_black, *colours, ink])
