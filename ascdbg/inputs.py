"""The files that a run reads or is already writing, which no output may replace."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from os import PathLike
from pathlib import Path

from emulator.frontends.program import CPP_SUFFIXES, Program

AnyPath = str | PathLike[str]

MAX_SCANNED = 1 << 22
"""Bytes of a source file that are searched for the names of other files."""

_PROJECT_FILES = ("**/CMakeLists.txt", "**/*.cmake", "README*.md", "run.sh", "scripts/*")
_NAME = re.compile(rb"""(?=["'<]([^"'<>\n\0]{1,1024})["'>])""")


class Inputs:
    def __init__(self, program: Program | None = None) -> None:
        self._program = program
        self._roles: dict[str, str] = {}
        if program:
            is_replay = program.path.endswith((".ascrec", ".partial"))
            self.add("the recording" if is_replay else "the program", program.path)
            self.add("a source file", *program.sources)

    def add(self, role: str, *paths: AnyPath) -> None:
        """They need not exist yet."""
        for path in paths:
            self._roles.setdefault(os.path.realpath(path), role)

    def remove(self, path: AnyPath) -> None:
        self._roles.pop(os.path.realpath(path), None)

    def role_of(self, output: AnyPath, *, or_named: bool = True) -> str | None:
        """What the run uses this file for, under whatever name. `or_named` also counts a file
        that the program's text or its arguments name, such as a header or a table."""
        if os.path.exists(output) and not os.path.isfile(output):
            return None  # Such as /dev/null.
        for path, role in self._roles.items():
            if _is_same(path, output):
                return role
        if or_named and self._program and os.path.isfile(output):
            for path, role in _named_by(self._program):
                if _is_same(path, output):
                    return role
        return None


def _is_same(known: str, output: AnyPath) -> bool:
    with suppress(OSError):
        return os.path.samefile(known, output)
    return known == os.path.realpath(output)


def _named_by(program: Program) -> Iterator[tuple[str, str]]:
    """This is needed before the build and the run, so it can only go by the text."""
    here = program.cwd or "."
    for argument in program.arguments:
        for name in {argument, argument.partition("=")[2]}:
            yield os.path.join(here, name), "an argument of the program"
    if os.path.isdir(program.path):
        for pattern in _PROJECT_FILES:
            yield from (
                (str(file), "a file of the project") for file in Path(program.path).glob(pattern)
            )
    waiting = [program.path, *program.sources]
    seen, folders = set[str](), [here, os.path.dirname(program.path), *program.includes]
    for source in waiting:
        for spelled in _names_in(source):
            for folder in (os.path.dirname(source), *folders):
                path = os.path.join(folder, os.fsdecode(spelled))
                if os.path.isfile(path) and os.path.realpath(path) not in seen:
                    seen.add(os.path.realpath(path))
                    yield path, f"a file that {Path(source).name} uses"
                    # What C++ names may be a header, whatever its suffix.
                    if path.endswith(CPP_SUFFIXES) or not source.endswith(".py"):
                        waiting.append(path)


def _names_in(source: str) -> set[bytes]:
    with suppress(OSError):
        if os.path.isfile(source):
            with open(source, "rb") as file:
                text = file.read(MAX_SCANNED)
            return set() if b"\0" in text else set(_NAME.findall(text))
    return set()
