"""What `--expect` and `expect` accept by default."""

import ml_dtypes
import numpy as np
import pytest

from tests.support import ascdbg, batch

HOST = """
import ml_dtypes
@asc.jit
def keep(y):
    pass
keep[1](np.fromfile("actual.bin", sys.argv[1]))
"""
RANDOM = np.random.default_rng(0).random(4096)
SOFTMAX = np.exp(RANDOM) / np.exp(RANDOM).sum()


@pytest.fixture
def matches(write):
    def matches(actual, golden, *options):
        actual.tofile("actual.bin")
        np.save("golden.npy", golden)
        command = "check", write(HOST), "--expect", "y=golden.npy", *options
        outcome = ascdbg(*command, "--record", "run.ascrec", "--", actual.dtype.name)
        assert outcome.status < 2, outcome.err
        said = batch("run.ascrec", " ".join(["expect y golden.npy", *options])).lines[0]["text"]
        assert ("matches" in said) == (outcome.status == 0)
        return outcome.status == 0

    return matches


@pytest.mark.parametrize(
    "dtype, size",
    [
        (np.float16, 1),
        (np.float16, 1e-2),
        (ml_dtypes.bfloat16, 1),
        (np.float32, 1e-20),
        (np.float32, 1e20),
    ],
)
def test_the_verdict_does_not_depend_on_the_size_of_the_data(matches, dtype, size):
    golden = (SOFTMAX * size).astype(dtype)
    bits = f"u{golden.itemsize}"
    assert matches((golden.view(bits) + 1).view(dtype), golden)
    assert not matches(np.zeros_like(golden), golden)
    assert not matches((golden.astype(float) * 1.1).astype(dtype), golden)


def test_a_softmax_computed_in_half_precision_matches(matches):
    x = RANDOM.astype(np.float16)
    powers, exact = np.exp(x - x.max()), np.exp(x.astype(float))
    assert matches(powers / powers.sum(), (exact / exact.sum()).astype(np.float16))


def test_a_sum_that_cancels_is_judged_by_the_size_of_the_rest(matches):
    golden = np.array([0, 900, -1000, 1100], np.float32)
    assert matches(golden + np.float32(1e-3), golden)


@pytest.mark.parametrize("large", [slice(1), slice(3000)])
@pytest.mark.parametrize("value", [-65504, np.inf, np.nan, 0])
def test_an_outlier_or_a_mask_hides_nothing(matches, large, value):
    golden, actual = SOFTMAX.astype(np.float16), np.zeros(4096, np.float16)
    golden[large] = actual[large] = value
    assert not matches(actual, golden)


def test_a_given_tolerance_wins(matches):
    assert matches(np.zeros(4096, np.float16), SOFTMAX.astype(np.float16), "--atol=1e-3")


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fn])
def test_float8_files(matches, dtype):
    golden = np.asfortranarray(np.arange(32).reshape(4, 8).astype(dtype))
    assert matches(golden.flatten(), golden)
    assert not matches(golden.flatten()[::-1].copy(), golden)
