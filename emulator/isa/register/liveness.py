"""Runs the lane maps backwards, to find the bytes that a function really touches.

A load has no mask, so a tail reads past its data. Only its live lanes count: those that reach a
store through enabled lanes, or that decide which lanes it enables.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from emulator.isa.register.chains import needed_earlier
from emulator.isa.register.operation import Flow
from emulator.isa.register.plan import UNWRITTEN, Batch, Rows
from emulator.isa.register.ports import WIDTH, Mask, SpecialRegister, Vector, Window
from emulator.isa.register.run import Lanes, Run
from emulator.machine.dtypes import Array


class Pieces(NamedTuple):
    """Runs of bytes, each touched by one record, from its operand's address on."""

    records: Array
    starts: Array
    ends: Array

    @classmethod
    def joined(cls, parts: Sequence[Pieces]) -> Pieces:
        if not parts:
            return cls(*np.zeros((3, 0), np.int64))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Array) -> Pieces:
        return Pieces(*(column[chosen] for column in self))

    def placed(self, run: Run) -> Pieces:
        """With addresses in UB."""
        bases = run.addresses[self.records] - run.plan.offsets[self.records]
        return Pieces(self.records, self.starts + bases, self.ends + bases)


def pieces_of(run: Run, batch: Batch, lanes: Lanes) -> Pieces:
    window, records, (places, on) = batch.shape.window, batch.records, lanes
    assert window
    size, offsets = window.dtype.size, run.plan.offsets[records]
    if places is None and (on is None or on.all()):
        return Pieces(records, offsets, offsets + size * window.lanes)
    on = np.ones((batch.size, window.lanes), bool) if on is None else on
    goes_on = np.zeros((batch.size, window.lanes + 1), bool)
    goes_on[:, 1:-1] = on[:, 1:] & on[:, :-1]
    if places is not None:
        goes_on[:, 1:-1] &= np.diff(places) == size
    rows, first = np.divmod(np.flatnonzero(on & ~goes_on[:, :-1]), window.lanes)
    last = np.flatnonzero(on & ~goes_on[:, 1:]) % window.lanes
    starts = offsets[rows] + (first * size if places is None else places[rows, first])
    return Pieces(records[rows], starts, starts + (last + 1 - first) * size)


def touched(run: Run) -> Pieces:
    """All that is loaded or stored, live or not."""
    batches = (batch for batch in run.plan.batches if batch.shape.window)
    return Pieces.joined(
        [pieces_of(run, one, run.lanes(one, run.steering(one))) for one in batches]
    )


def needed_inputs(
    batch: Batch, flows: Iterable[Flow], wanted: list[Any], *, is_whole_store: bool = False
) -> dict[int, Array]:
    """By input, the lanes that the `wanted` lanes of the outputs are computed from. A whole store
    also needs those that keep its other lanes off."""
    needed: dict[int, Array] = {}
    for flow in flows:
        port, own = batch.shape.inputs[flow.input], wanted[flow.output]
        if own is None or flow.tied_with or isinstance(port, SpecialRegister):  # AR is always live.
            continue
        if isinstance(port, Vector | Mask | Window):
            own = np.ones(own.shape, bool) if flow.enables and is_whole_store else own
            lanes = _upstream(flow, own, port.lanes)
            needed[flow.input] = needed[flow.input] | lanes if flow.input in needed else lanes
    return needed


def _upstream(flow: Flow, wanted: Array, width: int) -> Array:
    table = flow.lanes
    lanes = wanted if flow.to is None else wanted & flow.to
    # In both tables, -1 lands in a column of its own.
    if table is not None and table.ndim == 2:
        feeds = np.zeros((len(table), width + 1), np.float32)
        feeds[np.arange(len(table))[:, None], table] = 1
        lanes = lanes.astype(np.float32) @ feeds[:, :width] > 0
    elif table is not None:
        rows, outputs = np.nonzero(lanes)
        lanes = np.zeros((len(lanes), width + 1), bool)
        lanes[rows[:, None], table[rows, outputs]] = True
        lanes = lanes[:, :width]
    if flow.with_lower:
        lanes = np.logical_or.accumulate(lanes[:, ::-1], axis=1)[:, ::-1]
    return lanes if flow.of is None else lanes & flow.of


def _through_chain(batch: Batch, flows: list[Flow], wanted: Array) -> Array:
    needed = needed_inputs(batch, flows, [np.ones_like(wanted)])
    passes = np.zeros_like(wanted)
    for index in batch.carried:
        passes |= needed.get(index, False)
    by_round = (each.reshape(batch.rounds, -1) for each in (wanted, passes))
    return needed_earlier(*by_round).reshape(wanted.shape)


def live_values(run: Run) -> Array:
    """A flag for each byte of each of the run's values."""
    live = np.zeros(run.values.shape, bool)
    Liveness(run, live)
    return live


class Liveness:
    def __init__(self, run: Run, live: Array | None = None) -> None:
        plan = run.plan
        self._run, self._parts, self._touched = run, list[Pieces](), list[Pieces]()
        self._live = np.zeros((plan.rows, WIDTH), bool) if live is None else live
        self.has_ties = False
        """Several masks each settle a live lane. None counts as live, but one must be defined."""
        for batch in reversed(plan.batches):
            self._follow(batch)
        self.pieces = Pieces.joined(self._parts)
        """The enabled bytes of stores, and the live bytes of loads."""
        self.touched = Pieces.joined(self._touched)
        self.reads_unwritten = bool(self._live[[UNWRITTEN, plan.unwritten_mask]].any())
        del self._run, self._parts, self._touched, self._live

    def _follow(self, batch: Batch) -> None:
        run, shape = self._run, batch.shape
        steering = run.steering(batch)
        lanes = run.lanes(batch, steering) if shape.window else Lanes(None, None)
        flows = list(shape.operation.flows(*steering))
        wanted: list[Any] = []
        for port, rows in zip(shape.outputs, batch.outputs, strict=True):
            if isinstance(port, Window) and lanes.enabled is not None:
                wanted.append(lanes.enabled)
            elif isinstance(port, Window | SpecialRegister):
                wanted.append(np.ones((batch.size, port.lanes), bool))
            elif isinstance(port, Vector | Mask):
                wanted.append(port.by_lane([self._live[each] for each in rows]))
            else:
                wanted.append(None)
        if batch.carried:
            wanted = [_through_chain(batch, flows, wanted[0])]
        if shape.window:
            self._touched.append(pieces_of(run, batch, lanes))
        if shape.stores or shape.operation.is_scalar:
            self._parts.append(self._touched[-1])
        self.has_ties |= any((each.to & wanted[0]).any() for each in flows if each.tied_with)
        for index, needed in needed_inputs(batch, flows, wanted, is_whole_store=True).items():
            port = shape.inputs[index]
            if isinstance(port, Vector | Mask):
                for rows, flags in zip(batch.inputs[index], port.by_byte(needed), strict=True):
                    self._add(rows, flags)
            else:
                needed = needed if lanes.enabled is None else needed & lanes.enabled
                self._parts.append(pieces_of(run, batch, Lanes(lanes.places, needed)))

    def _add(self, rows: Rows, flags: Array) -> None:
        """Several records may have taken one register."""
        live, words = self._live.view(np.uint64), np.ascontiguousarray(flags).view(np.uint64)
        if isinstance(rows, slice):
            is_shared = len(live[rows]) < len(words)
            live[rows] |= np.bitwise_or.reduce(words) if is_shared else words
            return
        order = np.argsort(rows, kind="stable")
        distinct, firsts = np.unique(rows[order], return_index=True)
        live[distinct] |= np.bitwise_or.reduceat(words[order], firsts)
