"""`asc.c_api`: the C API under its own names. As in C, nothing is synchronised for it."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from emulator.frontends.pyasc.calls import api
from emulator.frontends.pyasc.tensors import GlobalAddress
from emulator.library.allocators import StaticArrays
from emulator.library.enums import MemDsbT, PipeID
from emulator.library.kernel import Kernel
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space

_ENUMS: list[Any] = [
    IntEnum("mem_dsb_t", {f"DSB_{kind.name}": kind.value for kind in MemDsbT}),
    IntEnum("event_t", {f"EVENT_ID{number}": number for number in range(8)}),
    IntEnum("pipe_t", {pipe.name: pipe.value for pipe in PipeID}),
    IntEnum("ascMutexExecuteMode", {"ASC_LOCK_BLOCK": 0, "ASC_LOCK_NON_BLOCK": 1}),
]


def _array_in(space: Space, name: str) -> Callable[..., Any]:
    def declare(kernel: Kernel, dtype: DType, n: int) -> GlobalAddress:
        # Unlike a C declaration, a call in a loop or a helper gives a new array each time.
        buffer = kernel.part(StaticArrays).declare(object(), space, n * dtype.size)
        return GlobalAddress(buffer, buffer.start, dtype, n)

    return api(declare, name, raw=True)


_ARRAYS = {"ubuf": Space.UB, "cbuf": Space.L1, "ca": Space.L0A, "cb": Space.L0B, "cc": Space.L0C}

EXPORTS = {
    "asc.c_api": {
        **{name: _array_in(space, name) for name, space in _ARRAYS.items()},
        **{enum.__name__: enum for enum in _ENUMS},
        **{member.name: member for enum in _ENUMS for member in enum},
    }
}
