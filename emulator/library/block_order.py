"""Making vector cores take their turns in the order of their blocks, for repeatable sums.

GM has a 32-byte slot for each block. In round N a block waits until the slots before its own hold
N and the rest 0, and passes the turn on by writing N. The last block clears them all instead.
"""

from __future__ import annotations

from emulator.isa.sync import AUTO_FLAG
from emulator.library import scalar
from emulator.library.copies.moves import move
from emulator.library.cross_core import WORDS, between_barriers, poll
from emulator.library.kernel import Kernel
from emulator.library.sync import order
from emulator.library.tensor import Tensor
from emulator.machine.profiles import Pipe


def _write_slots(kernel: Kernel, gm: Tensor, ub: Tensor, slots: int, value: int) -> None:
    scalar.store_bytes(kernel, ub, ub.dtype.pack(value) * slots * WORDS)
    order(kernel, Pipe.S, Pipe.MTE3, AUTO_FLAG)
    move(kernel, gm, ub, (slots * WORDS,))


def start_turns(kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor) -> None:
    if kernel.is_cube:
        return
    gm, ub = gm_workspace, ub_workspace
    with between_barriers(kernel):
        if kernel.block_index == 0:
            _write_slots(kernel, gm, ub, kernel.launch.blocks, 0)
        scalar.store(kernel, ub, kernel.launch.blocks * WORDS, 1)


def wait_pre_block(kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor) -> None:
    if kernel.is_cube:
        return
    gm, ub = gm_workspace, ub_workspace
    blocks, before = kernel.launch.blocks, kernel.block_index
    with between_barriers(kernel):
        turn = [scalar.load(kernel, ub, blocks * WORDS)] * before + [0] * (blocks - before)
        poll(kernel, gm, ub, blocks, lambda words: words == turn)


def notify_next_block(kernel: Kernel, gm_workspace: Tensor, ub_workspace: Tensor) -> None:
    if kernel.is_cube:
        return
    gm, ub = gm_workspace, ub_workspace
    blocks, own = kernel.launch.blocks, kernel.block_index
    with between_barriers(kernel):
        round_ = scalar.load(kernel, ub, blocks * WORDS)
        if own + 1 == blocks:
            _write_slots(kernel, gm, ub, blocks, 0)
        else:
            _write_slots(kernel, gm.at(own * WORDS), ub.at(own * WORDS), 1, round_)
        scalar.store(kernel, ub, blocks * WORDS, round_ + 1)
