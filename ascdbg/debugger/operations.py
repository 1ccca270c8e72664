"""What expressions of either language do with values: load, index and combine them. Nothing here
changes the machine, and the size of every result is bounded."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from ascdbg.debugger import pointers
from ascdbg.debugger.debugger import Viewpoint
from ascdbg.debugger.errors import CommandError, OutsideThread
from ascdbg.debugger.regions import Region
from ascdbg.text import suggestion
from emulator.machine.dtypes import DTYPES, UINT8, Array, DType
from emulator.machine.events import ListValue, RecordValue, TensorValue, Value
from emulator.machine.instruction import Task
from emulator.machine.profiles import Space
from emulator.machine.registers import CTRL_FIELDS, NAMED_REGISTERS

MAX_ELEMENTS = 1 << 27
"""Of one array. All that an expression loads and computes may be twice as many."""
MAX_BROADCAST = 1 << 22
"""Elements of a result that is larger than its operands."""

_MEMORIES = {space.name.lower(): space for space in Space if space not in (Space.GM, Space.SPR)}
REGISTER_NAMES = ("mask", *NAMED_REGISTERS, *CTRL_FIELDS)
DOLLAR_NAMES = tuple(
    f"${name}"
    for name in ("tick", "core", "block", "thread", "iteration", *REGISTER_NAMES, *_MEMORIES)
)


def _extreme(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: function([function(value) for value in values])


def _sum(values: Any) -> Any:
    # A sum in half precision would overflow where the user expects a number.
    return np.sum(values, dtype=np.float64 if np.asarray(values).dtype.kind == "f" else None)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "all": lambda values: np.all(values),
    "any": lambda values: np.any(values),
    "bin": bin,
    "float": float,
    "hex": hex,
    "int": int,
    "isinf": lambda values: np.isinf(values),
    "isnan": lambda values: np.isnan(values),
    "len": len,
    "max": _extreme(np.max),
    "min": _extreme(np.min),
    "sum": _sum,
}


def require_dollar(name: str) -> None:
    if name not in DOLLAR_NAMES:
        raise CommandError(f"there is no `{name}`{suggestion(name, DOLLAR_NAMES)}")


class Operations:
    def __init__(self, viewpoint: Viewpoint) -> None:
        self.at = viewpoint
        self.begin()

    def begin(self) -> None:
        """Another expression."""
        self._allowance = 2 * MAX_ELEMENTS

    def as_it_is_now(self, value: Any) -> Any:
        """A struct in the device's memory may have changed since its pointer was logged."""
        if not isinstance(value, RecordValue) or not value.places:
            return value
        members = {name: self.attribute(value, name) for name in value.places}
        fields = {name: self.loaded(self.as_it_is_now(one)) for name, one in members.items()}
        return RecordValue(value.name, value.fields | fields)

    def loaded(self, value: Any) -> Any:
        """With a region replaced by its contents, and one element by a plain number."""
        if isinstance(value, Region):
            self._spend(value.view.size)
            value = value.read(self.at.timeline, self.at.position)
            if not issubclass(value.dtype.type, np.number):
                value = value.astype(np.float32)
        return plain(value)

    def _spend(self, elements: int) -> None:
        self._allowance -= elements
        if elements > MAX_ELEMENTS or self._allowance < 0:
            raise CommandError(f"that is over {MAX_ELEMENTS:,} elements: take a slice")

    def _require_contents(self, value: Any) -> None:
        """In a C++ kernel, text only stands for what could not be read."""
        if value is pointers.NULL:
            raise CommandError("that pointer is nullptr")
        if isinstance(value, str) and not self.at.site().file.lower().endswith(".py"):
            raise CommandError(
                f"what {value} holds is not recorded: it lies outside the kernel's reach"
            )

    def apply(self, function: Callable[..., Any], *operands: Any) -> Any:
        if any(isinstance(operand, np.ndarray) for operand in operands):
            operands = tuple(np.array(one) if type(one) is tuple else one for one in operands)
            arrays = [operand for operand in operands if isinstance(operand, np.ndarray)]
            size = prod(np.broadcast_shapes(*(array.shape for array in arrays)))
            if size > max(MAX_BROADCAST, *(array.size for array in arrays)):
                raise CommandError(f"that broadcasts to over {MAX_BROADCAST:,} elements")
            self._spend(size)
            _require_machine_numbers(*operands)
        return function(*operands)

    def call(self, name: str, arguments: list[Any]) -> Any:
        if len(arguments) != 1 and (name not in ("max", "min") or not arguments):
            raise CommandError(f"{name} takes one argument")
        self._spend(sum(one.size for one in arguments if isinstance(one, np.ndarray)))
        return FUNCTIONS[name](*arguments)

    def length(self, value: Any) -> int:
        self._require_contents(value)
        return len(value.view if isinstance(value, Region) else comparable(value))

    def viewed(self, value: Any, dtype: DType | None) -> Region:
        if dtype is None:
            raise CommandError(f".view takes one of {', '.join(DTYPES)}")
        return _tensor(value).viewed_as(dtype)

    def reshaped(self, value: Any, sizes: Sequence[Any]) -> Region:
        return _tensor(value).reshaped(*sizes)

    def task(self) -> Task | None:
        at = self.at
        at.timeline.seek(at.position)
        return at.subject.task if at.subject else at.timeline.core(at.core).task

    def dollar(self, name: str) -> Any:
        at = self.at
        if name == "tick":
            return at.timeline.tick_at(at.position)
        if name == "core":
            return at.core
        if name == "thread":
            if at.thread is None:
                raise OutsideThread("$thread")
            return at.thread
        if name == "iteration":
            if at.subject is None:
                raise CommandError("`$iteration` has a value only at a stop on an instruction")
            return at.subject.iteration
        if name == "mask":
            return at.registers().mask_high << 64 | at.registers().mask_low
        if name in REGISTER_NAMES:
            return at.registers().get(name)
        require_dollar(f"${name}")
        if name == "block":
            task = self.task()
            return task.block if task else None
        at.timeline.seek(at.position)
        memory = at.timeline.local_memory(at.core, _MEMORIES[name])
        return Region.over(memory, 0, UINT8, memory.size)

    def from_plain(self, value: Value) -> Any:
        if isinstance(value, TensorValue):
            return Region.of(self.at.timeline, value)
        return pointers.NULL if isinstance(value, str) and value == pointers.NULL else value

    def subscript(self, base: Any, index: Any) -> Any:
        if isinstance(index, np.ndarray):
            return self._picked(self.loaded(base), index)
        self._require_contents(base)
        if isinstance(base, Region):
            # At the start of a memory, a negative index can only mean what it does in NumPy.
            if base.is_pointer and base.address and isinstance(index, int) and index < 0:
                return pointers.moved(base, index).index(0)
            return base.index(index)
        if isinstance(base, RecordValue):
            if isinstance(index, int) and str(index) not in base.fields:
                if index and not base.stride:
                    raise CommandError(f"there is only one `{base.name}` there")
                return pointers.moved(base, index)
            return self.attribute(base, str(index))
        if pointers.is_on_stack(base):
            return self.from_plain(pointers.item(base, index))
        if isinstance(base, ListValue):
            found = base.items[index]
            return ListValue(found) if isinstance(found, list) else self.from_plain(found)
        if isinstance(base, np.ndarray) and not isinstance(index, int | slice):
            raise CommandError("a computed array takes one number or slice")
        return base[index]

    def _picked(self, values: Any, index: Array) -> Any:
        """The elements that a mask or a list of indexes picks. They are no longer a region."""
        if not isinstance(values, np.ndarray):
            raise CommandError("only a tensor takes a mask or a list of indexes")
        if index.dtype.kind != "b":
            self._spend(index.size * prod(values.shape[1:]))
        return values[index]

    def attribute(self, base: Any, name: str) -> Any:
        if pointers.is_on_stack(base):
            base = self.from_plain(pointers.item(base, 0))
        if isinstance(base, RecordValue) and name in base.places:
            member = self.from_plain(place := base.places[name])
            is_number = isinstance(place, TensorValue) and not place.shape
            return member.index(0) if is_number else member
        self._require_contents(base)
        fields: dict[str, Any] = base.fields if isinstance(base, RecordValue) else {}
        if isinstance(base, Region):
            address = base.memory.info.base + base.address
            fields = {"dtype": base.dtype.name, "shape": base.view.shape, "size": base.view.size}
            fields["address"] = address
        if name not in fields:
            raise CommandError(f"there is no field `{name}`{suggestion(name, fields)}")
        return self.from_plain(fields[name])


def plain(value: Any) -> Any:
    """With a single NumPy element as a Python number."""
    is_single = isinstance(value, np.ndarray | np.generic) and not value.ndim
    return value.item() if is_single else value


def comparable(value: Any) -> Any:
    return tuple(map(comparable, value.onward)) if isinstance(value, ListValue) else value


def _require_machine_numbers(*operands: Any) -> None:
    """NumPy would compute with anything else as Python objects, with no bound on time."""
    if any(np.asarray(operand).dtype.kind not in "biuf" for operand in operands):
        raise CommandError("a tensor combines only with numbers of at most 64 bits")


def _tensor(value: Any) -> Region:
    if not isinstance(value, Region):
        raise CommandError(".view and .reshape take a tensor")
    return value
