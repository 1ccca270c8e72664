"""growth.py SHAPE N: kernels whose cost must grow with N, and no faster."""

import sys

import asc
import numpy as np
from asc.c_api import asc_atomic_add, asc_store_dev

UB = asc.TPosition.VECCALC


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


@asc.jit
def in_ub(start, count):
    return asc.LocalTensor(asc.float32, UB, 4 * start, count)


@asc.jit
def windows(x, y, n):
    """Overlapping windows of one buffer, as in a filter."""
    a, b = in_ub(0, 30000), in_ub(30000, 30000)
    asc.duplicate(a, 1.0, 30000)
    asc.duplicate(b, 0.0, 30000)
    for i in range(n):
        asc.add(b[i % 1800 * 8], b[i % 1800 * 8], a[i * 7 % 1800 * 8], 8000 + i % 797 * 8)


@asc.jit
def strided_windows(x, y, n):
    a = in_ub(0, 50000)
    for i in range(n):
        asc.data_copy(a[8 * (i % 1500)], in_gm(x), asc.DataCopyParams(40 + i % 7, 1, 0, 7))
        asc.pipe_barrier(asc.PipeID.PIPE_MTE2)


@asc.jit
def suffixes(x, y, n):
    a = in_ub(0, 50000)
    for i in range(n):
        asc.data_copy(a, in_gm(x)[8 * i], 8 * (n - i))
        asc.pipe_barrier(asc.PipeID.PIPE_MTE2)


@asc.jit
def suffixes_in_gm(x, y, n):
    a = in_ub(0, 50000)
    asc.duplicate(a, 1.0, 50000)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for i in range(n):
        asc.data_copy(in_gm(y)[8 * i], a, 8 * (n - i))
        asc.pipe_barrier(asc.PipeID.PIPE_MTE3)


@asc.jit
def prefixes(x, y, n):
    """Each row is written, and then read with all before it."""
    a = in_ub(0, 50000)
    for i in range(n):
        asc.data_copy(a[8 * i], in_gm(x)[8 * i], 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(in_gm(y), a, 8 * (i + 1))
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)


@asc.jit
def prefixes_then_loads(x, y, n):
    a = in_ub(0, 50000)
    asc.duplicate(a, 1.0, 50000)
    for i in range(n):
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(in_gm(y), a, 8 * (i + 1))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for i in range(n):
        x[i] = y[i]


@asc.jit
def racing_suffixes(x, y, n):
    for i in range(n):
        asc.data_copy(in_ub(0, 50000), in_gm(x)[8 * i], 8 * (n - i))


@asc.jit
def one_tile(x, y, n):
    """Each of N blocks writes the same tile."""
    a = in_ub(0, 64)
    asc.data_copy(a, in_gm(x)[asc.get_block_idx() * 8], 64)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(in_gm(y), a, 64)


@asc.jit
def one_element(x, y, n):
    y[0] = y[0] + x[asc.get_block_idx()]


@asc.jit
def one_sum(x, y, n):
    a = in_ub(0, 64)
    asc.data_copy(a, in_gm(x)[asc.get_block_idx() * 8], 64)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.set_atomic_add(asc.float32)
    asc.data_copy(in_gm(y), a, 64)
    asc.disable_dma_atomic()


@asc.jit
def one_counter(x, y, n):
    """Each of N blocks draws a ticket, and so learns of all before it."""
    a = in_ub(0, 8)
    asc.data_copy(a, in_gm(x), 8)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    ticket = asc_atomic_add(y, 1.0)
    a.set_value(0, ticket)


@asc.jit
def scalars(x, y, n):
    for i in range(n):
        y[i] = x[i] * 2


@asc.jit
def scalars_backwards(x, y, n):
    for i in range(n):
        y[8 * (n - i)] = y[8 * (n - i)] + x[i * 7919 % n]


@asc.jit
def scalars_past_the_cache(x, y, n):
    for i in range(n):
        asc_store_dev(y + i, x[i])


@asc.jit
def touch(x, y):
    y[0] = x[0]


shape, n = sys.argv[1], int(sys.argv[2])
if shape == "launches":
    weights, y = np.random.default_rng(0).random(4 << 20, np.float32), np.zeros(16, np.float32)
    for _ in range(n):
        touch[1](weights, y)
else:
    x = np.arange(8 * n + 512, dtype=np.float32)
    globals()[shape][n if shape.startswith("one_") else 1](x, np.zeros_like(x), n)
