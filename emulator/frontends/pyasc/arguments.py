"""A launch's array arguments: they are copied to GM, and back afterwards. Those that overlap on
the host share an allocation, in which each has its own bounds."""

from __future__ import annotations

import sys
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import numpy as np

from emulator.frontends.pyasc.empty_arrays import undefined_in
from emulator.frontends.pyasc.tensors import GlobalAddress
from emulator.frontends.pyasc.unfinished_outputs import Output, UnfinishedOutputs
from emulator.machine.dtypes import DTYPES, UNSIGNED, Array, DType
from emulator.machine.findings import at_site
from emulator.machine.launch import LaunchEnded
from emulator.machine.machine import Machine, Origin
from emulator.machine.memory import Buffer, Memory
from emulator.machine.sites import Site

REMEMBERED_ARRAYS = 256

_downloads: WeakKeyDictionary[Machine, OrderedDict[range, Origin]] = WeakKeyDictionary()
"""Per machine, the host addresses of recent results and where each came from."""


def host_array(name: str, value: Any) -> tuple[Array, DType] | None:
    """An array argument's elements as unsigned integers that share its memory, and their type."""
    torch = sys.modules.get("torch")
    is_torch = torch is not None and isinstance(value, torch.Tensor)
    if not is_torch and not isinstance(value, np.ndarray):
        return None
    dtype = DTYPES.get(str(value.dtype).removeprefix("torch."))
    if dtype is None:
        raise TypeError(
            f"the argument `{name}` is an array of {value.dtype}, which no kernel takes"
        )
    if torch is not None and is_torch:
        value = value.detach().view(getattr(torch, f"int{8 * dtype.size}")).numpy()
    return np.asarray(value).view(UNSIGNED[dtype.size].numpy), dtype


@dataclass(eq=False)
class _Argument:
    name: str
    array: Array
    """What the kernel may reach: of an NPU tensor, the whole storage."""
    dtype: DType
    offset: int
    """Of the first element, in `array`."""
    count: int
    is_shared: bool
    """Whether another process may write to it while the kernel runs."""
    storage: Any = None
    """Of a torch tensor."""
    is_npu: bool = False

    def __post_init__(self) -> None:
        self.pattern, self.start = _position(self.array)
        self.end = self.start + self.array.nbytes


def _argument(name: str, value: Any) -> _Argument | None:
    found = host_array(name, value)
    if found is None:
        return None
    array, dtype = found
    own = None if isinstance(value, np.ndarray) else value.untyped_storage()
    if not getattr(value, "is_npu", False):
        return _Argument(name, array, dtype, 0, array.size, _other_processes_see(value), own)
    whole = value.detach().new_empty(0, dtype=sys.modules["torch"].uint8)
    storage, offset = whole.set_(own).numpy(), value.storage_offset()
    return _Argument(
        name, storage, dtype, offset * dtype.size, array.size, value.is_shared(), own, True
    )


def _other_processes_see(value: Any) -> bool:
    while isinstance(value, np.ndarray):
        value = value.base
    return value is not None and getattr(value, "is_shared", lambda: True)()


def _position(array: Array) -> tuple[Hashable, int]:
    """A pattern of gaps, and where the array starts once they are closed. Arrays of one pattern
    overlap in C order just as they do on the host."""
    address = array.ctypes.data
    if array.flags.c_contiguous:
        return None, address
    rows, rest = divmod(address, array.strides[0]) if array.strides[0] else (0, address)
    return (array.itemsize, array.shape[1:], array.strides, rest), rows * array.nbytes // len(array)


def _overlapping(arguments: list[_Argument]) -> list[list[_Argument]]:
    """Groups, each from its lowest address up, in the order of their first arguments."""
    groups: list[list[_Argument]] = []
    latest: dict[Hashable, list[_Argument]] = {}
    for one in sorted(arguments, key=lambda one: (one.start, -one.end)):
        group = latest.get(one.pattern, [])
        if not one.array.size:
            groups.append([one])
        elif any(one.start < other.end for other in group):
            group.append(one)
        else:
            latest[one.pattern] = [one]
            groups.append(latest[one.pattern])
    return sorted(groups, key=lambda group: min(map(arguments.index, group)))


class Transfers:
    def __init__(
        self, machine: Machine, site: Site, base_for: Callable[[int], int | None] = lambda _: None
    ) -> None:
        """`base_for` may choose the address of an allocation, given its size."""
        self._machine, self._site, self._base_for = machine, site, base_for
        self._memories: list[Memory] = []
        self._buffers: dict[_Argument, Buffer] = {}
        self._before: dict[_Argument, Array] = {}
        """Of these, only the elements that the kernel changes are copied back."""
        self._tangled: list[tuple[_Argument, _Argument]] = []
        """Pairs that may overlap on the host, but in a way that no two pointers can."""
        self._unfinished: list[_Argument] = []
        """Those that start partly undefined."""
        self._watch = ExitStack()
        self._downloads = _downloads.setdefault(machine, OrderedDict())

    def upload(self, values: dict[str, Any]) -> dict[str, GlobalAddress]:
        """A pointer for each array among the values."""
        torch = sys.modules.get("torch")
        with torch._C.DisableTorchFunction() if torch else nullcontext():  # It is no use of theirs.
            arguments = [one for name, value in values.items() if (one := _argument(name, value))]
        for group in _overlapping(arguments):
            self._allocate(group)
        if any(one.storage is None or one.pattern for one in self._unfinished):
            self._watch.enter_context(UnfinishedOutputs.of(self._machine).watching())
        self._tangled = [
            (one, other)
            for one, other in permutations(arguments, 2)
            if one.pattern != other.pattern and np.may_share_memory(one.array, other.array)
        ]
        delicate = {one for one, _ in self._tangled} | {one for one in arguments if one.is_shared}
        self._before = {one: self._result(one).copy() for one in delicate}
        return {
            one.name: GlobalAddress(buffer, buffer.start + one.offset, one.dtype, one.count)
            for one, buffer in self._buffers.items()
        }

    def _allocate(self, group: list[_Argument]) -> None:
        first, widest = group[0], max(group, key=lambda one: one.dtype.size)
        start = first.start - (first.start - widest.start) % widest.dtype.size
        size = max(one.end for one in group) - start
        memory = self._machine.allocate(size, first.name, self._base_for(size)).memory
        self._memories.append(memory)
        reached = None
        for one in group:
            self._buffers[one] = Buffer(memory, one.start - start, one.end - start, one.name)
            if reached is None or one.end > reached:
                self._machine.upload(memory, one.start - start, one.array, self._origin(one.array))
                reached = one.end
        for one in group:
            buffer = self._buffers[one]
            data, address = memory.data[buffer.start : buffer.end], 0 if one.pattern else one.start
            if (undefined := undefined_in(data, address, one.dtype)) is not None:
                self._unfinished.append(one)
                for observer in self._machine.observers:
                    observer.host_left_undefined(memory, buffer.start, undefined)

    @property
    def storages(self) -> dict[Memory, Any]:
        """For each allocation, the NPU tensors' storage that it stands for, if any."""
        return {b.memory: one.storage if one.is_npu else None for one, b in self._buffers.items()}

    def _origin(self, array: Array) -> Origin | None:
        start = array.ctypes.data
        for addresses, (memory, address) in reversed(self._downloads.items()):
            if start in addresses and array.flags.c_contiguous:
                return memory, address + start - addresses.start
        return None

    def _result(self, one: _Argument) -> Array:
        buffer = self._buffers[one]
        data = buffer.memory.data[buffer.start : buffer.end]
        return data.view(one.array.dtype).reshape(one.array.shape)

    def download(self) -> None:
        # A read-only view may change through a writeable one, so those go first.
        for one in sorted(self._buffers, key=lambda one: not one.array.flags.writeable):
            array, result, before = one.array, self._result(one), self._before.get(one)
            changed = True if before is None else result != before
            if array.flags.writeable:
                np.copyto(array, result, where=changed)
            elif ((array != result) & changed).any():
                raise ValueError(f"the kernel wrote to `{one.name}`, which is a read-only array")
            if array.flags.c_contiguous:
                self._remember(range(one.start, one.end), self._buffers[one])
        for one, other in self._tangled:
            if not np.array_equal(one.array, self._result(one)) and self._wrote_into(other, one):
                self._refuse(other.name, one.name)
        for one in self._unfinished:
            self._keep_output(one)

    def _keep_output(self, one: _Argument) -> None:
        machine, buffer = self._machine, self._buffers[one]
        if (written := machine.written(buffer.memory)) is not None:
            launch = at_site(self._site, "launched here", machine.tick)
            undefined, address = (
                ~written[buffer.start : buffer.end],
                0 if one.pattern else one.start,
            )
            size = 1 if len(undefined) % one.dtype.size else one.dtype.size
            output = Output(one.name, launch, undefined, address, size)
            UnfinishedOutputs.of(machine).keep(one.array, one.storage, buffer.memory, output)

    def _remember(self, addresses: range, buffer: Buffer) -> None:
        self._downloads.pop(addresses, None)
        self._downloads[addresses] = buffer.memory.id, buffer.start
        if len(self._downloads) > REMEMBERED_ARRAYS:
            self._downloads.popitem(last=False)

    def _wrote_into(self, writer: _Argument, other: _Argument) -> bool:
        has_written = not np.array_equal(self._result(writer), self._before[writer])
        return has_written and np.shares_memory(writer.array, other.array)

    def _refuse(self, writer: str, other: str) -> NoReturn:
        self._machine.findings.report(
            "unsupported",
            f"the kernel writes through `{writer}` to elements that `{other}` has in another order",
            [at_site(self._site, "launched here", self._machine.tick)],
            notes=["a kernel sees each array in C order, so these two cannot be one memory"],
            help="pass a copy of one, or pass the whole array and its strides",
        )
        raise LaunchEnded

    def release(self) -> None:
        self._watch.close()
        for memory in self._memories:
            self._machine.free(memory)
