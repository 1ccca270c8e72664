"""Spoils a program's synchronising calls, one at a time. It reads Python and C++ alike."""

import re
from typing import NamedTuple

SYNCHRONISES = re.compile(
    r"""\b(\w*(set|wait)_flag | (un)?lock | pipe_barrier | sync_all | hand_over | asc_sync\w*
    | asc_dcci\w* | enque | deque | free_tensor | EnQue | DeQue | FreeTensor)(<\w+>)?\(""",
    re.VERBOSE,
)
RELEASES = re.compile(r"(set_flag|notify|\block|enque)\(")
ACQUIRES = re.compile(r"(wait_flag|wait|\bunlock|deque)\(")
QUEUE = re.compile(r"\b(\w+)\.(?:template )?(?:enque|deque|free_tensor|EnQue|DeQue|FreeTensor)\b")
PIPES = ("V", "MTE2", "MTE3")
EVENTS = "MTE2_V V_MTE2 V_MTE3 MTE3_V MTE2_MTE3 MTE3_MTE2".split()
CUBE_EVENTS = "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 M_FIX FIX_M MTE2_M MTE2_FIX M_MTE2".split()
_ANY_PIPE = "MTE1|MTE2|MTE3|FIX|V|M"
SWAPS = [
    (r"(?<=lock\()(V|MTE2|MTE3)", PIPES),
    (rf"(?<=PIPE_)({_ANY_PIPE})\b", PIPES),
    (r"(?<=asc_sync_)mte[23]", ("mte2", "mte3", "vec")),
    (r"(?<=DSB_)ALL", ("UB",)),
    (r"(?<=EVENT_ID)0", ("1",)),
    (r"(?<=\d, )(0|1|half)(?=\)$)|(?<=[VMX], )(0|1|half)(?=\)$)", ("0", "1")),
    (r"(?<=, )mutex(?=\)$)", ("ping", "2")),
    (r"(?<=_flag\()PRODUCT_READY", ("1",)),
    (r"CUBE_TO_VECTORS", ("0",)),
    (r"(?<=sync_all\()(?=\))", ("is_aiv_only=False",)),
    (r"(?<=dcci_single\()(\w+)(?=\))", ("seen",)),
]


class Mutant(NamedTuple):
    change: str
    source: str


def _misdirections(line, queues):
    """Lines with another pipe, event, id, mode, address or queue."""
    for pattern, others in SWAPS:
        for found in re.finditer(pattern, line):
            yield from (line[: found.start()] + other + line[found.end() :] for other in others)
    if event := re.search(rf"\b({_ANY_PIPE})_({_ANY_PIPE})\b", line):
        for other in EVENTS if event[0] in EVENTS else CUBE_EVENTS:
            if other.startswith(f"{event[1]}_") or other.endswith(f"_{event[2]}"):
                yield line.replace(event[0], other)
    for queue in QUEUE.finditer(line):
        yield from (line[: queue.start(1)] + other + line[queue.end(1) :] for other in queues)


def _deleted(line):
    indent = line[: len(line) - len(line.lstrip())]
    return indent + (";" if line.endswith(";") else "pass")


def _arguments(line):
    return QUEUE.search(line)[1] if QUEUE.search(line) else line.partition("(")[2]


def mutants_of(source):
    """Each call is deleted and misdirected alone, and then together with its partner: a set with
    its wait, say. Those are the harder ones, since nothing hangs or is left unpaired."""
    lines = source.split("\n")
    calls = [
        n for n, line in enumerate(lines) if SYNCHRONISES.search(line) and line.startswith(" ")
    ]
    queues = sorted({name for n in calls for name in QUEUE.findall(lines[n])})

    def changed(new):
        change = "; ".join(f"line {n + 1}: {text.strip()}" for n, text in new.items())
        return Mutant(change, "\n".join(new.get(n, line) for n, line in enumerate(lines)))

    def spoilt(n):
        others = dict.fromkeys(_misdirections(lines[n], queues))
        return [_deleted(lines[n]), *(other for other in others if other != lines[n])]

    for n in calls:
        yield from (changed({n: text}) for text in spoilt(n))
        partners = (
            other
            for other in calls
            if other > n
            and ACQUIRES.search(lines[other])
            and _arguments(lines[other]) == _arguments(lines[n])
        )
        if RELEASES.search(lines[n]) and (partner := next(partners, None)):
            for one, other in zip(spoilt(n), spoilt(partner), strict=False):
                yield changed({n: one, partner: other})
