"""Values as text."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from ascdbg.debugger.regions import Region
from emulator.history.timeline import Timeline
from emulator.machine.dtypes import Array
from emulator.machine.events import ListValue, RecordValue, TensorValue
from emulator.machine.profiles import Space

SHOWN_ELEMENTS = 64


def number(value: Any, *, in_cpp: bool = False) -> str:
    """The shortest text that gives back a float32 or narrower value, as most floats here are."""
    if in_cpp and isinstance(value, bool | np.bool_):
        return str(value).lower()
    if not isinstance(value, float | np.floating):
        return str(value)
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    return str(narrow) if float(narrow) == float(value) else str(value)


def numbers(values: Array, most: int = SHOWN_ELEMENTS, *, in_cpp: bool = False) -> str:
    """Flat, with the middle left out of a long array."""
    flat = values.reshape(-1)
    if len(flat) > most:
        head, tail = flat[: most - most // 4], flat[len(flat) - most // 4 :]
        parts = [numbers(part, most, in_cpp=in_cpp)[1:-1] for part in (head, tail)]
        parts.insert(1, "…")
        return f"[{', '.join(filter(None, parts))}]"
    plain = flat if flat.dtype.kind in "iubf" else flat.astype(np.float32)
    text = f"[{', '.join(map(str, plain))}]"
    return text.lower() if in_cpp else text


def fitted(value: Any, room: int) -> str:
    """A number in as many digits as fit."""
    if not np.isfinite(value):
        return str(float(value)).replace("nan", "NaN")
    forms = chain([str(value).removesuffix(".0")], _rounded(float(value), room + 1))
    return next((form for form in forms if len(form) <= room), "…")


def _rounded(value: float, most: int) -> Iterator[str]:
    for digits in range(most, 0, -1):
        yield f"{value:.{digits}g}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-")


def indexed(name: str, indexes: list[int]) -> str:
    """Such as `x[8:16]`, for sorted indexes."""
    if len(indexes) == 1:
        return f"{name}[{indexes[0]}]"
    if indexes[-1] - indexes[0] == len(indexes) - 1:
        return f"{name}[{indexes[0]}:{indexes[-1] + 1}]"
    return f"{name}[{indexes[0]}, {indexes[1]}, …: {len(indexes)} elements]"


def type_name(value: Any) -> str:
    """As far as a value tells it."""
    if isinstance(value, TensorValue):
        return f"{value.dtype}[{' × '.join(map(str, value.shape or (value.count,)))}]"
    if isinstance(value, Region | np.ndarray):
        shape = value.view.shape if isinstance(value, Region) else value.shape
        return f"{value.dtype}[{' × '.join(map(str, shape))}]" if shape else str(value.dtype)
    if isinstance(value, ListValue):
        return f"list of {len(value.onward)}"
    return value.name if isinstance(value, RecordValue) else type(value).__name__


def summary(value: Any, timeline: Timeline, depth: int = 0, *, in_cpp: bool = False) -> str:
    """A variable on one line, without reading memory. Memories have the names of the launch that
    the timeline is in."""
    if isinstance(value, TensorValue) and value.memory < 0:
        return f"{type_name(value)} in a register"
    if isinstance(value, TensorValue):
        info = timeline.memories.info(value.memory)
        if info.space is Space.GM:
            offset = f" + {value.address:#x}" if value.address else ""
            return f"{type_name(value)} at GM {info.name}{offset}"
        return f"{type_name(value)} at {info.space.name} {value.address:#x}"
    inner = partial(summary, timeline=timeline, depth=depth + 1, in_cpp=in_cpp)
    if isinstance(value, RecordValue):
        if depth > 2 or not value.fields:
            return value.name
        fields = (f"{name}={inner(item)}" for name, item in value.fields.items())
        return f"{value.name}({', '.join(fields)})"
    if isinstance(value, ListValue | tuple):
        items = value.onward if isinstance(value, ListValue) else value
        is_pointer = isinstance(value, ListValue) and value.start is not None and value.address
        address = f"{value.address:#x} → " if is_pointer else ""  # type: ignore[union-attr]
        shown = [inner(item) for item in items[:SHOWN_ELEMENTS] if depth < 3]
        return f"{address}[{', '.join(shown)}{', …' if len(items) > len(shown) else ''}]"
    return (numbers if isinstance(value, np.ndarray) else number)(value, in_cpp=in_cpp)
