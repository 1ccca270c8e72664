"""What describes a Matmul: the vendor's enumerations, its operands' types and its tiling."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument
from emulator.machine.dtypes import DType
from emulator.machine.profiles import DAV_3510

CubeFormat = IntEnum("CubeFormat", "ND NZ", start=0)
LayoutMode = IntEnum("LayoutMode", "NONE NORMAL BSNGD SBNGD BNGS1S2", start=0)
IterateOrder = IntEnum("IterateOrder", "ORDER_M ORDER_N UNDEF", start=0)
ScheduleType = IntEnum("ScheduleType", "INNER_PRODUCT OUTER_PRODUCT", start=0)


@dataclass(frozen=True)
class MatmulType:
    position: int
    format: int
    dtype: DType
    is_trans: bool = False
    layout: int = LayoutMode.NONE


class Axes(NamedTuple):
    """The sizes of a batch of matrices, each of `s` rows and `d` columns."""

    b: int = 0
    s: int = 0
    n: int = 0
    g: int = 0
    d: int = 0

    def place(self, layout: int, index: int, rows: int, columns: int) -> tuple[int, int]:
        """Where a matrix of the batch starts, and the distance between its rows, in elements."""
        if layout in (LayoutMode.NONE, LayoutMode.NORMAL):
            return index * rows * columns, columns
        if min(self) <= 0:
            raise BadArgument(
                f"the tiling has no sizes for the layout {LayoutMode(layout).name}",
                "set the layouts of A, B and C on the host",
            )
        if layout == LayoutMode.BNGS1S2:
            return index * self.s * self.d, self.d
        pitch = self.n * self.g * self.d
        return index * self.d, pitch * self.b if layout == LayoutMode.SBNGD else pitch


class Shapes(NamedTuple):
    """The part of TCubeTiling that decides results."""

    m: int
    n: int
    k_a: int
    k_b: int
    single_core_m: int
    single_core_n: int
    single_core_k: int
    base_m: int
    base_n: int
    step_m: int = 1
    step_n: int = 1
    iterate_order: int = IterateOrder.ORDER_M
    is_bias: int = 1
    batch_num: int = 0
    axes: tuple[Axes, ...] = (Axes(),) * 3
    """Of A, B and C."""

    def blocks(self) -> list[tuple[int, int]]:
        """The first row and column of each base block, in the order that Iterate takes them."""
        rows = range(0, self.single_core_m, self.base_m)
        columns = range(0, self.single_core_n, self.base_n)
        if self.iterate_order == IterateOrder.ORDER_N:
            return [(row, column) for column, row in _in_steps(columns, rows, self.step_m)]
        return _in_steps(rows, columns, self.step_n)


def _in_steps(first: range, second: range, step: int) -> list[tuple[int, int]]:
    step = max(step, 1)
    groups = (second[start : start + step] for start in range(0, len(second), step))
    return [(a, b) for group in groups for a in first for b in group]


_FLOATS = ("float16", "bfloat16", "float32")
_RESULTS = {
    "float16": (*_FLOATS, "int8"),
    "bfloat16": (*_FLOATS, "int8"),
    "float32": _FLOATS,
    "int8": ("int32", "float16", "int8", "bfloat16"),
    "float8_e4m3fn": _FLOATS,
    "float8_e5m2": _FLOATS,
}


def check_types(kernel: Kernel, a: DType, b: DType, c: DType) -> None:
    are_fp8 = a.name.startswith("float8") and b.name.startswith("float8")
    if (a is not b and not are_fp8) or c.name not in _RESULTS.get(a.name, ()):
        raise BadArgument(f"a Matmul cannot multiply {a} by {b} into {c}")
    is_new = are_fp8 or (a.name, c.name) == ("int8", "bfloat16")
    if is_new and kernel.profile is not DAV_3510:
        kernel.lacks(f"a Matmul of {a} into {c}")
