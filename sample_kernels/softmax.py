"""Softmax over the rows of a matrix, from basic vector operations. Each core takes some rows.

Queues order the copies with the arithmetic. The row's maximum and sum pass through the scalar
unit, and the compiler adds the flags for that. Try `break exp` and `print row[0:8]`, or
`why y[3]` at the end. Without the subtraction of the maximum, the large inputs overflow.
"""

import asc
import numpy as np

CORES = 4
ROWS, COLUMNS = 16, 256
ROW_BYTES = COLUMNS * 4


@asc.jit
def softmax_of_row(result, row, scratch):
    reduced, work = scratch, scratch[8:]
    asc.reduce_max(reduced, row, work, count=COLUMNS)
    peak = reduced.get_value(0)
    asc.adds(row, row, -peak, count=COLUMNS)
    asc.exp(row, row, count=COLUMNS)
    asc.reduce_sum(reduced, row, work, count=COLUMNS)
    total = reduced.get_value(0)
    asc.muls(result, row, 1.0 / total, count=COLUMNS)


@asc.jit
def softmax(x, y):
    x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    y_gm.set_global_buffer(y)

    pipe = asc.TPipe()
    rows, results = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    scratch = asc.TBuf(asc.TPosition.VECCALC)
    pipe.init_buffer(rows, 2, ROW_BYTES)
    pipe.init_buffer(results, 2, ROW_BYTES)
    pipe.init_buffer(scratch, ROW_BYTES)

    for index in range(asc.get_block_idx(), ROWS, CORES):
        row = rows.alloc_tensor(asc.float32)
        asc.data_copy(row, x_gm[index * COLUMNS :], COLUMNS)
        rows.enque(row)

        row, result = rows.deque(asc.float32), results.alloc_tensor(asc.float32)
        softmax_of_row(result, row, scratch.get(asc.float32))
        rows.free_tensor(row)
        results.enque(result)

        result = results.deque(asc.float32)
        asc.data_copy(y_gm[index * COLUMNS :], result, COLUMNS)
        results.free_tensor(result)


def main():
    x = np.random.default_rng(0).normal(100, 3, (ROWS, COLUMNS)).astype(np.float32)
    y = np.zeros_like(x)
    softmax[CORES](x, y)
    powers = np.exp(x.astype(np.float64))
    np.testing.assert_allclose(y, powers / powers.sum(axis=1, keepdims=True), rtol=1e-5)
    print(f"softmax: {ROWS} rows of {COLUMNS} on {CORES} cores is correct")


if __name__ == "__main__":
    main()
