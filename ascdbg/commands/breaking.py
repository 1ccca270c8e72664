"""Commands that set and change breakpoints."""

from __future__ import annotations

import re

from ascdbg.commands.displaying import undisplay
from ascdbg.commands.table import Reply, command, numbers_of, say
from ascdbg.debugger.breakpoints import Breakpoint
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.specs import add_breakpoint, checked_condition, read_breakpoint
from ascdbg.text import plural

GROUP = "Breakpoints"


def _add(debugger: Debugger, kind: str, argument: str, temporary: bool = False) -> Reply:
    settings = read_breakpoint(debugger, kind, argument)
    settings.temporary = temporary
    made, remark = add_breakpoint(debugger, settings)
    return say(f"{made.title}: {made.description}{f' ({remark})' if remark else ''}")


@command("break SPEC [on core N] [thread N] [if EXPR]", GROUP, "b", "br")
def break_(debugger: Debugger, argument: str) -> Reply:
    """Stop at a line, a function, an API or a kind of operation.
    SPEC is LINE, FILE:LINE, a function, an API name in any spelling (Lock, SetAtomicAdd,
    asc_atomic_sub), or one of: lock [ID], unlock [ID], atomic, flag, dcci, launch, nan.
    An operation stops just before it takes effect on its pipe; `break issue SPEC` stops when it
    is issued. `nan` stops after an operation makes a NaN or an infinity from finite inputs.
    A condition is false wherever one of its variables does not exist. In a SIMT function every
    thread stops, unless `thread N` or a condition such as `threadIdx.x == 37` chooses."""
    return _add(debugger, "break", argument)


@command("tbreak SPEC [on core N] [thread N] [if EXPR]", GROUP, "tb")
def tbreak(debugger: Debugger, argument: str) -> Reply:
    """Like `break`, but it stops only once."""
    return _add(debugger, "break", argument, temporary=True)


@command("watch EXPR [on core N] [thread N] [if EXPR]", GROUP, "wa")
def watch(debugger: Debugger, argument: str) -> Reply:
    """Stop just after memory (`out[3]`), a register (`$ctrl`) or a variable is written."""
    return _add(debugger, "watch", argument)


@command("rwatch EXPR [on core N] [thread N] [if EXPR]", GROUP, "rw")
def rwatch(debugger: Debugger, argument: str) -> Reply:
    """Stop just after memory is read."""
    return _add(debugger, "rwatch", argument)


def _chosen(debugger: Debugger, argument: str) -> list[Breakpoint]:
    known = debugger.breakpoints
    return [known[n] for n in numbers_of(argument.removeprefix("breakpoints"), known, "breakpoint")]


@command("delete [N ...]", GROUP, "d")
def delete(debugger: Debugger, argument: str) -> Reply:
    """Remove some breakpoints and watchpoints, or all. `delete display` is `undisplay`."""
    if argument.split()[:1] == ["display"]:
        return undisplay(debugger, argument.removeprefix("display"))
    chosen = _chosen(debugger, argument)
    for one in chosen:
        del debugger.breakpoints[one.settings.number]
    return say(f"deleted {plural(len(chosen), 'breakpoint')}")


def _switch(debugger: Debugger, argument: str, enabled: bool) -> Reply:
    chosen = _chosen(debugger, argument)
    for one in chosen:
        one.settings.enabled = enabled
    return say(f"{'enabled' if enabled else 'disabled'} {plural(len(chosen), 'breakpoint')}")


@command("disable [N ...]", GROUP, "dis")
def disable(debugger: Debugger, argument: str) -> Reply:
    """Turn some breakpoints off, or all."""
    return _switch(debugger, argument, enabled=False)


@command("enable [N ...]", GROUP, "en")
def enable(debugger: Debugger, argument: str) -> Reply:
    """Turn some breakpoints on again, or all."""
    return _switch(debugger, argument, enabled=True)


@command("ignore N COUNT", GROUP)
def ignore(debugger: Debugger, argument: str) -> Reply:
    """Pass breakpoint N the next COUNT times."""
    match = re.fullmatch(r"([0-9]+)\s+([0-9]{1,12})", argument)
    if not match:
        raise CommandError("use `ignore N COUNT`")
    (one,) = _chosen(debugger, match[1])
    one.settings.ignore = int(match[2])
    return say(f"{one.title} will be passed {plural(one.settings.ignore, 'time')}")


@command("condition N [EXPR]", GROUP, "cond")
def condition(debugger: Debugger, argument: str) -> Reply:
    """Give breakpoint N a condition, or take it away."""
    match = re.fullmatch(r"([0-9]+)(?:\s+(.*))?", argument, re.S)
    if not match:
        raise CommandError("use `condition N EXPR`, or `condition N` to take it away")
    (one,) = _chosen(debugger, match[1])
    one.settings.condition = checked_condition(debugger, one.settings, match[2]) if match[2] else ""
    return say(f"{one.title}: {one.description}")


@command("catch [on|off]", GROUP)
def catch(debugger: Debugger, argument: str) -> Reply:
    """Choose whether a finding of severity error stops `continue`."""
    if argument not in ("on", "off", ""):
        raise CommandError("use `catch on` or `catch off`")
    if argument:
        debugger.catches = argument == "on"
    return say(f"errors {'stop' if debugger.catches else 'do not stop'} `continue`")
