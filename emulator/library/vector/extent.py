"""How far a vector call reaches: its count, or its mask and repeats, with the mask registers."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from emulator.isa.state import WriteRegisters
from emulator.isa.vector.lanes import REPEAT, Lanes, Stride
from emulator.isa.vector.saturation import Saturation, saturation_under
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument, within
from emulator.library.vector.params import BinaryRepeatParams, UnaryRepeatParams
from emulator.machine.dtypes import DType
from emulator.machine.profiles import BLOCK, DAV_3510
from emulator.machine.registers import ALL_ONES

Mask = int | Sequence[int]
"""A number of leading lanes, or the low and the high word of bits."""

MAX_REPEATS = 255
MAX_COUNT = 1 << 18
"""As many elements as the largest UB has bytes."""


class Extent(Struct, frozen=True):
    """Either `count` packed elements, or `repeats` under a mask."""

    count: int | None = None
    mask: Mask | None = None
    """None leaves the registers as they are."""
    repeats: int = 1
    strides: tuple[Stride, ...] = ()
    """The destination's, then each source's. None given means packed."""
    restores_mask: bool = True
    """The C API's count forms leave their count in the mask."""
    most_repeats: int = MAX_REPEATS
    counts_each_repeat: bool = False
    """For Copy, the mask of Counter mode is the length of one repeat, not of all."""

    def stride(self, operand: int) -> Stride | None:
        return self.strides[operand] if self.strides else None


def whole(name: str, value: object, low: int, high: int) -> int:
    if not isinstance(value, int):
        raise BadArgument(f"`{name}` must be an integer, not {type(value).__name__}")
    return within(name, value, low, high)


def repeat_count(repeats: int, most: int = MAX_REPEATS) -> int:
    if isinstance(repeats, int) and repeats > most:
        raise BadArgument(
            f"this call asks for {repeats} repeats, and an instruction takes at most {most}",
            "split the call, or use a form that takes a count",
        )
    return whole("repeat_times", repeats, 0, most)


def stride(block: int, repeat: int, name: str, bits: tuple[int, int] = (16, 8)) -> Stride:
    """`bits` are the widths of the two fields."""
    return Stride(
        whole(f"{name} block stride", block, 0, (1 << bits[0]) - 1),
        whole(f"{name} repeat stride", repeat, 0, (1 << bits[1]) - 1),
    )


def strides_of(params: BinaryRepeatParams | UnaryRepeatParams) -> tuple[Stride, ...]:
    if isinstance(params, BinaryRepeatParams):
        return (
            stride(params.dst_blk_stride, params.dst_rep_stride, "dst", (8, 8)),
            stride(params.src0_blk_stride, params.src0_rep_stride, "src0", (8, 8)),
            stride(params.src1_blk_stride, params.src1_rep_stride, "src1", (8, 8)),
        )
    return (
        stride(params.dst_blk_stride, params.dst_rep_stride, "dst"),
        stride(params.src_blk_stride, params.src_rep_stride, "src"),
    )


def counted(count: object) -> Extent:
    return Extent(whole("count", count, 0, MAX_COUNT))


def repeated(
    mask: Mask, repeats: int, strides: tuple[Stride, ...], is_set_mask: bool = True
) -> Extent:
    return Extent(None, mask if is_set_mask else None, repeats, strides)


def leave_mask(kernel: Issuer, bits: int, *, normal_mode: bool = False) -> None:
    """Write only what changes. A value that merely survived from an earlier launch is written
    once all the same, since it is this kernel's own from now on."""
    registers = kernel.registers
    high, low = bits >> 64, bits & ALL_ONES
    values: dict[str, int | float] = {}
    is_claim = not kernel.knows("set_mask") and high & low != ALL_ONES
    if is_claim or (registers.mask_high, registers.mask_low) != (high, low):
        values = {"mask_high": high, "mask_low": low}
        kernel.remember("set_mask")
    if normal_mode and registers.field("mask_mode"):
        values["mask_mode"] = 0
    if values and not kernel.is_cube:
        kernel.issue(WriteRegisters(values, implied=True))


def after_count(kernel: Issuer, extent: Extent) -> None:
    """Before dav-3510, a count form borrows Counter mode, and does not put back what it found."""
    if extent.count is not None and kernel.profile is not DAV_3510:
        bits = (1 << 128) - 1 if extent.restores_mask else extent.count
        leave_mask(kernel, bits, normal_mode=True)


def reset_mask(kernel: Issuer) -> None:
    """For calls that, before dav-3510, turn every lane on."""
    if kernel.profile is not DAV_3510:
        leave_mask(kernel, (1 << 128) - 1)


def mask_bits(mask: Mask, width: int) -> int:
    """The lanes that a mask names in Normal mode."""
    if isinstance(mask, list | tuple):
        if len(mask) not in (1, 2):
            raise BadArgument(f"a bit mask has one or two words, not {len(mask)}")
        words = [whole("mask", word, -(1 << 63), ALL_ONES) & ALL_ONES for word in mask]
        return sum(word << 64 * n for n, word in enumerate(words))
    return (1 << min(whole("mask", mask, 0, ALL_ONES), width)) - 1


def _bits(kernel: Issuer, mask: Mask, width: int, is_counter: bool) -> int:
    """What a call's own mask argument puts in the registers."""
    if isinstance(mask, list | tuple):
        return mask_bits(mask, width)
    length = whole("mask", mask, 0, ALL_ONES)
    if is_counter:
        return length
    if length > width:
        kernel.report(
            "bad-argument",
            f"`mask` is {length}, but one repeat of this type has only {width} elements",
            help=f"pass at most {width}, and cover the rest with more repeats",
        )
    return mask_bits(length, width)


def lanes_of(kernel: Issuer, extent: Extent, size: int) -> tuple[Lanes, tuple[str, ...]]:
    """The lanes of a call whose widest element has `size` bytes, and the registers that decided
    them although the call did not set them. A mask argument goes into the registers."""
    width = REPEAT // size
    if extent.count is not None:
        return Lanes(width, extent.count), ()
    if size == 1:
        raise BadArgument("8-bit elements need the form of this call that takes a count")
    registers = kernel.registers
    is_counter = bool(registers.field("mask_mode"))
    ignores_repeats = is_counter and not extent.counts_each_repeat
    repeats = repeat_count(extent.repeats, MAX_COUNT if ignores_repeats else extent.most_repeats)
    uses: tuple[str, ...] = ()
    if extent.mask is None:
        bits = usual_bits = registers.mask_high << 64 | registers.mask_low
        uses = ("mask_low", "mask_high") if width > 64 and not is_counter else ("mask_low",)
    else:
        bits = usual_bits = _bits(kernel, extent.mask, width, is_counter)
        if isinstance(extent.mask, int):
            usual_bits = (1 << min(extent.mask, width)) - 1
        leave_mask(kernel, bits)
    lanes = Lanes.masked(width, repeats, usual_bits)
    if is_counter:
        usual, count = lanes, _counter(kernel, bits)
        if ignores_repeats:
            lanes = Lanes(width, count)
        elif count <= width:
            lanes = Lanes.masked(width, repeats, (1 << count) - 1)
        else:
            lanes = Lanes(count, count * repeats)
        uses += ("mask_mode",) if lanes != usual else ()
    return lanes, uses


def _counter(kernel: Issuer, bits: int) -> int:
    count = bits & 0xFFFFFFFF
    if count > MAX_COUNT:
        kernel.report(
            "bad-argument",
            f"in Counter mode the mask is a count, and {count:,} elements do not fit in UB",
            help="set the count with SetVectorMask, or go back to Normal mode with SetMaskNorm",
        )
    return min(count, MAX_COUNT)


def check_destination(lanes: Lanes, dtype: DType, step: Stride | None) -> None:
    if step and not step.block and (lanes.positions() % lanes.width * dtype.size >= BLOCK).any():
        raise BadArgument("the destination's block stride is 0, which has no defined result")


def saturation_of(kernel: Issuer, result: DType, *, converts: bool = False) -> Saturation:
    """How CTRL treats a result of this type that does not fit."""
    is_3510, keeps = kernel.profile is DAV_3510, kernel.context.product.keeps_inf_nan
    return saturation_under(kernel.registers, result, converts, is_3510, starts_clamping=not keeps)
