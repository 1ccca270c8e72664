"""A Matmul's operands and shapes, and the matrices that they describe."""

from __future__ import annotations

from typing import NamedTuple

from emulator.isa.cube.fractals import SIDE, fractals_for
from emulator.isa.cube.mmad import SCALE_SPAN
from emulator.library.advanced.matmul_matrices import Matrix
from emulator.library.advanced.matmul_types import (
    Format,
    LayoutMode,
    MatmulType,
    Shapes,
    check_types,
)
from emulator.library.allocators import round_up
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT16
from emulator.machine.profiles import BLOCK, DAV_3510, Space

MOST_ELEMENTS = (1 << 31) - 1
_SETTERS = {"A": "SetTensorA", "B": "SetTensorB", "index": "SetSparseIndex"}
_SETTERS |= {"scaleA": "SetTensorScaleA", "scaleB": "SetTensorScaleB"}

Sizes = tuple[int, int]


class _Input(NamedTuple):
    tensor: Tensor
    transposed: bool = False


class Operands:
    def __init__(self, kernel: Kernel, types: tuple[MatmulType, ...], c_fractal: int) -> None:
        self._kernel, self.types = kernel, types
        self._c_fractal = c_fractal
        """The columns of a fractal of C, if its elements have four bytes."""
        self._shapes: Shapes | None = None
        self._c_pitch = 0
        self._inputs: dict[str, _Input] = {}

    def init(self, shapes: Shapes) -> None:
        self._shapes, self._c_pitch = shapes, 0

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None:
            raise BadArgument("this Matmul has no tiling", "register or initialise it with one")
        return self._shapes

    def check(self) -> None:
        """Only when a product starts: idle cores and unused objects may hold any sizes."""
        kernel, shapes = self._kernel, self.shapes
        check_types(kernel, *self.types)
        for index, name in enumerate(Shapes._fields[:9]):
            least = int(index >= 4)  # An original size that gives no pitch may be left at 0.
            within(f"tiling.{name}", getattr(shapes, name), least, MOST_ELEMENTS)
        if shapes.base_m * shapes.base_n * 4 > kernel.profile.usable(Space.L0C):
            raise BadArgument(
                f"a base block of {shapes.base_m} × {shapes.base_n} does not fit in L0C",
                "use a smaller base_m or base_n",
            )

    def set_org_shape(self, m: int, n: int, k_a: int, k_b: int, k_c: int = 0) -> None:
        self._shapes, self._c_pitch = self.shapes._replace(m=m, n=n, k_a=k_a, k_b=k_b), k_c

    def set_tail(self, m: int, n: int, k: int) -> None:
        """-1 keeps a size."""
        sizes = zip("mnk", (m, n, k), strict=True)
        changed = {f"single_core_{axis}": size for axis, size in sizes if size != -1}
        self._shapes = self.shapes._replace(**changed)  # type: ignore[arg-type]

    def set(self, name: str, tensor: Tensor | None, transposed: bool = False) -> None:
        """`name` is A, B, scaleA, scaleB, index or bias. None turns the bias off."""
        if tensor is None:
            self._inputs.pop(name, None)
            return
        if not isinstance(tensor, Tensor):
            raise Unsupported(f"a scalar as a Matmul's {name}")
        if tensor.space not in (Space.GM, Space.UB, Space.L1):
            raise BadArgument(f"a Matmul cannot take its {name} from {tensor.space.name}")
        self._inputs[name] = _Input(tensor, transposed)
        if name == "bias" and not self.shapes.is_bias:
            raise BadArgument("the tiling has no bias", "enable the bias on the host")
        if name in ("A", "B"):
            kind = self.types["AB".index(name)]
            if tensor.dtype is not kind.dtype:
                del self._inputs[name]
                raise BadArgument(f"this Matmul's {name} is {kind.dtype}, not {tensor.dtype}")
            if transposed and not kind.is_trans:
                raise BadArgument(f"{name} is transposed, but its MatmulType does not allow that")

    def _input(self, name: str) -> _Input:
        if name not in self._inputs:
            raise BadArgument(f"this Matmul has no {name}", f"call {_SETTERS[name]} first")
        return self._inputs[name]

    def _sizes(self, side: int, tensor: Tensor, thinning: int = 1) -> tuple[Sizes, Sizes]:
        """One core's share of A or B, and the whole. Local memory holds only the share."""
        shapes = self.shapes
        k = fractals_for(shapes.single_core_k, thinning)
        whole_k = fractals_for(shapes.k_b if side else shapes.k_a, thinning)
        share = (k, shapes.single_core_n) if side else (shapes.single_core_m, k)
        whole = (whole_k, shapes.n) if side else (shapes.m, whole_k)
        return share, whole if tensor.space is Space.GM else share

    def _stored(self, tensor: Tensor, sizes: tuple[Sizes, Sizes], nz: bool, across: bool) -> Matrix:
        """dav-3510 pads the rows of a matrix in UB to whole data blocks."""
        matrix = Matrix.of(tensor, *sizes, nz=nz, transposed=across)
        if tensor.space is Space.UB and not nz and self._kernel.profile is DAV_3510:
            return matrix._replace(pitch=round_up(matrix.pitch, 8 * BLOCK // tensor.dtype.bits))
        return matrix

    def factor(self, side: int, batch: int | None = None) -> dict[str, Matrix]:
        """A for side 0 and B for side 1, with what belongs to it. `batch` picks one of a batch."""
        name, kind = "AB"[side], self.types[side]
        (tensor, transposed), thinning = self._input(name), 2 if kind.is_sparse else 1
        sizes, across = self._sizes(side, tensor, thinning), kind.format == Format.COLUMN_MAJOR
        matrix = self._stored(tensor, sizes, kind.format == Format.NZ, transposed != across)
        matrix = matrix._replace(thinning=thinning)
        if batch is not None:
            matrix = matrix.in_batch(self.shapes.axes[side], kind.layout, batch)
        if kind.scale_format is not None:
            return {name: matrix, f"scale{name}": self._scales(side)}
        if kind.is_sparse:
            tensor = self._input("index").tensor
            sizes = self._sizes(side, tensor, 8)
            indices = Matrix.of(tensor, *sizes, nz=True, fractal=8, transposed=True)
            return {name: matrix, "index": indices._replace(thinning=8)}
        return {name: matrix}

    def _scales(self, side: int) -> Matrix:
        """Two scales along K always lie side by side, and so make one element here."""
        tensor, transposed = self._input("scale" + "AB"[side])
        thinning, pairs = 2 * SCALE_SPAN, tensor.at(dtype=UINT16)
        share, whole = self._sizes(side, tensor, thinning)
        if self.types[side].scale_format != Format.NZ:
            return self._stored(pairs, (share, whole), False, transposed)._replace(
                thinning=thinning
            )
        if not side:
            share, whole = share[::-1], whole[::-1]
        return Matrix(pairs, *share, whole[0], SIDE, transposed=not side, thinning=thinning)

    def bias(self, batch: int = 0) -> Matrix | None:
        if "bias" not in self._inputs:
            return None
        n = self.shapes.single_core_n
        return Matrix.of(self._inputs["bias"].tensor.at(batch * n), (1, n), (1, n))

    def _row_unit(self) -> int:
        kind = self.types[2]
        return BLOCK // kind.dtype.size if kind.format == Format.ND_ALIGN else 1

    def result(self, tensor: Tensor, block: Sizes | None = None) -> Matrix:
        """One core's share of C, or a `block` that is stored by itself."""
        kind, shapes = self.types[2], self.shapes
        if tensor.dtype is not kind.dtype:
            raise BadArgument(f"this Matmul's C is {kind.dtype}, not {tensor.dtype}")
        if tensor.space not in (Space.GM, Space.UB, Space.L1):
            raise BadArgument(f"a Matmul cannot write C to {tensor.space.name}")
        share = block or (shapes.single_core_m, shapes.single_core_n)
        whole = shapes.m, self._c_pitch or shapes.n
        if block or tensor.space is not Space.GM:
            whole = share
        is_nz = kind.format == Format.NZ
        return Matrix.of(
            tensor,
            share,
            (whole[0], round_up(whole[1], self._row_unit())),
            nz=is_nz,
            fractal=self._c_fractal if tensor.dtype.size == 4 else 0,
            transposed=kind.format == Format.COLUMN_MAJOR,
        )

    def result_in_batch(self, tensor: Tensor, index: int, sequential: bool) -> Matrix:
        shapes = self.shapes
        first = self.result(tensor, (shapes.single_core_m, shapes.single_core_n))
        layout = LayoutMode.NORMAL if sequential else self.types[2].layout
        return first.in_batch(shapes.axes[2], layout, index, self._row_unit())
