"""Values as text."""

from __future__ import annotations

from typing import Any

import numpy as np

from emulator.history.recording import Recording
from emulator.machine.dtypes import Array
from emulator.machine.events import ListValue, RecordValue, TensorValue
from emulator.machine.profiles import Space

SHOWN_ELEMENTS = 64


def number(value: Any) -> str:
    """The shortest text that gives back a float32 or narrower value, as most floats here are."""
    if not isinstance(value, float | np.floating):
        return str(value)
    with np.errstate(over="ignore"):
        narrow = np.float32(value)
    return str(narrow) if float(narrow) == float(value) else str(value)


def numbers(values: Array, most: int = SHOWN_ELEMENTS) -> str:
    """Flat, with the middle left out of a long array."""
    flat = values.reshape(-1)
    if len(flat) > most:
        head, tail = flat[: most - most // 4], flat[len(flat) - most // 4 :]
        parts = [numbers(head, most)[1:-1], "…", numbers(tail, most)[1:-1]]
        return f"[{', '.join(filter(None, parts))}]"
    plain = flat if flat.dtype.kind in "iubf" else flat.astype(np.float32)
    return f"[{', '.join(map(str, plain))}]"


def summary(value: Any, recording: Recording, depth: int = 0) -> str:
    """A variable on one line, without reading memory."""
    if isinstance(value, TensorValue):
        info = recording.memories.get(value.memory)
        shape = " × ".join(map(str, value.shape or (value.count,)))
        if info is None or info.space is Space.GM:
            offset = f" + {value.address:#x}" if value.address else ""
            return f"{value.dtype}[{shape}] at GM {info.name if info else '?'}{offset}"
        return f"{value.dtype}[{shape}] at {info.space.name} {value.address:#x}"
    if isinstance(value, RecordValue):
        if depth > 2 or not value.fields:
            return value.name
        fields = (
            f"{name}={summary(item, recording, depth + 1)}" for name, item in value.fields.items()
        )
        return f"{value.name}({', '.join(fields)})"
    if isinstance(value, ListValue | tuple):
        items = value.onward if isinstance(value, ListValue) else value
        address = f"{value.address:#x} → " if isinstance(value, ListValue) and value.address else ""
        shown = [
            summary(item, recording, depth + 1) for item in items[:SHOWN_ELEMENTS] if depth < 3
        ]
        return f"{address}[{', '.join(shown)}{', …' if len(items) > len(shown) else ''}]"
    return numbers(value) if isinstance(value, np.ndarray) else number(value)
