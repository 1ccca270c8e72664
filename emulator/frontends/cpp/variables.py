"""Logs a core's way through the source, with its variables, when the run is debugged."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from emulator.frontends.cpp.addresses import Addresses, BadAddress, GlobalAddresses, is_device
from emulator.frontends.cpp.child import NOWHERE, Kind, Message
from emulator.frontends.cpp.compiler.symbols import POLLS, Constant, Type
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.values import (
    TENSOR_HEAD,
    TENSOR_TYPES,
    Scope,
    Values,
    bare_name,
    constant_bytes,
    holds_handle,
    member_bytes,
)
from emulator.library.queues import Queue
from emulator.library.tensor import Tensor
from emulator.library.tpipe import Scratch
from emulator.machine.dtypes import UINT8
from emulator.machine.events import (
    Bind,
    Enter,
    Event,
    Leave,
    Line,
    ListValue,
    RecordValue,
    Value,
)
from emulator.machine.profiles import Space

MAX_ITEMS = 256
MAX_DEPTH = 5

_ANCHORS = struct.Struct("<QQ")
_FRAME = struct.Struct("<IIIIQQ")


class Frame(NamedTuple):
    serial: int
    function: int
    place: int
    variables: tuple[int, ...]
    """The address of each."""


class Stack:
    """A copy of a fiber's stack, in which runtime.cpp's frames are linked."""

    def __init__(self, data: bytes, sites: Sites) -> None:
        self._data = data
        bottom, address = _ANCHORS.unpack_from(data)
        self._origin = bottom - _ANCHORS.size
        self.frames: list[Frame] = []
        """The outermost first."""
        while self.read(address, _FRAME.size):
            at = address - self._origin
            place, _, function, serial, address, _ = _FRAME.unpack_from(data, at)
            if place != NOWHERE:
                count = len(sites.symbols.functions[function].variables)
                variables = struct.unpack_from(f"<{count}Q", data, at + _FRAME.size)
                self.frames.insert(0, Frame(serial, function, place & ~POLLS, variables))

    def read(self, address: int, size: int) -> bytes:
        """Empty if the bytes lie elsewhere."""
        start = address - self._origin
        return self._data[start : start + size] if 0 <= start <= len(self._data) - size else b""


class Describer:
    """C++ objects as plain data."""

    def __init__(
        self, values: Values, addresses: Addresses | GlobalAddresses, objects: list[Any]
    ) -> None:
        self._values, self._types = values, values.types
        self._addresses, self._objects = addresses, objects

    def constants(self, constants: list[Constant]) -> dict[str, Value]:
        return {
            each.name: self.describe(each.type, constant_bytes(each, self._types[each.type]), None)
            for each in constants
            if each.bits is not None
        }

    def arguments(self, stack: Stack, sites: Sites) -> dict[str, Value]:
        frame = stack.frames[-1]
        function = sites.symbols.functions[frame.function]
        return self.constants(function.constants) | {
            each.name: self.describe(each.type, stack.read(at, self._types[each.type].size), stack)
            for each, at in zip(function.variables, frame.variables, strict=True)
            if each.is_parameter and each.name
        }

    def describe(self, index: int, data: bytes, stack: Stack | None, depth: int = 0) -> Value:
        type_ = self._types[index]
        if not data or depth > MAX_DEPTH or type_.kind == "void":
            return bare_name(type_) or "unavailable"
        if type_.kind in ("pointer", "reference"):
            return self._pointee(type_, int.from_bytes(data, "little"), stack, depth)
        if type_.kind == "array":
            size = self._types[type_.target].size
            items = (data[at * size :][:size] for at in range(min(type_.count, MAX_ITEMS)))
            return ListValue(
                [self.describe(type_.target, item, stack, depth + 1) for item in items]
            )
        if type_.kind == "record" and type_.name != "bfloat16_t":
            return self._record(type_, data, stack, depth)
        number: int | float = self._values.number(
            index, data[:8] if type_.kind != "float" else data
        )
        if type_.kind == "enum" and int(number) in type_.enumerators and "_t" not in type_.name:
            return f"{type_.name}::{type_.enumerators[int(number)]}".removeprefix("::")
        return number

    def _record(self, type_: Type, data: bytes, stack: Stack | None, depth: int) -> Value:
        name = bare_name(type_)
        if name in TENSOR_TYPES and not type_.is_users:
            address, size = TENSOR_HEAD.unpack_from(data)
            element = self._values.tensor_element(type_)
            return self._in_device(address, element, size or None) or f"{name} (no memory)"
        if holds_handle(type_):
            number = int.from_bytes(data[:4], "little")
            held = self._objects[number] if number < len(self._objects) else None
            if isinstance(held, Scratch) and held.buffer:
                return Tensor(held.buffer, held.buffer.start, UINT8).describe()
            return f"{name} of depth {held.depth}" if isinstance(held, Queue) else name
        fields = {
            m.name: self.describe(
                m.type, member_bytes(m, self._types[m.type], data), stack, depth + 1
            )
            for m in type_.members[:MAX_ITEMS]
        }
        return RecordValue(name, fields) if fields else name

    def _pointee(self, type_: Type, address: int, stack: Stack | None, depth: int) -> Value:
        target = self._types[type_.target]
        if is_device(address):
            return self._object(address, type_.target, is_whole=type_.kind == "reference")
        data = stack.read(address, target.size) if stack else b""
        if data and (type_.kind == "reference" or target.kind == "record"):
            return self.describe(type_.target, data, stack, depth + 1)
        return hex(address) if address else "nullptr"

    def _object(self, address: int, index: int, is_whole: bool = True) -> Value:
        """An object in the device's memory; unless `is_whole`, also all that follows it."""
        element, shape = index, []
        while self._types[element].kind == "array":
            shape.append(self._types[element].count)
            element = self._types[element].target
        size = self._types[index].size if is_whole else 0
        count = size // self._types[element].size if size else None
        return self._in_device(address, element, count, shape if size else []) or hex(address)

    def _in_device(
        self, address: int, element: int, count: int | None, shape: list[int] | None = None
    ) -> Value:
        dtype = self._values.element_type(element)
        try:
            buffer, offset = self._addresses.operand(address)
        except BadAddress:
            return None
        members = self._types[element].members if dtype is None else []
        if members and buffer.memory.space is not Space.GM:
            fields = {m.name: self._object(address + m.bit_offset // 8, m.type) for m in members}
            return RecordValue(bare_name(self._types[element]), fields)
        if members:  # such as tiling data, which is constant
            data = buffer.memory.read(offset, self._types[element].size)
            return self.describe(element, data, None, MAX_DEPTH - 2)
        described = Tensor(buffer, offset, dtype or UINT8, count if dtype else None).describe()
        if shape and len(shape) > 1:
            return type(described)(
                described.memory, offset, described.dtype, described.count, tuple(shape)
            )
        return described


@dataclass
class _Logged:
    """What the log knows of one frame."""

    serial: int
    data: dict[str, bytes] = field(default_factory=dict)


class Tracer:
    def __init__(
        self, log: list[Event], core: int, sites: Sites, values: Values, scope: Scope
    ) -> None:
        self._log, self._core, self._sites, self._types = log, core, sites, values.types
        self._describer = Describer(values, scope.addresses, scope.objects)
        self._logged: list[_Logged] = []
        self._last_stack = b""

    def follow(self, message: Message) -> None:
        """Brings the log's stack and variables up to date with a message's."""
        if message.stack != self._last_stack:
            self._last_stack = message.stack
            self._update(Stack(message.stack, self._sites), message.kind == Kind.LINE)
        if message.kind == Kind.LINE:
            self._log.append(Line(self._core, self._sites.stop(message.place & ~POLLS).id))

    def _update(self, stack: Stack, at_line_start: bool) -> None:
        logged, frames = self._logged, stack.frames
        while logged and (
            len(logged) > len(frames) or logged[-1].serial != frames[len(logged) - 1].serial
        ):
            logged.pop()
            self._log.append(Leave(self._core))
        for frame in frames[len(logged) :]:
            if logged:  # A caller's variables cannot be logged while its callee runs.
                self._bind(stack, frames[len(logged) - 1], at_line_start=True)
            self._enter(frame)
        if frames:
            self._bind(stack, frames[-1], at_line_start)

    def _enter(self, frame: Frame) -> None:
        function = self._sites.symbols.functions[frame.function]
        self._logged.append(_Logged(frame.serial))
        self._log.append(Enter(self._core, self._sites.entry(frame.function).id))
        owners = [self._types[v.type].target for v in function.variables if v.name == "this"]
        constants = [each for owner in owners for each in self._types[owner].constants]
        for name, value in self._describer.constants(constants + function.constants).items():
            self._log.append(Bind(self._core, name, value))

    def _bind(self, stack: Stack, frame: Frame, at_line_start: bool) -> None:
        function = self._sites.symbols.functions[frame.function]
        visible = self._sites.visible(frame.place, at_line_start)
        for name, number in visible.items():
            index = function.variables[number].type
            type_ = self._types[index]
            data = stack.read(frame.variables[number], type_.size)
            pointee = b""
            if type_.kind in ("pointer", "reference"):
                pointee = stack.read(int.from_bytes(data, "little"), self._types[type_.target].size)
            if self._changed(name, data + pointee):
                self._log.append(
                    Bind(self._core, name, self._describer.describe(index, data, stack))
                )
                if name == "this" and pointee:
                    self._bind_members(self._types[type_.target], pointee, stack, visible)

    def _bind_members(self, owner: Type, data: bytes, stack: Stack, hidden: dict[str, int]) -> None:
        for member in owner.members:
            part = member_bytes(member, self._types[member.type], data)
            if member.name not in hidden and self._changed(member.name, part):
                value = self._describer.describe(member.type, part, stack)
                self._log.append(Bind(self._core, member.name, value))

    def _changed(self, name: str, data: bytes) -> bool:
        known = self._logged[-1].data
        changed = known.get(name) != data
        known[name] = data
        return changed
