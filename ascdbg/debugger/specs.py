"""Reads what the user typed after `break` or `watch`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ascdbg.debugger import expressions
from ascdbg.debugger.breakpoints import (
    AtLaunch,
    AtLine,
    AtName,
    AtNan,
    Breakpoint,
    OnMemory,
    OnRegister,
    OnVariable,
    Trigger,
    plain_name,
)
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from ascdbg.text import suggestion
from emulator.frontends.program import CPP_SUFFIXES
from emulator.history.schema import SavedBreakpoint
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.sites import read_source

FAMILIES = ("lock", "unlock", "atomic", "flag", "dcci", "launch", "nan")
MAX_NEIGHBOURS = 500

_CLAUSES = re.compile(
    r"(?P<spec>.*?)(?:\s+on\s+core\s+(?P<core>\S+))?(?:\s+if\s(?P<condition>.*))?", re.S
)
_LINE = re.compile(r"(?:(?P<file>.+):)?(?P<line>\d{1,9})")


def add_breakpoint(
    debugger: Debugger, command: str, text: str, *, temporary: bool = False
) -> tuple[Breakpoint, str]:
    """Returns the breakpoint, and a remark if it is not quite what was asked for."""
    clauses = _CLAUSES.fullmatch(text.strip())
    assert clauses is not None
    spec, condition = clauses["spec"], (clauses["condition"] or "").strip()
    if condition:
        expressions.parse(condition)
    core = None if clauses["core"] is None else core_number(debugger, clauses["core"])
    number = debugger.breakpoints_made + 1
    settings = SavedBreakpoint(number, command, spec, core, condition, temporary=temporary)
    remark = (
        _locate(debugger, settings) if command == "break" else _find_watched(debugger, settings)
    )
    return restore_breakpoint(debugger, settings), remark


def restore_breakpoint(debugger: Debugger, settings: SavedBreakpoint) -> Breakpoint:
    """Looks at nothing but its arguments, since they may come from a stranger's recording."""
    made = debugger.breakpoints[settings.number] = Breakpoint(
        settings, _trigger(debugger, settings)
    )
    debugger.breakpoints_made = max(debugger.breakpoints_made, settings.number)
    return made


def core_number(debugger: Debugger, text: str) -> int:
    profile = debugger.launch.profile
    cores = profile.vector_cores + profile.cube_cores
    if not re.fullmatch(r"[0-9]{1,4}", text) or int(text) >= cores:
        raise CommandError(f"`{text}` is no core: {profile.name} has cores 0 to {cores - 1}")
    return int(text)


def _trigger(debugger: Debugger, settings: SavedBreakpoint) -> Trigger:
    spec = settings.spec
    if settings.watched:
        memory, start, end = settings.watched
        info = debugger.recording.memories.get(memory) or debugger.timeline.memory(memory).info
        dtype = DTYPES.get(settings.dtype, UINT8)
        return OnMemory(info, start, max(end, start), dtype, reads=settings.command == "rwatch")
    if settings.command != "break":
        return OnRegister(spec[1:]) if spec.startswith("$") else OnVariable(spec)
    if settings.line:
        return AtLine(*settings.line)
    if spec.lower() in ("launch", "nan"):
        return AtLaunch() if spec.lower() == "launch" else AtNan()
    name = spec.removeprefix("issue ")
    return AtName(name, settings.is_function, at_issue=name != spec)


def _find_watched(debugger: Debugger, settings: SavedBreakpoint) -> str:
    spec = settings.spec
    value = expressions.Evaluator(debugger.viewpoint).evaluate(spec)
    if isinstance(value, Region):
        if not value.view.size:
            raise CommandError(f"`{spec}` has no elements")
        settings.watched, settings.dtype = (value.memory.id, *value.span), value.dtype.name
    elif settings.command == "rwatch":
        raise CommandError(f"`{spec}` is not in memory: rwatch takes a tensor, element or slice")
    elif spec.isidentifier():
        settings.core = debugger.core if settings.core is None else settings.core
    elif spec[1:] not in expressions.REGISTER_NAMES:
        raise CommandError("watch takes memory such as `out[3]`, a register, or a variable")
    return ""


def _locate(debugger: Debugger, settings: SavedBreakpoint) -> str:
    spec = settings.spec = settings.spec or str(debugger.viewpoint.site().line)
    if place := _LINE.fullmatch(spec):
        file, line, remark = resolve_line(debugger, place["file"], int(place["line"]))
        settings.line, settings.spec = (file, line), f"{Path(file).name}:{line}"
        return remark
    spec = settings.spec = " ".join(spec.split())
    name = spec.removeprefix("issue ")
    if re.fullmatch(r"(un)?lock \d+", name, re.I) or name in FAMILIES:
        return ""
    if not re.fullmatch(r"[\w.:<>]+", name):
        raise CommandError(f"cannot break on `{spec}`: see `help break`")
    texts = [text for _, text in _sources(debugger)]
    short = re.escape(re.split(r"::|\.", name)[-1])
    definition = re.compile(
        rf"\bdef\s+{short}\b|[\w>*&]\s+(\w+::)?{short}\s*\([^;{{}}]*\)[\w\s]*\{{"
    )
    settings.is_function = name == spec and any(map(definition.search, texts))
    if settings.is_function:
        return ""
    called = {word for text in texts for word in re.findall(r"(\w+)\s*[(<]", text)}
    if plain_name(name) not in map(plain_name, called | api_names()):
        hint = suggestion(name, {*called, *FAMILIES})
        raise CommandError(f"`{name}` is no function of this program and no API{hint}")
    return ""


def api_names() -> set[str]:
    from emulator.frontends.pyasc.modules import exports  # Slow, and often not needed.

    names = {"lock", "unlock", "set_atomic_none", "get_value", "set_value", "load", "store"}
    for module in ("asc", "asc.c_api", "asc.adv"):
        for name, value in exports().get(module, {}).items():
            names.update([name] if callable(value) else [])
            is_class = isinstance(value, type) and name.startswith(("T", "Matmul"))
            names.update(n for n in (dir(value) if is_class else ()) if n.islower() and n[0] != "_")
    return names


def _sources(debugger: Debugger) -> Iterator[tuple[str, str]]:
    """The files that have run, then those beside a live program, which may run later."""
    yield from debugger.recording.sources.items()
    if program := debugger.program:
        suffixes = (".py",) if program.suffix == ".py" else (*CPP_SUFFIXES, ".h", ".hpp")
        folder = program.resolve().parent
        for pattern in ("*", "*/*"):
            for path in islice(folder.glob(pattern), MAX_NEIGHBOURS):
                if path.suffix in suffixes and str(path) not in debugger.recording.sources:
                    text = read_source(str(path))
                    if path.suffix != ".py" or re.search(r"@(\w+\.)?jit\b", text):
                        yield str(path), text


def resolve_line(debugger: Debugger, name: str | None, line: int) -> tuple[str, int, str]:
    """The file, the line that is a stop, and a remark if that is another line."""
    wanted = Path((name or debugger.viewpoint.site().file).strip("'\""))
    for file, text in _sources(debugger):  # noqa: B007
        if (
            Path(file).parts[-len(wanted.parts) :] == wanted.parts
            or Path(file) == wanted.absolute()
        ):
            break
    else:
        names = (Path(file).name for file in debugger.recording.sources)
        raise CommandError(f"no kernel source is called {wanted}{suggestion(str(wanted), names)}")
    if not 0 < line <= len(text.rstrip("\n").split("\n")):
        raise CommandError(f"{wanted.name} has no line {line}")
    stop = _python_stop(text, line) if file.endswith(".py") else _cpp_stop(debugger, file, line)
    if stop is None:
        raise CommandError(f"{wanted.name}:{line} is not in a kernel; host code has no stops")
    return file, stop, "" if stop == line else f"line {line} is no stop, so it moved to line {stop}"


def _python_stop(text: str, line: int) -> int | None:
    try:
        functions = [n for n in ast.walk(ast.parse(text)) if isinstance(n, ast.FunctionDef)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return line
    for function in functions:
        decorators = function.decorator_list
        first = decorators[0].lineno if decorators else function.lineno
        is_device = any("jit" in ast.unparse(one) for one in decorators) or (
            f"jit({function.name}" in text
        )
        if is_device and first <= line <= (function.end_lineno or 0):
            body = function.body[bool(ast.get_docstring(function)) :]
            statements = [n for top in body for n in ast.walk(top) if isinstance(n, ast.stmt)]
            simple = (s for s in statements if not hasattr(s, "body"))
            around = [s.lineno for s in simple if s.lineno <= line <= (s.end_lineno or 0)]
            return min(around or [s.lineno for s in statements if s.lineno >= line], default=None)
    return None


def _cpp_stop(debugger: Debugger, file: str, line: int) -> int | None:
    launches = debugger.recording.launches
    if not launches:
        return line if debugger.can_grow else None
    stops = launches[0].launch.stops.get(file, ())
    return min((stop for stop in stops if stop >= line), default=None)
