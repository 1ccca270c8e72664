"""Accesses of one function that share bytes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from emulator.isa.register.footprint import counting
from emulator.isa.register.liveness import Pieces
from emulator.isa.register.run import Run
from emulator.machine.dtypes import Array


class Conflicts(NamedTuple):
    """Pairs of records, of which at least one stores, with no store to those bytes between them."""

    earlier: Array
    later: Array
    starts: Array
    """The addresses of the bytes."""
    ends: Array


def conflicts_in(run: Run, pieces: Pieces) -> Conflicts:
    plan, placed = run.plan, pieces.placed(run)
    placed = placed.where(_may_meet(placed, plan.stores[placed.records]))
    if not len(placed.records):
        return Conflicts(*placed, placed.ends)
    # Cut the bytes at every piece's ends, and list each cut's accesses in the program's order.
    cuts = np.unique(np.concatenate([placed.starts, placed.ends]))
    first = np.searchsorted(cuts, placed.starts)
    counts = np.searchsorted(cuts, placed.ends) - first
    listed = np.unique(counting(first, counts) << 32 | np.repeat(placed.records, counts))
    cut, record = listed >> 32, listed & 0xFFFFFFFF
    stores = np.flatnonzero(plan.stores[record])
    following = np.searchsorted(stores, np.arange(len(record)))
    after_store = np.flatnonzero(following > 0)
    before_store = np.flatnonzero((following < len(stores)) & ~plan.stores[record])
    earlier = np.concatenate([stores[following[after_store] - 1], before_store])
    later = np.concatenate([after_store, stores[following[before_store]]])
    earlier, later = (each[cut[earlier] == cut[later]] for each in (earlier, later))
    return Conflicts(record[earlier], record[later], cuts[cut[later]], cuts[cut[later] + 1])


def _may_meet(pieces: Pieces, stores: Array) -> Array:
    """Which lie in a stretch of overlapping pieces that has a store."""
    order = np.argsort(pieces.starts, kind="stable")
    is_first = np.ones(len(order), bool)
    is_first[1:] = pieces.starts[order][1:] >= np.maximum.accumulate(pieces.ends[order])[:-1]
    stretch = np.empty(len(order), np.int64)
    stretch[order] = np.cumsum(is_first) - 1
    meets: Array = (np.bincount(stretch) > 1) & (np.bincount(stretch, stores) > 0)
    return meets[stretch]
