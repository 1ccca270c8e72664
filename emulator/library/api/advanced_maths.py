"""The high-level maths functions, element-wise activations and choices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from emulator.isa.composite.formula import Choice
from emulator.isa.overlap import Overlap
from emulator.library.advanced import elementwise
from emulator.library.advanced.elementwise import applying
from emulator.library.api.advanced_shapes import (
    COUNT,
    DST,
    REUSE,
    SRC,
    SRC0,
    SRC1,
    TMP,
    USUAL_TYPES,
    F,
    either,
    high_level,
    in_python,
    overloads,
    record,
    renaming,
)
from emulator.library.forms.declaring import Form, Forms, Lowering, snake_case
from emulator.library.forms.parameters import (
    BOOL,
    FLOAT,
    U8,
    U32,
    Parameter,
    R,
    T,
    U,
    V,
    W,
    in_ub,
    scalar,
)
from emulator.library.forms.types import ALL, INTS, INTS_16, MIXED, MOVED, ON_2201, Types

_APART = Overlap.APART
_PYTHON_TAIL = COUNT.optional(None), TMP.optional(None), REUSE
_CONFIGS = {name: f"default{name}Config" for name in "Atan Cos Erf Power Sin".split()}
_CONFIGS |= {"Tanh": "DEFAULT_TANH_CONFIG", "Fmod": "DEFAULT_FMOD_CONFIG"}
"""These choose an approximation, and we compute the function itself."""


def _templates(name: str) -> tuple[str | Parameter, ...]:
    config = [f"const {name}Config& config = {_CONFIGS[name]}"] if name in _CONFIGS else []
    return T, REUSE, *config


def _maths(
    name: str,
    *sources: Parameter,
    py: bool = False,
    count: Parameter | list[Parameter] | None = None,
    types: Types = USUAL_TYPES,
    overlap: Overlap = _APART,
    function: str = "",
    more: Forms = (),
    **shared: Any,
) -> None:
    lower = applying(function or name.lower(), " ".join(each.name for each in sources))
    forms = overloads(lower, DST, *sources, [TMP], count or [COUNT], templates=_templates(name))
    python = [in_python(lower, DST, *sources, *_PYTHON_TAIL)] if py else []
    high_level(name, python, forms, more, py=py, types=types, overlap=overlap, **shared)


for _name in """Acos Acosh Asin Asinh Atan Atanh Cos Cosh Erf Erfc Frac Log Sin Sinh Tan
        Tanh""".split():
    _maths(_name, SRC, py=True)
_maths("Ceil", SRC, py=True, count=COUNT)
for _name in "Digamma", "Lgamma":
    _maths(_name, SRC, py=True, count=COUNT, reserve=ON_2201)
_maths("Floor", SRC, py=True, count=COUNT, types=Types(F, F, F, F))
_maths("Round", SRC, py=True, count=COUNT, overlap=Overlap.ANY)
_maths("Trunc", SRC, py=True, overlap=Overlap.ANY)
_maths("Sign", SRC, py=True, types=Types(f"{F} i64", F, "", F), reserve=ON_2201)
_maths("Log2", SRC)
_maths("Log10", SRC)
_maths("Sigmoid", SRC, types=Types(F, F, "", F, F))
_maths("Xor", SRC0, SRC1, py=True, types=Types(*[INTS_16] * 4))
_maths("Fmod", SRC0, SRC1)
_maths("Hypot", SRC0, SRC1, types=Types(f"{F} b16"))
_maths("GeGLU", SRC0, SRC1)
_maths("ReGlu", SRC0, SRC1, count=COUNT, types=Types(f"{F} b16", f"{F} b16", "", F))


def _powers() -> Iterator[Form]:
    base, exponent = (scalar(name, deduces=True).by_reference for name in ("src0", "src1"))
    for sides in (SRC0, exponent), (base, SRC1):
        lower = applying("power", "src0 src1")
        yield from overloads(lower, DST, *sides, [TMP], [COUNT], templates=_templates("Power"))


_POWERS = Types(f"{MOVED} i8 u8 b16", f"{F} i32", "", f"{F} i32")
_maths("Power", SRC0, SRC1, py=True, types=_POWERS, more=_powers(), reserve=ON_2201)

_TAYLOR = U8("taylor_expand_level").ignored
high_level(
    "Exp",
    in_python(applying("exp"), DST, SRC, COUNT, _TAYLOR, *_PYTHON_TAIL[1:]),
    overloads(applying("exp"), DST, SRC, [TMP], COUNT, templates=(T, _TAYLOR, REUSE)),
    py=True,
    types=Types(F, F),
    overlap=_APART,
)
_AXPY = in_ub("dst", R), SRC, scalar("scalar", deduces=True)
high_level(
    "Axpy",
    in_python(elementwise.axpy, *_AXPY, *_PYTHON_TAIL[:2], REUSE.ignored),
    overloads(elementwise.axpy, *_AXPY, TMP, COUNT, templates=(R, T, REUSE.ignored)),
    py=True,
    types=Types(MIXED, MIXED, "", MIXED),
    overlap=_APART,
)
_LIMIT = scalar("scalar", deduces=True)
for _name, _function in ("ClampMax", "minimum"), ("ClampMin", "maximum"):
    _lower = applying(_function, "src scalar")
    _forms = overloads(_lower, DST, SRC, [TMP], _LIMIT, COUNT, templates=(T, REUSE))
    high_level(_name, _forms, types=USUAL_TYPES, overlap=_APART)

_PRECISION = T, BOOL("high_precision", False).ignored, BOOL("high_performance", False).ignored
for _name in "Gelu", "FasterGelu", "FasterGeluV2":
    _forms = overloads(applying(snake_case(_name)), DST, SRC, [TMP], COUNT, templates=_PRECISION)
    high_level(_name, _forms, types=USUAL_TYPES)
for _name, _lower, _more in (
    ("Silu", applying("silu"), ()),
    ("Swish", applying("swish", "src scalar"), (_LIMIT,)),
):
    _forms = overloads(_lower, DST, SRC, COUNT, *_more, templates=(T, REUSE))
    high_level(_name, _forms, types=USUAL_TYPES, overlap=_APART)

_SWIGLU = applying("swiglu", "src_tensor0 src_tensor1 scalar_value", "dst_tensor")
_GATED = *map(in_ub, ("dst_tensor", "src_tensor0", "src_tensor1")), FLOAT("scalar_value")
high_level(
    "SwiGLU",
    in_python(
        renaming(_SWIGLU, shared_tmp_buffer="temp_buffer", cal_count="count"),
        *_GATED[:3],
        _GATED[3].optional(1.0),
        TMP.named("shared_tmp_buffer").optional(None),
        U32("cal_count").optional(None),
    ),
    overloads(_SWIGLU, *_GATED, [TMP], [COUNT], templates=(T, REUSE)),
    py="swiglu",
    types=USUAL_TYPES,
    overlap=_APART,
)


def _default_config(name: str) -> str:
    return f"DEFAULT_{snake_case(name).upper().replace('SIN_COS', 'SINCOS')}_CONFIG"


def _since_3510(
    name: str,
    lower: Lowering,
    *parameters: Parameter | list[Parameter],
    types: str,
    templates: tuple[str, ...] = (T,),
) -> None:
    config = f"const {name}Config& config = {_default_config(name)}"
    forms = overloads(lower, *parameters, COUNT, templates=(config, *templates))
    high_level(name, forms, types=Types(types), overlap=_APART)


def _to_bool(types: str) -> str:
    return " ".join(f"{each}>u8" for each in types.split())


_FLAGS = in_ub("dst", R)
for _name in "And", "Or", "Xor", "Not":
    _sources = (SRC,) if _name == "Not" else (SRC0, SRC1)
    _names = " ".join(each.name for each in _sources)
    _lower = applying(f"bitwise_{_name.lower()}", _names)
    _since_3510(f"Bitwise{_name}", _lower, DST, *_sources, types=INTS)
    _lower = applying(f"logical_{_name.lower()}", _names)
    _since_3510(f"Logical{_name}", _lower, _FLAGS, *_sources, types=_to_bool(ALL), templates=(R, T))
for _name in "LogicalAnds", "LogicalOrs":
    _config = record("config", f"{_name}Config", _default_config(_name), scalar_tensor_index=1)
    _lower = elementwise.with_one_value(snake_case(_name)[:-1])
    _sides = either("src0", V), either("src1", W)
    _forms = overloads(_lower, DST, *_sides, COUNT, templates=(_config, T, V, W))
    high_level(_name, _forms, types=Types("u8"), overlap=_APART)
for _name in "IsInf", "IsNan":
    _lower = applying(_name.lower())
    _since_3510(_name, _lower, _FLAGS, SRC, [TMP], types=f"{F} {_to_bool(F)}", templates=(R, T))
high_level(
    "IsFinite",
    overloads(applying("isfinite"), _FLAGS, SRC, COUNT, templates=(T, R)),
    types=Types(f"{F} b16 {_to_bool(f'{F} b16')}"),
    overlap=_APART,
)
_since_3510("Rint", applying("round"), DST, SRC, [TMP], types=F)
_since_3510(
    "Fma", applying("fma", "src0 src1 src2"), DST, SRC0, SRC1, in_ub("src2"), [TMP], types=F
)
_BOTH = in_ub("dst0"), in_ub("dst1")
_since_3510("SinCos", applying("sin_cos", "src", "dst0 dst1"), *_BOTH, SRC, [TMP], types=F)
_since_3510(
    "Clamp",
    applying("clamp", "src low high"),
    *(DST, SRC, either("low", V), either("high", W)),
    types=ALL,
    templates=(T, V, W),
)
high_level(
    "Where",
    overloads(
        applying("where", "condition src0 src1", kind=Choice),
        *(DST, either("src0", V), either("src1", W), in_ub("condition", U), COUNT),
        templates=(T, V, W, U),
    ),
    types=Types(ALL),
    overlap=_APART,
)

_BY_BYTES = in_ub("mask", U), TMP, record("info", "SelectWithBytesMaskShapeInfo")
_SELECTS = [
    each
    for sides in ((SRC0, _LIMIT.named("src1")), (_LIMIT.named("src0"), SRC1))
    for each in overloads(
        elementwise.select, DST, *sides, *_BY_BYTES, templates=(T, U, BOOL("is_reuse_mask", True))
    )
]
for _name in "Select", "SelectWithBytesMask":
    high_level(_name, _SELECTS, types=USUAL_TYPES, reserve=ON_2201)
high_level(
    "DropOut",
    overloads(
        elementwise.drop_out,
        *(DST, SRC, in_ub("mask", U8), [TMP], FLOAT("keep_prob")),
        record("info", "DropOutShapeInfo"),
        templates=(T, BOOL("is_init_bit_mode", False).ignored, U32("mode", 0)),
    ),
    types=Types(f"{F} b16", F, "", F),
    reserve=ON_2201,
)
