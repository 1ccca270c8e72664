"""The variables of a frame inside an instruction, read from the bytes in its log of lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from math import prod

from msgspec import structs

from ascdbg.debugger import pointers
from ascdbg.debugger.declared.overlays import overlay
from ascdbg.debugger.declared.program import program_of
from ascdbg.debugger.declared.types import Member, Type
from emulator.history import moments
from emulator.history.inner_lines import InnerFrame
from emulator.history.inside import Inside, paired
from emulator.history.recording import untrusted
from emulator.history.timeline import Timeline
from emulator.machine.declarations import DeclaredFunction, DeclaredLocal
from emulator.machine.dtypes import UINT8
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.lines import ALL_THREADS, global_address, high_half
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

MAX_ITEMS, MAX_DEPTH, MAX_PARTS = 256, 5, 4096
_UNKNOWN = "unavailable"


class InnerStack:
    """One thread's frames at a moment."""

    def __init__(
        self, timeline: Timeline, inside: Inside, moment: int, thread: int | None = None
    ) -> None:
        self._timeline, self._inside, self._moment = timeline, inside, moment
        self._program = program_of(timeline.launch_at(inside.index + 1).declarations)
        self.frames = inside.frames(moment, thread)
        """The outermost first."""
        self._lines, self._row = inside.place_in_lines(moment, thread)
        self._parts = 0

    def declared(self, frame: InnerFrame) -> DeclaredFunction | None:
        number = self._timeline.recording.sites[frame.function].declaration
        return None if number is None else self._program.functions.get(number)

    def _locals(self, frame: InnerFrame) -> Iterator[tuple[DeclaredLocal, int]]:
        function = self.declared(frame)
        for number, local in enumerate(function.locals if function else ()):
            if number in frame.addresses:
                yield local, frame.addresses[number]

    def variables(self, frame: InnerFrame, earlier: Mapping[str, Value]) -> Mapping[str, Value]:
        """`earlier` are those of a frame that was running before the instruction. They stand in
        for what bytes alone cannot tell, such as the state of a queue."""
        line = self._timeline.recording.sites[frame.line].line
        is_inside_line = frame is self.frames[-1] and moments.row_of(self._moment) is None

        def is_ready(local: DeclaredLocal) -> bool:
            if local.first_line == line + 1:  # The line that declares a register may also fill it.
                return is_inside_line and bool(self._program.types[local.type].bare.registers)
            return local.first_line <= line <= local.last_line

        places = {
            local.name: (self._program.types[local.type], address)
            for local, address in self._locals(frame)
            if not local.name.startswith("__")
            if local.is_parameter or is_ready(local)
        }
        return _Variables(self, places, earlier)

    @cached_property
    def _extents(self) -> list[range]:
        own = [
            range(address, address + size_of(self._program.types[local.type]))
            for frame in self.frames
            for local, address in self._locals(frame)
        ]
        return [*own, self._inside.lines.arguments]

    def variable(self, name: str, type_: Type, address: int, earlier: Value) -> Value:
        self._parts = 0
        with untrusted():
            if name == "this":  # It is one object, even if that lies in an array.
                type_ = Type("reference", size=8, target=type_.bare.target)
            return self._value(type_, address, earlier, 0)

    def _read(self, address: int, size: int) -> bytes | None:
        log = self._inside.lines
        lines = log.of_thread(ALL_THREADS) if address in log.arguments else self._lines
        data = lines.read(self._row, address, size)
        return data if len(data) == size else None

    def _value(self, type_: Type, address: int, earlier: Value, depth: int) -> Value:
        while type_.kind == "alias":
            type_ = type_.target
        self._parts += 1
        value = None
        if depth <= MAX_DEPTH and self._parts <= MAX_PARTS:
            value = self._decoded(type_, address, earlier, depth)
        known = (each for each in (value, earlier) if each is not None)
        return next(known, _short_name(type_) or _UNKNOWN)

    def _decoded(self, type_: Type, address: int, earlier: Value, depth: int) -> Value:
        if type_.registers:
            return self._register(type_, address)
        if type_.kind == "array":
            size, old = (
                size_of(type_.target),
                earlier.items if isinstance(earlier, ListValue) else [],
            )
            items = [
                self._value(
                    type_.target, address + at * size, old[at] if at < len(old) else None, depth + 1
                )
                for at in range(min(type_.count, MAX_ITEMS))
            ]
            return ListValue(items, None, address, size)
        if type_.kind == "record" and not type_.dtype:
            return self._record(type_, address, earlier, depth)
        if type_.kind == "tensor":
            return self._tensor(type_, address) if earlier is None else None
        data = self._read(address, min(type_.size, 16))
        if not data:
            return None
        if type_.kind in ("pointer", "reference"):
            return self._pointee(type_, int.from_bytes(data, "little"), earlier, depth)
        number: Value = type_.dtype.unpack(data) if type_.dtype else None
        if type_.kind == "enum" and "_t" not in type_.name:
            names = [name for name, n in self._program.enumerators(type_).items() if n == number]
            return f"{_short_name(type_)}::{names[0]}".removeprefix("::") if names else number
        return bool(number) if type_.kind == "bool" else number

    def _record(self, type_: Type, address: int, earlier: Value, depth: int) -> Value:
        if earlier is not None and not isinstance(earlier, RecordValue):
            return None
        old = earlier.fields if earlier else {}
        fields = {
            name: self._bit_field(member, address)
            if member.bit_size
            else self._value(
                member.type, address + member.bit_offset // 8, old.get(name), depth + 1
            )
            for name, member in list(type_.fields().items())[:MAX_ITEMS]
        }
        return RecordValue(_short_name(type_), fields) if fields else None

    def _bit_field(self, member: Member, address: int) -> Value:
        skip, width = member.bit_offset % 8, min(member.bit_size, 64)
        data = self._read(address + member.bit_offset // 8, (skip + width + 7) // 8)
        if data is None:
            return _UNKNOWN
        bits = int.from_bytes(data, "little") >> skip & (1 << width) - 1
        return bits - (bits >> width - 1 << width) * (member.type.bare.kind == "signed")

    def _register(self, type_: Type, address: int) -> Value:
        numbers = [self._number(address + 8 * half) for half in range(type_.registers)]
        element = type_.target.bare
        dtype = None if element.kind == "void" else element.dtype or UINT8
        return self._inside.as_tensor(paired(*numbers) if numbers[1:] else numbers[0], dtype)

    def _number(self, address: int) -> int:
        """The log has a variable's bytes only as lines begin, and a step is inside a line."""
        lines, inside, done = self._lines, self._inside, moments.steps_done(self._moment)
        rows = [lines.row_after(self._row)] * (moments.row_of(self._moment) is None) + [self._row]
        for row in rows:
            data = lines.read(row, address, 8)
            is_left_over = data == lines.read(lines.first_row, address, 8)
            number = 0 if is_left_over else int.from_bytes(data[:4], "little")
            if number and 0 < inside.register(number).step <= done:
                return number
        return 0

    def _tensor(self, type_: Type, address: int) -> Value:
        head = self._read(address, 16) if "Tensor<" in type_.name else None
        pointer = head and self._in_device(int.from_bytes(head[:8], "little"), type_.target.bare)
        if not head or not isinstance(pointer, TensorValue):
            return None
        count = int.from_bytes(head[8:], "little")
        return structs.replace(pointer, count=count or pointer.count, is_pointer=False)

    def _pointee(self, type_: Type, address: int, earlier: Value, depth: int) -> Value:
        target, size = type_.target, size_of(type_.target)
        if type_.kind == "reference" and target.bare.kind == "array" and not size:
            return self._in_device(address, target.bare.target.bare)  # An `extern __ubuf__` array.
        if value := self._in_device(address, target.bare):
            if type_.kind == "reference" and isinstance(value, TensorValue):
                shape = value.shape[1:]
                return structs.replace(value, count=prod(shape), shape=shape, is_pointer=False)
            return value
        extent = next((each for each in self._extents if address in each), None)
        if extent is None or not size:
            return earlier or (hex(address) if address else pointers.NULL)
        count = min(max((extent.stop - address) // size, 1), MAX_ITEMS)
        if type_.kind == "reference" or (count == 1 and target.bare.kind == "record"):
            return self._value(target, address, earlier, depth + 1)
        items = [self._value(target, address + at * size, None, depth + 1) for at in range(count)]
        return ListValue(items, 0, address, size)

    def _in_device(self, pointer: int, target: Type) -> Value:
        found = self._place(pointer)
        if found is None:
            return None
        memory, address, end = found
        value = overlay(memory, address, target)
        if isinstance(value, TensorValue) and not value.shape:
            size = (target.dtype or UINT8).size
            return structs.replace(value, count=max(end - address, 0) // size)
        return value

    def _place(self, pointer: int) -> tuple[Memory, int, int] | None:
        """A memory, an address in it, and the end of the buffer there."""
        timeline, half = self._timeline, high_half(pointer)
        if reach := self._inside.lines.buffers.get(half):
            return timeline.memory(reach[0]), pointer - (half << 32), reach[1]
        address = global_address(pointer)
        for info in reversed(timeline.recording.memories.values()) if address else ():
            if info.space is Space.GM and info.base <= address <= info.base + info.size:
                return timeline.memory(info.id), address - info.base, info.size
        return None


class _Variables(Mapping[str, Value]):
    """A condition needs few of them, so each is read when it is asked for."""

    def __init__(
        self, stack: InnerStack, places: dict[str, tuple[Type, int]], earlier: Mapping[str, Value]
    ) -> None:
        self._stack, self._places, self._earlier = stack, places, earlier
        self._names = dict.fromkeys([*earlier, *places])
        self._read: dict[str, Value] = {}

    def __getitem__(self, name: str) -> Value:
        if name not in self._places:
            return self._earlier[name]
        if name not in self._read:
            old = self._earlier.get(name)
            self._read[name] = self._stack.variable(name, *self._places[name], old)
        return self._read[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def size_of(type_: Type) -> int:
    """Of a variable, which for a reference holds an address."""
    while type_.kind == "alias":
        type_ = type_.target
    return type_.size


def _short_name(type_: Type) -> str:
    return type_.name.partition("<")[0].rpartition("::")[2]
