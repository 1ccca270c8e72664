"""What the emulator knows of a compiled program: its types, functions and source positions."""

from enum import IntEnum
from typing import Literal, NamedTuple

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
TABLES = (2 << 44) - (1 << 40)
"""The addresses of GM from here on are for `Symbols.tables`."""


class Element(IntEnum):
    """What a load or a store moves."""

    BYTES = 0
    INTEGER = 1
    FLOAT = 2


class Operation(IntEnum):
    """On integers, as label_hooks.h numbers them."""

    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    SHIFT_LEFT = 3
    DIVIDE = 4
    REMAINDER = 5
    SHIFT_RIGHT = 6
    AND = 7
    CONVERT = 8


class Use(IntEnum):
    """What a scalar decides. The numbers after these stand for `Symbols.arguments`."""

    ADDRESS = 0
    BRANCH = 1
    DIVISOR = 2
    STORED = 3
    LOOP_COUNT = 4
    LENGTH = 5
    INDEX = 6


class Argument(NamedTuple):
    """A parameter of an API call, or a field of one."""

    name: str
    is_address: bool


class Local(NamedTuple):
    """A variable without an initialiser, or an array, on a kernel's stack."""

    name: str
    type: int
    file: str
    line: int
    """0 if it is not known."""


class Table(NamedTuple):
    """A constant `__gm__` array."""

    name: str
    address: int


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


class KernelType(msgspec.Struct, frozen=True):
    """Which cores a kernel runs on, in the vendor's names."""

    usual: str
    by_key: dict[int, str] = {}
    """For the tiling keys that state their own."""

    @property
    def possible(self) -> set[str]:
        return {self.usual, *self.by_key.values()}

    def for_key(self, key: int | None) -> str:
        return self.usual if key is None else self.by_key.get(key, self.usual)


class Function(msgspec.Struct, omit_defaults=True):
    name: str
    owner: str
    """The class of a method."""
    file: str
    line: int
    variables: list[Variable]
    constants: list[Constant]
    kernel_type: KernelType | None = None
    is_batch: bool = False
    """A kernel that is declared `__schedmode__(1)`."""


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
    volatile: set[int] = set()
    """The places of accesses through `volatile` pointers."""
    locals: list[Local] = []
    arguments: list[Argument] = []
    tables: list[Table] = []
