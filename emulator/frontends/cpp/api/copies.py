"""Copies, and utilities on whole tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.library import any_copy, whole_tensors
from emulator.library.copies import arrays, blocks, loops, padded
from emulator.library.copies.moves import whole_blocks
from emulator.library.copies.params import DataCopyParams, SliceInfo
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK


def _data_copy(kernel: Kernel, *arguments: Any, enable_small_c0: bool = False) -> None:
    dst, src, how, *more = arguments
    if type(how) is int and src.dtype.bits == 4:
        how //= 2
    any_copy.data_copy(kernel, dst, src, how, *more, *([True] if enable_small_c0 else []))


def _l1_to_ub(kernel: Kernel, dst: Tensor, src: Tensor, how: Any, *, sub_block_id: int) -> None:
    if isinstance(how, int):
        how = DataCopyParams(1, whole_blocks(kernel, how * src.dtype.size) // BLOCK)
    blocks.copy_to_sub_block(kernel, dst, src, how, sub_block_id)


def _copy_slices(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    to: list[SliceInfo],
    source: list[SliceInfo],
    dims: int,
) -> None:
    any_copy.data_copy(kernel, dst, src, to[:dims], source[:dims], dims)


def _dump(kernel: Kernel, tensor: Tensor, desc: int, size: int, info: Any = None) -> None:
    shape = info["shape"][: info["shapeDim"]] if info else ()
    whole_tensors.dump_tensor(kernel, tensor, desc, size, shape)


CALLS: dict[str, Callable[..., Any]] = {
    "DataCopy": _data_copy,
    "CopySlices_": _copy_slices,
    "CopyNd_": any_copy.data_copy,
    "NdDmaDci": arrays.nd_dma_dci,
    "DataCopyL1ToUB": _l1_to_ub,
    "DataCopyPad": padded.data_copy_pad,
    "SetPadValue": padded.set_pad_value,
    "SetLoopModePara": loops.set_loop_mode_para,
    "ResetLoopModePara": loops.reset_loop_mode_para,
    "InitOutput": whole_tensors.init_output,
    "DumpTensor": _dump,
    **{f"asc_dump{suffix}": _dump for suffix in ("", "_gm", "_ubuf", "_cbuf", "_l1buf")},
}
