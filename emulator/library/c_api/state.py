"""Registers and system variables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from emulator.library import state, system
from emulator.library.c_api import FUNCTIONS, exported
from emulator.library.kernel import Kernel
from emulator.machine.dtypes import INT64, dtype_named
from emulator.machine.profiles import DAV_3510
from emulator.machine.registers import ALL_ONES, CTRL_FIELDS

_INT_SATURATION, _ = CTRL_FIELDS["int_saturation"]
_CAST_TRUNCATES, _ = CTRL_FIELDS["cast_truncates"]
_GLOBAL_SATURATION, _ = CTRL_FIELDS["global_saturation"]
_ATOMIC_SUFFIXES = {"float": "float32", "bfloat": "bfloat16", "int": "int32"}
_ATOMIC_SUFFIXES |= {name: name for name in ("float16", "int32", "int16", "int8")}

FUNCTIONS.update(
    asc_set_atomic_none=state.disable_dma_atomic,
    asc_disable_dma_atomic=state.disable_dma_atomic,
    asc_get_store_atomic_config=state.get_store_atomic_config,
    asc_set_mask_count=state.set_mask_count,
    asc_set_mask_norm=state.set_mask_norm,
    asc_set_vector_mask=state.write_mask,
    asc_get_block_num=system.get_block_num,
    asc_get_sub_block_id=system.get_sub_block_idx,
    asc_get_sub_block_num=system.get_sub_block_num,
    asc_get_system_cycle=system.get_system_cycle,
)

for _function in ("add", "max", "min"):
    for _suffix, _dtype in _ATOMIC_SUFFIXES.items():
        FUNCTIONS[f"asc_set_atomic_{_function}_{_suffix}"] = partial(
            state.set_dma_atomic, function=_function, dtype=dtype_named(_dtype)
        )


def _loop_setters(direction: state.Direction) -> dict[str, Callable[..., None]]:
    def sizes(kernel: Kernel, loop1_size: int, loop2_size: int) -> None:
        state.set_loop_sizes(kernel, direction, loop1_size, loop2_size)

    def strides(kernel: Kernel, src_stride: int, dst_stride: int, *, level: int) -> None:
        state.set_loop_strides(kernel, direction, level, src_stride, dst_stride)

    return {
        f"asc_set_{direction}_loop_size": sizes,
        f"asc_set_{direction}_loop1_stride": partial(strides, level=1),
        f"asc_set_{direction}_loop2_stride": partial(strides, level=2),
    }


FUNCTIONS.update(_loop_setters("gm2ub") | _loop_setters("ub2gm"))


@exported
def asc_init(kernel: Kernel) -> None:
    state.initialise(kernel)


@exported
def asc_get_ctrl(kernel: Kernel) -> int:
    return INT64.wrap(kernel.core.registers.ctrl)


@exported
def asc_set_ctrl(kernel: Kernel, config: int) -> None:
    kernel.set_registers(ctrl=config & ALL_ONES)


@exported
def asc_set_saturation_flag(kernel: Kernel, saturation_mode: int, enable_sat: bool) -> None:
    """A mode is a bit of CTRL. Only that of integers is set in order to saturate."""
    bit = bool(enable_sat) == (saturation_mode == _INT_SATURATION)
    if saturation_mode == _CAST_TRUNCATES:  # Which SetCtrlSpr cannot reach on dav-2201.
        kernel.require("c_api")
        kernel.set_registers(cast_truncates=int(bit))
    else:
        state.set_ctrl_spr(kernel, saturation_mode, saturation_mode, int(bit))


@exported
def asc_get_saturation_flag(kernel: Kernel, saturation_mode: int) -> bool:
    bit = state.get_ctrl_spr(kernel, saturation_mode, saturation_mode)
    return bool(bit) == (saturation_mode == _INT_SATURATION)


@exported
def asc_set_saturation_strategy(kernel: Kernel, strategy: int) -> None:
    state.set_ctrl_spr(kernel, _GLOBAL_SATURATION, _GLOBAL_SATURATION, strategy)


@exported
def asc_get_saturation_strategy(kernel: Kernel) -> int:
    return state.get_ctrl_spr(kernel, _GLOBAL_SATURATION, _GLOBAL_SATURATION)


@exported
def asc_set_store_atomic_config_v1(kernel: Kernel, type: int, op: int) -> None:
    if kernel.profile is DAV_3510:
        kernel.lacks("`asc_set_store_atomic_config_v1`")
    state.write_store_atomic(kernel, type, op)


@exported
def asc_set_store_atomic_config_v2(kernel: Kernel, type: int, op: int) -> None:
    if kernel.profile is not DAV_3510:
        kernel.lacks("`asc_set_store_atomic_config_v2`")
    state.write_store_atomic(kernel, type, op)


@exported
def asc_get_block_idx(kernel: Kernel) -> int:
    """The raw index, which the cores of a mixed block share."""
    return kernel.task.block


@exported
def asc_get_core_id(kernel: Kernel) -> int:
    return kernel.core.index
