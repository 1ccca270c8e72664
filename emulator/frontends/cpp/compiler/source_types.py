"""What the IR's values are in the source: their C++ types, and the names of variables."""

from __future__ import annotations

import re
from functools import cache

from emulator.frontends.cpp.compiler import ir
from emulator.frontends.cpp.compiler.debug_info import DebugInfo, Node, unescape
from emulator.frontends.cpp.compiler.spots import Sign, Spot, descend, sign_of

_DECLARE = re.compile(r"dbg[._]declare\((?:metadata )?ptr (%[-\w.$]+), (?:metadata )?(!\d+)")


_SIGN_OF_RESULT = {
    **dict.fromkeys(("sext", "sdiv", "srem", "ashr", "fptosi"), Sign.SIGNED),
    **dict.fromkeys(("zext", "udiv", "urem", "lshr", "fptoui"), Sign.UNSIGNED),
}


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
