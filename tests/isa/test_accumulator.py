"""dav-2002's copies between UB and L0C."""

import numpy as np
import pytest
from msgspec import structs

from emulator.frontends.pyasc.binding import function_of
from emulator.library.api import declared


@pytest.mark.parametrize(("waits", "codes"), [(True, []), (False, ["race"])])
def test_rows_are_broadcast_into_fractals_and_copied_back(asc, device, waits, codes):
    run = device(arch="dav-2002")
    broadcast = function_of(structs.replace(declared("BroadCastVecToMM"), python="broadcast"))

    @asc.jit
    def kernel(x, y):
        x_gm, y_gm = asc.GlobalTensor(), asc.GlobalTensor()
        x_gm.set_global_buffer(x)
        y_gm.set_global_buffer(y)
        rows = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 80)
        fractals = asc.LocalTensor(asc.float32, asc.TPosition.CO1, 0, 5 * 256)
        result = asc.LocalTensor(asc.float32, asc.TPosition.CO2, 1024, 4 * 256)
        asc.data_copy(rows, x_gm, 80)
        if waits:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        broadcast(fractals, rows, 2, 2, 2, 1)
        whole = asc.DataCopyEnhancedParams(asc.BlockMode.BLOCK_MODE_MATRIX)
        asc.data_copy(result, fractals, asc.DataCopyParams(2, 2, 1, 0), whole)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(y_gm, result, 4 * 256)

    x, y = np.arange(80, dtype=np.float32).reshape(5, 16), np.zeros((4, 16, 16), np.float32)
    kernel[1](x, y)
    assert run.codes == codes
    if waits:
        np.testing.assert_array_equal(y, np.repeat(x[[0, 1, 3, 4], None], 16, axis=1))
