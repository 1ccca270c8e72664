"""Copies of evenly spaced pieces of an array. They may need their tensors' shapes."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from emulator.library.copies.moves import (
    Side,
    ceil_div,
    move,
    only_paths,
)
from emulator.library.copies.params import (
    U16,
    U40,
    SliceInfo,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK, Space


def copy_slices(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    slice_list1: Sequence[SliceInfo],
    slice_list2: Sequence[SliceInfo],
    dim_value: int,
) -> None:
    """The first list is the destination's."""
    only_paths(dst, src, "a sliced copy", (Space.GM, Space.UB), (Space.UB, Space.GM))
    within("dim_value", dim_value, 1, min(len(slice_list1), len(slice_list2), 8))
    to, written = _sliced(dst, slice_list1[:dim_value])
    start, read = _sliced(src, slice_list2[:dim_value])
    if written.shape[-1] != read.shape[-1] or prod(written.shape) != prod(read.shape):
        raise BadArgument(
            f"the source's slices select {prod(read.shape)} elements in pieces of "
            f"{read.shape[-1]}, and the destination's {prod(written.shape)} in pieces of "
            f"{written.shape[-1]}"
        )
    move(kernel, to, start, *written, read.strides, src_shape=read.shape, form="sliced")


def _sliced(tensor: Tensor, slices: Sequence[SliceInfo]) -> tuple[Tensor, Side]:
    """The first selected element, and the rest. Slices list the innermost dimension first."""
    size = tensor.dtype.size
    piece = within("burst_len", slices[0].burst_len, 1, U16) * BLOCK // size
    shape, strides, first, step = [piece], [size], 0, 1
    for axis, info in enumerate(slices):
        length = within("burst_len", info.burst_len, 1, 1) if axis else piece
        span = info.end_index - within("start_index", info.start_index, 0, info.end_index) + 1
        pitch = length + within("stride", info.stride, 0, U40)
        shape.insert(0, ceil_div(span, pitch))
        strides.insert(0, pitch * step * size)
        first += info.start_index * step
        step *= info.shape_value or (tensor.shape[axis] if axis < len(tensor.shape) else span)
    return tensor.at(first), Side(tuple(shape), tuple(strides))
