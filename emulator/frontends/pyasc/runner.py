"""Runs a Python program as `python PROGRAM` would, and words its failures."""

from __future__ import annotations

import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from types import CodeType, ModuleType

from emulator.frontends.program import Exit, Program, ProgramError
from emulator.frontends.pyasc.modules import installed
from emulator.frontends.pyasc.namespaces import MissingName
from emulator.frontends.pyasc.sources import is_ours
from emulator.library.refusals import Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.findings import at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

MAX_FRAMES = 6
_VENDOR_PACKAGES = ("asc", "asc2", "asctile", "torch_npu")


def run(machine: Machine, program: Program) -> Exit:
    path = Path(program.path).resolve()
    code = _compile(path)
    with installed(machine), _as_main(path, program) as main:
        try:
            threads = set(threading.enumerate())
            exec(code, vars(main))
            for thread in set(threading.enumerate()) - threads:
                if not thread.daemon:
                    thread.join()
        except SystemExit as stop:
            if stop.code is None or isinstance(stop.code, int):
                return Exit(stop.code or 0)
            return Exit(1, str(stop.code))
        except LaunchEnded:
            return Exit(1)
        except Exception as error:
            return failure(machine, error)
    return Exit()


def _compile(path: Path) -> CodeType:
    try:
        return compile(path.read_bytes(), str(path), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        place = f"{path.name}:{line}" if (line := getattr(error, "lineno", None)) else path.name
        text = (getattr(error, "text", None) or "").strip()
        message = f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}"
        raise ProgramError(f"{message}\n    {text}".rstrip()) from None


@contextmanager
def _as_main(path: Path, program: Program) -> Iterator[ModuleType]:
    main = ModuleType("__main__")
    main.__file__ = str(path)
    saved = sys.argv, sys.path.copy(), sys.modules["__main__"], Path.cwd()
    known = set(sys.modules)
    sys.argv = [program.path, *program.arguments]
    sys.path.insert(0, str(path.parent))
    sys.modules["__main__"] = main
    try:
        os.chdir(program.cwd or ".")
        yield main
    finally:
        sys.argv, sys.path[:], sys.modules["__main__"], directory = saved
        os.chdir(directory)
        # A later program in this process may have siblings with the same names.
        for name in set(sys.modules) - known:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
            if file.startswith(f"{path.parent / name.split('.')[0]}"):
                del sys.modules[name]


def failure(machine: Machine, error: Exception) -> Exit:
    """An exception as a few lines about the user's code; a missing API also as a finding."""
    places = [
        Site(frame.f_code.co_filename, line, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_ours(frame) and not frame.f_code.co_filename.startswith("<")
    ]
    users = [place for place in places if not _is_installed(place.file)] or places
    if users and (missing := _as_missing_api(error)):
        site = at_site(users[-1], "", machine.tick)
        machine.findings.report("unsupported", missing[0], [site], help=missing[1])
        return Exit(1)
    distinct = [next(same) for _, same in groupby(users, key=lambda place: place.place)]
    lines = [_headline(error)]
    for place in reversed(distinct[-MAX_FRAMES:]):
        text = traceback.FrameSummary(place.file, place.line, "").line
        lines.append(f"  {place.place}, in {place.function}: {text}")
    last = users[-1] if users else None
    return Exit(1, "\n".join(lines), last.file if last else None, last.line if last else None)


def _headline(error: Exception) -> str:
    tensor = getattr(error, "obj", None) if isinstance(error, AttributeError) else None
    if isinstance(tensor, Tensor) and not hasattr(tensor, "operand"):
        return (
            f"this {type(tensor).__name__} has no memory yet: "
            "call `set_global_buffer`, or get the tensor from a queue or an allocator"
        )
    return traceback.format_exception_only(error)[-1].strip()


def _is_installed(file: str) -> bool:
    is_sample = Path(file).parent.name == "sample_kernels"
    return not is_sample and ("site-packages" in file or file.startswith(sys.base_prefix + "/lib"))


def _as_missing_api(error: Exception) -> tuple[str, str] | None:
    if isinstance(error, MissingName | Unsupported):
        return str(error), error.help
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] in _VENDOR_PACKAGES:
        wanted = str(error).split(" (")[0].removeprefix("cannot import name ")
        refusal = Unsupported(wanted.removeprefix("No module named ").replace("'", "`"))
        return str(refusal), refusal.help
    return None
