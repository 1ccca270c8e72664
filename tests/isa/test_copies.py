"""Copies between GM and UB, against NumPy and the numbers on the vendor's pages."""

from functools import partial

import numpy as np
import pytest

from emulator.machine.dtypes import dtype_named

ARCHS = ("dav-2201", "dav-3510")
UNTOUCHED = 99


def through_ub(asc, source, length, copy, inward):
    @asc.jit
    def kernel(x, out):
        x_gm, out_gm = asc.GlobalTensor(), asc.GlobalTensor()
        x_gm.set_global_buffer(x)
        out_gm.set_global_buffer(out)
        first = out_gm if inward else x_gm
        ub = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, first.size)
        asc.data_copy(ub, first, first.size)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        if inward:
            copy(ub, x_gm)
            asc.pipe_barrier(asc.PipeID.PIPE_ALL)
            asc.data_copy(out_gm, ub, length)
        else:
            copy(out_gm, ub)

    out = np.full(length, UNTOUCHED, source.dtype)
    kernel[1](source, out)
    return out


@pytest.fixture
def into_ub(asc):
    """What `copy(ub, gm)` leaves in `length` elements of UB that held UNTOUCHED."""
    return partial(through_ub, asc, inward=True)


@pytest.fixture
def out_of_ub(asc):
    """What `copy(gm, ub)` leaves in `length` elements of GM that held UNTOUCHED."""
    return partial(through_ub, asc, inward=False)


def ramp(length, dtype=np.int16):
    return (np.arange(length) + 100).astype(dtype)


def laid_out(length, dtype, pieces):
    """An array of UNTOUCHED with each piece written at its index."""
    expected = np.full(length, UNTOUCHED, dtype)
    for start, values in pieces.items():
        expected[start : start + len(values)] = values
    return expected


@pytest.mark.parametrize("keyword", ["repeat_params", "intri_params"])
@pytest.mark.parametrize("dtype", [np.int8, np.float16, np.float32, np.int64])
def test_gaps_count_blocks(asc, run, into_ub, out_of_ub, dtype, keyword):
    block = 32 // np.dtype(dtype).itemsize
    x = ramp(7 * block, dtype)
    expected = laid_out(8 * block, dtype, {0: x[: 3 * block], 5 * block: x[4 * block :]})
    for direction in (into_ub, out_of_ub):
        how = {keyword: asc.DataCopyParams(2, 3, 1, 2)}
        got = direction(x, 8 * block, lambda dst, src, how=how: asc.data_copy(dst, src, **how))
        np.testing.assert_array_equal(got, expected)
    assert run.codes == []


def test_a_count_is_rounded_down(asc, run, into_ub):
    x = ramp(32)
    got = into_ub(x, 32, lambda ub, gm: asc.data_copy(ub, gm, count=20))
    np.testing.assert_array_equal(got, laid_out(32, x.dtype, {0: x[:16]}))
    assert run.codes == ["short-copy"]


@pytest.mark.parametrize("arch", ARCHS)
def test_a_ragged_row_is_filled_with_its_first_element(asc, device, into_ub, arch):
    run, x = device(arch=arch), np.arange(95, dtype=np.uint8)
    how = asc.DataCopyExtParams(2, 47, 1, 1), asc.DataCopyPadExtParams(asc.uint8)
    got = into_ub(x, 160, lambda ub, gm: asc.data_copy_pad(ub, gm, *how))
    rows = {0: [*x[:47], *[x[0]] * 17], 96: [*x[48:], *[x[48]] * 17]}
    np.testing.assert_array_equal(got, laid_out(160, x.dtype, rows))
    assert run.codes == []


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("through_register", [False, True])
def test_padding_surrounds_each_row(asc, device, into_ub, arch, through_register):
    run, x = device(arch=arch), ramp(15, np.float32)

    def copy(ub, gm):
        pad = asc.DataCopyPadExtParams(asc.float32, not through_register, 2, 3, -1.5)
        if through_register:
            asc.set_pad_value(-1.5)
        asc.data_copy_pad(ub, gm, asc.DataCopyExtParams(3, 20), pad_params=pad)

    expected = np.pad(x.reshape(3, 5), ((0, 0), (2, 9)), constant_values=-1.5)
    np.testing.assert_array_equal(into_ub(x, 48, copy), expected.ravel())
    assert run.codes == []


def test_a_negative_gap_repeats_a_row_only_on_dav_3510(asc, device, into_ub):
    x = ramp(16)
    how = asc.DataCopyExtParams(3, 32, -32), asc.DataCopyPadExtParams(asc.int16)
    got = into_ub(x, 48, lambda ub, gm: asc.data_copy_pad(ub, gm, *how))
    np.testing.assert_array_equal(got, np.tile(x, 3))
    older = device(arch="dav-2201")
    into_ub(x, 48, lambda ub, gm: asc.data_copy_pad(ub, gm, *how))
    assert older.codes == ["bad-argument"]


def test_a_padded_store_writes_only_its_bytes(asc, run, out_of_ub):
    x = np.arange(160, dtype=np.uint8)
    how = asc.DataCopyExtParams(2, 47, 1, 1)
    got = out_of_ub(x, 100, lambda gm, ub: asc.data_copy_pad(gm, ub, how))
    np.testing.assert_array_equal(got, laid_out(100, x.dtype, {0: x[:47], 48: x[96:143]}))
    assert run.codes == []


def test_compact_rows_are_padded_once(asc, run, into_ub):
    x = ramp(72)
    how = asc.DataCopyExtParams(3, 48), asc.DataCopyPadExtParams(asc.int16, True, 0, 8, 7)
    got = into_ub(x, 96, lambda ub, gm: asc.data_copy_pad(ub, gm, *how, asc.PaddingMode.Compact))
    np.testing.assert_array_equal(got, laid_out(96, x.dtype, {0: x, 72: [7] * 8}))
    assert run.codes == []


def test_loop_registers_repeat_a_copy(asc, run, into_ub):
    x = ramp(384, np.int8)

    def copy(ub, gm):
        inward = asc.DataCopyMVType.OUT_TO_UB
        asc.set_loop_mode_para(asc.LoopModeParams(2, 2, 96, 128, 192, 288), inward)
        how = asc.DataCopyExtParams(2, 48), asc.DataCopyPadExtParams(asc.int8)
        asc.data_copy_pad(ub, gm, *how, mode=asc.PaddingMode.Compact)
        asc.reset_loop_mode_para(inward)

    pieces = dict(zip((0, 128, 288, 416), x.reshape(4, 96), strict=True))
    np.testing.assert_array_equal(into_ub(x, 512, copy), laid_out(512, x.dtype, pieces))
    assert run.codes == []


@pytest.mark.parametrize("rows", [32, 300])
def test_nd_to_nz_as_on_the_vendors_page(asc, run, into_ub, rows):
    x = ramp(rows * 32)
    how = asc.Nd2NzParams(1, rows, 32, 0, 32, rows, 1, 0)
    got = into_ub(x, x.size, lambda ub, gm: asc.data_copy(ub, gm, how))
    np.testing.assert_array_equal(got, x.reshape(rows, 2, 16).swapaxes(0, 1).ravel())
    assert run.findings == []


def test_nd_to_nz_into_ub_follows_the_library_and_not_its_page(asc, run, into_ub):
    """One matrix, a matrix stride in, with its rows packed and no zeros."""
    x = ramp(216)
    how = asc.Nd2NzParams(2, 2, 24, 144, 48, 11, 2, 96)
    pieces = {}
    for row in range(2):
        start, to = 144 + row * 48, 96 + row * 16
        pieces[to] = x[start : start + 16]
        pieces[to + 176] = [*x[start + 16 : start + 24], *[x[start + 16]] * 8]
    got = into_ub(x, 320, lambda ub, gm: asc.data_copy(ub, gm, how))
    np.testing.assert_array_equal(got, laid_out(320, x.dtype, pieces))
    assert [finding.code for finding in run.findings] == ["assumption"]


def test_dav_2201_cuts_floats_into_columns_of_16(asc, device, into_ub):
    run, x = device(arch="dav-2201"), ramp(4 * 32, np.float32)
    how = asc.Nd2NzParams(1, 4, 32, 0, 32, 8, 2, 0)
    got = into_ub(x, x.size, lambda ub, gm: asc.data_copy(ub, gm, how))
    np.testing.assert_array_equal(got, x.reshape(4, 2, 16).swapaxes(0, 1).ravel())
    assert [finding.code for finding in run.findings] == ["assumption"]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_nz_to_nd(asc, run, out_of_ub, dtype):
    matrix = ramp(4 * 32, dtype).reshape(4, 32)
    nz = np.concatenate([matrix[:, :16].ravel(), matrix[:, 16:].ravel()])
    how = asc.Nz2NdParamsFull(1, 4, 32, 1, 4, 32, 1)
    got = out_of_ub(nz, 128, lambda gm, ub: asc.data_copy(gm, ub, how))
    np.testing.assert_array_equal(got, matrix.ravel())
    assert run.codes == []


@pytest.mark.parametrize("flat", [False, True])
def test_slices_as_on_the_vendors_page(asc, run, into_ub, flat):
    x = ramp(3 * 87, np.float32).reshape(3, 87)
    source = [asc.SliceInfo(16, 70, 7, 3, 87), asc.SliceInfo(0, 2, 1, 1, 3)]
    target = [asc.SliceInfo(0, 47, 0, 3, 48), asc.SliceInfo(0, 1, 0, 1, 2)]
    if flat:
        target = [asc.SliceInfo(0, 95, 0, 3, 96), asc.SliceInfo(0, 0, 0, 1, 1)]
    got = into_ub(x, 96, lambda ub, gm: asc.data_copy(ub, gm, target, source, 2))
    np.testing.assert_array_equal(got, np.hstack([x[::2, 16:40], x[::2, 47:71]]).ravel())
    assert run.codes == []


def test_a_strided_copy_accumulates(asc, run, out_of_ub):
    x = ramp(16, np.float32)

    def copy(gm, ub):
        asc.set_atomic_add(asc.float32)
        asc.data_copy_pad(gm, ub, asc.DataCopyExtParams(2, 12, 0, 4))
        asc.set_atomic_none()

    sums = {0: x[:3] + UNTOUCHED, 4: x[8:11] + UNTOUCHED}
    np.testing.assert_array_equal(out_of_ub(x, 8, copy), laid_out(8, x.dtype, sums))
    assert run.codes == []


@pytest.mark.parametrize(
    "copy",
    [
        lambda asc, ub, gm: asc.data_copy(ub, gm, -16),
        lambda asc, ub, gm: asc.data_copy(ub, gm, 16.0),
        lambda asc, ub, gm: asc.data_copy(ub.reinterpret_cast(asc.half), gm, 16),
        lambda asc, ub, gm: asc.data_copy(ub, gm, asc.DataCopyParams(4096, 1)),
        lambda asc, ub, gm: asc.data_copy(ub, gm, asc.Nz2NdParamsFull(1, 1, 16)),
        lambda asc, ub, gm: asc.data_copy_pad(ub, gm, asc.DataCopyExtParams(1, 32)),
        lambda asc, ub, gm: asc.data_copy_pad(
            ub, gm, asc.DataCopyExtParams(1, 3), asc.DataCopyPadParams()
        ),
        lambda asc, ub, gm: asc.data_copy_pad(
            ub, gm, asc.DataCopyExtParams(1, 2), asc.DataCopyPadParams(False, 17)
        ),
    ],
)
def test_a_bad_argument_moves_nothing(asc, run, into_ub, copy):
    got = into_ub(ramp(32), 32, lambda ub, gm: copy(asc, ub, gm))
    assert (got == UNTOUCHED).all()
    assert run.codes == ["bad-argument"]


@pytest.mark.parametrize(
    ("arch", "name", "numbers"),
    [
        ("dav-2201", "asc_copy_gm2ub", (2, 1, 1, 2)),
        ("dav-3510", "asc_copy_gm2ub_sync", (2, 32, 64, 96)),
        ("dav-2201", "asc_copy_gm2ub_align", (2, 32, 0, 0, 32, 2)),
        ("dav-3510", "asc_copy_gm2ub_align", (2, 32, 0, 0, False, 0, 64, 96)),
        ("dav-2201", "asc_copy_ub2gm", (2, 1, 1, 2)),
        ("dav-3510", "asc_copy_ub2gm", (2, 32, 96, 64)),
        ("dav-2201", "asc_copy_ub2gm_align", (2, 32, 0, 0, 1, 64)),
        ("dav-3510", "asc_copy_ub2gm_align_sync", (2, 32, 0, 96, 64)),
    ],
)
def test_each_architectures_c_form_means_the_same(
    asc, device, into_ub, out_of_ub, arch, name, numbers
):
    run, x = device(arch=arch), ramp(48)
    direction = into_ub if "gm2ub" in name else out_of_ub
    got = direction(x, 64, lambda dst, src: getattr(asc.c_api, name)(dst, src, *numbers))
    np.testing.assert_array_equal(got, laid_out(64, x.dtype, {0: x[:16], 48: x[32:]}))
    assert run.codes == []


def test_the_other_architectures_c_form_is_reported(asc, run, into_ub):
    into_ub(ramp(16), 16, lambda ub, gm: asc.c_api.asc_copy_gm2ub_align(ub, gm, 1, 32, 0, 0, 0, 0))
    assert run.codes == ["not-on-arch"]


def test_the_c_api_pads_with_its_register(asc, run, into_ub):
    x = ramp(5, np.float16)

    def copy(ub, gm):
        asc.c_api.asc_set_copy_pad_val(np.float16(2.5))
        asc.c_api.asc_copy_gm2ub_align(ub, gm, 1, 10, 0, 0, True, 0, 0, 0)

    np.testing.assert_array_equal(into_ub(x, 16, copy), [*x, *[2.5] * 11])
    assert run.codes == []


@pytest.mark.parametrize("nearest", [False, True])
def test_nddma_transposes_and_pads(asc, run, into_ub, nearest):
    x = ramp(15, np.float32).reshape(3, 5)
    loops = asc.NdDmaLoopInfo([5, 1], [1, 8], [3, 5], [1, 2], [4, 1])
    how = asc.NdDmaParams(loops, -1), asc.NdDmaConfig(nearest)
    got = into_ub(x, 64, lambda ub, gm: asc.data_copy(ub, gm, *how))
    mode = {"mode": "edge"} if nearest else {"constant_values": -1}
    np.testing.assert_array_equal(got, np.pad(x.T, ((2, 1), (1, 4)), **mode).ravel())
    assert run.codes == []


def test_nddma_through_the_c_apis_registers(asc, run, into_ub):
    x, api = ramp(15, np.float32).reshape(3, 5), asc.c_api

    def copy(ub, gm):
        api.asc_set_ndim_loop0_stride(1, 1)
        api.asc_set_ndim_loop1_stride(8, 5)
        api.asc_set_ndim_pad_count(api.asc_ndim_pad_count_config(loop1_rp_count=1))
        api.asc_set_ndim_pad_value(2.5)
        api.asc_ndim_copy_gm2ub(ub, gm, 5, 3, 1, 1, 1, 1, 2, True, 0)

    expected = np.pad(x, ((0, 1), (1, 2)), constant_values=2.5)
    np.testing.assert_array_equal(into_ub(x, 32, copy), expected.ravel())
    assert run.codes == []


def test_padding_that_nobody_chose_gets_a_note(asc, run, into_ub):
    how = asc.DataCopyExtParams(1, 20), asc.DataCopyPadExtParams(asc.float32, False, 0, 3)
    into_ub(ramp(5, np.float32), 8, lambda ub, gm: asc.data_copy_pad(ub, gm, *how))
    assert [finding.code for finding in run.findings] == ["assumption"]


@pytest.mark.parametrize("path", ["gm2ub", "ub2gm"])
def test_the_c_apis_loop_registers(asc, run, into_ub, out_of_ub, path):
    def copy(dst, src):
        call = partial(getattr, asc.c_api)
        call(f"asc_set_{path}_loop_size")(2, 3)
        call(f"asc_set_{path}_loop1_stride")(32, 64)
        call(f"asc_set_{path}_loop2_stride")(96, 160)
        call(f"asc_copy_{path}_align")(dst, src, 32)
        call(f"asc_set_{path}_loop_size")(1, 1)

    x = ramp(256)
    rows = [(80 * i + 32 * j, 48 * i + 16 * j) for i in range(3) for j in range(2)]
    expected = laid_out(256, x.dtype, {to: x[start : start + 16] for to, start in rows})
    through = into_ub if path == "gm2ub" else out_of_ub
    assert np.array_equal(through(x, 256, copy), expected)
    assert not run.codes


def test_the_pad_register_takes_a_whole_word(asc, run, into_ub):
    def copy(ub, gm):
        asc.c_api.asc_set_gm2ub_pad(0x40400000)
        asc.c_api.asc_copy_gm2ub_align(ub, gm, 1, 20, 0, 0, True, 0, 0, 0)

    x = ramp(8, np.float32)
    assert into_ub(x, 8, copy).tolist() == [*x[:5], 3, 3, 3]


def test_hifloat8_is_dumped_by_value(asc, into_ub, capsys):
    def copy(ub, gm):
        asc.data_copy(ub, gm, 32)
        ub.dtype = dtype_named("hifloat8")
        asc.dump_tensor(ub, 0, 3)
        ub.dtype = dtype_named("uint8")

    into_ub(np.array([0x08, 0x88, 0x00, 0x00] * 8, np.uint8), 32, copy)
    assert "[1.000000, -1.000000, 0.000000]" in capsys.readouterr().out


def test_4_bit_elements_are_copied_and_dumped_two_to_a_byte(asc, run, into_ub, capsys):
    def copy(ub, gm):
        ub.dtype = gm.dtype = dtype_named("int4")
        asc.data_copy(ub, gm, 64)
        asc.dump_tensor(ub, 0, 3)
        ub.dtype = dtype_named("uint8")

    x = np.full(64, 0xE3, np.uint8)
    np.testing.assert_array_equal(into_ub(x, 64, copy), laid_out(64, x.dtype, {0: x[:32]}))
    assert "[3, -2, 3]" in capsys.readouterr().out


def test_nz_to_nd_copies_a_last_group_that_is_not_whole(asc, run, out_of_ub):
    matrix = ramp(4 * 32).reshape(4, 32)
    nz = matrix.reshape(4, 2, 16).swapaxes(0, 1).ravel()
    how = asc.Nz2NdParamsFull(1, 4, 20, 1, 4, 20)
    got = out_of_ub(nz, 80, lambda gm, ub: asc.data_copy(gm, ub, how))
    np.testing.assert_array_equal(got, matrix[:, :20].ravel())
    assert [finding.code for finding in run.findings] == ["assumption"]
