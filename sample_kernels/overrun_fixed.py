"""overrun, fixed: the last core copies only what is left."""

import asc
import numpy as np
from asc import HardEvent as Event

COUNT = 448
TILE = 128
UB = asc.TPosition.VECCALC


@asc.jit
def copy(x, y):
    at = asc.get_block_idx() * TILE
    length = TILE if at + TILE < COUNT else COUNT - at
    local = asc.LocalTensor(asc.float32, UB, 0, TILE)
    asc.data_copy(local, in_gm(x + at), length)
    asc.set_flag(Event.MTE2_MTE3, 0)
    asc.wait_flag(Event.MTE2_MTE3, 0)
    asc.data_copy(in_gm(y + at), local, length)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(COUNT, dtype=np.float32)
    y = np.zeros_like(x)
    copy[asc.ceildiv(COUNT, TILE)](x, y)
    np.testing.assert_array_equal(y, x)
    print("overrun_fixed: the copy is correct")


if __name__ == "__main__":
    main()
