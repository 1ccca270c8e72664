"""A folder with a CMakeLists.txt that builds whole programs, as the vendor's examples are."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from emulator.frontends.cpp.compiler.toolchain import Unsupported, Use
from emulator.frontends.cpp.compiler.units import Unit
from emulator.frontends.cpp.projects import code_model
from emulator.frontends.cpp.projects.cmake_text import arch_of, line_with_odd_space
from emulator.frontends.cpp.projects.code_model import CMakeFailed, CompileGroup, Product
from emulator.frontends.cpp.projects.compiler_options import skips_final_flush
from emulator.frontends.cpp.projects.includes import Included
from emulator.frontends.cpp.projects.operators import Operator
from emulator.frontends.cpp.projects.recipe import Recipe, Start, split
from emulator.frontends.cpp.projects.script_commands import script_commands, values_of
from emulator.frontends.cpp.projects.target import Request, Target
from emulator.frontends.cpp.projects.workspace import Workspace
from emulator.frontends.cpp.shell_commands import script_environment
from emulator.frontends.program import ProgramError, tell_user
from emulator.machine.products import product_named
from emulator.machine.reserves import freed_by
from emulator.machine.settings import PURE_SIMT
from emulator.machine.sites import read_source

LISTS = "CMakeLists.txt"
MOST_ERROR_LINES = 24

_ARCH, _SCENARIO = "CMAKE_ASC_ARCHITECTURES", "SCENARIO_NUM"
_ERROR = re.compile(r"^CMake Error(?: at (.+):(\d+) \(\w+\))?.*\n(?:(?: .*)?\n)*", re.MULTILINE)
_TOOLKITS_OWN = re.compile(
    r'(?:Unknown CMake command|configuration\s+file\s+provided\s+by)\s+"'
    r'(npu_op_\w+|ascendc_\w+|opbuild|AICPU|tikicpulib|(?i:hccl))"'
)
_USES_THE_DEVICE = re.compile(r"\b__global__\b|<<<|\bacl(?:rt|nn|Init)")


def is_project(folder: Path) -> bool:
    """An operator's CMakeLists.txt is only a part of its repository's build."""
    return bool(re.search(r"(?im)^\s*project\s*\(", read_source(str(folder / LISTS))))


def targets(request: Request) -> list[Target]:
    """One for each executable, with the user's options on top. May raise `Unsupported`."""
    return _Example(request).targets()


class _Example:
    def __init__(self, request: Request) -> None:
        self._request, self._folder = request, Path(request.program.path).resolve()
        self._shown = os.path.join(request.program.path, LISTS)
        text = read_source(str(self._folder / LISTS))
        if line := line_with_odd_space(text):
            tell_user(f"{self._shown}:{line}: CMake reads a no-break or wide space as a letter")
        self._text = re.sub(r"(?m)^\s*#.*", "", text)
        self._given = values_of(request.program.defines)
        self._recipe = Recipe(self._folder, self._given)
        self._workspace = Workspace(self._folder, request.scratch)
        self._completed = self._missing_variables()
        self._model = self._configured()

    def _missing_variables(self) -> dict[str, str]:
        """Those that the CMake file reads, and gives no value."""
        shown = {_SCENARIO: "1"} | self._recipe.variables()
        return {
            name: value
            for name, value in shown.items()
            if name not in self._given and (name == _ARCH or re.search(rf"\b{name}\b", self._text))
            if not re.search(rf'\b(?i:set|option)\s*\(\s*{name}\s+(?!\s|""|CACHE\b)', self._text)
        }

    def _configured(self) -> code_model.CodeModel:
        try:
            return self._configured_with(self._completed)
        except ProgramError as error:
            # A default may be only a placeholder, which the file itself rejects.
            shown = self._recipe.variables().items()
            others = {name: value for name, value in shown if name not in self._given}
            if others.keys() <= self._completed.keys():
                raise
            self._completed |= others
            try:
                return self._configured_with(self._completed)
            except ProgramError:
                raise error from None

    def _configured_with(self, chosen: Mapping[str, str]) -> code_model.CodeModel:
        workspace, variables = self._workspace, dict(chosen)
        if self._request.settings.arch:
            product = product_named(self._request.settings.arch)
            variables |= {_ARCH: product.arch, "SOC_VERSION": product.part_name}
        try:
            return code_model.configure(
                workspace.folder, workspace.build, variables | self._given, self._request.waiting
            )
        except CMakeFailed as failure:
            raise self._explained(workspace.with_original_paths(str(failure))) from None

    def _explained(self, output: str) -> Exception:
        errors = list(_ERROR.finditer(output))
        if errors and (needed := _TOOLKITS_OWN.search(errors[0][0])):
            file, line = str(self._folder / (errors[0][1] or LISTS)), int(errors[0][2] or 1)
            use = Use(needed[1], "the toolkit's CMake packages", file, line)
            return Unsupported([use], "call the kernels from Python, with `ascdbg.load`")
        lines = ("".join(error[0] for error in errors) or output).splitlines()
        shown = [line for line in lines if line.strip()][:MOST_ERROR_LINES]
        if "torch" in f"{self._text}{output}".lower():
            shown.append("a PyTorch extension needs torch_npu: call its kernels with `ascdbg.load`")
        return ProgramError("\n".join([f"CMake cannot configure {self._shown}", *shown]))

    def targets(self) -> list[Target]:
        products = self._model.products
        programs = [each for each in products if each.type == "EXECUTABLE"]
        if not programs:
            libraries = ", ".join(each.name for each in products if each.compile_groups)
            advice = f", only the library {libraries}: call its kernels with `ascdbg.load`"
            raise ProgramError(f"{self._shown} builds no program{advice if libraries else ''}")
        builds = {each.name: self._build_of(each) for each in programs}
        builds = {name: build for name, build in builds.items() if self._uses_the_device(build)}
        if not builds:
            raise ProgramError(f"{self._shown} builds no kernel: no source has a `__global__`")
        started = [name for name in builds if self._recipe.start_of(name, {})] or [*builds]
        environment = script_environment(self._request.scratch / "scripts")
        return [
            self._target(name, build, environment, has_scripts=name in started)
            for name, build in builds.items()
        ]

    def _build_of(self, program: Product) -> _Build:
        build, products = _Build(), {each.id: each for each in self._model.products}
        parts = [program]
        for part in parts:
            needed = (products.get(str(each["id"])) for each in part.dependencies)
            parts += [
                each for each in needed if each and "LIBRARY" in each.type and each not in parts
            ]
            for source in part.sources:
                if source.compile_group_index is not None:
                    group = part.compile_groups[source.compile_group_index]
                    build.add(self._workspace, source.path, group)
        return build

    def _uses_the_device(self, build: _Build) -> bool:
        operator = Operator(self._folder)
        sources = (
            source
            for unit in build.units
            for source in Included(operator, [unit.path], unit.include_dirs).sources.values()
        )
        return bool(self._request.program.sources) or any(
            _USES_THE_DEVICE.search(source.code) for source in sources
        )

    def _target(
        self, name: str, build: _Build, environment: Mapping[str, str], *, has_scripts: bool
    ) -> Target:
        program, workspace = self._request.program, self._workspace
        if build.arch and not self._request.settings.arch and not arch_of(build.arch):
            raise ProgramError(f"{self._shown}: ascdbg knows no architecture `{build.arch}`")
        macros = values_of([define for unit in build.units for define in unit.defines])
        values = macros | self._model.cache | self._shadowing(macros) | self._given
        start = self._recipe.start_of(name, values) or Start([], None, False)
        cwd = workspace.folder if start.is_from_top else workspace.build
        for folder in ("input", "output"):
            if not os.path.lexists(cwd / folder):
                (cwd / folder).mkdir()
        prepare, verify = script_commands(
            program, workspace.folder, self._recipe, values, unasked=has_scripts
        )
        exported = {each: value for each, value in values.items() if self._recipe.exports(each)}
        target = Target(
            f"./{name}",
            build.units,
            arch=build.arch,
            auto_sync=build.auto_sync,
            no_dcache_flush=build.no_dcache_flush,
            freed_ub=build.freed_ub,
            cwd=cwd,
            environment={**exported, **environment},
            arguments=start.arguments,
            log=cwd / start.log if start.log else None,
            prepare=prepare,
            verify=verify,
            origin=LISTS,
        )
        target = target.with_users_options(self._with_macros_only())
        return replace(target, choices=[*self._choices(target)])

    def _shadowing(self, macros: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in macros.items() if self._is_plainly_set(name)}

    def _is_plainly_set(self, name: str) -> bool:
        """Such a variable hides the one in the cache."""
        pattern = rf"\b(?i:set)\s*\(\s*{re.escape(name)}\s(?![^)]*\bCACHE\b)"
        return bool(re.search(pattern, self._text))

    def _with_macros_only(self) -> Request:
        """A name that CMake reads is the project's to turn into a macro, or not."""
        program = self._request.program
        macros = tuple(
            define
            for define in program.defines
            for name in [define.partition("=")[0]]
            if name in self._model.unused or self._is_plainly_set(name)
        )
        return replace(self._request, program=msgspec.structs.replace(program, defines=macros))

    def _choices(self, target: Target) -> Iterator[str]:
        command = shlex.join([target.name, *(self._request.program.arguments or target.arguments)])
        yield f"{command} from {' '.join(unit.path.name for unit in target.units)}"
        defines = dict.fromkeys(define for unit in target.units for define in unit.defines)
        stated = {
            name: f"{name}={value}" for name, value in self._completed.items() if name != _ARCH
        }
        for define in dict.fromkeys([*defines, *stated.values()]):
            source = ""
            if define in stated.values():
                is_shown = define.partition("=")[0] in self._recipe.variables()
                source = " (as in the README)" if is_shown else " (a guess)"
            yield f"-D{self._workspace.with_original_paths(define)}{source}"


@dataclass
class _Build:
    """What the compiler's options come to, for one executable and its libraries."""

    units: list[Unit] = field(default_factory=list)
    arch: str | None = None
    auto_sync: bool | None = None
    no_dcache_flush: bool = False
    freed_ub: tuple[str, ...] = ()

    def add(self, workspace: Workspace, file: str, group: CompileGroup) -> None:
        defines = [str(each["define"]) for each in group.defines]
        folders = [str(each["path"]) for each in group.includes]
        forced = []
        text = " ".join(str(each["fragment"]) for each in group.compile_command_fragments)
        for option, value in _options(split(text.replace("$$", "$"))):
            match option:
                case "-D":
                    defines.append(value)
                case "-U":
                    defines = [each for each in defines if each.partition("=")[0] != value]
                case "-I" | "-isystem" | "-iquote":
                    folders.append(str(workspace.build / value))
                case "-include":
                    forced.append(
                        workspace.original(value) if os.path.isabs(value) else Path(value)
                    )
                case "--npu-arch" | "--npu-soc":
                    self.arch = value or self.arch
                case "--cce-auto-sync":
                    self.auto_sync = value not in ("off", "false")
                case "--enable-simt":
                    forced.append(Path(PURE_SIMT))
                case _:
                    self.no_dcache_flush |= skips_final_flush([f"{option}{value and '='}{value}"])
                    self.freed_ub += freed_by([option])
        # The copies come last, for the headers that CMake has written among the sources.
        copies = [*map(Path, folders), (workspace.folder / file).parent]
        folders_of_headers = [*dict.fromkeys([*map(workspace.original, folders), *copies])]
        self.units.append(Unit(workspace.original(file), defines, folders_of_headers, forced))


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        if short := re.match(r"-(?:[DUI]|isystem|iquote|include)", word):
            yield short[0], word[short.end() :] or next(remaining, "")
        else:
            yield word.partition("=")[::2]
