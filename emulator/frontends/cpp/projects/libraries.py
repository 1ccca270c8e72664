"""Finds the `ascendc_library` that a kernel's file belongs to, in a project that launches its
kernels directly, and what that library is compiled with."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path

from emulator.frontends.cpp.projects.cmake_text import Call, calls_in
from emulator.frontends.cpp.projects.compiler_options import Setting

_SCOPES = ("PRIVATE", "PUBLIC", "INTERFACE")


@dataclass
class Library:
    defines: dict[str, str] = field(default_factory=dict)
    include_dirs: list[Path] = field(default_factory=list)
    auto_sync: Setting | None = None
    other_options: list[str] = field(default_factory=list)


def library_of(file: Path, top: Path, arch: str) -> Library:
    """By the CMake files from the repository's top down to the file's folder."""
    file, variables = file.resolve(), dict[str, str]()
    folders = [folder for folder in reversed(file.parents) if folder.is_relative_to(top)]
    calls = [call for folder in folders for call in calls_in(folder, top, variables)]
    calls = [call for call in calls if call.arguments and call.holds_for(arch)]
    targets = (
        call.arguments[0]
        for call in calls
        if call.name in ("ascendc_library", "ascendc_fatbin_library") and file in _paths(call)
    )
    target, library = next(targets, None), Library()
    for call in (call for call in calls if call.arguments[0] == target):
        if call.name == "ascendc_include_directories":
            library.include_dirs += filter(os.path.isdir, _paths(call))
        elif call.name == "ascendc_compile_definitions":
            library.defines |= dict(map(_definition, _items(call)))
        elif call.name == "ascendc_compile_options":
            for option in " ".join(_items(call)).split():
                if option.startswith("-D"):
                    library.defines.update([_definition(option)])
                elif option.startswith("--cce-auto-sync"):
                    library.auto_sync = Setting(not option.endswith("=off"), call.file)
                else:
                    library.other_options.append(option)
    return library


def _items(call: Call) -> list[str]:
    """What follows the target's name. Generator expressions are left out."""
    items = ";".join(call.arguments[1:]).split(";")
    return [item for item in items if item and item not in _SCOPES and "$<" not in item]


def _paths(call: Call) -> list[Path]:
    return [Path(os.path.realpath(call.file.parent / item)) for item in _items(call)]


def _definition(text: str) -> tuple[str, str]:
    name, equals, value = text.removeprefix("-D").partition("=")
    return name, value if equals else "1"
