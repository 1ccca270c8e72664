"""The scalar reads that a core's variables were computed from, when the run is debugged."""

from __future__ import annotations

from array import array
from functools import cache

from emulator.frontends.cpp.compiler.spots import MOST_ITEMS, numbers_in
from emulator.frontends.cpp.compiler.symbols import Type
from emulator.machine.events import Origins


class StackOrigins:
    def __init__(self, types: list[Type]) -> None:
        self._types, self._numbers = types, cache(lambda index: numbers_in(types, index))
        self._by_address: dict[int, tuple[int, ...]] = {}
        self.version = 0
        """Changes whenever the origins do."""

    def update(self, body: bytes) -> None:
        """Takes what `tell_changed_origins` in label_hooks.h has sent."""
        words, at = array("Q", body), 0
        while at < len(words):
            address, size, count = words[at : at + 3]
            at += 3 + count
            ticks = tuple(words[at - count : at])
            self._by_address.update(dict.fromkeys(range(address, address + size), ticks))
        self.version += 1

    def of(self, index: int, address: int, data: bytes) -> Origins:
        """For a variable of that type, with those bytes; for a pointer, for what it points at."""
        type_, known = self._types[index], self._by_address
        if not known:
            return {}
        if type_.kind in ("pointer", "reference"):
            index, address = type_.target, int.from_bytes(data, "little")
        target = self._types[index]
        if type_.kind == "pointer" and target.kind != "record":
            items = range(MOST_ITEMS if address in known else 1)
            numbers = [(item * target.size, f"[{item}]") for item in items]
        else:
            numbers = [(each.offset, each.name) for each in self._numbers(index)]
        return {path: ticks for at, path in numbers if (ticks := known.get(address + at))}
