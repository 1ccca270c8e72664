"""Issues a high-level call as one instruction on V, with the space that it leaves undefined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import prod
from typing import Any, NamedTuple

from emulator.isa.composite.formula import Formula, Mixing, View
from emulator.isa.composite.scratch import Composite
from emulator.library.advanced.sizes import Need
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, within
from emulator.library.structure import fields_of
from emulator.library.tensor import Tensor
from emulator.library.tpipe import TPipe
from emulator.library.vector.extent import after_count, counted, saturation_of
from emulator.library.vector.results import first_step, library_barrier
from emulator.library.whole_tensors import free_ub
from emulator.machine.dtypes import UINT8, DType
from emulator.machine.layout import common_bytes, packed
from emulator.machine.profiles import BLOCK, DAV_3510, Space

MOST_ELEMENTS = 1 << 20


@cache
def _key(name: str) -> str:
    return name.replace("_", "").lower()


class Fields:
    """A parameter struct of either language, read in snake case. A field that it lacks is 0."""

    def __init__(self, record: object) -> None:
        given = fields_of(record) or {}
        self._values = {_key(name): value for name, value in given.items()}

    def __getattr__(self, name: str) -> Any:
        value = self._values.get(_key(name), 0)
        return getattr(value, "value", value)


class Part(NamedTuple):
    """Some elements of a tensor; see `View`. Without strides they are packed."""

    tensor: Tensor
    shape: tuple[int, ...]
    strides: tuple[int, ...] = ()
    offset: int = 0
    mixing: Mixing = ""
    spans: tuple[int, ...] = ()
    sources: tuple[int, ...] | None = None
    aligned: bool = True

    def view(self, operand: int) -> View:
        shape = self.shape
        within("the number of elements", prod(shape), 0, MOST_ELEMENTS)
        strides = self.strides or tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return View(operand, self.tensor.dtype.name, shape, strides, *self[3:])


class Scratch(NamedTuple):
    """A call's working space."""

    need: Need = Need()
    given: Tensor | None = None
    """Without one, the call borrows the UB that the TPipe has not given out."""
    reused: tuple[Tensor, ...] = ()
    """Sources that the program lets it overwrite."""
    on_3510: bool = False
    """Whether it borrows on dav-3510 too, where most calls work in registers."""


NO_SCRATCH = Scratch()
UNBOUND = object.__new__(Tensor)
"""Stands for a temporary buffer that the program declared and gave no memory."""


def as_element(value: float, dtype: DType) -> float:
    converted = dtype.scalar(value)
    return float(converted) if dtype.is_float() else int(converted)


def positive(**lengths: int) -> None:
    for name, length in lengths.items():
        within(name, length, 1, MOST_ELEMENTS)


def whole_blocks(length: int, dtype: DType, what: str = "a row") -> None:
    if length * dtype.bits % (8 * BLOCK):
        raise BadArgument(
            f"{what} of {length} {dtype} is no multiple of {BLOCK} bytes",
            "pad the rows, and give the unpadded length where the call takes one",
        )


def _temporary(kernel: Kernel, scratch: Scratch) -> Tensor | None:
    """The bytes that the call overwrites."""
    need, given, is_3510 = scratch.need, scratch.given, kernel.profile is DAV_3510
    if not need.most:
        return None
    if given is UNBOUND:
        room, where = 0, "its temporary buffer has"
    elif given is not None:
        buffer, start = given.operand
        room = min(given.size * given.dtype.size, buffer.end - start)
        where = f"its temporary buffer `{buffer.name}` has"
    elif kernel.part(TPipe).is_open and (scratch.on_3510 or not is_3510):
        start, room = free_ub(kernel)
        buffer = kernel.part(_FreeUb).buffer(start, room)
        where = "the UB that no buffer takes has"
    else:
        return None
    if room < min(need):
        kernel.report(
            "out-of-bounds",
            f"`{kernel.api}` needs {need.least:,} bytes of working space, and {where} "
            f"{max(room, 0):,}",
            help="ask the call's `Get...TmpSize` on the host, and leave at least its minimum",
            severity="warning" if is_3510 else "error",
        )
    return Tensor(buffer, start, UINT8, min(room, need.most)) if room > 0 else None


class _FreeUb:
    """Names the borrowed range once, and not at every call."""

    def __init__(self, kernel: Kernel) -> None:
        self.buffer = cache(lambda start, room: kernel.buffer(Space.UB, start, room, "the free UB"))


@lru_cache(maxsize=1024)
def _with_scratch(op: Composite, scratch: tuple[tuple[int, int], ...]) -> Composite:
    return replace(op, scratch=scratch) if scratch else op


def _check_apart(kernel: Kernel, op: Composite, tensors: Sequence[Tensor], used: Tensor) -> None:
    for access in op.accesses:
        tensor = tensors[access.operand]
        if common_bytes(access.layout, tensor.address, packed(UINT8, used.size), used.address):
            role = "destination" if access.writes else "source"
            return kernel.report(
                "overlap",
                f"the working space of `{kernel.api}` in `{used.buffer.name}` overlaps its {role} "
                f"in `{tensor.buffer.name}`",
                notes=(f"the call may overwrite {used.size:,} bytes of working space at any time",),
                help="give the call a temporary buffer of its own",
            )


def run_step(
    kernel: Kernel, op: Composite, tensors: Sequence[Tensor], scratch: Scratch = NO_SCRATCH
) -> None:
    """As the calls that it stands for do, a step orders V and resets the mask registers."""
    operands = [tensor.operand for tensor in tensors]
    spoiled = [(r.operand, r.high) for r in op.reads if tensors[r.operand] in scratch.reused]
    if used := _temporary(kernel, scratch):
        _check_apart(kernel, op, tensors, used)
        spoiled.append((len(operands), used.size))
        operands.append(used.operand)
    if op.reads:
        first_step(kernel, tensors[op.reads[0].operand])
    kernel.run(_with_scratch(op, tuple(spoiled)), *operands)
    library_barrier(kernel)
    after_count(kernel, counted(1))


@lru_cache(maxsize=1024)
def _formula_of(kind: Any, numbers_as_text: str, *fields: Any) -> Formula:
    """The text tells 1 from 1.0, and 0.0 from -0.0."""
    op: Formula = kind(*fields)
    return op


def run_formula(
    kernel: Kernel,
    function: str,
    results: Sequence[Part],
    arguments: Sequence[Part | float],
    scratch: Scratch = NO_SCRATCH,
    *,
    kind: Any = Formula,
    saturates: bool | None = None,
    rounding: int = 0,
    fill: float = 0,
) -> None:
    """A part that is both a result and an argument is one operand. Empty results are left out."""
    results = [part for part in results if all(part.shape)]
    if not results:
        return
    tensors, inputs, numbers = [part.tensor for part in results], [], []
    outputs = tuple(part.view(operand) for operand, part in enumerate(results))
    for position, argument in enumerate(arguments):
        if not isinstance(argument, Part):
            numbers.append((position, argument + 0 if isinstance(argument, bool) else argument))
        elif argument is results[0]:
            inputs.append(outputs[0])
        else:
            inputs.append(argument.view(len(tensors)))
            tensors.append(argument.tensor)
    if saturates is None:
        dtype = tensors[0].dtype
        saturates = dtype.is_float() and saturation_of(kernel, dtype).clamps
    fields = function, outputs, tuple(inputs), tuple(numbers), saturates, rounding, fill
    run_step(kernel, _formula_of(kind, repr((numbers, fill)), *fields), tensors, scratch)


def move(
    kernel: Kernel,
    pairs: Sequence[tuple[Part, Part]],
    padding: Sequence[Part] = (),
    scratch: Scratch = NO_SCRATCH,
    fill: float = 0,
) -> None:
    """Copies each pair's second part to its first, and fills the padding."""
    pairs = [pair for pair in pairs if all(pair[0].shape)]
    results = [dst._replace(sources=(index,)) for index, (dst, _) in enumerate(pairs)]
    results += [part._replace(sources=()) for part in padding]
    sources = [src for _, src in pairs]
    run_formula(kernel, "move", results, sources, scratch, saturates=False, fill=fill)
