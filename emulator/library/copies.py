"""DataCopy."""

from __future__ import annotations

from emulator.library.kernel import Kernel
from emulator.library.moves import move, whole_blocks
from emulator.library.refusals import within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK


def data_copy(kernel: Kernel, dst: Tensor, src: Tensor, count: int) -> None:
    size = src.dtype.size
    if count <= 0 or count * size % BLOCK:
        count = whole_blocks(kernel, within("count", count, 0, 1 << 31) * size) // size
        if not count:
            return
    move(kernel, dst, src, (count,))
