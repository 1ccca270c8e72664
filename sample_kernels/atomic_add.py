"""Cores sum their rows into one total with SetAtomicAdd.

While the mode is on, a copy to GM adds to what is there. GM is not
zeroed for us, so core 0 does that first, and SyncAll holds the
others back until it has.

Try: break atomic, continue, info registers, print total[0:8]
"""

import asc
import numpy as np
from asc import HardEvent as Event
from asc.runtime.config import KernelType

CORES = 4
WIDTH = 64
UB = asc.TPosition.VECCALC


@asc.jit(kernel_type=KernelType.MIX_AIV_1_0)
def column_sums(rows, total):
    asc.init_soc_state()
    core = asc.get_block_idx()
    row_gm = in_gm(rows + core * WIDTH)
    total_gm = in_gm(total)
    ub = asc.LocalMemAllocator()
    row = ub.alloc(UB, asc.int32, WIDTH)
    zeros = ub.alloc(UB, asc.int32, WIDTH)

    if core == 0:
        asc.duplicate(zeros, 0, WIDTH)
        asc.set_flag(Event.V_MTE3, 0)
        asc.wait_flag(Event.V_MTE3, 0)
        asc.data_copy(total_gm, zeros, WIDTH)
    asc.sync_all()

    asc.data_copy(row, row_gm, WIDTH)
    asc.set_flag(Event.MTE2_MTE3, 0)
    asc.wait_flag(Event.MTE2_MTE3, 0)
    asc.set_atomic_add(asc.int32)
    asc.data_copy(total_gm, row, WIDTH)
    asc.disable_dma_atomic()


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    rows = np.arange(CORES * WIDTH, dtype=np.int32)
    rows = rows.reshape(CORES, WIDTH)
    total = np.full(WIDTH, -1, np.int32)
    column_sums[CORES](rows, total)
    np.testing.assert_array_equal(total, rows.sum(axis=0))
    print(f"atomic_add: the sum of {CORES} rows is correct")


if __name__ == "__main__":
    main()
