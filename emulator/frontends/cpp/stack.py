"""A copy of a fiber's stack, in which runtime.cpp's frames are linked."""

from __future__ import annotations

import struct
from typing import NamedTuple

from emulator.frontends.cpp.child import NOWHERE
from emulator.frontends.cpp.compiler.symbols import POLLS, Type
from emulator.frontends.cpp.sites import Sites

_ANCHORS = struct.Struct("<QQ")
_FRAME = struct.Struct("<IIIIQQ")


class Frame(NamedTuple):
    serial: int
    function: int
    place: int
    variables: tuple[int, ...]
    """The address of each."""


class Stack:
    """A copy of a fiber's stack, in which runtime.cpp's frames are linked."""

    def __init__(self, data: bytes, sites: Sites) -> None:
        self._data, self._symbols = data, sites.symbols
        self.followed: list[tuple[int, bytes]] = []
        """What has been read through pointers, with its address."""
        bottom, address = _ANCHORS.unpack_from(data)
        self._origin = bottom - _ANCHORS.size
        self.frames: list[Frame] = []
        """The outermost first."""
        while self.read(address, _FRAME.size):
            at = address - self._origin
            place, _, function, serial, address, _ = _FRAME.unpack_from(data, at)
            if place != NOWHERE:
                count = len(sites.symbols.functions[function].variables)
                variables = struct.unpack_from(f"<{count}Q", data, at + _FRAME.size)
                self.frames.insert(0, Frame(serial, function, place & ~POLLS, variables))

    def read(self, address: int, size: int) -> bytes:
        """Empty if the bytes lie elsewhere."""
        start = address - self._origin
        return self._data[start : start + size] if 0 <= start <= len(self._data) - size else b""

    def follow(self, address: int, size: int) -> bytes:
        """Reads through a pointer or a reference."""
        if data := self.read(address, size):
            self.followed.append((address, data))
        return data

    def extent(self, address: int, target: Type) -> range:
        """The bytes that a pointer may be indexed over: the array of its type that it points into.
        Failing that, one struct; or for numbers, which are often cast, the whole variable."""
        symbols = self._symbols
        for frame in self.frames:
            variables = symbols.functions[frame.function].variables
            for variable, start in zip(variables, frame.variables, strict=True):
                type_ = symbols.types[variable.type]
                if start <= address < start + type_.size:
                    if array := self._array_in(type_, start, address, target):
                        return array
                    if target.kind != "record":
                        return range(start, start + type_.size)
        return range(address, address + target.size)

    def _array_in(self, holder: Type, start: int, address: int, target: Type) -> range | None:
        types, element = self._symbols.types, holder
        while element.kind == "array":
            element = types[element.target]
            if element == target:
                return range(start, start + holder.size)
        if element.size:
            start = address - (address - start) % element.size
        for member in element.members:
            at, type_ = start + member.bit_offset // 8, types[member.type]
            is_inside = at <= address < at + type_.size
            if is_inside and (found := self._array_in(type_, at, address, target)):
                return found
        return None
