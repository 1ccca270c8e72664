"""Logs a core's way through the source, with its variables, when the run is debugged."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Any

from msgspec import structs

from emulator.frontends.cpp.addresses import Addresses, BadAddress, GlobalAddresses, is_device
from emulator.frontends.cpp.child import Kind, Message
from emulator.frontends.cpp.compiler.symbols import MARKS, Constant, Member, Type
from emulator.frontends.cpp.global_variables import GlobalNotes
from emulator.frontends.cpp.origins import StackOrigins
from emulator.frontends.cpp.sites import Sites
from emulator.frontends.cpp.stack import Frame, Stack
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
    Origins,
    RecordValue,
    TensorValue,
    Value,
)
from emulator.machine.profiles import Space
from emulator.machine.steps import REGISTER_NUMBER

MAX_ITEMS = 256
MAX_DEPTH = 5
MAX_REACHED = 4 * MAX_ITEMS
"""Items that the pointers in one variable are followed to. After that, each shows only one."""


class Describer:
    """C++ objects as plain data."""

    def __init__(
        self, values: Values, addresses: Addresses | GlobalAddresses, objects: list[Any]
    ) -> None:
        self._values, self._types = values, values.types
        self._addresses, self._objects = addresses, objects
        self._reached = 0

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

    def describe(
        self, index: int, data: bytes, stack: Stack | None, depth: int = 0, at: int = 0
    ) -> Value:
        """`at` is the address of the bytes, if they lie on the stack or in a global."""
        type_ = self._types[index]
        if not depth:
            self._reached = 0
        if not data or depth > MAX_DEPTH or type_.kind == "void":
            return bare_name(type_) or "unavailable"
        if type_.kind in ("pointer", "reference"):
            return self._pointee(type_, int.from_bytes(data, "little"), stack, depth)
        if type_.kind == "array":
            size = self._types[type_.target].size
            items = [
                self.describe(
                    type_.target, data[skip : skip + size], stack, depth + 1, at and at + skip
                )
                for skip in (number * size for number in range(min(type_.count, MAX_ITEMS)))
            ]
            return ListValue(items, None, at, size if at else 0)
        if type_.kind == "record" and type_.name != "bfloat16_t":
            return self._record(type_, data, stack, depth, at)
        number: int | float = self._values.number(
            index, data[:8] if type_.kind != "float" else data
        )
        if type_.kind == "enum" and int(number) in type_.enumerators and "_t" not in type_.name:
            return f"{type_.name}::{type_.enumerators[int(number)]}".removeprefix("::")
        return number

    def _record(self, type_: Type, data: bytes, stack: Stack | None, depth: int, at: int) -> Value:
        name = bare_name(type_)
        if name in TENSOR_TYPES and not type_.is_users:
            address, size = TENSOR_HEAD.unpack_from(data)
            element = self._values.tensor_element(type_)
            tensor = self._in_device(address, element, size or None)
            if isinstance(tensor, TensorValue) and not size:
                return structs.replace(tensor, is_unsized=True)
            return tensor or f"{name} (no memory)"
        if name == "RegTensor" or REGISTER_NUMBER in (member.name for member in type_.members[:1]):
            return "a register, which has a value only inside its function"
        if holds_handle(type_):
            number = int.from_bytes(data[:4], "little")
            held = self._objects[number] if number < len(self._objects) else None
            if isinstance(held, Scratch) and held.buffer:
                return Tensor(held.buffer, held.buffer.start, UINT8).describe()
            return f"{name} of depth {held.depth}" if isinstance(held, Queue) else name
        fields = {
            m.name: self.describe(
                m.type,
                member_bytes(m, self._types[m.type], data),
                stack,
                depth + 1,
                at and at + m.bit_offset // 8,
            )
            for m in type_.members[:MAX_ITEMS]
        }
        return RecordValue(name, fields) if fields else name

    def receiver(self, index: int, data: bytes, stack: Stack) -> Value:
        """`this`, which is one object even if that lies in an array."""
        self._reached, reference = 0, structs.replace(self._types[index], kind="reference")
        return self._pointee(reference, int.from_bytes(data, "little"), stack, 0)

    def _pointee(self, type_: Type, address: int, stack: Stack | None, depth: int) -> Value:
        target = self._types[type_.target]
        if is_device(address):
            return self._object(address, type_.target, is_whole=type_.kind == "reference")
        if not (stack and stack.read(address, target.size)):
            return hex(address) if address else "nullptr"
        size, before, count = target.size, 0, 1
        if type_.kind == "pointer" and self._reached < MAX_REACHED:
            extent = stack.extent(address, target)
            before, after = (
                (address - extent.start) // size,
                max((extent.stop - address) // size, 1),
            )
            before = min(before, max(MAX_ITEMS - after, MAX_ITEMS // 16))
            count = before + min(after, MAX_ITEMS)
            self._reached += count
        first = address - before * size
        data = stack.follow(first, count * size)
        items = [
            self.describe(
                type_.target, data[at * size : (at + 1) * size], stack, depth + 1, first + at * size
            )
            for at in range(count)
        ]
        is_one_struct = (
            count == 1 and target.kind == "record" and isinstance(items[0], RecordValue | str)
        )
        if type_.kind == "reference" or is_one_struct:
            return items[0]
        return ListValue(items, before, address, size)

    def _object(self, address: int, index: int, is_whole: bool = True) -> Value:
        """An object in the device's memory; unless `is_whole`, also all that follows it."""
        element, shape = self._without_bounds(index)
        size = self._types[index].size if is_whole else 0
        value = self._in_device(
            address, element, size // self._types[element].size if size else None
        )
        if not isinstance(value, TensorValue):
            return value or hex(address)
        if shape and not size:
            shape.insert(0, value.count // max(prod(shape), 1))
        is_typed = self._values.element_type(element) is not None
        return structs.replace(
            value, shape=tuple(shape) if is_typed else (), is_pointer=not is_whole
        )

    def _without_bounds(self, index: int) -> tuple[int, list[int]]:
        shape = []
        while self._types[index].kind == "array":
            shape.append(self._types[index].count)
            index = self._types[index].target
        return index, shape

    def _in_device(self, address: int, element: int, count: int | None) -> Value:
        dtype, type_ = self._values.element_type(element), self._types[element]
        try:
            buffer, offset = self._addresses.operand(address)
        except BadAddress:
            return None
        if dtype or not type_.members:
            return Tensor(buffer, offset, dtype or UINT8, count if dtype else None).describe()
        places = {
            member.name: self._object(address + member.bit_offset // 8, member.type)
            for member in type_.members[:MAX_ITEMS]
            if self._has_place(member)
        }
        fields = {m.name: places.get(m.name, "unavailable") for m in type_.members[:MAX_ITEMS]}
        if buffer.memory.space is Space.GM:  # Such as tiling data, which is worth showing.
            data = buffer.memory.read(offset, type_.size)
            shown = self.describe(element, data, None, MAX_DEPTH - 2)
            fields = shown.fields if isinstance(shown, RecordValue) else fields
        return RecordValue(bare_name(type_), fields, places, type_.size)

    def _has_place(self, member: Member) -> bool:
        """Whether a tensor, or a record of tensors, can stand for it."""
        element, _ = self._without_bounds(member.type)
        is_plain = self._values.element_type(element) or self._types[element].is_users
        return bool(is_plain) and self._types[element].kind != "enum" and not member.bit_size


@dataclass
class _Logged:
    """What the log knows of one frame."""

    serial: int
    data: dict[str, bytes] = field(default_factory=dict)
    followed: dict[str, list[tuple[int, bytes]]] = field(default_factory=dict)
    """What each variable's pointers led to."""
    origins: dict[str, tuple[int, Origins]] = field(default_factory=dict)
    """With the version of the stack's origins that they were taken from."""


class Tracer:
    def __init__(
        self, log: list[Event], core: int, sites: Sites, values: Values, scope: Scope
    ) -> None:
        self._log, self._core, self._sites, self._types = log, core, sites, values.types
        self._describer = Describer(values, scope.addresses, scope.objects)
        self._globals = GlobalNotes(core, sites, self._describer.describe)
        self._logged: list[_Logged] = []
        self._last_stack = b""
        self._origins = StackOrigins(values.types)

    def note_origins(self, message: Message) -> None:
        self._origins.update(message.body)
        self._last_stack = b""

    def follow(self, message: Message) -> None:
        """Brings the log's stack and variables up to date with a message's."""
        if message.stack != self._last_stack:
            self._last_stack = message.stack
            self._update(Stack(message.stack, self._sites), message.kind == Kind.LINE)
        if message.kind == Kind.LINE:
            self._log.append(Line(self._core, self._sites.stop(message.place & ~MARKS).id))

    def _update(self, stack: Stack, at_line_start: bool) -> None:
        logged, frames = self._logged, stack.frames
        while logged and (
            len(logged) > len(frames) or logged[-1].serial != frames[len(logged) - 1].serial
        ):
            logged.pop()
            self._log.append(Leave(self._core))
        for frame in frames[len(logged) :]:
            if logged:
                self._bind(stack, frames[len(logged) - 1], at_line_start=False)
            self._enter(frame)
        if frames and self._bind(stack, frames[-1], at_line_start):
            for up, frame in enumerate(reversed(frames[:-1]), 1):
                self._bind(stack, frame, at_line_start=False, up=up)
        self._log += self._globals.changes(stack)

    def _enter(self, frame: Frame) -> None:
        function = self._sites.symbols.functions[frame.function]
        self._logged.append(_Logged(frame.serial))
        self._log.append(Enter(self._core, self._sites.entry(frame.function).id))
        owners = [self._types[v.type].target for v in function.variables if v.name == "this"]
        constants = [each for owner in owners for each in self._types[owner].constants]
        for name, value in self._describer.constants(constants + function.constants).items():
            self._log.append(Bind(self._core, name, value))

    def _bind(self, stack: Stack, frame: Frame, at_line_start: bool, up: int = 0) -> bool:
        """Returns whether something has changed that a pointer leads to: perhaps a caller's."""
        function, known = self._sites.symbols.functions[frame.function], self._logged[-1 - up]
        visible, wrote_through = self._sites.visible(frame.place, at_line_start), False
        for name, number in visible.items():
            index = function.variables[number].type
            at = frame.variables[number]
            data = stack.read(at, self._types[index].size)
            if followed := known.followed.get(name):
                # `this` leads first to its own object, which a replay finds in the callers.
                wrote_through |= not _still_holds(
                    stack, followed[1:] if name == "this" else followed
                )
            if self._log_if_changed(name, index, data, at, stack, up) and name == "this":
                owner = self._types[self._types[index].target]
                start = int.from_bytes(data, "little")
                whole = stack.read(start, owner.size)
                for member in owner.members if whole else ():
                    if member.name not in visible:
                        part = member_bytes(member, self._types[member.type], whole)
                        at = start + member.bit_offset // 8
                        self._log_if_changed(member.name, member.type, part, at, stack, up)
        return wrote_through

    def _log_if_changed(
        self, name: str, index: int, data: bytes, at: int, stack: Stack, up: int
    ) -> bool:
        known = self._logged[-1 - up]
        is_same = known.data.get(name) == data and _still_holds(stack, known.followed[name])
        version, old = known.origins.get(name, (-1, {}))
        if is_same and version == self._origins.version:
            return False
        origins = self._origins.of(index, at, data)
        known.origins[name] = self._origins.version, origins
        if is_same and origins == old:
            return False
        known.data[name] = data
        known.followed[name] = stack.followed = []
        if name == "this" and data:
            value = self._describer.receiver(index, data, stack)
        else:
            value = self._describer.describe(index, data, stack, at=at)
        self._log.append(Bind(self._core, name, value, up, origins or None))
        return True


def _still_holds(stack: Stack, followed: list[tuple[int, bytes]]) -> bool:
    return not followed or all(stack.read(at, len(data)) == data for at, data in followed)
