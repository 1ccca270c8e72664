"""Asks the preprocessor which files a unit takes in, and what they come to."""

import codecs
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from emulator.frontends.cpp.compiler.driver import Driver
from emulator.frontends.cpp.compiler.headers import Headers

_LINE_MARKER = re.compile(r'^# \d+ "(.*)"((?: \d)*)$', re.MULTILINE)
_ENTERS, _SYSTEM = "1", "3"


@dataclass(frozen=True)
class Expansion:
    text: str
    files: tuple[str, ...]
    """The user's files, as the compiler spells them."""
    own_headers: frozenset[str]


def expand(driver: Driver, folder: Path, arguments: Sequence[str], headers: Headers) -> Expansion:
    # The output has no marker for a file that `#pragma once` skips under its second name.
    listing = folder / "included"
    listing.write_bytes(b"")
    flags = ("-header-include-file", listing.name, "-fshow-skipped-includes", "-sys-header-deps")
    passed_on = [word for flag in flags for word in ("-Xclang", flag)]
    driver.run(folder, *arguments, *passed_on, "-E", "-o", "expanded")
    text = (folder / "expanded").read_text("latin-1")
    files, own = [], set()
    for escaped, flags in dict.fromkeys(_LINE_MARKER.findall(text)):
        file = os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1"))
        # The files that we write for the compiler have relative names, or are arguments.
        if _ENTERS not in flags or not os.path.isabs(file) or file in arguments:
            continue
        if name := headers.name_of(file):
            own.add(name)
        elif _SYSTEM not in flags or _is_users(file, driver.system_folders):
            files.append(file)
    real = set(map(os.path.realpath, files))
    listed = re.sub(r"\\(.)", r"\1", os.fsdecode(listing.read_bytes())).split("\n")
    files += [name for name in sorted(set(listed)) if os.path.realpath(name) in real]
    return Expansion(text, tuple(dict.fromkeys(files)), frozenset(own))


def final_macros(driver: Driver, folder: Path, arguments: Sequence[str]) -> dict[str, str]:
    """Those without arguments that are defined at the end of a unit."""
    driver.run(folder, *arguments, "-E", "-dM", "-o", "macros")
    text = (folder / "macros").read_text("utf-8", "replace")
    return dict(re.findall(r"^#define (\w+) (.+)$", text, re.MULTILINE))


def _is_users(file: str, system_folders: Sequence[Path]) -> bool:
    """CPLUS_INCLUDE_PATH leads to people's own headers, and also to the standard library's."""
    return "/c++/" not in file and any(map(Path(file).is_relative_to, system_folders))
