"""Memory-based vector operations."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.library.forms.declaring import snake_case
from emulator.library.kernel import Kernel
from emulator.library.vector import (
    rearrange,
    sort,
)

Function = Callable[..., Any]


def _de_interleave(kernel: Kernel, *arguments: Any) -> None:
    dst0, dst1, src0, *src1, count = arguments
    rearrange.de_interleave(kernel, dst0, dst1, src0, src1[0] if src1 else None, count)


def _same_names(module: object, names: str) -> dict[str, Function]:
    return {name: getattr(module, snake_case(name)) for name in names.split()}


CALLS: dict[str, Function] = {
    **_same_names(rearrange, "Brcb Transpose Interleave"),
    "Merge_": sort.mrg_sort,
    "DeInterleave": _de_interleave,
    "TransDataTo5HD": rearrange.trans_data_to_5hd,
    **_same_names(
        sort, "Sort Sort32 RpSort16 MrgSort4 GetMrgSortResult ProposalConcat ProposalExtract"
    ),
}
