from functools import partial

import numpy as np

from emulator.isa.sync import CrossCoreSet, SetFlag
from emulator.library import mutex, sync
from emulator.library.enums import AtomicDtype, HardEvent, PipeID
from emulator.library.vector.params import BinaryConfig, CopyRepeatParams, RoundMode
from emulator.machine.profiles import Pipe, Space
from tests.forms.cases import Spelled

V, MTE3 = PipeID.PIPE_V, PipeID.PIPE_MTE3
ZEROS = np.zeros(1024)


def signalled(mode):
    def before(kernel):
        if mode != 1 or not kernel.is_cube:
            kernel.issue(CrossCoreSet(Pipe.S, mode, 1))
        if mode == 4 and kernel.is_cube:
            kernel.issue(CrossCoreSet(Pipe.S, mode, 17))

    return {"before": before, "cores": "vector" if mode < 2 else "mixed"}


def flexible(form):
    needs_config = any(each.name == "config" and not each.cpp_default for each in form.inputs)
    return {"config": Spelled("DEFAULT_BINARY_CONFIG", BinaryConfig())} if needs_config else {}


EXAMPLES = {
    "(Add|Sub|Mul|Div|Max|Min|And|Or)s|(Fused)?MulsCast": flexible,
    "Copy": {"repeat_params": CopyRepeatParams(1, 1, 8, 8)},
    "Shift(Left|Right)": {"src1": np.arange(1024) % 4},
    "Cast|Truncate|ScalarCast": {"round_mode": RoundMode.CAST_FLOOR, "value_in": 2.5},
    "Cast|ScalarCast": {"T": "float32", "R": "int32"},
    "(Set|Wait)Flag": {"event": HardEvent.V_MTE3},
    "(set|wait)_flag|asc_sync_(notify|wait)": {"pipe": V, "tpipe": MTE3},
    "WaitFlag|wait_flag|asc_sync_wait": {
        "before": partial(sync.flag_between, pipe=V, tpipe=MTE3, id=1, kind=SetFlag)
    },
    "PipeBarrier|pipe_barrier|asc_sync_pipe|Mutex::.*|asc_(un)?lock": {"pipe": V},
    "Mutex::Unlock|asc_unlock": {"before": partial(mutex.lock, pipe=V, id=1)},
    "ReleaseMutexID": {"id": 0, "before": mutex.alloc_mutex_id},
    r"CrossCore\w+|asc_sync_\w+_(arrive|wait)": {"pipe": PipeID.PIPE_MTE2, "mode_id": 0},
    "CrossCoreWaitFlag|asc_sync_inter_wait": signalled(0),
    "asc_sync_(subblock|block|intra)_arrive": {"cores": "mixed"},
    "asc_sync_subblock_wait": signalled(1),
    "asc_sync_block_wait": signalled(2),
    "asc_sync_intra_wait": signalled(4),
    "SyncAll|IBSet|InitDetermineComputeWorkspace|WaitPreBlock|NotifyNextBlock": {
        "gm_workspace": ZEROS,
        "ub_workspace": ZEROS,
    },
    "IBWait": {"gm_workspace": ZEROS + 1},
    "SetStoreAtomicConfig": {"atomic_type": AtomicDtype.ATOMIC_F16},
    "(Set|Get|Reset)CtrlSpr": {"start_bit": 48, "end_bit": 48, "value": 1},
    "(asc_._saturation_flag|.etSaturationFlag|asc_.et_saturation_flag)": {"saturation_mode": 48},
    "asc_(dcci_single|load_dev|store_dev|datacache_preload)|(Read|Write)GmByPassDCache": {
        "dst": Space.GM,
        "addr": Space.GM,
        "src": Space.GM,
    },
}
