"""Flags, barriers and mutexes within a core, and synchronisation between cores."""

from __future__ import annotations

from functools import partial
from typing import Any

from emulator.isa.sync import SetFlag, WaitFlag
from emulator.library import block_order, cross_core, mutex, sync
from emulator.library.cross_core import SyncAllConfig
from emulator.library.enums import HardEvent, MemDsbT, PipeID
from emulator.library.forms.declaring import api, builtin, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    I64,
    U8,
    U16,
    choice,
    in_gm,
    local,
    structure,
)
from emulator.library.forms.types import ON_3510, having
from emulator.library.issuer import Issuer
from emulator.library.kernel import BARRIER_ALL

PIPE = choice("pipe", PipeID, "pipe_t")
_ORDERS: dict[str, Any] = {"effect": "synchronise"}
_EVENT, _EVENT_ID, _ID = choice("event", HardEvent), I32("event_id"), I32("id")

for _name, _lower in (("SetFlag", sync.set_flag), ("WaitFlag", sync.wait_flag)):
    _flag = form(_lower, _EVENT_ID, templates=(_EVENT,), python=(_EVENT, _EVENT_ID.optional(0)))
    api(_name, _flag, py=True, role="flag", **_ORDERS)

for _name, _c_name, _kind in (("set", "notify", SetFlag), ("wait", "wait", WaitFlag)):
    _flag = form(partial(sync.flag_between, kind=_kind), PIPE, PIPE.named("tpipe"), _ID)
    builtin(f"{_name}_flag", _flag, role="flag", **_ORDERS)
    c_api(f"asc_sync_{_c_name}", _flag, role="flag", **_ORDERS)

api("PipeBarrier", form(sync.pipe_barrier, templates=(PIPE,)), py=True, **_ORDERS)
builtin("pipe_barrier", form(sync.pipe_barrier, PIPE), **_ORDERS)
c_api("asc_sync_pipe", form(sync.pipe_barrier, PIPE), **_ORDERS)
_DATA_BARRIER = partial(form, sync.data_sync_barrier, **_ORDERS)
api("DataSyncBarrier", _DATA_BARRIER(templates=(choice("arg0", MemDsbT),)), py=True)
c_api("asc_sync_data_barrier", _DATA_BARRIER(choice("arg0", MemDsbT, "mem_dsb_t")))


def _before(kernel: Issuer, id: int, source: PipeID, targets: str) -> None:
    if not kernel.is_cube:
        for target in targets.split():
            for kind in (SetFlag, WaitFlag):
                sync.flag_between(kernel, source, PipeID[f"PIPE_{target}"], id, kind)
    if source != PipeID.PIPE_V:
        sync.pipe_barrier(kernel, source)


_BARRIER_ALL = form(lambda kernel: kernel.issue(BARRIER_ALL))
c_api("asc_sync", _BARRIER_ALL, **_ORDERS)
for _name, _source, _targets, _more in (
    ("mte2", PipeID.PIPE_MTE2, "MTE3 V", ()),
    ("mte3", PipeID.PIPE_MTE3, "MTE2 V", ()),
    ("vec", PipeID.PIPE_V, "MTE2 MTE3 S", (_BARRIER_ALL,)),
):
    _flags = form(partial(_before, source=_source, targets=_targets), _ID)
    c_api(f"asc_sync_{_name}", _flags, _more, role="flag", **_ORDERS)

_MUTEXES, _MUTEX_ID = having("mutex"), U8("id")
_MODE = choice("mode", None, "asc_mutex_execute_mode").optional(0, "ASC_LOCK_BLOCK")
for _name, _locking in (("Lock", mutex.lock), ("Unlock", mutex.unlock)):
    _lock = form(_locking, _MUTEX_ID, templates=(PIPE,), python=(PIPE, _MUTEX_ID, _MODE))
    api(f"Mutex::{_name}", _lock, py=True, role="mutex", on=_MUTEXES, direct=True, **_ORDERS)
    _lock = form(_locking, PIPE, _MUTEX_ID, _MODE)
    c_api(f"asc_{_name.lower()}", _lock, role="mutex", on=_MUTEXES, direct=True, **_ORDERS)
_ALLOCATE = form(mutex.alloc_mutex_id, returns=U8, python_returns=I32)
api("AllocMutexID", _ALLOCATE, py=True, on=_MUTEXES)
api("ReleaseMutexID", form(mutex.release_mutex_id, _MUTEX_ID), py=True, on=_MUTEXES, direct=True)

_CROSS_CORE = {"on": having("cross_core"), "direct": True}
_FLAG_ID = U16("flag_id")
api(
    "CrossCoreSetFlag",
    form(cross_core.cross_core_set_flag, _FLAG_ID, templates=(U8("mode_id"), PIPE), **_CROSS_CORE),
    py=True,
    effect="signal",
)
_WAITING = U8("mode_id", 0), PIPE.optional(PipeID.PIPE_S)
api(
    "CrossCoreWaitFlag",
    form(cross_core.cross_core_wait_flag, _FLAG_ID, templates=_WAITING, **_CROSS_CORE),
    py=True,
    **_ORDERS,
)
for _scope, _mode in {"inter": 0, "subblock": 1, "block": 2, "intra": 4}.items():
    for _name, _signal, _effect in (
        ("arrive", partial(cross_core.cross_core_set_flag, mode_id=_mode), "signal"),
        ("wait", partial(cross_core.cross_core_wait_flag, mode_id=_mode), "synchronise"),
    ):
        _on = ON_3510 if _mode == 4 else having("cross_core")
        _form = form(_signal, PIPE, I64("flag_id"), on=_on, direct=True, effect=_effect)
        c_api(f"asc_sync_{_scope}_{_name}", _form)

_WORKSPACES = in_gm("gm_workspace", I32), local("ub_workspace", I32)
_AIV_ONLY = BOOL("is_aiv_only", True)
_PIPES = structure("config", SyncAllConfig).by_reference
_ALL_PIPES = _PIPES.optional(SyncAllConfig(), "DEFAULT_SYNC_ALL_CONFIG").unsupported
api(
    "SyncAll",
    form(
        cross_core.sync_all_in_software,
        *_WORKSPACES,
        I32("used_cores", 0),
        templates=(_AIV_ONLY,),
    ),
    form(cross_core.sync_all, templates=(_AIV_ONLY, _ALL_PIPES), **_CROSS_CORE),
    py=True,
    role="all_cores",
    effect="signal",
    direct=True,
)

for _name, _to, _effect in (("IBSet", 1, "signal"), ("IBWait", 0, "synchronise")):
    _slot = *_WORKSPACES, I32("block_idx"), _EVENT_ID
    _flipping = partial(cross_core.flip_slot, to=_to)
    api(
        _name, form(_flipping, *_slot, templates=(_AIV_ONLY,)), py=True, direct=True, effect=_effect
    )

_TURNS = [each.mutable for each in _WORKSPACES]
api("InitDetermineComputeWorkspace", form(block_order.start_turns, *_TURNS), direct=True)
api("WaitPreBlock", form(block_order.wait_pre_block, *_TURNS), py=True, direct=True, **_ORDERS)
_NOTIFY = form(block_order.notify_next_block, *_TURNS, effect="signal")
api("NotifyNextBlock", _NOTIFY, py=True, direct=True)
