"""What each of pyasc's calls does on an architecture, found out from the calls themselves."""

from __future__ import annotations

import inspect
import io
import re
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from typing import Any, Literal

from msgspec import Struct

from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.modules import exports, installed
from emulator.frontends.pyasc.tensors import GlobalAddress
from emulator.library.c_api import all_functions
from emulator.library.kernel import Kernel, run_launch
from emulator.library.vector.support import types_of
from emulator.machine.dtypes import FLOAT32, UINT32
from emulator.machine.launch import Launch, LaunchEnded
from emulator.machine.machine import Machine
from emulator.machine.settings import Settings
from emulator.machine.sites import Site

Status = Literal["supported", "not-on-arch", "unsupported"]

_SITE = Site(__file__, 0)


class Entry(Struct, frozen=True):
    name: str
    status: Status
    types: list[str]
    """The element types that it takes, where a table says so."""


def names() -> dict[str, Any]:
    """Every exported name and public method, by its full spelling."""
    found = {}
    for module, contents in sorted(exports().items()):
        for name, value in sorted(contents.items()):
            found[f"{module}.{name}"] = value
            for member, method in _methods(value):
                found[f"{module}.{name}.{member}"] = method
    return found


def _methods(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, type) and value.__module__.startswith("emulator.frontends"):
        for name, method in inspect.getmembers(value, inspect.isfunction):
            if not name.startswith("_") and name not in ("at", "describe", "over", "point_at"):
                yield name, method


def catalogue(arch: str) -> list[Entry]:
    """Raises ValueError for an unknown architecture."""
    machine = Machine(Settings(arch=arch))
    with installed(machine), redirect_stdout(io.StringIO()):
        return [_entry(machine, name, value) for name, value in names().items()]


def _entry(machine: Machine, name: str, value: Any) -> Entry:
    if getattr(value, "is_unsupported", False):
        return Entry(name, "unsupported", [])
    types = _types(name.removeprefix("asc."), machine.profile.name)
    if types is not None:
        return Entry(name, "supported" if types else "not-on-arch", types)
    is_call = inspect.isfunction(value) and hasattr(value, "__wrapped__")
    return Entry(name, "not-on-arch" if is_call and _is_absent(machine, value) else "supported", [])


def _types(name: str, arch: str) -> list[str] | None:
    """None for a call that the table of types does not cover."""
    for row in (name, re.sub(r"_(sum|max|min|flash_v2)$", "", name)):
        with suppress(KeyError):
            return sorted(a if a == b else f"{a} to {b}" for a, b in types_of(row, arch))
    return None


def _is_absent(machine: Machine, call: Callable[..., Any]) -> bool:
    """Make the call with stand-in arguments, and see whether it says that the product lacks it."""
    verdicts: list[bool] = []
    buffer = machine.allocate(4096, "stand-in")
    stand_ins = {"Tensor": GlobalAddress(buffer, 0, UINT32), "DType": FLOAT32}
    _, *parameters = inspect.signature(all_functions().get(call.__name__, call)).parameters.values()
    required = (p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD)
    arguments = [stand_ins.get(str(parameter.annotation), 0) for parameter in required]

    def attempt(kernel: Kernel) -> None:
        KERNEL.set(kernel)
        kernel.lacks = lambda what: verdicts.append(what == f"`{call.__name__}`")  # type: ignore[method-assign]
        with suppress(Exception):  # The stand-ins suit few calls beyond that first question.
            call(*arguments)

    with suppress(LaunchEnded):
        run_launch(machine, Launch("probe", _SITE, 1), attempt)
    machine.free(buffer.memory)
    return any(verdicts)
