"""The enumerations and parameter structures of vector calls, under upstream's names."""

from __future__ import annotations

from typing import Any

from emulator.frontends.pyasc.calls import params
from emulator.library.tensor import Tensor
from emulator.library.vector import params as structures
from emulator.library.vector.params import MrgSortSrcList
from emulator.machine.dtypes import DType


def _source_list(
    dtype: DType, src1: Tensor, src2: Tensor, src3: Any = None, src4: Any = None
) -> MrgSortSrcList:
    return MrgSortSrcList(src1, src2, src3, src4)


_ENUMS = "CMPMODE GatherMaskMode ReduceOrder RoundMode SelMode TransposeType"
_STRUCTURES = """BinaryRepeatParams BrcbRepeatParams CopyRepeatParams GatherMaskParams
    GatherRepeatParams MrgSort4Info TransDataTo5HDParams TransposeParamsExt UnaryRepeatParams
    VdeqInfo"""

EXPORTS = {
    "asc": {
        **{name: getattr(structures, name) for name in _ENUMS.split()},
        **{name: params(getattr(structures, name)) for name in _STRUCTURES.split()},
        "MrgSortSrcList": _source_list,
    },
    "asc.c_api": {f"VA{number}": number for number in range(8)},
}
