"""Names the allocations of a launch after the kernel's parameters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping

from emulator.machine.events import ListValue, RecordValue, TensorValue, Value


def memory_names(arguments: Mapping[str, Value]) -> dict[int, str]:
    """By memory. Elements count from an allocation's start, so a parameter's name fits only if no
    parameter points further in."""
    pointers = defaultdict[int, list[tuple[str, int]]](list)
    for parameter, value in arguments.items():
        for name, tensor in _pointers(parameter, value):
            # `x[0]` is the first tensor of a list, so it cannot also be the list's first word.
            own = f"{name}'s descriptor" if f"{name}[0]" in arguments else name
            pointers[tensor.memory].append((own, tensor.address))
    return {
        memory: found[0][0]
        for memory, found in pointers.items()
        if not any(address for _, address in found)
    }


def _pointers(name: str, value: Value) -> Iterator[tuple[str, TensorValue]]:
    if isinstance(value, TensorValue):
        yield name, value
    elif isinstance(value, RecordValue) and value.places:
        yield from _pointers(name, next(iter(value.places.values())))
    elif isinstance(value, RecordValue):
        for field, item in value.fields.items():
            yield from _pointers(f"{name}.{field}", item)
    elif isinstance(value, ListValue):
        for index, item in enumerate(value.onward):
            yield from _pointers(f"{name}[{index}]", item)
