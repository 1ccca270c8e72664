"""What describes a Matmul: the vendor's enumerations, its operands' types and its tiling."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from emulator.library.advanced.matmul_configs import BatchMode
from emulator.library.enums import space_of
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported
from emulator.machine.dtypes import DType
from emulator.machine.profiles import DAV_3510, Space

CubeFormat = IntEnum("CubeFormat", "ND NZ", start=0)
Format = IntEnum("Format", "ND NZ ZN ZZ NN ND_ALIGN SCALAR VECTOR COLUMN_MAJOR", start=0)
"""CubeFormat as C++ has it."""
Policy = IntEnum("Policy", "PLAIN UPPER LOWER SPLIT_M SPLIT_N CALLBACKS CUSTOM", start=0)
"""What a Matmul's policy and callbacks change. matmul.h has the same numbers."""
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
    ib_share: bool = False
    scale_format: int | None = None
    """Given if the matrix has MX scales."""
    is_sparse: bool = False

    @property
    def position_space(self) -> Space:
        return space_of(self.position)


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
        heads = self.n * self.g
        if layout == LayoutMode.SBNGD:
            return index * self.d, self.b * heads * self.d
        return (index // heads * self.s * heads + index % heads) * self.d, heads * self.d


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
    base_k: int = 0
    step_m: int = 1
    step_n: int = 1
    iterate_order: int = IterateOrder.ORDER_M
    is_bias: int = 1
    batch_num: int = 0
    axes: tuple[Axes, ...] = (Axes(),) * 3
    """Of A, B and C."""

    def batches(self, mode: int) -> tuple[int, int]:
        """The matrices of A and of B that one call multiplies, unless it is told."""
        if mode in (BatchMode.BATCH_LARGE_THAN_L1, BatchMode.SINGLE_LARGE_THAN_L1):
            return self.axes[0].b, self.axes[1].b
        return max(self.batch_num, 1), max(self.batch_num, 1)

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
    "float16": (*_FLOATS, "int8", "uint8"),
    "bfloat16": (*_FLOATS, "int8", "uint8"),
    "float32": _FLOATS,
    "int8": ("int32", "float16", "int8", "uint8", "bfloat16"),
    "int4": ("int32", "float16"),
    "fp8": _FLOATS,
    "fp4": _FLOATS,
    "hifloat8": _FLOATS,
}
_FAMILIES = {"float8_e4m3fn": "fp8", "float8_e5m2": "fp8", "e2m1": "fp4", "e1m2": "fp4"}
"""Types that may be multiplied with each other."""
_FORMATS = (Format.ND, Format.NZ, Format.ND_ALIGN, Format.VECTOR, Format.COLUMN_MAJOR)


def check_types(kernel: Kernel, *kinds: MatmulType) -> None:
    a, b, c = (kind.dtype for kind in kinds)
    left, right = (_FAMILIES.get(each.name, each.name) for each in (a, b))
    if c.name in ("hifloat8", "float8_e4m3fn"):
        raise Unsupported(f"a Matmul into {c}")
    if left != right or c.name not in _RESULTS.get(left, ()):
        raise BadArgument(f"a Matmul cannot multiply {a} by {b} into {c}")
    scaled = [kind.scale_format is not None for kind in kinds[:2]]
    if (any(scaled) or left == "fp4") and not (all(scaled) and left in ("fp8", "fp4")):
        raise BadArgument("MX scales go on both A and B: 8-bit floats may have them, 4-bit must")
    for kind in kinds:
        if kind.format not in _FORMATS:
            raise Unsupported(f"a Matmul with the format {Format(kind.format).name}")
    is_new = left in ("fp8", "fp4", "hifloat8") or (left, c.name) == ("int8", "bfloat16")
    if is_new if kernel.profile is not DAV_3510 else left == "int4":
        kernel.lacks(f"a Matmul of {a} into {c}")
