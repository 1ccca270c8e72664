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
from emulator.library.vector import gather, rearrange, sort, special
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import (
    BrcbRepeatParams,
    GatherMaskParams,
    GatherRepeatParams,
    MrgSort4Info,
    MrgSortSrcList,
    TransDataTo5HDParams,
    VdeqInfo,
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


def _counted(count: int) -> Extent:
    return Extent(extents.counted(count).count, restores_mask=False)


def _extent(operands: int, numbers: Sequence[int], count: int | None = None) -> Extent:
    """From a count, or from `repeat`, each operand's block stride, then each's repeat stride."""
    if count is not None or len(numbers) == 1:
        return _counted(numbers[0] if count is None else count)
    if len(numbers) != 1 + 2 * operands:
        raise BadArgument(f"this call takes a count, or `repeat` and {2 * operands} strides")
    repeat, *steps = numbers
    bits = (8, 8) if operands == 3 else (16, 16)
    strides = (extents.stride(steps[n], steps[n + operands], "a", bits) for n in range(operands))
    return Extent(repeats=repeat, strides=tuple(strides))


def _quantise(
    kernel: Kernel, dst: Tensor, src: Tensor, *numbers: int, count: Any = None, kind: str, half: str
) -> None:
    special.quantise(kernel, dst, src, _extent(2, numbers, count), kind == "vdeq", half == "h")


def _set_deq_scale(kernel: Kernel, first: Any, *others: Any) -> None:
    if isinstance(first, Tensor):
        special.set_deq_table(kernel, first, VdeqInfo(*others))
    else:
        special.set_deq_scale(kernel, first, *others)


def _gather(
    kernel: Kernel, dst: Tensor, src: Tensor, src_offset: Tensor, count: int, repeat: Any = None
) -> None:
    """With `repeat`, `count` is the destination's repeat stride."""
    if repeat is None:
        extent = _counted(count)
    else:
        extent = Extent(repeats=repeat, strides=(extents.stride(1, count, "dst", (16, 16)),))
    gather.by_offsets(kernel, "gather", (dst, src, src_offset), 0, extent)


def _gather_datablock(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    src_offset: Tensor,
    dst_repeat_stride: int,
    dst_block_stride: int,
    repeat: int,
) -> None:
    params = GatherRepeatParams(dst_block_stride, dst_repeat_stride)
    gather.gatherb(kernel, dst, src, src_offset, repeat, params)


def _reduce(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    count: int,
    src0_block_stride: int | None = None,
    pattern_mode: int = 0,
    src0_repeat_stride: int = 8,
    src1_repeat_stride: int = 8,
) -> None:
    """With strides, `count` is the number of repeats."""
    if src0_block_stride is None:
        extent = _counted(count)
        gather.compact(kernel, dst, src0, src1, count, GatherMaskParams())
        return extents.after_count(kernel, extent)
    params = GatherMaskParams(src0_block_stride, count, src0_repeat_stride, src1_repeat_stride)
    registers, pattern = kernel.core.registers, pattern_mode or src1
    if registers.field("mask_mode"):
        length = registers.mask_low & 0xFFFFFFFF
        gather.compact(kernel, dst, src0, pattern, length, params, ("mask_mode", "mask_low"))
    else:
        gather.compact(kernel, dst, src0, pattern, None, params)


def _squeeze(kernel: Kernel, dst: Tensor, src0: Tensor, src1: Tensor, *numbers: int) -> None:
    extent = _extent(3, numbers)
    if not extent.strides:
        raise BadArgument("this call takes `repeat` and 6 strides")
    _, source, bits = extent.strides
    params = GatherMaskParams(source.block, extent.repeats, source.repeat, bits.repeat)
    gather.compact(kernel, dst, src0, src1, None, params)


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
        "gather": _gather,
        "gather_datablock": _gather_datablock,
        "reduce": _reduce,
        "squeeze": _squeeze,
        "brcb": _brcb,
        "transpose": rearrange.transpose,
        "bitsort": sort.sort32,
        "mrgsort4": _mrgsort4,
    }
    for kind in ("deq", "vdeq"):
        for half in "hl":
            calls[f"{kind}_int162b8_{half}"] = partial(_quantise, kind=kind, half=half)
    for size in (1, 2, 4):
        calls[f"transto5hd_b{8 * size}"] = partial(_transto5hd, dtype=UNSIGNED[size])
    return calls


_REGISTER_CALLS: dict[str, Function] = {
    "set_va_reg": _set_va_reg,
    "set_deq_scale": _set_deq_scale,
    "get_rsvd_count": gather.get_gather_mask_remain_count,
    "get_vms4_sr": sort.get_mrg_sort_result,
}

for _name, _function in (_with_twins() | _REGISTER_CALLS).items():
    _export(_name, _function, has_twin=_name not in _REGISTER_CALLS)
