"""Normalisation, its gradients, and Welford's running mean and variance."""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.composite.rows import RmsNorm
from emulator.library.advanced import sizes
from emulator.library.advanced.softmax import Rows
from emulator.library.advanced.steps import (
    Fields,
    Part,
    Scratch,
    as_element,
    positive,
    run_formula,
    run_step,
    whole_blocks,
)
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.library.vector.extent import saturation_of
from emulator.machine.dtypes import FLOAT32

_rms_norm_of = lru_cache(maxsize=256)(RmsNorm)


def _rows(src: Tensor, tiling: Fields) -> Rows:
    rows = tiling.b_length * tiling.s_length
    return Rows(rows, tiling.h_length, tiling.original_h_length).checked(src.dtype)


def _per_row(shape: Rows, tensor: Tensor, *sources: int) -> Part:
    return Part(tensor, (shape.rows, 1, 1), sources=sources or None, aligned=shape.rows > 1)


def _per_column(shape: Rows, tensor: Tensor) -> Part:
    return Part(tensor, (1, 1, shape.valid))


def _reused(allowed: bool, *sources: Tensor) -> tuple[Tensor, ...]:
    return sources if allowed and sources[0].dtype is FLOAT32 else ()


def rms_norm(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    gamma: Tensor,
    epsilon: float,
    tiling: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    shape, dtype = _rows(src, tiling), src.dtype
    numbers = as_element(epsilon, dtype), float(tiling.reciprocal_of_h_length)
    op = _rms_norm_of(dtype.name, *shape[:3], saturation_of(kernel, dtype).clamps, *numbers)
    need = sizes.rms_norm(kernel.profile, shape.rows, shape.columns, dtype.size)
    run_step(kernel, op, (dst, src, gamma), Scratch(need, temp_buffer))


def layer_norm(
    kernel: Kernel,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: float,
    tiling: Fields,
    is_reuse_source: bool,
    temp_buffer: Tensor | None = None,
    gx: Tensor | None = None,
    alpha: float = 1,
) -> None:
    """With `gx` it is DeepNorm, which normalises `alpha * src + gx`."""
    shape = _rows(src, tiling)
    data = [shape.whole(each) for each in (src, gx) if each]
    statistics = (_per_row(shape, each, *range(len(data))) for each in (mean, variance))
    arguments = *data, _per_column(shape, gamma), _per_column(shape, beta)
    numbers = *([alpha] if gx else []), epsilon, tiling.last_dim_value_back, 0
    need = sizes.layer_norm(kernel.profile, *shape[:2], src.dtype.size, is_reuse_source)
    run_formula(
        kernel,
        "deep_norm" if gx else "layer_norm",
        (shape.each(dst), *statistics, shape.padding(dst)),
        (*arguments, *numbers),
        Scratch(need, temp_buffer, _reused(is_reuse_source, src)),
    )


def _factors(
    shape: Rows, gamma: Tensor | None, beta: Tensor | None, config: Fields
) -> list[Part | float]:
    factors: list[Part | float] = []
    for tensor, is_off, neutral in (gamma, config.is_no_gamma, 1), (beta, config.is_no_beta, 0):
        if not is_off and tensor is None:
            raise BadArgument("`gamma` or `beta` has no memory, and the configuration uses it")
        factors.append(neutral if is_off or tensor is None else _per_column(shape, tensor))
    return factors


def _rows_in(src: Tensor, para: Fields) -> Rows:
    return Rows(para.a_length, para.r_length_with_padding, para.r_length).checked(src.dtype)


def layer_norm_rstd(
    kernel: Kernel,
    dst: Tensor,
    mean: Tensor,
    rstd: Tensor,
    src: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    epsilon: float,
    para: Fields,
    config: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = _rows_in(src, para)
    results = shape.each(dst), _per_row(shape, mean, 0), _per_row(shape, rstd, 0)
    numbers = epsilon, 1 / shape.valid, config.is_output_rstd
    arguments = shape.whole(src), *_factors(shape, gamma, beta, config), *numbers
    need = sizes.layer_norm_rstd(kernel.profile, shape.rows, shape.valid, src.dtype.size)
    scratch = Scratch(need, temp_buffer)
    run_formula(kernel, "layer_norm", (*results, shape.padding(dst)), arguments, scratch)


def normalise(
    kernel: Kernel,
    dst: Tensor,
    rstd: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor | None,
    beta: Tensor | None,
    epsilon: float,
    para: Fields,
    config: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = _rows_in(src, para)
    factors = _factors(shape, gamma, beta, config)
    arguments = [shape.each(src), *factors, _per_row(shape, mean), _per_row(shape, variance)]
    results = shape.each(dst), _per_row(shape, rstd, -1), shape.padding(dst)
    need = sizes.normalise(kernel.profile, *shape[:2], (gamma or beta or src).dtype.size)
    run_formula(kernel, "normalise", results, [*arguments, epsilon], Scratch(need, temp_buffer))


def batch_norm(
    kernel: Kernel,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: float,
    tiling: Fields,
    is_basic_block: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    batch, width = tiling.original_b_length, tiling.mean_var_size
    positive(originalBLength=batch, meanVarSize=width)
    whole_blocks(width, src.dtype)
    columns = (width, 1, batch), (1, 0, width)
    statistics = (Part(each, (width, 1, 1), sources=(0,)) for each in (mean, variance))
    factors = (Part(each, (1, 1, batch)) for each in (gamma, beta))
    source = Part(src, *columns, mixing="row")
    arguments: list[Part | float] = [source, *factors, epsilon, tiling.first_dim_value_back, 0]
    need = sizes.batch_norm(kernel.profile, batch, width, src.dtype.size, is_basic_block)
    results = Part(dst, *columns), *statistics
    run_formula(kernel, "layer_norm", results, arguments, Scratch(need, temp_buffer))


def group_norm(
    kernel: Kernel,
    dst: Tensor,
    mean: Tensor,
    variance: Tensor,
    src: Tensor,
    gamma: Tensor,
    beta: Tensor,
    epsilon: float,
    tiling: Fields,
    is_reuse_source: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    n, groups, depth, area, pitch = tiling.n, tiling.g, tiling.d, tiling.hw, tiling.hw_align_size
    positive(n=n, g=groups, d=depth, hwAlignSize=pitch)
    shape = n, groups, depth, within("hw", area, 1, pitch)
    strides = groups * depth * pitch, depth * pitch, pitch, 1
    statistics = (Part(each, (n, groups, 1, 1), sources=(0,)) for each in (mean, variance))
    padding = Part(dst, (*shape[:3], pitch - area), strides, area, sources=())
    factors = (Part(each, (1, groups, depth, 1)) for each in (gamma, beta))
    lengths = n * groups, depth * pitch, src.dtype.size
    need = sizes.layer_norm(kernel.profile, *lengths, is_reuse_source)
    run_formula(
        kernel,
        "layer_norm",
        (Part(dst, shape, strides), *statistics, padding),
        (Part(src, shape, strides, mixing="row"), *factors, epsilon, tiling.factor, 0),
        Scratch(need, temp_buffer, _reused(is_reuse_source, src)),
    )


def layer_norm_grad(
    kernel: Kernel,
    dst: Tensor,
    normalised: Tensor,
    dy: Tensor,
    src: Tensor,
    variance: Tensor,
    mean: Tensor,
    gamma: Tensor,
    epsilon: float,
    tiling: Fields,
    is_reuse_source: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = _rows(src, tiling)
    results = shape.each(dst), shape.each(normalised)._replace(sources=(1, 2, 3))
    statistics = _per_row(shape, variance), _per_row(shape, mean)
    factors = _per_column(shape, gamma)._replace(mixing="row")
    need = sizes.layer_norm_grad(kernel.profile, *shape[:2], src.dtype.size, is_reuse_source)
    run_formula(
        kernel,
        "layer_norm_grad",
        (*results, shape.padding(dst), shape.padding(normalised)),
        (shape.whole(dy), shape.whole(src), *statistics, factors, epsilon),
        Scratch(need, temp_buffer, _reused(is_reuse_source, src)),
    )


def layer_norm_grad_beta(
    kernel: Kernel,
    by_gamma: Tensor,
    by_beta: Tensor,
    normalised: Tensor,
    dy: Tensor,
    tiling: Fields,
    is_reuse_source: bool,
    temp_buffer: Tensor | None = None,
) -> None:
    rows, width = _rows(dy, tiling)[:2]
    results = Part(by_gamma, (width, 1, 1)), Part(by_beta, (width, 1, 1), sources=(0,))
    columns = [Part(t, (width, 1, rows), (1, 0, width), mixing="row") for t in (dy, normalised)]
    need = sizes.layer_norm_grad_beta(kernel.profile, rows, width, dy.dtype.size)
    scratch = Scratch(need, temp_buffer, _reused(is_reuse_source, dy))
    run_formula(kernel, "layer_norm_grad_beta", results, columns, scratch)


def welford_update(
    kernel: Kernel,
    mean: Tensor,
    variance: Tensor,
    in_mean: Tensor,
    in_variance: Tensor,
    src: Tensor,
    para: Fields,
    is_reuse_source: bool,
    config: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    shape = (within("abComputeLength", para.ab_compute_length, 1, para.ab_length),)
    results = [Part(mean, shape, sources=(0, 1)), Part(variance, shape, sources=(0, 1, 2))]
    arguments: list[Part | float] = [Part(each, shape) for each in (src, in_mean, in_variance)]
    arguments.append(para.n_rec)
    if config.is_inplace and (rest := para.ab_length - shape[0]):
        for source, (new, old) in enumerate(((mean, in_mean), (variance, in_variance)), 3):
            results.append(Part(new, (rest,), offset=shape[0], sources=(source,)))
            arguments.append(Part(old, (rest,), offset=shape[0]))
    need = sizes.welford_update(kernel.profile, shape[0], src.dtype.size, is_reuse_source)
    scratch = Scratch(need, temp_buffer, _reused(is_reuse_source and bool(need.most), src))
    run_formula(kernel, "welford_update", results, arguments, scratch)


def welford_finalize(
    kernel: Kernel,
    mean: Tensor,
    variance: Tensor,
    in_mean: Tensor,
    in_variance: Tensor,
    para: Fields,
    config: Fields,
    counts: Tensor | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    positive(abLength=para.ab_length, rnLength=para.rn_length)
    function, shape = "welford_merge", (1, 1, para.ab_length)
    weights: tuple[Part | float, ...] = para.rn_length, para.ab_rec / para.rn_length
    if counts:
        weights = Part(counts, shape, mixing="row"), para.r_rec
    elif para.tail_count_length and para.tail_count:
        function = "welford_two_counts"
        weights = para.head_count, para.head_count_length, para.tail_count, para.r_rec
    scale = para.r_rec_with_correction if config.is_correction else para.r_rec
    results = [Part(each, (1, 1, 1), aligned=False) for each in (mean, variance)]
    arguments = *(Part(each, shape, mixing="row") for each in (in_mean, in_variance)), *weights
    scratch = Scratch(sizes.welford_finalize(kernel.profile, para.ab_length), temp_buffer)
    run_formula(kernel, function, results, (*arguments, scale), scratch)
