"""What the IR's values are in the source: their C++ types, and the names of variables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo, Node, unescape
from emulator.frontends.cpp.compiler.symbols import VOID, Type

MOST_ITEMS = 256
"""Of an array whose numbers are listed."""

_DECLARE = re.compile(r"dbg[._]declare\((?:metadata )?ptr (%[-\w.$]+), (?:metadata )?(!\d+)")


class Sign(IntEnum):
    UNKNOWN = 0
    SIGNED = 1
    UNSIGNED = 2


_SIGN_OF_RESULT = {
    **dict.fromkeys(("sext", "sdiv", "srem", "ashr", "fptosi"), Sign.SIGNED),
    **dict.fromkeys(("zext", "udiv", "urem", "lshr", "fptoui"), Sign.UNSIGNED),
}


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


class SourceTypes:
    """For one function. Where the IR does not tell, the answer is `void` or `UNKNOWN`."""

    def __init__(self, module: ir.Module, function: ir.Function, info: DebugInfo) -> None:
        self._module, self._function, self._info = module, function, info
        self._types = info.symbols.types
        self.variables: dict[str, Node] = {
            address: info.node(reference) for address, reference in _DECLARE.findall(function.body)
        }
        self.spot, self.sign = cache(self._spot), cache(self._sign)

    def _spot(self, pointer: str) -> Spot:
        if variable := self.variables.get(pointer):
            type_ = self._info.type(variable.get("type", "null"))
            return Spot(type_, 0, unescape(variable.get("name", "")))
        made = self._function.definitions.get(pointer)
        if made is None or made.opcode not in ("load", "getelementptr"):
            return Spot()
        base = self.spot(made.operands[0].value)
        if made.opcode == "load":
            held = self._number_at(base)
            pointer_type = self._types[held.type]
            return Spot(pointer_type.target, 0, held.name + "->" * (pointer_type.kind == "pointer"))
        return base._replace(offset=base.offset + self.member_offset(made))

    def member_offset(self, address: ir.Instruction) -> int:
        """How far a `getelementptr` goes into structs. Every item of an array is like the first."""
        offset, layout = 0, self._module.layout(address.type)
        for index in address.operands[2:]:
            start, part = (
                layout.members[int(index.value)] if layout.members else (0, layout.element)
            )
            offset, layout = offset + start, self._module.layout(part)
        return offset

    def _number_at(self, spot: Spot) -> Spot:
        *_, number = descend(self._types, spot)
        return Spot() if number.offset else number

    def sign_at(self, pointer: str, size: int) -> Sign:
        number = self._number_at(self.spot(pointer))
        is_whole = self._types[number.type].size == size
        return sign_of(self._types, number.type) if is_whole else Sign.UNKNOWN

    def array_at(self, pointer: str, size: int) -> Spot:
        """The array of that many bytes which starts there."""
        for spot in descend(self._types, self.spot(pointer)):
            type_ = self._types[spot.type]
            if type_.kind == "array" and type_.size == size and not spot.offset:
                name = spot.name.replace("[0]", "[]").replace("->.", "->").removesuffix("->")
                return spot._replace(name=name.removeprefix("this->"))
        return Spot()

    def _sign(self, value: str) -> Sign:
        made = self._function.definitions.get(value)
        if made is None:
            return Sign.UNKNOWN
        if made.opcode == "load":
            return self.sign_at(made.operands[0].value, self._module.layout(made.type).size)
        if made.opcode in ("add", "sub", "mul"):
            return Sign.SIGNED if " nsw " in made.text else Sign.UNKNOWN
        if made.opcode == "xor" and made.operands[1].value == "-1":
            return Sign.SIGNED  # `~x` is `-x - 1`.
        if callee := self._module.functions.get(made.callee):
            signature = self._info.node(ir.debug_reference(callee.header)).get("type", "")
            result, *_ = [*self._info.listed(self._info.node(signature), "types"), {}]
            while "baseType" in result and result.get("tag") != "DW_TAG_pointer_type":
                result = self._info.node(result["baseType"])
            signs = {"DW_ATE_signed": Sign.SIGNED, "DW_ATE_unsigned": Sign.UNSIGNED}
            return signs.get(result.get("encoding", ""), Sign.UNKNOWN)
        return _SIGN_OF_RESULT.get(made.opcode, Sign.UNKNOWN)
