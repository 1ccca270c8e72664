"""NDDMA: copies of arrays with any strides, padded in each dimension."""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import Any

from msgspec.structs import astuple

from emulator.isa.padded_copy import ArrayCopy, bits_of
from emulator.isa.state import InvalidateArrayCache
from emulator.library.copies.moves import (
    only_paths,
    route,
)
from emulator.library.copies.params import (
    U8,
    U21,
    U40,
    NdDmaConfig,
    NdDmaLoopInfo,
    NdDmaParams,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UNSIGNED, DType
from emulator.machine.profiles import Space

_array_copy_of = lru_cache(maxsize=256)(ArrayCopy)


def copy_array(
    kernel: Issuer, dst: Tensor, src: Tensor, params: NdDmaParams, config: NdDmaConfig | None = None
) -> None:
    """NDDMA. Its lists start with the innermost dimension, and count elements."""
    only_paths(dst, src, "an NDDMA copy", (Space.GM, Space.UB))
    loops, config, dtype = params.loop_info, config or NdDmaConfig(), src.dtype
    dimensions = within("dim", len(loops.loop_size), 1, 5)

    def outermost_first(name: str, largest: int, unit: int = 1) -> tuple[int, ...]:
        for_all = getattr(config, name, config.UNSET)
        given = getattr(loops, name) if for_all == config.UNSET else [for_all] * dimensions
        values = [*given, *[0] * dimensions][:dimensions]
        return tuple(within(name, value, 0, largest) * unit for value in reversed(values))

    shape = outermost_first("loop_size", U21 >> 1)
    written = outermost_first("loop_dst_stride", U21 >> 1, dtype.size)
    read = outermost_first("loop_src_stride", U40, dtype.size)
    sides = outermost_first("loop_lp_size", U8), outermost_first("loop_rp_size", U8)
    bits = None if config.is_nearest_value_mode else bits_of(params.constant_value, dtype)
    if prod(shape) and route(kernel, dst.space, src.space):
        op = _array_copy_of(dtype.name, shape, written, read, (*zip(*sides, strict=True),), bits)
        kernel.run(op, dst.operand, src.operand)


def pads_with_constant(params: NdDmaParams, config: NdDmaConfig) -> bool:
    loops = params.loop_info
    sides = (config.loop_lp_size, loops.loop_lp_size), (config.loop_rp_size, loops.loop_rp_size)
    pads = any(any(each) if for_all == config.UNSET else for_all for for_all, each in sides)
    return pads and not config.is_nearest_value_mode


def invalidate_cache(kernel: Issuer) -> None:
    kernel.issue(InvalidateArrayCache())


def set_strides(kernel: Issuer, dst_stride: int, src_stride: int, level: int) -> None:
    strides = {f"ndim{level}_dst_stride": dst_stride, f"ndim{level}_src_stride": src_stride}
    kernel.set_registers(**strides)


def set_pad_counts(kernel: Issuer, config: Any) -> None:
    counts = bytes(within("a padding count", count, 0, U8) for count in astuple(config))
    set_packed_pad_counts(kernel, int.from_bytes(counts, "little"))


def set_packed_pad_counts(kernel: Issuer, config: int) -> None:
    kernel.set_registers(ndim_padding=within("config", config, 0, (1 << 64) - 1))


def set_pad_value(kernel: Issuer, pad_value: float, dtype: DType) -> None:
    kernel.set_registers(ndim_pad_value=bits_of(pad_value, dtype))


def copy_by_registers(
    kernel: Issuer,
    dst: Tensor,
    src: Tensor,
    loop0_lp_count: int,
    loop0_rp_count: int,
    padding_mode: bool,
    **sizes: int,
) -> None:
    """The bare instruction. With `padding_mode` it pads with the constant."""
    registers, dtype = kernel.registers, src.dtype
    read, written = (
        [int(registers.get(f"ndim{level}_{side}_stride")) for level in range(5)]
        for side in ("src", "dst")
    )
    outer = int(registers.get("ndim_padding")).to_bytes(8, "little")
    counts = [loop0_lp_count, loop0_rp_count, *outer]
    shape = [sizes[f"loop{level}_size"] for level in range(5)]
    loops = NdDmaLoopInfo(read, written, shape, counts[::2], counts[1::2])
    value = dtype.unpack(UNSIGNED[dtype.size].pack(registers.get("ndim_pad_value")))
    copy_array(kernel, dst, src, NdDmaParams(loops, value), NdDmaConfig(not padding_mode))
