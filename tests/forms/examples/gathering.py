import numpy as np

from emulator.library.vector import results, special
from emulator.library.vector.params import GatherMaskParams, VdeqInfo

REVERSED = 4 * (63 - np.arange(1024) % 64)
TABLE = VdeqInfo([2.0] * 16, [1] * 16, [True] * 16)


def set_table(kernel):
    special.set_deq_table(kernel, results.all_of_ub(kernel).at(65536), TABLE)


def pattern(form):
    is_tensor = form.parameters[2].holds == "tensor"
    return {"src1_pattern": np.full(1024, 0x55555555) if is_tensor else 1}


EXAMPLES = {
    "Gather|Scatter|asc_gather": {
        "T": "float32",
        "R": "float32",
        "src_offset": REVERSED,
        "dst_offset": REVERSED,
        "src_base": 0,
        "dst_base": 0,
    },
    "Gatherb|asc_gather_datablock|BilinearInterpolation": dict.fromkeys(
        ("offset", "src_offset", "src0_offset"), 8 * REVERSED
    ),
    "BilinearInterpolation": {"v_r_offset": 128},
    "GatherMask|asc_reduce|asc_squeeze": {
        "T": "float32",
        "R": "float32",
        "U": "uint32",
        "src1": np.full(1024, 0x55555555),
        "params": GatherMaskParams(1, 1, 8, 8),
    },
    "GatherMask": pattern,
    "CastDeq(uant)?|asc_vdeq_int162b8_.": {"before": set_table},
    "asc_deq_int162b8_.": {"before": lambda kernel: special.set_deq_scale(kernel, 2, 3, True)},
    "SetDeqScale|asc_set_deq_scale": {
        "T": "uint64",
        "vdeq_info": TABLE,
        "scale_arr": TABLE.scale,
        "offset_arr": TABLE.offset,
        "sign_mode_arr": TABLE.sign_mode,
    },
}
