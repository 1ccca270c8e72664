import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from emulator.frontends.pyasc.config import KernelType
from emulator.isa.cube.fractals import nz, nz_offsets
from emulator.isa.cube.loads import TransposeNibbles
from emulator.machine.dtypes import dtype_named
from emulator.machine.launch import LaunchEnded
from emulator.machine.profiles import Space

TYPES = [np.int8, np.float16, np.float32]


def loaded(cube, position, source, like, load):
    """What `load(l0, l1)` leaves in L0A or L0B when L1 holds `source`."""
    cube.launch(lambda gm: load(cube.local(position, gm.dtype), cube.in_l1(gm)), source)
    assert cube.run.codes == []
    return cube.holds(Space.L0A if position == "A2" else Space.L0B, like)


@pytest.mark.parametrize("dtype", TYPES)
def test_offsets_decode_each_memory(cube, dtype):
    x = cube.random((30, 70), dtype)
    stored = {Space.L1: cube.nz(x), Space.L0A: cube.as_left(x), Space.L0B: cube.as_right(x)}
    for space, data in (stored | {Space.L0C: cube.nz(x, 16)}).items():
        offsets = nz_offsets(30, 70, x.itemsize, space, zigzag=not cube.is_newer)
        assert_array_equal(data[offsets // x.itemsize], x)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("by_columns", [False, True])
@pytest.mark.parametrize("columns", [64, 23])
def test_a_matrix_becomes_nz_on_its_way_to_l1(asc, newer, dtype, by_columns, columns):
    x = newer.random((32, columns), dtype)
    kind, line = (asc.Dn2NzParams, 32) if by_columns else (asc.Nd2NzParams, columns)
    params = kind(1, 32, columns, 0, line, 32, 1, 0)
    source = x.T.copy() if by_columns else x
    newer.launch(lambda gm: asc.data_copy(newer.local("A1", gm.dtype), gm, params), source)
    assert_array_equal(newer.holds(Space.L1, newer.nz(x)), newer.nz(x))


@pytest.mark.parametrize("transposes", [False, True])
def test_a_series_of_fractals(asc, cube, transposes):
    x = cube.random((8, 16, 16), np.float16)
    params = asc.LoadData2DParams(0, 4, 2, 0, 1, transposes, False)
    got = loaded(cube, "B2", x, x, lambda l0, l1: asc.load_data(l0, l1, params))
    assert_array_equal(got[::2], x[::2].swapaxes(1, 2) if transposes else x[::2])
    assert not got[1::2].any()
    assert cube.run.findings == []


@pytest.mark.parametrize(
    ("position", "fields", "on_2201", "on_3510"),
    [
        ("A2", (2, 2, 1, 0, 0, False, 1), [2, 3, None], [2, 3, None]),
        ("A2", (1, 2, 2, 0, 0, False, 0), [1, 3, None], [2, 4, None]),
        ("B2", (2, 2, 1, 0, 0, True, 0), [2, 3, None], [0, 1, None]),
        ("A2", (0, 2, 1, 0, 1, True, 0), [0, None, 1], [0, 1, None]),
    ],
)
def test_fields_that_the_library_reads_otherwise(asc, cube, position, fields, on_2201, on_3510):
    x, params = np.arange(1, 9, dtype=np.float16).repeat(256), asc.LoadData2DParams(*fields)
    got = loaded(cube, position, x, x, lambda l0, l1: asc.load_data(l0, l1, params))
    chosen = on_3510 if cube.is_newer else on_2201
    assert got[:768:256].tolist() == [0 if each is None else each + 1 for each in chosen]
    differs = cube.is_newer or params.addr_mode
    assert [finding.code for finding in cube.run.findings] == ["assumption"] * differs


def test_only_a_load_from_gm_counts_downwards(asc, older):
    x, params = older.random((4, 256), np.float16), asc.LoadData2DParams(3, 4, 1, 0, 0, False, 1)
    older.launch(lambda gm: asc.load_data(older.local("A1", gm.dtype), gm, params), x)
    assert_array_equal(older.holds(Space.L1, x), x[::-1])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("transposes", [False, True])
def test_a_rectangle(asc, newer, dtype, transposes):
    c0 = 32 // np.dtype(dtype).itemsize
    x = newer.random((80, 7 * c0), dtype)
    part = x[32:64, 2 * c0 : 6 * c0].T if transposes else x[32:64, 2 * c0 : 6 * c0]
    params = asc.LoadData2DParamsV2(2, 2, 2, 4, 5, len(part) // 16, transposes)
    got = loaded(newer, "B2", newer.nz(x), part, lambda l0, l1: asc.load_data(l0, l1, params))
    assert_array_equal(got.ravel(), newer.nz(part))


@pytest.mark.parametrize("dtype", TYPES)
def test_squares_are_transposed(asc, cube, dtype):
    side = 32 if dtype is np.int8 else 16
    squares = cube.random((4, side, side), dtype)
    source = np.array([cube.nz(square) for square in squares])
    # The first fractal of each square, then the second of each.
    expected = np.array([cube.nz(square.T) for square in squares[1:]]).reshape(
        3, -1, 512 // source.itemsize
    )
    params = asc.LoadData2dTransposeParams(1, 3, 1, 0, 2)
    got = loaded(
        cube, "B2", source, expected, lambda *both: asc.load_data_with_transpose(*both, params)
    )
    assert_array_equal(got.ravel(), expected.swapaxes(0, 1).ravel())


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("way", ["left", "transposed", "right"])
def test_a_3d_load_can_move_a_plain_matrix(asc, cube, dtype, way):
    x = cube.random((64, 64), dtype)
    part = x[16:48, 16:]
    expected = (
        cube.as_right(part) if way == "right" else cube.as_left(part if way == "left" else part.T)
    )
    params = asc.LoadData3DParamsV2(
        (0,) * 4, 1, 64, 64, 48, 32, 16, 16, en_transpose=way == "transposed"
    )
    position = "B2" if way == "right" else "A2"
    got = loaded(cube, position, cube.nz(x), expected, lambda l0, l1: asc.load_data(l0, l1, params))
    assert_array_equal(got, expected)


@pytest.mark.parametrize("channels", [4, 32, 24])
def test_image_to_column(asc, cube, channels):
    image = cube.random((8, 6, channels), np.float16)
    groups = [image[..., first : first + 16] for first in range(0, channels, 16)]
    columns = []
    for group in groups:
        padded = np.pad(group, ((1, 2), (3, 0), (0, 0)), constant_values=9)
        windows = sliding_window_view(padded, (3, 3), (0, 1))[::2, :, :, :, ::2]
        columns.append(windows.transpose(0, 1, 3, 4, 2).reshape(5 * 7, -1))
    unfolded = np.hstack(columns)
    params = asc.LoadData3DParamsV2(
        (3, 0, 1, 2), 8, 6, channels, unfolded.shape[1], 35, 0, 0, 1, 2, 2, 3, 2, 1, pad_value=9
    )
    source, expected = np.concatenate([group.ravel() for group in groups]), cube.as_left(unfolded)
    got = loaded(cube, "A2", source, expected, lambda l0, l1: asc.load_data(l0, l1, params))
    assert_array_equal(got, expected)


def test_repeats_join_into_one_matrix(asc, cube):
    x = cube.random((80, 16), np.float16)
    expected = cube.as_left(np.vstack([x[:16], x[32:48], x[64:]]))

    def load(l0, l1):
        asc.set_load_data_repeat(asc.LoadDataRepeatParam(repeat_time=3, repeat_stride=2))
        asc.load_data(l0, l1, asc.LoadData3DParamsV2((0,) * 4, 1, 80, 16, 16, 16))
        asc.set_load_data_repeat(asc.LoadDataRepeatParam())

    assert_array_equal(loaded(cube, "A2", x, expected, load), expected)


@pytest.mark.parametrize(
    ("position", "space", "block"), [("A1", Space.L1, 16), ("B2", Space.L0B, 256)]
)
def test_fill(asc, older, position, space, block):
    params = asc.InitConstValueParams(5, 3, 5, 1.5)
    older.launch(lambda: asc.init_const_value(older.local(position, asc.half), params))
    expected = np.zeros((6, 8, block), np.float16)
    expected[:5, :3] = 1.5
    assert_array_equal(older.holds(space, expected), expected)
    assert older.run.codes == []


def test_data_goes_from_one_vector_core_to_the_other_through_l1(asc, newer):
    x, out = np.arange(64, dtype=np.int16), np.zeros(64, np.int16)

    def body(x_gm, out_gm):
        ub, l1, pipe = newer.local("VECIN", asc.int16), newer.local("A1", asc.int16), asc.PipeID
        if asc.ascend_is_aic():
            asc.cross_core_wait_flag(0, 4, pipe.PIPE_MTE1)
            asc.data_copy(ub, l1, asc.DataCopyParams(1, 4), sub_block_id=1)
            asc.cross_core_set_flag(16, 4, pipe.PIPE_MTE1)
        elif asc.get_sub_block_idx() == 0:
            asc.data_copy(ub, x_gm, 64)
            newer.settle()
            asc.data_copy(l1, ub, 64)
            asc.cross_core_set_flag(0, 4, pipe.PIPE_MTE3)
        else:
            asc.cross_core_wait_flag(0, 4, pipe.PIPE_MTE3)
            asc.data_copy(out_gm, ub, 64)

    newer.launch(body, x, out, kernel_type=KernelType.MIX_AIC_1_2)
    assert_array_equal(out, x)
    assert newer.run.codes == []


def test_the_other_architectures_load_is_reported(asc, older):
    params = asc.LoadData2DParamsV2(0, 0, 1, 1, 1, 1)
    older.launch(
        lambda: asc.load_data(older.local("A2", asc.half), older.local("A1", asc.half), params)
    )
    assert older.run.codes == ["not-on-arch"]


def test_aipp_can_be_set_up_but_not_used(asc, newer):
    def body(image):
        config = asc.AippParams(asc.int8, swap_params=asc.AippSwapParams(is_swap_rb=True))
        asc.set_aipp_functions(image, asc.AippInputFormat.RGB888_U8, config)

    newer.launch(body, np.zeros(48, np.uint8))
    assert newer.run.codes == []
    with pytest.raises(LaunchEnded):
        newer.launch(lambda: asc.load_image_to_local(newer.local("A1", asc.int8), None))
    assert newer.run.codes == ["unsupported"]


def test_small_c0_widens_rows_to_four_and_the_end_to_a_block(asc, device, newer):
    newer.run, x = device(garbage=1), newer.random((5, 3), np.int16)
    params = asc.Nd2NzParams(1, 5, 3, 0, 3)
    newer.launch(lambda gm: asc.data_copy(newer.local("A1", gm.dtype), gm, params, True), x)
    expected = np.vstack([np.pad(x, ((0, 3), (0, 1))), np.full((1, 4), 0x101, np.int16)])
    assert_array_equal(newer.holds(Space.L1, expected), expected)
    assert newer.run.codes == []


def test_a_3d_load_wraps_at_the_boundary(asc, older):
    x = older.random((32, 16), np.float16)

    def load(l0, l1):
        asc.set_load_data_boundary(1024)
        asc.load_data(l0, l1, asc.LoadData3DParamsV2((0,) * 4, 1, 64, 16, 16, 64))
        asc.set_load_data_boundary(0)

    assert_array_equal(loaded(older, "A2", x, np.vstack([x, x]), load), np.vstack([x, x]))


def in_pairs(matrix):
    return (matrix[..., ::2] & 15 | matrix[..., 1::2] << 4).astype(np.int8)


@pytest.mark.parametrize("form", ["squares", "matrix", "image"])
def test_4_bit_elements(asc, older, device, form):
    x = older.random((64, 128), np.int8)
    expected = older.as_left(in_pairs(x)) if form == "image" else older.nz(in_pairs(x.T))
    call, params = {
        "squares": (asc.load_data_with_transpose, asc.LoadData2dTransposeParams(0, 2, 1, 3, 0)),
        "matrix": (asc.load_data, asc.LoadData2DParamsV2(0, 0, 4, 2, 4, 8, True)),
        "image": (asc.load_data, asc.LoadData3DParamsV2((0,) * 4, 1, 64, 128, 128, 64)),
    }[form]
    if form == "matrix":
        older.run = device(arch="dav-3510")

    def load(l0, l1):
        l0.dtype = l1.dtype = dtype_named("int4")
        call(l0, l1, params)

    assert_array_equal(loaded(older, "A2", older.nz(in_pairs(x)), expected, load), expected)


def test_a_byte_of_transposed_nibbles_comes_from_two_bytes():
    op = TransposeNibbles(Space.L0B, nz(128, 32, 1), nz(64, 64, 1))
    [(_, sources)] = op.lineage(op.writes[0], np.array([37 * 32 + 5]))
    assert sources.tolist() == [[10 * 64 + 18, 11 * 64 + 18]]
