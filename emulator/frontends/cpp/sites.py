"""The user's source positions, as the machine's sites."""

from __future__ import annotations

from functools import cache, cached_property

import msgspec

from emulator.frontends.cpp.child import NOWHERE
from emulator.frontends.cpp.compiler.catalogue import Catalogue
from emulator.frontends.cpp.compiler.source import Source
from emulator.frontends.cpp.compiler.symbols import MARKS, PURPOSE_SHIFT, Function, Place
from emulator.frontends.cpp.compiler.units import Executable
from emulator.frontends.dataflow.purposes import site_fields
from emulator.machine.sites import Caller, Role, Site

_NAMED_BY_ARGUMENT = (
    "InitBuffer",
    "InitBufPool",
    "InitStartBufHandle",
    "InitBufHandle",
    "aclrtMalloc",
    "aclrtMallocHost",
)


def qualified_name(function: Function) -> str:
    return f"{function.owner}::{function.name}" if function.owner else function.name


class Sites:
    """Makes each site once. A place is the number by which the child names a position."""

    def __init__(self, executable: Executable) -> None:
        self.symbols, self._sources = executable.symbols, executable.sources
        self._catalogue = executable.catalogue
        self.constants: dict[int, tuple[int, bytes]] = {}
        """The address and the bytes of global constants, by their number in the catalogue."""
        self.call, self.stop, self.entry = cache(self._call), cache(self._stop), cache(self._entry)
        self.visible, self._line = cache(self._visible), cache(Site)
        self.launch_of_threads = cache(self._launch_of_threads)

    @cached_property
    def catalogue(self) -> Catalogue:
        return msgspec.msgpack.decode(self._catalogue, type=Catalogue)

    @cached_property
    def stop_lines(self) -> dict[str, tuple[int, ...]]:
        stops = [self.stop(place) for place in self.symbols.stops]
        return {
            file: tuple(sorted({stop.line for stop in stops if stop.file == file}))
            for file in self._sources
        }

    def _locate(self, number: int) -> tuple[Place, Function, Source]:
        place = self.symbols.places[number & ~MARKS]
        function = self.symbols.functions[place.function]
        return place, function, self._sources[function.file]

    def _entry(self, number: int) -> Site:
        function = self.symbols.functions[number]
        return Site(function.file, function.line, qualified_name(function), declaration=number)

    def _launch_of_threads(self, file: str, line: int, kernel: str) -> Site:
        return Site(file, line, kernel, "launch", raw=True)

    def _stop(self, number: int) -> Site:
        place, function, source = self._locate(number)
        return self._line(
            function.file, source.statement_line(place.line), qualified_name(function)
        )

    def _call(
        self, number: int, api: str = "", raw: bool = False, role: Role = "", callers: bytes = b""
    ) -> Site:
        if number == NOWHERE:  # such as the constructor of a global
            return Site(next(iter(self._sources)), 1, api=api, raw=raw)
        place, function, source = self._locate(number)
        position = place.line, place.column
        named = source.first_argument if api in _NAMED_BY_ARGUMENT else source.assigned_name
        return Site(
            function.file,
            place.line,
            qualified_name(function),
            api,
            source.underline(*position),
            target=named(*position),
            discards=source.is_statement(*position),
            raw=raw,
            role=role,
            volatile=number & ~MARKS in self.symbols.volatile,
            stack=tuple(map(self._caller, memoryview(callers).cast("I"))),
            **site_fields(number >> PURPOSE_SHIFT),
        )

    def _caller(self, number: int) -> Caller:
        place, function, _ = self._locate(number)
        return Caller(qualified_name(function), function.file, place.line)

    def _visible(self, number: int, at_line_start: bool) -> dict[str, int]:
        """The function's variables that are in scope at a place, by name."""
        place, function, source = self._locate(number)
        line = source.statement_line(place.line)
        # A loop's variable is ready in a body on the same line; another is still being made.
        ready = () if at_line_start else place.scopes[1:]
        found = [
            (variable.line, variable.name, index)
            for index, variable in enumerate(function.variables)
            if variable.name and not variable.name.startswith("__")
            if variable.is_parameter
            or variable.scope in (place.scopes if variable.line < line else ready)
        ]
        return {name: index for _, name, index in sorted(found)}
