"""How the operands of one instruction may overlap, and how they do."""

from __future__ import annotations

from enum import Flag, auto
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from emulator.isa.vector.lanes import Repeating, VectorOperation
from emulator.isa.vector.rearrange import TransposeBlocks
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Access, Operation
from emulator.machine.layout import Layout, common_bytes
from emulator.machine.memory import Operand
from emulator.machine.profiles import Space

_ACCUMULATED_TYPES = ("float16", "int32", "float32")
_WIDEST_STEP = 512
"""The bytes of a 16 × 16 transposition."""


class Overlap(Flag):
    """The rule on a call's page."""

    ANY = 0
    BY_REPEAT = auto()
    """The vendor's general rule: within a repeat, a source and the destination coincide or lie
    apart, and no repeat reads what an earlier one wrote."""
    ACCUMULATES = auto()
    """With `BY_REPEAT`: the second source may read earlier results, if its repeat stride or the
    destination's is 0."""
    APART = auto()
    """No source shares a byte with a destination."""
    IN_PLACE = auto()
    """Like `APART`, unless the two are the very same bytes, which one step reads whole."""
    APART_IF_WIDENING = auto()
    SOURCES_APART = auto()
    WRITES_APART = auto()
    """No byte is written twice."""


class Clash(NamedTuple):
    broken: Overlap
    first: int
    second: int
    """Operands. A destination comes first."""
    place: int
    """A byte that they share, counted from the first one's address."""
    repeats: tuple[int, int] | None = None
    """Under `BY_REPEAT`, the repeat that writes this byte and the one that reads it."""


def clash_in(op: Operation, operands: tuple[Operand, ...], rule: Overlap) -> Clash | None:
    memories = [buffer.memory for buffer, _ in operands]
    homes = tuple(-1 if each.space is Space.SPR else memories.index(each) for each in memories)
    shifts = tuple(at - operands[home][1] for home, (_, at) in zip(homes, operands, strict=True))
    return _clash(op, homes, shifts, rule)


@lru_cache(maxsize=256)
def _clash(
    op: Operation, homes: tuple[int, ...], shifts: tuple[int, ...], rule: Overlap
) -> Clash | None:
    """`homes` are equal for operands in one memory, and `shifts` are their addresses there."""

    def shared(one: Access, other: Access) -> int | None:
        if not homes[one.operand] == homes[other.operand] >= 0:
            return None
        distance = shifts[other.operand] - shifts[one.operand]
        found = common_bytes(one.layout, 0, other.layout, distance)
        return None if found is None else found[0]

    if Overlap.WRITES_APART in rule:
        for write in op.results:
            if (place := write.layout.repeated_byte()) is not None:
                return Clash(Overlap.WRITES_APART, write.operand, write.operand, place)
    # A sum reads its own destination. Only with addresses from a table is all of UB one operand.
    totals = () if isinstance(op, TransposeBlocks) else [write.operand for write in op.results]
    sources = [read for read in op.reads if read.operand not in totals]
    for kind, accesses in (Overlap.WRITES_APART, op.results), (Overlap.SOURCES_APART, sources):
        for one, other in combinations(accesses if kind in rule else (), 2):
            if (place := shared(one, other)) is not None:
                return Clash(kind, one.operand, other.operand, place)
    for write, read in product(op.results, sources):
        if (place := shared(write, read)) is None:
            continue
        distance = shifts[read.operand] - shifts[write.operand]
        widens = write.layout.dtype.size > read.layout.dtype.size
        if Overlap.APART in rule or (Overlap.APART_IF_WIDENING in rule and widens):
            return Clash(Overlap.APART, write.operand, read.operand, place)
        if Overlap.IN_PLACE in rule and not _coincide(write.layout, read.layout, distance):
            return Clash(Overlap.IN_PLACE, write.operand, read.operand, place)
        if Overlap.BY_REPEAT in rule and isinstance(op, VectorOperation):
            written, taken = op.by_repeat(write), op.by_repeat(read)
            accumulates = Overlap.ACCUMULATES in rule and _may_accumulate(op, read)
            if written and taken and (found := _by_repeat(written, taken, distance, accumulates)):
                return Clash(Overlap.BY_REPEAT, write.operand, read.operand, *found)
    return None


def _coincide(one: Layout, other: Layout, distance: int) -> bool:
    sides = zip(one.runs, other.runs, strict=True)
    is_one_step = one.count * one.dtype.size <= _WIDEST_STEP
    return is_one_step and all(np.array_equal(a, b + distance) for a, b in sides)


def _may_accumulate(op: VectorOperation, read: Access) -> bool:
    if read.operand != 2 or read.layout.dtype.name not in _ACCUMULATED_TYPES:
        return False
    steps = getattr(op, "strides", ())[::2]
    return any(step is not None and not step.repeat for step in steps)


def _by_repeat(
    written: Repeating, taken: Repeating, distance: int, accumulates: bool
) -> tuple[int, tuple[int, int]] | None:
    """A byte that breaks the general rule, with the repeats that write it and read it."""
    is_same_width = written.layout.dtype.size == taken.layout.dtype.size
    is_lane_for_lane = is_same_width and written.layout.count == taken.layout.count
    if not distance and written.layout is taken.layout and written.layout.repeated_byte() is None:
        return None
    repeats = int(max(written.repeats.max(), taken.repeats.max())) + 1
    stores, loads = _keys(written, 0, repeats), _keys(taken, distance, repeats)
    first_stores = stores[np.searchsorted(stores, loads // repeats * repeats) % len(stores)]
    late = np.flatnonzero((first_stores // repeats == loads // repeats) & (first_stores < loads))
    if len(late) and not accumulates:
        place, reader = divmod(int(loads[late[0]]), repeats)
        return place, (int(first_stores[late[0]] % repeats), reader)
    # Sides of two sizes cannot coincide, and the vendor's own kernels cast and reduce in place.
    if not is_lane_for_lane:
        return None
    both = np.intersect1d(stores, loads, assume_unique=True)
    common, *sides = (np.bincount(k % repeats, minlength=repeats) for k in (both, stores, loads))
    partial = both[(common < np.maximum(*sides))[both % repeats]]
    if not len(partial):
        return None
    place, repeat = divmod(int(partial[0]), repeats)
    return place, (repeat, repeat)


def _keys(side: Repeating, address: int, repeats: int) -> Array:
    """Each byte with each repeat that touches it, as one number, in order."""
    return np.unique(side.layout.byte_addresses(address) * repeats + side.repeats[:, None])
