"""Elementwise vector calls."""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.vector.elementwise import Elementwise
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor

_op_of = lru_cache(maxsize=4096)(Elementwise)


def add(kernel: Kernel, dst: Tensor, src0: Tensor, src1: Tensor, count: int) -> None:
    kernel.run(_op_of("add", dst.dtype.name, count), dst.operand, src0.operand, src1.operand)
