"""A loaded kernel's arguments: first checked and packed, then given their places in GM."""

from __future__ import annotations

import ctypes
import re
import struct
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.cpp.compiler.symbols import Symbols
from emulator.frontends.loaded.packing import BYTES, Packed, Pointer, Types, guess, kind_of, listed
from emulator.frontends.loaded.tiling import Structs
from emulator.frontends.pyasc.arguments import Transfers, host_array
from emulator.library.allocators import round_up
from emulator.machine.dtypes import DType
from emulator.machine.machine import Machine
from emulator.machine.memory import Buffer, Operand
from emulator.machine.sites import Site

_WORKSPACE = re.compile(r"work_?space|^ws$", re.IGNORECASE)
_BLOCK = 32
"""Kernels copy their tiling data in whole blocks, so a dict's struct is padded to that."""


class Parameter(NamedTuple):
    name: str
    type: int | None
    """None if it has no name, so that the kernel cannot use it."""
    size: int


class Arguments(NamedTuple):
    values: list[Packed]
    """For each parameter."""
    arrays: dict[str, Any]
    made: dict[str, Packed | int]
    """What else pointers lead to: bytes, or a number of undefined bytes. Each comes after those
    that it points at."""


class Signature:
    def __init__(self, symbols: Symbols, types: Types, number: int) -> None:
        self._types, self._number = types, number
        function = symbols.functions[number]
        declared = types.declarations.functions[number].locals
        named = (local.type for local in declared if local.is_parameter)
        self._name = function.name
        self.parameters: list[Parameter] = []
        for variable in (each for each in function.variables if each.is_parameter):
            name, position = variable.name, len(self.parameters)
            type_ = next(named) if name else None
            if not name or any(name == each.name for each in self.parameters):  # of a pack
                name = f"{name}#{position + 1}"
            self.parameters.append(Parameter(name, type_, symbols.types[variable.type].size))

    @cached_property
    def _structs(self) -> Structs:
        return Structs(self._types, self._number)

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Arguments:
        """Raises TypeError, ValueError or OverflowError."""
        arguments = Arguments([], {}, {})
        try:
            given = self._by_name(args, kwargs)
            for name, type_, size in self.parameters:
                if type_ is None:
                    arguments.values.append(Packed(bytearray(size)))
                else:
                    arguments.values.append(self._types.pack(type_, name, _plain(given[name])))
                    self._follow(arguments.values[-1], arguments)
        except (TypeError, ValueError, OverflowError) as error:
            raise type(error)(f"launching {self._name}: {error}") from None
        return arguments

    def _by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        names = [each.name for each in self.parameters]
        if len(args) > len(names):
            takes = f"{len(names)} arguments ({listed(names, len(names))})"
            raise TypeError(f"it takes {takes}, not {len(args)}")
        given = dict(zip(names, args, strict=False))
        for name in kwargs:
            if name not in names:
                raise TypeError(
                    f"it has no parameter `{name}`{guess(name, [*names, 'tiling_key'])}"
                )
            if name in given:
                raise TypeError(f"`{name}` is given twice")
        given |= kwargs
        if missing := [
            n for n, type_, _ in self.parameters if n not in given and type_ is not None
        ]:
            raise TypeError(f"no value is given for {listed(missing)}")
        return given

    def _follow(self, packed: Packed, arguments: Arguments) -> None:
        for pointer in packed.pointers:
            name, value = pointer.name, _plain(pointer.value)
            if value is None:
                continue
            if _is_array(value):
                arguments.arrays[name] = self._array(pointer)
                continue
            made = self._made(pointer, value)
            if isinstance(made, Packed):
                self._follow(made, arguments)
            arguments.made[name] = made

    def _made(self, pointer: Pointer, value: Any) -> Packed | int:
        name, types = pointer.name, self._types
        if isinstance(value, BYTES):
            return Packed(bytearray(value))
        if isinstance(value, Mapping):
            is_typed = types.is_struct(types.plain(pointer.target))
            index = pointer.target if is_typed else self._structs.struct_for(name, value)
            packed = types.pack(index, name, value)
            return Packed(
                packed.data.ljust(round_up(len(packed.data), _BLOCK), b"\0"), packed.pointers
            )
        if isinstance(value, list | tuple):
            return _tensor_list(name, value)
        if isinstance(value, int | np.integer) and _WORKSPACE.search(name):
            if value < 0:
                raise ValueError(f"`{name}` cannot have {value} bytes")
            return int(value)
        raise TypeError(
            f"`{name}` is a pointer: pass an array, a tensor, a list of them, a dict, bytes or "
            f"None, not {kind_of(value)}"
        )

    def _array(self, pointer: Pointer) -> Any:
        value = _as_numbers(pointer.value)
        found, wanted = host_array(pointer.name, value), self._types.plain(pointer.target)
        if found and not _can_hold(found[1], self._types.element(wanted)):
            raise TypeError(
                f"`{pointer.name}` points at `{self._types.spelled(pointer.target)}`, "
                f"but is given an array of {found[1].name}"
            )
        return value


def _plain(value: Any) -> Any:
    """Other ways to write a struct."""
    if isinstance(value, np.void):
        return value.tobytes()
    return bytes(value) if isinstance(value, ctypes.Structure) else value


def _is_array(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return isinstance(value, np.ndarray) or (torch is not None and isinstance(value, torch.Tensor))


def _as_numbers(array: Any) -> Any:
    """Booleans, complex numbers and records, as views that a transfer can take."""
    if isinstance(array, np.ndarray):
        if array.dtype.kind == "b":
            return array.view(np.uint8)
        is_record = array.dtype.names and not array.dtype.hasobject
        return (
            np.atleast_1d(array).view(np.uint8) if is_record or array.dtype.kind == "c" else array
        )
    torch = sys.modules["torch"]
    if array.is_complex():
        return torch.view_as_real(array)
    return array.view(torch.uint8) if array.dtype == torch.bool else array


def _can_hold(given: DType, declared: DType | None) -> bool:
    """Bytes stand for anything, and integers for the bits of anything of their size."""
    if declared is None or given is declared:
        return True
    if any(each.is_int() and each.size == 1 for each in (given, declared)):
        return True
    return given.size == declared.size and (given.is_int() or declared.is_int())


def _tensor_list(name: str, tensors: Sequence[Any]) -> Packed:
    """As `ListTensorDesc` reads it. That takes every rank from the first, so all get the same."""
    for number, tensor in enumerate(tensors):
        if not _is_array(tensor):
            raise TypeError(
                f"`{name}` is a list, so a list of tensors, but item {number} is {kind_of(tensor)}"
            )
    rank = max([1, *(tensor.ndim for tensor in tensors)])
    words = []
    for number, tensor in enumerate(tensors):
        words += [rank | (number or len(tensors)) << 32, *[1] * (rank - tensor.ndim), *tensor.shape]
    start = 8 * (1 + len(words))
    data = struct.pack(f"<{1 + len(words)}Q", start, *words) + bytes(8 * max(len(tensors), 1))
    pointers = [Pointer(start + 8 * n, f"{name}[{n}]", 0, each) for n, each in enumerate(tensors)]
    return Packed(bytearray(data), pointers)


class Placement(ExitStack):
    """Holds the arguments of one launch in GM, until it is closed."""

    def __init__(self, machine: Machine, site: Site) -> None:
        super().__init__()
        self._machine, self._site = machine, site
        self.addresses = GlobalAddresses(machine)
        self._transfers = Transfers(machine, site, self.addresses.reserve)
        self.callback(self._transfers.release)
        self._pointers: dict[str, int] = {}
        self._windows: dict[tuple[int, int, int], int] = {}

    def place(self, arguments: Arguments) -> list[bytes]:
        """The bytes of each parameter."""
        for name, tensor in self._transfers.upload(arguments.arrays).items():
            self._pointers[name] = self._pointer_to(tensor.operand)
        for name, made in arguments.made.items():
            if isinstance(made, int):
                self._pointers[name] = self._pointer_to((self._allocate(name, made), 0))
            else:
                buffer = self._allocate(name, len(made.data))
                self._machine.upload(buffer.memory, 0, np.frombuffer(self._linked(made), np.uint8))
                self._pointers[name] = self._pointer_to((buffer, 0))
        return [self._linked(value) for value in arguments.values]

    def undefined(self, name: str, size: int) -> int:
        return self._pointer_to((self._allocate(name, size), 0))

    def download(self) -> None:
        self._transfers.download()

    def _allocate(self, name: str, size: int) -> Buffer:
        buffer = self._machine.allocate(size, name, self.addresses.reserve(size))
        self.callback(self._machine.free, buffer.memory)
        return buffer

    def _pointer_to(self, operand: Operand) -> int:
        """Arrays that overlap share a memory. A pointer tells whose bounds hold, so each but the
        first sees that memory at other addresses, unless it has the very same bytes."""
        buffer, offset = operand
        memory = buffer.memory
        key = memory.id, buffer.start, buffer.end
        if key not in self._windows:
            is_taken = memory.info.base in self._windows.values()
            base = self.addresses.reserve(memory.size) if is_taken else memory.info.base
            self.addresses.add(buffer, base, self._site)
            self._windows[key] = base
        return self._windows[key] + offset

    def _linked(self, packed: Packed) -> bytes:
        data = packed.data.copy()
        for pointer in packed.pointers:
            struct.pack_into("<Q", data, pointer.offset, self._pointers.get(pointer.name, 0))
        return bytes(data)
