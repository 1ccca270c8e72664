"""Makes the Python function of a declared name, which picks the form that fits its arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from msgspec import structs

from emulator.frontends.pyasc.calls import api, as_read
from emulator.frontends.pyasc.scalars import Scalar, at_run_time
from emulator.library.forms.calling import Caller, wrong_kind
from emulator.library.forms.declaring import Api, Form
from emulator.library.forms.parameters import CPP_TYPES, ELEMENTS, REQUIRED, Number, Parameter
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DTYPES, DType

Bound = Callable[[Kernel, Sequence[Any]], Any]
"""Takes a call's positional arguments, then the values of its keywords."""
TypeFinder = Callable[[Sequence[Any]], DType | None]
"""Takes the same, and gives the type of a result."""

_DTYPES = {cpp: DTYPES[name] for name, cpp in CPP_TYPES.items() if name in DTYPES}


def function_of(declared: Api) -> Callable[..., Any]:
    name = declared.python.removeprefix("asc.").removeprefix("c_api.")
    function = api(
        partial(_choose, declared, name), name, raw=declared.raw, role=declared.role, chooses=True
    )
    first = declared.forms[0].python_parameters
    deduces = first and first[0].holds == "number" and first[0].cpp in ELEMENTS
    return _deducing(function, first[0].name) if deduces else function


def _deducing(function: Callable[..., Any], first: str) -> Callable[..., Any]:
    """As in C++, the first argument's own type is the call's element type."""

    def call(*values: Any, **named: Any) -> Any:
        value = at_run_time(values[0] if values else named.get(first))
        if isinstance(value, Scalar) and not any(isinstance(each, DType) for each in values):
            named.setdefault("dtype", value.dtype)
        return function(*values, **named)

    call.__name__ = function.__name__
    return call


def _arranged(form: Form, positional: int, keywords: list[str]) -> list[Parameter] | None:
    """The parameter that each argument would go to; None if the form cannot take them."""
    parameters = form.python_parameters
    rest = {each.name: each for each in parameters[positional:]}
    required = {name for name, each in rest.items() if each.default is REQUIRED}
    if positional > len(parameters) or not required <= set(keywords) <= rest.keys():
        return None
    return [*parameters[:positional], *(rest[keyword] for keyword in keywords)]


def _choose(
    declared: Api, name: str, kernel: Kernel, values: Sequence[Any], keywords: list[str]
) -> tuple[Bound, list[str]]:
    forms = [form for form in declared.forms_for(kernel.profile.name) if form.python is not False]
    closest: list[tuple[Parameter, Any]] = []
    for form in forms:
        given = _arranged(form, len(values) - len(keywords), keywords)
        if given is None:
            continue
        misfits = [
            (p, value) for p, value in zip(given, values, strict=True) if not p.accepts(value)
        ]
        if not misfits:
            return _bound(declared, form, given, values), [each.name for each in given]
        closest = min(closest or misfits, misfits, key=len)
    if closest:
        parameter, value = closest[0]
        raise wrong_kind(parameter.name, parameter.noun, value)
    signatures = dict.fromkeys(_signature(form) for form in forms)
    raise BadArgument(f"`{name}` takes {' or '.join(signatures)}")


def _signature(form: Form) -> str:
    names = (
        f"`{p.name}`" if p.default is REQUIRED else f"[`{p.name}`]" for p in form.python_parameters
    )
    return f"({', '.join(names)})"


def _bound(declared: Api, form: Form, given: list[Parameter], values: Sequence[Any]) -> Bound:
    names = {each.name for each in given}
    left_out = (p for p in form.python_parameters if p.name not in names and p.use == "passed")
    given = [
        structs.replace(each, holds="object") if value is None else each
        for each, value in zip(given, values, strict=True)
    ]
    caller = Caller(declared, form, given, {each.name: each.default for each in left_out})
    if form.returns is None and not form.outputs:
        return caller.call
    returns = form.python_returns or form.returns
    elements = [returns.cpp if isinstance(returns, Number) else returns] if returns else []
    elements += [each.element for each in form.outputs]
    return _with_result(caller, [_type_finder(each, given, values) for each in elements])


def _type_finder(element: str, given: list[Parameter], example: Sequence[Any]) -> TypeFinder:
    """For calls whose arguments have the classes of `example`'s."""
    for position, (parameter, value) in enumerate(zip(given, example, strict=True)):
        if element in ELEMENTS and parameter.element == element:
            if isinstance(value, DType):
                return itemgetter(position)
            if isinstance(value, Tensor):
                return lambda values: values[position].dtype
    return lambda _: _DTYPES.get(element)


def _with_result(caller: Caller, finders: list[TypeFinder]) -> Bound:
    """Numbers come back as run-time scalars, and so does what C++ gets through parameters."""
    call, reads, type_in = caller.call, caller.form.reads, finders[0]

    def with_result(kernel: Kernel, values: Sequence[Any]) -> Any:
        dtype = type_in(values)
        if reads and dtype:
            return as_read(kernel, call(kernel, values), dtype)
        if len(finders) == 1:
            return _typed(kernel, call(kernel, values), dtype)
        dtypes = [find(values) for find in finders]
        return tuple(map(partial(_typed, kernel), call(kernel, values), dtypes))

    return with_result


def _typed(kernel: Kernel, value: Any, dtype: DType | None) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_typed(kernel, each, dtype) for each in value)
    return Scalar(value, dtype, kernel.origins) if dtype else value
