"""The terminal interface."""

from ascdbg.tui.terminal import run_tui

__all__ = ["run_tui"]
