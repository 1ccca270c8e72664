from types import SimpleNamespace

import numpy as np

from tests.forms.cases import Spelled


def record(cpp, **fields):
    assignments = "".join(f"made.{name} = {value}; " for name, value in fields.items())
    return Spelled(f"[] {{ {cpp} made{{}}; {assignments}return made; }}()", fields)


def structs_of(form):
    """Each struct that the form takes, with the fields listed for its C++ name."""
    names = {p.name: p.cpp[6:-1] for p in form.parameters if p.kind is object}
    names.pop("config", None)
    return {name: record(cpp, **FIELDS.get(cpp, {})) for name, cpp in names.items()}


ROWS = {"srcM": 2, "srcK": 512, "oriSrcM": 2, "oriSrcK": 512}
BSH = {"bLength": 1, "sLength": 2, "hLength": 16, "originalHLength": 12}
SUMS = {"outter": 2, "inner": 32, "n": 20}
_BY_NAMES = {
    "SoftMaxTiling LogSoftMaxTiling": {"srcM": 2, "srcK": 32},
    "SoftMaxShapeInfo": {"srcM": 2, "srcK": 32, "oriSrcM": 2, "oriSrcK": 30},
    "SoftMaxParams": {**ROWS, "loopCnt": 1, "splitMeanCnt": 8, "alpha": 0.9375},
    "RmsNormTiling": {**BSH, "reciprocalOfHLength": 0.125},
    "LayerNormTiling DeepNormTiling": {**BSH, "lastDimValueBack": 0.125},
    "LayerNormGradTiling LayerNormGradBetaTiling": BSH,
    "LayerNormPara NormalizePara": {"aLength": 2, "rLength": 12, "rLengthWithPadding": 16},
    "BatchNormTiling": {"originalBLength": 3, "meanVarSize": 16, "firstDimValueBack": 0.25},
    "GroupNormTiling": {"n": 1, "g": 2, "d": 2, "hw": 9, "hwAlignSize": 16, "factor": 0.0625},
    "WelfordUpdateParam": {"abLength": 16, "abComputeLength": 12, "nRec": 0.5},
    "WelfordFinalizePara": {"rnLength": 2, "abLength": 16, "abRec": 0.0625, "rRec": 0.03125},
    "SumParams MeanParams TopKInfo": SUMS,
    "CumSumInfo": {"outter": 2, "inner": 16},
    "DropOutShapeInfo SelectWithBytesMaskShapeInfo": {
        "firstAxis": 2,
        "srcLastAxis": 16,
        "maskLastAxis": 32,
    },
    "PhiloxRandomParams": {"stride": 8, "row": 2, "column": 4},
    "PadParams": {"leftPad": 1, "rightPad": 1, "padValue": 7},
    "PadTiling": {"srcHeight": 8, "srcWidth": 14},
    "UnPadParams": {"rightPad": 2},
    "UnPadTiling": {"srcHeight": 8, "srcWidth": 16},
    "ConfusionTransposeTiling": {"param1": 16, "param2": 32},
    "DequantParams": {"m": 2, "n": 16, "calCount": 12},
    **{f"{name}Params": {"m": 2, "n": 32} for name in ("Quantize", "Dequantize", "AntiQuantize")},
    **{f"Ascend{name}Param": {"m": 2, "n": 32} for name in ("Quant", "DeQuant", "AntiQuant")},
}
FIELDS = {name: fields for names, fields in _BY_NAMES.items() for name in names.split()}

EXAMPLES = {
    ".*": structs_of,
    "Reduce(Sum|Max|Min|Mean|Prod|Any|All)": {"src_shape": [3, 16]},
    "Broad[cC]ast": {"dim": 2, "axis": 1, "dst_shape": [3, 10], "src_shape": [3, 1]},
    "PhiloxRandom": {"key": [1, 2], "counter": [3, 4, 5, 6]},
    "(Confusion)?Transpose": {"transpose_type": 7},
    "SoftmaxFlashV2": lambda form: (
        {"config": Spelled("without_broadcast", {"mode": 1})}
        if any(each.name == "out_reduce_max" for each in form.parameters)
        else {}
    ),
    "Lgamma": {"T": "float32"},
    "AscendDequant|SoftmaxFlashV3": {
        "U": "float32",
        "temp_buffer": np.zeros(12288),
    },
    "AntiQuantize": {"V": "float32", "W": "float32"},
    "DropOut": {"keep_prob": 0.5},
    ".*Norm(Grad)?|Normalize": {"epsilon": 0.5, "alpha": 2.0},
    "(Anti)?Quantize|Dequantize|Ascend.*[qQ]uant": {"scale": 2.0, "offset": 1.0},
    "WelfordUpdate": {"U": "float32"},
    "Ascend(Quant|Dequant|AntiQuant)": {"scale_count": 32, "offset_count": 32, "k": 128},
    "AscendAntiQuant": {"T": "int8", "U": "float16"},
    "Concat": {"dst": Spelled("", SimpleNamespace(point_at=lambda *place: None))},
}
