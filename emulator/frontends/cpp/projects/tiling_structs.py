"""Makes the structs that the vendor's build generates from an operator's host code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from emulator.frontends.cpp.compiler.headers import INCLUDE
from emulator.frontends.cpp.compiler.libraries import HCCL_NAME
from emulator.frontends.cpp.projects.includes import Included
from emulator.frontends.cpp.projects.operators import HOST, KERNEL, Operator, is_for_950

_STRUCT = re.compile(r"\bBEGIN_TILING_DATA_DEF\s*\(\s*(\w+)\s*\)(.*?)\bEND_TILING_DATA_DEF", re.S)
_FIELD = re.compile(r"\bTILING_DATA_FIELD_DEF(_ARR|_STRUCT)?\s*\(((?:[^()]|\([^()]*\))*)\)")
_REGISTERED = re.compile(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)\s*,\s*(\w+)")
_CONSTANT = re.compile(
    r"\bconst(?:expr)?\s[\w: \t]*?\b(\w+)\s*=\s*([^;{}]+);|#[ \t]*define[ \t]+(\w+)[ \t]+(\S.*)"
)
_DEFINED = re.compile(
    r"\b(?:struct|class)\s+(?:\w+\s*\(+\w+\)+\s*)?(\w+)\s*[{:]|\busing\s+(\w+)\s*="
    r"|(?:\}|\btypedef\s[\w\s:]*\s)\s*(\w+)\s*;"
)
_CLASS = re.compile(r"\bstruct\s+(\w+)\s*[{:]")
_NAME = re.compile(r"(?:\w+::)*\b([A-Za-z_]\w*)")


def tiling_structs(operator: Operator, unit: Included, is_950: bool) -> str:
    """Those that a unit names and does not define, and the default one for `GET_TILING_DATA`.
    An operator that borrows another's kernel may borrow its struct too."""
    folders = dict.fromkeys(file.parent for file in unit.sources if KERNEL in file.parts)
    files = [
        file
        for each in dict.fromkeys([operator, *map(Operator.holding, folders)])
        for pattern in ("*.h", "*tiling*.cpp")
        for file in each.files(HOST, pattern)
    ]
    files.sort(key=lambda file: is_for_950(file) != is_950)
    host = _HostCode(Included(operator, files, [operator.top]).code, unit)
    default = host.default(operator.name) if _needs_default(unit) else None
    names = sorted(unit.words.intersection(host.bodies) | {default or ""})
    lines = [line for name in names for line in host.definition(name)]
    if default:
        lines += host.declaration(default)
        # It is a macro if the kernel registers a struct of its own.
        lines += ["#ifndef DefaultTiling_", f"using DefaultTiling_ = {default};", "#endif"]
    return "".join(f"{line}\n" for line in lines)


def _needs_default(unit: Included) -> bool:
    return "GET_TILING_DATA" in unit.words and not re.search(
        r"#[ \t]*define[ \t]+GET_TILING_DATA\(", unit.code
    )


@cache
def _own_words() -> set[str]:
    texts = (file.read_text("utf-8") for file in INCLUDE.rglob("*.h"))
    return {word for text in texts for word in re.findall(r"\w+", text)}


class _HostCode:
    def __init__(self, code: str, unit: Included) -> None:
        self.bodies = dict(reversed(_STRUCT.findall(code)))
        self._registered = _REGISTERED.findall(code)
        self._constants = {
            name or macro: value or text
            for name, value, macro, text in reversed(_CONSTANT.findall(code))
        }
        self._classes = set(_CLASS.findall(unit.code))
        self._late: set[str] = set()
        """The structs that wait for the type of a member."""
        self._defined = {"".join(names) for names in _DEFINED.findall(unit.code)}

    def default(self, operator: str) -> str | None:
        """It is registered under the operator's type. Others add a tiling key, or `Op`."""
        exact = [each for each in self._registered if each[0].lower() == operator.replace("_", "")]
        plain = [each for each in self._registered if not re.search(r"_\d+$|Op$", each[0])]
        return next((struct for _, struct in (*exact, *plain)), None)

    def definition(self, name: str) -> Iterator[str]:
        """With those of its members before it. Each comes only once."""
        if name in self._defined or name not in self.bodies:
            return
        self._defined.add(name)
        fields = []
        for kind, arguments in _FIELD.findall(self.bodies[name]):
            type_, *counts, field = (argument.strip() for argument in arguments.split(","))
            if kind == "_STRUCT":
                type_ = type_.rpartition("::")[2]
                yield from self.definition(type_)
                if type_ in self._late or self._is_missing(type_):
                    yield from self.declaration(type_)
                    self._late.add(name)
                    type_ = f"std::enable_if_t<is_used, {type_}>"
                type_ = f"alignas(8) {type_}"
            lengths = "".join(f"[{self._spelled_out(count, frozenset())}]" for count in counts)
            fields.append(f"    {type_} {field}{lengths};")
        if name in self._late:  # A template needs its members' types only where it is used.
            yield from (f"template <bool is_used> struct alignas(8) {name}_ {{", *fields, "};")
            yield f"using {name} = {name}_<true>;"
        else:
            yield from (f"struct alignas(8) {name} {{", *fields, "};")

    def _is_missing(self, name: str) -> bool:
        """Whether a member's type comes only with the unit, or never. HCCL's give `unsupported`."""
        is_absent = name not in self._defined and not HCCL_NAME.fullmatch(name)
        return (name in self._classes or is_absent) and name not in _own_words()

    def declaration(self, name: str) -> list[str]:
        return [] if name in self._late else [f"struct {name};"]

    def _spelled_out(self, expression: str, around: frozenset[str]) -> str:
        """Without the host's constants, which the kernel cannot see."""

        def value(found: re.Match[str]) -> str:
            name = found[1]
            if name not in self._constants or name in around:
                return found[0]
            return f"({self._spelled_out(self._constants[name].strip(), around | {name})})"

        return _NAME.sub(value, expression)
