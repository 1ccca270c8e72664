"""NDDMA: copies of arrays with any strides, padded in each dimension."""

from __future__ import annotations

from functools import lru_cache
from math import prod

from emulator.isa.padded_copy import ArrayCopy, bits_of
from emulator.library.copies.moves import (
    only_paths,
    route,
    same_type,
)
from emulator.library.copies.params import (
    U8,
    U21,
    U40,
    NdDmaConfig,
    NdDmaParams,
)
from emulator.library.issuer import Issuer
from emulator.library.refusals import within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import DAV_3510, Space

_array_copy_of = lru_cache(maxsize=256)(ArrayCopy)


def copy_array(
    kernel: Issuer, dst: Tensor, src: Tensor, params: NdDmaParams, config: NdDmaConfig | None = None
) -> None:
    """NDDMA. Its lists start with the innermost dimension, and count elements."""
    if kernel.profile is not DAV_3510:
        kernel.lacks("an NDDMA copy")
    only_paths(dst, src, "an NDDMA copy", (Space.GM, Space.UB))
    same_type(dst, src)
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


def nd_dma_dci(kernel: Issuer) -> None:
    """NDDMA's cache is not modelled: a copy always sees what GM holds."""
    if kernel.profile is not DAV_3510:
        kernel.lacks("NDDMA")
