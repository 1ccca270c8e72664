"""The high-level calls that quantise, and their inverses."""

from __future__ import annotations

from collections.abc import Iterator

from emulator.isa.overlap import Overlap
from emulator.library.advanced import quantising
from emulator.library.advanced.quantising import PER_TOKEN, by_policy
from emulator.library.api.advanced_shapes import (
    COUNT,
    REUSE,
    SRC,
    TMP,
    either,
    high_level,
    in_python,
    overloads,
    record,
)
from emulator.library.forms.declaring import Form
from emulator.library.forms.parameters import (
    BOOL,
    FLOAT,
    I8,
    I32,
    U32,
    Parameter,
    R,
    T,
    U,
    V,
    W,
    choice,
    in_ub,
    scalar,
)
from emulator.library.forms.types import ON_3510, Types


def _pairs(sources: str, results: str) -> str:
    return " ".join(f"{a}>{b}" for a in sources.split() for b in results.split())


_WIDE, _BYTES = "f16 b16 f32", "i8 e4m3 e5m2"
_NARROWING, _WIDENING = Types(_pairs(_WIDE, _BYTES)), Types(_pairs(_BYTES, _WIDE))
_FROM_SUMS = Types(_pairs("i32 f32", _WIDE))
_TO_INT8 = "f16>i8 f32>i8"
_DST, _RESERVED, _APART = in_ub("dst", R), REUSE.ignored, Overlap.APART
_NUMBERS = FLOAT.each("scale offset")
_CONFIG = record("config", "AscendQuantConfig", "ASCEND_QUANT_DEFAULT_CFG")


def _quant(dst: Parameter, types: Types, *templates: str | Parameter) -> Iterator[Form]:
    scales, counts = in_ub("scale"), U32.each("scale_count offset_count")
    for factors, lengths in (
        (_NUMBERS, [COUNT]),
        ((scales, scalar("offset", deduces=True)), [counts[0], COUNT]),
        ((scales, in_ub("offset")), [*counts, COUNT]),
    ):
        listed = dst, SRC, [TMP], *factors, lengths
        yield from overloads(quantising.quant, *listed, templates=templates, types=types)


def _any_config(name: str) -> Parameter:
    """The vendor's has no default. Ours lets each form be called without a named constant."""
    return record("config", f"{name}Config", f"any{name}Config_", round_mode=1, k_dim=1)


def _by_groups(name: str, *leading: str | Parameter) -> tuple[str | Parameter, ...]:
    policy = choice("policy", None, f"{name}Policy").optional(0, f"{name}Policy::PER_TOKEN")
    return R, T, U, *leading, _any_config(name), policy


_FACTORS = in_ub("scale", U), in_ub("offset", U).may_point_nowhere
high_level(
    "AscendQuant",
    in_python(
        quantising.quant,
        *(_DST, SRC, *_NUMBERS, COUNT.optional(None), TMP.optional(None)),
        *(_RESERVED.named("reuse_source"), _CONFIG.optional(None)),
        types=Types(_TO_INT8, _TO_INT8, "", _TO_INT8, _TO_INT8),
    ),
    _quant(in_ub("dst", I8), Types(*["f16 f32"] * 2, "", *["f16 f32"] * 2), T, _RESERVED, _CONFIG),
    _quant(_DST, _NARROWING, R, T, _RESERVED),
    *(
        overloads(
            by_policy(True),
            *(_DST, SRC, [TMP], _FACTORS[0], offset, record("params", "AscendQuantParam")),
            templates=_by_groups("AscendQuant", _RESERVED),
            types=_NARROWING,
        )
        for offset in (_FACTORS[1], scalar("offset", U, deduces=True))
    ),
    py="quant",
)

_SUMS, _PARAMS = in_ub("src", I32), record("params", "DequantParams")
_MODE = choice("mode", None, "DeQuantMode").optional(0, "DeQuantMode::DEQUANT_WITH_SINGLE_ROW")
high_level(
    "AscendDequant",
    *(
        overloads(
            quantising.dequant,
            *(in_ub("dst"), _SUMS, scale, [TMP], extent),
            templates=(T, U, _MODE),
            types=Types(_WIDE, _WIDE, "", "f16 f32"),
        )
        for scale, extent in (
            (_FACTORS[0], _PARAMS),
            (_FACTORS[0], [COUNT.ignored]),
            (scalar("scale", U, deduces=True), _PARAMS),
        )
    ),
    overloads(
        by_policy(False, PER_TOKEN),
        *(_DST, SRC, *_FACTORS, [TMP], record("params", "AscendDeQuantParam")),
        templates=_by_groups("AscendDeQuant"),
        types=_FROM_SUMS,
    ),
    overlap=_APART,
)
high_level(
    "AscendAntiQuant",
    *(
        overloads(
            quantising.anti_quant,
            *(_DST, SRC, [offset], scale, [TMP], U32("k")),
            record("shape_info", "AntiQuantShapeInfo", "{}"),
            templates=(T, R, BOOL("is_transpose")),
            types=Types(_pairs(_BYTES, "f16 b16"), _pairs("i8 i4", "f16 b16"), "", "i8>f16"),
        )
        for offset, scale in (
            (in_ub("offset", R), in_ub("scale", R)),
            (scalar("offset", R, deduces=True), scalar("scale", R, deduces=True)),
        )
    ),
    overloads(
        by_policy(False),
        *(_DST, SRC, *_FACTORS, [TMP], record("params", "AscendAntiQuantParam")),
        templates=_by_groups("AscendAntiQuant"),
        types=_WIDENING,
    ),
    overlap=_APART,
    reserve=ON_3510,
)

_EITHER = either("scale", V), either("offset", W)
for _name, _listed, _types in (
    ("Quantize", ([TMP], *_EITHER), _NARROWING),
    ("Dequantize", (*_EITHER, [TMP]), _FROM_SUMS),
    ("AntiQuantize", (*_EITHER, [TMP]), _WIDENING),
):
    _config = _any_config(_name)
    _forms = overloads(
        by_policy(_name == "Quantize"),
        *(_DST, SRC, *_listed, record("params", f"{_name}Params")),
        templates=(_config, R, T, V, W),
    )
    high_level(_name, _forms, types=_types, overlap=_APART)
