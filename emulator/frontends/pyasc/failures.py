"""Words a Python program's failures in terms of the user's own lines."""

from __future__ import annotations

import traceback
from itertools import groupby
from pathlib import Path

from emulator.frontends.program import Exit
from emulator.frontends.pyasc.namespaces import MissingName
from emulator.frontends.pyasc.sources import is_ours
from emulator.library.refusals import Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.findings import at_site
from emulator.machine.machine import Machine
from emulator.machine.sites import Site

MAX_FRAMES = 6
MAX_HEADLINE = 4000
MAX_SOURCE = 200
_VENDOR_PACKAGES = ("asc", "asc2", "asctile", "torch_npu")
_STANDARD_LIBRARY = str(Path(traceback.__file__).parent)
_OUT_OF_REACH = ("emulator.checks", "emulator.history", "emulator.machine.pipes")


def is_our_fault(error: BaseException) -> bool:
    """Whether it arose in a check, the recorder or an instruction, which take any input."""
    if not isinstance(error, Exception) or isinstance(error, RecursionError | MemoryError):
        return False
    return any(
        str(frame.f_globals.get("__name__")).startswith(_OUT_OF_REACH)
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def failure(machine: Machine, error: BaseException) -> Exit:
    """An exception as a few lines about the user's code; a missing API also as a finding."""
    places = _users_places(error)
    if places and (missing := _as_missing_api(error)):
        site = at_site(places[-1], "", machine.tick)
        machine.findings.report("unsupported", missing[0], [site], help=missing[1])
        return Exit(1)
    message = "\n".join([headline(error), *stack_lines(error)])
    return Exit(1, message, places[-1].file, places[-1].line) if places else Exit(1, message)


def stack_lines(error: BaseException) -> list[str]:
    """The user's calls, innermost first."""
    places = [next(same) for _, same in groupby(_users_places(error), lambda place: place.place)]
    lines = []
    for place in reversed(places[-MAX_FRAMES:]):
        text = traceback.FrameSummary(place.file, place.line, "").line or ""
        lines.append(f"  {place.place}, in {place.function}: {_cut(text, MAX_SOURCE)}")
    return lines


def headline(error: BaseException) -> str:
    tensor = getattr(error, "obj", None) if isinstance(error, AttributeError) else None
    if isinstance(tensor, Tensor) and not hasattr(tensor, "operand"):
        return (
            f"this {type(tensor).__name__} has no memory yet: "
            "call `set_global_buffer`, or get the tensor from a queue or an allocator"
        )
    if isinstance(error, SyntaxError) and error.filename:
        place = f"{Path(error.filename).name}{f':{error.lineno}' if error.lineno else ''}"
        text = _cut((error.text or "").strip(), MAX_SOURCE)
        return f"{place}: {type(error).__name__}: {error.msg}\n    {text}".rstrip()
    return _cut("".join(traceback.format_exception_only(error)).strip(), MAX_HEADLINE)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def _users_places(error: BaseException) -> list[Site]:
    places = [
        Site(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_ours(frame) and not frame.f_code.co_filename.startswith("<")
        if frame.f_globals.get("__package__") != "ascdbg.cli"  # Its signal handlers.
    ]
    return [place for place in places if not _is_installed(place.file)] or places


def _is_installed(file: str) -> bool:
    is_sample = Path(file).parent.name == "sample_kernels"
    is_package = "site-packages" in file or "dist-packages" in file
    return not is_sample and (is_package or file.startswith(_STANDARD_LIBRARY))


def _as_missing_api(error: BaseException) -> tuple[str, str] | None:
    if isinstance(error, MissingName | Unsupported):
        return str(error), error.help
    if isinstance(error, ImportError) and (error.name or "").split(".")[0] in _VENDOR_PACKAGES:
        wanted = str(error).split(" (")[0].removeprefix("cannot import name ")
        refusal = Unsupported(wanted.removeprefix("No module named ").replace("'", "`"))
        return str(refusal), refusal.help
    return None
