"""Writes the C++ declaration of every form. Each body sends the form's number and its variables.

The emulator knows their types from the debug information. Arrays and template arguments are first
copied into variables named with a trailing underscore, so that their values are sent too.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import count

from emulator.library.api import FAMILIES, family
from emulator.library.forms.declaring import Api, Form
from emulator.library.forms.parameters import CPP_TYPES, ELEMENTS, Parameter, R, T

FORM, RESULT = "form_", "result_"
OUTPUT = "output_"
"""Begins the name of a parameter that only takes a result, and so may come unset."""
MOST_ITEMS = 8
"""Of an array whose length is another parameter."""

ELEMENT_ACCESSES = ("ascdbg::calls::GetValue", "ascdbg::calls::SetValue")
"""The child may serve these itself, so their values go as bytes: see compiler/windows.h."""

_CLASSES = ("AscendC::Mutex",)
"""Scopes that are classes of static functions. Any other is a namespace."""
_ELEMENT = re.compile(rf"\b({'|'.join(ELEMENTS)})\b")


def _forms_in(module: str, arch: str) -> list[tuple[Api, Form]]:
    return [(api, form) for api in family(module) for form in api.forms_for(arch) if form.cpp]


class NumberedForms:
    """A form's number names its family too, so that a run imports only those that it calls."""

    def __init__(self, arch: str) -> None:
        self._forms_in = cache(partial(_forms_in, arch=arch))

    def __getitem__(self, number: int) -> tuple[Api, Form]:
        place, first = divmod(number, len(FAMILIES))
        return self._forms_in(FAMILIES[first])[place]

    def items(self) -> Iterator[tuple[int, tuple[Api, Form]]]:
        for first, module in enumerate(FAMILIES):
            yield from zip(count(first, len(FAMILIES)), self._forms_in(module))


def headers(arch: str) -> dict[str, str]:
    """The text of each generated header, by the name under which ours include it."""
    scopes: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for number, (api, form) in NumberedForms(arch).items():
        scopes[api.header][api.name.rpartition("::")[0]] += _definitions(api, form, number, arch)
    return {
        f"ascdbg/generated/{header}.h": "".join(
            ["#pragma once\n", *(_in_scope(scope, lines) for scope, lines in contents.items())]
        )
        for header, contents in scopes.items()
    }


def _in_scope(scope: str, lines: list[str]) -> str:
    text = "".join(f"{line}\n" for line in lines)
    if scope in _CLASSES:
        scope, _, name = scope.rpartition("::")
        text = f"struct {name} {{\n{text}}};\n"
    return f"namespace {scope} {{\n{text}}}\n" if scope else text


def _definitions(api: Api, form: Form, number: int, arch: str) -> Iterator[str]:
    """One template; or for the C API, an overload for each element type."""
    scope, _, name = api.name.rpartition("::")
    words = [f'__attribute__((annotate("ascdbg {form.core}")))'] if form.core else []
    words += ["static" if scope in _CLASSES else "inline", _result_type(form)]
    listed = (p.named(OUTPUT + p.name) if p.use == "output" else p for p in form.parameters)
    declarators, templates = ", ".join(map(_declarator, listed)), form.templates
    if templates and declarators and arch not in form.on:
        # A program may define what its product lacks. With an empty pack, ours ranks below that.
        declarators += ", None_..."
        templates += ("class... None_", "std::enable_if_t<!sizeof...(None_), int> = 0")
    body = " ".join(_body(api, form, number))
    function = f"{' '.join(words)} {name}({declarators}) {{ {body} }}"
    if templates:
        yield f"template <{', '.join(map(_template, templates))}> {function}"
        return
    pieces = _ELEMENT.split(function)
    for types in _overloads(form):
        free = dict.fromkeys(each for each in pieces[1::2] if each not in types)
        head = f"template <{', '.join(map(_template, free))}> " if free else ""
        yield head + "".join([types.get(piece, piece) for piece in pieces])


def _overloads(form: Form) -> list[dict[str, str]]:
    if form.types is None:
        return [{}]
    return [{T: CPP_TYPES[source], R: CPP_TYPES[result]} for source, result in form.types.anywhere]


def _result_type(form: Form) -> str:
    if isinstance(form.returns, str):
        return f"std::remove_cv_t<{form.returns}>" if form.returns in ELEMENTS else form.returns
    return form.returns.cpp if form.returns else "void"


def _template(entry: str | Parameter) -> str:
    if isinstance(entry, str):
        return f"class {entry}" if entry in ELEMENTS else entry
    return _declarator(entry.named(entry.element) if entry.holds == "type" else entry)


def _declarator(parameter: Parameter) -> str:
    cpp, name, length = parameter.cpp, parameter.name, parameter.length
    if length and cpp.endswith("&"):
        return f"{cpp[:-1]} (&{name})[{length}]"
    if length:
        return f"{cpp} {name}[]"
    return f"{cpp} {name} = {parameter.cpp_default}" if parameter.cpp_default else f"{cpp} {name}"


def _copy(parameter: Parameter) -> str:
    name, length = parameter.name, parameter.length
    if isinstance(length, str):
        return f"ascdbg::List<{parameter.kind.cpp}, {MOST_ITEMS}> {name}_({name}, {length});"
    return f"ascdbg::List<{parameter.kind.cpp}, {length}> {name}_({name});"


def _body(api: Api, form: Form, number: int) -> Iterator[str]:
    yield f"uint16_t {FORM}{{{number}}};"
    for each in form.valued_templates:
        if each.holds == "type":
            yield f"{each.element}* {each.name}_ = nullptr;"
        else:
            yield f"auto {each.name}_ = {each.name};"
    payload = "&ascdbg_element_access, 0" if api.name in ELEMENT_ACCESSES else "nullptr, 0"
    for each in form.inputs:
        if each.length and not each.cpp.endswith("&"):
            yield _copy(each)
        elif each.holds == "text":
            payload = f"{each.name}, __builtin_strlen({each.name})"
    if form.outputs:
        members = (
            f"{p.cpp} {p.name}[{p.length}];" if p.length else f"{p.cpp[:-1]} {p.name};"
            for p in form.outputs
        )
        yield f"struct {{ {' '.join(members)} }} {RESULT}{{}};"
    elif form.returns:
        yield f"{_result_type(form)} {RESULT}{{}};"
    answer = f"&{RESULT}, sizeof {RESULT}" if form.outputs or form.returns else "nullptr, 0"
    yield f"::ascdbg_forward({answer}, {payload});"
    for each in form.outputs:
        source = f"{RESULT}.{each.name}"
        if each.length:
            yield f"__builtin_memcpy({OUTPUT}{each.name}, {source}, sizeof {source});"
        else:
            yield f"{OUTPUT}{each.name} = {source};"
    if form.returns:
        yield f"return {RESULT};"
