"""Reads the calls in an operator's CMakeLists.txt, which cannot run without the toolkit."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from emulator.frontends.cpp.projects.includes import read
from emulator.frontends.program import ProgramError
from emulator.machine.products import product_named

ODD_SPACE = re.compile("[\u00a0\u3000]")
"""From a web page or a Chinese input method. To CMake and a shell, it is part of a word."""

_TOKEN = re.compile(
    r'#\[(?P<fence>=*)\[.*?\](?P=fence)\]|#[^\n]*|"(?P<quoted>(?:\\.|[^"\\])*)"'
    r'|(?P<bracket>[()])|(?P<word>(?:\\.|[^\s()#"\\])(?:\\.|"[^"\n]*"|[^\s()#"\\])*)',
    re.DOTALL,
)
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_ESCAPE = re.compile(r"\\(?:\r?\n|(.))")
_LONGEST_VALUE = 1 << 16


@dataclass(frozen=True)
class Call:
    name: str
    """In lower case."""
    arguments: list[str]
    file: Path
    needs: frozenset[str]
    """The architectures that the conditions around the call ask for, if any."""
    avoids: frozenset[str]
    """Those that earlier branches have taken."""

    def after(self, keyword: str) -> list[str]:
        """The arguments between `keyword` and the next keyword."""
        found: list[str] = []
        if keyword in self.arguments:
            for argument in self.arguments[self.arguments.index(keyword) + 1 :]:
                if re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|OPTIONS", argument):
                    break
                found.append(argument)
        return found

    def holds_for(self, arch: str) -> bool:
        return arch in (self.needs or {arch}) and arch not in self.avoids


def archs_in(names: list[str]) -> frozenset[str]:
    return frozenset(filter(None, map(arch_of, re.findall(r"\w+", " ".join(names)))))


def arch_of(name: str) -> str | None:
    try:
        return product_named(name).arch
    except ValueError:
        return None


def calls_in(folder: Path, top: Path, inherited: dict[str, str] | None = None) -> list[Call]:
    """Variables that the file sets are filled in, whatever the conditions around them. They are
    added to `inherited`, for the files of subfolders."""
    file = folder / "CMakeLists.txt"
    if not os.path.isfile(file):
        return []
    if is_utf16(file):
        raise ProgramError(f"{file}: this is UTF-16 text; save it as UTF-8")
    values = {} if inherited is None else inherited
    values |= dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), str(folder))
    values |= dict.fromkeys(("PROJECT_SOURCE_DIR", "CMAKE_SOURCE_DIR"), str(top))
    calls = []
    nothing = frozenset[str]()
    branches = [(nothing, nothing)]
    text = os.fsdecode(read(file).text.encode("latin-1")).removeprefix("\ufeff")
    for name, raw in _commands(text):
        arguments = [
            _VARIABLE.sub(lambda found: values.get(found[1], ""), argument)[:_LONGEST_VALUE]
            for argument in raw
        ]
        if name == "set" and arguments:
            values[arguments[0]] = ";".join(arguments[1:])
        elif name in ("list", "string") and arguments[:1] == ["APPEND"] and arguments[1:]:
            parts = [values.get(arguments[1], ""), *arguments[2:]]
            values[arguments[1]] = (";" if name == "list" else "").join(parts)
        elif name in ("if", "elseif", "else", "endif"):
            needs, avoids = branches.pop() if name != "if" and branches[1:] else (nothing, nothing)
            named, avoids = archs_in(raw), avoids | needs
            if name != "endif":
                branches.append(
                    (nothing, avoids | named) if raw[:1] == ["NOT"] else (named, avoids)
                )
        else:
            needs, avoids = (nothing.union(*each) for each in zip(*branches, strict=True))
            calls.append(Call(name, arguments, file, needs, avoids))
    return calls


def is_utf16(file: Path) -> bool:
    return read(file).text.encode("latin-1").startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def line_with_odd_space(text: str) -> int | None:
    """The first that has one outside comments and quotes."""
    code = _TOKEN.sub(lambda token: re.sub(r".", "x", token[0]), text)
    found = ODD_SPACE.search(code)
    return code.count("\n", 0, found.start()) + 1 if found else None


def _commands(text: str) -> Iterator[tuple[str, list[str]]]:
    name, depth = "", 0
    arguments: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["bracket"]:
            depth = max(depth + (1 if token["bracket"] == "(" else -1), 0)
            if not depth:
                yield name.lower(), arguments
                arguments = []
        elif (word := token["word"] or token["quoted"]) is not None:
            if depth:
                arguments.append(_ESCAPE.sub(r"\1", word))
            else:
                name = word
