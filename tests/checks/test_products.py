"""Two products into one result, with and without the barrier that small ones need."""

import numpy as np
import pytest

from emulator.frontends.pyasc.config import KernelType


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize(
    ("m", "n", "between", "codes"),
    [
        (16, 16, "", ["race"]),
        (48, 48, "", ["race"]),
        (32, 80, "", []),
        (16, 16, "barrier", []),
        (16, 16, "flags", []),
        (16, 16, "another result", []),
    ],
)
def test_a_small_product_needs_a_barrier(asc, device, arch, m, n, between, codes):
    run, at = device(arch=arch), asc.TPosition

    def body(gm):
        l1, a, b = (asc.LocalTensor(asc.half, place, 0, 2048) for place in (at.A1, at.A2, at.B2))
        sums, others = (asc.LocalTensor(asc.float32, at.CO1, start, 4096) for start in (0, 16384))
        asc.data_copy(l1, gm, 2048)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        for operand in (a, b):
            asc.load_data(operand, l1, asc.LoadData2DParams(0, 8, 1))
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.mmad(sums, a, b, asc.MmadParams(m, n, 16, cmatrix_init_val=True))
        if between == "barrier":
            asc.pipe_barrier(asc.PipeID.PIPE_M)
        elif between == "flags":
            for event in (asc.HardEvent.M_MTE1, asc.HardEvent.MTE1_M):
                asc.set_flag(event, 0)
                asc.wait_flag(event, 0)
        elif between:
            asc.mmad(others, a, b, asc.MmadParams(64, 64, 16, cmatrix_init_val=True))
        asc.mmad(sums, a, b, asc.MmadParams(m, n, 16, cmatrix_init_val=False))

    @asc.jit(kernel_type=KernelType.AIC_ONLY)
    def kernel(x):
        gm = asc.GlobalTensor()
        gm.set_global_buffer(x)
        body(gm)

    kernel[1](np.ones(2048, np.float16))
    assert run.codes == codes
