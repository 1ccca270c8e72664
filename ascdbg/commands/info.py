"""`info`: what the panes show, as text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from rich.text import Text

from ascdbg.commands.table import Link, Reply, command, no_argument
from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.errors import CommandError
from ascdbg.text import ranges, suggestion
from ascdbg.views import VIEWS, Row, View
from ascdbg.views.flags import counters_in_use, flags
from ascdbg.views.instruction import instruction
from ascdbg.views.mutexes import mutexes
from ascdbg.views.pipes import pipes
from ascdbg.views.rows import HEADING, nothing, row
from ascdbg.views.threads import some_threads
from ascdbg.views.variables import grid
from ascdbg.views.vregs import vregs
from emulator.history.recording import untrusted

_ALIASES = {
    **dict.fromkeys(("b", "br", "watchpoints"), "breakpoints"),
    **dict.fromkeys(("r", "regs", "all-registers"), "registers"),
    "mutexes": "mutex",
    "d": "dcache",
    "f": "flags",
    "l": "locals",
    "t": "tensors",
}
_IN_FULL: dict[str, View] = {
    "pipes": partial(pipes, most=64),
    "mutex": partial(mutexes, most=64),
    "flags": partial(flags, most=8),
    "instruction": partial(instruction, most=256),
}
"""A reply has more room than a pane."""


def _notes(debugger: Debugger, core: int, topic: str) -> bool:
    return bool(debugger.timeline.trace(core, debugger.position).notes.get(topic))


_HAS_SOME: dict[str, tuple[str, Callable[[Debugger, int], object]]] = {
    "pipes": ("queued instructions", lambda d, core: any(d.timeline.core(core).queues)),
    "registers": (
        "other values",
        lambda d, core: (
            repr(d.timeline.core(core).registers) != repr(d.timeline.core(d.core).registers)
        ),
    ),
    "mutex": (
        "mutexes held or allocated",
        lambda d, core: d.timeline.core(core).holders or _notes(d, core, "mutex"),
    ),
    "flags": ("flags in use", lambda d, core: counters_in_use(d.timeline.core(core))),
    "dcache": ("cached lines", lambda d, core: d.timeline.core(core).dcache.lines),
    "queues": ("queues", lambda d, core: _notes(d, core, "queue")),
    "ub": ("buffers", lambda d, core: _notes(d, core, "buffer")),
}
"""For the views of one core: what another core may have too, and the test for it."""


def topic_named(word: str) -> str:
    names = {name: name for name in VIEWS} | _ALIASES
    found = {names[word]} if word in names else {v for k, v in names.items() if k.startswith(word)}
    if len(found) > 1:
        raise CommandError(f"`info {word}` could be {', '.join(sorted(found))}")
    if not found:
        hint = suggestion(word, VIEWS) or f"; there is {', '.join(VIEWS)}"
        raise CommandError(f"there is no `info {word}`{hint}")
    return found.pop()


@command("info TOPIC", "Looking", "i")
def info(debugger: Debugger, argument: str) -> Reply:
    """Show what a pane shows; `info` alone lists the topics.
    Of the focused core: pipes, registers, vregs, mutex, flags, dcache, queues, ub, instruction,
    tensors, locals, displays, threads. Of the run: args, cores, launches, breakpoints, bookmarks,
    findings. `info threads FIRST-LAST` and `info threads all` give each thread a row.
    `info tensors EXPR` shows one tensor as a grid, and `info vregs NAME` one vector register.
    `line 25 #3` means iteration 3 of line 25."""
    word, _, rest = argument.partition(" ")
    if not word:
        return _reply([_summary(name, view) for name, view in VIEWS.items()])
    topic, rest = topic_named(word), rest.strip()
    if topic == "tensors" and rest:
        return _reply(grid(debugger, rest))
    if topic == "vregs":
        return _reply(vregs(debugger, only=rest))
    if topic == "threads" and rest:
        return _reply(some_threads(debugger, rest))
    rows = _IN_FULL.get(topic, VIEWS[topic])(debugger)
    if topic == "registers" and rest:
        rows = [one for one in rows if rest.lstrip("$").lower() in one.text.plain.lower()]
        if not rows:
            raise CommandError(f"there is no register `{rest}`")
    else:
        no_argument(rest)
    if topic in _HAS_SOME:
        with untrusted():
            rows = [_heading(debugger), *rows, *_elsewhere(debugger, *_HAS_SOME[topic])]
    return _reply(rows)


def _summary(name: str, view: View) -> Row:
    first = " ".join((view.__doc__ or "").split()).partition(". ")[0].removesuffix(".")
    return row((f"info {name:<12}", "cyan"), first, command=f"info {name}")


def _heading(debugger: Debugger) -> Row:
    task = debugger.settle().core(debugger.core).task
    block = f", block {task.block}" if task else ""
    return row((f"core {debugger.core}{block}, tick {debugger.tick}", HEADING))


def _elsewhere(debugger: Debugger, what: str, has: Callable[[Debugger, int], object]) -> list[Row]:
    others = [
        c for c in debugger.settle().active_cores() if c != debugger.core and has(debugger, c)
    ]
    subject = f"core {others[0]} has" if len(others) == 1 else f"cores {ranges(others)} have"
    return nothing(f"{subject} {what}: `core N` focuses one") if others else []


def _reply(rows: list[Row]) -> Reply:
    links = [Link(one.text, one.command) for one in rows if one.command]
    return Reply(Text("\n").join(one.text for one in rows), links=links)
