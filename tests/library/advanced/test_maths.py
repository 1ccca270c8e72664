import math

import numpy as np
import pytest

X = np.linspace(-3.9, 3.9, 64)
INSIDE = X / 4
POSITIVE = X + 5
UNARY = {
    **{name: (X, getattr(math, name)) for name in "asinh atan ceil cos cosh erf erfc".split()},
    **{name: (X, getattr(math, name)) for name in "floor lgamma sin sinh tan tanh trunc".split()},
    **{name: (INSIDE, getattr(math, name)) for name in ("acos", "asin", "atanh")},
    **{name: (POSITIVE, getattr(math, name)) for name in ("acosh", "log")},
    "digamma": (X, lambda x: (math.lgamma(x + 1e-6) - math.lgamma(x - 1e-6)) / 2e-6),
    "frac": (X, lambda x: math.modf(x)[0]),
    "round": (np.arange(-32, 32) / 4, round),
    "sign": (np.arange(-32, 32), lambda x: (x > 0) - (x < 0)),
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("name", UNARY)
def test_unary(asc, run, in_ub, name, dtype):
    inputs, reference = UNARY[name]
    x, y = inputs.astype(dtype), np.full(64, 7, dtype)
    in_ub(lambda y, x: getattr(asc.adv, name)(y, x, count=61), y, x)
    expected = [reference(float(value)) for value in x[:61]] + [7] * 3
    np.testing.assert_allclose(y, expected, rtol=1e-3 if dtype is np.float16 else 1e-6, atol=1e-7)
    assert run.codes == []


def test_the_vendors_worked_fractions(asc, in_ub):
    x = np.array([-258.41888, 5592.625] * 4, np.float32)
    y = np.zeros_like(x)
    in_ub(asc.adv.frac, y, x)
    assert y[:2].tolist() == [np.float32(-0.41888428), 0.625]


def test_poles_give_no_python_error(asc, in_ub):
    x = np.array([0, -1, np.inf, -np.inf, np.nan, 1, 2, 3e38], np.float32)
    y = np.zeros_like(x)
    in_ub(asc.adv.lgamma, y, x)
    np.testing.assert_array_equal(y, [np.inf] * 4 + [np.nan, 0, 0, np.inf])


def test_half_overflows_to_infinity(asc, in_ub):
    x, y = np.full(16, 20, np.float16), np.zeros(16, np.float16)
    in_ub(lambda y, x: asc.adv.exp(y, x, 16, 10), y, x)
    assert (y == np.inf).all()


def test_power_xor_axpy_and_swiglu(asc, chip, in_ub):
    a, b = POSITIVE.astype(np.float32), X.astype(np.float32)
    y = np.zeros_like(a)
    in_ub(asc.adv.power, y, a, b)
    np.testing.assert_allclose(y, a**b, rtol=1e-6)
    in_ub(lambda y, a, b: asc.adv.swiglu(y, a, b, 0.5), y, a, b)
    np.testing.assert_allclose(y, a * b * (1 + np.tanh(b / 4)) / 2, rtol=1e-5)
    y[:] = 1
    in_ub(lambda y, x: asc.adv.axpy(y, x, 3.0), y, b.astype(np.float16))
    np.testing.assert_allclose(y, b.astype(np.float16).astype(np.float32) * 3 + 1, rtol=1e-6)

    bases = np.array([2, -3, 1, -1, -1, 5, 0, 7], np.int32)
    powers = np.zeros_like(bases)
    in_ub(asc.adv.power, powers, bases, np.array([10, 3, -2, -3, -2, -1, 0, 1], np.int32))
    assert powers.tolist() == [1024, -27, 1, -1, 1, 0, 1, 7]
    bits, mixed = np.arange(16, dtype=np.int16) * 999, np.zeros(16, np.int16)
    in_ub(asc.adv.xor, mixed, bits, -bits)
    np.testing.assert_array_equal(mixed, bits ^ -bits)
    assert chip.codes == []


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_quant_rounds_to_even_and_saturates(asc, run, in_ub, dtype):
    x = np.array([0, 0.5, 1, -1.5, 100, -100, 3.25, 63] * 4, dtype)
    y = np.zeros(32, np.int8)
    in_ub(lambda y, x: asc.adv.quant(y, x, 2.0, 0.5), y, x)
    assert y.tolist() == [0, 2, 2, -2, 127, -128, 7, 126] * 4
    assert run.codes == []


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_concat_sort_extract(asc, chip, in_ub, dtype):
    scores = np.random.default_rng(0).permutation(32).astype(dtype)
    values, order = np.zeros_like(scores), np.zeros(32, np.uint32)

    def body(values, order, scores, indices, records):
        joined = asc.LocalTensor(scores.dtype)
        asc.adv.concat(joined, scores, records, 2)
        asc.sort32(records, joined, indices, 1)
        asc.adv.extract(values, order, records, 1)

    records = np.zeros(256 // scores.itemsize, dtype)
    in_ub(body, values, order, scores, np.arange(32, dtype=np.uint32), records)
    np.testing.assert_array_equal(order, np.argsort(-scores))
    np.testing.assert_array_equal(values, scores[order])
    assert chip.codes == []


def test_a_wrong_type_or_product_is_reported(asc, device, in_ub):
    run = device()
    in_ub(asc.adv.tanh, np.zeros(8, np.int32), np.zeros(8, np.int32))
    assert run.codes == ["bad-argument"]
    run = device(arch="dav-3002")
    in_ub(asc.adv.tanh, np.zeros(8, np.float32), np.zeros(8, np.float32))
    assert run.codes == ["not-on-arch"]
