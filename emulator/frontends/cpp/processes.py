"""Starts processes that cannot outlive us."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

_PR_SET_PDEATHSIG = 1


def cpus() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def on_parents_death(number: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, number)


@contextlib.contextmanager
def started(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` in a process group that dies on leaving the block, or when we are killed."""
    prctl = ctypes.CDLL(None).prctl

    def hang_up_with_parent() -> None:
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # nohup would leave it ignored
        prctl(_PR_SET_PDEATHSIG, signal.SIGHUP)

    with subprocess.Popen(
        command, start_new_session=True, preexec_fn=hang_up_with_parent, **options
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def run(
    command: Sequence[str | Path], waiting: Callable[[], None] = lambda: None, **options: Any
) -> tuple[int, str]:
    """The exit status and output of `command`. Calls `waiting` a few times a second."""
    with started(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    ) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=0.2)
                return process.returncode, output.decode(errors="replace")
            except subprocess.TimeoutExpired:
                waiting()
