"""Reads what the user typed after `break` or `watch`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

from ascdbg.debugger import loading, sources
from ascdbg.debugger.breakpoints import (
    AtLaunch,
    AtLine,
    AtName,
    AtNan,
    Breakpoint,
    Trigger,
    plain_name,
)
from ascdbg.debugger.conditions import Whereabouts, check_names
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator, evaluating
from ascdbg.debugger.messages import check_format
from ascdbg.debugger.operations import REGISTER_NAMES
from ascdbg.debugger.parts import Part, holder
from ascdbg.debugger.regions import Region
from ascdbg.debugger.sources import resolve_line
from ascdbg.debugger.watchpoints import OnMemory, OnRegister, OnVariable
from ascdbg.text import suggestion
from emulator.history.schema import SavedBreakpoint
from emulator.isa.simt import MAX_THREADS
from emulator.isa.sync import MUTEX_IDS
from emulator.machine.dtypes import DTYPES, UINT8
from emulator.machine.layout import MAX_ELEMENTS, Strided
from emulator.machine.profiles import DAV_3510, Space

FAMILIES = ("lock", "unlock", "atomic", "flag", "dcci", "launch", "nan")
MAX_BREAKPOINTS = 1000
MAX_SPARSE = 1 << 20
"""Elements of a watched slice that has gaps."""

_ON_CORE = re.compile(r"(?:^|\s)on\s+core\b\s*(\S*)")
_THREAD = re.compile(r"\s(?:(?:on|in)\s+)?thread\s+(\S+)$")
_IF = re.compile(r"(?:^|\s)if\b")
_FILE = re.compile(r"^[^:]+\.\w+:(?!:)")
_LINE = re.compile(r"(?:(?P<file>.+):)?(?P<line>[0-9]{1,9})")


def read_breakpoint(debugger: Debugger, command: str, text: str) -> SavedBreakpoint:
    """Splits `SPEC on core N thread N if EXPR`, for `add_breakpoint`."""
    on_core = _ON_CORE.search(text)
    core = core_number(debugger, on_core[1]) if on_core else None
    spec, *condition = (part.strip() for part in _IF.split(_ON_CORE.sub("", text, 1), 1))
    if condition == [""]:
        raise CommandError("an expression is missing")
    settings = SavedBreakpoint(0, command, spec, core, "".join(condition))
    if thread := _THREAD.search(f" {spec}"):
        if not re.fullmatch(r"[0-9]{1,4}", thread[1]) or int(thread[1]) >= MAX_THREADS:
            raise CommandError(f"`{thread[1]}` is no thread: a block has at most {MAX_THREADS:,}")
        settings.spec, settings.thread = spec[: thread.start()].strip(), int(thread[1])
    return settings


def add_breakpoint(debugger: Debugger, settings: SavedBreakpoint) -> tuple[Breakpoint, str]:
    """Numbers it and finds its place. Returns a remark too, if it is not quite what was asked for.
    With a message, it prints that through `Debugger.on_message` instead of stopping."""
    if len(debugger.breakpoints) >= MAX_BREAKPOINTS:
        raise CommandError(f"there can be at most {MAX_BREAKPOINTS:,} breakpoints")
    settings.number = debugger.breakpoints_made + 1
    remark = _locate(debugger, settings) if settings.command == "break" else aim(debugger, settings)
    for argument in settings.message.arguments if settings.message else ():
        checked_condition(debugger, settings, argument)
    if settings.condition:
        checked_condition(debugger, settings, settings.condition)
    return restore_breakpoint(debugger, settings), remark


def restore_breakpoint(debugger: Debugger, settings: SavedBreakpoint) -> Breakpoint:
    """Looks at nothing but its arguments, since they may come from a stranger's recording."""
    if settings.message:
        check_format(settings.message)
    made = Breakpoint(settings, _trigger(debugger, settings))
    debugger.breakpoints[settings.number] = made
    debugger.breakpoints_made = max(debugger.breakpoints_made, settings.number)
    return made


def place_named(debugger: Debugger, text: str) -> Trigger:
    """What `break` would stop at."""
    settings = SavedBreakpoint(0, "break", text)
    _locate(debugger, settings)
    return _trigger(debugger, settings)


def checked_condition(debugger: Debugger, settings: SavedBreakpoint, text: str) -> str:
    """`text` must make sense in one of the places where the breakpoint can stop."""
    spec = settings.spec
    is_function = settings.command == "break" and not settings.line and not _is_api(debugger, spec)
    function = re.split(r"::|\.", re.sub(r"<.*>", "", spec))[-1] if is_function else ""
    with evaluating(text):
        check_names(debugger, Whereabouts(spec, settings.line, function), text)
    return text


def _is_api(debugger: Debugger, name: str) -> bool:
    called = (site.api for site in debugger.recording.sites.values())
    return plain_name(name) in map(plain_name, (*FAMILIES, *called, *api_names()))


def core_number(debugger: Debugger, text: str) -> int:
    product = debugger.launch.product
    if not re.fullmatch(r"[0-9]{1,4}", text) or int(text) >= product.cores:
        raise CommandError(
            f"`{text}` is no core: {product.name} has cores 0 to {product.cores - 1}"
        )
    return int(text)


def _trigger(debugger: Debugger, settings: SavedBreakpoint) -> Trigger:
    spec = settings.spec
    if settings.watched:
        memory, start, end = settings.watched
        dtype = DTYPES.get(settings.dtype, UINT8)
        grid = settings.grid or (((end - start) // dtype.size, dtype.size),)
        layout = Strided(dtype, tuple(n for n, _ in grid), tuple(stride for _, stride in grid))
        if not layout.dense and layout.count > MAX_SPARSE:
            raise CommandError(f"a watchpoint with gaps takes at most {MAX_SPARSE:,} elements")
        reads = settings.command == "rwatch"
        return OnMemory(debugger.recording, memory, start - layout.low, layout, reads=reads)
    if settings.command != "break":
        if spec[:1] == "$":
            return OnRegister(spec[1:])
        return OnVariable(Part.spelled(spec.replace("->", ".")), settings.function)
    if settings.line:
        return AtLine(*settings.line)
    if spec in ("launch", "nan"):
        return AtLaunch() if spec == "launch" else AtNan()
    name = spec.removeprefix("issue ")
    return AtName(name, at_issue=name != spec)


def aim(debugger: Debugger, settings: SavedBreakpoint) -> str:
    """Fills in what a watchpoint watches, unless that was done at an earlier stop."""
    if settings.watched or settings.function:
        return ""
    spec, viewpoint = settings.spec, debugger.viewpoint
    value = Evaluator(viewpoint).evaluate(spec)
    if isinstance(value, Region) and not value.is_register:
        return _aim_at_memory(debugger, settings, value)
    if settings.command == "rwatch":
        raise CommandError(f"`{spec}` is not in memory: rwatch takes a tensor, element or slice")
    if spec[:1] == "$" and spec[1:] in REGISTER_NAMES:
        return ""
    found = holder(viewpoint, spec)
    if found is None:
        raise CommandError(
            "watch takes memory such as `out[3]`, a register, or a local variable or a part of one"
        )
    owner, part = found
    settings.function, settings.spec = owner.function, str(part).replace("this.", "this->", 1)
    settings.core = debugger.core if settings.core is None else settings.core
    stack = viewpoint.stack()
    of_thread = stack[: len(stack) - len(viewpoint.trace().frames)]
    if settings.thread is None and any(each.function == owner.function for each in of_thread):
        settings.thread = viewpoint.thread
    return ""


def _aim_at_memory(debugger: Debugger, settings: SavedBreakpoint, region: Region) -> str:
    view, memory = region.view, region.memory
    if not 0 < view.size <= MAX_ELEMENTS:
        raise CommandError(f"a watchpoint takes 1 to {MAX_ELEMENTS:,} elements")
    is_local = memory.space is not Space.GM
    # A cube core can write to a vector core's UB, so `on core` then names only the writer.
    if is_local and settings.core is not None and _alike(debugger, settings.core, memory.info.core):
        memory = debugger.timeline.local_memory(settings.core, memory.space)
    settings.watched, settings.dtype = (memory.id, *region.span), region.dtype.name
    if not view.flags.c_contiguous:
        settings.grid = tuple(zip(view.shape, view.strides, strict=True))
    return f"core {memory.info.core}, {memory.place(*region.span)}" if is_local else ""


def _alike(debugger: Debugger, core: int, other: int | None) -> bool:
    first_cube = debugger.launch.product.vector_cores
    return (core < first_cube) == ((other or 0) < first_cube)


def _locate(debugger: Debugger, settings: SavedBreakpoint) -> str:
    """Fills in where a breakpoint is."""
    issue = re.match(r"issue\s+", settings.spec)
    spec = settings.spec[issue.end() if issue else 0 :] or str(debugger.viewpoint.site().line)
    if place := _LINE.fullmatch(spec):
        file, line, remark = resolve_line(debugger, place["file"], int(place["line"]))
        settings.line, settings.spec = (file, line), f"{Path(file).name}:{line}"
        return remark
    if spec.lower() in ("launch", "nan"):
        settings.spec = spec.lower()
        return ""
    spec, is_api, remark = _operation_named(debugger, spec)
    settings.spec = f"issue {spec}" if issue and is_api else spec
    return remark


def _operation_named(debugger: Debugger, spec: str) -> tuple[str, bool, str]:
    """A name in its usual form, whether it can mean an instruction, and a remark."""
    name, *rest = _FILE.sub("", spec).removesuffix("()").split() or [spec]
    if plain_name(name) in ("lock", "unlock") and len(rest) == 1:
        number = Evaluator(debugger.viewpoint).evaluate(rest[0])
        if type(number) is not int or not 0 <= number < MUTEX_IDS:
            raise CommandError(f"`{rest[0]}` is no mutex id: they run from 0 to {MUTEX_IDS - 1}")
        return f"{plain_name(name)} {number}", True, ""
    if rest or not re.fullmatch(r"[\w.:<>,]*[\w>]", name):
        raise CommandError(f"cannot break on `{spec}`: see `help break`")
    called = {site.api for site in debugger.recording.sites.values()} - {""}
    if plain_name(name) in map(plain_name, (*FAMILIES, *called)):
        return name, True, ""
    is_api = plain_name(name) in map(plain_name, api_names())
    if is_api or re.split(r"::|\.", name.partition("<")[0])[-1] in sources.functions(debugger):
        return name, is_api, ""
    if any(f"def {name}(" in text for text in debugger.recording.sources.values()):
        raise CommandError(f"`{name}` is no kernel or device function; host code has no stops")
    hint = suggestion(name, {*FAMILIES, *called, *sources.functions(debugger)})
    hint = hint or suggestion(name.lower(), api_names())
    if loading.may_load(debugger):
        return name, False, f"pending, since no function called {name} is loaded yet{hint}"
    raise CommandError(f"`{name}` is no function of this program and no API{hint}")


@cache
def api_names() -> set[str]:
    from emulator.frontends.catalogue import catalogue  # Slow, and often not needed.
    from emulator.frontends.pyasc.modules import exports

    names = {"lock", "unlock", "set_atomic_none", "get_value", "set_value", "load", "store"}
    for module in ("asc", "asc.c_api", "asc.adv"):
        for name, value in exports().get(module, {}).items():
            names.update([name] if callable(value) else [])
            is_class = isinstance(value, type) and name.startswith(("T", "Matmul", "Local"))
            names.update(n for n in (dir(value) if is_class else ()) if n.islower() and n[0] != "_")
    in_cpp = (entry.name for entry in catalogue(DAV_3510.name) if entry.status == "supported")
    inner = (name for name in in_cpp if name.startswith(("AscendC::Reg::", "asc_")))
    return names | {name.rpartition("::")[2] for name in inner}
