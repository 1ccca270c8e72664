import numpy as np
import pytest

from tests.library.advanced.arrays import FLOATS, NEW, WIDE, assert_close, blank, padded, random

each_shape = pytest.mark.parametrize(("rows", "valid"), [(1, 16), (5, 41), (19, 130)])
each_float = pytest.mark.parametrize("dtype", FLOATS)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def standardised(x, axis=-1):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.25)


def matrices(dtype, rows, valid, count):
    """Their padding is NaN, which must reach no result."""
    made = [random(dtype, rows, padded(valid, dtype), seed=n) for n in range(count)]
    for each in made:
        each[:, valid:] = np.nan
    return made


def shape_of(x, valid):
    return {"srcM": len(x), "srcK": x.shape[1], "oriSrcM": len(x), "oriSrcK": valid}


@each_shape
@each_float
def test_softmax_and_its_relatives(call, dtype, rows, valid):
    x, grad, y = matrices(dtype, rows, valid, 3)
    exact, dy = x[:, :valid].astype(float), grad[:, :valid].astype(float)
    total, peak, dots = (blank(dtype, rows, padded(1, dtype)) for _ in range(3))
    shape = shape_of(x, valid)
    for name, tensors in (
        ("SoftMax", ()),
        ("SoftMax", (total, peak)),
        ("SimpleSoftMax", (total, peak)),
    ):
        y[:] = 7
        assert call(name, y, *tensors, x, {}, shape) == []
        assert_close(y[:, :valid], softmax(exact))
    assert call("LogSoftMax", y, total, peak, x, blank(np.uint8, 4096), {}, shape) == []
    assert_close(y[:, :valid], np.log10(softmax(exact)))
    assert call("SoftmaxGrad", y, grad, x, {}, False, shape) == []
    assert_close(y[:, :valid], (dy - (dy * exact).sum(1, keepdims=True)) * exact)
    assert call("SoftmaxGradFront", dots, grad, x, {}, shape) == []
    assert_close(dots, (dy * exact).sum(1, keepdims=True))


@each_shape
def test_two_flash_steps_make_one_softmax(call, rows, valid):
    first, second = matrices(np.float32, rows, valid, 2)
    expected = softmax(np.hstack([first[:, :valid], second[:, :valid]]).astype(float))
    total, peak, factor = (blank(np.float32, rows, 8) for _ in range(3))
    for x in first, second:
        tensors = x, total, peak, x, factor, total, peak
        assert call("SoftmaxFlash", *tensors, {}, x is second, shape_of(x, valid)) == []
    assert_close(np.hstack([first[:, :valid] * factor[:, :1], second[:, :valid]]), expected)


def test_flash_v3_undoes_a_shift_by_the_mean(call):
    """Its input is the scores less alpha times their mean, which each eighth has for itself."""
    scores, alpha = random(float, 2, 8, 8, 64), 0.5
    parts = (scores - alpha * scores.mean(-1, keepdims=True)).astype(np.float16).reshape(2, 8, 512)
    first, second = parts[0].copy(), parts[1].copy()
    statistics, factor = [blank(np.float32, 8, 8) for _ in range(3)], blank(np.float16, 8, 16)
    for loop, x in enumerate((first, second), 1):
        params = shape_of(x, 512) | {"loopCnt": loop, "splitMeanCnt": 8, "alpha": alpha}
        tensors = x, *statistics, x, factor, *statistics
        assert call("SoftmaxFlashV3", *tensors, {}, params, is_update=loop > 1) == []
    whole = np.hstack([first * factor[:, :1].astype(float), second]) / statistics[1][:, :1]
    expected = softmax(np.hstack(scores.reshape(2, 8, 512)))
    np.testing.assert_allclose(whole, expected, rtol=2e-2, atol=1e-6)


def test_adjust_fills_the_rows_with_that_maximum(call):
    y, peak = random(np.float32, 3, 16), blank(np.float32, 3, 8)
    peak[1], expected = -np.inf, y * [[1], [0], [1]]
    assert call("AdjustSoftMaxRes", y, peak, 0xFF800000, 0.0, shape_of(y, 16)) == []
    assert_close(y, expected)


@each_shape
@each_float
def test_layer_norm_deep_norm_and_gradients(call, dtype, rows, valid):
    x, other, y, z = matrices(dtype, rows, valid, 4)
    gamma, beta = (each[0].copy() for each in matrices(dtype, 1, valid, 2))
    mean, variance = blank(dtype, rows), blank(dtype, rows)
    a, b, scale, shift = (each[..., :valid].astype(float) for each in (x, other, gamma, beta))
    tiling = {"bLength": 1, "sLength": rows, "hLength": x.shape[1], "originalHLength": valid}
    tiling["lastDimValueBack"] = 1 / valid

    assert call("DeepNorm", y, mean, variance, x, other, beta, gamma, 2.0, 0.25, tiling) == []
    assert_close(y[:, :valid], standardised(2 * a + b) * scale + shift)
    assert call("LayerNorm", y, mean, variance, x, gamma, beta, 0.25, tiling) == []
    assert_close(y[:, :valid], standardised(a) * scale + shift)
    assert_close(np.stack([mean, variance]), [a.mean(1), a.var(1)])

    assert call("LayerNormGrad", y, z, other, x, variance, mean, gamma, 0.25, tiling) == []
    steps = np.eye(valid)[:, None] * 1e-5
    slopes = ((standardised(a + steps) - standardised(a - steps)) * scale * b).sum(-1).T / 2e-5
    np.testing.assert_allclose(y[:, :valid], slopes, atol=2e-2 if dtype is np.float16 else 1e-4)
    assert call("LayerNormGradBeta", gamma, beta, z, other, tiling) == []
    assert_close(gamma[:valid], (b * z[:, :valid]).sum(0))
    assert_close(beta[:valid], b.sum(0))


@each_shape
@pytest.mark.parametrize("dtype", WIDE)
def test_layer_norm_with_rstd_and_normalize(call, dtype, rows, valid):
    x, y = matrices(dtype, rows, valid, 2)
    gamma, beta = random(np.float32, valid), random(np.float32, valid, seed=1)
    mean, rstd, exact = blank(np.float32, rows), blank(np.float32, rows), x[:, :valid].astype(float)
    para = {"aLength": rows, "rLength": valid, "rLengthWithPadding": x.shape[1]}
    assert call("LayerNorm", y, mean, rstd, x, gamma, beta, 0.25, para, {}, arch=NEW) == []
    assert_close(y[:, :valid], standardised(exact) * gamma + beta)
    assert_close(rstd, (exact.var(1) + 0.25) ** -0.5)
    tensors = y, rstd, mean, exact.var(1).astype(np.float32), x, gamma, beta
    assert call("Normalize", *tensors, 0.25, para, config={"isNoBeta": 1}, arch=NEW) == []
    assert_close(y[:, :valid], standardised(exact) * gamma)


@each_float
def test_batch_norm_and_group_norm(call, dtype):
    x, y = random(dtype, 6, 48), blank(dtype, 6, 48)
    gamma, beta, mean, variance = random(dtype, 6), random(dtype, 6, seed=1), *blank(dtype, 2, 48)
    tensors, scale, shift = (y, mean, variance, x, gamma, beta), gamma[:, None], beta[:, None]
    tiling = {"originalBLength": 6, "meanVarSize": 48, "firstDimValueBack": 1 / 6}
    assert call("BatchNorm", *tensors, 0.25, tiling) == []
    assert_close(y, standardised(x.astype(float), 0) * scale + shift)
    tiling = {"n": 1, "g": 2, "d": 3, "hw": 45, "hwAlignSize": 48, "factor": 1 / 135}
    assert call("GroupNorm", *tensors, 0.25, tiling) == []
    groups = x[:, :45].astype(float).reshape(2, 135)
    assert_close(y[:, :45], standardised(groups).reshape(6, 45) * scale + shift)
    assert_close(variance[:2], groups.var(1))


@pytest.mark.parametrize("tail", [16, 5])
@pytest.mark.parametrize("dtype", WIDE)
def test_welford_gives_the_mean_and_the_variance(call, dtype, tail):
    x, means, squares = random(dtype, 4, 16), np.zeros(16, "f4"), np.zeros(16, "f4")
    for n, part in enumerate(x, 1):
        para = {"abLength": 16, "abComputeLength": tail if n == 4 else 16, "nRec": 1 / n}
        new = blank(np.float32, 16), blank(np.float32, 16)
        options = {"config": {"isInplace": True}, "arch": NEW}
        assert call("WelfordUpdate", *new, means, squares, part, para, **options) == []
        means, squares = new
    seen = x.astype(float).ravel()[: 48 + tail]
    para = {"rnLength": 4, "abLength": 16, "headCount": 4, "headCountLength": tail, "tailCount": 3}
    para |= {"tailCountLength": 16 - tail, "abRec": 1 / 16, "rRec": 1 / len(seen)}
    for counts in [], [np.where(np.arange(16) < tail, 4, 3).astype(np.int32)]:
        mean, variance = blank(np.float32, 1), blank(np.float32, 1)
        assert call("WelfordFinalize", mean, variance, means, squares, *counts, para) == []
        assert_close(np.hstack([mean, variance]), [seen.mean(), seen.var()])
