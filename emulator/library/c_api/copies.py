"""Copies between GM and UB."""

from __future__ import annotations

from emulator.library.c_api import exported
from emulator.library.kernel import Kernel
from emulator.library.moves import move, whole_blocks
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8


def _bytes(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    unit = UINT8 if size % src.dtype.size else src.dtype
    move(kernel, dst, src.at(dtype=unit), (size // unit.size,), typed=False)


@exported
def asc_copy_gm2ub(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    _bytes(kernel, dst, src, whole_blocks(kernel, size))


@exported
def asc_copy_ub2gm(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    _bytes(kernel, dst, src, whole_blocks(kernel, size))


@exported
def asc_copy_gm2ub_align(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    _bytes(kernel, dst, src, size)


@exported
def asc_copy_ub2gm_align(kernel: Kernel, dst: Tensor, src: Tensor, size: int) -> None:
    _bytes(kernel, dst, src, size)
