"""What a debugged run logs between ticks: source lines, variables and the library's state."""

from __future__ import annotations

from typing import TypeAlias

from msgspec import Struct

from emulator.machine.instruction import Instruction, Task


class TensorValue(Struct, frozen=True, tag="tensor", omit_defaults=True):
    """A variable that points into a memory."""

    memory: int
    address: int
    dtype: str
    count: int
    shape: tuple[int, ...] = ()
    is_pointer: bool = False
    """A C++ pointer: adding to it moves it."""
    is_unsized: bool = False
    """A C++ tensor that was given no size. `count` reaches to the end of its buffer."""


class RecordValue(Struct, frozen=True, tag="record", omit_defaults=True):
    name: str
    fields: dict[str, Value]
    places: dict[str, Value] = {}
    """For a struct in the device's memory, where its members lie."""
    stride: int = 0
    """And its size."""


class ListValue(Struct, frozen=True, tag="list", omit_defaults=True):
    items: list[Value]
    start: int | None = None
    """For a C++ pointer into the stack, the item that it points at."""
    address: int = 0
    stride: int = 0

    @property
    def onward(self) -> list[Value]:
        """The items from index 0 on."""
        start = self.start or 0
        return self.items[start:] if start >= 0 else []


Value: TypeAlias = bool | int | float | str | TensorValue | RecordValue | ListValue | None
"""A variable's value as plain data."""

Origins: TypeAlias = dict[str, tuple[int, ...]]
"""The scalar reads behind each number in a variable, as in `Instruction.origins`. A key is a path
such as `.shape[1]`, or empty for the variable itself."""


class Enter(Struct, array_like=True, gc=False, tag=2):
    """A function is called; `site` is its first line."""

    core: int
    site: int


class Line(Struct, array_like=True, gc=False, tag=3):
    """The scalar unit is about to run a line."""

    core: int
    site: int


class Bind(Struct, array_like=True, gc=False, tag=4, omit_defaults=True):
    """A variable gets a value."""

    core: int
    name: str
    value: Value
    up: int = 0
    """How many calls above the innermost one it belongs."""
    origins: Origins | None = None


class Leave(Struct, array_like=True, gc=False, tag=5):
    """The innermost function returns."""

    core: int


class Note(Struct, array_like=True, gc=False, tag=6):
    """An API call changes something that the library keeps: a buffer, a queue, an id."""

    core: int
    site: int
    topic: str
    name: str
    value: Value
    """None removes the entry."""


class Begin(Struct, array_like=True, gc=False, tag=7):
    """A block starts on a core."""

    task: Task


class Report(Struct, array_like=True, gc=False, tag=8):
    """A finding occurs for the first time."""

    finding: int


Mark = Enter | Line | Bind | Leave | Note | Begin | Report
Event = Instruction | Mark
"""An instruction is in the log twice: when it is issued and when it executes."""
