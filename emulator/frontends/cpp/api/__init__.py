"""Which Python function serves each forwarder in the headers.

Each module has a table `CALLS`, keyed by `Name` or `Class.Name`; see `calls.Forwarded` for how
arguments are passed. The C API needs no table.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.cpp.api import vector
from emulator.library.c_api import all_functions

_CALLS: dict[str, Callable[..., Any]] = vector.CALLS

COMPUTING = vector.CALLS.keys()

SPELLINGS = {
    "Merge_": "MrgSort",
}
"""What the program calls, for the forwarders that only the headers do."""


def find(owner: str, name: str) -> Callable[..., Any] | None:
    return _CALLS.get(f"{owner}.{name}" if owner else name) or all_functions().get(name)
