"""The reference workload: z = x + y, float32, double-buffered, 10 instructions a tile.

add.py FORM TILES TILE_ELEMENTS CORES [LAUNCHES]
"""

import sys

import asc
import numpy as np

MTE2, V, MTE3 = asc.PipeID.PIPE_MTE2, asc.PipeID.PIPE_V, asc.PipeID.PIPE_MTE3


@asc.jit
def share(array, length):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(array + asc.get_block_idx() * length, length)
    return tensor


@asc.jit
def double_buffers(tile: asc.ConstExpr[int]):
    x_local = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 2 * tile)
    y_local = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 8 * tile, 2 * tile)
    z_local = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 16 * tile, 2 * tile)
    return x_local, y_local, z_local


@asc.jit
def flags(x, y, z, tiles, tile: asc.ConstExpr[int]):
    x_gm, y_gm, z_gm = share(x, tiles * tile), share(y, tiles * tile), share(z, tiles * tile)
    x_local, y_local, z_local = double_buffers(tile)
    for i in range(tiles):
        slot = i % 2
        asc.data_copy(x_local[slot * tile :], x_gm[i * tile :], tile)
        asc.data_copy(y_local[slot * tile :], y_gm[i * tile :], tile)
        asc.set_flag(asc.HardEvent.MTE2_V, slot)
        asc.wait_flag(asc.HardEvent.MTE2_V, slot)
        asc.add(z_local[slot * tile :], x_local[slot * tile :], y_local[slot * tile :], tile)
        asc.set_flag(asc.HardEvent.V_MTE3, slot)
        asc.wait_flag(asc.HardEvent.V_MTE3, slot)
        asc.data_copy(z_gm[i * tile :], z_local[slot * tile :], tile)
        asc.set_flag(asc.HardEvent.MTE3_MTE2, slot)
        asc.wait_flag(asc.HardEvent.MTE3_MTE2, slot)


@asc.jit
def mutex(x, y, z, tiles, tile: asc.ConstExpr[int]):
    x_gm, y_gm, z_gm = share(x, tiles * tile), share(y, tiles * tile), share(z, tiles * tile)
    x_local, y_local, z_local = double_buffers(tile)
    for i in range(tiles):
        slot = i % 2
        asc.Mutex.lock(MTE2, slot)
        asc.data_copy(x_local[slot * tile :], x_gm[i * tile :], tile)
        asc.data_copy(y_local[slot * tile :], y_gm[i * tile :], tile)
        asc.Mutex.unlock(MTE2, slot)
        asc.Mutex.lock(V, slot)
        asc.add(z_local[slot * tile :], x_local[slot * tile :], y_local[slot * tile :], tile)
        asc.Mutex.unlock(V, slot)
        asc.Mutex.lock(MTE3, slot)
        asc.data_copy(z_gm[i * tile :], z_local[slot * tile :], tile)
        asc.Mutex.unlock(MTE3, slot)


@asc.jit
def queues(x, y, z, tiles, tile: asc.ConstExpr[int]):
    x_gm, y_gm, z_gm = share(x, tiles * tile), share(y, tiles * tile), share(z, tiles * tile)
    pipe = asc.TPipe()
    x_queue = asc.TQue(asc.TPosition.VECIN, 2)
    y_queue = asc.TQue(asc.TPosition.VECIN, 2)
    z_queue = asc.TQue(asc.TPosition.VECOUT, 2)
    pipe.init_buffer(x_queue, 2, 4 * tile)
    pipe.init_buffer(y_queue, 2, 4 * tile)
    pipe.init_buffer(z_queue, 2, 4 * tile)
    for i in range(tiles):
        x_local = x_queue.alloc_tensor(asc.float32)
        y_local = y_queue.alloc_tensor(asc.float32)
        asc.data_copy(x_local, x_gm[i * tile :], tile)
        asc.data_copy(y_local, y_gm[i * tile :], tile)
        x_queue.enque(x_local)
        y_queue.enque(y_local)
        x_local = x_queue.deque(asc.float32)
        y_local = y_queue.deque(asc.float32)
        z_local = z_queue.alloc_tensor(asc.float32)
        asc.add(z_local, x_local, y_local, tile)
        z_queue.enque(z_local)
        x_queue.free_tensor(x_local)
        y_queue.free_tensor(y_local)
        z_local = z_queue.deque(asc.float32)
        asc.data_copy(z_gm[i * tile :], z_local, tile)
        z_queue.free_tensor(z_local)


form = {"flags": flags, "mutex": mutex, "queues": queues}[sys.argv[1]]
tiles, tile, cores, launches = map(int, [*sys.argv[2:], "1"][:4])
x, y = np.random.default_rng(0).random((2, tiles * tile), dtype=np.float32)
z = np.full_like(x, np.nan)
for _ in range(launches):
    form[cores](x, y, z, tiles // cores, tile)
# In pieces, so that checking needs no fourth array.
for start in range(0, len(x), 1 << 20):
    piece = slice(start, start + (1 << 20))
    assert np.array_equal(z[piece], x[piece] + y[piece])
