import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from emulator.isa.cube.mmad import Mmad
from emulator.machine.dtypes import dtype_named
from emulator.machine.instruction import Operation


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.int8])
@pytest.mark.parametrize(("m", "k", "n"), [(32, 64, 48), (30, 70, 40), (2, 1, 1)])
def test_product(cube, dtype, m, k, n):
    a, b = cube.random((m, k), dtype), cube.random((k, n), dtype, 1)
    got = cube.multiply(a, b, np.int32 if dtype is np.int8 else np.float32)
    assert_array_equal(got, a.astype(float) @ b.astype(float))
    assert cube.run.codes == []


def test_halves_are_summed_in_float32(cube):
    random = np.random.default_rng(2)
    a, b = (random.normal(size=shape).astype(np.float16) for shape in ((16, 512), (512, 16)))
    assert_allclose(cube.multiply(a, b), a.astype(float) @ b.astype(float), atol=1e-4)


@pytest.mark.parametrize("named", [False, True])
def test_bias_then_accumulation(asc, cube, named):
    a, b = cube.random((20, 32), np.float16), cube.random((32, 32), np.float16, 1)
    bias, out = cube.random(32, np.float16, 2), np.zeros((20, 32), np.float32)

    def body(a_gm, b_gm, bias_gm, out_gm):
        left, right = cube.in_l0("A2", a_gm), cube.in_l0("B2", b_gm)
        table, l0c = cube.local("C2", asc.float32), cube.local("CO1", asc.float32)
        asc.data_copy(table, cube.in_l1(bias_gm), asc.DataCopyParams(1, 1 + cube.is_newer))
        cube.settle()
        params = asc.MmadParams(20, 32, 32, cmatrix_init_val=False, cmatrix_source=not named)
        asc.mmad(l0c, left, right, *[table] * named, params)
        asc.pipe_barrier(asc.PipeID.PIPE_M)
        asc.mmad(l0c, left, right, params=asc.MmadParams(20, 32, 32, cmatrix_init_val=False))
        cube.settle()
        cube.store(out_gm, l0c, 20, 32)

    cube.launch(body, cube.as_left(a), cube.as_right(b), bias, out)
    assert_array_equal(out, 2 * a.astype(float) @ b.astype(float) + bias)
    assert cube.run.codes == []


def test_a_single_row_is_read_as_a_plain_vector(asc, cube):
    a, b = cube.random(256, np.float16), cube.random((256, 50), np.float16, 1)
    out = np.zeros(50, np.float32)

    def body(a_gm, b_gm, out_gm):
        l0c = cube.local("CO1", asc.float32)
        asc.mmad(l0c, cube.in_l0("A2", a_gm), cube.in_l0("B2", b_gm), asc.MmadParams(1, 50, 256))
        cube.settle()
        cube.store(out_gm, l0c, 1, 50)

    cube.launch(body, a, cube.as_right(b), out)
    assert_array_equal(out, a.astype(float) @ b.astype(float))
    assert cube.run.codes == []


def test_overflow_saturates_only_if_ctrl_says_so(asc, cube):
    a = np.full((2, 2), 3e38, np.float32)
    assert np.isposinf(cube.multiply(a, a)).all()
    saturated = cube.multiply(a, a, before=lambda: asc.set_ctrl_spr(48, 48, 0))
    assert (saturated == np.finfo(np.float32).max).all()
    cube.multiply(np.ones_like(a), np.ones_like(a))
    assert cube.run.codes == []
    cube.multiply(a, a)
    assert cube.run.codes == ["state-inherited"]


@pytest.mark.parametrize(("ties_away", "steps"), [(False, [0, 2, 1]), (True, [1, 2, 1])])
def test_hf32_rounds_the_operands(asc, newer, ties_away, steps):
    def enable():
        asc.set_hf32_mode(True)
        asc.set_hf32_trans_mode(ties_away)

    a = (1 + np.array([[0.5], [1.5], [0.75]]) / 1024).astype(np.float32)
    got = newer.multiply(a, np.ones((1, 1), np.float32), before=enable)
    assert_array_equal(got.ravel(), 1 + np.array(steps) / 1024)


def test_int4(asc, older):
    a, b = (
        older.random((16, 64), np.int8).clip(-8, 7),
        older.random((16, 64), np.int8, 1).clip(-8, 7),
    )
    out = np.zeros((16, 16), np.int32)

    def body(a_gm, b_gm, out_gm):
        l0c, operands = older.local("CO1", asc.int32), map(older.in_l0, ("A2", "B2"), (a_gm, b_gm))
        asc.c_api.asc_mmad_s4_sync(l0c, *operands, 16, 64, 16, 0, False, False, True)
        older.store(out_gm, l0c, 16, 16)

    older.launch(body, *(x[:, ::2] & 15 | x[:, 1::2] << 4 for x in (a, b)), out)
    assert_array_equal(out, a.astype(int) @ b.T)


def test_a_result_type_that_the_cube_lacks_is_refused(asc, newer):
    def body():
        operands = (newer.local(position, asc.half) for position in ("CO1", "A2", "B2"))
        asc.mmad(*operands, asc.MmadParams(16, 16, 16))

    newer.launch(body)
    assert newer.run.codes == ["bad-argument"]


@pytest.mark.parametrize("start", ["zero", "result", "bias"])
def test_marks_spread_as_the_lineage_says(start):
    op, random = Mmad("float16", "float16", 20, 30, 21, "ZZ", start, 64), np.random.default_rng(0)
    marks = {r: (random.random(r.layout.count) < 0.02) * (i + 1) for i, r in enumerate(op.reads)}
    spread = op.spread(op.writes[0], marks)
    assert 0 < np.count_nonzero(spread) < spread.size
    assert_array_equal(spread, Operation.spread(op, op.writes[0], marks))


@pytest.mark.parametrize("seed", [None, 1, 2])
@pytest.mark.parametrize(
    ("mmad_flag", "fixpipe_flag", "codes"),
    [(3, 3, []), (2, 3, ["deadlock"]), (3, 2, ["deadlock"]), (1, 0, ["bad-argument"])],
)
def test_unit_flags_order_the_two_pipes(asc, device, newer, seed, mmad_flag, fixpipe_flag, codes):
    newer.run = device(seed=seed)
    a, b = newer.random((32, 16), np.float16), newer.random((16, 32), np.float16, 1)
    out = np.zeros((3, 32, 32), np.float32)

    def body(a_gm, b_gm, out_gm):
        operands = newer.local("CO1", asc.float32), newer.in_l0("A2", a_gm), newer.in_l0("B2", b_gm)
        for tile in range(3):
            params = asc.MmadParams(32, 32, 16, unit_flag=mmad_flag, cmatrix_init_val=tile == 0)
            asc.mmad(*operands, params)
            if fixpipe_flag:
                newer.store(out_gm[tile * 1024], operands[0], 32, 32, unit_flag=fixpipe_flag)

    newer.launch(body, newer.as_left(a), newer.as_right(b), out)
    assert newer.run.codes == codes
    if not codes:
        assert_array_equal(out, np.multiply.outer([1, 2, 3], a.astype(float) @ b))


@pytest.mark.parametrize(("with_vector_work", "cores"), [(False, 1), (True, 3)])
def test_a_kernel_gets_the_cores_that_its_calls_need(asc, run, with_vector_work, cores):
    seen = []

    @asc.jit
    def cube_only():
        seen.append(asc.ascend_is_aic())
        if not seen:
            asc.mmad(max(1, 2))

    @asc.jit
    def mixed():
        cube_only()
        if not seen:
            asc.add()

    (mixed if with_vector_work else cube_only)[1]()
    assert (len(seen), sum(map(bool, seen))) == (cores, 1)


def test_a_sparse_b_keeps_two_of_every_four(asc, older):
    random = np.random.default_rng(3)
    a, kept = older.random((16, 128), np.int8), older.random((32, 32, 2), np.int8, 1)
    places = np.sort(random.random((32, 32, 4)).argsort()[..., :2])
    b = np.zeros((32, 32, 4), int)
    np.put_along_axis(b, places, kept, axis=2)
    codes = (places - [0, 1]).reshape(32, 16, 4)
    indices = (codes * [1, 4, 16, 64]).sum(axis=2).astype(np.uint8)
    out = np.zeros((16, 32), np.int32)

    def body(a_gm, b_gm, indices_gm, out_gm):
        left, right = older.in_l0("A2", a_gm), older.local("B2", asc.int8, 1024)
        sources = older.in_l1(b_gm), older.in_l1(indices_gm, 4096)
        asc.load_data_with_sparse(right, *sources, asc.LoadData2DParams(0, 4))
        older.settle()
        l0c = older.local("CO1", asc.int32)
        asc.mmad_with_sparse(l0c, left, right, asc.MmadParams(16, 32, 128))
        older.settle()
        older.store(out_gm, l0c, 16, 32)

    older.launch(body, older.as_left(a), older.nz(kept.reshape(32, 64)), older.nz(indices, 8), out)
    assert_array_equal(out, a @ b.reshape(32, 128).T)
    assert older.run.codes == []


def test_hifloat8_codes_are_decoded(asc, newer):
    values = {0x01: 2.0**-22, 0x08: 1, 0x0C: 1.5, 0x10: 2, 0x18: 0.5, 0x6E: 2.0**15, 0x90: -2}
    a, one = np.array([[*values]], np.uint8).T, np.full((1, 1), 0x08, np.uint8)
    out = np.zeros((len(a), 1), np.float32)

    def body(a_gm, b_gm, out_gm):
        l0c, left = newer.local("CO1", asc.float32), newer.in_l0("A2", a_gm)
        params = asc.MmadParams(len(a), 1, 1)
        operands = (
            each.reinterpret_cast(dtype_named("hifloat8"))
            for each in (left, newer.in_l0("B2", b_gm))
        )
        asc.mmad(l0c, *operands, params)
        newer.settle()
        newer.store(out_gm, l0c, *out.shape)

    newer.launch(body, newer.as_left(a), newer.as_right(one), out)
    assert out.ravel().tolist() == [*values.values()]


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn])
def test_mx_scales_apply_to_32_elements_each(asc, newer, dtype):
    matrices = newer.random((2, 32, 128), dtype)
    powers = newer.random((2, 32, 4), int, 1) // 4
    stored, kind = matrices, dtype_named("float8_e4m3fn")
    if dtype is ml_dtypes.float4_e2m1fn:
        codes, kind = matrices.view(np.uint8), dtype_named("e2m1")
        stored = codes[..., ::2] | codes[..., 1::2] << 4
    scales = [newer.tiles((each + 127).astype(np.uint8), 2).ravel() for each in powers]
    out = np.zeros((32, 32), np.float32)

    def body(a_gm, a_scales, b_gm, b_scales, out_gm):
        operands = [newer.local(position, a_gm.dtype, 2048) for position in ("A2", "B2")]
        whole = asc.LoadData2DParamsV2(0, 0, 2, stored.shape[2] // 32, 2, 2)
        for l0, gm, scales_gm in zip(operands, (a_gm, b_gm), (a_scales, b_scales), strict=True):
            sources = newer.in_l1(gm), newer.in_l1(scales_gm, 8192)
            asc.load_data_mx(l0, *sources, whole, asc.LoadData2DMxParams(0, 0, 2, 2, 2, 2))
            newer.settle()
        l0c = newer.local("CO1", asc.float32)
        typed = (each.reinterpret_cast(kind) for each in operands)
        asc.mmad_mx(l0c, *typed, asc.MmadParams(32, 32, 128))
        newer.settle()
        newer.store(out_gm, l0c, 32, 32)

    newer.launch(body, newer.nz(stored[0]), scales[0], newer.nz(stored[1]), scales[1], out)
    a, b = matrices.astype(float) * 2.0 ** powers.repeat(32, axis=2)
    assert_array_equal(out, a @ b.T)
    assert newer.run.codes == []


@pytest.mark.parametrize(("offset", "codes"), [(1024, []), (64, ["misaligned"])])
def test_a_result_starts_on_a_whole_fractal(asc, cube, offset, codes):
    def body(gm):
        left, right = cube.in_l0("A2", gm), cube.in_l0("B2", gm)
        asc.mmad(cube.local("CO1", asc.float32, offset), left, right, asc.MmadParams(16, 16, 16))

    cube.launch(body, np.ones(256, np.float16))
    assert cube.run.codes == codes


@pytest.mark.parametrize(("blocks", "codes"), [(4, []), (3, ["bad-argument"])])
def test_a_bias_of_floats_comes_in_pairs_of_blocks(asc, newer, blocks, codes):
    def body(gm):
        table = newer.local("C2", asc.float32)
        asc.data_copy(table, newer.in_l1(gm), asc.DataCopyParams(1, blocks, 0, 0))

    newer.launch(body, np.ones(32, np.float32))
    assert newer.run.codes == codes
