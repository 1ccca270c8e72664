"""Variables as trees: a struct has members, and a list or a tensor has elements."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from ascdbg.debugger import values
from ascdbg.debugger.debugger import StackFrame, Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.expressions import Evaluator, is_cpp
from ascdbg.debugger.lanes import marks_of
from ascdbg.debugger.regions import Region
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value

PREVIEWED_ELEMENTS = 4
RECEIVERS = ("this", "self")


class Variable(Struct, frozen=True):
    name: str
    expression: str
    """Gives this value, from the same viewpoint."""
    value: Any
    """As `Evaluator.evaluate` gives it."""
    text: str
    """On one line."""
    type: str = ""
    members: int = 0
    elements: int = 0
    """Along the first axis."""
    place: str = ""
    """Of a tensor: its type and where it lies. `text` ends with it."""


def evaluated(at: Viewpoint, expression: str) -> Variable:
    """Raises CommandError if the expression has no value."""
    value = Evaluator(at).evaluate(expression)
    is_postfix = all(one.isalnum() or one in "_$.[]" for one in expression)
    return _variable(at, expression, expression if is_postfix else f"({expression})", value)


def locals_of(at: Viewpoint) -> dict[str, Value]:
    """The variables of its frame; outside any, the launch's arguments."""
    stack = at.stack()
    if not stack:
        return at.arguments()
    return _listed(stack[min(at.frame, len(stack) - 1)])


def _listed(frame: StackFrame) -> dict[str, Value]:
    """Plain locals, then structs, then `this`, then template arguments and static constants.
    Members are left to `this`, and a variable whose block has ended is left out."""
    variables, line = frame.variables, frame.site.line
    this = variables.get("this")
    members = this.fields if isinstance(this, RecordValue) else {}
    if frame.declared is None:
        own, constants = [name for name in variables if name not in members], []
    else:
        declared = frame.declared.locals
        in_scope = (one for one in declared if one.first_line - 1 <= line <= one.last_line)
        own = [one.name for one in declared if one.is_parameter] + [one.name for one in in_scope]
        taken = {*members, *(one.name for one in declared)}
        constants = [name for name in variables if name not in taken]
    own = [name for name in dict.fromkeys(own) if name in variables]
    own.sort(key=lambda name: (name in RECEIVERS, bool(getattr(variables[name], "fields", None))))
    return {name: variables[name] for name in (*own, *constants)}


def named(at: Viewpoint, variables: Iterable[tuple[str, Value]]) -> list[Variable]:
    """For a frame's variables, a launch's arguments or `tensors_in_scope`."""
    return [_variable(at, name, name, value) for name, value in variables]


def children(
    at: Viewpoint, parent: Variable, start: int = 0, end: int | None = None
) -> list[Variable]:
    """Members or elements. The cost grows only with the range that is asked for."""
    value, path = parent.value, parent.expression
    if isinstance(value, RecordValue):
        return [_member(at, value, path, name) for name in list(value.fields)[start:end]]
    items = value.onward if isinstance(value, ListValue) else value
    item = value.index if isinstance(value, Region) else lambda index: items[index]
    return [
        _variable(at, f"[{index}]", f"{path}[{index}]", item(index))
        for index in range(parent.elements)[start:end]
    ]


def _member(at: Viewpoint, record: RecordValue, path: str, name: str) -> Variable:
    """One in the device's memory may have changed since its struct was logged."""
    expression = f"{path}.{name}" if name.isidentifier() else f"{path}[{name!r}]"
    place = record.places.get(name)
    member = _variable(at, name, expression, record.fields[name] if place is None else place)
    if isinstance(place, TensorValue) and not place.shape and member.elements:
        return _variable(at, name, expression, member.value.index(0))
    return member


def _variable(at: Viewpoint, name: str, expression: str, value: Any) -> Variable:
    at.timeline.seek(at.position)
    if isinstance(value, TensorValue):
        try:
            value = Region.of(at.timeline, value)
        except CommandError as error:
            return Variable(
                name, expression, None, f"{values.summary(value, at.timeline)}: {error}"
            )
    if isinstance(value, Region):
        return _in_memory(at, name, expression, value)
    text = values.summary(value, at.timeline, in_cpp=is_cpp(at))
    if isinstance(value, RecordValue):
        return Variable(name, expression, value, text, value.name, members=len(value.fields))
    items = value.onward if isinstance(value, ListValue) else value
    if isinstance(items, list | tuple | np.ndarray):
        return Variable(name, expression, value, text, elements=len(items))
    return Variable(name, expression, value, text)


def _in_memory(at: Viewpoint, name: str, expression: str, region: Region) -> Variable:
    view, dtype = region.view, region.dtype.name
    if not view.ndim:
        text = values.numbers(region.read(at.timeline, at.position))[1:-1]
        if region.is_register:
            marks = marks_of(at.timeline, region)
            text += (
                " (undefined)" if marks.undefined[0] else " (masked off)" * bool(marks.masked[0])
            )
        return Variable(name, expression, region, text, dtype)
    first_row = (0,) * (view.ndim - 1) if view.size else ()
    start = region.index((*first_row, slice(PREVIEWED_ELEMENTS))).read(at.timeline, at.position)
    preview = values.numbers(start)[:-1] + (", …]" if view.size > start.size else "]")
    tensor = TensorValue(region.memory.id, region.address, dtype, view.size, view.shape)
    place = values.summary(tensor, at.timeline)
    if region.is_register:
        place = ", ".join([place, *marks_of(at.timeline, region).remarks()])
    text, type_name = f"{preview} {place}", values.type_name(region)
    return Variable(name, expression, region, text, type_name, elements=len(view), place=place)


def tensors_in(name: str, value: Value, depth: int = 0) -> Iterator[tuple[str, TensorValue]]:
    if isinstance(value, TensorValue):
        yield name, value
    elif isinstance(value, RecordValue) and depth < 3:
        for field, item in value.fields.items():
            yield from tensors_in(f"{name}.{field}", item, depth + 1)
    elif isinstance(value, ListValue) and depth < 3:
        for index, item in enumerate(value.onward):
            yield from tensors_in(f"{name}[{index}]", item, depth + 1)


def tensors_in_scope(at: Viewpoint) -> list[tuple[str, TensorValue]]:
    variables = at.variables()
    found = [
        pair
        for name, value in variables.items()
        for pair in tensors_in(name, value)
        if pair[1].memory >= 0
    ]
    # A member shows under its object's name, under `this` and by itself: once is enough.
    members = {tensor for name, tensor in found if "." not in name}
    return [(name, tensor) for name, tensor in found if "." not in name or tensor not in members]
