"""The maths functions, SwiGLU, quantisation, and the calls round a sort.

Each is one step on V. None touches its temporary buffer.
"""

from __future__ import annotations

from functools import lru_cache

from emulator.isa.composite.maths import Extract, Function
from emulator.isa.overlap import Overlap
from emulator.library.forms.planning import watch_overlap
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.tensor import Tensor
from emulator.library.vector.extent import after_count, counted, saturation_of, whole
from emulator.library.vector.results import first_step
from emulator.library.vector.support import check_types, in_ub, one_type, shared_type
from emulator.machine.dtypes import DType
from emulator.machine.instruction import Operation
from emulator.machine.layout import common_bytes, packed

UNARY = """acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc floor frac lgamma log
    round sign sin sinh tan tanh trunc""".split()
BINARY = ("power", "xor")
_IN_PLACE = ("round", "trunc", "quant")
"""The pages of all others forbid the destination to overlap a source."""
MOST_ELEMENTS = 1 << 20

_function_of = lru_cache(maxsize=1024)(Function)


def run_step(kernel: Kernel, op: Operation, *tensors: Tensor) -> None:
    """As the calls that it stands for do, a step leaves the mask registers at their defaults."""
    if op.reads:
        first_step(kernel, tensors[op.reads[0].operand])
    kernel.run(op, *(tensor.operand for tensor in tensors))
    after_count(kernel, counted(1))


def as_element(value: float, dtype: DType) -> float:
    return float(dtype.scalar(value))


def _meet(one: Tensor, other: Tensor, count: int) -> bool:
    first, second = (packed(each.dtype, count) for each in (one, other))
    return common_bytes(first, one.address, second, other.address) is not None


def _elementwise(
    kernel: Kernel,
    function: str,
    tensors: tuple[Tensor, ...],
    count: int | None,
    scalars: tuple[float, ...] = (),
) -> None:
    count = whole("count", tensors[1].size if count is None else count, 0, MOST_ELEMENTS)
    result = tensors[0].dtype
    saturates = function == "quant" or (result.is_float() and saturation_of(kernel, result).clamps)
    dtypes = tuple(tensor.dtype.name for tensor in tensors)
    # Axpy's last source is its destination.
    if function not in _IN_PLACE and (function != "axpy" or _meet(tensors[0], tensors[1], count)):
        watch_overlap(kernel, Overlap.APART)
    if count:
        run_step(kernel, _function_of(function, dtypes, count, scalars, saturates), *tensors)


def apply(kernel: Kernel, function: str, tensors: tuple[Tensor, ...], count: int | None) -> None:
    """`tensors` are the destination and the sources. Without a count, all of the first source."""
    shared_type(kernel, f"adv.{function}", *tensors)
    _elementwise(kernel, function, tensors, count)


def axpy(kernel: Kernel, dst: Tensor, src: Tensor, scalar: float, count: int | None) -> None:
    in_ub(dst, src)
    check_types(kernel, "adv.axpy", src.dtype, dst.dtype)
    _elementwise(kernel, "axpy", (dst, src, dst), count, (as_element(scalar, src.dtype),))


def swiglu(
    kernel: Kernel, dst: Tensor, src0: Tensor, src1: Tensor, beta: float, count: int | None
) -> None:
    dtype = shared_type(kernel, "adv.swiglu", dst, src0, src1)
    _elementwise(kernel, "swiglu", (dst, src0, src1), count, (as_element(beta, dtype),))


def quant(
    kernel: Kernel, dst: Tensor, src: Tensor, scale: float, offset: float, count: int | None
) -> None:
    in_ub(dst, src)
    check_types(kernel, "adv.quant", src.dtype, dst.dtype)
    _elementwise(kernel, "quant", (dst, src), count, (float(scale), float(offset)))


def _sorts_records(kernel: Kernel) -> None:
    if kernel.profile.name == "dav-2002":
        raise Unsupported(f"`{kernel.call.site.api}` on region proposals, as dav-2002 has it")


def concat(kernel: Kernel, src: Tensor, repeat_time: int) -> Tensor:
    """What the destination is from now on. No data moves: the sort reads `src` as it is."""
    _sorts_records(kernel)
    shared_type(kernel, "adv.concat", src)
    whole("repeat_time", repeat_time, 0, 255)
    return src


def extract(
    kernel: Kernel, dst_value: Tensor, dst_index: Tensor, src: Tensor, repeat_time: int
) -> None:
    _sorts_records(kernel)
    dtype = shared_type(kernel, "adv.extract", dst_value, src)
    if one_type(dst_index).size != 4:
        raise BadArgument(f"the indices are 32 bits wide, and `dst_index` is {dst_index.dtype}")
    if count := whole("repeat_time", repeat_time, 0, 255) * 32:
        run_step(kernel, Extract(dtype.name, count), dst_value, dst_index, src)
