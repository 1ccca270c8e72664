"""What Tab offers at the prompt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from msgspec import Struct

from ascdbg.commands.table import COMMANDS, split
from ascdbg.debugger.cpp.scopes import Scope
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.operations import DOLLAR_NAMES, FUNCTIONS
from ascdbg.debugger.specs import FAMILIES, api_names
from emulator.machine.events import RecordValue
from emulator.machine.profiles import Pipe

MAX_FILES = 2000


class Vocabulary(Struct, frozen=True):
    """The names that depend on the run."""

    variables: frozenset[str] = frozenset()
    places: frozenset[str] = frozenset()
    bookmarks: frozenset[str] = frozenset()


def vocabulary_of(debugger: Debugger) -> Vocabulary:
    variables, sites = debugger.viewpoint.variables(), debugger.recording.sites.values()
    fields = {
        field if name == "this" else f"{name}.{field}"
        for name, value in variables.items()
        if isinstance(value, RecordValue)
        for field in value.fields
    }
    fields.update(Scope.at(debugger.viewpoint).names() if debugger.launch.declarations else ())
    places = {name for site in sites for name in (site.function, site.api) if name.isidentifier()}
    places |= {f"{Path(file).name}:" for file in debugger.recording.sources}
    return Vocabulary(
        frozenset({*variables, *fields}), frozenset(places), frozenset(debugger.bookmarks)
    )


def completions(line: str, vocabulary: Vocabulary) -> tuple[int, list[str]]:
    """Where the last word of a line starts, and what it could become."""
    words = line.split()
    number = len(words) - (not line[-1:].isspace())
    if number <= 0:
        return len(line) - len(line.lstrip()), _starting(line.lstrip(), COMMANDS)
    try:
        command = split(line)[0]
    except CommandError:
        return len(line), []
    slots = command.usage.split()
    slot = slots[min(number, len(slots) - 1)]
    if "FILE." in slot:
        start = len(line) - len(line.split(None, number)[number]) if words[number:] else len(line)
        return start, _files(line[start:])
    start = re.search(r"[\w$.-]*$" if command.name == "help" else r"[\w$.]*$", line).start()  # type: ignore[union-attr]
    known: Iterable[str] = {*vocabulary.variables, *DOLLAR_NAMES, *FUNCTIONS}
    if command.name == "help":
        known = COMMANDS
    elif command.name in ("break", "tbreak", "until") and "if" not in words[:number]:
        is_spec = number == 1 or words[number - 1] == "issue"
        known = _specs(vocabulary) if is_spec else ("on", "core", "if")
    elif command.name == "stepi":
        known = Pipe.__members__
    elif command.name == "goto":
        known = {"start", "end", "finding", "instruction", *vocabulary.bookmarks}
    elif number == 1 and "|" in slot:
        known = re.findall(r"\b[a-z]+", slot)
    return start, _starting(line[start:], known)


def _specs(vocabulary: Vocabulary) -> set[str]:
    apis = api_names()
    camel = {name.title().replace("_", "") for name in apis if name.islower()}
    return {*FAMILIES, "issue", *vocabulary.places, *apis, *(n for n in camel if n[:3] != "Asc")}


def _starting(prefix: str, known: Iterable[str]) -> list[str]:
    names = sorted(name for name in known if name.lower().startswith(prefix.lower()))
    return [name for name in names if name.startswith(prefix)] or names


def _files(typed: str) -> list[str]:
    folder = typed[: typed.rfind("/") + 1]
    with suppress(OSError, ValueError, RuntimeError):
        paths = islice(Path(folder).expanduser().iterdir(), MAX_FILES)
        names = (folder + path.name + "/" * path.is_dir() for path in paths)
        return sorted(name for name in names if name.startswith(typed) and name.isprintable())
    return []
