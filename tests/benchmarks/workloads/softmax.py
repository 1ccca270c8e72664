"""Softmax of rows of 1,024 floats, from basic vector operations: softmax.py ROWS"""

import sys

import asc
import numpy as np

WIDTH, CORES = 1024, 8


@asc.jit
def after(event: asc.ConstExpr):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def softmax(x, y, rows):
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x + asc.get_block_idx() * rows * WIDTH)
    y_gm.set_global_buffer(y + asc.get_block_idx() * rows * WIDTH)
    allocator = asc.LocalMemAllocator()
    row = allocator.alloc(asc.TPosition.VECCALC, asc.float32, WIDTH)
    work = allocator.alloc(asc.TPosition.VECCALC, asc.float32, WIDTH)
    result = allocator.alloc(asc.TPosition.VECCALC, asc.float32, 8)
    for i in range(rows):
        asc.data_copy(row, x_gm[i * WIDTH :], WIDTH)
        after(asc.HardEvent.MTE2_V)
        asc.reduce_max(result, row, work, WIDTH)
        asc.adds(row, row, -result.get_value(0), WIDTH)
        asc.exp(row, row, WIDTH)
        asc.reduce_sum(result, row, work, WIDTH)
        asc.muls(row, row, 1.0 / result.get_value(0), WIDTH)
        after(asc.HardEvent.V_MTE3)
        asc.data_copy(y_gm[i * WIDTH :], row, WIDTH)
        after(asc.HardEvent.MTE3_MTE2)


rows = int(sys.argv[1])
x = np.random.default_rng(0).normal(size=(rows, WIDTH)).astype(np.float32)
y = np.zeros_like(x)
softmax[CORES](x, y, rows // CORES)
powers = np.exp(x - x.max(axis=1, keepdims=True))
np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
