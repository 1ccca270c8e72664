"""C++ pointers in expressions. One into a core's stack is a list with a position in it; one to a
struct in the device's memory is a record that knows where its members lie."""

from __future__ import annotations

from typing import Any

from msgspec import structs
from msgspec.structs import replace

from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value


class _Null(str):
    def __bool__(self) -> bool:
        return False


NULL = _Null("nullptr")


def is_on_stack(value: Any) -> bool:
    return isinstance(value, ListValue) and value.start is not None


def can_move(value: Any) -> bool:
    if isinstance(value, RecordValue):
        return value.stride > 0
    return isinstance(value, ListValue) or (isinstance(value, Region) and value.is_pointer)


def moved(pointer: Region | ListValue | RecordValue, steps: int) -> Any:
    """`pointer + steps`."""
    if isinstance(pointer, ListValue):
        address = pointer.address and pointer.address + steps * pointer.stride
        return structs.replace(pointer, start=(pointer.start or 0) + steps, address=address)
    if isinstance(pointer, RecordValue):
        return _shifted(pointer, steps * pointer.stride) if steps else pointer
    view = pointer.view
    if not view.size:
        raise CommandError("this pointer lies at the end of its memory")
    rows, address = len(view) - steps, pointer.address + steps * view.strides[0]
    count, shape = rows * view[0].size, (rows, *view.shape[1:])
    region = Region.over(pointer.memory, address, pointer.dtype, count, shape)
    return replace(region, is_pointer=True)


def _shifted(value: Value, distance: int) -> Value:
    if isinstance(value, TensorValue):
        return structs.replace(value, address=value.address + distance)
    if not isinstance(value, RecordValue):
        return value
    places = {name: _shifted(place, distance) for name, place in value.places.items()}
    fields = {name: places.get(name, "unavailable") for name in value.fields}
    return structs.replace(value, fields=fields, places=places)


def item(pointer: ListValue, index: int | slice) -> Value:
    """`pointer[index]`, for one into the stack. A negative index reaches backwards."""
    start, count = pointer.start or 0, len(pointer.items)
    if isinstance(index, slice):
        first, end = start + (index.start or 0), count if index.stop is None else start + index.stop
        if first >= 0 and end >= 0 and (index.step or 1) > 0:
            return ListValue(pointer.items[first : end : index.step])
    elif 0 <= start + index < count:
        return pointer.items[start + index]
    raise CommandError(f"this pointer is known to reach only [{-start}] to [{count - start - 1}]")


def address_of(pointer: Any) -> int:
    if pointer is NULL:
        return 0
    if not (isinstance(pointer, ListValue) and pointer.address):
        raise CommandError("a pointer into the stack compares only with another, or with nullptr")
    return pointer.address


def distance(end: ListValue, start: ListValue) -> int:
    """`end - start`."""
    return (address_of(end) - address_of(start)) // end.stride
