"""Runs the lane maps forwards, to carry marks from loaded bytes to all that is made of them."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np

from emulator.isa.register.liveness import Pieces, pieces_of
from emulator.isa.register.operation import Flow
from emulator.isa.register.plan import UNWRITTEN, Batch, Rows
from emulator.isa.register.ports import WIDTH, Mask, SpecialRegister, Vector, Window
from emulator.isa.register.run import Lanes, Run, Scratch
from emulator.machine.dtypes import Array

MIXED = 0x80
"""Added to the mark of a lane, such as a sum, that took in marked and unmarked lanes."""


class Marks:
    """A mark is a number below `MIXED`, or 0 for none. A lane gets the largest of its sources'.

    `memory` has one for each byte of UB. `unwritten` has two for each site: for a register that
    nothing wrote, and for such a mask. Without it they are 1. `clean_bits` says which bits of a
    marked byte are unmarked after all, as in the last byte of a stored mask.
    """

    def __init__(
        self,
        run: Run,
        memory: Array,
        unwritten: Array | None = None,
        ar: int = 0,
        clean_bits: Array | None = None,
    ) -> None:
        sites = len(run.plan.shapes)
        self._unwritten = np.ones((sites, 2), np.uint8) if unwritten is None else unwritten
        self.scalar_loads: dict[int, int] = {}
        """By record, those that are marked."""
        self.doubtful: list[Pieces] = []
        """The bytes that a store left out because of a marked lane. They get its mark."""
        self.run, self.memory = run, Scratch(memory, 0)
        self.clean_bits: Scratch | None = None
        if any(shape.operation.moves_bits for shape in run.plan.shapes):
            self.clean_bits = Scratch(0 * memory if clean_bits is None else clean_bits, 0)
        self.values = np.zeros((run.plan.rows, WIDTH), np.uint8)
        """For each byte of each of the run's values."""
        self._is_marked = np.zeros(run.plan.rows, bool)
        self._is_marked[[UNWRITTEN, run.plan.unwritten_mask]] = True
        self.values[self._is_marked] = 1
        self.values[run.plan.ar_at_entry, :8], self._is_marked[run.plan.ar_at_entry] = ar, ar > 0
        for batch in run.plan.batches:
            taken = (rows for port in batch.inputs if isinstance(port, list) for rows in port)
            if batch.shape.window or any(self._is_marked[rows].any() for rows in taken):
                for one in run.plan.rounds_of(batch):
                    self._follow(one)

    def _follow(self, batch: Batch) -> None:
        run, shape = self.run, batch.shape
        inputs: list[Any] = [
            self._of_register(batch, port, rows) if isinstance(port, Vector | Mask) else None
            for port, rows in zip(shape.inputs, batch.inputs, strict=True)
        ]
        steering, addresses = run.steering(batch), run.addresses[batch.records]
        lanes = run.lanes(batch, steering) if shape.window else Lanes(None, None)
        if shape.window and not shape.stores:
            loaded = self.memory.load(shape.window, addresses, lanes.places)
            if loaded.any():
                marks = loaded.reshape(batch.size, shape.window.lanes, -1).max(axis=2)
                marks = marks if lanes.enabled is None else marks * lanes.enabled
                inputs[shape.inputs.index(shape.window)] = marks
                if shape.operation.is_scalar:
                    marked = np.flatnonzero(marks)
                    self.scalar_loads.update(
                        zip(batch.records[marked].tolist(), marks[marked, 0], strict=True)
                    )
        outputs: dict[int, Array] = {}
        for flow in shape.operation.flows(*steering):
            together = [inputs[each] for each in (flow.input, *flow.tied_with)]
            if any(each is None for each in together):
                continue
            marks = _downstream(flow, reduce(np.minimum, together))
            outputs[flow.output] = np.maximum(outputs.get(flow.output, 0), marks)
            if flow.enables and (is_doubtful := (marks > 0) & ~np.asarray(lanes.enabled)).any():
                self.doubtful.append(pieces_of(run, batch, Lanes(lanes.places, is_doubtful)))
                lanes = Lanes(lanes.places, is_doubtful | lanes.enabled)
        if self.clean_bits and shape.operation.moves_bits and not shape.stores and outputs:
            assert shape.window
            clean = self.clean_bits.load(shape.window, addresses, None)
            outputs[0] = outputs[0] % MIXED * ~np.asarray(shape.operation.compute(clean))
        for index, port in enumerate(shape.outputs):
            if isinstance(port, Window):
                marks = outputs.get(index, np.zeros((batch.size, port.lanes), np.uint8))
                marks = marks.repeat(port.dtype.size, axis=1)
                self.memory.store(port, addresses, lanes, marks)
                if self.clean_bits:
                    has_bits = shape.operation.moves_bits and inputs[0] is not None
                    bits = shape.operation.compute(inputs[0] == 0) if has_bits else 0 * marks
                    self.clean_bits.store(port, addresses, lanes, np.asarray(bits))
            elif isinstance(port, Vector | Mask) and index in outputs:
                if isinstance(port, SpecialRegister):  # A count is never mere padding.
                    outputs[index] = outputs[index] | (outputs[index] > 0) * np.uint8(MIXED)
                for rows, marks in zip(
                    batch.outputs[index], port.by_byte(outputs[index]), strict=True
                ):
                    self.values[rows], self._is_marked[rows] = marks, marks.any(axis=1)

    def _of_register(self, batch: Batch, port: Vector | Mask, taken: list[Rows]) -> Array | None:
        if not any(self._is_marked[rows].any() for rows in taken):
            return None
        is_mask, plan, halves = isinstance(port, Mask), self.run.plan, []
        unwritten = self._unwritten[plan.sites[batch.records], int(is_mask), None]
        for rows in taken:
            numbers = (
                np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, slice) else rows
            )
            is_unwritten = numbers[:, None] == (plan.unwritten_mask if is_mask else UNWRITTEN)
            halves.append(np.where(is_unwritten, unwritten, batch.take(self.values, rows)))
        return port.by_lane(halves)


def _downstream(flow: Flow, marks: Array) -> Array:
    table, taking_part = flow.lanes, np.ones(marks.shape, bool) if flow.of is None else flow.of
    marks = marks * taking_part
    if flow.with_lower:
        marks = np.maximum.accumulate(marks, axis=1)
    if table is not None:
        carried = _largest(marks, table)
        if table.shape[-1] > 1:
            is_mixed = (carried > 0) & _largest((marks == 0) & taking_part, table)
            carried = carried | is_mixed * np.uint8(MIXED)
        marks = carried
    return marks if flow.to is None else marks * flow.to


def _largest(values: Array, table: Array) -> Array:
    """For each output lane, of the lanes that the table lists."""
    padded = np.pad(values, ((0, 0), (0, 1)))
    if table.ndim == 3:
        return np.asarray(padded[np.arange(len(values))[:, None, None], table].max(axis=2))
    largest, used = np.zeros((len(values), len(table)), values.dtype), (table >= 0).any(axis=1)
    for column in table[used].T:
        largest[:, used] = np.maximum(largest[:, used], padded[:, column])
    return largest
