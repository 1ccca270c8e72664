"""A strided, padded copy of 1,024 rows, in and out again: strided.py COPIES"""

import sys

import asc
import numpy as np

ROWS, COLUMNS, CORES = 1024, 25, 8


@asc.jit
def copy_columns(source, target, copies, width):
    source_gm, target_gm = asc.GlobalTensor(), asc.GlobalTensor()
    source_gm.set_global_buffer(source)
    target_gm.set_global_buffer(target)
    local = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, ROWS * 32)
    gap = (width - COLUMNS) * 4
    for i in range(copies):
        column = (asc.get_block_idx() * copies + i) * COLUMNS
        asc.data_copy_pad(
            local,
            source_gm[column:],
            asc.DataCopyExtParams(ROWS, COLUMNS * 4, gap, 0),
            asc.DataCopyPadExtParams(asc.float32, True, 0, 7, 0.0),
        )
        asc.set_flag(asc.HardEvent.MTE2_MTE3, 0)
        asc.wait_flag(asc.HardEvent.MTE2_MTE3, 0)
        asc.data_copy_pad(
            target_gm[column:], local, asc.DataCopyExtParams(ROWS, COLUMNS * 4, 0, gap)
        )
        asc.set_flag(asc.HardEvent.MTE3_MTE2, 0)
        asc.wait_flag(asc.HardEvent.MTE3_MTE2, 0)


copies = int(sys.argv[1])
source = np.random.default_rng(0).random((ROWS, copies * COLUMNS), dtype=np.float32)
target = np.zeros_like(source)
copy_columns[CORES](source, target, copies // CORES, copies * COLUMNS)
assert np.array_equal(source, target)
