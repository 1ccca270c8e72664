"""Faulty: data_copy moves whole 32-byte blocks and drops the tail.

100 floats are 400 bytes, of which 384 arrive.
"""

import asc
import numpy as np
from asc import HardEvent as Event

COUNT = 100
UB = asc.TPosition.VECCALC


@asc.jit
def copy(x, y):
    x_gm, y_gm = in_gm(x), in_gm(y)
    local = asc.LocalTensor(asc.float32, UB, 0, 128)
    asc.data_copy(local, x_gm, COUNT)
    asc.set_flag(Event.MTE2_MTE3, 0)
    asc.wait_flag(Event.MTE2_MTE3, 0)
    asc.data_copy(y_gm, local, COUNT)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(1, COUNT + 1, dtype=np.float32)
    y = np.zeros_like(x)
    copy[1](x, y)
    wrong = np.count_nonzero(y != x)
    assert not wrong, f"{wrong} of {COUNT} values are wrong"
    print("lost_tail: the copy is correct")


if __name__ == "__main__":
    main()
