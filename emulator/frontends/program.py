"""What every front end takes and gives: `run(machine, program)` returns an `Exit`."""

from __future__ import annotations

import os
import sys
from contextvars import ContextVar
from pathlib import Path
from typing import TextIO

from msgspec import Struct

CPP_SUFFIXES = (".asc", ".cpp", ".cc", ".cce")
INTERRUPTED, OUTPUT_CLOSED = 130, 141
"""The statuses that a shell gives for SIGINT and SIGPIPE."""

progress_stream = ContextVar[TextIO]("progress_stream")
"""For our own messages. During a run, `sys.stderr` is the program's, and is recorded."""


def tell_user(text: str) -> None:
    print(f"ascdbg: {text}", file=progress_stream.get(sys.stderr), flush=True)


class Program(Struct, frozen=True):
    """A whole program, host side included, and how to start it."""

    path: str
    arguments: tuple[str, ...] = ()
    cwd: str | None = None
    # The rest is for C++.
    defines: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    compiler: str | None = None
    gen_data: str | None = None
    """Arguments for scripts/gen_data.py; None leaves it alone."""
    verify: str | None = None
    """The same for scripts/verify_result.py."""
    sources: tuple[str, ...] = ()
    """The other files to compile and link."""

    @property
    def is_cpp(self) -> bool:
        """A folder is an example or an operator."""
        return Path(self.path).suffix.lower() in CPP_SUFFIXES or os.path.isdir(self.path)


class Exit(Struct, frozen=True):
    status: int = 0
    message: str = ""
    """Why the program failed, naming the user's line; empty if it said so itself."""
    file: str | None = None
    line: int | None = None


class ProgramError(Exception):
    """The program cannot be run at all: it is missing, or does not compile."""


class OutputClosed(SystemExit):
    """Nobody reads the program's output any more, as after `| head`. The run ends quietly."""
