"""A member or an item of a variable, and the variable of the stack that holds it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascdbg.debugger.debugger import StackFrame, Viewpoint
from ascdbg.debugger.declared.program import program_of
from ascdbg.debugger.declared.types import Type
from ascdbg.debugger.expressions import Evaluator
from emulator.history.traces import RECEIVERS
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value

_VARIABLE = re.compile(r"(\*?)\s*(?:this->)?(\w+)")
_STEP = re.compile(r"\s*(?:(?:\.|->)(\w+)|\[((?:[^][]|\[[^][]*\])+)\])")


class Part(NamedTuple):
    variable: str
    path: str
    """As in `Origins`."""

    def __str__(self) -> str:
        return self.variable + self.path

    @classmethod
    def spelled(cls, text: str) -> Part:
        variable = re.split(r"[.[]", text)[0]
        return cls(variable, text[len(variable) :])

    def among(self, variables: Mapping[str, Value]) -> Value:
        """None if it is not there."""
        value = variables.get(self.variable)
        for member, index in _STEP.findall(self.path):
            if isinstance(value, RecordValue):
                value = value.fields.get(member)
            elif isinstance(value, ListValue) and index.isdecimal():
                value = next(iter(value.onward[int(index) :]), None)
            else:
                return None
        return value


def part_named(evaluator: Evaluator, text: str) -> Part | None:
    """With its indexes as they are now. None for any other kind of expression."""
    variable = _VARIABLE.match(text)
    path, end = "", variable.end() if variable else 0
    while step := _STEP.match(text, end):
        index = step[2] and evaluator.loaded(evaluator.evaluate(step[2]))
        is_member = step[1] or isinstance(index, str)
        path, end = path + (f".{step[1] or index}" if is_member else f"[{index}]"), step.end()
    if not variable or end < len(text) or variable[2][0].isdigit() or re.search(r"\[-|:", path):
        return None
    return Part(variable[2], path + "[0]" * len(variable[1]))


def holder(at: Viewpoint, text: str) -> tuple[StackFrame, Part] | None:
    """Where a variable or a part of one lives: an object is its maker's, not its methods'."""
    part = part_named(Evaluator(at), text)
    frames = at.stack()[at.frame :]
    while part and frames and part.variable not in frames[0].variables:
        del frames[0]
    if not part or not frames:
        return None
    frame = frames[0]
    if text.startswith("this->") or _is_member(frame, part.variable):
        part = Part("this", f".{part}")
    whole = frame.variables.get(part.variable)
    is_lane = isinstance(whole, TensorValue) and whole.memory < 0
    if part.path and not is_lane and part.among(frame.variables) is None:
        return None
    for caller in frames[1:] if part.path else ():
        value = frame.variables[part.variable]
        if not isinstance(value, RecordValue) or not _is_borrowed(at, frame, part.variable):
            break
        same = [
            Part(name, path + part.path)
            for name, own in caller.variables.items()
            if not _is_member(caller, name)
            for path in _paths_to(value, own)
        ]
        # The log has values and no identities, so of two equal objects neither is chosen.
        if len(same) != 1:
            break
        frame, (part,) = caller, same
    return frame, part


def _is_member(frame: StackFrame, name: str) -> bool:
    """A C++ method's frame also has its object's members, by their bare names."""
    this = frame.variables.get("this")
    is_local = frame.declared is None or any(each.name == name for each in frame.declared.locals)
    return isinstance(this, RecordValue) and name in this.fields and not is_local


def _is_borrowed(at: Viewpoint, frame: StackFrame, name: str) -> bool:
    types = program_of(at.launch.declarations).types
    return name in RECEIVERS or any(
        each.name == name and each.is_parameter and _is_indirect(types[each.type])
        for each in (frame.declared.locals if frame.declared else ())
    )


def _is_indirect(type_: Type) -> bool:
    while type_.kind not in ("pointer", "reference", "array") and type_.target:
        type_ = type_.target
    return type_.kind in ("pointer", "reference")


def _paths_to(wanted: RecordValue, value: Value) -> Iterator[str]:
    if value == wanted:
        yield ""
    elif isinstance(value, RecordValue):
        for name, member in value.fields.items():
            yield from (f".{name}{path}" for path in _paths_to(wanted, member))
    elif isinstance(value, ListValue):
        for index, item in enumerate(value.onward):
            yield from (f"[{index}]{path}" for path in _paths_to(wanted, item))
