"""Faulty: a slip in the logic spoils one tile of z = x + y.

No check can see it, since every access is legal. Run the program
with `-- golden.npy` to have it write the right answer there.

Try: continue, expect z golden.npy, why z[640]
"""

import sys

import asc
import numpy as np

CORES = 2
TILES = 3  # per core
TILE = 128
IN, OUT = asc.TPosition.VECIN, asc.TPosition.VECOUT


@asc.jit
def add(x, y, z):
    x_gm, y_gm, z_gm = in_gm(x), in_gm(y), in_gm(z)
    pipe = asc.TPipe()
    x_queue = asc.TQue(IN, 1)
    y_queue = asc.TQue(IN, 1)
    z_queue = asc.TQue(OUT, 1)
    pipe.init_buffer(x_queue, 2, TILE * 4)
    pipe.init_buffer(y_queue, 2, TILE * 4)
    pipe.init_buffer(z_queue, 2, TILE * 4)

    last = CORES * TILES - 1
    for i in range(TILES):
        tile = asc.get_block_idx() * TILES + i
        y_tile = tile if tile < last else last - 1

        x_ub = x_queue.alloc_tensor(asc.float32)
        y_ub = y_queue.alloc_tensor(asc.float32)
        asc.data_copy(x_ub, x_gm[tile * TILE], TILE)
        asc.data_copy(y_ub, y_gm[y_tile * TILE], TILE)
        x_queue.enque(x_ub)
        y_queue.enque(y_ub)

        x_ub = x_queue.deque(asc.float32)
        y_ub = y_queue.deque(asc.float32)
        z_ub = z_queue.alloc_tensor(asc.float32)
        asc.add(z_ub, x_ub, y_ub, TILE)
        z_queue.enque(z_ub)
        x_queue.free_tensor(x_ub)
        y_queue.free_tensor(y_ub)

        z_ub = z_queue.deque(asc.float32)
        asc.data_copy(z_gm[tile * TILE], z_ub, TILE)
        z_queue.free_tensor(z_ub)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(CORES * TILES * TILE, dtype=np.float32)
    y = x * 1000
    z = np.zeros_like(x)
    if len(sys.argv) > 1:
        np.save(sys.argv[1], x + y)
    add[CORES](x, y, z)
    wrong = np.count_nonzero(z != x + y)
    assert not wrong, f"{wrong} of {z.size} sums are wrong"
    print("wrong_tile: every sum is correct")


if __name__ == "__main__":
    main()
