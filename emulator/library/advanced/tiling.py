"""Splits a matrix product over cores and into base blocks, on the host.

The vendor's search is tuned for speed. This one aims only at a valid tiling that kernels without
tail handling can use: even parts, K whole, and parts that are whole numbers of base blocks.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from emulator.library.allocators import round_up
from emulator.machine.profiles import BLOCK, KB, Profile, Space

FRACTAL = 16
FREE = -1
"""Leaves a size to the search."""


@dataclass
class Axis:
    """What was asked for along M, N or K."""

    size: int = FREE
    single: int = FREE
    least_single: int = FREE
    most_single: int = FREE
    alignment: int = FREE
    base: int = FREE
    least_base: int = FREE
    most_base: int = FREE

    def singles(self, cores: int) -> list[int]:
        """The possible lengths of one core's part."""
        if self.single > 0:
            return [self.single]
        unit = max(self.base, self.alignment, self.least_base, FRACTAL)
        units = -(-self.size // unit)
        most = self.most_single if self.most_single > 0 else self.size
        allowed = {
            parts: min(-(-units // parts) * unit, self.size) for parts in range(1, units + 1)
        }
        allowed = {
            p: length for p, length in allowed.items() if self.least_single <= length <= most
        }
        even = [n for parts, n in allowed.items() if n * parts == self.size and parts <= cores]
        has_tail = self.size % unit or not even
        return sorted(set(allowed.values()) if has_tail else even)

    def parts(self, single: int) -> int:
        return -(-self.size // single)

    def block(self, single: int, most: int, unit: int = FRACTAL) -> int:
        """The base block's length: the longest that divides a part, if any does."""
        if self.base > 0:
            return self.base
        most = min(most, self.most_base) if self.most_base > 0 else most
        least = round_up(max(self.least_base, unit), unit)
        lengths = range(least, max(min(most, round_up(single, unit)), least) + 1, unit)
        return max([n for n in lengths if single % n == 0] or lengths)


@dataclass
class Request:
    m: Axis = field(default_factory=Axis)
    n: Axis = field(default_factory=Axis)
    k: Axis = field(default_factory=Axis)
    cores: int = 1
    input_size: int = 2
    """Bytes per element of A and B."""
    c_in_ub: bool = False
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

    splits = product(m.singles(request.cores), n.singles(request.cores))
    is_given = m.single > 0 and n.single > 0
    fitting = [split for split in splits if is_given or cores(split) <= request.cores]
    if not fitting:
        return None
    split = max(fitting, key=lambda split: (cores(split), -sum(split)))
    l0c = request.l0c_size if request.l0c_size > 0 else profile.usable(Space.L0C)
    # A kernel that takes C into UB commonly keeps two blocks there.
    elements = min(l0c, (64 if request.c_in_ub else 128) * KB) // 4
    base_m = m.block(split[0], min(128, elements // max(n.base, FRACTAL)))
    base_n = n.block(split[1], min(256, elements // base_m))
    deepest = profile.usable(Space.L0A) // (max(base_m, base_n) * request.input_size)
    base_k = k.block(single_k, deepest // 2, max(BLOCK // request.input_size, FRACTAL))
    if base_m * base_n * 4 > l0c or base_k > deepest:
        return None
    used = min(cores(split), request.cores)
    return Tiling(used, (*split, single_k), (base_m, base_n, base_k))
