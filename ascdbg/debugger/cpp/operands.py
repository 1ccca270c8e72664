"""An expression's type is known before its value is asked for. So `sizeof`, `ptype` and the check
of a condition read nothing, and `&&` and `?:` read only what they must."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from ascdbg.debugger import pointers
from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.arithmetic import type_of
from ascdbg.debugger.declared.types import UNKNOWN, Type, pointer_to
from ascdbg.debugger.regions import Region
from emulator.machine.dtypes import DTYPES
from emulator.machine.events import ListValue, TensorValue


class Operand(Struct, frozen=True):
    declared: Type
    get: Callable[[], Any]
    """Gives a value as the log has it, a `Region` or an array."""
    later: Callable[[], Operand] | None = None
    """Set if only the value can tell the type."""
    address: Callable[[], Any] | None = None
    """Of an element: the pointer to it."""
    onward: Operand | None = None
    """Of a tensor's element: the tensor from there on, which is what `[]` gives in a kernel."""
    bound: Type | None = None
    """Of a GM_ADDR: the type of the elements that the kernel takes it for."""

    @property
    def type(self) -> Type:
        return self.declared.bare

    def settled(self) -> Operand:
        return self.later().settled() if self.later else self


def known(type_: Type, value: Any) -> Operand:
    return typed(type_, lambda: value)


def deferred(later: Callable[[], Operand]) -> Operand:
    return Operand(UNKNOWN, lambda: later().get(), later)


def typed(type_: Type, get: Callable[[], Any]) -> Operand:
    return deferred(lambda: inferred(get())) if type_ is UNKNOWN else Operand(type_, get)


def when_typed(build: Callable[..., Operand], *operands: Operand) -> Operand:
    if any(each.later for each in operands):
        return deferred(lambda: build(*(each.settled() for each in operands)))
    return build(*operands)


def inferred(value: Any) -> Operand:
    if isinstance(value, np.ndarray | np.generic) and not value.ndim:
        dtype = DTYPES.get(value.dtype.name)
        return known(types.of_dtype(dtype) if dtype else type_of(value.item()), value.item())
    return Operand(_type_of(value), lambda: value)


def _type_of(value: Any) -> Type:
    if isinstance(value, int | float):
        return type_of(value)
    if isinstance(value, Region | TensorValue):
        element = types.of_dtype(DTYPES[str(value.dtype)])
        if value.is_pointer:
            return pointer_to(element)
        if isinstance(value, TensorValue):
            return Type("tensor", f"tensor of {element.name}", target=element)
        return types.ELEMENTS if value.view.ndim else element
    if pointers.is_on_stack(value) or (isinstance(value, str) and value == pointers.NULL):
        return pointer_to(UNKNOWN)
    if isinstance(value, ListValue):
        return Type("array", target=UNKNOWN, count=len(value.items))
    return (
        types.ELEMENTS
        if isinstance(value, np.ndarray)
        else Type("unknown", getattr(value, "name", "?"))
    )
