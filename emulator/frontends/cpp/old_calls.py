"""Carries out the call that a forwarder in the headers sends."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from emulator.frontends.cpp.api import COMPUTING, SPELLINGS, find
from emulator.frontends.cpp.compiler.symbols import Function, Symbols
from emulator.frontends.cpp.values import Scope, Values
from emulator.library.forms.declaring import Api, snake_case
from emulator.library.refusals import BadArgument, Unsupported
from emulator.machine.dtypes import NARROW_TYPES

RESULT = "result_"

_WITHOUT_EFFECT = {"is_set_mask": 1}
"""Template arguments that a function need not take, at these values."""


def layout(function: Function, symbols: Symbols) -> tuple[list[tuple[str, int, slice]], int]:
    """Each parameter's name, type and bytes in a message, and where the payload begins."""
    parameters, start = [], 0
    for variable in function.variables:
        index, type_ = variable.type, symbols.types[variable.type]
        if variable.name == "this" or type_.kind == "reference":
            index = type_.target
        end = start + symbols.types[index].size
        if variable.is_parameter:
            parameters.append((variable.name, index, slice(start, end)))
        start = end
    return parameters, start


def result_type(function: Function) -> int | None:
    return next((each.type for each in function.variables if each.name == RESULT), None)


class Forwarded:
    """One instantiation of a forwarder, bound to its Python function.

    The function takes the kernel, and then the C++ parameters in order, `this` first. It also gets
    whichever of these it names: `dtype` (the template argument T) and its `bits`,
    any other template argument in
    snake case, the `core_scope`, and the message's `payload`.
    """

    def __init__(self, function: Function, symbols: Symbols, values: Values) -> None:
        self._function, self._values = function, values
        self._layout, self._payload = layout(function, symbols)
        self._name = SPELLINGS.get(f"{function.owner}.{function.name}") or SPELLINGS.get(
            function.name, function.name
        )
        self.api = Api("", "", self._name, "basic", (), "", function.name.startswith("asc_"))
        self.result = result_type(function)
        self._invoke: Callable[[Scope, bytes], Any] | None = None

    def __call__(self, scope: Scope, body: bytes) -> Any:
        if self._invoke is None:
            self._invoke = self._bind()
        return self._invoke(scope, body)

    def _bind(self) -> Callable[[Scope, bytes], Any]:
        target = find(self._function.owner, self._function.name)
        if target is None:
            raise Unsupported(f"`{self._name}`")
        self._refuse_narrow_types()
        signature = inspect.signature(target)
        wanted = signature.parameters
        fixed = self._template_arguments(wanted)
        decoders = [(self._values.decoder(index), part) for _, index, part in self._layout]
        call = _by_position(target, signature, fixed, len(decoders), self._name)
        needs_scope, needs_payload = ("core_scope" in wanted), ("payload" in wanted)
        payload = self._payload
        needs_c_api = self._function.name.startswith("asc_") and "dump" not in self._function.name

        def invoke(scope: Scope, body: bytes) -> Any:
            extra: dict[str, Any] = {"core_scope": scope} if needs_scope else {}
            if needs_payload:
                extra["payload"] = body[payload:]
            if needs_c_api:
                scope.kernel.require("c_api")
            return call(
                scope.kernel, *[decode(body[part], scope) for decode, part in decoders], **extra
            )

        return invoke

    def _refuse_narrow_types(self) -> None:
        """The library would compute on their bytes as on integers."""
        names = {str(self._values.element_type(each.type)) for each in self._function.constants}
        for name in names & NARROW_TYPES.keys():
            if self._function.name in COMPUTING and self._function.name != "Cast":
                raise Unsupported(f"`{self._name}` of `{name}`")

    def _template_arguments(self, wanted: Mapping[str, inspect.Parameter]) -> dict[str, Any]:
        fixed: dict[str, Any] = {}
        needs_dtype = "dtype" in wanted and wanted["dtype"].default is inspect.Parameter.empty
        if needs_dtype and self._function.name.startswith("asc_") and self._layout:
            fixed["dtype"] = self._values.dtype(self._layout[0][1])  # It picks the overload.
        for constant in self._function.constants:
            name = "dtype" if constant.name in ("T", "Element") else snake_case(constant.name)
            if name in wanted and (name == "dtype" or constant.bits is not None):
                is_type = constant.bits is None
                fixed[name] = (
                    self._values.dtype(constant.type)
                    if is_type
                    else self._values.constant(constant)
                )
            elif constant.bits not in (None, _WITHOUT_EFFECT.get(name)):
                raise Unsupported(f"the template argument `{constant.name}` of `{self._name}`")
        return fixed


def _by_position(
    target: Callable[..., Any],
    signature: inspect.Signature,
    fixed: dict[str, Any],
    count: int,
    api: str,
) -> Callable[..., Any]:
    """`target` with its template arguments filled in, wherever in its signature they are."""
    parameters = list(signature.parameters.values())
    free = [p.name for p in parameters if p.name not in fixed and p.kind is p.POSITIONAL_OR_KEYWORD]
    extra = {name: None for name in ("core_scope", "payload") if name in signature.parameters}
    is_interleaved = [p.name for p in parameters[: count + 1]] != free[: count + 1] and len(
        free
    ) > count
    try:
        if is_interleaved:
            signature.bind(**dict.fromkeys(free[: count + 1]), **fixed, **extra)
            return lambda *values, **more: target(
                **dict(zip(free, values, strict=False)), **fixed, **more
            )
        signature.bind(*[None] * (count + 1), **fixed, **extra)
    except TypeError:
        if api.startswith("asc_"):
            raise BadArgument(f"`{api}` has no form with {count} arguments") from None
        raise Unsupported(f"this form of `{api}`") from None
    return partial(target, **fixed) if fixed else target
