"""The high-level calls on whole rows: SoftMax, normalisation, reductions and sorting."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from emulator.isa.overlap import Overlap
from emulator.library.advanced import norms, reductions, softmax
from emulator.library.advanced.steps import Fields
from emulator.library.api.advanced_shapes import (
    BASIC_BLOCK,
    COUNT,
    DST,
    REUSE,
    SRC,
    SRC0,
    SRC1,
    TMP,
    USUAL_TYPES,
    F,
    high_level,
    in_python,
    overloads,
    record,
    renaming,
)
from emulator.library.forms.declaring import Form
from emulator.library.forms.parameters import (
    BOOL,
    FLOAT,
    HALF,
    I32,
    U8,
    U32,
    Element,
    Parameter,
    T,
    U,
    array,
    choice,
    dtype_of,
    handle,
    in_ub,
    scalar,
)
from emulator.library.forms.types import ALL, ON_2201, ON_3510, Types

_APART = Overlap.APART
_SOFTMAX_TYPES, _ON_TWO = Types(F, F, F, F), Types(F, F)
_WITH_BFLOAT = Types(f"{F} b16", F, "", F)
_RESERVED, _BASIC = REUSE.ignored, BASIC_BLOCK.ignored
_NZ, _UPDATE = BOOL("data_format_nz", False), BOOL("is_update", False)
_TILING = record("tiling", "SoftMaxTiling")
_SHAPE = record("shape_info", "SoftMaxShapeInfo", "{}")
_CONFIG = record("config", "SoftmaxConfig", "SOFTMAX_DEFAULT_CFG")


def _tensors(names: str, element: Element = T) -> tuple[Parameter, ...]:
    return tuple(in_ub(name, element) for name in names.split())


def _for_updates(names: str, element: Element = T) -> tuple[Parameter, ...]:
    return tuple(each.may_point_nowhere for each in _tensors(names, element))


def _and_widened(forms: Callable[[Element, Element], Iterable[Form]]) -> Iterator[Form]:
    """Data and statistics of one type, and then half data with float statistics."""
    yield from (each.but(types=_SOFTMAX_TYPES) for each in forms(T, T))
    products = frozenset(("dav-3510", "dav-2201", "dav-3002", "dav-2002"))
    yield from (each.but(on=products) for each in forms(HALF, FLOAT))


def _with_statistics(lower: Callable[..., None]) -> Iterator[Form]:
    return _and_widened(
        lambda data, sums: overloads(
            lower,
            *(in_ub("dst", data), *_tensors("sum max", sums), in_ub("src", data)),
            *([TMP], _TILING, _SHAPE),
            templates=(T, _RESERVED, _BASIC, _NZ, _CONFIG.ignored),
        )
    )


high_level(
    "SoftMax",
    in_python(
        partial(softmax.softmax, shape_info=Fields(None)),
        *(DST, *_tensors("sum max", U), SRC, _TILING, TMP.optional(None)),
        *(_RESERVED.named("reuse_source"), _BASIC.named("basic_block"), _NZ),
        types=_SOFTMAX_TYPES,
    ),
    _with_statistics(softmax.softmax),
    overloads(
        softmax.softmax,
        *(DST, SRC, [TMP], _TILING, _SHAPE),
        templates=(T, _RESERVED, _BASIC, _CONFIG.ignored),
        types=_SOFTMAX_TYPES,
    ),
    py="softmax",
)
high_level("SimpleSoftMax", _with_statistics(softmax.simple_softmax))
high_level(
    "LogSoftMax",
    overloads(
        softmax.log_softmax,
        *(*_tensors("dst sum max src"), TMP, record("tiling", "LogSoftMaxTiling"), _SHAPE),
        templates=(T, _RESERVED, _NZ),
    ),
    types=USUAL_TYPES,
)


def _flash_tensors(data: Element, sums: Element) -> tuple[Parameter, ...]:
    earlier = *_for_updates("exp_max", data), *_for_updates("in_sum in_max", sums)
    return in_ub("dst", data), *_tensors("sum max", sums), in_ub("src", data), *earlier


high_level(
    "SoftmaxFlash",
    _and_widened(
        lambda *types: overloads(
            softmax.flash,
            *(*_flash_tensors(*types), [TMP], _TILING, _UPDATE, _SHAPE),
            templates=(T, _RESERVED, _BASIC),
        )
    ),
)
_V2 = T, _UPDATE, _RESERVED, BASIC_BLOCK, _NZ, _CONFIG
_V2_WORDS = {
    **{f"{word}_tensor": word for word in ("dst", "max", "src", "exp_max", "in_max")},
    "exp_sum_tensor": "sum",
    "in_exp_sum_tensor": "in_sum",
    "softmax_shape_info": "shape_info",
    "shared_tmp_buffer": "temp_buffer",
    "is_data_format_nz": "data_format_nz",
}
high_level(
    "SoftmaxFlashV2",
    in_python(
        renaming(softmax.flash_v2, **_V2_WORDS),
        *(in_ub("dst_tensor"), *_tensors("exp_sum_tensor max_tensor", U), in_ub("src_tensor")),
        *(in_ub("exp_max_tensor", FLOAT), *_tensors("in_exp_sum_tensor in_max_tensor", U)),
        *(_TILING, _SHAPE.named("softmax_shape_info").optional(None)),
        *(TMP.named("shared_tmp_buffer").optional(None), in_ub("out_reduce_max", U).optional(None)),
        *(_UPDATE, _RESERVED, BASIC_BLOCK, _NZ.named("is_data_format_nz"), _CONFIG.optional(None)),
        types=_SOFTMAX_TYPES,
    ),
    _and_widened(
        lambda *types: overloads(
            softmax.flash_v2, *_flash_tensors(*types), [TMP], _TILING, _SHAPE, templates=_V2
        )
    ),
    overloads(
        softmax.flash_v2,
        *(DST, in_ub("out_reduce_max"), *_flash_tensors(T, T)[1:], [TMP], _TILING, _SHAPE),
        templates=_V2,
        types=_ON_TWO,
    ),
    py=True,
)
high_level(
    "SoftmaxFlashV3",
    overloads(
        softmax.flash_v3,
        *(DST, *_tensors("mean sum max", U), SRC, *_for_updates("exp_max")),
        *(*_for_updates("in_mean in_sum in_max", U), [TMP], _TILING),
        record("params", "SoftMaxParams"),
        templates=(T, U, _UPDATE, _RESERVED, _BASIC, _NZ.ignored, _CONFIG.ignored),
    ),
    types=Types("f16", "f16"),
)
_GRADIENT = *_tensors("dst grad src"), [TMP], _TILING
high_level(
    "SoftmaxGrad",
    overloads(
        softmax.gradient, *_GRADIENT, BOOL("is_front", False), _SHAPE, templates=(T, _RESERVED, _NZ)
    ),
    types=_SOFTMAX_TYPES,
)
high_level(
    "SoftmaxGradFront",
    overloads(softmax.gradient, *_GRADIENT, _SHAPE, templates=(T, _BASIC, _NZ)),
    types=_SOFTMAX_TYPES,
)
high_level(
    "AdjustSoftMaxRes",
    overloads(
        softmax.adjust,
        *(DST, in_ub("max", U), U32("marker"), scalar("to", deduces=True), _SHAPE),
        templates=(T, U, _NZ, U8("step_size_mode", 0)),
        returns=BOOL,
    ),
    types=USUAL_TYPES,
    reserve=ON_3510,
)

_EPSILON, _GAMMA = scalar("epsilon", deduces=True), in_ub("gamma")
_RMS = record("tiling", "RmsNormTiling")
high_level(
    "RmsNorm",
    in_python(
        norms.rms_norm,
        *(DST, SRC, _GAMMA, _EPSILON, _RMS, TMP.optional(None), _BASIC.named("basic_block")),
    ),
    overloads(norms.rms_norm, DST, SRC, _GAMMA, [TMP], _EPSILON, _RMS, templates=(T, _BASIC)),
    py="rmsnorm",
    types=USUAL_TYPES,
)
_NORM = *_tensors("dst mean variance src gamma beta"), [TMP], _EPSILON
_FACTORS = _for_updates("gamma beta", U)
high_level(
    "LayerNorm",
    overloads(
        norms.layer_norm,
        *(*_NORM, record("tiling", "LayerNormTiling")),
        templates=(T, REUSE),
        types=USUAL_TYPES,
    ),
    overloads(
        norms.layer_norm_rstd,
        *(DST, *_tensors("mean rstd", FLOAT), SRC, *_FACTORS, FLOAT("epsilon"), [TMP]),
        *(record("para", "LayerNormPara"), record("tiling", "LayerNormSeparateTiling").ignored),
        templates=(
            U,
            T,
            _RESERVED,
            record("config", "LayerNormConfig", "LNCFG_NORM", is_output_rstd=1),
        ),
        types=_WITH_BFLOAT,
    ),
    reserve=ON_2201,
)
high_level(
    "Normalize",
    overloads(
        norms.normalise,
        *(DST, *_tensors("rstd mean variance", FLOAT), SRC, *_FACTORS, [TMP], FLOAT("epsilon")),
        record("para", "NormalizePara"),
        templates=(U, T, _RESERVED, record("config", "NormalizeConfig", "NLCFG_NORM")),
    ),
    types=_WITH_BFLOAT,
)
high_level(
    "DeepNorm",
    overloads(
        norms.layer_norm,
        *(*_tensors("dst mean variance src gx beta gamma"), [TMP], _EPSILON.named("alpha")),
        *(_EPSILON, record("tiling", "DeepNormTiling")),
        templates=(T, REUSE, _BASIC),
    ),
    types=USUAL_TYPES,
)
high_level(
    "BatchNorm",
    overloads(
        norms.batch_norm,
        *(*_NORM, record("tiling", "BatchNormTiling")),
        templates=(T, _RESERVED, BASIC_BLOCK),
    ),
    types=USUAL_TYPES,
)
high_level(
    "GroupNorm",
    overloads(norms.group_norm, *_NORM, record("tiling", "GroupNormTiling"), templates=(T, REUSE)),
    types=_ON_TWO,
)
high_level(
    "LayerNormGrad",
    overloads(
        norms.layer_norm_grad,
        *(*_tensors("dst normalised dy src variance mean gamma"), [TMP], _EPSILON),
        record("tiling", "LayerNormGradTiling"),
        record("shape_info", "LayerNormGradShapeInfo", "{}").ignored,
        templates=(T, REUSE),
    ),
    types=USUAL_TYPES,
)
high_level(
    "LayerNormGradBeta",
    overloads(
        norms.layer_norm_grad_beta,
        *(*_tensors("by_gamma by_beta normalised dy"), [TMP]),
        record("tiling", "LayerNormGradBetaTiling"),
        templates=(T, REUSE),
    ),
    types=USUAL_TYPES,
)
_WELFORD = "mean variance in_mean in_variance"
high_level(
    "WelfordUpdate",
    overloads(
        norms.welford_update,
        *(*_tensors(_WELFORD, U), SRC, [TMP], record("para", "WelfordUpdateParam")),
        templates=(T, U, REUSE, record("config", "WelfordUpdateConfig", "WFUPDATE_DEFAULT_CFG")),
    ),
    types=_WITH_BFLOAT,
)
high_level(
    "WelfordFinalize",
    overloads(
        norms.welford_finalize,
        *(*_tensors(_WELFORD, FLOAT), [in_ub("counts", I32)], [TMP]),
        record("para", "WelfordFinalizePara"),
        templates=(_RESERVED, record("config", "WelfordFinalizeConfig", "WFFINALIZE_DEFAULT_CFG")),
    ),
    on=frozenset(("dav-3510", "dav-2201", "dav-2002")),
)

_PATTERN = T, "class pattern", REUSE, I32("pattern_number").optional(0, "pattern::number_")
_SRC_SHAPE = array(U32("src_shape"), 2, const=True), BOOL("src_inner_pad")
for _name, _types in {
    "Sum": Types("i32 u32 i64 u64 f32", "f32"),
    **dict.fromkeys(("Max", "Min"), Types(ALL, F)),
    **dict.fromkeys(("Mean", "Prod"), Types("f32", "f32")),
    **dict.fromkeys(("Any", "All"), Types("u8 f32", "u8 f32")),
}.items():
    _lower = reductions.by_pattern(_name.lower())
    _forms = overloads(_lower, DST, SRC, [TMP], *_SRC_SHAPE, templates=_PATTERN)
    high_level(f"Reduce{_name}", _forms, types=_types, overlap=_APART)
_AXIS = I32("reduce_dim", -1).unsupported
for _name, _templates in {
    "Sum": (T, _AXIS, _RESERVED, _BASIC),
    "Mean": (T, dtype_of(U, "sum_type").optional(None, T), _RESERVED, _BASIC, _AXIS),
}.items():
    _params = record("params", f"{_name}Params")
    _lower = partial(reductions.of_rows, _name.lower())
    _forms = overloads(_lower, DST, SRC, [TMP], _params, templates=_templates)
    high_level(_name, _forms, types=USUAL_TYPES, overlap=_APART)
high_level(
    "ReduceXorSum",
    overloads(reductions.xor_sum, DST, SRC0, SRC1, [TMP], COUNT, templates=(T, REUSE)),
    types=Types("i16", "i16", "", "i16"),
    overlap=_APART,
)
_RUNNING = record(
    "config", "CumSumConfig", "defaultCumSumConfig", is_last_axis=1, output_last_row=1
)
high_level(
    "CumSum",
    overloads(
        reductions.running_sum,
        *(DST, *_for_updates("last_row"), SRC, [TMP], record("info", "CumSumInfo")),
        templates=(T, _RUNNING),
    ),
    types=USUAL_TYPES,
)

_SORT = REUSE, record("config", "SortConfig", "DEFAULT_SORT_CONFIG")
high_level(
    "Sort",
    overloads(
        reductions.sort, DST, [in_ub("dst_index", U32)], SRC, [TMP], COUNT, templates=(T, *_SORT)
    ),
    overloads(
        reductions.sort,
        *(DST, in_ub("dst_index", U), SRC, in_ub("src_index", U), [TMP], COUNT),
        templates=(T, U, *_SORT),
    ),
    types=Types(ALL),
    on=ON_3510,
    overlap=_APART,
)
_TOP_IN_BUFFER, _TOP = overloads(
    reductions.top,
    *(DST, in_ub("dst_index", I32), SRC, *_for_updates("src_index", I32)),
    *(*_for_updates("finished", BOOL), [TMP], I32("k"), record("tiling", "TopkTiling").ignored),
    *(record("info", "TopKInfo"), BOOL("is_largest", True)),
    templates=(
        *(T, BOOL("is_init_index", False), BOOL("has_finish", False), REUSE),
        choice("mode", None, "TopKMode").optional(0, "TopKMode::TOPK_NORMAL"),
        record("config", "TopKConfig", "defaultTopKConfig", algo=1),
    ),
)
high_level(
    "TopK",
    _TOP_IN_BUFFER,
    _TOP.but(reserve=ON_3510),
    types=Types(ALL, F, "", F),
    overlap=_APART,
)
_REPEATS = I32("repeat_time")
# C++ has Concat in high_level.h, since it assigns to its destination.
high_level(
    "Concat",
    in_python(reductions.concat, handle("dst"), SRC, in_ub("tmp", U).ignored, _REPEATS),
    py=True,
    types=USUAL_TYPES,
)
_EXTRACT = in_ub("dst_value"), in_ub("dst_index", U32), SRC, _REPEATS
high_level(
    "Extract",
    (each.but(python=True) for each in overloads(reductions.extract, *_EXTRACT, templates=(T,))),
    py=True,
    types=USUAL_TYPES,
)
