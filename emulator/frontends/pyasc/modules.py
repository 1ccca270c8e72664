"""Makes `import asc` give our implementation, for as long as a program runs."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any

from emulator.frontends.pyasc import api, current
from emulator.frontends.pyasc.empty_arrays import numpy_filling
from emulator.frontends.pyasc.namespaces import namespace
from emulator.frontends.pyasc.torch_imports import npu_device
from emulator.machine.machine import Machine

_SUBMODULES = {
    "asc": {
        "asc.language": "basic core fwk fwk.tpipe",
        "asc.language.core": """array constexpr dtype enums ir_value memory_allocator ops properties
            range struct tensor types utils""",
        "asc.runtime": "jit",
    },
    "asc.adv": {
        "asc.language.adv": "activation math matmul normalization quantization tiling types"
    },
}
"""Upstream's inner modules, by the public module that has their names too."""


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
    contents = dict(exports())
    for public, packages in _SUBMODULES.items():
        for package, children in packages.items():
            inner = [f"{package}.{child}" for child in children.split()]
            contents |= dict.fromkeys(inner, contents[public])
    contents |= {"asc.language": contents["asc"], "asc.language.adv": contents["asc.adv"]}
    modules: dict[str, ModuleType] = {}

    def module_named(name: str) -> ModuleType:
        if name not in modules:
            module = modules[name] = namespace(name, contents.get(name, {}))
            parent, _, child = name.rpartition(".")
            if parent:
                vars(module_named(parent)).setdefault(child, module)
        return modules[name]

    for name in contents:
        module_named(name)
    vars(modules["asc"]).update({n: modules[f"asc.language.{n}"] for n in ("basic", "core", "fwk")})
    return modules


@contextmanager
def installed(machine: Machine) -> Iterator[None]:
    """Within this, `import asc` is ours and launches go to `machine`."""
    theirs = {name: module for name, module in sys.modules.items() if name.split(".")[0] == "asc"}
    sys.modules.update(_modules())
    current.machines.append(machine)
    try:
        with npu_device(), numpy_filling():
            yield
    finally:
        current.machines.pop()
        for name in _modules():
            sys.modules.pop(name, None)
        sys.modules.update(theirs)
