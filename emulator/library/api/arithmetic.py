"""Element-wise functions of tensors and scalars."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from msgspec import structs

from emulator.isa.overlap import Overlap
from emulator.isa.vector.lanes import Stride
from emulator.library.api.shapes import (
    BINARY_STRIDES,
    CONST_MASK_BITS,
    COUNT,
    MASK_BITS,
    REPEATS,
    SET_MASK,
    UNARY_STRIDES,
    UNSIGNED_COUNT,
    Templates,
    c_counted,
    c_forms,
    c_repeated,
    c_vector,
    counted,
    destination_strides,
    masked_in_reserve,
    ub_pointer,
)
from emulator.library.forms.declaring import Form, Lowering, api
from emulator.library.forms.parameters import (
    BOOL,
    HALF,
    I32,
    U8,
    U16,
    Parameter,
    R,
    T,
    U,
    in_ub,
    scalar,
    structure,
)
from emulator.library.forms.types import (
    ALL,
    FLOATS,
    INTS,
    INTS_16,
    INTS_16_32,
    MIXED,
    MOVED,
    NUMBERS,
    ON_2201,
    ON_3510,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.vector import elementwise
from emulator.library.vector import extent as extents
from emulator.library.vector.elementwise import computing
from emulator.library.vector.params import BinaryConfig, CopyRepeatParams, RoundMode

F, N = FLOATS, NUMBERS
_ACCUMULATING = Overlap.BY_REPEAT | Overlap.ACCUMULATES
_NOT_WIDENING = Overlap.BY_REPEAT | Overlap.APART_IF_WIDENING


def _precision(name: str) -> Templates:
    """dav-3510 lets some calls choose an algorithm. Every result here is correctly rounded."""
    return (f"const {name}Config& = DEFAULT_{name.upper()}_CONFIG",)


def _sources(result: str = T, make: Any = in_ub) -> tuple[Parameter, ...]:
    return make("dst", result), make("src0"), make("src1")


def unary(
    name: str, function: str, types: Types, c: str, py: str = "", more: Templates = ()
) -> None:
    lower, operands = computing(function), (in_ub("dst"), in_ub("src"))
    api(
        name,
        counted(lower, *operands, templates=(T, *more)),
        masked_in_reserve(lower, *operands, after=UNARY_STRIDES, templates=(T, SET_MASK, *more)),
        py=py or True,
        types=types,
    )
    c_vector(c, c_forms(lower, ub_pointer("dst"), ub_pointer("src")), types=types)


def binary_forms(
    function: str,
    result: str = T,
    *,
    more: Templates = (),
    count: Parameter = COUNT,
    bits: Parameter = MASK_BITS,
) -> list[Form]:
    lower, elements = computing(function), tuple(dict.fromkeys((result, T)))
    templates = (*elements, SET_MASK, *more)
    return [
        counted(lower, *_sources(result), count=count, templates=(*elements, *more)),
        *masked_in_reserve(
            lower, *_sources(result), after=BINARY_STRIDES, bits=bits, templates=templates
        ),
    ]


def c_binary_forms(function: str, types: Types, result: str = T) -> list[Form]:
    return c_forms(computing(function), *_sources(result, ub_pointer), types=types)


def binary(
    name: str, function: str, types: Types, c: str, more: Templates = (), **shared: Any
) -> None:
    api(name, binary_forms(function, more=more), py=True, types=types, **shared)
    c_vector(c, c_binary_forms(function, types), **shared)


def scalar_forms(lower: Lowering, *last: Parameter) -> Iterator[Form]:
    """A second template names the scalar's type as well."""
    operands = in_ub("dst"), in_ub("src"), scalar("scalar").by_reference
    for templates, python in ((T, SET_MASK), True), ((T, "class", SET_MASK), False):
        shared: dict[str, Any] = {"templates": templates, "python": python}
        yield counted(lower, *operands, **shared)
        yield from masked_in_reserve(lower, *operands, after=UNARY_STRIDES, last=last, **shared)


def flexible_forms(lower: Lowering, result: str = T) -> Iterator[Form]:
    """On dav-3510 the scalar may come first, and may be a tensor's first element."""
    config = structure("config", BinaryConfig).by_reference
    default = config.optional(BinaryConfig(), "DEFAULT_BINARY_CONFIG")
    free = "class = BinaryDefaultType"
    head = (free, SET_MASK) if result == T else (free, free)
    number, tensor = scalar("scalar").by_reference, in_ub("scalar")
    for first, second, templates in (
        (number.named("src"), tensor, (*head, default)),
        (in_ub("src"), tensor, (*head, default)),
        (in_ub("src"), number, ("class", BOOL("is_set_mask") if result == T else "class", config)),
    ):
        operands = in_ub("dst", result), first, second
        shared: dict[str, Any] = {
            "templates": (*templates, *dict.fromkeys((result, T))),
            "on": ON_3510,
        }
        either = partial(_either_side, lower)
        yield counted(either, *operands, count=COUNT if result == T else UNSIGNED_COUNT, **shared)
        if result == T:
            yield from masked_in_reserve(either, *operands, after=UNARY_STRIDES, **shared)


def _either_side(
    lower: Lowering, kernel: Issuer, src: Any, scalar: Any, config: BinaryConfig, **rest: Any
) -> None:
    are_tensors = not isinstance(scalar, int | float), not isinstance(src, int | float)
    if are_tensors[0] and (config.scalar_tensor_index == 0 or not are_tensors[1]):
        lower(kernel, src=scalar, scalar=src, scalar_first=True, **rest)
    else:
        lower(kernel, src=src, scalar=scalar, **rest)


def c_scalar_forms(function: str, result: str = T) -> list[Form]:
    operands = ub_pointer("dst", result), ub_pointer("src"), scalar("value")
    return c_forms(partial(_with_value, computing(function)), *operands)


def _with_value(lower: Lowering, kernel: Issuer, value: float, **rest: Any) -> None:
    lower(kernel, scalar=value, **rest)


def with_scalar(name: str, function: str, types: Types, c: str = "") -> None:
    lower = computing(function)
    api(name, scalar_forms(lower), flexible_forms(lower), py=bool(c), types=types)
    if c:
        c_vector(c, c_scalar_forms(function), types=types)


_FLOATS = Types.everywhere(F)
unary("Exp", "exp", _FLOATS, "asc_exp", more=_precision("Exp"))
unary("Ln", "ln", _FLOATS, "asc_log", more=_precision("Ln"))
unary("Sqrt", "sqrt", _FLOATS, "asc_sqrt", more=_precision("Sqrt"))
unary("Rsqrt", "rsqrt", _FLOATS, "asc_rsqrt", more=_precision("Rsqrt"))
_RECIPROCAL = Types(f"{F} i64 u64", F, F, F, F)
unary("Reciprocal", "reciprocal", _RECIPROCAL, "asc_rcp", more=_precision("Reciprocal"))
unary("Abs", "abs", Types(f"{N} i8 i64", F, f"{F} i16", F, F), "asc_abs")
unary("Relu", "relu", Types(f"{F} i32 i64", *[f"{F} i32"] * 3, "f16"), "asc_relu")
unary("Not", "not", Types(f"{INTS} {F}", *[INTS_16] * 4), "asc_not", py="bitwise_not")
api(
    "Neg",
    counted(computing("neg"), in_ub("dst"), in_ub("src"), count=UNSIGNED_COUNT),
    types=Types(f"{N} i8 i64"),
)

_ORDERED = Types(ALL, N, N, N, "f16 f32 i32")
binary("Add", "add", _ORDERED, "asc_add", overlap=_ACCUMULATING)
binary("Sub", "sub", _ORDERED, "asc_sub", overlap=_ACCUMULATING)
binary("Max", "max", _ORDERED, "asc_max", overlap=_ACCUMULATING)
binary("Min", "min", _ORDERED, "asc_min", overlap=_ACCUMULATING)
binary(
    "Mul",
    "mul",
    Types(f"{MOVED} b16 i64 u64", N, N, N, "f16 f32 i32"),
    "asc_mul",
    overlap=_ACCUMULATING,
)
binary("Div", "div", Types(f"{MOVED} i64 u64", F, F, F, F), "asc_div", _precision("Div"))
binary("FusedMulAdd", "fused_mul_add", Types(f"{F} b16 i64 u64", F, F, F), "asc_mul_add")
_MUL_ADD_RELU = Types(f"{F} i64 u64", F, F, F)
binary("FusedMulAddRelu", "fused_mul_add_relu", _MUL_ADD_RELU, "asc_mul_add_relu")
api("MulAddRelu", binary_forms("fused_mul_add_relu"), types=_MUL_ADD_RELU)


def _logic(name: str, function: str) -> None:
    """With a count, dav-2201 takes 32-bit tensors too."""
    types, wider = Types(INTS, *[INTS_16] * 4), Types(INTS, INTS_16_32, *[INTS_16] * 3)
    on_halves = partial(elementwise.logic, function=function)
    by_count = counted(on_halves, *_sources(), types=wider)
    api(name, by_count, binary_forms(function)[1:], py=f"bitwise_{function}", types=types)
    pointers = _sources(T, ub_pointer)
    by_repeats = c_repeated(computing(function), *pointers, types=types)
    c_vector(f"asc_{function}", c_counted(on_halves, *pointers, types=wider), by_repeats)


_logic("And", "and")
_logic("Or", "or")


def _with_relu(name: str, function: str) -> None:
    same = Types(f"{F} i16 i64 u64", f"{F} i16", F, f"{F} i16")
    narrower = "f16>i8 i16>i8 f32>f16"
    converting = Types(f"{narrower} i64>f32 i64>i32", narrower, "f16>i8 f32>f16", narrower)
    api(name, binary_forms(function), py=True, types=same, overlap=_ACCUMULATING)
    api(f"{name}Cast", binary_forms(function, R, count=UNSIGNED_COUNT), py=True, types=converting)
    c_vector(
        f"asc_{function}", c_binary_forms(function, same | converting, R), overlap=_ACCUMULATING
    )


_with_relu("AddRelu", "add_relu")
_with_relu("SubRelu", "sub_relu")

_MUL_ADD_DST = Types(f"{MIXED} i64 u64", MIXED, MOVED, MIXED)
api(
    "MulAddDst",
    binary_forms("mul_add_dst", R, bits=CONST_MASK_BITS),
    py=True,
    types=_MUL_ADD_DST,
    overlap=_NOT_WIDENING,
)
c_vector("asc_fma", c_binary_forms("mul_add_dst", _MUL_ADD_DST, R), overlap=_NOT_WIDENING)

_TO_BYTES = "f16>i8 f16>u8"
_MUL_CAST = Types(f"{_TO_BYTES} i64>f32 i64>i32", *[_TO_BYTES] * 3)
api("MulCast", binary_forms("mul", R, count=UNSIGNED_COUNT), py=True, types=_MUL_CAST)
c_vector("asc_mul_cast_half2int8", c_binary_forms("mul", Types.everywhere("f16>i8"), R))
c_vector("asc_mul_cast_half2uint8", c_binary_forms("mul", Types.everywhere("f16>u8"), R))

_DEQUANTISED = in_ub("dst", HALF), in_ub("src0", I32), in_ub("src1", I32)
api(
    "AddDeqRelu",
    (
        each.but(types=Types("i32>f16", "i32>f16", "", "i32>f16"), reserve=each.reserve | ON_2201)
        for each in binary_forms("add_deq_relu", R)
    ),
    masked_in_reserve(
        computing("add_deq_relu"),
        *_DEQUANTISED,
        after=BINARY_STRIDES,
        templates=(BOOL("is_set_mask"),),
        python=False,
        reserve=ON_3510 | ON_2201,
    ),
    py=True,
)


def _counted_binary(name: str, function: str, types: Types, result: str = T) -> None:
    api(name, binary_forms(function, result, count=UNSIGNED_COUNT)[0], types=types)


_counted_binary("Prelu", "leaky_relu", Types(F))
for _prefix in ("", "Fused"):
    _counted_binary(f"{_prefix}AbsSub", "abs_sub", Types(F))
    _counted_binary(f"{_prefix}ExpSub", "exp_sub", Types(MIXED), R)
    _mul = computing("mul", RoundMode.CAST_ROUND)
    _operands = in_ub("dst", R), in_ub("src"), scalar("scalar").by_reference
    api(
        f"{_prefix}MulsCast",
        counted(_mul, *_operands, count=UNSIGNED_COUNT, templates=(R, T), on=ON_3510),
        flexible_forms(_mul, R),
        types=Types("f32>f16"),
    )
api(
    "Mull",
    counted(elementwise.mull, *map(in_ub, ("dst0", "dst1", "src0", "src1")), count=UNSIGNED_COUNT),
    types=Types("i32 u32"),
)

_ADDS = Types(f"{N} b16 i8 u8 i64 u64", N, N, N, F)
_MAXS = Types(f"{N} b16 i8 u8 i64 u64", N, N, N)
with_scalar("Adds", "add", _ADDS, "asc_add_scalar")
with_scalar("Muls", "mul", Types(f"{N} b16 i64 u64", N, N, N, F), "asc_mul_scalar")
with_scalar("Maxs", "max", _MAXS, "asc_max_scalar")
with_scalar("Mins", "min", _MAXS, "asc_min_scalar")
with_scalar("Subs", "sub", Types(f"{N} b16 i64 u64"))
with_scalar("Divs", "div", Types(f"{F} i64 u64"))
with_scalar("Ands", "and", Types(f"{INTS_16} i64 u64"))
with_scalar("Ors", "or", Types(f"{INTS_16} i64 u64"))
c_vector("asc_sub_scalar", c_scalar_forms("sub"), types=_ADDS)

_LEAKY = Types(F, F, F, F)
api("LeakyRelu", scalar_forms(computing("leaky_relu")), py=True, types=_LEAKY)
c_vector("asc_leakyrelu", c_scalar_forms("leaky_relu"), types=_LEAKY)

_AXPY, _axpy = Types(f"{MIXED} b16 i64 u64", *[MIXED] * 4), computing("mul_add_dst")
_AXPY_OPERANDS = in_ub("dst", R), in_ub("src"), scalar("scalar").by_reference
api(
    "Axpy",
    counted(_axpy, *_AXPY_OPERANDS, templates=(R, T)),
    masked_in_reserve(_axpy, *_AXPY_OPERANDS, after=UNARY_STRIDES, templates=(R, T, SET_MASK)),
    py=True,
    types=_AXPY,
    overlap=_NOT_WIDENING,
)
c_vector("asc_axpy", c_scalar_forms("mul_add_dst", R), types=_AXPY, overlap=_NOT_WIDENING)


def _shift_right(kernel: Issuer, round_en: bool = False, **rest: Any) -> None:
    computing("shift_right_rounding" if round_en else "shift_right")(kernel, **rest)


_SHIFTS = Types(INTS, INTS_16_32, INTS_16_32)
for _name, _lower, _last in (
    ("Left", computing("shift_left"), ()),
    ("Right", _shift_right, (BOOL("round_en", False),)),
):
    _by_tensor = in_ub("dst"), in_ub("src0"), in_ub("src1", U)
    api(
        f"Shift{_name}",
        scalar_forms(_lower, *_last),
        counted(_lower, *_by_tensor, templates=(T, U), types=Types(INTS), python=False),
        py=True,
        types=_SHIFTS,
    )
c_vector("asc_shiftleft", c_scalar_forms("shift_left"), types=_SHIFTS)
c_vector("asc_shiftright", c_scalar_forms("shift_right"), types=_SHIFTS)
c_vector("asc_shiftright_round", c_scalar_forms("shift_right_rounding"), types=_SHIFTS)


_DUPLICATE, _duplicate = Types(f"{ALL} e4m3 e5m2", *[f"{MOVED} b16"] * 4), computing("duplicate")
_FILLED = in_ub("dst"), scalar("scalar").by_reference
api(
    "Duplicate",
    counted(_duplicate, *_FILLED),
    masked_in_reserve(
        _duplicate,
        *_FILLED,
        after=(REPEATS, U16("dst_block_stride"), U8("dst_repeat_stride", 8)),
        repeats=destination_strides,
    ),
    counted(_duplicate, in_ub("dst"), in_ub("scalar"), on=ON_3510, overlap=Overlap.ANY),
    py=True,
    types=_DUPLICATE,
)
c_vector(
    "asc_duplicate",
    c_forms(
        lambda kernel, src, **rest: _duplicate(kernel, scalar=src, **rest),
        ub_pointer("dst"),
        scalar("src"),
    ),
    types=_DUPLICATE,
)


def _copy_strides(repeats: int, params: CopyRepeatParams) -> tuple[int, tuple[Stride, ...]]:
    return repeats, (
        extents.stride(params.dst_stride, params.dst_repeat_size, "dst", (16, 12)),
        extents.stride(params.src_stride, params.src_repeat_size, "src", (16, 12)),
    )


def _copy_repeats(kernel: Issuer, extent: extents.Extent, **tensors: Any) -> None:
    _copy(kernel, extent=structs.replace(extent, counts_each_repeat=True), **tensors)


_COPY, _copy = Types(f"{ALL} e4m3 e5m2", f"{MOVED} b16", MOVED), computing("copy")
_COPIED = in_ub("dst"), in_ub("src")
api(
    "Copy",
    masked_in_reserve(
        _copy_repeats,
        *_COPIED,
        after=(U8("repeat_time"), structure("repeat_params", CopyRepeatParams).by_reference),
        repeats=_copy_strides,
        bits=CONST_MASK_BITS,
    ),
    counted(_copy, *_COPIED, count=UNSIGNED_COUNT, templates=(T, SET_MASK), on=ON_3510),
    py=True,
    types=_COPY,
)
c_vector("asc_copy", c_forms(_copy, ub_pointer("dst"), ub_pointer("src")), types=_COPY)
