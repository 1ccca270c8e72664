"""C = A @ B in int8 on four cube cores. Each takes a quarter of K and adds into C atomically.

A step's data goes GM -> L1 (MTE2) -> L0A and L0B (MTE1) -> L0C (M), and the sums leave on FIX.
The queues order each pipe with the next. Try `break mmad` and look at L0C, or remove
`set_atomic_add` and run `ascdbg check`: the four cores then race for C.
"""

import asc
import numpy as np

CORES = 4
M, K, N = 16, 512, 64
"""With 16 rows, A is a single row of fractals, which L0A holds alike on every architecture."""
STEP = 64
SIDE = 32
"""An int8 fractal is 16 x 32, so two of them make a square."""


@asc.jit
def into_l1(queue, matrix, rows, columns, row_length):
    """Copies a tile of a row-major matrix, cutting it into fractals on the way."""
    tile = queue.alloc_tensor(asc.int8)
    asc.data_copy(tile, matrix, asc.Nd2NzParams(1, rows, columns, 0, row_length, rows, 1, 0))
    queue.enque(tile)


@asc.jit
def into_l0a(l0_queue, l1_queue):
    l1, l0 = l1_queue.deque(asc.int8), l0_queue.alloc_tensor(asc.int8)
    asc.load_data(l0, l1, asc.LoadData2DParams(repeat_times=STEP // SIDE, src_stride=1))
    l0_queue.enque(l0)
    l1_queue.free_tensor(l1)


@asc.jit
def into_l0b(l0_queue, l1_queue):
    """L0B wants the squares row after row, and each of them transposed."""
    l1, l0 = l1_queue.deque(asc.int8), l0_queue.alloc_tensor(asc.int8)
    one_row = asc.LoadData2dTransposeParams(
        repeat_times=N // SIDE, src_stride=STEP // SIDE, dst_gap=1
    )
    for row in range(STEP // SIDE):
        asc.load_data_with_transpose(l0[row * SIDE * N :], l1[row * SIDE * SIDE :], one_row)
    l0_queue.enque(l0)
    l1_queue.free_tensor(l1)


@asc.jit
def split_k_matmul(a, b, c):
    a_gm, b_gm, c_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    first = asc.get_block_idx() * (K // CORES)
    a_gm.set_global_buffer(a + first)
    b_gm.set_global_buffer(b + first * N)
    c_gm.set_global_buffer(c)

    pipe = asc.TPipe()
    a_l1, b_l1 = asc.TQue(asc.TPosition.A1, 1), asc.TQue(asc.TPosition.B1, 1)
    a_l0, b_l0 = asc.TQue(asc.TPosition.A2, 1), asc.TQue(asc.TPosition.B2, 1)
    c_l0 = asc.TQue(asc.TPosition.CO1, 1)
    pipe.init_buffer(a_l1, 2, M * STEP)
    pipe.init_buffer(b_l1, 2, STEP * N)
    pipe.init_buffer(a_l0, 2, M * STEP)
    pipe.init_buffer(b_l0, 2, STEP * N)
    pipe.init_buffer(c_l0, 1, M * N * 4)

    sums = c_l0.alloc_tensor(asc.int32)
    for k in range(0, K // CORES, STEP):
        into_l1(a_l1, a_gm[k:], M, STEP, K)
        into_l1(b_l1, b_gm[k * N :], STEP, N, N)
        into_l0a(a_l0, a_l1)
        into_l0b(b_l0, b_l1)
        left, right = a_l0.deque(asc.int8), b_l0.deque(asc.int8)
        step = asc.MmadParams(
            M, N, STEP, unit_flag=0, cmatrix_source=False, cmatrix_init_val=k == 0
        )
        asc.mmad(sums, left, right, step)
        # The vendor asks for a barrier between small products into the same sums.
        asc.pipe_barrier(asc.PipeID.PIPE_M)
        a_l0.free_tensor(left)
        b_l0.free_tensor(right)
    c_l0.enque(sums)

    sums = c_l0.deque(asc.int32)
    asc.set_atomic_add(asc.int32)
    asc.fixpipe(c_gm, sums, asc.FixpipeParamsV220(n_size=N, m_size=M, src_stride=M, dst_stride=N))
    asc.set_atomic_none()
    c_l0.free_tensor(sums)


def main():
    random = np.random.default_rng(0)
    a = random.integers(-128, 128, (M, K), np.int8)
    b = random.integers(-128, 128, (K, N), np.int8)
    c = np.zeros((M, N), np.int32)
    split_k_matmul[CORES](a, b, c)
    np.testing.assert_array_equal(c, a.astype(np.int32) @ b)
    print(f"split-K matmul: {M} x {K} by {K} x {N} on {CORES} cores is correct")


if __name__ == "__main__":
    main()
