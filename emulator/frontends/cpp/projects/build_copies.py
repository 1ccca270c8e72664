"""Puts in the build folder the scripts and data that a test's CMakeLists.txt copies there."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from emulator.frontends.cpp.projects.cmake_text import Call, calls_in
from emulator.frontends.cpp.projects.mirror import copy

_ENDS_OF_COMMAND = {"COMMAND", "DEPENDS", "COMMENT", "VERBATIM", "WORKING_DIRECTORY", "BYPRODUCTS"}


def copy_into_build(tests: Path, top: Path, build: Path) -> None:
    """A copy to anywhere else is left out, since it could reach the checkout."""
    build = build.resolve()
    own = build / tests.relative_to(top)
    folders = {"CMAKE_BINARY_DIR": build, "PROJECT_BINARY_DIR": build}
    folders["CMAKE_CURRENT_BINARY_DIR"] = own
    for call in calls_in(tests, top, {name: str(path) for name, path in folders.items()}):
        for source, target in _copies(call, own):
            if target.resolve().is_relative_to(build) and not build.is_relative_to(
                source.resolve()
            ):
                target.resolve().parent.mkdir(parents=True, exist_ok=True)
                copy(source, target.resolve())


def _copies(call: Call, own: Path) -> Iterator[tuple[Path, Path]]:
    """Those of `cmake -E` in a custom command or target."""
    words = [word for argument in call.arguments for word in argument.split(";")]
    for start in (place + 1 for place, word in enumerate(words) if word == "-E"):
        command = [*takewhile(lambda word: word not in _ENDS_OF_COMMAND, words[start:])]
        if len(command) < 3:
            continue
        *sources, target = (own / name for name in command[1:])
        if command[0] == "copy_directory":
            yield from ((source, target) for source in sources)
        elif command[0] in ("copy", "copy_if_different"):
            is_folder = len(sources) > 1 or target.is_dir()
            yield from ((each, target / each.name if is_folder else target) for each in sources)
