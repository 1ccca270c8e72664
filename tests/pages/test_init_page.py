"""asc_init: each row of its three tables."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emulator.machine.profiles import Pipe, Space
from tests.pages.products import A2, A3, ASCEND_950, PRODUCTS, refusal

WITH_INIT = (ASCEND_950, A3, A2)
ONES = 2**64 - 1
INITIAL_CTRL = 0x1000000000000008
KEPT_BIT = 1 << 48


def only_core(run):
    (core,) = run.machine.cores.values()
    return core


@pytest.mark.parametrize("product", PRODUCTS)
def test_which_products_have_it(asc, c, device, product):
    @asc.jit
    def kernel():
        c.asc_init()

    run = device(arch=product)
    kernel[1]()
    assert run.codes == refusal(product in WITH_INIT)


@pytest.mark.parametrize("product", WITH_INIT)
@pytest.mark.parametrize("initialises", [False, True])
def test_a_later_copy_does_not_accumulate(asc, c, device, product, initialises):
    @asc.jit
    def careless():
        c.asc_set_atomic_add_int()

    @asc.jit
    def copy(source, target):
        if initialises:
            c.asc_init()
        tile = c.ubuf(asc.int32, 8)
        c.asc_copy_gm2ub(tile, source, 32)
        c.asc_sync_mte2(0)
        c.asc_copy_ub2gm(target, tile, 32)

    run, source, target = device(arch=product), np.arange(8, dtype=np.int32), np.full(8, 10, "i4")
    careless[1]()
    copy[1](source, target)
    assert_array_equal(target, source if initialises else source + 10)
    assert run.codes == (["state-left"] if initialises else ["state-inherited", "state-left"])


@pytest.mark.parametrize("product", WITH_INIT)
@pytest.mark.parametrize("initialises", [False, True])
def test_counter_mode_no_longer_misreads_a_mask(asc, c, device, in_gm, local, product, initialises):
    @asc.jit
    def careless():
        asc.set_mask_count()

    @asc.jit
    def fill(target):
        if initialises:
            c.asc_init()
        tile = local(asc.int32, 0)
        for index in range(8):
            tile.set_value(index, 0)
        asc.duplicate(tile, 1, [0b101, 0], 1, 1, 8)
        c.asc_sync()
        asc.data_copy(in_gm(target), tile, 8)

    run, target = device(arch=product), np.zeros(8, np.int32)
    careless[1]()
    fill[1](target)
    assert target.tolist() == ([1, 0, 1, 0, 0] if initialises else [1] * 5) + [0] * 3
    assert ("state-inherited" in run.codes) != initialises


@pytest.mark.parametrize("product", WITH_INIT)
def test_every_element_takes_part_afterwards(asc, c, device, in_gm, local, product):
    @asc.jit
    def kernel(target):
        c.asc_set_vector_mask(1, 2)
        c.asc_init()
        tile = local(asc.int16, 0)
        asc.duplicate(tile, 7, 0, 1, 1, 8, is_set_mask=False)
        c.asc_sync()
        asc.data_copy(in_gm(target), tile, 128)

    run, target = device(arch=product), np.zeros(128, np.int16)
    kernel[1](target)
    assert (run.registers().mask_high, run.registers().mask_low, run.codes) == (ONES, ONES, [])
    assert_array_equal(target, 7)


@pytest.mark.parametrize("kind", ["AIV_ONLY", "AIC_ONLY"])
@pytest.mark.parametrize("before", [0, ONES, KEPT_BIT, ONES ^ KEPT_BIT])
def test_ascend_950_resets_ctrl_but_for_the_kept_bit(c, kernel_of, run, kind, before):
    @kernel_of(kind)
    def kernel(ctrl):
        c.asc_set_ctrl(before)
        c.asc_init()
        ctrl[0] = c.asc_get_ctrl()

    ctrl = np.zeros(1, np.uint64)
    kernel[1](ctrl)
    assert (int(ctrl[0]), run.codes) == (INITIAL_CTRL | before & KEPT_BIT, [])


@pytest.mark.parametrize("kind", ["AIV_ONLY", "AIC_ONLY"])
def test_ascend_950_configures_a_sum_of_halves_that_is_not_on(c, kernel_of, run, kind):
    @kernel_of(kind)
    def kernel(config, halves):
        c.asc_set_store_atomic_config_v2(1, 0)
        c.asc_init()
        config[0], config[1] = c.asc_get_store_atomic_config()
        c.asc_store_dev(halves, 2)

    config, halves = np.zeros(2, np.int32), np.ones(1, np.float16)
    kernel[1](config, halves)
    assert only_core(run).registers.store_atomic == 0b00100100
    assert (config.tolist(), halves[0], run.codes) == ([0b0100, 0b10], 2, [])


@pytest.mark.parametrize("direction", ["gm2ub", "ub2gm"])
@pytest.mark.parametrize("initialises", [False, True])
def test_ascend_950_ends_the_copy_loops(asc, c, run, direction, initialises):
    @asc.jit
    def kernel(source, target):
        tile = c.ubuf(asc.int32, 32)
        if direction == "ub2gm":
            c.asc_copy_gm2ub(tile, source, 128)
        else:
            c.asc_copy_gm2ub(tile, target, 128)
        c.asc_sync()
        getattr(c, f"asc_set_{direction}_loop1_stride")(32, 32)
        getattr(c, f"asc_set_{direction}_loop2_stride")(64, 64)
        getattr(c, f"asc_set_{direction}_loop_size")(2, 2)
        if initialises:
            c.asc_init()
        if direction == "ub2gm":
            c.asc_copy_ub2gm(target, tile, 32)
        else:
            c.asc_copy_gm2ub(tile, source, 32)
            c.asc_sync()
            c.asc_copy_ub2gm(target, tile, 128)

    source, target = np.arange(1, 33, dtype=np.int32), np.zeros(32, np.int32)
    kernel[1](source, target)
    assert_array_equal(target, np.where(source <= (8 if initialises else 32), source, 0))
    assert run.codes == ([] if initialises else ["state-left"])


@pytest.mark.parametrize("product", WITH_INIT)
def test_only_ascend_950_resets_a_cube_core(asc, c, kernel_of, device, product):
    @kernel_of("AIC_ONLY")
    def kernel():
        asc.set_load_data_padding_value(np.int16(9))
        asc.set_atomic_add(asc.float32)
        c.asc_set_mask_count()
        c.asc_init()

    run = device(arch=product)
    kernel[1]()
    registers = only_core(run).registers
    state = [registers.get(name) for name in ("load3d_pad_value", "atomic_type", "mask_mode")]
    assert list(map(bool, state)) == [product != ASCEND_950] * 3


@pytest.mark.parametrize("product", [A3, A2])
def test_a2_and_a3_leave_the_rest_of_a_vector_core_alone(asc, c, device, product):
    @asc.jit
    def kernel():
        asc.set_ctrl_spr(48, 48, 1)
        c.asc_set_store_atomic_config_v1(4, 0)
        c.asc_init()

    run = device(arch=product)
    kernel[1]()
    assert (run.registers().ctrl & KEPT_BIT, run.registers().store_atomic) == (KEPT_BIT, 4)


@pytest.mark.parametrize("product", WITH_INIT)
@pytest.mark.parametrize(("kind", "position"), [("AIV_ONLY", "VECIN"), ("AIC_ONLY", "A1")])
def test_memory_is_untouched(asc, c, kernel_of, device, in_gm, local, product, kind, position):
    @kernel_of(kind)
    def kernel(data, cached):
        asc.data_copy(local(asc.int32, 0, position), in_gm(data), 8)
        c.asc_sync()
        cached[0] = 5
        c.asc_init()

    run, data, cached = device(arch=product), np.arange(8, dtype=np.int32), np.zeros(1, np.int32)
    kernel[1](data, cached)
    memory = only_core(run).memory(Space.UB if position == "VECIN" else Space.L1)
    assert memory.read(0, 32) == data.tobytes() == np.arange(8, dtype=np.int32).tobytes()
    assert (cached[0], run.codes) == (5, [])


def test_it_runs_on_the_scalar_pipe_and_waits_for_no_other(asc, c, run):
    @asc.jit
    def kernel(data):
        c.asc_copy_gm2ub(c.ubuf(asc.int32, 8), data, 32)
        c.asc_init()

    run.machine.log = log = []
    kernel[1](np.zeros(8, np.int32))
    by_api = {event.site.api: event for event in log if hasattr(event, "op")}
    assert by_api["asc_init"].op.pipe is Pipe.S
    assert by_api["asc_init"].executed < by_api["asc_copy_gm2ub"].executed
