"""Synchronisation, registers, atomics, scalar accesses and system variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.frontends.cpp.failures import Crash
from emulator.library import block_order, cross_core, mutex, scalar, state, sync, system
from emulator.library.c_api import sync as c_sync
from emulator.library.group_barrier import GroupBarrier
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.machine.registers import DEFAULT_REGISTERS


def _atomic(function: str) -> Callable[..., Any]:
    return lambda kernel, address, *values: scalar.atomic(kernel, function, address, *values)


def _get_value(kernel: Kernel, tensor: Tensor, index: int) -> bytes:
    return scalar.load_bytes(kernel, tensor.at(index), 1)


def _clean_and_invalid(kernel: Kernel, *line: Tensor, entire_type: int, dcci_dst: int) -> None:
    dst: Any = line[0] if line else None
    scalar.data_cache_clean_and_invalid(kernel, entire_type, dst, dcci_dst)


def _reset_ctrl_spr(kernel: Kernel, start_bit: int, end_bit: int) -> None:
    default = DEFAULT_REGISTERS.ctrl >> start_bit & (1 << max(end_bit - start_bit + 1, 0)) - 1
    state.set_ctrl_spr(kernel, start_bit, end_bit, default)


def _assertion_failed(kernel: Kernel, _: int, *, payload: bytes) -> None:
    raise Crash(f"the assertion `{payload.decode(errors='replace')}` failed", [kernel.call.site])


def _trap(kernel: Kernel) -> None:
    raise Crash("the kernel called Trap", [kernel.call.site])


CALLS: dict[str, Callable[..., Any]] = {
    "IsCube": system.ascend_is_aic,
    "RawBlockIdx": lambda kernel: kernel.task.block,
    "GetBlockIdx": system.get_block_idx,
    "GetBlockNum": system.get_block_num,
    "GetSubBlockIdx": system.get_sub_block_idx,
    "GetSubBlockNum": system.get_sub_block_num,
    "GetSystemCycle": system.get_system_cycle,
    "AssertionFailed": _assertion_failed,
    "Trap": _trap,
    "SetFlag": sync.set_flag,
    "WaitFlag": sync.wait_flag,
    "PipeBarrier": sync.pipe_barrier,
    "DataSyncBarrier": sync.data_sync_barrier,
    "pipe_barrier": sync.pipe_barrier,
    "set_flag": c_sync.asc_sync_notify,
    "wait_flag": c_sync.asc_sync_wait,
    "Mutex.Lock": mutex.lock,
    "Mutex.Unlock": mutex.unlock,
    "AllocMutexID": mutex.alloc_mutex_id,
    "ReleaseMutexID": mutex.release_mutex_id,
    "CrossCoreSetFlag": cross_core.cross_core_set_flag,
    "CrossCoreWaitFlag": cross_core.cross_core_wait_flag,
    "SyncAll": cross_core.sync_all,
    "IBSet": cross_core.ib_set,
    "IBWait": cross_core.ib_wait,
    "InitDetermineComputeWorkspace": block_order.init_determine_compute_workspace,
    "WaitPreBlock": block_order.wait_pre_block,
    "NotifyNextBlock": block_order.notify_next_block,
    "GroupBarrier.New": GroupBarrier,
    "GroupBarrier.Arrive": lambda kernel, barrier, index: barrier and barrier.arrive(index),
    "GroupBarrier.Wait": lambda kernel, barrier, index: barrier and barrier.wait(index),
    "InitSocState": state.init_soc_state,
    "SetAtomicAdd": state.set_atomic_add,
    "SetAtomicMax": state.set_atomic_max,
    "SetAtomicMin": state.set_atomic_min,
    "SetAtomicType": state.set_atomic_type,
    "SetAtomicNone": state.disable_dma_atomic,
    "DisableDmaAtomic": state.disable_dma_atomic,
    "SetStoreAtomicConfig": state.set_store_atomic_config,
    "GetStoreAtomicConfig": state.get_store_atomic_config,
    "SetCtrlSpr": state.set_ctrl_spr,
    "GetCtrlSpr": state.get_ctrl_spr,
    "ResetCtrlSpr": _reset_ctrl_spr,
    "SetMaskCount": state.set_mask_count,
    "SetMaskNorm": state.set_mask_norm,
    "ResetMask": state.reset_mask,
    "SetVectorMask": state.set_vector_mask,
    **{f"Atomic{name}": _atomic(name.lower()) for name in ("Add", "Max", "Min", "Exch", "Cas")},
    "LocalTensor.GetValue": _get_value,
    "GlobalTensor.GetValue": _get_value,
    "LocalTensor.Store": scalar.store,
    "GlobalTensor.SetValue": scalar.store,
    "ReadGmByPassDCache": lambda kernel, place: scalar.load_bytes(kernel, place, 1, bypass=True),
    "WriteGmByPassDCache": lambda kernel, place, value: scalar.store(
        kernel, place, 0, value, bypass=True
    ),
    "CleanAndInvalid_": _clean_and_invalid,
    "DataCachePreload": scalar.data_cache_preload,
}
