"""Turns the bytes of C++ objects into arguments for the library, and results into bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from emulator.frontends.cpp.addresses import Addresses, BadAddress, GlobalAddresses
from emulator.frontends.cpp.compiler.symbols import Constant, Member, Symbols, Type
from emulator.frontends.cpp.structures import Structures, builder
from emulator.library.cube.params import QuantModes
from emulator.library.enums import TPosition, position_of
from emulator.library.forms.parameters import CPP_TYPES
from emulator.library.handles import Handles
from emulator.library.kernel import Kernel
from emulator.library.refusals import Unsupported
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DTYPES, UINT8, DType, dtype_named

TENSOR_TYPES = ("LocalTensor", "GlobalTensor", "View")
TENSOR_HEAD = struct.Struct("<QQ")
"""The address and the size with which every tensor begins."""
_SHAPE_START, _SHAPE = 20, struct.Struct("<BBxx16I")

ELEMENT_RECORDS = {cpp: dtype_named(name) for name, cpp in CPP_TYPES.items()}
ELEMENT_RECORDS["int4x2_t"] = ELEMENT_RECORDS["int4b_t"]
_NUMBER_KINDS = {"signed": "int", "unsigned": "uint", "bool": "uint", "float": "float"}
_FLOATS = {2: struct.Struct("<e"), 4: struct.Struct("<f"), 8: struct.Struct("<d")}


class _Shaped(Tensor):
    """A tensor on which the program called `SetShapeInfo`."""

    def __init__(self, tensor: Tensor, data: bytes) -> None:
        super().__init__(*tensor.operand, tensor.dtype, tensor.size)
        rank, original_rank, *lengths = _SHAPE.unpack_from(data, _SHAPE_START)
        self.shape, self.original_shape = (*lengths[:8][:rank],), (*lengths[8:][:original_rank],)


class Scope:
    """What the numbers in one core's messages refer to."""

    def __init__(self, kernel: Kernel, global_addresses: GlobalAddresses) -> None:
        self.kernel, self.addresses = kernel, Addresses(kernel, global_addresses)
        self.objects = kernel.part(Handles).objects


Decoder = Callable[[bytes, Scope], Any]


def bare_name(type_: Type) -> str:
    return type_.name.partition("<")[0]


def holds_handle(type_: Type) -> bool:
    has_field = bool(type_.members) and type_.members[0].name == "handle_"
    return not type_.is_users and (has_field or type_.name == "Handle")


def member_bytes(member: Member, type_: Type, data: bytes) -> bytes:
    """One member of a record. A bit-field is widened to its type."""
    if not member.bit_size:
        return data[member.bit_offset // 8 :][: type_.size]
    bits = int.from_bytes(data, "little") >> member.bit_offset & (1 << member.bit_size) - 1
    if type_.kind == "signed" and bits >> member.bit_size - 1:
        bits -= 1 << member.bit_size
    return bits.to_bytes(type_.size, "little", signed=bits < 0)


def constant_bytes(constant: Constant, type_: Type) -> bytes:
    return ((constant.bits or 0) % (1 << 8 * type_.size)).to_bytes(type_.size, "little")


class Values:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.types = symbols, symbols.types
        self.decoder = cache(self._decoder)

    def element_type(self, index: int) -> DType | None:
        """The type as memory holds it; None for one that is no element type."""
        type_ = self.types[index]
        if type_.kind in _NUMBER_KINDS:
            return DTYPES.get(f"{_NUMBER_KINDS[type_.kind]}{8 * type_.size}")
        return ELEMENT_RECORDS.get(type_.name)

    def dtype(self, index: int) -> DType:
        found = self.element_type(index)
        if found is None:
            raise Unsupported(f"the element type `{self.types[index].name}`")
        return found

    def tensor_element(self, type_: Type) -> int:
        return type_.constants[0].type

    def number(self, index: int, data: bytes) -> Any:
        """The value of a number, an enumeration or a pointer."""
        type_ = self.types[index]
        if type_.kind == "float" and type_.size in _FLOATS:
            return _FLOATS[type_.size].unpack(data)[0]
        if type_.name == "bfloat16_t":
            return _FLOATS[4].unpack(b"\0\0" + data)[0]
        if type_.name in ("fp8_e4m3fn_t", "fp8_e5m2_t"):
            return self.dtype(index).unpack(data)
        whole = self.types[type_.target] if type_.kind == "enum" else type_
        value = int.from_bytes(data, "little", signed=whole.kind == "signed")
        return bool(value) if type_.kind == "bool" else value

    def _decoder(self, index: int, nullable: bool, structures: Structures) -> Decoder:
        """If `nullable`, each tensor or pointer in the value that has no memory gives None."""
        type_ = self.types[index]
        name = bare_name(type_)
        part = partial(self.decoder, nullable=nullable, structures=structures)
        if type_.kind in ("signed", "unsigned"):
            is_signed = type_.kind == "signed"
            return lambda data, scope: int.from_bytes(data, "little", signed=is_signed)
        if type_.kind == "enum":
            enumerator = cache(lambda data: _enumerator(type_, self.number(index, data)))
            return lambda data, scope: enumerator(data)
        if type_.kind == "pointer":
            decode = self._pointer_decoder(type_)
            return _or_none(decode) if nullable else decode
        if type_.kind == "array":
            size, item = self.types[type_.target].size, part(type_.target)
            starts = range(0, type_.size, size)
            return lambda data, scope: [item(data[at : at + size], scope) for at in starts]
        if type_.kind != "record" or name in ELEMENT_RECORDS:
            return lambda data, scope: self.number(index, data)
        if name in TENSOR_TYPES:
            decode = self._tensor_decoder(type_)
            return _or_none(decode) if nullable else decode
        if holds_handle(type_):
            return lambda data, scope: scope.objects[int.from_bytes(data[:4], "little")]
        if name == "List":
            return part(type_.members[0].type)
        if name == "Register":
            is_index = "block_idx" in type_.name
            return lambda data, scope: (
                scope.kernel.task.block if is_index else scope.kernel.launch.blocks
            )
        members = [(m, self.types[m.type], part(m.type)) for m in type_.members]
        build = builder(name, [member.name for member in type_.members], structures)
        return lambda data, scope: build(
            [decode(member_bytes(m, t, data), scope) for m, t, decode in members]
        )

    def _pointer_decoder(self, type_: Type) -> Decoder:
        element = type_.target
        while self.types[element].kind == "array":
            element = self.types[element].target
        dtype = self.element_type(element) or UINT8
        return lambda data, scope: Tensor(
            *scope.addresses.operand(int.from_bytes(data, "little")), dtype
        )

    def _tensor_decoder(self, type_: Type) -> Decoder:
        dtype, what = self.dtype(self.tensor_element(type_)), f"a `{bare_name(type_)}` here"
        per_unit = 8 * dtype.size // dtype.bits

        def decode(data: bytes, scope: Scope) -> Tensor:
            """A size of 0 stands for the rest of the buffer, unless the last field has an end."""
            address, size = TENSOR_HEAD.unpack_from(data)
            if not size and (end := int.from_bytes(data[-8:], "little")):
                left = (end - address) // dtype.size
                return Tensor(*scope.addresses.operand(address, what), dtype, left)
            place = scope.addresses.operand(address, what)
            if data[_SHAPE_START]:
                return _Shaped(Tensor(*place, dtype, size // per_unit or None), data)
            return Tensor(*place, dtype, size // per_unit or None)

        return decode

    def encode(self, index: int, value: Any, scope: Scope) -> bytes:
        """A result. None, as from a call that was refused, gives zeros."""
        type_ = self.types[index]
        if value is None:
            return bytes(type_.size)
        if isinstance(value, bytes):
            return value
        if isinstance(value, Tensor):
            size = max(value.size, 0) * 8 * value.dtype.size // value.dtype.bits
            data = TENSOR_HEAD.pack(scope.addresses.pointer_to(*value.operand), size)
            position = getattr(value, "position", None) or position_of(value.space)
            return (data + bytes([position]))[: type_.size].ljust(type_.size, b"\0")
        if type_.name == "Handle":
            scope.objects.append(value)
            return (len(scope.objects) - 1).to_bytes(type_.size, "little")
        if bare_name(type_) == "List":
            item = self.types[type_.members[0].type].target
            return b"".join(self.encode(item, each, scope) for each in value)
        if type_.kind == "array":
            return b"".join(self.encode(type_.target, each, scope) for each in value)
        if type_.kind == "record" and type_.name not in ELEMENT_RECORDS:
            return self._encode_record(type_, value, scope)
        return self.dtype(type_.target if type_.kind == "enum" else index).pack(value)

    def _encode_record(self, type_: Type, value: Any, scope: Scope) -> bytes:
        """A form's outputs. One value alone is that of the first member."""
        data = bytearray(type_.size)
        values = value if isinstance(value, tuple) and len(type_.members) > 1 else [value]
        for member, each in zip(type_.members, values, strict=False):
            encoded, start = self.encode(member.type, each, scope), member.bit_offset // 8
            data[start : start + len(encoded)] = encoded
        return bytes(data)


def _or_none(decode: Decoder) -> Decoder:
    def decode_if_there(data: bytes, scope: Scope) -> Any:
        try:
            return decode(data, scope)
        except BadAddress:
            return None

    return decode_if_there


def _enumerator(type_: Type, number: int) -> int:
    name = type_.enumerators.get(number, str(number))
    if type_.name == "TPosition":  # The library numbers MAX differently.
        number = TPosition[name] if name in TPosition.__members__ else TPosition.MAX
    if type_.name == "QuantMode_t" and name not in QuantModes.__members__:
        raise Unsupported(f"`QuantMode_t::{name}`")
    return number
