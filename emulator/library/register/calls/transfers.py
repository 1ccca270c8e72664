"""Aligned loads and stores of registers and masks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import partial
from typing import Any

from emulator.isa.register.operation import RegisterOperation
from emulator.isa.register.ports import WIDTH
from emulator.isa.register.transfers import (
    Load,
    LoadBlocks,
    LoadMask,
    Store,
    StoreBlocks,
    StoreFirst,
    StoreInterleaved,
    StoreMask,
)
from emulator.library.refusals import BadArgument
from emulator.library.register.arguments import T, shape, sized
from emulator.library.register.declaring import Argument, Use, c_reg, enumeration, reg
from emulator.machine.profiles import BLOCK


@enumeration
class LoadDist(IntEnum):
    DIST_NORM = 0
    DIST_BRC_B8 = 1
    DIST_BRC_B16 = 2
    DIST_BRC_B32 = 3
    DIST_US_B8 = 6
    DIST_US_B16 = 7
    DIST_DS_B8 = 8
    DIST_DS_B16 = 9
    DIST_BDINTLV = 10
    DIST_DINTLV_B8 = 11
    DIST_DINTLV_B16 = 12
    DIST_UNPACK_B8 = 13
    DIST_UNPACK_B16 = 14
    DIST_BLK = 15
    DIST_E2B_B16 = 16
    DIST_E2B_B32 = 17
    DIST_UNPACK_B32 = 18
    DIST_DINTLV_B32 = 19
    DIST_UNPACK4_B8 = 20
    DIST_SPLT4CHN_B8 = 21
    DIST_SPLT2CHN_B8 = 22
    DIST_SPLT2CHN_B16 = 23


@enumeration
class StoreDist(IntEnum):
    DIST_NORM_B8 = 0
    DIST_NORM_B16 = 1
    DIST_NORM_B32 = 2
    DIST_FIRST_ELEMENT_B8 = 3
    DIST_FIRST_ELEMENT_B16 = 4
    DIST_FIRST_ELEMENT_B32 = 5
    DIST_PACK_B16 = 6
    DIST_PACK_B32 = 7
    DIST_INTLV_B8 = 8
    DIST_INTLV_B16 = 9
    DIST_PACK_B64 = 10
    DIST_INTLV_B32 = 11
    DIST_PACK4_B32 = 12
    DIST_MRG4CHN_B8 = 13
    DIST_MRG2CHN_B8 = 14
    DIST_MRG2CHN_B16 = 15
    DIST_NORM = 16


def _parsed(dist: LoadDist | StoreDist | str, vector: Argument, *known: str) -> tuple[str, int]:
    """A distribution's kind and its elements' size. The C API's names give only the kind."""
    name = dist if isinstance(dist, str) else dist.name
    kind, _, bits = name.removeprefix("DIST_").rpartition("_B")
    if not bits.isdigit():
        kind, bits = name.removeprefix("DIST_"), str(8 * vector.dtype.size)
    if kind not in known or (vector.count == 2 and kind != "NORM"):
        raise BadArgument(f"{name} does not go with these registers")
    return kind, int(bits) // 8


def _load(
    dist: LoadDist | str, dst: Argument, address: Argument, second: Argument | None = None
) -> Use:
    kinds = (
        ("DINTLV",) if second else ("NORM", "BRC", "US", "DS", "UNPACK", "UNPACK4", "BLK", "E2B")
    )
    kind, size = _parsed(dist, dst, *kinds)
    return Use(
        Load(sized(dst.dtype, size), dst.count, kind),
        (address,),
        (dst, second) if second else (dst,),
    )


_STEPS = {"NORM": 1, "PACK": 2, "PACK4": 4}


def _store(
    dist: StoreDist | str,
    address: Argument,
    src: Argument,
    mask: Argument | None = None,
    second: Argument | None = None,
) -> Use:
    kind, size = _parsed(dist, src, *(("INTLV",) if second else (*_STEPS, "FIRST_ELEMENT")))
    if second:
        return Use(StoreInterleaved(sized(src.dtype, size), 1), (src, second), (address,))
    if kind == "FIRST_ELEMENT" or not mask:
        return Use(StoreFirst(sized(src.dtype, size), 1), (src,), (address,))
    # The library gives both halves of a 64-bit lane one bit of the mask.
    lane = 8 if src.dtype.size == 8 else size
    kept = lane if src.count == 2 or kind == "NORM" else size // _STEPS[kind]
    op = Store(
        sized(src.dtype, min(kept, src.dtype.size) if kind == "NORM" else kept),
        src.count,
        _STEPS[kind],
        src.count * WIDTH // lane,
    )
    return Use(op, (mask, src), (address,))


def _by_blocks(
    address: Argument, data: Argument, stride: Argument, mask: Argument, loads: bool
) -> Use:
    if data.dtype.size == 8 or data.count == 2:
        raise BadArgument("blocks with a stride have elements of up to 32 bits, in one register")
    op: RegisterOperation = (LoadBlocks if loads else StoreBlocks)(*shape(data), stride.dtype.name)
    source, target = (address, data) if loads else (data, address)
    return Use(op, (stride, mask, source), (target,))


def _load_mask(dist: int, dst: Argument, address: Argument) -> Use:
    return Use(LoadMask((BLOCK, BLOCK // 2, 2 * BLOCK)[dist]), (address,), (dst,))


def _store_mask(dist: int, address: Argument, src: Argument) -> Use:
    if dist > 1:
        raise BadArgument("a mask is stored with DIST_NORM or DIST_PACK")
    return Use(StoreMask(BLOCK >> dist), (src,), (address,))


_POST = "PostLiteral post"
_UPDATES = "post == PostLiteral::POST_MODE_UPDATE"


def _moved(amount: str, unit: int) -> str:
    """The address `amount` elements further on, or as many units of bytes."""
    return (
        f"(T*)((uint8_t*)address + int64_t{{{unit}}} * ({amount}))"
        if unit
        else f"address + ({amount})"
    )


def _either_mode(amount: str, unit: int = 0) -> dict[str, Any]:
    """The address moves on after the access, or else the access is that much further on."""
    return {
        "at": _moved(f"{_UPDATES} ? 0 : {amount}", unit),
        "after": f"if ({_UPDATES}) address = {_moved(amount, unit)};",
    }


def _in_cpp(
    name: str,
    first: str,
    last: str,
    parameters: str,
    lowering: Callable[..., Use],
    unit: int = 0,
    updates: bool = True,
    **more: Any,
) -> None:
    """The three ways to give an address. `parameters` has a place for the pointer's `&`, and one
    for the offset."""
    declare: Callable[..., None] = partial(reg, name, also=("DataCopy",), **more)
    for offset in ("", ", AddrReg offset"):
        declare(f"<{first}, {last}> void({parameters.format('', offset)})", lowering)
    if updates:
        signature = f"<{first}, {_POST}, {last}> void({parameters.format('&', ', int32_t step')})"
        declare(signature, lowering, **_either_mode("step", unit))


_LOADED, _STORED = "LoadDist dist{}, class U", "StoreDist dist{}, class U"
_in_cpp("LoadAlign", T, _LOADED.format(" = LoadDist::DIST_NORM"), "U& dst, T*{} address{}", _load)
_in_cpp("LoadAlign", T, _LOADED.format(""), "U& dst, U& second, T*{} address{}", _load)
_in_cpp(
    "StoreAlign",
    T,
    _STORED.format(" = StoreDist::DIST_NORM"),
    "T*{} address, U& src{}, MaskReg& mask",
    _store,
)
_in_cpp(
    "StoreAlign",
    T,
    _STORED.format(""),
    "T*{} address, U& src, U& second{}, MaskReg& mask",
    _store,
    updates=False,
)

_MASK, _NUMBERED = "MaskDist mode = MaskDist::DIST_NORM", {"dist": "int static_cast<int>(mode)"}
_in_cpp(
    "LoadAlign",
    "class T",
    _MASK,
    "MaskReg& dst, T*{} address{}",
    _load_mask,
    unit=1,
    constants=_NUMBERED,
)
_in_cpp(
    "StoreAlign",
    "class T",
    _MASK,
    "T*{} address, MaskReg& src{}",
    _store_mask,
    unit=1,
    constants=_NUMBERED,
)

for _name, _c_name, _operands in (
    ("LoadAlign", "asc_loadalign", "U& data, T*{0} address"),
    ("StoreAlign", "asc_storealign", "T*{0} address, U{1} data"),
):
    _blocks = partial(_by_blocks, loads=_name == "LoadAlign")
    _fixed, _moving = (f"{_operands.format(each, '&')}, uint32_t stride" for each in ("", "&"))
    _signature = f"<{T}, DataCopyMode mode, class U> void({_fixed}, MaskReg& mask)"
    reg(_name, _signature, _blocks, also=("DataCopy",))
    _signature = f"<{T}, DataCopyMode mode, {_POST}, class U>"
    _signature += f" void({_moving}, uint32_t step, MaskReg& mask)"
    reg(_name, _signature, _blocks, also=("DataCopy",), **_either_mode("step & 0xFFFF", BLOCK))
    _signature = (
        f"<class T, class U> void({_operands}, uint16_t stride, uint16_t step, vector_bool mask)"
    )
    c_reg(_c_name, _signature.format("", ""), _blocks, at=_moved("step", BLOCK))
    c_reg(
        f"{_c_name}_postupdate",
        _signature.format("&", ""),
        _blocks,
        after=f"address = {_moved('step', BLOCK)};",
    )


def _c_forms(name: str, parameters: str, unit: int) -> Iterator[tuple[str, str, dict[str, Any]]]:
    template = "<class T, class U>" if "U" in parameters else "<class T>"
    stem, version, number = name.partition("_v")
    for each, reference, offset, effects in (
        (name, "", "", {}),
        (name, "", ", addr_reg offset", {}),
        (name, "", ", int32_t step", {"at": _moved("step", unit)}),
        (
            f"{stem}_postupdate{version}{number}",
            "&",
            ", int32_t step",
            {"after": f"address = {_moved('step', unit)};"},
        ),
    ):
        yield each, f"{template} void({parameters.format(reference, offset)})", effects


def _in_c(
    stem: str, parameters: str, lowering: Callable[..., Use], dists: dict[str, Any], unit: int = 0
) -> None:
    for ending, dist in dists.items():
        for name, signature, effects in _c_forms(stem + ending, parameters, unit):
            c_reg(name, signature, partial(lowering, dist), **effects)


_C_LOADS = {"": "NORM", "_upsample": "US", "_downsample": "DS", "_unpack": "UNPACK"}
_C_LOADS |= dict.fromkeys(("_unpack4", "_unpack_v2"), "UNPACK4")
_C_LOADS |= dict.fromkeys(("_brc_elem", "_brc"), "BRC")
_C_LOADS |= dict.fromkeys(("_brc_datablock", "_brc_v2"), "BLK")
_C_LOADS |= dict.fromkeys(("_brc_elem2datablock", "_brc_v3"), "E2B")
_C_STORES = {"": "NORM", "_pack": "PACK", "_pack_quarter": "PACK4", "_pack_v2": "PACK4"}
_in_c("asc_loadalign", "U& dst, T*{} address{}", _load, _C_LOADS)
_in_c("asc_loadalign", "U& dst, U& second, T*{} address{}", _load, {"_deintlv": "DINTLV"})
_in_c("asc_storealign", "T*{} address, U src{}, vector_bool mask", _store, _C_STORES)
_in_c("asc_storealign", "T*{} address, U src{}", _store, {"_1st": "FIRST_ELEMENT"})
_in_c("asc_storealign", "T*{} address, U src, U second{}", _store, {"_intlv": "INTLV"})
_in_c(
    "asc_loadalign",
    "vector_bool& dst, T*{} address{}",
    _load_mask,
    {"": 0, "_upsample": 1, "_downsample": 2},
    1,
)
_in_c("asc_storealign", "T*{} address, vector_bool src{}", _store_mask, {"": 0, "_pack": 1}, 1)
