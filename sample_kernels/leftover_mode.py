"""Faulty: one kernel leaves the DMA atomic on for the next.

Registers outlive a launch, so the second kernel's copy adds.
"""

import asc
import numpy as np
from asc import c_api as c

COUNT = 16
BYTES = COUNT * 4


@asc.jit
def accumulate(x, total):
    local = c.ubuf(asc.int32, COUNT)
    c.asc_copy_gm2ub(local, x, BYTES)
    c.asc_sync_mte2(0)
    c.asc_set_atomic_add_int()
    c.asc_copy_ub2gm(total, local, BYTES)


@asc.jit
def copy(x, y):
    local = c.ubuf(asc.int32, COUNT)
    c.asc_copy_gm2ub(local, x, BYTES)
    c.asc_sync_mte2(0)
    c.asc_copy_ub2gm(y, local, BYTES)


def main():
    x = np.arange(COUNT, dtype=np.int32)
    total = np.full(COUNT, 100, np.int32)
    y = np.full(COUNT, 100, np.int32)
    accumulate[1](x, total)
    copy[1](x, y)
    np.testing.assert_array_equal(total, x + 100)
    assert (y == x).all(), "the plain copy added"
    print("leftover_mode: the sum and the copy are correct")


if __name__ == "__main__":
    main()
