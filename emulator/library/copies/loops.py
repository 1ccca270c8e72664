"""The loops that registers wrap round a copy between GM and UB."""

from __future__ import annotations

from emulator.library import state
from emulator.library.copies.params import (
    DataCopyMVType,
    LoopModeParams,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import within


def _direction(type: int) -> state.Direction:
    return "gm2ub" if within("type", type, 0, 1) == DataCopyMVType.OUT_TO_UB else "ub2gm"


def set_loop_mode_para(kernel: Issuer, loop_params: LoopModeParams, type: int) -> None:
    direction, loops = _direction(type), loop_params
    state.set_loop_sizes(kernel, direction, loops.loop1_size, loops.loop2_size)
    state.set_loop_strides(kernel, direction, 1, loops.loop1_src_stride, loops.loop1_dst_stride)
    state.set_loop_strides(kernel, direction, 2, loops.loop2_src_stride, loops.loop2_dst_stride)


def reset_loop_mode_para(kernel: Issuer, type: int) -> None:
    state.set_loop_sizes(kernel, _direction(type), 1, 1)
