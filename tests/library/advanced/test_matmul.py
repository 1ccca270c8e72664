from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from emulator.machine.launch import LaunchEnded
from emulator.machine.profiles import Space

HALF, FLOAT = np.float16, np.float32


def whole(*shape, dtype=HALF):
    """Small whole numbers, whose products sum exactly in any order."""
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def to_nz(matrix, width=0):
    width = width or 32 // matrix.itemsize
    padded = np.pad(matrix, [(0, -matrix.shape[0] % 16), (0, -matrix.shape[1] % width)])
    return padded.reshape(len(padded), -1, width).transpose(1, 0, 2).copy()


def scale_words(scales, offset=0):
    bits = np.asarray(scales, FLOAT).view(np.uint32).astype(np.uint64)
    return bits | np.uint64(1 << 46 | (offset & 0x1FF) << 37)


@pytest.fixture
def launch(asc, gm):
    """Runs `body(matmul, tensors)` on the first vector core, or on the cube core if alone."""

    @asc.jit
    def kernel(body: asc.ConstExpr, setup: asc.ConstExpr, tiling, a, b, c, extra):
        tensors = SimpleNamespace(a=gm(a), b=gm(b), c=gm(c), extra=gm(extra), pipe=asc.TPipe())
        types = [
            asc.adv.MatmulType(asc.TPosition.GM, nz, pointer.dtype, True, setup.layout)
            for nz, pointer in zip(setup.nz, (a, b, c), strict=True)
        ]
        matmul = asc.adv.Matmul(*types, matmul_config=setup.config)
        asc.adv.register_matmul(tensors.pipe, extra, matmul, tiling)
        if setup.everywhere or asc.get_sub_block_idx() == 0:
            matmul.set_tensor_a(tensors.a, setup.transposes[0])
            matmul.set_tensor_b(tensors.b, setup.transposes[1])
            body(matmul, tensors)
            matmul.end()

    def start(body, shape, a, b, c, extra=None, *, alone=False, blocks=1, tiling=(), **setup):
        m, n, k = shape
        sizes = {"m": m, "n": n, "k_a": k, "k_b": k, "base_m": 32, "base_n": 16, "is_bias": 1}
        sizes |= {"single_core_m": m, "single_core_n": n, "single_core_k": k}
        defaults = {"nz": (0, 0, 0), "transposes": (0, 0), "layout": 0, "config": None}
        setup = SimpleNamespace(**defaults | {"everywhere": False} | setup)
        arrays = a, b, c, np.zeros(8, FLOAT) if extra is None else extra
        tiling = asc.adv.TCubeTiling(**sizes | dict(tiling))
        kernel[blocks](body, setup, tiling, *arrays, matmul_cube_only=alone)
        return c

    return start


def all_at_once(matmul, t):
    matmul.iterate_all(t.c)


def block_by_block(matmul, t):
    for _ in matmul.iterate():
        matmul.get_tensor_c(t.c)


def local(asc, dtype, count, address=0):
    return asc.LocalTensor(dtype, asc.TPosition.VECCALC, address, count)


def order(asc, event):
    asc.set_flag(asc.HardEvent[event])
    asc.wait_flag(asc.HardEvent[event])


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("body", [all_at_once, block_by_block])
@pytest.mark.parametrize(
    "inputs, output",
    [(HALF, FLOAT), (HALF, HALF), (FLOAT, FLOAT), (np.int8, np.int32), (ml_dtypes.bfloat16, FLOAT)],
)
def test_types_with_tails_and_bias(chip, launch, alone, body, inputs, output):
    a, b = whole(37, 45, dtype=inputs), whole(45, 21, dtype=inputs)
    bias = whole(21, dtype=np.int32 if inputs is np.int8 else FLOAT)

    def with_bias(matmul, t):
        matmul.set_bias(t.extra)
        body(matmul, t)

    c = launch(with_bias, (37, 21, 45), a, b, np.zeros((37, 21), output), bias, alone=alone)
    np.testing.assert_array_equal(c, product(a, b) + bias)
    assert chip.findings == []


@pytest.mark.parametrize("dtype, output", [(HALF, FLOAT), (np.int8, np.int32)])
@pytest.mark.parametrize("nz", [0, 1])
@pytest.mark.parametrize("transposes", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_transposes_and_formats(run, launch, dtype, output, nz, transposes):
    a, b = whole(40, 70, dtype=dtype), whole(70, 48, dtype=dtype)
    stored = [x.T.copy() if turned else x for x, turned in zip((a, b), transposes, strict=True)]
    expected = product(a, b).astype(output)
    if nz:
        stored, expected = map(to_nz, stored), to_nz(expected, 16)
    c = np.zeros_like(expected)
    launch(block_by_block, (40, 48, 70), *stored, c, nz=(nz,) * 3, transposes=transposes)
    np.testing.assert_array_equal(c, expected)
    assert run.findings == []


def test_more_than_l1_and_l0c_hold(chip, launch):
    a, b = whole(300, 700, dtype=FLOAT), whole(700, 270, dtype=FLOAT)
    c = launch(all_at_once, (300, 270, 700), a, b, np.zeros((300, 270), FLOAT))
    np.testing.assert_array_equal(c, product(a, b))
    assert chip.findings == []


def test_a_tail_of_a_larger_matrix(run, launch):
    def body(matmul, t):
        matmul.set_org_shape(32, 32, 32, 32, 40)
        matmul.set_tail(5, 7, 9)
        matmul.iterate_all(t.c)

    a, b, expected = whole(32, 32), whole(32, 32), np.ones((32, 40))
    expected[:5, :7] = product(a[:5, :9], b[:9, :7])
    c = launch(body, (32, 32, 32), a, b, np.ones((32, 40), FLOAT))
    np.testing.assert_array_equal(c, expected)


@pytest.mark.parametrize("atomic, combine", [(1, np.add), (2, np.maximum), (3, np.minimum)])
def test_atomics_across_cores(chip, launch, atomic, combine):
    a, b, c = whole(32, 16), whole(16, 32), whole(32, 32, dtype=FLOAT)
    expected = combine(combine(c, product(a, b)), product(a, b))
    launch(lambda matmul, t: matmul.iterate_all(t.c, atomic), (32, 32, 16), a, b, c, blocks=2)
    np.testing.assert_array_equal(c, expected)
    assert chip.codes == []


def test_two_cores_that_write_the_same_result_get_a_warning(run, launch):
    launch(all_at_once, (16,) * 3, whole(16, 16), whole(16, 16), np.zeros(256, FLOAT), blocks=2)
    assert [(found.code, found.severity) for found in run.findings] == [("race", "warning")]


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
@pytest.mark.parametrize("first_n", [0, 1])
def test_blocks_into_ub_on_both_vector_cores_in_waves(asc, device, launch, arch, seed, first_n):
    run = device(arch=arch, seed=seed)
    blocks = 2 if seed else run.machine.product.cube_cores + 1

    def body(matmul, t):
        queue = asc.TQue(asc.TPosition.VECOUT, 1)
        t.pipe.init_buffer(queue, 1, 512 * 4)
        for count in matmul.iterate():
            block = queue.alloc_tensor(asc.float32)
            matmul.get_tensor_c(block, en_sequential_write=True)
            queue.enque(block)
            asc.data_copy(
                t.c[(asc.get_block_idx() * 4 + count) * 512], queue.deque(asc.float32), 512
            )
            queue.free_tensor(block)

    a, b, c = whole(64, 16), whole(16, 32), np.zeros((2 * blocks, 2, 2, 32, 16), FLOAT)
    options = {"blocks": blocks, "everywhere": True, "tiling": {"iterate_order": first_n}}
    launch(body, (64, 32, 16), a, b, c, **options)
    axes = (0, 2, 1, 3) if first_n else (2, 0, 1, 3)
    assert (c == product(a, b).reshape(2, 32, 2, 16).transpose(axes)).all()
    assert run.findings == []
    assert all(memory.space is not Space.GM for memory in run.machine.memories.values())


@pytest.mark.parametrize("from_ub", [False, True])
def test_partial_sums(asc, chip, launch, from_ub):
    def body(matmul, t):
        matmul.set_tail(tail_k=16)
        for step in range(3):
            b = t.b[step * 256]
            if from_ub:
                order(asc, "MTE3_MTE2")
                asc.data_copy(b := local(asc, asc.half, 256), t.b[step * 256], 256)
                order(asc, "MTE2_V")
            matmul.set_tensor_a(t.a[step * 16])
            matmul.set_tensor_b(b)
            for _ in matmul.iterate(en_partial_sum=step > 0):
                if step == 2:
                    matmul.get_tensor_c(t.c)

    a, b = whole(32, 48), whole(48, 16)
    c = launch(body, (32, 16, 48), a, b, np.zeros((32, 16), FLOAT), alone=False)
    np.testing.assert_array_equal(c, product(a, b))
    assert chip.findings == []


def test_asynchronous_blocks_come_in_order(run, launch):
    def body(matmul, t):
        for count in list(matmul.iterate(sync=False)):
            matmul.get_tensor_c(t.c[count * 512], en_sequential_write=True, sync=False)

    a, b = whole(96, 16), whole(16, 16)
    c = launch(body, (96, 16, 16), a, b, np.zeros((96, 16), FLOAT))
    np.testing.assert_array_equal(c, product(a, b))


@pytest.mark.parametrize("waits", [False, True])
def test_reading_c_needs_the_wait(asc, chip, launch, waits):
    def body(matmul, t):
        matmul.iterate_all(t.c, sync=False, wait_iterate_all=waits)
        if waits:
            matmul.wait_iterate_all()
        asc.data_copy(local(asc, asc.float32, 256), t.c, 256)

    launch(body, (16,) * 3, whole(16, 16), whole(16, 16), np.zeros(256, FLOAT))
    assert chip.codes == ([] if waits else ["race"])


def test_waiting_for_what_was_never_asked_hangs(run, launch):
    with pytest.raises(LaunchEnded):
        arrays = whole(16, 16), whole(16, 16), np.zeros(256, FLOAT)
        launch(lambda matmul, t: matmul.wait_iterate_all(), (16,) * 3, *arrays)
    assert run.codes == ["deadlock"]


@pytest.mark.parametrize("flags", [False, True])
def test_on_the_cube_core_a_result_needs_a_flag_to_become_an_input(asc, chip, launch, flags):
    def body(matmul, t):
        matmul.iterate_all(t.extra)
        if flags:
            order(asc, "FIX_MTE2")
        matmul.set_tensor_a(t.extra)
        matmul.iterate_all(t.c)

    a, b, c = whole(16, 16), whole(16, 16), np.zeros((16, 16), HALF)
    launch(body, (16,) * 3, a, b, c, np.zeros_like(c), alone=True)
    assert chip.codes == ([] if flags else ["race"])
    assert not flags or (c == product(product(a, b), b).astype(HALF)).all()


@pytest.mark.parametrize("written", [128, 256])
def test_an_input_in_ub_must_be_written(asc, run, launch, written):
    def body(matmul, t):
        asc.duplicate(a := local(asc, asc.half, 256), 2.0, written)
        matmul.set_tensor_a(a)
        matmul.iterate_all(t.c)

    b = whole(16, 16)
    c = launch(body, (16,) * 3, b, b.copy(), np.zeros((16, 16), FLOAT))
    assert run.codes == ([] if written == 256 else ["uninit-read"])
    assert (c[:8] == 2 * b.sum(axis=0)).all()


def test_a_short_input_is_out_of_bounds(run, launch):
    launch(all_at_once, (16,) * 3, whole(15, 16), whole(16, 16), np.zeros(256, FLOAT))
    assert run.codes == ["out-of-bounds"]


def test_both_kinds_of_core_as_masters(asc, chip, launch):
    a, b, config = whole(16, 16), whole(16, 16), asc.adv.MatmulConfig(enable_mix_dual_master=True)

    def body(matmul, t):
        matmul.iterate_all(t.c)
        if asc.ascend_is_aiv():
            asc.data_copy(local(asc, asc.float32, 256), t.c, 256)

    c = launch(body, (16,) * 3, a, b, np.zeros((16, 16), FLOAT), config=config, everywhere=True)
    np.testing.assert_array_equal(c, product(a, b))
    assert chip.findings == []


@pytest.mark.parametrize("layout", ["NORMAL", "BNGS1S2", "BSNGD", "SBNGD"])
def test_batches_with_a_broadcast(asc, run, launch, layout):
    a, b, bias = whole(4, 16, 32), whole(2, 32, 24), whole(4, 1, 24, dtype=FLOAT)
    expected = product(a, b.repeat(2, axis=0)) + bias
    axes = {"a": (1, 16, 2, 2, 32), "b": (1, 32, 2, 1, 24), "c": (1, 16, 2, 2, 24)}
    names = {"a": "b s n g d", "b": "b s n g d", "c": "b s1 n g s2"}
    tiling = {
        f"{matrix}_layout_info_{name}": size
        for matrix in "abc"
        for name, size in zip(names[matrix].split(), axes[matrix], strict=True)
    }
    if layout.endswith("GD"):
        a, b, expected = (x.transpose(1, 0, 2).copy() for x in (a, b, expected))

    def body(matmul, t):
        matmul.set_bias(t.extra)
        matmul.iterate_batch(t.c, 4, 2, False)

    c = np.zeros(expected.shape, FLOAT)
    launch(body, (16, 24, 32), a, b, c, bias, layout=asc.LayoutMode[layout], tiling=tiling)
    np.testing.assert_array_equal(c, expected)
    assert run.findings == []


def test_quantisation(chip, launch):
    a, b = whole(40, 32, dtype=np.int8), whole(32, 48, dtype=np.int8)
    scales = np.arange(1, 49) / 8

    def per_column(matmul, t):
        matmul.set_quant_vector(t.extra)
        block_by_block(matmul, t)

    def into_bytes(matmul, t):
        matmul.set_quant_scalar(int(scale_words([2.0], offset=-3)[0]))
        matmul.iterate_all(t.c)

    c = launch(per_column, (40, 48, 32), a, b, np.zeros((40, 48), HALF), scale_words(scales))
    np.testing.assert_array_equal(c, (product(a, b) * scales).astype(HALF))
    c = launch(into_bytes, (40, 48, 32), a, b, np.zeros((40, 48), np.int8))
    np.testing.assert_array_equal(c, np.clip(product(a, b) * 2 - 3, -128, 127))
    assert chip.findings == []
    launch(all_at_once, (40, 48, 32), a, b, c)
    assert chip.codes == ["bad-argument"]


def test_hf32_drops_low_bits(run, launch):
    def body(matmul, t):
        matmul.set_hf32(True)
        matmul.iterate_all(t.c)

    a, b = np.full((16, 16), 1 + 2**-15, FLOAT), np.eye(16, dtype=FLOAT)
    assert (launch(body, (16,) * 3, a, b, np.zeros_like(a)) == 1).all()
    assert (launch(all_at_once, (16,) * 3, a, b, np.zeros_like(a)) == a).all()


@pytest.mark.parametrize("tiling", [{"base_m": 0}, {"base_m": 512, "base_n": 512}, {"m": -1}])
def test_a_bad_tiling_is_reported(run, launch, tiling):
    c = np.zeros(256, FLOAT)
    launch(block_by_block, (16,) * 3, whole(16, 16), whole(16, 16), c, tiling=tiling)
    assert run.codes == ["bad-argument"]


@pytest.mark.parametrize("is_registered", [True, False])
def test_ub_reaches_l1_on_dav_2201_once_a_matmul_is_registered(asc, gm, run, is_registered):
    run.machine.select("dav-2201")
    seen = []

    @asc.jit
    def kernel(x):
        kind = asc.adv.MatmulType(asc.TPosition.GM, 0, asc.float16)
        if is_registered:
            asc.adv.register_matmul(asc.TPipe(), x, asc.adv.Matmul(kind, kind, kind))
        ub, l1 = local(asc, asc.float16, 64), asc.LocalTensor(asc.float16, asc.TPosition.A1, 0, 64)
        if asc.get_sub_block_idx() == 0:
            asc.duplicate(ub, 3.0, 64)
            asc.data_copy(l1, ub, 64)
            seen.append(l1.buffer.memory)

    kernel[1](whole(64))
    assert [f.code for f in run.machine.findings.all] == ([] if is_registered else ["not-on-arch"])
    if is_registered:
        assert np.frombuffer(seen[0].data[:128], HALF).tolist() == [3] * 64


def test_a_tiling_of_run_time_scalars(asc, run, launch):
    def body(matmul, t):
        sizes = {"m": 16, "n": 16, "k_a": 16, "k_b": 16}
        sizes |= {f"{part}_{axis}": 16 for part in ("single_core", "base") for axis in "mnk"}
        matmul.init(asc.adv.TCubeTiling(**{k: asc.number(v, asc.int32) for k, v in sizes.items()}))
        matmul.set_tensor_a(t.a)
        matmul.set_tensor_b(t.b)
        queue = asc.TQue(asc.TPosition.VECOUT, 1)
        t.pipe.init_buffer(queue, 1, 256 * 4)
        for _ in matmul.iterate():
            block = queue.alloc_tensor(asc.float32)
            matmul.get_tensor_c(block, en_sequential_write=True)
            queue.enque(block)
            asc.data_copy(t.c, queue.deque(asc.float32), 256)

    a, b = whole(16, 16), whole(16, 16)
    c = launch(body, (16, 16, 16), a, b, np.zeros((16, 16), FLOAT), alone=False)
    np.testing.assert_array_equal(c, product(a, b))
