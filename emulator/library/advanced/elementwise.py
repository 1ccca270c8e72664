"""The high-level calls that work element by element: maths, activations and choices."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from emulator.isa.composite.formula import Choice, Formula
from emulator.library.advanced import sizes
from emulator.library.advanced.steps import (
    MOST_ELEMENTS,
    Fields,
    Part,
    Scratch,
    as_element,
    positive,
    run_formula,
)
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import DType
from emulator.machine.profiles import Space

_REUSE_FLOAT32 = ("cos", "sin", "exp", "digamma", "lgamma")
"""The others reserve `isReuseSource`."""
_WORK_IN_PLACE = ("ceil", "floor", "log", "log2", "log10", "sigmoid", "tanh")
"""Their pages forbid it, but the vendor's source reads each element before it writes there."""


def tensor_or_number(name: str, value: object) -> Tensor | float:
    """For a parameter whose C++ type is deduced, and may be either."""
    if isinstance(value, Tensor) and value.space is not Space.UB:
        raise BadArgument(f"`{name}` must be in UB, and is in {value.space.name}")
    if not isinstance(value, Tensor | int | float):
        raise BadArgument(f"`{name}` must be a tensor or a number")
    return value


def _count(count: int | None, operands: list[Any]) -> int:
    whole = next((each.size for each in operands if isinstance(each, Tensor)), 0)
    return within("count", whole if count is None else count, 0, MOST_ELEMENTS)


def _parts(operands: list[Any], count: int, dtype: DType) -> list[Part | float]:
    return [
        Part(each, (count,)) if isinstance(each, Tensor) else as_element(each, dtype)
        for each in operands
    ]


def applying(
    function: str, sources: str = "src", results: str = "dst", kind: type[Formula] = Formula
) -> Callable[..., None]:
    """`sources` and `results` name parameters, in the function's order. Without a count, the call
    takes all of its first source."""
    source_names, result_names = sources.split(), results.split()

    def lower(
        kernel: Kernel,
        count: int | None = None,
        temp_buffer: Tensor | None = None,
        is_reuse_source: bool = False,
        **named: Any,
    ) -> None:
        operands = [tensor_or_number(name, named[name]) for name in source_names]
        count, dtype = _count(count, operands), named[result_names[0]].dtype
        reuses = is_reuse_source and function in _REUSE_FLOAT32 and dtype.size == 4
        if function == "power":
            has_scalar = not all(isinstance(each, Tensor) for each in operands)
            need = sizes.power(kernel.profile, count, dtype.size, dtype.is_int(), has_scalar)
        else:
            need = sizes.elementwise(kernel.profile, function, count, dtype.size, reuses)
        scratch = Scratch(need, temp_buffer, (named["src"],) if reuses else ())
        written = [Part(named[name], (count,)) for name in result_names]
        arguments = _parts(operands, count, dtype)
        if function in _WORK_IN_PLACE and named["src"].address == named["dst"].address:
            arguments = [*written]
        run_formula(kernel, function, written, arguments, scratch, kind=kind)

    return lower


def with_one_value(function: str) -> Callable[..., None]:
    """LogicalAnds and LogicalOrs: one side is a number, or the first element of a tensor."""

    def lower(
        kernel: Kernel, dst: Tensor, src0: object, src1: object, count: int, config: Fields
    ) -> None:
        sides = [tensor_or_number("src0", src0), tensor_or_number("src1", src1)]
        lengths = [_count(count, sides)] * 2
        if all(isinstance(each, Tensor) for each in sides):
            lengths[within("scalarTensorIndex", config.scalar_tensor_index, 0, 1)] = 1
        parts = [
            Part(each, (length,), aligned=length > 1) if isinstance(each, Tensor) else each
            for each, length in zip(sides, lengths, strict=True)
        ]
        run_formula(kernel, function, [Part(dst, (count,))], parts)

    return lower


def axpy(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    scalar: float,
    count: int | None = None,
    temp_buffer: Tensor | None = None,
) -> None:
    total = Part(dst, (count := _count(count, [src]),))
    arguments = Part(src, (count,)), total, as_element(scalar, src.dtype)
    need = sizes.elementwise(kernel.profile, "axpy", count, dst.dtype.size)
    run_formula(kernel, "axpy", [total], arguments, Scratch(need, temp_buffer))


def select(
    kernel: Kernel,
    dst: Tensor,
    src0: Tensor | float,
    src1: Tensor | float,
    mask: Tensor,
    temp_buffer: Tensor | None,
    info: Fields,
    is_reuse_mask: bool,
) -> None:
    """Takes `src0` where the mask's element is 0."""
    shape, pitch = (info.first_axis, info.src_last_axis), info.mask_last_axis
    positive(firstAxis=shape[0], srcLastAxis=shape[1])
    within("maskLastAxis", pitch, shape[1], MOST_ELEMENTS)
    lengths = shape[0] * shape[1], shape[0] * pitch, mask.dtype.size
    reused = (mask,) if pitch != shape[1] and is_reuse_mask else ()
    scratch = Scratch(sizes.select(kernel.profile, *lengths, is_reuse_mask), temp_buffer, reused)
    sides = [
        Part(each, shape) if isinstance(each, Tensor) else as_element(each, dst.dtype)
        for each in (src1, src0)
    ]
    arguments = Part(mask, shape, (pitch, 1)), *sides
    run_formula(kernel, "where", [Part(dst, shape)], arguments, scratch, kind=Choice)


def drop_out(
    kernel: Kernel,
    dst: Tensor,
    src: Tensor,
    mask: Tensor,
    keep_prob: float,
    info: Fields,
    mode: int,
    temp_buffer: Tensor | None = None,
) -> None:
    """Modes 1 and 2 take a byte for each element, and 3 and 4 a bit; 0 goes by the shapes."""
    rows, columns, pitch = info.first_axis, info.src_last_axis, info.mask_last_axis
    positive(firstAxis=rows, srcLastAxis=columns, maskLastAxis=pitch)
    if within("dropOutMode", mode, 0, 4) in (2, 3):
        rows, columns = 1, rows * columns
    span = 8 if mode > 2 or (not mode and pitch < columns) else 1
    flags = Part(mask, (rows, -(-columns // span)), (pitch, 1), spans=(1, span))
    need = sizes.elementwise(kernel.profile, "drop_out", rows * columns, src.dtype.size)
    run_formula(
        kernel,
        "drop_bits" if span > 1 else "drop_bytes",
        [Part(dst, (rows, columns))],
        (flags, Part(src, (rows, columns)), 0, keep_prob),
        Scratch(need, temp_buffer),
        kind=Choice,
    )
