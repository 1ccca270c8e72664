"""The Matmul API's step on M."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from emulator.isa.cube.factors import widened
from emulator.isa.cube.fractals import SIDE, Axes, Axis, layout_of, nz
from emulator.isa.cube.mmad import SCALE_SPAN, Mmad
from emulator.isa.vector.narrow import NIBBLES
from emulator.machine.dtypes import UINT8, UINT16, Array, dtype_named
from emulator.machine.instruction import Access
from emulator.machine.layout import packed

MATMUL_REQUEST, MATMUL_ANSWER = 15, 14
"""Cross-core flag ids in mode 4. Those below answer the requests that are awaited later."""


def nibbles(length: int) -> Axis:
    """Along it, two neighbours share a byte, which is read once for each."""
    return Axis(length, 0, 2, 1)


@dataclass(eq=False, repr=False)
class BlockProduct(Mmad, code="block_product"):
    """An Mmad that takes A, B and the bias straight from L1, and so stands for the loads into
    L0A, L0B and the bias table too. It computes exactly `m` × `n` elements."""

    left: Axes = ()
    """A, as M by K."""
    right: Axes = ()
    """B, as N by K."""
    bias_type: str = ""
    left_extra: Axes = ()
    """A's MX scales, in pairs."""
    right_extra: Axes = ()
    """B's MX scales in pairs, or its sparse indices."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._rows, self._columns = self.m, self.n
        self.uses = self.uses[:1]  # HF32 is a setting of the object here, and no register.
        c = layout_of(self._type, nz(self.m, self.n, 4, width=SIDE))
        self._by_row = [Access(1, layout_of(self._stored(self.left_type)[0], self.left))]
        self._by_column = [Access(2, layout_of(self._stored(self.right_type)[0], self.right))]
        if self.variant == "mx":
            self._by_row.append(Access(3, layout_of(UINT16, self.left_extra)))
            self._by_column.append(Access(4, layout_of(UINT16, self.right_extra)))
        elif self.variant == "sparse":
            self._by_column.append(Access(3, layout_of(UINT8, self.right_extra)))
        factors = [*self._by_row, *self._by_column]
        self._initial = [Access(0, c)] if self.start == "result" else []
        if self.start == "bias":
            self._initial = [Access(len(factors) + 1, packed(dtype_named(self.bias_type), self.n))]
        self.declare(*factors, *self._initial, Access(0, c, writes=True, grid=self.result_grid))

    def _factor(self, side: int, values: Array, extra: Array | None = None) -> Array:
        name, axes = (self.right_type, self.right) if side else (self.left_type, self.left)
        rows = axes[0].length
        if name in NIBBLES:
            name, values = "float32", _unpacked(name, values, axes)
        if extra is None or self.variant != "mx":
            return self._matrix(name, rows, values, extra)
        powers = np.ascontiguousarray(extra).reshape(rows, -1).view(np.uint8)
        if missing := powers.shape[1] * SCALE_SPAN - self.k:
            values = np.pad(widened(name, values).reshape(rows, -1), ((0, 0), (0, missing)))
            name = "float32"
        return self._matrix(name, rows, values, powers)[:, : self.k]


def _unpacked(name: str, twice: Array, axes: Axes) -> Array:
    """A matrix of 4-bit elements, from the byte that each lies in."""
    if axes[0].group:
        return _unpacked(name, np.moveaxis(twice, -1, 0), axes[::-1]).T
    once = twice[..., 0] if twice.ndim == 3 else twice[:, ::2]
    return widened(name, once).reshape(len(twice), -1)[:, : axes[1].length]
