"""The registers in which the vector pipe leaves results. They are bytes of `Space.SPR`."""

from __future__ import annotations

from typing import Any

from emulator.isa.sync import AUTO_FLAG, PipeBarrier
from emulator.isa.vector.rearrange import Rearrange
from emulator.library import scalar, sync
from emulator.library.issuer import Issuer
from emulator.library.kernel import Kernel
from emulator.library.tensor import Tensor
from emulator.machine.dtypes import UINT8, DType
from emulator.machine.memory import Buffer
from emulator.machine.profiles import DAV_2201, Pipe, Space

COMPARE_MASK = "the compare mask", 0, 16
SUM = "the register for a sum", 32, 8
EXTREME = "the register for a maximum or minimum", 64, 8
KEPT = "the register for the number of gathered elements", 96, 8
MERGED = "the register for the numbers of merged records", 128, 8
AR = "the register AR", 192, 8
_STEP = "the work space of a call's first step", 160, 1
_FIRST_STEP = Rearrange("first step,", "uint8", (1,), (None, None), grid=1)

Place = tuple[str, int, int]
"""A register's name, address and length."""


def register(kernel: Issuer, place: Place, dtype: DType = UINT8) -> Tensor:
    name, start, length = place
    return Tensor(Buffer(kernel.memory(Space.SPR), start, start + length, name), start, dtype)


def all_of_ub(kernel: Issuer) -> Tensor:
    """What a bare address points into."""
    return Tensor(Buffer(kernel.memory(Space.UB), 0, kernel.limit(Space.UB), "UB"), 0, UINT8)


def read(kernel: Kernel, place: Place, dtype: DType, index: int = 0) -> Any:
    return 0 if kernel.is_cube else scalar.load(kernel, register(kernel, place, dtype), index)


def await_results(kernel: Kernel) -> None:
    """For the registers that the vendor's library reads with no flag of its own."""
    if not kernel.is_cube:
        sync.order(kernel, Pipe.V, Pipe.S, AUTO_FLAG)


def library_barrier(issuer: Issuer) -> None:
    """Where dav-2201's library has a barrier of its own. Automatic synchronisation implies it."""
    if issuer.profile is DAV_2201 and not issuer.is_cube:
        issuer.with_kernel(_barrier_unless_implied)


def _barrier_unless_implied(kernel: Kernel) -> None:
    if not kernel.launch.auto_sync:
        kernel.issue(PipeBarrier(Pipe.V, implied=True))


def first_step(issuer: Issuer, src: Tensor) -> None:
    """For a call that is one instruction here, and several with barriers between them in the
    vendor's library. Those order the work before the call with that after it, but neither with
    the call. So a step that touches the source comes first."""
    if issuer.profile is DAV_2201 and not issuer.is_cube:
        issuer.with_kernel(_first_step_unless_implied, src)


def _first_step_unless_implied(kernel: Kernel, src: Tensor) -> None:
    if not kernel.launch.auto_sync:
        kernel.run(_FIRST_STEP, register(kernel, _STEP).operand, src.operand)
        _barrier_unless_implied(kernel)
