"""Finds a compiler that can build programs for the emulator."""

import importlib.util
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from emulator.frontends.cpp import processes

OLDEST_CLANG = 16
_NEWEST_CLANG_NAME = 30
_INSTALL = f"install clang {OLDEST_CLANG} or later, or run: pip install 'ascdbg[cpp]'"


class BuildError(Exception):
    """The program cannot be built. The message is for the user."""


class Use(NamedTuple):
    name: str
    family: str
    file: str
    line: int


class Unsupported(BuildError):
    """The program uses parts of Ascend C that ascdbg lacks."""

    def __init__(self, uses: list[Use], help: str = "docs/cpp.md lists what works in C++") -> None:
        super().__init__(", ".join(use.name for use in uses))
        self.uses, self.help = uses, help


class Toolchain(NamedTuple):
    command: tuple[str, ...]
    identity: str
    """Changes when the compiler does."""
    is_zig: bool = False


def find_toolchain(chosen: str | None = None) -> Toolchain:
    """The compiler that the user chose, else a recent clang on PATH, else the `ziglang` package."""
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise BuildError(
            "C++ programs need Linux on x86-64 or aarch64, and this is "
            f"{platform.system()} on {platform.machine()}; use a Linux container or WSL"
        )
    if chosen:
        path = shutil.which(chosen)
        if path is None:
            raise BuildError(f"there is no compiler called {chosen}")
        if toolchain := _zig(path) if Path(path).name == "zig" else _clang(path):
            return toolchain
        raise BuildError(f"{chosen} is neither clang {OLDEST_CLANG} or later nor zig")
    versions = range(_NEWEST_CLANG_NAME, OLDEST_CLANG - 1, -1)
    for name in ("clang++", *(f"clang++-{version}" for version in versions)):
        if (path := shutil.which(name)) and (toolchain := _clang(path)):
            return toolchain
    package = importlib.util.find_spec("ziglang")
    if package and package.origin:
        return _zig(str(Path(package.origin).with_name("zig")))
    raise BuildError(f"C++ programs need a compiler: {_INSTALL}")


def _clang(path: str) -> Toolchain | None:
    path = os.path.abspath(path)  # A link keeps its name: as `clang`, it would link no C++.
    _, banner = processes.run([path, "--version"])
    version = re.search(r"clang version (\d+)", banner)
    return Toolchain((path,), banner) if version and int(version[1]) >= OLDEST_CLANG else None


def _zig(path: str) -> Toolchain:
    zig = Path(path).resolve()
    return Toolchain((str(zig), "c++"), f"{zig} {zig.stat().st_size}", is_zig=True)
