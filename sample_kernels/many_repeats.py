"""Faulty: 256 repeats do not fit the instruction's 8-bit field.

It works on every smaller input.
"""

import asc
import numpy as np
from asc import HardEvent as Event

REPEATS = 256
LANES = 64  # float32 values in one repeat
UB = asc.TPosition.VECCALC


@asc.jit
def double(x, repeats):
    x_gm, count = in_gm(x), repeats * LANES
    local = asc.LocalTensor(asc.float32, UB, 0, REPEATS * LANES)
    dense = asc.BinaryRepeatParams(1, 1, 1, 8, 8, 8)
    asc.data_copy(local, x_gm, count)
    asc.set_flag(Event.MTE2_V, 0)
    asc.wait_flag(Event.MTE2_V, 0)
    asc.add(local, local, local, LANES, repeats, dense)
    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    asc.data_copy(x_gm, local, count)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(REPEATS * LANES, dtype=np.float32)
    doubled = 2 * x
    double[1](x, REPEATS)
    assert (x == doubled).all(), "x was not doubled"
    print("many_repeats: every result is correct")


if __name__ == "__main__":
    main()
