"""A traced function, sorted into batches: records of one operation that may run together.

compiler/vector_functions.h writes the trace. A record is one call: the number of its site, and a
level above that of all it must follow, apart from its own chain. Its words are the step that made
each register that it takes; then, if it has a window, its operand, its offset from that, and its
register's variable. A record takes one step for each register that it makes, and at least one.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np

from emulator.isa.register.chains import chains_of
from emulator.isa.register.operation import RegisterOperation, operation_from
from emulator.isa.register.ports import (
    AR,
    WIDTH,
    Link,
    Mask,
    Number,
    Port,
    Settings,
    Vector,
    Window,
)
from emulator.isa.register.unaligned import Unaligned
from emulator.machine.dtypes import Array

MAX_STEPS = 1 << 20
UNWRITTEN = 0
AR_AT_ENTRY = 2**32 - 1
"""In place of a step: what AR held as the function began."""
_PASSED_ON = range(16, 4096)
"""A batch of such a size keeps its arrays for the next, which is quicker than reading the table."""

Rows = slice | Array
"""Some rows of a table. A slice of one row stands for that row, as often as needed."""


class Trace(NamedTuple):
    operations: tuple[str, ...]
    """For each site, as `described` gives it."""
    records: bytes
    words: bytes


class Shape:
    """An operation's ports, and the room that a record of it takes."""

    def __init__(self, operation: RegisterOperation) -> None:
        self.operation = operation
        self.inputs, self.outputs = operation.inputs(), operation.outputs()
        windows = [port for port in (*self.inputs, *self.outputs) if isinstance(port, Window)]
        self.window = windows[0] if windows else None
        self.stores = any(isinstance(port, Window) for port in self.outputs)
        self.span = 0
        """The bytes of its window, if it moves any."""
        if self.window and operation.moves_data:
            self.span = self.window.lanes * self.window.dtype.size
        if (
            self.span > 2 * WIDTH
            or max(map(registers_in, (*self.inputs, *self.outputs)), default=0) > 2
        ):
            raise ValueError("a register operation is wider than any register")
        self.has_places = operation.has_places()
        self.registers = sum(map(registers_in, self.inputs))
        self.words = self.registers + 3 * len(windows)
        self.numbers = sum(isinstance(port, Number) for port in self.inputs)
        self.steps = max(sum(map(registers_in, self.outputs)), 1)


def registers_in(port: Port) -> int:
    return port.count if isinstance(port, Vector | Mask | Link) else 0


@lru_cache(maxsize=4096)
def shape_of(described: str) -> Shape:
    return Shape(operation_from(described))


class Batch:
    """With `carried` inputs it is several rounds of equal size, and those inputs take the results
    of the round before."""

    __slots__ = (
        "carried",
        "input_keys",
        "inputs",
        "output_keys",
        "outputs",
        "records",
        "rounds",
        "shape",
        "size",
    )

    def __init__(
        self,
        plan: Plan,
        shape: Shape,
        records: Array,
        carried: tuple[int, ...] = (),
        rounds: int = 1,
    ) -> None:
        self.carried, self.rounds = carried, rounds
        self.shape, self.records, self.size = shape, records, len(records)
        word, number = plan.first_word[records], plan.first_number[records]
        step = plan.first_step[records]
        self.inputs: list[Any] = []
        """For each port: the `Rows` of each of its registers, or those of its numbers."""
        for port in shape.inputs:
            if isinstance(port, Number):
                self.inputs.append(_rows(number))
                number = number + 1
            else:
                count = registers_in(port)
                taken = (plan.rows_of(plan.words[word + half], port) for half in range(count))
                self.inputs.append([_rows(each) for each in taken])
                word = word + count
        self.outputs: list[list[Rows]] = []
        for port in shape.outputs:
            self.outputs.append([_rows(step + half) for half in range(registers_in(port))])
            step = step + registers_in(port)
        self.input_keys = [*map(plan.key_of, shape.inputs, self.inputs, repeat(self.size))]
        """Equal for ports that take or make the same lanes; 0 where that is not worth knowing."""
        self.output_keys = [*map(plan.key_of, shape.outputs, self.outputs, repeat(self.size))]
        for index in carried:
            self.input_keys[index] = 0

    def take(self, table: Array, rows: Rows) -> Array:
        taken: Array = table[rows]
        if len(taken) == self.size:
            return taken
        return np.broadcast_to(taken, (self.size, *taken.shape[1:]))


def _rows(numbers: Array) -> Rows:
    """A regular loop gives evenly spaced rows, which need no copy."""
    first, last = int(numbers[0]), int(numbers[-1])
    pitch = int(numbers[1]) - first if len(numbers) > 1 else 0
    if pitch < 0 or (len(numbers) > 2 and (numbers[1:] - numbers[:-1] != pitch).any()):
        return numbers
    return slice(first, last + 1, pitch or 1)


class Plan:
    """The table of values has a row for each step, between those for what no step made."""

    def __init__(self, trace: Trace, *, one_at_a_time: bool = False, steps_before: int = 0) -> None:
        """With `steps_before`, the trace is a later part of one."""
        self.trace, self._one_at_a_time = trace, one_at_a_time
        self._keys: dict[object, int] = {}
        self._rounds: dict[Batch, list[Batch]] = {}
        self.shapes = [shape_of(each) for each in trace.operations]
        self.sites, self._levels = np.frombuffer(trace.records, np.uint32).reshape(-1, 2).T
        """For each record, the index of its site."""
        self.words = np.frombuffer(trace.words, np.uint32).astype(np.int64)
        self.first_word, words = self._places([shape.words for shape in self.shapes])
        self.first_number, self.numbers = self._places([shape.numbers for shape in self.shapes])
        before, steps = self._places([shape.steps for shape in self.shapes])
        self.first_step, self.steps = steps_before + before + 1, steps_before + steps
        if words != len(self.words) or self.steps > MAX_STEPS:
            raise ValueError("a register function's records do not fit its operations")
        self.unwritten_mask, self.ar_at_entry, self.rows = range(self.steps + 1, self.steps + 4)
        self.stores = self.each([shape.stores for shape in self.shapes])
        self.has_window = self.each([shape.window is not None for shape in self.shapes])
        self.operands, self.offsets, self.variables = np.zeros((3, len(self.sites)), np.int64)
        """For each record that has a window."""
        where = np.flatnonzero(self.has_window)
        word = (self.first_word + self.each([shape.registers for shape in self.shapes]))[where]
        self.operands[where], self.variables[where] = self.words[word], self.words[word + 2]
        self.offsets[where] = self.words[word + 1].astype(np.int32)
        self.operand_count = int(self.operands[where].max(initial=-1)) + 1
        self.uses_ar = any(AR in (*shape.inputs, *shape.outputs) for shape in self.shapes)
        self.has_unaligned = any(isinstance(one.operation, Unaligned) for one in self.shapes)
        self.has_places = any(shape.has_places for shape in self.shapes)
        self.has_settings = any(Settings() in shape.inputs for shape in self.shapes)

    def each(self, by_site: list[Any]) -> Array:
        """For each record, the entry of its site."""
        spread: Array = np.array(by_site)[self.sites]
        return spread

    def _places(self, sizes: list[int]) -> tuple[Array, int]:
        each = self.each(sizes)
        ends = np.cumsum(each)
        return ends - each, int(ends[-1])

    def rows_of(self, steps: Array, port: Port) -> Array:
        if isinstance(port, Mask):
            return np.where(steps == UNWRITTEN, self.unwritten_mask, steps)
        return np.where(steps == AR_AT_ENTRY, self.ar_at_entry, steps)

    def key_of(self, port: Port, taken: Any, size: int) -> int:
        if size not in _PASSED_ON or not isinstance(port, Vector | Mask):
            return 0
        rows = [repr(each) if isinstance(each, slice) else each.tobytes() for each in taken]
        lanes = port.dtype if isinstance(port, Vector) else port.lanes
        return self._keys.setdefault((lanes, size, *rows), len(self._keys) + 1)

    def record_of(self, steps: Any) -> Any:
        return np.searchsorted(self.first_step, steps, "right") - 1

    def alone(self, record: int) -> Batch:
        return Batch(self, self.shapes[self.sites[record]], np.array([record]))

    @cached_property
    def batches(self) -> list[Batch]:
        if self._one_at_a_time:
            return [self.alone(record) for record in range(len(self.sites))]
        operations = self.trace.operations
        first = {each: number for number, each in enumerate(dict.fromkeys(operations))}
        keys = self._levels.astype(np.int64) * len(first) + self.each([*map(first.get, operations)])
        order = np.argsort(keys, kind="stable")
        borders = [0, *(np.flatnonzero(np.diff(keys[order])) + 1).tolist(), len(order)]
        return [one for start, end in pairwise(borders) for one in self._split(order[start:end])]

    def _split(self, records: Array) -> Iterator[Batch]:
        """The records of one operation on one level."""
        shape = self.shapes[self.sites[records[0]]]
        if len(records) == 1 or not shape.operation.can_chain():
            yield from self._by_site(shape, records)
            return
        ports = np.flatnonzero([registers_in(port) for port in shape.inputs])
        taken = self.words[self.first_word[records, None] + np.arange(len(ports))]
        is_carried = self._step_levels[taken] == self._levels[records[0]]
        if not is_carried.any():
            yield from self._by_site(shape, records)
            return
        steps = self.first_step[records]
        before = np.where(is_carried.any(axis=1), (taken * is_carried).max(axis=1), steps)
        for table in chains_of(np.searchsorted(steps, before)):
            later = is_carried[table[1:].reshape(-1)]
            if len(later) and (later == later[0]).all():
                carried = tuple(ports[later[0]].tolist())
                yield Batch(self, shape, records[table.reshape(-1)], carried, len(table))
            else:
                yield from (Batch(self, shape, records[row]) for row in table)

    def _by_site(self, shape: Shape, records: Array) -> list[Batch]:
        """Sites with many records go apart, so that each batch has the rows that the next takes."""
        sites = self.sites[records]
        if len(records) < 256 or len(records) < 128 * len(distinct := np.unique(sites)):
            return [Batch(self, shape, records)]
        return [Batch(self, shape, records[sites == site]) for site in distinct]

    @cached_property
    def _step_levels(self) -> Array:
        levels = np.repeat(self._levels, self.each([shape.steps for shape in self.shapes]))
        return np.pad(levels, (self.first_step[0], 0))

    def rounds_of(self, batch: Batch) -> list[Batch]:
        """Batches in which no record takes another's result."""
        if not batch.carried:
            return [batch]
        if batch not in self._rounds:
            rows = batch.records.reshape(batch.rounds, -1)
            self._rounds[batch] = [Batch(self, batch.shape, row) for row in rows]
        return self._rounds[batch]

    @cached_property
    def ranks(self) -> Array:
        """For each record, its place in the order in which they run."""
        ranks = np.empty(len(self.sites), np.int64)
        ranks[np.concatenate([batch.records for batch in self.batches])] = np.arange(len(ranks))
        return ranks

    def batch_of(self, record: int) -> tuple[Batch, int]:
        """And the record's row in it."""
        index = bisect(self._first_ranks, self.ranks[record]) - 1
        return self.batches[index], int(self.ranks[record]) - self._first_ranks[index]

    @cached_property
    def _first_ranks(self) -> list[int]:
        return [*accumulate((batch.size for batch in self.batches), initial=0)]

    @cached_property
    def first_records(self) -> Array:
        """For each operand."""
        records = np.flatnonzero(self.has_window)
        return records[np.unique(self.operands[records], return_index=True)[1]]

    @cached_property
    def serial(self) -> Plan:
        return Plan(self.trace, one_at_a_time=True)

    def ports(self) -> Iterator[tuple[Array, Port, Array]]:
        """Each input of each site: its records, and the places of their words or numbers."""
        order = np.argsort(self.sites, kind="stable")
        borders = np.searchsorted(self.sites[order], np.arange(len(self.shapes) + 1))
        for shape, (start, end) in zip(self.shapes, pairwise(borders), strict=True):
            records = order[start:end]
            word, number = self.first_word[records], self.first_number[records]
            for port in shape.inputs:
                if isinstance(port, Number):
                    yield records, port, number
                    number = number + 1
                for _ in range(registers_in(port)):
                    yield records, port, word
                    word = word + 1

    @cached_property
    def steering(self) -> tuple[Array, ...]:
        """The rows of masks and vectors, and the numbers, that decide which bytes are touched."""
        (masks, vectors), numbers = np.zeros((2, self.rows), bool), np.zeros(self.numbers, bool)
        for _, port, places in self.ports():
            if isinstance(port, Number):
                numbers[places] = port.steers
            elif port.steers:
                rows = self.rows_of(self.words[places], port)
                (masks if isinstance(port, Mask) else vectors)[rows] = True
        return tuple(map(np.flatnonzero, (masks, vectors, numbers)))

    @cached_property
    def last_ar(self) -> int:
        """The row that has AR as the function ends."""
        setters = np.flatnonzero(self.each([AR in shape.outputs for shape in self.shapes]))
        if not len(setters):
            return self.ar_at_entry
        outputs = self.shapes[self.sites[setters[-1]]].outputs
        before = sum(map(registers_in, outputs[: outputs.index(AR)]))
        return int(self.first_step[setters[-1]]) + before
