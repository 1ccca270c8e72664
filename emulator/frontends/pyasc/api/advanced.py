"""`asc.adv`, apart from Matmul. Temporary buffers and options that only tune speed are unused."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from math import prod
from typing import Any

from emulator.frontends.pyasc import tilings
from emulator.frontends.pyasc.calls import api, params
from emulator.frontends.pyasc.namespaces import named
from emulator.frontends.pyasc.tensors import LocalTensor
from emulator.library.advanced import maths, rows
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor

SoftmaxMode = IntEnum("SoftmaxMode", "SOFTMAX_NORMAL SOFTMAX_OUTPUT_WITHOUT_BRC", start=0)


@dataclass
class QuantConfig:
    calc_count: int = 0
    offset_count: int = 0
    scale_count: int = 0
    work_local_size: int = 0


@dataclass
class SoftMaxShapeInfo:
    src_m: int = 0
    src_k: int = 0
    ori_src_m: int = 0
    ori_src_k: int = 0


@dataclass
class SoftmaxConfig:
    check_tiling: bool = True
    src_m: int = 0
    src_k: int = 0
    mode: int = SoftmaxMode.SOFTMAX_NORMAL


def _unary(name: str) -> Callable[..., Any]:
    def call(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        count: int | None = None,
        temp_buffer: Tensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:
        maths.apply(kernel, name, (dst, src), count)

    return api(call, name)


def _binary(name: str) -> Callable[..., Any]:
    def call(
        kernel: Kernel,
        dst: Tensor,
        src0: Tensor,
        src1: Tensor,
        count: int | None = None,
        temp_buffer: Tensor | None = None,
        is_reuse_source: bool = False,
    ) -> None:
        maths.apply(kernel, name, (dst, src0, src1), count)

    return api(call, name)


def exp(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    count: int,
    taylor_expand_level: int,
    temp_buffer: Tensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    maths.apply(kernel, "exp", (dst, src), count)


def axpy(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scalar: float,
    count: int | None = None,
    temp_buffer: Tensor | None = None,
    is_reuse_source: bool = False,
) -> None:
    maths.axpy(kernel, dst, src, scalar, count)


def swiglu(
    kernel: Kernel,
    dst_tensor: Tensor,
    src_tensor0: Tensor,
    src_tensor1: Tensor,
    scalar_value: float = 1.0,
    shared_tmp_buffer: Tensor | None = None,
    cal_count: int | None = None,
) -> None:
    maths.swiglu(kernel, dst_tensor, src_tensor0, src_tensor1, scalar_value, cal_count)


def quant(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scale: float,
    offset: float,
    count: int | None = None,
    temp_buffer: Tensor | None = None,
    reuse_source: bool = False,
    config: QuantConfig | None = None,
) -> None:
    maths.quant(kernel, dst, src, scale, offset, (config and config.calc_count) or count)


def concat(kernel: Kernel, dst: LocalTensor, src: Tensor, tmp: Tensor, repeat_time: int) -> None:
    result = maths.concat(kernel, src, repeat_time)
    dst.point_at(*result.operand, result.dtype, result.size)


def _shape_of(src: LocalTensor, tiling: Any, info: SoftMaxShapeInfo | None = None) -> rows.Shape:
    if info and info.src_m and info.src_k:
        return rows.Shape(info.src_m, info.src_k, info.ori_src_k or info.src_k)
    if sizes := src.shape_info.sizes:
        return rows.Shape(prod(sizes[:-1]), sizes[-1], src.shape_info.original_sizes[-1])
    return rows.Shape(int(tiling.src_m), int(tiling.src_k), int(tiling.src_k))


def softmax(
    kernel: Kernel,
    dst: Tensor,
    sum: Tensor,
    max: Tensor,
    src: LocalTensor,
    tiling: Any,
    temp_buffer: Tensor | None = None,
    reuse_source: bool = False,
    basic_block: bool = False,
    data_format_nz: bool = False,
) -> None:
    rows.softmax(kernel, dst, src, (sum, max), _shape_of(src, tiling), nz=bool(data_format_nz))


def softmax_flash_v2(
    kernel: Kernel,
    dst_tensor: Tensor,
    exp_sum_tensor: Tensor,
    max_tensor: Tensor,
    src_tensor: LocalTensor,
    exp_max_tensor: Tensor,
    in_exp_sum_tensor: Tensor,
    in_max_tensor: Tensor,
    tiling: Any,
    softmax_shape_info: SoftMaxShapeInfo | None = None,
    shared_tmp_buffer: Tensor | None = None,
    out_reduce_max: Tensor | None = None,
    is_update: bool = False,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
    config: SoftmaxConfig | None = None,
) -> None:
    broadcasts = not config or config.mode == SoftmaxMode.SOFTMAX_NORMAL
    if out_reduce_max is not None and broadcasts:
        raise BadArgument("`out_reduce_max` needs the mode SOFTMAX_OUTPUT_WITHOUT_BRC")
    statistics: tuple[Tensor, ...] = exp_sum_tensor, max_tensor
    if is_update:
        statistics += exp_max_tensor, in_exp_sum_tensor, in_max_tensor
        statistics += () if out_reduce_max is None else (out_reduce_max,)
    shape = _shape_of(src_tensor, tiling, softmax_shape_info)
    options = {"divides": False, "broadcasts": broadcasts, "nz": bool(is_data_format_nz)}
    rows.softmax(kernel, dst_tensor, src_tensor, statistics, shape, **options)


def rmsnorm(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    gamma: Tensor,
    epsilon: float,
    tiling: Any,
    temp_buffer: Tensor | None = None,
    basic_block: bool = False,
) -> None:
    count = int(tiling.b_length) * int(tiling.s_length)
    shape = rows.Shape(count, int(tiling.h_length), int(tiling.original_h_length))
    rows.rmsnorm(kernel, dst, src, gamma, epsilon, shape, float(tiling.reciprocal_of_h_length))


_CALLS = (axpy, concat, exp, maths.extract, quant, rmsnorm, softmax, softmax_flash_v2, swiglu)

EXPORTS = {
    "asc": {"SoftmaxMode": SoftmaxMode},
    "asc.adv": {
        **{name: _unary(name) for name in maths.UNARY},
        **{name: _binary(name) for name in maths.BINARY},
        **{call.__name__: call for call in map(api, _CALLS)},  # type: ignore[arg-type]
        **{kind.__name__: params(kind) for kind in (QuantConfig, SoftMaxShapeInfo, SoftmaxConfig)},
        **named(tilings, "MatmulApiStaticTiling RmsNormTiling SoftmaxTiling TCubeTiling"),
    },
}
