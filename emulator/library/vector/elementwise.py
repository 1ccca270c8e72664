"""Chooses and issues the instruction of an element-wise call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache, partial
from typing import Any

from emulator.isa.vector.elementwise import Chained, Elementwise
from emulator.isa.vector.functions import FUNCTIONS
from emulator.isa.vector.lanes import SINGLE
from emulator.isa.vector.saturation import Saturation
from emulator.library.issuer import Issuer
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import RoundMode
from emulator.machine.dtypes import FLOAT16, INT32, UINT16, DType, dtype_named
from emulator.machine.layout import packed
from emulator.machine.profiles import DAV_2201, DAV_3510

_op_of = lru_cache(maxsize=4096)(Elementwise)
"""Equal operations are one object, which a recording stores once."""


_NAMED = tuple(RoundMode[f"CAST_{name}"] for name in ("RINT", "FLOOR", "CEIL", "ROUND", "TRUNC"))
_OR_NONE = (RoundMode.CAST_NONE, *_NAMED)
_MODES_OF_PAIR = {
    ("float32", "float16"): (*_OR_NONE, RoundMode.CAST_ODD),
    **dict.fromkeys((("float16", "int8"), ("float16", "uint8")), _OR_NONE),
    **dict.fromkeys((("int16", "float16"), ("int32", "float16"), ("int32", "float32")), _OR_NONE),
    **dict.fromkeys((("float32", "float8_e4m3fn"), ("float32", "float8_e5m2")), _NAMED[:1]),
    **dict.fromkeys((("float64", "int32"), ("float64", "int64")), _NAMED[-1:]),
    **dict.fromkeys(
        (("float16", "hifloat8"), ("float32", "hifloat8")),
        (RoundMode.CAST_ROUND, RoundMode.CAST_HYBRID),
    ),
}


def computing(function: str, rounding: RoundMode = RoundMode.CAST_NONE) -> Callable[..., None]:
    """The lowering of one of `FUNCTIONS`."""
    return partial(apply, function=function, rounding=rounding)


def apply(
    kernel: Issuer,
    *,
    function: str,
    extent: Extent,
    dst: Tensor,
    scalar: Any = None,
    scalar_first: bool = False,
    rounding: RoundMode = RoundMode.CAST_NONE,
    saturates: bool = True,
    **sources: Tensor,
) -> None:
    """`sources` are `src`, or `src0` and `src1`. A tensor as `scalar` gives its first element."""
    tensors = [dst, *(sources[name] for name in sorted(sources))]
    strides = [extent.stride(operand) for operand in range(len(tensors))]
    if isinstance(scalar, Tensor):
        place = 1 if scalar_first else len(tensors)
        tensors.insert(place, scalar)
        strides.insert(place, SINGLE)
        scalar = None
    source = tensors[len(tensors) > 1].dtype
    uses: tuple[str, ...] = ()
    if FUNCTIONS[function].scalar_dtype:
        scalar, uses = kernel.registers.get("deq_scale", 1.0), ("deq_scale",)
    scalar_bytes = b"" if scalar is None else _packed(kernel, function, source, scalar)

    lanes, mask_uses = extents.lanes_of(kernel, extent, max(source.size, dst.dtype.size))
    extents.check_destination(lanes, dst.dtype, strides[0])
    saturation = Saturation()
    if saturates and not FUNCTIONS[function].on_bits:
        saturation = extents.saturation_of(kernel, dst.dtype, converts=source is not dst.dtype)
    op = _op_of(
        function,
        tuple(tensor.dtype.name for tensor in tensors),
        lanes,
        tuple(strides),
        scalar_bytes,
        scalar_first and bool(scalar_bytes),
        rounding,
        saturation,
        mask_uses + uses,
    )
    if lanes.repeats > 1:
        op = _in_order(op, tuple(tensor.address - dst.address for tensor in tensors))
    if lanes.end:
        if function == "add_deq_relu":
            results.first_step(kernel, tensors[1])
        kernel.run(op, *(tensor.operand for tensor in tensors))
    extents.after_count(kernel, extent)


def duplicate(kernel: Issuer, dst: Tensor, value: float, count: int) -> None:
    apply(kernel, function="duplicate", extent=extents.counted(count), dst=dst, scalar=value)


def logic(kernel: Issuer, function: str, extent: Extent, **tensors: Any) -> None:
    """dav-2201 lets And and Or take 32-bit tensors, but still counts 16-bit elements."""
    if kernel.profile is DAV_2201 and tensors["dst"].dtype.size == 4:
        tensors = {name: tensor.at(dtype=UINT16) for name, tensor in tensors.items()}
    apply(kernel, function=function, extent=extent, **tensors)


def mull(kernel: Issuer, dst0: Tensor, dst1: Tensor, **rest: Any) -> None:
    """The low and the high words of each product."""
    halves = [("mul_low", dst0), ("mul_high", dst1)]
    in_place = dst0.address in (rest["src0"].address, rest["src1"].address)
    for function, dst in halves[::-1] if in_place else halves:
        apply(kernel, function=function, dst=dst, **rest)


def cast(kernel: Issuer, dst: Tensor, src: Tensor, round_mode: int, **rest: Any) -> None:
    mode = RoundMode(extents.whole("round_mode", round_mode, 0, max(RoundMode)))
    function = _cast_function(kernel, mode, src.dtype, dst.dtype)
    apply(kernel, function=function, rounding=mode, dst=dst, src=src, **rest)


truncate = partial(cast, saturates=False)
"""Rounds floats to whole numbers of the same type."""


def _cast_function(kernel: Issuer, mode: RoundMode, source: DType, result: DType) -> str:
    if (source, result) == (INT32, FLOAT16) and kernel.profile.name != "dav-3002":
        return "deq"
    if mode not in (modes := _rounding_modes(source, result)):
        *others, last = (each.name for each in modes)
        raise BadArgument(
            f"there is no cast from {source} to {result} with {mode.name}",
            f"use {', '.join(others)}{' or ' * bool(others)}{last}",
        )
    return "cast"


def _rounding_modes(source: DType, result: DType) -> tuple[RoundMode, ...]:
    """Those for which the vendor's library has an instruction. With any other it issues none."""
    pair = source.name, result.name
    if pair in _MODES_OF_PAIR:
        return _MODES_OF_PAIR[pair]
    is_exact = result.size > source.size and result.is_float()
    return (RoundMode.CAST_NONE,) if is_exact or (source.is_int() and result.is_int()) else _NAMED


def _packed(kernel: Issuer, function: str, source: DType, scalar: Any) -> bytes:
    data = dtype_named(FUNCTIONS[function].scalar_dtype or source.name).pack(scalar)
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
