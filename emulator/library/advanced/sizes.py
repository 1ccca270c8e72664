"""The temporary space that each call needs, for the call's own check and for the host's
`Get...TmpSize`. Counts are in elements, and `size` is an element's bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from emulator.isa.vector.lanes import REPEAT
from emulator.library.allocators import round_up
from emulator.machine.profiles import BLOCK, DAV_3510, Profile


class Need(NamedTuple):
    least: int = 0
    """The bytes that the vendor asks for at least."""
    most: int = 0
    """The bytes with which the call works in one pass. For a short call it is the smaller."""


def _exactly(length: int) -> Need:
    return Need(length, length)


def _blocks(length: int) -> int:
    return round_up(length, BLOCK)


_COPIES = {
    name: copies
    for names, copies in {
        "acos asin cosh": (6, 2, 2),
        "acosh ceil trunc": (2, 1, 1),
        "asinh sign": (3, 3, 3),
        "atan": (12, 5, 5),
        "atanh sinh tanh": (4, 1, 1),
        "axpy frac geglu": (4, 0, 0),
        "cos sin": (8, 3, 2),
        "digamma": (16, 7, 6),
        "erf": (8, 3, 3),
        "erfc": (16, 7, 7),
        "exp": (8, 3, 2),
        "floor log2": (2, 0, 0),
        "fmod": (8, 1, 1),
        "lgamma": (26, 8, 7),
        "reglu swiglu": (6, 0, 0),
        "round": (1, 0, 0),
        "sigmoid xor": (1, 1, 1),
        "tan": (10, 4, 4),
    }.items()
    for name in names.split()
}
"""Copies of the source that an element-wise function keeps: for 16-bit elements, for 32-bit ones,
and for 32-bit ones if it may reuse the source."""
_WIDENED = ("exp", "log2")
"""Their least pass over 16-bit elements is half a repeat."""
_RATES = {
    **dict.fromkeys(("gelu", "faster_gelu", "faster_gelu_v2"), (3 * REPEAT, 12)),
    "drop_out": (2 * REPEAT, 8),
    "quantise": (2 * REPEAT, 2),
}
"""For any element type: the least bytes, and the bytes for each element."""


def copies(profile: Profile, function: str, size: int, reuses: int = 0) -> int:
    row = _COPIES.get(function, (0, 0, 0))
    if function == "round" and profile.name == "dav-2002":
        row = _COPIES["trunc"]
    if function == "digamma" and profile is DAV_3510:
        row = 4, 0, 0
    return row[0] if size < 4 else row[2 if reuses else 1]


def elementwise(profile: Profile, function: str, count: int, size: int, reuses: int = 0) -> Need:
    length = _blocks(count * size)
    if function in _RATES:
        least, rate = _RATES[function]
        return Need(least, rate * length // size)
    if function in ("minimum", "maximum"):
        return Need(REPEAT // size, count)
    if function == "lgamma" and profile is DAV_3510:
        return _exactly(4 * count)
    if function == "sin_cos":
        return _exactly(8 * round_up(count, 32) + BLOCK)
    kept = copies(profile, function, size, reuses)
    return Need(kept * REPEAT // (2 if function in _WIDENED and size < 4 else 1), kept * length)


def power(profile: Profile, count: int, size: int, is_int: int, has_scalar: int) -> Need:
    if profile is DAV_3510:
        return _exactly(0 if is_int else 12 * count)
    older, length = profile.name == "dav-2002", _blocks(count * size)
    if size == 2:
        return Need((7 + older) * REPEAT + REPEAT, (14 + 2 * older) * length + REPEAT)
    kept, extra = (6 if is_int else 4) + older + has_scalar, 0 if is_int else REPEAT
    return Need(kept * REPEAT + extra, kept * length + extra)


def broadcast(
    profile: Profile, size: int, rows: int, columns: int, sources: int, axis: int
) -> Need:
    """To `rows` × `columns`, from that many `sources`."""
    widened = 2 * (round_up(sources, 16) + round_up(rows * columns, 16)) if size == 1 else 0
    if profile is DAV_3510 or sources in (1, rows * columns):
        return _exactly(0 if profile is DAV_3510 or not widened else widened + BLOCK)
    if axis == 0:
        return _exactly(widened + BLOCK)
    size = max(size, 2)
    row = _blocks(columns * size) if columns * size % BLOCK else 0
    least = BLOCK // size * (BLOCK + row)
    return Need(widened + least, widened + round_up(rows, 8) * BLOCK + rows * row)


def _half_power(n: int) -> int:
    """The largest power of two below n, and at least 1."""
    return 1 << max((n - 1).bit_length() - 1, 0)


def reduction(
    profile: Profile, function: str, rows: int, columns: int, size: int, down: int, reuses: int
) -> Need:
    """`down` is the pattern RA."""
    if function in ("any", "all") and size == 1 and not down:
        return _exactly(2 * _blocks(columns) + rows * BLOCK)
    if reuses:
        return _exactly(REPEAT if function == "prod" and not down else 0)
    if down:
        return _exactly(_half_power(rows) * _blocks(columns * size))
    folded = _half_power(columns + (rows == 1))
    if function == "prod":
        return _exactly(4 * max(folded, 8) + rows * BLOCK + REPEAT)
    if function in ("sum", "mean"):
        return _exactly(4 * rows * folded if columns > 64 else 0)
    length = columns * size
    return _exactly(0 if length <= BLOCK else rows * (BLOCK if length < REPEAT else REPEAT))


def row_sum(profile: Profile, columns: int, size: int) -> Need:
    """A row of one repeat needs no partial sums."""
    length = _blocks(-(-columns * size // REPEAT) * size)
    return Need(length, length if columns * size > REPEAT else 0)


def row_mean(profile: Profile, columns: int, size: int, sum_size: int) -> Need:
    widened = _blocks(columns * size) * 2 if sum_size > size else 0
    length = _blocks(-(-columns * sum_size // REPEAT)) + widened
    return Need(length, length if widened or columns * size > REPEAT else 0)


def xor_sum(profile: Profile, count: int, size: int, reuses: int) -> Need:
    return _exactly((3 - reuses) * max(count * size, REPEAT))


def running_sum(profile: Profile, rows: int, columns: int, size: int, along_rows: int) -> Need:
    if not along_rows:
        return _exactly(4 * rows * columns if size == 2 else 0)
    row = columns * (6 if size == 2 else 8)
    return Need(16 * row, round_up(rows, 16) * row)


def sort(
    profile: Profile,
    count: int,
    size: int,
    index_size: int,
    generates: int,
    reuses: int,
    merges: int,
) -> Need:
    """It `generates` indices if it is given none."""
    if merges:
        return _exactly(8 * count)
    if size == 1:
        rate = 5 if generates else 7
    else:
        rate = 7 + (0 if reuses else size) + (index_size if generates or not reuses else 0)
    return _exactly(round_up(count, 32) * rate + 512)


def top_by_radix(profile: Profile, inner: int, size: int, k: int = 0, indices: int = 0) -> Need:
    """With `k`, enough for any configuration; without, what each needs."""
    more = size * inner + 4 * indices + sort(profile, k, size, 4, 0, 0, 0).most if k else 0
    return _exactly(size * max(inner, REPEAT if size == 8 else 0) + max(4 * inner, 512) + more)


def top(profile: Profile, rows: int, inner: int, has_index: int, small: int, largest: int) -> Need:
    indices = 0 if has_index else 4
    if not small:
        return _exactly((16 + indices) * inner)
    if profile is DAV_3510:
        return _exactly((8 + indices) * inner * rows)
    return _exactly((8 + indices + (0 if largest else 4)) * inner * rows + 64)


def _by_rows(rows: int, floats: int) -> Need:
    return Need(4 * floats, 4 * floats * rows)


def softmax(profile: Profile, rows: int, columns: int, size: int) -> Need:
    row = BLOCK // size + columns
    if profile is DAV_3510:
        least = max(rows * (8 + columns) + 256 + round_up(rows, 8), rows * row)
        return Need(4 * least, 4 * max(least, rows * (row + 64)))
    return _by_rows(rows, row + 64)


def flash(profile: Profile, rows: int, columns: int, size: int, updates: int) -> Need:
    if not updates:
        return softmax(profile, rows, columns, size)
    if profile is DAV_3510:
        return _exactly(4 * rows * (BLOCK // size + columns))
    return _by_rows(rows, 4 * BLOCK // size + 2 * columns)


def flash_v2(
    profile: Profile, rows: int, columns: int, size: int, sum_size: int, updates: int, basic: int
) -> Need:
    block = BLOCK // sum_size
    if profile is DAV_3510 and not updates:
        least = rows * ((4 if basic else 8) + columns) + 256 + round_up(rows, 8)
        return _exactly(4 * max(least, rows * (block + columns)))
    if profile is DAV_3510 and size == 2:
        row = block * (2 if sum_size == 2 else 3) + columns
        return _exactly(4 * (round_up(2 * rows, 128) + rows * row))
    if profile is DAV_3510:
        return _exactly(4 * (round_up(rows, 64) + 2 * rows * block))
    if not basic or columns % 64:
        return _by_rows(rows, (2 * block + columns if size == 2 else block) + 64)
    row = block + (columns if size == 2 else 0) + (128 if columns == 1024 else 64)
    while rows * columns >= 16384 and rows > 8:
        rows //= 2
    return Need(4 * 8 * row, 4 * rows * row)


def flash_v3(profile: Profile, rows: int, columns: int, updates: int) -> Need:
    if profile is DAV_3510:
        return _exactly(4 * rows * (64 + columns + 8 * updates))
    return _by_rows(rows, 40 + 2 * columns + 64)


def softmax_grad(profile: Profile, rows: int, columns: int, size: int, front: int) -> Need:
    need = _by_rows(rows, 64 + (32 + 3 * columns if size == 2 else 16 - 8 * front + columns))
    if profile is DAV_3510:
        return _exactly(4 * (round_up(rows, 64) if front else round_up(2 * rows, 128)))
    return need


def rms_norm(profile: Profile, rows: int, columns: int, size: int) -> Need:
    row = columns * (2 if size == 2 else 1)
    return Need(4 * (row + 8), 4 * (rows * row + round_up(rows, BLOCK // size)))


def layer_norm(profile: Profile, rows: int, columns: int, size: int, reuses: int) -> Need:
    """Also for DeepNorm, and for GroupNorm with a group as a row."""
    kept, statistics = 2 if reuses and size == 4 else 3, 2 * _blocks(4 * rows)
    least, most = (kept * _blocks(4 * n * columns) + statistics for n in (1, rows))
    return Need(least, most)


def batch_norm(profile: Profile, batch: int, columns: int, size: int, basic: int) -> Need:
    statistics, least = 2 * _blocks(4 * columns), REPEAT if basic else BLOCK * 4 // size
    return Need(3 * batch * least + statistics, 3 * _blocks(4 * batch * columns) + statistics)


def normalise(profile: Profile, rows: int, columns: int, gamma_size: int) -> Need:
    if profile is DAV_3510:
        return Need()
    least = max(_blocks(4 * rows), _blocks(4 * columns) * (2 if gamma_size == 4 else 4))
    return Need(least, 2 * _blocks(4 * columns) + 2 * _blocks(4 * round_up(rows, 8) * columns))


def layer_norm_rstd(profile: Profile, rows: int, columns: int, size: int) -> Need:
    if profile is DAV_3510:
        return _exactly(4 * (round_up(-(-columns // 64), 128) + rows))
    least, most = normalise(profile, rows, round_up(columns, BLOCK // size), size)
    return Need(least + _blocks(4 * rows), most + _blocks(4 * rows))


def layer_norm_grad(profile: Profile, rows: int, columns: int, size: int, reuses: int) -> Need:
    if profile is DAV_3510:
        return _exactly(0 if reuses and size == 4 else 8 * round_up(columns, 8))
    row = columns * (18 if size == 2 else 16 if reuses else 24)
    return Need(row * min(rows, columns), row * rows)


def layer_norm_grad_beta(profile: Profile, rows: int, columns: int, size: int) -> Need:
    return _by_rows(rows, columns * (4 if size == 2 else 2))


def welford_update(profile: Profile, count: int, size: int, reuses: int) -> Need:
    kept = 0 if profile is DAV_3510 else 3 if size == 2 else 2 - reuses
    return Need(kept * REPEAT, kept * round_up(4 * count, REPEAT))


def welford_finalize(profile: Profile, count: int) -> Need:
    if profile is DAV_3510:
        return _exactly(4 * (count + round_up(_half_power(count + 1) // 64, 128)))
    return Need(4 * REPEAT, 2 * REPEAT + 8 * max(count, 64))


def dequant(profile: Profile, rows: int, columns: int) -> Need:
    return Need(4 * (72 + 2 * columns), 4 * (72 + (rows + 1) * columns))


def anti_quant(
    profile: Profile, count: int, rows: int, scales: int, transposed: int, to_half: int
) -> Need:
    if to_half:
        return Need()
    if scales == 1:
        return Need(1024, 4 * count)
    return _exactly(320 * scales if transposed else 8 * scales + REPEAT * rows)


def select(profile: Profile, count: int, masks: int, mask_size: int, reuses_mask: int) -> Need:
    copy = 0 if masks == count or reuses_mask else _blocks(count * mask_size)
    least, most = (max(1024, 2 * _blocks(n) + 512) for n in (min(count, 4096), count))
    return Need(least + copy, most + copy)


def pad(profile: Profile, count: int) -> Need:
    return Need(1024, 64 * round_up(count, 16))


def unpad(profile: Profile, count: int) -> Need:
    return pad(profile, count) if profile.name == "dav-2002" else Need()


def transpose(profile: Profile, kind: int, rows: int, size: int) -> Need:
    if kind in (1, 2):
        return Need(256 * size, 16 * round_up(rows, 16) * size)
    return _exactly(512 * size if 3 <= kind <= 6 else 0)


def trans_data(profile: Profile, n: int, c: int, d: int, hw: int, fractal: int, back: int) -> Need:
    plane, padded_n, padded_c = 2 * d * round_up(hw, 16), round_up(n, 16), round_up(c, 16)
    if not fractal:
        return _exactly(padded_c * plane + (512 if back else plane))
    whole = padded_n * padded_c * plane
    if back:
        return _exactly(whole * (1 if (n, c) == (padded_n, padded_c) else 2))
    return _exactly(whole + max(c * plane, 2 * d * hw * padded_n))


def _factor(profile: Profile, function: str, size: int) -> Need:
    return _exactly(copies(profile, function, size))


_RULES: tuple[Callable[..., Need], ...] = (
    *(elementwise, _factor, power, broadcast, reduction, row_sum, row_mean, xor_sum, running_sum),
    *(sort, top, softmax, flash, flash_v2, flash_v3, softmax_grad, rms_norm, layer_norm),
    *(batch_norm, normalise, layer_norm_rstd, layer_norm_grad, layer_norm_grad_beta),
    *(welford_update, welford_finalize, dequant, anti_quant, select, pad, unpad, transpose),
    *(trans_data, top_by_radix),
)


def asked_by_host(profile: Profile, question: str) -> Need:
    """`question` is a rule's name and its arguments. One that has no answer gets zeros."""
    name, *words = question.lower().split()
    rule = next(each for each in _RULES if each.__name__.lstrip("_") == name)
    try:
        need = rule(profile, *(word if word.isidentifier() else int(word) for word in words))
    except ZeroDivisionError:
        return Need()
    return Need(need.least % (1 << 32), max(need) % (1 << 32))
