"""Makes `import asc` give our implementation, for as long as a program runs."""

from __future__ import annotations

import difflib
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from emulator.frontends.pyasc import api, current
from emulator.machine.machine import Machine

_ALIASES = (
    "asc.language",
    *(f"asc.language.{name}" for name in ("basic", "core", "fwk")),
    *(
        f"asc.language.core.{name}"
        for name in ["constexpr", "dtype", "enums", "ir_value", "struct", "tensor", "types"]
    ),
    "asc.runtime.jit",
)
"""Upstream modules whose names `asc` itself also has."""


class MissingName(AttributeError):
    """The program asked for a part of pyasc that ascdbg lacks."""

    def __init__(self, module: str, name: str, known: list[str]) -> None:
        super().__init__(f"ascdbg does not support `{module}.{name}`")
        close = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
        self.help = f"did you mean `{close[0]}`?" if close else "`ascdbg apis` lists what works"


def _missing(module: ModuleType, name: str) -> NoReturn:
    raise MissingName(module.__name__, name, list(vars(module)))


@cache
def exports() -> dict[str, dict[str, Any]]:
    """Every name of every module, gathered from the `EXPORTS` of each file in `api/`."""
    found: dict[str, dict[str, Any]] = {}
    for file in pkgutil.iter_modules(api.__path__, f"{api.__name__}."):
        for module, names in importlib.import_module(file.name).EXPORTS.items():
            found.setdefault(module, {}).update(names)
    return found


@cache
def _modules() -> dict[str, ModuleType]:
    contents = exports() | dict.fromkeys(_ALIASES, exports()["asc"])
    contents["asc.language.adv"] = contents.get("asc.adv", {})
    modules: dict[str, ModuleType] = {}

    def module_named(name: str) -> ModuleType:
        if name not in modules:
            module = modules[name] = ModuleType(name)
            names = contents.get(name, {})
            vars(module).update(names, __all__=list(names), __path__=[])
            module.__spec__ = ModuleSpec(name, None, is_package=True)
            vars(module)["__getattr__"] = partial(_missing, module)
            parent, _, child = name.rpartition(".")
            if parent:
                vars(module_named(parent)).setdefault(child, module)
        return modules[name]

    for name in contents:
        module_named(name)
    return modules


@contextmanager
def installed(machine: Machine) -> Iterator[None]:
    """Within this, `import asc` is ours and launches go to `machine`."""
    theirs = {name: module for name, module in sys.modules.items() if name.split(".")[0] == "asc"}
    sys.modules.update(_modules())
    current.machines.append(machine)
    try:
        yield
    finally:
        current.machines.pop()
        for name in _modules():
            sys.modules.pop(name, None)
        sys.modules.update(theirs)
