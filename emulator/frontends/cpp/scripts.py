"""Runs the scripts with which the vendor's examples make their inputs and check their outputs."""

from __future__ import annotations

import io
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TextIO

from emulator.frontends.cpp import processes
from emulator.frontends.cpp.shell_commands import MISSING_MODULE
from emulator.frontends.program import Exit, ProgramError, tell_user

_REPORTED_ERROR = re.compile(r"^\[ERROR\]", re.MULTILINE)
"""Some of the vendor's scripts print this, and still exit with 0."""


class _Tee(io.TextIOBase):
    def __init__(self, *streams: TextIO) -> None:
        self._streams = streams

    def write(self, text: str) -> int:
        for stream in self._streams:
            stream.write(text)
            stream.flush()
        return len(text)


@contextmanager
def logged(log: Path | None) -> Iterator[None]:
    """Copies what the host and the kernels print into a file, for a script to read."""
    if log is None:
        yield
        return
    with (
        log.open("w", encoding="utf-8", errors="replace") as file,
        redirect_stdout(_Tee(sys.stdout, file)),
        redirect_stderr(_Tee(sys.stderr, file)),
    ):
        yield


def run_script(
    command: Sequence[str],
    cwd: Path | None,
    environment: Mapping[str, str],
    waiting: Callable[[], None],
) -> Exit | None:
    """Its failure, if it fails. `command` is as `script_commands` gives it."""
    name = Path(command[2]).name
    tell_user(f"running {shlex.join([name, *command[3:]])}")
    status, output = processes.run(command, waiting, cwd=cwd, env={**os.environ, **environment})
    if missing := status and MISSING_MODULE.search(output):
        raise ProgramError(
            f"{name} needs the Python module `{missing[1]}`: install it for {sys.executable}"
        )
    sys.stdout.write(output)
    if status:
        return Exit(status, f"{name} failed with status {status}")
    return Exit(1, f"{name} reports an error") if _REPORTED_ERROR.search(output) else None
