"""What the device code's reads are for: which poll, and which are only printed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo
from emulator.frontends.cpp.compiler.lowering import Lowering, Place
from emulator.frontends.cpp.compiler.symbols import PURPOSE_BITS, PURPOSE_SHIFT, RELAYS
from emulator.frontends.dataflow.api import role_of
from emulator.frontends.dataflow.graph import Role
from emulator.frontends.dataflow.loops import closure
from emulator.frontends.dataflow.purposes import purposes

_FORWARD = "@ascdbg_forward"


def marks(
    module: ir.Module, info: DebugInfo, on_device: Collection[str]
) -> dict[str, dict[str, int]]:
    """By function and instruction, the bits to set in the number of its place: see `MARKS`."""
    functions = {each: module.functions[each] for each in module.functions if each in on_device}
    nodes = {symbol: info.node(ir.debug_reference(f.header)) for symbol, f in functions.items()}
    users = {symbol for symbol, node in nodes.items() if info.is_users(node)}

    def reached(symbol: str) -> set[str]:
        return closure([symbol], lambda one: functions[one].mentions if one in functions else ())

    @cache
    def api_name(symbol: str) -> str:
        if symbol not in functions:
            return symbol[1:]
        name = nodes[symbol].get("name", "").partition("<")[0]
        if symbol in users or not users.isdisjoint(callees := reached(symbol)):
            return ""
        return name if _FORWARD in callees or role_of(name) is Role.PRINT else ""

    found = defaultdict[Place, int](int)
    called = {each for symbol, f in functions.items() for each in f.mentions - {symbol}}
    covered: set[str] = set()
    for symbol in sorted(users, key=lambda symbol: (symbol in called, symbol)):
        if symbol not in covered:
            lowering = Lowering(module, functions[symbol], api_name)
            covered |= lowering.inlined
            for path, purpose in purposes(lowering.graph).items():
                first, *rest = (place for place in path if isinstance(place, Place))
                known = (found[first] & PURPOSE_BITS) >> PURPOSE_SHIFT or purpose
                found[first] = found[first] & RELAYS | min(known, purpose) << PURPOSE_SHIFT
                for place in rest:
                    found[place] |= RELAYS
    by_function = defaultdict[str, dict[str, int]](dict)
    for place, bits in found.items():
        by_function[place.function][place.instruction] = bits
    return by_function
