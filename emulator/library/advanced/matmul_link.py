"""How a Matmul's work and data reach a cube core, and how its results come back.

On a cube core the jobs are issued at once. A vector core sends them to its block's cube core.
"""

from __future__ import annotations

from functools import partial

from emulator.isa.sync import AUTO_FLAG, CrossCoreSet, CrossCoreWait
from emulator.library.advanced import cube_service
from emulator.library.advanced.cube_service import ANSWER, Client, EarlyReturn, Job
from emulator.library.advanced.matmul_steps import (
    Matrix,
    Output,
    copy_matrix,
    write_out,
)
from emulator.library.copies.relayed import Relay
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
    def __init__(self, kernel: Kernel, dual_master: bool) -> None:
        self._kernel = kernel
        self.dual_master = dual_master
        """Both kinds of core run the kernel, and meet at each product."""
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
            kernel.part(Relay).is_served = True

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

    def in_gm(self, name: str, matrix: Matrix) -> Matrix:
        """An input where the cube core can read it."""
        if matrix.tensor.space is Space.GM:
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
        kernel = self._kernel
        to_ub = work[0][1].c.tensor.space is Space.UB
        if self._client is None:
            self._by_itself(work, sync, later, to_ub)
            return
        fetches: list[tuple[Matrix, Matrix]] = []
        if to_ub and kernel.profile is DAV_3510:
            order(kernel, Pipe.V, Pipe.MTE3, AUTO_FLAG)
        elif to_ub:
            work, fetches = self._through_gm(work)
        jobs: list[Job] = []
        for filling, output in work:
            jobs += [*filling, partial(write_out, output=output)]
        waits = sync or to_ub
        self._client.send(jobs, ANSWER if waits else self._flag if later else None)
        if waits:
            self._client.wait(ANSWER)
            self._staged |= self._in_use
            self._in_use.clear()
        for c, staged in fetches:
            copy_matrix(kernel, Pipe.MTE2, c, staged)
        if fetches:
            order(kernel, Pipe.MTE2, Pipe.V, AUTO_FLAG)
        self._is_answered = waits and not sync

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
            raise BadArgument("this Matmul is not registered", "call `register_matmul` first")
        if to_ub:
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
