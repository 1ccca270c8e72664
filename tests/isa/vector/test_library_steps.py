"""What the vendor's library does around an instruction: masks, barriers and work buffers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ONES, OFFSETS = np.ones(256, np.float32), np.zeros(256, np.uint32)


@pytest.mark.parametrize(
    ("call", "lanes"),
    [
        (lambda asc, d, x, w, o: asc.reduce_max(d, x, w, 8), range(8)),
        (lambda asc, d, x, w, o: asc.reduce_min(d, x, w, 100), [0, 1]),
        (lambda asc, d, x, w, o: asc.reduce_max(d, x, w, 256), [0]),
        (lambda asc, d, x, w, o: asc.reduce_max(d, x, w, 64, 3, 8, True), [0, 2, 4]),
        (lambda asc, d, x, w, o: asc.reduce_sum(d, x, w, 64, 4, 8), [2]),
        (lambda asc, d, x, w, o: asc.reduce_sum(d, x, w, 8), range(64)),
        (lambda asc, d, x, w, o: asc.gather(d, x, o, 0, 70), range(6)),
    ],
)
def test_the_mask_that_a_call_leaves_on_dav_2201(asc, bench, call, lanes):
    def body(probe, *tensors):
        call(asc, *tensors)
        asc.duplicate(probe, 1, 0, 1, 1, 8, is_set_mask=False)

    probe, *_ = bench.on("dav-2201")(body, np.zeros(64, np.float32), ONES, ONES, ONES, OFFSETS)
    assert np.flatnonzero(probe).tolist() == list(lanes)


@pytest.mark.parametrize(
    ("arch", "count", "codes"),
    [("dav-2201", 16384, ["bad-argument"]), ("dav-2201", 16383, []), ("dav-3510", 16384, [])],
)
def test_a_gather_keeps_its_repeats_in_8_bits(asc, bench, arch, count, codes):
    arrays = np.zeros(count, np.float32), ONES, np.zeros(count, np.uint32)
    dst, *_ = bench.on(arch)(lambda *t: asc.gather(*t, 0, count), *arrays, codes=codes)
    assert dst.sum() == (0 if codes else count)


@pytest.mark.parametrize(
    ("mode", "barrier", "codes"), [(0, False, ["race"]), (0, True, []), (2, False, [])]
)
def test_mode_0_reads_its_bits_before_its_barrier(asc, bench, mode, barrier, codes):
    def body(dst, bits, x):
        asc.compare(bits, x, x, asc.CMPMODE.EQ, 64)
        if barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_V)
        asc.select(dst, bits, x, x, asc.SelMode(mode), 64)

    bench.on("dav-2201")(body, ONES, np.zeros(32, np.uint8), ONES, codes=codes, auto_sync=False)


@pytest.mark.parametrize(
    ("touched", "codes"), [("other", []), ("source", ["race"]), ("result", [])]
)
def test_inner_barriers_do_not_order_a_call_after_its_input(asc, bench, touched, codes):
    """The vendor's Tanh has a barrier after each step, and none before the first."""

    def body(dst, src, other):
        asc.duplicate(src if touched == "source" else other, 2, 64)
        asc.adv.tanh(dst, src, 64)
        asc.adds(other, dst if touched == "result" else other, 1, 64)

    bench.on("dav-2201")(body, ONES, ONES, ONES, codes=codes, auto_sync=False)


@pytest.mark.parametrize(("room", "codes"), [(128, []), (64, ["out-of-bounds"])])
def test_a_full_sort_leaves_a_copy_in_its_work_buffer(asc, bench, numbers, room, codes):
    arrays = ONES[:128], numbers("float32", 64), OFFSETS[:64], ONES[:room]
    dst, *_, work = bench(lambda *t: asc.sort(*t, 2, is_full_sort=True), *arrays, codes=codes)
    assert_array_equal(work, dst[:room])


@pytest.mark.parametrize(
    ("source", "result", "mode", "instead"),
    [
        ("float32", "bfloat16", "NONE", "RINT"),
        ("int64", "float32", "NONE", "RINT"),
        ("float16", "bfloat16", "NONE", "RINT"),
        ("float32", "float8_e5m2", "ROUND", "RINT"),
        ("float16", "float32", "RINT", "NONE"),
    ],
)
def test_a_cast_takes_only_its_own_modes(asc, bench, numbers, source, result, mode, instead):
    arrays = numbers(result, 32), np.full(32, 3, numbers(source).dtype)

    def cast(name):
        return lambda dst, src: asc.cast(dst, src, asc.RoundMode[f"CAST_{name}"], 32)

    assert (bench(cast(instead), *arrays)[0] == 3).all()
    bench(cast(mode), *arrays, codes=["bad-argument"])
    assert bench.run.findings[0].help.startswith(f"use CAST_{instead}")


@pytest.mark.parametrize(("count", "lanes"), [(8, 64), (20, 4), (64, 8), (70, 6)])
def test_an_index_vector_leaves_the_mask_of_its_last_addition(asc, bench, count, lanes):
    def body(probe, dst):
        bench.call("CreateVecIndex", dst, 5, count)
        asc.duplicate(probe, 1, 0, 1, 1, 8, is_set_mask=False)

    probe, dst = bench.on("dav-2201")(body, np.zeros(64, np.float32), ONES)
    assert (probe.sum(), dst[:count].tolist()) == (lanes, list(range(5, 5 + count)))


@pytest.mark.parametrize(("waits", "codes"), [(False, ["race"]), (True, [])])
def test_the_scalar_unit_starts_an_index_vector(asc, bench, waits, codes):
    def body(dst):
        asc.duplicate(dst, 9, 64)
        asc.pipe_barrier(asc.PipeID.PIPE_V)
        if waits:
            asc.set_flag(asc.HardEvent.V_S, 0)
            asc.wait_flag(asc.HardEvent.V_S, 0)
        bench.call("CreateVecIndex", dst, 0, 64)

    bench.on("dav-2201")(body, ONES, codes=codes, auto_sync=False)


def test_the_scalar_unit_reads_and_overwrites_a_table_of_addresses(asc, bench):
    x = np.arange(256, dtype=np.float16)

    def body(dst, src, table):
        for n in range(16):
            table.set_value(n, dst[16 * n :].get_phy_addr())
            table.set_value(16 + n, src[16 * n :].get_phy_addr())
        asc.trans_data_to_5hd(table, table[16:], asc.TransDataTo5HDParams(False, False, 1, 0, 0))

    dst, _, table = bench.on("dav-2201")(body, x, x, np.zeros(32, np.uint64), auto_sync=False)
    assert_array_equal(dst.reshape(16, 16), x.reshape(16, 16).T)
    assert_array_equal(table[:4].view(np.uint16), np.arange(16))
