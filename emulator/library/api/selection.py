"""Comparing and selecting."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from emulator.library.api.shapes import (
    BINARY_STRIDES,
    CONST_MASK_BITS,
    SET_MASK,
    UNARY_STRIDES,
    UNSIGNED_COUNT,
    Templates,
    c_forms,
    c_repeated,
    c_vector,
    counted,
    masked,
    masked_in_reserve,
    ub_pointer,
)
from emulator.library.forms.declaring import Form, Lowering, api, form
from emulator.library.forms.parameters import (
    BOOL,
    U8,
    Parameter,
    T,
    U,
    choice,
    in_ub,
    scalar,
    structure,
)
from emulator.library.forms.types import (
    ALL,
    FLOATS,
    MOVED,
    ON_2201,
    ON_3510,
    Archs,
    Types,
)
from emulator.library.issuer import Issuer
from emulator.library.tensor import Tensor
from emulator.library.vector import compare
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import (
    CMPMODE,
    BinaryConfig,
    SelMode,
)

F = FLOATS
_COMPARE = Types(f"{ALL} f64", f"{F} i32", F, F, F)
_COMPARE_SCALAR = Types(f"{ALL} f64", f"{F} i32", MOVED, F)
_TO_REGISTER = Types(F, F, "", F)
_SELECT = Types(ALL, F, F, F, F)

_BITS, _SEL_MASK = in_ub("dst", U), in_ub("sel_mask", U)
_CMP_MODE, _SEL_MODE = choice("cmp_mode", CMPMODE), choice("sel_mode", SelMode, "SELMODE")
_SOURCES = in_ub("src0"), in_ub("src1")

_CONFIG = structure("config", BinaryConfig).by_reference
_DEFAULT_CONFIG = _CONFIG.optional(BinaryConfig(), "DEFAULT_BINARY_CONFIG")
_FREE = "class = BinaryDefaultType"


def _flexible(lower: Lowering, kernel: Issuer, config: BinaryConfig, **rest: Any) -> None:
    """On dav-3510 the scalar may come first, and may be a tensor's first element."""
    lower(kernel, single=int(config.scalar_tensor_index != 0), **rest)


def _comparing(
    lower: Lowering,
    *sides: Parameter,
    after: Sequence[Parameter],
    by_count: Templates = (T, U),
    by_mask: Templates = (T, U, SET_MASK),
    reserve: Archs = ON_3510,
    **options: Any,
) -> list[Form]:
    operands = _BITS, *sides, _CMP_MODE
    shape: dict[str, Any] = {"after": after, "bits": CONST_MASK_BITS, "templates": by_mask}
    return [
        counted(lower, *operands, count=UNSIGNED_COUNT, templates=by_count, **options),
        *masked(lower, *operands, reserve=reserve, **shape, **options),
    ]


api(
    "Compare",
    _comparing(compare.compare, *_SOURCES, after=BINARY_STRIDES, reserve=Archs(), types=_COMPARE),
    masked_in_reserve(
        compare.compare_to_register,
        *_SOURCES,
        _CMP_MODE,
        after=BINARY_STRIDES[1:],
        repeats=lambda params: (1, extents.strides_of(params)),
        bits=CONST_MASK_BITS,
        types=_TO_REGISTER,
    ),
    py=True,
)


def _compare_scalar(kernel: Issuer, src1_scalar: Any, **rest: Any) -> None:
    compare.compare(kernel, src1=src1_scalar, **rest)


def _scalar_comparisons() -> Iterator[Form]:
    usual = in_ub("src0"), scalar("src1_scalar")
    yield from _comparing(_compare_scalar, *usual, after=UNARY_STRIDES)
    optional = _FREE, _FREE, SET_MASK, _DEFAULT_CONFIG, T, U
    for sides, templates in (
        ((scalar("src0").by_reference, in_ub("src1_scalar")), optional),
        ((in_ub("src0"), in_ub("src1_scalar")), optional),
        (usual, ("class", "class", BOOL("is_set_mask"), _CONFIG, T, U)),
    ):
        yield from _comparing(
            partial(_flexible, _compare_scalar),
            *sides,
            after=UNARY_STRIDES,
            by_count=templates,
            by_mask=templates,
            on=ON_3510,
            python=sides is not usual,
        )


api("Compares", _scalar_comparisons(), types=_COMPARE_SCALAR)
api("CompareScalar", _scalar_comparisons(), py=True, types=_COMPARE_SCALAR)


def _compare_value(kernel: Issuer, src: Tensor, value: float, **rest: Any) -> None:
    compare.compare(kernel, src0=src, src1=value, **rest)


_POINTERS, _BYTES = (ub_pointer("src0"), ub_pointer("src1")), ub_pointer("dst", U8)
for _mode in CMPMODE:
    c_vector(
        f"asc_{_mode.name.lower()}",
        c_repeated(partial(compare.compare, cmp_mode=_mode), _BYTES, *_POINTERS, types=_COMPARE),
        c_repeated(
            partial(compare.compare_to_register, cmp_mode=_mode),
            *_POINTERS,
            strided=("dst", "src0", "src1"),
            types=_TO_REGISTER,
        ),
    )
    c_vector(
        f"asc_{_mode.name.lower()}_scalar",
        c_repeated(
            partial(_compare_value, cmp_mode=_mode), _BYTES, ub_pointer("src"), scalar("value")
        ),
        types=_COMPARE_SCALAR,
    )

api("GetCmpMask", form(compare.get_cmp_mask, in_ub("dst"), templates=(T,)), py=True, core="vector")
api("SetCmpMask", form(compare.set_cmp_mask, in_ub("src"), templates=(T,)), py=True, core="vector")
c_vector(
    "asc_get_cmp_mask",
    form(compare.get_cmp_mask, ub_pointer("dst", "void")),
    synced=False,
    core="vector",
)
c_vector(
    "asc_set_cmp_mask",
    form(compare.set_cmp_mask, ub_pointer("src", "void")),
    synced=False,
    core="vector",
)


def _selecting(
    lower: Lowering,
    *sides: Parameter,
    by_count: Templates = (T, U),
    by_mask: Templates = (T, U, SET_MASK),
    **options: Any,
) -> list[Form]:
    operands = in_ub("dst"), _SEL_MASK, *sides, _SEL_MODE
    return [
        counted(lower, *operands, count=UNSIGNED_COUNT, templates=by_count, **options),
        *masked(lower, *operands, after=BINARY_STRIDES, templates=by_mask, **options),
    ]


def _selections() -> Iterator[Form]:
    flexible = partial(_flexible, compare.select)
    for sides in _SOURCES, (in_ub("src0"), scalar("src1")):
        yield from _selecting(compare.select, *sides, reserve=ON_2201)
        yield from _selecting(
            flexible,
            *sides,
            by_count=("class", "class", _CONFIG, T, U),
            by_mask=("class", "class", BOOL("is_set_mask"), _CONFIG, T, U),
            on=ON_3510,
            python=False,
        )
    yield from _selecting(
        flexible,
        scalar("src0").by_reference,
        in_ub("src1"),
        by_count=(_FREE, _FREE, _DEFAULT_CONFIG, T, U),
        by_mask=(_FREE, _FREE, SET_MASK, _DEFAULT_CONFIG, T, U),
        on=ON_3510,
    )


def _without_mask(lower: Lowering, *operands: Parameter, templates: Templates) -> Form:
    def by_repeats(kernel: Issuer, repeat_times: int, repeat_params: Any, **rest: Any) -> None:
        extent = Extent(repeats=repeat_times, strides=extents.strides_of(repeat_params))
        lower(kernel, extent=extent, **rest)

    listed = in_ub("dst"), *operands, *BINARY_STRIDES
    return form(by_repeats, *listed, templates=templates, core="vector", reserve=ON_3510 | ON_2201)


api(
    "Select",
    _selections(),
    _without_mask(compare.select_by_register, *_SOURCES, templates=(T, _SEL_MODE)),
    _without_mask(compare.select_scalar_by_register, _SEL_MASK, in_ub("src0"), templates=(T, U)),
    py=True,
    types=_SELECT,
)
c_vector(
    "asc_select", c_forms(compare.select_by_register, ub_pointer("dst"), *_POINTERS), types=_SELECT
)
