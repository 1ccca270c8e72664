"""Turns Python's values into the bytes of C++ objects, by the types in the debug information."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np
from msgspec import structs

from emulator.frontends.cpp.values import ELEMENT_RECORDS
from emulator.machine.declarations import Declarations, DeclaredMember, DeclaredType
from emulator.machine.dtypes import DTYPES, DType

BYTES = (bytes, bytearray, memoryview)

_NUMBER_KINDS = {"signed": "int", "unsigned": "uint", "bool": "uint", "float": "float"}


@dataclass
class Packed:
    """An object's bytes, before anything has an address."""

    data: bytearray
    pointers: list[Pointer] = field(default_factory=list)


@dataclass
class Pointer:
    offset: int
    name: str
    target: int
    """The type that it is declared to point at."""
    value: Any


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(f"`{name}`" for name in names[:most]) + more


def guess(name: str, known: Sequence[str]) -> str:
    close = get_close_matches(name, known, 1)
    return f" (did you mean `{close[0]}`?)" if close else ""


def kind_of(value: Any) -> str:
    return "None" if value is None else type(value).__name__


class Types:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations = declarations

    def plain(self, index: int) -> DeclaredType:
        """Without its aliases and qualifiers."""
        type_ = self.declarations.types[index]
        return self.plain(type_.target) if type_.kind in ("alias", "reference") else type_

    def spelled(self, index: int) -> str:
        type_ = self.declarations.types[index]
        if type_.name:
            return type_.name
        return self.spelled(type_.target) + {"pointer": "*", "array": "[]"}.get(type_.kind, "")

    def element(self, type_: DeclaredType) -> DType | None:
        if type_.kind in _NUMBER_KINDS:
            return DTYPES.get(f"{_NUMBER_KINDS[type_.kind]}{8 * type_.size}")
        return ELEMENT_RECORDS.get(type_.name)

    def is_struct(self, type_: DeclaredType) -> bool:
        return type_.kind == "record" and not self.element(type_)

    def fields(self, record: DeclaredType) -> dict[str, DeclaredMember]:
        """With those of its base classes and anonymous unions."""
        return {member.name: member for member in self._members(record, 0)}

    def _members(self, record: DeclaredType, start: int) -> Iterator[DeclaredMember]:
        for member in record.members:
            if member.name:
                yield structs.replace(member, bit_offset=start + member.bit_offset)
            else:
                yield from self._members(self.plain(member.type), start + member.bit_offset)

    def mismatch(self, record: DeclaredType, given: Mapping[Any, Any]) -> str:
        """What keeps a dict from being a struct. Of a union, one member is enough."""
        fields = self.fields(record)
        unknown = [str(name) for name in given if name not in fields]
        filled = [self._bits(fields[name]) for name in given if name in fields]
        absent = {name: self._bits(member) for name, member in fields.items() if name not in given}
        missing = [
            name
            for name, bits in absent.items()
            if bits and not any(b.start < bits.stop and bits.start < b.stop for b in filled)
        ]
        problems = [f"`{record.name}` has no field `{n}`{guess(n, missing)}" for n in unknown[:3]]
        problems += [f"it lacks {listed(missing)} of `{record.name}`"] if missing else []
        return "; ".join(problems)

    def _bits(self, member: DeclaredMember) -> range:
        width = member.bit_size or 8 * self.plain(member.type).size
        return range(member.bit_offset, member.bit_offset + width)

    def pack(self, index: int, name: str, value: Any) -> Packed:
        """Raises TypeError, ValueError or OverflowError, with `name` in the message."""
        packed = Packed(bytearray(self.plain(index).size))
        self._put(packed, 0, index, name, value)
        return packed

    def _put(self, packed: Packed, offset: int, index: int, name: str, value: Any) -> None:
        type_ = self.plain(index)
        if type_.kind == "pointer":
            packed.pointers.append(Pointer(offset, name, type_.target, value))
        elif type_.kind != "array" and not self.is_struct(type_):
            packed.data[offset : offset + type_.size] = self._number(index, name, value)
        elif isinstance(value, BYTES):
            data = bytes(value)
            if len(data) > type_.size or (len(data) < type_.size and type_.kind != "array"):
                size = f"`{self.spelled(index)}` has {type_.size}"
                raise ValueError(f"`{name}` has {len(data)} bytes, but {size}")
            packed.data[offset : offset + len(data)] = data
        elif type_.kind == "array":
            self._put_array(packed, offset, type_, name, value)
        else:
            self._put_struct(packed, offset, type_, name, value)

    def _put_array(
        self, packed: Packed, offset: int, type_: DeclaredType, name: str, value: Any
    ) -> None:
        """Tiling data has arrays with room for every core, so the rest may be left as zeros."""
        items = value.tolist() if hasattr(value, "tolist") else value
        if not isinstance(items, list | tuple | range):
            raise TypeError(f"`{name}` is an array: pass a list, not {kind_of(value)}")
        if len(items) > type_.count:
            raise ValueError(f"`{name}` has {len(items)} items, but room for {type_.count}")
        size = self.plain(type_.target).size
        for number, item in enumerate(items):
            self._put(packed, offset + number * size, type_.target, f"{name}[{number}]", item)

    def _put_struct(
        self, packed: Packed, offset: int, type_: DeclaredType, name: str, value: Any
    ) -> None:
        if not isinstance(value, Mapping):
            raise TypeError(
                f"`{name}` is a `{type_.name}`: pass a dict or bytes, not {kind_of(value)}"
            )
        if problem := self.mismatch(type_, value):
            raise TypeError(f"`{name}`: {problem}")
        fields = self.fields(type_)
        for key, item in value.items():
            member, path = fields[key], f"{name}.{key}"
            if member.bit_size:
                bits = self._integer(member.type, path, item, member.bit_size)
                shifted = bits << 8 * offset + member.bit_offset
                whole = int.from_bytes(packed.data, "little") | shifted
                packed.data[:] = whole.to_bytes(len(packed.data), "little")
            else:
                self._put(packed, offset + member.bit_offset // 8, member.type, path, item)

    def _number(self, index: int, name: str, value: Any) -> bytes:
        type_ = self.plain(index)
        dtype = self.element(type_)
        if not (dtype and dtype.is_float()):
            return self._integer(index, name, value, 8 * type_.size).to_bytes(type_.size, "little")
        number = _unboxed(value)
        if not isinstance(number, numbers.Real):
            raise TypeError(f"`{name}` takes a number, not {kind_of(value)}")
        data = dtype.pack(float(number))
        if math.isfinite(number) and not math.isfinite(dtype.unpack(data)):
            raise OverflowError(f"`{name}` is {number}, which `{self.spelled(index)}` cannot hold")
        return data

    def _integer(self, index: int, name: str, value: Any, width: int) -> int:
        """Its bits."""
        type_, number = self.plain(index), _unboxed(value)
        if type_.kind == "enum":
            names = self.declarations.scopes[type_.scope or 0].names
            if isinstance(number, str):
                if number not in names:
                    raise ValueError(f"`{name}` is {number!r}, not one of {listed(list(names))}")
                return (names[number].bits or 0) % (1 << width)
            type_ = self.plain(type_.target)
        if not isinstance(number, int):
            raise TypeError(f"`{name}` takes an integer, not {kind_of(value)}")
        low = -(1 << width - 1) if type_.kind == "signed" else 0
        high = 1 if type_.kind == "bool" else low + (1 << width) - 1
        if not low <= number <= high:
            raise OverflowError(
                f"`{name}` is {number}, but its `{self.spelled(index)}` holds {low} to {high}"
            )
        return number % (1 << width)


def _unboxed(value: Any) -> Any:
    """NumPy's scalars, and arrays and tensors without dimensions."""
    return (
        value.item() if isinstance(value, np.generic) or getattr(value, "ndim", 1) == 0 else value
    )
