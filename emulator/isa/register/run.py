"""Runs a plan's batches, on a copy of UB. Every value that a step makes is kept."""

from __future__ import annotations

from functools import cache, cached_property, lru_cache
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from emulator.isa.register.plan import UNWRITTEN, Batch, Plan
from emulator.isa.register.ports import WIDTH, Mask, Number, Port, Settings, Vector, Window
from emulator.machine.dtypes import Array
from emulator.machine.memory import POISON
from emulator.machine.registers import Registers

MARGIN = 4 * WIDTH
"""Bytes on each side of the copy. They take the accesses that leave UB."""
FARTHEST = 1 << 29
"""A lane's place is cut to this distance, which is far outside UB."""

# Each run frees about a megabyte, which glibc would hand back and then fault in again: a third of
# the run's time. It keeps freed memory up to twice the largest block that it has seen freed.
np.empty(1 << 23, np.uint8)


class Lanes(NamedTuple):
    """Which bytes a batch's windows cover, from their addresses on."""

    places: Array | None
    enabled: Array | None


class Scratch:
    """A byte for each of UB's."""

    def __init__(self, contents: Array, outside: int) -> None:
        margin = np.full(MARGIN, outside, np.uint8)
        self._all = np.concatenate([margin, contents, margin])
        self.inside = self._all[MARGIN:-MARGIN]

    def _from_each_byte(self, length: int, addresses: Array) -> tuple[Array, Array]:
        """Every run of `length` bytes, each as one item, and where `addresses` are among them."""
        count = len(self._all) - length + 1
        items: Array = np.ndarray((count,), _item(length), self._all.data, 0, (1,))
        return items, np.minimum(np.maximum(addresses + MARGIN, 0), count - 1)

    def load(self, window: Window, addresses: Array, places: Array | None) -> Array:
        """A row of bytes for each address."""
        size = window.dtype.size
        if places is None:
            items, where = self._from_each_byte(size * window.lanes, addresses)
        else:
            items, where = self._from_each_byte(size, addresses[:, None] + places)
        rows: Array = np.ascontiguousarray(items[where]).view(np.uint8)
        return rows.reshape(len(addresses), -1)

    def store(self, window: Window, addresses: Array, lanes: Lanes, rows: Array) -> None:
        """Of two stores to one byte, the later counts."""
        size, (places, enabled) = window.dtype.size, lanes
        if places is None and (enabled is None or np.count_nonzero(enabled) == enabled.size):
            return self._store_rows(addresses, rows)
        if places is None and enabled is not None:
            find = _known_beginnings if len(rows) <= 2048 else _beginnings
            distances = (addresses - addresses[0]).tobytes()
            groups = find(np.packbits(enabled).tobytes(), window.lanes, distances, size)
            if groups is not None:
                for own, length in groups:
                    self._store_rows(addresses[own], rows[own, :length])
                return None
            places = np.arange(window.lanes) * size
        chosen = slice(None) if enabled is None else enabled
        items, where = self._from_each_byte(size, (addresses[:, None] + places)[chosen])
        items[where] = rows.view(items.dtype)[chosen]

    def _store_rows(self, addresses: Array, rows: Array) -> None:
        items, where = self._from_each_byte(rows.shape[1], addresses)
        items[where] = rows.view(items.dtype)[:, 0]


@cache
def _item(length: int) -> np.dtype[Any]:
    return np.dtype(f"u{length}" if length in (1, 2, 4, 8) else f"V{length}")


def _beginnings(
    bits: bytes, lanes: int, distances: bytes, size: int
) -> list[tuple[Array, int]] | None:
    """The usual masks enable each row's first lanes, and those can go in one piece. This gives the
    rows of each length in bytes; or None, if the masks or the order of the stores forbid it."""
    addresses = np.frombuffer(distances, np.int64)
    flat = np.unpackbits(np.frombuffer(bits, np.uint8), count=len(addresses) * lanes)
    enabled = flat.reshape(-1, lanes)
    lengths = enabled.sum(axis=1, dtype=np.int64) * size
    order = np.argsort(addresses, kind="stable")
    gaps, ordered, distinct = np.diff(addresses[order]), lengths[order], np.unique(lengths)
    # Rows of one length at one address keep their order anyway.
    overlap = (gaps < ordered[:-1]) & ((gaps > 0) | (ordered[1:] != ordered[:-1]))
    if (enabled[:, 1:] > enabled[:, :-1]).any() or overlap.any() or len(distinct) > 8:
        return None
    return [(np.flatnonzero(lengths == each), each) for each in distinct.tolist() if each]


_known_beginnings = lru_cache(maxsize=256)(_beginnings)


class Given(NamedTuple):
    """What one call of a function starts from."""

    memory: Array
    addresses: tuple[int, ...]
    """Of the operands."""
    numbers: bytes
    registers: Registers
    ar: bytes = b""


class Run:
    def __init__(self, plan: Plan, given: Given, values: Array | None = None) -> None:
        """`values` has those of the steps before the plan's, and room for the rest."""
        self.plan, self.given = plan, given
        self.numbers = np.frombuffer(given.numbers, np.uint8).reshape(plan.numbers, 8)
        self.addresses = np.array(given.addresses or (0,))[plan.operands] + plan.offsets
        """For each record that has a window."""
        self.memory = Scratch(given.memory, POISON)
        self.values = np.empty((plan.rows, WIDTH), np.uint8) if values is None else values
        self.values[UNWRITTEN], self.values[plan.unwritten_mask] = POISON, 1
        self.values[plan.ar_at_entry] = np.frombuffer(given.ar.ljust(WIDTH, b"\0"), np.uint8)
        self._passed: dict[int, Array] = {}
        self.stored: dict[Batch, Array] = {}
        """The bytes of each window, enabled or not."""
        with np.errstate(all="ignore"):
            for batch in plan.batches:
                self._run(batch)

    def _run(self, batch: Batch) -> None:
        shape = batch.shape
        inputs = []
        for port, rows, key in zip(shape.inputs, batch.inputs, batch.input_keys, strict=True):
            taken = self._passed.get(key)
            inputs.append(self._decoded(batch, port, rows) if taken is None else taken)
            if key:
                self._passed[key] = inputs[-1]
        if shape.window:
            addresses, lanes = self.addresses[batch.records], self.lanes(batch, inputs)
            if not shape.stores:
                loaded = self.memory.load(shape.window, addresses, lanes.places)
                inputs[shape.inputs.index(shape.window)] = loaded.view(shape.window.dtype.numpy)
        if not batch.carried:
            results = shape.operation.compute(*inputs)
        elif (chain := shape.operation.compute_chain(batch.carried, batch.rounds, *inputs)) is None:
            for one in self.plan.rounds_of(batch):
                self._run(one)
            return
        else:
            results = chain
        results = results if isinstance(results, tuple) else (results,)
        made = zip(shape.outputs, batch.outputs, batch.output_keys, results, strict=False)
        for port, rows, key, result in made:
            if isinstance(port, Vector | Mask):
                kind = port.dtype.numpy if isinstance(port, Vector) else bool
                whole = np.ascontiguousarray(_spread(result, batch.size, port.lanes), kind)
                if key:
                    self._passed[key] = whole
                encoded = port.encode(whole)
                for each, data in zip(rows, encoded, strict=True):
                    self.values[each] = data.view(np.uint8)
            elif isinstance(port, Window):
                whole = _spread(result, batch.size, port.lanes)
                data = np.ascontiguousarray(whole, port.dtype.numpy).view(np.uint8)
                self.stored[batch] = data
                self.memory.store(port, addresses, lanes, data)

    def _decoded(self, batch: Batch, port: Port, rows: Any) -> Any:
        if isinstance(port, Vector | Mask):
            take = batch.take if port.count > 1 else getitem
            lanes = port.decode([take(self.values, each) for each in rows])
            return lanes if len(lanes) == batch.size else lanes.repeat(batch.size, 0)
        if isinstance(port, Number):
            return self.numbers[rows].view(port.dtype.numpy)[:, :1]
        return self.given.registers if isinstance(port, Settings) else None

    def steering(self, batch: Batch) -> list[Any]:
        ports = zip(batch.shape.inputs, batch.inputs, strict=True)
        given = [self._decoded(batch, port, rows) if port.steers else None for port, rows in ports]
        return [*given, self._outcome(batch)] if batch.shape.operation.outcome_steers else given

    def _outcome(self, batch: Batch) -> Array:
        ports = zip(batch.shape.inputs, batch.inputs, strict=True)
        mask, *sources = (self._decoded(batch, port, rows) for port, rows in ports)
        with np.errstate(all="ignore"):
            return np.asarray(batch.shape.operation.compute(np.ones_like(mask), *sources))

    def lanes(self, batch: Batch, inputs: list[Any]) -> Lanes:
        """`inputs` has at least those that steer."""
        shape = batch.shape
        assert shape.window
        places, enabled = shape.operation.places(*inputs), shape.operation.enabled(*inputs)
        if places is not None:
            places = np.clip(places.astype(np.int64, copy=False), -FARTHEST, FARTHEST)
            places = _spread(places, batch.size, shape.window.lanes)
        if enabled is not None:
            enabled = _spread(enabled, batch.size, shape.window.lanes)
        return Lanes(places, enabled)

    def stored_by(self, record: int) -> tuple[Array, Array]:
        """The address of each byte that a record stores, and the byte."""
        batch, row = self.plan.batch_of(record)
        assert batch.shape.window
        size, (places, enabled) = (
            batch.shape.window.dtype.size,
            self.lanes(batch, self.steering(batch)),
        )
        data = self.stored[batch][row].reshape(-1, size)
        starts = np.arange(len(data)) * size if places is None else places[row]
        chosen = slice(None) if enabled is None else enabled[row]
        where = self.addresses[record] + starts[chosen, None] + np.arange(size)
        return where.reshape(-1), data[chosen].reshape(-1)

    @cached_property
    def steering_key(self) -> bytes:
        """Equal for two runs of a plan whose lanes go the same ways."""
        masks, vectors, numbers = self.plan.steering
        parts = [np.packbits(self.values[masks]), self.values[vectors], self.numbers[numbers]]
        deciding = (each for each in self.plan.batches if each.shape.operation.outcome_steers)
        parts += (np.packbits(self._outcome(each)) for each in deciding)
        settings = self.given.registers.encoded if self.plan.has_settings else b""
        return b"".join([*(part.tobytes() for part in parts), settings])

    @property
    def ar(self) -> bytes:
        """As the function leaves it."""
        return self.values[self.plan.last_ar, :8].tobytes()


def _spread(values: Array, records: int, lanes: int) -> Array:
    shape = records, lanes
    return values if values.shape == shape else np.broadcast_to(values, shape)
