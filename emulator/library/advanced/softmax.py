"""SoftMax, its flash forms and its gradient."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import NamedTuple

from emulator.isa.composite.rows import FRACTAL, Softmax
from emulator.library.advanced import sizes
from emulator.library.advanced.steps import (
    MOST_ELEMENTS,
    Fields,
    Part,
    Scratch,
    as_element,
    run_formula,
    run_step,
    whole_blocks,
)
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.library.vector.extent import saturation_of
from emulator.library.vector.results import await_results
from emulator.machine.dtypes import FLOAT32, UNSIGNED, DType
from emulator.machine.profiles import BLOCK

_softmax_of = lru_cache(maxsize=256)(Softmax)


class Rows(NamedTuple):
    """A matrix whose rows are padded to whole blocks."""

    rows: int
    columns: int
    valid: int
    """The columns that hold data."""
    nz: bool = False

    def checked(self, dtype: DType) -> Rows:
        if self.rows <= 0 or self.columns <= 0:
            raise BadArgument(
                f"the source's shape is {self.rows} × {self.columns}",
                "give it in the tiling or in the call's shape parameters",
            )
        within("rows × columns", self.rows * self.columns, 1, MOST_ELEMENTS)
        within("the original row length", self.valid, 1, self.columns)
        whole_blocks(self.columns, dtype)
        if self.nz and (self.valid != self.columns or self.columns % FRACTAL):
            raise Unsupported("a softmax over padded rows in NZ format")
        return self

    def each(self, tensor: Tensor) -> Part:
        if self.nz:
            shape = self.rows, self.columns // FRACTAL, FRACTAL
            return Part(tensor, shape, (FRACTAL, self.rows * FRACTAL, 1))
        return Part(tensor, (self.rows, 1, self.valid), (self.columns, 0, 1))

    def whole(self, tensor: Tensor) -> Part:
        """A source of which each result needs a whole row."""
        return self.each(tensor)._replace(mixing="row")

    def padding(self, tensor: Tensor) -> Part:
        shape = self.rows, 1, self.columns - self.valid
        return Part(tensor, shape, (self.columns, 0, 1), self.valid, sources=())

    def blocks(self, tensor: Tensor) -> Part:
        """A result that fills one block for each row."""
        return Part(tensor, (self.rows, 1, BLOCK // tensor.dtype.size))

    def firsts(self, tensor: Tensor) -> Part:
        """Such a result, as a source."""
        return Part(tensor, (self.rows, 1, 1), (BLOCK // tensor.dtype.size, 0, 0))


def rows_of(src: Tensor, tiling: Fields, info: Fields, nz: bool = False) -> Rows:
    """The shape is the call's, or else the tensor's, or else the tiling's."""
    if info.src_m and info.src_k:
        shape = info.src_m, info.src_k, info.ori_src_k or info.src_k
    elif src.original_shape and (lengths := src.shape):
        shape = prod(lengths[:-1]), lengths[-1], src.original_shape[-1]
    else:
        shape = tiling.src_m, tiling.src_k, tiling.src_k
    return Rows(*shape, bool(nz)).checked(src.dtype)


def _scratch(need: sizes.Need, given: Tensor | None) -> Scratch:
    return Scratch(need, given, on_3510=True)


def _run(
    kernel: Kernel, tensors: tuple[Tensor, ...], shape: Rows, scratch: Scratch, **options: bool
) -> None:
    """`tensors` are the operands of the instruction `Softmax`."""
    dtype = tensors[0].dtype
    for tensor in tensors[2:]:
        if tensor.dtype not in (dtype, FLOAT32):
            raise BadArgument(
                f"`{tensor.buffer.name}` cannot be {tensor.dtype} beside {dtype} data"
            )
    kinds = tuple(tensor.dtype.name for tensor in tensors[2:])
    saturates = saturation_of(kernel, dtype).clamps
    op = _softmax_of(dtype.name, *shape[:3], saturates, kinds, nz=shape.nz, **options)
    run_step(kernel, op, tensors, scratch)


def softmax(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    tiling: Fields,
    shape_info: Fields,
    sum: Tensor | None = None,
    max: Tensor | None = None,
    temp_buffer: Tensor | None = None,
    data_format_nz: bool = False,
) -> None:
    shape = rows_of(src, tiling, shape_info, data_format_nz)
    need = sizes.softmax(kernel.profile, shape.rows, shape.columns, src.dtype.size)
    _run(kernel, (dst, src, *filter(None, (sum, max))), shape, _scratch(need, temp_buffer))


def simple_softmax(
    kernel: Kernel,
    dst: Tensor,
    sum: Tensor,
    max: Tensor,
    src: Tensor,
    tiling: Fields,
    shape_info: Fields,
    data_format_nz: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = rows_of(src, tiling, shape_info, data_format_nz)
    need = sizes.softmax(kernel.profile, shape.rows, shape.columns, src.dtype.size)
    results = shape.each(dst), shape.padding(dst)
    arguments = shape.each(src), shape.firsts(sum), shape.firsts(max)
    run_formula(kernel, "simple_softmax", results, arguments, Scratch(need, temp_buffer))


def log_softmax(
    kernel: Kernel,
    dst: Tensor,
    sum: Tensor,
    max: Tensor,
    src: Tensor,
    temp_buffer: Tensor | None,
    tiling: Fields,
    shape_info: Fields,
    data_format_nz: bool,
) -> None:
    shape = rows_of(src, tiling, shape_info, data_format_nz)
    need = sizes.softmax(kernel.profile, shape.rows, shape.columns, src.dtype.size)
    results = shape.each(dst), shape.blocks(sum), shape.blocks(max), shape.padding(dst)
    run_formula(kernel, "log_softmax", results, [shape.whole(src)], _scratch(need, temp_buffer))


def flash(
    kernel: Kernel,
    dst: Tensor,
    sum: Tensor,
    max: Tensor,
    src: Tensor,
    exp_max: Tensor,
    in_sum: Tensor,
    in_max: Tensor,
    tiling: Fields,
    is_update: bool,
    shape_info: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    if not is_update:
        return softmax(kernel, dst, src, tiling, shape_info, sum, max, temp_buffer)
    _given(exp_max, in_sum, in_max)
    shape = rows_of(src, tiling, shape_info)
    need = sizes.flash(kernel.profile, shape.rows, shape.columns, src.dtype.size, True)
    results = shape.each(dst), *map(shape.blocks, (sum, max, exp_max)), shape.padding(dst)
    arguments = shape.whole(src), shape.firsts(in_sum), shape.firsts(in_max)
    run_formula(kernel, "flash", results, arguments, _scratch(need, temp_buffer))


def _given(*earlier: Tensor | None) -> None:
    if None in earlier:
        raise BadArgument("an update needs the earlier statistics and a tensor for the factor")


def flash_v2(
    kernel: Kernel,
    dst: Tensor,
    sum: Tensor,
    max: Tensor,
    src: Tensor,
    exp_max: Tensor,
    in_sum: Tensor,
    in_max: Tensor,
    tiling: Fields,
    shape_info: Fields,
    is_update: bool,
    is_basic_block: bool,
    data_format_nz: bool,
    config: Fields,
    out_reduce_max: Tensor | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    broadcasts = not config.mode
    if out_reduce_max is not None and broadcasts:
        raise BadArgument("`out_reduce_max` needs the mode SOFTMAX_OUTPUT_WITHOUT_BRC")
    tensors: tuple[Tensor, ...] = dst, src, sum, max
    if is_update:
        _given(exp_max, in_sum, in_max)
        tensors += exp_max, in_sum, in_max, *filter(None, [out_reduce_max])
    shape = rows_of(src, tiling, shape_info, data_format_nz)
    lengths = shape.rows, shape.columns, src.dtype.size, sum.dtype.size
    need = sizes.flash_v2(kernel.profile, *lengths, is_update, is_basic_block)
    _run(kernel, tensors, shape, _scratch(need, temp_buffer), divides=False, broadcasts=broadcasts)


def flash_v3(
    kernel: Kernel,
    dst: Tensor,
    mean: Tensor,
    sum: Tensor,
    max: Tensor,
    src: Tensor,
    exp_max: Tensor,
    in_mean: Tensor,
    in_sum: Tensor,
    in_max: Tensor,
    tiling: Fields,
    params: Fields,
    is_update: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = rows_of(src, tiling, params)
    if shape.valid != shape.columns or shape.columns % 64 or shape.columns < 512:
        raise BadArgument(f"a row has {shape.valid} elements, not a multiple of 64 from 512 up")
    within("splitMeanCnt", params.split_mean_cnt, 8, 8)
    if not 0 <= params.alpha < 1:
        raise BadArgument(f"`alpha` is {params.alpha}, and must be from 0 to below 1")
    results = [shape.each(dst), *map(shape.blocks, (mean, sum, max))]
    arguments: list[Part | float] = [shape.whole(src), params.alpha, params.loop_cnt]
    if is_update:
        _given(exp_max, in_mean, in_sum, in_max)
        within("loopCnt", params.loop_cnt, 1, 1 << 32)
        results.append(shape.blocks(exp_max))
        arguments += map(shape.firsts, (in_mean, in_sum, in_max))
    need = sizes.flash_v3(kernel.profile, shape.rows, shape.columns, is_update)
    run_formula(kernel, "flash_v3", results, arguments, _scratch(need, temp_buffer))


def gradient(
    kernel: Kernel,
    dst: Tensor,
    grad: Tensor,
    src: Tensor,
    tiling: Fields,
    shape_info: Fields,
    data_format_nz: bool,
    is_front: bool = True,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = rows_of(src, tiling, shape_info, data_format_nz)
    need = sizes.softmax_grad(kernel.profile, shape.rows, shape.columns, src.dtype.size, is_front)
    results = [shape.blocks(dst)] if is_front else [shape.each(dst), shape.padding(dst)]
    arguments = shape.whole(src), shape.whole(grad)
    function = "dot" if is_front else "softmax_grad"
    run_formula(kernel, function, results, arguments, _scratch(need, temp_buffer))


def adjust(
    kernel: Kernel,
    dst: Tensor,
    max: Tensor,
    marker: int,
    to: float,
    shape_info: Fields,
    data_format_nz: bool,
    step_size_mode: int,
) -> bool:
    """Fills each row whose maximum has the bits `marker`, and says whether there was one."""
    shape = rows_of(dst, Fields(None), shape_info, data_format_nz)
    shape, unsigned = shape._replace(valid=shape.columns), UNSIGNED[max.dtype.size]
    bits, marker = max.at(0, unsigned), unsigned.wrap(marker)
    peaks = Part(bits, (shape.rows, 1, 1)) if step_size_mode else shape.firsts(bits)
    rows = shape.each(dst)
    run_formula(kernel, "replace_rows", [rows], (peaks, rows, marker, as_element(to, dst.dtype)))
    await_results(kernel)
    return marker in peaks.view(0).access(writes=False).load((bits.operand,))
