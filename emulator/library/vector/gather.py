"""Gathering and scattering by offsets or by bits, and bilinear interpolation."""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.vector.gather import PATTERNS, Compact, Gather, Interpolate
from emulator.isa.vector.lanes import REPEAT, Lanes, Stride
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import MAX_REPEATS, Extent, Mask, whole
from emulator.library.vector.params import GatherMaskParams, GatherRepeatParams
from emulator.machine.dtypes import FLOAT16, UINT64
from emulator.machine.profiles import BLOCK

_gather_of = lru_cache(maxsize=256)(Gather)
_compact_of = lru_cache(maxsize=256)(Compact)
_interpolate_of = lru_cache(maxsize=16)(Interpolate)


def _reach(tensor: Tensor) -> int:
    return max(tensor.buffer.end - tensor.address, 0)


def _check_offsets(offsets: Tensor) -> None:
    if not offsets.dtype.is_int() or offsets.dtype.size != 4:
        raise BadArgument(f"offsets are uint32, and `{offsets.buffer.name}` is {offsets.dtype}")


def _by_offsets(
    kernel: Kernel,
    tensors: tuple[Tensor, Tensor, Tensor],
    base: int,
    extent: Extent,
    scatters: bool,
) -> None:
    """`tensors` are the lanes, the tensor that the offsets point into, and the offsets."""
    dtype = tensors[0].dtype
    _check_offsets(tensors[2])
    whole("the base offset", base, 0, (1 << 32) - 1)
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    if extent.count and _splits_count(kernel) and extent.count // lanes.width > MAX_REPEATS:
        raise BadArgument(
            f"`count` is {extent.count}, which is {extent.count // lanes.width} repeats, "
            "and the library keeps only the low 8 bits of that number",
            f"split the call into parts of at most {MAX_REPEATS * lanes.width} elements",
        )
    if lanes.end:
        reach = _reach(tensors[1])
        op = _gather_of(dtype.name, lanes, extent.stride(0), reach, base, False, scatters, uses)
        kernel.run(op, *(tensor.operand for tensor in tensors))
    if extent.count and _splits_count(kernel):
        extents.leave_mask(kernel, (1 << (extent.count % lanes.width or lanes.width)) - 1)


def _splits_count(kernel: Issuer) -> bool:
    """Whether the library makes whole repeats and a tail of a count, each with its mask."""
    return kernel.profile.name not in ("dav-3510", "dav-3002")


def gather(
    kernel: Kernel, dst: Tensor, src: Tensor, src_offset: Tensor, extent: Extent, src_base: int = 0
) -> None:
    _by_offsets(kernel, (dst, src, src_offset), src_base, extent, scatters=False)


def scatter(
    kernel: Kernel, dst: Tensor, src: Tensor, dst_offset: Tensor, dst_base: int, extent: Extent
) -> None:
    _by_offsets(kernel, (src, dst, dst_offset), dst_base, extent, scatters=True)


def gatherb(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    offset: Tensor,
    repeat_times: int,
    repeat_params: GatherRepeatParams,
    *,
    resets_mask: bool = True,
) -> None:
    dtype = dst.dtype
    _check_offsets(offset)
    step = extents.stride(repeat_params.dst_blk_stride or 1, repeat_params.dst_rep_stride, "dst")
    width = REPEAT // dtype.size
    lanes = Lanes(width, width * extents.repeat_count(repeat_times))
    if resets_mask:
        extents.reset_mask(kernel)
    if lanes.end:
        op = _gather_of(dtype.name, lanes, step, _reach(src0), by_block=True)
        kernel.run(op, dst.operand, src0.operand, offset.operand)


def compact(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    pattern: Tensor | int,
    count: int | None,
    params: GatherMaskParams,
    uses: tuple[str, ...] = (),
) -> None:
    """`count` is the mask of Counter mode; without it, repeats are whole."""
    dtype = dst.dtype
    repeats, width = whole("repeat_times", params.repeat_times, 0, 0xFFFF), REPEAT // dtype.size
    if count is not None and kernel.profile.name == "dav-2002":
        lanes = Lanes(width, count)
    else:
        lanes = Lanes(count or width, repeats * (width if count is None else count))
    whole("the number of elements", lanes.end, 0, extents.MAX_COUNT)
    step = extents.stride(params.src0_block_stride, params.src0_repeat_stride, "src0", (8, 16))
    operands = [dst, src, results.register(kernel, results.KEPT)]
    if isinstance(pattern, Tensor):
        operands.append(pattern)
        number, bits_stride = 0, whole("src1_repeat_stride", params.src1_repeat_stride, 0, 255)
    else:
        number, bits_stride = whole("src1_pattern", pattern, 1, max(PATTERNS)), 0
    op = _compact_of(dtype.name, lanes, step, number, bits_stride, uses)
    kernel.run(op, *(tensor.operand for tensor in operands))


def gather_mask(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src1_pattern: Tensor | int,
    reduce_mode: bool,
    mask: int,
    params: GatherMaskParams,
) -> int:
    """Returns how many elements it kept."""
    whole("mask", mask, 0, (1 << 32) - 1)
    compact(kernel, dst, src0, src1_pattern, mask if reduce_mode else None, params)
    extents.after_count(kernel, Extent(mask, restores_mask=False))
    return get_gather_mask_remain_count(kernel)


def get_gather_mask_remain_count(kernel: Kernel) -> int:
    results.await_results(kernel)
    return int(results.read(kernel, results.KEPT, UINT64))


def bilinear_interpolation(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src0_offset: Tensor,
    src1: Tensor,
    mask: Mask,
    h_repeat: int,
    repeat_mode: bool,
    dst_blk_stride: int,
    v_r_offset: int,
    v_repeat: int,
) -> None:
    _check_offsets(src0_offset)
    blocks, rest = divmod(whole("v_r_offset", v_r_offset, 128, 0xFFFE) * FLOAT16.size, BLOCK)
    if rest:
        raise BadArgument(f"`v_r_offset` is {v_r_offset}, which is no multiple of 16 elements")
    step = Stride(whole("dst_blk_stride", dst_blk_stride, 0, 0xFFFF), blocks)
    terms = whole("h_repeat", h_repeat, 1, 255)
    extent = extents.repeated(mask, whole("v_repeat", v_repeat, 1, 255), (step,))
    lanes, uses = extents.lanes_of(kernel, extent, FLOAT16.size)
    saturation = extents.saturation_of(kernel, FLOAT16)
    if lanes.end:
        uses += saturation.changed_by
        op = _interpolate_of(
            lanes, step, terms, bool(repeat_mode), _reach(src0), saturation.clamps, uses
        )
        results.first_step(kernel, src0_offset)
        kernel.run(op, dst.operand, src0.operand, src0_offset.operand, src1.operand)
