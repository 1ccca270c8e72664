"""Y = X @ W.T + residual, on blocks of one cube core and two vector cores.

The cube core multiplies 16 rows and leaves them in a workspace in GM. A cross-core flag then
releases both vector cores, and each adds the residual to 8 of those rows. Remove the wait and run
`ascdbg check`: the vector cores read the workspace while the cube core may still be writing it.
"""

import asc
import numpy as np
from asc.runtime.config import KernelType

BLOCKS = 2
ROWS, K, N = 16, 64, 32
"""Per block. With 16 rows, L0A holds X alike on every architecture."""
HALF_TILE = ROWS * N // 2
FRACTAL = 16 * 16
PRODUCT_READY = 0
CUBE_TO_VECTORS = 2


@asc.jit
def in_gm(pointer):
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(pointer)
    return tensor


@asc.jit
def hand_over(event: asc.ConstExpr):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


@asc.jit
def multiply(x_gm, w_gm, product_gm):
    x_l1 = asc.LocalTensor(asc.half, asc.TPosition.A1, 0, ROWS * K)
    w_l1 = asc.LocalTensor(asc.half, asc.TPosition.B1, ROWS * K * 2, N * K)
    x_l0 = asc.LocalTensor(asc.half, asc.TPosition.A2, 0, ROWS * K)
    w_l0 = asc.LocalTensor(asc.half, asc.TPosition.B2, 0, N * K)
    sums = asc.LocalTensor(asc.float32, asc.TPosition.CO1, 0, ROWS * N)

    asc.data_copy(x_l1, x_gm, asc.Nd2NzParams(1, ROWS, K, 0, K, ROWS, 1, 0))
    asc.data_copy(w_l1, w_gm, asc.Nd2NzParams(1, N, K, 0, K, N, 1, 0))
    hand_over(asc.HardEvent.MTE2_MTE1)
    # W in NZ is its transpose in ZN, which is what L0B wants.
    asc.load_data(x_l0, x_l1, asc.LoadData2DParams(0, ROWS * K // FRACTAL, 1))
    asc.load_data(w_l0, w_l1, asc.LoadData2DParams(0, N * K // FRACTAL, 1))
    hand_over(asc.HardEvent.MTE1_M)
    shape = asc.MmadParams(ROWS, N, K, unit_flag=0, cmatrix_source=False, cmatrix_init_val=True)
    asc.mmad(sums, x_l0, w_l0, shape)
    hand_over(asc.HardEvent.M_FIX)
    asc.fixpipe(product_gm, sums, asc.FixpipeParamsV220(N, ROWS, ROWS, N))
    asc.cross_core_set_flag(PRODUCT_READY, CUBE_TO_VECTORS, asc.PipeID.PIPE_FIX)


@asc.jit
def add_residual(product_gm, residual_gm, y_gm):
    product = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, HALF_TILE)
    residual = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, HALF_TILE * 4, HALF_TILE)

    asc.data_copy(residual, residual_gm, HALF_TILE)
    asc.cross_core_wait_flag(PRODUCT_READY, CUBE_TO_VECTORS, asc.PipeID.PIPE_MTE2)
    asc.data_copy(product, product_gm, HALF_TILE)
    hand_over(asc.HardEvent.MTE2_V)
    asc.add(product, product, residual, HALF_TILE)
    hand_over(asc.HardEvent.V_MTE3)
    asc.data_copy(y_gm, product, HALF_TILE)


@asc.jit(kernel_type=KernelType.MIX_AIC_1_2)
def mixed_cube_vector(x, w, residual, workspace, y):
    asc.init_soc_state()
    # Cube cores count 0, 1, and vector cores 0, 1, 2, 3.
    index = asc.get_block_idx()
    if asc.ascend_is_aic():
        multiply(in_gm(x + index * ROWS * K), in_gm(w), in_gm(workspace + index * ROWS * N))
    else:
        first = index * HALF_TILE
        add_residual(in_gm(workspace + first), in_gm(residual + first), in_gm(y + first))


def main():
    random = np.random.default_rng(0)
    x = random.normal(size=(BLOCKS * ROWS, K)).astype(np.float16)
    w = random.normal(size=(N, K)).astype(np.float16)
    residual = random.normal(size=(BLOCKS * ROWS, N)).astype(np.float32)
    y = np.zeros_like(residual)
    mixed_cube_vector[BLOCKS](x, w, residual, np.zeros_like(y), y)
    np.testing.assert_allclose(y, x.astype(float) @ w.astype(float).T + residual, atol=1e-4)
    print(f"mixed cube and vector: {BLOCKS} blocks of 1 + 2 cores are correct")


if __name__ == "__main__":
    main()
