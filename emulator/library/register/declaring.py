"""Declares a call of a register function: its C++ signature, and the operation that it becomes.

A lowering runs once for each place in a program that makes the call. It sees types and
constants, never values.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from emulator.isa.register.operation import RegisterOperation
from emulator.library.forms.parameters import CPP_TYPES
from emulator.library.forms.types import Types
from emulator.library.refusals import BadArgument
from emulator.machine.dtypes import UINT8, UINT32, UINT64, DType, dtype_named

NAMESPACE = "AscendC::Reg"

ArgumentKind = Literal["number", "pointer", "vector", "mask", "unaligned", "offset", "none"]
"""In the order of include/ascdbg/reg.h."""
KINDS: tuple[ArgumentKind, ...] = get_args(ArgumentKind)

ELEMENTS = {cpp: dtype_named(name) for name, cpp in CPP_TYPES.items()}
ELEMENTS |= {"int4x2_t": ELEMENTS["int4b_t"], "bool": UINT8}
ELEMENTS |= {"complex32": UINT32, "complex64": UINT64}
"""By its name in C++, the type in which each is held."""


@dataclass(frozen=True)
class Argument:
    """A parameter of a call, or a type among its template arguments."""

    kind: ArgumentKind
    dtype: DType
    """Of the lanes, the number or what is pointed at. Bytes, if `element` is empty."""
    element: str
    count: int
    """Of registers."""
    place: int
    """Among the call's parameters, which its result follows; -1 for a template's."""


class Use(NamedTuple):
    """An operation, with an argument for each port that takes one."""

    operation: RegisterOperation
    inputs: tuple[Argument, ...] = ()
    outputs: tuple[Argument, ...] = ()


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    """Qualified."""
    signature: str
    """As `<class T> void(T& dst, vector_bool mask)`."""
    lower: Callable[..., Use]
    types: str
    constants: Mapping[str, str]
    """By name, a type and a constant expression, with a space between them."""
    at: str
    """The address, if it is not the pointer itself."""
    after: str
    """Statements, such as those that move a pointer on."""

    @property
    def spelling(self) -> str:
        return self.name.rpartition("::")[2]

    @property
    def element_types(self) -> list[str]:
        return [source for source, _ in Types(self.types).anywhere]

    def use(self, given: Mapping[str, Any]) -> Use:
        """Raises a `Refusal` if the call cannot be made with these types and constants."""
        parameters = (each for each in given.values() if isinstance(each, Argument))
        vector = next((one for one in parameters if one.kind == "vector" and one.place >= 0), None)
        if self.types and vector and vector.dtype.name not in self.element_types:
            raise BadArgument(
                f"`{self.spelling}` cannot take {vector.element or 'this type'}",
                f"it takes {', '.join(self.element_types)}",
            )
        wanted = inspect.signature(self.lower).parameters
        return self.lower(**{name: value for name, value in given.items() if name in wanted})


CALLS: list[Call] = []
ENUMERATIONS: dict[str, type[IntEnum]] = {}
"""A constant of one of these types reaches a lowering as a member."""
GENERATED: list[type[IntEnum]] = []

Enumeration = TypeVar("Enumeration", bound=type[IntEnum])


def known(members: Enumeration) -> Enumeration:
    """For an enumeration that a header defines, with the same numbers."""
    ENUMERATIONS[members.__name__] = members
    return members


def enumeration(members: Enumeration) -> Enumeration:
    """Also defines it in C++, in the namespace of the calls."""
    GENERATED.append(members)
    return known(members)


def c_reg(
    name: str,
    signature: str,
    lower: Callable[..., Use],
    *,
    each: str = "",
    types: str = "",
    constants: Mapping[str, str] | None = None,
    at: str = "",
    after: str = "",
    also: Iterable[str] = (),
) -> None:
    """A global name. With `each`, an overload for each of those types, written {T} and {R}."""
    signatures = [
        signature.replace("{T}", CPP_TYPES[source]).replace("{R}", CPP_TYPES[result])
        for source, result in Types(each).anywhere
    ]
    CALLS.extend(
        Call(spelling, one, lower, types, constants or {}, at, after)
        for spelling in (name, *also)
        for one in signatures or [signature]
    )


def reg(
    name: str, signature: str, lower: Callable[..., Use], also: Iterable[str] = (), **more: Any
) -> None:
    """A name in `AscendC::Reg`, which is also `AscendC::MicroAPI`. `also` has its older names."""
    older = [f"{NAMESPACE}::{each}" for each in also]
    c_reg(f"{NAMESPACE}::{name}", signature, lower, also=older, **more)
