"""What the emulator knows of a compiled program: its types, functions and source positions."""

from enum import IntEnum
from typing import Literal

import msgspec

Kind = Literal[
    "signed", "unsigned", "bool", "float", "enum", "pointer", "reference", "array", "record", "void"
]
VOID = 0
PURPOSE_SHIFT = 29
PURPOSE_BITS = 3 << PURPOSE_SHIFT
"""In the number of a place: the `Purpose` of what is read there, or in the call there."""
RELAYS = 1 << 28
"""Set instead where a read serves the purpose that the function's caller has, if any."""
MARKS = PURPOSE_BITS | RELAYS


class Element(IntEnum):
    """What a load or a store moves."""

    BYTES = 0
    INTEGER = 1
    FLOAT = 2


class Member(msgspec.Struct, array_like=True):
    name: str
    type: int
    bit_offset: int
    bit_size: int = 0
    """Non-zero for a bit-field."""


class Constant(msgspec.Struct, array_like=True):
    """A template argument or a compile-time constant. A type argument has no value."""

    name: str
    type: int
    bits: int | None = None


class Type(msgspec.Struct, omit_defaults=True):
    kind: Kind
    name: str = ""
    size: int = 0
    target: int = VOID
    """What a pointer or reference refers to, an array's element, or an enum's integer type."""
    count: int = 0
    members: list[Member] = []
    """Those of base classes and anonymous unions included."""
    constants: list[Constant] = []
    enumerators: dict[int, str] = {}
    is_users: bool = False


class Variable(msgspec.Struct, array_like=True):
    name: str
    type: int
    line: int
    scope: int
    is_parameter: bool


class Function(msgspec.Struct, omit_defaults=True):
    name: str
    owner: str
    """The class of a method."""
    file: str
    line: int
    variables: list[Variable]
    constants: list[Constant]
    kernel_type: str = ""


class Place(msgspec.Struct, array_like=True, frozen=True):
    """A position in one of the user's functions."""

    function: int
    line: int
    column: int
    scopes: tuple[int, ...]


class Symbols(msgspec.Struct):
    types: list[Type] = msgspec.field(default_factory=lambda: [Type("void", "void")])
    functions: list[Function] = []
    places: list[Place] = []
    stops: list[int] = []
    """The places in device code at which a line begins."""
    feeds: dict[int, set[int]] = {}
    """For the place of a read, those in its function that the value may reach."""
