"""The parameters of a form: their C++ types, and what Python may pass for them.

A parameter has one name, pyasc's keyword, under which the lowering also receives it.
"""

from __future__ import annotations

from enum import IntEnum
from typing import Any, Literal

from msgspec import Struct, structs

from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DTYPES, DType
from emulator.machine.profiles import Space

T = "T"
"""The element type that a form's `Types` give for its source."""
R = "R"
"""The one that they give for its result, where that may differ."""
U, V, W = "U", "V", "W"
"""Element types that the table leaves free."""
ELEMENTS = (T, R, U, V, W)

REQUIRED: Any = object()
"""The default of a parameter that has none."""

Holds = Literal["tensor", "integer", "number", "structure", "list", "type", "text", "object"]
Use = Literal["passed", "ignored", "unsupported", "output"]

_ACCEPTS: dict[Holds, tuple[type, ...]] = {
    "tensor": (Tensor,),
    "integer": (int,),
    "number": (int, float),
    "list": (list, tuple),
    "type": (DType,),
    "text": (str,),
    "object": (object,),
}
_NOUNS = {"integer": "an integer", "type": "an element type", "object": "an object"}


class Parameter(Struct, frozen=True):
    name: str
    cpp: str
    """Its C++ type; for an array, that of an item."""
    holds: Holds
    default: Any = REQUIRED
    cpp_default: str = ""
    element: str = ""
    """The C++ name of a tensor's or a scalar's element type."""
    space: Space | None = None
    """Where a tensor must lie, if the form allows only one memory."""
    kind: Any = None
    """The class of a structure or an enumeration; for an array, its item's `Parameter`."""
    length: int | str = 0
    """An array's items: a number, or the name of the parameter that counts at most 8."""
    use: Use = "passed"
    nullable: bool = False

    @property
    def by_reference(self) -> Parameter:
        return structs.replace(self, cpp=f"const {self.cpp}&")

    @property
    def mutable(self) -> Parameter:
        """Where the vendor leaves out `const`."""
        return structs.replace(self, cpp=self.cpp.removeprefix("const "))

    @property
    def may_point_nowhere(self) -> Parameter:
        """A direct lowering gets None for a tensor that has no memory."""
        return structs.replace(self, nullable=True)

    @property
    def ignored(self) -> Parameter:
        """It changes nothing that is modelled, so the lowering does not get it."""
        return structs.replace(self, use="ignored")

    @property
    def unsupported(self) -> Parameter:
        """Any value but its default, or 0, ends the launch with `unsupported`."""
        return structs.replace(self, use="unsupported")

    @property
    def output(self) -> Parameter:
        """C++ gets a result through it. The lowering, and Python's call, return that instead."""
        return structs.replace(self, cpp=self.cpp if self.length else f"{self.cpp}&", use="output")

    def optional(self, default: Any, cpp: str = "") -> Parameter:
        """With a default. C++ has it too if it is a number, an enumerator or spelt in `cpp`."""
        if isinstance(default, IntEnum):
            cpp = cpp or f"{self.cpp}::{default.name}"
        elif isinstance(default, int | float):
            cpp = cpp or str(default).lower()
        return structs.replace(self, default=default, cpp_default=cpp)

    def optional_in_python(self, default: Any) -> Parameter:
        return structs.replace(self, default=default)

    def named(self, name: str) -> Parameter:
        return structs.replace(self, name=name)

    def accepts(self, value: object) -> bool:
        if value is None:
            return self.default is None
        return isinstance(value, self.kind if self.holds == "structure" else _ACCEPTS[self.holds])

    @property
    def noun(self) -> str:
        what = self.kind.__name__ if self.holds == "structure" else self.holds
        return _NOUNS.get(what, f"a {what}")


class Number(Struct, frozen=True):
    """One of C++'s arithmetic types. Call it to make a parameter."""

    cpp: str
    dtype: DType | None

    def __call__(self, name: str, default: Any = REQUIRED) -> Parameter:
        is_float = self.dtype is not None and self.dtype.is_float()
        made = Parameter(name, self.cpp, "number" if is_float else "integer", element=self.cpp)
        return made if default is REQUIRED else made.optional(default)

    def each(self, names: str) -> tuple[Parameter, ...]:
        return tuple(map(self, names.split()))


CPP_TYPES = {name: f"{name}_t" for name in DTYPES} | {
    "float16": "half",
    "float32": "float",
    "float64": "double",
    "float8_e4m3fn": "fp8_e4m3fn_t",
    "float8_e5m2": "fp8_e5m2_t",
    "float8_e8m0": "fp8_e8m0_t",
    "hifloat8": "hifloat8_t",
    "int4": "int4b_t",
    "e2m1": "fp4x2_e2m1_t",
    "e1m2": "fp4x2_e1m2_t",
}
"""What C++ calls each element type."""


def _number(name: str) -> Number:
    return Number(CPP_TYPES[name], DTYPES[name])


I8, I16, I32, I64 = (_number(f"int{bits}") for bits in (8, 16, 32, 64))
U8, U16, U32, U64 = (_number(f"uint{bits}") for bits in (8, 16, 32, 64))
HALF, FLOAT = _number("float16"), _number("float32")
BOOL = Number("bool", None)

Element = str | Number


def _spelled(element: Element) -> str:
    return element if isinstance(element, str) else element.cpp


def _tensor(name: str, pattern: str, element: Element, space: Space | None) -> Parameter:
    spelled = _spelled(element)
    return Parameter(name, pattern.format(spelled), "tensor", element=spelled, space=space)


def local(name: str, element: Element = T, space: Space | None = None) -> Parameter:
    """Python does not tell local tensors from global ones: forms that differ only in that must
    share their lowering."""
    return _tensor(name, "const AscendC::LocalTensor<{}>&", element, space)


def in_ub(name: str, element: Element = T) -> Parameter:
    return local(name, element, Space.UB)


def in_gm(name: str, element: Element = T) -> Parameter:
    return _tensor(name, "const AscendC::GlobalTensor<{}>&", element, None)


def pointer(name: str, element: Element = T, space: Space | None = None) -> Parameter:
    return _tensor(name, "{}*", element, space)


def scalar(name: str, element: str = T, *, deduces: bool = False) -> Parameter:
    """A number of an element type. Unless it `deduces` that type, C++ converts it."""
    cpp = element if deduces else f"ascdbg::Same<{element}>"
    return Parameter(name, cpp, "number", element=element)


def choice(name: str, kind: type[IntEnum] | None, cpp: str = "") -> Parameter:
    """An enumeration. `cpp` is its C++ name, where that is not the class's."""
    return Parameter(name, cpp or (kind or IntEnum).__name__, "integer", kind=kind)


def structure(name: str, kind: type, cpp: str = "") -> Parameter:
    """A dataclass, whose fields match those of the C++ struct by name."""
    return Parameter(name, cpp or kind.__name__, "structure", kind=kind)


def array(item: Parameter, length: int | str, *, const: bool = False) -> Parameter:
    """`item name[]`."""
    cpp = f"const {item.cpp}" if const else item.cpp
    return Parameter(item.name, cpp, "list", element=item.element, kind=item, length=length)


def handle(name: str) -> Parameter:
    """One of the library's objects, such as a queue, which C++ holds by number."""
    return Parameter(name, "ascdbg::Handle", "object", default=None)


def text(name: str) -> Parameter:
    """A C string. A form has at most one."""
    return Parameter(name, "const char*", "text")


def dtype_of(element: str = T, name: str = "dtype") -> Parameter:
    """A template's type parameter that the lowering needs, since no tensor brings it."""
    return Parameter(name, "class", "type", element=element)
