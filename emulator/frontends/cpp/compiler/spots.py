"""Places inside an object of a C++ type."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from emulator.frontends.cpp.compiler.symbols import VOID, Type

MOST_ITEMS = 256
"""Of an array whose numbers are listed."""


class Sign(IntEnum):
    UNKNOWN = 0
    SIGNED = 1
    UNSIGNED = 2


class Spot(NamedTuple):
    """Where a pointer points: so many bytes into an object of a type."""

    type: int = VOID
    offset: int = 0
    name: str = ""


def sign_of(types: Sequence[Type], index: int) -> Sign:
    type_ = types[index]
    if type_.kind == "enum":
        return sign_of(types, type_.target)
    return {"signed": Sign.SIGNED, "unsigned": Sign.UNSIGNED}.get(type_.kind, Sign.UNKNOWN)


def descend(types: Sequence[Type], spot: Spot) -> Iterator[Spot]:
    """The object, then each member or item that holds its byte, down to a number."""
    while True:
        yield spot
        type_, (_, offset, name) = types[spot.type], spot
        if type_.kind == "array" and (size := types[type_.target].size):
            spot = Spot(type_.target, offset % size, f"{name}[{offset // size}]")
            continue
        for member in type_.members:
            if 0 <= (within := offset - member.bit_offset // 8) < types[member.type].size:
                spot = Spot(member.type, within, f"{name}.{member.name}")
                break
        else:
            return


def numbers_in(types: Sequence[Type], index: int, offset: int = 0, path: str = "") -> list[Spot]:
    """Each number or pointer in an object, with its offset and a path such as `.shape[1]`."""
    type_ = types[index]
    if type_.kind == "array":
        size, items = types[type_.target].size, range(min(type_.count, MOST_ITEMS))
        parts = [(type_.target, item * size, f"[{item}]") for item in items]
    elif type_.kind == "record":
        members = type_.members[:1] if is_tensor(type_) else type_.members
        parts = [(m.type, m.bit_offset // 8, f".{m.name}") for m in members if not m.bit_size]
    else:
        return [Spot(index, offset, path)] if 0 < type_.size <= 8 else []
    return [
        number
        for part, start, name in parts
        for number in numbers_in(types, part, offset + start, path + name)
    ]


def is_tensor(type_: Type) -> bool:
    """Only its address reaches the device."""
    return not type_.is_users and bool(type_.members) and type_.members[0].name == "address_"
