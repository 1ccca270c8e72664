"""Scalar loads, stores and atomics, and control of the DCache."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from emulator.isa.scalar import Atomic, CacheFlush, CacheScope, Load, Preload, ScalarAccess, Store
from emulator.library import given_sizes
from emulator.library.auto_sync import AutoSync
from emulator.library.enums import CacheLine, DcciDst
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8, dtype_named
from emulator.machine.instruction import Instruction, Operation
from emulator.machine.memory import Memory, Operand
from emulator.machine.profiles import DAV_3510, Space
from emulator.machine.scalar_runs import Series
from emulator.machine.sites import Site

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
    kernel.has_cached_ub |= cached and not in_gm
    auto_sync = None if bypass else _auto_sync_of(kernel, kernel.call.site, op, place.space)
    if auto_sync:
        auto_sync.before(op, (place.operand,))
    instruction = kernel.last_access = kernel.issue(op, (place.operand,), value)
    if auto_sync:
        auto_sync.recent.append(instruction)
    return instruction


def _auto_sync_of(kernel: Kernel, site: Site, op: Operation, space: Space) -> AutoSync | None:
    return None if site.raw or (space is Space.GM and op.writes) else kernel.auto_sync


def plain_range(kernel: Kernel, site: Site, op: ScalarAccess, at: Operand, near: range) -> range:
    """The bytes around an address in which a call's accesses may now go into a run: each would be
    one instruction, and a load would see `as_loaded` but for the run's own stores."""
    buffer, address = at
    memory, dtype = buffer.memory, dtype_named(op.dtype)
    is_own_ub = memory.space is Space.UB and memory.info.core == kernel.core.index
    if (
        not (memory.space is Space.GM if op.cached else is_own_ub)
        or site.polls
        or site.only_printed
        or dtype.bits < 8
        or kernel.has_cached_ub
        or kernel.core.registers.field("ub_through_dcache")
    ):
        return range(0)
    span = range(max(near.start, buffer.start, 0), min(near.stop, buffer.end, memory.size))
    apart: list[tuple[int, int]] = []
    if auto_sync := _auto_sync_of(kernel, site, op, memory.space):
        apart += auto_sync.awaited(memory, bool(op.writes))
    if op.cached and not op.writes:
        apart += kernel.core.dcache.stale(memory, span)  # What is loaded hangs on their eviction.
    for low, high in apart:
        if high <= address:
            span = range(max(span.start, high), span.stop)
        else:
            span = range(span.start, min(span.stop, low))
    return span


def as_loaded(kernel: Kernel, memory: Memory, span: range) -> bytes:
    if memory.space is Space.GM:
        return kernel.core.dcache.as_if_flushed(memory, span.start, len(span))
    return memory.read(span.start, len(span))


def issue_run(kernel: Kernel, run: Sequence[Series]) -> None:
    """Accesses within `plain_range`, and no more of them than `kernel.accesses_left`."""
    for each in run:
        if auto_sync := _auto_sync_of(kernel, each.site, each.op, each.buffer.memory.space):
            auto_sync.touched(each.op, each.buffer, each.low, each.high)
    kernel.issue_run(run)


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
    store_element(kernel, tensor, index, tensor.dtype.pack(value), bypass=bypass)


def store_element(
    kernel: Kernel, tensor: Tensor, index: int, value: bytes, *, bypass: bool = False
) -> None:
    if index >= tensor.size:
        given_sizes.exceeded(kernel, tensor, (index + 1) * tensor.dtype.size, True, by_block=False)
    store_bytes(kernel, tensor.at(index), value, bypass=bypass)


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
