from functools import reduce as fold

import numpy as np
import pytest
from numpy.testing import assert_array_equal

FLOATS = ["float16", "float32"]


def tree(values):
    if len(values) == 1:
        return values[0]
    half = 1 << (len(values) - 1).bit_length() - 1
    return tree(values[:half]) + tree(values[half:])


MODELS = {"sum": tree, "max": max, "min": min}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", MODELS)
def test_blocks(asc, bench, numbers, name, dtype):
    x, old = numbers(dtype, 512), numbers(dtype, 32)
    per_block = 32 // x.itemsize
    call = getattr(asc, f"block_reduce_{name}")
    new, _ = bench(
        lambda d, s: call(
            d, s, repeat=2, mask=8 * per_block, dst_rep_stride=2, src_blk_stride=2, src_rep_stride=1
        ),
        old,
        x,
    )
    blocks, expected = x.reshape(-1, per_block), old.copy()
    for repeat in range(2):
        expected[16 * repeat :][:8] = [MODELS[name](blocks[repeat + 2 * n]) for n in range(8)]
    assert_array_equal(new, expected)


@pytest.mark.parametrize(("arch", "rest"), [("dav-2201", 9), ("dav-3510", -np.inf)])
def test_a_block_without_lanes(asc, bench, arch, rest):
    x, old = np.arange(64, dtype=np.float32), np.full(8, 9, np.float32)
    new, _ = bench.on(arch)(lambda d, s: asc.block_reduce_max(d, s, 1, 30, 1, 1, 8), old, x)
    assert new.tolist() == [7, 15, 23, 29, *[rest] * 4]


def test_the_vendors_example_of_saturation_inside_a_sum(asc, bench):
    x = np.float16([60000, 60000, -30000, 100])

    def body(dst, src):
        asc.set_ctrl_spr(48, 48, 0)
        asc.whole_reduce_sum(dst, src, 4, 1, 1, 1, 8)

    total, _ = bench(body, x, x)
    assert abs(float(total[0]) - 35604) < 32  # The spacing of float16 here.


@pytest.mark.parametrize("dtype", FLOATS)
def test_pairs_and_repeats(asc, bench, numbers, dtype):
    x = numbers(dtype)
    width = 256 // x.itemsize

    def body(pairs, whole, masked, src):
        asc.pair_reduce_sum(pairs, src, 256 // width, width, 1, 1, 8)
        asc.repeat_reduce_sum(whole, src, 2, width, 0, 1, 3, 8)
        asc.whole_reduce_sum(
            masked,
            src,
            mask=[0b1011, 0],
            repeat_time=2,
            dst_rep_stride=1,
            src_blk_stride=1,
            src_rep_stride=8,
        )

    pairs, whole, masked, _ = bench(body, x[:128], x[:4], x[:2], x)
    rows = x.reshape(-1, width)[:2]
    assert_array_equal(pairs, x[::2] + x[1::2])
    assert_array_equal(whole, [tree(rows[0]), x[1], x[2], tree(rows[1])])
    assert_array_equal(masked, rows[:, 0] + rows[:, 1] + rows[:, 3])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("order", range(4))
@pytest.mark.parametrize("name", ["max", "min"])
def test_extremes_of_repeats(asc, bench, numbers, name, order, dtype):
    rows = np.rint(numbers(dtype)).reshape(2, -1)[:, : 256 // np.dtype(dtype).itemsize].copy()
    call = getattr(asc, f"whole_reduce_{name}")
    out, _ = bench.on("dav-2201")(
        lambda d, s: call(d, s, 50, 2, 1, 1, 8, order=asc.ReduceOrder(order)),
        np.zeros(8, dtype),
        rows,
    )
    values, indices = getattr(rows[:, :50], name)(1), getattr(rows[:, :50], f"arg{name}")(1)
    as_indices = out.view(f"u{out.itemsize}")
    if order < 2:
        assert_array_equal(out[order:4:2], values)
        assert_array_equal(as_indices[1 - order : 4 : 2], indices)
    else:
        assert_array_equal(*((out[:2], values) if order == 2 else (out.view("u4")[:2], indices)))


@pytest.mark.parametrize(
    ("arch", "form", "repeats", "model"),
    [
        ("dav-2201", "count", 21, lambda rows: fold(np.add, map(tree, rows))),
        ("dav-2201", "mask", 21, lambda rows: tree(list(map(tree, rows)))),
        ("dav-3510", "count", 21, lambda rows: tree(list(map(tree, rows)))),
        ("dav-3510", "count", 4, lambda rows: tree(fold(np.add, rows))),
    ],
)
def test_the_order_of_a_total(asc, bench, numbers, arch, form, repeats, model):
    rows = numbers("float16", 128 * repeats).reshape(repeats, 128) + 3
    extent = (rows.size,) if form == "count" else (128, repeats, 8)
    out = np.zeros(32, np.float16)
    total, *_ = bench.on(arch)(lambda *t: asc.reduce_sum(*t, *extent), out, rows, out)
    assert total[0] == model(rows) and not total[1:].any()


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("name", ["max", "min"])
def test_the_first_extreme_of_all(asc, bench, numbers, name, arch):
    x, out = np.rint(numbers("float32", 1000)), np.zeros(32, np.float32)
    call = getattr(asc, f"reduce_{name}")

    def body(with_index, without, src, work):
        call(with_index, src, work, 1000, True)
        call(without, src, shared_tmp_buffer=work, mask=64, repeat_time=15, src_rep_stride=8)

    with_index, without, *_ = bench.on(arch)(body, out, out, x, x[:40])
    assert with_index[0] == without[0] == getattr(x, name)()
    assert (with_index.view("u4")[1], without[1]) == (getattr(x, f"arg{name}")(), 0)


@pytest.mark.parametrize(("arch", "codes"), [("dav-2201", ["out-of-bounds"]), ("dav-3510", [])])
def test_a_work_buffer_that_is_too_small(asc, bench, arch, codes):
    x = np.ones(1024, np.float32)
    bench.on(arch)(lambda *t: asc.reduce_max(*t, 1024), x[:8], x, x[:8], codes=codes)


@pytest.mark.parametrize(("waits", "codes"), [(True, []), (False, ["race"])])
def test_results_in_registers(asc, bench, waits, codes):
    def body(total, best, src):
        asc.reduce_sum(total, src, total, 100)
        asc.whole_reduce_max(best, src, 64, 2, 1, 1, 8)
        asc.whole_reduce_min(best[8:], src, 64, 2, 1, 1, 8)
        if waits:
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        return bench.call("GetAccVal", src.dtype), asc.c_api.asc_get_reduce_min_cnt(src.dtype)

    x = np.abs(np.arange(128, dtype=np.float32) - 70)
    bench.on("dav-2201")(body, x, x, x, codes=codes, auto_sync=False)
    assert (bench.returned == (x[:100].sum(), (0, 70))) == waits


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize(("dtype", "bits"), [(np.float16, 0x5640), (np.float32, 0x42C80000)])
def test_without_a_type_a_sum_is_the_bits_of_its_register(asc, bench, arch, dtype, bits):
    def body(total, src):
        asc.reduce_sum(total, src, total, 100)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        return bench.call("GetAccVal")

    bench.on(arch)(body, np.ones(128, dtype), np.ones(128, dtype))
    assert bench.returned == bits


def test_on_dav_2201_a_total_is_ready_when_the_call_returns(asc, bench):
    def body(total, src):
        asc.reduce_sum(total, src, total, 100)
        return total.get_value(0)

    bench.on("dav-2201")(body, *np.ones((2, 128), np.float32), auto_sync=False)
    assert bench.returned == 100


@pytest.mark.parametrize(("count", "codes"), [(100, []), (101, ["uninit-read"])])
def test_a_total_depends_on_exactly_its_lanes(asc, bench, count, codes):
    def body(total, src):
        asc.duplicate(src, 1, 100)
        asc.reduce_sum(total, src, total, count)

    bench(body, *np.ones((2, 128), np.float32), unwritten=[1], codes=codes)


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_an_index_counts_the_elements_between_repeats_too(asc, bench, arch):
    x = np.arange(256, dtype=np.float32)
    out, *_ = bench.on(arch)(lambda *t: asc.reduce_max(*t, 64, 2, 16, True), x[:8], x, x)
    assert (out[0], out.view("u4")[1]) == (191, 191)


@pytest.mark.parametrize(
    ("repeats", "room", "codes"),
    # By the page: each round's pairs, rounded up to whole blocks.
    [(4, 8, ["out-of-bounds"]), (4, 16, []), (40, 88, ["out-of-bounds"]), (40, 96, [])],
)
def test_an_index_needs_room_for_every_round(asc, bench, repeats, room, codes):
    x = np.ones(64 * repeats, np.float32)
    bench.on("dav-2201")(
        lambda *t: asc.reduce_max(*t, len(x), True), x[:8], x, x[:room], codes=codes
    )
