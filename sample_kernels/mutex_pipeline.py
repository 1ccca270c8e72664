"""z = x + y, double-buffered, with one mutex per buffer.

Three pipes hand each buffer on by locking its mutex: MTE2 fills it,
V adds, MTE3 stores the sum. Locks are granted in program order, so
one tile loads while the other is added. Needs dav-3510.

Try: break lock, continue, info mutex, reverse-continue
"""

import asc
import numpy as np

CORES = 4
TILES = 4  # per core
TILE = 128
MTE2 = asc.PipeID.PIPE_MTE2
V = asc.PipeID.PIPE_V
MTE3 = asc.PipeID.PIPE_MTE3
UB = asc.TPosition.VECCALC


@asc.jit
def pipeline(x, y, z):
    asc.init_soc_state()
    first = asc.get_block_idx() * TILES * TILE
    x_gm = in_gm(x + first)
    y_gm = in_gm(y + first)
    z_gm = in_gm(z + first)

    ub = asc.LocalMemAllocator()
    x_ub = ub.alloc(UB, asc.float32, 2 * TILE)
    y_ub = ub.alloc(UB, asc.float32, 2 * TILE)
    z_ub = ub.alloc(UB, asc.float32, 2 * TILE)
    ping = asc.alloc_mutex_id()
    pong = asc.alloc_mutex_id()

    for i in range(TILES):
        mutex = ping if i % 2 == 0 else pong
        slot = i % 2 * TILE
        at = i * TILE

        asc.Mutex.lock(MTE2, mutex)
        asc.data_copy(x_ub[slot], x_gm[at], TILE)
        asc.data_copy(y_ub[slot], y_gm[at], TILE)
        asc.Mutex.unlock(MTE2, mutex)

        asc.Mutex.lock(V, mutex)
        asc.add(z_ub[slot], x_ub[slot], y_ub[slot], TILE)
        asc.Mutex.unlock(V, mutex)

        asc.Mutex.lock(MTE3, mutex)
        asc.data_copy(z_gm[at], z_ub[slot], TILE)
        asc.Mutex.unlock(MTE3, mutex)

    asc.release_mutex_id(ping)
    asc.release_mutex_id(pong)


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


def main():
    x = np.arange(CORES * TILES * TILE, dtype=np.float32)
    y = np.full_like(x, 0.5)
    z = np.zeros_like(x)
    pipeline[CORES](x, y, z)
    np.testing.assert_array_equal(z, x + y)
    print(f"mutex_pipeline: all {z.size} sums are correct")


if __name__ == "__main__":
    main()
