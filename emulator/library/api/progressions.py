"""Filling a tensor with an arithmetic progression."""

from __future__ import annotations

from emulator.library import scalar as scalar_unit
from emulator.library.forms.declaring import api, form
from emulator.library.forms.parameters import I32, T, in_ub, scalar
from emulator.library.forms.types import NUMBERS, Types
from emulator.library.kernel import Kernel
from emulator.library.queues import Events
from emulator.library.sync import barrier_of, order
from emulator.library.tensor import Tensor
from emulator.library.vector import elementwise, special
from emulator.library.vector.extent import counted
from emulator.machine.profiles import BLOCK, DAV_3510, Pipe

_REPEAT = 8 * BLOCK


def _progression(
    kernel: Kernel, dst: Tensor, first_value: float, diff_value: float, count: int
) -> None:
    if kernel.is_cube or count <= 0:
        return
    if kernel.profile is DAV_3510:
        extent = counted(count)
        special.create_vec_index(kernel, dst, 0, extent)
        for function, value in (("mul", diff_value), ("add", first_value)):
            elementwise.apply(
                kernel, function=function, extent=extent, dst=dst, src0=dst, scalar=value
            )
    else:
        _from_first_block(kernel, dst, first_value, diff_value, count)


def _from_first_block(kernel: Kernel, dst: Tensor, first: float, step: float, count: int) -> None:
    """The scalar unit writes one block. Each further block, and then each further repeat, is the
    one before it plus a number, so errors add up and the last block is written whole."""
    block, repeat = BLOCK // dst.dtype.size, _REPEAT // dst.dtype.size
    free = kernel.part(Events).lowest_free
    if count <= block:
        order(kernel, Pipe.V, Pipe.S, free((Pipe.V, Pipe.S)))
    for index in range(min(count, block)):
        scalar_unit.store(kernel, dst, index, first + step * index)
    order(kernel, Pipe.S, Pipe.V, free((Pipe.S, Pipe.V)))
    end = count + -count % block
    for start in (*range(block, min(end, repeat), block), *range(repeat, end, repeat)):
        length = block if start < repeat else repeat
        kernel.issue(barrier_of(Pipe.V))
        elementwise.apply(
            kernel,
            function="add",
            extent=counted(min(length, end - start)),
            dst=dst.at(start),
            src0=dst.at(start - length),
            scalar=step * length,
        )
    kernel.issue(barrier_of(Pipe.V))


_VALUES = (scalar(name, deduces=True) for name in ("first_value", "diff_value"))
_FORM = form(_progression, in_ub("dst"), *_VALUES, I32("count"), templates=(T,), direct=True)
for _name in "Arange", "ArithProgression":
    api(_name, _FORM, types=Types(f"{NUMBERS} i64", NUMBERS, NUMBERS, NUMBERS), core="vector")
