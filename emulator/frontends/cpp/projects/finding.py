"""Tells which kind of project PROGRAM belongs to."""

from __future__ import annotations

from pathlib import Path

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects import examples, unit_tests
from emulator.frontends.cpp.projects.launch_stubs import with_launch_stubs
from emulator.frontends.cpp.projects.operators import KERNEL, TESTS
from emulator.frontends.cpp.projects.recipe import Recipe
from emulator.frontends.cpp.projects.script_commands import script_commands, values_of
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.program import ProgramError


def targets_of(request: Request) -> list[Target]:
    """To run in turn. Raises `ProgramError` or `Unsupported`."""
    path = Path(request.program.path)
    if tests := unit_tests.tests_at(request):
        return [each.with_users_options(request) for each in unit_tests.targets(request, tests)]
    if not path.is_dir():
        return [with_launch_stubs(_whole_program(request).with_users_options(request))]
    if (path / KERNEL).is_dir() and not examples.is_project(path):
        raise ProgramError(
            f"{path}: this operator has no kernel test in {TESTS}/test_*.cpp; "
            "`ascdbg.load` calls its kernels from Python"
        )
    if (path / examples.LISTS).is_file():
        return [*map(with_launch_stubs, examples.targets(request))]
    raise ProgramError(
        f"{path}: this folder holds no kernel to run: no {examples.LISTS}, as an example has, "
        f"and no {TESTS}/test_*.cpp, as an operator has{_suggestion(path)}"
    )


def _suggestion(folder: Path) -> str:
    inner = (file.parent for file in sorted(folder.glob(f"*/{examples.LISTS}")))
    return next((f"; try {each}" for each in (*sorted(folder.glob("*.asc")), *inner)), "")


def _whole_program(request: Request) -> Target:
    program = request.program
    folder, values = Path(program.path).resolve().parent, values_of(program.defines)
    recipe = Recipe(folder, values)
    prepare, verify = script_commands(program, folder, recipe, values, unasked=False)
    return Target(program.path, [Unit(Path(program.path))], prepare=prepare, verify=verify)
