import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.fixture
def c(asc, bench):
    bench.on("dav-2201")
    return asc.c_api


def test_strides_come_as_blocks_then_repeats(c, bench, numbers):
    a, b = numbers("float32", 128), numbers("float32", 128)

    def body(difference, scaled, filled, x, y):
        c.asc_set_vector_mask(0, 0xFFFF)
        c.asc_sub(difference, x, y, 2, 1, 2, 0, 2, 8, 1)
        c.asc_mul_scalar(scaled, x, 3.0, 2, 2, 1, 4, 2)
        c.asc_duplicate(filled, 1.0, 2, 1, 3)

    difference, scaled, filled, *_ = bench(body, *np.zeros((3, 8, 8), np.float32), a, b)
    x, y = a.reshape(-1, 8), b.reshape(-1, 8)
    assert_array_equal(difference[:4], x[[0, 2, 8, 10]] - y[[0, 0, 1, 1]])
    assert_array_equal(scaled[::2], x[:4] * 3)
    assert filled[:, 0].tolist() == [1, 1, 0, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(("suffix", "codes"), [("_sync", []), ("", ["race"])])
def test_only_the_sync_form_waits(c, bench, suffix, codes):
    def body(a, b):
        getattr(c, f"asc_exp{suffix}")(a, a, 8)
        c.asc_sqrt(b, a, 8)

    bench(body, *np.ones((2, 8), np.float32), codes=codes)


def test_a_count_stays_in_the_mask(c, bench):
    def body(a, b):
        c.asc_abs(a, a, 5)
        c.asc_duplicate(b, 1.0, 1, 1, 8)

    assert np.flatnonzero(bench(body, *np.zeros((2, 64), np.float32))[1]).tolist() == [0, 2]


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("rn", [0, 2, -2]),
        ("rd", [0, 1, -3]),
        ("ru", [1, 2, -2]),
        ("rna", [1, 2, -3]),
        ("rz", [0, 1, -2]),
    ],
)
def test_rounding_suffixes(c, bench, suffix, expected):
    cast = getattr(c, f"asc_float2int32_{suffix}")
    result, _ = bench(
        lambda d, s: cast(d, s, 3), np.zeros(3, np.int32), np.float32([0.5, 1.5, -2.5])
    )
    assert result.tolist() == expected


def test_fused_forms(c, bench):
    def body(fma, mul_add, narrowed, x, y):
        c.asc_fma(fma, x, y, 1)
        c.asc_mul_add(mul_add, x, y, 1)
        c.asc_add_relu(narrowed, x, y, 1)

    arrays = np.float32([2]), np.float32([2]), np.float16([0]), np.float32([3]), np.float32([5])
    assert [result.item() for result in bench(body, *arrays)[:3]] == [17, 11, 8]


def test_reductions_and_gathers(c, bench, numbers):
    x = numbers("float32", 128)

    def body(blocks, indices, gathered, odd, src, offsets):
        c.asc_reduce_sync(odd, src, offsets, 2, 1, 2, 8, 0)
        kept = c.asc_get_rsvd_count()
        c.asc_datablock_reduce_min(blocks, src, 128)
        c.asc_repeat_reduce_max_only_index_sync(indices, src, 128)
        c.asc_gather(gathered, src, offsets, 2)
        return kept, c.asc_get_reduce_max_cnt()

    blocks, indices, gathered, odd, *_ = bench(
        body, x[:16], x[:2], x[:2], x[:64], x, np.uint32([40, 4])
    )
    assert_array_equal(blocks, x.reshape(16, 8).min(axis=1))
    assert_array_equal(indices.view("u4"), x.reshape(2, 64).argmax(axis=1))
    assert_array_equal(gathered, x[[10, 1]])
    assert_array_equal(odd, x[1::2])
    assert bench.returned == (64, (x.max(), x.argmax()))


def test_transposition_through_the_address_registers(c, bench, numbers):
    def body(dst, src):
        for register, tensor in (
            (c.VA0, dst),
            (c.VA1, dst[128:]),
            (c.VA2, src),
            (c.VA3, src[128:]),
        ):
            c.asc_set_va_reg(register, [tensor[16 * n :] for n in range(8)])
        c.asc_transto5hd_b16(c.VA0, c.VA2, 1, 0, 0)

    x = numbers("int16").reshape(16, 16)
    assert_array_equal(bench(body, x, x)[0], x.T)
