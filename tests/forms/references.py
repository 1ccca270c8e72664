"""What each vector name must compute, in NumPy, by its spelling in C++ and in the C API."""

import inspect
import re

import numpy as np

from tests.forms.cases import COUNT, Place, Spelled
from tests.forms.vector_references import VECTOR_REFERENCES


def relu(values):
    return np.maximum(values, 0)


def rounded(function):
    """A cast between floats is tested on values that need no rounding mode to be close."""
    return lambda src, dst: function(src) if dst.dtype.kind in "iu" else src


def half_away(values):
    return np.trunc(values + np.copysign(0.5, values))


REFERENCES = {
    "Exp|asc_exp": lambda src: np.exp(src),
    "Ln|asc_log": lambda src: np.log(src),
    "Sqrt|asc_sqrt": lambda src: np.sqrt(src),
    "Rsqrt|asc_rsqrt": lambda src: 1 / np.sqrt(src),
    "Reciprocal|asc_rcp": lambda src: 1 / src,
    "Abs|asc_abs": lambda src: abs(src),
    "Neg": lambda src: -src,
    "Relu|asc_relu": lambda src: relu(src),
    "Not|asc_not": lambda src: ~src,
    "Copy|asc_copy": lambda src: src,
    "Duplicate": lambda scalar: scalar,
    "asc_duplicate": lambda src: src,
    "Add|asc_add": lambda src0, src1: src0 + src1,
    "Sub|asc_sub": lambda src0, src1: src0 - src1,
    "Mul|asc_mul": lambda src0, src1: src0 * src1,
    "Div|asc_div": lambda src0, src1: src0 / src1,
    "Max|asc_max": lambda src0, src1: np.maximum(src0, src1),
    "Min|asc_min": lambda src0, src1: np.minimum(src0, src1),
    "And|asc_and": lambda src0, src1: src0 & src1,
    "Or|asc_or": lambda src0, src1: src0 | src1,
    "AddRelu|asc_add_relu|AddDeqRelu": lambda src0, src1: relu(src0 + src1),
    "SubRelu|asc_sub_relu": lambda src0, src1: relu(src0 - src1),
    "AddReluCast": lambda src0, src1: np.rint(relu(src0 + src1)),
    "SubReluCast": lambda src0, src1: np.rint(relu(src0 - src1)),
    "MulCast|asc_mul_cast_half2int8": lambda src0, src1: np.rint(src0 * src1),
    "asc_mul_cast_half2uint8": lambda src0, src1: relu(np.rint(src0 * src1)),
    "MulAddDst|asc_fma": lambda dst, src0, src1: src0 * src1 + dst,
    "FusedMulAdd|asc_mul_add": lambda dst, src0, src1: src0 * dst + src1,
    "(Fused)?MulAddRelu|asc_mul_add_relu": lambda dst, src0, src1: relu(src0 * dst + src1),
    "Prelu": lambda src0, src1: np.where(src0 >= 0, src0, src0 * src1),
    "(Fused)?AbsSub": lambda src0, src1: abs(src0 - src1),
    "(Fused)?ExpSub": lambda src0, src1: np.exp(src0 - src1),
    "Mull": lambda src0, src1: src0 * src1,
    "Adds|asc_add_scalar": lambda left, right: left + right,
    "Subs|asc_sub_scalar": lambda left, right: left - right,
    "Muls|asc_mul_scalar|(Fused)?MulsCast": lambda left, right: left * right,
    "Divs": lambda left, right: left / right,
    "Maxs|asc_max_scalar": lambda left, right: np.maximum(left, right),
    "Mins|asc_min_scalar": lambda left, right: np.minimum(left, right),
    "Ands": lambda left, right: left & right,
    "Ors": lambda left, right: left | right,
    "LeakyRelu|asc_leakyrelu": lambda left, right: np.where(left >= 0, left, left * right),
    "Axpy|asc_axpy": lambda dst, left, right: dst + left * right,
    "ShiftLeft|asc_shiftleft": lambda left, right: left << right,
    "ShiftRight|asc_shiftright": lambda left, right: left >> right,
    "asc_shiftright_round": lambda left, right: (left + (1 << right - 1)) >> right,
    r"asc_(?!\w*int4)[a-z]+\d*2[a-z]+\d*(_rn|_ro)?|asc_deq_int322half": rounded(np.rint),
    r"asc_(?!\w*int4)[a-z]+\d*2[a-z]+\d*_rd": rounded(np.floor),
    r"asc_(?!\w*int4)[a-z]+\d*2[a-z]+\d*_ru": rounded(np.ceil),
    r"asc_(?!\w*int4)[a-z]+\d*2[a-z]+\d*_rz": rounded(np.trunc),
    r"asc_(?!\w*int4)[a-z]+\d*2[a-z]+\d*_rna": rounded(half_away),
    "Cast": rounded(np.floor),
    "Truncate|asc_float2float_rd": lambda src: np.floor(src),
    "asc_float2float_rn": lambda src: np.rint(src),
    "asc_float2float_ru": lambda src: np.ceil(src),
    "asc_float2float_rz": lambda src: np.trunc(src),
    "asc_float2float_rna": lambda src: half_away(src),
    **VECTOR_REFERENCES,
}
"""The last match wins. `left` and `right` are a source and its scalar, in the call's order."""


def reference_for(name):
    name = name.removeprefix("AscendC::").removesuffix("_sync")
    return next((f for names, f in reversed(REFERENCES.items()) if re.fullmatch(names, name)), None)


def _inputs(case):
    found = {}
    for name, value in case.arguments.items():
        value = value.value if isinstance(value, Spelled) else value
        if isinstance(value, Place):
            contents = value.contents[:COUNT]
            value = contents.astype(np.float32) if value.dtype.name == "bfloat16" else contents
        found[name] = value
    right = found.get("scalar", found.get("value", found.get("src1")))
    if isinstance(found.get("scalar"), np.ndarray) and np.isscalar(found.get("src", 0)):
        right = right if "src" in found else right[0]
    elif isinstance(found.get("scalar"), np.ndarray):
        right = right[0]
    return found | {"left": found.get("src", found.get("src0")), "right": right, "scalar": right}


def check_values(case, tensors):
    """Yields a complaint if the call's first output differs from its reference."""
    reference = reference_for(case.api.name)
    # The reductions by a pattern share names with others. tests/library/advanced/ checks them.
    if reference is None or not tensors or "src_shape" in case.arguments:
        return
    inputs = _inputs(case)
    with np.errstate(all="ignore"):
        expected = reference(
            **{
                name: inputs[name]
                for name in inspect.signature(reference).parameters
                if name in inputs
            }
        )
    actual = next(iter(tensors.values()))
    one_repeat = 256 // max(tensor.itemsize for tensor in tensors.values())
    count = min(COUNT, one_repeat)
    actual, expected = actual[:count], np.broadcast_to(expected, COUNT)[:count]
    if actual.dtype.kind == "u":
        expected = relu(expected)
    if not np.allclose(actual.astype(float), expected, rtol=0.01, atol=0.02, equal_nan=True):
        yield f"computes {actual[:8]}, not {np.ravel(expected)[:8]}"
