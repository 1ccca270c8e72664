"""How a copy of the C API is declared, and the overloads that several of them share."""

from __future__ import annotations

from typing import Any

from emulator.isa.overlap import Overlap
from emulator.library.copies import bursts
from emulator.library.forms.declaring import Form, c_api, form
from emulator.library.forms.parameters import (
    BOOL,
    U8,
    U16,
    U32,
    U64,
    Element,
    Parameter,
    U,
    V,
    choice,
    pointer,
)
from emulator.machine.profiles import Space

_SPACES = {"gm": Space.GM, "ub": Space.UB, "l1": Space.L1, "bt": Space.BIAS, "fb": Space.FIXBUF}
_SPACES |= {"l0a": Space.L0A, "l0b": Space.L0B, "l0c": Space.L0C}
_PATHS = {f"{x}2{y}": (a, b) for x, a in _SPACES.items() for y, b in _SPACES.items()}

VOID = U, V
"""For the vendor's `void*`. Any pointer fits, and the debugger can still show its elements."""


def pointers(path: str, elements: tuple[Element, Element] = VOID) -> tuple[Parameter, Parameter]:
    """`dst` and `src`, for a path such as `gm2ub`."""
    source, destination = _PATHS[path]
    return pointer("dst", elements[0], destination), pointer("src", elements[1], source)


def c_copy(
    name: str, *forms: Form, elements: tuple[Element, Element] = VOID, **shared: Any
) -> None:
    """`asc_copy_NAME` and its `_sync` twin. The name starts with the path, which gives each form
    `dst` and `src` before its own parameters. `elements` are their types."""
    first = pointers(name.partition("_")[0], elements)
    whole = (
        each.but(
            parameters=(*first, *each.parameters),
            python=(*first, *each.python) if isinstance(each.python, tuple) else each.python,
        )
        for each in forms
    )
    c_api(
        f"asc_copy_{name}",
        whole,
        synced=True,
        effect="copy",
        overlap=Overlap.WRITES_APART,
        **shared,
    )


def cache_modes(direction: str, name: str = "l2_cache_mode") -> tuple[Parameter, Parameter]:
    """The L2 policy of a `load` or a `store`: as a number, and as its newer enumeration."""
    return U8(name).ignored, choice(name, None, f"asc_{direction}_l2_cache_mode").ignored


GAPS = U16.each("n_burst len_burst src_gap dst_gap")
ROWS = U16("n_burst"), U32("len_burst")
PADDING = U8.each("left_padding_num right_padding_num")

FIRST_BLOCKS = form(bursts.first_blocks, U32("size"))
BLOCKS_WITH_GAPS = form(bursts.blocks_with_gaps, *GAPS)
PADDED_WITH_STRIDES = [
    form(
        bursts.padded_with_strides,
        *(*ROWS, *PADDING, BOOL("enable_constant_pad"), mode),
        *(U64("src_stride"), U32("dst_stride")),
    )
    for mode in cache_modes("load")
]
