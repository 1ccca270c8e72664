"""What C++ does with pointers, arrays, structs and tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import structs
from msgspec.structs import replace

from ascdbg.debugger import pointers
from ascdbg.debugger.cpp import addresses
from ascdbg.debugger.cpp.operands import Operand, known, typed
from ascdbg.debugger.declared import types
from ascdbg.debugger.declared.arithmetic import Number, converted
from ascdbg.debugger.declared.overlays import overlay
from ascdbg.debugger.declared.program import Program
from ascdbg.debugger.declared.types import UNKNOWN, Type, pointer_to
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.operations import Operations
from ascdbg.debugger.regions import Region
from ascdbg.text import suggestion
from emulator.machine.dtypes import DTYPES
from emulator.machine.events import ListValue, RecordValue, TensorValue
from emulator.machine.profiles import Space

TENSOR_METHODS = ("GetValue", "GetSize", "GetLength", "GetPhyAddr", "ReinterpretCast", "Get")
_WHOLE_TENSOR = ("GetSize", "GetPhyAddr")
_PACKED = ("int4b_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t")


class Objects:
    def __init__(self, operations: Operations, program: Program) -> None:
        self._do, self._at, self._program = operations, operations.at, program

    def live(self, operand: Operand) -> Any:
        """Its value, with memory as a `Region`."""
        value = self._do.from_plain(operand.get())
        if isinstance(value, Region) and value.view.ndim and operand.type.is_number:
            return value.index(0)  # A reference to one element.
        return value

    def shown(self, operand: Operand) -> Any:
        """With an enumerator's name in place of its number."""
        value, type_ = self.live(operand), operand.type
        if type_.kind == "enum" and isinstance(value, int) and "_t" not in type_.name:
            for name, number in self._program.enumerators(type_).items():
                if number == value:
                    return f"{type_.name.rpartition('::')[2]}::{name}".removeprefix("::")
        return value

    def number(self, operand: Operand) -> Number:
        operand = operand.settled()
        value = self._do.loaded(self.live(operand))
        if isinstance(value, str) and operand.type.kind == "enum":
            value = self._program.enumerators(operand.type).get(value.rpartition("::")[2], value)
        if isinstance(value, int | float):
            return value
        if operand.type.is_number:
            raise CommandError("that value is not recorded")
        raise CommandError(f"a number is needed, not `{operand.declared.spelled()}`")

    def elements(self, operand: Operand) -> Any:
        """As NumPy takes it."""
        operand = operand.settled()
        if operand.type.is_number:
            return self.number(operand)
        value = self._do.loaded(self.live(operand))
        if isinstance(value, ListValue) and all(
            isinstance(one, int | float) for one in value.items
        ):
            return np.array(value.onward)
        return value

    def truth(self, operand: Operand) -> Any:
        """A bool, or an array of them."""
        operand = operand.settled()
        if operand.type.is_pointer:
            value = operand.get()
            return not (isinstance(value, str) and value == pointers.NULL)
        if operand.type.kind == "record":
            raise CommandError(f"`{operand.type.name}` is neither true nor false")
        value = self.elements(operand)
        return value != 0 if isinstance(value, np.ndarray) else bool(value)

    def address(self, pointer: Operand) -> int:
        return addresses.address_of(self._at, pointer.get(), pointer.type.target.bare)

    def moved(self, pointer: Operand, steps: Callable[[], int]) -> Operand:
        """`pointer + steps`. A GM_ADDR moves by bytes, as it does in the kernel."""
        target = pointer.type.target

        def get() -> Any:
            value, count = pointer.get(), steps()
            if place := addresses.place_of(self._at, value, target.bare):
                if not isinstance(value, RecordValue):
                    distance = count * (target.bare.size or 1)
                    return overlay(place[0], place[1] + distance, target.bare)
            elif not isinstance(value, ListValue):
                return self._do.subscript(self._do.from_plain(value), count) if count else value
            return pointers.moved(value, count)

        return Operand(pointer_to(target), get)

    def element(self, base: Operand, index: Callable[[], int]) -> Operand:
        """`base[index]`."""
        type_ = base.type
        if type_.is_number or type_.kind == "record":
            raise CommandError(f"`{base.declared.spelled()}` has no elements")

        def get() -> Any:
            value, at = base.get(), index()
            if isinstance(value, ListValue):
                return pointers.item(value, at) if pointers.is_on_stack(value) else value.items[at]
            if isinstance(value, str) and not at and not value.startswith(("0x", pointers.NULL)):
                return value  # Such as a queue, which the log has only a name for.
            return self._do.subscript(self._do.from_plain(value), at)

        if type_.is_pointer:
            made = typed(base.bound or type_.target, get)
            return made if base.bound else replace(made, address=self.moved(base, index).get)
        if type_.kind != "tensor":
            return typed(UNKNOWN, get)
        if type_.target.bare.name in _PACKED:
            return typed(UNKNOWN, get)
        onward = Operand(base.declared, lambda: _from(self._tensor(base), index()))
        return replace(
            typed(type_.target if type_.target.bare.is_number else UNKNOWN, get), onward=onward
        )

    def pointer_to(self, operand: Operand) -> Operand:
        """`&operand`."""

        def get() -> Any:
            value = self.live(operand) if operand.type.is_number else operand.get()
            if isinstance(value, RecordValue) and operand.type.kind != "pointer":
                return value
            is_held = operand.type.kind in ("pointer", "tensor")
            place = None if is_held else addresses.place_of(self._at, value, operand.type)
            return overlay(*place, operand.type) if place else ListValue([value], 0)

        return Operand(pointer_to(operand.declared), operand.address or get)

    def member(self, base: Operand, name: str) -> Operand:
        """`.` and `->` are alike."""
        type_ = base.type.target.bare if base.type.is_pointer else base.type
        fields = type_.fields() if type_.kind == "record" else {}
        if (fields or type_.is_number) and name not in fields and (fields or base.type.is_number):
            raise CommandError(
                f"`{type_.spelled()}` has no member `{name}`{suggestion(name, fields)}"
            )

        def get() -> Any:
            value = base.get()
            if isinstance(value, ListValue) and base.type.is_pointer:
                value = pointers.item(value, 0)
            if isinstance(value, RecordValue) and name in value.fields and name not in value.places:
                return value.fields[name]
            return self._do.attribute(self._do.from_plain(value), name)

        return typed(fields[name].type if name in fields else UNKNOWN, get)

    def _tensor(self, operand: Operand) -> TensorValue:
        value = operand.get()
        if not isinstance(value, TensorValue):
            raise CommandError("that tensor has no memory yet")
        return value

    def tensor_method(
        self, base: Operand, name: str, element: Type | None, arguments: list[Operand]
    ) -> Operand:
        if base.type.kind == "pointer":
            base = self.element(base, lambda: 0).settled()
        if base.type.kind != "tensor":
            raise CommandError(
                f"an expression runs none of the program's code: it calls `{name}` only on a tensor"
            )

        if base.type.target.bare.name in _PACKED and (arguments or name not in _WHOLE_TENSOR):
            raise CommandError(
                f"`{name}` does not know 4-bit elements here: `[]` gives their bytes"
            )

        def index() -> int:
            return int(self.number(arguments[0])) if arguments else 0

        def size() -> int:
            tensor = self._tensor(base)
            return 0 if tensor.is_unsized else tensor.count

        def is_global() -> bool:
            return self._at.timeline.memory(self._tensor(base).memory).space is Space.GM

        match name, len(arguments):
            case "GetValue", 1:
                return replace(self.element(base, lambda: _not_negative(index())), onward=None)
            case "GetSize", 0:
                return Operand(
                    types.UNSIGNED_LONG if "GlobalTensor" in base.type.name else types.UNSIGNED,
                    size,
                )
            case "GetLength", 0:
                return Operand(
                    types.UNSIGNED, lambda: size() * DTYPES[self._tensor(base).dtype].size
                )
            case "GetPhyAddr", 0 | 1 if "GlobalTensor" in base.type.name or (
                base.type.scope is None and is_global()
            ):
                start = Operand(pointer_to(base.type.target), lambda: self._tensor(base))
                return self.moved(start, index)
            case "GetPhyAddr", 0 | 1:
                return Operand(
                    types.UNSIGNED_LONG, lambda: _from(self._tensor(base), index()).address
                )
            case "ReinterpretCast" | "Get", 0 if element and (dtype := element.bare.dtype):
                kind = "GlobalTensor" if "GlobalTensor" in base.type.name else "LocalTensor"
                made = Type(
                    "tensor",
                    f"AscendC::{kind}<{element.spelled()}>",
                    base.type.size,
                    element,
                    scope=base.type.scope,
                )

                def viewed() -> TensorValue:
                    tensor = self._tensor(base)
                    count = tensor.count * DTYPES[tensor.dtype].size // dtype.size
                    return structs.replace(tensor, dtype=dtype.name, count=count, shape=())

                return Operand(made, viewed)
        raise CommandError(f"`{name}` does not take these arguments here")

    def cast(self, to: Type, operand: Operand, space: Space | None) -> Operand:
        """`space` is what an integer is an offset in, if it becomes a pointer."""
        new, old = to.bare, operand.type
        if new.kind == "bool" and old.is_pointer:
            return Operand(to, lambda: self.truth(operand))
        if new.is_whole and old.is_pointer:
            return Operand(to, lambda: converted(self.address(operand), new))
        if new.is_number and old.is_number:
            return Operand(to, lambda: converted(self.number(operand), new))
        if new.dtype and old.kind in ("elements", "tensor"):
            numpy = new.dtype.numpy if new.kind != "bool" else np.dtype(bool)
            return typed(UNKNOWN, lambda: np.asarray(self.elements(operand)).astype(numpy))
        if new.kind == "pointer" and old.is_whole:
            return Operand(
                to,
                lambda: addresses.pointer_at(
                    self._at, int(self.number(operand)), new.target.bare, space
                ),
            )
        if new.kind == "pointer" and old.is_pointer:
            return Operand(to, lambda: self._pointer_cast(operand, new.target.bare))
        if any(base.is_same(new) for base, _ in old.bases()):
            return Operand(to, operand.get)
        raise CommandError(f"cannot cast `{operand.declared.spelled()}` to `{to.spelled()}`")

    def _pointer_cast(self, pointer: Operand, new: Type) -> Any:
        value, old = pointer.get(), pointer.type.target.bare
        if isinstance(value, RecordValue) and old.is_same(new):
            return value
        if place := addresses.place_of(self._at, value, old):
            return overlay(*place, new)
        return addresses.reinterpreted(self.moved(pointer, lambda: 0).get(), old, new)

    def sizeof(self, type_: Type) -> Operand:
        if not type_.bare.size:
            raise CommandError(f"the size of `{type_.spelled()}` is not known")
        return known(types.STANDARD["size_t"], type_.bare.size)


def _not_negative(index: int) -> int:
    if index < 0:
        raise CommandError(f"index {index} lies before the tensor")
    return index


def _from(tensor: TensorValue, index: int) -> TensorValue:
    address, count = (
        tensor.address + index * DTYPES[tensor.dtype].size,
        max(tensor.count - index, 0),
    )
    return structs.replace(tensor, address=address, count=count, shape=())
