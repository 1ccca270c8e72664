import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from emulator.frontends.pyasc.config import KernelType

SIGNED = 1 << 46


def scale_bits(scale):
    return np.asarray(scale, np.float32).view(np.uint32).astype(np.uint64)


def operands(cube, dtype=np.float16, m=24, n=48):
    a, b = cube.random((m, 32), dtype), cube.random((32, n), dtype, 1)
    return a, b, a.astype(float) @ b.astype(float)


@pytest.mark.parametrize(
    ("mode", "dtype"),
    [("NoQuant", np.float32), ("F322F16", np.float16), ("F322BF16", ml_dtypes.bfloat16)],
)
def test_relu_and_casts_into_a_wider_matrix(asc, cube, mode, dtype):
    a, b, c = operands(cube, n=41)
    out = np.ones((24, 50), dtype)
    params = asc.FixpipeParamsV220(41, 24, 32, 50, asc.QuantModes[mode], relu_en=True)
    cube.product(a, b, lambda l0c, gm: asc.fixpipe(gm, l0c, params), out)
    assert_array_equal(out[:, :41], np.maximum(c, 0).astype(dtype))
    assert (out[:, 41:] == 1).all()
    assert cube.run.codes == []


@pytest.mark.parametrize(
    ("source", "mode", "dtype", "offset"),
    [
        (np.int8, "DEQF16", np.float16, 0),
        (np.int8, "REQ8", np.int8, -5),
        (np.float16, "QF322B8_PRE", np.int8, 3),
        (np.float16, "QF322B8_PRE", np.uint8, 100),
    ],
)
@pytest.mark.parametrize("per_column", [False, True])
def test_quantisation(asc, cube, source, mode, dtype, offset, per_column):
    a, b, c = operands(cube, source)
    scales = np.arange(1, 49) / 16 if per_column else np.full(48, 0.75)
    # The 13 lowest bits of a scale do not count.
    words = scale_bits(scales) | 0x1FFF | (offset & 511) << 37 | SIGNED * (dtype is np.int8)
    out = np.zeros(c.shape, dtype)

    def finish(l0c, gm, words_gm):
        params = asc.FixpipeParamsV220(48, 24, 32, 48, asc.QuantModes["V" * per_column + mode])
        params.deq_scalar = int(words[0])
        asc.fixpipe(gm, l0c, *[cube.in_l1(words_gm)] * per_column, params)

    cube.product(a, b, finish, out, words)
    expected = c * scales
    if dtype is not np.float16:
        expected = np.clip(np.rint(expected) + offset, np.iinfo(dtype).min, np.iinfo(dtype).max)
    assert_array_equal(out, expected.astype(dtype))
    assert cube.run.codes == []


@pytest.mark.parametrize(("dtype", "width"), [(np.float32, 16), (np.float32, 8), (np.int8, 32)])
def test_nz_fractals_split_and_merge(asc, cube, dtype, width):
    a, b, c = operands(cube, m=32)
    out = np.zeros(c.size, dtype)
    pitch = 32 * width if cube.is_newer else width * out.itemsize
    params = asc.FixpipeParamsV220(48, 32, 32, pitch, is_channel_split=width == 8)
    if dtype is np.int8:
        params.quant_pre, params.deq_scalar = (
            asc.QuantModes.QF322B8_PRE,
            int(scale_bits(1)) | SIGNED,
        )
        c = c.clip(-128, 127)
    cube.product(
        a, b, lambda l0c, gm: asc.fixpipe(gm, l0c, params, asc.FixpipeConfig.cfg_nz()), out
    )
    columns = [c[:, first : first + width].ravel() for first in range(0, 48, width)]
    assert_array_equal(out, np.concatenate(columns))
    assert cube.run.codes == []


def test_several_matrices(asc, cube):
    a, b, c = operands(cube, m=16, n=64)
    out = np.zeros((2, 16, 32), np.float32)
    series = {"nd_num": 2, "src_nd_stride": 32 if cube.is_newer else 2, "dst_nd_stride": 512}
    cube.product(a, b, lambda l0c, gm: cube.store(gm, l0c, 16, 32, **series), out)
    assert_array_equal(out, np.split(c, 2, axis=1))


def test_column_major(asc, newer):
    a, b, c = operands(newer)
    out, config = np.zeros((48, 24), np.float32), asc.FixpipeConfig(asc.CO2Layout.COLUMN_MAJOR)
    params = asc.FixpipeParamsArch3510(48, 24, 32, 24, params=asc.Nz2DnParams(1, 0, 0, 1))
    newer.product(a, b, lambda l0c, gm: asc.fixpipe(gm, l0c, params, config), out)
    assert_array_equal(out, c.T)


def test_accumulation_into_gm(asc, cube):
    a, b, c = operands(cube)
    out = np.full(c.shape, 5, np.float32)

    def finish(l0c, gm):
        asc.set_atomic_add(asc.float32)
        cube.store(gm, l0c, 24, 48)
        cube.store(gm, l0c, 24, 48)
        asc.set_atomic_none()

    cube.product(a, b, finish, out)
    assert_array_equal(out, 5 + 2 * c)
    assert cube.run.codes == []


def test_only_dav_2201_accumulates_from_l1(asc, cube):
    x, out = np.arange(16, dtype=np.int32), np.full(16, 7, np.int32)

    def body(x_gm, out_gm):
        l1 = cube.in_l1(x_gm)
        asc.set_atomic_add(asc.int32)
        asc.data_copy(out_gm, l1, 16)
        asc.set_atomic_none()

    cube.launch(body, x, out)
    assert cube.run.codes == (["not-on-arch"] if cube.is_newer else [])
    assert_array_equal(out, 7 if cube.is_newer else x + 7)


@pytest.mark.parametrize("is_bare", [True, False])
def test_scales_come_from_the_fixpipe_buffer(asc, cube, is_bare):
    a, b, c = operands(cube, np.int8)
    scales, out = np.arange(48) / 8, np.zeros(c.shape, np.float16)

    def finish(l0c, gm, words_gm):
        buffer = asc.LocalTensor(asc.uint64, asc.TPosition.C2PIPE2GM, 128, 48)
        length = asc.DataCopyParams(1, 48 * 8 // 128, 0, 0) if is_bare else 48
        asc.data_copy(buffer, cube.in_l1(words_gm), length)
        asc.pipe_barrier(asc.PipeID.PIPE_FIX)
        asc.set_fix_pipe_config(buffer)
        if not is_bare:
            cube.store(gm, l0c, 24, 48, quant_pre=asc.QuantModes.VDEQF16)
            return
        asc.set_fixpipe_nz2nd_flag(1, 0, 0)
        params = asc.DataCopyCO12DstParams(48, 24, 48, 32, asc.QuantModes.VDEQF16, nz2nd_en=True)
        asc.data_copy(gm, l0c, intri_params=params)

    cube.product(a, b, finish, out, scale_bits(scales))
    assert_array_equal(out, (c * scales).astype(np.float16))
    assert cube.run.codes == []


@pytest.mark.parametrize("axis", [0, 1])
def test_two_vector_cores_each_receive_half(asc, newer, axis):
    a, b, c = operands(newer, m=32, n=64)
    halves = np.array(np.split(c, 2, axis))
    out = np.zeros(halves.shape, np.float32)

    def body(a_gm, b_gm, out_gm):
        ub = asc.LocalTensor(asc.float32, asc.TPosition.VECIN, 0, 1024)
        if asc.ascend_is_aic():
            l0c, params = newer.local("CO1", asc.float32), asc.MmadParams(32, 64, 32)
            asc.mmad(l0c, newer.in_l0("A2", a_gm), newer.in_l0("B2", b_gm), params)
            newer.settle()
            params = asc.FixpipeParamsArch3510(64, 32, 32, halves.shape[2], dual_dst_ctl=axis + 1)
            asc.fixpipe(ub, l0c, params)
            asc.cross_core_set_flag(0, 2, asc.PipeID.PIPE_FIX)
        else:
            asc.cross_core_wait_flag(0, 2, asc.PipeID.PIPE_MTE3)
            asc.data_copy(out_gm[asc.get_sub_block_idx() * 1024], ub, 1024)

    newer.launch(body, newer.as_left(a), newer.as_right(b), out, kernel_type=KernelType.MIX_AIC_1_2)
    assert_array_equal(out, halves)
    assert newer.run.codes == []


def test_a_cast_without_its_mode_is_refused_with_advice(asc, newer):
    a, b, _ = operands(newer)
    newer.multiply(a, b, np.float16)
    [finding] = newer.run.findings
    assert (finding.code, finding.help) == ("bad-argument", "use F322F16")


def test_the_c_api_from_end_to_end(asc, cube):
    a, b, c = operands(cube, m=16, n=16)
    out, api = np.zeros(c.shape, np.float32), asc.c_api

    def body(a_gm, bt_gm, out_gm):
        l0a, l0b, l0c = api.ca(asc.half, 512), api.cb(asc.half, 512), api.cc(asc.float32, 256)
        for gm, l0, load in (a_gm, l0a, api.asc_copy_l12l0a), (bt_gm, l0b, api.asc_copy_l12l0b):
            l1 = api.cbuf(asc.half, 512)
            if cube.is_newer:
                api.asc_set_gm2l1_nz_para(1 | 1 << 16 | 16 << 32)
                api.asc_copy_gm2l1_nd2nz_sync(l1, gm, 64, 0, 16, 32, 0, smallc0_en=False)
                load(l0, l1, 0, 0, 1, 2, 1, 1)
            else:
                api.asc_copy_gm2l1_nd2nz_sync(l1, gm, 1, 16, 32, 0, 32, 16, 1, 0)
                load(l0, l1, 0, 2, 1, 0)
        api.asc_sync()
        api.asc_mmad_sync(l0c, l0a, l0b, 16, 32, 16, 0, False, False, True)
        api.asc_set_l0c2gm_nz2nd(1, 0, 0)
        modes = [0] * 6 + [True] + [0] * 8 if cube.is_newer else [0] * 4 + [True]
        api.asc_copy_l0c2gm(out_gm, l0c, 16, 16, 16, 16, *modes)

    cube.launch(body, a, b.T.copy(), out)
    assert_array_equal(out, c)
    assert cube.run.codes == []


def test_data_copy_counts_an_nz_stride_in_blocks_on_both(asc, cube):
    a, b, c = operands(cube, m=32)
    out, params = np.zeros(c.size, np.float32), asc.DataCopyCO12DstParams(48, 32, 64, 32)
    cube.product(a, b, lambda l0c, gm: asc.data_copy(gm, l0c, params), out)
    assert_array_equal(out, cube.nz(c, 16))


def test_a_bare_copy_finds_the_registers_that_a_fixpipe_left(asc, cube):
    a, b, mode = (
        np.ones((16, 16), np.float16),
        np.ones((16, 16), np.float16),
        asc.QuantModes.QF322B8_PRE,
    )
    first, second = np.zeros((2, 16, 16), np.int8)

    def finish(l0c, one, other):
        asc.set_fix_pipe_pre_quant_flag(SIGNED | int(scale_bits(1)))
        cube.store(one, l0c, 16, 16, quant_pre=mode, deq_scalar=SIGNED | int(scale_bits(3)))
        asc.data_copy(other, l0c, asc.DataCopyCO12DstParams(16, 16, 16, 16, mode, nz2nd_en=True))

    cube.product(a, b, finish, first, second)
    assert (second == 48).all()


@pytest.mark.parametrize(
    ("mode", "layout", "barrier", "codes"),
    [
        ("F322F16", "NZ", True, []),
        ("F322F16", "NZ", False, ["race"]),
        ("F322F16", "ROW_MAJOR", True, ["bad-argument"]),
        ("NoQuant", "NZ", True, ["bad-argument"]),
    ],
)
def test_into_the_l1_of_dav_2201(asc, older, mode, layout, barrier, codes):
    def finish(l0c):
        l1 = older.local("A1", asc.float32 if mode == "NoQuant" else asc.half, 8192)
        for relu in (False, True):
            params = asc.FixpipeParamsV220(16, 16, 16, 16, asc.QuantModes[mode], relu_en=relu)
            asc.fixpipe(l1, l0c, params, asc.FixpipeConfig(asc.CO2Layout[layout]))
            if barrier:
                asc.pipe_barrier(asc.PipeID.PIPE_FIX)

    older.product(*operands(older, m=16, n=16)[:2], finish)
    assert older.run.codes == codes


@pytest.mark.parametrize(
    ("source", "dtype"),
    [
        (np.float16, np.float32),
        (np.float16, np.float16),
        (np.int8, np.int32),
        (np.int8, np.float16),
    ],
)
def test_the_mode_that_the_help_names_keeps_the_values(asc, cube, source, dtype):
    a, b, c = operands(cube, source)
    out = np.zeros(c.shape, dtype)

    def drained(**how):
        cube.product(a, b, lambda l0c, gm: cube.store(gm, l0c, *c.shape, **how), out)

    drained(quant_pre=asc.QuantModes.F322BF16)
    mode, *words = cube.run.findings[0].help.replace(",", "").split()[1:]
    drained(quant_pre=asc.QuantModes[mode], deq_scalar=int(words[-3], 16) if words else 0)
    assert_array_equal(out, c.astype(dtype))
