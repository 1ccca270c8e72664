"""Recognising a matrix that lies in one of the cube's memories as fractals."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from emulator.isa.copy import Copy
from emulator.isa.cube.fixpipe import Fixpipe
from emulator.isa.cube.fractals import SIDE, fractals_for, nz_offsets
from emulator.isa.cube.mmad import Mmad
from emulator.isa.vector.narrow import NIBBLES
from emulator.machine.dtypes import Array
from emulator.machine.instruction import Operation
from emulator.machine.profiles import BLOCK, DAV_3510, Profile, Space

_offsets = lru_cache(maxsize=2)(nz_offsets)


class Matrix(NamedTuple):
    rows: int
    columns: int

    def offsets(self, element_size: int, space: Space, profile: Profile) -> Array:
        """Of each element, in bytes."""
        return _offsets(*self, element_size, space, zigzag=format_of(space, profile) == "ZZ")


def format_of(space: Space, profile: Profile) -> str:
    if space is Space.L0A and profile is not DAV_3510:
        return "ZZ"
    return "ZN" if space is Space.L0B else "NZ"


def matrices_of(op: Operation) -> Iterator[tuple[int, Matrix]]:
    """The operands that an operation takes for whole matrices with no gaps between fractals."""
    if isinstance(op, Mmad):
        if op.left_format != "row":
            yield 0, Matrix(op.m, op.n)
            if op.left_type not in NIBBLES and not op.k_in_sixteens:
                yield 1, Matrix(op.m, op.k)
        if op.right_type not in NIBBLES and op.variant != "sparse":
            yield 2, Matrix(op.k, op.n)
    elif isinstance(op, Fixpipe):
        rows, columns = op.read[-2:]
        if columns.group_step == fractals_for(rows.length) * SIDE * rows.step:
            yield 1, Matrix(rows.length, columns.length)
    elif isinstance(op, Copy) and op.form.endswith("→NZ") and len(op.shape) == 4:
        _, height, blocks, width = op.shape
        pitch = fractals_for(height) * SIDE * BLOCK
        if op.destination_strides and op.destination_strides[1:3] == (BLOCK, pitch):
            yield 0, Matrix(height, blocks * width)
