"""Calls that make a tensor's contents: random numbers and broadcasts."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from emulator.library.advanced import sizes
from emulator.library.advanced.steps import (
    Fields,
    Part,
    Scratch,
    move,
    positive,
    run_formula,
    whole_blocks,
)
from emulator.library.kernel import Kernel
from emulator.library.queues import Events
from emulator.library.refusals import BadArgument, within
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.library.vector.results import await_results
from emulator.machine.profiles import DAV_3510, Pipe

MOST_AXES = 9


def philox(
    kernel: Kernel,
    dst: Tensor,
    key: Sequence[int],
    counter: Sequence[int],
    rounds: int,
    count: int = 0,
    params: Fields | None = None,
) -> None:
    if rounds not in (7, 10):
        raise BadArgument(f"`Rounds` is {rounds}, and must be 7 or 10")
    rows, columns, stride = (params.row, params.column, params.stride) if params else (1, count, 0)
    if params and (columns % 4 or stride % 4 or stride < columns):
        raise BadArgument("`column` and `stride` must be multiples of 4, and `stride` no smaller")
    function = "philox_float" if dst.dtype.is_float() else "philox"
    numbers = rounds, rows, columns, stride, *key, *counter
    run_formula(kernel, function, [Part(dst, (rows, columns))], numbers)


def broadcast(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    dst_shape: Sequence[int],
    src_shape: Sequence[int],
    dim: int,
    axis: int | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    """With an `axis`, the form for at most two dimensions."""
    within("the number of dimensions", dim, 1, MOST_AXES if axis is None else 2)
    wanted, given = tuple(dst_shape[:dim]), tuple(src_shape[:dim])
    if not prod(wanted):
        return
    if any(own not in (1, length) for own, length in zip(given, wanted, strict=True)):
        raise BadArgument(f"the shape {given} cannot be broadcast to {wanted}")
    positive(**{"the number of elements": prod(wanted)})
    need = sizes.Need()
    if axis is not None and kernel.profile is not DAV_3510:
        if prod(given) == 1 < prod(wanted):
            await_results(kernel)  # The scalar unit fetches the one value.
            order(kernel, Pipe.S, Pipe.V, kernel.part(Events).lowest_free((Pipe.S, Pipe.V)))
        elif prod(given) != prod(wanted):
            if given[within("axis", axis, 0, 1)] != 1:
                raise BadArgument(f"`axis` is {axis}, and the shape {given} is not 1 along it")
            if axis == 0:
                whole_blocks(wanted[1], src.dtype)
        lengths = prod(wanted[:-1]), wanted[-1], prod(given)
        need = sizes.broadcast(kernel.profile, src.dtype.size, *lengths, axis)
    source = Part(src, given, aligned=prod(given) > 1)
    move(kernel, [(Part(dst, wanted), source)], scratch=Scratch(need, temp_buffer))
