"""The shell commands by which an example's README builds and runs it. They are read for their
arguments, and never run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from emulator.frontends.cpp.projects.cmake_text import ODD_SPACE, is_utf16
from emulator.frontends.program import ProgramError, tell_user
from emulator.machine.sites import read_source

_FILES = ("README.md", "README_en.md", "run.sh")
_START = r"(?:^|[;&])[ \t]*(?:\$ )?"
_ARGUMENTS = r"(?P<arguments>[^\n#;&`|<>]*?)(?=[\n#;&`|<>]|\s\d>|\Z)"
_QUOTED = r"""(?:"[^"\n]*|'[^'\n]*)"""
_COMMENT = re.compile(r"(?<!\S)#.*")
_CMAKE = re.compile(rf"{_START}cmake[ \t]+(?!--build|--install){_ARGUMENTS}", re.MULTILINE)
_DEFINITION = re.compile(r"""(?<!\S)-D\s*(\w+)(?::\w+)?=["']?([^\s"']*)""")
_ASSIGNMENT = re.compile(r"""\b([A-Z][A-Z_\d]*)=["']?([\w.-]+)""")
_VARIABLE = re.compile(r"\$\{?(\w+)\}?")
_OPTION_VALUE = re.compile(r"(?<!\S)(-[\w-]+[= ])([\w.][\w.-]*)(?!\S)")
_LOG = re.compile(r"(?:\s*2>&1)?\s*(?:\|\s*tee\s|&?>)\s*(\w[\w.-]*)(?![\w./-])")
_OTHER_MODE = re.compile(r"RUN_MODE=(?:cpu|sim)")


class Start(NamedTuple):
    arguments: list[str]
    log: str | None
    """The file that takes a copy of the output."""
    is_from_top: bool
    """Not from the build folder."""


class Recipe:
    def __init__(self, folder: Path, given: Mapping[str, str]) -> None:
        """Of several ways to configure, it follows the one that is nearest to `given`."""
        self._text = "\n".join(_commands_in(folder / name) for name in _FILES)
        self._configures = [
            found for found in _CMAKE.finditer(self._text) if not _OTHER_MODE.search(found[0])
        ]
        self._chosen = max(
            self._configures,
            key=lambda found: len(given.items() & _DEFINITION.findall(found[0])),
            default=None,
        )

    def variables(self) -> dict[str, str]:
        """Those that it gives to CMake."""
        if self._chosen is None:
            return {}
        expanded = self._expanded(self._chosen[0], self._chosen.start(), {})
        return {name: value for name, value in _DEFINITION.findall(expanded) if value}

    def exports(self, name: str) -> bool:
        return bool(re.search(rf"\bexport\s+{re.escape(name)}\b", self._text))

    def script_arguments(self, script: str, values: Mapping[str, str]) -> list[str] | None:
        """`values` are those of the build, and replace the README's own."""
        name = re.escape(script)
        found = self._find(rf"python3? +(?:{_QUOTED}{name}[\"']|\S*{name}){_ARGUMENTS}")
        return self._arguments(found, values) if found else None

    def start_of(self, program: str, values: Mapping[str, str]) -> Start | None:
        name = re.escape(program)
        found = self._find(rf"{_START}(?P<folder>[\w.]+/(?:\w+/)*){name}(?![\w./-]){_ARGUMENTS}")
        if not found:
            return None
        log = _LOG.match(self._text, found.end())
        is_from_top = found["folder"].removeprefix("./").startswith(("build/", "out/"))
        return Start(self._arguments(found, values), log[1] if log else None, is_from_top)

    def _find(self, pattern: str) -> re.Match[str] | None:
        search = re.compile(pattern, re.MULTILINE).search
        return search(self._text, self._chosen.start() if self._chosen else 0) or search(self._text)

    def _arguments(self, command: re.Match[str], values: Mapping[str, str]) -> list[str]:
        earlier = [found[0] for found in self._configures if found.start() < command.start()]
        aliases, literals = {}, {}
        for name, shown in _DEFINITION.findall(earlier[-1] if earlier else ""):
            if name in values and (variable := _VARIABLE.fullmatch(shown)):
                aliases[variable[1]] = values[name]
            elif name in values:
                literals[shown] = values[name]

        def followed(option: re.Match[str]) -> str:
            """As `-m=0` must follow the `-DMODE=0` above it."""
            if "-scenario" in option[1] and "SCENARIO_NUM" in values:
                return option[1] + values["SCENARIO_NUM"]
            return option[1] + literals.get(option[2], option[2])

        text = _OPTION_VALUE.sub(followed, command["arguments"])
        return split(self._expanded(text, command.start(), {**aliases, **values}))

    def _expanded(self, text: str, position: int, values: Mapping[str, str]) -> str:
        assigned = dict(reversed(_ASSIGNMENT.findall(self._text)))
        lines = re.findall(r"^\s*(?:export\s+)?[A-Z]\w*=[^#\n]*", self._text[:position], re.M)
        known = {**assigned, **dict(_ASSIGNMENT.findall("\n".join(lines))), **values}
        return _VARIABLE.sub(lambda name: known.get(name[1], ""), text)


def _commands_in(file: Path) -> str:
    text = read_source(str(file))
    if text and is_utf16(file):
        tell_user(f"{file} is UTF-16 text, so its commands are not followed; save it as UTF-8")
    return _COMMENT.sub("", ODD_SPACE.sub(" ", text)).replace("\\\n", " ")


def split(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise ProgramError(f"cannot split the arguments `{arguments.strip()}`: {error}") from None
