"""Broadcasts, transpositions, gathers and scatters."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", ["float16", "uint32"])
def test_brcb(asc, bench, numbers, dtype):
    x = numbers(dtype, 16)
    old = np.zeros((16, 2, 32 // x.itemsize), dtype)
    new, _ = bench(lambda d, s: asc.brcb(d, s, 2, asc.BrcbRepeatParams(2, 16)), old, x)
    assert (new[:, 0] == x[:, None]).all() and not new[:, 1].any()


def test_transpose_in_place(asc, bench, numbers):
    x = numbers("float16").reshape(16, 16)
    assert_array_equal(bench(lambda x: asc.transpose(x, x), x)[0], x.T)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
def test_nchw_to_nhwc_and_back(asc, bench, numbers, dtype):
    x = numbers(dtype, 2 * 3 * 4 * 8).reshape(2, 3, 4, 8)

    def body(there, back, src, work):
        for to, source, kind in ((there, src, "NCHW2NHWC"), (back, there, "NHWC2NCHW")):
            params = asc.TransposeParamsExt(2, 3, 4, 8, asc.TransposeType[f"TRANSPOSE_{kind}"])
            asc.transpose(to, source, work, params)

    there, back, *_ = bench(body, x * 0, x * 0, x, np.zeros(32, np.uint8))
    assert_array_equal(there.reshape(2, 4, 8, 3), x.transpose(0, 2, 3, 1))
    assert_array_equal(back, x)


@pytest.mark.parametrize("given", ["tensors", "addresses", "table"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_trans_data_to_5hd(asc, bench, numbers, dtype, given):
    x = numbers(dtype, 16 * 48).reshape(16, 48)
    per_block = 32 // x.itemsize

    def body(dst, src, table):
        lists = [dst[n * per_block :] for n in range(16)], [src[n * 48 :] for n in range(16)]
        if given != "tensors":
            lists = [[tensor.get_phy_addr() for tensor in tensors] for tensors in lists]
        if given == "table":
            for n, address in enumerate(lists[0] + lists[1]):
                table.set_value(n, address)
            lists = table, table[16:]
        asc.trans_data_to_5hd(
            *lists, asc.TransDataTo5HDParams(False, False, 48 // per_block, 16, 1)
        )

    assert_array_equal(bench(body, x.T.copy() * 0, x, np.zeros(32, np.uint64))[0], x.T)


def test_bytes_take_half_a_block_and_one_repeat_starts_a_stride_on(asc, bench, numbers):
    x = numbers("uint8", 17 * 32).reshape(17, 32)

    def body(dst, src):
        lists = ([tensor[32 * n :] for n in range(16)] for tensor in (dst, src))
        asc.trans_data_to_5hd(*lists, asc.TransDataTo5HDParams(True, False, 1, 0, 1))

    result, _ = bench(body, np.zeros((16, 32), np.uint8), x)
    assert_array_equal(result, np.hstack([np.zeros((16, 16)), x[1:, :16].T]))


def test_interleave_and_back(bench, numbers):
    a, b = numbers("int32", 40), numbers("int32", 40)

    def body(mixed, first, second, x, y):
        bench.call("Interleave", mixed, mixed[40:], x, y, 40)
        bench.call("DeInterleave", first, second, mixed, 80)

    mixed, first, second, *_ = bench(body, np.zeros((40, 2), np.int32), a * 0, a * 0, a, b)
    assert_array_equal(mixed, np.stack([a, b], axis=1))
    assert_array_equal([first, second], [a, b])


@pytest.mark.parametrize("dtype", ["float16", "int32"])
def test_gather_and_scatter(asc, bench, numbers, dtype):
    x, order = numbers(dtype, 272), np.random.default_rng(1).permutation(256)
    size, zeros = x.itemsize, np.zeros(272, dtype)

    def body(gathered, masked, scattered, src, offsets):
        asc.gather(gathered, src, offsets, 16 * size, 256)
        asc.gather(masked, src, offsets, 0, mask=[5, 0], repeat_times=2, dst_rep_stride=1)
        asc.scatter(scattered, src, dst_offset=offsets, dst_base=16 * size, count=256)

    gathered, masked, scattered, *_ = bench(body, zeros, zeros, zeros, x, np.uint32(order * size))
    assert_array_equal(gathered[:256], x[16:][order])
    assert_array_equal(scattered[16:][order], x[:256])
    block, width = 32 // size, 256 // size
    zeros[[0, 2, block, block + 2]] = x[order[[0, 2, width, width + 2]]]
    assert_array_equal(masked, zeros)


@pytest.mark.parametrize(
    ("offset", "codes"), [(28, []), (32, ["out-of-bounds"]), (7, ["misaligned"])]
)
def test_a_gathers_offsets_are_checked(asc, bench, offset, codes):
    x, offsets = np.ones(8, np.float32), np.uint32([0, offset])
    bench(lambda d, s, o: asc.gather(d, s, o, 0, 2), x, x, offsets, codes=codes)


def test_gatherb(asc, bench, numbers):
    x, order = numbers("uint16").reshape(16, 16), np.random.default_rng(2).permutation(16)
    params = asc.GatherRepeatParams(1, 8)
    result, *_ = bench(lambda *t: asc.gatherb(*t, 2, params), x, x, np.uint32(order * 32))
    assert_array_equal(result, x[order])


@pytest.mark.parametrize(
    ("pattern", "start", "step"),
    [(1, 0, 2), (2, 1, 2), (3, 0, 4), (4, 1, 4), (5, 2, 4), (6, 3, 4), (7, 0, 1)],
)
def test_gather_mask_patterns_in_place(asc, bench, numbers, pattern, start, step):
    x, params = numbers("float16"), asc.GatherMaskParams(1, 2, 8, 0)
    (result,) = bench(lambda x: asc.gather_mask(x, x, pattern, False, 0, params), x)
    assert bench.returned == 256 // step
    assert_array_equal(result, np.append(x[start::step], x[256 // step :]))


@pytest.mark.parametrize("arch", ["dav-2201", "dav-3510"])
def test_gather_mask_by_bits_in_counter_mode(asc, bench, numbers, arch):
    x, bits = numbers("uint32"), numbers("uint32", 16)

    def body(dst, src, pattern):
        asc.gather_mask(dst, src, pattern, True, 70, asc.GatherMaskParams(1, 2, 4, 1))
        return asc.get_gather_mask_remain_count()

    result, *_ = bench.on(arch)(body, x * 0, x, bits)
    chosen = np.unpackbits(bits.view(np.uint8), bitorder="little").reshape(2, 256)[:, :70] == 1
    expected = np.append(x[:70][chosen[0]], x[32:102][chosen[1]])
    assert bench.returned == len(expected)
    assert_array_equal(result, np.pad(expected, (0, 256 - len(expected))))


@pytest.mark.parametrize("repeat_mode", [False, True])
def test_the_vendors_bilinear_interpolation(asc, bench, repeat_mode):
    x, weights = np.arange(1, 513, dtype=np.float16), np.arange(2, 34, dtype=np.float16)

    def body(dst, src0, offsets, src1, work):
        asc.bilinear_interpolation(dst, src0, offsets, src1, 128, 2, repeat_mode, 1, 128, 2, work)

    offsets = np.arange(0, 1024, 32, dtype=np.uint32)
    result, *_ = bench(body, x[:256], x, offsets, weights, np.zeros(32, np.uint8))
    terms = (x * (weights.repeat(16) if repeat_mode else weights[:4].repeat(128))).reshape(
        2, 2, 128
    )
    assert_array_equal(result, (terms[:, 0] + terms[:, 1]).reshape(-1))
