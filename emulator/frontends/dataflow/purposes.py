"""The reads that the checks treat specially, such as those that poll or are only printed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum
from functools import cache, partial
from operator import attrgetter
from typing import Any

from emulator.frontends.dataflow.graph import Graph, Path, Role, Step
from emulator.frontends.dataflow.loops import closure, find_loops
from emulator.frontends.dataflow.waiting import polls

_FORMATTING = frozenset({Role.MOVE, Role.ARITHMETIC, Role.COMPARE, Role.READ, Role.PRINT})


class Purpose(IntEnum):
    """Of two that apply to one read, the smaller holds."""

    POLL = 1
    STALE_POLL = 2
    """In a loop that certainly has no dcci. In a SIMT thread, any read that may end a loop."""
    PRINT = 3
    """Also an atomic whose result is only stored or printed, and a thread's read that is stored."""


def site_fields(purpose: int) -> dict[str, Any]:
    return {
        "polls": purpose in (Purpose.POLL, Purpose.STALE_POLL),
        "never_invalidates": purpose == Purpose.STALE_POLL,
        "only_printed": purpose == Purpose.PRINT,
    }


def purposes(graph: Graph) -> dict[Path, Purpose]:
    """By the calls that lead to the read from the function that has the loop or the print."""
    idle = (*_printed(graph), *_only_kept(graph))
    found = {_within(read, [p.path[:-1] for p in to]): Purpose.PRINT for read, to in idle}
    return _with_polls(graph, found)


def purposes_in_threads(graph: Graph) -> dict[Path, Purpose]:
    """Threads use `volatile` for data as often as for flags. Data is what they go on to store."""
    sources = cache(partial(_sources, graph))

    def reads_behind(steps: Iterable[Step | None]) -> Iterator[Step]:
        return (each for each in closure(filter(None, steps), sources) if each.role is Role.READ)

    writes = (step for step in graph.steps if step.role is Role.WRITE)
    found = {read.path: Purpose.PRINT for read in reads_behind(writes)}
    loops = find_loops(graph.entry, attrgetter("successors")).values()
    exits = (b.branch for blocks in loops for b in blocks if not blocks.issuperset(b.successors))
    found |= {read.path: Purpose.STALE_POLL for read in reads_behind(exits)}
    return _with_polls(graph, found)


def _sources(graph: Graph, step: Step) -> list[Step]:
    setters = graph.reaching(step) if step.role is Role.MOVE else ()
    return [*step.inputs, *(setter for setter, _ in setters)]


def _with_polls(graph: Graph, found: dict[Path, Purpose]) -> dict[Path, Purpose]:
    for read, header, is_stale in polls(graph):
        path = _within(read, [header.context])
        purpose = Purpose.STALE_POLL if is_stale else Purpose.POLL
        found[path] = min(purpose, found.get(path, purpose))
    return found


def _within(read: Step, contexts: Iterable[Path]) -> Path:
    shared = 0
    for calls in zip(read.path[:-1], *contexts, strict=False):
        if len(set(calls)) > 1:
            break
        shared += 1
    return read.path[shared:]


def _only_kept(graph: Graph) -> Iterator[tuple[Step, list[Step]]]:
    """Each atomic whose result is stored or printed and steers nothing, with those steps. The
    kernel does the same whichever core's atomic comes first, so that order must not count."""
    atomics = [step for step in graph.steps if step.role is Role.ATOMIC]
    takers, readers = defaultdict[Step, list[Step]](list), defaultdict[Any, list[Step]](list)
    for step in graph.steps if atomics else ():
        for source in step.inputs:
            takers[source].append(step)
        for variable in step.uses if step.role is not Role.ATOMIC else ():
            readers[variable.owner].append(step)

    def following(step: Step) -> list[Step]:
        if (held := step.defines) is None or step.role is Role.ATOMIC:
            return takers[step]
        return takers[step] + [s for s in readers[held.owner] if any(map(held.overlaps, s.uses))]

    for atomic in atomics:
        reached = closure(takers[atomic], following)
        ends = [step for step in reached if step.role in (Role.WRITE, Role.PRINT)]
        places = {each for step in reached for each in step.address}
        is_plain = all(step.role in _FORMATTING or step.role is Role.WRITE for step in reached)
        if ends and is_plain and places.isdisjoint([atomic, *reached]):
            yield atomic, ends


def _printed(graph: Graph) -> Iterator[tuple[Step, list[Step]]]:
    """Each read whose value goes to prints and nowhere else, with those prints."""
    sources = cache(partial(_sources, graph))
    shown = closure((step for step in graph.steps if step.role is Role.PRINT), sources)
    reads = [step for step in shown if step.role is Role.READ]
    owners = {step.defines.owner for step in shown if step.defines}
    if not reads:
        return
    takers = defaultdict[Step, list[Step]](list)
    for step in graph.steps:
        may_take = any(variable.owner in owners for variable in step.uses)
        for source in sources(step) if may_take else step.inputs:
            takers[source].append(step)
    for read in reads:
        reached = closure([read], takers.__getitem__)
        if reached <= shown and all(step.role in _FORMATTING for step in reached):
            yield read, [step for step in reached if step.role is Role.PRINT]
