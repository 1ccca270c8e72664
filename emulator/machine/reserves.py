"""The parts of UB's reserved top that the vendor's compiler can give to the kernel."""

from __future__ import annotations

from collections.abc import Collection

MACROS = {"asc": "__ASC_DISABLE_RESERVED_UBUF__", "vf-stack": "__ASC_DISABLE_VF_STACK_RESERVED__"}
"""For the library's part and the register functions' stack: what is defined once it is freed."""


def option_for(reserve: str) -> str:
    return f"--cce-disable-{reserve}-reserved-ubuf"


def freed_by(options: Collection[str]) -> tuple[str, ...]:
    return tuple(reserve for reserve in MACROS if option_for(reserve) in options)


def either(*freed: Collection[str]) -> tuple[str, ...]:
    return tuple(reserve for reserve in MACROS if any(reserve in each for each in freed))
