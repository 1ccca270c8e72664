"""ascdbg's own headers, which stand for the vendor's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from emulator.frontends.cpp import declarations, simt_library
from emulator.frontends.cpp.compiler.cache import Cache, digest
from emulator.machine.profiles import Profile
from emulator.machine.reserves import MACROS

INCLUDE = Path(__file__).parent.with_name("include")
PRECOMPILED = ("c_api/asc_simd.h", "kernel_operator.h", "ascdbg/simt/builtin.h")
"""Those of these that a program includes are read before it, from a precompiled header."""

REGISTER_WORDS = re.compile(
    r"\b(Reg(?=\s*(?:::|;))|MicroAPI|VectorScope|SpecialPurposeReg|aligned(?=\(512\), annotate)"
    r"|complex(?:32|64)|vector_(?:bool|half|float|u?int\d+_t|[suf]\d+))\b"
)
"""A program has register functions if its preprocessed text has one that it does not define."""

_HEADER_NAMES = Path(__file__).with_name("header_names.txt")
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|elif)\w*(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Headers:
    folders: tuple[Path, ...]
    """Searched before the user's."""
    defines: tuple[str, ...]
    """What the headers know of the product."""

    @cached_property
    def texts(self) -> dict[Path, str]:
        files = [file for folder in self.folders for file in sorted(folder.rglob("*.h"))]
        return {file: file.read_text("utf-8") for file in files}

    @cached_property
    def digest(self) -> str:
        return digest(self.defines, *self.texts.items())

    @cached_property
    def tested_macros(self) -> set[str]:
        texts = [text for file, text in self.texts.items() if file.name != "passes.h"]
        conditions = " ".join(_CONDITION.findall("\n".join(texts)))
        return set(re.findall(r"\w+", conditions))

    def name_of(self, file: str) -> str | None:
        """How a program includes `file`, if it is one of these."""
        folder = next((each for each in self.folders if file.startswith(f"{each}/")), None)
        return file.removeprefix(f"{folder}/") if folder else None


def own_headers(profile: Profile, cache: Cache) -> Headers:
    """Those that are written by hand, and those that are generated from the declared forms."""
    folder = _written(declarations.headers(profile.name) | simt_library.headers(), cache)
    return Headers((INCLUDE, folder), tuple(_product_macros(profile)))


def with_registers(headers: Headers, cache: Cache) -> Headers:
    """Only a program that has register functions pays for their declarations."""
    from emulator.frontends.cpp import register_declarations

    folder = _written(register_declarations.headers(), cache)
    return Headers((*headers.folders, folder), (*headers.defines, "ASCDBG_REGISTERS"))


def _written(generated: dict[str, str], cache: Cache) -> Path:
    def write(folder: Path) -> None:
        for name, text in generated.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")

    return cache.entry("headers", digest(generated), write)


def stand_in_for(name: str) -> str | None:
    """The text of one of the vendor's headers for which we have no file."""
    if re.fullmatch(r"[\w/]+\.h", name):
        for row in _HEADER_NAMES.read_text("utf-8").partition("\n\n")[2].splitlines():
            pattern, ours = row.split()
            if re.fullmatch(pattern, name):
                return "" if ours == "-" else f"#include <{ours}>\n"
    return None


def _product_macros(profile: Profile) -> Iterator[str]:
    yield f"ASCDBG_ARCH={profile.name.split('-')[1]}"
    yield f"ASCDBG_{profile.name.upper().replace('-', '_')}"
    yield "__NPU_ARCH__=ASCDBG_ARCH"  # Until passes.h, which the precompiled headers precede.
    for space, size in profile.sizes.items():
        yield f"ASCDBG_{space.name}_SIZE={size}"
        yield f"ASCDBG_USABLE_{space.name}_SIZE={profile.usable(space)}"
    for reserve in MACROS:
        name = reserve.upper().replace("-", "_")
        yield f"ASCDBG_{name}_RESERVE={profile.reserves.get(reserve, 0)}"
