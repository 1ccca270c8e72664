"""The cube unit, in both APIs."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from emulator.library.c_api import all_functions
from emulator.library.cube import fixpipe, images, loads, mmad
from emulator.library.cube.params import FixpipeConfig, IsResetLoad3dConfig
from emulator.library.kernel import Kernel
from emulator.library.refusals import Unsupported
from emulator.library.tensor import Tensor

Function = Callable[..., Any]

_C_API = all_functions()


def _mmad(
    kernel: Kernel, dst: Tensor, fm: Tensor, filter: Tensor, *rest: Any, variant: str = ""
) -> None:
    *bias, params = rest
    mmad.mmad(kernel, dst, fm, filter, params, *bias, variant=variant)


def _c_mmad(name: str) -> Function:
    def call(kernel: Kernel, dst: Tensor, left: Tensor, right: Tensor, *rest: Any) -> None:
        _C_API[name](kernel, dst, left, right, *rest)

    return call


def _load(function: Function) -> Function:
    def call(
        kernel: Kernel,
        *arguments: Any,
        is_set_f_matrix: bool | None = None,
        is_set_padding: bool = True,
    ) -> None:
        if len(arguments) == 5:
            loads.load_data_mx(kernel, *arguments)
        elif is_set_f_matrix is None:
            function(kernel, *arguments)
        else:
            function(kernel, *arguments, IsResetLoad3dConfig(is_set_f_matrix, is_set_padding))

    return call


def _fixpipe(kernel: Kernel, dst: Tensor, src: Tensor, *rest: Any, format: int) -> None:
    *workspace, params = rest
    fixpipe.fixpipe(kernel, dst, src, params, FixpipeConfig(format), *workspace)


def _set_fixpipe_config(kernel: Kernel, *arguments: Any, set_relu: bool = False) -> None:
    if set_relu or len(arguments) > 2:
        raise Unsupported("ReLU parameters in the fixpipe buffer")
    fixpipe.set_fix_pipe_config(kernel, *arguments)


def _with_offset(name: str, position: int, shift: int) -> Function:
    """For a call that takes a pointer as a number, shifted right: only its offset is wanted."""

    def call(kernel: Kernel, *arguments: Any) -> None:
        values = list(arguments)
        if values[position : position + 1] and isinstance(values[position], int):
            values[position] %= 1 << 32 - shift
        _C_API[name](kernel, *values)

    return call


CALLS: dict[str, Function] = {
    "LoadData": _load(loads.load_data),
    "LoadDataWithStride": _load(images.load_data_with_stride),
    "LoadDataWithTranspose": loads.load_data_with_transpose,
    "LoadDataWithSparse": loads.load_data_with_sparse,
    "Fill": loads.init_const_value,
    "InitConstValue": loads.init_const_value,
    "SetFmatrix": images.set_fmatrix,
    "SetLoadDataPaddingValue": images.set_load_data_padding_value,
    "SetLoadDataBoundary": images.set_load_data_boundary,
    "SetLoadDataRepeat": images.set_load_data_repeat,
    "SetLoadDataRepeatWithStride": images.set_load_data_repeat,
    "Mmad": _mmad,
    "MmadMx": partial(_mmad, variant="mx"),
    "MmadWithSparse": mmad.mmad_with_sparse,
    "SetHF32Mode": mmad.set_hf32_mode,
    "SetHF32TransMode": mmad.set_hf32_trans_mode,
    "SetMMLayoutTransform": mmad.set_mm_layout_transform,
    "Fixpipe": _fixpipe,
    "SetFixPipeConfig": _set_fixpipe_config,
    "SetFixpipeNz2ndFlag": fixpipe.set_fixpipe_nz2nd_flag,
    "SetFixpipePreQuantFlag": fixpipe.set_fix_pipe_pre_quant_flag,
    "asc_mmad": _c_mmad("asc_mmad"),
    "asc_mmad_mx": _c_mmad("asc_mmad_mx"),
    "asc_copy_l12bt": _with_offset("asc_copy_l12bt", 0, 0),
    "asc_copy_l12l0a_mx": _with_offset("asc_copy_l12l0a_mx", 0, 4),
    "asc_copy_l12l0b_mx": _with_offset("asc_copy_l12l0b_mx", 0, 4),
    "asc_set_l0c2gm_config": _with_offset("asc_set_l0c2gm_config", 1, 7),
}
