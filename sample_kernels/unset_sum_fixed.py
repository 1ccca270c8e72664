"""unset_sum, fixed: the sum starts from zero."""

import asc
import numpy as np
from asc import HardEvent as Event

ROWS = 3
WIDTH = 64
UB = asc.TPosition.VECCALC


@asc.jit
def column_sums(x, y):
    ub = asc.LocalMemAllocator()
    rows = ub.alloc(UB, asc.float32, ROWS * WIDTH)
    sums = ub.alloc(UB, asc.float32, WIDTH)
    asc.data_copy(rows, in_gm(x), ROWS * WIDTH)
    asc.set_flag(Event.MTE2_V, 0)
    asc.wait_flag(Event.MTE2_V, 0)
    asc.duplicate(sums, 0.0, WIDTH)
    for i in range(ROWS):
        asc.add(sums, sums, rows[i * WIDTH], WIDTH)
    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    asc.data_copy(in_gm(y), sums, WIDTH)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(ROWS * WIDTH, dtype=np.float32)
    x = x.reshape(ROWS, WIDTH)
    y = np.zeros(WIDTH, np.float32)
    column_sums[1](x, y)
    np.testing.assert_array_equal(y, x.sum(axis=0))
    print("unset_sum_fixed: the sums are correct")


if __name__ == "__main__":
    main()
