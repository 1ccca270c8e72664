"""What a C++ program declares, as far as a debugger needs it to read expressions.

Types and scopes refer to each other by their indexes. Recordings store all of this.
"""

from __future__ import annotations

from msgspec import Struct

from emulator.machine.events import Value

GLOBALS = "global"
"""The topic of the notes that hold the values of global variables, by `global_key`."""


def global_key(scope: int, name: str) -> str:
    return f"{scope}:{name}"


class DeclaredMember(Struct, array_like=True):
    name: str
    """Empty for a base class or an anonymous union."""
    type: int
    bit_offset: int
    bit_size: int = 0


class DeclaredType(Struct, omit_defaults=True):
    kind: str
    """signed, unsigned, bool, float, void, pointer, reference, array, enum, record or alias.
    An alias without a name is `const`."""
    name: str = ""
    size: int = 0
    target: int = 0
    """What it points to or stands for, an array's element, or an enum's integer type."""
    count: int = 0
    keyword: str = ""
    """struct, class, union, enum or enum class."""
    members: list[DeclaredMember] = []
    scope: int | None = None
    """Holds the enumerators, or the static members, nested types and template parameters."""
    parameters: list[str] = []
    """Its template parameters, in order."""


class Declaration(Struct, omit_defaults=True):
    kind: str
    """type, namespace, constant or variable."""
    type: int = 0
    """For a namespace, its scope."""
    bits: int | None = None
    """Of a constant that the compiler knows."""
    value: Value = None
    """Of a constant that lies in the program's memory."""


class DeclaredScope(Struct, omit_defaults=True):
    """A namespace, a class, an enumeration or a function. The first only holds the others:
    directly inside it lies the global namespace of each compilation."""

    parent: int = 0
    names: dict[str, Declaration] = {}
    owner: int | None = None
    """The class or enumeration whose scope it is."""
    is_namespace: bool = False


class DeclaredLocal(Struct, array_like=True):
    name: str
    type: int
    first_line: int
    last_line: int
    """Between these, it has a value when a line starts."""
    is_parameter: bool = False


class DeclaredFunction(Struct, omit_defaults=True):
    name: str
    file: str
    lines: list[int]
    scope: int
    locals: list[DeclaredLocal] = []
    calls: list[int] = []


class Declarations(Struct, eq=False):
    types: list[DeclaredType]
    scopes: list[DeclaredScope]
    functions: dict[int, DeclaredFunction]
    """The user's device functions, by `Site.declaration`."""
    macros: dict[str, str] = {}
    """The user's macros that take no arguments."""
