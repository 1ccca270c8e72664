"""Writes the C++ of every call of a register function, and reads what such a call says of itself.

A body passes the runtime the addresses of its arguments, and a table of constants: its own
number, the type of each argument, and its template's arguments.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from emulator.library.refusals import BadArgument
from emulator.library.register.calls import all_calls
from emulator.library.register.declaring import (
    ELEMENTS,
    ENUMERATIONS,
    GENERATED,
    KINDS,
    NAMESPACE,
    Argument,
    Call,
)
from emulator.machine.dtypes import UINT8

RESULT = "result"

_SIGNATURE = re.compile(r"(?:<(.*)>\s+)?([\w:]+)\((.*)\)")
_SEPARATOR = re.compile(r",(?![^<(]*[>)])")
_DECLARATOR = re.compile(r"\s*(.*?)\s*(\w+)\s*(?:=.*)?")

numbered_calls = cache(all_calls)


def _declarators(listed: str | None) -> list[tuple[str, str]]:
    """The type and the name of each."""
    found = (_DECLARATOR.fullmatch(each) for each in _SEPARATOR.split(listed or ""))
    return [(each[1], each[2]) for each in found if each]


class _Signature:
    def __init__(self, call: Call) -> None:
        found = _SIGNATURE.fullmatch(call.signature)
        assert found, call.signature
        self.templates, self.returns, self.parameters = found.groups()
        self.arguments = _declarators(self.parameters)
        if self.returns != "void":
            self.arguments.append((self.returns, RESULT))
        self.types: list[str] = []
        self.constants: dict[str, tuple[str, str]] = {}
        """By name, the type and the expression."""
        for type_, name in _declarators(self.templates):
            if type_ in ("class", "typename"):
                self.types.append(name)
            elif "RegTrait" in type_:
                self.constants[name] = "int", f"{name}.REG_NUM"
            elif re.fullmatch(r"(?!auto$)[\w:]+", type_) and "enable_if" not in type_:
                self.constants[name] = type_, name
        for name, text in call.constants.items():
            type_, _, expression = text.partition(" ")
            self.constants[name] = type_, expression


def headers() -> dict[str, str]:
    """The text of each generated header, by the name under which ours include it."""
    scopes = defaultdict[str, list[str]](list)
    for number, call in enumerate(numbered_calls()):
        scopes[call.name.rpartition("::")[0]].append(_definition(call, number))
    enumerations = [
        f"enum class {each.__name__} {{"
        f" {', '.join(f'{name} = {value:d}' for name, value in each.__members__.items())} }};"
        for each in sorted(GENERATED, key=lambda each: each.__name__)
    ]
    calls = (line for scope, lines in scopes.items() for line in _in_scope(scope, lines))
    texts = {
        "reg_enums": [*_in_scope(NAMESPACE, enumerations), *_in_scope("ascdbg", _elements())],
        "reg": [*calls],
    }
    return {
        f"ascdbg/generated/{name}.h": "\n".join(["#pragma once", *lines, ""])
        for name, lines in texts.items()
    }


def _in_scope(scope: str, lines: list[str]) -> list[str]:
    return [f"namespace {scope} {{", *lines, "}"] if scope else lines


def _elements() -> list[str]:
    """Each type's number, from 1. Any other integer goes by its size and its sign."""
    lines = ["template <class T> constexpr int64_t element_number() {"]
    for number, name in enumerate(ELEMENTS, 1):
        lines.append(f"if (std::is_same_v<T, {name}>) return {number};")
    lines.append("if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {")
    for number, name in enumerate(ELEMENTS, 1):
        if re.fullmatch(r"u?int\d+_t", name):
            is_alike = f"sizeof(T) == sizeof({name}) && std::is_unsigned_v<T> == {name[0] == 'u':d}"
            lines.append(f"if ({is_alike}) return {number};")
    return [*lines, "}", "return 0;", "}"]


def _definition(call: Call, number: int) -> str:
    signature = _Signature(call)
    head = f"template <{signature.templates}> " if signature.templates else ""
    return (
        f"{head}__attribute__((nodebug)) inline {signature.returns}"
        f" {call.spelling}({signature.parameters}) noexcept"
        f" {{ {' '.join(_body(call, number, signature))} }}"
    )


def _body(call: Call, number: int, signature: _Signature) -> Iterator[str]:
    returns = signature.returns != "void"
    if returns:
        yield f"{signature.returns} {RESULT};"
    about = [
        str(number),
        *(f"::ascdbg::about<decltype({name})>" for _, name in signature.arguments),
        *(f"::ascdbg::about<{name}>" for name in signature.types),
        *(f"int64_t({expression})" for _, expression in signature.constants.values()),
    ]
    yield f"static constexpr int64_t about_[] = {{{len(about)}, {', '.join(about)}}};"
    if call.at:
        yield f"auto at_ = {call.at};"
    places = [
        "&at_" if call.at and "*" in type_ else f"&{name}" for type_, name in signature.arguments
    ]
    yield f"::ascdbg_record({', '.join(['about_', str(len(places)), *places])}); {call.after}"
    if returns:
        yield f"return {RESULT};"


def arguments_of(call: Call, about: Sequence[int]) -> dict[str, Any]:
    """By name, from the table after the call's number."""
    signature, numbers = _Signature(call), iter(about)
    given: dict[str, Any] = {
        name: argument_of(next(numbers), place)
        for place, (_, name) in enumerate(signature.arguments)
    }
    given |= {name: argument_of(next(numbers), -1) for name in signature.types}
    for name, (type_, _) in signature.constants.items():
        given[name] = _constant(type_.rpartition("::")[2], next(numbers))
    return given


def argument_of(code: int, place: int) -> Argument:
    element = ["", *ELEMENTS][code >> 8]
    return Argument(KINDS[code & 15], ELEMENTS.get(element, UINT8), element, code >> 4 & 15, place)


def _constant(type_: str, value: int) -> Any:
    try:
        return ENUMERATIONS.get(type_, bool if type_ == "bool" else int)(value)
    except ValueError:
        raise BadArgument(f"`{type_}` has no member with the number {value}") from None
