"""Pointers as addresses, and addresses as pointers of any type."""

from __future__ import annotations

from typing import Any

from ascdbg.debugger import pointers
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.declared.overlays import element_of, overlay
from ascdbg.debugger.declared.types import Type
from ascdbg.debugger.errors import CommandError
from ascdbg.debugger.regions import Region
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.memory import Memory
from emulator.machine.profiles import Space

SPACES = {
    "__ubuf__": Space.UB,
    "__cbuf__": Space.L1,
    "__ca__": Space.L0A,
    "__cb__": Space.L0B,
    "__cc__": Space.L0C,
}


def place_of(at: Viewpoint, value: Any, target: Type) -> tuple[Memory, int] | None:
    """Where a pointer into the device's memory points. None for any other."""
    if isinstance(value, TensorValue):
        return at.timeline.memory(value.memory), value.address
    if isinstance(value, Region):
        return value.memory, value.address
    if isinstance(value, RecordValue):
        for name, member in element_of(target)[0].fields().items():
            if found := place_of(at, value.places.get(name), member.type.bare):
                return found[0], found[1] - member.bit_offset // 8
    return None


def address_of(at: Viewpoint, value: Any, target: Type) -> int:
    """In a local memory, that is the offset."""
    if found := place_of(at, value, target):
        return found[0].info.base + found[1]
    if isinstance(value, str) and value.startswith("0x"):
        return int(value, 16)
    if isinstance(value, ListValue) and value.address:
        return value.address
    if isinstance(value, str) and value == pointers.NULL:
        return 0
    raise CommandError("the address of that variable is not recorded")


def pointer_at(at: Viewpoint, address: int, target: Type, space: Space | None) -> Value:
    if space is not None:
        return overlay(at.timeline.local_memory(at.core, space), address, target)
    for info in reversed(at.timeline.recording.memories.values()):
        if info.space is Space.GM and info.base <= address < info.base + info.size:
            return overlay(at.timeline.memory(info.id), address - info.base, target)
    return hex(address) if address else pointers.NULL


def reinterpreted(pointer: Any, old: Type, new: Type) -> Any:
    """A pointer to variables, as one to another type."""
    if isinstance(pointer, str) or new.kind == "void" or old.is_same(new):
        return pointer
    if new.kind == "record" and any(new is base or base.is_same(new) for base, _ in old.bases()):
        return pointer
    if not (isinstance(pointer, ListValue) and old.dtype and new.dtype) or not all(
        isinstance(item, int | float) for item in pointer.items
    ):
        raise CommandError(
            f"a variable of type `{old.spelled()}` cannot be read as `{new.spelled()}`"
        )
    data = b"".join(old.dtype.pack(item) for item in pointer.items)  # type: ignore[arg-type]
    before, skipped = divmod((pointer.start or 0) * old.size, new.size)
    starts = range(skipped, len(data) - new.size + 1, new.size)
    items: list[Value] = [new.dtype.unpack(data[at : at + new.size]) for at in starts]
    return ListValue(items, before, pointer.address, new.size)
