"""Where a kernel is not CPython."""

import numpy as np
import pytest

from emulator.machine.launch import LaunchEnded


@pytest.fixture
def evaluate(asc):
    """The value of `function` for two launch arguments."""
    results = []

    @asc.jit
    def kernel(function: asc.ConstExpr, a, b):
        results.append(function(a, b))

    def call(function, a, b=0):
        kernel[1](function, a, b)
        return results.pop()

    return call


@pytest.mark.parametrize(
    "function, a, b, value, dtype",
    [
        (lambda a, b: a // b, -7, 2, -3, "int32"),
        (lambda a, b: a / b, 7, 2, 3, "int32"),
        (lambda a, b: a % b, -7, 2, -1, "int32"),
        (lambda a, b: a // b, 7.0, 2, 3.5, "float32"),
        (lambda a, b: a * 0.5, 9, 0, 0, "int32"),
        (lambda a, b: 10 - a, np.int64(1 << 40), 0, 10 - (1 << 40), "int64"),
        (lambda a, b: a + b, np.uint8(250), 10, 4, "uint8"),
        (lambda a, b: a + b, 0.1, 0.2, float(np.float32(0.1) + np.float32(0.2)), "float32"),
        (lambda a, b: a.ceildiv(b), 9, 4, 3, "int32"),
        (lambda a, b: max(a, b).min(5), 2, 9, 5, "int32"),
        (lambda a, b: a << b, 1, 31, -(1 << 31), "int32"),
        (lambda a, b: a, True, 0, 1, "int8"),
    ],
)
def test_run_time_scalars(run, evaluate, function, a, b, value, dtype):
    result = evaluate(function, a, b)
    assert (result.value, result.dtype.name) == (value, dtype)
    assert run.codes == []


def test_signed_overflow_wraps_with_a_warning(asc, run, evaluate):
    assert evaluate(lambda a, b: a.cast(asc.int64) * b, 1 << 16, 1 << 15).value == 1 << 31
    assert run.codes == []
    assert evaluate(lambda a, b: a * b, 1 << 16, 1 << 15).value == -(1 << 31)
    assert run.codes == ["int-overflow"]


def test_constants_stay_exact_until_they_pass_through_a_function(asc):
    seen = []

    @asc.jit
    def halve(number, exact: asc.ConstExpr[int]):
        seen.extend([number // 2, exact // 2])
        return -7

    @asc.jit
    def kernel(big: asc.ConstExpr[int]):
        seen.extend([halve(-7, -7) // 2, big * 2 - 1])

    kernel[1](2**63)
    assert seen == [-3, -4, -3, 2**64 - 1]
    with pytest.raises(TypeError, match="must be int"):
        kernel[1](1.5)


def test_range_never_counts_down_but_static_range_does(asc):
    seen = []

    @asc.jit
    def kernel(n):
        seen.append([i.dtype for i in range(1, n, 2)])
        seen.append(list(range(n, 0, -1)))
        seen.append(list(asc.static_range(2, 0, -1)))

    kernel[1](4)
    assert seen == [[asc.int32] * 2, [], [2, 1]]


def test_each_core_has_its_own_struct(asc):
    class Inner(asc.Struct):
        small = asc.Field(asc.int8, 127)

    class Outer(asc.Struct):
        count = asc.Field(asc.int32)
        inner = asc.StructField(Inner)

    seen = []

    @asc.jit
    def kernel(first, *, second):
        for tiling in first, second:
            tiling.count += asc.get_block_idx() + 1
            tiling.inner.small = 130
            seen.append((tiling.count.ceildiv(2), tiling.inner.small))

    tiling = Outer(count=10)
    kernel[3](tiling, second=tiling)
    assert seen == [(6, -126)] * 4 + [(7, -126)] * 2
    assert (tiling.count, tiling.inner.small) == (10, 127)
    with pytest.raises(RuntimeError, match="needs a value for `count`"):
        Outer()
    with pytest.raises(RuntimeError, match="no field `typo`"):
        Outer(count=1, typo=2)


def test_indexing_a_tensor_gives_a_view(asc):
    @asc.jit
    def kernel(x, stop: asc.ConstExpr):
        tensor = asc.GlobalTensor()
        tensor.set_global_buffer(x + 1)
        tensor[2].set_value(0, tensor[1:stop].get_value(3))

    x = np.arange(8, dtype=np.int32)
    kernel[1](x, None)
    assert x.tolist() == [0, 1, 2, 5, 4, 5, 6, 7]
    with pytest.raises(TypeError, match="only a start"):
        kernel[1](x, 4)


@pytest.mark.parametrize(
    "options, cores", [({}, "v"), ({"kernel_type": 7}, "cvv"), ({"kernel_type": 1}, "c")]
)
def test_kernel_types(asc, options, cores):
    seen = []

    @asc.jit
    def kernel():
        seen.append("c" if asc.ascend_is_aic() else "v")

    kernel[1](**options)
    assert "".join(sorted(seen)) == cores


def test_ceildiv_on_the_host_gives_plain_numbers(asc):
    assert np.zeros(asc.ceildiv(np.int64(9), 4)).size * asc.ceildiv(5, 2) == 9


def test_unknown_options_are_refused(asc):
    with pytest.raises(TypeError, match="not an option"):
        asc.jit(fast=True)(lambda: None)


def test_inline_is_unsupported(asc, run):
    @asc.jit
    def kernel():
        asc.inline("return;")

    with pytest.raises(LaunchEnded):
        kernel[1]()
    assert run.codes == ["unsupported"]


@pytest.mark.parametrize("use", [lambda t: t.get_value(0), lambda t: t[8:], lambda t: t.get_size()])
def test_a_tensor_that_points_nowhere_is_named(asc, use):
    @asc.jit
    def kernel():
        use(asc.GlobalTensor())

    with pytest.raises(ValueError, match="points nowhere: call `set_global_buffer`"):
        kernel[1]()
