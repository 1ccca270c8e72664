"""Asks the preprocessor which files a unit takes in, and what they come to."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emulator.frontends.cpp.compiler.driver import Driver, Failed
from emulator.frontends.cpp.compiler.headers import Headers

_LINE_MARKER = re.compile(r'^# (\d+) "(.*)"((?: \d)*)$', re.MULTILINE)
_ENTERS, _SYSTEM = "1", "3"


@dataclass(frozen=True)
class Expansion:
    text: str
    """Without what comes from our own headers."""
    files: tuple[str, ...]
    """The user's files, as the compiler spells them."""
    own_headers: frozenset[str]
    system_files: frozenset[str] = frozenset()
    failure: Failed | None = None


def expand(driver: Driver, folder: Path, arguments: Sequence[str], headers: Headers) -> Expansion:
    # The output has no marker for a file that `#pragma once` skips under its second name.
    listing = folder / "included"
    listing.write_bytes(b"")
    flags = ("-header-include-file", listing.name, "-fshow-skipped-includes", "-sys-header-deps")
    passed_on = [word for flag in flags for word in ("-Xclang", flag)]
    driver.run(folder, *arguments, *passed_on, "-E", "-o", "expanded")
    text = (folder / "expanded").read_text("latin-1")
    files, own, kept = [], set(), []
    pieces = _LINE_MARKER.split(text)
    for line, escaped, flags, code in zip(
        *(pieces[start::4] for start in (1, 2, 3, 4)), strict=True
    ):
        file = os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1"))
        if name := headers.name_of(file):
            own.add(name)
            continue
        kept += [line, escaped, code]
        # The files that we write for the compiler have relative names, or are arguments.
        is_entered = _ENTERS in flags and os.path.isabs(file) and file not in arguments
        if is_entered and (_SYSTEM not in flags or _is_users(file, driver.system_folders)):
            files.append(file)
    real = set(map(os.path.realpath, files))
    listed = re.sub(r"\\(.)", r"\1", os.fsdecode(listing.read_bytes())).split("\n")
    others = {name for name in listed if os.path.isabs(name) and not headers.name_of(name)}
    files += [name for name in sorted(others) if os.path.realpath(name) in real]
    system = frozenset(others.difference(files, arguments))
    return Expansion(" ".join(kept), tuple(dict.fromkeys(files)), frozenset(own), system)


def final_macros(driver: Driver, folder: Path, arguments: Sequence[str]) -> dict[str, str]:
    """Those without arguments that are defined at the end of a unit."""
    driver.run(folder, *arguments, "-E", "-dM", "-o", "macros")
    text = (folder / "macros").read_text("utf-8", "replace")
    return dict(re.findall(r"^#define (\w+) (.+)$", text, re.MULTILINE))


def _is_users(file: str, system_folders: Sequence[Path]) -> bool:
    """CPLUS_INCLUDE_PATH leads to people's own headers, and also to the standard library's."""
    return "/c++/" not in file and any(map(Path(file).is_relative_to, system_folders))
