"""Runs the scripts with which the vendor's examples make their inputs and check their outputs."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from emulator.frontends.cpp import processes
from emulator.frontends.program import Exit, Program, ProgramError, tell_user
from emulator.machine.sites import read_source

GEN_DATA, VERIFY = "gen_data.py", "verify_result.py"

_USUAL_ARGUMENTS = {GEN_DATA: "", VERIFY: "output/output.bin output/golden.bin"}


def command_for(script: str, arguments: str, program: Program) -> list[str]:
    folder = Path(program.path).resolve().parent
    places = [folder / "scripts" / script, Path(program.cwd or ".").resolve() / "scripts" / script]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise ProgramError(f"there is no {places[0]}")
    try:
        return [
            sys.executable,
            "-B",
            str(path),
            *shlex.split(arguments or _documented(script, program)),
        ]
    except ValueError as error:
        raise ProgramError(f"cannot split the arguments for {script}: {error}") from None


def _documented(script: str, program: Program) -> str:
    """The arguments in the example's README, with each `$NAME` taken from `-D NAME=...`."""
    readme = read_source(str(Path(program.path).with_name("README.md")))
    shown = re.search(rf"python3? +\S*{re.escape(script)}([^\n#;`|\\]*)", readme)
    if not shown:
        return _USUAL_ARGUMENTS[script]
    values = dict(reversed(re.findall(r"\b([A-Z_]+)=([\w-]+)", readme)))
    values |= dict(define.partition("=")[::2] for define in program.defines)
    arguments = re.sub(r"\$\{?(\w+)\}?", lambda name: values.get(name[1], ""), shown[1])
    if "SCENARIO_NUM" in values:  # Some READMEs show one scenario's number instead.
        return re.sub(
            r"(?<=-scenario)(\w*[= ])\d+",
            lambda option: option[1] + values["SCENARIO_NUM"],
            arguments,
        )
    return arguments


def run_script(
    command: Sequence[str],
    cwd: Path | None,
    environment: Mapping[str, str],
    waiting: Callable[[], None],
) -> Exit | None:
    """Its failure, if it fails. `command` is as `command_for` gives it."""
    name = Path(command[2]).name
    tell_user(f"running {shlex.join([name, *command[3:]])}")
    status, output = processes.run(command, waiting, cwd=cwd, env={**os.environ, **environment})
    sys.stdout.write(output)
    return Exit(status, f"{name} failed with status {status}") if status else None
