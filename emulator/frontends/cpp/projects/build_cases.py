"""What a kernel test's CMake files say of it: the call of `AddOpTestCase` that builds it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from emulator.frontends.cpp.projects.cmake_text import Call, arch_of, calls_in
from emulator.frontends.cpp.projects.includes import read
from emulator.frontends.cpp.projects.operators import HOST, Operator, is_for_950
from emulator.machine.products import product_named
from emulator.machine.profiles import DAV_2201, DAV_3510

_OPTION = re.compile(r"(?:^|[\s;])(-D|-I|-include)[\s;]*((?:\"[^\"]*\"|[^\s;])+)")
_KEPT_SPACE = "\0"
"""One in the path of the checkout, which separates no options."""


@dataclass(frozen=True)
class Case:
    soc: str
    name: str = ""
    options: str = ""
    files: tuple[str, ...] = ()

    @property
    def arch(self) -> str:
        return product_named(self.soc).arch

    def values(self, option: str) -> list[str]:
        found = _OPTION.findall(self.options)
        return [value.replace(_KEPT_SPACE, " ") for name, value in found if name == option]


def case_of(operator: Operator, test: Path, arch: str | None) -> Case:
    """`arch` is the user's choice, if there is one."""
    folders = [each for each in test.parents if each.is_relative_to(operator.folder)]
    calls = [call for folder in folders for call in calls_in(folder, operator.top)]
    cases = [case for call in calls for case in _cases(call)] or _from_definition(operator, test)
    subject = test.stem.removeprefix("test_")

    def fit(case: Case) -> tuple[object, ...]:
        return (
            case.arch == arch,
            test.name in case.files,
            (case.arch == DAV_3510.name) == is_for_950(test),
            len(case.name) if subject.startswith(case.name) else -1,
            case.arch == DAV_2201.name,
        )

    return max(cases, key=fit)


def _cases(call: Call) -> Iterator[Case]:
    files: list[str] = []
    if call.name == "addoptestcase" and call.arguments:
        named = [""] * call.arguments[0].lower().startswith("ascend") + call.arguments
        name, socs, options = [*named, "", ""][:3]
    elif call.name == "addopstestcase":
        name, socs, options = (
            ";".join(call.after(keyword))
            for keyword in ("OP_NAME", "SOC_VERSION", "OTHER_COMPILE_OPTIONS")
        )
        files = ";".join(call.after("UT_SRC_FILES")).split(";")
    else:
        return
    for folder in map(str, call.file.parents):
        options = options.replace(folder, folder.replace(" ", _KEPT_SPACE))
    for soc in filter(arch_of, socs.replace(";", " ").split()):
        yield Case(soc, name, options, tuple(Path(file).name for file in files))


def _from_definition(operator: Operator, test: Path) -> list[Case]:
    """For a test that no build names."""
    text = " ".join(read(file).text for file in operator.files(HOST, "*_def.cpp"))
    socs = [*filter(arch_of, re.findall(r'AddConfig\s*\(\s*"(\w+)"', text))]
    return [Case(soc) for soc in socs or [(DAV_3510 if is_for_950(test) else DAV_2201).name]]
