"""Synchronisation, atomics, cache control and registers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.pyasc.calls import api, reading
from emulator.frontends.pyasc.scalars import Scalar
from emulator.library import block_order, cross_core, mutex, scalar, state, sync
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import INT32, INT64, UINT16


class Mutex:
    lock = staticmethod(api(mutex.lock, "Mutex.lock"))
    unlock = staticmethod(api(mutex.unlock, "Mutex.unlock"))


def _atomic(function: str) -> Callable[..., Any]:
    def call(kernel: Kernel, address: Tensor, value: float, *more: float) -> Scalar:
        return reading(
            kernel, address.dtype, lambda: scalar.atomic(kernel, function, address, value, *more)
        )

    return api(call, f"atomic_{function}")


def data_cache_clean_and_invalid(
    kernel: Kernel, entire_type: int, dst: Any = None, dcci_dst: Any = None
) -> None:
    # Upstream's typing stub and its code disagree about the order of the last two.
    if isinstance(dcci_dst, Tensor):
        dst, dcci_dst = dcci_dst, dst
    scalar.data_cache_clean_and_invalid(kernel, entire_type, dst, dcci_dst)


def get_store_atomic_config(kernel: Kernel) -> tuple[Scalar, ...]:
    return tuple(Scalar(field, UINT16) for field in state.get_store_atomic_config(kernel))


def notify_next_block(kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor) -> None:
    block_order.notify_next_block(kernel, gm_workspace, ub_workspace)


def wait_pre_block(kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor) -> None:
    block_order.wait_pre_block(kernel, gm_workspace, ub_workspace)


_AS_THEY_ARE = (
    sync.set_flag,
    sync.wait_flag,
    sync.pipe_barrier,
    sync.data_sync_barrier,
    cross_core.cross_core_set_flag,
    cross_core.cross_core_wait_flag,
    cross_core.sync_all,
    cross_core.ib_set,
    cross_core.ib_wait,
    notify_next_block,
    wait_pre_block,
    mutex.release_mutex_id,
    scalar.data_cache_preload,
    state.init_soc_state,
    state.set_atomic_add,
    state.set_atomic_max,
    state.set_atomic_min,
    state.set_atomic_type,
    state.disable_dma_atomic,
    state.set_store_atomic_config,
    state.set_mask_count,
    state.set_mask_norm,
    state.reset_mask,
    state.set_vector_mask,
    state.set_ctrl_spr,
    data_cache_clean_and_invalid,
    get_store_atomic_config,
)

EXPORTS = {
    "asc": {
        **{call.__name__: call for call in map(api, _AS_THEY_ARE)},  # type: ignore[arg-type]
        **{f"atomic_{name}": _atomic(name) for name in ("add", "min", "max", "exch", "cas")},
        "Mutex": Mutex,
        "alloc_mutex_id": api(mutex.alloc_mutex_id, returns=INT32),
        "set_atomic_none": api(state.disable_dma_atomic, "set_atomic_none"),
        "get_ctrl_spr": api(state.get_ctrl_spr, returns=INT64),
    }
}
