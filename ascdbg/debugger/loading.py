"""The C++ files that a live Python program may still load, so that breakpoints can wait in them.
Nothing of a kernel is compiled before its first launch, so this goes by the text alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ascdbg.debugger.debugger import Debugger
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.program import CPP_SUFFIXES
from emulator.machine.sites import read_source

CPP_FILES = (*CPP_SUFFIXES, ".h", ".hpp")
MAX_FILES = 500
"""In one folder."""

_LOADS = re.compile(r"\bascdbg\.load\(|\bfrom ascdbg import\b.*\bload\b")
_STRING = re.compile(r"""(["'])([^"'\n\0]+)\1""")


def _loaders(debugger: Debugger) -> list[Path]:
    """The program and the modules beside it, as far as they call `load`."""
    program = debugger.program
    if not (program and program.suffix == ".py" and debugger.can_grow):
        return []
    files = [program.resolve(), *islice(program.resolve().parent.glob("*.py"), MAX_FILES)]
    modules = read_source(str(files[0]))
    imported = [files[0], *(file for file in files[1:] if file.stem in modules)]
    return [file for file in imported if file.is_file() and _LOADS.search(read_source(str(file)))]


def may_load(debugger: Debugger) -> bool:
    program, launches = debugger.program, debugger.recording.launches
    is_running = bool(program and program.suffix == ".py" and debugger.can_grow)
    return is_running and (any(span.launch.stops for span in launches) or bool(_loaders(debugger)))


def named_files(debugger: Debugger) -> Iterator[Path]:
    """Those whose paths the program spells out, and then the files beside them."""
    named = [
        Path(os.path.realpath(folder / text))
        for loader in _loaders(debugger)
        for _, text in _STRING.findall(read_source(str(loader)))
        for folder in (loader.parent, Path.cwd())
        if text.endswith(CPP_SUFFIXES) and os.path.isfile(folder / text)
    ]
    folders = dict.fromkeys(file.parent for file in named)
    beside = (file for folder in folders for file in islice(folder.glob("*"), MAX_FILES))
    return (file for file in dict.fromkeys([*named, *beside]) if file.suffix in CPP_FILES)


def likely_stop(file: str, line: int) -> int | None:
    """The first line of the statement that a line belongs to, or else of the next statement."""
    try:
        source = Source(Path(file))
    except OSError:
        return line
    code = source.code_without_directives
    if source.code[source.offset(line, 1) :].partition("\n")[0].rstrip().endswith("\\"):
        return None  # All of a macro stops where it is used.
    statement = re.compile(r"^(?![\s{}]*(?:else)?[\s{};]*$)(?![ \t]*(?:public|private)\s*:).", re.M)
    for found in statement.finditer(code, source.offset(line, 1)):
        first = source.statement_line(source.line_at(found.start()))
        if _is_in_function(code, source.offset(first, 1)) or _has_body(code, found.start()):
            return first
    return None


def _has_body(code: str, start: int) -> bool:
    """Whether a line holds a whole function."""
    return bool(re.search(r"\)[\w\s]*\{.*;", code[start:].partition("\n")[0]))


def _is_in_function(code: str, end: int) -> bool:
    """A function's brace follows a parenthesis; that of a class or a namespace does not."""
    bodies: list[bool] = []
    for brace in re.finditer(r"(\)(?:\s*(?:const|noexcept|override))*\s*)?\{|\}", code[:end]):
        if brace[0] != "}":
            bodies.append(bool(brace[1]))
        elif bodies:
            bodies.pop()
    return any(bodies)
