"""Faulty: a scalar store is still in the DCache when others read.

SyncAll orders the cores, but it does not write any line back.
"""

import asc
import numpy as np
from asc.runtime.config import KernelType

CORES = 2
LINE = 16  # int32 values in a DCache line


@asc.jit(kernel_type=KernelType.MIX_AIV_1_0)
def broadcast(shared, seen):
    core = asc.get_block_idx()
    if core == 0:
        shared[0] = 42
    asc.sync_all()
    seen[core * LINE] = shared[0]


def main():
    shared = np.zeros(LINE, np.int32)
    seen = np.zeros((CORES, LINE), np.int32)
    broadcast[CORES](shared, seen)
    assert (seen[:, 0] == 42).all(), f"they saw {seen[:, 0]}"
    print("stale_cache: what every core saw is correct")


if __name__ == "__main__":
    main()
