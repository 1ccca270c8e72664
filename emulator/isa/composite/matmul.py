"""The Matmul API's step on M."""

from __future__ import annotations

from dataclasses import dataclass

from emulator.isa.cube.fractals import SIDE, Axes, layout_of, nz
from emulator.isa.cube.mmad import Mmad
from emulator.machine.dtypes import dtype_named
from emulator.machine.instruction import Access
from emulator.machine.layout import packed


@dataclass(eq=False)
class BlockProduct(Mmad, code="block_product"):
    """An Mmad that takes A, B and the bias straight from L1, and so stands for the loads into
    L0A, L0B and the bias table too. It computes exactly `m` × `n` elements."""

    left: Axes = ()
    """A, as M by K."""
    right: Axes = ()
    """B, as N by K."""
    bias_type: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._rows, self._columns = self.m, self.n
        self.uses = self.uses[:1]  # HF32 is a setting of the object here, and no register.
        c = layout_of(self._type, nz(self.m, self.n, 4, width=SIDE))
        reads = [
            Access(1, layout_of(dtype_named(self.left_type), self.left)),
            Access(2, layout_of(dtype_named(self.right_type), self.right)),
        ]
        if self.start == "result":
            reads.append(Access(0, c))
        elif self.start == "bias":
            reads.append(Access(3, packed(dtype_named(self.bias_type), self.n)))
        self._by_row, self._by_column, self._initial = reads[:1], reads[1:2], reads[2:]
        self.declare(*reads, Access(0, c, writes=True, grid=self.result_grid))
