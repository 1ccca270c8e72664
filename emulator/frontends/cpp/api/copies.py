"""Copies, and utilities on whole tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.library import copies, padded_copies, whole_tensors
from emulator.library.copy_params import SliceInfo
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor


def _data_copy(kernel: Kernel, *arguments: Any, enable_small_c0: bool = False) -> None:
    copies.data_copy(kernel, *arguments, *([True] if enable_small_c0 else []))


def _copy_slices(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    to: list[SliceInfo],
    source: list[SliceInfo],
    dims: int,
) -> None:
    copies.data_copy(kernel, dst, src, to[:dims], source[:dims], dims)


def _dump(kernel: Kernel, tensor: Tensor, desc: int, size: int, info: Any = None) -> None:
    shape = info["shape"][: info["shapeDim"]] if info else ()
    whole_tensors.dump_tensor(kernel, tensor, desc, size, shape)


CALLS: dict[str, Callable[..., Any]] = {
    "DataCopy": _data_copy,
    "CopySlices": _copy_slices,
    "DataCopyPad": padded_copies.data_copy_pad,
    "SetPadValue": padded_copies.set_pad_value,
    "SetLoopModePara": copies.set_loop_mode_para,
    "ResetLoopModePara": copies.reset_loop_mode_para,
    "InitOutput": whole_tensors.init_output,
    "DumpTensor": _dump,
    **{f"asc_dump{suffix}": _dump for suffix in ("", "_gm", "_ubuf", "_cbuf", "_l1buf")},
}
