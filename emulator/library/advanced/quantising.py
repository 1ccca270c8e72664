"""Quantisation and its inverses: one scale and offset for a tensor, a column, a row or a group."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from emulator.library.advanced import sizes
from emulator.library.advanced.elementwise import tensor_or_number
from emulator.library.advanced.steps import (
    MOST_ELEMENTS,
    Fields,
    Part,
    Scratch,
    positive,
    run_formula,
    whole_blocks,
)
from emulator.library.allocators import round_up
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import FLOAT16, FLOAT32, UINT64
from emulator.machine.profiles import BLOCK, DAV_3510

Factor = Tensor | float
PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP = range(4)


class _Sharing(NamedTuple):
    """A matrix, and how many of its rows and of its columns share one factor."""

    shape: tuple[int, int]
    spans: tuple[int, int]

    def part(self, factor: Factor) -> Part | float:
        if not isinstance(factor, Tensor):
            return factor
        rows, columns = (-(-n // span) for n, span in zip(self.shape, self.spans, strict=True))
        if factor.dtype is UINT64:  # Its low half is a float.
            strides = 2 * columns, 2
            return Part(factor.at(0, FLOAT32), (rows, columns), strides, spans=self.spans)
        return Part(factor, (rows, columns), spans=self.spans)


def _by_column(rows: int, columns: int) -> _Sharing:
    positive(rows=rows, columns=columns)
    return _Sharing((rows, columns), (rows, 1))


def _quantise(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    factors: tuple[Factor, Factor],
    sharing: _Sharing,
    temp_buffer: Tensor | None,
    rounding: int = 0,
    function: str = "quantise",
) -> None:
    shape = sharing.shape
    need = sizes.elementwise(kernel.profile, "quantise", shape[0] * shape[1], src.dtype.size)
    arguments = Part(src, shape), *map(sharing.part, factors)
    scratch, result = Scratch(need, temp_buffer), Part(dst, shape)
    rounding = rounding if dst.dtype.is_int() else 0
    run_formula(kernel, function, [result], arguments, scratch, saturates=True, rounding=rounding)


def _dequantise(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    factors: tuple[Factor, Factor],
    sharing: _Sharing,
    scratch: Scratch,
    pitches: tuple[int, int] | None = None,
) -> None:
    shape, function = sharing.shape, "dequantise"
    dst_pitch, src_pitch = pitches or (shape[1], shape[1])
    source = Part(src, shape, (src_pitch, 1))
    if src.dtype.bits == 4:
        function, source = "dequantise_int4", Part(src, (shape[0], shape[1] // 2), spans=(1, 2))
    in_half = dst.dtype is FLOAT16 and src.dtype.size == 1 and kernel.profile is not DAV_3510
    arguments = source, *map(sharing.part, factors), in_half
    run_formula(kernel, function, [Part(dst, shape, (dst_pitch, 1))], arguments, scratch)


def quant(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scale: Factor,
    offset: Factor,
    count: int | None = None,
    scale_count: int | None = None,
    offset_count: int | None = None,
    temp_buffer: Tensor | None = None,
    config: Fields | None = None,
) -> None:
    """Numbers serve the whole tensor, and tensors have a factor for each column."""
    count = (config and config.calc_count) or (src.size if count is None else count)
    if not within("count", count, 0, MOST_ELEMENTS):
        return
    width = count
    if isinstance(scale, Tensor):
        width = (config and config.scale_count) or scale_count or scale.size
        if width <= 0 or count % width or offset_count not in (None, width):
            raise BadArgument(f"{count} elements are no whole rows of {width} scales and offsets")
    else:
        scale, offset = float(scale), float(offset)  # type: ignore[arg-type]
    # On the way to an integer, the vendor's source narrows every operand to half first.
    function = "quantise_in_half" if dst.dtype.is_int() else "quantise"
    sharing = _by_column(count // width, width)
    _quantise(kernel, dst, src, (scale, offset), sharing, temp_buffer, function=function)


def dequant(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scale: Factor,
    mode: int,
    params: Fields | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    """In mode 0, one long row of whole blocks of results counts as several rows."""
    if params:
        rows, width, valid = params.m, params.n, params.cal_count
    else:
        assert isinstance(scale, Tensor)
        positive(**{"the number of scales": scale.size})
        rows, width, valid = src.size // scale.size, scale.size, scale.size
    per_block = BLOCK // dst.dtype.size
    within("calCount", valid, 1, width)
    whole_blocks(width, src.dtype)
    if mode == 0 and rows == 1 and not valid % per_block and not width % valid:
        rows, width = width // valid, valid
    scratch = Scratch(sizes.dequant(kernel.profile, rows, width), temp_buffer)
    pitches = round_up(width, per_block), width
    _dequantise(kernel, dst, src, (scale, 0), _by_column(rows, valid), scratch, pitches)


def anti_quant(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scale: Factor,
    k: int,
    shape_info: Fields,
    is_transpose: bool,
    offset: Factor = 0,
    temp_buffer: Tensor | None = None,
) -> None:
    """The source is K × N, or transposed N × K. Equal groups along K share their factors."""
    count, factors = src.size * 8 // src.dtype.bits, 1
    positive(k=k)
    sharing = _by_column(1, count)
    if isinstance(scale, Tensor):
        given = (shape_info.scale_height, shape_info.scale_width)
        lengths = given if all(given) else scale.shape
        if len(lengths) != 2:
            along_k = scale.size // max(count // k, 1)
            lengths = (count // k, along_k) if is_transpose else (along_k, count // k)
        n, groups = lengths if is_transpose else lengths[::-1]
        positive(n=n, groups=groups)
        if k % groups:
            raise BadArgument(f"`k` is {k}, which {groups} groups of scales cannot share equally")
        shape, spans, factors = (n, k), (1, k // groups), n * groups
        sharing = _Sharing(shape, spans) if is_transpose else _Sharing((k, n), (k // groups, 1))
    need = sizes.anti_quant(kernel.profile, count, k, factors, is_transpose, dst.dtype is FLOAT16)
    _dequantise(kernel, dst, src, (scale, offset), sharing, Scratch(need, temp_buffer))


def by_policy(quantises: bool, first_policy: int = PER_TENSOR) -> Callable[..., None]:
    """The forms of dav-3510. `first_policy` is the one that their enumeration numbers 0."""

    def lower(
        kernel: Kernel,
        dst: Tensor,
        src: Tensor,
        scale: object,
        offset: object,
        params: Fields,
        config: Fields,
        policy: int | None = None,
        temp_buffer: Tensor | None = None,
    ) -> None:
        rows, columns = params.m, params.n
        positive(m=rows, n=columns)
        rows = params.cal_count // columns or rows
        policy = first_policy + (config.policy if policy is None else policy)
        if policy > PER_GROUP:
            raise Unsupported(f"this policy of `{kernel.api}`")
        spans = [(rows, columns), (rows, 1), (1, columns), (1, params.group_size)][policy]
        if policy == PER_GROUP:
            positive(groupSize=params.group_size)
            spans = spans if bool(config.k_dim) != bool(config.is_transpose) else spans[::-1]
        shift = tensor_or_number("offset", offset) if config.has_offset else 0
        factors, sharing = (
            (tensor_or_number("scale", scale), shift),
            _Sharing((rows, columns), spans),
        )
        if quantises:
            return _quantise(kernel, dst, src, factors, sharing, temp_buffer, config.round_mode)
        pitches = round_up(columns, BLOCK // dst.dtype.size), columns
        _dequantise(kernel, dst, src, factors, sharing, Scratch(), pitches)

    return lower
