"""The overloads that most vector calls share. Their lowering gets an `extent` in place of a count,
or of a mask with repeats and strides."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from emulator.isa.vector.lanes import Stride
from emulator.library.forms.declaring import Form, Forms, Lowering, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    I32,
    U8,
    U16,
    U32,
    U64,
    Element,
    Parameter,
    T,
    array,
    pointer,
    structure,
)
from emulator.library.forms.types import ON_3510
from emulator.library.issuer import Issuer
from emulator.library.vector import extent as extents
from emulator.library.vector.extent import Extent
from emulator.library.vector.params import BinaryRepeatParams, UnaryRepeatParams
from emulator.machine.profiles import Space

SET_MASK = BOOL("is_set_mask", True)
COUNT = I32("count").by_reference
UNSIGNED_COUNT, SIGNED_MASK = U32("count"), I32("mask")
MASK, MASK_BITS = U64("mask"), array(U64("mask"), 2)
CONST_MASK_BITS = array(U64("mask"), 2, const=True)
REPEATS = U8("repeat_times")
UNARY_STRIDES = REPEATS, structure("repeat_params", UnaryRepeatParams).by_reference
BINARY_STRIDES = REPEATS, structure("repeat_params", BinaryRepeatParams).by_reference

Templates = tuple[str | Parameter, ...]
Repeats = Callable[..., tuple[int, tuple[Stride, ...]]]
"""From the arguments around a mask, in order: the repeats and each operand's strides."""


def _from_params(repeats: int, params: Any) -> tuple[int, tuple[Stride, ...]]:
    return repeats, extents.strides_of(params)


def destination_strides(repeats: int, block: int, repeat: int) -> tuple[int, tuple[Stride, ...]]:
    return repeats, (extents.stride(block, repeat, "dst"),)


def counted(
    lower: Lowering,
    *operands: Parameter,
    count: Parameter = COUNT,
    templates: Templates = (T,),
    **options: Any,
) -> Form:
    """Python's form also takes `is_set_mask`, which matters only where C++'s has it."""

    def by_count(kernel: Issuer, count: int, is_set_mask: bool = True, **rest: Any) -> Any:
        extent = extents.counted(count)
        ignores_flag = kernel.profile.name in ("dav-3510", "dav-3002")
        return lower(kernel, extent=extent if is_set_mask or ignores_flag else Extent(), **rest)

    made = form(by_count, *operands, count, templates=templates, core="vector", **options)
    if SET_MASK in templates or made.python is not True:
        return made
    return made.but(python=(*made.inputs, SET_MASK.ignored))


def masked(
    lower: Lowering,
    *operands: Parameter,
    after: Sequence[Parameter],
    before: Sequence[Parameter] = (),
    repeats: Repeats = _from_params,
    last: Sequence[Parameter] = (),
    length: Parameter = MASK,
    bits: Parameter = MASK_BITS,
    templates: Templates = (T, SET_MASK),
    **options: Any,
) -> list[Form]:
    """With a mask of leading lanes, and with one of bits. `repeats` reads what stands
    `before` and `after` the mask; `last` go to the lowering."""

    def by_mask(kernel: Issuer, mask: Any, is_set_mask: bool = True, **rest: Any) -> Any:
        number, strides = repeats(*(rest.pop(each.name) for each in (*before, *after)))
        return lower(kernel, extent=extents.repeated(mask, number, strides, is_set_mask), **rest)

    options |= {"templates": templates, "core": "vector"}
    return [
        form(by_mask, *operands, *before, mask, *after, *last, **options) for mask in (length, bits)
    ]


masked_in_reserve = partial(masked, reserve=ON_3510)
"""On dav-3510 most calls with a mask need the library's part of UB."""


def ub_pointer(name: str, element: Element = T) -> Parameter:
    return pointer(name, element, Space.UB)


def c_counted(lower: Lowering, *operands: Parameter, **options: Any) -> Form:
    """The C API leaves a count in the mask."""

    def by_count(kernel: Issuer, count: int, **rest: Any) -> Any:
        extent = Extent(extents.counted(count).count, restores_mask=False)
        return lower(kernel, extent=extent, **rest)

    return form(by_count, *operands, U32("count"), core="vector", **options)


def c_repeated(
    lower: Lowering, *operands: Parameter, strided: Sequence[str] = (), **options: Any
) -> Form:
    """Under the mask in the registers: `repeat`, each pointer's block stride, then each one's
    repeat stride. `strided` names them, if they are not the pointers among the operands."""
    names = strided or [each.name for each in operands if each.holds == "tensor"]
    number, bits = (U8, (8, 8)) if len(names) == 3 else (U16, (16, 16))

    def by_repeats(kernel: Issuer, repeat: int, **rest: Any) -> Any:
        steps = [(rest.pop(f"{n}_block_stride"), rest.pop(f"{n}_repeat_stride"), n) for n in names]
        strides = tuple(extents.stride(*each, bits) for each in steps)
        return lower(kernel, extent=Extent(repeats=repeat, strides=strides), **rest)

    strides = [number(f"{name}_{step}_stride") for step in ("block", "repeat") for name in names]
    return form(by_repeats, *operands, U8("repeat"), *strides, core="vector", **options)


def c_forms(lower: Lowering, *operands: Parameter, **options: Any) -> list[Form]:
    return [c_counted(lower, *operands, **options), c_repeated(lower, *operands, **options)]


def c_vector(name: str, *forms: Forms, synced: bool = True, **shared: Any) -> None:
    """A vector call of the C API that the vendor lists for dav-2201 alone."""
    listed = [one for each in forms for one in ([each] if isinstance(each, Form) else each)]
    assuming = (each.but(lower=partial(_assuming_pointers, each.lower)) for each in listed)
    c_api(name, assuming, synced=synced, **shared)


def _assuming_pointers(lower: Lowering, kernel: Issuer, **arguments: Any) -> Any:
    if kernel.profile.name == "dav-3510":
        # Its own page leaves dav-3510 out, yet the synchronisation pages for it call it.
        kernel.assume(f"`{kernel.api}` takes pointers on dav-3510 as it does on dav-2201")
    return lower(kernel, **arguments)
