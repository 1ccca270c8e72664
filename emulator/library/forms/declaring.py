"""Declares a name of the API with its forms. Every front end is made from these declarations."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Literal

from msgspec import Struct, structs

from emulator.isa.overlap import Overlap
from emulator.isa.sync import BarrierAll
from emulator.library.forms.parameters import Number, Parameter
from emulator.library.forms.types import EVERYWHERE, Archs, Types, having
from emulator.library.issuer import Issuer
from emulator.machine.sites import Role

Lowering = Callable[..., Any]
Core = Literal["", "vector", "cube"]
Header = Literal["builtin", "basic", "c_api"]
Effect = Literal[
    "", "read", "write", "atomic", "copy", "signal", "synchronise", "invalidate", "print", "clock",
    "new_tensor", "own_tensor",
]  # fmt: skip
"""`own_tensor` gives a tensor of the queue or buffer that it is called on."""

_BARRIER_ALL = BarrierAll()


class Form(Struct, frozen=True, eq=False):
    """One overload."""

    lower: Lowering
    """Takes an `Issuer`, then each parameter and each valued template parameter by name."""
    parameters: tuple[Parameter, ...] = ()
    templates: tuple[str | Parameter, ...] = ()
    """Text is an element type such as `T`, or C++ that carries no value."""
    returns: Number | str | None = None
    types: Types | None = None
    on: Archs = EVERYWHERE
    reserve: Archs = frozenset()
    """Where it works in the library's part of UB's top, which a compiler option takes away."""
    core: Core = ""
    """The kind of core that a kernel needs if it has this call."""
    direct: bool = False
    """The lowering takes the `Kernel` and is not planned: it needs addresses, sizes or state."""
    reads: bool = False
    """The result is read from memory or from a register that a pipe writes."""
    effect: Effect = ""
    """What it does in a loop that may be waiting. Without one it computes."""
    overlap: Overlap = Overlap.BY_REPEAT
    """Its page's rule. The general one holds only for vector instructions with repeats."""
    cpp: bool = True
    python: tuple[Parameter, ...] | bool = True
    """Python's parameters, unless they are the C++ ones followed by the valued templates."""
    python_returns: Number | None = None
    """Where pyasc's result has another type."""

    @property
    def valued_templates(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.templates if isinstance(each, Parameter))

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        listed = (*self.parameters, *self.valued_templates)
        return tuple(each for each in listed if each.use != "output")

    @property
    def outputs(self) -> tuple[Parameter, ...]:
        return tuple(each for each in self.parameters if each.use == "output")

    @property
    def python_parameters(self) -> tuple[Parameter, ...]:
        return self.python if isinstance(self.python, tuple) else self.inputs

    def exists_on(self, arch: str) -> bool:
        return arch in self.on and (self.types is None or bool(self.types.on(arch)))

    def but(self, **changes: Any) -> Form:
        return structs.replace(self, **changes)

    def _shape(self) -> tuple[object, ...]:
        """Equal for two forms between which C++ could not choose."""
        listed = ("" if p.holds == "integer" else (p.cpp, p.length) for p in self.parameters)
        return self.cpp, len(self.templates), *listed


class Api(Struct, frozen=True, eq=False):
    name: str
    """Its qualified name in C++, as `AscendC::Mutex::Lock`."""
    python: str
    """Its full name in Python, as `asc.Mutex.lock`; empty if it has none."""
    spelling: str
    """What findings call it in a C++ program."""
    header: Header
    forms: tuple[Form, ...]
    role: Role
    raw: bool
    """The compiler does not synchronise it."""

    def forms_for(self, arch: str) -> list[Form]:
        """The product's own forms, then those of others that a call can be told apart from."""
        chosen = [form for form in self.forms if arch in form.on]
        for form in self.forms:
            if arch not in form.on and all(
                other.on == form.on or other._shape() != form._shape() for other in chosen
            ):
                chosen.append(form)
        return chosen


DECLARED = "__apis__"
"""The global in which a module has those that it declares."""


def _declare(api: Api) -> None:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    frame.f_globals.setdefault(DECLARED, []).append(api)


def form(lower: Lowering, *parameters: Parameter, **options: Any) -> Form:
    """`options` are the other fields of `Form`."""
    return Form(lower, parameters, **options)


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


Forms = Form | Iterable[Form]
_BLANK = Form(print)


def _flat(forms: Iterable[Forms], shared: dict[str, Any]) -> tuple[Form, ...]:
    """`shared` fills the fields that a form leaves at their defaults."""
    listed = chain.from_iterable([each] if isinstance(each, Form) else each for each in forms)
    if not shared:
        return tuple(listed)
    fillings = [(name, value, getattr(_BLANK, name)) for name, value in shared.items()]
    return tuple(
        structs.replace(
            one, **{n: value for n, value, blank in fillings if getattr(one, n) == blank}
        )
        for one in listed
    )


def api(name: str, *forms: Forms, py: bool | str = False, role: Role = "", **shared: Any) -> None:
    """A name in the namespace AscendC. With `py`, Python has it too: in snake case, or as given."""
    scope, _, last = name.rpartition("::")
    python = py if isinstance(py, str) else ".".join(filter(None, (scope, snake_case(last))))
    python = f"asc.{python}" if py else ""
    listed = _flat(forms, shared)
    _declare(Api(f"AscendC::{name}", python, last, "basic", listed, role, False))


def c_api(name: str, *forms: Forms, synced: bool = False, role: Role = "", **shared: Any) -> None:
    """A name of the C API. If `synced`, it has a twin `NAME_sync` that ends with a barrier."""
    products = having("c_api")
    listed = tuple(each.but(on=each.on & products) for each in _flat(forms, shared))
    _declare(Api(name, f"asc.c_api.{name}", name, "c_api", listed, role, True))
    if synced:
        c_api(f"{name}_sync", (each.but(lower=_then_barrier(each.lower)) for each in listed))


def _then_barrier(lower: Lowering) -> Lowering:
    def synchronised(kernel: Issuer, **arguments: Any) -> None:
        lower(kernel, **arguments)
        kernel.issue(_BARRIER_ALL)

    return synchronised


def builtin(name: str, *forms: Forms, role: Role = "", **shared: Any) -> None:
    """A function that the vendor's compiler provides without any header."""
    _declare(Api(name, "", name, "builtin", _flat(forms, shared), role, False))


def internal(
    name: str, *forms: Forms, spelling: str = "", raw: bool = False, **shared: Any
) -> None:
    """What the classes in our headers call, as `ascdbg::calls::NAME`."""
    listed = _flat(forms, shared)
    _declare(Api(f"ascdbg::calls::{name}", "", spelling or name, "builtin", listed, "", raw))
