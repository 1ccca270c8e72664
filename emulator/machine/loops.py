"""Notices a program's loops that go round to no effect."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from emulator.machine.reporter import Reporter

TICKS_PER_QUIET_ROUND = 60


@dataclass(slots=True)
class Loop:
    """One execution of a loop that might be polling."""

    state: object = None
    repeats: int = 0


class LoopWatch:
    def __init__(self, reporter: Reporter) -> None:
        self._reporter, self._machine = reporter, reporter.machine
        self.values_read: deque[bytes | None] = deque(maxlen=256)
        """What the program has read in this round."""
        self.polled = False
        """Whether the last round of a loop read anything."""
        self._quiet_since = self._quiet_rounds = 0
        self._quiet_limit = max(self._machine.settings.max_ticks // TICKS_PER_QUIET_ROUND, 10_000)

    def count_repeats(self, loop: Loop, variables: object) -> int:
        """Ends a round. Returns how many in a row had the same variables and read the same."""
        self.count_round()
        state = (variables, tuple(self.values_read))
        self.polled = bool(self.values_read)
        self.values_read.clear()
        loop.repeats = loop.repeats + 1 if state == loop.state else 0
        loop.state = state
        return loop.repeats

    def count_round(self) -> None:
        """A loop that issues nothing is bounded too, though it takes no ticks."""
        if self._quiet_since != self._machine.tick:
            self._quiet_since, self._quiet_rounds = self._machine.tick, 0
        self._quiet_rounds += 1
        if self._quiet_rounds > self._quiet_limit:
            self._reporter.stop(
                "tick-limit",
                f"this loop went round {self._quiet_limit:,} times without issuing an instruction",
                help="check that its condition can change, or raise --max-ticks",
            )
