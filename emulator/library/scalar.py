"""Scalar loads, stores and atomics, and control of the DCache."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from emulator.isa.scalar import Atomic, CacheFlush, CacheScope, Load, Preload, ScalarAccess, Store
from emulator.library import given_sizes
from emulator.library.enums import CacheLine, DcciDst
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8
from emulator.machine.instruction import Instruction
from emulator.machine.profiles import DAV_3510, Space

_atomic_of = lru_cache(maxsize=None)(Atomic)


@lru_cache(maxsize=1024)
def _access_of(stores: bool, dtype: str, cached: bool, count: int) -> ScalarAccess:
    return (Store if stores else Load)(dtype, cached, count)


def _access(
    kernel: Kernel,
    kind: type[ScalarAccess],
    place: Tensor,
    count: int,
    value: bytes | None,
    bypass: bool,
) -> Instruction:
    in_gm = place.space is Space.GM
    cached = not bypass and (in_gm or bool(kernel.core.registers.field("ub_through_dcache")))
    op = _access_of(kind is Store, place.dtype.name, cached, count)
    auto_sync = kernel.auto_sync
    if auto_sync is None or kernel.call.site.raw or bypass or (in_gm and kind is Store):
        return kernel.issue(op, (place.operand,), value)
    auto_sync.before(op, (place.operand,))
    instruction = kernel.issue(op, (place.operand,), value)
    auto_sync.recent.append(instruction)
    return instruction


def load_bytes(kernel: Kernel, place: Tensor, count: int, *, bypass: bool = False) -> bytes:
    """`count` elements. The instruction is `kernel.last_read` afterwards."""
    return _access(kernel, Load, place, count, None, bypass).result or b""


def store_bytes(kernel: Kernel, place: Tensor, data: bytes, *, bypass: bool = False) -> None:
    _access(kernel, Store, place, len(data) // place.dtype.size, data, bypass)


def load(kernel: Kernel, tensor: Tensor, index: int = 0, *, bypass: bool = False) -> Any:
    if index >= tensor.size:
        given_sizes.exceeded(kernel, tensor, (index + 1) * tensor.dtype.size, False, by_block=False)
    return tensor.dtype.unpack(load_bytes(kernel, tensor.at(index), 1, bypass=bypass))


def store(
    kernel: Kernel, tensor: Tensor, index: int, value: float, *, bypass: bool = False
) -> None:
    if index >= tensor.size:
        given_sizes.exceeded(kernel, tensor, (index + 1) * tensor.dtype.size, True, by_block=False)
    store_bytes(kernel, tensor.at(index), tensor.dtype.pack(value), bypass=bypass)


def atomic(kernel: Kernel, function: str, address: Tensor, *values: float) -> Any:
    """Returns the old value."""
    dtype = address.dtype
    operands = b"".join(map(dtype.pack, values))
    instruction = kernel.issue(_atomic_of(function, dtype.name), (address.operand,), operands)
    return dtype.unpack(instruction.result or b"")


def flush_cache(kernel: Kernel, scope: CacheScope, dst: Tensor | None = None) -> None:
    if scope == ("ub" if kernel.profile is DAV_3510 else "atomic"):
        kernel.lacks(f"a dcci of all {'UB' if scope == 'ub' else scope} lines")
    kernel.issue(CacheFlush(scope), (dst.operand,) if dst else ())


def data_cache_clean_and_invalid(
    kernel: Kernel, entire_type: int, dst: Tensor | None, dcci_dst: int | None = None
) -> None:
    """For the entire cache, programs pass any tensor, even one without memory."""
    if entire_type == CacheLine.SINGLE_CACHE_LINE:
        if dst is None:
            raise BadArgument("`dst` points at no memory", "give it some with SetGlobalBuffer")
        flush_cache(kernel, "line", dst)
    elif dcci_dst == DcciDst.CACHELINE_UB:
        flush_cache(kernel, "ub")
    else:
        flush_cache(kernel, "atomic" if dcci_dst == DcciDst.CACHELINE_ATOMIC else "gm")


def data_cache_preload(kernel: Kernel, src: Tensor, cache_offset: int) -> None:
    kernel.issue(Preload(), (src.at(dtype=UINT8).at(cache_offset).operand,))
