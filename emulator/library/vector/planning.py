"""Checks an elementwise call, and chooses and issues its instruction."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

from emulator.isa.vector.elementwise import Chained, Elementwise
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.lanes import SINGLE
from emulator.isa.vector.saturation import Saturation
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import RoundMode
from emulator.library.vector.support import check_types, in_ub, one_type, packed_scalar, types_of
from emulator.machine.dtypes import FLOAT16, INT32, UINT16, DType, dtype_named
from emulator.machine.layout import packed
from emulator.machine.profiles import DAV_2201, DAV_3510

CACHED = 4096
NO_SCALAR = object()

_op_of = lru_cache(maxsize=CACHED)(Elementwise)
READY: dict[Hashable, Elementwise] = {}
"""Calls that need nothing but their instruction, by everything that decides it."""


@dataclass(frozen=True, eq=False)
class Call:
    name: str
    """Its row in the table of types."""
    function: str
    rounding: RoundMode = RoundMode.CAST_NONE
    scalar_first: bool = False


def apply(
    kernel: Kernel,
    call: Call,
    tensors: tuple[Tensor, ...],
    extent: Extent,
    scalar: object = NO_SCALAR,
    key: Hashable = None,
) -> None:
    """Carry out any elementwise call. `tensors` are the destination and the sources; a tensor as
    `scalar` stands for its first element."""
    strides = [extent.stride(operand) for operand in range(len(tensors))]
    if isinstance(scalar, Tensor):
        place = 1 if call.scalar_first else len(tensors)
        tensors, key = (*tensors[:place], scalar, *tensors[place:]), None
        strides.insert(place, SINGLE)
        scalar = NO_SCALAR
        if kernel.profile is not DAV_3510:
            kernel.lacks(f"`{kernel.call.site.api}` with its scalar in a tensor")
    dst, *sources = tensors
    in_ub(*tensors)
    source = one_type(*(sources[:1] if call.name.endswith("_by") else sources or [dst]))
    if kernel.profile is DAV_2201 and _works_on_halves(call, extent, source):
        return apply(kernel, call, tuple(t.at(dtype=UINT16) for t in tensors), extent)
    if all(a == b for a, b in types_of(call.name, DAV_3510.name)):
        one_type(dst, *sources[:1])
    is_supported = check_types(kernel, call.name, source, dst.dtype)
    function = _function_of(kernel, call, source, dst.dtype)
    uses: tuple[str, ...] = ()
    if FUNCTIONS[function].scalar_dtype:
        scalar, uses = kernel.core.registers.get("deq_scale", 1.0), ("deq_scale",)
    scalar_bytes = b"" if scalar is NO_SCALAR else _packed(kernel, function, source, scalar)

    registers = kernel.core.registers
    lanes, mask_uses = extents.lanes_of(kernel, extent, max(source.size, dst.dtype.size))
    extents.check_destination(lanes, dst.dtype, strides[0])
    saturation = Saturation()
    if not FUNCTIONS[function].on_bits and call.name != "truncate":
        saturation = extents.saturation_of(kernel, dst.dtype, converts=source is not dst.dtype)
    op = _op_of(
        function,
        tuple(tensor.dtype.name for tensor in tensors),
        lanes,
        tuple(strides),
        scalar_bytes,
        call.scalar_first and bool(scalar_bytes),
        call.rounding,
        saturation,
        mask_uses + uses,
    )
    if lanes.repeats > 1:
        op = _in_order(op, tuple(tensor.address - dst.address for tensor in tensors))
    if lanes.end:
        kernel.run(op, *(tensor.operand for tensor in tensors))
    extents.after_count(kernel, extent)
    is_plain = is_supported and kernel.core.registers is registers and not kernel.is_cube
    fits = not isinstance(extent.mask, int) or extent.mask <= lanes.width
    if key and is_plain and fits and 0 < lanes.end < extents.MAX_COUNT:
        if len(READY) >= CACHED:
            READY.clear()
        READY[key] = op


def _works_on_halves(call: Call, extent: Extent, source: DType) -> bool:
    """dav-2201 lets And and Or take 32-bit tensors, but still counts 16-bit elements."""
    is_logic = call.name in ("bitwise_and", "bitwise_or") and extent.count is not None
    return is_logic and source.is_int() and source.size == 4


def _function_of(kernel: Kernel, call: Call, source: DType, result: DType) -> str:
    if call.function != "cast":
        return call.function
    if (source, result) == (INT32, FLOAT16) and kernel.profile.name != "dav-3002":
        return "deq"
    mode, is_whole = call.rounding, result.is_int() or source is result
    if mode == RoundMode.CAST_ODD:
        is_allowed = (source.name, result.name) == ("float32", "float16")
    elif source.is_int() == result.is_int() and not (
        source.is_float() and result.size <= source.size
    ):
        is_allowed = mode == RoundMode.CAST_NONE
    elif source.is_int():
        is_allowed = mode == RoundMode.CAST_NONE or result.size <= source.size
    else:
        is_allowed = mode != RoundMode.CAST_NONE or not is_whole or result.size == 1
    if not is_allowed:
        raise BadArgument(
            f"there is no cast from {source} to {result} with {mode.name}",
            "a cast that loses nothing takes CAST_NONE, and one to whole numbers must name a mode",
        )
    return "cast"


def _packed(kernel: Kernel, function: str, source: DType, scalar: Any) -> bytes:
    data = packed_scalar(scalar, dtype_named(FUNCTIONS[function].scalar_dtype or source.name))
    if function.startswith("shift"):
        most = (1 << 8 * source.size - 1) - 1 if kernel.profile is DAV_3510 else 8 * source.size
        extents.whole("the shift", int(scalar), 0, most)
    return data


def _in_order(op: Elementwise, shifts: tuple[int, ...]) -> Elementwise:
    """The operation, as one that goes repeat by repeat if that can change its result."""
    write = op.writes[0]
    is_packed = write.layout is packed(write.layout.dtype, write.layout.count)
    apart = 1 << 40
    near = [0] + [apart] * (len(shifts) - 1)
    for read in op.reads:
        shift = shifts[read.operand]
        is_behind = is_packed and read.layout is write.layout and shift >= 0
        if not is_behind and shift + read.low < write.high and write.low < shift + read.high:
            near[read.operand] = shift
    if is_packed and all(shift == apart for shift in near[1:]):
        return op
    return _chained(op, tuple(near))


@lru_cache(maxsize=256)
def _chained(op: Elementwise, shifts: tuple[int, ...]) -> Elementwise:
    settings: dict[str, Any] = {field.name: getattr(op, field.name) for field in fields(op)}
    chained = Chained(**settings, shifts=shifts)
    return chained if chained.is_needed else op
