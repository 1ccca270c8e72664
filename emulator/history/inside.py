"""One execution of an instruction that has inner steps, taken apart."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from emulator.history import moments
from emulator.history.inner_lines import InnerFrame, InnerLines, ThreadLines
from emulator.history.inner_threads import InnerThreads
from emulator.history.validation import require, untrusted
from emulator.isa.simt import Threads, always_kept
from emulator.machine.dtypes import UINT8, UINT64, Array, DType
from emulator.machine.events import TensorValue
from emulator.machine.instruction import Instruction
from emulator.machine.memory import POISON, Memory, MemoryInfo
from emulator.machine.profiles import Space
from emulator.machine.settings import Settings
from emulator.machine.steps import REGISTER_BYTES, SAME_CALL, Register, Steps

_STEPS_AT_ONCE = 1 << 14
_NUMBER_BITS, _PAIR = 65, 1 << 64


def paired(low: int, high: int) -> int:
    """The number for two values that hold the low and the high halves of 64-bit lanes."""
    return _PAIR | high << 32 | low


def halves(number: int) -> tuple[int, ...]:
    return divmod(number - _PAIR, 1 << 32)[::-1] if number & _PAIR else (number,)


def register_key(index: int, number: int) -> int:
    """A register's value poses as a small memory with a negative id, so that whatever takes a
    tensor takes it too. `index` is that of the execution."""
    return ~(index << _NUMBER_BITS | number)


def register_of(key: int) -> tuple[int, int]:
    return divmod(~key, 1 << _NUMBER_BITS)


class Touched(NamedTuple):
    """The elements of a `Touch`, at their addresses."""

    memory: Memory
    dtype: DType
    steps: Array
    addresses: Array
    values: Array | None
    """A row of bytes for each."""

    def between(self, done: int, last: int) -> slice:
        return slice(*self.steps.searchsorted((done, last), "right"))

    def ranges(self, done: int, last: int) -> Array:
        """Rows (start, end) of what the steps after `done` touch, up to `last`."""
        starts = self.addresses[self.between(done, last)]
        return np.stack([starts, starts + self.dtype.size], axis=1)


class Inside:
    def __init__(
        self,
        index: int,
        instruction: Instruction,
        take_apart: Callable[[], Steps],
        settings: Settings,
    ) -> None:
        """`index` is that of the event."""
        self.index, self.instruction = index, instruction
        self._take_apart, self._settings = take_apart, settings
        self.register = lru_cache(1024)(self._register)
        self.register_memory = lru_cache(1024)(self._register_memory)

    @cached_property
    def lines(self) -> InnerLines:
        with untrusted():
            return InnerLines(self.instruction.lines)

    @cached_property
    def threads(self) -> InnerThreads | None:
        """None unless this is a slice of a SIMT function."""
        op = self.instruction.op
        if not isinstance(op, Threads):
            return None
        with untrusted():
            return InnerThreads(op, lambda: self.lines, always_kept(self._settings))

    @cached_property
    def steps(self) -> Steps:
        """The first use moves the timeline."""
        with untrusted(), np.errstate(all="ignore"):
            steps = self._take_apart()
            require(
                np.isin(steps.sites, (SAME_CALL, *self.instruction.op.sites)).all(),
                "a step of no source",
            )
        return steps

    @property
    def count(self) -> int:
        return len(self.steps.sites)

    def site_of(self, step: int) -> int:
        sites = self.steps.sites
        return next(int(site) for site in sites[step - 1 :: -1] if site != SAME_CALL)

    def calls(self) -> Array:
        """The first step of each."""
        return np.flatnonzero(self.steps.sites != SAME_CALL) + 1

    @cached_property
    def touched(self) -> list[Touched]:
        """One for each of `steps.touches`."""
        found = []
        for access, values in self.steps.touches:
            assert access.steps is not None
            buffer, address = self.instruction.operands[access.operand]
            steps, dtype = access.for_each_element(access.steps), access.layout.dtype
            if values is not None:
                flat = np.ascontiguousarray(access.for_each_element(values))
                values = flat.view(np.uint8).reshape(-1, dtype.size)
            addresses = access.layout.offsets() + address
            found.append(Touched(buffer.memory, dtype, steps, addresses, values))
        return found

    def store(self, done: int, last: int) -> None:
        """Carry out the stores of the steps after `done`, up to `last`."""
        stores = [each for each in self.touched if each.values is not None]
        for start in range(done, min(last, self.count), _STEPS_AT_ONCE):
            for memory in {each.memory for each in stores}:
                own = [each for each in stores if each.memory is memory]
                _store(memory, own, start, min(start + _STEPS_AT_ONCE, last))

    def stored_ranges(self, memory: Memory, done: int, last: int) -> Array:
        rows: list[Array] = [np.zeros((0, 2), np.int64)]
        for each in self.touched:
            if each.memory is memory and each.values is not None:
                rows.append(each.ranges(done, last))
        return np.concatenate(rows)

    def has(self, moment: int) -> bool:
        row, done = moments.row_of(moment), moments.steps_done(moment)
        if row is not None:
            return row < len(self.lines.rows) and done <= self.count
        return moment > 0 and (moments.step_of(moment) or done) <= self.count

    def at_rows(self, rows: Array) -> list[int]:
        """The moments of rows that move a thread."""
        found: list[int] = moments.at_row(
            rows, self.lines.rows["value"][rows].astype(np.int64)
        ).tolist()
        return found

    def thread_at(self, moment: int) -> int | None:
        """None in code that has no threads."""
        return self.threads.runner(moment) if self.threads else None

    def place_in_lines(self, moment: int, thread: int | None = None) -> tuple[ThreadLines, int]:
        """A thread's lines, by default of the one that is running, and the last row behind it."""
        row, step = moments.row_of(moment), moments.step_of(moment)
        lines = self.lines.of_thread(self._chosen(moment, thread))
        if row is None:
            row = lines.row_before(step) if step else len(self.lines.rows)
        return lines, lines.nearest_in_frame(row) if self.threads else row

    def _chosen(self, moment: int, thread: int | None) -> int:
        return (self.thread_at(moment) or 0) if thread is None else thread

    def frames(self, moment: int, thread: int | None = None) -> list[InnerFrame]:
        """The outermost first. Empty where the log has no lines."""
        cut = self.lines.cut_after
        is_lost = cut is not None and (moments.step_of(moment) or 0) > cut
        if self.threads:
            is_lost = self.threads.lacks_lines(self._chosen(moment, thread), moment)
        if is_lost or moments.has_returned(moment):
            return []
        lines, row = self.place_in_lines(moment, thread)
        return lines.frames(row)

    def _register(self, number: int) -> Register:
        """One that nothing wrote has the step 0."""
        if number & _PAIR:
            low, high = map(self.register, halves(number))
            data, defined, enabled = (
                np.hstack([getattr(half, name).reshape(-1, 4) for half in (low, high)]).reshape(-1)
                for name in ("data", "defined", "enabled")
            )
            return Register(max(low.step, high.step), data, UINT64, defined, enabled)
        steps, nothing = self.steps, np.zeros(REGISTER_BYTES, bool)
        with untrusted(), np.errstate(all="ignore"):
            found = steps.register(number) if number else None
        return found or Register(
            0, np.full(REGISTER_BYTES, POISON, np.uint8), UINT8, nothing, ~nothing
        )

    def as_tensor(self, number: int, dtype: DType | None) -> TensorValue:
        """A value's lanes. A mask, which has no type, gets the lanes of the call that made it."""
        key, dtype = register_key(self.index, number), dtype or UINT8
        return TensorValue(key, 0, dtype.name, self.register_memory(number).size // dtype.size)

    def _register_memory(self, number: int) -> Memory:
        register = self.register(number)
        data = register.data[:: register.dtype.size if register.is_mask else 1]
        key = register_key(self.index, number)
        memory = Memory(MemoryInfo(key, Space.SPR, len(data), "register"))
        memory.data[:] = data
        return memory


def _store(memory: Memory, stores: list[Touched], done: int, last: int) -> None:
    steps, addresses, values = [], [], []
    for each in stores:
        assert each.values is not None
        part, size = each.between(done, last), each.dtype.size
        steps.append(np.repeat(each.steps[part], size))
        addresses.append((each.addresses[part, None] + np.arange(size)).reshape(-1))
        values.append(each.values[part].reshape(-1))
    order = np.argsort(np.concatenate(steps), kind="stable")
    where, what = np.concatenate(addresses)[order], np.concatenate(values)[order]
    is_inside = (where >= 0) & (where < memory.size)
    # Of several values for one address, NumPy keeps the last.
    memory.data[where[is_inside]] = what[is_inside]
