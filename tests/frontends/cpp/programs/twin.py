"""twin.asc in Python."""

import sys

import asc
import numpy as np

TILE, TILES = 16, 3
NONE, RACE, HANG, OVERRUN, SHORT_COPY, UNSET, MODE_LEFT, SHARED_LINE = range(8)


@asc.jit
def twin(x, y, fault: asc.ConstExpr):
    asc.init_soc_state()
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x + asc.get_block_idx() * TILES * TILE)
    y_gm.set_global_buffer(y + asc.get_block_idx() * TILES * TILE)
    ub = asc.LocalMemAllocator()
    tile = ub.alloc(asc.TPosition.VECCALC, asc.float32, TILE)
    out = ub.alloc(asc.TPosition.VECCALC, asc.float32, TILES * TILE)
    for i in range(TILES):
        if fault != UNSET:
            asc.data_copy(tile, x_gm[i * TILE + (8 if fault == OVERRUN else 0)], TILE)
        if fault != HANG:
            asc.set_flag(asc.HardEvent.MTE2_V, 0)
        asc.wait_flag(asc.HardEvent.MTE2_V, 0)
        asc.muls(out[i * TILE], tile, 2.0, TILE)
        asc.adds(out[i * TILE], out[i * TILE], asc.get_block_idx(), TILE)
        if fault != RACE:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    if fault == MODE_LEFT:
        asc.set_atomic_add(asc.float32)
    asc.data_copy(y_gm, out, TILES * TILE - (fault == SHORT_COPY))
    if fault == SHARED_LINE:
        y[2 * TILES * TILE + asc.get_block_idx()] = 1.0


x = np.arange(2 * TILES * TILE, dtype=np.float32)
y = np.zeros(x.size + 2, np.float32)
twin[2](x, y, int(sys.argv[1]))
print(*(f"{value:g}" for value in y))
