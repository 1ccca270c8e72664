"""What several of the cube's calls share."""

from __future__ import annotations

from collections.abc import Iterable

from emulator.isa.cube.fractals import Axes, as_grid
from emulator.library.copies.moves import move, whole_memory
from emulator.library.issuer import Issuer
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8
from emulator.machine.profiles import Space
from emulator.machine.registers import Number

TO_OPERANDS = (Space.L1, Space.L0A), (Space.L1, Space.L0B)


def on_cube(kernel: Issuer, needed: Space) -> bool:
    """Whether this core carries out a call that needs one of the cube's memories."""
    if not kernel.is_cube:
        kernel.skip(needed.name)
    return kernel.is_cube


def companion(kernel: Issuer, operand: Tensor, space: Space) -> Tensor:
    """The scales or indices of a matrix in L0A or L0B: their smaller memory mirrors that one.
    This needs the operand's address, so only a direct form may ask."""
    sizes = kernel.profile.sizes
    address = operand.address * sizes[space] // sizes[operand.space]
    return whole_memory(kernel, space, address, UINT8)


def set_cube_registers(kernel: Issuer, **values: Number) -> None:
    """As in the vendor's library, a vector core passes over these calls."""
    if kernel.is_cube:
        kernel.set_registers(**values)


def move_axes(
    kernel: Issuer, dst: Tensor, src: Tensor, written: Axes, read: Axes, form: str
) -> bool:
    """A plain copy. False, with nothing issued, if either side has a partial group."""
    into, out_of = as_grid(written), as_grid(read)
    if into and out_of:
        move(kernel, dst, src, *into, out_of[1], src_shape=out_of[0], form=form)
    return bool(into and out_of)


def unpack(word: Number, *widths: int) -> list[int]:
    """The fields of a register, from its lowest bit up."""
    fields, rest = [], int(word)
    for width in widths:
        rest, field = divmod(rest, 1 << width)
        fields.append(field)
    return fields


def pack(fields: Iterable[int], *widths: int) -> int:
    word = 0
    for field, width in reversed(list(zip(fields, widths, strict=True))):
        word = word << width | field & (1 << width) - 1
    return word
