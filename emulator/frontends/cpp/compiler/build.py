"""Builds a program, or finds it in the cache."""

import hashlib
import json
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from emulator.frontends.cpp import processes
from emulator.frontends.cpp.compiler.diagnostics import (
    explain_failure,
    missing_headers,
    refuse_core_macros,
)
from emulator.frontends.cpp.compiler.instrument import instrument
from emulator.frontends.cpp.compiler.rewrite import rewrite
from emulator.frontends.cpp.compiler.source import Source, with_headers
from emulator.frontends.cpp.compiler.symbols import Symbols
from emulator.frontends.cpp.compiler.toolchain import BuildError, Toolchain
from emulator.machine.profiles import Profile

HEADERS = Path(__file__).parent.with_name("include")
RUNTIME = Path(__file__).with_name("runtime.cpp")
CACHED_PROGRAMS = 200

_USUAL_SECONDS = 3
_SECONDS_BETWEEN_REPORTS = 10
_COMMON_FLAGS = ("-std=c++17", "-fno-sanitize=undefined", "-fno-stack-protector")
_FRONT_END_FLAGS = (
    *("-O0", "-g", "-fstandalone-debug", "-emit-llvm", "-Xclang", "-disable-llvm-passes"),
    # As on the device, whatever the host's habits; and equal runs for equal inputs.
    *("-fsigned-char", "-ffp-contract=off", "-ftrivial-auto-var-init=zero"),
    *("-w", "-Wno-c++11-narrowing", "-fno-caret-diagnostics", "-fno-color-diagnostics"),
)


@dataclass(frozen=True)
class Executable:
    path: Path
    symbols: Symbols
    sources: dict[str, Source]


def cache_directory() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("ASCDBG_CACHE") or Path(home, "ascdbg")).absolute()


def build(
    files: Sequence[Path],
    toolchain: Toolchain,
    profile: Profile,
    defines: Sequence[str],
    include_dirs: Sequence[Path],
    progress: Callable[[str], None],
) -> Executable:
    """Each of `files` is compiled on its own, and they are linked together."""
    units = list(dict.fromkeys(file.resolve() for file in files))
    folders = [units[0].parent, *(folder.resolve() for folder in include_dirs)]
    # The vendor's include folders may be among the user's, and must not shadow ours.
    folders = [folder for folder in folders if not (folder / "kernel_operator.h").exists()]
    try:
        sources = {str(source.path): source for source in with_headers(units, folders)}
    except OSError as error:
        raise BuildError(f"{error.filename}: {error.strerror}") from None
    refuse_core_macros(sources.values(), defines)
    flags = [f"-D{define}" for define in (*_architecture_macros(profile), *defines)]
    flags += [f"-I{folder}" for folder in (HEADERS, *folders)]
    texts = [part for path, source in sources.items() for part in (path, source.text)]
    cache = cache_directory()
    key = _digest(toolchain.identity, _own_version(), *map(str, units), *flags, *texts)
    entry = cache / "programs" / key
    try:
        if not entry.is_dir():
            entry.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=cache, prefix="building-") as scratch:
                _Build(toolchain, Path(scratch), progress).program(units, sources, flags, entry)
            _evict(entry.parent)
        entry.touch()
        symbols = msgspec.msgpack.decode((entry / "symbols").read_bytes(), type=Symbols)
    except OSError as error:
        raise BuildError(f"cannot use the cache in {cache} (set ASCDBG_CACHE): {error}") from error
    return Executable(entry / "program", symbols, sources)


def _architecture_macros(profile: Profile) -> Iterator[str]:
    yield f"__NPU_ARCH__={profile.name.split('-')[1]}"
    for space, size in profile.sizes.items():
        yield f"ASCDBG_{space.name}_SIZE={size}"
        yield f"ASCDBG_USABLE_{space.name}_SIZE={profile.usable(space)}"


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _own_version() -> str:
    files = [*HEADERS.rglob("*.h"), *RUNTIME.parent.glob("*.*")]
    return _digest(*(path.read_text("utf-8") for path in sorted(files)))


def _evict(programs: Path) -> None:
    entries = sorted(programs.iterdir(), key=lambda entry: entry.stat().st_mtime)
    for entry in entries[:-CACHED_PROGRAMS]:
        shutil.rmtree(entry, ignore_errors=True)


class _Build:
    def __init__(
        self, toolchain: Toolchain, scratch: Path, progress: Callable[[str], None]
    ) -> None:
        self._toolchain, self._scratch, self._progress = toolchain, scratch, progress
        self._started = time.monotonic()
        self._reports, self._link_started = 0, math.inf

    def program(
        self, units: list[Path], sources: dict[str, Source], flags: list[str], entry: Path
    ) -> None:
        scratch, built = self._scratch, self._scratch / "built"
        ir, symbols = instrument(self._linked_ir(units, sources, flags), sources)
        (scratch / "b.ll").write_text(ir, "latin-1")
        built.mkdir()
        self._link_started = time.monotonic()
        status, output = self._compile(
            "-O0", "-s", "-pthread", "b.ll", self._runtime(), "-o", "built/program"
        )
        if status:
            raise explain_failure(output, sources, HEADERS)
        (built / "symbols").write_bytes(msgspec.msgpack.encode(symbols))
        try:
            built.rename(entry)
        except OSError:
            if not entry.is_dir():  # Otherwise another run built it meanwhile.
                raise

    def _linked_ir(self, units: list[Path], sources: dict[str, Source], flags: list[str]) -> str:
        """Each file's module takes in the one before it, so that the last holds the program."""
        flags = [*_FRONT_END_FLAGS, *flags, *self._overlay(sources)]
        earlier: list[str] = []
        for number, unit in enumerate(units, 1):
            text = f'#include "ascdbg/language.h"\n#include "{unit}"\n'
            (self._scratch / f"{number}.cpp").write_bytes(os.fsencode(text))
            form, module = ("-S", "a.ll") if number == len(units) else ("-c", f"{number}.bc")
            status, output = self._compile(*flags, *earlier, form, f"{number}.cpp", "-o", module)
            if status:
                raise explain_failure(output, sources, HEADERS)
            earlier = ["-Xclang", "-mlink-bitcode-file", "-Xclang", module]
        return (self._scratch / "a.ll").read_text("latin-1")

    def _overlay(self, sources: dict[str, Source]) -> list[str]:
        """Arguments under which the compiler reads the rewritten files by their own names."""
        overlay = []
        for number, (path, source) in enumerate(sources.items()):
            rewritten = self._scratch / f"{number}.h"
            rewritten.write_bytes(rewrite(source).encode("latin-1"))
            overlay.append({"type": "file", "name": path, "external-contents": str(rewritten)})
        description = {"version": 0, "use-external-names": False, "roots": overlay}
        (self._scratch / "overlay").write_text(json.dumps(description, ensure_ascii=False), "utf-8")
        # A program may include the vendor's other headers without using them.
        for name in missing_headers(sources.values(), HEADERS):
            stand_in = self._scratch / "absent" / name
            stand_in.parent.mkdir(parents=True, exist_ok=True)
            stand_in.touch()
        return ["-ivfsoverlay", "overlay", "-Iabsent"]

    def _runtime(self) -> str:
        version = _digest(self._toolchain.identity, RUNTIME.read_text("utf-8"))
        compiled = self._scratch.parent / f"runtime-{version}.o"
        if not compiled.exists():
            status, output = self._compile("-O2", "-g0", "-c", str(RUNTIME), "-o", "runtime.o")
            if status:
                raise BuildError(f"the compiler cannot build ascdbg's runtime:\n{output}")
            (self._scratch / "runtime.o").replace(compiled)
        return str(compiled)

    def _compile(self, *arguments: str) -> tuple[int, str]:
        environment = os.environ | {"ZIG_LOCAL_CACHE_DIR": str(self._scratch / "zig")}
        command = [*self._toolchain.command, *_COMMON_FLAGS, *arguments]
        return processes.run(command, self._waiting, cwd=self._scratch, env=environment)

    def _waiting(self) -> None:
        seconds = int(time.monotonic() - self._started)
        if seconds < 2 * _USUAL_SECONDS + self._reports * _SECONDS_BETWEEN_REPORTS:
            return
        note = f"still compiling ({seconds} s)"
        if self._toolchain.is_zig and time.monotonic() > self._link_started + _USUAL_SECONDS:
            note += "; zig's first link builds its C++ library, which takes a few minutes, once"
        self._reports += 1
        self._progress(note)
