"""Register calls that gather from UB, scatter to it, or squeeze lanes together."""

from __future__ import annotations

from functools import partial

from emulator.isa.register.indexed import Gather, GatherBlocks, Scatter, Squeeze
from emulator.isa.register.unaligned import ClearAr
from emulator.library.refusals import BadArgument
from emulator.library.register.declaring import Argument, Use, c_reg, reg

_T, _U = "class T = DefaultType", "class U = DefaultType"


def _fields(pointer: Argument, data: Argument, index: Argument) -> tuple[str, int, str, int]:
    narrowest = min(max(pointer.dtype.size, 2), 4)
    if index.dtype.is_float() or index.dtype.size < narrowest:
        raise BadArgument(
            f"indices of {index.dtype} cannot address elements of {pointer.dtype}",
            f"use a register of uint{8 * narrowest}_t",
        )
    return pointer.dtype.name, data.count, index.dtype.name, index.count


def _gather(dst: Argument, base: Argument, index: Argument, mask: Argument) -> Use:
    return Use(Gather(*_fields(base, dst, index)), (index, mask, base), (dst,))


def _scatter(base: Argument, src: Argument, index: Argument, mask: Argument) -> Use:
    return Use(Scatter(*_fields(base, src, index)), (index, mask, src), (base,))


def _gather_blocks(
    dst: Argument, base: Argument, index: Argument, mask: Argument | None = None
) -> Use:
    op = GatherBlocks(dst.dtype.name, mask is not None)
    return Use(op, (index, base, *filter(None, [mask])), (dst,))


def _squeeze(dst: Argument, src: Argument, mask: Argument, counts: bool) -> Use:
    return Use(Squeeze(dst.dtype.name, dst.count, counts), (mask, src), (dst,))


def _clear() -> Use:
    return Use(ClearAr())


reg(
    "Gather",
    f"<{_T}, class E, {_U}, class S, class V> void(S& dst, E* base, V& index, MaskReg& mask)",
    _gather,
    also=["DataCopyGather"],
)
reg(
    "GatherB",
    f"<{_T}, class S, class V> void(S& dst, T* base, V& index, MaskReg& mask)",
    _gather_blocks,
    also=["DataCopyGatherB"],
)
reg(
    "Scatter",
    f"<{_T}, {_U}, class S, class V> void(T* base, S& src, V& index, MaskReg& mask)",
    _scatter,
    also=["DataCopyScatter"],
)
reg(
    "Squeeze",
    f"<{_T}, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, class S>"
    " void(S& dst, S& src, MaskReg& mask)",
    _squeeze,
    constants={"counts": "bool store == GatherMaskMode::STORE_REG"},
    also=["GatherMask"],
)
reg("ClearSpr", "<SpecialPurposeReg spr> void()", _clear)

_TYPES, _DATA = "<class T, class U, class V>", "ascdbg::Vector<U>"
c_reg("asc_gather", f"{_TYPES} void({_DATA}& dst, T* base, V index, vector_bool mask)", _gather)
for _mask in ("", ", vector_bool mask"):
    _signature = f"<class T, class U> void({_DATA}& dst, T* base, vector_uint32_t index{_mask})"
    c_reg("asc_gather_datablock", _signature, _gather_blocks)
for _both in (f"T* base, {_DATA} src", f"{_DATA}& src, T* base"):
    c_reg("asc_scatter", f"{_TYPES} void({_both}, V index, vector_bool mask)", _scatter)
_signature = f"<class U> void({_DATA}& dst, {_DATA} src, vector_bool mask)"
c_reg("asc_squeeze", _signature, partial(_squeeze, counts=False))
c_reg(
    "asc_squeeze_with_status", _signature, partial(_squeeze, counts=True), also=["asc_squeeze_v2"]
)
c_reg("asc_clear_ar_spr", "void()", _clear)
