"""A brute-force judge of races, which shares no code and no method with the checker.

It unrolls a kernel, gives each instruction the three events issue, start and end, draws every
edge that the hardware's rules give, and compares every pair of accesses byte by byte.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations, pairwise, product
from operator import or_

HOLDS_ITS_PIPE = {"wait", "lock", "barrier", "barrier all", "dsb", "cross wait"}
AWAITS_ITS_PIPE = {"set", "unlock", "unlock late", "barrier", "dsb", "cross set"}


@dataclass(eq=False)
class Step:
    """One instruction of one core. Bytes are ("ub", address) or ("gm", address)."""

    kind: str
    pipe: str
    key: object = None
    """Which flag, mutex or cross-core flag."""
    reads: frozenset = frozenset()
    writes: frozenset = frozenset()
    atomic: str = ""
    line: int = 0


def _within_a_core(steps):
    for before, step in pairwise(steps):
        yield (before, "issue"), (step, "issue")
    for index, step in enumerate(steps):
        yield (step, "issue"), (step, "start")
        yield (step, "start"), (step, "end")
        for before in steps[:index]:
            same_pipe = before.pipe == step.pipe
            if before.kind in HOLDS_ITS_PIPE and before.pipe == "S":
                yield (before, "end"), (step, "issue")
            if before.kind in HOLDS_ITS_PIPE and same_pipe:
                yield (before, "end"), (step, "start")
            if before.kind == "work" and same_pipe and step.kind in AWAITS_ITS_PIPE:
                yield (before, "end"), (step, "end")
            if (
                "scalar" in (before.atomic, step.atomic)
                and same_pipe
                and before.writes & step.writes
            ):
                yield (before, "end"), (step, "start")
            if step.kind == "barrier all":
                yield (before, "end"), (step, "end")
            is_unlock = before.kind.startswith("unlock") and before.key == step.key
            if is_unlock and not same_pipe and step.kind in ("lock", "unlock late"):
                yield (before, "end"), (step, "end")
    for key in {step.key for step in steps}:
        for set_, wait in zip(_all(steps, "set", key), _all(steps, "wait", key), strict=True):
            yield (set_, "end"), (wait, "end")


def _in_all_but(masks, spared):
    """The bits that at most `spared` of the masks lack."""
    lacking = [-1] * (spared + 1)
    for mask in masks:
        lacking = [bits & mask | fewer for bits, fewer in zip(lacking, [0, *lacking], strict=False)]
    return lacking[-1]


def _pasts(cores):
    """A bit for each event, and for each the bits of those that precede it in every run.

    A cross-core id is a counter, so any wait may take any signal: what follows n waits follows n
    sets of every core. Pasts begin as everything, and shrink until they all follow from each other.
    """
    sources = defaultdict(list)
    for steps in cores:
        for source, target in _within_a_core(steps):
            sources[target].append(source)
    events = [(step, at) for steps in cores for step in steps for at in ("issue", "start", "end")]
    bit = {event: 1 << number for number, event in enumerate(events)}
    keys = {step.key for steps in cores for step in steps if step.kind == "cross wait"}
    waits = [
        (key, sum(bit[each, "end"] for each in _all(steps, "cross wait", key)))
        for key, steps in product(keys, cores)
    ]
    past, before = dict.fromkeys(events, sum(bit.values())), None
    while past != before:
        before = past.copy()

        @cache
        def after(key, number, before=before):
            ends = ([(each, "end") for each in _all(steps, "cross set", key)] for steps in cores)
            masks = ([before[end] | bit[end] for end in each] for each in ends)
            return reduce(or_, (_in_all_but(each, number - 1) for each in masks))

        for event in events:
            known, less = reduce(or_, (past[s] | bit[s] for s in sources[event]), 0), None
            while known != less:
                less = known
                for key, mask in waits:
                    if number := ((known | bit[event]) & mask).bit_count():
                        known |= after(key, number)
            past[event] &= known
    return bit, past


def _all(steps, kind, key):
    return [step for step in steps if (step.kind, step.key) == (kind, key)]


def _keep_their_order(first, second, arch):
    """For two accesses of one core, in the order of issue."""
    if first.pipe != second.pipe:
        return False
    if first.pipe == "S":
        stores_past_the_cache = any(space == "gm" for space, _ in first.writes)
        return not stores_past_the_cache or first.atomic or second.atomic
    return first.pipe == "V" and arch == "dav-3510"


def racing_lines(cores, arch):
    """Each pair of source lines with a race. `cores` holds every core's steps."""
    bit, past = _pasts(cores)
    work = [(n, step) for n, steps in enumerate(cores) for step in steps if step.kind == "work"]
    races = set()
    for (core, first), (other, second) in combinations(work, 2):
        shared = first.writes & (second.reads | second.writes) | second.writes & first.reads
        if first.atomic and first.atomic == second.atomic:
            continue
        if not any(core == other or space == "gm" for space, _ in shared):
            continue
        if core == other and _keep_their_order(first, second, arch):
            continue
        if bit[first, "end"] & past[second, "start"] or bit[second, "end"] & past[first, "start"]:
            continue
        races.add(frozenset((first.line, second.line)))
    return races
