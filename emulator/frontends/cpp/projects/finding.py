"""Tells which kind of project PROGRAM belongs to."""

from __future__ import annotations

import re
from pathlib import Path

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects.includes import read
from emulator.frontends.cpp.projects.launch_stubs import with_launch_stubs
from emulator.frontends.cpp.projects.operators import KERNEL, TESTS, Operator
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.program import ProgramError

_TEST = re.compile(r"^\s*TEST(?:_F|_P)?\s*\(", re.MULTILINE)


def targets_of(request: Request) -> list[Target]:
    """To run in turn. Raises `ProgramError` or `Unsupported`."""
    path = Path(request.program.path)
    # A single file starts sooner without the imports below.
    if tests := _tests_at(request):
        from emulator.frontends.cpp.projects import unit_tests

        return [each.with_users_options(request) for each in unit_tests.targets(request, tests)]
    if not path.is_dir():
        return [with_launch_stubs(_whole_program(request).with_users_options(request))]
    from emulator.frontends.cpp.projects import examples

    if (path / KERNEL).is_dir() and not examples.is_project(path):
        raise ProgramError(
            f"{path}: this operator has no kernel test in {TESTS}/test_*.cpp; "
            "`ascdbg.load` calls its kernels from Python"
        )
    if (path / examples.LISTS).is_file():
        return [*map(with_launch_stubs, examples.targets(request))]
    raise ProgramError(
        f"{path}: this folder holds no kernel to run: no {examples.LISTS}, as an example has, "
        f"and no {TESTS}/test_*.cpp, as an operator has{_suggestion(path, examples.LISTS)}"
    )


def _suggestion(folder: Path, lists: str) -> str:
    inner = (file.parent for file in sorted(folder.glob(f"*/{lists}")))
    return next((f"; try {each}" for each in (*sorted(folder.glob("*.asc")), *inner)), "")


def _whole_program(request: Request) -> Target:
    program = request.program
    units = [Unit(Path(program.path))]
    if program.gen_data is None and program.verify is None:
        return Target(program.path, units)
    from emulator.frontends.cpp.projects.recipe import Recipe
    from emulator.frontends.cpp.projects.script_commands import script_commands, values_of

    folder, values = Path(program.path).resolve().parent, values_of(program.defines)
    recipe = Recipe(folder, values)
    prepare, verify = script_commands(program, folder, recipe, values, unasked=False)
    return Target(program.path, units, prepare=prepare, verify=verify)


def _tests_at(request: Request) -> list[Path]:
    """PROGRAM, if it is a kernel test, or those of a folder."""
    path = Path(request.program.path)
    if not path.is_dir():
        return [path] if _is_test(path, request) else []
    operator = Operator.holding(path)
    folder, tests = path.resolve(), operator.folder / TESTS
    is_nested = tests.is_relative_to(folder) or folder.is_relative_to(tests)
    if is_nested and (operator.folder / KERNEL).is_dir():
        files = max(folder, tests).rglob("test_*.cpp")
    else:
        files = folder.glob("test_*.cpp")
    return sorted(file for file in files if file.is_file() and _is_test(file, request))


def _is_test(file: Path, request: Request) -> bool:
    """A program that brings its own gtest and does not use the twin needs nothing of this."""
    source = read(file)
    if file.name.startswith("test_") and f"/{TESTS}/" in str(file.resolve()):
        return "#include" in source.code
    if "tikicpulib.h" not in source.text and request.has_own_gtest():
        return False
    return "gtest/gtest.h" in source.text and bool(_TEST.search(source.code))
