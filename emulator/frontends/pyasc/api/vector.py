"""Vector operations."""

from emulator.frontends.pyasc.calls import api, params
from emulator.library.vector import elementwise
from emulator.library.vector import params as structures

_ELEMENTWISE = """add sub mul div maximum minimum bitwise_and bitwise_or add_relu sub_relu
    add_deq_relu add_relu_cast sub_relu_cast mul_cast mul_add_dst fused_mul_add fused_mul_add_relu
    absolute relu exp ln sqrt rsqrt reciprocal bitwise_not adds muls maxs mins leaky_relu axpy
    shift_left shift_right cast duplicate copy"""
_ENUMS = "CMPMODE GatherMaskMode ReduceOrder RoundMode SelMode TransposeType"
_STRUCTURES = """BinaryRepeatParams BrcbRepeatParams CopyRepeatParams GatherMaskParams
    GatherRepeatParams MrgSort4Info TransDataTo5HDParams TransposeParamsExt UnaryRepeatParams
    VdeqInfo"""

_CALLS = [api(getattr(elementwise, name)) for name in _ELEMENTWISE.split()]

EXPORTS = {
    "asc": {
        **{call.__name__: call for call in _CALLS},
        **{name: getattr(structures, name) for name in _ENUMS.split()},
        **{name: params(getattr(structures, name)) for name in _STRUCTURES.split()},
    }
}
