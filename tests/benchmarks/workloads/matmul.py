"""A square half-precision product with the Matmul API: matmul.py SIZE"""

import sys

import asc
import asc.lib.host as host
import numpy as np


@asc.jit(matmul_cube_only=True)
def product(a, b, c, tiling, workspace):
    row_blocks = tiling.m.ceildiv(tiling.single_core_m)
    row = asc.get_block_idx() % row_blocks * tiling.single_core_m
    column = asc.get_block_idx() // row_blocks * tiling.single_core_n
    a_gm, b_gm, c_gm = asc.GlobalTensor(), asc.GlobalTensor(), asc.GlobalTensor()
    a_gm.set_global_buffer(a + row * tiling.k_a)
    b_gm.set_global_buffer(b + column)
    c_gm.set_global_buffer(c + row * tiling.n + column)
    a_type, b_type, c_type = (
        asc.adv.MatmulType(asc.TPosition.GM, asc.CubeFormat.ND, array.dtype) for array in (a, b, c)
    )
    matmul = asc.adv.Matmul(a_type, b_type, c_type)
    asc.adv.register_matmul(asc.TPipe(), workspace, matmul, tiling)
    matmul.set_tensor_a(a_gm)
    matmul.set_tensor_b(b_gm)
    matmul.iterate_all(c_gm)
    matmul.end()


size = int(sys.argv[1])
planner = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
planner.set_a_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
planner.set_b_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16, False)
planner.set_c_type(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
planner.set_dim(16)
planner.set_org_shape(size, size, size)
planner.set_shape(size, size, size)
tiling = asc.adv.TCubeTiling()
planner.get_tiling(tiling)

a, b = np.random.default_rng(0).integers(-4, 5, (2, size, size)).astype(np.float16)
c = np.zeros((size, size), np.float32)
product[tiling.used_core_num](a, b, c, tiling, np.zeros(1024, np.uint8))
assert np.array_equal(c, a.astype(np.float32) @ b.astype(np.float32))
