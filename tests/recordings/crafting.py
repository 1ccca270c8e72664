"""Random changes to a recording's contents, after which its checksums are made right again."""

import copy
import struct

from ascdbg.views import VIEWS
from tests.recordings.anatomy import put_together, taken_apart

NUMBERS = [0, 1, -1, 2, 7, 33, 255, 4096, 65536, 1 << 24, 1 << 31, 1 << 40, (1 << 63) - 1, -1 << 63]
TEXTS = ["", "x", "\x1b]0;title\x07", "[/b]", "float16", "dav-1001", "../etc", "长" * 300, "\0"]
OTHERS = [None, True, 0.5, float("nan"), b"", b"\xff" * 9, [], {}, [[]], {"type": "list"}]

SURVEY = [
    *(f"info {topic}" for topic in VIEWS),
    *("backtrace", "list", "why y[0]", "why total[0]", "why seen[0]", "next 3", "land"),
]
TOUR = [
    *("play all", "goto 25", *SURVEY, "stepi MTE2", "stepi MTE3", "trunk", "break atomic"),
    *("continue", "reverse-continue", "finish", "goto finding 1", "goto end", *SURVEY),
    *("reverse-step 3", "trace trace.json", "save again.ascrec"),
]
"""Commands that look at every part of a recording."""


def crafted(data, chance):
    chunks = taken_apart(data)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at = chance.randrange(len(chunks))
        if chance.random() < 0.05:
            chunks[:] = _changed(chunks, chance)
        else:
            chunks[at].value = _changed_inside(chunks[at].value, chance)
    return put_together(chunks)


def _changed_inside(value, chance):
    if not isinstance(value, list | dict) or not value or chance.random() < 0.06:
        return _changed(value, chance)
    key = chance.choice([*value]) if isinstance(value, dict) else chance.randrange(len(value))
    value[key] = _changed_inside(value[key], chance)
    return value


def _changed(value, chance):
    """Mostly into a value of the same type, which gets further than the decoder."""
    if isinstance(value, list) and value:
        at, other = chance.randrange(len(value)), copy.deepcopy(chance.choice(value))
        return value[:at] + chance.choice([[], [other], [other, value[at]]]) + value[at + 1 :]
    if isinstance(value, dict) and value:
        key = chance.choice([*value])
        item = value.pop(key)
        return chance.choice([value, value | {chance.choice([*NUMBERS, *TEXTS]): item}])
    if isinstance(value, bool):
        return not value
    if isinstance(value, int) and chance.random() < 0.95:
        return chance.choice([chance.choice(NUMBERS), value // 2 + 1, value ^ 1])
    if isinstance(value, str) and chance.random() < 0.95:
        return chance.choice(TEXTS)
    if isinstance(value, bytes) and len(value) >= 8 and chance.random() < 0.8:
        at = chance.randrange(len(value) // 8) * 8
        return value[:at] + struct.pack("<q", chance.choice(NUMBERS)) + value[at + 8 :]
    return copy.deepcopy(chance.choice([*OTHERS, *NUMBERS[:5]]))
