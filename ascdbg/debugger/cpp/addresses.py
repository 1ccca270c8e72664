"""Pointers as addresses, and addresses as pointers of any type."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import Any

from ascdbg.debugger import pointers
from ascdbg.debugger.cpp.types import Type
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from emulator.machine.dtypes import UINT8
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

SPACES = {
    "__ubuf__": Space.UB,
    "__cbuf__": Space.L1,
    "__ca__": Space.L0A,
    "__cb__": Space.L0B,
    "__cc__": Space.L0C,
}
MAX_MEMBERS = 4096


def place_of(at: Viewpoint, value: Any, target: Type) -> tuple[Memory, int] | None:
    """Where a pointer into the device's memory points. None for any other."""
    if isinstance(value, TensorValue):
        return at.timeline.memory(value.memory), value.address
    if isinstance(value, Region):
        return value.memory, value.address
    if isinstance(value, RecordValue):
        for name, member in _element(target)[0].fields().items():
            if found := place_of(at, value.places.get(name), member.type.bare):
                return found[0], found[1] - member.bit_offset // 8
    return None


def address_of(at: Viewpoint, value: Any, target: Type) -> int:
    """In a local memory, that is the offset."""
    if found := place_of(at, value, target):
        return found[0].info.base + found[1]
    if isinstance(value, str) and value.startswith("0x"):
        return int(value, 16)
    if isinstance(value, ListValue) and value.address:
        return value.address
    if isinstance(value, str) and value == pointers.NULL:
        return 0
    raise CommandError("the address of that variable is not recorded")


def pointer_at(at: Viewpoint, address: int, target: Type, space: Space | None) -> Value:
    if space is not None:
        return overlay(at.timeline.local_memory(at.core, space), address, target)
    for info in reversed(at.timeline.recording.memories.values()):
        if info.space is Space.GM and info.base <= address < info.base + info.size:
            return overlay(at.timeline.memory(info.id), address - info.base, target)
    return hex(address) if address else pointers.NULL


def _element(type_: Type) -> tuple[Type, tuple[int, ...]]:
    if type_.kind != "array":
        return type_, ()
    element, shape = _element(type_.target.bare)
    return element, (type_.count, *shape)


def overlay(memory: Memory, address: int, type_: Type) -> Value:
    """A pointer to a type at an address."""
    element, shape = _element(type_)
    if element.kind == "record" and element.dtype is None:
        return _object(memory, address, type_, iter(range(MAX_MEMBERS)))
    dtype = element.dtype or UINT8
    count = max(memory.size - address, 0) // dtype.size
    rows = (count // max(prod(shape), 1), *shape) if shape else ()
    return TensorValue(memory.id, address, dtype.name, count, rows, is_pointer=True)


def _object(memory: Memory, address: int, type_: Type, allowance: Iterator[int]) -> Value:
    """Each member, however deep, takes one from `allowance`."""
    element, shape = _element(type_)
    if element.dtype:
        return TensorValue(memory.id, address, element.dtype.name, prod(shape), shape)
    members = element.fields()
    places = {
        name: _object(memory, address + member.bit_offset // 8, member.type.bare, allowance)
        for (name, member), _ in zip(members.items(), allowance, strict=False)
        if not member.bit_size
        if (inner := _element(member.type.bare)[0]).dtype or inner.kind == "record"
    }
    fields = {name: places.get(name, "unavailable") for name in members}
    return RecordValue(element.name.rpartition("::")[2], fields, places, element.size)


def reinterpreted(pointer: Any, old: Type, new: Type) -> Any:
    """A pointer to variables, as one to another type."""
    if isinstance(pointer, str) or new.kind == "void" or old.is_same(new):
        return pointer
    if new.kind == "record" and any(new is base or base.is_same(new) for base, _ in old.bases()):
        return pointer
    if not (isinstance(pointer, ListValue) and old.dtype and new.dtype) or not all(
        isinstance(item, int | float) for item in pointer.items
    ):
        raise CommandError(
            f"a variable of type `{old.spelled()}` cannot be read as `{new.spelled()}`"
        )
    data = b"".join(old.dtype.pack(item) for item in pointer.items)  # type: ignore[arg-type]
    before, skipped = divmod((pointer.start or 0) * old.size, new.size)
    starts = range(skipped, len(data) - new.size + 1, new.size)
    items: list[Value] = [new.dtype.unpack(data[at : at + new.size]) for at in starts]
    return ListValue(items, before, pointer.address, new.size)
