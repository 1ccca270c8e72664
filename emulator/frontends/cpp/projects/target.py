"""One executable to build and run, as a project's files describe it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.program import Program
from emulator.machine.settings import Settings


@dataclass(frozen=True)
class Request:
    """What the user asked for."""

    program: Program
    settings: Settings
    scratch: Path
    """An empty folder that lasts for the run. Nothing may be written into the user's project."""
    waiting: Callable[[], None]
    """To call a few times a second while another process works."""

    def has_own_gtest(self) -> bool:
        return any(os.path.isfile(Path(each, "gtest/gtest.h")) for each in self.program.includes)


@dataclass(frozen=True)
class Target:
    """The project's choices. `with_users_options` and the runner put the user's on top."""

    name: str
    """The program's `argv[0]`."""
    units: Sequence[Unit]
    arch: str | None = None
    auto_sync: bool | None = None
    no_dcache_flush: bool = False
    freed_ub: Sequence[str] = ()
    cwd: Path | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    """Added to ours, for the program and its scripts."""
    arguments: Sequence[str] = ()
    """For the program, if the user gives none."""
    log: Path | None = None
    """A file that gets the program's output, for `verify` to read."""
    prepare: Sequence[str] = ()
    """A command that makes the inputs."""
    verify: Sequence[str] = ()
    """A command that checks the outputs."""
    is_isolated: bool = False
    """It works in a folder of its own, so it may run beside other targets."""
    origin: str = ""
    """The file that the choices came from. If there is one, a line tells the user of them."""
    choices: Sequence[str] = ()
    """For that line, apart from the architecture and automatic synchronisation."""

    def with_users_options(self, request: Request) -> Target:
        program = request.program
        given = {define.partition("=")[0] for define in program.defines}
        units = [
            replace(
                unit,
                defines=[
                    *(define for define in unit.defines if define.partition("=")[0] not in given),
                    *program.defines,
                ],
                include_dirs=[*map(Path, program.includes), *unit.include_dirs],
                forced_includes=[
                    *unit.forced_includes,
                    *map(Path, request.settings.forced_includes),
                ],
            )
            for unit in (
                *self.units,
                *(replace(self.units[0], path=Path(file)) for file in program.sources),
            )
        ]
        return replace(self, units=units, cwd=Path(program.cwd) if program.cwd else self.cwd)
