"""The cube in the C API: loads into L1 and L0, the product, and the way out of L0C."""

from __future__ import annotations

from functools import partial
from typing import Any

from emulator.library.api.copy_shapes import (
    BLOCKS_WITH_GAPS,
    FIRST_BLOCKS,
    GAPS,
    PADDED_WITH_STRIDES,
    c_copy,
    cache_modes,
    pointers,
)
from emulator.library.api.cube import MX_PRODUCTS, PRODUCTS, SPARSE_PRODUCTS
from emulator.library.copies import nz, padded
from emulator.library.copies.moves import whole_memory
from emulator.library.copies.params import Nd2NzParams
from emulator.library.cube import c_calls, fixpipe, images, loads, mmad
from emulator.library.cube import params as structs
from emulator.library.cube.common import set_cube_registers
from emulator.library.forms.declaring import Form, Lowering, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    HALF,
    I8,
    I16,
    U8,
    U16,
    U32,
    U64,
    Number,
    Parameter,
    R,
    T,
    U,
    choice,
    pointer,
    structure,
)
from emulator.library.forms.types import ON_2201, ON_3510, Archs, Types
from emulator.library.issuer import Issuer
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import BFLOAT16, FLOAT16, INT16, UINT16, UINT32, UINT64
from emulator.machine.profiles import Space
from emulator.machine.registers import ALL_ONES

_copy = partial(c_copy, core="cube")
_typed_copy = partial(_copy, elements=(T, T))

_FIELDS = {
    "repeat": "repeat_times",
    "base_idx": "start_index",
    "index_id": "start_index",
    "enable_addr_decrement": "addr_mode",
    "transpose": "en_transpose",
    "x_start_pos": "x_start_position",
    "y_start_pos": "y_start_position",
}
"""What the basic API's structures call the parameters that they name otherwise."""


def _spread(lower: Lowering, kind: Any, *parameters: Parameter, **options: Any) -> Form:
    """A load whose parameters are the fields of a basic call's structure."""

    def gathered(kernel: Issuer, dst: Tensor, src: Tensor, **numbers: int) -> None:
        lower(kernel, dst, src, kind(**{_FIELDS.get(k, k): v for k, v in numbers.items()}))

    return form(gathered, *parameters, **options)


def _after(first: tuple[Parameter, ...], rest: Form) -> Form:
    return rest.but(parameters=(*first, *rest.parameters))


def _fractals(first: str) -> Form:
    rest = U8("repeat"), U16("src_stride"), U16("dst_gap")
    return _spread(loads.load_fractals, structs.LoadData2DParams, U16(first), *rest, on=ON_2201)


_CACHE_MODES = cache_modes("load", "l2_cache_ctl")
_INTO_L1 = (
    FIRST_BLOCKS.but(on=ON_2201),
    BLOCKS_WITH_GAPS.but(on=ON_2201),
    form(
        c_calls.blocks_into_l1,
        *(*U32.each("n_burst len_burst"), U8("pad_func_mode").unsupported),
        *(U64("src_stride"), U32("dst_stride")),
        on=ON_3510,
    ),
    form(
        c_calls.matrix_into_l1,
        *(*U32.each("m_start_position k_start_position"), *U16.each("dst_stride m_step k_step")),
        *(U8("decomp_mode"), _CACHE_MODES[0]),
        on=ON_3510,
    ),
)
# Only the pointers' types tell this from the copy of blocks, so Python cannot ask for it.
_FRACTALS_INTO_L1 = _fractals("base_idx").but(
    types=Types("", "b16 f16 f32 i32 u32 i8 u8"), python=False
)
c_api(
    "asc_copy_gm2l1",
    (_after(pointers("gm2l1"), each) for each in _INTO_L1),
    _after(pointers("gm2l1", (T, T)), _FRACTALS_INTO_L1),
    synced=True,
    effect="copy",
    core="cube",
)
_typed_copy("gm2l1_align", *PADDED_WITH_STRIDES, on=ON_3510)


def _into_nz(*, by_columns: bool) -> list[Form]:
    lower = partial(c_calls.into_nz, by_columns=by_columns)
    rest = U16("n_value"), U32("d_value"), U64("loop4_src_stride"), BOOL("smallc0_en")
    return [form(lower, U64("loop1_src_stride"), mode, *rest, on=ON_3510) for mode in _CACHE_MODES]


_ND = U16.each("""nd_num n_value d_value src_nd_matrix_stride src_d_value dst_nz_c0_stride
    dst_nz_n_stride dst_nz_matrix_stride""")
_FROM_ND = _spread(nz.nd_to_nz, Nd2NzParams, *_ND, on=ON_2201)
_typed_copy("gm2l1_nd2nz", _FROM_ND, *_into_nz(by_columns=False))
_typed_copy("gm2l1_dn2nz", *_into_nz(by_columns=True))

_copy("l12gm", BLOCKS_WITH_GAPS, on=ON_2201)
_copy("l12ub", form(c_calls.into_ub, I8("sub_blockid"), *GAPS), on=ON_3510, direct=True)
_copy("l12fb", FIRST_BLOCKS, form(c_calls.into_table, *GAPS))


def _to_address(space: Space, copy: Form, unit: int = 1) -> Form:
    """Some memories have no pointer type: a destination in them is a number."""

    def placed(kernel: Issuer, dst: int, src: Tensor, **rest: int) -> None:
        place = whole_memory(kernel, space, c_calls.offset_in(dst, unit), src.dtype)
        copy.lower(kernel, dst=place, src=src, **rest)

    return form(placed, U64("dst"), pointer("src", T, Space.L1), *copy.parameters)


_BIASES = FIRST_BLOCKS, form(c_calls.into_table, U16("conv_control"), *GAPS)
c_api(
    "asc_copy_l12bt",
    (_to_address(Space.BIAS, each) for each in _BIASES),
    (_after(pointers("l12bt"), each).but(cpp=False) for each in _BIASES),
    synced=True,
    core="cube",
)

_STRIDES = U16("src_stride"), U16("dst_stride")
_SCALES = _spread(
    loads.load_scales,
    structs.LoadData2DMxParams,
    *(*U16.each("x_start_pos y_start_pos"), *U8.each("x_step y_step"), *_STRIDES),
)
_IMAGE = _spread(
    partial(images.unfold, with_stride=True),
    structs.LoadData3DParamsV2,
    *U16.each("k_extension m_extension k_start_pt m_start_pt"),
    *U8.each("stride_w stride_h filter_w filter_h dilation_filter_w dilation_filter_h"),
    *BOOL.each("filter_size_w filter_size_h transpose f_matrix_ctrl"),
    U16("channel_size"),
)
_SERIES = U16("index_id"), U8("repeat"), U16("src_stride"), U16("dst_gap")
_SQUARES = _spread(
    partial(loads.load_squares, obeys_addr_mode=True),
    structs.LoadData2dTransposeParams,
    *(*_SERIES, BOOL("enable_addr_decrement"), U16("dst_frac_gap")),
    on=ON_2201,
)
_SQUARES_BY_FRACTALS = _spread(
    loads.load_squares_by_fractals,
    structs.LoadData2dTransposeParamsV2,
    *(*_SERIES, U16("dst_frac_gap"), U16("src_frac_gap")),
    on=ON_3510,
)


def _matrix(*, transposed: bool) -> Form:
    kind = partial(structs.LoadData2DParamsV2, if_transpose=transposed)
    corner, steps = U16.each("m_start_position k_start_position"), U8.each("m_step k_step")
    strides = I16("src_stride"), U16("dst_stride")
    return _spread(loads.load_matrix, kind, *corner, *steps, *strides, on=ON_3510)


for _operand, _scales in (("l0a", Space.L0A_MX), ("l0b", Space.L0B_MX)):
    _typed_copy(f"gm2{_operand}", _fractals("base_idx"))
    _typed_copy(f"l12{_operand}", _fractals("start_index"), _matrix(transposed=False), _IMAGE)
    _typed_copy(f"l12{_operand}_transpose", _matrix(transposed=True))
    _mx = _to_address(_scales, _SCALES, 16)
    c_api(f"asc_copy_l12{_operand}_mx", _mx, synced=True, on=ON_3510, core="cube")
_typed_copy("l12l0a_trans", _SQUARES)
_typed_copy("l12l0b_trans", _SQUARES, _SQUARES_BY_FRACTALS)
_INDEXED = pointer("index", U, Space.L1), U16("start_index"), U8("repeat")
_typed_copy("l12l0b_sparse", form(c_calls.sparse_fractals, *_INDEXED), on=ON_2201, direct=True)

_PATTERNS = (U32, UINT32), (HALF, FLOAT16), (Number("bfloat16_t", BFLOAT16), BFLOAT16)
_EXTENT = structure("config", c_calls.FillConfig, "asc_fill_value_config").by_reference
for _space in (Space.L1, Space.L0A, Space.L0B):
    _dst = pointer("dst", T, _space)
    c_api(
        f"asc_fill_{_space.name.lower()}",
        (
            form(
                partial(c_calls.fill, pattern=pattern),
                *(_dst, number("value"), _EXTENT),
                python=number is U32,
            )
            for number, pattern in _PATTERNS
        ),
        form(c_calls.fill, _dst, HALF("value"), _EXTENT, cpp=False),
        synced=True,
        core="cube",
    )


def _unit_flags(name: str) -> tuple[Parameter, Parameter]:
    """As a number, and as its newer enumeration."""
    return U8(name), choice(name, None, "asc_unit_flag_mode")


def _matrices(c: str, a: str, b: str) -> tuple[Parameter, ...]:
    return pointer(c, R, Space.L0C), pointer(a, T, Space.L0A), pointer(b, U, Space.L0B)


_MATRICES = _matrices("c_matrix", "a_matrix", "b_matrix")
_SIZES = U16.each("left_height n_dim right_width")
_START = BOOL.each("c_matrix_source c_matrix_init_val")
_UNIT_FLAGS = _unit_flags("unit_flag")


def _products(lower: Lowering, switch: Parameter, on: Archs) -> list[Form]:
    return [
        *(form(lower, *_MATRICES, *_SIZES, flag, switch, *_START, on=on) for flag in _UNIT_FLAGS),
        form(lower, *_MATRICES, U64("bias"), *_SIZES, _UNIT_FLAGS[1], switch, on=on),
    ]


def _products_on_2201(lower: Lowering) -> list[Form]:
    offsets = [each.ignored for each in U8.each("feat_offset smask_offset")]
    aligned, weights = BOOL("k_direction_align"), BOOL("is_weight_offset").ignored
    return _products(lower, aligned, ON_2201) + [
        form(lower, *_MATRICES, *_SIZES, *offsets, flag, aligned, weights, *_START, on=ON_2201)
        for flag in _UNIT_FLAGS
    ]


_products_on_3510 = partial(_products, switch=BOOL("disable_gemv"), on=ON_3510)
_product = partial(c_api, synced=True, core="cube")
_PLAIN = _products_on_2201(c_calls.product), _products_on_3510(c_calls.product)
_product("asc_mmad", *_PLAIN, types=PRODUCTS)
_MX = _products_on_3510(partial(c_calls.product, variant="mx"))
_product("asc_mmad_mx", _MX, types=MX_PRODUCTS, direct=True)
_NIBBLES = Types("", "i4>i32 i8>i32 u8>i32")
"""NumPy has no int4, so bytes stand for pairs."""
_product("asc_mmad_s4", _products_on_2201(c_calls.int4_product), types=_NIBBLES)
_SPARSE = *_matrices("c", "a", "b"), *U16.each("m k n")
_product(
    "asc_mmad_sparse",
    (form(c_calls.sparse_product, *_SPARSE, flag, *_START) for flag in _UNIT_FLAGS),
    types=SPARSE_PRODUCTS,
    direct=True,
)


def _result(*modes: Parameter, **options: Any) -> Form:
    sizes = U16("n_size"), U16("m_size"), U32("dst_stride"), U16("src_stride")
    return form(c_calls.result, *sizes, *modes, **options)


_FLAG, _NAMED_FLAG = _unit_flags("unit_flag_mode")
_LAYOUT, _BY_COLUMNS = BOOL.each("channel_split nz2nd_en"), BOOL("nz2dn_en")
_PRE = _FLAG, U64("quant_pre"), U8("relu_pre"), *_LAYOUT
_NAMED_PRE = (
    *(_NAMED_FLAG, choice("quant_pre", None, "asc_quant_mode")),
    *(choice("relu_pre", None, "asc_relu_pre_mode"), *_LAYOUT),
)
_POST = U64("quant_post"), U8("relu_post"), BOOL("clip_relu_post"), U8("eltwise_op")
_POST_AND_MORE = *_POST, *BOOL.each("eltwise_antq_en c0_pad_en")
_STAGES = U8("clip_relu_pre"), *_PRE, *(each.unsupported for each in _POST_AND_MORE)
_ALL_STAGES = *_STAGES, BOOL("broadcast_en").unsupported, _BY_COLUMNS
_NAMED_STAGES = *_NAMED_PRE, _BY_COLUMNS, BOOL("clip_relu_pre")
_CACHE, _NAMED_CACHE = cache_modes("store", "l2_cache_ctl")
_ON_2201 = _result(*_PRE, on=ON_2201), _result(*_NAMED_PRE, on=ON_2201)
_CACHED = _result(_CACHE, *_ALL_STAGES)
_copy("l0c2gm", *_ON_2201, _CACHED, _result(_NAMED_CACHE, *_NAMED_STAGES), on=ON_3510)
_copy("l0c2l1", *_ON_2201, _CACHED, _result(*_STAGES), _result(*_NAMED_STAGES), on=ON_3510)
_copy(
    "l0c2ub",
    _result(U8("dual_dst_ctl"), BOOL("sub_blockid"), *_ALL_STAGES),
    _result(I8("sub_blockid"), choice("dual_dst_ctl", None, "asc_dual_dst_mode"), *_NAMED_STAGES),
    on=ON_3510,
)


def _register(name: str, union: str = "") -> Form:
    """Takes the register whole: as a number, or in a union of its fields."""

    def write(kernel: Issuer, config: int) -> None:
        set_cube_registers(kernel, **{name: config & ALL_ONES})

    return form(write, choice("config", None, f"{union}&") if union else U64("config"))


_NZ_LAYOUT = U16.each("matrix_num dst_nz_n_stride dst_nz_c0_stride dst_nz_matrix_stride")
_BY_FIELDS = form(c_calls.set_nz_layout, *_NZ_LAYOUT)
c_api("asc_set_gm2l1_nz_para", _register("nz_layout"), _BY_FIELDS, on=ON_3510)
_PAD = form(partial(padded.set_pad_value, dtype=UINT32), U32("padding_value"))
c_api("asc_set_gm2l1_pad", _PAD, on=ON_3510)

c_api("asc_set_l13d_fmatrix", _register("fmatrix", "asc_l13d_fmatrix_config"))
c_api("asc_set_l13d_fmatrix_b", _register("fmatrix_b", "asc_l13d_fmatrix_config"))
c_api("asc_set_l13d_rpt", _register("load3d_repeat", "asc_load3d_v2_config"))
c_api("asc_set_l13d_size", form(images.set_load_data_boundary, U64("boundary")), on=ON_2201)
c_api(
    "asc_set_l13d_padding",
    (
        form(
            partial(images.set_load_data_padding_value, dtype=dtype),
            number("pad_value"),
            python=number in (U64, HALF),
        )
        for number, dtype in ((U64, UINT64), (HALF, FLOAT16), (I16, INT16), (U16, UINT16))
    ),
)

_MODES = U64("relu_pre").ignored, U64("quant_pre"), BOOL("enable_unit_flag")
c_api("asc_set_l0c2gm_config", form(c_calls.point_at_parameters, *_MODES))
c_api("asc_set_l0c_copy_prequant", form(fixpipe.set_fix_pipe_pre_quant_flag, U64("config")))
for _name, _narrow, _wide in (
    ("l0c2gm_nz2nd", U64, U64),
    ("l0c_copy_params", U16, U16),
    ("l0c_copy_nz_para", U16, U32),
):
    _series = *_narrow.each("nd_num src_nd_stride"), _wide("dst_nd_stride")
    c_api(f"asc_set_{_name}", form(fixpipe.set_fixpipe_nz2nd_flag, *_series))

for _name, _value in (("enable_hf32", True), ("disable_hf32", False), ("set_fp32_mode", False)):
    c_api(f"asc_{_name}", form(partial(mmad.set_hf32_mode, hf32_mode=_value)))
for _name, _value in (("enable_hif8", True), ("disable_hif8", False), ("enable_fp8", False)):
    c_api(f"asc_{_name}", form(partial(set_cube_registers, hifloat8=int(_value))), on=ON_3510)
for _name, _value in (("m", False), ("n", True)):
    _direction = form(partial(mmad.set_mm_layout_transform, mm_layout_mode=_value))
    c_api(f"asc_set_mmad_direction_{_name}", _direction)
c_api("asc_enable_hf32_trans", form(mmad.set_hf32_trans_mode, U32("trans_mode")))
c_api(
    "asc_set_hf32_round_mode",
    form(
        lambda kernel, hf32_round_mode: mmad.set_hf32_trans_mode(kernel, not hf32_round_mode),
        choice("hf32_round_mode", None, "asc_hf32_round_mode"),
    ),
)
