"""The structures and enumerations that copies take."""

from __future__ import annotations

from enum import IntEnum

from emulator.frontends.pyasc.calls import params
from emulator.library.copies import params as copy_params

_STRUCTURES = """DataCopyParams DataCopyExtParams DataCopyPadParams DataCopyPadExtParams
    DataCopyEnhancedParams Nd2NzParams Dn2NzParams Nz2NdParamsFull SliceInfo LoopModeParams
    NdDmaLoopInfo NdDmaParams NdDmaConfig"""
_ENUMS = "BlockMode DeqScale pad_t PaddingMode DataCopyMVType"
_NORMAL = {"NORMAL_FIRST_VICTIM": 0, "NORMAL_LAST_VICTIM": 1, "NORMAL_PERSISTENT": 2}
_CACHE_MODES = {
    "asc_load_l2_cache_mode": {"NOTALLOC_KEEP": 4, "NOTALLOC_CLEAN": 5, "NOTALLOC_DROP": 6},
    "asc_store_l2_cache_mode": {"NOTALLOC_CLEAN": 4},
}

EXPORTS = {
    "asc": {
        **{name: params(getattr(copy_params, name)) for name in _STRUCTURES.split()},
        **{name: getattr(copy_params, name) for name in _ENUMS.split()},
    },
    "asc.c_api": {
        **{name: IntEnum(name, _NORMAL | more) for name, more in _CACHE_MODES.items()},
        "asc_ndim_pad_count_config": params(copy_params.PadCounts),
    },
}
