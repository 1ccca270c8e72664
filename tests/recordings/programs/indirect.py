"""Calls whose data decides which bytes they touch. Each writes one row of `y`."""

import asc
import numpy as np


@asc.jit
def indirect(x, offsets, y):
    x_gm, offsets_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    offsets_gm.set_global_buffer(offsets)
    y_gm.set_global_buffer(y)
    source = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 64)
    places = asc.LocalTensor(asc.uint32, asc.TPosition.VECIN, 256, 64)
    bits = asc.LocalTensor(asc.uint32, asc.TPosition.VECCALC, 512, 8)
    rows = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 1024, 256)
    asc.data_copy(source, x_gm, 64)
    asc.data_copy(places, offsets_gm, 64)
    asc.duplicate(bits, 0x00F000F1, 8)
    asc.duplicate(rows, 0, 256)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.gather(rows, source, places, 0, 64)
    asc.scatter(rows[64:], source, places, 0, 64)
    asc.gather_mask(rows[128:], source, bits, False, 0, asc.GatherMaskParams(1, 1, 8, 0))
    asc.sort32(rows[192:], source, places, 1)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(y_gm, rows, 256)


x = (np.arange(64) * 37 % 64).astype(np.float32)
offsets = (np.arange(64) * 5 % 64 * 4).astype(np.uint32)
indirect[1](x, offsets, np.zeros(256, np.float32))
