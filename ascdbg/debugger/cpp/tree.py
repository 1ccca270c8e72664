"""The nodes of a parsed C++ expression."""

from __future__ import annotations

from dataclasses import dataclass

from ascdbg.debugger.declared.types import Type


@dataclass(frozen=True)
class Literal:
    value: int | float | str
    type: Type


@dataclass(frozen=True)
class Part:
    """One step of a qualified name."""

    name: str
    arguments: tuple[Node, ...] | None = None


@dataclass(frozen=True)
class Name:
    parts: tuple[Part, ...]
    is_global: bool = False
    """It starts with `::`."""

    def __str__(self) -> str:
        return "::".join(part.name for part in self.parts)


@dataclass(frozen=True)
class TypeName:
    base: Name | tuple[str, ...]
    """A name, or keywords such as `unsigned int`."""
    qualifiers: tuple[str, ...] = ()
    """Such as `const` and `__ubuf__`."""
    derivations: tuple[str | Node, ...] = ()
    """`*`, `&` or an array's length, from the base outwards."""


@dataclass(frozen=True)
class Unary:
    op: str
    """Also `sizeof`."""
    operand: Node


@dataclass(frozen=True)
class Binary:
    op: str
    left: Node
    right: Node


@dataclass(frozen=True)
class Conditional:
    test: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True)
class Cast:
    type: TypeName
    operand: Node
    reinterprets: bool = True


@dataclass(frozen=True)
class Field:
    base: Node
    part: Part


@dataclass(frozen=True)
class Slice:
    bounds: tuple[Node | None, ...]


@dataclass(frozen=True)
class Subscript:
    base: Node
    indexes: tuple[Node, ...]


@dataclass(frozen=True)
class Call:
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
