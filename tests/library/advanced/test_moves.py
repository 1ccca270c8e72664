"""Broadcasts, random numbers, padding, transpositions and quantisation."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

from tests.library.advanced.arrays import (
    FLOATS,
    INTEGERS,
    NEW,
    WIDE,
    assert_close,
    blank,
    padded,
    random,
)

MOVED = [*FLOATS, np.int16, np.uint16, np.int32, np.uint32]


def numbered(dtype, *shape):
    return (np.arange(np.prod(shape)) % 2039).reshape(shape).astype(dtype)


@pytest.mark.parametrize("dtype", [*WIDE, *INTEGERS])
def test_broadcast(call, dtype):
    for given, wanted, axis in ((5, 1), (5, 13), 1), ((1, 32), (3, 32), 0), ((1,), (9,), 0):
        x, y = random(dtype, *given), blank(dtype, *wanted)
        arch = "dav-2201" if x.itemsize < 8 else NEW
        assert call("Broadcast", y, x, wanted, given, len(given), axis, arch=arch) == []
        assert_close(y, x)
    x, y = random(dtype, 2, 1, 3, 1), blank(dtype, 2, 4, 3, 5)
    assert call("BroadcastAnyRank", y, x, y.shape, x.shape, 4, arch=NEW) == []
    assert_close(y, x)


@pytest.mark.parametrize(("given", "axis"), [((1, 13), 0), ((5, 1), 0), ((2, 13), 0)])
def test_a_broadcast_that_the_library_cannot_do(call, given, axis):
    x, y = blank(np.float32, *given), blank(np.float32, 5, 13)
    assert call("Broadcast", y, x, y.shape, given, 2, axis) == ["bad-argument"]


def test_philox_gives_the_published_numbers(call):
    """The known answers of Random123 for Philox-4x32 with 10 rounds."""
    y, ones = blank(np.uint32, 8), 0xFFFFFFFF
    assert call("PhiloxRandom", y, [0, 0], [0] * 4, 4, 10, arch=NEW) == []
    assert y[:4].tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert call("PhiloxRandom", y, [ones] * 2, [ones - 1, *[ones] * 3], 8, 10, arch=NEW) == []
    assert y[4:].tolist() == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]


def test_philox_by_strides_and_as_floats(call):
    whole, part, floats = blank(np.uint32, 4, 8), blank(np.uint32, 4, 4), blank(np.float32, 4, 8)
    call("PhiloxRandom", whole, [1, 2], [0xFFFFFFFE, 0, 0, 0], 32, arch=NEW)
    call("PhiloxRandom", floats, [1, 2], [0xFFFFFFFE, 0, 0, 0], 32, arch=NEW)
    params = {"stride": 8, "row": 4, "column": 4}
    call("PhiloxRandom", part, [1, 2], [0xFFFFFFFF, 0, 0, 0], params, arch=NEW)
    np.testing.assert_array_equal(part, whole[:, 4:])
    np.testing.assert_array_equal(floats, (whole & 0x7FFFFF | 127 << 23).view(np.float32) - 1)


@pytest.mark.parametrize("dtype", MOVED)
def test_pad_and_unpad(call, dtype):
    x, y, back = numbered(dtype, 16, 29), blank(dtype, 16, 32), blank(dtype, 16, 30)
    params = {"leftPad": 1, "rightPad": 2, "padValue": 5}
    assert call("Pad", y, x, params, {"srcHeight": 16, "srcWidth": 29}) == []
    assert_close(y, np.pad(x, ((0, 0), (1, 2)), constant_values=5))
    whole = {"srcHeight": 16, "srcWidth": 32}
    assert call("UnPad", back, y, {"rightPad": 2}, whole) == []
    assert_close(back, y[:, :30])
    x = numbered(dtype, 16, 32)
    assert call("Pad", y, x, {"rightPad": 3, "padValue": 9}, whole) == []
    assert_close(y, np.where(np.arange(32) < 29, x, 9))


def blocked(x, nz):
    """With the last axis padded to 16, and in NZ if asked."""
    x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % 16)])
    return np.moveaxis(x.reshape(*x.shape[:-1], -1, 16), -2, -3).copy() if nz else x


@pytest.mark.parametrize("depth", [32, 20])
@pytest.mark.parametrize("dtype", [np.float16, np.int32])
def test_heads_are_split_joined_and_swapped(call, dtype, depth):
    heads = numbered(dtype, 2, 3, 32, depth)
    joined = heads.transpose(0, 2, 1, 3).reshape(2, 32, 3 * depth)
    many = numbered(dtype, 1, 16, 16, depth)
    tiling = {"param1": 2, "param2": 3, "param3": depth, "param6": 2, "param7": 2}
    swap = {"param1": 1, "param2": 16, "param3": 32, "param4": 16}
    for kind, x, expected, fields in [
        (1, many, blocked(many.transpose(0, 2, 1, 3), False), swap),
        (2, many, blocked(many.transpose(0, 2, 1, 3), True), swap),
        (3, joined, blocked(heads, True), tiling),
        (4, joined, blocked(heads, False), tiling),
        (5, heads, blocked(joined, False), tiling),
        (6, heads, blocked(joined, True), tiling),
    ]:
        y = blank(dtype, *expected.shape)
        assert call("Transpose", y, blocked(x, True), kind, fields) == []
        np.testing.assert_array_equal(y, expected)


@pytest.mark.parametrize("dtype", [*MOVED, np.int8, bfloat16])
def test_axes_are_permuted(call, dtype):
    for kind, shape, axes in [
        (7, (1, 16, 48), (0, 2, 1)),
        (13, (3, 5, 7), (0, 2, 1)),
        (14, (3, 5, 7), (1, 0, 2)),
        (15, (3, 5, 7), (2, 1, 0)),
    ]:
        x = numbered(dtype, *shape)
        y, tiling = (
            blank(dtype, *x.transpose(axes).shape),
            {f"param{n}": shape[n] for n in range(3)},
        )
        assert call("Transpose", y, x, kind, tiling, arch=NEW) == []
        np.testing.assert_array_equal(y, x.transpose(axes))


@pytest.mark.parametrize(("n", "c"), [(16, 16), (3, 21)])
def test_trans_data_there_and_back(call, n, c):
    x = numbered(np.int16, n, c, 2, 15)
    stored = np.pad(x, [(0, 0)] * 3 + [(0, 1)])
    whole = np.pad(x, ((0, -n % 16), (0, -c % 16), (0, 0), (0, 0))).reshape(16, -1, 16, 2, 15)
    for format_, expected in (
        (6, whole[:n].transpose(0, 3, 1, 4, 2)),
        (7, whole.transpose(3, 1, 4, 0, 2)),
    ):
        y, back = blank(np.int16, *expected.shape), blank(np.int16, *stored.shape)
        assert call("TransData", [5, format_], [n, c, 2, 3, 5], y, stored) == []
        np.testing.assert_array_equal(y, expected)
        assert call("TransData", [format_, 5], [n, c, 2, 3, 5], back, y) == []
        np.testing.assert_array_equal(back, stored)


@pytest.mark.parametrize("dtype", FLOATS)
def test_quant_by_channel(call, dtype):
    x, y = random(dtype, 3, 32), blank(np.int8, 3, 32)
    scale, offset = random(dtype, 32, seed=1) * 9, random(dtype, 32, seed=2)
    assert call("AscendQuant", y, x, scale=scale, offset=offset) == []
    product = x.astype(np.float16) * scale.astype(np.float16)
    assert_close(y, np.rint(product + offset.astype(np.float16)).clip(-128, 127))
    assert call("AscendQuant", y, x, scale=scale, offset=0.5, scale_count=32, count=96) == []
    assert_close(y, np.rint(product + np.float16(0.5)).clip(-128, 127))


def test_quant_of_floats_computes_in_half(call):
    """2.5004 is 2.5 as a half, and that tie goes to the even number."""
    x, y = np.full(32, 2.5004, np.float32), blank(np.int8, 32)
    assert call("AscendQuant", y, x, scale=1.0, offset=0.0) == []
    assert (y == 2).all()


@pytest.mark.parametrize(
    ("dtype", "scale_type"),
    [(np.float16, np.uint64), *((a, b) for a in WIDE[1:] for b in WIDE[1:])],
)
def test_dequant_pads_its_rows(call, dtype, scale_type):
    x, y = random(np.int32, 3, 24), blank(dtype, 3, padded(24, dtype))
    factors = random(np.float32 if scale_type is np.uint64 else scale_type, 24)
    scale = factors.view(np.uint32) | np.uint64(5 << 32) if scale_type is np.uint64 else factors
    assert call("AscendDequant", y, x, scale, {"m": 3, "n": 24, "calCount": 21}) == []
    assert_close(y[:, :21], (x * factors.astype(float))[:, :21])
    assert (y[:, 21:] == 7).all()


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_anti_quant_by_groups(call, dtype, transposed):
    turn = (lambda x: x.T.copy()) if transposed else (lambda x: x)
    x, scale, offset = random(np.int8, 64, 32), random(dtype, 2, 32), random(dtype, 2, 32, seed=1)
    y = turn(blank(dtype, 64, 32))
    assert call("AscendAntiQuant", y, *map(turn, (x, offset, scale)), 64, {}, transposed) == []
    scale, offset = (each.astype(float).repeat(32, 0) for each in (scale, offset))
    shifted = (x + offset).astype(dtype if dtype is np.float16 else float)
    assert_close(y, turn(shifted * scale))
    assert call("AscendAntiQuant", y, turn(x), 2.0, 0.5, 64, {}, transposed) == []
    assert_close(y, turn((x + 2) / 2))


@pytest.mark.parametrize("narrow", [np.int8, float8_e4m3fn, float8_e5m2])
@pytest.mark.parametrize(
    ("policy", "k_dim", "spans"),
    [(1, 1, (40, 1)), (2, 1, (1, 96)), (3, 1, (1, 64)), (3, 0, (64, 1))],
)
def test_each_policy(call, narrow, policy, k_dim, spans):
    x, y, back = random(np.float32, 40, 96), blank(narrow, 40, 96), blank(np.float32, 40, 96)
    scale = random(np.float32, -(-40 // spans[0]), -(-96 // spans[1]))
    each = scale.repeat(spans[0], 0).repeat(spans[1], 1)[:40, :96]
    params = {"m": 40, "n": 96, "groupSize": 64}
    options = {"config": {"policy": policy, "hasOffset": True, "kDim": k_dim}, "arch": NEW}
    assert call("Quantize", y, x, scale, 1.0, params, **options) == []
    exact = x * each + 1
    assert_close(y, (np.rint(exact).clip(-128, 127) if narrow is np.int8 else exact).astype(narrow))
    assert call("AntiQuantize", back, y, scale, scale, params, **options) == []
    assert_close(back, (y.astype(float) + each) * each)
    sums = x.astype(np.int32)
    assert call("Dequantize", back, sums, scale, 0, params, **options) == []
    assert_close(back, sums * each)
