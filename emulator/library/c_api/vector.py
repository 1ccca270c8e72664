"""Vector calls on UB. Each has a `_sync` twin that ends with a barrier of all pipes.

After its operands a call takes a count, or `repeat` and strides under the mask in the registers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from emulator.library.c_api import FUNCTIONS
from emulator.library.kernel import BARRIER_ALL, Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import rearrange, sort
from emulator.library.vector.params import (
    BrcbRepeatParams,
    MrgSort4Info,
    MrgSortSrcList,
    TransDataTo5HDParams,
)
from emulator.machine.dtypes import UNSIGNED, DType
from emulator.machine.profiles import DAV_3510

Function = Callable[..., Any]

_ALSO_ON_3510 = ("bitsort", "mrgsort4", "set_va_reg", "transpose", "transto5hd")


def _export(name: str, function: Function, *, has_twin: bool = True) -> None:
    def call(kernel: Kernel, *args: Any, **kwargs: Any) -> Any:
        if kernel.profile is DAV_3510 and not name.startswith(_ALSO_ON_3510):
            # Its own page leaves dav-3510 out, yet the synchronisation pages for it call it.
            kernel.assume(f"`asc_{name}` takes pointers on dav-3510 as it does on dav-2201")
        return function(kernel, *args, **kwargs)

    def synchronised(kernel: Kernel, *args: Any, **kwargs: Any) -> None:
        call(kernel, *args, **kwargs)
        kernel.issue(BARRIER_ALL)

    FUNCTIONS[f"asc_{name}"] = call
    if has_twin:
        FUNCTIONS[f"asc_{name}_sync"] = synchronised


def _brcb(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    dst_block_stride: int,
    dst_repeat_stride: int,
    repeat: int,
) -> None:
    params = BrcbRepeatParams(dst_block_stride, dst_repeat_stride)
    rearrange.brcb(kernel, dst, src, repeat, params, resets_mask=False)


def _mrgsort4(kernel: Kernel, dst: Tensor, src: Sequence[Tensor], repeat: int, *rest: Any) -> None:
    """`rest` is four lengths, `if_exhausted_suspension` and `valid_bit`."""
    *lengths, stops, valid_bit = rest
    sort.mrg_sort(
        kernel, dst, MrgSortSrcList(*src), MrgSort4Info(lengths, stops, valid_bit, repeat)
    )


class _AddressRegisters(dict[int, list[Tensor]]):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__()

    def pair(self, first: int) -> list[Tensor]:
        if first not in self or first + 1 not in self:
            raise BadArgument(f"VA{first} and VA{first + 1} need addresses from asc_set_va_reg")
        return self[first] + self[first + 1]


def _set_va_reg(kernel: Kernel, addr: int, src_array: Sequence[Tensor]) -> None:
    kernel.part(_AddressRegisters)[extents.whole("addr", addr, 0, 7)] = list(src_array[:8])


def _transto5hd(
    kernel: Kernel,
    dst: int,
    src: int,
    repeat: int,
    dst_stride: int,
    src_stride: int,
    dst_high_half: bool = False,
    src_high_half: bool = False,
    *,
    dtype: DType,
) -> None:
    blocks = kernel.part(_AddressRegisters)
    params = TransDataTo5HDParams(dst_high_half, src_high_half, repeat, dst_stride, src_stride)
    rearrange.trans_data_to_5hd(kernel, blocks.pair(dst), blocks.pair(src), params, dtype)


def _with_twins() -> dict[str, Function]:
    calls: dict[str, Function] = {
        "brcb": _brcb,
        "transpose": rearrange.transpose,
        "bitsort": sort.sort32,
        "mrgsort4": _mrgsort4,
    }
    for size in (1, 2, 4):
        calls[f"transto5hd_b{8 * size}"] = partial(_transto5hd, dtype=UNSIGNED[size])
    return calls


_REGISTER_CALLS: dict[str, Function] = {
    "set_va_reg": _set_va_reg,
    "get_vms4_sr": sort.get_mrg_sort_result,
}

for _name, _function in (_with_twins() | _REGISTER_CALLS).items():
    _export(_name, _function, has_twin=_name not in _REGISTER_CALLS)
