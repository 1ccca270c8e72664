"""Comparing and selecting."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from msgspec import structs

from emulator.isa.vector.compare import Compare, Select
from emulator.isa.vector.lanes import REPEAT, SINGLE, Lanes, Stride
from emulator.isa.vector.rearrange import Rearrange
from emulator.library.issuer import Issuer
from emulator.library.kernel import BARRIER_ALL
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import CMPMODE, SelMode
from emulator.library.vector.rearrange import rearrange_of
from emulator.machine.dtypes import INT32, UINT32, DType
from emulator.machine.profiles import DAV_2201, DAV_3510

_compare_of = lru_cache(maxsize=256)(Compare)
_select_of = lru_cache(maxsize=256)(Select)
_MASK_BYTES = 16
_MOVE_MASK = Rearrange("move the compare mask,", "uint8", (_MASK_BYTES,), (None, None), grid=16)


def _relation(kernel: Issuer, mode: object, dtype: DType) -> str:
    relation = CMPMODE(extents.whole("cmp_mode", mode, 0, max(CMPMODE)))
    if kernel.profile is DAV_2201 and dtype is INT32 and relation != CMPMODE.EQ:
        kernel.lacks(f"a comparison of int32 by {relation.name}")
    return relation.name.lower()


def _bits_tensor(bits: Tensor) -> None:
    if not bits.dtype.is_int():
        raise BadArgument(f"`{bits.buffer.name}` holds bits, so it cannot be {bits.dtype}")


class _Sides:
    """Two operands, of which one may be a number or, as `single`, a tensor's first element."""

    def __init__(self, src0: Any, src1: Any, single: int | None) -> None:
        self.tensors = [side for side in (src0, src1) if isinstance(side, Tensor)]
        self.scalar_first = not isinstance(src0, Tensor)
        self.dtype = self.tensors[0].dtype
        numbers = [side for side in (src0, src1) if not isinstance(side, Tensor)]
        self.scalar = b"".join(map(self.dtype.pack, numbers))
        self._single = None if numbers else single

    def strides(self, extent: Extent) -> tuple[Stride | None, ...]:
        if self._single is None:
            return tuple(extent.stride(n + 1) for n in range(len(self.tensors)))
        return tuple(SINGLE if n == self._single else extent.stride(1) for n in (0, 1))


def compare(
    kernel: Issuer,
    dst: Tensor,
    src0: Any,
    src1: Any,
    cmp_mode: int,
    extent: Extent,
    single: int | None = None,
) -> None:
    _bits_tensor(dst)
    both = _Sides(src0, src1, single)
    relation, width = _relation(kernel, cmp_mode, both.dtype), REPEAT // both.dtype.size
    uses: tuple[str, ...] = ()
    wanted = None
    if extent.count is not None:
        if extent.count % width:
            kernel.report(
                "bad-argument",
                f"a comparison takes whole repeats of {width} elements, and `count` is "
                f"{extent.count}: the last {extent.count % width} are left out",
                help="round the count up, and make the tensors that long",
            )
        lanes = Lanes(width, extent.count - extent.count % width)
    elif kernel.profile.name in ("dav-3510", "dav-3002"):
        lanes, uses = extents.lanes_of(kernel, extent, both.dtype.size)
    else:
        lanes = Lanes(width, width * extents.repeat_count(extent.repeats))
        if extent.mask is not None:
            named = Lanes.masked(width, extent.repeats, extents.mask_bits(extent.mask, width))
            wanted = named if named.end and named != lanes else None
    if lanes.end:
        length, strides = lanes.repeats * width // 8, both.strides(extent)
        sides = both.scalar, both.scalar_first
        op = _compare_of(relation, both.dtype.name, lanes, strides, length, *sides, uses, wanted)
        kernel.run(op, dst.operand, *(tensor.operand for tensor in both.tensors))


def compare_to_register(
    kernel: Issuer, src0: Tensor, src1: Tensor, cmp_mode: int, extent: Extent
) -> None:
    """The register has room for one repeat."""
    dtype, extent = src0.dtype, structs.replace(extent, repeats=1)
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    relation, strides = _relation(kernel, cmp_mode, dtype), extent.strides[1:]
    if lanes.end:
        op = _compare_of(relation, dtype.name, lanes, strides, _MASK_BYTES, registers=uses)
        kernel.run(op, _mask_register(kernel).operand, src0.operand, src1.operand)


def _mask_register(kernel: Issuer) -> Tensor:
    return results.register(kernel, results.COMPARE_MASK)


def _move_mask(kernel: Issuer, dst: Tensor, src: Tensor) -> None:
    """dav-3510's library keeps the mask in variables, and moves it between two full barriers."""
    if kernel.profile is DAV_3510:
        kernel.issue(BARRIER_ALL)
    kernel.run(_MOVE_MASK, dst.operand, src.operand)
    if kernel.profile is DAV_3510:
        kernel.issue(BARRIER_ALL)


def get_cmp_mask(kernel: Issuer, dst: Tensor) -> None:
    _move_mask(kernel, dst, _mask_register(kernel))


def set_cmp_mask(kernel: Issuer, src: Tensor) -> None:
    _move_mask(kernel, _mask_register(kernel), src)


def _load_bits(kernel: Issuer, bits: Tensor, lanes: int) -> None:
    """Mode 0 puts its bits in the compare mask before its barrier, which thus protects the rest."""
    op = rearrange_of(_MOVE_MASK.name, "uint8", (-(-lanes // 8),), (None, None), grid=1)
    kernel.run(op, _mask_register(kernel).operand, bits.operand)


def _select(
    kernel: Issuer,
    dst: Tensor,
    operands: list[Tensor],
    strides: tuple[Stride | None, ...],
    extent: Extent,
    **settings: Any,
) -> None:
    lanes, uses = extents.lanes_of(kernel, extent, dst.dtype.size)
    extents.check_destination(lanes, dst.dtype, extent.stride(0))
    if lanes.end:
        strides = (extent.stride(0), *strides)
        op = _select_of(dst.dtype.name, lanes, strides, registers=uses, **settings)
        kernel.run(op, dst.operand, *(tensor.operand for tensor in operands))
    extents.after_count(kernel, extent)


def _select_mode(kernel: Issuer, mode: object) -> SelMode:
    known = SelMode(extents.whole("sel_mode", mode, 0, max(SelMode)))
    if known and kernel.profile.name == "dav-1001":
        kernel.lacks(f"a selection in {known.name}")
    return known


def select(
    kernel: Issuer,
    dst: Tensor,
    sel_mask: Tensor,
    src0: Any,
    src1: Any,
    sel_mode: int,
    extent: Extent,
    single: int = 1,
) -> None:
    _bits_tensor(sel_mask)
    mode = _select_mode(kernel, sel_mode)
    takes_scalar = mode == SelMode.VSEL_TENSOR_SCALAR_MODE
    both = _Sides(src0, src1, single if takes_scalar else None)
    if takes_scalar and not both.scalar and kernel.profile is not DAV_3510:
        kernel.lacks(f"`{kernel.api}` with its scalar in a tensor")
    if len(both.tensors) < 2 - takes_scalar:
        raise BadArgument(
            f"{mode.name} selects between tensors, and a number was given",
            "use VSEL_TENSOR_SCALAR_MODE for a tensor and a number",
        )
    if mode == SelMode.VSEL_CMPMASK_SPR and kernel.profile is DAV_2201:
        _load_bits(kernel, sel_mask, min(REPEAT // dst.dtype.size, extent.count or REPEAT))
    results.library_barrier(kernel)
    _select(
        kernel,
        dst,
        [*both.tensors, sel_mask],
        both.strides(extent),
        extent,
        reuses_bits=mode == SelMode.VSEL_CMPMASK_SPR,
        scalar=both.scalar,
        scalar_first=both.scalar_first,
    )
    if extent.count is not None and not takes_scalar:
        results.library_barrier(kernel)


def select_by_register(
    kernel: Issuer, dst: Tensor, src0: Tensor, src1: Tensor, extent: Extent, sel_mode: int = 0
) -> None:
    """The compare mask holds the bits or, in the mode for two tensors, their address."""
    mode, strides = _select_mode(kernel, sel_mode), (extent.stride(1), extent.stride(2))
    if mode == SelMode.VSEL_CMPMASK_SPR:
        operands = [src0, src1, _mask_register(kernel)]
    elif mode == SelMode.VSEL_TENSOR_TENSOR_MODE:
        pointer = results.register(kernel, results.COMPARE_MASK, UINT32)
        operands = [src0, src1, results.all_of_ub(kernel), pointer]
    else:
        raise BadArgument(f"{mode.name} takes the bits and one source, not two sources")
    _select(kernel, dst, operands, strides, extent, reuses_bits=not mode, indirect=bool(mode))


def select_scalar_by_register(
    kernel: Issuer, dst: Tensor, sel_mask: Tensor, src0: Tensor, extent: Extent
) -> None:
    """The compare mask holds the scalar."""
    _bits_tensor(sel_mask)
    _select_mode(kernel, SelMode.VSEL_TENSOR_SCALAR_MODE)
    operands = [src0, _mask_register(kernel), sel_mask]
    _select(kernel, dst, operands, (extent.stride(1), SINGLE), extent)
