"""The nodes of a parsed C++ expression."""

from __future__ import annotations

from msgspec import Struct

from ascdbg.debugger.declared.types import Type


class Literal(Struct, frozen=True):
    value: int | float | str
    type: Type


class Part(Struct, frozen=True):
    """One step of a qualified name."""

    name: str
    arguments: tuple[Node, ...] | None = None


class Name(Struct, frozen=True):
    parts: tuple[Part, ...]
    is_global: bool = False
    """It starts with `::`."""

    def __str__(self) -> str:
        return "::".join(part.name for part in self.parts)


class TypeName(Struct, frozen=True):
    base: Name | tuple[str, ...]
    """A name, or keywords such as `unsigned int`."""
    qualifiers: tuple[str, ...] = ()
    """Such as `const` and `__ubuf__`."""
    derivations: tuple[str | Node, ...] = ()
    """`*`, `&` or an array's length, from the base outwards."""


class Unary(Struct, frozen=True):
    op: str
    """Also `sizeof`."""
    operand: Node


class Binary(Struct, frozen=True):
    op: str
    left: Node
    right: Node


class Conditional(Struct, frozen=True):
    test: Node
    then: Node
    otherwise: Node


class Cast(Struct, frozen=True):
    type: TypeName
    operand: Node
    reinterprets: bool = True


class Field(Struct, frozen=True):
    base: Node
    part: Part


class Slice(Struct, frozen=True):
    bounds: tuple[Node | None, ...]


class Subscript(Struct, frozen=True):
    base: Node
    indexes: tuple[Node, ...]


class Call(Struct, frozen=True):
    function: Node
    arguments: tuple[Node, ...]


Node = (
    Literal
    | Name
    | TypeName
    | Unary
    | Binary
    | Conditional
    | Cast
    | Field
    | Slice
    | Subscript
    | Call
)
