"""asc_atomic_sub, and the other scalar atomics."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.pages.products import ASCEND_950, PRODUCTS, refusal

FIVE_TYPES = ("int32", "uint32", "float32", "int64", "uint64")
INTEGERS = ("int32", "uint32", "int64", "uint64")
UNSIGNED = ("uint32", "uint64")


@pytest.fixture
def subtract(asc, c):
    @asc.jit
    def subtract(address, val, old):
        c.asc_store_dev(old + asc.get_block_idx(), c.asc_atomic_sub(address, val))

    return subtract


@pytest.mark.parametrize("product", PRODUCTS)
def test_only_ascend_950_has_it(device, subtract, product):
    run = device(arch=product)
    subtract[1](np.ones(1, np.int32), 1, np.zeros(1, np.int32))
    assert run.codes == refusal(product == ASCEND_950)


@pytest.mark.parametrize(
    ("dtype", "before", "val", "after"),
    [
        ("int32", 10, 13, -3),
        ("int32", -(2**31), 1, 2**31 - 1),
        ("uint32", 1, 3, 2**32 - 2),
        ("float32", 1.5, 0.25, 1.25),
        ("int64", 2**60 + 1, -2, 2**60 + 3),
        ("uint64", 2**64 - 1, 2**63, 2**63 - 1),
    ],
)
def test_one_element_changes_and_the_old_value_returns(run, subtract, dtype, before, val, after):
    data, old = np.array([before, 5], dtype), np.zeros(1, dtype)
    subtract[1](data, np.dtype(dtype).type(val), old)
    assert (data.tolist(), old.tolist(), run.codes) == ([after, 5], [before], [])


@pytest.mark.parametrize(
    ("name", "types", "before", "values", "after"),
    [
        ("add", FIVE_TYPES, 12, [10], 22),
        ("sub", FIVE_TYPES, 12, [10], 2),
        ("max", FIVE_TYPES, 12, [15], 15),
        ("min", FIVE_TYPES, 12, [10], 10),
        ("exch", FIVE_TYPES, 12, [10], 10),
        ("cas", FIVE_TYPES, 12, [12, 3], 3),
        ("cas", FIVE_TYPES, 12, [11, 3], 12),
        ("and", INTEGERS, 12, [10], 8),
        ("or", INTEGERS, 12, [10], 14),
        ("xor", INTEGERS, 12, [10], 6),
        ("inc", UNSIGNED, 12, [13], 13),
        ("inc", UNSIGNED, 12, [12], 0),
        ("dec", UNSIGNED, 12, [12], 11),
        ("dec", UNSIGNED, 12, [10], 10),
        ("dec", UNSIGNED, 0, [10], 10),
    ],
)
def test_each_of_the_family_takes_its_types(asc, c, device, name, types, before, values, after):
    @asc.jit
    def kernel(data, old):
        old[0] = getattr(c, f"asc_atomic_{name}")(data, *values)

    for dtype in (*FIVE_TYPES, "int8", "int16", "uint16", "float16"):
        run, data, old = device(), np.array([before], dtype), np.zeros(1, dtype)
        kernel[1](data, old)
        if dtype in types:
            assert (data[0], old[0], run.codes) == (after, before, [])
        else:
            assert (data[0], run.codes) == (before, ["bad-argument"])


def test_the_address_must_be_in_gm(asc, c, run):
    @asc.jit
    def kernel():
        c.asc_atomic_sub(c.ubuf(asc.int32, 8), 1)

    kernel[1]()
    assert run.codes == ["bad-argument"] and "must be in GM" in run.findings[0].message


@pytest.mark.parametrize("dtype", FIVE_TYPES)
@pytest.mark.parametrize("offset", [1, 2, 4, 8])
def test_the_address_is_aligned_to_the_type(asc, c, run, dtype, offset):
    @asc.jit
    def kernel(data):
        c.asc_atomic_sub((data + offset).reinterpret_cast(getattr(asc, dtype)), 1)

    kernel[1](np.zeros(32, np.uint8))
    assert run.codes == (["misaligned"] if offset % np.dtype(dtype).itemsize else [])


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_no_update_is_lost_between_cores(device, subtract, seed):
    run, data, old = device(seed=seed), np.array([300], np.int64), np.zeros(100, np.int64)
    subtract[100](data, np.int64(3), old)
    assert (data[0], run.findings) == (0, [])
    assert_array_equal(np.sort(old), np.arange(3, 301, 3))


@pytest.mark.parametrize("in_turn", [False, True])
def test_a_float_result_depends_on_order_unless_cores_take_turns(
    asc, c, kernel_of, device, in_turn
):
    @kernel_of("MIX_AIV_1_0")
    def kernel(total, values):
        for turn in range(3):
            if turn == asc.get_block_idx():
                c.asc_atomic_sub(total, values[turn])
            if in_turn:
                c.asc_sync_data_barrier(c.DSB_ALL)
                asc.sync_all()

    results = set()
    for seed in range(12):
        run, total = device(seed=seed), np.zeros(1, np.float32)
        kernel[3](total, np.array([1e8, -1e8, 1], np.float32))
        results.add(float(total[0]))
        assert [finding.code for finding in run.findings] == ([] if in_turn else ["atomic-order"])
    assert results == ({-1.0} if in_turn else {-1.0, 0.0})


def test_the_scalar_pipe_keeps_its_own_order(asc, c, run):
    @asc.jit
    def kernel(data, seen):
        c.asc_store_dev(data, 10)
        seen[0] = c.asc_atomic_sub(data, 3)
        seen[1] = c.asc_atomic_sub(data, 3)
        seen[2] = c.asc_load_dev(data)

    seen = np.zeros(3, np.int32)
    kernel[1](np.zeros(1, np.int32), seen)
    assert (seen.tolist(), run.codes) == ([10, 7, 4], [])


@pytest.mark.parametrize("sync", ["none", "flag", "barrier"])
@pytest.mark.parametrize("atomic_first", [False, True])
@pytest.mark.parametrize("pipe", ["PIPE_MTE2", "PIPE_MTE3"])
def test_not_even_the_compiler_orders_it_with_a_copy(
    asc, c, run, in_gm, local, pipe, atomic_first, sync
):
    pipes = [c.pipe_t[pipe], c.PIPE_S][:: -1 if atomic_first else 1]

    @asc.jit
    def kernel(data, seen):
        tile = local(asc.int32, 0)
        asc.duplicate(tile, 50, 8)
        c.asc_sync()
        for unit in pipes:
            if unit == c.PIPE_S:
                c.asc_atomic_sub(data, 3)
            elif unit == c.PIPE_MTE2:
                asc.data_copy(tile, in_gm(data), 8)
            else:
                asc.data_copy(in_gm(data), tile, 8)
            if unit == pipes[0] and sync == "flag":
                c.asc_sync_notify(*pipes, c.EVENT_ID0)
                c.asc_sync_wait(*pipes, c.EVENT_ID0)
            elif sync == "barrier":
                c.asc_sync_pipe(c.PIPE_ALL)
        c.asc_sync()
        asc.data_copy(in_gm(seen), tile, 8)

    data, seen = np.full(8, 10, np.int32), np.zeros(8, np.int32)
    kernel[1](data, seen)
    assert run.codes == (["race"] if sync == "none" else [])
    if sync != "none" and pipe == "PIPE_MTE2":
        assert (data[0], seen[0]) == (7, 7 if atomic_first else 10)
    elif sync != "none":
        assert data[0] == (50 if atomic_first else 47)


@pytest.mark.parametrize("invalidates", [False, True])
@pytest.mark.parametrize("reader", [0, 1])
def test_a_cached_copy_stays_stale(asc, c, kernel_of, run, reader, invalidates):
    @kernel_of("MIX_AIV_1_0")
    def kernel(data, seen):
        core = asc.get_block_idx()
        if core == reader:
            seen[0] = data[0]
        asc.sync_all()
        if core == 0:
            c.asc_atomic_sub(data, 3)
            c.asc_sync_data_barrier(c.DSB_ALL)
        asc.sync_all()
        if core == reader:
            if invalidates:
                c.asc_dcci_single(data)
            seen[1] = data[0]

    data, seen = np.array([10], np.int32), np.zeros(2, np.int32)
    kernel[2](data, seen)
    assert (data[0], seen.tolist()) == (7, [10, 7 if invalidates else 10])
    assert run.codes == ([] if invalidates else ["dcache-stale"])


@pytest.mark.parametrize("cleans", [False, True])
def test_it_misses_a_store_that_is_still_cached(asc, c, run, cleans):
    @asc.jit
    def kernel(data, old):
        data[0] = 100
        if cleans:
            c.asc_dcci_entire_all()
            c.asc_sync_data_barrier(c.DSB_ALL)
        old[0] = c.asc_atomic_sub(data, 3)

    data, old = np.array([10], np.int32), np.zeros(1, np.int32)
    kernel[1](data, old)
    assert (data[0], old[0]) == ((97, 100) if cleans else (100, 10))
    assert run.codes == ([] if cleans else ["dcache-lost-write", "dcache-stale"])


def test_the_old_value_may_be_stored_in_the_same_line_afterwards(asc, c, run):
    @asc.jit
    def kernel(output):
        c.asc_init()
        c.asc_dcci_entire_all()
        old = c.asc_atomic_sub(output.reinterpret_cast(asc.uint32), 3)
        c.asc_sync_data_barrier(c.mem_dsb_t.DSB_ALL)
        c.asc_dcci_entire_all()
        output[1] = old
        c.asc_sync()

    output = np.array([10, 0, 0], np.int64)
    kernel[1](output)
    assert (output.tolist(), run.findings) == ([7, 10, 0], [])
