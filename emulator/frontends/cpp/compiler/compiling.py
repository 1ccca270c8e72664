"""Preprocesses a program, and compiles it unless the cache has what that text gives."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

import msgspec

from emulator.frontends.cpp.compiler import diagnostics, passes
from emulator.frontends.cpp.compiler.cache import Cache, digest
from emulator.frontends.cpp.compiler.conditionals import Conditionals
from emulator.frontends.cpp.compiler.default_tiling import default_tiling_flags
from emulator.frontends.cpp.compiler.device_bodies import device_keywords, emptied_bodies
from emulator.frontends.cpp.compiler.driver import Driver, Failed, folders_in
from emulator.frontends.cpp.compiler.headers import (
    REGISTER_WORDS,
    own_headers,
    stand_in_for,
    with_registers,
)
from emulator.frontends.cpp.compiler.instrument import instrument
from emulator.frontends.cpp.compiler.narrowed_constants import (
    WARN_OF_BRACES,
    braced_casts,
    narrowed_constants,
)
from emulator.frontends.cpp.compiler.passes import Pass
from emulator.frontends.cpp.compiler.prelude import Prelude
from emulator.frontends.cpp.compiler.preprocess import Expansion, expand, final_macros
from emulator.frontends.cpp.compiler.receipts import Receipt
from emulator.frontends.cpp.compiler.rewrite import Edit, rewrite
from emulator.frontends.cpp.compiler.simt_units import (
    BUILTIN,
    has_threads,
    uses_simt,
    with_launch_bounds,
)
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.toolchain import BuildError
from emulator.frontends.cpp.compiler.units import Executable, Unit
from emulator.machine.profiles import Profile

RUNTIME = Path(__file__).with_name("runtime.cpp")
THREADS_RUNTIME = RUNTIME.with_name("threads.cpp")

_EMIT_IR = ("-emit-llvm", "-Xclang", "-disable-llvm-passes")
_COMPILE_UNIT = (
    *_EMIT_IR,
    # A static kernel needs one name in every pass, whatever other units call theirs.
    "-funique-internal-linkage-names",
    # For the debugger: types that only the compiler uses.
    *("-Xclang", "-debug-info-kind=unused-types"),
)
_NO_CODE = "-S", "-Xclang", "-fsyntax-only", "-o", "nothing"
_KEEP_CONSTANTS = "-fkeep-static-consts"
"""For the debugger too."""
_TRAITS = re.compile(r"CastTrait\b|SpecificMode\b")
"""If it keeps constants, clang crashes on a class template's member that is passed as these are."""
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*[<"]([^>"\n]+)')

_Texts = dict[Pass, list[Expansion]]
"""What each pass reads of each unit."""
_Edits = Callable[[Source], Iterable[Edit]]


class Build:
    def __init__(
        self, units: Sequence[Unit], driver: Driver, cache: Cache, profile: Profile, scratch: Path
    ) -> None:
        headers = own_headers(profile, cache)
        self._driver, self._cache, self._headers, self._scratch = driver, cache, headers, scratch
        self._sources: dict[str, Source] = {}
        distinct: dict[Source, Unit] = {}
        for unit in units:
            distinct.setdefault(self._read(unit.path), unit)
        self._units = list(distinct.values())
        self._preludes = [Prelude(driver, cache, headers, unit.defines) for unit in self._units]

    def executable(self, receipt: Receipt) -> Executable:
        try:
            texts = self._expand_passes()
            self._add_registers_if_used(texts)
            key = digest(
                self._driver.identity,
                self._headers.digest,
                *(file.read_text("utf-8") for file in sorted(RUNTIME.parent.glob("*.*"))),
                *((path, source.text) for path, source in self._sources.items()),
                *(unit.defines for unit in self._units),
                *_meanings(texts).values(),
            )
            entry = self._cache.entry("programs", key, partial(self._make, texts))
        except Failed as failure:
            raise diagnostics.explain_failure(str(failure), self._sources, self._headers) from None
        expansions = [each for units in texts.values() for each in units]
        if not any(each.failure for each in expansions):
            names = (file for each in expansions for file in each.files)
            system = (file for each in expansions for file in each.system_files)
            receipt.write(key, self._sources, names, system)
        return Executable(entry, self._sources)

    def _add_registers_if_used(self, texts: _Texts) -> None:
        read = {each.text for expansions in texts.values() for each in expansions}
        words = {word for text in read for word in REGISTER_WORDS.findall(text)}
        sources = self._sources.values()
        if any(not any(source.defines(word) for source in sources) for word in words):
            self._headers = headers = with_registers(self._headers, self._cache)
            self._preludes = [
                Prelude(self._driver, self._cache, headers, unit.defines) for unit in self._units
            ]

    def preprocessed(self) -> str:
        try:
            texts = [units[0] for units in self._expand_passes().values()]
        except Failed as failure:
            raise diagnostics.explain_failure(str(failure), self._sources, self._headers) from None
        return "\n".join(dict.fromkeys(each.text for each in texts if not each.failure))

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
        return [
            *(f"-I{os.path.realpath(folder)}" for folder in folders),
            "-Iabsent",
            f"{number}.cpp",
        ]

    def _expand_passes(self) -> _Texts:
        texts: _Texts = {which: [] for which in Pass}
        for number, unit in enumerate(self._units):
            opening = self._scratch / f"{number}.cpp"
            opening.write_bytes(os.fsencode(_opening(unit)))
            opening.write_bytes(rewrite(Source(opening)).encode("latin-1"))
            host = self._expand(number, Pass.HOST)
            read = [*unit.defines, *(self._read(file).code for file in host.files)]
            varies = passes.may_differ([*read, host.text])
            for which in Pass:
                is_hosts = which is Pass.HOST or not varies
                texts[which].append(host if is_hosts else self._expand_for_cores(number, which))
        return texts

    def _expand_for_cores(self, number: int, which: Pass) -> Expansion:
        """An `#error` counts only if some kernel turns out to need the pass."""
        try:
            return self._expand(number, which)
        except Failed as failure:
            return Expansion(str(failure), (), frozenset(), failure=failure)

    def _expand(self, number: int, which: Pass) -> Expansion:
        arguments = [*self._preludes[number].macros_only(), which.flag, *self._inputs(number)]
        while True:
            try:
                expansion = expand(self._driver, self._scratch, arguments, self._headers)
                break
            except Failed as failure:
                self._stand_in_or_raise(failure)
        for file in expansion.files:
            self._read(file)
        return expansion

    def _stand_in_or_raise(self, failure: Failed) -> None:
        """Writes the vendor's headers that are wanted, into the folder that is searched last."""
        wanted = [diagnostics.missing_header(str(failure))]
        for file in diagnostics.files_with_errors(str(failure)):
            if os.path.isabs(file) and os.path.isfile(file) and not self._headers.name_of(file):
                wanted += _INCLUDE.findall(self._read(file).text)  # They would fail one by one.
        if stand_in_for(wanted[0]) is None or (self._scratch / "absent" / wanted[0]).exists():
            raise failure
        for name in wanted:
            if (text := stand_in_for(name)) is not None:
                (self._scratch / "absent" / name).parent.mkdir(parents=True, exist_ok=True)
                (self._scratch / "absent" / name).write_text(text)

    def _make(self, texts: _Texts, entry: Path) -> None:
        modules, kernel_types = self._compile_passes(texts)
        narrowed = narrowed_constants(self._driver.warnings, self._sources)
        ir, symbols, catalogue = instrument(
            self._merged(modules), self._sources, kernel_types, narrowed
        )
        (self._scratch / "program.ll").write_text(ir, "latin-1")
        runtime = self._runtime(THREADS_RUNTIME if has_threads(ir) else RUNTIME)
        self._driver.link(self._scratch, "program.ll", runtime, "-o", str(entry / "program"))
        (entry / "symbols").write_bytes(msgspec.msgpack.encode(symbols))
        for number in reversed(range(len(self._units))):
            which = next(each for each in reversed(Pass) if not texts[each][number].failure)
            catalogue.declarations.macros |= self._users_macros(number, which)
        (entry / "catalogue").write_bytes(msgspec.msgpack.encode(catalogue))

    def _users_macros(self, number: int, which: Pass) -> dict[str, str]:
        names = {define.partition("=")[0] for define in self._units[number].defines}
        for source in self._sources.values():
            names.update(_DEFINE.findall(source.code))
        if not names:
            return {}
        arguments = [*self._preludes[number].macros_only(), which.flag, *self._inputs(number)]
        macros = final_macros(self._driver, self._scratch, arguments)
        return {name: text for name, text in macros.items() if name in names}

    def _compile_passes(self, texts: _Texts) -> passes.Program:
        files = [file for each in texts.values() for expansion in each for file in expansion.files]
        conditionals = Conditionals(self._sources)
        meanings = _meanings(texts)
        is_one_text = len(set(meanings.values())) == 1
        compiled: dict[str, str] = {}

        @lru_cache
        def rewritten(edits_of: _Edits) -> dict[Source, str]:
            sources = self._sources.values()
            return {
                each: rewrite(each, [*edits_of(each), *conditionals.edits(each)])
                for each in sources
            }

        def linked(which: Pass, overlay: str, edits_of: _Edits) -> str:
            while True:
                self._write_overlay(overlay, files, rewritten(edits_of))
                try:
                    return self._linked_ir(texts[which], which, overlay)
                except Failed as failure:
                    if not conditionals.learn(str(failure), rewritten(edits_of)):
                        raise
                    rewritten.cache_clear()

        @lru_cache
        def ir_of(which: Pass) -> str:
            try:
                if meanings[which] not in compiled:
                    compiled[meanings[which]] = linked(which, "overlay", _no_edits)
                return compiled[meanings[which]]
            except Failed:
                if is_one_text or which is not Pass.HOST:
                    raise
            # A device function may use what only the passes for cores declare.
            keywords = device_keywords(self._sources.values())
            return linked(which, "emptied", partial(emptied_bodies, keywords=keywords))

        program = passes.combine(ir_of, is_one_text and not self._units[0].ending)
        if any(any(braced_casts(each)) for each in self._sources.values()):
            self._write_overlay("braced", files, rewritten(braced_casts))
            for meaning, which in {meanings[p]: p for p in Pass if p is not Pass.HOST}.items():
                if meaning in compiled:
                    self._only_warn(texts[which], which, "braced")
        return program

    def _only_warn(self, expansions: list[Expansion], which: Pass, overlay: str) -> None:
        arguments = which.flag, "-ivfsoverlay", overlay, *WARN_OF_BRACES, *_NO_CODE
        for number, expansion in enumerate(expansions):
            with suppress(Failed):
                self._compile(number, expansion, *arguments)

    def _merged(self, modules: list[str]) -> str:
        if len(modules) == 1:
            return modules[0]
        linked: list[str] = []
        for number, ir in enumerate(modules):
            (self._scratch / f"pass{number}.ll").write_text(ir, "latin-1")
            arguments = "-O0", "-w", "-c", f"pass{number}.ll", "-o", f"pass{number}.bc"
            self._driver.run(self._scratch, *_EMIT_IR, *arguments)
            linked += ["-Xclang", "-mlink-bitcode-file", "-Xclang", f"pass{number}.bc"]
        (self._scratch / "nothing.cpp").touch()
        arguments = "-O0", "-w", "-S", "nothing.cpp", "-o", "merged.ll"
        self._driver.run(self._scratch, *_EMIT_IR, *linked, *arguments)
        return (self._scratch / "merged.ll").read_text("latin-1")

    def _write_overlay(self, name: str, files: list[str], texts: Mapping[Source, str]) -> None:
        """Has the compiler read the rewritten files, under each name by which it finds them."""
        rewritten = {}
        for number, (source, text) in enumerate(texts.items()):
            rewritten[source] = self._scratch / f"{number}.{name}"
            rewritten[source].write_bytes(text.encode("latin-1"))
        roots = [
            {"type": "file", "name": file, "external-contents": str(rewritten[self._read(file)])}
            for file in dict.fromkeys(files)
        ]
        overlay = {"version": 0, "use-external-names": False, "roots": roots}
        (self._scratch / name).write_bytes(os.fsencode(json.dumps(overlay, ensure_ascii=False)))

    def _linked_ir(self, expansions: list[Expansion], which: Pass, overlay: str) -> str:
        """Each unit's module takes in the one before it, so that the last holds the program."""
        earlier: list[str] = []
        for number, expansion in enumerate(expansions):
            if expansion.failure:
                raise expansion.failure
            is_last = number == len(expansions) - 1
            form, module = ("-S", "a.ll") if is_last else ("-c", f"{which.value}{number}.bc")
            self._compile(
                number, expansion, which.flag, "-ivfsoverlay", overlay, *earlier, form, "-o", module
            )
            earlier = ["-Xclang", "-mlink-bitcode-file", "-Xclang", module]
        return with_launch_bounds((self._scratch / "a.ll").read_text("latin-1"))

    def _compile(self, number: int, expansion: Expansion, *more: str) -> None:
        prelude, included = self._preludes[number], expansion.own_headers
        if any(self._configures_headers(self._read(file)) for file in expansion.files):
            included = frozenset()
        if uses_simt(expansion):
            included |= {BUILTIN}
        arguments = [*_COMPILE_UNIT, *self._inputs(number), *more]
        arguments += default_tiling_flags(expansion.text)
        if not _TRAITS.search(expansion.text):
            arguments.append(_KEEP_CONSTANTS)
        try:
            self._driver.run(self._scratch, *prelude.precompiled(included), *arguments)
        except Failed as failure:
            if diagnostics.is_the_users_alone(str(failure), self._sources, self._headers):
                raise
            # A standard name may clash with the user's, or the system's headers have changed.
            self._driver.run(self._scratch, *prelude.plain(included), *arguments)

    def _configures_headers(self, source: Source) -> bool:
        return not self._headers.tested_macros.isdisjoint(_DEFINE.findall(source.code))

    def _runtime(self, source: Path) -> str:
        def make(entry: Path) -> None:
            arguments = "-O2", "-g0", "-c", str(source), "-o", str(entry / "runtime.o")
            try:
                self._driver.run(self._scratch, *arguments)
            except Failed as failure:
                raise BuildError(f"cannot compile ascdbg's runtime:\n{failure}") from None

        files = source, RUNTIME, *sorted(RUNTIME.parent.glob("*.h"))
        key = digest(self._driver.identity, *(file.read_text("utf-8") for file in files))
        return str(self._cache.entry("runtimes", key, make) / "runtime.o")


def _no_edits(_source: Source) -> Iterable[Edit]:
    return ()


def _meanings(texts: _Texts) -> dict[Pass, str]:
    return {which: passes.meaning((each.text for each in texts[which]), which) for which in Pass}


def _opening(unit: Unit) -> str:
    """The file that the compiler is given: it defines the unit's macros, and includes the unit."""
    lines = ['#include "ascdbg/passes.h"']
    for define in unit.defines:
        name, equals, value = define.partition("\n")[0].partition("=")
        lines.append(f"#define {name} {value if equals else 1}\n")
    lines += [f'#include "{file}"' for file in (*unit.forced_includes, unit.file)]
    return "\n".join([*lines, unit.ending, ""])
