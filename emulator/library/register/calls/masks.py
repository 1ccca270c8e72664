"""Register calls that make masks, or compute with their bits."""

from __future__ import annotations

from functools import partial

from emulator.isa.register.masks import (
    AT_RUN_TIME,
    FromBits,
    FromVectorMask,
    Lowest,
    MaskLogic,
    MaskPattern,
    Pattern,
)
from emulator.isa.register.ports import WIDTH
from emulator.library.refusals import BadArgument
from emulator.library.register.arguments import T
from emulator.library.register.declaring import Argument, Use, c_reg, enumeration, reg

enumeration(MaskPattern)
_TRAIT = "const RegTrait& trait = RegTraitNumOne"
_LANES = f"trait.REG_NUM * {WIDTH} / sizeof(T)"


def _checked(lanes: int, *allowed: int) -> int:
    if lanes not in (allowed or (32, 64, 128, 256)):
        raise BadArgument(f"this call makes no mask for {lanes} lanes")
    return lanes


def _create(result: Argument, lanes: int, mode: MaskPattern) -> Use:
    return Use(Pattern(_checked(lanes), int(mode)), (), (result,))


def _create_in_c(lanes: int, result: Argument, pattern: Argument) -> Use:
    return Use(Pattern(lanes, AT_RUN_TIME), (pattern,), (result,))


def _update(lanes: int, result: Argument, count: Argument) -> Use:
    return Use(Lowest(_checked(lanes)), (count,), (result,))


def _counted(lanes: object) -> str:
    return f"count = count < {lanes} ? 0 : count - {lanes};"


def _from_vector_mask(lanes: int, result: Argument) -> Use:
    return Use(FromVectorMask(_checked(lanes, 64, 128)), (), (result,))


_BY_TYPE = {"lanes": f"int {_LANES}"}
reg(
    "CreateMask",
    f"<class T, MaskPattern mode = MaskPattern::ALL, {_TRAIT}> MaskReg()",
    _create,
    constants=_BY_TYPE,
)
reg(
    "UpdateMask",
    f"<class T, {_TRAIT}> MaskReg(uint32_t& count)",
    _update,
    constants=_BY_TYPE,
    after=_counted(_LANES),
)
reg(
    "MoveMask",
    "<class T> MaskReg()",
    _from_vector_mask,
    constants={"lanes": f"int {WIDTH} / sizeof(T)"},
)
for _bits in (8, 16, 32):
    _lanes = 8 * WIDTH // _bits
    for _name in ("asc_create_mask", "pset"):
        c_reg(f"{_name}_b{_bits}", "vector_bool(int32_t pattern)", partial(_create_in_c, _lanes))
    c_reg(
        f"asc_update_mask_b{_bits}",
        "vector_bool(uint32_t& count)",
        partial(_update, _lanes),
        after=_counted(_lanes),
    )
    _signature = "vector_bool(uint32_t& count, AscdbgPost post)"
    c_reg(f"plt_b{_bits}", _signature, partial(_update, _lanes), after=_counted(_lanes))
    if _bits > 8:
        c_reg(f"asc_get_mask_spr_b{_bits}", "vector_bool()", partial(_from_vector_mask, _lanes))


def _from_bits(dst: Argument, src: Argument, offset: int = 0, part: Argument | None = None) -> Use:
    lanes = _checked(WIDTH // src.dtype.size, 64, 128)
    if part:
        return Use(FromBits(lanes, AT_RUN_TIME), (src, part), (dst,))
    if not 0 <= offset < 8 * WIDTH // lanes:
        raise BadArgument(
            f"a register of {src.dtype} has {8 * WIDTH // lanes} parts, and none is number {offset}"
        )
    return Use(FromBits(lanes, offset), (src,), (dst,))


reg(
    "MaskGenWithRegTensor", f"<{T}, int16_t offset, class U> void(MaskReg& dst, U& src)", _from_bits
)
c_reg("asc_copy", "<class U> void(vector_bool& dst, U src, int16_t part)", _from_bits)


def _logic(
    function: str, dst: Argument, mask: Argument, a: Argument, b: Argument | None = None
) -> Use:
    sources = (a, b) if b else (a,)
    return Use(MaskLogic(function, len(sources)), (mask, *sources), (dst,))


for _function, _name, _old, _sources in (
    ("and", "And", "MaskAnd", "ab"),
    ("or", "Or", "MaskOr", "ab"),
    ("xor", "Xor", "MaskXor", "ab"),
    ("not", "Not", "MaskNot", "a"),
    ("copy", "Move", "MaskMov", "a"),
):
    _names, _lowering = (*_sources, "mask"), partial(_logic, _function)
    _parameters = ", ".join(f"MaskReg& {each}" for each in _names)
    reg(_name, f"void(MaskReg& dst, {_parameters})", _lowering, also=(_old,))
    _parameters = ", ".join(f"vector_bool {each}" for each in _names)
    c_reg(f"asc_{_function}", f"void(vector_bool& dst, {_parameters})", _lowering)
