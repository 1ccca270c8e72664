"""C = A @ B on four cube cores. Each takes a quarter of K, and all add into C with a DMA atomic.

A step's data goes GM -> L1 (MTE2) -> L0A and L0B (MTE1) -> L0C (M), and the sums leave on FIX.
The queues order each pipe with the next. Try `break mmad` and look at L0C, or remove
`set_atomic_add` and run `ascdbg check`: the four cores then race for C.
"""

import asc
import numpy as np

CORES = 4
M, K, N = 16, 512, 48
"""With 16 rows, A is a single row of fractals, which L0A holds alike on every architecture."""
STEP = 64
SIDE = 16


@asc.jit
def into_l1(queue, matrix, rows, columns, row_length):
    """Copies a tile of a row-major matrix, cutting it into 16 x 16 fractals on the way."""
    tile = queue.alloc_tensor(asc.half)
    asc.data_copy(tile, matrix, asc.Nd2NzParams(1, rows, columns, 0, row_length, rows, 1, 0))
    queue.enque(tile)


@asc.jit
def into_l0a(l0_queue, l1_queue):
    l1, l0 = l1_queue.deque(asc.half), l0_queue.alloc_tensor(asc.half)
    asc.load_data(l0, l1, asc.LoadData2DParams(repeat_times=STEP // SIDE, src_stride=1))
    l0_queue.enque(l0)
    l1_queue.free_tensor(l1)


@asc.jit
def into_l0b(l0_queue, l1_queue):
    """L0B wants the fractals row after row, and each of them transposed."""
    l1, l0 = l1_queue.deque(asc.half), l0_queue.alloc_tensor(asc.half)
    one_row = asc.LoadData2DParams(
        repeat_times=N // SIDE, src_stride=STEP // SIDE, if_transpose=True
    )
    for row in range(STEP // SIDE):
        asc.load_data(l0[row * SIDE * N :], l1[row * SIDE * SIDE :], one_row)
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
    pipe.init_buffer(a_l1, 2, M * STEP * 2)
    pipe.init_buffer(b_l1, 2, STEP * N * 2)
    pipe.init_buffer(a_l0, 2, M * STEP * 2)
    pipe.init_buffer(b_l0, 2, STEP * N * 2)
    pipe.init_buffer(c_l0, 1, M * N * 4)

    sums = c_l0.alloc_tensor(asc.float32)
    for k in range(0, K // CORES, STEP):
        into_l1(a_l1, a_gm[k:], M, STEP, K)
        into_l1(b_l1, b_gm[k * N :], STEP, N, N)
        into_l0a(a_l0, a_l1)
        into_l0b(b_l0, b_l1)
        left, right = a_l0.deque(asc.half), b_l0.deque(asc.half)
        step = asc.MmadParams(
            M, N, STEP, unit_flag=0, cmatrix_source=False, cmatrix_init_val=k == 0
        )
        asc.mmad(sums, left, right, step)
        # The vendor asks for a barrier between small products into the same sums.
        asc.pipe_barrier(asc.PipeID.PIPE_M)
        a_l0.free_tensor(left)
        b_l0.free_tensor(right)
    c_l0.enque(sums)

    sums = c_l0.deque(asc.float32)
    asc.set_atomic_add(asc.float32)
    asc.fixpipe(c_gm, sums, asc.FixpipeParamsV220(n_size=N, m_size=M, src_stride=M, dst_stride=N))
    asc.set_atomic_none()
    c_l0.free_tensor(sums)


def main():
    random = np.random.default_rng(0)
    # Small whole numbers sum exactly, in whatever order the cores arrive.
    a = random.integers(-4, 5, (M, K)).astype(np.float16)
    b = random.integers(-4, 5, (K, N)).astype(np.float16)
    c = np.zeros((M, N), np.float32)
    split_k_matmul[CORES](a, b, c)
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
    print(f"split-K matmul: {M} x {K} by {K} x {N} on {CORES} cores is correct")


if __name__ == "__main__":
    main()
