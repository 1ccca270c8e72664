"""A barrier between two groups of vector cores, which count their arrivals in GM.

Each core has a 512-byte slot with two counters: of arrivals, and of waits that have ended. Every
core adds to the counter in all the slots, and polls only its own.
"""

from __future__ import annotations

from emulator.isa.sync import AUTO_FLAG, PipeBarrier
from emulator.library import scalar, state
from emulator.library.copies.moves import move
from emulator.library.cross_core import WORDS, polling
from emulator.library.kernel import Kernel
from emulator.library.refusals import within
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.machine.dcache import LINE
from emulator.machine.dtypes import INT32
from emulator.machine.loops import Loop
from emulator.machine.profiles import BLOCK, Pipe, Space

SLOT = 512
MOST_CORES = 50


class GroupBarrier:
    def __init__(self, kernel: Kernel, workspace: Tensor, arriving: int, waiting: int) -> None:
        self._kernel = kernel
        self._arriving = within("the number of arriving cores", arriving, 1, MOST_CORES)
        self._waiting = within("the number of waiting cores", waiting, 1, MOST_CORES)
        self._slots = max(arriving, waiting)
        self._arrivals = workspace.at(dtype=INT32)
        self._departures = self._arrivals.at(LINE // INT32.size)
        self._rounds, self._has_arrived = 0, False
        start = kernel.profile.limit(Space.UB) - MOST_CORES * BLOCK
        ones = kernel.buffer(Space.UB, start, MOST_CORES * BLOCK, "GroupBarrier's buffer")
        self._ones = Tensor(ones, start, INT32)
        if not kernel.is_cube:
            scalar.store_bytes(kernel, self._ones, INT32.pack(1) * self._slots * WORDS)

    def arrive(self, index: int) -> None:
        if self._kernel.is_cube:
            return
        if self._rounds:
            self._await(self._departures, index, self._rounds * self._waiting)
        self._count(self._arrivals)
        self._rounds, self._has_arrived = self._rounds + 1, True

    def wait(self, index: int) -> None:
        if self._kernel.is_cube:
            return
        self._rounds += not self._has_arrived
        self._has_arrived = False
        self._await(self._arrivals, index, self._rounds * self._arriving)
        self._count(self._departures)

    def _await(self, counters: Tensor, index: int, count: int) -> None:
        word, loop = within("the index", index, 0, self._slots - 1) * SLOT // INT32.size, Loop()
        with polling(self._kernel):
            while scalar.load(self._kernel, counters, word, bypass=True) < count:
                self._kernel.went_round(loop, None)

    def _count(self, counters: Tensor) -> None:
        """After the core's earlier copies to GM."""
        kernel = self._kernel
        kernel.issue(PipeBarrier(Pipe.MTE3))
        order(kernel, Pipe.S, Pipe.MTE3, AUTO_FLAG)
        state.set_dma_atomic(kernel, "add", INT32)
        move(kernel, counters, self._ones, (self._slots, WORDS), (SLOT, INT32.size))
        state.disable_dma_atomic(kernel)
