from functools import partial

from emulator.library.aipp import AippInputFormat
from emulator.library.cube import params as p
from emulator.library.cube.c_calls import FillConfig
from emulator.library.cube.common import set_cube_registers
from emulator.machine.profiles import Space
from tests.forms.cases import Spelled

IMAGE = p.LoadData3DParamsV2((1, 0, 2, 0), 4, 5, 16, 32, 16, filter_w=2, pad_value=3)
STRUCTURES = [
    p.LoadData2DParams(1, 2, 3, 0, 1),
    p.LoadData2DParamsV2(1, 0, 2, 1, 3, 4),
    p.LoadData2DMxParams(1, 0, 2, 1, 3, 4),
    p.LoadData2dTransposeParams(1, 2, 1, 2, 0),
    p.LoadData2dTransposeParamsV2(1, 2, 3, 2, 0, 1),
    IMAGE,
    p.LoadData3DParamsV2Pro(16, ext_config=16 << 16 | 16),
    p.InitConstValueParams(2, 3, 1, 5),
    p.LoadDataRepeatParam(2, 3, 1, 4),
    p.MmadParams(16, 32, 64, cmatrix_init_val=False),
    p.FixpipeParamsV220(32, 16, 16, 48, relu_en=True),
    p.FixpipeParamsArch3510(32, 16, 16, 48, params=p.Nz2NdParams(1, 2, 3)),
    FillConfig(2, 3, 1),
]
REGISTERS = {"fmatrix": 4 << 16 | 5, "nz_layout": 1 | 1 << 16 | 16 << 32, "fixpipe_matrices": 1}
ON_CUBE = {"cores": "cube", "before": partial(set_cube_registers, **REGISTERS)}


def structures(form):
    by_kind = {type(each): each for each in STRUCTURES}
    return {each.name: by_kind[each.kind] for each in form.inputs if each.kind in by_kind} | ON_CUBE


def load(form):
    src = next(each for each in form.inputs if each.name == "src")
    places = {"dst": Space.L1} if "Global" in src.cpp else {"dst": Space.L0B, "src": Space.L1}
    return places | {"src_mx": Space.L1, "T": "float16"}


def fixpipe(form):
    config = {"config": Spelled("CFG_ROW_MAJOR", p.FixpipeConfig())}
    if "Global" in form.inputs[0].cpp:
        return config
    params = next(each for each in form.inputs if each.name == "params")
    if params.kind is not p.FixpipeParamsV220:
        return config | {"dst": Space.L1}
    # Into its L1, dav-2201 writes only NZ, and only with a conversion.
    return {
        "config": Spelled("CFG_NZ", p.FixpipeConfig(p.CO2Layout.NZ)),
        "params": p.FixpipeParamsV220(32, 16, 16, 48, quant_pre=p.QuantModes.F322F16),
        "dst": Space.L1,
        "T": "float16",
        "U": "float32",
    }


def product(form):
    has_address = any(each.name == "bias" and each.holds == "integer" for each in form.inputs)
    sizes = {"left_height": 16, "n_dim": 64, "right_width": 32, "m": 16, "k": 64, "n": 32}
    modes = {"unit_flag": 0, "c_matrix_init_val": 0, "c_matrix_source": 0}
    return sizes | modes | {"bias": 64 if has_address else Space.BIAS}


def union(form):
    return {"config": Spelled(f"{form.inputs[0].cpp[:-1]}{{0x10203}}", 0x10203)}


def fractional(form):
    return {each.name: 2.5 for each in form.inputs if each.holds == "number"}


ZERO = "unit_flag_mode quant_pre channel_split nz2dn_en clip_relu_pre dual_dst_ctl"
EXAMPLES = {
    "LoadData.*|Fill|InitConstValue|Mmad.*|Fixpipe|Set(LoadData|Fmatrix|HF32|MM|Fix[pP]ipe|Aipp).*"
    "|asc_(copy_(gm2l[01]|l12|l0c2)|mmad|fill_|set_(gm2l1|l13d|l0c|mmad|hf32|fp32)).*"
    "|asc_(en|dis)able_(hf32|hif8|fp8).*": structures,
    "LoadData.*": load,
    "LoadDataWithSparse|asc_copy_l12l0b_sparse": {"T": "int8", "U": "uint8"},
    "Fill|InitConstValue": lambda form: (
        {"dst": Space.L1} if form.core == "cube" else {"cores": "vector"}
    ),
    "SetFmatrix": {"l1_h": 4, "l1_w": 5, "pad_list": [1, 2, 3, 4]},
    "Mmad.*|asc_mmad.*": product,
    "Mmad|asc_mmad": {"T": "float16", "R": "float32", "V": "float32"},
    "MmadMx": {"V": "float32"},
    "Fixpipe": fixpipe,
    "SetFixPipeConfig": {"relu_pre": Space.FIXBUF, "quant_pre": Space.FIXBUF, "T": "uint64"},
    "SetAippFunctions": {"input_format": AippInputFormat.RGB888_U8},
    "asc_copy_(gm2l[01]|l12|l0c2).*": {"size": 256, "n_burst": 1, "len_burst": 2},
    "asc_copy_gm2l1": {"m_step": 0},
    "asc_copy_gm2l1_align": {"len_burst": 64, "left_padding_num": 0, "right_padding_num": 0},
    "asc_copy_gm2l1_..2nz": {"loop1_src_stride": 64, "loop4_src_stride": 0, "smallc0_en": 0}
    | {"n_value": 8, "d_value": 16, "src_d_value": 24, "dst_nz_c0_stride": 16},
    "asc_copy_l12l0.(_transpose|_trans)?": {"T": "float16", "k_start_pt": 0, "channel_size": 16}
    | {"k_extension": 16, "m_extension": 8, "k_step": 2, "enable_addr_decrement": 0}
    | dict.fromkeys(("filter_size_w", "filter_size_h", "f_matrix_ctrl"), 0),
    "asc_copy_l12bt": lambda form: {"dst": 64} if form.cpp else {},
    "asc_copy_l12l0._mx": {"dst": 64, "T": "float8_e8m0"},
    "asc_copy_l0c2.*": dict.fromkeys(ZERO.split(), 0)
    | {"n_size": 32, "m_size": 16, "dst_stride": 48, "src_stride": 16},
    "asc_copy_l(0c|1)2ub": {"cores": "mixed"},
    "asc_fill_.*|asc_set_l13d_padding": fractional,
    "asc_set_l13d_(fmatrix.*|rpt)": union,
}
