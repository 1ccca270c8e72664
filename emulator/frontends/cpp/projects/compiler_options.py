"""Finds the options of the vendor's compiler that an operator is built with. Its tests do not say,
since the vendor's CPU twin has another compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from emulator.frontends.cpp.projects.cmake_text import Call, arch_of, archs_in, calls_in
from emulator.frontends.cpp.projects.includes import read
from emulator.frontends.cpp.projects.operators import HOST, KERNEL, Operator
from emulator.frontends.program import ProgramError

_TABLE = "scripts/kernel/binary_config/ascendc_config.json"


class Setting(NamedTuple):
    is_on: bool
    file: Path


class _Row(msgspec.Struct):
    name: str = ""
    compute_units: list[str] = []
    auto_sync: bool | dict[str, bool] | None = None
    compile_options: object = None


def kernel_calls(operator: Operator, arch: str) -> list[Call]:
    """The calls in the operator's own CMake files that concern an architecture."""
    return [
        call
        for folder in (KERNEL, HOST, ".")
        for call in calls_in(operator.folder / folder, operator.top)
        for units in [call.after("COMPUTE_UNITS") + call.after("COMPUTE_UNIT")]
        if call.holds_for(arch) and (not units or arch in archs_in(units))
    ]


def auto_sync_of(operator: Operator, arch: str) -> Setting | None:
    """The operator's own files win over the repository's table."""
    for call in kernel_calls(operator, arch):
        options = _options(call)
        stated = [word.lower() for word in call.after("AUTO_SYNC")]
        if "--cce-auto-sync=off" in options or stated == ["false"]:
            return Setting(False, call.file)
        if any(option.startswith("--cce-auto-sync") for option in options):
            return Setting(True, call.file)
    for row, unit in _rows(operator, arch):
        value = row.auto_sync.get(unit) if isinstance(row.auto_sync, dict) else row.auto_sync
        if value is not None:
            return Setting(value, operator.top / _TABLE)
    return None


def options_of(operator: Operator, arch: str) -> list[str]:
    options = [option for call in kernel_calls(operator, arch) for option in _options(call)]
    for row, unit in _rows(operator, arch):
        listed = row.compile_options
        options += re.findall(
            r"-[\w=-]+", str(listed.get(unit) if isinstance(listed, dict) else listed)
        )
    return options


def skips_final_flush(options: Iterable[str]) -> bool:
    """The vendor's build turns the second spelling into the first."""
    spellings = {"--cce-no-dcache-flush", "-cce-aicore-dcci-before-kernel-end=false"}
    return not spellings.isdisjoint(options)


def _options(call: Call) -> list[str]:
    return " ".join(call.arguments).replace(";", " ").split()


def _rows(operator: Operator, arch: str) -> Iterator[tuple[_Row, str]]:
    """The operator's in the repository's table, with each product of that architecture."""
    file = operator.top / _TABLE
    if not os.path.isfile(file):
        return
    try:
        text = read(file).text.removeprefix("\xef\xbb\xbf")
        rows = msgspec.json.decode(text, type=list[_Row])
    except msgspec.MsgspecError as error:
        raise ProgramError(f"{file}: {error}") from None
    names = _type_names(operator)
    for row in rows:
        for unit in row.compute_units if row.name.lower() in names else ():
            if arch_of(unit) == arch:
                yield row, unit


def _type_names(operator: Operator) -> set[str]:
    """As `OP_ADD` registers it, which need not be the folder's name."""
    code = " ".join(read(file).code for file in operator.files(HOST, "*_def.cpp"))
    return {name.lower() for name in re.findall(r"\bOP_ADD\s*\(\s*(\w+)", code)} or {
        operator.name.replace("_", "")
    }
