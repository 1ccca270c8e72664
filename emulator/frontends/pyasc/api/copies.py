"""Data movement."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntEnum
from typing import Any

from emulator.frontends.pyasc.calls import api, params
from emulator.frontends.pyasc.scalars import at_run_time
from emulator.library import any_copy
from emulator.library.c_api import copies as c_copies
from emulator.library.copies import arrays, blocks, loops, padded
from emulator.library.copies import params as copy_params
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType

_KEYWORDS = (
    *("repeat_params", "intri_params", "enhanced_params"),
    *("slice_list1", "slice_list2", "dim_value"),
)


def data_copy(
    kernel: Kernel, dst: Tensor, src: Tensor, count: Any = None, *more: Any, **named: Any
) -> None:
    if type(count) is int and not (more or named):
        blocks.copy_elements(kernel, dst, src, count)
        return
    given = [*([] if count is None else [count]), *more]
    given += [named.pop(keyword) for keyword in _KEYWORDS if keyword in named]
    if not given:
        raise TypeError("data_copy() needs `count`, `repeat_params` or `intri_params`")
    any_copy.data_copy(kernel, dst, src, *given, **named)


def data_copy_pad(kernel: Kernel, *args: Any, nd2nz_params: Any = None, **named: Any) -> None:
    if nd2nz_params is not None:
        named["pad_params"] = nd2nz_params
    padded.data_copy_pad(kernel, *args, **named)


def typed_setter(
    setter: Callable[[Kernel, Any, DType], None], name: str, *, raw: bool = False
) -> Callable[..., None]:
    """For a call that stores its argument's bits: as in C++, the argument's own type decides."""
    call = api(setter, name, raw=raw)

    def set_value(*args: Any, pos: Any = None, dtype: DType | None = None, **named: Any) -> None:
        value, *_ = *args, *named.values()
        call(value, dtype or at_run_time(value).dtype)

    set_value.__name__ = name
    return set_value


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
        "data_copy": api(data_copy),
        "data_copy_pad": api(data_copy_pad),
        "set_pad_value": typed_setter(padded.set_pad_value, "set_pad_value"),
        "nd_dma_dci": api(arrays.nd_dma_dci),
        "set_loop_mode_para": api(loops.set_loop_mode_para),
        "reset_loop_mode_para": api(loops.reset_loop_mode_para),
    },
    "asc.c_api": {
        **{name: IntEnum(name, _NORMAL | more) for name, more in _CACHE_MODES.items()},
        "asc_ndim_pad_count_config": params(c_copies.PadCounts),
        "asc_set_ndim_pad_value": typed_setter(
            c_copies.asc_set_ndim_pad_value, "asc_set_ndim_pad_value", raw=True
        ),
        "asc_set_copy_pad_val": typed_setter(
            padded.set_pad_value, "asc_set_copy_pad_val", raw=True
        ),
    },
}
