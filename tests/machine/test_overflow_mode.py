"""dav-2201 and dav-3510 start in their Inf/NaN mode, and saturate when a kernel asks."""

import importlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ascdbg
from tests.recordings.anatomy import FROZEN

INF, NAN, MAX = np.inf, np.nan, 65504
BIT_48 = 1 << 48
WORK = {
    "add": (lambda asc, h, f: asc.add(h, h, h, 16), [INF, INF, NAN], [MAX, MAX, 0]),
    "cast": (
        lambda asc, h, f: asc.cast(h, f, asc.RoundMode.CAST_NONE, 16),
        [INF, INF, NAN],
        [MAX, MAX, 0],
    ),
    "sum": (lambda asc, h, f: asc.whole_reduce_sum(h, h, 2, 1, 1, 1, 8), [INF], [MAX]),
    "composite": (lambda asc, h, f: asc.adv.power(h, h[16:], h[16:], 16), [INF], [MAX]),
    "atomic": (lambda asc, h, f: asc.set_atomic_add(asc.half), [INF, INF, NAN], [MAX, MAX, 0]),
}


@pytest.fixture
def compute(asc):
    """Calls `prepare`, then `work` on halves and floats that overflow. Returns the halves."""

    @asc.jit(insert_sync=True)
    def kernel(halves, floats, prepare: asc.ConstExpr, work: asc.ConstExpr):
        prepare()
        h_gm, f_gm = asc.GlobalTensor(), asc.GlobalTensor()
        h_gm.set_global_buffer(halves)
        f_gm.set_global_buffer(floats)
        h, f = asc.LocalTensorAuto(asc.half, 32), asc.LocalTensorAuto(asc.float32, 32)
        asc.data_copy(h, h_gm, 32)
        asc.data_copy(f, f_gm, 32)
        work(asc, h, f)
        asc.data_copy(h_gm, h, 16)
        asc.disable_dma_atomic()

    def run(work, prepare=lambda: None, values=(6e4, 6e4, NAN, 1)):
        halves = np.resize(np.float16(values), 32)
        kernel[1](halves, halves.astype(np.float32) * 2, prepare, work)
        return halves

    return run


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("name", WORK)
def test_results_keep_inf_and_nan_until_a_kernel_asks(asc, device, compute, arch, name):
    run, (work, kept, saturated) = device(arch=arch), WORK[name]
    assert_array_equal(compute(work)[: len(kept)], kept)
    assert_array_equal(compute(work, lambda: asc.set_ctrl_spr(48, 48, 0))[: len(kept)], saturated)
    compute(work, values=[1])
    assert run.codes == []
    compute(work)
    assert run.codes == ["state-inherited"]


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize(
    "ask",
    [
        lambda c: c.asc_set_saturation_flag(48, True),
        lambda c: c.asc_set_ctrl(c.asc_get_ctrl() & ~BIT_48),
        lambda c: (c.asc_set_saturation_flag(48, True), c.asc_init()),
    ],
)
def test_the_c_api_asks_for_saturation(asc, device, compute, arch, ask):
    run, c = device(arch=arch), importlib.import_module("asc.c_api")
    assert compute(WORK["add"][0], lambda: ask(c))[:3].tolist() == [MAX, MAX, 0]
    assert run.codes == []


def test_casts_to_integers_have_their_own_flag_on_dav_2201(asc, device, compute):
    run, c = device(arch="dav-2201"), importlib.import_module("asc.c_api")
    compute(WORK["add"][0], lambda: c.asc_set_saturation_flag(59, False))
    assert (run.registers().field("cast_truncates"), run.codes) == (1, [])


@pytest.mark.parametrize("arch", ["dav-3002", "dav-2002", "dav-1001"])
def test_older_architectures_only_saturate(device, arch):
    assert not device(arch=arch).registers().ctrl & BIT_48


def test_a_recording_starts_in_the_mode_that_it_was_made_in(compute, tmp_path):
    with ascdbg.emulate(record=tmp_path / "new.ascrec"):
        compute(WORK["add"][0])
    with ascdbg.open_recording(tmp_path / "new.ascrec") as new:
        assert new.evaluate("$ctrl", tick=1) == 0x1001000000000008
        assert np.isposinf(new.evaluate("halves[0]"))
    for path in FROZEN.glob("*.ascrec"):
        with ascdbg.open_recording(path) as old:
            assert old.evaluate("$ctrl", tick=1) == 0x1000000000000008
