import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal


def bits_of(array):
    return np.unpackbits(array.view(np.uint8), bitorder="little").astype(bool)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int32"])
@pytest.mark.parametrize("relation", ["lt", "gt", "eq", "le", "ge", "ne"])
def test_compare(asc, bench, numbers, relation, dtype):
    a, b = (np.rint(numbers("float32") / 3).astype(dtype) for _ in range(2))
    if dtype != "int32":
        a[:3], b[:3] = (np.nan, 0.0, np.inf), (np.nan, -0.0, np.inf)

    def body(both, scalar, x, y):
        mode = asc.CMPMODE[relation.upper()]
        asc.compare(both, x, y, mode, 256)
        asc.compare_scalar(scalar, x, src1_scalar=1, cmp_mode=mode, count=256)

    both, scalar, *_ = bench(body, *np.zeros((2, 32), np.uint8), a, b)
    assert_array_equal(bits_of(both), getattr(operator, relation)(a, b))
    assert_array_equal(bits_of(scalar), getattr(operator, relation)(a, 1))


@pytest.mark.parametrize(("arch", "lanes"), [("dav-3510", 10), ("dav-2201", 64)])
def test_dav_2201_ignores_a_comparisons_mask(asc, bench, arch, lanes):
    params = asc.BinaryRepeatParams()
    bits, _ = bench.on(arch)(
        lambda d, x: asc.compare(d, x, x, asc.CMPMODE.EQ, 10, 2, params),
        np.zeros(16, np.uint8),
        np.ones(128, np.float32),
    )
    assert_array_equal(bits_of(bits), np.arange(128) % 64 < lanes)


def test_a_comparison_takes_whole_repeats(asc, bench):
    arrays = np.zeros(16, np.uint8), np.ones(128, np.float32)
    bits, _ = bench(
        lambda d, x: asc.compare(d, x, x, asc.CMPMODE.EQ, 100), *arrays, codes=["bad-argument"]
    )
    assert_array_equal(bits_of(bits), np.arange(128) < 64)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("mode", range(3))
def test_select(asc, bench, numbers, mode, dtype):
    old, a, b, bits = numbers(dtype), numbers(dtype), numbers(dtype), numbers("uint8", 32)
    width = 256 // a.itemsize

    def body(counted, masked, sel, x, y):
        second = 2.5 if mode == 1 else y
        asc.select(counted, sel, x, second, asc.SelMode(mode), 256)
        params = asc.BinaryRepeatParams()
        asc.select(
            masked,
            sel,
            x,
            second,
            asc.SelMode(mode),
            mask=[6, 0],
            repeat_times=256 // width,
            repeat_params=params,
        )

    counted, masked, *_ = bench(body, old, old, bits, a, b)
    first = bits_of(bits)[np.arange(256) % (256 if mode else width)]
    expected = np.where(first, a, 2.5 if mode == 1 else b)
    assert_array_equal(counted, expected)
    assert_array_equal(masked, np.where(np.isin(np.arange(256) % width, [1, 2]), expected, old))


def test_forms_that_use_the_compare_mask(asc, bench, numbers):
    a, b, bits = numbers("float32", 64), numbers("float32", 64), numbers("uint8", 8)

    def body(smaller, with_scalar, by_address, kept, address, sel, x, y):
        params = asc.BinaryRepeatParams()
        asc.compare(x, y, asc.CMPMODE.LT, 64, params)
        asc.get_cmp_mask(kept)
        asc.select(smaller, x, y, repeat_times=1, repeat_params=params, sel_mode=asc.SelMode(0))
        asc.set_cmp_mask(y)
        asc.select(with_scalar, sel, x, 1, params)
        address.set_value(0, sel.get_phy_addr())
        asc.set_cmp_mask(address)
        asc.select(by_address, x, y, 1, params, asc.SelMode.VSEL_TENSOR_TENSOR_MODE)

    found = bench.on("dav-2201")(body, a, a, a, bits, np.zeros(8, np.uint32), bits, a, b)
    assert_array_equal(found[0], np.minimum(a, b))
    assert_array_equal(found[1], np.where(bits_of(bits), a, b[0]))
    assert_array_equal(found[2], np.where(bits_of(bits), a, b))
    assert_array_equal(bits_of(found[3]), a < b)


@pytest.mark.parametrize(("last", "codes"), [(255, []), (127, ["uninit-read"])])
def test_a_selection_depends_only_on_the_chosen_side(asc, bench, last, codes):
    x, bits = np.ones(64, np.float32), np.uint8([255] * 7 + [last])
    mode = asc.SelMode.VSEL_TENSOR_TENSOR_MODE
    bench(lambda *t: asc.select(*t, mode, 64), x, bits, x, x, unwritten=[3], codes=codes)


@pytest.mark.parametrize(("barrier", "codes"), [(True, []), (False, ["race"])])
def test_the_compare_mask_races_like_memory(asc, bench, barrier, codes):
    def body(dst, x):
        asc.c_api.asc_eq(x, x, 1, 1, 1, 1, 8, 8, 8)
        if barrier:
            asc.pipe_barrier(asc.PipeID.PIPE_V)
        asc.c_api.asc_select(dst, x, x, 64)

    bench.on("dav-2201")(body, *np.ones((2, 64), np.float32), codes=codes)
