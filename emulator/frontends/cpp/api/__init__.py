"""Which Python function serves each forwarder in the headers.

Each module has a table `CALLS`, keyed by `Name` or `Class.Name`; see `calls.Forwarded` for how
arguments are passed. The C API needs no table.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.cpp.api import copies, core, cube, memory, vector
from emulator.library.c_api import all_functions

_CALLS: dict[str, Callable[..., Any]] = (
    core.CALLS | memory.CALLS | copies.CALLS | vector.CALLS | cube.CALLS
)

COMPUTING = vector.CALLS.keys()

SPELLINGS = {
    "DeclareArray": "array",
    "Merge_": "MrgSort",
    "At": "LocalTensor",
    "Store": "SetValue",
    "Put": "EnQue",
    "InitQueue": "InitBuffer",
    "InitScratch": "InitBuffer",
    "TQueBind.New": "InitBuffer",
    "TBuf.New": "InitBuffer",
    "InitPool": "InitBufPool",
    "NewPool": "InitBufPool",
    "Place": "InitBufHandle",
    "LocalMemAllocator.New": "LocalMemAllocator",
    "GroupBarrier.New": "GroupBarrier",
    "TPipe.Init": "TPipe",
    "StackBuffer_": "PopStackBuffer",
    "CleanAndInvalid_": "DataCacheCleanAndInvalid",
    "CopySlices_": "DataCopy",
    "CopyNd_": "DataCopy",
    "AssertionFailed": "ascendc_assert",
}
"""What the program calls, for the forwarders that only the headers do."""


def find(owner: str, name: str) -> Callable[..., Any] | None:
    return _CALLS.get(f"{owner}.{name}" if owner else name) or all_functions().get(name)
