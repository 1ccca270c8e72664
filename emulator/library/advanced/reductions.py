"""Reductions of a matrix along one axis, running sums, sorting and TopK."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from emulator.isa.composite.maths import Extract
from emulator.library.advanced import sizes
from emulator.library.advanced.softmax import Rows
from emulator.library.advanced.steps import (
    MOST_ELEMENTS,
    Fields,
    Part,
    Scratch,
    positive,
    run_formula,
    run_step,
)
from emulator.library.allocators import round_up
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, DAV_3510

_MERGE_SORT, _SMALL = 1, 1
_extract_of = lru_cache(maxsize=256)(Extract)


def by_pattern(function: str) -> Callable[..., None]:
    def lower(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        src_shape: Sequence[int],
        src_inner_pad: bool,
        is_reuse_source: bool,
        pattern_number: int,
        temp_buffer: Tensor | None = None,
    ) -> None:
        """The patterns are AR, 0, and RA, 1."""
        if pattern_number > 1:
            raise BadArgument(f"`{kernel.api}` takes only the patterns AR and RA")
        (rows, columns), size, down = src_shape, src.dtype.size, pattern_number == 1
        positive(rows=rows, columns=columns)
        pitch = round_up(columns, BLOCK // size)
        if kernel.profile is DAV_3510 and function in ("sum", "mean", "max", "min"):
            pitch = columns
        elif not src_inner_pad and pitch != columns:
            raise BadArgument(f"on {kernel.profile.name} `srcInnerPad` must be true")
        shape = (columns, 1, rows) if down else (rows, 1, columns)
        source = Part(src, shape, (1, 0, pitch) if down else (pitch, 0, 1), mixing="row")
        need = sizes.reduction(kernel.profile, function, rows, columns, size, down, is_reuse_source)
        scratch = Scratch(need, temp_buffer, (src,) if is_reuse_source else ())
        run_formula(kernel, function, [Part(dst, (shape[0], 1, 1))], [source], scratch)

    return lower


def of_rows(
    function: str,
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    params: Fields,
    sum_type: DType | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    shape, size = Rows(params.outter, params.inner, params.n).checked(src.dtype), src.dtype.size
    need = sizes.row_sum(kernel.profile, shape.valid, size)
    if function == "mean":
        need = sizes.row_mean(kernel.profile, shape.valid, size, (sum_type or src.dtype).size)
    result = Part(dst, (shape.rows, 1, 1), aligned=False)
    run_formula(kernel, function, [result], [shape.whole(src)], Scratch(need, temp_buffer))


def xor_sum(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    count: int,
    is_reuse_source: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    positive(count=count)
    sources = [Part(each, (1, 1, count), mixing="row") for each in (src0, src1)]
    need = sizes.xor_sum(kernel.profile, count, dst.dtype.size, is_reuse_source)
    scratch = Scratch(need, temp_buffer, (src0, src1) if is_reuse_source else ())
    run_formula(kernel, "xor_sum", [Part(dst, (1, 1, 1))], sources, scratch)


def running_sum(
    kernel: Kernel,
    dst: Tensor,
    last_row: Tensor | None,
    src: Tensor,
    info: Fields,
    config: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    rows, width = Rows(info.outter, info.inner, info.inner).checked(src.dtype)[:2]
    down = not config.is_last_axis
    shape, steps = ((width, 1, rows), (1, 0, width)) if down else ((rows, 1, width), ())
    results = [Part(dst, shape, steps, sources=(0,))]
    arguments: list[Part | float] = [Part(src, shape, steps, mixing="prefix"), down]
    if config.output_last_row:
        if last_row is None:
            raise BadArgument("`outputLastRow` is set, and the last row's tensor has no memory")
        results.append(Part(last_row, (width, 1, 1) if down else (1, 1, width), sources=(1,)))
        last = Part(src, (1, 1, width), offset=(rows - 1) * width, mixing="prefix")
        arguments.append(Part(src, shape, steps, mixing="row") if down else last)
    need = sizes.running_sum(kernel.profile, rows, width, src.dtype.size, not down)
    run_formula(kernel, "running_sum", results, arguments, Scratch(need, temp_buffer))


def sort(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    count: int,
    is_reuse_source: bool,
    config: Fields,
    dst_index: Tensor | None = None,
    src_index: Tensor | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    shape, merges = (1, 1, within("count", count, 0, MOST_ELEMENTS)), config.type == _MERGE_SORT
    if merges and count % 32:
        raise BadArgument(f"a merge sort takes a multiple of 32 elements, not {count}")
    results = [Part(dst, shape, sources=(0,)), *([Part(dst_index, shape)] if dst_index else [])]
    arguments: list[Part | float] = [Part(src, shape, mixing="row"), config.is_descend]
    arguments += [Part(src_index, shape, mixing="row")] if src_index else []
    index_size = dst_index.dtype.size if dst_index else 0
    generates = bool(dst_index and not src_index)
    need = sizes.sort(
        kernel.profile, count, src.dtype.size, index_size, generates, is_reuse_source, merges
    )
    reused = (src, *filter(None, [src_index])) if is_reuse_source else ()
    run_formula(kernel, "sort", results, arguments, Scratch(need, temp_buffer, reused, True))


def top(
    kernel: Kernel,
    dst: Tensor,
    dst_index: Tensor,
    src: Tensor,
    src_index: Tensor | None,
    finished: Tensor | None,
    k: int,
    info: Fields,
    is_largest: bool,
    is_init_index: bool,
    has_finish: bool,
    is_reuse_source: bool,
    mode: int,
    config: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    shape, small = Rows(info.outter, info.inner, info.n).checked(src.dtype), mode == _SMALL
    if shape.columns % 32 or (small and shape.columns != 32):
        raise BadArgument(f"`inner` is {shape.columns}, not {'' if small else 'a multiple of '}32")
    if (is_init_index and not src_index) or (has_finish and not finished):
        raise BadArgument("the indices or the flags of finished rows have no memory")
    within("k", k, 1, shape.valid)
    largest = config.order == 1 if config.order else is_largest

    def result(tensor: Tensor) -> Part:
        pitch = k if small else round_up(k, BLOCK // tensor.dtype.size)
        return Part(tensor, (shape.rows, 1, k), (pitch, 0, 1))

    indices: Part | int = 0
    if is_init_index and src_index:
        indices = (shape if small else shape._replace(rows=1)).whole(src_index)
    flags = Part(finished, (shape.rows, 1, 1)) if has_finish and finished else 0
    need = sizes.top(kernel.profile, *shape[:2], is_init_index, small, largest)
    if config.algo != _MERGE_SORT:
        need = sizes.top_by_radix(kernel.profile, shape.columns, src.dtype.size)
    reuses = is_reuse_source and kernel.profile is DAV_3510
    run_formula(
        kernel,
        "top",
        (result(dst)._replace(sources=(0,)), result(dst_index)),
        (shape.whole(src), k, largest, indices, flags),
        Scratch(need, temp_buffer, (src,) if reuses else (), True),
    )


def _sorts_records(kernel: Kernel, repeat_time: int) -> None:
    if kernel.profile.name == "dav-2002":
        raise Unsupported(f"`{kernel.api}` on region proposals, as dav-2002 has it")
    within("repeat_time", repeat_time, 0, 255)


def concat(kernel: Kernel, dst: Any, src: Tensor, repeat_time: int) -> None:
    """No data moves: `dst` becomes a view of `src`, which the sort reads as it is."""
    _sorts_records(kernel, repeat_time)
    if not hasattr(dst, "point_at"):
        raise BadArgument(f"`dst` must be a tensor, not {type(dst).__name__}")
    dst.point_at(*src.operand, src.dtype, src.size)


def extract(
    kernel: Kernel, dst_value: Tensor, dst_index: Tensor, src: Tensor, repeat_time: int
) -> None:
    _sorts_records(kernel, repeat_time)
    if dst_index.dtype.size != 4:
        raise BadArgument(f"the indices are 32 bits wide, and `dst_index` is {dst_index.dtype}")
    if repeat_time:
        run_step(kernel, _extract_of(src.dtype.name, 32 * repeat_time), (dst_value, dst_index, src))
