"""SoftMax, SoftmaxFlashV2 and RmsNorm. Each is one step on V."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from emulator.isa.composite.rows import FRACTAL, RmsNorm, Softmax
from emulator.library.advanced.maths import MOST_ELEMENTS, as_element, run_step
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.library.vector.extent import saturation_of
from emulator.library.vector.support import in_ub, shared_type
from emulator.machine.dtypes import FLOAT32, DType
from emulator.machine.profiles import BLOCK

_softmax_of = lru_cache(maxsize=256)(Softmax)
_rmsnorm_of = lru_cache(maxsize=256)(RmsNorm)


class Shape(NamedTuple):
    rows: int
    columns: int
    valid: int
    """The columns that hold data; the others pad a row to whole blocks."""

    def checked(self, dtype: DType) -> Shape:
        if self.rows <= 0 or self.columns <= 0:
            raise BadArgument(
                f"the source's shape is {self.rows} × {self.columns}",
                "give it in the tiling, or with `set_shape_info` for a softmax",
            )
        within("rows × columns", self.rows * self.columns, 1, MOST_ELEMENTS)
        within("the original row length", self.valid, 1, self.columns)
        if self.columns * dtype.size % BLOCK:
            raise BadArgument(
                f"a row of {self.columns} {dtype} is no multiple of {BLOCK} bytes",
                "pad the rows, and give the unpadded length as the original shape",
            )
        return self


def softmax(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    statistics: tuple[Tensor, ...],
    shape: Shape,
    *,
    divides: bool = True,
    broadcasts: bool = True,
    nz: bool = False,
) -> None:
    """`statistics` are the further operands of the instruction `Softmax`."""
    dtype = shared_type(kernel, "adv.softmax", dst, src)
    in_ub(*statistics)
    for tensor in statistics:
        if tensor.dtype not in (dtype, FLOAT32):
            raise BadArgument(
                f"`{tensor.buffer.name}` cannot be {tensor.dtype} beside {dtype} data"
            )
    if nz and (shape.valid != shape.columns or shape.columns % FRACTAL):
        raise Unsupported("a softmax over padded rows in NZ format")
    kinds = tuple(tensor.dtype.name for tensor in statistics)
    saturates = saturation_of(kernel, dtype).clamps
    op = _softmax_of(dtype.name, *shape.checked(dtype), saturates, kinds, divides, broadcasts, nz)
    run_step(kernel, op, dst, src, *statistics)


def rmsnorm(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    gamma: Tensor,
    epsilon: float,
    shape: Shape,
    reciprocal: float,
) -> None:
    dtype = shared_type(kernel, "adv.rmsnorm", dst, src, gamma)
    saturates = saturation_of(kernel, dtype).clamps
    op = _rmsnorm_of(
        dtype.name, *shape.checked(dtype), saturates, as_element(epsilon, dtype), reciprocal
    )
    run_step(kernel, op, dst, src, gamma)
