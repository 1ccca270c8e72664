"""The Matmul object: it turns calls into jobs for a cube core."""

from __future__ import annotations

from collections import deque
from functools import partial
from typing import Any, NamedTuple

from emulator.isa.cube.fractals import SIDE
from emulator.library.advanced.cube_service import Job
from emulator.library.advanced.matmul_link import Link, Work
from emulator.library.advanced.matmul_matrices import Matrix, Product
from emulator.library.advanced.matmul_operands import Operands
from emulator.library.advanced.matmul_steps import Output, largest_block, multiply, sum_type
from emulator.library.advanced.matmul_types import MatmulType, Policy, ScheduleType, Shapes
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported, within
from emulator.library.tensor import Tensor
from emulator.library.tpipe import TPipe
from emulator.machine.dtypes import INT32
from emulator.machine.profiles import Space

_ATOMICS = ("", "add", "max", "min")
_LACKING = {
    Policy.CALLBACKS: "callbacks that copy its operands",
    Policy.CUSTOM: "a policy of the program's own",
}


class _Block(NamedTuple):
    """A base block that Iterate has produced."""

    product: Product
    row: int
    column: int
    jobs: list[Job]
    """A vector core holds these back until the block is fetched, since its cube core has one
    L0C for two clients."""


class _Round:
    """The iterations over one set of operands."""

    def __init__(self, product: Product, places: list[tuple[int, int, int]], sync: bool) -> None:
        self.product, self.sync = product, sync
        self.remaining = deque(places)
        """The first row, column and term of each block."""
        self.produced = deque[_Block]()
        self.fetched = 0


class Matmul:
    def __init__(
        self,
        kernel: Kernel,
        types: tuple[MatmulType, MatmulType, MatmulType],
        config: Any,
        policy: int = Policy.PLAIN,
    ) -> None:
        """`config` is a MatmulConfig."""
        self._kernel, self._config, self._policy = kernel, config, Policy(policy)
        self.operands = Operands(kernel, types, 0 if config.is_enable_channel_split else SIDE)
        is_joint = types[0].ib_share and types[1].ib_share
        self.link = Link(kernel, bool(config.enable_mix_dual_master), is_joint)
        self._round: _Round | None = None
        self._is_new = True
        """Whether the next Iterate begins a round."""
        self._latest: _Block | None = None
        self._batches_fetched = 0
        self.batches: tuple[int, int] | None = None
        self.quantisation: int | Tensor | None = None
        self.hf32: int | None = None
        """The rounding mode, if float inputs are rounded to HF32."""
        self.workspace: Tensor | None = None

    def init(self, shapes: Shapes) -> None:
        self.operands.init(shapes)
        self.end()

    def set_tail(self, m: int, n: int, k: int) -> None:
        self.operands.set_tail(m, n, k)
        self.end()

    def set_input(self, name: str, tensor: Tensor | None, transposed: bool = False) -> None:
        self.end()
        self.operands.set(name, tensor, transposed)

    def end(self) -> None:
        self._is_new = True

    def _check(self) -> None:
        if self._policy in _LACKING:
            raise Unsupported(f"a Matmul with {_LACKING[self._policy]}")
        for name in ("intra_block_part_sum", "decomp_mode"):
            if getattr(self._config, name):
                raise Unsupported(f"a Matmul with `{name}`")
        self.operands.check()

    def _product(self, a: int | None = None, b: int | None = None, c: int = 0) -> Product:
        """One core's whole share; in a batch, that of the A, B and C with these indices."""
        operands, reachable = self.operands, self.link.reachable
        sides = operands.factor(0, a), operands.factor(1, b)
        left, right = (tuple(map(reachable, side, side.values())) for side in sides)
        bias = operands.bias(c if self._config.is_bias_batch else 0)
        in_use = self._kernel.part(TPipe).arena(Space.L1).next
        return Product(left, right, bias and reachable("bias", bias), self.hf32, in_use)

    def _output(self, c: Matrix, column: int, atomic: int) -> Output:
        function, dtype = _ATOMICS[within("en_atomic", atomic, 0, 3)], c.tensor.dtype
        if function and c.tensor.space is not Space.GM:
            raise BadArgument("a Matmul accumulates only into GM")
        scale, inputs = self.quantisation, self.operands.types[0].dtype
        if not (dtype.size == 1 or (sum_type(inputs) is INT32 and dtype.is_float())):
            scale = None
        elif scale is None:
            raise BadArgument(
                f"a Matmul of {inputs} into {dtype} needs a scale",
                "call SetQuantScalar or SetQuantVector first",
            )
        if isinstance(scale, Tensor):
            scale = scale.at(column)
        if c.skip:
            raise Unsupported("a base block of C that starts inside an NZ fractal")
        return Output(c, sum_type(inputs), function, scale, bool(self._config.enable_relu))

    def _whole(self, product: Product, c: Matrix, atomic: int) -> Work:
        """No one sees the base blocks, so it takes the fewest blocks that L0C can hold."""
        rows, columns = c.shape
        height, width = largest_block(self._kernel, rows, columns)
        return [
            (
                [partial(multiply, product=product.block(row, column, height, width))],
                self._output(c.window(row, column, height, width), column, atomic),
            )
            for column in range(0, columns, width)
            for row in range(0, rows, height)
        ]

    def _places(self) -> list[tuple[int, int]]:
        shapes = self.operands.shapes
        sign = {Policy.UPPER: 1, Policy.LOWER: -1}.get(self._policy, 0)
        return [
            (row, column)
            for row, column in shapes.blocks()
            if sign * (column // shapes.base_n - row // shapes.base_m) >= 0
        ]

    def iterate_all(
        self, tensor: Tensor, atomic: int, *, sequential: bool, sync: bool, later: bool
    ) -> None:
        self._check()
        if self._config.is_partial_output:
            raise BadArgument("with partial output, a Matmul gives C only block by block")
        shapes, product = self.operands.shapes, self._product()
        if sequential or self._policy in (Policy.UPPER, Policy.LOWER):
            step, work = shapes.base_m * shapes.base_n if sequential else 0, []
            for index, place in enumerate(self._places()):
                block = self._block(product, *place)
                output = self._placed(block, tensor.at(index * step), atomic, sequential)
                work.append((block.jobs, output))
        elif self.link.is_joint and tensor.space is Space.UB:
            half = self._own_half(product)
            work = self._whole(half, self.operands.result(tensor, half.shape), atomic)
        else:
            work = self._whole(product, self.operands.result(tensor), atomic)
        self.link.carry_out(work, sync, later)

    def _own_half(self, product: Product) -> Product:
        """Of a result that goes to the UBs of both vector cores."""
        (height, width), second = product.shape, self._kernel.task.sub_block
        if self._policy is Policy.SPLIT_N:
            width = -(-width // (2 * SIDE)) * SIDE
            return product.block(0, min(second * width, product.shape[1]), height, width)
        height = -(-height // 2)
        return product.block(second * height, 0, height, width)

    def iterate_batch(
        self,
        tensor: Tensor,
        batches: tuple[int, int] | None,
        atomic: int,
        *,
        sequential: bool,
        sync: bool,
        later: bool,
        strides: tuple[int, int] = (0, 0),
        adds: bool = False,
        rounds: int = 1,
    ) -> None:
        """Without `batches`, they are those that SetBatchNum or the tiling gave."""
        self._check()
        shapes = self.operands.shapes
        batches = batches or self.batches or shapes.batches(self._config.batch_mode)
        count = max(batches)
        if min(batches) <= 0 or count % min(batches):
            raise BadArgument(
                f"of {batches[0]} and {batches[1]} matrices, one must divide the other"
            )
        if shapes.axes[2].g == 1 and max(shapes.axes[0].g, shapes.axes[1].g) > 1:
            raise Unsupported("a batch Matmul that sums over the G axis")
        sides = shapes.single_core_m, shapes.single_core_n
        packed = [side * shapes.single_core_k for side in sides]
        if adds or any(one not in (0, usual) for one, usual in zip(strides, packed, strict=True)):
            raise Unsupported("a batch Matmul with gaps between its matrices, or partial sums")
        work = []
        for index in range(rounds * count):
            a, b = (index // (count // batch) for batch in batches)
            c = self.operands.result_in_batch(tensor, index, sequential)
            work += self._whole(self._product(a, b, index), c, atomic)
        self.link.carry_out(work, sync, later)

    def _workspace(self) -> Tensor:
        if self.workspace is None:
            raise BadArgument("this Matmul has no workspace", "call SetWorkspace first")
        return self.workspace.at(dtype=self.operands.types[2].dtype)

    def iterate_n_batch(
        self, rounds: int, batches: tuple[int, int], *, sync: bool, **options: Any
    ) -> None:
        """Into the workspace. Unless it is awaited whole, `next_batch` fetches each round."""
        if not self._config.is_n_batch:
            raise BadArgument("IterateNBatch needs a configuration with `isNBatch`")
        self._batches_fetched, tensor = 0, self._workspace()
        self.iterate_batch(tensor, batches, 0, sync=sync, later=not sync, rounds=rounds, **options)

    def next_batch(self, count: int, into: Tensor | None = None) -> Tensor:
        shapes = self.operands.shapes
        length = count * shapes.single_core_m * shapes.single_core_n
        tensor = self._workspace().at(self._batches_fetched * length)
        if not self._batches_fetched:
            self.link.wait()
        self._batches_fetched += 1
        if into is not None:
            self.link.fetch(*(Matrix(each, 1, length, length) for each in (into, tensor)))
        return Tensor(*tensor.operand, tensor.dtype, length)

    def _block(
        self, whole: Product, row: int, column: int, adds: bool = False, into: Tensor | None = None
    ) -> _Block:
        shapes = self.operands.shapes
        product = whole.block(row, column, shapes.base_m, shapes.base_n)
        if self.link.is_joint and self.operands.types[2].position_space is Space.UB:
            product = self._own_half(product)
        jobs: list[Job] = [partial(multiply, product=product, adds=adds, into=into)]
        return _Block(product, row, column, jobs if min(product.shape) else [])

    def iterate(self, *, adds: bool, sync: bool, into: Tensor | None = None) -> bool:
        """Produce the next base block, if there is one. `adds` sums it onto the latest."""
        if self._config.schedule_type == ScheduleType.OUTER_PRODUCT:
            raise Unsupported("Iterate with the schedule OUTER_PRODUCT")
        if self.link.dual_master:
            raise BadArgument("with enable_mix_dual_master, a Matmul has only IterateAll")
        is_served = not self._kernel.is_cube and not self.link.is_idle
        if into is not None and (into.space is not Space.L0C or is_served):
            raise BadArgument("`local_c_matrix` must be in CO1, in a cube-only kernel")
        if self._is_new or self._round is None:
            self._check()
            if adds:
                self.link.keep_staged()
            shapes, firsts = self.operands.shapes, range(1)
            if self._config.is_partial_output:
                firsts = range(0, shapes.single_core_k, within("base_k", shapes.base_k, 1, 1 << 31))
            places = [(*place, first) for place in self._places() for first in firsts]
            self._round, self._is_new = _Round(self._product(), places, sync), False
        if self._round.remaining and (sync or self._kernel.is_cube):
            self._round.produced.clear()
        return self._produce(self._round, adds, into)

    def _produce(self, now: _Round, adds: bool = False, into: Tensor | None = None) -> bool:
        if not now.remaining:
            return False
        # `while (Iterate())` changes no variable of the program, yet it is not a spin.
        self._kernel.loops.values_read.append(len(now.remaining).to_bytes(8, "little"))
        (row, column, first), product = now.remaining.popleft(), now.product
        if self._config.is_partial_output:
            product = product.terms(first, self.operands.shapes.base_k)
        block = self._block(product, row, column, adds, into)
        if self._kernel.is_cube:
            block.jobs.pop()(self._kernel)
        elif adds and self._latest:
            block.jobs[:0] = self._latest.jobs
        now.produced.append(block)
        self._latest = block
        return True

    def _placed(self, block: _Block, tensor: Tensor, atomic: int, sequential: bool) -> Output:
        if sequential:
            c = self.operands.result(tensor, block.product.shape)
        else:
            c = self.operands.result(tensor).window(block.row, block.column, *block.product.shape)
        return self._output(c, block.column, atomic)

    def get_tensor_c(self, tensors: tuple[Tensor, ...], atomic: int, *, sequential: bool) -> None:
        """Write the oldest block that has not been fetched into GM, UB, or both in that order.
        One asynchronous Iterate of a vector core asks for all blocks."""
        now = self._round
        is_buffered = now is not None and not now.sync and not self._kernel.is_cube
        if now is None or not (now.produced or (is_buffered and self._produce(now))):
            raise BadArgument("there is no block to fetch", "call it once in each round of Iterate")
        block, now.fetched = now.produced.popleft(), now.fetched + 1
        for tensor in tensors:
            is_packed = sequential or (is_buffered and tensor.space is Space.UB)
            work: Work = []
            if min(block.product.shape):
                adds = atomic if tensor is tensors[0] else 0
                work.append((block.jobs, self._placed(block, tensor, adds, is_packed)))
            self.link.carry_out(work, sync=True, later=False)

    def next_in_workspace(self, atomic: int) -> Tensor:
        """Fetch a block into the workspace that SetWorkspace gave, behind the earlier ones."""
        shapes = self.operands.shapes
        fetched = self._round.fetched if self._round else 0
        tensor = self._workspace().at(fetched * shapes.base_m * shapes.base_n)
        self.get_tensor_c((tensor,), atomic, sequential=True)
        return tensor
