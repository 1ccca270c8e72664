"""race, fixed: MTE2 waits until V is done with the buffer."""

import asc
import numpy as np
from asc import HardEvent as Event

TILES = 4
TILE = 128
UB = asc.TPosition.VECCALC


@asc.jit
def double(x, y):
    x_gm, y_gm = in_gm(x), in_gm(y)
    ub = asc.LocalMemAllocator()
    x_ub = ub.alloc(UB, asc.float32, 2 * TILE)
    y_ub = ub.alloc(UB, asc.float32, TILES * TILE)

    for i in range(TILES):
        half = i % 2
        tile = x_ub[half * TILE]
        if i >= 2:
            asc.wait_flag(Event.V_MTE2, half)
        asc.data_copy(tile, x_gm[i * TILE], TILE)
        asc.set_flag(Event.MTE2_V, half)

        asc.wait_flag(Event.MTE2_V, half)
        asc.muls(y_ub[i * TILE], tile, 2.0, TILE)
        if i + 2 < TILES:
            asc.set_flag(Event.V_MTE2, half)

    asc.set_flag(Event.V_MTE3, 0)
    asc.wait_flag(Event.V_MTE3, 0)
    asc.data_copy(y_gm, y_ub, TILES * TILE)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(TILES * TILE, dtype=np.float32)
    y = np.zeros_like(x)
    double[1](x, y)
    wrong = np.count_nonzero(y != 2 * x)
    assert not wrong, f"{wrong} of {y.size} results are wrong"
    print("race_fixed: every result is correct")


if __name__ == "__main__":
    main()
