"""The SIMT threads of the focused core: where they are, and which has the focus."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from math import prod

from ascdbg.debugger.debugger import Debugger, Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.text import ranges
from emulator.history.inner_threads import NO_SITE, InnerThreads, State
from emulator.history.recording import untrusted
from emulator.machine.sites import Site

MOST_RANGES = 6

WORDS = {
    State.RUNNING: "running",
    State.READY: "ready",
    State.AT_BARRIER: "waiting at a barrier",
    State.AT_MEETING: "waiting for other lanes",
    State.SPINNING: "spinning",
    State.CRASHED: "crashed",
    State.NOT_BEGUN: "not begun",
    State.ENDED: "ended",
    State.UNKNOWN: "not recorded",
}


@dataclass(frozen=True)
class ThreadGroup:
    """Threads that are in the same state at the same line."""

    threads: tuple[int, ...]
    state: str
    """One of `WORDS`."""
    file: str | None
    line: int | None
    function: str | None
    """None for threads that have not begun, or have ended."""

    @property
    def numbers(self) -> str:
        """Such as `0-31, 64`, or `1, 3, … 63`."""
        threads, runs = self.threads, ranges(self.threads).split(", ")
        if len(runs) <= MOST_RANGES:
            return ", ".join(runs)
        if threads == tuple(range(threads[0], threads[-1] + 1, threads[1] - threads[0])):
            return f"{threads[0]}, {threads[1]}, … {threads[-1]}"
        return f"{', '.join(runs[: MOST_RANGES - 2])}, … {runs[-1]}"


def threads_at(at: Viewpoint) -> InnerThreads:
    if at.threads is None:
        raise CommandError(
            f"core {at.core} is not in a SIMT function: `step` at its call enters one, and a "
            "breakpoint stops in one. To focus a core, use `core N`"
        )
    return at.threads


def groups(at: Viewpoint, apart: range = range(-1, -1)) -> list[ThreadGroup]:
    """In the order of their first threads. Each of `apart` stands alone, and splits the rest."""
    states, sites = threads_at(at).states(at.moment)
    alike = defaultdict[tuple[object, ...], list[int]](list)
    with untrusted():
        for thread, (state, site) in enumerate(zip(states.tolist(), sites.tolist(), strict=True)):
            place = _place(None if site == NO_SITE else at.timeline.recording.sites[site])
            part = min(max(thread, apart.start - 1), apart.stop)
            alike[(part, WORDS[state], *place)].append(thread)
    return [ThreadGroup(tuple(own), *key[1:]) for key, own in alike.items()]  # type: ignore[arg-type]


def _place(site: Site | None) -> tuple[str | None, int | None, str | None]:
    return (site.file, site.line, site.function) if site else (None, None, None)


def thread_named(at: Viewpoint, text: str) -> int:
    """A thread's number, or its `threadIdx` as `X,Y` or `X,Y,Z`."""
    block = threads_at(at).op.block
    parts = [part.strip() for part in text.removeprefix("(").removesuffix(")").split(",")]
    if len(parts) <= len(block) and all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts):
        index = [*map(int, parts)]
        limits = block[: len(index)] if index[1:] else [prod(block)]
        if all(each < limit for each, limit in zip(index, limits, strict=True)):
            return sum(each * prod(block[:axis]) for axis, each in enumerate(index))
    shape = f", as {' × '.join(map(str, block))}" * (block[0] != prod(block))
    raise CommandError(
        f"`{text}` is no thread: this block has threads 0 to {prod(block) - 1}{shape}"
    )


def focus_thread(debugger: Debugger, text: str) -> None:
    """`+` and `-` are the neighbours of the focused one, and go round."""
    at = debugger.viewpoint
    if text in ("+", "-"):
        thread = ((at.thread or 0) + int(f"{text}1")) % threads_at(at).count
    else:
        thread = thread_named(at, text)
    debugger.focus(debugger.core, thread=thread)


def who(at: Viewpoint) -> str:
    """Such as `thread 37 of block 2`. A block of several dimensions adds `threadIdx`."""
    threads, thread = threads_at(at), at.thread or 0
    index = f" {threads.index_of(thread)}" * (threads.op.block[0] != threads.count)
    return f"thread {thread}{index} of block {threads.op.block_number}"


def doing(at: Viewpoint) -> str:
    """What follows `who` in a sentence; empty for a thread that is running."""
    state = at.thread_state()
    has_verb = state in (State.NOT_BEGUN, State.ENDED, State.CRASHED)
    if state is None or state in (State.RUNNING, State.UNKNOWN):
        return ""
    return f"{'has' if has_verb else 'is'} {WORDS[state]}"


def missing_lines(at: Viewpoint) -> str:
    """Says so, if the recording has no lines of the focused thread here."""
    threads, thread = at.threads, at.thread or 0
    if threads is None or not threads.lacks_lines(thread, at.moment):
        return ""
    cause = (
        "this stretch of the launch has too many"
        if threads.kept[thread]
        else f"the launch is long (`--keep-threads {thread}` keeps them)"
    )
    return (
        f"the lines and variables of thread {thread} were not kept, since {cause}; "
        "it stops only where it uses GM or UB"
    )


def why_no_variables(at: Viewpoint) -> str:
    """If that is because of the focused thread."""
    hints = {
        State.NOT_BEGUN: "has not begun: `step` or `until LINE` runs it",
        State.ENDED: "has ended: `reverse-step` goes back into it",
    }
    state = at.thread_state()
    return missing_lines(at) or (f"thread {at.thread} {hints[state]}" if state in hints else "")
