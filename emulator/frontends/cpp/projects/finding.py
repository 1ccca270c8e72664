"""Tells which kind of project PROGRAM belongs to."""

from __future__ import annotations

from pathlib import Path

from emulator.frontends.cpp import scripts
from emulator.frontends.cpp.compiler.build import Unit
from emulator.frontends.cpp.projects import unit_tests
from emulator.frontends.cpp.projects.operators import TESTS
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.program import ProgramError


def targets_of(request: Request) -> list[Target]:
    """To run in turn. Raises `ProgramError`."""
    return [target.with_users_options(request) for target in _described(request)]


def _described(request: Request) -> list[Target]:
    path = Path(request.program.path)
    if tests := unit_tests.tests_at(request):
        return unit_tests.targets(request, tests)
    if path.is_dir():
        raise ProgramError(
            f"{path}: this folder holds no kernel test, as an operator has in {TESTS}/test_*.cpp"
        )
    return [_whole_program(request)]


def _whole_program(request: Request) -> Target:
    program = request.program
    prepare, verify = (
        () if arguments is None else scripts.command_for(script, arguments, program)
        for script, arguments in (
            (scripts.GEN_DATA, program.gen_data),
            (scripts.VERIFY, program.verify),
        )
    )
    return Target(program.path, [Unit(Path(program.path))], prepare=prepare, verify=verify)
