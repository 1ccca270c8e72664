"""A launch's array arguments: each is copied to its own allocation, and back afterwards.
NPU tensors are used in place on a device, so those that share a storage share an allocation."""

from __future__ import annotations

import sys
from collections import OrderedDict
from itertools import combinations
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from emulator.frontends.pyasc.tensors import GlobalAddress
from emulator.machine.dtypes import DTYPES, UNSIGNED, Array, DType
from emulator.machine.findings import at_site
from emulator.machine.machine import Machine, Origin
from emulator.machine.memory import Buffer
from emulator.machine.sites import Site

REMEMBERED_ARRAYS = 256

_downloads: WeakKeyDictionary[Machine, OrderedDict[range, int]] = WeakKeyDictionary()
"""Per machine, the host addresses of recent results and the memory each came from."""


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


class Transfers:
    def __init__(self, machine: Machine, site: Site) -> None:
        self._machine, self._site = machine, site
        self._arrays: list[tuple[str, Array, GlobalAddress]] = []
        self._storages: dict[int, Buffer] = {}
        self._downloads = _downloads.setdefault(machine, OrderedDict())

    def upload(self, name: str, value: Any) -> Any:
        """A pointer for an array; any other value as it is."""
        found = host_array(name, value)
        if found is None:
            return value
        array, dtype = found
        if not getattr(value, "is_npu", False):
            return self._allocate(name, array, dtype)
        storage = value.untyped_storage()
        if id(storage) not in self._storages:
            whole = value.detach().new_empty(0, dtype=sys.modules["torch"].uint8).set_(storage)
            self._storages[id(storage)] = self._allocate(name, whole.numpy(), dtype).buffer
        address = value.storage_offset() * dtype.size
        return GlobalAddress(self._storages[id(storage)], address, dtype, array.size)

    def _allocate(self, name: str, array: Array, dtype: DType) -> GlobalAddress:
        buffer = self._machine.allocate(array.nbytes, name)
        self._machine.upload(buffer.memory, 0, array, self._origin(array))
        pointer = GlobalAddress(buffer, 0, dtype)
        self._arrays.append((name, array, pointer))
        return pointer

    def _origin(self, array: Array) -> Origin | None:
        start = array.ctypes.data
        for addresses, memory in reversed(self._downloads.items()):
            if start in addresses and array.flags.c_contiguous:
                return memory, start - addresses.start
        return None

    def download(self) -> None:
        results = [
            pointer.buffer.memory.data.view(array.dtype).reshape(array.shape)
            for _, array, pointer in self._arrays
        ]
        self._note_lost_results(results)
        for (name, array, pointer), result in zip(self._arrays, results, strict=True):
            if array.flags.writeable:
                np.copyto(array, result)
            elif not np.array_equal(array, result):
                raise ValueError(f"the kernel wrote to `{name}`, which is a read-only array")
            if array.flags.c_contiguous:
                addresses = range(array.ctypes.data, array.ctypes.data + array.nbytes)
                self._downloads.pop(addresses, None)
                self._downloads[addresses] = pointer.buffer.memory.id
                if len(self._downloads) > REMEMBERED_ARRAYS:
                    self._downloads.popitem(last=False)

    def _note_lost_results(self, results: list[Array]) -> None:
        pairs = combinations(zip(self._arrays, results, strict=True), 2)
        for ((first, array, _), result), ((second, other, _), _) in pairs:
            if np.shares_memory(array, other) and not np.array_equal(array, result):
                self._machine.findings.report(
                    "assumption",
                    f"`{first}` and `{second}` share host memory; `{second}` is copied back last",
                    [at_site(self._site, "", self._machine.tick)],
                    notes=[f"each gets its own buffer, so what was written to `{first}` is lost"],
                    help="pass the array once",
                )

    def release(self) -> None:
        for _, _, pointer in self._arrays:
            self._machine.free(pointer.buffer.memory)
