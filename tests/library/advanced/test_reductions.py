import numpy as np
import pytest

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

SHAPES = [(1, 7), (5, 32), (19, 77)]
BY_PATTERN = {
    "Sum": ([np.float32], [np.float32, np.int32, np.uint32, np.int64, np.uint64]),
    "Max": (FLOATS, [*WIDE, *INTEGERS]),
    "Min": (FLOATS, [*WIDE, *INTEGERS]),
    "Mean": ([np.float32], [np.float32]),
    "Prod": ([np.float32], []),
    "Any": ([np.float32, np.uint8], []),
    "All": ([np.float32, np.uint8], []),
}


@pytest.mark.parametrize("name", BY_PATTERN)
@pytest.mark.parametrize(("rows", "columns"), SHAPES)
def test_by_pattern(call, name, rows, columns):
    """Rows are padded to blocks, except on dav-3510."""
    for arch, dtypes in zip(("dav-2201", NEW), BY_PATTERN[name], strict=True):
        for dtype in dtypes:
            x = random(dtype, rows, columns if arch == NEW else padded(columns, dtype))
            if name in ("Any", "All"):
                x = ((abs(x) < 6) == (name == "All")).astype(dtype)
            for pattern in 0, 1:
                y = blank(dtype, columns if pattern else rows)
                shape = [rows, columns]
                assert call(f"Reduce{name}", y, x, shape, True, False, pattern, arch=arch) == []
                assert_close(
                    y, getattr(np, name.lower())(x[:, :columns].astype(float), 1 - pattern)
                )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("rows", "columns"), SHAPES)
def test_sums_of_rows_and_running_sums(call, dtype, rows, columns):
    x, y = random(dtype, rows, padded(columns, dtype)), blank(dtype, rows)
    params, exact = {"outter": rows, "inner": x.shape[1], "n": columns}, x.astype(float)
    assert call("Sum", y, x, params) == []
    assert_close(y, exact[:, :columns].sum(1))
    assert call("Mean", y, x, params) == []
    assert_close(y, exact[:, :columns].mean(1))
    for axis in 0, 1:
        sums, last = blank(dtype, *x.shape), blank(dtype, x.shape[1])
        config = {"isLastAxis": axis, "outputLastRow": True}
        assert call("CumSum", sums, last, x, params, config=config) == []
        assert_close(sums, exact.cumsum(axis))
        assert_close(last, exact.cumsum(axis)[-1])


def test_a_sum_of_xors_saturates(call):
    a, b, y = random(np.int16, 50), random(np.int16, 50, seed=1), blank(np.int16, 1)
    assert call("ReduceXorSum", y, a, b, 45) == []
    assert y == (a ^ b)[:45].sum()
    assert call("ReduceXorSum", y, a, b + 9000, 45) == []
    assert y == np.clip((a ^ (b + 9000))[:45].sum(), -32768, 32767)


@pytest.mark.parametrize("descends", [False, True])
@pytest.mark.parametrize("dtype", [*WIDE, *INTEGERS])
def test_sort_is_stable(call, dtype, descends):
    x, y, order = random(dtype, 77), blank(dtype, 77), blank(np.uint32, 77)
    options = {"config": {"isDescend": descends}, "arch": NEW}
    expected = sorted(range(77), key=lambda n: float(x[n]), reverse=descends)
    assert call("Sort", y, order, x, 77, **options) == []
    assert order.tolist() == expected and (y == x[expected]).all()
    names, taken = np.arange(77) * 3, blank(np.int64, 77)
    assert call("Sort", y, taken, x, src_index=names, count=77, **options) == []
    assert (taken == names[expected]).all()


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize(("inner", "n", "k", "small"), [(96, 77, 11, 0), (32, 30, 5, 1)])
@pytest.mark.parametrize("dtype", FLOATS)
def test_top_k(call, dtype, inner, n, k, small, largest):
    x, finished = random(dtype, 3, inner), np.array([0, not small, 0], bool)
    x[:, n:] = 99 if largest else -99
    values = blank(dtype, 3, k if small else padded(k, dtype))
    indices = blank(np.int32, 3, k if small else padded(k, np.int32))
    names = np.tile(np.arange(inner, dtype=np.int32) + 100, (3, 1))
    info, options = {"outter": 3, "inner": inner, "n": n}, {"is_init_index": 1, "mode": small}
    tensors = values, indices, x, names, finished
    assert call("TopK", *tensors, k, {}, info, largest, has_finish=not small, **options) == []
    order = np.argsort(-x[:, :n] if largest else x[:, :n], kind="stable")[:, :k]
    assert_close(values[:, :k], np.take_along_axis(x, order, 1))
    assert_close(indices[:, :k], np.where(finished[:, None], n, order + 100))
