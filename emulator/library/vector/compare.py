"""Comparing and selecting."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from emulator.isa.vector.compare import Compare, Select
from emulator.isa.vector.lanes import REPEAT, SINGLE, Lanes, Stride
from emulator.isa.vector.rearrange import Rearrange
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.library.tensor import Tensor
from emulator.library.vector import extent as extents
from emulator.library.vector import results
from emulator.library.vector.extent import Extent, Mask
from emulator.library.vector.params import CMPMODE, SelMode
from emulator.library.vector.support import in_ub, packed_scalar, shared_type
from emulator.machine.dtypes import INT32, UINT32, DType
from emulator.machine.profiles import DAV_2201, DAV_3510

_compare_of = lru_cache(maxsize=256)(Compare)
_select_of = lru_cache(maxsize=256)(Select)
_MASK_BYTES = 16
_MOVE_MASK = Rearrange("move the compare mask,", "uint8", (_MASK_BYTES,), (None, None), grid=16)


def _relation(kernel: Kernel, mode: object, dtype: DType) -> str:
    relation = CMPMODE(extents.whole("cmp_mode", mode, 0, max(CMPMODE)))
    if kernel.profile is DAV_2201 and dtype is INT32 and relation != CMPMODE.EQ:
        kernel.lacks(f"a comparison of int32 by {relation.name}")
    return relation.name.lower()


def _bits_tensor(bits: Tensor) -> None:
    in_ub(bits)
    if not bits.dtype.is_int():
        raise BadArgument(f"`{bits.buffer.name}` holds bits, so it cannot be {bits.dtype}")


class _Sides:
    """Two operands, of which one may be a number or, as `single`, a tensor's first element."""

    def __init__(
        self, kernel: Kernel, call: str, sides: tuple[Any, Any], single: int | None, *others: Tensor
    ) -> None:
        self.tensors = [side for side in sides if isinstance(side, Tensor)]
        self.scalar_first = not isinstance(sides[0], Tensor)
        self.dtype = shared_type(kernel, call, *others, *(self.tensors or sides))
        numbers = [side for side in sides if not isinstance(side, Tensor)]
        self.scalar = b"".join(packed_scalar(number, self.dtype) for number in numbers)
        self._single = None if numbers else single
        if (self.scalar_first or self._single is not None) and kernel.profile is not DAV_3510:
            kernel.lacks(f"`{kernel.call.site.api}` with its scalar first or in a tensor")

    def strides(self, extent: Extent) -> tuple[Stride | None, ...]:
        if self._single is None:
            return tuple(extent.stride(n + 1) for n in range(len(self.tensors)))
        return tuple(SINGLE if n == self._single else extent.stride(1) for n in (0, 1))


def compare_into(
    kernel: Kernel,
    dst: Tensor,
    sides: tuple[Any, Any],
    mode: int,
    extent: Extent,
    single: int | None = None,
) -> None:
    _bits_tensor(dst)
    both = _Sides(kernel, "compare" if single is None else "compare_scalar", sides, single)
    relation, width = _relation(kernel, mode, both.dtype), REPEAT // both.dtype.size
    uses: tuple[str, ...] = ()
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
    if lanes.end:
        length, strides = lanes.repeats * width // 8, both.strides(extent)
        op = _compare_of(
            relation, both.dtype.name, lanes, strides, length, both.scalar, both.scalar_first, uses
        )
        kernel.run(op, dst.operand, *(tensor.operand for tensor in both.tensors))


def compare(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    cmp_mode: int,
    count: Any = None,
    repeat_times: int | None = None,
    repeat_params: object = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
) -> None:
    in_ub(src0, src1)
    extent = extents.either(count, mask, repeat_times, repeat_params, is_set_mask, 2)
    compare_into(kernel, dst, (src0, src1), cmp_mode, extent)


def compare_scalar(
    kernel: Kernel,
    dst: Tensor,
    src0: Any,
    src1_scalar: Any,
    cmp_mode: int,
    count: Any = None,
    repeat_times: int | None = None,
    repeat_params: object = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
    scalar_first: bool = False,
) -> None:
    extent = extents.either(count, mask, repeat_times, repeat_params, is_set_mask, 1)
    compare_into(kernel, dst, (src0, src1_scalar), cmp_mode, extent, int(not scalar_first))


def compare_to_register(
    kernel: Kernel,
    src0: Tensor,
    src1: Tensor,
    cmp_mode: int,
    mask: Mask | None,
    repeat_params: object,
    is_set_mask: bool = True,
) -> None:
    dtype = shared_type(kernel, "compare_to_register", src0, src1)
    extent = extents.repeated(mask, 1, extents.strides_of(repeat_params, 2), is_set_mask)
    lanes, uses = extents.lanes_of(kernel, extent, dtype.size)
    relation, strides = _relation(kernel, cmp_mode, dtype), extent.strides[1:]
    if lanes.end:
        op = _compare_of(relation, dtype.name, lanes, strides, _MASK_BYTES, registers=uses)
        kernel.run(op, _mask_register(kernel).operand, src0.operand, src1.operand)


def _mask_register(kernel: Kernel) -> Tensor:
    return results.register(kernel, results.COMPARE_MASK)


def get_cmp_mask(kernel: Kernel, dst: Tensor) -> None:
    in_ub(dst)
    kernel.run(_MOVE_MASK, dst.operand, _mask_register(kernel).operand)


def set_cmp_mask(kernel: Kernel, src: Tensor) -> None:
    in_ub(src)
    kernel.run(_MOVE_MASK, _mask_register(kernel).operand, src.operand)


def _select(
    kernel: Kernel,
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


def _select_mode(kernel: Kernel, mode: object) -> SelMode:
    known = SelMode(extents.whole("sel_mode", mode, 0, max(SelMode)))
    if known and kernel.profile.name == "dav-1001":
        kernel.lacks(f"a selection in {known.name}")
    return known


def select(
    kernel: Kernel,
    dst: Tensor,
    sel_mask: Tensor,
    src0: Any,
    src1: Any,
    sel_mode: int,
    count: Any = None,
    repeat_times: int | None = None,
    repeat_params: object = None,
    is_set_mask: bool = True,
    *,
    mask: Mask | None = None,
    scalar_first: bool = False,
) -> None:
    _bits_tensor(sel_mask)
    mode = _select_mode(kernel, sel_mode)
    takes_scalar = mode == SelMode.VSEL_TENSOR_SCALAR_MODE
    single = int(not scalar_first) if takes_scalar else None
    both = _Sides(kernel, "select", (src0, src1), single, dst)
    if len(both.tensors) < 2 - takes_scalar:
        raise BadArgument(
            f"{mode.name} selects between tensors, and a number was given",
            "use VSEL_TENSOR_SCALAR_MODE for a tensor and a number",
        )
    extent = extents.either(count, mask, repeat_times, repeat_params, is_set_mask, 2)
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
    kernel: Kernel, dst: Tensor, src0: Tensor, src1: Tensor, extent: Extent, sel_mode: int = 0
) -> None:
    """The compare mask holds the bits or, in the mode for two tensors, their address."""
    shared_type(kernel, "select", dst, src0, src1)
    mode, strides = _select_mode(kernel, sel_mode), (extent.stride(1), extent.stride(2))
    if mode == SelMode.VSEL_CMPMASK_SPR:
        operands = [src0, src1, _mask_register(kernel)]
    elif mode == SelMode.VSEL_TENSOR_TENSOR_MODE:
        pointer = results.register(kernel, results.COMPARE_MASK, UINT32)
        operands = [src0, src1, results.all_of_ub(kernel), pointer]
    else:
        raise BadArgument(f"{mode.name} takes the bits and one source, not two sources")
    _select(kernel, dst, operands, strides, extent, reuses_bits=not mode, indirect=bool(mode))


def select_without_mask(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor,
    src1: Tensor,
    repeat_times: int,
    repeat_params: object,
    sel_mode: int,
) -> None:
    extent = Extent(repeats=repeat_times, strides=extents.strides_of(repeat_params, 2))
    select_by_register(kernel, dst, src0, src1, extent, sel_mode)


def select_scalar_without_mask(
    kernel: Kernel,
    dst: Tensor,
    sel_mask: Tensor,
    src0: Tensor,
    repeat_times: int,
    repeat_params: object,
) -> None:
    """The compare mask holds the scalar."""
    _bits_tensor(sel_mask)
    shared_type(kernel, "select", dst, src0)
    _select_mode(kernel, SelMode.VSEL_TENSOR_SCALAR_MODE)
    extent = Extent(repeats=repeat_times, strides=extents.strides_of(repeat_params, 2))
    operands = [src0, _mask_register(kernel), sel_mask]
    _select(kernel, dst, operands, (extent.stride(1), SINGLE), extent)
