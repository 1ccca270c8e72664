"""A type laid over bytes of the device's memory."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from ascdbg.debugger.declared.types import Type
from emulator.machine.dtypes import UINT8
from emulator.machine.events import RecordValue, TensorValue, Value
from emulator.machine.memory import Memory

MAX_MEMBERS = 4096


def element_of(type_: Type) -> tuple[Type, tuple[int, ...]]:
    if type_.kind != "array":
        return type_, ()
    element, shape = element_of(type_.target.bare)
    return element, (type_.count, *shape)


def overlay(memory: Memory, address: int, type_: Type) -> Value:
    """A pointer to a type at an address."""
    element, shape = element_of(type_)
    if element.kind == "record" and element.dtype is None:
        return _object(memory, address, type_, iter(range(MAX_MEMBERS)))
    dtype = element.dtype or UINT8
    count = max(memory.size - address, 0) // dtype.size
    rows = (count // max(prod(shape), 1), *shape) if shape else ()
    return TensorValue(memory.id, address, dtype.name, count, rows, is_pointer=True)


def _object(memory: Memory, address: int, type_: Type, allowance: Iterator[int]) -> Value:
    """Each member, however deep, takes one from `allowance`."""
    element, shape = element_of(type_)
    if element.dtype:
        return TensorValue(memory.id, address, element.dtype.name, prod(shape), shape)
    members = element.fields()
    places = {
        name: _object(memory, address + member.bit_offset // 8, member.type.bare, allowance)
        for (name, member), _ in zip(members.items(), allowance, strict=False)
        if not member.bit_size
        if (inner := element_of(member.type.bare)[0]).dtype or inner.kind == "record"
    }
    fields = {name: places.get(name, "unavailable") for name in members}
    return RecordValue(element.name.rpartition("::")[2], fields, places, element.size)
