"""asc_init puts the registers back and leaves memory alone.

The kernel turns on the DMA atomic and Counter mode, as an earlier
kernel might have. After asc_init the same copy overwrites again.

Try: break asc_init, continue, and watch the Registers pane
"""

import asc
import numpy as np
from asc import c_api as c

COUNT = 16
BYTES = COUNT * 4


@asc.jit
def add_then_copy(source, added, copied):
    c.asc_init()
    local = c.ubuf(asc.int32, COUNT)
    c.asc_copy_gm2ub(local, source, BYTES)
    c.asc_sync_mte2(0)

    c.asc_set_mask_count()
    c.asc_set_vector_mask(0, COUNT)
    c.asc_set_atomic_add_int()
    c.asc_copy_ub2gm(added, local, BYTES)

    c.asc_init()
    c.asc_copy_ub2gm(copied, local, BYTES)
    c.asc_sync_mte3(0)


def main():
    source = np.arange(1, COUNT + 1, dtype=np.int32)
    added = np.full(COUNT, 100, np.int32)
    copied = np.full(COUNT, 100, np.int32)
    add_then_copy[1](source, added, copied)
    np.testing.assert_array_equal(added, source + 100)
    np.testing.assert_array_equal(copied, source)
    print("asc_init: the sum and the plain copy are correct")


if __name__ == "__main__":
    main()
