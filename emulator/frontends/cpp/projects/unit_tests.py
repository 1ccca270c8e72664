"""An operator's kernel tests, which are written for gtest and the vendor's CPU twin."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects.build_cases import Case, case_of
from emulator.frontends.cpp.projects.build_copies import copy_into_build
from emulator.frontends.cpp.projects.cmake_text import arch_of
from emulator.frontends.cpp.projects.compiler_options import (
    auto_sync_of,
    kernel_calls,
    options_of,
    skips_final_flush,
)
from emulator.frontends.cpp.projects.element_types import guesses
from emulator.frontends.cpp.projects.generated import generated
from emulator.frontends.cpp.projects.includes import Included, read
from emulator.frontends.cpp.projects.mirror import mirror
from emulator.frontends.cpp.projects.operator_units import included_by, operator_unit
from emulator.frontends.cpp.projects.operators import KERNEL, TESTS, Operator, is_for_950
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.cpp.shell_commands import script_environment
from emulator.frontends.program import ProgramError
from emulator.machine.profiles import DAV_3510
from emulator.machine.reserves import freed_by

_TWIN_MACROS = ("__CCE_KT_TEST__", "ASCENDC_CPU_DEBUG=1")
_KERNEL = re.compile(r"\b__global__\b[^;{}]*?\bvoid\s+(\w+)\s*\([^;{}]*\{")


def targets(request: Request, tests: Sequence[Path]) -> list[Target]:
    """Of a folder's tests, `--arch` picks those that are for that architecture, if any are."""
    arch = arch_of(request.settings.arch or "")
    meant = [test for test in tests if _Test(request, test, None).case.arch == arch]
    builds = [_Test(request, test, arch) for test in meant or tests]
    return [each.target(request.scratch / str(number)) for number, each in enumerate(builds)]


class _Test:
    def __init__(self, request: Request, path: Path, arch: str | None) -> None:
        self._request, self._path = request, path.resolve()
        self._operator = Operator.holding(path)
        self.case: Case = case_of(self._operator, self._path, arch)
        self._arch = arch or self.case.arch
        self._is_950 = self._arch == DAV_3510.name

    def target(self, scratch: Path) -> Target:
        operator, test = self._operator, self._unit()
        included = self._included(test)
        parts = [(test, included)]
        for file in self._kernel_files(included):
            parts.append((kernel := replace(test, path=file), self._included(kernel)))
        stated = [*self.case.values("-D"), *self._request.program.defines]
        defines = dict(define.partition("=")[::2] for define in stated)
        units, guessed = [], dict[str, str]()
        for unit, its_files in parts:
            types = guesses(operator, its_files, defines, included.sources[self._path].code)
            guessed |= dict(types)
            text = "".join(guess.declaration for guess in types)
            units.append(
                operator_unit(operator, unit, its_files, is_950=self._is_950, declarations=text)
            )
        choices = [f"-D{name}{value and '='}{value}" for name, value in defines.items()]
        choices += [f"{name}={value} (a guess)" for name, value in guessed.items()]
        sync, options = auto_sync_of(operator, self._arch), options_of(operator, self._arch)
        choices += ["--cce-no-dcache-flush"] * skips_final_flush(options)
        cwd = self._working_directory(scratch / "checkout", included)
        return Target(
            str(self._path),
            [*units, self._support(test, included)],
            arch=self.case.soc,
            auto_sync=sync.is_on if sync else None,
            no_dcache_flush=skips_final_flush(options),
            freed_ub=freed_by(options),
            cwd=cwd,
            is_isolated=cwd is not None,
            environment=script_environment(scratch / "scripts"),
            origin=self._path.name,
            choices=choices,
        )

    def _unit(self) -> Unit:
        operator, case, folder = self._operator, self.case, self._path.parent
        defines = [*_TWIN_MACROS, f'UT_SOC_VERSION="A{case.soc[1:]}"', *case.values("-D")]
        defines += ["KERNELUT=1"] * (operator.shared_tests / "kernel_ut_log.h").exists()
        defines += ["ASCDBG_USERS_GTEST"] * self._request.has_own_gtest()
        folders = [operator.shared_tests, operator.shared_tests.with_name("common"), folder]
        folders += [folder / each for each in case.values("-I")]
        forced = [*self._tiling_headers()][:1] + [folder / each for each in case.values("-include")]
        return Unit(self._path, defines, folders, forced)

    def _included(self, unit: Unit) -> Included:
        folders = [*map(Path, self._request.program.includes), *unit.include_dirs]
        return included_by(self._operator, replace(unit, include_dirs=folders))

    def _tiling_headers(self) -> Iterator[Path]:
        """The first takes the place of the header that the vendor's build would generate."""
        operator = self._operator
        names = self.case.name or operator.name, operator.name
        files = [
            operator.folder / TESTS / f"{name}_{ending}.h"
            for name in names
            for ending in ("tiling_def", "tiling")
        ]
        if operator.folder.parent == operator.top / "foreach":
            files.append(operator.top / "foreach/foreach_abs" / TESTS / "foreach_abs_tiling_def.h")
        return filter(os.path.isfile, files)

    def _kernel_files(self, test: Included) -> list[Path]:
        """Those that define the kernels which the test names and does not define."""
        operator = self._operator
        stated = [
            operator.folder / KERNEL / name
            for call in kernel_calls(operator, self._arch)
            for name in call.after("KERNEL_SRC")
        ]
        files = operator.files(KERNEL, "*.cpp")
        files.sort(key=lambda file: (file not in stated, is_for_950(file) != self._is_950))
        own = {os.path.realpath(file) for file in self._request.program.sources}
        files.sort(key=lambda file: str(file) not in own)
        wanted, chosen = test.words - set(_KERNEL.findall(test.code)), []
        for file in files:
            if defined := wanted.intersection(_KERNEL.findall(read(file).code)):
                wanted -= defined
                chosen.append(file)
        return chosen

    def _support(self, test: Unit, included: Included) -> Unit:
        """`main`, and the repository's helpers that the test uses. One file compiles soonest."""
        shared = self._operator.shared_tests.resolve()
        used = (file.with_suffix(".cpp") for file in included.sources if file.parent == shared)
        files = [file for file in used if file.is_file() and file not in included.sources]
        text = "".join(f'#include "{file}"\n' for file in ("ascdbg/test_main.h", *files))
        path = generated({"ascdbg_test_main.cpp": text}) / "ascdbg_test_main.cpp"
        return replace(test, path=path, forced_includes=[])

    def _working_directory(self, image: Path, included: Included) -> Path | None:
        operator = self._operator
        if self._request.program.cwd or not (operator.folder / KERNEL).is_dir():
            return None
        text = " ".join(source.text for source in included.sources.values())
        named = re.findall(rf"(\w+)/{TESTS}", re.sub(r'"\s*"', "", text))
        folders = [operator.folder, *(each for name in {*named} for each in operator.others(name))]
        copied = {folder / TESTS for folder in folders if (folder / TESTS).is_dir()}
        build = image / "build" / operator.shared_tests.relative_to(operator.top)
        try:
            mirror(operator.top, image, copied)
            if (image / "build").is_symlink():
                (image / "build").unlink()
            build.mkdir(parents=True, exist_ok=True)
            copy_into_build(operator.folder / TESTS, operator.top, image / "build")
        except OSError as error:
            raise ProgramError(f"cannot copy the test's data: {error}") from None
        return build
