"""A line on the terminal that says how far a long run has got."""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from ascdbg.text import plural, safe
from emulator.machine.core import Core
from emulator.machine.launch import Launch
from emulator.machine.machine import Machine, Observer
from emulator.running.run import Run

DELAY_SECONDS = 1.0
REFRESH_SECONDS = 0.2

_ERASE = "\x1b[K"
_AT_CURSOR = "\x1b7\x1b[?7l{}\x1b[K\x1b[?7h\x1b8"
"""Never wraps and leaves the cursor where it was, so that the program's unfinished line stays."""


class Progress(Observer):
    """Shown only during launches: between them, the host's subprocesses may write unseen."""

    def __init__(self, machine: Machine, terminal: int | None) -> None:
        self._machine, self._terminal, self._process = machine, terminal, os.getpid()
        self._began = time.monotonic()
        self._due = self._began + DELAY_SECONDS
        self._launch = self._reruns = ""
        self._blocks = self._done = self._cores_per_block = 0
        self._ended = Counter[int]()
        self._is_shown = False

    def launch_began(self, launch: Launch) -> None:
        number = self._machine.launches
        self._launch, self._blocks = f"launch {number:,}, `{launch.name}`", launch.blocks
        self._cores_per_block, self._done = launch.cubes + launch.vectors, 0
        self._ended.clear()
        self._draw()

    def task_ended(self, core: Core) -> None:
        if core.task:
            self._ended[core.task.block] += 1
            self._done += self._ended[core.task.block] == self._cores_per_block

    def paused(self) -> None:
        if self._launch and time.monotonic() >= self._due:
            self._draw()

    def launch_ended(self, completed: bool) -> None:
        self._launch = ""
        self.erase()

    @contextmanager
    def reruns(self, runs: int) -> Iterator[Callable[[], None]]:
        """The copies of this process that rerun a launch draw the line themselves. What this
        gives is called after each run."""
        done = 0

        def advance() -> None:
            nonlocal done
            done += 1
            self._reruns = f"{min(done, runs):,} of {plural(runs, 'run')} done; "

        self._reruns = f"0 of {plural(runs, 'run')} done; "
        try:
            yield advance
        finally:
            self._reruns, self._is_shown = "", self._has_waited
            self.erase()

    @property
    def _has_waited(self) -> bool:
        return time.monotonic() >= self._began + DELAY_SECONDS

    def _draw(self) -> None:
        if not self._has_waited or not (self._reruns or os.getpid() == self._process):
            return
        now = time.monotonic()
        self._due, self._is_shown = now + REFRESH_SECONDS, True
        blocks = f"{self._done:,} of {plural(self._blocks, 'block')} done"
        facts = f"{blocks}, {plural(self._machine.tick, 'tick')}, {now - self._began:.0f} s"
        for stream in (sys.__stdout__, sys.__stderr__):
            with suppress(OSError, ValueError):
                if stream and stream.isatty():
                    stream.flush()
        self._write(_AT_CURSOR.format(safe(f"{self._reruns}{self._launch}: {facts}")))

    def erase(self) -> None:
        if self._is_shown and not self._reruns:
            self._is_shown = False
            self._write(_ERASE)

    def _write(self, text: str) -> None:
        if self._terminal is not None and not _is_in_background(self._terminal):
            with suppress(OSError):
                os.write(self._terminal, text.encode(errors="replace"))


def _is_in_background(terminal: int) -> bool:
    try:
        return os.tcgetpgrp(terminal) != os.getpgrp()
    except OSError:
        return False


@contextmanager
def shown_for(run: Run) -> Iterator[Progress]:
    """Does nothing unless the standard error is a terminal."""
    if not (sys.stderr and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        yield Progress(run.machine, None)
        return
    terminal = os.dup(sys.stderr.fileno())  # A rerun's standard error leads nowhere.
    progress = Progress(run.machine, terminal)
    run.machine.observers.append(progress)
    run.before_output = progress.erase
    try:
        yield progress
    finally:
        progress.erase()
        run.machine.observers.remove(progress)
        os.close(terminal)
