"""Padding, and the transpositions between formats."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from emulator.isa.composite.rows import FRACTAL
from emulator.library.advanced import sizes
from emulator.library.advanced.steps import (
    MOST_ELEMENTS,
    Fields,
    Part,
    Scratch,
    as_element,
    move,
    positive,
    whole_blocks,
)
from emulator.library.allocators import round_up
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import BLOCK, DAV_3510

Pairs = list[tuple[Part, Part]]

NCDHW, NDC1HWC0, FRACTAL_Z_3D = 5, 6, 7
_AXES = {7: (0, 2, 1), 13: (0, 2, 1), 14: (1, 0, 2), 15: (2, 1, 0)}
"""By the number of a `TransposeType` between plain arrays."""


def pad(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    params: Fields,
    tiling: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    """Rows that already fill whole blocks keep their length, and lose their last elements."""
    rows, width, left, right = (
        tiling.src_height,
        tiling.src_width,
        params.left_pad,
        params.right_pad,
    )
    positive(srcHeight=rows, srcWidth=width)
    pitch = round_up(width, BLOCK // src.dtype.size)
    kept, need = width, sizes.pad(kernel.profile, rows * width)
    if pitch == width:
        within("leftPad", left, 0, 0)
        kept, need = width - within("rightPad", right, 0, BLOCK // src.dtype.size), sizes.Need()
    within("leftPad + rightPad", left + right, 0, pitch - kept)
    pairs = [(Part(dst, (rows, kept), (pitch, 1), left), Part(src, (rows, kept), (width, 1)))]
    sides = [Part(dst, (rows, n), (pitch, 1), at) for n, at in ((left, 0), (right, left + kept))]
    move(kernel, pairs, sides, Scratch(need, temp_buffer), as_element(params.pad_value, dst.dtype))


def unpad(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    params: Fields,
    tiling: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    rows, width = tiling.src_height, tiling.src_width
    positive(srcHeight=rows, srcWidth=width)
    whole_blocks(width, src.dtype)
    shape = rows, width - within("rightPad", params.right_pad, 0, BLOCK // src.dtype.size)
    scratch = Scratch(sizes.unpad(kernel.profile, rows * width), temp_buffer)
    move(kernel, [(Part(dst, shape), Part(src, shape, (width, 1)))], scratch=scratch)


class _Matrices(NamedTuple):
    """Some `matrices` for each batch, one after the other. Both lengths are whole fractals."""

    tensor: Tensor
    batches: int
    matrices: int
    rows: int
    width: int
    nz: bool

    def columns(self, matrix: int, first: int, length: int) -> Part:
        """They lie within one fractal's width."""
        size, skipped = self.rows * self.width, first // FRACTAL * FRACTAL * (self.rows - 1)
        strides = self.matrices * size, FRACTAL if self.nz else self.width, 1
        offset = matrix * size + first + (skipped if self.nz else 0)
        return Part(self.tensor, (self.batches, self.rows, length), strides, offset)


def _between_heads(kind: int, dst: Tensor, src: Tensor, tiling: Fields) -> tuple[Pairs, list[Part]]:
    """Splits a matrix's columns into heads, for kinds 3 and 4, or joins them."""
    batches, heads, depth = tiling.param1, tiling.param2, tiling.param3
    rows, splits = FRACTAL * (tiling.param7 if kind == 3 else tiling.param6), kind < 5
    positive(**{"the tiling's number of elements": batches * heads * depth * rows})
    total, split_nz, joined_nz = heads * depth, kind != 4, kind != 5
    split = _Matrices(dst if splits else src, batches, heads, rows, round_up(depth, 16), split_nz)
    joined = _Matrices(src if splits else dst, batches, 1, rows, round_up(total, 16), joined_nz)
    pairs = []
    for head in range(heads):
        start = head * depth
        cuts = {*range(0, depth, FRACTAL), *range(-start % FRACTAL, depth, FRACTAL), depth}
        for first, end in pairwise(sorted(cuts)):
            own = split.columns(head, first, end - first)
            shared = joined.columns(0, start + first, end - first)
            pairs.append((own, shared) if splits else (shared, own))
    if splits:
        return pairs, [split.columns(head, depth, split.width - depth) for head in range(heads)]
    return pairs, [joined.columns(0, total, joined.width - total)]


def _swapping_heads(kind: int, dst: Tensor, src: Tensor, tiling: Fields) -> Pairs:
    batches, heads, depth, rows = tiling.param1, tiling.param2, tiling.param3, tiling.param4
    positive(**{"the tiling's number of elements": batches * heads * depth * rows})
    shape = batches, heads, depth // FRACTAL, rows, FRACTAL
    inner = (depth, FRACTAL) if kind == 1 else (FRACTAL, heads * FRACTAL)
    strides = heads * depth * rows, *inner, heads * depth, 1
    return [(Part(dst, shape, strides), Part(src, shape))]


def _permuting(kind: int, dst: Tensor, src: Tensor, tiling: Fields) -> Pairs:
    lengths = 1 if kind == 7 else tiling.param0, tiling.param1, tiling.param2
    positive(**{"the tiling's number of elements": lengths[0] * lengths[1] * lengths[2]})
    if kind == 7 and (lengths[1] % FRACTAL or lengths[2] % FRACTAL):
        raise BadArgument(f"the shape {lengths[1:]} is no multiple of {FRACTAL} both ways")
    steps = lengths[1] * lengths[2], lengths[2], 1
    shape, strides = (tuple(each[axis] for axis in _AXES[kind]) for each in (lengths, steps))
    return [(Part(dst, shape), Part(src, shape, strides))]


def transpose(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    transpose_type: int,
    tiling: Fields,
    temp_buffer: Tensor | None = None,
) -> None:
    kind, padding = transpose_type, list[Part]()
    if kind > 12 and kernel.profile is not DAV_3510:
        kernel.lacks("this `TransposeType`")
    if kind in (1, 2):
        pairs = _swapping_heads(kind, dst, src, tiling)
    elif kind in _AXES:
        pairs = _permuting(kind, dst, src, tiling)
    elif 3 <= kind <= 6:
        pairs, padding = _between_heads(kind, dst, src, tiling)
    elif kind == 16:
        raise Unsupported("`TRANSPOSE_ND2NZ_WITH_INTLV`")
    else:
        raise BadArgument(f"this form of `{kernel.api}` cannot take the `TransposeType` {kind}")
    need = sizes.transpose(kernel.profile, kind, tiling.param4, src.dtype.size)
    move(kernel, pairs, padding, Scratch(need, temp_buffer))


def trans_data(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    formats: Sequence[int],
    lengths: Sequence[int],
    temp_buffer: Tensor | None = None,
) -> None:
    """`formats` are the source's and the destination's, and `lengths` those of the NCDHW side."""
    if sorted(formats) not in ([NCDHW, NDC1HWC0], [NCDHW, FRACTAL_Z_3D]):
        raise BadArgument("one format must be NCDHW, and the other NDC1HWC0 or FRACTAL_Z_3D")
    back, is_fractal = formats[1] == NCDHW, FRACTAL_Z_3D in formats
    (n, c, d), area = lengths[:3], lengths[3] * lengths[4]
    within("the number of elements", n * c * d * area, 1, MOST_ELEMENTS)
    plain, blocked = (dst, src) if back else (src, dst)
    plane, (whole, tail), groups = round_up(area, 16), divmod(c, 16), -(-c // 16)
    # The axes of every part are N, C1, C0, D and H × W.
    plain_steps = c * d * plane, 16 * d * plane, d * plane, plane, 1
    step = 16 * round_up(n, 16) if is_fractal else 16
    steps = 16 if is_fractal else d * groups * area * 16, area * step, 1, groups * area * step, step
    pairs = []
    for first, channels in (0, (whole, 16)), (whole, (1, tail)):
        shape = n, *channels, d, area
        own = Part(plain, shape, plain_steps, first * plain_steps[1])
        other = Part(blocked, shape, steps, first * steps[1])
        pairs.append((own, other) if back else (other, own))
    padding = [Part(plain, (n * c * d, 1, 1, 1, plane - area), (plane, 0, 0, 0, 1), area)]
    if not back:
        padding = [
            Part(blocked, (n, 1, -c % 16, d, area), steps, whole * steps[1] + tail),
            Part(blocked, (-n % 16 * is_fractal, groups, 16, d, area), steps, 16 * n),
        ]
    need = sizes.trans_data(kernel.profile, n, c, d, area, is_fractal, back)
    move(kernel, pairs, padding, Scratch(need, temp_buffer))
