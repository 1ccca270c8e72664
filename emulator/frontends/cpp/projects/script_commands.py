"""The commands for the scripts with which an example makes its inputs and checks its outputs."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from emulator.frontends.cpp.projects.recipe import Recipe, split
from emulator.frontends.program import Program, ProgramError

GEN_DATA, VERIFY = "gen_data.py", "verify_result.py"

_USUAL_ARGUMENTS = {GEN_DATA: [], VERIFY: ["output/output.bin", "output/golden.bin"]}


def values_of(defines: Iterable[str]) -> dict[str, str]:
    parts = (define.partition("=") for define in defines)
    return {name: value if equals else "1" for name, equals, value in parts}


def script_commands(
    program: Program, folder: Path, recipe: Recipe, values: Mapping[str, str], *, unasked: bool
) -> list[list[str]]:
    """One to prepare and one to verify; either may be empty."""
    commands: list[list[str]] = []
    for script, asked in ((GEN_DATA, program.gen_data), (VERIFY, program.verify)):
        folders = [folder] if asked is None else [folder, Path(program.cwd or ".").resolve()]
        path = next(filter(Path.is_file, (each / "scripts" / script for each in folders)), None)
        if path is None and asked is not None:
            raise ProgramError(f"there is no scripts/{script} for {program.path}")
        if path is None or (asked is None and not unasked):
            commands.append([])
            continue
        arguments = split(asked) if asked else recipe.script_arguments(script, values)
        usual = _USUAL_ARGUMENTS[script]
        commands.append(
            [sys.executable, "-B", str(path), *(usual if arguments is None else arguments)]
        )
    return commands
