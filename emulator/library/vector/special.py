"""Quantising casts, 4-bit casts and index vectors."""

from __future__ import annotations

from functools import lru_cache, partial

import numpy as np

from emulator.isa.sync import AUTO_FLAG
from emulator.isa.vector.lanes import Stride
from emulator.isa.vector.special import CastInt4, Count, Quantise, quantisation_word
from emulator.library import scalar, sync
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.elementwise import apply
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import RoundMode, VdeqInfo
from emulator.machine.dtypes import INT8, INT16, UINT64
from emulator.machine.profiles import BLOCK, DAV_2201, Pipe

_count_of = lru_cache(maxsize=256)(Count)
_quantise_of = lru_cache(maxsize=256)(Quantise)
_int4_of = lru_cache(maxsize=64)(CastInt4)

TABLE_ENTRIES = 16


class _Table:
    """Where DEQSCALE points."""

    def __init__(self, kernel: Kernel) -> None:
        self.tensor: Tensor | None = None


def set_deq_scale(kernel: Kernel, scale: float, offset: int = 0, sign_mode: bool = False) -> None:
    kernel.part(_Table).tensor = None
    if not kernel.is_cube:
        kernel.set_registers(
            deq_scale=float(scale), deq_offset=int(offset), deq_signed=int(bool(sign_mode))
        )


def set_deq_table(kernel: Kernel, vdeq: Tensor, vdeq_info: VdeqInfo) -> None:
    columns = vdeq_info.scale, vdeq_info.offset, vdeq_info.sign_mode
    if any(len(column) != TABLE_ENTRIES for column in columns):
        raise BadArgument(f"a VdeqInfo has {TABLE_ENTRIES} scales, offsets and sign modes")
    table = kernel.part(_Table).tensor = vdeq.at(dtype=UINT64)
    if not kernel.is_cube:
        words = np.array(list(map(quantisation_word, *columns)), np.uint64)
        scalar.store_bytes(kernel, table, words.tobytes())
        kernel.set_registers(deq_table=table.address)


def quantise(
    kernel: Kernel, dst: Tensor, src: Tensor, extent: Extent, is_vec_deq: bool, half_block: bool
) -> None:
    if src.dtype is not INT16:
        return apply(kernel, function="deq", extent=extent, dst=dst, src=src)
    table, get = kernel.part(_Table).tensor, kernel.core.registers.get
    if bool(is_vec_deq) != (table is not None):
        raise BadArgument(
            f"this call takes {'a table of scales' if is_vec_deq else 'one scale'}, and the last "
            f"SetDeqScale did not give {'one' if is_vec_deq else 'that'}",
            "pair isVecDeq with SetDeqScale(tensor, info), and its absence with "
            "SetDeqScale(scale, offset, signMode)",
        )
    lanes, uses = extents.lanes_of(kernel, extent, INT16.size)
    step, word = extent.stride(0) or Stride(), None
    if table is None:
        word = quantisation_word(
            get("deq_scale", 1.0), int(get("deq_offset")), bool(get("deq_signed"))
        )
        uses += ("deq_scale",)
    strides = Stride(step.block, step.repeat, int(bool(half_block))), extent.stride(1)
    if lanes.end:
        op = _quantise_of(dst.dtype.name, lanes, strides, word, uses)
        kernel.run(op, dst.operand, src.operand, *([table.operand] if table else []))
    extents.after_count(kernel, extent)


def convert_int4(kernel: Issuer, dst: Tensor, src: Tensor, round_mode: int, extent: Extent) -> None:
    """A cast in which the tensor of one byte's size holds 4-bit elements."""
    packs = dst.dtype.size == 1
    wide, narrow = (src.dtype, dst.dtype) if packs else (dst.dtype, src.dtype)
    nibble = narrow.name if narrow.bits == 4 else "int4"
    mode = RoundMode(extents.whole("round_mode", round_mode, 0, RoundMode.CAST_TRUNC))
    lanes, uses = extents.lanes_of(kernel, extent, wide.size)
    positions = lanes.positions()
    if not np.array_equal(positions[::2] | 1, positions[1::2]):
        raise BadArgument("two 4-bit elements share a byte, so the count or mask must pair them")
    saturation = extents.saturation_of(kernel, INT8, converts=True)
    if lanes.end:
        strides = extent.stride(0), extent.stride(1)
        uses += saturation.changed_by if packs and nibble == "int4" else ()
        op = _int4_of(wide.name, packs, lanes, strides, mode, saturation.clamps, uses, nibble)
        kernel.run(op, dst.operand, src.operand)
    extents.after_count(kernel, extent)


def create_vec_index(kernel: Issuer, dst: Tensor, first_value: float, extent: Extent) -> None:
    dtype = dst.dtype
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    if not lanes.end:
        return
    op = _count_of(dtype.name, lanes, extent.stride(0), dtype.pack(first_value), uses)
    if kernel.profile is not DAV_2201:
        kernel.run(op, dst.operand)
        return extents.after_count(kernel, extent)
    # The scalar unit writes the first block, and V adds its way on from there, block by block.
    block = BLOCK // dtype.size
    start = lanes.positions()[:block]
    if leading := int(np.count_nonzero(start == np.arange(len(start)))):
        first = op.compute()[:leading].tobytes()
        kernel.with_kernel(partial(scalar.store_bytes, data=first), dst)
        sync.order(kernel, Pipe.S, Pipe.V, AUTO_FLAG)
    if lanes.end > leading:
        kernel.run(op, dst.operand)
        results.library_barrier(kernel)
    if (count := extent.count or 0) > block:
        unit = lanes.width if count > lanes.width else block
        extents.leave_mask(kernel, (1 << (count % unit or unit)) - 1)
