"""The cube's basic calls. A vector core passes over the setters, so they need no kind of core."""

from __future__ import annotations

from functools import partial

from emulator.isa.overlap import Overlap
from emulator.library import aipp
from emulator.library.api.whole_tensors import FILL_GM
from emulator.library.cube import fixpipe, images, loads, mmad
from emulator.library.cube import params as structs
from emulator.library.forms.declaring import Form, Lowering, api, form
from emulator.library.forms.parameters import (
    BOOL,
    U8,
    U16,
    U32,
    U64,
    Parameter,
    R,
    T,
    U,
    V,
    array,
    choice,
    dtype_of,
    in_gm,
    local,
    scalar,
    structure,
)
from emulator.library.forms.types import BEFORE_3510, EVERYWHERE, ON_3510, Types
from emulator.machine.profiles import Space


def _params(kind: type, arguments: str = "", name: str = "params") -> Parameter:
    return structure(name, kind, kind.__name__ + arguments).by_reference


def _load(lower: Lowering, kind: type, src: Parameter | None = None) -> Form:
    return form(lower, _DST, src or _SRC, _params(kind), templates=(T,))


_DST, _SRC, _LIKE_T = local("dst"), local("src"), "class U = T"
_RESETS = _params(structs.IsResetLoad3dConfig, name="config").optional(
    structs.IsResetLoad3dConfig(), "IS_RESER_LOAD3D_DEFAULT_CONFIG"
)
_IMAGE = form(
    images.load_image,
    *(_DST, _SRC, _params(structs.LoadData3DParamsV2, "<U>")),
    templates=(T, _RESETS, _LIKE_T),
)
_WITH_SCALES = form(
    loads.load_data_mx,
    *(local("dst", U), _SRC, local("src_mx", "fp8_e8m0_t"), _params(structs.LoadData2DParamsV2)),
    _params(structs.LoadData2DMxParams, name="mx_params"),
    templates=(T, _LIKE_T),
    on=ON_3510,
    direct=True,
)
_SOURCES = _SRC, in_gm("src")
api(
    "LoadData",
    (_load(loads.load_fractals, structs.LoadData2DParams, src) for src in _SOURCES),
    (_load(loads.load_matrix, structs.LoadData2DParamsV2, src).but(on=ON_3510) for src in _SOURCES),
    _IMAGE,
    _load(images.load_image_pro, structs.LoadData3DParamsV2Pro),
    _WITH_SCALES,
    py=True,
    core="cube",
)
api("LoadDataMx", _WITH_SCALES, py=True, cpp=False, core="cube")
_STRIDED = _IMAGE.but(lower=partial(images.load_image, with_stride=True))
api("LoadDataWithStride", _STRIDED, py=True, on=ON_3510, core="cube")
api(
    "LoadDataWithTranspose",
    _load(loads.load_squares, structs.LoadData2dTransposeParams),
    _load(loads.load_squares_by_fractals, structs.LoadData2dTransposeParamsV2).but(on=ON_3510),
    overlap=Overlap.WRITES_APART,
    py=True,
    core="cube",
)
_SPARSE_LOAD = form(
    loads.load_data_with_sparse,
    *(local("dst", T, Space.L0B), local("src", T, Space.L1), local("idx", U, Space.L1)),
    _params(structs.LoadData2DParams, name="load_data_params"),
    templates=("class T = int8_t", "class U = uint8_t"),
)
api("LoadDataWithSparse", _SPARSE_LOAD, py=True, on=BEFORE_3510, core="cube", direct=True)

_CONSTANT = _params(structs.InitConstValueParams, "<U>", "init_const_value_params")
_FILL = form(loads.init_const_value, _DST, _CONSTANT, templates=(T, _LIKE_T), core="cube")
api("Fill", _FILL, FILL_GM)
api("InitConstValue", _FILL, py=True)

_MAP = U16("l1_h"), U16("l1_w"), array(U8("pad_list"), 4, const=True)
_SIDE = choice("fmatrix_mode", structs.FmatrixMode)
_LEFT = _SIDE.optional(structs.FmatrixMode.FMATRIX_LEFT)
_FMATRIX = form(images.set_fmatrix, *_MAP, _SIDE.by_reference, python=(*_MAP, _LEFT))
api("SetFmatrix", _FMATRIX, py=True)
_PAD_VALUE = scalar("pad_value", deduces=True)
_PADDING = form(images.set_load_data_padding_value, _PAD_VALUE, templates=(dtype_of(),))
api("SetLoadDataPaddingValue", _PADDING, py=True)
_BOUNDARY = form(images.set_load_data_boundary, U32("boundary"))
api("SetLoadDataBoundary", _BOUNDARY, py=True, on=BEFORE_3510)
_REPEAT = form(images.set_load_data_repeat, _params(structs.LoadDataRepeatParam, name="param"))
api("SetLoadDataRepeat", _REPEAT, py=True)
api("SetLoadDataRepeatWithStride", _REPEAT, on=ON_3510)

_USUAL, _FLOAT8 = "f16>f32 b16>f32 f32 i8>i32", "e4m3>f32 e5m2>f32"
PRODUCTS = Types(f"{_USUAL} {_FLOAT8} hif8>f32", *[f"{_USUAL} i4>i32"] * 4)
"""The left matrix and the result. The right matrix has the left one's kind of type."""
MX_PRODUCTS = Types(f"{_FLOAT8} e2m1>f32 e1m2>f32")
SPARSE_PRODUCTS = Types("", *["i8>i32"] * 4)

_RESULT, _FM = local("dst", R, Space.L0C), local("fm", T, Space.L0A)
_FILTER, _SIZES = local("filter", U, Space.L0B), _params(structs.MmadParams)


def _products(lower: Lowering) -> list[Form]:
    return [
        form(lower, _RESULT, _FM, _FILTER, _SIZES, templates=(R, T, U)),
        form(lower, _RESULT, _FM, _FILTER, local("bias", V), _SIZES, templates=(R, T, U, V)),
    ]


api("Mmad", _products(mmad.mmad), py=True, types=PRODUCTS, core="cube")
_MX = _products(partial(mmad.mmad, variant="mx"))
api("MmadMx", _MX, py=True, types=MX_PRODUCTS, core="cube", direct=True)
_SPARSE = form(
    mmad.mmad_with_sparse,
    *(_RESULT, _FM, local("filter", T, Space.L0B), _SIZES.named("mmad_params")),
    templates=("class R = int32_t", "class T = int8_t"),
)
api("MmadWithSparse", _SPARSE, py=True, types=SPARSE_PRODUCTS, core="cube", direct=True)


def _switch(lower: Lowering, name: str, enumeration: str) -> list[Form]:
    """As a flag, and as an enumeration whose first member stands for true."""
    mode = choice("mode", None, enumeration)
    by_name = form(lambda kernel, mode: lower(kernel, mode == 0), mode, python=False)
    return [form(lower, BOOL(name)), by_name]


api("SetHF32Mode", _switch(mmad.set_hf32_mode, "hf32_mode", "HF32Mode"), py="set_hf32_mode")
_TIES = _switch(mmad.set_hf32_trans_mode, "trans_mode", "HF32TransMode")
api("SetHF32TransMode", _TIES, py="set_hf32_trans_mode")
api("SetMMLayoutTransform", form(mmad.set_mm_layout_transform, BOOL("mm_layout_mode")), py=True)
api("SetMMRowMajor", form(partial(mmad.set_mm_layout_transform, mm_layout_mode=True)))
api("SetMMColumnMajor", form(partial(mmad.set_mm_layout_transform, mm_layout_mode=False)))

_LAYOUT = _params(structs.FixpipeConfig, name="config").optional(
    structs.FixpipeConfig(), "CFG_ROW_MAJOR"
)
api(
    "Fixpipe",
    (
        form(lower, dst, local("src", U, Space.L0C), *workspace, params, on=on)
        for lower, params, on in (
            (fixpipe.fixpipe_v220, _params(structs.FixpipeParamsV220), EVERYWHERE),
            (
                fixpipe.fixpipe_3510,
                _params(structs.FixpipeParamsArch3510, "<config.format>"),
                ON_3510,
            ),
        )
        for dst in (in_gm("dst"), _DST)
        for workspace in ((), (local("cbuf_workspace", U64, Space.L1),))
    ),
    py=True,
    templates=(T, U, _LAYOUT),
    overlap=Overlap.WRITES_APART,
    core="cube",
)
_SCALES, _CLEARS = local("quant_pre"), BOOL("is_unit_flag", False)
_RELU = BOOL("set_relu", False).unsupported
api(
    "SetFixPipeConfig",
    form(fixpipe.set_fix_pipe_config, _SCALES, _CLEARS, templates=(T, _RELU)),
    # ReLU parameters matter only to a mode that is refused where it is used.
    form(fixpipe.set_fix_pipe_config, local("relu_pre").ignored, _SCALES, _CLEARS, templates=(T,)),
    py=True,
    direct=True,
)
_SERIES = U16.each("nd_num src_nd_stride")
api(
    "SetFixpipeNz2ndFlag",
    form(fixpipe.set_fixpipe_nz2nd_flag, *_SERIES, U16("dst_nd_stride"), on=BEFORE_3510),
    form(fixpipe.set_fixpipe_nz2nd_flag, *_SERIES, U32("dst_nd_stride"), on=ON_3510),
    py="set_fixpipe_nz2nd_flag",
)
_PRE_QUANT = form(fixpipe.set_fix_pipe_pre_quant_flag, U64("config"))
api("SetFixpipePreQuantFlag", _PRE_QUANT, py="set_fix_pipe_pre_quant_flag")

_IMAGES = local("src0", T, Space.GM), local("src1", T, Space.GM).ignored
_SETUP = choice("input_format", aipp.AippInputFormat), structure("config", aipp.AippParams)
api(
    "SetAippFunctions",
    (form(aipp.set_aipp_functions, *_IMAGES[:count], *_SETUP) for count in (1, 2)),
    py=True,
    cpp=False,
    direct=True,
)
