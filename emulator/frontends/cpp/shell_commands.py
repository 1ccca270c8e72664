"""The commands that a test gives to `system`. Tests ignore their status and often hide their
output, so `python3` is a script of ours that keeps both."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

MOST_LINES = 4

_LOGS = "ASCDBG_SCRIPT_LOGS"
_LONGEST_LINE = 200
_PYTHON = """#!/bin/sh
log="${logs}/$$"
printf '%s' "$*" >"$log.command"
{python} "$@" >"$log.out" 2>"$log.err"
status=$?
echo $status >"$log.status"
cat "$log.out"
cat "$log.err" >&2
exit $status
"""
# In TensorFlow, that attribute is this very type.
_TENSORFLOW = """import types
import ml_dtypes

bfloat16 = types.SimpleNamespace(as_numpy_dtype=ml_dtypes.bfloat16)


def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    raise ModuleNotFoundError("No module named 'tensorflow'", name="tensorflow")
"""
_VERDICT = re.compile(r"(?<![1-9A-Za-z_])(?<!\b0 )FAIL(?:ED)?\b(?!\W*0\b)")
MISSING_MODULE = re.compile(r"ModuleNotFoundError: No module named '(\w+)")


class Failure(NamedTuple):
    message: str
    cause: tuple[str, ...]
    output: Sequence[str] = ()
    help: str = ""


def script_environment(folder: Path) -> dict[str, str]:
    """Makes the files in `folder` through which a test's scripts run in our interpreter."""
    for part in ("bin", "logs", "modules"):
        (folder / part).mkdir(parents=True)
    for name in ("python", "python3"):
        text = _PYTHON.format(logs=_LOGS, python=shlex.quote(sys.executable))
        (folder / "bin" / name).write_bytes(os.fsencode(text))
        (folder / "bin" / name).chmod(0o755)
    if importlib.util.find_spec("tensorflow") is None:
        (folder / "modules/tensorflow.py").write_text(_TENSORFLOW)
    modules = filter(None, (os.environ.get("PYTHONPATH"), str(folder / "modules")))
    return {
        "PATH": os.pathsep.join((str(folder / "bin"), *os.get_exec_path())),
        "PYTHONPATH": os.pathsep.join(modules),
        "PYTHONDONTWRITEBYTECODE": "1",
        _LOGS: str(folder / "logs"),
    }


def script_failures(environment: Mapping[str, str]) -> Iterator[Failure]:
    """Of the Python scripts that have ended since the last call."""
    for file in sorted(Path(environment[_LOGS]).glob("*.status")) if _LOGS in environment else ():
        command, status, output, errors = (
            _take(file.with_suffix(suffix)) for suffix in (".command", ".status", ".out", ".err")
        )
        script = command.partition(" ")[0]
        lines = [line[:_LONGEST_LINE] for line in f"{output}\n{errors}".splitlines() if line]
        verdict = next((at for at, line in enumerate(lines) if _VERDICT.search(line)), None)
        if missing := status != "0" and MISSING_MODULE.search(errors):
            yield Failure(
                f"`{script}` needs the Python module `{missing[1]}`",
                (script, missing[1]),
                help=f"install it for {sys.executable}; the test went on without this script",
            )
        elif verdict is not None:
            yield Failure(f"`{command}` reports a failure", (script,), lines[verdict:][:MOST_LINES])
        elif status != "0":
            shown = lines[-1:] if "Traceback" in errors else lines[-MOST_LINES:]
            yield Failure(f"`{command}` failed with status {status}", (script, status), shown)


def _take(file: Path) -> str:
    text = file.read_text("utf-8", "replace").strip()
    file.unlink()
    return text
