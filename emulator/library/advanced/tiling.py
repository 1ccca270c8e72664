"""Splits a matrix product over cores and into base blocks, on the host.

The vendor's search is tuned for speed. This one aims only at a valid tiling. A side that is a whole
number of the usual blocks is split evenly. Any other is cut at round lengths, and so has a tail.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from msgspec import Struct, field

from emulator.library.allocators import round_up
from emulator.machine.profiles import BLOCK, KB, Profile, Space

FRACTAL = 16
USUAL_BLOCK = 128
FREE = -1
"""Leaves a size to the search."""


class Axis(Struct):
    """What was asked for along M, N or K."""

    size: int = FREE
    single: int = FREE
    least_single: int = FREE
    most_single: int = FREE
    alignment: int = FREE
    base: int = FREE
    least_base: int = FREE
    most_base: int = FREE
    is_whole: bool = False
    """An operand in L1 cannot be divided among cores."""

    def singles(self, cores: int, least: int) -> list[int]:
        """The possible lengths of one core's part."""
        if self.single > 0 or self.is_whole:
            return [self.single if self.single > 0 else self.size]
        asked = max(self.base, self.alignment, self.least_base)
        unit = max(asked, FRACTAL)
        most = self.most_single if self.most_single > 0 else self.size
        least = max(self.least_single, min(least, most, self.size))
        lengths = {
            min(length, self.size)
            for length in range(unit, self.size + unit, unit)
            if least <= min(length, self.size) <= most
        }
        even = {n for n in lengths if self.size % n == 0 and self.parts(n) <= cores}
        if asked <= 0:
            even = {n for n in even if n <= USUAL_BLOCK or _is_round(n)}
        if even and (self.size % asked == 0 if asked > 0 else _is_round(self.size)):
            return sorted(even)
        usual = {n for n in lengths if asked > 0 or _is_round(n) or n == self.size or n % 64 == 0}
        shortest = {self.parts(n): n for n in sorted(usual or lengths, reverse=True)}
        return sorted(shortest.values())

    def parts(self, single: int) -> int:
        return -(-self.size // single)

    def block(self, single: int, most: int, unit: int = FRACTAL) -> int:
        """The base block's length: the whole part if that fits, or else a power of two."""
        if self.base > 0:
            return self.base
        most = min(most, self.most_base) if self.most_base > 0 else most
        length = round_up(single, unit)
        if length > most:
            length = 1 << max(most.bit_length() - 1, 0)
            while length > USUAL_BLOCK and single % length and single % USUAL_BLOCK == 0:
                length //= 2
        return round_up(max(length, self.least_base, unit), unit)


def _is_round(length: int) -> bool:
    return length % USUAL_BLOCK == 0 or length.bit_count() == 1


class Request(Struct):
    m: Axis = field(default_factory=Axis)
    n: Axis = field(default_factory=Axis)
    k: Axis = field(default_factory=Axis)
    cores: int = 1
    input_size: int = 2
    """Bytes per element of A and B."""
    c_in_ub: bool = False
    splits_k: bool = False
    has_scales: bool = False
    l0c_size: int = FREE


class Tiling(NamedTuple):
    used_cores: int
    single: tuple[int, int, int]
    base: tuple[int, int, int]


def search(request: Request, profile: Profile) -> Tiling | None:
    """None if nothing satisfies the request."""
    m, n, k = request.m, request.n, request.k
    if min(m.size, n.size, k.size, request.cores) <= 0:
        return None
    if any(axis.base > 0 and axis.base % FRACTAL for axis in (m, n)):
        return None
    single_k = k.single if k.single > 0 else k.size

    def cores(split: tuple[int, int]) -> int:
        return m.parts(split[0]) * n.parts(split[1]) * k.parts(single_k)

    least = USUAL_BLOCK if request.has_scales else 0
    splits = product(m.singles(request.cores, least), n.singles(request.cores, least))
    is_given = m.single > 0 and n.single > 0
    fitting = [split for split in splits if is_given or cores(split) <= request.cores]
    if not fitting:
        return None
    # Programs that fix the base block count on N being divided before M.
    is_fixed = m.base > 0 and n.base > 0
    split = max(fitting, key=lambda split: (cores(split), -(split[1] if is_fixed else sum(split))))
    if request.splits_k and k.single <= 0:
        spare = max(request.cores // cores(split), 1)
        single_k = min(round_up(-(-k.size // spare), max(k.base, k.alignment, 4 * FRACTAL)), k.size)
    l0c = request.l0c_size if request.l0c_size > 0 else profile.usable(Space.L0C)
    # A kernel that takes C into UB commonly keeps two blocks there.
    elements = min(l0c, (64 if request.c_in_ub else 128) * KB) // 4
    base_m = m.block(split[0], min(128, elements // max(n.base, FRACTAL)))
    base_n = n.block(split[1], min(256, elements // base_m))
    deepest = profile.usable(Space.L0A) // (max(base_m, base_n) * request.input_size)
    unit = 4 * FRACTAL if request.has_scales else max(BLOCK // request.input_size, FRACTAL)
    base_k = k.block(single_k, deepest // 2, unit)
    if base_m * base_n * 4 > l0c or base_k > deepest:
        return None
    used = min(cores(split), request.cores)
    return Tiling(used, (*split, single_k), (base_m, base_n, base_k))
