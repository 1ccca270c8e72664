"""Carries out the call that a generated declaration sends; see declarations.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from emulator.frontends.cpp.compiler.symbols import Function, Symbols, Variable
from emulator.frontends.cpp.declarations import ELEMENT_ACCESSES, FORM, RESULT, NumberedForms
from emulator.frontends.cpp.structures import structures_of
from emulator.frontends.cpp.values import Decoder, Scope, Values
from emulator.library.forms.calling import Caller
from emulator.library.forms.parameters import Parameter
from emulator.library.kernel import Kernel
from emulator.library.refusals import Unsupported
from emulator.machine.profiles import Space

MOST_DECODED = 1024
_GM = Space.GM


def layout(function: Function, symbols: Symbols) -> tuple[list[tuple[Variable, int, slice]], int]:
    """Each variable with its type and its bytes in a message, and where the payload begins."""
    variables, start = [], 0
    for variable in function.variables:
        index, type_ = variable.type, symbols.types[variable.type]
        if variable.name == "this" or type_.kind == "reference":
            index = type_.target
        end = start + symbols.types[index].size
        variables.append((variable, index, slice(start, end)))
        start = end
    return variables, start


def result_type(function: Function) -> int | None:
    return next((each.type for each in function.variables if each.name == RESULT), None)


class Forwarded:
    """One instantiation of a form. `body` is any message that it sent."""

    def __init__(
        self, function: Function, body: bytes, values: Values, forms: NumberedForms
    ) -> None:
        self._values = values
        variables, self._payload = layout(function, values.symbols)
        self._layout = {variable.name: (index, part) for variable, index, part in variables}
        if FORM not in self._layout:
            raise Unsupported("calling the host's runtime from a kernel")
        self.api, self.form = forms[int.from_bytes(body[self._layout[FORM][1]], "little")]
        self.result, self._structures = result_type(function), structures_of(self.form)
        self._decoders: list[tuple[Decoder, slice, bool]] = []
        """For each argument; the last says whether its value may serve again."""
        self._call: Callable[[Kernel, Sequence[Any]], Any] | None = None

    def __call__(self, scope: Scope, body: bytes) -> Any:
        """A loop sends the same bytes again and again, except for its places in GM."""
        call, decoded = self._call or self._bind(scope, body), scope.addresses.decoded
        if (values := decoded.get((self, body))) is not None:
            return call(scope.kernel, values)
        if len(decoded) >= MOST_DECODED:
            decoded.clear()
        values, all_kept = [], True
        for decode, part, may_keep in self._decoders:
            if (value := decoded.get(key := (decode, body[part]))) is None:
                value = decode(key[1], scope)
                if may_keep and getattr(value, "space", None) is not _GM:
                    decoded[key] = value
                else:
                    all_kept = False
            values.append(value)
        if all_kept:
            decoded[self, body] = values
        return call(scope.kernel, values)

    def structures(self, scope: Scope, body: bytes, *kinds: type) -> list[Any]:
        """The call's argument of each of these kinds, be it a template's or a parameter."""
        taken = [*self.form.valued_templates, *self.form.parameters]
        decoders = [self._decoder(each) for each in taken if each.use == "passed"]
        values = {type(one): one for one in (read(body[part], scope) for read, part in decoders)}
        return [values[kind] for kind in kinds]

    def _bind(self, scope: Scope, body: bytes) -> Callable[[Kernel, Sequence[Any]], Any]:
        form = self.form
        fixed = {}
        for template in form.valued_templates:
            if template.use != "ignored":
                decode, part = self._decoder(template)
                fixed[template.name] = decode(body[part], scope)
        given = [each for each in form.parameters if each.use in ("passed", "unsupported")]
        caller = Caller(self.api, form, given, fixed)
        # A direct lowering may keep a structure, and change it.
        self._decoders = [
            (*self._decoder(each), not caller.is_direct or each.holds in ("tensor", "integer"))
            for each in given
        ]
        self._call = caller.call
        return caller.call

    def _decoder(self, parameter: Parameter) -> tuple[Decoder, slice]:
        if parameter.holds == "text":
            return lambda data, _: data.decode(errors="replace"), slice(self._payload, None)
        index, part = self._layout.get(f"{parameter.name}_") or self._layout[parameter.name]
        if parameter.holds == "number" and self.api.name in ELEMENT_ACCESSES:
            return lambda data, _: data, part
        if parameter.holds == "type":
            return lambda *_: self._values.dtype(self._values.types[index].target), part
        return self._values.decoder(index, parameter.nullable, self._structures), part
