"""A copy of a fiber's stack, in which runtime.cpp's frames are linked."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from emulator.frontends.cpp.child import NOWHERE
from emulator.frontends.cpp.compiler.symbols import MARKS, Type
from emulator.frontends.cpp.sites import Sites

_ANCHORS = struct.Struct("<QQQ")
_GLOBAL = struct.Struct("<QQQ")
_FRAME = struct.Struct("<IIIIQQ")


class Frame(NamedTuple):
    serial: int
    function: int
    place: int
    variables: tuple[int, ...]
    """The address of each."""


class Stack:
    """A copy of a fiber's stack, in which runtime.cpp's frames are linked, and of the globals."""

    def __init__(self, data: bytes, sites: Sites) -> None:
        self._sites, self._symbols = sites, sites.symbols
        self.followed: list[tuple[int, bytes]] = []
        """What has been read through pointers, with its address."""
        bottom, top, address = _ANCHORS.unpack_from(data)
        self._origin = bottom - _ANCHORS.size
        self._data, at = data[: top - self._origin], top - self._origin
        self.sent_globals: dict[int, tuple[int, bytes]] = {}
        """The address and the bytes of each, by its number in the catalogue."""
        while at < len(data):
            number, start, size = _GLOBAL.unpack_from(data, at)
            at += _GLOBAL.size + size
            self.sent_globals[number] = start, data[at - size : at]
        self.frames: list[Frame] = []
        """The outermost first."""
        while self.read(address, _FRAME.size):
            at = address - self._origin
            place, _, function, serial, address, _ = _FRAME.unpack_from(data, at)
            if place != NOWHERE:
                count = len(sites.symbols.functions[function].variables)
                variables = struct.unpack_from(f"<{count}Q", data, at + _FRAME.size)
                self.frames.insert(0, Frame(serial, function, place & ~MARKS, variables))

    def read(self, address: int, size: int) -> bytes:
        """Empty if the bytes lie elsewhere."""
        start = address - self._origin
        if 0 <= start <= len(self._data) - size:
            return self._data[start : start + size]
        for _, (first, data) in self._globals() if address else ():
            if first <= address <= first + len(data) - size:
                return data[address - first :][:size]
        return b""

    def _globals(self) -> Iterator[tuple[int, tuple[int, bytes]]]:
        return chain(self.sent_globals.items(), self._sites.constants.items())

    def follow(self, address: int, size: int) -> bytes:
        """Reads through a pointer or a reference."""
        if data := self.read(address, size):
            self.followed.append((address, data))
        return data

    def extent(self, address: int, target: Type) -> range:
        """The bytes that a pointer may be indexed over: the array of its type that it points into.
        Failing that, one struct; or for numbers, which are often cast, the whole variable."""
        for index, start in self._variables():
            type_ = self._symbols.types[index]
            if start <= address < start + type_.size:
                if array := self._array_in(type_, start, address, target):
                    return array
                if target.kind != "record":
                    return range(start, start + type_.size)
        return range(address, address + target.size)

    def _variables(self) -> Iterator[tuple[int, int]]:
        """The type and the address of each."""
        for frame in self.frames:
            types = (each.type for each in self._symbols.functions[frame.function].variables)
            yield from zip(types, frame.variables, strict=True)
        for number, (start, _) in self._globals():
            yield self._sites.catalogue.globals[number].type, start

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
