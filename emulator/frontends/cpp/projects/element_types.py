"""Stands in for the `DTYPE_*` macros that a test's build leaves out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from emulator.frontends.cpp.projects.includes import Included, read
from emulator.frontends.cpp.projects.operators import HOST, Operator

_TYPES = {
    "DT_FLOAT": "float",
    "DT_FLOAT16": "half",
    "DT_BF16": "bfloat16_t",
    "DT_DOUBLE": "double",
    "DT_BOOL": "bool",
    **{
        f"DT_{sign}INT{bits}": f"{sign.lower()}int{bits}_t"
        for sign in ("", "U")
        for bits in (8, 16, 32, 64)
    },
}
_ARGUMENT = re.compile(
    r'\b(?:In|Out)put\s*\(\s*"(\w+)"\s*\)[^;]*?\.DataType\w*\s*\(\s*(\{[^}]*|\w+)', re.DOTALL
)


class Guess(NamedTuple):
    name: str
    value: str

    @property
    def declaration(self) -> str:
        """No macro, since `#if defined(DTYPE_X)` may switch on code that the test never meant."""
        if self.name.startswith("ORIG_"):
            return f"constexpr int {self.name} = {self.value};\n"
        return f"using {self.name} = {self.value};\n"


def guesses(
    operator: Operator, unit: Included, defines: Mapping[str, str], test: str
) -> list[Guess]:
    """From the operator's first combination of types that best agrees with `defines`, and then
    with the sizes in the test's code."""
    code = re.sub(r"(?m)^[ \t]*#[ \t]*(?:if|elif|undef).*", "", unit.code)
    used = set(re.findall(r"\b(?:ORIG_)?DTYPE_\w+", code))
    given = re.findall(r"(?:define|using|typedef[^;]*|typename|class|constexpr \w+)\s+(\w+)", code)
    missing = used - {*defines, *given}
    table = _table(operator) if missing else {}
    columns = range(max(map(len, table.values()), default=0))
    combinations = [
        {
            name: value
            for argument, types in table.items()
            if (type_ := types[min(column, len(types) - 1)]) in _TYPES
            for name, value in (
                (f"DTYPE_{argument}", _TYPES[type_]),
                (f"ORIG_DTYPE_{argument}", type_),
            )
        }
        for column in columns
    ]

    def fit(types: dict[str, str]) -> tuple[int, int, int]:
        chosen = [type_ for name, type_ in types.items() if name in missing]
        return (
            len(types.items() & defines.items()),
            sum(type_ in defines.values() for type_ in chosen),
            sum(test.count(f"sizeof({type_})") for type_ in chosen),
        )

    best = max(combinations, key=fit, default={})
    return [Guess(name, value) for name, value in best.items() if name in missing]


def _table(operator: Operator) -> dict[str, list[str]]:
    """The types of each input and output, from the operator's definition."""
    table: dict[str, list[str]] = {}
    for file in operator.files(HOST, "*_def.cpp"):
        source = read(file)
        for found in _ARGUMENT.finditer(source.text):
            listed = source.code[found.start(2) : found.end(2)]
            named = re.search(rf"\b{re.escape(listed)}\s*=?\s*\{{[^}}]*", source.code)
            if types := re.findall(r"\bDT_\w+", named[0] if named else listed):
                table.setdefault(found[1].upper(), types)
    return table
