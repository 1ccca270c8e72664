import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from emulator.library.vector.params import BinaryConfig

FLOATS = ["float16", "float32"]
NUMBERS = [*FLOATS, "bfloat16", "int16", "uint16", "int32", "uint32", "int64"]
INF, NAN = np.inf, np.nan


def relu(x):
    return np.maximum(x, 0)


def wide(*arrays):
    return [array.astype(np.float64) for array in arrays]


def cases(table):
    return [(name, dtype, model) for name, (dtypes, model) in table.items() for dtype in dtypes]


BINARY = {
    "add": ([*NUMBERS, "int8"], lambda a, b, d: a + b),
    "sub": (NUMBERS, lambda a, b, d: a - b),
    "mul": (NUMBERS, lambda a, b, d: a * b),
    "div": (FLOATS, lambda a, b, d: a / b),
    "max": (NUMBERS, lambda a, b, d: np.where(a > b, a, b)),
    "min": (NUMBERS, lambda a, b, d: np.where(a < b, a, b)),
    "bitwise_and": (["int16", "uint32"], lambda a, b, d: a & b),
    "bitwise_or": (["uint16", "int8"], lambda a, b, d: a | b),
    "add_relu": ([*FLOATS, "int16"], lambda a, b, d: relu(a + b)),
    "sub_relu": ([*FLOATS, "int16"], lambda a, b, d: relu(a - b)),
    "mul_add_dst": (FLOATS, lambda a, b, d: np.multiply(*wide(a, b)) + d),
    "fused_mul_add": (FLOATS, lambda a, b, d: np.multiply(*wide(a, d)) + b),
    "fused_mul_add_relu": (FLOATS, lambda a, b, d: relu(np.multiply(*wide(a, d)) + b)),
}
WITH_SCALAR = {
    "adds": ([*FLOATS, "int16", "int32"], lambda a, d: a + 3),
    "muls": ([*FLOATS, "int16", "int32"], lambda a, d: a * 3),
    "maxs": ([*FLOATS, "int32"], lambda a, d: a.clip(3, None)),
    "mins": ([*FLOATS, "int32"], lambda a, d: a.clip(None, 3)),
    "leaky_relu": (FLOATS, lambda a, d: np.where(a > 0, a, a * 3)),
    "axpy": (FLOATS, lambda a, d: a.astype(np.float64) * 3 + d),
    "shift_left": (["uint16", "uint32", "int32"], lambda a, d: a * 8),
    "shift_right": (["int16", "uint16", "int32"], lambda a, d: a // 8),
}
UNARY = {
    "abs": np.abs,
    "relu": relu,
    "exp": np.exp,
    "ln": np.log,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": lambda x: 1 / x,
}


@pytest.mark.parametrize(("name", "dtype", "model"), cases(BINARY))
def test_binary(asc, bench, numbers, name, dtype, model):
    old, a, b = (numbers(dtype) for _ in range(3))
    new, *_ = bench(lambda d, x, y: getattr(asc, name)(d, x, y, count=201), old, a, b)
    assert_array_equal(new[:201], model(a, b, old).astype(a.dtype)[:201])
    assert_array_equal(new[201:], old[201:])


@pytest.mark.parametrize(("name", "dtype", "model"), cases(WITH_SCALAR))
def test_with_scalar(asc, bench, numbers, name, dtype, model):
    old, a = numbers(dtype), numbers(dtype)
    new, _ = bench(lambda d, x: getattr(asc, name)(d, x, 3, 256), old, a)
    assert_array_equal(new, model(a, old).astype(a.dtype))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_unary_with_edge_values(asc, bench, numbers, name, dtype):
    x = numbers(dtype)
    x[:5] = 0.0, -0.0, INF, NAN, 1e-4

    def body(dst, src):
        asc.set_ctrl_spr(48, 48, 1)
        getattr(asc, name)(dst, src, 256)

    expected = UNARY[name](x.astype(np.float64))
    if name == "rsqrt":
        expected[1] = -INF
    assert_allclose(bench(body, x, x)[0], expected.astype(dtype), rtol=3 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("exp", [0, 65504, 1, 1, 0, 65504, 0]),
        ("ln", [0, 11.09, -65504, -65504, 0, 65504, 0]),
        ("abs", [65504, 65504, 0, 0, 0, 65504, 65504]),
        ("sqrt", [0, 256, 0, 0, 0, 65504, 0]),
        ("rsqrt", [0, 0.003906, 65504, -65504, 0, 0, 0]),
        ("relu", [0, 65504, 0, 0, 0, 65504, 0]),
    ],
)
def test_the_vendors_table_for_saturation_mode(asc, bench, name, expected):
    x = np.float16([-65504, 65504, 0.0, -0.0, NAN, INF, -INF])

    def body(dst, src):
        asc.set_ctrl_spr(48, 48, 0)
        getattr(asc, name)(dst, src, 7)

    result, _ = bench.on("dav-2201")(body, x, x)
    assert_allclose(result, np.float16(expected), rtol=1e-3)


@pytest.mark.parametrize("dtype", ["int16", "int32", "uint32", "int64"])
@pytest.mark.parametrize("name", ["add", "sub", "mul"])
def test_integers_saturate_when_ctrl_says_so(asc, bench, numbers, name, dtype):
    a, b, limits = numbers(dtype), numbers(dtype), np.iinfo(dtype)

    def body(dst, x, y):
        asc.set_ctrl_spr(53, 53, 1)
        getattr(asc, name)(dst, x, y, 256)

    exact = [getattr(int(x), f"__{name}__")(int(y)) for x, y in zip(a, b, strict=True)]
    assert bench(body, a, a, b)[0].tolist() == [min(max(n, limits.min), limits.max) for n in exact]


def test_signed_zeros_and_nan_in_max_and_min(asc, bench):
    a, b = np.float32([0.0, -0.0, NAN, 1]), np.float32([-0.0, 0.0, 1, NAN])
    high, low, *_ = bench(lambda h, m, x, y: (asc.max(h, x, y, 4), asc.min(m, x, y, 4)), a, a, a, b)
    assert np.signbit([high[:2], low[:2]]).tolist() == [[False, False], [True, True]]
    assert np.isnan([high[2:], low[2:]]).all()


def test_scalars_that_differ_only_in_the_sign_of_zero(asc, bench):
    def body(a, b):
        asc.duplicate(a, 0.0, 8)
        asc.duplicate(b, -0.0, 8)

    a, b = bench(body, np.ones(8, np.float32), np.ones(8, np.float32))
    assert not np.signbit(a).any() and np.signbit(b).all()


def test_fused_casts(asc, bench, numbers):
    a, b, out = numbers("float16") * 3, numbers("float16"), np.zeros(256, np.int8)

    def body(product, total, difference, x, y):
        asc.mul_cast(product, x, y, 256)
        asc.add_relu_cast(total, x, y, 256)
        asc.sub_relu_cast(difference, x, y, 128, 2, asc.BinaryRepeatParams(1, 1, 1, 4, 8, 8))

    results = bench(body, out, out, out, a, b)[:3]
    x, y = wide(a, b)
    assert_array_equal(results, np.rint([x * y, relu(x + y), relu(x - y)]).clip(-128, 127))


def test_half_sources_accumulate_into_float(asc, bench, numbers):
    total, a, b = numbers("float32"), numbers("float16"), numbers("float16")
    result, *_ = bench(lambda d, x, y: asc.mul_add_dst(d, x, y, 256), total, a, b)
    assert_array_equal(result, a.astype(np.float32) * b + total)


def test_add_deq_relu(asc, bench):
    a, b = np.arange(-32, 32, dtype=np.int32) * 100_000, np.full(64, 7, np.int32)

    def body(dst, x, y):
        asc.set_deq_scale(2**-8)
        asc.add_deq_relu(dst, x, y, 64)

    result, *_ = bench(body, np.zeros(64, np.float16), a, b)
    assert_array_equal(result, relu((a + b) / 256).astype(np.float16))


def test_bitwise_not_and_rounding_shift(asc, bench):
    def body(inverted, shifted, src):
        asc.bitwise_not(inverted, src, 3)
        bench.call("ShiftRight", shifted, src, 5, 3, 1, asc.UnaryRepeatParams(), True)

    x = np.int16([17, 15, -17])
    inverted, shifted, _ = bench.on("dav-2201")(body, x, x, x)
    assert (inverted.tolist(), shifted.tolist()) == ([-18, -16, 16], [1, 0, -1])


def test_dav_2201_counts_halves_in_a_32_bit_and(asc, bench, numbers):
    old, a, b = (numbers("int32") for _ in range(3))
    new, *_ = bench.on("dav-2201")(lambda d, x, y: asc.bitwise_and(d, x, y, 256), old, a, b)
    assert_array_equal(new, np.append((a & b)[:128], old[128:]))


def test_the_scalar_may_come_first_or_from_a_tensor(bench, numbers):
    x = numbers("float32")

    def body(first, second, third, src):
        bench.call("Subs", first, 2, src, 256)
        bench.call("Subs", second, src, src[3:], 256)
        bench.call("Divs", third, src[3:], src, 256, config=BinaryConfig(0))

    assert_array_equal(bench(body, x, x, x, x)[:3], [2 - x, x - x[3], x[3] / x])


def test_calls_that_only_cpp_has(bench, numbers):
    a, b = numbers("int32"), numbers("int32") >> 8

    def body(low, high, quotient, index, x, y):
        bench.call("Mull", low, high, x, y, 256)
        bench.call("Div", quotient, x, y, 256)
        bench.call("CreateVecIndex", index, -5, 256)

    low, high, quotient, index, *_ = bench(body, a, a, a, a, a, b)
    assert_array_equal(high.astype(np.int64) << 32 | low.view(np.uint32), a.astype(np.int64) * b)
    assert_array_equal(quotient, np.trunc(a / b))
    assert_array_equal(index, np.arange(-5, 251))
