"""Finds the tensors behind a parameter that is a list of them, laid out for `ListTensorDesc`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import structs

from emulator.frontends.cpp.addresses import GlobalAddresses
from emulator.frontends.cpp.variables import MAX_ITEMS
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8
from emulator.machine.events import TensorValue, Value
from emulator.machine.machine import Machine
from emulator.machine.memory import Memory

_WORD = 8


def listed_tensors(
    arguments: Mapping[str, Value], machine: Machine, addresses: GlobalAddresses
) -> dict[str, Value]:
    """Each as an argument of its own, with a name such as `x[0]`."""
    return {
        f"{name}[{index}]": tensor
        for name, value in arguments.items()
        if isinstance(value, TensorValue) and value.is_pointer and value.memory in machine.memories
        for index, tensor in enumerate(
            _tensors(machine.memories[value.memory], value.address, addresses)
        )
    }


def _tensors(memory: Memory, start: int, addresses: GlobalAddresses) -> Iterator[TensorValue]:
    """The first word is the offset of the pointers, which follow the shapes."""

    def word(offset: int) -> int:
        is_inside = 0 <= start + offset <= memory.size - _WORD
        return int.from_bytes(memory.read(start + offset, _WORD), "little") if is_inside else 0

    first = word(0)
    if first % _WORD or first < 2 * _WORD:
        return
    for index in range(MAX_ITEMS):
        found = addresses.nearest(word(first + index * _WORD))
        if found is None:
            return
        allocation, offset = found
        buffer = allocation.buffer
        if allocation.freed_at or not buffer.start <= offset <= buffer.end:
            return
        yield structs.replace(Tensor(buffer, offset, UINT8).describe(), is_pointer=True)
