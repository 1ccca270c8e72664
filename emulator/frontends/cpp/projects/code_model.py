"""Has the real CMake configure a project, and reads what it would build from its File API."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from emulator.frontends.cpp import processes
from emulator.frontends.program import ProgramError

TOOLKIT = Path(__file__).with_name("toolkit")
"""Takes the place of the vendor's toolkit, as far as CMake files look into it."""

_KERNEL_CMAKE = TOOLKIT / "compiler/tikcpp/ascendc_kernel_cmake"
_PLACES = dict.fromkeys(
    ("ASCEND_HOME_PATH", "ASCEND_INSTALL_PATH", "ASCEND_CANN_PACKAGE_PATH"), str(TOOLKIT)
) | {"ASCENDC_CMAKE_DIR": str(_KERNEL_CMAKE), "ASC_DIR": str(TOOLKIT / "modules")}
_ON_A_DEVICE = {"CMAKE_ASC_RUN_MODE": "npu", "RUN_MODE": "npu"}
_UNUSED = re.compile(r"Manually-specified variables were not used by the project:\n\n(.*)", re.S)

_Reply = TypeVar("_Reply")


class CMakeFailed(Exception):
    """The text is what CMake printed."""


class Source(Struct, rename="camel"):
    path: str
    compile_group_index: int | None = None


class CompileGroup(Struct, rename="camel"):
    compile_command_fragments: list[dict[str, str | int]] = []
    defines: list[dict[str, str | int]] = []
    includes: list[dict[str, str | int]] = []


class Product(Struct, rename="camel"):
    """What CMake calls a target."""

    id: str
    name: str
    type: str
    sources: list[Source] = []
    compile_groups: list[CompileGroup] = []
    dependencies: list[dict[str, str | int]] = []


class CodeModel(NamedTuple):
    products: list[Product]
    cache: dict[str, str]
    unused: set[str]
    """The variables that were given, and that no CMake file read."""


class _Listed(Struct, rename="camel"):
    json_file: str


class _Configuration(Struct):
    targets: list[_Listed]


class _Index(Struct):
    configurations: list[_Configuration]


class _Entry(Struct):
    name: str
    value: str


class _Cache(Struct):
    entries: list[_Entry]


def configure(
    source: Path, build: Path, variables: Mapping[str, str], waiting: Callable[[], None]
) -> CodeModel:
    api = build / ".cmake/api/v1"
    (api / "query").mkdir(parents=True, exist_ok=True)
    for query in ("codemodel-v2", "cache-v2"):
        (api / "query" / query).touch()
    given = {"CMAKE_TOOLCHAIN_FILE": TOOLKIT / "toolchain.cmake", **_PLACES, **_ON_A_DEVICE}
    arguments = ["-S", str(source), "-B", str(build), "-G", "Unix Makefiles", "-Wno-dev"]
    arguments += [f"-D{name}={value}" for name, value in {**given, **variables}.items()]
    environment = {
        **os.environ,
        **_PLACES,
        "CLICOLOR_FORCE": "0",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",  # CMake 4 refuses older projects without it.
    }
    status, output = processes.run([*_cmake(), *arguments], waiting, cwd=build, env=environment)
    if status:
        raise CMakeFailed(output)

    def reply(pattern: str, kind: type[_Reply]) -> _Reply:
        file = next((api / "reply").glob(pattern))
        return msgspec.json.decode(file.read_text("utf-8", "replace"), type=kind)

    listed = reply("codemodel-v2-*", _Index).configurations[0].targets
    unused = _UNUSED.search(output)
    return CodeModel(
        [reply(each.json_file, Product) for each in listed],
        {entry.name: entry.value for entry in reply("cache-v2-*", _Cache).entries},
        set(unused[1].split()) & variables.keys() if unused else set(),
    )


def _cmake() -> list[str]:
    if path := shutil.which("cmake"):
        return [path]
    if importlib.util.find_spec("cmake"):
        return [sys.executable, "-m", "cmake"]
    raise ProgramError(
        "a folder with a CMakeLists.txt needs CMake: install it, or run: pip install 'ascdbg[cpp]'"
    )
