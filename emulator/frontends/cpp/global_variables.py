"""The values of a debugged program's global variables and constants."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.stack import Stack
from emulator.machine.declarations import GLOBALS, Declarations, global_key
from emulator.machine.events import Note, Value

Describe = Callable[[int, bytes, Stack, int, int], Value]
"""Takes a type, bytes, the stack, a depth and the address."""


def declarations_of(sites: Sites, stack: Stack, describe: Describe) -> Declarations:
    """With the values of the constants, which come with the stack of the first launch."""
    catalogue = sites.catalogue
    sent = {n: place for n, place in stack.sent_globals.items() if catalogue.globals[n].is_constant}
    sites.constants |= sent
    for number, (address, data) in sent.items():
        if (each := catalogue.globals[number]).name:
            declared = catalogue.declarations.scopes[each.scope].names[each.name]
            declared.value = describe(each.type, data, stack, 0, address)
    return catalogue.declarations


class GlobalNotes:
    """Keeps the log up to date with the global variables, as one core sees them."""

    def __init__(self, core: int, sites: Sites, describe: Describe) -> None:
        self._core, self._sites, self._describe = core, sites, describe
        self._logged: dict[int, Value] = {}
        self._plain: dict[int, bytes] = {}
        """The bytes of those that led nowhere else when they were last described."""

    def changes(self, stack: Stack) -> Iterator[Note]:
        for number, (address, data) in stack.sent_globals.items():
            each = self._sites.catalogue.globals[number]
            if not stack.frames or not each.name or self._plain.get(number) == data:
                continue
            stack.followed = []
            value = self._describe(each.type, data, stack, 0, address)
            self._plain[number] = b"" if stack.followed else data
            if number not in self._logged or self._logged[number] != value:
                self._logged[number] = value
                site = self._sites.entry(stack.frames[-1].function)
                yield Note(self._core, site.id, GLOBALS, global_key(each.scope, each.name), value)
