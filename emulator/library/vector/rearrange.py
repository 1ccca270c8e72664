"""Broadcasting blocks, transposing and interleaving."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from emulator.isa.sync import AUTO_FLAG
from emulator.isa.vector.lanes import BLOCKS
from emulator.isa.vector.rearrange import ROWS, Interleave, Rearrange, TransposeBlocks
from emulator.library import scalar
from emulator.library.forms.types import INTS_16, MOVED, Types
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import whole
from emulator.library.vector.listed import in_ub, one_type
from emulator.library.vector.params import (
    BrcbRepeatParams,
    TransDataTo5HDParams,
    TransposeParamsExt,
    TransposeType,
)
from emulator.library.vector.results import all_of_ub, first_step
from emulator.machine.dtypes import FLOAT16, UINT64, DType
from emulator.machine.memory import Buffer
from emulator.machine.profiles import BLOCK, Pipe

Blocks = Tensor | Sequence[Tensor | int]
"""Sixteen data blocks: a tensor of their addresses, or a list of tensors or of addresses."""

_BLOCK_TYPES = Types(f"{MOVED} i8 u8 b16", *[f"{MOVED} i8 u8"] * 3, f"{INTS_16} f16 i8 u8")
"""Not in the declaration, since Python's bare addresses bring no type."""

rearrange_of = lru_cache(maxsize=1024)(Rearrange)
_blocks_of = lru_cache(maxsize=256)(TransposeBlocks)
_interleave_of = lru_cache(maxsize=64)(Interleave)


class Pointee:
    """The type of the tensor whose address the kernel took last."""

    def __init__(self, kernel: Kernel) -> None:
        self.dtype = FLOAT16


class AddressRegisters(dict[int, list[Tensor]]):
    """VA0 to VA7, which hold eight data blocks each."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__()

    def pair(self, first: int) -> list[Tensor]:
        if first not in self or first + 1 not in self:
            raise BadArgument(f"VA{first} and VA{first + 1} need addresses from asc_set_va_reg")
        return self[first] + self[first + 1]


def set_address_register(kernel: Kernel, addr: int, src_array: Sequence[Tensor]) -> None:
    kernel.part(AddressRegisters)[whole("addr", addr, 0, 7)] = list(src_array[:BLOCKS])


def brcb(
    kernel: Issuer,
    dst: Tensor,
    src0: Tensor,
    repeat_times: int,
    repeat_params: BrcbRepeatParams,
    *,
    resets_mask: bool = True,
) -> None:
    """Each element fills one data block."""
    dtype = dst.dtype
    step = extents.stride(
        repeat_params.dst_blk_stride, repeat_params.dst_rep_stride, "dst", (16, 16)
    )
    shape = extents.repeat_count(repeat_times), BLOCKS, BLOCK // dtype.size
    to = step.repeat * BLOCK, (step.block or 1) * BLOCK, dtype.size
    if resets_mask:
        extents.reset_mask(kernel)
    if repeat_times:
        op = rearrange_of(
            "broadcast", dtype.name, shape, (to, (BLOCKS * dtype.size, dtype.size, 0))
        )
        kernel.run(op, dst.operand, src0.operand)


def _swap_axes(kernel: Issuer, dst: Tensor, src: Tensor, shape: tuple[int, int, int]) -> None:
    """The source is a stack of matrices of this shape."""
    (count, rows, columns), size = shape, src.dtype.size
    strides = rows * columns * size, size, columns * size
    if count * rows * columns:
        op = rearrange_of("transpose", src.dtype.name, (count, columns, rows), (None, strides))
        kernel.run(op, dst.operand, src.operand)


def transpose(kernel: Issuer, dst: Tensor, src: Tensor) -> None:
    _swap_axes(kernel, dst, src, (1, ROWS, ROWS))


def transpose_as(kernel: Issuer, dst: Tensor, src: Tensor, params: TransposeParamsExt) -> None:
    kind = params.transpose_type
    if kind == TransposeType.TRANSPOSE_TYPE_NONE:
        return
    if kind == TransposeType.TRANSPOSE_ND2ND_B16:
        if src.dtype.size != 2:
            raise BadArgument(f"TRANSPOSE_ND2ND_B16 takes 16-bit elements, not {src.dtype}")
        return transpose(kernel, dst, src)
    if kind not in (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW):
        raise BadArgument(
            f"`{kernel.api}` cannot take transpose type {int(kind)}",
            "it takes TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC and TRANSPOSE_NHWC2NCHW",
        )
    if kernel.profile.name == "dav-1001":
        kernel.lacks(f"`{kernel.api}` with {TransposeType(kind).name}")
    dtype = dst.dtype
    count, channels = (
        whole("n_size", params.n_size, 0, 0xFFFF),
        whole("c_size", params.c_size, 0, 4095),
    )
    plane = whole("h_size * w_size", params.h_size * params.w_size, 0, 4095)
    whole("the number of elements", count * channels * plane, 0, extents.MAX_COUNT)
    if plane * dtype.size % BLOCK:
        raise BadArgument(f"a plane of {plane} × {dtype} is no whole number of 32-byte blocks")
    if count * channels * plane:
        first_step(kernel, src)
    is_planar = kind == TransposeType.TRANSPOSE_NCHW2NHWC
    _swap_axes(
        kernel, dst, src, (count, channels, plane) if is_planar else (count, plane, channels)
    )


def trans_data_to_5hd(
    kernel: Kernel,
    dst_or_list: Blocks,
    src_or_list: Blocks,
    params: TransDataTo5HDParams,
    dtype: DType | None = None,
) -> None:
    """`dtype` is what addresses point at; without it, the `Pointee`."""
    ub, rows = all_of_ub(kernel), []
    buffers: dict[Buffer, int] = {}
    if isinstance(dst_or_list, Tensor) and isinstance(src_or_list, Tensor):
        if one_type(dst_or_list, src_or_list) is not UINT64:
            raise BadArgument(f"a tensor of addresses must be uint64, not {dst_or_list.dtype}")
        if kernel.is_cube:
            return
        dst_or_list, src_or_list = (_addresses_in(kernel, t) for t in (dst_or_list, src_or_list))
        order(kernel, Pipe.S, Pipe.V, AUTO_FLAG)
    blocks = [*_sixteen(dst_or_list), *_sixteen(src_or_list)]
    tensors = [block for block in blocks if isinstance(block, Tensor)]
    in_ub(*tensors)
    dtype = dtype or (one_type(*tensors) if tensors else None)
    for block in blocks:
        buffer, address = block.operand if isinstance(block, Tensor) else (ub.buffer, block)
        offset = whole("an address", address, 0, (1 << 32) - 1) - buffer.start // BLOCK * BLOCK
        rows.append((buffers.setdefault(buffer, len(buffers)), offset))
    operands = [(buffer, buffer.start // BLOCK * BLOCK) for buffer in buffers]
    dtype = dtype or kernel.part(Pointee).dtype
    _BLOCK_TYPES.check(kernel, dtype)
    strides = (
        whole("dst_rep_stride", params.dst_rep_stride, 0, 0xFFFF),
        whole("src_rep_stride", params.src_rep_stride, 0, 0xFFFF),
    )
    halves = bool(params.dst_high_half), bool(params.src_high_half)
    if extents.repeat_count(params.repeat_times):
        op = _blocks_of(dtype.name, params.repeat_times, strides, halves, tuple(rows), ub.size)
        if op.misalignment:
            kernel.report("misaligned", f"in a list of data blocks, {op.misalignment}")
        kernel.run(op, *operands)


def _addresses_in(kernel: Kernel, table: Tensor) -> list[int]:
    """The scalar unit reads them, and packs them for V over the table's first four."""
    words = np.frombuffer(scalar.load_bytes(kernel, table, ROWS), np.uint64)
    addresses = words.astype(np.uint32)  # Above these bits, a C++ pointer names its buffer.
    scalar.store_bytes(kernel, table, (addresses // BLOCK & 0x1FFF).astype(np.uint16).tobytes())
    return [int(address) for address in addresses]


def _sixteen(blocks: Blocks) -> Sequence[Tensor | int]:
    if isinstance(blocks, Tensor) or len(blocks) != ROWS:
        raise BadArgument(f"both lists must name {ROWS} data blocks")
    return blocks


def _interleave(kernel: Issuer, tensors: tuple[Tensor, ...], count: int, undoes: bool) -> None:
    dtype = tensors[0].dtype
    if whole("count", count, 0, extents.MAX_COUNT):
        op = _interleave_of(dtype.name, count, undoes)
        kernel.run(op, *(tensor.operand for tensor in tensors))


def _even(count: int) -> int:
    if whole("count", count, 0, extents.MAX_COUNT) % 2:
        raise BadArgument(f"the count must be even, and is {count}")
    return count


def interleave(
    kernel: Issuer, dst0: Tensor, dst1: Tensor, src0: Tensor, src1: Tensor, count: int
) -> None:
    _interleave(kernel, (dst0, dst1, src0, src1), _even(count), undoes=False)


def de_interleave(
    kernel: Issuer, dst0: Tensor, dst1: Tensor, src0: Tensor, src1: Tensor, count: int
) -> None:
    _interleave(kernel, (dst0, dst1, src0, src1), _even(count), undoes=True)


def de_interleave_halves(
    kernel: Issuer, dst0: Tensor, dst1: Tensor, src: Tensor, count: int
) -> None:
    half = _even(count) // 2
    _interleave(kernel, (dst0, dst1, src, src.at(half)), half, undoes=True)
