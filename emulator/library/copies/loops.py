"""The loops that registers wrap round a copy between GM and UB."""

from __future__ import annotations

from typing import Literal

from emulator.library.copies.params import (
    DataCopyMVType,
    LoopModeParams,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import within
from emulator.machine.profiles import BLOCK

Direction = Literal["gm2ub", "ub2gm"]


def set_sizes(kernel: Issuer, direction: Direction, loop1_size: int, loop2_size: int) -> None:
    sizes = {
        f"{direction}_loop{level}_size": within(f"loop{level}_size", size, 0, (1 << 21) - 1)
        for level, size in ((1, loop1_size), (2, loop2_size))
    }
    kernel.set_registers(**sizes)


def set_strides(
    kernel: Issuer, direction: Direction, level: int, src_stride: int, dst_stride: int
) -> None:
    in_gm, in_ub = (src_stride, dst_stride) if direction == "gm2ub" else (dst_stride, src_stride)
    within("the stride in GM", in_gm, 0, (1 << 40) - 1)
    if within("the stride in UB", in_ub, 0, (1 << 21) - 1) % BLOCK:
        kernel.report("misaligned", f"a loop stride of {in_ub} bytes in UB is no multiple of 32")
    prefix = f"{direction}_loop{level}"
    kernel.set_registers(**{f"{prefix}_src_stride": src_stride, f"{prefix}_dst_stride": dst_stride})


def _direction(type: int) -> Direction:
    return "gm2ub" if within("type", type, 0, 1) == DataCopyMVType.OUT_TO_UB else "ub2gm"


def set_loop_mode_para(kernel: Issuer, loop_params: LoopModeParams, type: int) -> None:
    direction, loops = _direction(type), loop_params
    set_sizes(kernel, direction, loops.loop1_size, loops.loop2_size)
    set_strides(kernel, direction, 1, loops.loop1_src_stride, loops.loop1_dst_stride)
    set_strides(kernel, direction, 2, loops.loop2_src_stride, loops.loop2_dst_stride)


def reset_loop_mode_para(kernel: Issuer, type: int) -> None:
    set_sizes(kernel, _direction(type), 1, 1)
