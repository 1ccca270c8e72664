"""Synchronisation."""

from __future__ import annotations

from functools import partial

from emulator.isa.sync import SetFlag, WaitFlag
from emulator.library import cross_core, mutex, sync
from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.enums import PipeID
from emulator.library.kernel import BARRIER_ALL, Kernel

FUNCTIONS["asc_sync_pipe"] = sync.pipe_barrier
FUNCTIONS["asc_sync_data_barrier"] = sync.data_sync_barrier
FUNCTIONS["asc_lock"] = mutex.lock
FUNCTIONS["asc_unlock"] = mutex.unlock


@exported
def asc_sync_notify(kernel: Kernel, pipe: int, tpipe: int, id: int) -> None:
    sync.flag_between(kernel, SetFlag, pipe, tpipe, id)


@exported
def asc_sync_wait(kernel: Kernel, pipe: int, tpipe: int, id: int) -> None:
    sync.flag_between(kernel, WaitFlag, pipe, tpipe, id)


@exported
def asc_sync(kernel: Kernel) -> None:
    kernel.issue(BARRIER_ALL)


def _before(kernel: Kernel, source: int, targets: tuple[int, ...], id: int) -> None:
    if not kernel.is_cube:
        for target in targets:
            asc_sync_notify(kernel, source, target, id)
            asc_sync_wait(kernel, source, target, id)


@exported
def asc_sync_mte2(kernel: Kernel, id: int) -> None:
    _before(kernel, PipeID.PIPE_MTE2, (PipeID.PIPE_MTE3, PipeID.PIPE_V), id)
    sync.pipe_barrier(kernel, PipeID.PIPE_MTE2)


@exported
def asc_sync_mte3(kernel: Kernel, id: int) -> None:
    _before(kernel, PipeID.PIPE_MTE3, (PipeID.PIPE_MTE2, PipeID.PIPE_V), id)
    sync.pipe_barrier(kernel, PipeID.PIPE_MTE3)


@exported
def asc_sync_vec(kernel: Kernel, id: int | None = None) -> None:
    if id is None:
        asc_sync(kernel)
    else:
        _before(kernel, PipeID.PIPE_V, (PipeID.PIPE_MTE2, PipeID.PIPE_MTE3, PipeID.PIPE_S), id)


def _arrive(kernel: Kernel, pipe: int, flag_id: int, *, mode: int) -> None:
    cross_core.cross_core_set_flag(kernel, flag_id, mode, pipe)


def _wait(kernel: Kernel, pipe: int, flag_id: int, *, mode: int) -> None:
    cross_core.cross_core_wait_flag(kernel, flag_id, mode, pipe)


for _scope, _mode in {"inter": 0, "subblock": 1, "block": 2, "intra": 4}.items():
    FUNCTIONS[f"asc_sync_{_scope}_arrive"] = partial(_arrive, mode=_mode)
    FUNCTIONS[f"asc_sync_{_scope}_wait"] = partial(_wait, mode=_mode)
