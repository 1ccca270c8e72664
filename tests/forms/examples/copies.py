from emulator.library.copies import arrays, params
from emulator.library.cube.params import DataCopyCO12DstParams
from emulator.library.tensor import ShapeInfo
from emulator.machine.dtypes import dtype_named
from emulator.machine.profiles import Space
from tests.forms.cases import Spelled

ARRAY = Spelled(
    "NdDmaParams<float, 2>{{{1, 16}, {1, 16}, {16, 4}, {0, 0}, {0, 0}}, 0}",
    params.NdDmaParams(params.NdDmaLoopInfo([1, 16], [1, 16], [16, 4], [0, 0], [0, 0])),
)
STRUCTURES = [
    params.DataCopyParams(2, 64, 1, 2),
    params.DataCopyExtParams(3, 40, 8, 1),
    params.DataCopyPadParams(True, 1, 2, 0x40400000),
    params.DataCopyPadExtParams(None, True, 1, 2, 3.0),
    params.Nd2NzParams(1, 3, 10, 0, 12, 4, 1, 0),
    params.Dn2NzParams(1, 3, 10, 0, 12, 4, 1, 0),
    params.Nz2NdParamsFull(1, 4, 32, 1, 4, 32, 1),
    params.LoopModeParams(2, 3, 32, 64, 128, 256),
    params.PadCounts(*range(1, 9)),
    DataCopyCO12DstParams(16, 16, 32, 16),
    ShapeInfo(2, 2, 0, (2, 4), (2, 4)),
]
BY_KIND = {type(each): each for each in STRUCTURES} | {params.NdDmaParams: ARRAY}
FP8 = dtype_named("float8_e4m3fn")
DEDUCED = Spelled(
    "DataCopyPadExtParams{true, 1, 2, fp8_e4m3fn_t{0x44}}",
    params.DataCopyPadExtParams(FP8, True, 1, 2, 3.0),
)
SLICES = [params.SliceInfo(0, 31, 8, 1, 64), params.SliceInfo(0, 2, 1, 1, 3)]
FROM_L1 = {"src": Space.L1, "cores": "mixed"}


def described(form):
    given = {each.name: BY_KIND[each.kind] for each in form.inputs if each.kind in BY_KIND}
    kinds, names = {each.kind for each in form.inputs}, {each.name for each in form.inputs}
    is_local = not any("Global" in each.cpp for each in form.inputs)
    if "sub_block_id" in names:
        return given | FROM_L1 | {"sub_block_id": 1}
    if DataCopyCO12DstParams in kinds and is_local:
        narrowing = DataCopyCO12DstParams(16, 16, 32, 16, 1)
        types = {"T": "float16", "U": "float32", "intri_params": narrowing}
        return types | {"dst": Space.L1, "src": Space.L0C, "cores": "cube"}
    if DataCopyCO12DstParams in kinds:
        return given | {"src": Space.L0C, "cores": "cube"}
    if kinds & {params.Nd2NzParams, params.Dn2NzParams}:
        given |= {"dst": Space.L1, "cores": "mixed", "arch": "dav-3510"}
    if form.cpp and params.DataCopyPadExtParams in kinds:
        given |= {"T": FP8.name, "pad_params": DEDUCED}
    if "nd2nz_params" in names:
        given["data_copy_params"] = type(given["data_copy_params"])(3, 40, 0, 8)
    return given


def strides_of_rows(kernel):
    arrays.set_strides(kernel, 1, 1, level=0)
    arrays.set_strides(kernel, 16, 16, level=1)


EXAMPLES = {
    r"DataCopy\w*|SetLoopModePara|asc_set_ndim_pad_count|DumpTensor": described,
    "DataCopy": {"slice_list1": SLICES, "slice_list2": SLICES, "dim_value": 2, "dim": 2},
    r"asc_copy_(gm2ub|ub2gm|ub2ub|ub2l1)(_align)?": {
        "size": 256,
        "n_burst": 2,
        "len_burst": 32,
        "src_gap": 1,
        "dst_gap": 2,
        "src_stride": 64,
        "dst_stride": 96,
        "left_padding_num": 0,
        "right_padding_num": 2,
    },
    r"asc_set_(gm2ub|ub2gm)_loop\d_stride": {"src_stride": 64, "dst_stride": 96},
    "asc_ndim_copy_gm2ub": {
        "loop0_size": 16,
        "loop1_size": 4,
        "loop0_lp_count": 0,
        "loop0_rp_count": 0,
        "before": strides_of_rows,
    },
    "SetPadValue": {"T": FP8.name, "padding_value": Spelled("fp8_e4m3fn_t{0x44}", 3.0)},
    "InitOutput": {"size": 64},
}
