"""What the device code's reads are for: which poll or are only printed, and which they feed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from functools import cache

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo
from emulator.frontends.cpp.compiler.lowering import CONSTRUCTOR, Lowering, Place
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


def feeds(function: ir.Function) -> Iterator[tuple[ir.Instruction, set[ir.Instruction]]]:
    """Each load or call that may read the device, with the instructions that its value may reach
    within the function."""

    @cache
    def variable(pointer: str) -> Hashable:
        """Equal for pointers to one local, or to one member behind a pointer."""
        made = function.definitions.get(pointer)
        if made is None or made.opcode not in ("load", "getelementptr"):
            return pointer
        base = variable(made.operands[0].value)
        if made.opcode == "load":
            return "*", base
        is_member = made.type.startswith("%") and not isinstance(base, str)
        return (base, made.operands[-1].value) if is_member else base

    takers = defaultdict[Hashable, list[ir.Instruction]](list)
    for instruction in function.instructions:
        if instruction.opcode == "load" or instruction.callee:
            for operand in instruction.operands:
                takers[variable(operand.value)].append(instruction)

    @cache
    def onward(instruction: ir.Instruction) -> list[ir.Instruction]:
        target = _assigned(instruction)
        later = takers[variable(target)] if target else []
        return [*function.users.get(instruction.result, ()), *later]

    for each in function.instructions:
        is_load = each.opcode == "load" and not isinstance(variable(each.operands[0].value), str)
        if is_load or (each.callee and each.result):
            yield each, closure(onward(each), onward)


def _assigned(instruction: ir.Instruction) -> str:
    """The pointer to what it writes, if anything."""
    if instruction.opcode == "store":
        return instruction.operands[1].value
    if not instruction.callee or not instruction.operands:
        return ""
    first, callee = instruction.operands[0], instruction.callee
    fills = "sret(" in first.type or callee.startswith("@llvm.mem") or CONSTRUCTOR.search(callee)
    return first.value if fills else ""
