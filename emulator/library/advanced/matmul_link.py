"""How a Matmul's work and data reach a cube core, and how its results come back.

On a cube core the jobs are issued at once. A vector core sends them to its block's cube core.
"""

from __future__ import annotations

from functools import partial

from emulator.isa.composite.matmul import MATMUL_ANSWER as ANSWER
from emulator.isa.sync import AUTO_FLAG, CrossCoreSet, CrossCoreWait
from emulator.library.advanced import cube_service
from emulator.library.advanced.cube_service import Client, EarlyReturn, Job
from emulator.library.advanced.matmul_matrices import Matrix
from emulator.library.advanced.matmul_steps import Output, copy_matrix, write_out
from emulator.library.kernel import Kernel
from emulator.library.refusals import BadArgument, Unsupported
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8, DType
from emulator.machine.profiles import DAV_3510, Pipe, Space

DUAL_MASTER_FLAG = 9

Work = list[tuple[list[Job], Output]]
"""Per block of C, the jobs that fill L0C, and where it goes from there."""


class _Objects:
    def __init__(self, kernel: Kernel) -> None:
        self.count = 0


class Link:
    def __init__(self, kernel: Kernel, dual_master: bool, shares: bool) -> None:
        self._kernel, self._shares = kernel, shares
        self.dual_master = dual_master
        """Both kinds of core run the kernel, and meet at each product."""
        self.is_idle = False
        """A MatmulImpl on a vector core goes through its blocks, and computes none."""
        objects = kernel.part(_Objects)
        self._flag, objects.count = objects.count % DUAL_MASTER_FLAG, objects.count + 1
        self._client: Client | None = None
        self._staged: dict[str, Tensor] = {}
        self._in_use: dict[str, Tensor] = {}
        """Staged inputs that the cube core may not have read yet."""
        self._is_answered = False
        """Whether the latest asynchronous call was waited for all the same."""

    def register(self, *, cube_only: bool) -> None:
        kernel = self._kernel
        if not kernel.launch.cubes:
            kernel.stop(
                "not-on-arch",
                "a Matmul needs a cube core, and this launch has none",
                help="launch the kernel with a kernel type that has both kinds of core",
            )
        if cube_only or not kernel.launch.vectors:
            self.dual_master = False
            if not kernel.is_cube:
                raise EarlyReturn
        elif not self.dual_master:
            if kernel.is_cube:
                cube_service.serve(kernel)
            self._client = kernel.part(Client)
            kernel.remember("has_cube_service")

    @property
    def is_joint(self) -> bool:
        """Both vector cores ask for one product, since they share A and B."""
        return self._shares and self._client is not None and self._kernel.launch.vectors > 1

    def _staging(self, name: str, dtype: DType, count: int) -> Tensor:
        """GM for data that passes between the two kinds of core. It is not the program's
        workspace, whose real layout is the vendor's own."""
        length = count * dtype.size
        if name not in self._staged or self._staged[name].size < length:
            buffer = self._kernel.machine.allocate(length, f"the Matmul workspace for {name}")
            self._staged[name] = Tensor(buffer, 0, UINT8)
        return self._staged[name].at(dtype=dtype)

    def keep_staged(self) -> None:
        """A partial sum computes its earlier terms again, so their inputs must stay as they are."""
        self._staged.clear()

    def reachable(self, name: str, matrix: Matrix) -> Matrix:
        """An input where the cube core can read it."""
        if matrix.tensor.space is not Space.UB or self.is_idle:
            return matrix
        if self._client is None:
            raise BadArgument(f"a cube core cannot read {name} from UB by itself")
        staged = matrix._replace(tensor=self._staging(name, matrix.tensor.dtype, matrix.span))
        self._in_use[name] = self._staged.pop(name)
        order(self._kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
        copy_matrix(self._kernel, Pipe.MTE3, staged, matrix)
        return staged

    def carry_out(self, work: Work, sync: bool, later: bool) -> None:
        """`later` asks for an answer that `wait` takes."""
        if self.is_idle:
            return
        kernel = self._kernel
        to_ub = any(output.c.tensor.space is Space.UB for _, output in work)
        if self._client is None:
            self._by_itself(work, sync, later, to_ub)
            return
        fetches: list[tuple[Matrix, Matrix]] = []
        if to_ub and kernel.profile is DAV_3510:
            order(kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
        elif to_ub:
            work, fetches = self._through_gm(work)
        elif self.is_joint and kernel.task.sub_block:
            work = []
        client = None if self.is_joint else kernel.task.sub_block
        jobs: list[Job] = []
        for filling, output in work:
            jobs += [*filling, partial(write_out, output=output._replace(client=client))]
        waits = sync or to_ub
        self._client.send(jobs, ANSWER if waits else self._flag if later else None, self.is_joint)
        if waits:
            self._client.wait(ANSWER)
            self._staged |= self._in_use
            self._in_use.clear()
        for c, staged in fetches:
            self.fetch(c, staged)
        self._is_answered = waits and not sync

    def fetch(self, c: Matrix, in_gm: Matrix) -> None:
        copy_matrix(self._kernel, Pipe.MTE2, c, in_gm)
        order(self._kernel, Pipe.MTE2, Pipe.V, AUTO_FLAG)

    def _through_gm(self, work: Work) -> tuple[Work, list[tuple[Matrix, Matrix]]]:
        """Before dav-3510 no path leads from L0C to UB."""
        targets = [output.c for _, output in work]
        dtype = targets[0].tensor.dtype
        starts = [(c.tensor.address - targets[0].tensor.address) // dtype.size for c in targets]
        count = max(start + c.span for start, c in zip(starts, targets, strict=True))
        area = self._staging("C", dtype, count)
        staged = [c._replace(tensor=area.at(at)) for at, c in zip(starts, targets, strict=True)]
        moved = [(jobs, out._replace(c=c)) for (jobs, out), c in zip(work, staged, strict=True)]
        return moved, list(zip(targets, staged, strict=True))

    def _by_itself(self, work: Work, sync: bool, later: bool, to_ub: bool) -> None:
        kernel = self._kernel
        if not kernel.is_cube and not self.dual_master:
            raise BadArgument("this Matmul is not registered", "register it first")
        if to_ub and (self.dual_master or kernel.profile is not DAV_3510):
            raise Unsupported("a Matmul into UB that the cube core runs by itself")
        if not kernel.is_cube:
            kernel.issue(CrossCoreSet(Pipe.MTE3, 2, DUAL_MASTER_FLAG))
            if sync:
                self.wait()
            return
        if self.dual_master:
            kernel.issue(CrossCoreWait(Pipe.S, 2, DUAL_MASTER_FLAG))
        for jobs, output in work:
            for job in jobs:
                job(kernel)
            write_out(kernel, output)
        if self.dual_master and (sync or later):
            kernel.issue(CrossCoreSet(Pipe.FIX, 2, self._flag))

    def wait(self) -> None:
        """WaitIterateAll and WaitIterateBatch."""
        if self._is_answered:
            self._is_answered = False
        elif self._client:
            self._client.wait(self._flag)
        elif self.dual_master and not self._kernel.is_cube:
            self._kernel.issue(CrossCoreWait(Pipe.S, 2, self._flag))
