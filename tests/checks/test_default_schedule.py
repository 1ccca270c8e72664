"""With no seed, a missing flag spoils the result as well as being reported."""

import numpy as np
import pytest


@pytest.mark.parametrize("arch", ["dav-3510", "dav-2201"])
@pytest.mark.parametrize("tiles", [1, 2, 50])
@pytest.mark.parametrize("missing", [None, "MTE2_V", "V_MTE3"])
def test_a_missing_flag_gives_wrong_numbers(asc, device, arch, tiles, missing):
    @asc.jit
    def order(event: asc.ConstExpr):
        if event != missing:
            asc.set_flag(asc.HardEvent[event], 0)
            asc.wait_flag(asc.HardEvent[event], 0)

    @asc.jit
    def double(x, y):
        source, target = asc.GlobalTensor(), asc.GlobalTensor()
        source.set_global_buffer(x)
        target.set_global_buffer(y)
        a = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 64)
        b = asc.LocalTensor(asc.float32, asc.TPosition.VECOUT, 256, 64)
        for tile in range(tiles):
            asc.data_copy(a, source[64 * tile], 64)
            order("MTE2_V")
            asc.add(b, a, a, 64)
            order("V_MTE2")
            order("V_MTE3")
            asc.data_copy(target[64 * tile], b, 64)
            order("MTE3_V")

    run, x = device(arch=arch), np.arange(1, 64 * tiles + 1, dtype=np.float32)
    double[1](x, y := np.zeros_like(x))
    assert np.array_equal(y, 2 * x) == (missing is None)
    assert run.codes == (["race"] if missing else [])
