"""One run of a register function, taken apart for a debugger. A value's number is its step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from emulator.isa.register.liveness import needed_inputs
from emulator.isa.register.plan import UNWRITTEN, Batch, registers_in
from emulator.isa.register.ports import WIDTH, Mask, Number, Port, Vector, Window
from emulator.isa.register.run import Run
from emulator.isa.register.streams import Streams
from emulator.machine.dtypes import UNSIGNED, Array, DType
from emulator.machine.instruction import Access
from emulator.machine.layout import Scattered
from emulator.machine.steps import SAME_CALL, Register, Sources, Steps, Touch

_RECORDS_IN_TOUCH = 1 << 14


class _InOrder(Scattered):
    """Millions of offsets into UB, which nobody needs sorted."""

    def __init__(self, dtype: DType, offsets: Array) -> None:
        self.dtype, self.shape, self.count, self.dense = dtype, offsets.shape, len(offsets), False
        self._offsets = offsets
        self.low, self.high = int(offsets.min()), int(offsets.max()) + dtype.size


class RegisterSteps(Steps):
    def __init__(
        self,
        run: Run,
        sites: tuple[int, ...],
        origins: tuple[int, ...],
        undefined: Callable[[], Array],
    ) -> None:
        """`undefined` gives a flag for each byte of each value."""
        self._run, self._plan, self._origins = run, run.plan, origins
        self._find_undefined = undefined
        self._lost = _lost_tails(run)
        self.sites, self.threads = np.full(run.plan.steps, SAME_CALL), None
        self.sites[run.plan.first_step - 1] = np.array(sites)[run.plan.sites]
        self._lanes: dict[Access, Array] = {}
        """For each element of a touch, its lane in the window."""

    @cached_property
    def _undefined(self) -> Array:
        return self._find_undefined()

    def _offsets(self, batch: Batch) -> tuple[Array, Array]:
        """Of each lane of the records' windows, from their operands; and which are touched."""
        window = batch.shape.window
        assert window
        places, enabled = self._run.lanes(batch, self._run.steering(batch))
        places = np.arange(window.lanes) * window.dtype.size if places is None else places
        offsets = self._plan.offsets[batch.records, None] + places
        return offsets, np.ones(offsets.shape, bool) if enabled is None else enabled

    @cached_property
    def touches(self) -> list[Touch]:  # type: ignore[override]
        plan, touches = self._plan, []
        for operand in range(plan.operand_count):
            records = np.flatnonzero(plan.has_window & (plan.operands == operand))
            for first in range(0, len(records), _RECORDS_IN_TOUCH):
                touches.append(self._touch(operand, records[first : first + _RECORDS_IN_TOUCH]))
        return [each for each in touches if each]

    def _touch(self, operand: int, records: Array) -> Touch | None:
        plan, run = self._plan, self._run
        shape = plan.shapes[plan.sites[records[0]]]
        assert shape.window
        offsets, enabled = self._offsets(Batch(plan, shape, records))
        for start, end in self._lost if shape.stores else ():
            addresses = offsets + run.given.addresses[operand]
            enabled = enabled & ((addresses < start) | (addresses >= end))
        if not shape.operation.moves_data or not enabled.any():
            return None
        layout, values = _InOrder(shape.window.dtype, offsets[enabled]), None
        steps = np.repeat(plan.first_step[records], enabled.sum(axis=1))
        access = Access(operand, layout, writes=shape.stores, steps=steps)
        if shape.stores:
            rows = [run.stored[batch][row] for batch, row in map(plan.batch_of, records.tolist())]
            values = np.stack(rows).view(layout.dtype.numpy)[enabled]
            self._lanes[access] = np.nonzero(enabled)[1].astype(np.int16)
        return Touch(access, values)

    def _outputs(self, step: int) -> tuple[Batch, dict[int, tuple[int, int]]]:
        """A step's call, and by the number of each of its values, the output and the half."""
        record = int(self._plan.record_of(step))
        batch = self._plan.alone(record)
        slots = [
            (n, half)
            for n, port in enumerate(batch.shape.outputs)
            for half in range(registers_in(port))
        ]
        return batch, dict(enumerate(slots, int(self._plan.first_step[record])))

    def made_by(self, step: int) -> Sequence[int]:
        if self.sites[step - 1] == SAME_CALL:
            return ()
        shape = self._plan.shapes[self._plan.sites[self._plan.record_of(step)]]
        ports = [port for port in shape.outputs for _ in range(registers_in(port))]
        return [
            number for number, port in enumerate(ports, step) if isinstance(port, Vector | Mask)
        ]

    def register(self, number: int) -> Register | None:
        if not 0 < number <= self._plan.steps:
            return None
        batch, slots = self._outputs(number)
        output, _ = slots.get(number, (0, 0))
        port = batch.shape.outputs[output] if number in slots else None
        if not isinstance(port, Vector | Mask):
            return None
        is_mask = isinstance(port, Mask)
        size = WIDTH // port.lanes
        dtype = port.dtype if isinstance(port, Vector) and port.count == 1 else UNSIGNED[size]
        enabled = np.repeat(self._enabled(batch, output, port.lanes), size)
        data, defined = self._run.values[number], ~self._undefined[number]
        return Register(min(slots), data, dtype, defined, enabled, is_mask)

    def _enabled(self, batch: Batch, output: int, lanes: int) -> Array:
        """A lane is masked off if its own lane of a mask is, and no source takes the mask's place
        as in a selection."""
        shape, steering = batch.shape, self._run.steering(batch)
        is_on, is_fed = np.ones(lanes, bool), np.zeros(lanes, bool)
        kept = len(shape.inputs) - 1 if getattr(shape.operation, "merging", False) else None
        masks = [n for n, port in enumerate(shape.inputs) if isinstance(port, Mask) and port.steers]
        # A call that makes a mask may compute it from masks, and then only the first one enables.
        masks = masks[:1] if isinstance(shape.outputs[output], Mask) else masks
        for flow in shape.operation.flows(*steering):
            table = flow.lanes
            if flow.output != output or flow.input == kept or flow.tied_with:
                continue
            if flow.of is not None:
                return np.ones(lanes, bool)
            if flow.input not in masks:
                is_fed |= True if flow.to is None else flow.to[0]
            elif table is None:
                is_on &= steering[flow.input][0]
            elif table.shape == (lanes, 1):
                is_on &= np.append(steering[flow.input][0], True)[table[:, 0]]
        return is_on | is_fed

    def made_from(self, number: int, part: Array) -> Sources:
        batch, slots = self._outputs(number)
        output, _ = slots[number]
        port = batch.shape.outputs[output]
        assert isinstance(port, Vector | Mask)
        return self._sources(batch, output, part // (WIDTH // port.lanes))

    def stored_from(self, store: Access, elements: Array) -> Sources:
        assert isinstance(store.steps, np.ndarray)
        batch, _ = self._outputs(int(store.steps[elements[0]]))
        output = batch.shape.outputs.index(batch.shape.window)
        return self._sources(batch, output, self._lanes[store][elements])

    def _sources(self, batch: Batch, output: int, lanes: Array) -> Sources:
        shape, plan, record = batch.shape, self._plan, int(batch.records[0])
        wanted: list[Any] = [None] * len(shape.outputs)
        wanted[output] = np.isin(np.arange(_lanes_of(shape.outputs[output])), lanes)[None]
        registers, memory = dict[int, Array](), []
        flows = batch.shape.operation.flows(*self._run.steering(batch))
        for index, needed in needed_inputs(batch, flows, wanted).items():
            port = shape.inputs[index]
            if isinstance(port, Window):
                offsets, enabled = self._offsets(batch)
                layout = Scattered(port.dtype, offsets[needed & enabled])
                access = Access(
                    int(plan.operands[record]), layout, steps=int(plan.first_step[record])
                )
                memory += [(access, np.arange(layout.count))] * bool(layout.count)
            elif isinstance(port, Vector | Mask):
                for rows, flags in zip(batch.inputs[index], port.by_byte(needed), strict=True):
                    number = rows.start if rows.start <= plan.steps else UNWRITTEN
                    if len(part := np.flatnonzero(flags)):
                        registers[number] = np.union1d(registers.get(number, part), part)
        scalars = tuple(
            port.dtype.unpack(self._run.numbers[rows.start].tobytes())
            for port, rows in zip(shape.inputs, batch.inputs, strict=True)
            if isinstance(port, Number)
        )
        return Sources(registers, memory, self._origins if scalars else (), scalars)


def _lost_tails(run: Run) -> list[tuple[int, int]]:
    """The ends of unaligned stores that it has kept out of UB."""
    tails = Streams(run).lost_tails() if run.plan.has_unaligned else ()
    is_kept = run.memory.inside == run.given.memory
    return [(start, end) for _, start, end in tails if is_kept[max(start, 0) : end].all()]


def _lanes_of(port: Port) -> int:
    assert isinstance(port, Vector | Mask | Window)
    return port.lanes
