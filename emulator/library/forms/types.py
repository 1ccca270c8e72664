"""Which products have a form, and which element types it takes on each."""

from __future__ import annotations

from functools import cache, cached_property

from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, Unsupported
from emulator.machine.dtypes import NARROW_TYPES, DType
from emulator.machine.profiles import PROFILES

COLUMNS = ("dav-3510", "dav-2201", "dav-3002", "dav-2002", "dav-1001")

Archs = frozenset[str]
EVERYWHERE: Archs = frozenset(PROFILES)
ON_3510: Archs = frozenset({"dav-3510"})
ON_2201: Archs = frozenset({"dav-2201"})
BEFORE_3510 = EVERYWHERE - ON_3510


def having(feature: str) -> Archs:
    return frozenset(name for name, profile in PROFILES.items() if feature in profile.features)


_NAMES = {"b16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "i4": "int4"}
_NAMES |= {"hif8": "hifloat8", "e2m1": "e2m1", "e1m2": "e1m2"}
_NAMES |= {f"f{bits}": f"float{bits}" for bits in (16, 32, 64)}
_NAMES |= {
    f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}

FLOATS = "f16 f32"
NUMBERS = "f16 f32 i16 i32"
INTS_16 = "i16 u16"
INTS_16_32 = "i16 u16 i32 u32"
INTS = "i8 u8 i16 u16 i32 u32 i64 u64"
MOVED = f"{INTS_16_32} {FLOATS}"
ALL = f"{INTS} {FLOATS} b16"
MIXED = "f16 f32 f16>f32"

Pair = tuple[str, str]
"""The names of a source's element type and of the result's."""


@cache
def _pairs(column: str) -> tuple[Pair, ...]:
    words = (word.split(">") for word in column.split())
    return tuple((_NAMES[pair[0]], _NAMES[pair[-1]]) for pair in words)


class Types:
    """One column per architecture, in the order of COLUMNS; those left off lack the form.
    `a>b` is a source of type a with a result of type b."""

    def __init__(self, *columns: str) -> None:
        self._columns = dict(zip(COLUMNS, columns, strict=False))

    @classmethod
    def everywhere(cls, types: str) -> Types:
        return cls(*[types] * len(COLUMNS))

    def __or__(self, other: Types) -> Types:
        return Types(*(f"{self._columns.get(c, '')} {other._columns.get(c, '')}" for c in COLUMNS))

    def on(self, arch: str) -> tuple[Pair, ...]:
        return _pairs(self._columns.get(arch.removesuffix("-vec"), ""))

    @cached_property
    def anywhere(self) -> list[Pair]:
        return list(dict.fromkeys(pair for arch in COLUMNS for pair in self.on(arch)))

    def check(self, kernel: Issuer, source: DType, result: DType | None = None) -> None:
        """Refuses types that no product takes. Those that only another one takes are reported,
        and the call is carried out anyway."""
        pair, here = (source.name, (result or source).name), self.on(kernel.profile.name)
        if pair in here:
            return
        name = f"`{kernel.api}`"
        if pair in self.anywhere:
            return kernel.lacks(f"{name} of {described(pair)}" if here else name)
        if NARROW_TYPES.keys() & set(pair):
            raise Unsupported(f"{name} of {described(pair)}")
        taken = ", ".join(sorted(map(described, here)))
        advice = f"on {kernel.profile.name} it takes {taken}" if taken else ""
        raise BadArgument(f"{name} cannot take {described(pair)}", advice)


def described(pair: Pair) -> str:
    return " to ".join(dict.fromkeys(pair))
