"""Scalar atomics, uncached accesses and cache control."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from emulator.isa.scalar import CacheFlush
from emulator.library import scalar
from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor


def _atomic(function: str) -> Callable[..., Any]:
    def call(kernel: Kernel, address: Tensor, val: float) -> Any:
        return scalar.atomic(kernel, function, address, val)

    return call


for _function in scalar.ATOMIC_TYPES.keys() - {"cas"}:
    FUNCTIONS[f"asc_atomic_{_function}"] = _atomic(_function)

for _name, _scope in {"all": "all", "out": "gm", "ub": "ub", "atomic": "atomic"}.items():
    FUNCTIONS[f"asc_dcci_entire_{_name}"] = partial(scalar.flush_cache, scope=_scope)  # type: ignore[arg-type]


@exported
def asc_atomic_cas(kernel: Kernel, address: Tensor, compare: float, val: float) -> Any:
    return scalar.atomic(kernel, "cas", address, compare, val)


@exported
def asc_load_dev(kernel: Kernel, addr: Tensor) -> Any:
    return scalar.load(kernel, addr, bypass=True)


@exported
def asc_store_dev(kernel: Kernel, addr: Tensor, value: float) -> None:
    scalar.store(kernel, addr, 0, value, bypass=True)


@exported
def asc_dcci_single(kernel: Kernel, dst: Tensor) -> None:
    scalar.flush_cache(kernel, "line", dst)


@exported
def asc_dci(kernel: Kernel) -> None:
    kernel.issue(CacheFlush("all", discards=True))


FUNCTIONS["asc_ub_dcci_single"] = asc_dcci_single
FUNCTIONS["asc_datacache_preload"] = scalar.data_cache_preload
