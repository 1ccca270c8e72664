"""What the device code's reads are for: which poll, and which are only printed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo
from emulator.frontends.cpp.compiler.lowering import Lowering, Place
from emulator.frontends.cpp.compiler.symbols import PURPOSE_BITS, PURPOSE_SHIFT, RELAYS
from emulator.frontends.cpp.compiler.thread_code import REFRESH
from emulator.frontends.dataflow.api import role_of
from emulator.frontends.dataflow.graph import Role
from emulator.frontends.dataflow.loops import closure
from emulator.frontends.dataflow.purposes import purposes, purposes_in_threads

_FORWARD = "@ascdbg_forward"
_AS_SCALAR_CALLS = {"load_fresh": "GetValue", "atomic": "asc_atomic_add"}
"""What SIMT's library is built on, by a call of the scalar unit's that does the same."""


def marks(
    module: ir.Module, info: DebugInfo, on_device: Collection[str], *, in_threads: bool = False
) -> dict[str, dict[str, int]]:
    """By function and instruction, the bits to set in the number of its place: see `MARKS`."""
    functions = {each: module.functions[each] for each in module.functions if each in on_device}
    nodes = {symbol: info.node(ir.debug_reference(f.header)) for symbol, f in functions.items()}
    users = {symbol for symbol, node in nodes.items() if info.is_users(node)}

    def reached(symbol: str) -> set[str]:
        return closure([symbol], lambda one: functions[one].mentions if one in functions else ())

    @cache
    def api_name(symbol: str) -> str:
        if in_threads and REFRESH.match(symbol):
            return "asc_dcci_single"
        if in_threads and symbol.startswith("@ascdbg_thread_"):
            return "Nop"
        if symbol not in functions:
            return symbol[1:]
        name = nodes[symbol].get("name", "").partition("<")[0]
        if in_threads and symbol not in users and name in _AS_SCALAR_CALLS:
            return _AS_SCALAR_CALLS[name]
        if symbol in users or not users.isdisjoint(callees := reached(symbol)):
            return ""
        return name if _FORWARD in callees or role_of(name) is Role.PRINT else ""

    found = defaultdict[Place, int](int)
    called = {each for symbol, f in functions.items() for each in f.mentions - {symbol}}
    covered: set[str] = set()
    purposes_of = purposes_in_threads if in_threads else purposes
    for symbol in sorted(users, key=lambda symbol: (symbol in called, symbol)):
        if symbol not in covered:
            lowering = Lowering(module, functions[symbol], api_name)
            covered |= lowering.inlined
            for path, purpose in purposes_of(lowering.graph).items():
                places = [place for place in path if isinstance(place, Place)]
                if in_threads:  # One call may lead to reads of every purpose.
                    places = [place for place in places if place.function in users][-1:] or places
                first, *rest = places
                known = (found[first] & PURPOSE_BITS) >> PURPOSE_SHIFT or purpose
                found[first] = found[first] & RELAYS | min(known, purpose) << PURPOSE_SHIFT
                for place in rest:
                    found[place] |= RELAYS
    by_function = defaultdict[str, dict[str, int]](dict)
    for place, bits in found.items():
        by_function[place.function][place.instruction] = bits
    return by_function
