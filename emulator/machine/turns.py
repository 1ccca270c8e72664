"""A core's turn: when it ends, and what the scheduler learns from how it ended."""

from __future__ import annotations

from collections.abc import Callable

from greenlet import getcurrent

TURN = 512
"""After this many ticks a core gives way to the others at its next stall or scalar instruction."""


class Turn:
    __slots__ = ("ends", "is_stalled", "on_resume", "repeats")

    def __init__(self) -> None:
        self.ends = 0
        self.repeats = 0
        """For how many turns in a row the program has gone round one loop to no effect."""
        self.is_stalled = False
        """Whether the last turn ended on something that only another core can supply."""
        self.on_resume: Callable[[], None] | None = None
        """Called as each turn begins. SIMT threads that wait for another core wake then."""

    def give_way(self, *, stalled: bool = False, repeats: int = 0) -> None:
        self.is_stalled, self.repeats = stalled, repeats
        scheduler = getcurrent().parent
        assert scheduler is not None
        scheduler.switch()
        if self.on_resume:
            self.on_resume()
