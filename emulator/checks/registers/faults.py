"""What is wrong with where one run of a register function loads and stores, as data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from emulator.checks.registers.hazards import Order
from emulator.isa.register.conflicts import Conflicts, conflicts_in
from emulator.isa.register.function import Execution
from emulator.isa.register.indexed import GatherBlocks, Scatter, Squeeze
from emulator.isa.register.liveness import Pieces
from emulator.isa.register.plan import Plan
from emulator.isa.register.run import Run
from emulator.isa.register.streams import Streams
from emulator.isa.register.unaligned import ClearAr, StoreSqueezed, StoreUnaligned
from emulator.machine.dtypes import Array
from emulator.machine.profiles import BLOCK

Kind = Literal[
    "misaligned", "past_ub", "long_count", "unprimed", "lost_tail", "held_tail", "unordered",
    "repeated_index", "out_of_turn",
]  # fmt: skip
MOST_PAIRS_OF_STORES = 64


class Fault(NamedTuple):
    kind: Kind
    record: int
    start: int
    end: int
    """The bytes concerned. For `misaligned`, the address and the grid."""
    other: int = -1
    """The earlier record of a pair."""


def faults_of(execution: Execution, is_cut_off: bool) -> list[Fault]:
    """The first of each kind at each site, or pair of sites. Only addresses and masks decide them.
    Stores that meet are listed more fully, since their values decide how bad that is."""
    run, liveness = execution.run, execution.liveness
    plan = run.plan
    streams = Streams(run) if plan.has_unaligned else None
    faults = [*_misplaced(run, liveness.touched), *_of_indices(run), *_out_of_turn(run)]
    if streams:
        faults += _of_streams(run, streams, liveness.pieces)
        faults += [] if is_cut_off else [Fault("lost_tail", *each) for each in streams.lost_tails()]
    faults += _unordered(run, conflicts_in(run, liveness.pieces), streams)
    return sorted(faults, key=lambda fault: fault.record)


def _first_at_each_site(kind: Kind, run: Run, records: Array, *columns: Array) -> Iterator[Fault]:
    order = np.argsort(records, kind="stable")
    for index in order[np.unique(run.plan.sites[records[order]], return_index=True)[1]]:
        yield Fault(kind, int(records[index]), *(int(column[index]) for column in columns))


def _misplaced(run: Run, touched: Pieces) -> Iterator[Fault]:
    plan = run.plan
    grids = plan.each([shape.window.grid if shape.window else 1 for shape in plan.shapes])
    if len(records := np.flatnonzero(run.addresses % grids)):
        yield from _first_at_each_site(
            "misaligned", run, records, run.addresses[records], grids[records]
        )
    placed = touched.placed(run)
    if (is_outside := (placed.starts < 0) | (placed.ends > len(run.given.memory))).any():
        yield from _first_at_each_site("past_ub", run, *placed.where(is_outside))


def _of_indices(run: Run) -> Iterator[Fault]:
    for batch in run.plan.batches if run.plan.has_places else ():
        if not isinstance(operation := batch.shape.operation, GatherBlocks | Scatter):
            continue
        places, enabled = run.lanes(batch, run.steering(batch))
        assert places is not None and batch.shape.window
        size, lanes = batch.shape.window.dtype.size, np.arange(places.shape[1])
        places = run.addresses[batch.records, None] + places
        if isinstance(operation, GatherBlocks):
            is_wrong = ((places - lanes * size) % BLOCK != 0) & (enabled is None or enabled)
        else:
            places = np.sort(np.where(enabled, places, -(1 << 40) - lanes))  # type: ignore[arg-type]
            is_wrong = np.diff(places) == 0
        rows = np.flatnonzero(is_wrong.any(axis=1))
        starts, records = places[rows, is_wrong[rows].argmax(axis=1)], batch.records[rows]
        if isinstance(operation, GatherBlocks):
            yield from _first_at_each_site("misaligned", run, records, starts, 0 * rows + BLOCK)
        else:
            yield from _first_at_each_site("repeated_index", run, records, starts, starts + size)


def _out_of_turn(run: Run) -> Iterator[Fault]:
    """Squeezes that count and the stores that take their counts must alternate."""
    operations = [shape.operation for shape in run.plan.shapes]
    squeezes = run.plan.each([isinstance(one, Squeeze) and one.counts for one in operations])
    stores = run.plan.each([isinstance(one, StoreSqueezed) for one in operations])
    records = np.flatnonzero(squeezes | stores)
    repeated = records[np.diff(squeezes[records].astype(int), prepend=0) == 0]
    yield from _first_at_each_site("out_of_turn", run, repeated, 0 * repeated, 0 * repeated)


def first_on_ar(plan: Plan) -> int | None:
    """The first record that clears AR, or takes an address from it."""
    uses = plan.each([isinstance(one.operation, ClearAr | StoreSqueezed) for one in plan.shapes])
    return int(uses.argmax()) if uses.any() else None


def _of_streams(run: Run, streams: Streams, live: Pieces) -> Iterator[Fault]:
    plan, starts, ends = run.plan, streams.starts, streams.ends
    most = plan.each([one.span * isinstance(one.operation, StoreUnaligned) for one in plan.shapes])
    records = np.flatnonzero((most > 0) & ((ends - starts > most) | (ends < starts)))
    yield from _first_at_each_site("long_count", run, records, starts[records], ends[records])
    # Only the bytes before the first border come from the unaligned register.
    live = live.placed(run)
    needs_it = live.records[live.starts // BLOCK == starts[live.records] // BLOCK]
    records = np.intersect1d(streams.unprimed_loads(), needs_it)
    borders = starts[records] // BLOCK * BLOCK + BLOCK
    yield from _first_at_each_site("unprimed", run, records, starts[records], borders)


def _unordered(run: Run, pairs: Conflicts, streams: Streams | None) -> Iterator[Fault]:
    plan, (earlier, later, starts, ends) = run.plan, pairs
    if not len(earlier):
        return
    writers = streams.writers(earlier, ends) if streams else earlier
    is_held = (writers > later) & ~plan.stores[later]
    # Two unaligned stores to the same bytes count by their own places in the program.
    writers = np.where(plan.stores[later], earlier, writers)
    is_linked = streams.are_linked(earlier, later) if streams else False
    is_faulty, written = is_held.copy(), np.flatnonzero(~is_held & ~np.asarray(is_linked))
    is_faulty[written[Order(plan).unordered(writers[written], later[written])]] = True
    faulty = np.flatnonzero(is_faulty)
    faulty = faulty[np.lexsort((starts[faulty], earlier[faulty], later[faulty]))]
    keys = plan.sites[earlier[faulty]].astype(np.int64) << 32 | plan.sites[later[faulty]]
    for key in np.unique(keys):
        own = faulty[keys == key]
        both_store = plan.stores[earlier[own[0]]] and plan.stores[later[own[0]]]
        for index in own[: MOST_PAIRS_OF_STORES if both_store else 1]:
            kind: Kind = "held_tail" if is_held[index] else "unordered"
            yield Fault(kind, *(int(each[index]) for each in (later, starts, ends, earlier)))
