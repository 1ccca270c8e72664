"""The Matmul object: it keeps operands and shapes, and turns calls into jobs for a cube core."""

from __future__ import annotations

from collections import deque
from functools import partial
from typing import NamedTuple

from emulator.library.advanced.cube_service import Job
from emulator.library.advanced.matmul_link import Link, Work
from emulator.library.advanced.matmul_steps import (
    Matrix,
    Output,
    Product,
    largest_block,
    multiply,
    sum_type,
)
from emulator.library.advanced.matmul_types import (
    CubeFormat,
    LayoutMode,
    MatmulType,
    Shapes,
    check_types,
)
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.machine.profiles import Space

MOST_ELEMENTS = (1 << 31) - 1
_ATOMICS = ("", "add", "max", "min")


class _Input(NamedTuple):
    tensor: Tensor
    transposed: bool = False


class _Block(NamedTuple):
    """A base block that Iterate has produced."""

    product: Product
    row: int
    column: int
    jobs: list[Job]
    """A vector core holds these back until the block is fetched, since its cube core has one
    L0C for two clients."""


class Matmul:
    def __init__(
        self,
        kernel: Kernel,
        a: MatmulType,
        b: MatmulType,
        c: MatmulType,
        *,
        dual_master: bool = False,
        batches_bias: bool = True,
        splits_channels: bool = False,
    ) -> None:
        self._kernel, self.types = kernel, (a, b, c)
        self.link = Link(kernel, dual_master)
        self._batches_bias = batches_bias
        self._splits_channels = splits_channels
        self._shapes: Shapes | None = None
        self._c_pitch = 0
        self._inputs: dict[str, _Input] = {}
        self._remaining: deque[tuple[int, int]] | None = None
        self._current: Product
        """The operands as they were when this round of iterations began."""
        self._produced = deque[_Block]()
        self._latest: _Block | None = None
        self.quantisation: int | Tensor | None = None
        self.hf32: int | None = None
        """The rounding mode, if float inputs are rounded to HF32."""
        self.workspace: Tensor | None = None

    def init(self, shapes: Shapes) -> None:
        check_types(self._kernel, *(kind.dtype for kind in self.types))
        for name in Shapes._fields[:9]:
            within(f"tiling.{name}", getattr(shapes, name), 1, MOST_ELEMENTS)
        if shapes.base_m * shapes.base_n * 4 > self._kernel.profile.usable(Space.L0C):
            raise BadArgument(
                f"a base block of {shapes.base_m} × {shapes.base_n} does not fit in L0C",
                "use a smaller base_m or base_n",
            )
        self._shapes, self._c_pitch, self._remaining = shapes, 0, None

    @property
    def shapes(self) -> Shapes:
        if self._shapes is None:
            raise BadArgument("this Matmul has no valid tiling", "register it with one")
        return self._shapes

    def set_org_shape(self, m: int, n: int, k_a: int, k_b: int, k_c: int = 0) -> None:
        within("the least original size", min(m, n, k_a, k_b), 1, MOST_ELEMENTS)
        self._shapes, self._c_pitch = self.shapes._replace(m=m, n=n, k_a=k_a, k_b=k_b), k_c

    def set_tail(self, m: int, n: int, k: int) -> None:
        """-1 keeps a size."""
        sizes = {
            f"single_core_{axis}": within(f"the size of {axis.upper()}", size, 1, MOST_ELEMENTS)
            for axis, size in zip("mnk", (m, n, k), strict=True)
            if size != -1
        }
        self._shapes, self._remaining = self.shapes._replace(**sizes), None  # type: ignore[arg-type]

    def set_input(self, name: str, tensor: Tensor | None, transposed: bool = False) -> None:
        """`name` is A, B or bias. None turns the bias off."""
        self._remaining = None
        if tensor is None:
            self._inputs.pop(name, None)
            return
        if not isinstance(tensor, Tensor):
            raise Unsupported(f"a scalar as a Matmul's {name}")
        if tensor.space not in (Space.GM, Space.UB):
            raise Unsupported(f"a Matmul whose {name} is in {tensor.space.name}")
        self._inputs[name] = _Input(tensor, transposed)
        if name == "bias":
            if not self.shapes.is_bias:
                raise BadArgument("the tiling has no bias", "call `enable_bias(True)` on the host")
            return
        kind = self.types["AB".index(name)]
        if tensor.dtype is not kind.dtype:
            del self._inputs[name]
            raise BadArgument(f"this Matmul's {name} is {kind.dtype}, not {tensor.dtype}")
        if transposed and not kind.is_trans:
            raise BadArgument(f"{name} is transposed, but its MatmulType does not allow that")

    def _product(self, batch: tuple[int, int, int] | None = None) -> Product:
        """One core's whole share; with `batch`, that of the A, B and C with these indices."""
        shapes = self.shapes
        m, n, k = shapes.single_core_m, shapes.single_core_n, shapes.single_core_k
        for name in {"A", "B"} - self._inputs.keys():
            raise BadArgument(f"this Matmul has no {name}", f"call `set_tensor_{name.lower()}`")
        matrices = []
        sizes = ((m, k), (shapes.m, shapes.k_a)), ((k, n), (shapes.k_b, shapes.n))
        for index, (share, whole) in enumerate(sizes):
            kind, (tensor, transposed) = self.types[index], self._inputs["AB"[index]]
            if transposed:
                share, whole = share[::-1], whole[::-1]
            is_nz = kind.format == CubeFormat.NZ
            matrix = Matrix.of(tensor, share, whole, nz=is_nz, transposed=transposed)
            if batch:
                matrix = matrix.in_batch(shapes.axes[index], kind.layout, batch[index])
            matrices.append(matrix)
        bias = None
        if "bias" in self._inputs:
            first = batch[2] * n if batch and self._batches_bias else 0
            bias = Matrix.of(self._inputs["bias"].tensor.at(first), (1, n), (1, n))
        a, b = map(self.link.in_gm, "AB", matrices)
        return Product(a, b, bias and self.link.in_gm("bias", bias), self.hf32)

    def _result(self, tensor: Tensor, rows: int, columns: int, *, packed: bool) -> Matrix:
        kind, shapes = self.types[2], self.shapes
        if tensor.dtype is not kind.dtype:
            raise BadArgument(f"this Matmul's C is {kind.dtype}, not {tensor.dtype}")
        if tensor.space not in (Space.GM, Space.UB):
            raise Unsupported(f"a Matmul whose C goes to {tensor.space.name}")
        whole = shapes.m, self._c_pitch or shapes.n
        if packed or tensor.space is Space.UB:
            whole = rows, columns
        is_nz = kind.format == CubeFormat.NZ
        width = 16 if is_nz and tensor.dtype.size == 4 and not self._splits_channels else 0
        return Matrix.of(tensor, (rows, columns), whole, nz=is_nz, fractal=width)

    def _output(self, c: Matrix, column: int, atomic: int) -> Output:
        function, dtype = _ATOMICS[within("en_atomic", atomic, 0, 3)], c.tensor.dtype
        if function and c.tensor.space is not Space.GM:
            raise BadArgument("a Matmul accumulates only into GM")
        scale = self.quantisation
        if not (dtype.size == 1 or (self.types[0].dtype.is_int() and dtype.is_float())):
            scale = None
        elif scale is None:
            raise BadArgument(
                f"a Matmul of {self.types[0].dtype} into {dtype} needs a scale",
                "call `set_quant_scalar` or `set_quant_vector` first",
            )
        if isinstance(scale, Tensor):
            scale = scale.at(column)
        if c.skip:
            raise Unsupported("a base block of C that starts inside an NZ fractal")
        return Output(c, sum_type(self.types[0].dtype), function, scale)

    def _whole(self, product: Product, c: Matrix, atomic: int) -> Work:
        """No one sees the base blocks, so it takes the fewest blocks that L0C can hold."""
        height, width = largest_block(self._kernel, c.rows, c.columns)
        return [
            (
                [partial(multiply, product=product.block(row, column, height, width))],
                self._output(c.window(row, column, height, width), column, atomic),
            )
            for column in range(0, c.columns, width)
            for row in range(0, c.rows, height)
        ]

    def iterate_all(
        self, tensor: Tensor, atomic: int, *, sequential: bool, sync: bool, later: bool
    ) -> None:
        shapes = self.shapes
        c = self._result(tensor, shapes.single_core_m, shapes.single_core_n, packed=False)
        product = self._product()
        if sequential:
            step = shapes.base_m * shapes.base_n
            blocks = [self._block(product, *place) for place in shapes.blocks()]
            work = [
                (block.jobs, self._placed(block, tensor.at(index * step), atomic, sequential=True))
                for index, block in enumerate(blocks)
            ]
        else:
            work = self._whole(product, c, atomic)
        self.link.carry_out(work, sync, later)

    def iterate_batch(
        self,
        tensor: Tensor,
        batches: tuple[int, int],
        atomic: int,
        *,
        sequential: bool,
        sync: bool,
        later: bool,
    ) -> None:
        shapes, count = self.shapes, max(batches)
        if min(batches) <= 0 or count % min(batches):
            raise BadArgument(
                f"of {batches[0]} and {batches[1]} matrices, one must divide the other"
            )
        if shapes.axes[2].g == 1 and max(shapes.axes[0].g, shapes.axes[1].g) > 1:
            raise Unsupported("a batch Matmul that sums over the G axis")
        first = self._result(tensor, shapes.single_core_m, shapes.single_core_n, packed=True)
        layout = LayoutMode.NORMAL if sequential else self.types[2].layout
        work = []
        for index in range(count):
            a, b = (index // (count // batch) for batch in batches)
            c = first.in_batch(shapes.axes[2], layout, index)
            work += self._whole(self._product((a, b, index)), c, atomic)
        self.link.carry_out(work, sync, later)

    def _block(
        self, whole: Product, row: int, column: int, adds: bool = False, into: Tensor | None = None
    ) -> _Block:
        product = whole.block(row, column, self.shapes.base_m, self.shapes.base_n)
        jobs: list[Job] = [partial(multiply, product=product, adds=adds, into=into)]
        return _Block(product, row, column, jobs)

    def iterate(self, *, adds: bool, sync: bool, into: Tensor | None = None) -> bool:
        """Produce the next base block, if there is one. `adds` sums it onto the latest."""
        if self.link.dual_master:
            raise BadArgument("with enable_mix_dual_master, a Matmul has only `iterate_all`")
        if into is not None and (into.space is not Space.L0C or not self._kernel.is_cube):
            raise BadArgument("`local_c_matrix` must be in CO1, in a cube-only kernel")
        if self._remaining is None:
            if adds:
                self.link.keep_staged()
            self._current, self._remaining = self._product(), deque(self.shapes.blocks())
            self._produced.clear()
        if not self._remaining:
            return False
        block = self._block(self._current, *self._remaining.popleft(), adds, into)
        if self._kernel.is_cube:
            block.jobs.pop()(self._kernel)
        elif adds and self._latest:
            block.jobs[:0] = self._latest.jobs
        if sync or self._kernel.is_cube:
            self._produced.clear()
        self._produced.append(block)
        self._latest = block
        return True

    def _placed(self, block: _Block, tensor: Tensor, atomic: int, *, sequential: bool) -> Output:
        shapes, (height, width) = self.shapes, block.product.shape
        if sequential:
            c = self._result(tensor, height, width, packed=True)
        else:
            c = self._result(tensor, shapes.single_core_m, shapes.single_core_n, packed=False)
            c = c.window(block.row, block.column, height, width)
        return self._output(c, block.column, atomic)

    def get_tensor_c(self, tensors: tuple[Tensor, ...], atomic: int, *, sequential: bool) -> None:
        """Write the oldest block that has not been fetched into GM, UB, or both in that order."""
        if not self._produced:
            raise BadArgument("there is no block to fetch", "call it once in each round of iterate")
        block = self._produced.popleft()
        for tensor in tensors:
            adds = atomic if tensor is tensors[0] else 0
            output = self._placed(block, tensor, adds, sequential=sequential)
            self.link.carry_out([(block.jobs, output)], sync=True, later=False)

    def next_in_workspace(self, atomic: int) -> Tensor:
        """Fetch a block into the workspace that SetWorkspace gave, behind the earlier ones."""
        if self.workspace is None:
            raise BadArgument("this Matmul has no workspace", "call `set_workspace` first")
        shapes, start = self.shapes, self.workspace.at(dtype=self.types[2].dtype)
        fetched = len(shapes.blocks()) - len(self._remaining or ()) - len(self._produced)
        tensor = start.at(fetched * shapes.base_m * shapes.base_n)
        self.get_tensor_c((tensor,), atomic, sequential=True)
        return tensor
