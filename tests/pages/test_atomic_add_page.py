"""SetAtomicAdd, with SetAtomicMax, SetAtomicMin, SetAtomicType and DisableDmaAtomic."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from numpy.testing import assert_array_equal

from tests.pages.products import (
    A2,
    A3,
    ASCEND_950,
    ATLAS_200I,
    INFERENCE,
    INFERENCE_VECTOR,
    PRODUCTS,
    TRAINING,
    refusal,
)
from tests.support import ascdbg

SIX_TYPES = (np.int8, np.int16, np.float16, bfloat16, np.int32, np.float32)
TYPES = dict.fromkeys((ASCEND_950, A3, A2), SIX_TYPES) | {
    ATLAS_200I: (np.int16, np.float16, np.int32, np.float32),
    INFERENCE: (np.int16, np.float16, np.float32),
    INFERENCE_VECTOR: (),
    TRAINING: (np.float32,),
}
SOURCES = dict.fromkeys((A3, A2, ATLAS_200I), ("UB", "L0C", "L1")) | {
    ASCEND_950: ("UB", "L0C"),
    INFERENCE: ("UB",),
    TRAINING: ("UB",),
}
LARGEST_BFLOAT = float(finfo(bfloat16).max)


@pytest.fixture
def combine(asc, in_gm, local):
    """Copies 32 elements onto a total, after `prepare(dtype)`, and returns the total."""

    def combine(total, values, dtype, prepare=None, cores=1):
        @asc.jit
        def kernel(total, values):
            tile = local(values.dtype, 0)
            asc.data_copy(tile, in_gm(values), 32)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            (prepare or asc.set_atomic_add)(values.dtype)
            asc.data_copy(in_gm(total), tile, 32)
            asc.disable_dma_atomic()

        arrays = [np.resize(np.array(each, dtype), 32) for each in (total, values)]
        kernel[cores](*arrays)
        return arrays[0][: len(total)].astype(np.float64).tolist()

    return combine


@pytest.mark.parametrize("product", PRODUCTS)
def test_each_product_adds_its_types_to_what_gm_holds(device, combine, product):
    for dtype in SIX_TYPES:
        run = device(arch=product)
        assert combine([10, -4], [1, 2], dtype, cores=3) == [13, 2]
        assert run.codes == refusal(dtype in TYPES[product]), dtype


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64])
def test_no_product_has_other_types(run, combine, dtype):
    combine([1], [1], dtype)
    assert run.codes == ["bad-argument"]


@pytest.mark.parametrize("product", PRODUCTS)
@pytest.mark.parametrize(("name", "expected"), [("max", [10, 2]), ("min", [1, -4])])
def test_the_maximum_and_the_minimum(asc, device, combine, product, name, expected):
    for dtype in SIX_TYPES:
        run = device(arch=product)
        assert combine([10, -4], [1, 2], dtype, getattr(asc, f"set_atomic_{name}"), 2) == expected
        assert run.codes == refusal(product in (ASCEND_950, A3, A2)), dtype


@pytest.mark.parametrize("product", SOURCES)
@pytest.mark.parametrize("source", ["L1", "L0C"])
def test_each_product_has_its_paths(asc, kernel_of, device, in_gm, local, product, source):
    @kernel_of("AIC_ONLY")
    def kernel(total, halves, floats):
        l1, l0c = local(asc.float32, 0, "A1"), local(asc.float32, 0, "CO1")
        asc.data_copy(l1, in_gm(floats), 256)
        staged = local(asc.half, 1024, "A1")
        asc.data_copy(staged, in_gm(halves), 256)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        left, right = local(asc.half, 0, "A2"), local(asc.half, 0, "B2")
        asc.load_data(left, staged, asc.LoadData2DParams(0, 1, 1))
        asc.load_data(right, staged, asc.LoadData2DParams(0, 1, 1))
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.mmad(l0c, left, right, asc.MmadParams(16, 16, 16))
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        if accumulates:
            asc.set_atomic_add(asc.float32)
        if source == "L1":
            asc.data_copy(in_gm(total), l1, 256)
        else:
            asc.fixpipe(in_gm(total), l0c, asc.FixpipeParamsV220(16, 16, 16, 16))
        asc.disable_dma_atomic()

    refused = {}
    for accumulates in (False, True):
        run, total = device(arch=product), np.full(256, 5, np.float32)
        kernel[1](total, np.ones(256, np.float16), np.full(256, 16, np.float32))
        refused[accumulates] = [finding.message for finding in run.findings]
    if source in SOURCES[product]:
        assert refused[True] == refused[False] and not any("path" in m for m in refused[True])
        assert_array_equal(total, 21)
    else:
        assert any(f"from {source}" in message for message in refused[True])
        assert run.codes == ["not-on-arch"]


@pytest.mark.parametrize("disables", [False, True])
def test_only_later_copies_into_gm_accumulate(asc, run, in_gm, local, disables):
    @asc.jit
    def kernel(values, out):
        tile = local(asc.int32, 0)
        asc.duplicate(tile, 1, 16)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(in_gm(out), tile[8], 8)
        asc.set_atomic_add(asc.int32)
        asc.data_copy(tile, in_gm(values), 8)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(in_gm(out + 8), tile, 8)
        out[32] = 3
        if disables:
            asc.disable_dma_atomic()
        asc.data_copy(in_gm(out + 16), tile, 8)

    out = np.full(40, 100, np.int32)
    kernel[1](np.full(8, 2, np.int32), out)
    assert out[::8].tolist() == [1, 102, 2 if disables else 102, 100, 3]
    assert run.codes == ([] if disables else ["state-left"])


@pytest.mark.parametrize("product", PRODUCTS)
def test_set_atomic_type_changes_the_type_alone(asc, device, combine, product):
    def prepare(dtype):
        asc.set_atomic_add(asc.float32)
        asc.set_atomic_type(dtype)

    run, has_it = device(arch=product), product not in (INFERENCE_VECTOR, TRAINING)
    assert combine([10], [1], np.int16 if has_it else np.float32, prepare) == [11]
    assert run.codes == refusal(has_it)


def test_it_replaces_the_type_set_before(asc, run, combine):
    def prepare(dtype):
        asc.set_atomic_type(asc.float16)
        asc.set_atomic_add(dtype)

    assert (combine([10], [1], np.int32, prepare), run.codes) == ([11], [])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32])
@pytest.mark.parametrize("product", [A2, A3, ASCEND_950])
@pytest.mark.parametrize("setting", [{}, {"int_saturation": True}, {"bf16_saturation": True}])
def test_integers_wrap_unless_the_device_saturates(device, combine, dtype, product, setting):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    device(arch=product, **setting)
    saturates = "int_saturation" in setting and product != ASCEND_950
    expected = [high, low, 3] if saturates else [low + 1, high - 1, 3]
    assert combine([high, low, 1], [2, -2, 2], dtype) == expected


@pytest.mark.parametrize("setting", [{}, {"int_saturation": True}, {"bf16_saturation": True}])
def test_bfloat16_keeps_inf_and_nan_unless_the_device_saturates(device, combine, setting):
    device(arch=A2, **setting)
    total = combine([LARGEST_BFLOAT, -np.inf, np.nan, 1], [LARGEST_BFLOAT, 1, 1, 2], bfloat16)
    if "bf16_saturation" in setting:
        assert total == [LARGEST_BFLOAT, -LARGEST_BFLOAT, 0, 3]
    else:
        assert_array_equal(total, [np.inf, -np.inf, np.nan, 3])


@pytest.mark.parametrize("bit", [0, 1])
def test_ctrl_saturates_halves_but_not_those_types(asc, device, combine, bit):
    def prepare(dtype):
        asc.set_ctrl_spr(48, 48, bit)
        asc.set_atomic_add(dtype)

    run = device(arch=A2)
    assert combine([127], [1], np.int8, prepare) == [-128]
    assert combine([np.inf], [1], bfloat16, prepare) == [np.inf]
    assert combine([65504], [1000], np.float16, prepare) == [np.inf if bit else 65504]
    assert run.codes == []


@pytest.mark.parametrize("mode", [0, 1])
def test_the_device_settings_are_options(tmp_path, mode):
    (program := tmp_path / "sums.py").write_text(
        """\
import asc, ml_dtypes, numpy as np
from asc.c_api import *

@asc.jit
def double(data):
    tile = ubuf(data.dtype, 16)
    asc_copy_gm2ub(tile, data, 32)
    asc_sync_mte2(0)
    asc.set_atomic_add(data.dtype)
    asc_copy_ub2gm(data, tile, 32)
    asc.disable_dma_atomic()

for data in np.full(16, 20000, np.int16), np.full(16, np.nan, ml_dtypes.bfloat16):
    double[1](data)
    print(float(data[0]))
"""
    )
    options = "--int-saturation-mode", mode, "--bf16-saturation-mode", mode
    outcome = ascdbg("check", program, "--arch", "dav-2201", *options)
    assert outcome.status == 0
    assert outcome.out.split() == (["32767.0", "0.0"] if mode else ["-25536.0", "nan"])


@pytest.mark.parametrize("product", [ASCEND_950, A2])
@pytest.mark.parametrize("seed", [None, 1])
def test_the_mode_may_be_turned_off_while_the_copy_is_queued(asc, device, in_gm, product, seed):
    @asc.jit
    def kernel(total, rows):
        tile = asc.LocalMemAllocator().alloc(asc.TPosition.VECIN, asc.int32, 8)
        asc.disable_dma_atomic()
        asc.data_copy(tile, in_gm(rows + 8 * asc.get_block_idx()), 8)
        asc.set_flag(asc.HardEvent.MTE2_MTE3, 0)
        asc.wait_flag(asc.HardEvent.MTE2_MTE3, 0)
        asc.sync_all()
        asc.set_atomic_add(asc.int32)
        asc.data_copy(in_gm(total), tile, 8)
        asc.disable_dma_atomic()

    run, total = device(arch=product, seed=seed), np.ones(8, np.int32)
    kernel[3](total, rows := np.arange(24, dtype=np.int32).reshape(3, 8))
    assert_array_equal(total, 1 + rows.sum(axis=0))
    assert run.codes == []
