"""C++ types, as expressions see them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ascdbg.debugger.errors import CommandError
from emulator.machine.dtypes import DTYPES, DType

_SHORT_FLOATS = {
    "bfloat16_t": "bfloat16",
    "fp8_e4m3fn_t": "float8_e4m3fn",
    "fp8_e5m2_t": "float8_e5m2",
}
_DTYPE_KINDS = {"signed": "int", "unsigned": "uint", "bool": "uint", "float": "float"}


class Member(NamedTuple):
    name: str
    type: Type
    bit_offset: int
    bit_size: int = 0


@dataclass(eq=False)
class Type:
    """A `DeclaredType` whose references are resolved. Three more kinds exist: `tensor`; `elements`,
    for slices and whatever else computes as in NumPy; and `unknown`, where the value must tell."""

    kind: str
    name: str = ""
    size: int = 0
    target: Type = None  # type: ignore[assignment]
    count: int = 0
    keyword: str = ""
    members: list[Member] = field(default_factory=list)
    scope: int | None = None
    parameters: Sequence[str] = ()
    registers: int = 0
    """A `tensor` may be this many vector registers. A mask has elements of type void."""

    @property
    def bare(self) -> Type:
        """Without typedefs, `const` and `&`."""
        return self.target.bare if self.kind in ("alias", "reference") else self

    @property
    def is_number(self) -> bool:
        return self.kind in _DTYPE_KINDS or self.kind == "enum"

    @property
    def is_whole(self) -> bool:
        return self.is_number and self.kind != "float"

    @property
    def is_pointer(self) -> bool:
        """An array counts, since it decays to one."""
        return self.kind in ("pointer", "array")

    @property
    def dtype(self) -> DType | None:
        if self.kind == "enum":
            return self.target.bare.dtype
        name = f"{_DTYPE_KINDS.get(self.kind)}{8 * self.size}"
        return DTYPES.get(_SHORT_FLOATS.get(self.name, name))

    def bases(self) -> Iterator[tuple[Type, int]]:
        """Itself, then its base classes and anonymous unions, each once with its bit offset."""
        found, offsets = [self], {self: 0}
        for each in found:
            yield each, offsets[each]
            for member in each.members:
                if not member.name and member.type.bare not in offsets:
                    found.append(member.type.bare)
                    offsets[member.type.bare] = offsets[each] + member.bit_offset

    def fields(self) -> dict[str, Member]:
        """Those of its bases too."""
        found: dict[str, Member] = {}
        for each, offset in self.bases():
            for member in each.members:
                if member.name:
                    moved = member._replace(bit_offset=offset + member.bit_offset)
                    found.setdefault(member.name, moved)
        return found

    def spelled(self, declarator: str = "", *, resolved: bool = False) -> str:
        """As a declaration. If `resolved`, typedefs give way to what they stand for."""
        if self.kind in ("pointer", "reference"):
            inner = ("*" if self.kind == "pointer" else "&") + declarator
            inner = f"({inner})" if self.target.kind == "array" else inner
            return self.target.spelled(inner, resolved=resolved)
        if self.kind == "array":
            return self.target.spelled(f"{declarator}[{self.count or ''}]", resolved=resolved)
        if self.kind == "alias" and self.name and resolved:
            return self.target.spelled(declarator, resolved=True)
        if self.kind == "alias" and not self.name:
            if self.bare.kind == "pointer":
                return self.target.spelled(f" const {declarator}".rstrip(), resolved=resolved)
            inner = self.target.spelled(declarator, resolved=resolved)
            return f"const {inner.removeprefix('const ')}"
        return f"{self.name or f'{self.keyword} {{...}}'} {declarator}".rstrip()

    def is_same(self, other: Type) -> bool:
        return self.spelled(resolved=True) == other.spelled(resolved=True)


def pointer_to(target: Type) -> Type:
    return Type("pointer", size=8, target=target)


VOID, BOOL = Type("void", "void"), Type("bool", "bool", 1)
UNKNOWN, ELEMENTS = Type("unknown", "?"), Type("elements", "elements")
HALF, FLOAT, DOUBLE = (
    Type("float", "half", 2),
    Type("float", "float", 4),
    Type("float", "double", 8),
)
_WHOLE = {
    f"{sign}{name}": Type("unsigned" if sign == "unsigned " else "signed", f"{sign}{name}", size)
    for name, size in (("char", 1), ("short", 2), ("int", 4), ("long", 8), ("long long", 8))
    for sign in ("", "unsigned ", *(["signed "] if name == "char" else []))
}
CHAR, INT, LONG = _WHOLE["char"], _WHOLE["int"], _WHOLE["long"]
BYTE, UNSIGNED, UNSIGNED_LONG = (_WHOLE[f"unsigned {name}"] for name in ("char", "int", "long"))
WIDE = Type("unsigned", "unsigned __int128", 16)

_BY_DTYPE = {"float16": HALF, "float32": FLOAT, "float64": DOUBLE}
_BY_DTYPE |= {
    dtype: Type("float", name, DTYPES[dtype].size) for name, dtype in _SHORT_FLOATS.items()
}
for _bits, _name in ((8, "char"), (16, "short"), (32, "int"), (64, "long")):
    _BY_DTYPE[f"int{_bits}"] = _WHOLE["signed char" if _bits == 8 else _name]
    _BY_DTYPE[f"uint{_bits}"] = _WHOLE[f"unsigned {_name}"]

KEYWORDS = frozenset("void bool char short int long signed unsigned float double".split())
STANDARD = {
    **{f"{name}_t": Type("alias", f"{name}_t", target=each) for name, each in _BY_DTYPE.items()},
    **{name: _BY_DTYPE[dtype] for name, dtype in _SHORT_FLOATS.items()},
    **{name: Type("alias", name, target=UNSIGNED_LONG) for name in ("size_t", "uintptr_t")},
    "half": HALF,
}
"""The names that mean a type whether or not the program uses them."""


def of_dtype(dtype: DType) -> Type:
    return _BY_DTYPE[dtype.name]


def of_keywords(words: Sequence[str]) -> Type:
    """Such as `long unsigned int`."""
    others = {each.name: each for each in (VOID, BOOL, FLOAT, DOUBLE)}
    sizes = " ".join(word for word in words if word not in ("signed", "unsigned", "int")) or "int"
    sign = "unsigned " if "unsigned" in words else ""
    name = "signed char" if sorted(words) == ["char", "signed"] else sign + sizes
    found = others.get(" ".join(words)) or _WHOLE.get(name)
    if found is None:
        raise CommandError(f"`{' '.join(words)}` is no type here")
    return found
