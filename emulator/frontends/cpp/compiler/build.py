"""Builds a program, or finds it in the cache."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from emulator.frontends.cpp.compiler import diagnostics
from emulator.frontends.cpp.compiler.cache import Cache, cache_directory, digest
from emulator.frontends.cpp.compiler.driver import Driver, Failed, folders_in
from emulator.frontends.cpp.compiler.headers import Headers, own_headers
from emulator.frontends.cpp.compiler.instrument import instrument
from emulator.frontends.cpp.compiler.prelude import Prelude
from emulator.frontends.cpp.compiler.preprocess import Expansion, expand, final_macros
from emulator.frontends.cpp.compiler.rewrite import rewrite
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.symbols import Symbols
from emulator.frontends.cpp.compiler.toolchain import BuildError, Toolchain
from emulator.machine.profiles import Profile

RUNTIME = Path(__file__).with_name("runtime.cpp")

_EMIT_IR = (
    *("-emit-llvm", "-Xclang", "-disable-llvm-passes"),
    # For the debugger: constants and types that only the compiler uses.
    *("-fkeep-static-consts", "-Xclang", "-debug-info-kind=unused-types"),
)
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)")


@dataclass(frozen=True)
class Unit:
    """A file that is compiled on its own, with what `-D`, `-I` and `-include` give it."""

    path: Path
    defines: Sequence[str] = ()
    include_dirs: Sequence[Path] = ()
    forced_includes: Sequence[Path] = ()


@dataclass(frozen=True)
class Executable:
    path: Path
    symbols: Symbols
    sources: dict[str, Source]
    """The user's files by their real paths, the first unit first."""
    catalogue: bytes
    """An encoded `Catalogue`, which only a debugged run needs."""


def build(
    units: Sequence[Unit], toolchain: Toolchain, profile: Profile, progress: Callable[[str], None]
) -> Executable:
    """Raises `BuildError`, or its subclass `Unsupported`."""
    driver, root = Driver(toolchain, progress), cache_directory()
    try:
        cache = Cache(root, driver.waiting)
        with cache.scratch() as scratch:
            return _Build(units, driver, cache, own_headers(profile, cache), scratch).executable()
    except OSError as error:
        raise BuildError(f"cannot use the cache in {root} (set ASCDBG_CACHE): {error}") from error


class _Build:
    def __init__(
        self, units: Sequence[Unit], driver: Driver, cache: Cache, headers: Headers, scratch: Path
    ) -> None:
        self._driver, self._cache, self._headers, self._scratch = driver, cache, headers, scratch
        self._sources: dict[str, Source] = {}
        distinct: dict[Source, Unit] = {}
        for unit in units:
            distinct.setdefault(self._read(unit.path), unit)
        self._units = list(distinct.values())
        self._preludes = [Prelude(driver, cache, headers, unit.defines) for unit in self._units]

    def executable(self) -> Executable:
        try:
            expansions = [self._expand(number) for number in range(len(self._units))]
            key = digest(
                self._driver.identity,
                self._headers.digest,
                *(file.read_text("utf-8") for file in sorted(RUNTIME.parent.glob("*.*"))),
                *((path, source.text) for path, source in self._sources.items()),
                *(unit.defines for unit in self._units),
                *(expansion.text for expansion in expansions),
            )
            entry = self._cache.entry("programs", key, partial(self._make, expansions))
        except Failed as failure:
            raise diagnostics.explain_failure(str(failure), self._sources, self._headers) from None
        symbols = msgspec.msgpack.decode((entry / "symbols").read_bytes(), type=Symbols)
        return Executable(
            entry / "program", symbols, self._sources, (entry / "catalogue").read_bytes()
        )

    def _read(self, file: str | Path) -> Source:
        path = os.path.realpath(file)
        if path not in self._sources:
            try:
                self._sources[path] = Source(Path(path))
            except OSError as error:
                raise BuildError(f"{file}: {error.strerror}") from None
        return self._sources[path]

    def _inputs(self, number: int) -> list[str]:
        """The arguments that name a unit and the folders of its headers."""
        unit, program = self._units[number], self._units[0].path
        folders = [program.parent, program.resolve().parent, *unit.include_dirs]
        folders += folders_in("CPATH")
        # The vendor's include folders may be among the user's, and must not shadow ours.
        folders = [folder for folder in folders if not (folder / "kernel_operator.h").exists()]
        return [*(f"-I{folder.absolute()}" for folder in folders), "-Iabsent", f"{number}.cpp"]

    def _expand(self, number: int) -> Expansion:
        """Every run asks the preprocessor, as only it knows which files the unit reads today."""
        (self._scratch / f"{number}.cpp").write_bytes(os.fsencode(_opening(self._units[number])))
        arguments = [*self._preludes[number].macros_only(), *self._inputs(number)]
        while True:
            try:
                expansion = expand(self._driver, self._scratch, arguments, self._headers)
                break
            except Failed as failure:
                self._stand_in_or_raise(failure)
        for file in expansion.files:
            self._read(file)
        diagnostics.refuse_core_macros(self._sources.values(), self._units[number].defines)
        return expansion

    def _stand_in_or_raise(self, failure: Failed) -> None:
        """A program may include the vendor's other headers without using them."""
        name = diagnostics.missing_vendor_header(str(failure))
        if name is None or (self._scratch / "absent" / name).exists():
            for file in diagnostics.files_with_errors(str(failure)):
                if os.path.isabs(file) and os.path.isfile(file):
                    self._read(file)
            raise failure
        stand_in = self._scratch / "absent" / name
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        stand_in.touch()

    def _make(self, expansions: list[Expansion], entry: Path) -> None:
        self._write_overlay(expansions)
        ir, symbols, catalogue = instrument(self._linked_ir(expansions), self._sources)
        (self._scratch / "program.ll").write_text(ir, "latin-1")
        runtime = self._runtime()
        self._driver.link(self._scratch, "program.ll", runtime, "-o", str(entry / "program"))
        (entry / "symbols").write_bytes(msgspec.msgpack.encode(symbols))
        for number in reversed(range(len(self._units))):
            catalogue.declarations.macros |= self._users_macros(number)
        (entry / "catalogue").write_bytes(msgspec.msgpack.encode(catalogue))

    def _users_macros(self, number: int) -> dict[str, str]:
        names = {define.partition("=")[0] for define in self._units[number].defines}
        for source in self._sources.values():
            names.update(_DEFINE.findall(source.code))
        arguments = [*self._preludes[number].macros_only(), *self._inputs(number)]
        macros = final_macros(self._driver, self._scratch, arguments)
        return {name: text for name, text in macros.items() if name in names}

    def _write_overlay(self, expansions: list[Expansion]) -> None:
        """Has the compiler read the rewritten files, under each name by which it finds them."""
        rewritten = {}
        for number, source in enumerate(self._sources.values()):
            rewritten[source] = self._scratch / f"{number}.rewritten"
            rewritten[source].write_bytes(rewrite(source).encode("latin-1"))
        roots = [
            {"type": "file", "name": file, "external-contents": str(rewritten[self._read(file)])}
            for file in dict.fromkeys(file for each in expansions for file in each.files)
        ]
        overlay = {"version": 0, "use-external-names": False, "roots": roots}
        (self._scratch / "overlay").write_bytes(
            os.fsencode(json.dumps(overlay, ensure_ascii=False))
        )

    def _linked_ir(self, expansions: list[Expansion]) -> str:
        """Each unit's module takes in the one before it, so that the last holds the program."""
        earlier: list[str] = []
        for number, expansion in enumerate(expansions):
            form, module = ("-S", "a.ll") if expansion is expansions[-1] else ("-c", f"{number}.bc")
            self._compile(number, expansion, *earlier, form, "-o", module)
            earlier = ["-Xclang", "-mlink-bitcode-file", "-Xclang", module]
        return (self._scratch / "a.ll").read_text("latin-1")

    def _compile(self, number: int, expansion: Expansion, *output: str) -> None:
        prelude, included = self._preludes[number], expansion.own_headers
        if any(self._configures_headers(self._read(file)) for file in expansion.files):
            included = frozenset()
        arguments = [*_EMIT_IR, "-ivfsoverlay", "overlay", *self._inputs(number), *output]
        try:
            self._driver.run(self._scratch, *prelude.precompiled(included), *arguments)
        except Failed as failure:
            if diagnostics.is_the_users_alone(str(failure), self._sources, self._headers):
                raise
            # A standard name may clash with the user's, or the system's headers have changed.
            self._driver.run(self._scratch, *prelude.plain(included), *arguments)

    def _configures_headers(self, source: Source) -> bool:
        return not self._headers.tested_macros.isdisjoint(_DEFINE.findall(source.code))

    def _runtime(self) -> str:
        def make(entry: Path) -> None:
            arguments = "-O2", "-g0", "-c", str(RUNTIME), "-o", str(entry / "runtime.o")
            try:
                self._driver.run(self._scratch, *arguments)
            except Failed as failure:
                raise BuildError(f"cannot compile ascdbg's runtime:\n{failure}") from None

        key = digest(self._driver.identity, RUNTIME.read_text("utf-8"))
        return str(self._cache.entry("runtimes", key, make) / "runtime.o")


def _opening(unit: Unit) -> str:
    """The file that the compiler is given: it defines the unit's macros, and includes the unit."""
    lines = []
    for define in unit.defines:
        name, equals, value = define.partition("\n")[0].partition("=")
        lines.append(f"#define {name} {value if equals else 1}\n")
    lines += [f'#include "{file.absolute()}"' for file in (*unit.forced_includes, unit.path)]
    return "\n".join([*lines, ""])
