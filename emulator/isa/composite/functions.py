"""What each `Formula` computes. Floats arrive as float64, unless the name is in AS_STORED.

A function of rows gets each row in its last two axes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from emulator.machine.dtypes import Array

Arrays = tuple[Array, ...]

_sum, _mean, _max, _min, _prod, _any, _all = (
    partial(getattr(np, name), axis=(-2, -1), keepdims=True)
    for name in "sum mean max min prod any all".split()
)


def _each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[np.float64])


def _lgamma(x: float) -> float:
    return math.inf if x <= 0 and x.is_integer() else math.lgamma(x)


def _digamma(x: Array) -> Array:
    # Reflect to the right half, recur upwards, and finish with the asymptotic series.
    y = np.where(x < 0.5, 1 - x, x)
    shift = sum(1 / (y + step) for step in range(8))
    y = y + 8
    series = np.polyval([1 / 240, -1 / 252, 1 / 120, -1 / 12, 0], y**-2)
    value = np.log(y) - 0.5 / y + series - shift
    value = np.where(x < 0.5, value - np.pi / np.tan(np.pi * x), value)
    return np.where((x < 0) & (x == np.floor(x)), np.nan, value)


def _power(base: Any, exponent: Any) -> Array:
    dtype = np.result_type(base, exponent)
    base, exponent = np.asarray(base, dtype), np.asarray(exponent, dtype)
    if dtype.kind == "f":
        return np.asarray(np.power(base, exponent))
    # A negative power truncates to 0, unless the base is 1 or -1.
    negative = exponent < 0
    result = np.power(base, np.where(negative, exponent & 1, exponent))
    return np.asarray(np.where(negative & (abs(base) != 1), 0, result))


def _sigmoid(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _gelu(x: Array) -> Array:
    """The approximation by tanh."""
    return np.asarray(x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)))


def _faster_gelu_v2(x: Array) -> Array:
    parabola = 0.5 - 0.1444 * (np.minimum(abs(0.7071 * x), 1.769) - 1.769) ** 2
    return np.asarray(x * (np.sign(x + 1e-12) * parabola + 0.5))


def _quant(x: Array, scale: float, offset: float) -> Array:
    return np.asarray(np.rint(_quantise(x, scale, offset)))


def _quantise(x: Any, scale: Any, offset: Any) -> Any:
    """In the operands' own precision, rounding after each step; bfloat16 counts as float32."""
    x, scale, offset = (
        each.astype(np.float32) if getattr(each, "dtype", "") == "bfloat16" else each
        for each in (x, scale, offset)
    )
    return x * scale + offset


def _quantise_in_half(*operands: Any) -> Any:
    return _quantise(*(np.asarray(each).astype(np.float16) for each in operands))


def _fields(packed: Array, bits: int) -> Array:
    """Each byte comes once for each of its fields."""
    shifts = np.arange(packed.shape[-1]) * bits % 8
    return np.asarray(packed >> shifts & (1 << bits) - 1)


def _nibbles(packed: Array) -> Array:
    return (_fields(packed, 4) ^ 8) - 8


def _dequantise(x: Array, scale: Any, offset: Any, adds_in_half: int) -> Array:
    shifted = x + np.float64(offset)
    return np.asarray(
        (shifted.astype(np.float16).astype(float) if adds_in_half else shifted) * scale
    )


def _philox(rounds: int, rows: int, columns: int, stride: int, *seed: int) -> Array:
    """Philox-4x32. `seed` is the key's two words, then the counter's four."""
    word = np.uint64(0xFFFFFFFF)
    carry = (np.arange(rows)[:, None] * (stride // 4) + np.arange(-(-columns // 4))).astype("u8")
    counter = []
    for part in seed[2:]:
        counter.append((carry + part) & word)
        carry = (carry + part) >> 32
    for n in range(rounds):
        keys = (seed[0] + n * 0x9E3779B9) & 0xFFFFFFFF, (seed[1] + n * 0xBB67AE85) & 0xFFFFFFFF
        a, b = counter[0] * 0xD2511F53, counter[2] * 0xCD9E8D57
        counter = [
            b >> 32 ^ counter[1] ^ keys[0],
            b & word,
            a >> 32 ^ counter[3] ^ keys[1],
            a & word,
        ]
    return np.stack(counter, -1).reshape(rows, -1)[:, :columns].astype(np.uint32)


def _order(x: Array, descends: int) -> Array:
    """Stable in both directions. NaN counts as the largest number."""
    if x.dtype.kind != "f":
        return np.argsort(~x if descends else x, -1, "stable")
    return np.lexsort((-x, ~np.isnan(x))) if descends else np.argsort(x, -1, "stable")


def _sort(x: Array, descends: int, indices: Array | None = None) -> Arrays:
    order = _order(x, descends)
    taken = order if indices is None else np.take_along_axis(indices, order, -1)
    return np.take_along_axis(x, order, -1), taken


def _top(x: Array, k: int, largest: int, indices: Any, finished: Any) -> Arrays:
    """NaN comes first in both directions. `indices` is 0 for none."""
    order = (_order(-x, 1) if x.dtype.kind == "f" and not largest else _order(x, largest))[..., :k]
    taken = order
    if isinstance(indices, np.ndarray):
        taken = np.take_along_axis(np.broadcast_to(indices, x.shape), order, -1)
    return np.take_along_axis(x, order, -1), np.where(finished, x.shape[-1], taken)


def _running_sum(x: Array, down: int, last: Array | None = None) -> Arrays:
    """`last` is what the result's last row is made from."""
    if last is None:
        return (np.cumsum(x, -1),)
    return np.cumsum(x, -1), np.cumsum(last, -1)[..., -1 if down else 0 :]


def _softmax_parts(x: Array, peak: Array) -> Arrays:
    powers = np.exp(x - peak)
    return powers, _sum(powers)


def _log_softmax(x: Array) -> Arrays:
    """The vendor's logarithm has base 10."""
    powers, total = _softmax_parts(x, _max(x))
    return np.log10(powers / total), total, _max(x)


def _flash(x: Array, earlier_total: Array, earlier_peak: Array) -> Arrays:
    peak = np.maximum(_max(x), earlier_peak)
    powers, total = _softmax_parts(x, peak)
    carried = np.exp(earlier_peak - peak) * earlier_total
    return powers / (total + carried), total + carried, peak, carried / (total + carried)


def _flash_v3(x: Array, alpha: float, loops: int, *earlier: Array) -> Arrays:
    """Each eighth of a row is first shifted by its distance from the row's mean. The vendor's
    sums for those eighths take 64 columns each, and then 8 of every further 64."""
    rows, width, gain = len(x), x.shape[-1], alpha / (1 - alpha)
    flat = x.reshape(rows, width)
    sums = flat[:, :512].reshape(rows, 8, 64).sum(2)
    sums += flat[:, 512:].reshape(rows, -1, 8, 8).sum((1, 3)) if width > 512 else 0
    local = sums[:, None] / (width // 8)
    own_mean = _mean(local)
    x = x - np.repeat((own_mean - local) * gain, width // 8, -1)
    if not earlier:
        powers, total = _softmax_parts(x, _max(x))
        return powers, own_mean, total, _max(x)
    old_mean, old_total, old_peak = earlier
    mean = (own_mean + old_mean * (loops - 1)) / loops
    shift, old_peak = (own_mean - mean) * gain, old_peak + (old_mean - mean) * gain
    peak = np.maximum(_max(x) + shift, old_peak)
    powers, total = _softmax_parts(x + shift, peak)
    factor = np.exp(old_peak - peak)
    return powers, mean, total + factor * old_total, peak, factor


def _normalise(x: Array, gamma: Any, beta: Any, mean: Array, variance: Array, eps: float) -> Arrays:
    inverse = 1 / np.sqrt(variance + eps)
    return (x - mean) * inverse * gamma + beta, inverse


def _layer_norm(x: Array, gamma: Any, beta: Any, eps: float, share: float, rstd: int) -> Arrays:
    """`share` is one element's weight in a mean. The variance comes last, or with `rstd` the
    reciprocal of the standard deviation."""
    mean = _sum(x) * share
    variance = _sum(np.square(x - mean)) * share
    result, inverse = _normalise(x, gamma, beta, mean, variance, eps)
    return result, mean, inverse if rstd else variance


def _layer_norm_grad(
    dy: Array, x: Array, variance: Array, mean: Array, gamma: Array, eps: float
) -> Arrays:
    inverse, centred, scaled = 1 / np.sqrt(variance + eps), x - mean, dy * gamma
    by_variance = -0.5 * _sum(scaled * centred) * inverse**3
    by_mean = -_sum(scaled) * inverse - 2 * by_variance * _mean(centred)
    spread = (2 * by_variance * centred + by_mean) / x.shape[-1]
    return scaled * inverse + spread, centred * inverse


def _welford_update(x: Array, mean: Array, squares: Array, share: float, *kept: Array) -> Arrays:
    x = x.astype(np.float32)
    new_mean = mean + (x - mean) * share
    return new_mean, squares + (x - mean) * (x - new_mean), *kept


def _welford_merge(means: Array, squares: Array, counts: Any, share: float, scale: float) -> Arrays:
    mean = _sum(means * counts) * share
    return mean, _sum(squares + counts * np.square(means - mean)) * scale


def _welford_two_counts(
    means: Array, squares: Array, head: int, length: int, tail: int, share: float, scale: float
) -> Arrays:
    counts = np.where(np.arange(means.shape[-1]) < length, head, tail)
    return _welford_merge(means, squares, counts, share, scale)


def _where(condition: Array, chosen: Any, other: Any) -> Array:
    return np.asarray(np.where(condition != 0, chosen, other))


AS_STORED: dict[str, Callable[..., Any]] = {
    "move": lambda *parts: parts,
    "quant": _quant,
    "quantise": _quantise,
    "quantise_in_half": _quantise_in_half,
    "welford_update": _welford_update,
}
EXACT: dict[str, Callable[..., Any]] = {
    **AS_STORED,
    **{name: getattr(np, name) for name in "ceil floor sign trunc fmod".split()},
    **{name: getattr(np, name) for name in "isfinite isinf isnan minimum maximum".split()},
    **{
        f"{kind}_{name}": getattr(np, f"{kind}_{name}")
        for kind in ("bitwise", "logical")
        for name in ("and", "or", "xor", "not")
    },
    "frac": lambda x: x - np.trunc(x),
    "round": np.rint,
    "xor": np.bitwise_xor,
    "axpy": lambda x, old, scalar: x * scalar + old,
    "fma": lambda a, b, c: a * b + c,
    "clamp": lambda x, low, high: np.minimum(np.maximum(x, low), high),
    "reglu": lambda x, gate: x * np.maximum(gate, 0),
    "where": _where,
    "drop_bytes": lambda mask, x, zero, kept: _where(mask, x / kept, zero),
    "drop_bits": lambda mask, x, zero, kept: _where(_fields(mask, 1), x / kept, zero),
    "replace_rows": lambda peak, x, bits, value: np.where(peak == bits, value, x),
    "dequantise": _dequantise,
    "dequantise_int4": lambda x, *rest: _dequantise(_nibbles(x), *rest),
    "philox": _philox,
    "philox_float": lambda *seed: (_philox(*seed) & 0x7FFFFF) / (1 << 23),
    "sort": _sort,
    "top": _top,
    "running_sum": _running_sum,
    "xor_sum": lambda a, b: _sum(a ^ b).clip(-32768, 32767),
    "max": _max,
    "min": _min,
    "any": _any,
    "all": _all,
}
"""Every host computes the same bits for these."""
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **EXACT,
    **{name: getattr(np, name) for name in "cos cosh exp log log2 log10 hypot".split()},
    **{name: getattr(np, name) for name in "sin sinh tan tanh".split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "cos cosh sin sinh tan tanh".split()},
    "sin_cos": lambda x: (np.sin(x), np.cos(x)),
    "digamma": _digamma,
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "lgamma": _each(_lgamma),
    "power": _power,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "swish": lambda x, beta: x * _sigmoid(beta * x),
    "gelu": _gelu,
    "faster_gelu": lambda x: x * _sigmoid(1.702 * x),
    "faster_gelu_v2": _faster_gelu_v2,
    "geglu": lambda x, gate: x * _gelu(gate),
    "swiglu": lambda x, gate, beta: x * gate / (1 + np.exp(-beta * gate)),
    "sum": _sum,
    "mean": _mean,
    "prod": _prod,
    "simple_softmax": lambda x, total, peak: np.exp(x - peak) / total,
    "log_softmax": _log_softmax,
    "flash": _flash,
    "flash_v3": _flash_v3,
    "softmax_grad": lambda x, grad: (grad - _sum(grad * x)) * x,
    "dot": lambda x, grad: _sum(grad * x),
    "normalise": _normalise,
    "layer_norm": _layer_norm,
    "deep_norm": lambda x, gx, gamma, beta, alpha, *rest: _layer_norm(
        alpha * x + gx, gamma, beta, *rest
    ),
    "layer_norm_grad": _layer_norm_grad,
    "layer_norm_grad_beta": lambda dy, normalised: (_sum(dy * normalised), _sum(dy)),
    "welford_merge": _welford_merge,
    "welford_two_counts": _welford_two_counts,
}
