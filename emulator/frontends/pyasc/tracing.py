"""What rewritten kernels call as they run: line stops, variables, and watching loops."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from functools import wraps
from itertools import islice, repeat
from typing import Any

import numpy as np

from emulator.frontends.pyasc import current
from emulator.frontends.pyasc.current import KERNEL
from emulator.frontends.pyasc.scalars import Scalar, Wrapped
from emulator.library.kernel import Kernel
from emulator.library.structure import fields_of
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT32, DType
from emulator.machine.events import Bind, Enter, Leave, Line, ListValue, Origins, RecordValue, Value
from emulator.machine.loops import Loop
from emulator.machine.sites import Site

HIDDEN = "_ascdbg_"
"""Starts the names that rewriting adds."""

MAX_ITEMS = 256
MAX_TEXT = 200
MAX_DEPTH = 4
LONG_RANGE = 1 << 16


def describe(value: Any, depth: int = 0) -> Value:
    """A variable as plain data. It never runs the program's own `__repr__`."""
    kind = type(value)
    if kind is Scalar or kind is Wrapped:
        number: int | float = value.value
        return number
    if isinstance(value, Tensor):
        return value.describe() if hasattr(value, "operand") else f"{kind.__name__} (no memory)"
    if isinstance(value, Enum):
        return f"{kind.__name__}.{value.name}"
    if kind is int:
        return int(value) if -(1 << 63) <= value < 1 << 64 else hex(value)[:MAX_TEXT]
    if value is None or isinstance(value, bool | float):
        return float(value) if isinstance(value, float) else value
    if isinstance(value, np.number | np.bool_):
        return describe(value.item())
    if isinstance(value, str | DType):
        return str(value)[:MAX_TEXT].encode(errors="replace").decode()
    if depth < MAX_DEPTH and isinstance(value, list | tuple):
        return ListValue([describe(item, depth + 1) for item in value[:MAX_ITEMS]])
    fields = fields_of(value)
    if depth >= MAX_DEPTH or fields is None or callable(value):
        return kind.__name__
    public = ((k, v) for k, v in fields.items() if isinstance(k, str) and not k.startswith("_"))
    shown = {name: describe(item, depth + 1) for name, item in islice(public, MAX_ITEMS)}
    return RecordValue(kind.__name__, shown)


def _origins(value: Any, path: str = "", depth: int = 0) -> Origins:
    if isinstance(value, Scalar):
        return {path: value.origins} if value.origins else {}
    if depth >= MAX_DEPTH or isinstance(value, Tensor | Enum | DType) or callable(value):
        return {}
    if isinstance(value, list | tuple):
        parts = [(f"[{index}]", item) for index, item in enumerate(value[:MAX_ITEMS])]
    else:
        fields = fields_of(value) or {}
        parts = [(f".{k}", v) for k, v in fields.items() if isinstance(k, str) and k[:1] != "_"]
    found: Origins = {}
    for name, part in parts[:MAX_ITEMS]:
        found |= _origins(part, path + name, depth + 1)
    return found


def _own(local_names: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in local_names.items():
        if not name.startswith(HIDDEN) and value is not run_time_range:
            yield name, value


def _variables(local_names: Mapping[str, Any]) -> dict[str, Value]:
    return {name: describe(value) for name, value in _own(local_names)}


class Tracer:
    """Logs one core's way through the source, when the run is debugged or recorded."""

    def __init__(self, kernel: Kernel) -> None:
        assert kernel.machine.log is not None
        self._kernel, self._log, self._core = kernel, kernel.machine.log, kernel.core.index
        self.depth = 0
        self.stale_depth = 0
        """Frames this deep or less may hold an object that has changed since it was logged."""

    def enter(self, site: int) -> None:
        self.depth += 1
        self._log.append(Enter(self._core, site))

    def leave(self) -> None:
        self.depth -= 1
        self._log.append(Leave(self._core))

    def line(self, site: int, levels: int = 1) -> bool:
        log = self._log
        if self.depth <= self.stale_depth:
            self.stale_depth = self.depth - 1
            for name, value in _own(sys._getframe(levels).f_locals):
                self.bind(name, value)
        log.append(Line(self._core, site))
        if len(log) > LONG_RANGE:
            self._kernel.pause()
        return True

    def bind(self, name: str, value: Any) -> None:
        origins = _origins(value) if self._kernel.last_read else None
        self._log.append(Bind(self._core, name, describe(value), 0, origins or None))

    def mutated(self, name: str, value: Any) -> None:
        """A statement has changed an object in place, and callers may hold it too."""
        self.bind(name, value)
        if not isinstance(value, Tensor):
            self.stale_depth = max(self.stale_depth, self.depth - 1)

    def nested(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function defined inside a kernel. It may change the variables around it."""

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            self.leave()
            self.stale_depth = self.depth
            return result

        return call

    def steps(self, site: int, items: Iterable[Any]) -> Iterator[Any]:
        """A `for` line is a stop again before each further item."""
        for item in items:
            yield item
            self.line(site, levels=2)


def tracer() -> Tracer:
    return current.kernel().part(Tracer)


def note_mutation() -> None:
    """An object that variables may refer to has changed in place."""
    kernel = KERNEL.get()
    if kernel and kernel.machine.log is not None:
        found = kernel.part(Tracer)
        found.stale_depth = found.depth


class WhileLoop(Loop):
    """One execution of a `while` statement."""

    def __init__(self, site: Site, tallies: set[str]) -> None:
        super().__init__()
        self._site, self._tallies, self._kernel = site, tallies, current.kernel()

    def again(self) -> None:
        self._kernel.at(self._site)
        variables = _variables(sys._getframe(1).f_locals)
        self._kernel.went_round(self, variables | dict.fromkeys(self._tallies))


def run_time_range(*arguments: Any) -> Iterable[Scalar]:
    """`range` in a kernel: int32, and it always tests `i < stop`, so it never counts down."""
    numbers = builtins.range(*arguments)
    if numbers.step < 0:
        numbers = builtins.range(0)
    return _Range(numbers)


class _Range:
    def __init__(self, numbers: builtins.range) -> None:
        self._numbers = numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[Scalar]:
        if self._numbers[LONG_RANGE:]:
            return self._watched(current.kernel())
        return map(Scalar, self._numbers, repeat(INT32))

    def _watched(self, kernel: Kernel) -> Iterator[Scalar]:
        frame = sys._getframe(1)
        site = Site(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        for number in self._numbers:
            kernel.at(site)
            kernel.count_round()
            yield Scalar(number, INT32)


class Unrolling:
    """Where each enclosing `static_range` stands. Its rounds count as separate source."""

    def __init__(self, kernel: Kernel) -> None:
        self.indices: list[int] = []


def static_range(*arguments: Any) -> Iterator[int]:
    kernel = KERNEL.get()
    indices = kernel.part(Unrolling).indices if kernel else []
    for number in builtins.range(*arguments):
        indices.append(number)
        try:
            yield number
        finally:
            indices.pop()
