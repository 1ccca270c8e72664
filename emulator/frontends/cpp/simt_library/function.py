"""One function of SIMT's library, and its text in C++."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

SHORT_FLOATS = (("half", "half2", "half"), ("bfloat16_t", "bfloat16x2_t", "bfloat16"))
"""Each 16-bit float, its pair, and how names spell it."""


class Function(NamedTuple):
    result: str
    name: str
    parameters: str
    value: str
    """An expression, in which `$` stands for the namespace of the helpers in ascdbg/simt/."""
    templates: str = "int = 0"
    """As a template, it yields to a function of the same name that a program defines."""
    hides: bool = False
    """It is chosen over the C library's function of the same name and type."""

    def cpp(self) -> str:
        signature = f"{self.result} {self.name}({self.parameters})"
        if self.hides:
            signature += ' __attribute__((enable_if(true, "")))'
        head = f"template <{self.templates}>" if self.templates and not self.hides else "inline"
        return f"{head} {signature} {{ return {self.value.replace('$', '::ascdbg::simt::')}; }}"


def rows(table: str, templates: str = "int = 0") -> Iterator[Function]:
    """Each line is `RESULT NAME(PARAMETERS) = VALUE`."""
    for result, name, parameters, value in re.findall(r"(\S.*?) (\w+)\((.*?)\) = (.+)", table):
        yield Function(result, name, parameters, value, templates)


def arguments(parameters: str) -> str:
    """What passes `parameters` on."""
    return ", ".join(re.findall(r"(\w+)(?: = \w+)?(?:,|$)", parameters))


def in_threads_only(function: Function) -> Iterator[Function]:
    """Outside a thread, the name keeps its meaning in the C library."""
    original = f"ascdbg_c_{function.name}"
    given = arguments(function.parameters)
    yield function._replace(name=original, value=f"::{function.name}({given})", templates="")
    value = f"$in_thread() ? ({function.result})({function.value}) : {original}({given})"
    yield function._replace(value=value, hides=True)
