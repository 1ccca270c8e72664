"""How the project around a loaded file compiles it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects.cmake_text import archs_in
from emulator.frontends.cpp.projects.compiler_options import (
    auto_sync_of,
    options_of,
    skips_final_flush,
)
from emulator.frontends.cpp.projects.generated import generated
from emulator.frontends.cpp.projects.includes import read
from emulator.frontends.cpp.projects.libraries import library_of
from emulator.frontends.cpp.projects.operator_units import included_by, operator_unit
from emulator.frontends.cpp.projects.operators import HOST, Operator, is_for_950
from emulator.machine.profiles import DAV_3510
from emulator.machine.reserves import either, freed_by

_CONFIGURATION = re.compile(r'\bAddConfig\s*\(\s*"(\w+)"')
_KEY_AT_COMPILE_TIME = re.compile(r"(?:#[ \t]*(?:el)?if\b|\bconstexpr\b).*\bTILING_KEY_(?:VAR|IS)")
_TYPE_NUMBERS = {
    "half": "FLOAT16",
    "float16_t": "FLOAT16",
    "bfloat16_t": "BF16",
    "int": "INT32",
    "int4b_t": "INT4",
    "fp8_e4m3fn_t": "FLOAT8_E4M3FN",
    "fp8_e5m2_t": "FLOAT8_E5M2",
    "fp8_e8m0_t": "FLOAT8_E8M0",
    "fp4x2_e2m1_t": "FLOAT4_E2M1",
    "fp4x2_e1m2_t": "FLOAT4_E1M2",
}
"""The others are named after their types."""


@dataclass(frozen=True)
class Request:
    """What `load` was given."""

    path: Path
    defines: Mapping[str, str]
    includes: Sequence[Path]
    sources: Sequence[Path]


def architectures_of(path: Path) -> frozenset[str]:
    """Those that an operator's definition builds the file for, if it has one."""
    if is_for_950(path):
        return frozenset([DAV_3510.name])
    sources = [read(file) for file in Operator.holding(path).files(HOST, "*_def.cpp")]
    stated = archs_in(
        [
            found[1]
            for source in sources
            for found in _CONFIGURATION.finditer(source.text)
            if not source.code[found.start()].isspace()
        ]
    )
    has_twin = os.path.isfile(path.with_stem(f"{path.stem}_apt"))
    return stated - {DAV_3510.name} if has_twin else stated


class Project:
    """Raises `ProgramError`."""

    def __init__(
        self, request: Request, arch: str, forced_includes: Sequence[str], freed_ub: Sequence[str]
    ) -> None:
        operator, path = Operator.holding(request.path), request.path
        library = library_of(path, operator.top, arch)
        self.auto_sync = library.auto_sync or auto_sync_of(operator, arch)
        options = [*library.other_options, *options_of(operator, arch)]
        self.freed_ub = either(freed_ub, freed_by(options))
        self.no_dcache_flush = skips_final_flush(options)
        defines = {**library.defines, **request.defines}
        defines = _type_numbers(defines) | defines
        first = Unit(
            path,
            [*(f"{name}={value}" for name, value in defines.items()), "main=ascdbg_users_main"],
            [*request.includes, *library.include_dirs],
            [*map(Path, forced_includes)],
        ).with_freed_ub(self.freed_ub)
        self.units: list[Unit] = []
        code, words = "", set[str]()
        for unit in (first, *(replace(first, path=file) for file in request.sources)):
            included = included_by(operator, unit)
            code, words = code + included.code, words | included.words
            self.units.append(operator_unit(operator, unit, included, is_950=arch == DAV_3510.name))
        if "<<<" not in code:
            self.units = [
                replace(each, defines=[*each.defines, "__ASCDBG_ONLY_KERNELS__"])
                for each in self.units
            ]
        self.uses_system_workspace = "GetSysWorkSpacePtr" in words
        self.is_built_for_each_key = bool(_KEY_AT_COMPILE_TIME.search(code))
        tested = " ".join(re.findall(r"#[ \t]*(?:el)?if\b(?:\\\r?\n|.)*", code))
        self.open_types = sorted(
            set(re.findall(r"\bORIG_DTYPE_\w+", tested)).difference(
                defines, re.findall(r"#[ \t]*define[ \t]+(\w+)", code)
            )
        )
        """Macros that conditions test, and that nothing defines."""

    def units_for(self, kernel: str, tiling_key: int | None) -> list[Unit]:
        """With a `main` that launches the kernel, or does nothing if there is none."""
        launch = f"::ascdbg::launch_loaded(&{kernel});" if kernel else ""
        ending = f'#undef main\n#include "ascdbg/loaded.h"\nint main() {{ {launch} }}'
        units = [replace(self.units[0], ending=ending), *self.units[1:]]
        if tiling_key is None:
            return units
        text = f"#undef TILING_KEY_VAR\n#define TILING_KEY_VAR {tiling_key}UL\n"
        header = generated({"ascdbg_tiling_key.h": text}) / "ascdbg_tiling_key.h"
        return [replace(each, forced_includes=[*each.forced_includes, header]) for each in units]


def _type_numbers(defines: Mapping[str, str]) -> dict[str, str]:
    """The vendor's build gives each `DTYPE_X` a number too, for the preprocessor."""
    return {
        f"ORIG_{name}": f"DT_{_TYPE_NUMBERS.get(type_, type_.removesuffix('_t').upper())}"
        for name, value in defines.items()
        if name.startswith("DTYPE_") and re.fullmatch(r"\w+", type_ := value.rpartition("::")[2])
    }
