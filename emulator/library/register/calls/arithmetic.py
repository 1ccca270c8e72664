"""Register calls that compute each lane on its own: arithmetic, logic, comparison and selection."""

from __future__ import annotations

from functools import partial

from emulator.isa.register.lanewise import Carrying, Choice, Comparison, Fill, Lanewise, WideProduct
from emulator.isa.vector.compare import RELATIONS
from emulator.library.forms.types import ALL, FLOATS, INTS, INTS_16_32
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.register.arguments import (
    MODE,
    ZEROING,
    MaskMergeMode,
    T,
    U,
    merges,
    real_shape,
    shape,
)
from emulator.library.register.declaring import Argument, Use, c_reg, reg
from emulator.machine.dtypes import UNSIGNED

_MERGING = {"add", "max", "min", "copy", "duplicate"}
"""The functions that can leave masked lanes alone."""
_OF_ANY_TYPE = {"and", "or"}
"""In the C API, these take the bits of floats too."""
_SIGNED = f"i8 i16 i32 i64 {FLOATS}"
_WIDE = f"{INTS_16_32} i64 u64 {FLOATS}"


def _scalar_type(value: Argument, dst: Argument) -> str:
    if dst.element.startswith("complex") and value.element != dst.element:
        raise Unsupported(f"a scalar of another type for a register of {dst.element}")
    return value.dtype.name


def lanewise(
    function: str,
    dst: Argument,
    mask: Argument,
    a: Argument | None = None,
    b: Argument | None = None,
    value: Argument | None = None,
    mode: MaskMergeMode = ZEROING,
    flushes: bool = False,
) -> Use:
    sources = [each for each in (a, b) if each]
    if any((each.dtype.size, each.count) != (dst.dtype.size, dst.count) for each in sources):
        raise BadArgument("the registers' elements must be equally wide")
    dtype, count = (shape if function in ("copy", "duplicate") else real_shape)(dst)
    op = Lanewise(
        UNSIGNED[dst.dtype.size].name if function in _OF_ANY_TYPE else dtype,
        count,
        function,
        len(sources),
        _scalar_type(value, dst) if value else "",
        merges(mode, function in _MERGING and not (value and sources)),
        flushes and dst.dtype.is_float(),
    )
    scalar = [value] if value else []
    return Use(op, (mask, *sources, *scalar, *[dst] * op.reads_destination), (dst,))


_OPERANDS = {1: "U{0} a", 2: "U{0} a, U{0} b"}


def _vectors(
    sources: int,
    function: str,
    name: str,
    c_name: str,
    types: str,
    *also: str,
    rounds: bool = False,
) -> None:
    """A function that `rounds` has modes for its precision, and by default no subnormals."""
    mode, constants = MODE, {}
    if rounds:
        mode = "auto algorithm = MaskMergeMode::ZEROING"
        constants["mode"] = "MaskMergeMode ascdbg::merging_of(algorithm)"
        constants["flushes"] = "bool ascdbg::flushes_with(algorithm)"
    operands, lowering = _OPERANDS[sources], partial(lanewise, function)
    signature = f"<{T}, {mode}, class U> void(U& dst, {operands.format('&')}, MaskReg& mask)"
    reg(name, signature, lowering, types=types, constants=constants, also=also)
    if c_name:
        signature = f"<class U> void(U& dst, {operands.format('')}, vector_bool mask)"
        c_reg(
            c_name,
            signature,
            partial(lowering, flushes=rounds),
            types="" if function in _OF_ANY_TYPE else types,
        )


def _with_scalar(function: str, name: str, c_name: str, types: str) -> None:
    lowering = partial(lanewise, function)
    signature = f"<{T}, class U, {MODE}, class S> void(S& dst, S& a, U value, MaskReg& mask)"
    reg(name, signature, lowering, types=types)
    signature = "<class U, class S> void(U& dst, U a, S value, vector_bool mask)"
    c_reg(c_name, signature, lowering, types=types)


_vectors(1, "abs", "Abs", "asc_abs", _SIGNED)
_vectors(1, "neg", "Neg", "asc_neg", _SIGNED)
_vectors(1, "relu", "Relu", "asc_relu", f"i32 i64 {FLOATS}")
_vectors(1, "not", "Not", "asc_not", f"{INTS} {FLOATS}")
_vectors(1, "exp", "Exp", "asc_exp", FLOATS, rounds=True)
_vectors(1, "sqrt", "Sqrt", "asc_sqrt", FLOATS, rounds=True)
_vectors(1, "ln", "Ln", "asc_ln", FLOATS, "Log", rounds=True)
_vectors(1, "log2", "Log2", "", FLOATS, rounds=True)
_vectors(1, "log10", "Log10", "", FLOATS, rounds=True)

_vectors(2, "add", "Add", "asc_add", ALL)
_vectors(2, "sub", "Sub", "asc_sub", ALL)
_vectors(2, "mul", "Mul", "asc_mul", f"{_WIDE} b16")
_vectors(2, "div", "Div", "asc_div", _WIDE, rounds=True)
_vectors(2, "max", "Max", "asc_max", ALL)
_vectors(2, "min", "Min", "asc_min", ALL)
_vectors(2, "and", "And", "asc_and", INTS)
_vectors(2, "or", "Or", "asc_or", INTS)
_vectors(2, "xor", "Xor", "asc_xor", INTS)
_vectors(2, "prelu", "Prelu", "asc_prelu", FLOATS)
_vectors(2, "abs_sub", "AbsSub", "asc_abs_sub", f"i64 {FLOATS}", "FusedAbsSub")
_vectors(2, "mul_add_dst", "MulAddDst", "", f"{_WIDE} b16", "Mula")
_vectors(2, "fused_mul_add", "MulDstAdd", "asc_madd", f"{FLOATS} b16", "FusedMulDstAdd")

_with_scalar("add", "Adds", "asc_add_scalar", ALL)
_with_scalar("mul", "Muls", "asc_mul_scalar", _WIDE)
_with_scalar("max", "Maxs", "asc_max_scalar", ALL)
_with_scalar("min", "Mins", "asc_min_scalar", ALL)
_with_scalar("leaky_relu", "LeakyRelu", "asc_leakyrelu", FLOATS)
_with_scalar("mul_add_dst", "Axpy", "asc_axpy", f"i64 u64 {FLOATS}")

for _side in ("left", "right"):
    _shift, _name = partial(lanewise, f"shift_{_side}"), f"Shift{_side.title()}"
    _with_scalar(f"shift_{_side}", f"{_name}s", f"asc_shift{_side}_scalar", INTS)
    reg(
        _name,
        f"<{T}, {U}, {MODE}, class S, class V> void(S& dst, S& a, V& b, MaskReg& mask)",
        _shift,
        types=INTS,
    )
    c_reg(
        f"asc_shift{_side}",
        "<class S, class V> void(S& dst, S a, V b, vector_bool mask)",
        _shift,
        types=INTS,
    )


def _modulus(a: Argument) -> Use:
    raise Unsupported(f"`Abs` of {a.element} into a register of another type")


reg("Abs", f"<{T}, {U}, {MODE}, class S, class V> void(S& dst, V& a, MaskReg& mask)", _modulus)


def _wide_product(low: Argument, high: Argument, a: Argument, b: Argument, mask: Argument) -> Use:
    return Use(WideProduct(*shape(low)), (mask, a, b), (low, high))


reg(
    "Mull",
    f"<{T}, class U> void(U& low, U& high, U& a, U& b, MaskReg& mask)",
    _wide_product,
    types="i32 u32",
)
c_reg(
    "asc_mull",
    "<class U> void(U& low, U& high, U a, U b, vector_bool mask)",
    _wide_product,
    types="i32 u32",
)


def _carrying(
    subtracts: bool,
    carry: Argument,
    dst: Argument,
    a: Argument,
    b: Argument,
    mask: Argument,
    earlier: Argument | None = None,
) -> Use:
    op = Carrying(*shape(dst), subtracts, earlier is not None)
    return Use(op, (mask, a, b, earlier) if earlier else (mask, a, b), (carry, dst))


for _name in ("Add", "Sub"):
    _carries = partial(_carrying, _name == "Sub")
    for _end, _old, _more in (("", "CarryOut", ""), ("C", "CarryOuts", "{0} earlier, ")):
        _masks = f"{_more}{{0}} mask"
        _signature = (
            f"<{T}, class U> void(MaskReg& carry, U& dst, U& a, U& b, {_masks.format('MaskReg&')})"
        )
        reg(_name + _end, _signature, _carries, types="i32 u32", also=(_name + _old,))
        _signature = (
            f"<class U> void(vector_bool& carry, U& dst, U a, U b, {_masks.format('vector_bool')})"
        )
        c_reg(f"asc_{_name}{_end}".lower(), _signature, _carries, types="i32 u32")


def _compare(relation: int, dst: Argument, a: Argument, b: Argument, mask: Argument) -> Use:
    scalar = b.dtype.name if b.kind == "number" else ""
    return Use(Comparison(*real_shape(a), list(RELATIONS)[relation], scalar), (mask, a, b), (dst,))


_RELATION = f"{T}, CMPMODE mode = CMPMODE::EQ, class U"
_NUMBERED = {"relation": "int static_cast<int>(mode)"}
"""CMPMODE has the order of RELATIONS."""
reg(
    "Compare",
    f"<{_RELATION}> void(MaskReg& dst, U& a, U& b, MaskReg& mask)",
    _compare,
    types=ALL,
    constants=_NUMBERED,
)
reg(
    "Compares",
    f"<{_RELATION}, class S> void(MaskReg& dst, U& a, S b, MaskReg& mask)",
    _compare,
    types=ALL,
    constants=_NUMBERED,
    also=("CompareScalar",),
)
for _number, _name in enumerate(RELATIONS):
    _related = partial(_compare, _number)
    c_reg(
        f"asc_{_name}",
        "<class U> void(vector_bool& dst, U a, U b, vector_bool mask)",
        _related,
        types=ALL,
    )
    c_reg(
        f"asc_{_name}_scalar",
        "<class U, class S> void(vector_bool& dst, U a, S b, vector_bool mask)",
        _related,
        types=ALL,
    )


def _select(dst: Argument, a: Argument, b: Argument, mask: Argument) -> Use:
    op = Choice("uint8", 1, of_masks=True) if dst.kind == "mask" else Choice(*shape(dst))
    return Use(op, (mask, a, b), (dst,))


reg("Select", f"<{T}, class U> void(U& dst, U& a, U& b, MaskReg& mask)", _select)
reg(
    "Select",
    "void(MaskReg& dst, MaskReg& a, MaskReg& b, MaskReg& mask)",
    _select,
    also=("MaskSel",),
)
c_reg("asc_select", "<class U> void(U& dst, U a, U b, vector_bool mask)", _select)

_copy = partial(lanewise, "copy")
_MERGED = "MaskMergeMode mode = MaskMergeMode::MERGING"
reg("Move", f"<{T}, {_MERGED}, class U> void(U& dst, U& a, MaskReg mask)", _copy, also=("Copy",))
c_reg(
    "asc_copy",
    "<class U> void(U& dst, U a, vector_bool mask)",
    partial(_copy, mode=MaskMergeMode.MERGING),
)


def _fill(dst: Argument, value: Argument, step: int = 0) -> Use:
    return Use(Fill(*shape(dst), _scalar_type(value, dst), step), (value,), (dst,))


_duplicate = partial(lanewise, "duplicate")
reg("Duplicate", f"<{T}, class U, class S> void(S& dst, U value)", _fill)
reg(
    "Duplicate", f"<{T}, {MODE}, class U, class S> void(S& dst, U value, MaskReg& mask)", _duplicate
)
c_reg("asc_duplicate_scalar", "<class U, class S> void(U& dst, S value)", _fill)
c_reg(
    "asc_duplicate_scalar", "<class U, class S> void(U& dst, S value, vector_bool mask)", _duplicate
)

reg(
    "Arange",
    f"<{T}, IndexOrder order = IndexOrder::INCREASE_ORDER, class U, class S> void(S& dst, U value)",
    _fill,
    types=_SIGNED,
    constants={"step": "int order == IndexOrder::INCREASE_ORDER ? 1 : -1"},
)
for _name, _step in (("asc_arange", 1), ("asc_arange_descend", -1)):
    c_reg(
        _name, "<class U, class S> void(U& dst, S value)", partial(_fill, step=_step), types=_SIGNED
    )
