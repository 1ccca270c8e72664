"""Elements of a memory: which ones matter now, what to call them, and how they look."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from rich.text import Text

from ascdbg.debugger.debugger import Debugger
from ascdbg.debugger.values import fitted
from ascdbg.debugger.variables import tensors_in
from ascdbg.views.instruction import selected
from ascdbg.views.memory import Mark
from emulator.machine.dtypes import DTYPES, UINT8, DType
from emulator.machine.events import TensorValue
from emulator.machine.instruction import Instruction
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

RECENT_EVENTS = 4000

LEGEND = {
    "*": "Changed by the last move",
    "> <": "The selected instruction writes it, or reads it",
    "~": "A queued instruction will write it",
    "+": "It lies in a dirty line of a DCache",
    "?": "Never written",
    "!": "NaN or infinity",
}

_LOOKS = {
    Mark.CHANGED: ("*", "bold magenta", "changed"),
    Mark.WRITTEN: (">", "green", "the instruction writes it"),
    Mark.READ: ("<", "cyan", "the instruction reads it"),
    Mark.DIRTY: ("+", "yellow", "dirty in a DCache"),
    Mark.PENDING: ("~", "yellow", "write pending"),
    Mark.UNDEFINED: ("?", "dim", "never written"),
}
"""The first that applies is shown."""
_SELECTED = Mark.READ | Mark.WRITTEN


def look_of(marks: int) -> tuple[str, str]:
    """A sign that needs no colour, and a style."""
    sign, style, _ = next((look for bit, look in _LOOKS.items() if marks & bit), (" ", "", ""))
    return sign, style


def sign_of(marks: int) -> Text:
    sign, style = look_of(marks)
    return Text.assemble((sign, f"{style} dim not bold"))


def meanings_of(marks: int) -> list[str]:
    return [words for bit, (_, _, words) in _LOOKS.items() if marks & bit & ~_SELECTED]


def value_width(dtype: DType) -> int:
    """The least that is worth showing."""
    widths = {1: 6, 2: 7, 4: 7, 8: 14} if dtype.is_float() else {1: 4, 2: 6, 4: 7, 8: 14}
    return widths[dtype.size]


def value_text(value: Any, width: int, marks: int = 0) -> Text:
    """In as many digits as fit. A NaN or an infinity that was written gets a `!`."""
    style = look_of(marks)[1] or ("" if value else "dim")
    # A float gives up a digit to keep a space before it.
    text = fitted(value, width - (width > 4 and not isinstance(value, np.integer)))
    if not np.isfinite(value) and not marks & Mark.UNDEFINED:
        text, style = f"!{text}", "bold red"
    return Text(" " * (width - len(text))).append(text, style)


def tensors_in_scope(debugger: Debugger) -> list[tuple[str, TensorValue]]:
    variables = debugger.viewpoint.variables()
    return [pair for name, value in variables.items() for pair in tensors_in(name, value)]


def _end(tensor: TensorValue) -> int:
    return tensor.address + tensor.count * DTYPES.get(tensor.dtype, UINT8).size


def tensor_at(debugger: Debugger, memory: Memory, address: int) -> tuple[str, TensorValue] | None:
    """The variable by which a user knows a byte: in GM the whole array, else the nearest. C++
    passes arrays as pointers to bytes, so a variable of any other type is preferred."""
    holders = [
        (name, tensor)
        for name, tensor in tensors_in_scope(debugger)
        if tensor.memory == memory.id and tensor.address <= address < _end(tensor)
    ]
    order = 1 if memory.space is Space.GM else -1
    return min(
        holders, key=lambda pair: (pair[1].dtype == "uint8", order * pair[1].address), default=None
    )


def type_at(debugger: Debugger, memory: Memory, address: int) -> DType | None:
    """An array in GM has one type throughout, though a core's variable may cover only a part."""
    holder = tensor_at(debugger, memory, address)
    tensors = [holder[1]] if holder else []
    if memory.space is Space.GM:
        tensors += [one for _, one in tensors_in_scope(debugger) if one.memory == memory.id]
    tensors.sort(key=lambda one: one.dtype == "uint8")
    return DTYPES.get(tensors[0].dtype) if tensors else None


def element_at(debugger: Debugger, memory: Memory, address: int, dtype: DType) -> str:
    """An expression for one element; empty if nothing in scope leads to it."""
    if found := tensor_at(debugger, memory, address):
        name, tensor = found
        index, rest = divmod(address - tensor.address, dtype.size)
        if not rest and address + dtype.size <= _end(tensor):
            if tensor.dtype != dtype.name:
                return f"{name}.view({dtype})[{index}]"
            if len(tensor.shape) > 1 and np.prod(tensor.shape) == tensor.count:
                return f"{name}{[int(n) for n in np.unravel_index(index, tensor.shape)]}"
            return f"{name}{'.reshape(-1)' * (len(tensor.shape) > 1)}[{index}]"
    if memory.space is Space.GM:
        return ""
    return f"${memory.space.name.lower()}[{address:#x}:].view({dtype})[0]"


def place_of_interest(
    debugger: Debugger, wanted: Callable[[Space], bool]
) -> tuple[Memory, int, DType] | None:
    """What the selected instruction touches; failing that, the last or the next one that does."""
    for one in instructions_near(debugger):
        for access in (*one.op.writes, *one.op.reads):
            (buffer, _), start, _ = one.placed(access)
            if buffer.memory.space is not Space.SPR and wanted(buffer.memory.space):
                return buffer.memory, start, access.layout.dtype
    return None


def instructions_near(debugger: Debugger) -> Iterator[Instruction]:
    """The selected one, those that the focused core executed lately, then those it has queued."""
    if one := selected(debugger):
        yield one
    position, core = debugger.position, debugger.core
    events = debugger.timeline.events(
        debugger.launch.start,
        position,
        backwards=True,
        wanted=lambda entry: core in entry.summary.activity,
    )
    for _, event, tick in islice(events, RECENT_EVENTS):
        if type(event) is Instruction and event.issued != tick and event.task.core == core:
            yield event
    yield from sorted(chain(*debugger.settle().core(core).queues), key=lambda one: one.issued)
