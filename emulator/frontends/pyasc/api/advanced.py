"""The structs of `asc.adv`. Its calls are declared in the library, apart from Matmul."""

from __future__ import annotations

from enum import IntEnum

from emulator.frontends.pyasc import tilings
from emulator.frontends.pyasc.calls import params
from emulator.frontends.pyasc.namespaces import named
from emulator.library.structure import Structure

SoftmaxMode = IntEnum("SoftmaxMode", "SOFTMAX_NORMAL SOFTMAX_OUTPUT_WITHOUT_BRC", start=0)


class QuantConfig(Structure):
    calc_count: int = 0
    offset_count: int = 0
    scale_count: int = 0
    work_local_size: int = 0


class SoftMaxShapeInfo(Structure):
    src_m: int = 0
    src_k: int = 0
    ori_src_m: int = 0
    ori_src_k: int = 0


class SoftmaxConfig(Structure):
    check_tiling: bool = True
    src_m: int = 0
    src_k: int = 0
    mode: int = SoftmaxMode.SOFTMAX_NORMAL


EXPORTS = {
    "asc": {"SoftmaxMode": SoftmaxMode},
    "asc.adv": {
        **{kind.__name__: params(kind) for kind in (QuantConfig, SoftMaxShapeInfo, SoftmaxConfig)},
        **named(tilings, "MatmulApiStaticTiling RmsNormTiling SoftmaxTiling TCubeTiling"),
    },
}
